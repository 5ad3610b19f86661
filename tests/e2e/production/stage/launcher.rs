//! A lone KRaft broker with listeners and JVM options of the caller's choosing.

use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::*;
use rdkafka::ClientConfig;

use super::finish;
use crate::support::*;

pub struct Broker {
    /// The plaintext listener.
    pub address: String,
    _process: Process,
    _files: Scratch,
}

/// A listener's name, its protocol, its port, and the port that it advertises.
pub struct Listener(pub &'static str, pub &'static str, pub u16, pub u16);

impl Broker {
    pub fn start(listeners: &[Listener], settings: &[String], jvm_options: &[String]) -> Self {
        let files = Scratch::new();
        let [address, controller] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let listed = |item: fn(&Listener) -> String| listeners.iter().map(item).collect::<Vec<_>>().join(",");
        let properties = format!(
            "{}process.roles=broker,controller\nnode.id=0\nlog.dirs={}\noffsets.topic.replication.factor=1\n\
             controller.listener.names=CONTROLLER\ncontroller.quorum.voters=0@{controller}\n\
             listeners=PLAINTEXT://{address},CONTROLLER://{controller},{}\nadvertised.listeners=PLAINTEXT://{address},{}\n\
             listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,{}\n{}",
            include_str!("../../java/server.properties"),
            files.path("data").display(),
            listed(|Listener(name, _, port, _)| format!("{name}://127.0.0.1:{port}")),
            listed(|Listener(name, _, _, port)| format!("{name}://localhost:{port}")),
            listed(|Listener(name, protocol, ..)| format!("{name}:{protocol}")),
            settings.join("\n"),
        );
        let properties = files.write("server.properties", properties);
        let format = ["kafka.tools.StorageTool", "format", "-t", "offsetwatch-tests-0000", "-c", &properties];
        let (code, output) = finish(java(KRAFT).args(format));
        assert_eq!(code, 0, "{output}");
        let mut process = Process::spawn(
            java(KRAFT).args(jvm_options).args(["kafka.Kafka", &properties]),
            &files.path("log"),
        );
        wait_until("the broker", || {
            process.assert_running();
            call(&address, 1, &MetadataRequest::default()).is_ok_and(|metadata| !metadata.brokers.is_empty())
        });
        Self { address, _process: process, _files: files }
    }

    /// One partition with ten records, and a size limit.
    pub fn fill_topic(&self, name: &str) {
        let limit = CreatableTopicConfig::default()
            .with_name(text("retention.bytes"))
            .with_value(Some(text("10000000")));
        let topic =
            CreatableTopic::default().with_name(text(name)).with_num_partitions(1).with_replication_factor(1);
        let request = CreateTopicsRequest::default()
            .with_topics(vec![topic.with_configs(vec![limit])])
            .with_timeout_ms(25_000);
        eventually("a new topic", || check(call(&self.address, 2, &request)?.topics[0].error_code));
        let producer = ClientConfig::new()
            .set("bootstrap.servers", &self.address)
            .set("enable.idempotence", "true")
            .create();
        Writer(producer.unwrap()).write(name, 0, 10);
    }

    pub fn commit(&self, group: &str, topic: &str, offset: i64) {
        eventually("a commit", || {
            check(
                call(&self.address, 0, &FindCoordinatorRequest::default().with_key(text(group)))?.error_code,
            )?;
            check(
                call(&self.address, 2, &commit_request(group, topic, &[(0, offset)]))?.topics[0].partitions
                    [0]
                .error_code,
            )
        });
    }
}
