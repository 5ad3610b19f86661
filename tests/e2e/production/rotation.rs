//! Certificates and passwords change under a running exporter.

use super::stage::*;
use crate::support::*;

/// Holds once the pollers have logged in this many times more.
fn after_logins(exporter: &Exporter, count: f64) -> impl Fn(&Scrape) -> bool + use<> {
    let logins = |scrape: &Scrape| scrape.value("offsetwatch_requests_total api=SaslHandshake");
    let before = logins(&exporter.scrape());
    move |scrape| logins(scrape) >= before + count
}

#[test]
fn a_move_to_a_new_ca_leaves_no_gap() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let (old, new) = (&broker.authority, Certificate::authority("second CA"));
    let ca = files.write("ca.pem", old.pem());
    let (certificate, key) =
        (files.write("client.crt", broker.client.pem()), files.write("client.key", broker.client.key_pem()));
    let flags = ["--tls.ca-file", &ca, "--tls.cert-file", &certificate, "--tls.key-file", &key];
    let exporter = Exporter::spawn(&mut broker.command_as(USER, "rotating", &flags));
    broker.expect_everything(&exporter);
    let outlast_a_session = || broker.expect_no_gap(&exporter, after_logins(&exporter, 2.0));
    let broker_trusts = |name: &str, pem: String| {
        broker.reconfigure("rotating", "ssl.truststore.location", &broker.files.write(name, pem))
    };

    // Both sides trust both CAs. The client's key comes a session later than its certificate.
    broker_trusts("both.pem", old.pem() + &new.pem());
    replace(&ca, old.pem() + &new.pem());
    outlast_a_session();
    let successor = new.issue("client");
    replace(&certificate, successor.pem());
    broker.reconfigure(
        "rotating",
        "ssl.keystore.location",
        &broker.files.write("new.pem", new.issue("localhost").with_key()),
    );
    outlast_a_session();
    assert_eq!(exporter.logged("cannot use the new TLS files").len(), 1);
    replace(&key, successor.key_pem());
    broker_trusts("second.pem", new.pem());
    outlast_a_session();
    broker.expect_live_tail(&exporter, "after-new-ca");

    let (_, report) =
        finish(&mut broker.command_as(USER, "rotating", &["doctor", "--tls.ca-file", &broker.ca_file]));
    assert!(report.contains("unknown CA, \"CN=second CA"), "{report}");
}

#[test]
fn a_new_password_is_taken_up_by_the_pollers_and_the_tail() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    broker.add_user("rotated", &DOCUMENTED);
    let path = files.write("password", PASSWORD);
    let flags = ["--sasl.mechanism=scram-sha-256", "--sasl.username=rotated", "--sasl.password-file", &path];
    let exporter = Exporter::spawn(&mut broker.command("sasl", &flags));
    broker.expect_everything(&exporter);
    broker.set_password("rotated", "the second password");
    replace(&path, "the second password\n");
    let has_logged_in = after_logins(&exporter, 3.0);
    wait_until("the old sessions to end", || has_logged_in(&exporter.scrape()));
    broker.expect_live_tail(&exporter, "after-new-password");
    broker.expect_everything(&exporter);
}
