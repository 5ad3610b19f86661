//! The stories in `tests/stories` on real brokers. The simulation runs the same files, so a model that
//! differs from Kafka fails in one place or the other.

#[path = "../stories/script.rs"]
mod script;

use std::fmt::Debug;

use kafka_protocol::messages::OffsetFetchRequest;
use serde_json::Value;

use self::script::{Incident, Step, Story, Verdict};
use crate::support::*;

macro_rules! stories {
    ($($name:ident),+ $(,)?) => {
        const NAMES: &[&str] = &[$(stringify!($name)),+];

        $(mod $name {
            #[test]
            fn kraft() {
                super::run(stringify!($name), super::KRAFT);
            }

            #[test]
            #[ignore = "run by scripts/test-matrix"]
            fn zookeeper_mode() {
                super::run(stringify!($name), super::ZOOKEEPER_MODE);
            }
        })+
    };
}

stories!(
    ahead_and_back_between_polls,
    batch_job_leaps_to_the_end,
    batch_job_purges,
    commits_one_short,
    deleted_group_returns,
    expired_between_polls,
    expired_then_latest,
    expired_while_down,
    healthy,
    joined_on_another_topic,
    members_die,
    mirrored_past_the_end,
    new_partition_skipped,
    purged_after_recreation,
    purged_while_running,
    purged_without_retention,
    reset_then_expired,
    reset_to_latest,
    rewound_between_polls,
    saved_offset_below_the_log,
    timestamps_out_of_order,
    two_rewinds,
    unstamped_records,
);

#[test]
fn every_story_is_run() {
    assert_eq!(script::all().into_iter().map(|(name, _)| name).collect::<Vec<_>>(), NAMES);
}

#[test]
fn a_line_that_is_not_understood_is_refused() {
    for text in [
        "comit 0 1",
        "write 0 10 old",
        "polls\nstall-after 3",
        "incidents",
        "incidents rewound 5 resume=5",
        "verdicts stalled=notice",
        "verdicts stalled=critical, incident=critical",
    ] {
        assert!(std::panic::catch_unwind(|| script::parse(text)).is_err(), "{text}");
    }
}

fn run(name: &str, version: &'static str) {
    let (_, story) = script::all().into_iter().find(|(found, _)| found == name).unwrap();
    let cluster = match version {
        _ if story.expires() => Cluster::shared_expiring(version),
        KRAFT => Cluster::shared_kraft(),
        _ => Cluster::shared_zookeeper(),
    };
    let mut stage = Stage::new(cluster, name, &story);
    for (line, step) in &story.steps {
        stage.play(&format!("{name}.story:{line}"), step);
    }
}

struct Stage {
    cluster: &'static Cluster,
    prefix: String,
    group: String,
    topic: String,
    partitions: usize,
    poll_interval: &'static str,
    settings: Vec<String>,
    member: Option<RawMember<'static>>,
    exporter: Option<Exporter>,
    scratch: Scratch,
}

impl Stage {
    fn new(cluster: &'static Cluster, name: &str, story: &Story) -> Self {
        let (prefix, scratch) = (format!("story-{name}-"), Scratch::new());
        let policy = story.stall_after.map(|seconds| format!("[[groups]]\nstall_after = '{seconds}s'"));
        scratch.write("config.toml", policy.unwrap_or_default());
        // On a busy machine, quick polls leave no gap to pause in.
        let pauses = story.steps.iter().any(|(_, step)| matches!(step, Step::Pause));
        let mut stage = Self {
            cluster,
            group: format!("{prefix}g"),
            topic: format!("{prefix}t"),
            prefix,
            partitions: 0,
            poll_interval: if pauses { "--poll.interval=2s" } else { "--poll.interval=500ms" },
            settings: Vec::new(),
            member: None,
            exporter: None,
            scratch,
        };
        // This makes the broker create __consumer_offsets.
        eventually("a coordinator", || cluster.coordinator_of(&stage.group));
        stage.start();
        stage
    }

