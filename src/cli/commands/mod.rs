//! The arguments of the commands that take one look and exit.

pub mod ack;
pub mod answer;
pub mod check;
pub mod downtime;
pub mod offsets;
pub mod plan;
pub mod reshard;
pub mod retention;
pub mod selection;
pub mod timeline;
pub mod writes;

use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Command as Parser};

use crate::config::{parse, when};
use crate::domain::past::Moment;
use crate::domain::selection::Selection;
use crate::domain::spelled::{Spelled, spelled};

/// A command, and what it is narrowed to.
pub struct Look {
    pub cluster: Option<String>,
    pub groups: Vec<String>,
    pub topics: Vec<String>,
    pub purpose: Purpose,
}

impl Look {
    pub fn selection(&self) -> Selection {
        let Self { cluster, groups, topics, .. } = self;
        Selection { cluster: cluster.clone(), groups: groups.clone(), pattern: None, topics: topics.clone() }
    }
}

pub enum Purpose {
    Check { downtime: Option<Duration>, format: CheckFormat },
    Offsets { moment: Option<Moment>, format: OffsetsFormat },
}

spelled! {
    CheckFormat {
        Text = "text",
        Json = "json",
    }
}

spelled! {
    OffsetsFormat {
        Csv = "csv",
        Zkcli = "zkcli",
    }
}

/// The exit code for a command that could not even start. For `check`, 1 would mean a warning.
pub fn failure_code(command: Option<&str>) -> u8 {
    if command == Some("check") { 3 } else { 1 }
}

pub fn parsers() -> [Parser; 2] {
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let switch = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
    };
    let narrowing = [
        option("cluster", "NAME", "Only this cluster"),
        option("group", "NAME", "Only this group; repeatable").action(ArgAction::Append),
        option("topic", "NAME", "Only this topic; repeatable").action(ArgAction::Append),
    ];
    let check = Parser::new("check")
        .about("List the risks, worst first. Exits 0 if fine, 1 on a warning, 2 if critical, 3 if unknown")
        .args(narrowing.clone())
        .arg(
            option("downtime", "DURATION", "Ask whether the groups may stop for this long")
                .value_parser(parse::duration),
        )
        .arg(
            option("format", "FORMAT", "text or json")
                .default_value("text")
                .value_parser(parse::choice::<CheckFormat>),
        );
    let offsets = Parser::new("offsets")
        .about("Print offsets in a form that restores them")
        .args(narrowing)
        .arg(
            switch("all-groups", "Every group, as a backup")
                .required_unless_present("group")
                .conflicts_with("group"),
        )
        .arg(switch("before-incident", "The offsets that undo an incident, from state.dir or --url"))
        .arg(
            option(
                "at",
                "TIME",
                "The offsets of that time, such as 14:00 or '2h ago', from state.dir or --url",
            )
            .value_parser(when::past)
            .conflicts_with("before-incident"),
        )
        .arg(
            option(
                "format",
                "FORMAT",
                "csv for kafka-consumer-groups --from-file, or zkcli for ZooKeeper's shell",
            )
            .default_value("csv")
            .value_parser(parse::choice::<OffsetsFormat>),
        );
    [check, offsets]
}

pub fn look(matches: &ArgMatches) -> Option<Look> {
    fn format<T: Spelled + Send + Sync>(matches: &ArgMatches) -> Option<T> {
        matches.get_one("format").copied()
    }
    let (name, matches) = matches.subcommand()?;
    let purpose = match name {
        "check" => {
            Purpose::Check { downtime: matches.get_one("downtime").copied(), format: format(matches)? }
        }
        "offsets" => Purpose::Offsets {
            moment: (matches.get_one("at").copied().map(Moment::At))
                .or(matches.get_flag("before-incident").then_some(Moment::BeforeIncident)),
            format: format(matches)?,
        },
        _ => return None,
    };
    let all = |name: &str| matches.get_many(name).into_iter().flatten().cloned().collect();
    Some(Look {
        cluster: matches.get_one("cluster").cloned(),
        groups: all("group"),
        topics: all("topic"),
        purpose,
    })
}
