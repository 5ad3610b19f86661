//! The flags that choose groups and topics, the same for each command.

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command as Parser};
use regex::Regex;

use crate::domain::selection::Selection;

/// The id of the flags that choose groups.
pub const GROUPS: &str = "groups";

pub fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

pub fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

/// With `is_required`, the groups have to be chosen in one of the three ways.
pub fn with_flags(parser: Parser, is_required: bool) -> Parser {
    let ways = ArgGroup::new(GROUPS).args(["group", "group-match", "all-groups"]);
    parser
        .arg(option("group", "NAME", "This group; repeatable").action(ArgAction::Append))
        .arg(option("group-match", "REGEX", "The groups whose names match").value_parser(Regex::new))
        .arg(switch("all-groups", "Every group").conflicts_with_all(["group", "group-match"]))
        .arg(option("topic", "NAME", "Only this topic; repeatable").action(ArgAction::Append))
        .arg(option("cluster", "NAME", "Only this cluster"))
        .group(ways.multiple(true).required(is_required))
}

pub fn selection(matches: &ArgMatches) -> Selection {
    let all = |name: &str| matches.get_many(name).into_iter().flatten().cloned().collect();
    Selection {
        cluster: matches.get_one("cluster").cloned(),
        groups: all("group"),
        pattern: matches.get_one("group-match").cloned(),
        topics: all("topic"),
    }
}
