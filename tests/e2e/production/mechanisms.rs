//! Lag and an exact deadline through each way to connect, and each way to write it down.

use std::process::Command;

use openssl::symm::Cipher;

use super::stage::*;
use crate::support::*;

fn works(command: &mut Command) -> Exporter {
    let exporter = Exporter::spawn(command.args(["--log.level=trace", "--kafka.timeout=1m"]));
    Secured::shared().expect_everything(&exporter);
    exporter
}

fn with_properties(listener: &str, properties: &str) -> Exporter {
    let files = Scratch::new();
    let text = format!("bootstrap.servers={}\n{properties}\n", Secured::shared().address(listener));
    works(offsetwatch().args(["--kafka.properties", &files.write("client.properties", text)]))
}

#[test]
fn tls_with_a_ca_or_the_systems_roots() {
    let broker = Secured::shared();
    works(&mut broker.command("tls", &["--tls.ca-file", &broker.ca_file]));
    works(
        offsetwatch()
            .arg(format!("--kafka.server=SSL://{}/", broker.address("tls")))
            .env("SSL_CERT_FILE", &broker.ca_file),
    );
    works(&mut broker.command("tls", &["--tls.insecure-skip-tls-verify"]));
}

#[test]
fn without_the_name_check_the_chain_is_still_verified() {
    let broker = Secured::shared();
    let by_ip = broker.address("tls").replace("localhost", "127.0.0.1");
    let lenient =
        format!("bootstrap.servers={by_ip}\nsecurity.protocol=SSL\nssl.endpoint.identification.algorithm=\n");
    with_properties(
        "tls",
        &format!("{lenient}ssl.truststore.type=PEM\nssl.truststore.location={}", broker.ca_file),
    );
    let files = Scratch::new();
    let (code, output) =
        finish(offsetwatch().args(["doctor", "--kafka.properties", &files.write("p", lenient)]));
    assert!(code == 1 && output.contains("unknown CA"), "{output}");
}

#[test]
fn a_server_name_stands_in_for_the_brokers() {
    let broker = Secured::shared();
    let by_ip = broker.address("tls").replace("localhost", "127.0.0.1");
    let flags = ["--kafka.server", &by_ip, "--tls.ca-file", &broker.ca_file, "--tls.server-name=localhost"];
    broker.expect_live_tail(&works(offsetwatch().args(flags)), "after-server-name");
}

#[test]
fn mutual_tls_from_pem() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let (client, cipher) = (&broker.client, Cipher::aes_128_cbc());
    let windows = |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let old_style_key =
        client.key.ec_key().unwrap().private_key_to_pem_passphrase(cipher, b"opensesame").unwrap();
    with_properties(
        "mutual",
        &format!(
            "security.protocol=ssl\nssl.ca.location={}\nssl.certificate.location={}\nssl.key.location={}\nssl.key.password=opensesame",
            files.write("ca.der", broker.authority.x509.to_der().unwrap()),
            files.write("client.crt", windows(client.pem())),
            files.write("client.key", old_style_key),
        ),
    );
    let inline = |pem: String| pem.trim().replace('\n', " \\\n    ");
    let key = client.key.private_key_to_pem_pkcs8_passphrase(cipher, b"opensesame").unwrap();
    with_properties(
        "mutual",
        &format!(
            "security.protocol=SSL\nssl.truststore.certificates={}\nssl.keystore.certificate.chain={}\nssl.keystore.key={}\nssl.key.password=opensesame",
            inline(Certificate::authority("another").pem() + &broker.authority.pem()),
            inline(client.pem()),
            inline(String::from_utf8(key).unwrap()),
        ),
    );
}

#[test]
fn mutual_tls_from_javas_stores() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let source = files.write("pkcs12-by-content.jks", broker.client.pkcs12("storepass"));
    let path = |name: &str| files.path(name).display().to_string();
    let keytool = |arguments: String| {
        let (code, output) = finish(
            Command::new("keytool")
                .args(["-J-XX:TieredStopAtLevel=1", "-noprompt"])
                .args(arguments.split(' ')),
        );
        assert_eq!(code, 0, "{output}");
    };
    let import = format!(
        "-importkeystore -srckeystore {source} -srcstorepass storepass -srcalias client -deststorepass storepass"
    );
    let trust = format!("-importcert -file {} -storepass trustpass", broker.ca_file);
    keytool(format!("{import} -deststoretype JKS -destkeypass keypass -destkeystore {}", path("key.jks")));
    keytool(format!(
        "{import} -J-Dkeystore.pkcs12.legacy -deststoretype PKCS12 -destkeystore {}",
        path("rc2.p12")
    ));
    keytool(format!("{trust} -storetype JKS -keystore {}", path("trust.jks")));
    keytool(format!("{trust} -storetype PKCS12 -keystore {}", path("trust.p12")));

    let properties = |keys: &str, roots: &str, more: &str| {
        format!(
            "security.protocol=SSL\nssl.keystore.location={}\nssl.keystore.password=storepass\nssl.truststore.location={}\n{more}",
            path(keys),
            path(roots)
        )
    };
    with_properties("mutual", &properties("key.jks", "trust.jks", "ssl.key.password=keypass"));
    with_properties("mutual", &properties("rc2.p12", "trust.p12", "ssl.truststore.password=trustpass"));
    with_properties(
        "mutual",
        &properties("pkcs12-by-content.jks", "trust.jks", "ssl.truststore.password=trustpass"),
    );

    files.write("short.jks", &std::fs::read(path("key.jks")).unwrap()[..200]);
    files.write("empty.jks", "");
    for (text, expected) in [
        (properties("key.jks", "trust.jks", ""), "key.jks: the password of the key is wrong"),
        (
            properties("rc2.p12", "trust.jks", "ssl.truststore.password=wrong"),
            "trust.jks: the password of the JKS store is wrong",
        ),
        (properties("rc2.p12", "trust.p12", ""), "trust.p12: the PKCS12 store needs a password"),
        (properties("short.jks", "trust.jks", ""), "short.jks: the JKS store is damaged"),
        (properties("rc2.p12", "empty.jks", ""), "empty.jks: it is empty"),
    ] {
        let (code, output) =
            finish(offsetwatch().args(["--config.check", "--kafka.properties", &files.write("p", text)]));
        assert!(code == 1 && output.contains(expected) && output.lines().count() == 1, "{output}");
    }
}

