//! Each mistake gives one clear message, `offsetwatch_up 0`, and the doctor's finger on its stage.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use super::stage::*;
use crate::support::*;

#[track_caller]
fn fails(command: impl Fn() -> Command, stage: &str, expected: &str) {
    let mut exporter = Exporter::spawn(&mut command());
    let (before, started) = (exporter.after_polls(1), now());
    let after = exporter.after_polls(4);
    after.assert(&["offsetwatch_up == 0", "_lag == absent"]);
    exporter.process.assert_running();
    let rise = |series: &str| after.sum(series) - before.sum(series);
    assert!(
        rise(POLLS) <= (now() - started) * 2.0 + 3.0
            && rise("offsetwatch_requests_total") <= (rise(POLLS) + 1.0) * 6.0,
        "{}",
        after.text
    );

    let log = exporter.process.log();
    let complaints: Vec<&str> = log.lines().filter(|line| !line.contains("\"INFO\"")).collect();
    assert!(
        complaints.len() == 1 && complaints[0].replace("\\\"", "\"").contains(expected),
        "{complaints:#?}"
    );

    let (code, output) = finish(command().arg("doctor"));
    let failed: Vec<&str> = output.lines().filter(|line| line.contains("FAIL")).collect();
    assert!(
        code == 1
            && failed.len() == 1
            && failed[0].starts_with(&format!("  FAIL  {stage}: "))
            && failed[0].contains(expected),
        "{output}"
    );
    assert!(!format!("{log}{output}").contains("not-the-password"));
}

fn with_password(mut command: Command) -> Command {
    command.env("OFFSETWATCH_SASL__PASSWORD", "not-the-password");
    command
}

#[test]
fn a_wrong_password() {
    let broker = Secured::shared();
    for mechanism in ["plain", "scram-sha512"] {
        let flags = ["--sasl.mechanism", mechanism, "--sasl.username", USER];
        fails(|| with_password(broker.command("sasl", &flags)), "SASL", "the broker refused user \"alice\"");
    }
}

#[test]
fn a_refused_client_or_token() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let issuer = Issuer::start(&broker.authority, 60.0);
    let oauth = |flags: &[&str]| broker.command("sasl", &[&["--sasl.mechanism=oauthbearer"], flags].concat());
    let client = [
        "--sasl.username",
        USER,
        "--sasl.oauthbearer-token-url",
        &issuer.url,
        "--sasl.oauthbearer-ca-file",
        &broker.ca_file,
    ];
    fails(|| with_password(oauth(&client)), "SASL", "it answered 401 Unauthorized, invalid_client");
    fails(|| with_password(oauth(&client[..4])), "SASL", "certificate verify failed");
    let token = files.write("token", jwt("", 3600.0));
    fails(|| oauth(&["--sasl.oauthbearer-token-file", &token]), "SASL", "the broker refused the token");
}

/// Only MSK can accept it, but it is signed and reaches a broker.
#[test]
fn an_msk_token_on_another_broker() {
    let command = |variables: &[(&str, &str)]| {
        let mut command = Secured::shared().command("sasl", &["--sasl.mechanism=awsiam"]);
        command
            .envs([("AWS_REGION", "eu-west-1"), ("AWS_EC2_METADATA_DISABLED", "true")])
            .envs(variables.iter().copied());
        command
    };
    let credentials = [("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"), ("AWS_SECRET_ACCESS_KEY", "not-the-password")];
    fails(|| command(&credentials), "SASL", "that the role may kafka-cluster:Connect");
    fails(|| command(&[]), "SASL", "no AWS credentials");

    let files = Scratch::new();
    let profiles = files.write("credentials", "[named]\naws_access_key_id=A\naws_secret_access_key=B\n");
    let variables = [credentials[0], credentials[1], ("AWS_SHARED_CREDENTIALS_FILE", &profiles)];
    for (profile, expected) in [("named", "the broker refused the token"), ("other", "gives no credentials")]
    {
        let (_, report) = finish(command(&variables).args(["doctor", "--sasl.aws-profile", profile]));
        assert!(report.contains(expected), "{report}");
    }
}

