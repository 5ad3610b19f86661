//! Arbitrary bytes as a properties file, and as a setting's value.

use std::path::Path;

use super::{Values, parse, properties};

pub fn settings(parser: u8, bytes: &[u8]) {
    let text = &*String::from_utf8_lossy(bytes);
    let file = |start: &str| {
        properties::translate(Path::new(""), Ok([start.as_bytes(), bytes].concat()), &Values::default())
    };
    match parser % 6 {
        0 => _ = file(""),
        1 => _ = file("security.protocol=SASL_SSL\nsasl.jaas.config="),
        2 => _ = properties::jaas::parse(text),
        3 => _ = (parse::kafka_servers(text), parse::zookeeper_servers(text)),
        4 => _ = (parse::duration(text), parse::count(text), parse::switch(text)),
        _ => _ = (parse::pairs(text), parse::http_url(text)),
    }
}
