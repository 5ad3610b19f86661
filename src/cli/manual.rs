//! Man pages and shell completions, made from the parser so that they cannot fall behind it.

use std::io;

use clap::{Arg, ArgMatches, Command as Parser, value_parser};
use clap_complete::Shell;
use clap_mangen::Man;

pub fn parser() -> Parser {
    Parser::new("completions")
        .about("Print the script that completes commands and flags in a shell")
        .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell)))
}

pub fn completions(matches: &ArgMatches, parser: impl FnOnce() -> Parser) -> Option<Vec<u8>> {
    let (shell, mut script) =
        (*matches.subcommand_matches("completions")?.get_one::<Shell>("shell")?, Vec::new());
    clap_complete::generate(shell, &mut parser(), env!("CARGO_PKG_NAME"), &mut script);
    Some(script)
}

/// The command is its value, since `COMMAND --help-man` would lack that command's required flags.
pub fn flag(parser: &Parser) -> Arg {
    let names = [parser].into_iter().chain(parser.get_subcommands()).map(|one| one.get_name().to_owned());
    Arg::new("help-man")
        .long("help-man")
        .value_name("COMMAND")
        .help("Print the man page, or that of a command")
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value(env!("CARGO_PKG_NAME"))
        .value_parser(names.collect::<Vec<_>>())
}

/// The page of a command, or else of the whole program, which alone lists the settings.
pub fn page(parser: Parser, command: &str) -> io::Result<Vec<u8>> {
    let mut parser = parser.disable_help_subcommand(true);
    parser.build();
    let subject = match parser.find_subcommand(command) {
        Some(command) => (command.clone())
            .mut_args(|flag| if flag.is_global_set() { flag.hide(true) } else { flag })
            .after_help("It also takes the settings that offsetwatch(1) lists."),
        None => parser,
    };
    let mut page = Vec::new();
    Man::new(subject).source(concat!("offsetwatch ", env!("CARGO_PKG_VERSION"))).render(&mut page)?;
    Ok(page)
}
