//! A person at a machine of their own, who has nothing of the daemon's.

use std::process::Command;

use kafka_protocol::messages::OffsetFetchRequest;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;

use super::{Cluster, Exporter, Scratch, call, check, eventually, offsetwatch, text};

pub const NOTES: &str = "--web.enable-anonymous-notes";

pub struct Operator {
    flags: Vec<String>,
    pub home: Scratch,
}

#[derive(Debug)]
pub struct Printed {
    pub code: i32,
    /// Standard output, and then standard error.
    pub text: String,
}

impl Operator {
    /// `flags` are given to every command.
    pub fn new(cluster: &Cluster, flags: &[&str]) -> Self {
        Self::at(&cluster.bootstrap(), flags)
    }

    /// With the daemon's `--url`. The daemon needs `NOTES`, or it will not hear of the writes.
    pub fn of(exporter: &Exporter, cluster: &Cluster, flags: &[&str]) -> Self {
        Self::new(cluster, &[flags, &[&format!("--url=http://{}", exporter.address)]].concat())
    }

    pub fn at(servers: &str, flags: &[&str]) -> Self {
        let servers = format!("--kafka.server={servers}");
        let flags = flags.iter().map(|flag| flag.to_string()).chain([servers]).collect();
        Self { flags, home: Scratch::new() }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = offsetwatch();
        command.env("HOME", self.home.path("")).env("TZ", "UTC").args(arguments).args(&self.flags);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Printed {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        eprintln!("$ offsetwatch {}\n{text}", arguments.join(" "));
        Printed { code: output.status.code().unwrap(), text }
    }

    /// Writes at once, though the test has only just committed.
    pub fn execute(&self, arguments: &[&str]) -> Printed {
        self.run(&[arguments, &["--execute", "--quiet-for=0s"]].concat())
    }
}

impl Printed {
    /// The phrases must come in this order.
    #[track_caller]
    pub fn assert(&self, code: i32, phrases: &[&str]) -> &Self {
        let mut rest = self.text.as_str();
        for phrase in phrases {
            rest = rest.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in:\n{}", self.text)).1;
        }
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    /// The flag that takes this run back.
    #[track_caller]
    pub fn undo(&self) -> String {
        format!("--undo={}", self.text.split_once("--undo ").unwrap().1.lines().next().unwrap())
    }
}

impl Cluster {
    /// A commit's offset, leader epoch and metadata, as the broker has them. No commit is offset -1.
    pub fn committed(&self, group: &str, topic: &str, partition: i32) -> (i64, i32, String) {
        let topic =
            OffsetFetchRequestTopic::default().with_name(text(topic)).with_partition_indexes(vec![partition]);
        let request = OffsetFetchRequest::default().with_group_id(text(group)).with_topics(Some(vec![topic]));
        eventually("a group's commit", || {
            let response =
                call(&self.coordinator_of(group)?, if self.at_least([2, 1]) { 5 } else { 1 }, &request)?;
            check(response.error_code)?;
            let row = &response.topics[0].partitions[0];
            check(row.error_code)?;
            Ok((
                row.committed_offset,
                row.committed_leader_epoch,
                row.metadata.as_deref().unwrap_or("").into(),
            ))
        })
    }
}
