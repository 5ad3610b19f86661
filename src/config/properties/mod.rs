//! A Java or librdkafka client's properties file, as settings.

mod error;
mod file;
pub(super) mod jaas;
mod names;
mod providers;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use super::error::{Built, Cause, ConfigError};
use super::keys::{self, Key};
use super::parse::{self, ValueError};
use super::security::{self, Mechanism, PROTOCOLS};
use super::values::{Environment, Origin, Values};
use error::PropertyError;
use file::{Properties, entries};
use names::Meaning;
use providers::Providers;

use crate::settings::secret::{FileError, read_bytes};

const JAAS: &str = "sasl.jaas.config";
const PROTOCOL: &str = "security.protocol";

/// `above` are the settings that beat the file's.
pub fn read(path: &Path, above: &Values, environment: &Environment) -> Built<Values> {
    translate(path, read_bytes(path), above, environment)
}

pub(super) fn translate(
    path: &Path,
    bytes: Result<Vec<u8>, FileError>,
    above: &Values,
    environment: &Environment,
) -> Built<Values> {
    let written = bytes
        .map_err(PropertyError::File)
        .and_then(|bytes| entries(&bytes))
        .map_err(|problem| ConfigError::at(format!("kafka.properties {}", path.display()), problem))?;
    let mut properties: Properties =
        written.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
    let mut translation = Translation { path, found: BTreeMap::new(), values: Values::default() };
    let providers = Providers::of(&properties, environment);
    // The secrets of a layer that is off need not exist.
    translation.resolve(&providers, &mut properties, |name| !names::is_of_a_layer(name))?;
    translation.choose_layers(&mut properties, above)?;
    translation.resolve(&providers, &mut properties, names::is_of_a_layer)?;
    translation.run(properties)
}

struct Translation<'a> {
    path: &'a Path,
    /// By setting: its key, its value, and the property that gave it.
    found: BTreeMap<&'static str, (&'static Key, String, String)>,
    values: Values,
}

