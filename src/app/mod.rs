//! Wires the modules together: start, the loop, and shutdown.

mod commands;
mod health;
mod logging;
mod serve;
mod watcher;

use std::process::ExitCode;

use crate::cli::{self, Command};
use crate::config;

pub fn run() -> ExitCode {
    let command =
        std::env::args_os().find_map(|argument| argument.into_string().ok().filter(|word| word == "check"));
    let failure = ExitCode::from(cli::commands::failure_code(command.as_deref()));
    let matches = match cli::parser().try_get_matches() {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { failure } else { ExitCode::SUCCESS };
        }
    };
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let loaded = cli::invocation(&matches)
        .and_then(|invocation| Ok((invocation.command, config::load(invocation.flags, environment)?)));
    match loaded {
        Ok((Command::CheckConfig, _)) => {
            println!("The settings are valid.");
            ExitCode::SUCCESS
        }
        Ok((Command::Look(look), config)) => commands::run(&look, &config),
        Ok((Command::Serve, config)) => {
            logging::start(config.log);
            serve::run(config).map_or_else(
                |error| {
                    tracing::error!("{error}");
                    ExitCode::FAILURE
                },
                |()| ExitCode::SUCCESS,
            )
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(cli::commands::failure_code(matches.subcommand_name()))
        }
    }
}
