//! The settings as command-line flags.

use clap::{Arg, ArgAction, ArgMatches};

use super::error::ConfigError;
use super::kafka_exporter;
use super::keys::{self, Key, Shape};
use super::values::{Origin, Values};

/// Unless `all` are to be shown, the help leaves out the many flags that few people need.
pub fn arguments(all: bool) -> Vec<Arg> {
    let sections = keys::sections().chain([kafka_exporter::SECTION]);
    let mut arguments = Vec::new();
    for (heading, keys) in sections {
        for key in keys.iter().filter(|key| key.shape != Shape::Secret) {
            let help = key
                .default
                .map_or_else(|| key.help.to_owned(), |default| format!("{} [default: {default}]", key.help));
            let flag = Arg::new(key.name)
                .long(key.flag())
                .aliases((key.flag() != key.name).then_some(key.name))
                .value_name(key.placeholder)
                .help(help)
                .help_heading(heading)
                .hide(!all && (key.is_security() || heading == kafka_exporter::SECTION.0))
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
                // Taken for a flag, a password would be shown in the error.
                Shape::One | Shape::Secret => {
                    arguments.push(flag.allow_hyphen_values(key.name == keys::PASSWORD.name))
                }
            }
        }
    }
    arguments
}

pub fn values(matches: &ArgMatches) -> Result<Values, ConfigError> {
    let mut values = Values::default();
    for key in keys::all().chain(kafka_exporter::SECTION.1).filter(|key| key.shape != Shape::Secret) {
        if let Some(items) = matches.get_many::<String>(key.name) {
            // Templates for kafka_exporter write an empty value for these where there is none.
            let may_be_empty =
                key.is_security() || key.is_under(&["group.filter", "topic.filter", "web.config.file"]);
            if !(may_be_empty && items.clone().all(String::is_empty)) {
                values.set(key, items.cloned().collect(), Origin::Flag)?;
            }
        } else if key.shape == Shape::Switch && matches.get_flag(&negated(key)) {
            values.set(key, vec!["false".into()], Origin::Flag)?;
        }
    }
    kafka_exporter::translate(values)
}

fn negated(key: &Key) -> String {
    format!("no-{}", key.name)
}
