//! The arguments of `timeline`, and what it prints.

use clap::{ArgMatches, Command as Parser};

use super::CheckFormat as Format;
use super::selection::{self, option};
use crate::config::{parse, when};
use crate::domain::names::Storage;
use crate::domain::selection::Selection;
use crate::domain::units::Timestamp;
use crate::history::timeline::{Line, Timeline};
use crate::words::{printable, quoted};

pub struct Request {
    pub selection: Selection,
    pub since: Option<Timestamp>,
    pub format: Format,
}

pub fn parser() -> Parser {
    let parser = Parser::new("timeline").about("Print what happened to a group, from --state.dir or --url");
    selection::with_flags(parser, true)
        .arg(
            option("since", "TIME", "Only from this time on, such as 14:00 or '2h ago'")
                .value_parser(when::past),
        )
        .arg(
            option("format", "FORMAT", "text or json")
                .default_value("text")
                .value_parser(parse::choice::<Format>),
        )
}

pub fn request(matches: &ArgMatches) -> Request {
    Request {
        selection: selection::selection(matches),
        since: matches.get_one("since").copied(),
        format: matches.get_one("format").copied().unwrap_or(Format::Text),
    }
}

pub fn show(timeline: &Timeline, format: Format) -> serde_json::Result<String> {
    let line = |line: &Line| {
        let storage = if line.storage == Storage::Zookeeper { " (ZooKeeper)" } else { "" };
        let topic = line.topic.as_ref().map(|topic| format!(" on {}", quoted(topic))).unwrap_or_default();
        format!(
            "{}  {}{storage}{topic}  {}\n",
            when::show(line.at()),
            quoted(&line.group),
            printable(&line.text)
        )
    };
    match format {
        Format::Text => Ok(timeline.items.iter().map(line).collect()),
        Format::Json => Ok(serde_json::to_string_pretty(timeline)? + "\n"),
    }
}
