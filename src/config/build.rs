//! Turns the merged values into settings, and checks them against each other.

use super::keys::{self, Key};
use super::values::{ConfigError, Values};
use super::{Config, LogFormat, LogSettings, WebSettings, parse};
use crate::model::{
    ClusterSettings, Digest, Filters, KafkaSettings, NameFilter, PollSettings, Secret, ZookeeperSettings,
};

type Built<T> = Result<T, ConfigError>;

pub fn config(values: &Values) -> Built<Config> {
    // kafka_exporter calls its text format logfmt.
    let log_format = |value: &str| if value == "logfmt" { Ok(LogFormat::Text) } else { parse::choice(value) };
    Ok(Config {
        clusters: vec![cluster(values)?],
        web: WebSettings { listen: values.required(&keys::LISTEN_ADDRESS, parse::listen_address)? },
        log: LogSettings {
            level: values.required(&keys::LOG_LEVEL, parse::choice)?,
            format: values.required(&keys::LOG_FORMAT, log_format)?,
        },
    })
}

fn cluster(values: &Values) -> Built<ClusterSettings> {
    let kafka = kafka(values)?;
    let poll = PollSettings {
        interval: values.required(&keys::POLL_INTERVAL, parse::duration)?,
        config_interval: values.required(&keys::CONFIG_INTERVAL, parse::duration)?,
        max_lookups: values.required(&keys::MAX_LOOKUPS, parse::count)?,
        check_markers: values.required(&keys::CHECK_MARKERS, parse::switch)?,
    };
    let max_age =
        values.optional(&keys::MAX_AGE, parse::duration)?.unwrap_or((poll.interval + kafka.timeout) * 3);
    if max_age <= poll.interval {
        return Err(values.error(
            &keys::MAX_AGE,
            "every report would go stale before the next; make it longer than poll.interval",
        ));
    }
    let name = values.optional(&keys::CLUSTER_NAME, parse::text)?;
    Ok(ClusterSettings {
        labels: name.clone().map(|name| ("kafka_cluster".to_owned(), name)).into_iter().collect(),
        name,
        kafka,
        zookeeper: zookeeper(values)?,
        poll,
        filters: Filters {
            groups: filter(values, &keys::GROUP_FILTER, &keys::GROUP_EXCLUDE)?,
            topics: filter(values, &keys::TOPIC_FILTER, &keys::TOPIC_EXCLUDE)?,
        },
        tail_offsets_log: values.required(&keys::OFFSETS_LOG, parse::switch)?,
        offsets_retention: values.optional(&keys::OFFSETS_RETENTION, parse::duration)?,
        granularity: values.required(&keys::GRANULARITY, parse::choice)?,
        max_age,
        policies: values.policies.clone(),
        state_dir: values.optional(&keys::STATE_DIR, parse::text)?.map(Into::into),
    })
}

fn kafka(values: &Values) -> Built<KafkaSettings> {
    let mut servers = values.list(&keys::KAFKA_SERVER, parse::kafka_servers)?.concat();
    servers.sort();
    servers.dedup();
    if servers.is_empty() {
        return Err(values.error(&keys::KAFKA_SERVER, "it names no broker; write host:port"));
    }
    let client_id = |value: &str| match value.len() {
        ..=255 if !value.contains('\0') => parse::text(value),
        _ => Err("it must be plain text of at most 255 bytes".into()),
    };
    Ok(KafkaSettings {
        servers,
        client_id: values.required(&keys::CLIENT_ID, client_id)?,
        timeout: values.required(&keys::KAFKA_TIMEOUT, parse::duration)?,
    })
}

fn zookeeper(values: &Values) -> Built<Option<ZookeeperSettings>> {
    let (servers, mut chroots): (Vec<_>, Vec<_>) =
        values.list(&keys::ZOOKEEPER_SERVER, parse::zookeeper_servers)?.into_iter().unzip();
    let timeout = values.required(&keys::ZOOKEEPER_TIMEOUT, parse::duration)?;
    let username = values.optional(&keys::ZOOKEEPER_USERNAME, parse::text)?;
    let digest =
        match (username, secret(values, &keys::ZOOKEEPER_PASSWORD, &keys::ZOOKEEPER_PASSWORD_FILE)?) {
            (Some(username), Some(password)) => Some(Digest { username, password }),
            (Some(_), None) => {
                return Err(values
                    .error(&keys::ZOOKEEPER_USERNAME, "it has no password; set zookeeper.password-file"));
            }
            (None, Some(_)) => {
                return Err(
                    values.error(&keys::ZOOKEEPER_USERNAME, "a ZooKeeper password is set, so set this too")
                );
            }
            (None, None) => None,
        };
    if servers.is_empty() && digest.is_none() {
        return Ok(None);
    }
    let servers = servers.concat();
    if servers.is_empty() {
        return Err(values.error(&keys::ZOOKEEPER_SERVER, "it names no server; write host:port"));
    }
    chroots.retain(|chroot| !chroot.is_empty());
    chroots.dedup();
    if chroots.len() > 1 {
        return Err(values.error(&keys::ZOOKEEPER_SERVER, "the servers have different chroots; give one"));
    }
    Ok(Some(ZookeeperSettings { servers, chroot: chroots.pop().unwrap_or_default(), digest, timeout }))
}

/// A secret that is given as a value or in a file.
fn secret(values: &Values, value: &Key, file: &Key) -> Built<Option<Secret>> {
    if values.has(value) && values.has(file) {
        return Err(values.error(file, &format!("{} is set as well; keep one of them", value.name)));
    }
    let readable = |path: &str| {
        let secret = Secret::File(path.into());
        secret.reveal().map(|_| secret)
    };
    Ok(values.optional(file, readable)?.or(values.optional(value, parse::text)?.map(Secret::Value)))
}

fn filter(values: &Values, include: &Key, exclude: &Key) -> Built<NameFilter> {
    let pattern = |value: &str| parse::pattern(value, exclude.name);
    Ok(NameFilter { include: values.list(include, pattern)?, exclude: values.list(exclude, pattern)? })
}
