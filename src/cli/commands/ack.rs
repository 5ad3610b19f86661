//! The arguments of `ack`, and what it prints.

use std::fmt::Write;
use std::time::Duration;

use clap::{ArgAction, ArgGroup, ArgMatches, Command as Parser};

use super::selection::{self, option, switch};
use crate::config::{parse, when};
use crate::domain::names::Storage;
use crate::domain::spelled::Spelled;
use crate::verdict::ack::listing::Listed;
use crate::verdict::ack::request::{Choice, Mode, Request};
use crate::verdict::phrases;
use crate::words::{from_seconds, printable, quoted, seconds};

pub enum AckCommand {
    Give(Request),
    List(Choice),
    Revoke(Choice),
}

pub fn parser() -> Parser {
    let giving = ["reason", "for", "until", "planned", "retire"];
    let parser = Parser::new("ack")
        .about("Say that a verdict is known and meant, so that it does not page. It writes nothing to Kafka");
    selection::with_flags(parser, false)
        .arg(option("kind", "KIND", "Only verdicts of this kind; repeatable").action(ArgAction::Append))
        .arg(
            option("reason", "TEXT", "Why, for whoever is on call next")
                .required_unless_present_any(["list", "revoke"]),
        )
        .arg(option("for", "DURATION", "It ends after this long").value_parser(parse::duration))
        .arg(
            option("until", "TIME", "It ends then, such as 14:00 or '2026-12-24 14:00'")
                .value_parser(when::future),
        )
        .group(ArgGroup::new("end").args(["for", "until"]))
        .arg(switch("planned", "Cover a reset that is yet to come, or with --kind those verdicts"))
        .arg(
            switch("retire", "Cover every verdict of a stopped group, until it runs again")
                .conflicts_with("planned"),
        )
        .arg(switch("list", "List those in force").conflicts_with_all(giving))
        .arg(
            option("revoke", "ID", "Take back those with this id, or those of the chosen groups and kinds")
                .num_args(0..)
                .action(ArgAction::Append)
                .conflicts_with_all(giving)
                .conflicts_with("list"),
        )
}

pub fn command(matches: &ArgMatches) -> AckCommand {
    let all = |name: &str| matches.get_many(name).into_iter().flatten().cloned().collect();
    let chosen = selection::selection(matches);
    let select = Choice {
        cluster: chosen.cluster,
        groups: chosen.groups,
        group_match: chosen.pattern.map(|pattern| pattern.as_str().into()),
        all_groups: matches.get_flag("all-groups"),
        topics: chosen.topics,
        kinds: all("kind"),
        ids: all("revoke"),
    };
    let Some(reason) = matches.get_one::<String>("reason") else {
        return if matches.get_flag("list") { AckCommand::List(select) } else { AckCommand::Revoke(select) };
    };
    AckCommand::Give(Request {
        select,
        cover: match (matches.get_flag("planned"), matches.get_flag("retire")) {
            (true, _) => Mode::Planned,
            (_, true) => Mode::Retired,
            _ => Mode::Known,
        },
        reason: reason.clone(),
        by: None,
        for_seconds: matches.get_one::<Duration>("for").map(Duration::as_secs_f64),
        until_timestamp_seconds: matches.get_one("until").copied().map(seconds),
    })
}

/// One paragraph for each id and end, oldest first.
pub fn text(mut acks: Vec<Listed>) -> String {
    let heading = |ack: &Listed| {
        let until = ack.until_timestamp_seconds.map(|time| when::show(from_seconds(time)));
        let by = ack.by.as_deref().map(|by| format!(", by {}", printable(by))).unwrap_or_default();
        let until = phrases::ack_end(ack.is_retirement(), until);
        format!("{}  {until}{by}: {}", printable(&ack.id), printable(&ack.reason))
    };
    acks.sort_by_cached_key(|ack| (from_seconds(ack.timestamp_seconds), ack.id.clone(), ack.is_retirement()));
    let mut text = String::new();
    for same in
        acks.chunk_by(|one, other| (&one.id, one.is_retirement()) == (&other.id, other.is_retirement()))
    {
        let _ = writeln!(text, "{}", heading(&same[0]));
        same.iter().for_each(|ack| _ = writeln!(text, "{:8}  {}", "", line(ack)));
    }
    text
}

fn line(ack: &Listed) -> String {
    let grade = ack.severity.map_or(&*ack.cover, |severity| severity.as_str());
    let what = printable(&[grade].into_iter().chain(ack.kind.as_deref()).collect::<Vec<_>>().join(" "));
    let group = if ack.storage == Some(Storage::Zookeeper) { "ZooKeeper group" } else { "group" };
    let names = [
        (group, &ack.group),
        ("topic", &ack.topic),
        ("check", &ack.check),
        ("source", &ack.source),
        ("cluster", &ack.cluster),
    ];
    let named: Vec<String> = names
        .into_iter()
        .filter_map(|(noun, name)| Some(format!("{noun} {}", quoted(name.as_ref()?))))
        .collect();
    if named.is_empty() { what } else { format!("{what}: {}", named.join(", ")) }
}
