//! `ack` and `--url` against a running daemon: through a restart, past its guards, and with its TLS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::stage::*;
use crate::support::*;

const JSON: &str = "Content-Type: application/json";
const REASON: &str = "--reason=<b>replay</b> for the audit";

fn run(arguments: &[&str]) -> (i32, String) {
    finish(offsetwatch().env("USER", "ann").args(arguments))
}

#[track_caller]
fn assert_says((code, text): (i32, String), expected_code: i32, expected: &str) {
    assert!(code == expected_code && text.contains(expected), "exit code {code}:\n{text}");
}

/// The status of the answer.
fn post(exporter: &Exporter, route: &str, headers: &[&str], body: &str) -> u16 {
    let mut stream = TcpStream::connect(&exporter.address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut head: Vec<String> = headers.iter().map(|header| format!("{header}\r\n")).collect();
    head.extend((!body.is_empty()).then(|| format!("Content-Length: {}\r\n", body.len())));
    let (host, head) = (&exporter.address, head.concat());
    let request = format!("POST /api/v1/{route} HTTP/1.0\r\nHost: {host}\r\n{head}\r\n{body}");
    stream.write_all(request.as_bytes()).unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).parse().unwrap()
}

/// The exit code and standard output of `check`, less what moves with the clock.
fn checked(flags: &[&str], question: &[&str]) -> (i32, String) {
    static MOVING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\b\d+[dhms]( \d+[hms])?\b|_seconds": [\d.]+"#).unwrap());
    let output = offsetwatch().arg("check").args(flags).args(question).output().unwrap();
    (output.status.code().unwrap(), MOVING.replace_all(&String::from_utf8_lossy(&output.stdout), "_").into())
}

