//! Turns the merged values into settings, and checks them against each other.

use super::error::{Built, ConfigError};
use super::keys::{self, Key};
use super::log::{LogFormat, LogSettings};
use super::parse;
use super::security::{self, secret};
use super::values::{Environment, Values};
use crate::domain::absent::{Absent, Offering};
use crate::domain::filter::{Filters, NameFilter};
use crate::domain::policy::PolicyRule;
use crate::domain::shard::Shard;
use crate::settings::cluster::{
    ClusterSettings, Digest, HistorySettings, KafkaSettings, PollSettings, ZookeeperSettings,
};
use crate::verdict::kinds;
use crate::verdict::threshold::Threshold;

const CLUSTER_LABEL: &str = "kafka_cluster";

#[derive(Debug, thiserror::Error)]
enum BuildError {
    #[error("it needs __consumer_offsets to be read, which alone shows a hold; see offsets-log.enabled")]
    ProtectWithoutTail,
    #[error(transparent)]
    Value(#[from] parse::ValueError),
    #[error("every report would go stale before the next; make it longer than poll.interval")]
    MaxAge,
    #[error("it must be 1 or more")]
    NoShards,
    #[error("shard.count is {count}; give an index below that, or raise the count")]
    ShardIndex { count: usize },
    #[error("{0:?} is not a label name; use letters, digits and _")]
    LabelName(String),
    #[error("the label {0} is set twice; remove one")]
    LabelTwice(String),
    #[error("it names no broker; write host:port")]
    NoBroker,
    #[error("it must be plain text of at most 255 bytes")]
    ClientId,
    #[error(
        "the prefix {prefix}:// contradicts the security settings, which make it {protocol}; change one of them"
    )]
    Prefix { prefix: String, protocol: &'static str },
    #[error("it names no server; write host:port")]
    NoZookeeper,
    #[error("the servers have different chroots; give one")]
    Chroots,
    #[error("it has no password; set zookeeper.password-file")]
    NoPassword,
    #[error("a ZooKeeper password is set, so set this too")]
    NoUsername,
}

pub fn log(values: &Values) -> Built<LogSettings> {
    // kafka_exporter calls its text format logfmt.
    let log_format = |value: &str| if value == "logfmt" { Ok(LogFormat::Text) } else { parse::choice(value) };
    Ok(LogSettings {
        level: values.required(&keys::LOG_LEVEL, parse::choice)?,
        format: values.required(&keys::LOG_FORMAT, log_format)?,
    })
}

pub fn check_together(clusters: &[ClusterSettings]) -> Built<()> {
    for (index, cluster) in clusters.iter().enumerate() {
        let name = cluster.name.as_deref().unwrap_or_default();
        for earlier in &clusters[..index] {
            if earlier.name == cluster.name {
                return Err(ConfigError::ClusterNamedTwice(name.into()));
            }
            if earlier.kafka.kerberos().zip(cluster.kafka.kerberos()).is_some_and(|(one, other)| one != other)
            {
                return Err(ConfigError::SecondIdentity(name.into()));
            }
        }
    }
    Ok(())
}

pub fn cluster(
    values: &Values,
    environment: &Environment,
    notices: &mut Vec<String>,
) -> Built<ClusterSettings> {
    let kafka = kafka(values, environment, notices)?;
    let offerings =
        |list: &str| parse::split_list(list).map(parse::choice).collect::<Result<Vec<Offering>, _>>();
    let absent: Absent = values.list(&keys::ABSENT, offerings)?.into_iter().flatten().collect();
    let tail_offsets_log =
        values.required(&keys::OFFSETS_LOG, parse::switch)? && !absent.contains(&Offering::OffsetsLog);
    if !tail_offsets_log && values.policies.iter().any(|rule| rule.protect == Some(true)) {
        return Err(ConfigError::at("groups: protect", BuildError::ProtectWithoutTail));
    }
    let poll = PollSettings {
        interval: values.required(&keys::POLL_INTERVAL, parse::duration)?,
        config_interval: values.required(&keys::CONFIG_INTERVAL, parse::duration)?,
        max_lookups: values.required(&keys::MAX_LOOKUPS, parse::count)?,
        check_markers: values.required(&keys::CHECK_MARKERS, parse::switch)?,
    };
    let max_age =
        values.optional(&keys::MAX_AGE, parse::duration)?.unwrap_or((poll.interval + kafka.timeout) * 3);
    if max_age <= poll.interval {
        return Err(values.error(&keys::MAX_AGE, BuildError::MaxAge));
    }
    let name = values.optional(&keys::CLUSTER_NAME, parse::text)?;
    Ok(ClusterSettings {
        labels: labels(values, name.as_deref())?,
        name,
        kafka,
        zookeeper: zookeeper(values)?,
        poll,
        filters: Filters {
            groups: filter(values, &keys::GROUP_FILTER, &keys::GROUP_EXCLUDE)?,
            topics: filter(values, &keys::TOPIC_FILTER, &keys::TOPIC_EXCLUDE)?,
            max_groups: Some(values.required(&keys::MAX_POLLED_GROUPS, parse::count)?),
        },
        shard: shard(values)?,
        tail_offsets_log,
        absent,
        offsets_retention: values.optional(&keys::OFFSETS_RETENTION, parse::duration)?,
        granularity: values.required(&keys::GRANULARITY, parse::choice)?,
        max_age,
        max_groups: values.required(&keys::MAX_GROUPS, parse::count)?,
        policies: values.policies.iter().cloned().chain([thresholds(values)?]).collect(),
        state_dir: values.optional(&keys::STATE_DIR, parse::text)?.map(Into::into),
        history: HistorySettings {
            interval: values.required(&keys::HISTORY_INTERVAL, parse::duration)?,
            max_bytes: values.required(&keys::HISTORY_MAX_SIZE, parse::size)?,
        },
    })
}

