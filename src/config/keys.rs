//! Every setting. Flags, `--help`, the environment, the file and `docs/configuration.md` follow this.

use std::sync::LazyLock;

use crate::verdict::kinds;
use crate::verdict::threshold::{Threshold, Unit};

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

    /// The one that is typed most has a short name.
    pub fn flag(&self) -> &'static str {
        if self.name == DAEMON_URL.name { "url" } else { self.name }
    }

    pub fn file_name(&self) -> String {
        self.name.replace('-', "_")
    }

    pub fn is_under(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// Whether there is one of it however many clusters there are.
    pub fn is_per_process(&self) -> bool {
        self.is_under(&["config.", "log.", "web.", "server.", "daemon."])
    }

    pub fn is_security(&self) -> bool {
        self.is_under(&["tls.", "sasl.", "server.tls."])
    }
}

macro_rules! keys {
    ($($heading:literal { $($constant:ident: $shape:ident $name:literal $placeholder:literal = $default:expr, $help:literal;)+ })+) => {
        $($(pub const $constant: Key =
            Key { name: $name, shape: Shape::$shape, placeholder: $placeholder, default: $default, help: $help };)+)+
        const FIXED: &[(&str, &[Key])] = &[$(($heading, &[$($constant),+])),+];
    };
}

keys! {
    "General" {
        CONFIG_FILE: One "config.file" "FILE" = None, "A TOML or YAML file with settings";
        LOG_LEVEL: One "log.level" "LEVEL" = Some("info"), "error, warn, info, debug or trace";
        LOG_FORMAT: One "log.format" "FORMAT" = Some("text"), "text or json, to standard error";
        STATE_DIR: One "state.dir" "DIR" = None, "Keep incidents and the last good offsets here, across restarts";
        HISTORY_INTERVAL: One "history.interval" "DURATION" = Some("1m"), "The time between two samples of the history in state.dir";
        HISTORY_MAX_SIZE: One "history.max-size" "SIZE" = Some("512MiB"), "Past this size, a cluster's old samples are thinned";
    }
    "Web" {
        LISTEN_ADDRESS: One "web.listen-address" "ADDRESS" = Some(":9308"), "Where to serve; an empty host means every address";
        METRICS_PATH: One "web.telemetry-path" "PATH" = Some("/metrics"), "Where the metrics are";
        WEB_CONFIG_FILE: One "web.config.file" "FILE" = None, "TLS and basic authentication, in Prometheus's format";
        RELOAD_ROUTE: Switch "web.enable-lifecycle" "BOOL" = Some("false"), "Reload the settings on POST /-/reload, as on SIGHUP";
        ANONYMOUS_NOTES: Switch "web.enable-anonymous-notes" "BOOL" = Some("false"), "Take acknowledgements, and word of a restore, from clients with no password or certificate";
    }
    "Asking a running daemon" {
        DAEMON_URL: One "daemon.url" "URL" = None, "For commands: the address of a daemon's status page; its flag is --url";
        DAEMON_USERNAME: One "daemon.username" "NAME" = None, "One of its basic_auth_users";
        DAEMON_PASSWORD: Secret "daemon.password" "TEXT" = None, "That user's password";
        DAEMON_PASSWORD_FILE: One "daemon.password-file" "FILE" = None, "A file that holds that user's password";
        DAEMON_CA_FILE: Many "daemon.ca-file" "FILE" = None, "The CAs to trust for it instead of the system's";
        DAEMON_CERT_FILE: One "daemon.cert-file" "FILE" = None, "The client certificate for it, or a key store that also holds the key";
        DAEMON_KEY_FILE: One "daemon.key-file" "FILE" = None, "That certificate's private key";
        DAEMON_KEY_PASSWORD: Secret "daemon.key-password" "TEXT" = None, "The password of that key or key store";
        DAEMON_KEY_PASSWORD_FILE: One "daemon.key-password-file" "FILE" = None, "A file that holds that password";
        DAEMON_TIMEOUT: One "daemon.timeout" "DURATION" = Some("60s"), "How long it has for each answer";
    }
    "Kafka" {
        KAFKA_SERVER: Many "kafka.server" "HOST:PORT" = Some("localhost:9092"), "Bootstrap brokers";
        PROPERTIES: One "kafka.properties" "FILE" = None, "A Java or librdkafka client's properties, for the brokers and security";
        CLIENT_ID: One "kafka.client-id" "ID" = Some("offsetwatch"), "The client id that brokers see";
        KAFKA_TIMEOUT: One "kafka.timeout" "DURATION" = Some("10s"), "How long a broker has for each step of a poll";
        CLUSTER_NAME: One "cluster.name" "NAME" = None, "Adds the label kafka_cluster to the cluster's series";
        LABELS: Many "kafka.labels" "NAME=VALUE,..." = None, "More labels for the cluster's series";
        OFFSETS_LOG: Switch "offsets-log.enabled" "BOOL" = Some("true"), "Read __consumer_offsets, for exact expiry deadlines";
        ABSENT: Many "kafka.absent" "NAME,..." = None, "What the service never offers, and is not to be asked for: topic_configs, broker_configs, log_dirs, reassignments or offsets_log";
        OFFSETS_RETENTION: One "kafka.offsets-retention" "DURATION" = None, "The offset retention of brokers that do not tell theirs";
    }
    "TLS to Kafka" {
        TLS: Switch "tls.enabled" "BOOL" = None, "Use TLS; any other tls setting implies it";
        CA_FILE: Many "tls.ca-file" "FILE" = None, "The CAs to trust instead of the system's: PEM, DER, JKS, PKCS12 or a directory";
        CA: Secret "tls.ca" "PEM" = None, "Those CAs, as PEM text";
        CA_PASSWORD: Secret "tls.ca-password" "TEXT" = None, "The trust store's password";
        CA_PASSWORD_FILE: One "tls.ca-password-file" "FILE" = None, "A file that holds the trust store's password";
        CERT_FILE: One "tls.cert-file" "FILE" = None, "The client certificate, or a key store that also holds its key";
        CERT: Secret "tls.cert" "PEM" = None, "The client certificate, as PEM text";
        CERT_PASSWORD: Secret "tls.cert-password" "TEXT" = None, "The key store's password";
        CERT_PASSWORD_FILE: One "tls.cert-password-file" "FILE" = None, "A file that holds the key store's password";
        KEY_FILE: One "tls.key-file" "FILE" = None, "The client certificate's private key";
        KEY: Secret "tls.key" "PEM" = None, "That key, as PEM text";
        KEY_PASSWORD: Secret "tls.key-password" "TEXT" = None, "The key's password, if it is not the key store's";
        KEY_PASSWORD_FILE: One "tls.key-password-file" "FILE" = None, "A file that holds the key's password";
        SERVER_NAME: One "tls.server-name" "NAME" = None, "The name to expect of every broker";
        VERIFY_HOSTNAME: Switch "tls.verify-hostname" "BOOL" = Some("true"), "Check the broker's name as well as its chain";
        SKIP_VERIFY: Switch "tls.insecure-skip-tls-verify" "BOOL" = Some("false"), "Check neither";
        MIN_VERSION: One "tls.min-version" "VERSION" = Some("1.2"), "1.2 or 1.3";
    }
    "SASL" {
        SASL: Switch "sasl.enabled" "BOOL" = None, "Use SASL; any other sasl setting implies it";
        MECHANISM: One "sasl.mechanism" "NAME" = None, "plain, scram-sha-256, scram-sha-512, oauthbearer, gssapi or awsiam";
        USERNAME: One "sasl.username" "NAME" = None, "The user, the OAuth client id, or the Kerberos principal";
        PASSWORD: Secret "sasl.password" "TEXT" = None, "The password, or the OAuth client secret";
        PASSWORD_FILE: One "sasl.password-file" "FILE" = None, "A file that holds the password";
        PASSWORD_ENV: One "sasl.password-env" "VARIABLE" = None, "An environment variable that holds the password";
        TOKEN_URL: One "sasl.oauthbearer-token-url" "URL" = None, "The token endpoint, for client credentials";
        SCOPES: Many "sasl.oauthbearer-scopes" "SCOPE,..." = None, "The scopes to ask it for";
        TOKEN_CA_FILE: Many "sasl.oauthbearer-ca-file" "FILE" = None, "The CAs to trust for it instead of the system's";
        TOKEN_CA_PASSWORD: Secret "sasl.oauthbearer-ca-password" "TEXT" = None, "That trust store's password";
        TOKEN_FILE: One "sasl.oauthbearer-token-file" "FILE" = None, "A file that holds a token; it wins over the endpoint";
        EXTENSIONS: Many "sasl.oauthbearer-extensions" "NAME=VALUE,..." = None, "SASL extensions, such as Confluent Cloud's logicalCluster and identityPoolId";
        AWS_REGION: One "sasl.aws-region" "REGION" = None, "The MSK cluster's region; by default AWS_REGION, or the one in the brokers' names";
        AWS_PROFILE: One "sasl.aws-profile" "NAME" = None, "Take the AWS credentials from this profile alone";
        AWS_ROLE_ARN: One "sasl.aws-role-arn" "ARN" = None, "A role to assume with those credentials";
        AWS_ROLE_SESSION_NAME: One "sasl.aws-role-session-name" "NAME" = None, "The name of its sessions; by default offsetwatch";
        AWS_ROLE_EXTERNAL_ID: One "sasl.aws-role-external-id" "ID" = None, "The external id that the role asks for";
        AWS_STS_REGION: One "sasl.aws-sts-region" "REGION" = None, "Where to assume it; by default, in the cluster's region";
        SERVICE_NAME: One "sasl.service-name" "NAME" = Some("kafka"), "The brokers' Kerberos service";
        REALM: One "sasl.realm" "REALM" = None, "The principal's realm, if sasl.username has none";
        KEYTAB: One "sasl.keytab-path" "FILE" = None, "The principal's keytab";
        TICKET_CACHE: One "sasl.ticket-cache" "NAME" = None, "The ticket cache to use if there is neither keytab nor password";
        KERBEROS_CONFIG: One "sasl.kerberos-config-path" "FILE" = None, "The krb5.conf to use";
        KERBEROS_AUTH_TYPE: One "sasl.kerberos-auth-type" "TYPE" = None, "keytabAuth or userAuth, to choose between a keytab and a password";
    }
    "HTTPS without a web config file" {
        SERVER_TLS: Switch "server.tls.enabled" "BOOL" = None, "Serve HTTPS; any other server.tls setting implies it";
        SERVER_CERT_FILE: One "server.tls.cert-file" "FILE" = None, "The server's certificate";
        SERVER_KEY_FILE: One "server.tls.key-file" "FILE" = None, "Its private key";
        SERVER_CA_FILE: One "server.tls.ca-file" "FILE" = None, "The CAs of client certificates";
        SERVER_MUTUAL: Switch "server.tls.mutual-auth-enabled" "BOOL" = Some("false"), "Require a client certificate";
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
        SHARD_INDEX: One "shard.index" "NUMBER" = Some("0"), "Which part of the cluster to watch, from 0";
        SHARD_COUNT: One "shard.count" "COUNT" = Some("1"), "The number of processes that share the cluster";
    }
    "Polling and metrics" {
        POLL_INTERVAL: One "poll.interval" "DURATION" = Some("15s"), "The time between two polls";
        CONFIG_INTERVAL: One "poll.config-interval" "DURATION" = Some("2m"), "The time between two reads of topic and broker settings, and of the sizes of all logs";
        MAX_LOOKUPS: One "poll.max-lookups" "COUNT" = Some("20000"), "The most timestamp look-ups in a poll; each can cost a broker a disk read, and a slow broker gets fewer";
        MAX_POLLED_GROUPS: One "poll.max-groups" "COUNT" = Some("50000"), "The most groups in Kafka that are read, which bounds memory; new ones are left out, with a ticket";
        CHECK_MARKERS: Switch "poll.check-markers" "BOOL" = Some("true"), "Fetch once at a resting commit, to see whether only transaction markers are left";
        GRANULARITY: One "metrics.granularity" "LEVEL" = Some("mixed"), "partition, mixed, topic or alerts";
        MAX_GROUPS: One "metrics.max-groups" "COUNT" = Some("10000"), "The most groups that get series; the least endangered go first";
        MAX_AGE: One "metrics.max-age" "DURATION" = None, "Withdraw a report this old; by default, three poll intervals plus three Kafka timeouts";
    }
}

