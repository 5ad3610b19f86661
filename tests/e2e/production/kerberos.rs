//! GSSAPI, with tickets that end while the test runs.

use super::stage::*;
use crate::support::*;

fn outlives_its_tickets(exporter: &Exporter, principal: &str, group: &str) {
    let broker = Secured::shared();
    broker.expect_everything(exporter);
    let end = now() + f64::from(Kdc::TICKET_SECONDS) + SESSION_SECONDS;
    broker.expect_no_gap(exporter, |_| now() > end);
    broker.expect_live_tail(exporter, group);
    assert!(broker.kdc.logins(principal) >= 2);
}

#[test]
fn a_keytab_from_a_jaas_line() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let properties = format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka\n\
         sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true \
         keyTab=\"{}\" principal=\"{USER}/keytab@TESTS\";",
        broker.kdc.keytab("client")
    );
    let mut command = broker.command("sasl", &["--kafka.properties", &files.write("p", properties)]);
    outlives_its_tickets(
        &Exporter::spawn(command.env("KRB5_CONFIG", &broker.kdc.config)),
        &format!("{USER}/keytab"),
        "after-keytab",
    );
}

#[test]
fn a_password_from_kafka_exporters_flags() {
    let broker = Secured::shared();
    let command = |password: &str, service: &str| {
        let flags = [
            "--sasl.enabled",
            "--sasl.mechanism=gssapi",
            "--sasl.kerberos-auth-type=userAuth",
            "--sasl.realm=TESTS",
        ];
        let mut command = broker.command("sasl", &flags);
        command.args([
            "--sasl.username",
            USER,
            "--sasl.service-name",
            service,
            "--sasl.kerberos-config-path",
            &broker.kdc.config,
        ]);
        command.env("SASL_USER_PASSWORD", password);
        command
    };
    outlives_its_tickets(
        &Exporter::spawn(&mut command(Kdc::PASSWORD, "kafka")),
        USER,
        "after-kerberos-password",
    );
    for (password, service, expected) in [
        (
            "not-the-password",
            "kafka",
            "FAIL  SASL: no Kerberos ticket for alice@TESTS (Preauthentication failed)",
        ),
        (Kdc::PASSWORD, "other", "FAIL  SASL: no Kerberos session with other/localhost"),
    ] {
        let (code, output) = finish(command(password, service).arg("doctor"));
        assert!(code == 1 && output.contains(expected) && !output.contains(password), "{output}");
    }
}