/// The entry that every group falls back on.
fn thresholds(values: &Values) -> Built<PolicyRule> {
    let value = |(threshold, key): (&Threshold, &Key)| {
        Ok((threshold.key, values.required(key, |text| parse::threshold(text, threshold.unit))?))
    };
    let thresholds = kinds::thresholds().zip(&*keys::THRESHOLDS).map(value).collect::<Built<_>>()?;
    Ok(PolicyRule { thresholds, ..PolicyRule::default() })
}

fn shard(values: &Values) -> Built<Shard> {
    let count = values.required(&keys::SHARD_COUNT, parse::count)?;
    if count == 0 {
        return Err(values.error(&keys::SHARD_COUNT, BuildError::NoShards));
    }
    Shard::new(values.required(&keys::SHARD_INDEX, parse::count)?, count)
        .ok_or_else(|| values.error(&keys::SHARD_INDEX, BuildError::ShardIndex { count }))
}

fn labels(values: &Values, cluster: Option<&str>) -> Built<Vec<(String, String)>> {
    let mut given = values.list(&keys::LABELS, parse::pairs)?.concat();
    // To Prometheus an empty label is no label.
    given.retain(|(_, value)| !value.is_empty());
    given.sort();
    let mut labels: Vec<_> =
        cluster.map(|name| (CLUSTER_LABEL.to_owned(), name.to_owned())).into_iter().collect();
    for (name, value) in given {
        let is_valid = name.starts_with(|c: char| !c.is_ascii_digit())
            && !name.starts_with("__")
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_valid {
            return Err(values.error(&keys::LABELS, BuildError::LabelName(name)));
        }
        if labels.iter().any(|(known, _)| *known == name) {
            return Err(values.error(&keys::LABELS, BuildError::LabelTwice(name)));
        }
        labels.push((name, value));
    }
    Ok(labels)
}

fn kafka(values: &Values, environment: &Environment, notices: &mut Vec<String>) -> Built<KafkaSettings> {
    let listed = values.list(&keys::KAFKA_SERVER, parse::kafka_servers)?.concat();
    let (prefixes, mut servers): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
    let prefixes: Vec<String> = prefixes.into_iter().flatten().collect();
    servers.sort();
    servers.dedup();
    if servers.is_empty() {
        return Err(values.error(&keys::KAFKA_SERVER, BuildError::NoBroker));
    }
    let client_id = |value: &str| match value.len() {
        ..=255 if !value.contains('\0') => Ok(parse::text(value)?),
        _ => Err(BuildError::ClientId),
    };
    let prefix_says_tls = prefixes.iter().any(|prefix| matches!(prefix.as_str(), "SSL" | "SASL_SSL"));
    let settings = KafkaSettings {
        tls: security::tls(values, prefix_says_tls, notices)?,
        sasl: security::sasl(values, &servers, environment)?,
        servers,
        client_id: values.required(&keys::CLIENT_ID, client_id)?,
        timeout: values.required(&keys::KAFKA_TIMEOUT, parse::duration)?,
    };
    // Any other prefix is a listener's name, which says nothing.
    let protocol = settings.protocol();
    let says_otherwise =
        |prefix: &&String| *prefix != protocol && security::PROTOCOLS.contains(&prefix.as_str());
    if let Some(prefix) = prefixes.iter().find(says_otherwise) {
        let problem = BuildError::Prefix { prefix: prefix.clone(), protocol };
        return Err(values.error(&keys::KAFKA_SERVER, problem));
    }
    Ok(settings)
}

fn zookeeper(values: &Values) -> Built<Option<ZookeeperSettings>> {
    let (servers, mut chroots): (Vec<_>, Vec<_>) =
        values.list(&keys::ZOOKEEPER_SERVER, parse::zookeeper_servers)?.into_iter().unzip();
    let timeout = values.required(&keys::ZOOKEEPER_TIMEOUT, parse::duration)?;
    let username = values.optional(&keys::ZOOKEEPER_USERNAME, parse::text)?;
    let digest = match (username, secret(values, &keys::ZOOKEEPER_PASSWORD, &keys::ZOOKEEPER_PASSWORD_FILE)?)
    {
        (Some(username), Some(password)) => Some(Digest { username, password }),
        (Some(_), None) => {
            return Err(values.error(&keys::ZOOKEEPER_USERNAME, BuildError::NoPassword));
        }
        (None, Some(_)) => {
            return Err(values.error(&keys::ZOOKEEPER_USERNAME, BuildError::NoUsername));
        }
        (None, None) => None,
    };
    if servers.is_empty() && digest.is_none() {
        return Ok(None);
    }
    let servers = servers.concat();
    if servers.is_empty() {
        return Err(values.error(&keys::ZOOKEEPER_SERVER, BuildError::NoZookeeper));
    }
    chroots.retain(|chroot| !chroot.is_empty());
    chroots.dedup();
    if chroots.len() > 1 {
        return Err(values.error(&keys::ZOOKEEPER_SERVER, BuildError::Chroots));
    }
    Ok(Some(ZookeeperSettings { servers, chroot: chroots.pop().unwrap_or_default(), digest, timeout }))
}

fn filter(values: &Values, include: &Key, exclude: &Key) -> Built<NameFilter> {
    let pattern = |value: &str| parse::pattern(value, exclude.name);
    Ok(NameFilter { include: values.list(include, pattern)?, exclude: values.list(exclude, pattern)? })
}
