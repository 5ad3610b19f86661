//! What the unit tests share.

use std::error::Error;
use std::path::Path;

use proptest::test_runner::{Config as PropertyConfig, RngSeed};

use crate::cli;
use crate::config::{self, Config};

/// Settings from flags and an environment, loaded as the binary loads them.
pub fn load(flags: &[&str], environment: &[(&str, &str)]) -> Result<Config, Box<dyn Error>> {
    let matches = cli::parser().try_get_matches_from([&["offsetwatch"], flags].concat());
    let flags = cli::invocation(&matches?)?.flags;
    Ok(config::load(flags, environment.iter().map(|(name, value)| (name.to_string(), value.to_string())))?)
}

/// The same cases in every run. `PROPTEST_CASES` asks for more.
pub fn seeded() -> PropertyConfig {
    PropertyConfig {
        rng_seed: RngSeed::Fixed(20_261_225),
        failure_persistence: None,
        ..PropertyConfig::default()
    }
}

/// Checks the part of a page between its `generated` markers. `UPDATE_DOCS=1` rewrites it.
pub fn assert_generated(page: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let text = std::fs::read_to_string(&path).unwrap();
    let (head, rest) = text.split_once("<!-- generated -->\n").unwrap();
    let (found, tail) = rest.split_once("<!-- /generated -->\n").unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, format!("{head}<!-- generated -->\n{expected}<!-- /generated -->\n{tail}"))
            .unwrap();
    } else {
        assert!(found == expected, "{page} is out of date; run UPDATE_DOCS=1 cargo test --bins");
    }
}
