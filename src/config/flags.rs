//! The settings as command-line flags.

use clap::{Arg, ArgAction, ArgMatches};

use super::keys::{self, Key, Shape};
use super::values::{ConfigError, Origin, Values};

pub fn arguments() -> Vec<Arg> {
    let mut arguments = Vec::new();
    for (heading, keys) in keys::SECTIONS {
        for key in keys.iter().filter(|key| key.shape != Shape::Secret) {
            let help = key
                .default
                .map_or_else(|| key.help.to_owned(), |default| format!("{} [default: {default}]", key.help));
            let flag = Arg::new(key.name)
                .long(key.name)
                .value_name(key.placeholder)
                .help(help)
                .help_heading(heading)
                .global(true);
            match key.shape {
                Shape::Switch => {
                    let off = Arg::new(negated(key))
                        .long(negated(key))
                        .action(ArgAction::SetTrue)
                        .hide(true)
                        .global(true);
                    arguments.push(off.conflicts_with(key.name));
                    arguments.push(flag.num_args(0..=1).require_equals(true).default_missing_value("true"));
                }
                Shape::Many => arguments.push(flag.action(ArgAction::Append)),
                Shape::One | Shape::Secret => arguments.push(flag),
            }
        }
    }
    arguments
}

pub fn values(matches: &ArgMatches) -> Result<Values, ConfigError> {
    let mut values = Values::default();
    for key in keys::all().filter(|key| key.shape != Shape::Secret) {
        if let Some(items) = matches.get_many::<String>(key.name) {
            values.set(key, items.cloned().collect(), Origin::Flag)?;
        } else if key.shape == Shape::Switch && matches.get_flag(&negated(key)) {
            values.set(key, vec!["false".into()], Origin::Flag)?;
        }
    }
    Ok(values)
}

fn negated(key: &Key) -> String {
    format!("no-{}", key.name)
}
