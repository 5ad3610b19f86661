//! The config file, in TOML or YAML.

use std::path::Path;

use config::{FileFormat, Format, Map, Value, ValueKind};

use super::error::ConfigError;
use super::keys::{self, Key, Shape};
use super::policies;
use super::values::{Origin, Values};
use crate::settings::secret::{FileError, read_text};

const CLUSTERS: &str = "clusters";

#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the name must end in .toml, .yaml or .yml")]
    Extension,
    #[error("give it as kafka.properties")]
    Properties,
    /// The parser's own error is not kept, since it quotes the file.
    #[error("{0}")]
    Syntax(String),
    #[error("it is not a mapping; write key: value")]
    NotMapping,
    #[error("{CLUSTERS} is a list of at least one cluster; write [[{CLUSTERS}]]")]
    ClustersNotList,
    #[error("it holds for all clusters; move it to the top of the file")]
    PerProcess,
    #[error("the config file lists clusters; set it in one of their entries")]
    PerCluster,
    #[error("one file cannot name another; remove it")]
    NamesAnother,
    #[error("put the value in quotes")]
    Unquoted,
    #[error("it takes text, not a table or a nested list")]
    Nested,
}

#[derive(Default)]
pub struct File {
    pub common: Values,
    pub clusters: Vec<Values>,
}

pub fn read(path: &Path) -> Result<File, ConfigError> {
    let fail = |problem| ConfigError::at(format!("config.file {}", path.display()), problem);
    let format = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "toml" => FileFormat::Toml,
        Some(extension) if extension == "yaml" || extension == "yml" => FileFormat::Yaml,
        Some(extension) if extension == "properties" => {
            return Err(fail(LayoutError::Properties));
        }
        _ => return Err(fail(LayoutError::Extension)),
    };
    let mut table = read_table(path, format).map_err(fail)?;
    let entries = match table.remove(CLUSTERS).map(|value| value.kind) {
        None | Some(ValueKind::Nil) => Vec::new(),
        Some(ValueKind::Array(entries)) if !entries.is_empty() => entries,
        Some(_) => {
            return Err(fail(LayoutError::ClustersNotList));
        }
    };
    let mut file = File::default();
    flatten(table, "", &path.display().to_string(), &mut file.common)?;
    for (number, entry) in (1..).zip(entries) {
        file.clusters.push(cluster(entry, &format!("entry {number} of {CLUSTERS} in {}", path.display()))?);
    }
    Ok(file)
}

pub fn read_table(path: &Path, format: FileFormat) -> Result<Map<String, Value>, LayoutError> {
    format.parse(None, &read_text(path)?).map_err(|error| {
        match error.to_string() {
            // That message quotes the whole file.
            message if message.starts_with("invalid type") => LayoutError::NotMapping,
            message => LayoutError::Syntax(without_quoted_lines(&message)),
        }
    })
}

fn cluster(entry: Value, place: &str) -> Result<Values, ConfigError> {
    let mut table = entry.into_table().map_err(|_| ConfigError::ClusterNotTable(place.into()))?;
    if let Some(name) = table.remove("name") {
        table.insert(keys::CLUSTER_NAME.name.into(), name);
    }
    let mut values = Values::default();
    flatten(table, "", place, &mut values)?;
    if !values.has(&keys::CLUSTER_NAME) {
        return Err(ConfigError::ClusterUnnamed(place.into()));
    }
    match keys::all().find(|key| key.is_per_process() && values.has(key)) {
        Some(key) => Err(values.error(key, LayoutError::PerProcess)),
        None => Ok(values),
    }
}

/// The TOML parser quotes the offending line, which may hold a password.
fn without_quoted_lines(message: &str) -> String {
    let is_quote =
        |line: &&str| line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with('|');
    message.lines().filter(|line| !is_quote(line)).collect::<Vec<_>>().join(": ")
}

fn flatten(
    table: Map<String, Value>,
    prefix: &str,
    file: &str,
    values: &mut Values,
) -> Result<(), ConfigError> {
    let mut entries: Vec<_> = table.into_iter().collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    for (name, value) in entries {
        let name = format!("{prefix}{name}");
        let place = || format!("{} in {file}", name.escape_debug());
        let is_section =
            keys::all().any(|key| key.file_name().starts_with(&format!("{}.", name.replace('-', "_"))));
        match (keys::find(&name), value.kind) {
            (Some(key), _) if key.name == keys::CONFIG_FILE.name => {
                return Err(ConfigError::at(place(), LayoutError::NamesAnother));
            }
            (None, kind) if name == policies::KEY => {
                values.policies =
                    policies::read(kind).map_err(|problem| ConfigError::at(place(), problem))?;
            }
            // YAML's way of leaving a key or a section at its default.
            (key, ValueKind::Nil) if key.is_some() || is_section => {}
            (Some(key), kind) => {
                let items = items(key, kind).map_err(|problem| ConfigError::at(place(), problem))?;
                values.set(key, items, Origin::File(file.into()))?;
            }
            (None, ValueKind::Table(inner)) if is_section || !inner.is_empty() => {
                flatten(inner, &format!("{name}."), file, values)?
            }
            (None, _) => {
                return Err(ConfigError::unknown_key(&place(), keys::nearest(&name).map(Key::file_name)));
            }
        }
    }
    Ok(())
}

fn items(key: &Key, kind: ValueKind) -> Result<Vec<String>, LayoutError> {
    let text = |kind: ValueKind| match kind {
        ValueKind::String(text) => Ok(text),
        // Read as a number, 007 would lose its zeros.
        _ if key.shape == Shape::Secret => Err(LayoutError::Unquoted),
        ValueKind::Table(_) | ValueKind::Array(_) | ValueKind::Nil => Err(LayoutError::Nested),
        scalar => Ok(scalar.to_string()),
    };
    match kind {
        ValueKind::Array(items) => items.into_iter().map(|item| text(item.kind)).collect(),
        ValueKind::Table(pairs) if key.placeholder.starts_with("NAME=VALUE") => {
            pairs.into_iter().map(|(name, value)| Ok(format!("{name}={}", text(value.kind)?))).collect()
        }
        scalar => Ok(vec![text(scalar)?]),
    }
}