    fn play(&mut self, place: &str, step: &Step) {
        let (cluster, group, topic) = (self.cluster, &self.group, &self.topic);
        match *step {
            Step::Topic { partitions, ref settings } => {
                self.partitions = partitions;
                self.settings = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
                self.create_topic();
            }
            Step::Grow { partitions } => {
                self.partitions = partitions;
                cluster.grow_topic(topic, partitions);
            }
            Step::Write { partition, count, age } => {
                let writer = cluster.writer();
                let millis = age.map_or(-1, |age| ((now() - f64::from(age)) * 1000.0) as i64);
                (0..count).for_each(|_| writer.send_stamped(topic, partition, millis));
                writer.flush();
            }
            Step::Purge { partition, offset } => {
                cluster.delete_records(topic, partition..partition + 1, offset)
            }
            Step::Recreate => {
                cluster.delete_topic(topic);
                // The broker drops them a moment later, and would take a new commit along.
                self.wait_for_no_commits(place);
                self.create_topic();
            }
            Step::Join => self.join(&topic.clone(), self.partitions),
            Step::JoinOther => {
                let other = format!("{}other", self.prefix);
                if cluster.leaders(&other).is_empty() {
                    cluster.create_topic(&other, 1, &[]);
                }
                self.join(&other, 1);
            }
            Step::Leave => self.member.take().expect("a member").leave(),
            Step::Commit { partition, offset } => match &self.member {
                Some(member) => member.commit_offsets(topic, &[(partition, offset)], -1),
                None => cluster.commit(group, topic, &[(partition, offset)]),
            },
            Step::DeleteGroup => cluster.delete_group(group),
            Step::Expire => self.wait_for_no_commits(place),
            Step::Polls => _ = self.exporter().after_polls(3),
            Step::Wait { seconds } => wait_for_clock(now() + f64::from(seconds)),
            Step::Pause => self.exporter().pause_between_polls(),
            Step::Resume => self.exporter().process.signal(Signal::CONT),
            Step::Stop => self.exporter.take().expect("a running exporter").stop(),
            Step::Start => self.start(),
            Step::Incidents(ref expected) => self.expect(place, expected, Self::incidents),
            Step::Verdicts(ref expected) => self.expect(place, expected, Self::verdicts),
        }
    }

    fn exporter(&self) -> &Exporter {
        self.exporter.as_ref().expect("a running exporter")
    }

    fn start(&mut self) {
        let config = format!("--config.file={}", self.scratch.path("config.toml").display());
        let state = format!("--state.dir={}", self.scratch.path("state").display());
        let exporter = Exporter::start_on(self.cluster, &self.prefix, &[&config, &state, self.poll_interval]);
        exporter.expect(&["offsetwatch_up == 1", "offsetwatch_source_up source=offsets_log == 1"]);
        self.exporter = Some(exporter);
    }

    fn create_topic(&self) {
        let settings: Vec<&str> = self.settings.iter().map(String::as_str).collect();
        self.cluster.create_topic(&self.topic, self.partitions, &settings);
    }

    /// Unlike a client library, this member does nothing that the story does not say.
    fn join(&mut self, topic: &str, partitions: usize) {
        assert!(self.member.is_none(), "a story has one member at a time");
        let (wanted, given) = (subscription(topic), assignment(topic, partitions));
        self.member = Some(RawMember::join(self.cluster, &self.group, "consumer", &wanted, &given));
    }

    fn wait_for_no_commits(&self, place: &str) {
        let request = OffsetFetchRequest::default().with_group_id(text(&self.group)).with_topics(None);
        eventually(place, || {
            let fetched = call(&self.cluster.coordinator_of(&self.group)?, 2, &request)?;
            check(fetched.error_code)?;
            fetched.topics.is_empty().then_some(()).ok_or(format!("{:?}", fetched.topics))
        });
    }

    fn expect<T: Debug + PartialEq>(&self, place: &str, expected: &[T], read: fn(&Self) -> Vec<T>) {
        eventually(place, || {
            let found = read(self);
            (found == expected).then_some(()).ok_or(format!("expected {expected:?}, found {found:?}"))
        });
        self.exporter().after_polls(2);
        assert_eq!(read(self), expected, "{place} did not last");
    }

    fn items(&self, route: &str) -> Vec<Value> {
        self.exporter().items(route).into_iter().filter(|item| item["group"] == *self.group).collect()
    }

    fn incidents(&self) -> Vec<Incident> {
        let mut items = self.items("incidents");
        items.sort_by_key(|item| {
            ((item["timestamp_seconds"].as_f64().unwrap() * 1000.0) as i64, word(&item["kind"]))
        });
        let incident = |item: &Value| Incident {
            kind: word(&item["kind"]),
            size: item["offsets"].as_i64().unwrap(),
            resume: item["partitions"][0]["resume_at"].as_i64().unwrap(),
            is_open: item["open"] == true,
        };
        items.iter().map(incident).collect()
    }

    fn verdicts(&self) -> Vec<Verdict> {
        let mut verdicts: Vec<Verdict> = (self.items("risks").iter())
            .map(|item| Verdict { kind: word(&item["kind"]), severity: word(&item["severity"]) })
            .filter(|verdict| verdict.severity != "notice" && verdict.kind != "unreadable")
            .collect();
        verdicts.sort();
        verdicts
    }
}

fn word(value: &Value) -> String {
    value.as_str().unwrap().into()
}
