//! The commands that take one look and exit.

use std::process::ExitCode;

use crate::cli::commands::Look;
use crate::config::Config;

pub fn run(_look: &Look, _config: &Config) -> ExitCode {
    eprintln!("error: this command is not available yet");
    ExitCode::from(3)
}
