//! Wires the modules together: start, the loop, reload and shutdown.

mod ack;
mod clusters;
mod commands;
mod doctor;
mod error;
mod glance;
mod health;
mod kerberos;
mod live;
mod logging;
mod memory;
mod notes;
mod past;
mod push;
mod recall;
mod remote;
mod reshard;
mod serve;
mod settings;
mod watcher;
mod writes;

use std::io::Write;
use std::process::ExitCode;

use clap::ArgMatches;

use self::error::StartError;
use crate::cli::commands::Purpose;
use crate::cli::{self, Command};
use crate::otlp::settings::PushSettings;

pub fn run() -> ExitCode {
    memory::keep_nothing();
    let failure = |command: Option<&str>| ExitCode::from(cli::commands::failure_code(command));
    let refuse = |error: StartError, command: Option<&str>| {
        eprintln!("error: {error}");
        failure(command)
    };
    let command = std::env::args_os().any(|word| word == "check").then_some("check");
    match cli::expand_files(std::env::args_os())
        .map(|arguments| cli::parser().try_get_matches_from(arguments))
    {
        Ok(Ok(matches)) => {
            dispatch(&matches).unwrap_or_else(|error| refuse(error, matches.subcommand_name()))
        }
        Ok(Err(error)) => {
            let _ = error.print();
            if error.use_stderr() { failure(command) } else { ExitCode::SUCCESS }
        }
        Err(error) => refuse(error.into(), command),
    }
}

fn dispatch(matches: &ArgMatches) -> Result<ExitCode, StartError> {
    if let Some(help) = cli::about_itself(matches) {
        let _ = std::io::stdout().write_all(&help);
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(request) = cli::commands::reshard::request(matches) {
        reshard::run(&request)?;
        return Ok(ExitCode::SUCCESS);
    }
    let cli::Invocation { command, flags } = cli::invocation(matches)?;
    if matches!(command, Command::Serve | Command::Doctor { .. }) && matches.contains_id("daemon.url") {
        return Err(StartError::UrlWithoutCommand);
    }
    let config = settings::load(&flags)?;
    if !matches!(command, Command::CheckConfig) {
        kerberos::assume(&config)?;
    }
    if !matches!(command, Command::Serve) {
        config.notices.iter().for_each(|notice| eprintln!("note: {notice}"));
    }
    Ok(match command {
        Command::CheckConfig => {
            PushSettings::from_environment()?;
            println!("The settings are valid.");
            ExitCode::SUCCESS
        }
        Command::Ack(command) => ack::run(command, &config),
        Command::Look(look) => match look.purpose {
            Purpose::Offsets { moment, format } if moment.is_some() || config.daemon.is_some() => {
                recall::offsets(&config, &look.selection(), moment, format)
            }
            _ => commands::run(&look, &config),
        },
        Command::Doctor { cluster, writes } => doctor::run(&config, cluster.as_deref(), writes)?,
        Command::Timeline(request) => recall::timeline(&config, &request),
        Command::Write(request) => writes::run(&request, &config),
        Command::Serve => {
            logging::start(config.log);
            serve::run(config, flags).map_or_else(
                |error| {
                    tracing::error!("{error}");
                    ExitCode::FAILURE
                },
                |()| ExitCode::SUCCESS,
            )
        }
    })
}
