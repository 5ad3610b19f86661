//! The push over OTLP, to a Prometheus that demands a certificate and a password.

use base64::prelude::*;
use serde_json::json;

use super::stage::*;
use crate::support::*;

#[test]
#[ignore = "run by scripts/test-matrix"]
fn a_push_shows_its_certificate_and_its_headers() {
    let (files, (_listener, silent), authority) =
        (Scratch::new(), silent_port(), Certificate::authority("CA"));
    let ca = files.write("ca.pem", authority.pem());
    let server = files.write("server.pem", authority.issue("localhost").with_key());
    let guards = json!({
        "tls_server_config":
            {"cert_file": server, "key_file": server, "client_ca_file": ca, "client_auth_type": "RequireAndVerifyClientCert"},
        "basic_auth_users": {"ann": bcrypt::hash("hush", 4).unwrap()},
    });
    let port = free_port();
    let mut command = prometheus_taking_otlp();
    command.args(["--web.listen-address", &format!("127.0.0.1:{port}")]);
    command.args(["--web.config.file", &files.write("web.yml", guards.to_string())]);
    command.args(["--config.file", &files.write("prometheus.yml", "{}")]);
    let _prometheus =
        Process::spawn(command.arg("--storage.tsdb.path").arg(files.path("data")), &files.path("log"));

    let client = authority.issue("exporter");
    let (certificate, key) =
        (files.write("client.pem", client.pem()), files.write("client.key", client.key_pem()));
    let start = |login: &str| {
        let variables = [
            ("ENDPOINT", format!("https://localhost:{port}/api/v1/otlp")),
            ("HEADERS", format!("Authorization=Basic%20{}", BASE64_STANDARD.encode(login))),
            ("CERTIFICATE", ca.clone()),
            ("CLIENT_CERTIFICATE", certificate.clone()),
            ("CLIENT_KEY", key.clone()),
        ];
        let variables = variables.map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), value));
        Exporter::spawn(on(&silent, &[]).envs(variables).env("OTEL_METRIC_EXPORT_INTERVAL", "300"))
    };
    start("ann:hush").expect(&["offsetwatch_otlp_pushes_total outcome=done > 0"]);
    let refused = start("ann:typo");
    wait_until("the refusal", || refused.process.log().contains("check OTEL_EXPORTER_OTLP_HEADERS"));
    assert!(!refused.process.log().contains(&BASE64_STANDARD.encode("ann:typo")));
}
