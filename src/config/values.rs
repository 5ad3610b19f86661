//! Settings as text, each with where it came from, so that an error can say where to fix it.

use std::collections::BTreeMap;

use super::error::{Cause, ConfigError};
use super::keys::{self, Key, Shape};
use super::parse::ValueError;
use crate::domain::policy::PolicyRule;

const ENVIRONMENT_PREFIX: &str = "OFFSETWATCH_";

pub type Environment = BTreeMap<String, String>;

#[derive(Clone)]
pub enum Origin {
    Flag,
    Environment,
    /// A config file, or a cluster's entry in one.
    File(String),
    /// Another program's name for the setting, with its place.
    Foreign(String),
}

impl Origin {
    /// The key, as it is written in this place.
    fn spell(&self, key: &Key) -> String {
        match self {
            Self::Flag => format!("--{}", key.flag()),
            Self::Environment => key.environment_name(),
            Self::File(place) => format!("{} in {place}", key.file_name()),
            Self::Foreign(spelt) => spelt.clone(),
        }
    }
}

#[derive(Clone)]
struct Given {
    items: Vec<String>,
    origin: Origin,
    /// How far its place is below the one that beats all others.
    depth: usize,
}

/// It has no `Debug`, since it can hold secrets.
#[derive(Clone, Default)]
pub struct Values {
    given: BTreeMap<&'static str, Given>,
    pub(super) policies: Vec<PolicyRule>,
    pub(super) notices: Vec<String>,
}

impl Values {
    pub(super) fn set(&mut self, key: &Key, items: Vec<String>, origin: Origin) -> Result<(), ConfigError> {
        let spelt = origin.spell(key);
        if key.shape != Shape::Many && items.len() != 1 {
            return Err(ConfigError::NotOneValue(spelt));
        }
        match self.given.insert(key.name, Given { items, origin, depth: 0 }) {
            Some(_) => Err(ConfigError::SetTwice(spelt)),
            None => Ok(()),
        }
    }

    pub(super) fn remove(&mut self, key: &Key) {
        self.given.remove(key.name);
    }

    pub(super) fn from_environment(variables: &Environment) -> Result<Self, ConfigError> {
        let mut values = Self::default();
        for (variable, value) in variables {
            let Some(name) = variable.strip_prefix(ENVIRONMENT_PREFIX) else { continue };
            let name = name.to_lowercase().replace("__", ".");
            let meant = match keys::find(&name) {
                // Templates write an empty variable for a setting that is left alone.
                Some(_) if value.is_empty() => continue,
                Some(key) => {
                    values.set(key, vec![value.clone()], Origin::Environment)?;
                    continue;
                }
                None if name.contains('.') => keys::nearest(&name),
                // Kubernetes injects OFFSETWATCH_PORT and the like. Only a lost underscore is ours.
                None => match keys::all().find(|key| key.file_name().replace('.', "_") == name) {
                    None => continue,
                    meant => meant,
                },
            };
            return Err(ConfigError::unknown_key(variable, meant.map(Key::environment_name)));
        }
        Ok(values)
    }

    /// These values, and from `lower` those that are missing.
    pub(super) fn over(mut self, mut lower: Self) -> Self {
        for ways in keys::ALTERNATIVES.iter().filter(|ways| ways.iter().any(|key| self.has(key))) {
            ways.iter().for_each(|key| lower.remove(key));
        }
        let below = self.given.values().map(|given| given.depth + 1).max().unwrap_or_default();
        lower.given.values_mut().for_each(|given| given.depth += below);
        lower.given.append(&mut self.given);
        lower.notices.append(&mut self.notices);
        lower.policies.splice(..0, self.policies);
        lower
    }

    /// Parses each item of a key, or its default.
    pub(super) fn list<T, E: Cause>(
        &self,
        key: &Key,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Vec<T>, ConfigError> {
        let items: Vec<&str> = match self.given.get(key.name) {
            Some(given) => given.items.iter().map(String::as_str).collect(),
            None => key.default.into_iter().collect(),
        };
        items.into_iter().map(|item| parse(item).map_err(|problem| self.error(key, problem))).collect()
    }

    pub(super) fn optional<T, E: Cause>(
        &self,
        key: &Key,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, ConfigError> {
        Ok(self.list(key, parse)?.pop())
    }

    pub(super) fn required<T, E: Cause>(
        &self,
        key: &Key,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T, ConfigError> {
        self.optional(key, parse)?.ok_or_else(|| self.error(key, ValueError::Missing))
    }

    pub(super) fn has(&self, key: &Key) -> bool {
        self.given.contains_key(key.name)
    }

    /// Whether `key` is given, and not in a place that the place of `other` beats.
    pub(super) fn stands_against(&self, key: &Key, other: &Key) -> bool {
        let depth = |key: &Key| self.given.get(key.name).map(|given| given.depth);
        depth(key).is_some_and(|own| depth(other).is_none_or(|other| own <= other))
    }

    pub(super) fn is_flag(&self, key: &Key) -> bool {
        self.given.get(key.name).is_some_and(|given| matches!(given.origin, Origin::Flag))
    }

    /// The key, as it is written where it was given.
    pub(super) fn spelt(&self, key: &Key) -> String {
        self.given.get(key.name).map_or_else(|| key.name.to_owned(), |given| given.origin.spell(key))
    }

    pub(super) fn error(&self, key: &Key, cause: impl Cause) -> ConfigError {
        ConfigError::at(self.spelt(key), cause)
    }
}
