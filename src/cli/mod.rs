//! The command line.

pub mod commands;

use clap::{Arg, ArgAction, ArgMatches, Command as Parser};

use crate::config::{ConfigError, Values, flags};

pub enum Command {
    Serve,
    CheckConfig,
    Look(commands::Look),
}

pub struct Invocation {
    pub command: Command,
    pub flags: Values,
}

pub fn parser() -> Parser {
    let check = Arg::new("config.check")
        .long("config.check")
        .action(ArgAction::SetTrue)
        .help("Check the settings and exit");
    Parser::new("offsetwatch")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help("Every flag is also a key of the config file, and a variable: --poll.interval is OFFSETWATCH_POLL__INTERVAL.")
        .subcommands(commands::parsers()).arg(check)
        .args(flags::arguments())
}

pub fn invocation(matches: &ArgMatches) -> Result<Invocation, ConfigError> {
    let command = if matches.get_flag("config.check") {
        Command::CheckConfig
    } else {
        commands::look(matches).map_or(Command::Serve, Command::Look)
    };
    Ok(Invocation { command, flags: flags::values(matches)? })
}
