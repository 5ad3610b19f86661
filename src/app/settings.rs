//! Loads the settings, and has each module check what only it can judge.

use crate::config::{self, Config, ConfigError, Values};
use crate::kafka::security;
use crate::metrics::ClusterMetrics;
use crate::settings::cluster::ClusterSettings;
use crate::web::Access;

#[derive(Debug, thiserror::Error)]
#[error("some series have a label {0} of their own; choose another name")]
struct LabelTaken(String);

pub fn load(flags: &Values) -> Result<Config, ConfigError> {
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let config = config::load(flags.clone(), environment)?;
    for cluster in &config.clusters {
        check(cluster).map_err(|problem| match &cluster.name {
            Some(name) => ConfigError::at(format!("cluster {name:?}"), problem),
            None => problem,
        })?;
    }
    Access::new(&config.web_security).map_err(|problem| ConfigError::at("HTTPS", problem))?;
    Ok(config)
}

fn check(cluster: &ClusterSettings) -> Result<(), ConfigError> {
    if let Some((name, _)) = cluster.labels.iter().find(|(name, _)| ClusterMetrics::has_label(name)) {
        return Err(ConfigError::at("kafka.labels", LabelTaken(name.clone())));
    }
    security::check(&cluster.kafka).map_err(|problem| ConfigError::at("TLS", problem))
}
