//! Every setting. Flags, `--help`, the environment, the file and `docs/configuration.md` follow this.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    One,
    /// The flag can be repeated, and the file takes a list.
    Many,
    Switch,
    /// There is no flag, since other users can read a process's arguments.
    Secret,
}

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    /// What `--help` calls the value.
    pub placeholder: &'static str,
    pub default: Option<&'static str>,
    pub help: &'static str,
}

impl Key {
    pub fn environment_name(&self) -> String {
        format!("OFFSETWATCH_{}", self.name.to_uppercase().replace('.', "__").replace('-', "_"))
    }

    pub fn file_name(&self) -> String {
        self.name.replace('-', "_")
    }
}

macro_rules! keys {
    ($($heading:literal { $($constant:ident: $shape:ident $name:literal $placeholder:literal = $default:expr, $help:literal;)+ })+) => {
        $($(pub const $constant: Key =
            Key { name: $name, shape: Shape::$shape, placeholder: $placeholder, default: $default, help: $help };)+)+
        pub const SECTIONS: &[(&str, &[Key])] = &[$(($heading, &[$($constant),+])),+];
    };
}

keys! {
    "General" {
        CONFIG_FILE: One "config.file" "FILE" = None, "A TOML or YAML file with settings";
        LOG_LEVEL: One "log.level" "LEVEL" = Some("info"), "error, warn, info, debug or trace";
        LOG_FORMAT: One "log.format" "FORMAT" = Some("text"), "text or json, to standard error";
        STATE_DIR: One "state.dir" "DIR" = None, "Keep incidents and the last good offsets here, across restarts";
        LISTEN_ADDRESS: One "web.listen-address" "ADDRESS" = Some(":9308"), "Where to serve; an empty host means every address";
    }
    "Kafka" {
        KAFKA_SERVER: Many "kafka.server" "HOST:PORT" = Some("localhost:9092"), "Bootstrap brokers";
        CLIENT_ID: One "kafka.client-id" "ID" = Some("offsetwatch"), "The client id that brokers see";
        KAFKA_TIMEOUT: One "kafka.timeout" "DURATION" = Some("10s"), "How long a broker has for each step of a poll";
        CLUSTER_NAME: One "cluster.name" "NAME" = None, "Adds the label kafka_cluster to the cluster's series";
        OFFSETS_LOG: Switch "offsets-log.enabled" "BOOL" = Some("true"), "Read __consumer_offsets, for exact expiry deadlines";
        OFFSETS_RETENTION: One "kafka.offsets-retention" "DURATION" = None, "The offset retention of brokers that do not tell theirs";
    }
    "ZooKeeper" {
        ZOOKEEPER_SERVER: Many "zookeeper.server" "HOST:PORT[/CHROOT]" = None, "Also watch offsets held in this ZooKeeper";
        ZOOKEEPER_TIMEOUT: One "zookeeper.timeout" "DURATION" = Some("10s"), "How long ZooKeeper has for each request";
        ZOOKEEPER_USERNAME: One "zookeeper.username" "NAME" = None, "The user for digest authentication";
        ZOOKEEPER_PASSWORD: Secret "zookeeper.password" "TEXT" = None, "That user's password";
        ZOOKEEPER_PASSWORD_FILE: One "zookeeper.password-file" "FILE" = None, "A file that holds that user's password";
    }
    "What to watch" {
        GROUP_FILTER: Many "group.filter" "REGEX" = None, "Watch only the groups that match";
        GROUP_EXCLUDE: Many "group.exclude" "REGEX" = Some("^$"), "Leave out the groups that match";
        TOPIC_FILTER: Many "topic.filter" "REGEX" = None, "Watch only the topics that match";
        TOPIC_EXCLUDE: Many "topic.exclude" "REGEX" = None, "Leave out the topics that match";
    }
    "Polling and metrics" {
        POLL_INTERVAL: One "poll.interval" "DURATION" = Some("15s"), "The time between two polls";
        CONFIG_INTERVAL: One "poll.config-interval" "DURATION" = Some("2m"), "The time between two reads of topic and broker settings";
        MAX_LOOKUPS: One "poll.max-lookups" "COUNT" = Some("2000"), "Timestamp look-ups per poll; each can cost a broker a disk read";
        CHECK_MARKERS: Switch "poll.check-markers" "BOOL" = Some("true"), "Fetch once at a resting commit, to see whether only transaction markers are left";
        GRANULARITY: One "metrics.granularity" "LEVEL" = Some("mixed"), "partition, mixed or topic";
        MAX_AGE: One "metrics.max-age" "DURATION" = None, "Withdraw a report this old; by default, three poll intervals plus three Kafka timeouts";
    }
}

pub fn all() -> impl Iterator<Item = &'static Key> {
    SECTIONS.iter().flat_map(|(_heading, keys)| keys.iter())
}

/// The key with this name, whether it is spelt with `-` or `_`.
pub fn find(name: &str) -> Option<&'static Key> {
    let name = name.replace('_', "-");
    all().find(|key| key.name == name)
}

/// The key that was most likely meant.
pub fn nearest(name: &str) -> Option<&'static Key> {
    let name = name.to_lowercase().replace('_', "-");
    let leaf = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    // The right word in the wrong section is as likely as a typing error.
    let likeness = |key: &Key| {
        let whole = strsim::normalized_damerau_levenshtein(key.name, &name);
        if leaf(key.name) == leaf(&name) { 0.7 + whole / 4.0 } else { whole }
    };
    all().filter(|key| likeness(key) > 0.6).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
