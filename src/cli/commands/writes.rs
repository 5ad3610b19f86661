//! The arguments of `hold`, `release` and `restore`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, ArgMatches, Command as Parser, value_parser};

use super::retention::DOWNTIME;
use super::selection::{self, GROUPS, option, switch};
use crate::config::{parse, when};
use crate::domain::names::{GroupName, Storage};
use crate::domain::past::Moment;
use crate::domain::selection::Selection;
use crate::domain::units::Span;
use crate::repair::guard::QUIET_FOR;

pub struct Request {
    pub task: Task,
    pub selection: Selection,
    pub execute: bool,
    pub quiet_for: Span,
}

pub enum Task {
    /// With the length of the stop that its advice on retention is for.
    Hold(Span),
    Release,
    Restore(Restore),
    Undo(String),
}

pub struct Restore {
    pub source: Source,
    pub to_group: Option<GroupName>,
    pub storage: Option<Storage>,
}

pub enum Source {
    Past(Moment),
    File(PathBuf),
    /// Where the group is now, to be copied to another.
    Present,
}

pub fn parsers() -> [Parser; 3] {
    let command = |name: &'static str, about: &'static str| {
        let quiet = "How long nobody may have committed; the rest of it is waited for. By default 30s";
        selection::with_flags(Parser::new(name).about(about), name != "restore")
            .arg(switch("execute", "Write. Without it, only the plan is printed"))
            .arg(option("quiet-for", "DURATION", quiet).value_parser(quiet_for))
    };
    let sources = ["before-incident", "at", "from-file", "undo"];
    let restore = command("restore", "Set stopped groups' offsets to where they were")
        .arg(switch("before-incident", "To where they were before an incident").requires(GROUPS))
        .arg(
            option("at", "TIME", "To where they were then: 14:00, '2026-12-24 14:00' or '2h ago'")
                .value_parser(when::past)
                .requires(GROUPS),
        )
        .arg(
            option("from-file", "FILE", "To those in a file, as `offsets` prints them")
                .value_parser(value_parser!(PathBuf)),
        )
        .arg(
            option("undo", "ID", "Take back the hold, release or restore that printed this id")
                .conflicts_with_all(["to-group", "storage"]),
        )
        .arg(
            option(
                "to-group",
                "NAME",
                "Write them to this group instead. Alone, it copies the present offsets",
            )
            .value_parser(NonEmptyStringValueParser::new()),
        )
        .arg(
            option("storage", "PLACE", "kafka or zookeeper, for a group name that is in both")
                .value_parser(parse::choice::<Storage>),
        )
        .group(ArgGroup::new("source").args(sources))
        .group(ArgGroup::new("offsets").args(sources).arg("to-group").multiple(true).required(true));
    [
        command("hold", "Keep stopped groups' offsets from expiring, without moving them").arg(
            option("downtime", "DURATION", "Print the log retention for a stop of this long. By default 4d")
                .value_parser(parse::duration),
        ),
        command(
            "release",
            "Put held offsets back under the ordinary rule, with a whole retention period in hand",
        ),
        restore,
    ]
}

fn quiet_for(text: &str) -> Result<Span, parse::ValueError> {
    if matches!(text.trim(), "0" | "0s") { Ok(Span::ZERO) } else { parse::duration(text).map(Span::from) }
}

pub fn request(matches: &ArgMatches) -> Option<Request> {
    let (name, matches) = matches.subcommand()?;
    let task = match name {
        "hold" => Task::Hold(matches.get_one::<Duration>("downtime").copied().map_or(DOWNTIME, Span::from)),
        "release" => Task::Release,
        "restore" => match matches.get_one::<String>("undo") {
            Some(id) => Task::Undo(id.trim().into()),
            None => Task::Restore(restore(matches)),
        },
        _ => return None,
    };
    Some(Request {
        task,
        selection: selection::selection(matches),
        execute: matches.get_flag("execute"),
        quiet_for: matches.get_one("quiet-for").copied().unwrap_or(QUIET_FOR),
    })
}

fn restore(matches: &ArgMatches) -> Restore {
    let incident = matches.get_flag("before-incident").then_some(Moment::BeforeIncident);
    let past = matches.get_one("at").copied().map(Moment::At).or(incident).map(Source::Past);
    Restore {
        source: past.or(matches.get_one("from-file").cloned().map(Source::File)).unwrap_or(Source::Present),
        to_group: matches.get_one::<String>("to-group").map(|name| name.as_str().into()),
        storage: matches.get_one("storage").copied(),
    }
}
