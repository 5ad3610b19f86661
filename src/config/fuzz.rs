//! Arbitrary bytes as a properties file, and as a setting's value.

use std::path::Path;

use super::{Values, daemon, parse, properties, when};

pub fn settings(parser: u8, bytes: &[u8]) {
    let text = &*String::from_utf8_lossy(bytes);
    let file = |start: &str| {
        properties::translate(
            Path::new(""),
            Ok([start.as_bytes(), bytes].concat()),
            &Values::default(),
            &Default::default(),
        )
    };
    match parser % 7 {
        0 => _ = file(""),
        1 => _ = file("security.protocol=SASL_SSL\nsasl.jaas.config="),
        2 => _ = properties::jaas::parse(text),
        3 => _ = (parse::kafka_servers(text), parse::zookeeper_servers(text)),
        4 => _ = (parse::duration(text), parse::count(text), parse::size(text), parse::switch(text)),
        5 => {
            let now = jiff::ZonedDateTime::default();
            // Bare bytes would seldom get past the pattern.
            for text in [text, &format!("2026-12-24 14:00{text}"), &format!("{text} ago")] {
                _ = (when::past_from(text, &now), when::future_from(text, &now));
            }
        }
        _ => _ = (parse::pairs(text), daemon::base_url(text)),
    }
}
