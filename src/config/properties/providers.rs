//! Kafka's config providers: a value can hold `${provider:path:key}`, which stands for a secret elsewhere.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::Regex;

use super::error::PropertyError;
use super::file::{Properties, entries};
use crate::config::values::Environment;
use crate::settings::secret::{read_bytes, read_text};

const LIST: &str = "config.providers";

/// The path is optional.
static REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}").ok());

pub struct Providers<'a> {
    /// By name: its class, and its parameters as `param.NAME`.
    declared: BTreeMap<String, Properties>,
    environment: &'a Environment,
}

impl<'a> Providers<'a> {
    pub fn of(properties: &Properties, environment: &'a Environment) -> Self {
        let provider = |name: &str| {
            let prefix = format!("{LIST}.{}.", name.to_lowercase());
            let own = properties
                .iter()
                .filter_map(|(key, value)| Some((key.strip_prefix(&prefix)?.into(), value.clone())));
            (name.to_owned(), own.collect())
        };
        let names = properties.get(LIST).into_iter().flat_map(|list| list.split(',')).map(str::trim);
        Self { declared: names.map(provider).collect(), environment }
    }

    /// As in Java, a reference to a provider that is not declared is plain text.
    pub fn resolve(&self, value: &str) -> Result<String, PropertyError> {
        let (mut resolved, mut done) = (String::new(), 0);
        for found in REFERENCE.iter().flat_map(|pattern| pattern.captures_iter(value)) {
            let part = |index| found.get(index).map_or("", |part| part.as_str());
            let Some((provider, whole)) = self.declared.get(part(1)).zip(found.get(0)) else { continue };
            let secret = self.look_up(provider, part(2), part(3));
            resolved += &value[done..whole.start()];
            resolved +=
                &secret.map_err(|problem| PropertyError::Reference(whole.as_str().into(), problem.into()))?;
            done = whole.end();
        }
        Ok(resolved + &value[done..])
    }

    fn look_up(&self, provider: &Properties, path: &str, key: &str) -> Result<String, PropertyError> {
        match provider.get("class").and_then(|class| class.rsplit('.').next()) {
            Some("EnvVarConfigProvider") => {
                let pattern = provider.get("param.allowlist.pattern").map_or(".*", String::as_str);
                if !Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|allowed| allowed.is_match(key)) {
                    return Err(PropertyError::NotAllowed("allowlist.pattern"));
                }
                self.environment.get(key).cloned().ok_or(PropertyError::NoVariable)
            }
            Some("FileConfigProvider") => entries(&read_bytes(allowed(provider, Path::new(path))?)?)?
                .remove(key)
                .ok_or(PropertyError::NoKey),
            Some("DirectoryConfigProvider") => {
                // The newline that an editor adds would end a JAAS string.
                Ok(read_text(allowed(provider, &Path::new(path).join(key))?)?.trim_end_matches('\n').into())
            }
            _ => Err(PropertyError::ProviderClass),
        }
    }
}

fn allowed<'p>(provider: &Properties, path: &'p Path) -> Result<&'p Path, PropertyError> {
    let Some(roots) = provider.get("param.allowed.paths").filter(|roots| !roots.is_empty()) else {
        return Ok(path);
    };
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let is_inside = !climbs && roots.split(',').any(|root| path.starts_with(root.trim()));
    is_inside.then_some(path).ok_or(PropertyError::NotAllowed("allowed.paths"))
}
