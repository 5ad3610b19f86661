//! File, environment and flags into one validated value.

mod build;
mod daemon;
mod error;
mod file;
pub mod flags;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod kafka_exporter;
mod keys;
mod log;
pub mod parse;
mod policies;
mod properties;
mod security;
#[cfg(test)]
mod tests;
mod values;
mod web;
pub mod when;

use std::path::Path;

use error::Built;
use values::Environment;

use crate::settings::cluster::ClusterSettings;
use crate::settings::daemon::DaemonSettings;
use crate::settings::web::{WebSecurity, WebSettings};
pub use error::ConfigError;
pub use log::{LogFormat, LogLevel, LogSettings};
pub use values::Values;

#[derive(Clone, Debug)]
pub struct Config {
    pub clusters: Vec<ClusterSettings>,
    pub web: WebSettings,
    pub web_security: WebSecurity,
    pub log: LogSettings,
    /// The one that commands ask.
    pub daemon: Option<DaemonSettings>,
    /// What was accepted, but may not do what its author expects.
    pub notices: Vec<String>,
}

/// Flags beat the environment, which beats a cluster's entry, which beats the rest of the file.
pub fn load(flags: Values, environment: impl IntoIterator<Item = (String, String)>) -> Built<Config> {
    let environment: Environment = environment.into_iter().collect();
    let given = flags.over(Values::from_environment(&environment)?);
    let path = given.optional(&keys::CONFIG_FILE, parse::text)?;
    let file::File { common, clusters: mut entries } =
        path.map(|path| file::read(Path::new(&path))).transpose()?.unwrap_or_default();
    if entries.is_empty() {
        entries.push(Values::default());
    } else if let Some(key) = keys::CLUSTER_IDENTITY.iter().find(|key| given.has(key)) {
        return Err(given.error(key, file::LayoutError::PerCluster));
    }

    let (mut clusters, mut notices) = (Vec::new(), Vec::new());
    let several = entries.len() > 1;
    for entry in entries {
        let place = several.then(|| entry.optional(&keys::CLUSTER_NAME, parse::text)).transpose()?.flatten();
        let build = || {
            let mut values = merge([given.clone(), entry, common.clone()], &environment)?;
            notices.append(&mut values.notices);
            build::cluster(&values, &environment, &mut notices)
        };
        clusters.push(build().map_err(|error| match place {
            Some(name) => ConfigError::at(format!("cluster {name:?}"), error),
            None => error,
        })?);
    }
    build::check_together(&clusters)?;
    let values = given.over(common);
    let (web, web_security) = (web::settings(&values)?, web::security(&values, &mut notices)?);
    notices.sort();
    notices.dedup();
    Ok(Config {
        clusters,
        web,
        web_security,
        log: build::log(&values)?,
        daemon: daemon::settings(&values)?,
        notices,
    })
}

/// The first place beats the others. A properties file ranks just below the place that names it.
fn merge(places: [Values; 3], environment: &Environment) -> Built<Values> {
    let mut merged = Values::default();
    for place in places {
        let named =
            place.optional(&keys::PROPERTIES, parse::text)?.filter(|_| !merged.has(&keys::PROPERTIES));
        merged = merged.over(place);
        if let Some(path) = named {
            let properties = properties::read(Path::new(&path), &merged, environment)?;
            merged = merged.over(properties);
        }
    }
    Ok(merged)
}
