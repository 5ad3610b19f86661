use crate::settings::cluster::KafkaSettings;
use crate::settings::security::{Sasl, TokenSource};
use crate::testing::load;

fn kafka(line: &str, environment: &[(&str, &str)]) -> Result<KafkaSettings, String> {
    let flags: Vec<&str> = line.split(' ').collect();
    load(&flags, environment)
        .map(|mut config| config.clusters.remove(0).kafka)
        .map_err(|error| error.to_string())
}

const PASSWORD: [(&str, &str); 1] = [("SASL_USER_PASSWORD", "hunter2")];

#[test]
fn any_security_setting_turns_its_section_on() {
    for (line, protocol) in [
        ("--tls.server-name=x", "SSL"),
        ("--kafka.server=ssl://a", "SSL"),
        ("--kafka.server=INTERNAL://a", "PLAINTEXT"),
        ("--no-tls.insecure-skip-tls-verify --sasl.username= --no-sasl.enabled", "PLAINTEXT"),
        ("--sasl.mechanism=SCRAM-SHA-512 --sasl.username=u", "SASL_PLAINTEXT"),
        ("--sasl.mechanism=scram-sha512 --sasl.username=u --kafka.server=SASL_SSL://a:1/", "SASL_SSL"),
        ("--sasl.mechanism=plain --sasl.username=u --sasl.password -x", "SASL_PLAINTEXT"),
    ] {
        let settings = kafka(line, &PASSWORD).unwrap();
        assert_eq!(settings.protocol(), protocol, "{line}");
        assert!(!format!("{settings:?}").contains("hunter2"));
    }
}

#[test]
fn a_security_setting_that_cannot_be_honoured_is_refused() {
    for (line, expected) in [
        ("--no-tls.enabled --tls.server-name=x", "--tls.server-name: --tls.enabled turns it off"),
        ("--tls.enabled --kafka.server=PLAINTEXT://a", "the prefix PLAINTEXT:// contradicts"),
        ("--kafka.server=SASL_SSL://a", "the prefix SASL_SSL:// contradicts"),
        ("--tls.ca-file=/absent", "--tls.ca-file: cannot read \"/absent\""),
        ("--tls.cert-file=Cargo.toml --tls.key-file=/absent", "--tls.key-file: cannot read"),
        ("--sasl.enabled", "sasl.mechanism: SASL needs it"),
        ("--sasl.mechanism=md5", "\"md5\" is not one of plain, scram-sha-256"),
        ("--sasl.mechanism=plain --sasl.username=u", "--sasl.username: it has no password"),
        ("--sasl.mechanism=plain --sasl.keytab-path=k", "--sasl.keytab-path: this sasl.mechanism has no use"),
        ("--sasl.mechanism=oauthbearer", "or else sasl.oauthbearer-token-file"),
        (
            "--sasl.mechanism=oauthbearer --sasl.oauthbearer-token-url=https://u:hunter2@a",
            "has credentials in it",
        ),
        ("--sasl.mechanism=awsiam", "sasl.aws-region: SASL needs it"),
        #[cfg(not(feature = "kerberos"))]
        ("--sasl.mechanism=gssapi", "build it with the cargo feature kerberos"),
        #[cfg(feature = "kerberos")]
        (
            "--sasl.mechanism=gssapi --sasl.kerberos-auth-type=keytabAuth",
            "sasl.keytab-path: keytabAuth needs it",
        ),
    ] {
        let message = kafka(line, &[]).unwrap_err();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{line}: {message}");
    }
}

#[cfg(feature = "kerberos")]
#[test]
fn a_process_has_one_kerberos_identity() {
    let file = "sasl.mechanism = 'gssapi'\nclusters = [{name = 'a', sasl.username = 'a'}, {name = 'b', sasl.username = 'b'}]";
    let message = super::load_file("c.toml", file, &[], &[]).unwrap_err();
    assert!(message.contains("a process has one Kerberos identity"), "{message}");
}

#[test]
fn kafka_exporters_variables_stand_in_for_its_flags() {
    let source = |line: &str, environment: &[(&str, &str)]| match kafka(line, environment).unwrap().sasl {
        Some(Sasl::Bearer { source, .. }) => source,
        other => panic!("{other:?}"),
    };
    let in_region = |region: &str| TokenSource::MskIam { region: region.into(), profile: None, role: None };
    let msk = "--sasl.mechanism=awsiam --kafka.server=b-1.x.c2.kafka.us-east-2.amazonaws.com:9098";
    assert_eq!(source(msk, &[]), in_region("us-east-2"));
    assert_eq!(source(msk, &[("AWS_REGION", "eu-west-1")]), in_region("eu-west-1"));
    let variables = [PASSWORD[0], ("SASL_OAUTHBEARER_TOKEN_URL", "https://a/token")];
    let oauth =
        source("--sasl.mechanism=oauthbearer --sasl.username=u --sasl.oauthbearer-scopes=a,b", &variables);
    assert!(
        matches!(oauth, TokenSource::ClientCredentials(at) if at.url == "https://a/token" && at.scopes == ["a", "b"])
    );
}

#[test]
fn kafka_exporters_other_flags_are_accepted() {
    let idle = "--kafka.version=2.0.0 --kafka.allow-auto-topic-creation --refresh.metadata=30s --offset.show-all \
                --concurrent.enable --topic.workers=1 --group.workers=1 --group.metrics.timeout=5m --log.enable-sarama";
    let line = format!(
        "{idle} --sasl.disable-PA-FX-FAST --sasl.handshake --verbosity=2 --log.format=logfmt --use.consumelag.zookeeper"
    );
    let config = load(&line.split(' ').collect::<Vec<_>>(), &[]).unwrap();
    assert_eq!((config.notices.len(), config.notices[0].matches("--").count()), (1, 9));
    assert_eq!(config.log.level, crate::config::LogLevel::Trace);
    assert_eq!(super::shown(&config.clusters[0].zookeeper.as_ref().unwrap().servers), "localhost:2181");
    assert_eq!(
        load(&["--no-use.consumelag.zookeeper", "--zookeeper.server=a"], &[]).unwrap().clusters[0].zookeeper,
        None
    );
}