#[test]
fn an_acknowledgement_shows_everywhere_survives_kill_9_and_ends_when_things_get_worse() {
    let (cluster, scratch) = (Cluster::shared_kraft(), Scratch::new());
    for topic in ["acked-orders", "acked-clicks"] {
        cluster.create_topic(topic, 1, &[]);
        cluster.writer().write(topic, 0, 3000);
    }
    cluster.commit("acked-rolled", "acked-orders", &[(0, 3000)]);
    cluster.commit("acked-restored", "acked-clicks", &[(0, 3000)]);
    let expiring = commit_request("acked-abandoned", "acked-clicks", &[(0, 10)]);
    cluster.send_commit(2, &expiring.with_retention_time_ms(3_600_000));
    let (state, server) = (
        format!("--state.dir={}", scratch.path("state").display()),
        format!("--kafka.server={}", cluster.bootstrap()),
    );
    let settings = [&*state, "--group.filter=^acked-", "--topic.filter=^acked-"];
    let local = [&settings[..], &[&server]].concat();
    let ack = |flags: &[&str], arguments: &[&str]| run(&[&["ack"], flags, arguments].concat());
    let rollback = ["--group=acked-rolled", "--for=2h", REASON];
    assert_says(ack(&[&server], &rollback), 1, "give its --url, or its --state.dir");
    assert_says(ack(&local, &rollback), 1, "there is no saved state in");

    // With no password and no opt-in, only the state directory will do.
    let exporter = Exporter::start(cluster, &settings);
    exporter.expect(&[
        "_commits_total g=acked-rolled == 0",
        "kafka_risk g=acked-abandoned severity=critical == 1",
    ]);
    cluster.commit("acked-rolled", "acked-orders", &[(0, 1000)]);
    exporter.expect(&["kafka_risk g=acked-rolled kind=incident severity=warning == 1"]);
    let url = format!("--url=http://{}", exporter.address);
    assert_says(run(&["check", &url, "--group=acked-rolled"]), 1, "offsetwatch ack --group=acked-rolled");
    assert_says(ack(&[&url], &rollback), 1, "set web.enable-anonymous-notes");
    assert_eq!(post(&exporter, "own-writes", &[JSON], r#"{"writes": []}"#), 403);
    assert_says(ack(&local, &rollback), 0, "warning incident: group acked-rolled, topic acked-orders");
    let acknowledged = [
        "kafka_risk g=acked-rolled kind=incident severity=notice == 1",
        "kafka_risk_acknowledged g=acked-rolled kind=incident == 1",
        "kafka_risk_info g=acked-rolled kind=incident == absent",
        "_incident_open g=acked-rolled == 1",
    ];
    exporter.expect(&acknowledged);
    drop(exporter);

    let exporter = Exporter::start(cluster, &[&settings[..], &["--web.enable-anonymous-notes"]].concat());
    exporter.after_polls(1).assert(&acknowledged);
    let url = format!("--url=http://{}/", exporter.address);
    let risks = exporter.items("risks?search=acked-rolled");
    let shown = &risks.iter().find(|risk| risk["kind"] == "incident").unwrap()["acknowledged"];
    assert_eq!([&shown["by"], &shown["severity"]], ["ann", "warning"]);
    for page in ["/", "/group?name=acked-rolled"] {
        let page = exporter.get(page).1;
        assert!(page.contains("&lt;b&gt;replay&lt;/b&gt; for the audit") && !page.contains("<b>"), "{page}");
    }
    assert_eq!(ack(&[&url], &["--list"]), ack(&local, &["--list"]));

    let questions: [(&[&str], i32); 7] = [
        (&[], 2),
        (&["--format=json"], 2),
        (&["--group=acked-rolled"], 0),
        (&["--topic=acked-orders"], 0),
        (&["--group=acked-missing"], 3),
        (&["--downtime=2h"], 2),
        (&["--downtime=1m", "--group=acked-abandoned", "--format=json"], 0),
    ];
    let agree = |(question, code): (&[&str], i32)| {
        eventually("check to say the same with --url", || {
            let (own, asked) = (checked(&local, question), checked(&[&url], question));
            let complaint = format!("{question:?}\n{}: {}\n{}: {}", own.0, own.1, asked.0, asked.1);
            (own == asked && own.0 == code).then_some(()).ok_or(complaint)
        });
    };
    std::thread::scope(|scope| questions.into_iter().for_each(|one| _ = scope.spawn(move || agree(one))));

    let retire =
        json!({ "select": { "groups": ["acked-abandoned"] }, "cover": "retired", "reason": "x" }).to_string();
    let own_origin = format!("Origin: http://{}", exporter.address);
    for (headers, body, status) in [
        (&[JSON, "Origin: https://other.example"][..], &*retire, 403),
        (&[JSON, "Sec-Fetch-Site: cross-site"], &retire, 403),
        (&[JSON, &own_origin], &retire, 403),
        (&["Content-Type: text/plain"], &retire, 415),
        (&[JSON, "Content-Length: 1048577"], "", 413),
        (&[JSON], "{", 400),
        (&[JSON], r#"{"reasons": "x"}"#, 422),
    ] {
        assert_eq!(post(&exporter, "acks", headers, body), status, "{headers:?} {body}");
    }
    assert_eq!(exporter.items("acks").len(), 1);

    // Each answer comes once a poll has gone by it.
    assert_says(ack(&[&url], &["--group=acked-abandoned", "--retire", REASON]), 0, "Acknowledged:\n");
    assert_says(run(&["check", &url]), 0, "3 groups checked: fine. 2 verdicts acknowledged.");
    assert_says(ack(&[&url], &["--revoke", "--group=acked-abandoned"]), 0, "retired: group acked-abandoned");
    assert_says(run(&["check", &url]), 2, "1 verdict acknowledged.");

    let file = scratch.write("back.csv", "acked-restored,acked-clicks,0,5");
    let restore = ["restore", "--from-file", &file, "--quiet-for=0", "--execute", &server, &url];
    assert_says(finish(offsetwatch().env("HOME", scratch.path("home")).args(restore)), 0, "1 group restored");
    cluster.commit("acked-rolled", "acked-orders", &[(0, 0)]);
    exporter.expect(&[
        "kafka_risk g=acked-rolled kind=incident severity=warning == 1",
        "_lag g=acked-restored == 2995",
    ]);
    exporter
        .after_polls(2)
        .assert(&["_incident_open g=acked-restored == absent", "kafka_risk_acknowledged == absent"]);
    assert_eq!(exporter.logged("an acknowledgement has ended")[0]["because"], "things got worse");
    assert_says(ack(&[&url], &["--list"]), 0, "No acknowledgement is in force.");
    for expected in
        ["known incident, until ", "ended: it was taken back", "restore; partition 0 from 3000 to 5"]
    {
        eventually("the timeline", || {
            let text = run(&["timeline", "--all-groups", &url]).1;
            text.contains(expected).then_some(()).ok_or(text)
        });
    }
    let names = || scratch.path("state").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    wait_until("the spool to empty", || names().all(|name| !name.to_string_lossy().starts_with("note-")));
    assert_says(run(&["check", &url.replace("http:", "https:")]), 3, "it does not speak TLS");
    assert_says(run(&["check", &format!("{url}metrics")]), 3, "give --url the address of its status page");
}

#[test]
fn a_command_passes_the_daemons_tls_and_password_or_says_which_is_wrong() {
    let (cluster, files, authority) = (Cluster::shared_kraft(), Scratch::new(), Certificate::authority("CA"));
    cluster.create_topic("asked", 1, &[]);
    cluster.commit("asked", "asked", &[(0, 0)]);
    let ca = format!("--daemon.ca-file={}", files.write("ca.pem", authority.pem()));
    files.write("server.pem", authority.issue("localhost").with_key());
    let config = format!(
        "tls_server_config:\n  cert_file: server.pem\n  key_file: server.pem\n  client_ca_file: ca.pem\n  \
         client_auth_type: RequireAndVerifyClientCert\nbasic_auth_users:\n  ben: {}\n",
        bcrypt::hash("se:cret", 4).unwrap()
    );
    let exporter =
        Exporter::start_on(cluster, "asked", &["--web.config.file", &files.write("web.yml", config)]);
    let by_address = format!("--url=https://{}", exporter.address);
    let (url, plain) = (by_address.replace("127.0.0.1", "localhost"), by_address.replace("https", "http"));
    let certificate =
        format!("--daemon.cert-file={}", files.write("own.p12", authority.issue("ben").pkcs12("store")));
    let password = |text: &str| format!("--daemon.password-file={}", files.write(&text[..2], text));
    let (user, right, wrong) = ("--daemon.username=ben", password("se:cret\r\n"), password("hunter2"));
    let ask = |command: &[&str], flags: &[&str]| {
        let outcome =
            finish(offsetwatch().env("OFFSETWATCH_DAEMON__KEY_PASSWORD", "store").args(command).args(flags));
        assert!(!outcome.1.contains("hunter2") && !outcome.1.contains("se:cret"), "{}", outcome.1);
        outcome
    };
    let all = [&*url, &ca, &certificate, user, &right];
    wait_until("the first poll", || ask(&["check"], &all).1.contains("1 group checked"));
    for (flags, expected) in [
        (&[&*plain][..], "start --url with https://"),
        (&[&url], "its certificate is not trusted"),
        (&[&by_address, &ca], "IP address mismatch"),
        (&[&url, &ca], "check daemon.cert-file"),
        (&[&url, &ca, &certificate], "it needs a user and password"),
        (&[&url, &ca, &certificate, user, &wrong], "it refuses the user or the password"),
        (&[&all[..], &["--cluster=other"]].concat(), "its cluster has no name"),
    ] {
        assert_says(ask(&["check"], flags), 3, expected);
    }
    let plan = ["ack", "--group=asked", "--planned", "--until=in 2h", "--reason=a reset"];
    let (code, text) = ask(&plan, &all);
    assert!(text.contains("by ben: a reset") && text.contains("planned incident: group asked"), "{text}");
    assert_says((code, text), 0, "so a restart undoes this");
    let answer: Value = serde_json::from_str(&ask(&["check", "--format=json"], &all).1).unwrap();
    assert_eq!(answer["status"], "fine");
}
