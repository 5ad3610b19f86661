//! librdkafka producers and consumers, and threads that keep them going.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::{Cluster, PATIENCE, eventually, now, wait_until};

/// Repeats a step on a thread until it is dropped.
pub struct Background {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    pub fn every(pause: Duration, mut step: impl FnMut() + Send + 'static) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = std::thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                step();
                std::thread::park_timeout(pause);
            }
        });
        Self { stop, thread: Some(thread) }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let thread = self.thread.take().unwrap();
        thread.thread().unpark();
        assert!(thread.join().is_ok() || std::thread::panicking(), "a background step failed");
    }
}

pub struct Writer(pub BaseProducer);

impl Writer {
    /// Queues a record of 100 bytes, stamped `age` seconds ago.
    pub fn send(&self, topic: &str, partition: i32, age: f64) {
        self.send_stamped(topic, partition, ((now() - age) * 1000.0) as i64);
    }

    /// A timestamp of -1 is none.
    pub fn send_stamped(&self, topic: &str, partition: i32, millis: i64) {
        let record = BaseRecord::to(topic).partition(partition).key("key").payload(&[b'x'; 100]);
        self.0.send(record.timestamp(millis)).map_err(|(error, _)| error).unwrap();
        self.0.poll(Duration::ZERO);
    }

    pub fn write(&self, topic: &str, partition: i32, count: usize) {
        (0..count).for_each(|_| self.send(topic, partition, 0.0));
        self.flush();
    }

    pub fn flush(&self) {
        self.0.flush(PATIENCE).unwrap();
    }
}

pub fn offset_list(topic: &str, offsets: &[(i32, i64)]) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    offsets.iter().for_each(|(partition, offset)| {
        list.add_partition_offset(topic, *partition, Offset::Offset(*offset)).unwrap()
    });
    list
}

/// A member of a group. It commits only when told to, and leaves when it is dropped.
pub struct Subscriber {
    _polling: Background,
    pub consumer: Arc<BaseConsumer>,
}

impl Subscriber {
    pub fn subscribe(&self, topics: &[&str]) {
        self.consumer.subscribe(topics).unwrap();
        self.wait_for_topics(topics.len());
    }

    fn wait_for_topics(&self, count: usize) {
        wait_until("an assignment", || {
            let assignment = self.consumer.assignment().unwrap();
            let mut assigned: Vec<String> =
                assignment.elements().iter().map(|element| element.topic().into()).collect();
            assigned.sort();
            assigned.dedup();
            assigned.len() == count
        });
    }

    pub fn commit(&self, topic: &str, offsets: &[(i32, i64)]) {
        let list = offset_list(topic, offsets);
        eventually("a member's commit", || {
            self.consumer.commit(&list, CommitMode::Sync).map_err(|error| error.to_string())
        });
    }
}

/// When the broker deleted each group's commit on each topic.
pub struct Tombstones {
    _reading: Background,
    seen: Arc<Mutex<BTreeMap<(String, String), f64>>>,
}

impl Tombstones {
    pub fn time(&self, group: &str, topic: &str) -> Option<f64> {
        self.seen.lock().unwrap().get(&(group.into(), topic.into())).copied()
    }
}

impl Cluster {
    pub fn client(&self, settings: &[&str]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.bootstrap()).set("reconnect.backoff.max.ms", "500");
        if !self.at_least([0, 10]) {
            config.set("api.version.request", "false").set("broker.version.fallback", self.version);
            // Such a broker tells of all topics at once, and may not know a new one's leader yet.
            config.set("topic.metadata.refresh.interval.ms", "2000");
            // It allows no longer session.
            config.set("session.timeout.ms", "30000");
        }
        config.extend(
            settings
                .iter()
                .map(|setting| setting.split_once('=').unwrap())
                .map(|(key, value)| (key.into(), value.into())),
        );
        config
    }

    /// A producer that neither repeats nor reorders records, where the broker can promise that.
    pub fn writer(&self) -> Writer {
        let ordered = if self.at_least([0, 11]) { "enable.idempotence=true" } else { "max.in.flight=1" };
        Writer(self.client(&[ordered, "acks=all"]).create().unwrap())
    }

    pub fn transactional_writer(&self, id: &str) -> Writer {
        let settings = [&format!("transactional.id={id}"), "transaction.timeout.ms=600000"];
        let producer: BaseProducer = self.client(&settings).create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        Writer(producer)
    }

    /// Joins a group with the `classic` or the `consumer` protocol.
    pub fn join(&self, group: &str, protocol: &str, topics: &[&str]) -> Subscriber {
        let subscriber = self.enter(group, protocol, topics);
        subscriber.wait_for_topics(topics.len());
        subscriber
    }

    /// The same, without waiting for an assignment.
    pub fn enter(&self, group: &str, protocol: &str, topics: &[&str]) -> Subscriber {
        let settings =
            [&format!("group.id={group}"), &format!("group.protocol={protocol}"), "enable.auto.commit=false"];
        let consumer: Arc<BaseConsumer> = Arc::new(self.client(&settings).create().unwrap());
        let polled = Arc::clone(&consumer);
        let polling = Background::every(Duration::ZERO, move || _ = polled.poll(Duration::from_millis(100)));
        consumer.subscribe(topics).unwrap();
        Subscriber { _polling: polling, consumer }
    }

    /// Reads the offsets topic, which must exist, apart from the code under test.
    pub fn watch_tombstones(&self) -> Tombstones {
        let settings = ["group.id=unused", "enable.auto.commit=false", "isolation.level=read_uncommitted"];
        let consumer: BaseConsumer = self.client(&settings).create().unwrap();
        let all: Vec<_> =
            (0..).zip(self.leaders("__consumer_offsets")).map(|(partition, _)| (partition, 0)).collect();
        consumer.assign(&offset_list("__consumer_offsets", &all)).unwrap();
        let seen = Arc::new(Mutex::new(BTreeMap::new()));
        let found = Arc::clone(&seen);
        let reading = Background::every(Duration::ZERO, move || {
            let Some(Ok(message)) = consumer.poll(Duration::from_millis(100)) else { return };
            let (Some([0, 0 | 1, key @ ..]), None) = (message.key(), message.payload()) else { return };
            let string =
                |bytes: &[u8]| String::from_utf8(bytes[2..2 + usize::from(bytes[1])].into()).unwrap();
            let group = string(key);
            let topic = string(&key[2 + group.len()..]);
            let written = message.timestamp().to_millis().map_or_else(now, |millis| millis as f64 / 1000.0);
            found.lock().unwrap().entry((group, topic)).or_insert(written);
        });
        Tombstones { _reading: reading, seen }
    }
}
