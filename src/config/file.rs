//! The config file, in TOML or YAML.

use std::io::Read;
use std::path::Path;

use config::{FileFormat, Format, Map, Value, ValueKind};

use super::keys::{self, Key, Shape};
use super::policies;
use super::values::{ConfigError, Origin, Values, unknown_key};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<Values, ConfigError> {
    let fail = |problem: String| ConfigError(format!("config.file {}: {problem}", path.display()));
    let format = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "toml" => FileFormat::Toml,
        Some(extension) if extension == "yaml" || extension == "yml" => FileFormat::Yaml,
        _ => return Err(fail("the name must end in .toml, .yaml or .yml".into())),
    };
    let text = read_text(path).map_err(fail)?;
    let table = format.parse(None, &text).map_err(|error| fail(without_quoted_lines(&error.to_string())))?;
    let mut values = Values::default();
    flatten(table, "", path, &mut values)?;
    Ok(values)
}

/// Reads a text file as editors save it: UTF-8 or UTF-16, with any line endings.
pub fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let file =
        std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if file.map_err(|error| format!("cannot read it: {error}"))? as u64 > MAX_FILE_BYTES {
        return Err("it is larger than 1 MiB; is it the right file?".into());
    }
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&units.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text = text.filter(|text| !text.contains('\0')).ok_or("it is not UTF-8 text; save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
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
    path: &Path,
    values: &mut Values,
) -> Result<(), ConfigError> {
    let mut entries: Vec<_> = table.into_iter().collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    for (name, value) in entries {
        let name = format!("{prefix}{name}");
        let place = || format!("{} in {}", name.escape_debug(), path.display());
        let is_section =
            keys::all().any(|key| key.file_name().starts_with(&format!("{}.", name.replace('-', "_"))));
        match (keys::find(&name), value.kind) {
            (Some(key), _) if key.name == keys::CONFIG_FILE.name => {
                return Err(ConfigError(format!("{}: one file cannot name another; remove it", place())));
            }
            (None, kind) if name == policies::KEY => {
                values.policies =
                    policies::read(kind).map_err(|problem| ConfigError(format!("{}: {problem}", place())))?;
            }
            // YAML's way of leaving a key or a section at its default.
            (key, ValueKind::Nil) if key.is_some() || is_section => {}
            (Some(key), kind) => {
                let items =
                    items(key, kind).map_err(|problem| ConfigError(format!("{}: {problem}", place())))?;
                values.set(key, items, Origin::File(path.into()))?;
            }
            (None, ValueKind::Table(inner)) if is_section || !inner.is_empty() => {
                flatten(inner, &format!("{name}."), path, values)?
            }
            (None, _) => return Err(unknown_key(&place(), keys::nearest(&name).map(Key::file_name))),
        }
    }
    Ok(())
}

fn items(key: &Key, kind: ValueKind) -> Result<Vec<String>, &'static str> {
    let text = |kind: ValueKind| match kind {
        ValueKind::String(text) => Ok(text),
        // Read as a number, 007 would lose its zeros.
        _ if key.shape == Shape::Secret => Err("put the value in quotes"),
        ValueKind::Table(_) | ValueKind::Array(_) | ValueKind::Nil => {
            Err("it takes text, not a table or a nested list")
        }
        scalar => Ok(scalar.to_string()),
    };
    match kind {
        ValueKind::Array(items) => items.into_iter().map(|item| text(item.kind)).collect(),
        scalar => Ok(vec![text(scalar)?]),
    }
}