impl Translation<'_> {
    fn resolve(
        &self,
        providers: &Providers<'_>,
        properties: &mut Properties,
        is_due: fn(&str) -> bool,
    ) -> Built<()> {
        for (name, value) in properties.iter_mut().filter(|(name, _)| names::matters(name) && is_due(name)) {
            *value = providers.resolve(value).map_err(|problem| self.error(name, problem))?;
        }
        Ok(())
    }

    /// Drops the keys of TLS or SASL if it is off. People turn them off by the protocol's line alone.
    fn choose_layers(&mut self, properties: &mut Properties, above: &Values) -> Built<()> {
        let stated =
            properties.remove(PROTOCOL).filter(|name| !name.is_empty()).map(|name| name.to_uppercase());
        if let Some(name) = stated.as_ref().filter(|name| !PROTOCOLS.contains(&name.as_str())) {
            return Err(self.error(PROTOCOL, ValueError::NotOneOf(name.clone(), PROTOCOLS.join(", "))));
        }
        let servers = properties.get("bootstrap.servers").map(|list| list.to_uppercase()).unwrap_or_default();
        let prefix =
            servers.split_once("://").map(|(prefix, _)| prefix).filter(|prefix| PROTOCOLS.contains(prefix));
        let protocol = stated.as_deref().or(prefix).unwrap_or("PLAINTEXT");
        for (section, switch, is_on) in [
            ("ssl.", &keys::TLS, protocol.ends_with("SSL")),
            ("sasl.", &keys::SASL, protocol.starts_with("SASL")),
        ] {
            if is_on || stated.is_some() {
                self.put(switch, &is_on.to_string(), PROTOCOL)?;
            }
            let is_used = is_on || security::is_on(above, switch)? == Some(true);
            let before = properties.len();
            properties.retain(|name, _| is_used || !name.trim_start_matches("enable.").starts_with(section));
            if properties.len() < before {
                let cause = stated.as_deref().unwrap_or("not set");
                let notice =
                    format!("{}: it is {cause}, so the {section}* keys are not used", self.spelt(PROTOCOL));
                self.values.notices.push(notice);
            }
        }
        Ok(())
    }

    fn run(mut self, mut properties: Properties) -> Built<Values> {
        let login = properties.remove(JAAS).filter(|line| !line.is_empty()).map(|line| jaas::parse(&line));
        let login = login.transpose().map_err(|problem| self.error(JAAS, problem))?;
        for (name, value) in &properties {
            self.follow(names::property(name, value), name)?;
        }
        if let Some(login) = &login {
            self.log_in(login)?;
        }
        if self.found.contains_key(keys::SERVICE_NAME.name) {
            self.default_mechanism("gssapi", PROTOCOL);
        }
        self.settle_mechanism(&properties, login.as_ref());
        if self.found.is_empty() {
            let problem = "it has no bootstrap.servers and no security settings";
            self.values.notices.push(format!("kafka.properties {}: {problem}", self.path.display()));
        }
        for (key, value, name) in self.found.values() {
            self.values.set(key, vec![value.clone()], Origin::Foreign(self.spelt(name)))?;
        }
        Ok(self.values)
    }

    fn log_in(&mut self, login: &jaas::Login) -> Built<()> {
        let mechanism = names::login_module(&login.module).map_err(|problem| self.error(JAAS, problem))?;
        mechanism.into_iter().for_each(|mechanism| self.default_mechanism(mechanism, JAAS));
        let (mut follows_secret, mut extensions) = (false, Vec::new());
        let uses_keytab = login.option("useKeyTab").is_none_or(|on| parse::switch(on).unwrap_or(true));
        for (option, value) in login.options.iter().filter(|(option, _)| uses_keytab || option != "keyTab") {
            let meaning = names::login_option(option, value);
            if let Some(name) = option.strip_prefix("extension_") {
                extensions.push(format!("{name}={value}"));
            } else if follows_secret && matches!(meaning, Meaning::Unknown) {
                // It may be the rest of the password.
                return Err(self.error(JAAS, PropertyError::OptionAfterPassword));
            } else {
                self.follow(meaning, &format!("{} of {JAAS}", option.escape_debug()))?;
            }
            follows_secret = ["password", "secret"].iter().any(|word| option.to_lowercase().contains(word));
        }
        let takes_password =
            login.module.ends_with("PlainLoginModule") || login.module.ends_with("ScramLoginModule");
        if takes_password
            && login.option("username").is_none()
            && !self.found.contains_key(keys::USERNAME.name)
        {
            return Err(self.error(JAAS, PropertyError::NoUsername));
        }
        if extensions.is_empty() { Ok(()) } else { self.put(&keys::EXTENSIONS, &extensions.join(","), JAAS) }
    }

    fn default_mechanism(&mut self, mechanism: &str, source: &str) {
        self.found.entry(keys::MECHANISM.name).or_insert((&keys::MECHANISM, mechanism.into(), source.into()));
    }

    /// Drops the keys of other mechanisms, as the clients do.
    fn settle_mechanism(&mut self, properties: &Properties, login: Option<&jaas::Login>) {
        let Some((_, name, _)) = self.found.get_mut(keys::MECHANISM.name) else { return };
        let mut classes = properties.values().chain(login.map(|login| &login.module));
        if classes.any(|class| class.starts_with(names::MSK_PACKAGE)) {
            *name = "awsiam".into();
        }
        if let Ok(mechanism) = Mechanism::parse(name) {
            self.found.retain(|_, (key, ..)| !key.is_under(&["sasl."]) || mechanism.uses(key));
        }
    }

    fn follow(&mut self, meaning: Meaning, name: &str) -> Built<()> {
        match meaning {
            Meaning::Set(key, value) => self.put(key, &value, name),
            Meaning::Nothing => Ok(()),
            Meaning::Refused(problem) => Err(self.error(name, problem)),
            Meaning::Unknown => Err(self.error(name, PropertyError::Unknown)),
        }
    }

    fn put(&mut self, key: &'static Key, value: &str, name: &str) -> Built<()> {
        match self.found.insert(key.name, (key, value.into(), name.into())) {
            Some((_, other, source)) if other != value => {
                Err(self.error(name, PropertyError::Contradicted(source)))
            }
            _ => Ok(()),
        }
    }

    fn spelt(&self, name: &str) -> String {
        format!("{} in {}", name.escape_debug(), self.path.display())
    }

    fn error(&self, name: &str, cause: impl Cause) -> ConfigError {
        ConfigError::at(self.spelt(name), cause)
    }
}