#[test]
fn plain_from_a_jaas_line() {
    let (broker, password) = (Secured::shared(), in_jaas(PASSWORD));
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule";
    let exporter = with_properties(
        "both",
        &format!(
            "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nssl.truststore.location={}\n\
             sasl.jaas.config={module} required \\\r\n  username=\"{USER}\" \\\r\n  password=\"{password}\";",
            broker.ca_file
        ),
    );
    assert!(!exporter.get("/").1.contains("p$ "));
}

#[test]
fn a_login_from_config_providers() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let package = "org.apache.kafka.common";
    let secrets = files.write("secrets.properties", format!("password={}", in_jaas(PASSWORD)));
    let properties = format!(
        "bootstrap.servers=${{env:SERVERS}}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nconfig.providers=env,file\n\
         config.providers.env.class={package}.config.provider.EnvVarConfigProvider\n\
         config.providers.file.class={package}.config.provider.FileConfigProvider\n\
         sasl.jaas.config={package}.security.plain.PlainLoginModule required \
         username=\"${{env:KAFKA_USER}}\" password=\"${{file:{secrets}:password}}\";"
    );
    let variables = [("SERVERS", broker.address("sasl")), ("KAFKA_USER", USER.into())];
    works(offsetwatch().args(["--kafka.properties", &files.write("p", properties)]).envs(variables));
}

#[test]
fn scram_from_a_file_and_from_librdkafkas_keys() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let password = files.write("password", format!("{PASSWORD}\r\n"));
    works(&mut broker.command(
        "sasl",
        &["--sasl.mechanism=SCRAM-SHA-256", "--sasl.username", USER, "--sasl.password-file", &password],
    ));
    with_properties(
        "both",
        &format!(
            "security.protocol=sasl_ssl\nsasl.mechanisms=SCRAM-SHA-512\nssl.ca.location={}\nsasl.username={USER}\nsasl.password={PASSWORD}",
            broker.ca_file
        ),
    );
}

#[test]
fn oauth_tokens_are_renewed_before_they_end() {
    let broker = Secured::shared();
    let issuer = Issuer::start(&broker.authority, 15.0);
    let exporter = with_properties(
        "sasl",
        &format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={}\n\
             sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler\n\
             sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
             clientId='{USER}' clientSecret=\"{}\" scope='kafka read' ssl.truststore.location=\"{}\";",
            issuer.url,
            in_jaas(PASSWORD),
            broker.ca_file,
        ),
    );
    let (started, before) = (now(), issuer.issued());
    broker.expect_no_gap(&exporter, |_| issuer.issued() >= before + 2);
    assert!(now() - started > 9.0, "the pollers and the tail do not share their tokens");
    broker.expect_live_tail(&exporter, "after-oauth");
    assert!(!exporter.process.log().contains(&jwt(USER, 0.0)[..24]));
}

#[test]
fn a_token_file_is_read_again() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let (path, first_end) = (files.write("token", jwt(USER, 25.0) + "\n"), now() + 26.0);
    let mut command =
        broker.command("sasl", &["--sasl.mechanism=oauthbearer", "--sasl.oauthbearer-token-file", &path]);
    let exporter = Exporter::spawn(&mut command);
    exporter.expect(&["offsetwatch_up == 1"]);
    replace(&path, jwt(USER, 3600.0));
    broker.expect_everything(&exporter);
    broker.expect_no_gap(&exporter, |_| now() > first_end);
    broker.expect_live_tail(&exporter, "after-token-file");

    broker.expect_live_tail(&works(&mut command_with_extensions(&path)), "after-extensions");
}

fn command_with_extensions(token: &str) -> Command {
    let flags = [
        "--sasl.mechanism=oauthbearer",
        "--sasl.oauthbearer-token-file",
        token,
        "--sasl.oauthbearer-extensions=logicalCluster=lkc-1,pool=p",
    ];
    Secured::shared().command("sasl", &flags)
}