/// Ways to give one thing. Whichever a place gives overrides all of them in the places below it.
pub const ALTERNATIVES: &[&[Key]] = &[
    &[CA_FILE, CA],
    &[CA_PASSWORD_FILE, CA_PASSWORD],
    &[CERT_FILE, CERT],
    &[CERT_PASSWORD_FILE, CERT_PASSWORD],
    &[KEY_FILE, KEY],
    &[KEY_PASSWORD_FILE, KEY_PASSWORD],
    &[PASSWORD_FILE, PASSWORD, PASSWORD_ENV],
    &[DAEMON_PASSWORD_FILE, DAEMON_PASSWORD],
    &[DAEMON_KEY_PASSWORD_FILE, DAEMON_KEY_PASSWORD],
    &[ZOOKEEPER_PASSWORD_FILE, ZOOKEEPER_PASSWORD],
];

/// What tells one of several clusters from another.
pub const CLUSTER_IDENTITY: &[Key] = &[CLUSTER_NAME, KAFKA_SERVER, PROPERTIES, ZOOKEEPER_SERVER];

/// One for each threshold of each kind of verdict, in their order.
pub static THRESHOLDS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let key = |threshold: &Threshold| Key {
        name: threshold.key,
        shape: Shape::One,
        placeholder: match threshold.unit {
            Unit::Ratio => "RATIO",
            Unit::Seconds => "SECONDS",
            Unit::Count => "COUNT",
        },
        default: Some(threshold.default.to_string().leak()),
        help: threshold.help,
    };
    kinds::thresholds().map(key).collect()
});

pub fn sections() -> impl Iterator<Item = (&'static str, &'static [Key])> {
    FIXED.iter().copied().chain([("Thresholds", THRESHOLDS.as_slice())])
}

pub fn all() -> impl Iterator<Item = &'static Key> {
    sections().flat_map(|(_heading, keys)| keys.iter())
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
