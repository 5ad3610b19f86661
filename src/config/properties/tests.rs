use proptest::prelude::*;

use crate::config::Config;
use crate::settings::cluster::KafkaSettings;
use crate::settings::security::{Sasl, TokenSource};
use crate::testing::{load, seeded};

const EXAMPLE: &str = include_str!("../../../config/client.properties");
const PLAIN: &str = "security.protocol=SASL_SSL\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required";

fn config(content: impl AsRef<[u8]>, flags: &[&str]) -> Result<Config, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let path = file.path().to_str().unwrap();
    load(&[&["--kafka.properties", path], flags].concat(), &[])
        .map_err(|error| error.to_string().replace(path, "p"))
}

fn kafka(content: impl AsRef<[u8]>) -> KafkaSettings {
    config(content, &[]).unwrap().clusters.remove(0).kafka
}

fn login(content: impl AsRef<[u8]>) -> (String, String) {
    match kafka(content).sasl {
        Some(Sasl::Password { username, password, .. }) => (username, password.reveal().unwrap()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = kafka(EXAMPLE);
    assert_eq!((clean.protocol(), clean.servers.len()), ("SASL_SSL", 2));
    assert_eq!(login(EXAMPLE), ("offsetwatch".into(), "change me".into()));
    let windows = format!("\u{feff}{}", EXAMPLE.split_once('\n').unwrap().1.replace('\n', "\r\n"));
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        EXAMPLE.replace('\n', "\r").into(),
        EXAMPLE.replace("protocol=SASL_SSL", "protocol : sasl_ssl  ").replace("servers=", "servers ").into(),
        EXAMPLE.replace(":9093", r"\:9093").replace("username=", r"username\=").into(),
        [b"! caf\xe9\n", EXAMPLE.as_bytes()].concat(),
        format!("{EXAMPLE}schema.registry.ssl.key=x\nacks=all\nssl.protocol=TLSv1.2\nssl.cipher.suites=\nx=\\").into(),
        "metadata.broker.list=broker1:9093 broker2:9093\nsecurity.protocol=sasl_ssl\nsasl.mechanisms=SCRAM-SHA-512\n\
         sasl.username=offsetwatch\nsasl.password=change me"
            .into(),
    ] {
        assert_eq!(kafka(&saved), clean, "{}", String::from_utf8_lossy(&saved));
    }
}

#[test]
fn credentials_arrive_byte_for_byte() {
    for (options, username, password) in [
        (r#"username="u" password="p";"#, "u", "p"),
        ("username='u' password='a \"b\"; c'", "u", "a \"b\"; c"),
        ("username=u password=p4ss/w+rd=;", "u", "p4ss/w+rd="),
        (r#"username="u"password="p" ; // a comment"#, "u", "p"),
        (
            r#"username="$ConnectionString" password="Endpoint=sb://a/;Key=b=";"#,
            "$ConnectionString",
            "Endpoint=sb://a/;Key=b=",
        ),
        (r#"username=$ConnectionString password="a\\"b\\\\c\u00e9";"#, "$ConnectionString", r#"a"b\cé"#),
        (r#"password="a\"b" c" username="u""#, "u", r#"a"b" c"#),
        (r#"username="u" password="a";b";"#, "u", r#"a";b"#),
    ] {
        assert_eq!(login(format!("{PLAIN} {options}")), (username.into(), password.into()), "{options}");
    }
    assert_eq!(
        login("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.password=a\\u\\\nsasl.username=d\\u"),
        (r"d\u".into(), r"a\u\".into())
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_password_survives_both_escapes(password in r#"[a$"\\;=, '#:é/]{1,12}"#) {
        let escaped = password.replace('\\', r"\\\\").replace('"', r#"\\""#);
        prop_assert_eq!(login(format!("{PLAIN} password=\"{escaped}\" username=\"u\";")).1, password);
    }

    #[test]
    fn no_error_shows_a_password(rest in r#"["' ;=\\]{0,3}hunter2["' ;=\\u]{0,3}(hunter2=?)?"#) {
        let message = config(format!("{PLAIN} username=u password={rest}"), &[]).err().unwrap_or_default();
        prop_assert!(!message.contains("hunter2"), "{}", message);
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    for (content, expected) in [
        (
            "ssl.crl.location=x".to_owned(),
            "ssl.crl.location in p: offsetwatch does not support this security setting",
        ),
        ("security.protocol=TLS".into(), "security.protocol in p: \"TLS\" is not one of"),
        ("sasl.login.callback.handler.class=com.example.Mine".into(), "cannot run this Java class"),
        ("ssl.truststore.location=/absent".into(), "ssl.truststore.location in p: cannot read \"/absent\""),
        ("ssl.truststore.location=C:\\users\\me".into(), "line 2 has a bad \\u escape"),
        ("sasl.mechanism=PLAIN\nsasl.mechanisms=GSSAPI".into(), "sasl.mechanism says otherwise"),
        (
            "security.protocol=SSL\nbootstrap.servers=SASL_SSL://a".into(),
            "the prefix SASL_SSL:// contradicts",
        ),
        (format!("{PLAIN} \\ \n username=u password=p;"), "end this one with \\ and no space"),
        (format!("{PLAIN} username=“u” password=“p”;"), "check its quotes"),
        (format!("{PLAIN} tokenauth=true username=u password=p;"), "delegation tokens are not supported"),
        (
            format!("config.providers=env\n{PLAIN} username=u password=\"${{env:P}}\";"),
            "${env:P}: its provider's class is not",
        ),
        ("x".repeat(2 << 20), "larger than 1 MiB"),
    ] {
        let message = config(format!("security.protocol=SASL_SSL\n{content}"), &[]).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_protocol_decides_which_keys_count_and_flags_beat_the_file() {
    let unused =
        config(format!("{EXAMPLE}security.protocol=SASL_PLAINTEXT\nssl.truststore.location=/absent"), &[])
            .unwrap();
    assert_eq!(unused.notices.len(), 1);
    assert!(unused.notices[0].ends_with("it is SASL_PLAINTEXT, so the ssl.* keys are not used"));
    let unstated = EXAMPLE.replace("security.protocol", "#");
    assert!(
        config(&unstated, &[]).unwrap().notices[0]
            .ends_with("it is not set, so the sasl.* keys are not used")
    );
    assert_eq!(kafka(&unstated).protocol(), "PLAINTEXT");
    assert_eq!(kafka(unstated.replace("broker1", "sasl_ssl://broker1")), kafka(EXAMPLE));
    assert_eq!(config(&unstated, &["--sasl.enabled"]).unwrap().clusters[0].kafka.sasl, kafka(EXAMPLE).sasl);
    let overridden =
        config(EXAMPLE, &["--kafka.server=other", "--no-sasl.enabled"]).unwrap().clusters.remove(0).kafka;
    assert_eq!((overridden.protocol(), overridden.servers.len()), ("SSL", 1));
}

#[test]
fn the_forms_of_tokens_are_recognised() {
    let source = |content: &str| match kafka(content).sasl {
        Some(Sasl::Bearer { source, .. }) => source,
        other => panic!("{other:?}"),
    };
    let msk = "bootstrap.servers=b.kafka.eu-west-1.amazonaws.com\nsecurity.protocol=SASL_SSL\n";
    let in_profile = |profile: Option<&str>| TokenSource::MskIam {
        region: "eu-west-1".into(),
        profile: profile.map(Into::into),
        role: None,
    };
    let native = "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName=\"p\";";
    assert_eq!(source(&format!("{msk}{native}")), in_profile(Some("p")));
    let bearer = "sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";
    assert_eq!(source(&format!("{msk}{bearer}")), in_profile(None));
    let file = "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:///run/token";
    assert_eq!(source(file), TokenSource::File("/run/token".into()));
}

#[test]
fn providers_fill_in_secrets_from_where_they_are_allowed_to() {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().to_str().unwrap();
    std::fs::write(directory.path().join("secrets"), "Pass=p=1\npass=other\n").unwrap();
    std::fs::write(directory.path().join("user"), "alice\n").unwrap();
    let package = "org.apache.kafka.common.config.provider";
    let declared = format!(
        "config.providers=file, Dir,env\nconfig.providers.file.class={package}.FileConfigProvider\n\
         config.providers.file.param.allowed.paths={root}\nconfig.providers.Dir.class={package}.DirectoryConfigProvider\n\
         config.providers.env.class={package}.EnvVarConfigProvider\nconfig.providers.env.param.allowlist.pattern=KAFKA_.*\n\
         group.id=${{env:KAFKA_UNSET}}\n"
    );
    let with = |password: &str| {
        format!("{declared}{PLAIN} username=\"${{Dir:{root}:user}}\" password=\"{password}\";")
    };
    let password = format!("${{file:{root}/secrets:Pass}} ${{undeclared:x}}");
    assert_eq!(login(with(&password)), ("alice".into(), "p=1 ${undeclared:x}".into()));
    for (reference, expected) in [
        (format!("${{file:{root}/secrets:none}}"), "the file has no such key"),
        (format!("${{file:{root}/none:Pass}}"), "cannot read it"),
        (format!("${{file:{root}/../secrets:Pass}}"), "its provider's allowed.paths does not allow it"),
        ("${env:HOME}".into(), "its provider's allowlist.pattern does not allow it"),
        ("${env:KAFKA_UNSET}".into(), "no variable of that name is set"),
    ] {
        let message = config(with(&reference), &[]).unwrap_err();
        assert!(message.starts_with(&format!("sasl.jaas.config in p: {reference}: {expected}")), "{message}");
    }
}
