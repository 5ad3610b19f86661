//! Runs the commands of the runbooks, as they are written there.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::shipped;
use crate::support::*;

/// The text under the heading that a link such as `docs/runbooks/expiry.md#hold-the-offsets` points to.
pub fn section(link: &str) -> String {
    let (page, anchor) = link.split_once('#').unwrap();
    let is_wanted =
        |heading: &str| heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor;
    let text = shipped::read(page);
    let mut sections = text.split("\n##").filter_map(|section| section.split_once('\n'));
    sections
        .find(|(heading, _)| is_wanted(heading))
        .unwrap_or_else(|| panic!("{link} leads nowhere"))
        .1
        .into()
}

/// The last block of code in a section, which is its fix.
pub fn code(link: &str) -> String {
    section(link).rsplit("```").nth(1).unwrap().split_once('\n').unwrap().1.into()
}

/// A shell with offsetwatch and Kafka's tools, set up as the runbooks' first page says.
pub struct Terminal {
    scratch: Scratch,
    bootstrap: String,
    zookeeper: String,
}

impl Terminal {
    pub fn new(cluster: &Cluster) -> Self {
        let scratch = Scratch::new();
        let java = java(cluster.version);
        let flags: String = java.get_args().map(|flag| format!(" '{}'", flag.to_str().unwrap())).collect();
        let configs = if cluster.is_kraft() { "org.apache.kafka.tools" } else { "kafka.admin" };
        for (script, class) in [
            ("kafka-configs.sh", &*format!("{configs}.ConfigCommand")),
            ("kafka-consumer-groups.sh", "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"),
        ] {
            let text = format!("#!/bin/sh\nexec java{flags} {class} \"$@\"\n");
            std::fs::set_permissions(scratch.write(script, text), PermissionsExt::from_mode(0o755)).unwrap();
        }
        std::os::unix::fs::symlink(offsetwatch().get_program(), scratch.path("offsetwatch")).unwrap();
        let zookeeper = if cluster.is_kraft() { String::new() } else { cluster.zookeeper() };
        Self { scratch, bootstrap: cluster.bootstrap(), zookeeper }
    }

    /// Where the daemon must keep its state for the commands to find it.
    pub fn state_dir(&self) -> String {
        self.scratch.path("state").to_str().unwrap().into()
    }

    /// Its `PATH`.
    pub fn path(&self) -> String {
        format!("{}:{}", self.scratch.path("").display(), std::env::var("PATH").unwrap())
    }

    /// Runs commands in a directory of their own, and gives what they print.
    pub fn paste(&self, commands: &str, group: &str, topic: &str) -> String {
        let directory = Scratch::new();
        let output = Command::new("sh")
            .args(["-ec", commands])
            .current_dir(directory.path(""))
            .env("PATH", self.path())
            .envs([("BOOTSTRAP", self.bootstrap.as_str()), ("GROUP", group), ("TOPIC", topic)])
            .env("ZOOKEEPER", &self.zookeeper)
            .envs([
                ("OFFSETWATCH_KAFKA__SERVER", &self.bootstrap),
                ("OFFSETWATCH_STATE__DIR", &self.state_dir()),
            ])
            .output()
            .unwrap();
        eprintln!(
            "{group}: {}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        assert!(output.status.success(), "{commands}");
        let printed = String::from_utf8(output.stdout).unwrap();
        // Kafka's group tool reports a failure here, and not by its exit code.
        assert!(!printed.contains("Error:"), "{commands}");
        printed
    }
}
