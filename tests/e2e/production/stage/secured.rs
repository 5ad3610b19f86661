//! One broker for all tests of security. Its authorizer is on, and its SASL sessions are short.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::OnceLock;

use kafka_protocol::messages::alter_user_scram_credentials_request::ScramCredentialUpsertion;
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::*;
use openssl::hash::MessageDigest;

use super::Certificate;
use super::launcher::{Broker, Listener};
use crate::support::*;

pub const USER: &str = "alice";
pub const PASSWORD: &str = r#"p$ "q\ ;=,'é"#;
pub const SESSION_SECONDS: f64 = 6.0;
const WEEK: f64 = 604_800.0;

/// A resource's type and name, and an operation, by Kafka's codes.
pub type Acl = (i8, &'static str, i8);

pub const DESCRIBE_TOPICS: Acl = (2, "*", 8);
pub const DESCRIBE_GROUPS: Acl = (3, "*", 8);
pub const TOPIC_CONFIGS: Acl = (2, "*", 10);
pub const CLUSTER_CONFIGS: Acl = (4, "kafka-cluster", 10);
pub const DESCRIBE_CLUSTER: Acl = (4, "kafka-cluster", 8);
pub const READ_OFFSETS: Acl = (2, "__consumer_offsets", 3);
/// Those of `docs/permissions.md`, without the optional one.
pub const DOCUMENTED: [Acl; 6] =
    [DESCRIBE_TOPICS, DESCRIBE_GROUPS, TOPIC_CONFIGS, CLUSTER_CONFIGS, DESCRIBE_CLUSTER, READ_OFFSETS];

const LISTENERS: [(&str, &str); 6] = [
    ("tls", "SSL"),
    ("mutual", "SSL"),
    ("sasl", "SASL_PLAINTEXT"),
    ("both", "SASL_SSL"),
    ("rotating", "SASL_SSL"),
    // It advertises a port on which nothing listens.
    ("astray", "PLAINTEXT"),
];

pub struct Secured {
    broker: Broker,
    pub authority: Certificate,
    pub ca_file: String,
    pub client: Certificate,
    pub files: Scratch,
    #[cfg(feature = "kerberos")]
    pub kdc: super::Kdc,
    ports: BTreeMap<&'static str, u16>,
    /// The group `g` committed offset 3 of the 10 in topic `t` between these times.
    committed: (f64, f64),
}

impl Secured {
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Secured> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    fn start() -> Self {
        let (files, authority) = (Scratch::new(), Certificate::authority("first CA"));
        let ca_file = files.write("ca.pem", authority.pem());
        let ports: BTreeMap<_, _> = LISTENERS.iter().map(|(name, _)| (*name, free_port())).collect();
        let module = |name: &str| format!("org.apache.kafka.common.security.{name}LoginModule required");
        let mut settings = vec![
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\nsuper.users=User:ANONYMOUS".into(),
            format!("ssl.keystore.type=PEM\nssl.keystore.location={}", files.write("broker.pem", authority.issue("localhost").with_key())),
            format!("ssl.truststore.type=PEM\nssl.truststore.location={ca_file}"),
            "listener.name.mutual.ssl.client.auth=required\nlistener.name.rotating.ssl.client.auth=required".into(),
            format!("connections.max.reauth.ms={}", SESSION_SECONDS * 1000.0),
            "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER".into(),
            "listener.name.rotating.sasl.enabled.mechanisms=SCRAM-SHA-512".into(),
        ];
        for listener in ["sasl", "both", "rotating"] {
            let jaas = |mechanism: &str, line: String| {
                format!("listener.name.{listener}.{mechanism}.sasl.jaas.config={line};")
            };
            settings.extend([
                jaas("plain", format!("{} user_{USER}=\"{}\"", module("plain.Plain"), in_jaas(PASSWORD))),
                jaas("scram-sha-256", module("scram.Scram")),
                jaas("scram-sha-512", module("scram.Scram")),
                jaas(
                    "oauthbearer",
                    format!("{} unsecuredLoginStringClaim_sub=broker", module("oauthbearer.OAuthBearer")),
                ),
            ]);
        }
        #[cfg(feature = "kerberos")]
        let kdc = super::Kdc::start();
        #[cfg(feature = "kerberos")]
        settings.push(format!(
            "listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,GSSAPI\n\
             sasl.kerberos.service.name=kafka\nsasl.kerberos.principal.to.local.rules=RULE:[1:$1],RULE:[2:$1]\n\
             listener.name.sasl.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \
             isInitiator=false useKeyTab=true storeKey=true keyTab=\"{}\" principal=\"kafka/localhost@TESTS\";",
            kdc.keytab("kafka")
        ));

        #[cfg(feature = "kerberos")]
        let options = [format!("-Djava.security.krb5.conf={}", kdc.config)];
        #[cfg(not(feature = "kerberos"))]
        let options = [];

        let advertised = |name| if name == "astray" { free_port() } else { ports[name] };
        let listeners =
            LISTENERS.map(|(name, protocol)| Listener(name, protocol, ports[name], advertised(name)));
        let broker = Broker::start(&listeners, &settings, &options);
        broker.fill_topic("t");
        let before = now();
        broker.commit("g", "t", 3);
        let secured = Self {
            committed: (before, now()),
            client: authority.issue("client"),
            broker,
            authority,
            ca_file,
            files,
            ports,
            #[cfg(feature = "kerberos")]
            kdc,
        };
        secured.allow("CN=client,O=tests", &DOCUMENTED);
        secured.add_user(USER, &DOCUMENTED);
        secured
    }

    /// Its clients are superusers.
    pub fn plaintext(&self) -> &str {
        &self.broker.address
    }

    pub fn address(&self, listener: &str) -> String {
        format!("localhost:{}", self.ports[listener])
    }

    /// offsetwatch, pointed at a listener.
    pub fn command(&self, listener: &str, flags: &[&str]) -> Command {
        super::on(&self.address(listener), flags)
    }

    /// The same, as a SCRAM user.
    pub fn command_as(&self, user: &str, listener: &str, flags: &[&str]) -> Command {
        let mut command = self.command(listener, flags);
        command
            .args(["--sasl.mechanism=scram-sha-512", "--sasl.username", user])
            .env("OFFSETWATCH_SASL__PASSWORD", PASSWORD);
        command
    }

    /// Waits for the lag and the exact deadline, which take the pollers and the tail.
    #[track_caller]
    pub fn expect_everything(&self, exporter: &Exporter) -> Scrape {
        let scrape = exporter.expect(&[
            "_lag g=g t=t == 7",
            "_offset_expiry_info g=g t=t rule=last_commit basis=exact == 1",
            "offsetwatch_source_up source=offsets_log == 1",
        ]);
        let committed = scrape.value("_offset_expiry_timestamp_seconds g=g") - WEEK;
        assert!((self.committed.0 - 0.01..self.committed.1 + 0.01).contains(&committed), "{committed}");
        let log = exporter.process.log();
        assert!(!log.contains("p$ ") && !log.contains("PRIVATE KEY"), "{log}");
        scrape
    }

    /// Scrapes until `is_over`, and fails on any gap.
    #[track_caller]
    pub fn expect_no_gap(&self, exporter: &Exporter, mut is_over: impl FnMut(&Scrape) -> bool) {
        wait_until("the end of the watch", || {
            let scrape = exporter.scrape();
            scrape.assert(&[
                "offsetwatch_up == 1",
                "_lag g=g t=t == 7",
                "_offset_expiry_timestamp_seconds g=g > 0",
            ]);
            assert_eq!(scrape.sum("offsetwatch_request_errors_total"), 0.0);
            is_over(&scrape)
        });
        assert_eq!(exporter.logged("replaying"), Vec::<serde_json::Value>::new());
    }

    /// Shows that the tail reads on: it sees a commit by this new group.
    #[track_caller]
    pub fn expect_live_tail(&self, exporter: &Exporter, group: &str) {
        self.broker.commit(group, "t", 1);
        exporter.expect(&[&format!("_last_commit_timestamp_seconds g={group} > 0")]);
    }

    pub fn add_user(&self, name: &str, acls: &[Acl]) {
        self.allow(name, acls);
        self.set_password(name, PASSWORD);
    }

    pub fn set_password(&self, name: &str, password: &str) {
        for (mechanism, digest) in [(1, MessageDigest::sha256()), (2, MessageDigest::sha512())] {
            let mut salted = vec![0; digest.size()];
            openssl::pkcs5::pbkdf2_hmac(password.as_bytes(), b"salt", 4096, digest, &mut salted).unwrap();
            let user = ScramCredentialUpsertion::default()
                .with_name(text(name))
                .with_mechanism(mechanism)
                .with_iterations(4096)
                .with_salt(b"salt"[..].into())
                .with_salted_password(salted.into());
            let request = AlterUserScramCredentialsRequest::default().with_upsertions(vec![user]);
            eventually("a password", || {
                check(call(&self.broker.address, 0, &request)?.results[0].error_code)
            });
        }
    }

    fn allow(&self, name: &str, acls: &[Acl]) {
        let (literal, allow) = (3, 3);
        let creation = |(kind, resource, operation): &Acl| {
            AclCreation::default()
                .with_resource_type(*kind)
                .with_resource_name(text(resource))
                .with_resource_pattern_type(literal)
                .with_principal(text(&format!("User:{name}")))
                .with_host(text("*"))
                .with_operation(*operation)
                .with_permission_type(allow)
        };
        let request = CreateAclsRequest::default().with_creations(acls.iter().map(creation).collect());
        eventually("ACLs", || {
            call(&self.broker.address, 1, &request)?.results.iter().try_for_each(|one| check(one.error_code))
        });
    }

    /// Changes a listener's setting while the broker runs.
    pub fn reconfigure(&self, listener: &str, name: &str, value: &str) {
        let config = AlterableConfig::default()
            .with_name(text(&format!("listener.name.{listener}.{name}")))
            .with_value(Some(text(value)));
        let broker = AlterConfigsResource::default()
            .with_resource_type(4)
            .with_resource_name(text("0"))
            .with_configs(vec![config]);
        let request = IncrementalAlterConfigsRequest::default().with_resources(vec![broker]);
        eventually("a new setting", || {
            let response = call(&self.broker.address, 0, &request)?.responses.remove(0);
            check(response.error_code).map_err(|_| format!("{response:?}"))
        });
    }
}

/// Escaped for a JAAS string, and then for a properties file.
pub fn in_jaas(text: &str) -> String {
    text.replace('\\', r"\\\\").replace('"', r#"\\""#).replace('é', r"\u00e9")
}
