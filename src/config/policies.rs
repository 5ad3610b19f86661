//! The `[[groups]]` entries of the config file.

use std::collections::BTreeMap;

use config::{Value, ValueKind};

use super::error::ConfigError;
use super::parse::{self, ValueError};
use crate::domain::policy::Limits;
use crate::domain::policy::PolicyRule;
use crate::verdict::kinds;

pub const KEY: &str = "groups";
const FIELDS: &str = "match, page, protect, team, stall_after and thresholds";

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("it is a list of policies; write [[groups]], or [group] for the filters")]
    NotList,
    #[error("it must be a table of {FIELDS}")]
    NotTable,
    #[error("there is no such field; there are {FIELDS}")]
    UnknownField,
    #[error("it must be a table, such as {{expiry_page_ratio = 0.3}}")]
    NotThresholds,
    #[error("there is no such threshold; see --help for their names")]
    UnknownThreshold,
    #[error("it takes one value")]
    NotOneValue,
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Within(#[from] ConfigError),
}

pub fn read(value: ValueKind) -> Result<Vec<PolicyRule>, PolicyError> {
    match value {
        ValueKind::Array(entries) => (1..)
            .zip(entries)
            .map(|(number, entry)| {
                rule(entry).map_err(|problem| ConfigError::at(format!("entry {number}"), problem).into())
            })
            .collect(),
        ValueKind::Nil => Ok(Vec::new()),
        _ => Err(PolicyError::NotList),
    }
}

fn rule(entry: Value) -> Result<PolicyRule, PolicyError> {
    let mut rule = PolicyRule::default();
    for (field, value) in entry.into_table().map_err(|_| PolicyError::NotTable)? {
        let set = |rule: &mut PolicyRule| {
            if field == "thresholds" {
                return thresholds(value).map(|limits| rule.thresholds = limits);
            }
            let text = value.into_string().map_err(|_| PolicyError::NotOneValue)?;
            match field.as_str() {
                "match" => rule.pattern = Some(parse::pattern(&text, "an earlier entry")?),
                "page" => rule.page = Some(parse::switch(&text)?),
                "protect" => rule.protect = Some(parse::switch(&text)?),
                "team" => rule.team = Some(parse::text(&text)?.into()),
                "stall_after" | "stall-after" => rule.stall_after = Some(parse::duration(&text)?.into()),
                _ => return Err(PolicyError::UnknownField),
            }
            Ok(())
        };
        set(&mut rule).map_err(|problem| ConfigError::at(field.escape_debug().to_string(), problem))?;
    }
    Ok(rule)
}

fn thresholds(table: Value) -> Result<Limits, PolicyError> {
    let limit = |name: &str, value: Value| {
        let key = format!("thresholds.{}", name.replace('_', "-"));
        let threshold = kinds::thresholds()
            .find(|threshold| threshold.key == key)
            .ok_or(PolicyError::UnknownThreshold)?;
        let text = value.into_string().map_err(|_| PolicyError::NotOneValue)?;
        Ok::<_, PolicyError>((threshold.key, parse::threshold(&text, threshold.unit)?))
    };
    // In the order of their names, so that equal settings compare equal at a reload.
    let entries: BTreeMap<String, Value> =
        table.into_table().map_err(|_| PolicyError::NotThresholds)?.into_iter().collect();
    let named = |(name, value): (String, Value)| {
        limit(&name, value)
            .map_err(|problem| ConfigError::at(name.escape_debug().to_string(), problem).into())
    };
    entries.into_iter().map(named).collect()
}

#[cfg(test)]
mod tests {
    use config::{FileFormat, Format};

    use super::*;
    use crate::domain::policy::Policy;
    use crate::domain::units::Span;

    fn rules(toml: &str) -> Result<Vec<PolicyRule>, PolicyError> {
        read(FileFormat::Toml.parse(None, toml).unwrap().remove(KEY).unwrap().kind)
    }

    #[test]
    fn each_field_comes_from_the_first_entry_that_sets_it() {
        let rules = rules("groups = [{match = '^pay', team = 'money'}, {match = 'old$', page = false}, {team = 'kafka', stall_after = '1h'}]").unwrap();
        assert_eq!(
            Policy::of("pay-old", &rules),
            Policy {
                page: false,
                protect: false,
                team: Some("money".into()),
                stall_after: Span::hours(1),
                thresholds: Vec::new()
            }
        );
        assert_eq!(
            Policy::of("other", &rules),
            Policy {
                page: true,
                protect: false,
                team: Some("kafka".into()),
                stall_after: Span::hours(1),
                thresholds: Vec::new()
            }
        );
    }

    #[test]
    fn throwaway_names_do_not_page_unless_an_entry_says_so() {
        for name in ["console-consumer-41", "0b0e6c1e-7c8e-4f0a-9d55-2f1f0c3a9b77", "spark-kafka-source-x"] {
            assert!(!Policy::of(name, &[]).page, "{name}");
            assert!(Policy::of(name, &rules("groups = [{page = true}]").unwrap()).page);
        }
        assert!(Policy::of("console-consumer-service", &[]).page);
    }

    #[test]
    fn protection_is_off_unless_asked_for_and_spares_throwaway_names() {
        let all = rules("groups = [{match = '^scratch', protect = false}, {protect = true}]").unwrap();
        let protects = ["pay", "scratch-1", "console-consumer-41"].map(|name| Policy::of(name, &all).protect);
        assert_eq!((protects, Policy::of("pay", &[]).protect), ([true, false, false], false));
    }

    #[test]
    fn a_threshold_takes_a_number_or_a_duration_and_refuses_what_is_neither() {
        let of = |entry: &str| {
            let rules = rules(&format!("groups = [{{thresholds = {{{entry}}}}}]"));
            rules.map(|rules| rules[0].thresholds[0].1).map_err(|error| error.to_string())
        };
        assert_eq!(of("expiry_page_seconds = '1d'"), Ok(86_400.0));
        assert_eq!(of("rewind-page-seconds = 0"), Ok(0.0));
        assert_eq!(of("expiry_page_ratio = 0.3"), Ok(0.3));
        for (entry, cause) in [
            ("expiry_page_ratio = 25", "is not a share"),
            ("expiry_page_ratio = '0,3'", "is not a share"),
            ("commit_storm_rate = nan", "is not a number"),
            ("rewind_page_seconds = -1", "is not a duration"),
            ("expiry_ratio = 0.3", "expiry_ratio: there is no such threshold"),
        ] {
            assert!(of(entry).unwrap_err().contains(cause), "{entry}");
        }
    }

    #[test]
    fn an_error_names_the_entry_and_the_field() {
        assert!(
            rules("groups = [{}, {pager = true}]")
                .unwrap_err()
                .to_string()
                .starts_with("entry 2: pager: there is no such field")
        );
    }
}
