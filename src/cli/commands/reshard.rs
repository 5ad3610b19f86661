//! The arguments of `reshard`.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command as Parser, value_parser};

/// Each has files open while the history is written.
const MAX_SHARDS: i64 = 256;

pub struct Request {
    pub from: Vec<PathBuf>,
    pub to: PathBuf,
    pub shards: usize,
}

pub fn parser() -> Parser {
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help).required(true)
    };
    let directory = |name, help| option(name, "DIRECTORY", help).value_parser(value_parser!(PathBuf));
    Parser::new("reshard")
        .about("Write the state directories for another number of shards, from those of the stopped ones")
        .arg(directory("from", "A present shard's state.dir; give every one").action(ArgAction::Append))
        .arg(directory("to", "Where to put the new ones, named 0, 1 and so on"))
        .arg(
            option("shards", "COUNT", "The new shard.count")
                .value_parser(value_parser!(u16).range(1..=MAX_SHARDS)),
        )
}

pub fn request(matches: &ArgMatches) -> Option<Request> {
    let matches = matches.subcommand_matches("reshard")?;
    Some(Request {
        from: matches.get_many("from")?.cloned().collect(),
        to: matches.get_one("to").cloned()?,
        shards: matches.get_one::<u16>("shards").copied()?.into(),
    })
}