/// The token service is a stand-in on loopback.
#[test]
fn an_aws_role_is_assumed_before_the_token_is_signed() {
    let service = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", service.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in service.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let expected = [
                "role%2Fwatcher",
                "RoleSessionName=night",
                "ExternalId=4711",
                "Credential=OWN/",
                "/eu-north-1/sts/",
            ];
            let (status, body) = match expected.iter().all(|part| head.contains(part)) {
                true => ("200 OK", ASSUMED),
                false => (
                    "403 Forbidden",
                    "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>",
                ),
            };
            _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                body.len()
            );
        }
    });
    let files = Scratch::new();
    for (role, expected) in
        [("watcher", "the broker refused the token"), ("other", "cannot assume the AWS role")]
    {
        let properties = format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required \
             awsRoleArn=\"arn:aws:iam::123456789012:role/{role}\" awsRoleSessionName=\"night\" \
             awsRoleExternalId=\"4711\" awsStsRegion=\"eu-north-1\";"
        );
        let mut command = Secured::shared()
            .command("sasl", &["doctor", "--kafka.properties", &files.write("p", properties)]);
        command.envs([
            ("AWS_REGION", "eu-west-1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL_STS", &url),
        ]);
        let (_, report) =
            finish(command.envs([("AWS_ACCESS_KEY_ID", "OWN"), ("AWS_SECRET_ACCESS_KEY", "own-secret")]));
        assert!(report.contains(expected) && !report.contains("-secret"), "{report}");
    }
}

const ASSUMED: &str = "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASIAASSUMEDEXAMPLE00</AccessKeyId>\
    <SecretAccessKey>assumed-secret</SecretAccessKey><SessionToken>token</SessionToken>\
    <Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>";

#[test]
fn sasl_on_one_side_only() {
    let broker = Secured::shared();
    fails(|| broker.command("sasl", &[]), "SASL", "the port expects SASL; set sasl.mechanism to ");
    fails(
        || broker.command_as(USER, "tls", &["--tls.ca-file", &broker.ca_file]),
        "SASL",
        "the port does not use SASL",
    );
}

#[test]
fn an_unknown_ca_and_a_wrong_host_name() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let other = files.write("ca.pem", Certificate::authority("another").pem());
    fails(|| broker.command("tls", &["--tls.ca-file", &other]), "TLS", "unknown CA, \"CN=first CA,O=tests\"");
    let by_ip = broker.address("tls").replace("localhost", "127.0.0.1");
    let expected = "the certificate is for [\"localhost\"], not for the host name \"127.0.0.1\"";
    fails(|| on(&by_ip, &["--tls.ca-file", &broker.ca_file]), "TLS", expected);
}

#[test]
fn no_client_certificate() {
    let broker = Secured::shared();
    fails(|| broker.command("mutual", &["--tls.ca-file", &broker.ca_file]), "TLS", "client certificate");
}

#[test]
fn tls_on_one_side_only() {
    let broker = Secured::shared();
    fails(|| broker.command("tls", &[]), "TLS", "the port expects TLS; set tls.enabled");
    fails(
        || on(broker.plaintext(), &["--tls.enabled"]),
        "TLS",
        "if the port is plaintext, turn tls.enabled off",
    );
}

#[test]
fn a_port_that_is_not_kafka() {
    let (_listener, silent) = silent_port();
    fails(|| on(&silent, &["--kafka.timeout=300ms"]), "Kafka", "no answer within 300ms");
    let web_server = Exporter::spawn(&mut on(&silent, &[]));
    fails(|| on(&web_server.address, &[]), "Kafka", "this port speaks HTTP");
    let closed = format!("127.0.0.1:{}", free_port());
    fails(|| on(&closed, &[]), "TCP", "Connection refused");
}

#[test]
fn the_doctor_finds_a_wrong_advertised_listener() {
    let (code, output) = finish(&mut Secured::shared().command("astray", &["doctor"]));
    assert!(
        code == 1 && output.contains("  ok    Metadata") && output.contains("FAIL  broker 0: localhost:"),
        "{output}"
    );
    assert!(output.contains("at TCP") && output.contains("advertised.listeners"), "{output}");
}
