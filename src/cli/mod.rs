//! The command line.

pub mod commands;
mod manual;

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command as Parser};

use crate::config::{ConfigError, Values, flags};
use crate::settings::secret::read_text;

const MORE_HELP: &str = "\
--help-long also lists:
  --tls.*         TLS to Kafka
  --sasl.*        PLAIN, SCRAM, OAuth, Kerberos and MSK IAM
  --server.tls.*  HTTPS without a web config file
  and the rest of kafka_exporter's flags, which are all accepted.

";
const SPELLINGS: &str = "Every setting is also a key of the config file, and a variable: --poll.interval is OFFSETWATCH_POLL__INTERVAL.";

pub enum Command {
    Serve,
    CheckConfig,
    Doctor { cluster: Option<String>, writes: bool },
    Look(commands::Look),
    Timeline(commands::timeline::Request),
    Ack(commands::ack::AckCommand),
    Write(commands::writes::Request),
}

pub struct Invocation {
    pub command: Command,
    pub flags: Values,
}

pub fn parser() -> Parser {
    parser_showing(false)
}

fn parser_showing(all: bool) -> Parser {
    let switch = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
    };
    let doctor = Parser::new("doctor")
        .about("Connect stage by stage, and say which right or API is missing. Exits 1 if something fails")
        .arg(Arg::new("cluster").long("cluster").value_name("NAME").help("Only this cluster"))
        .arg(switch(
            "writes",
            "Also check the rights that hold, release and restore need. Nothing is written",
        ));
    let parser = Parser::new("offsetwatch")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(format!("{}{SPELLINGS}", if all { "" } else { MORE_HELP }))
        .subcommands(commands::parsers())
        .subcommand(commands::timeline::parser())
        .subcommand(commands::ack::parser())
        .subcommands(commands::writes::parsers())
        .subcommand(doctor)
        .subcommand(commands::reshard::parser())
        .subcommand(manual::parser())
        .arg(switch("config.check", "Check the settings and the files that they name, and exit"))
        .arg(switch("help-long", "Print help with every flag").global(true))
        .args(flags::arguments(all));
    let man_page = manual::flag(&parser).hide(!all);
    parser.arg(man_page)
}

/// What the program was asked to print about itself, if anything.
pub fn about_itself(matches: &ArgMatches) -> Option<Vec<u8>> {
    if matches.get_flag("help-long") {
        Some(parser_showing(true).render_help().to_string().into())
    } else if let Some(command) = matches.get_one::<String>("help-man") {
        manual::page(parser_showing(true), command).ok()
    } else {
        manual::completions(matches, || parser_showing(true))
    }
}

/// Replaces each `@file` by the file's lines, as kafka_exporter does.
pub fn expand_files(arguments: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>, ConfigError> {
    let parser = parser();
    let takes_value = |argument: &OsString| {
        let Some(name) = argument.to_str().and_then(|text| text.strip_prefix("--")) else { return false };
        let mut flags =
            parser.get_arguments().chain(parser.get_subcommands().flat_map(Parser::get_arguments));
        flags.any(|flag| {
            flag.get_long() == Some(name) && flag.get_action().takes_values() && !flag.is_require_equals_set()
        })
    };
    let mut expanded: Vec<OsString> = Vec::new();
    for argument in arguments {
        // A password or a group's name may start with @ as well.
        match argument
            .to_str()
            .and_then(|text| text.strip_prefix('@'))
            .filter(|_| !expanded.last().is_some_and(takes_value))
        {
            Some(path) => {
                let text = read_text(Path::new(path))
                    .map_err(|problem| ConfigError::at(format!("@{path}"), problem))?;
                expanded.extend(
                    text.lines()
                        .filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
                        .map(Into::into),
                );
            }
            None => expanded.push(argument),
        }
    }
    Ok(expanded)
}

pub fn invocation(matches: &ArgMatches) -> Result<Invocation, ConfigError> {
    let command = if matches.get_flag("config.check") {
        Command::CheckConfig
    } else if let Some(timeline) = matches.subcommand_matches("timeline") {
        Command::Timeline(commands::timeline::request(timeline))
    } else if let Some(doctor) = matches.subcommand_matches("doctor") {
        Command::Doctor { cluster: doctor.get_one("cluster").cloned(), writes: doctor.get_flag("writes") }
    } else if let Some(ack) = matches.subcommand_matches("ack") {
        Command::Ack(commands::ack::command(ack))
    } else if let Some(request) = commands::writes::request(matches) {
        Command::Write(request)
    } else {
        commands::look(matches).map_or(Command::Serve, Command::Look)
    };
    Ok(Invocation { command, flags: flags::values(matches)? })
}
