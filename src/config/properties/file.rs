//! The syntax of a properties file.

use std::collections::BTreeMap;

use java_properties::PropertiesIter;

use super::error::PropertyError;
use super::names;
use crate::settings::secret::decode_text;

pub type Properties = BTreeMap<String, String>;

pub fn entries(bytes: &[u8]) -> Result<Properties, PropertyError> {
    // Java itself saves them as Latin-1.
    let latin1 = || (!bytes.contains(&0)).then(|| encoding_rs::mem::decode_latin1(bytes).into_owned());
    let text = decode_text(bytes).or_else(latin1).ok_or(PropertyError::NotText)?;
    let is_librdkafka = names::LIBRDKAFKA_STORES.iter().any(|name| text.contains(name));
    let escaped = |line: &str| {
        let name = line.split('=').next().unwrap_or_default().trim();
        let is_literal = names::LITERAL.contains(&name) || (is_librdkafka && name == "ssl.key.password");
        if is_literal { line.replace('\\', r"\\") } else { line.into() }
    };
    // The empty last line ends a continuation that would be left open.
    let text: Vec<String> = text.lines().map(escaped).chain([String::new(), String::new()]).collect();
    let (text, mut entries) = (text.join("\n"), BTreeMap::new());
    PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
        // Kafka's clients trim every value.
        .read_into(|name, value| _ = entries.insert(name.trim().to_owned(), value.trim().to_owned()))
        .map_err(|error| PropertyError::BadEscape { line: error.line_number().unwrap_or_default() })?;
    Ok(entries)
}
