//! The flags that exist only so that kafka_exporter's command lines work.

use super::error::Built;
use super::keys::{self, Key, Shape};
use super::parse;
use super::values::{Origin, Values};

const fn flag(name: &'static str, shape: Shape, help: &'static str) -> Key {
    let placeholder = if matches!(shape, Shape::Switch) { "BOOL" } else { "VALUE" };
    Key { name, shape, placeholder, default: None, help }
}

const NO_EFFECT: &str = "No effect";
const PASSWORD: Key = flag(keys::PASSWORD.name, Shape::One, "The password; other users can read it here");
const VERBOSITY: Key = flag("verbosity", Shape::One, "0, 1 or 2 for the log level info, debug or trace");
const USE_ZOOKEEPER: Key = flag(
    "use.consumelag.zookeeper",
    Shape::Switch,
    "Watch offsets in ZooKeeper, by default at localhost:2181",
);
const HANDSHAKE: Key =
    flag("sasl.handshake", Shape::Switch, "The handshake is always sent, since brokers insist on it");
const NO_FAST: Key = flag("sasl.disable-PA-FX-FAST", Shape::Switch, "Kerberos FAST is never used");

pub const SECTION: (&str, &[Key]) = (
    "Accepted for kafka_exporter",
    &[
        PASSWORD,
        VERBOSITY,
        USE_ZOOKEEPER,
        HANDSHAKE,
        NO_FAST,
        flag("kafka.version", Shape::One, NO_EFFECT),
        flag("kafka.allow-auto-topic-creation", Shape::Switch, NO_EFFECT),
        flag("refresh.metadata", Shape::One, NO_EFFECT),
        flag("offset.show-all", Shape::Switch, NO_EFFECT),
        flag("concurrent.enable", Shape::Switch, NO_EFFECT),
        flag("topic.workers", Shape::One, NO_EFFECT),
        flag("group.workers", Shape::One, NO_EFFECT),
        flag("group.metrics.timeout", Shape::One, NO_EFFECT),
        flag("log.enable-sarama", Shape::Switch, NO_EFFECT),
    ],
);

/// Turns those flags into settings and notices.
pub fn translate(mut flags: Values) -> Built<Values> {
    let idle = SECTION.1.iter().filter(|key| key.help == NO_EFFECT && flags.has(key));
    let idle: Vec<String> = idle.map(|key| flags.spelt(key)).collect();
    if !idle.is_empty() {
        flags.notices.push(format!("these flags of kafka_exporter have no effect here: {}", idle.join(", ")));
    }
    if flags.has(&PASSWORD) {
        flags.notices.push(
            "--sasl.password: other users can read a process's arguments; prefer sasl.password-file".into(),
        );
    }
    if flags.optional(&HANDSHAKE, parse::switch)? == Some(false) {
        flags.notices.push(
            "--sasl.handshake: it is sent all the same, since brokers accept no login without it".into(),
        );
    }
    flags.optional(&NO_FAST, parse::switch)?;

    if let Some(verbosity) =
        flags.optional(&VERBOSITY, parse::count)?.filter(|_| !flags.has(&keys::LOG_LEVEL))
    {
        let level = ["info", "debug", "trace"][verbosity.min(2)];
        flags.set(&keys::LOG_LEVEL, vec![level.into()], Origin::Flag)?;
    }
    match flags.optional(&USE_ZOOKEEPER, parse::switch)? {
        Some(true) if !flags.has(&keys::ZOOKEEPER_SERVER) => {
            flags.set(&keys::ZOOKEEPER_SERVER, vec!["localhost:2181".into()], Origin::Flag)?;
        }
        Some(false) => flags.remove(&keys::ZOOKEEPER_SERVER),
        _ => {}
    }
    Ok(flags)
}
