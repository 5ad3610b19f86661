//! The status page in headless Chromium, and the JSON behind it.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const HOSTILE: &str = "web <img src=x onerror=\"document.title='run'\">/&name=é#";

/// The page's DOM after its scripts have run for `seconds` of the browser's time.
fn browse(url: &str, seconds: u32) -> String {
    let profile = Scratch::new();
    let mut command = Command::new("chromium");
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--no-proxy-server",
        "--dump-dom",
    ]);
    command.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.args([
        format!("--user-data-dir={}", profile.path("profile").display()),
        format!("--virtual-time-budget={seconds}000"),
    ]);
    let output = command.arg(url).output().expect("chromium; use scripts/test");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    text.split_once(before)
        .and_then(|(_, rest)| rest.split_once(after))
        .unwrap_or_else(|| panic!("no {before} in {text}"))
        .0
}

#[test]
fn the_page_counts_down_draws_partitions_and_keeps_names_as_text() {
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("web", 1, &[]);
    cluster.writer().write("web", 0, 100);
    cluster.delete_records("web", 0..1, 20);
    let member = cluster.join("web-running", "classic", &["web"]);
    member.commit("web", &[(0, 40)]);
    cluster.send_commit(2, &commit_request(HOSTILE, "web", &[(0, 0)]).with_retention_time_ms(1_800_000));
    let exporter = Exporter::start_on(cluster, "web", &[]);
    exporter.expect(&[
        "_incident_open kind=overtaken == 1",
        "_offset_expiry_info rule=explicit basis=exact == 1",
        "_lag g=web-running == 60",
    ]);
    let base = format!("http://{}/", exporter.address);

    let overview = browse(&base, 10);
    assert!(
        overview.contains("<title>Status · offsetwatch</title>") && !overview.contains("<img"),
        "{overview}"
    );
    assert!(
        overview.contains("web &lt;img src=x")
            && overview.find("Lost its place") < overview.find("Offsets expire"),
        "{overview}"
    );
    let countdown = between(&overview, ">Offsets expire</strong>", "</time>");
    let served = between(countdown, "data-at=\"", "\"").parse::<f64>().unwrap()
        - between(&overview, "data-now=\"", "\"").parse::<f64>().unwrap();
    let parts = countdown.rsplit_once(">in ").unwrap().1.split(' ');
    let shown: f64 = parts
        .map(|part| {
            part[..part.len() - 1].parse::<f64>().unwrap() * if part.ends_with('m') { 60.0 } else { 1.0 }
        })
        .sum();
    assert!(
        (8.0..12.0).contains(&(served / 1000.0 - shown)),
        "{served} ms were left, and ten seconds later it shows {shown} s"
    );

    // Following the link is the test that it is encoded.
    let link = between(&overview, "class=\"name\" href=\"", "\"");
    let (status, page) = exporter.get(&format!("/{link}"));
    assert!(
        status == 200
            && page.contains(r#"<rect class="lost" x="0.00%" width="20.00%""#)
            && page.contains("carries its own expiry time"),
        "{page}"
    );
    let page = browse(&format!("{base}group?name=web-running"), 1);
    assert!(
        page.contains(r#"<rect class="unread" x="25.00%" width="75.00%""#)
            && page.contains("<bdi>rdkafka</bdi>"),
        "{page}"
    );

    let api =
        |path: &str| serde_json::from_str::<Value>(&exporter.get(&format!("/api/v1/{path}")).1).unwrap();
    let partition = &api("group?name=web-running")["topics"][0]["partitions"][0];
    let facts = ["start", "commit", "end", "lag", "owner"].map(|field| &partition[field]);
    assert_eq!(json!(facts), json!([20, 40, 100, 60, { "client_id": "rdkafka", "host": "127.0.0.1" }]));
    assert_eq!(
        json!([api("groups")["total"], api("groups?search=RUNN")["total"], api("groups?page=2")["items"]]),
        json!([2, 1, []])
    );
    assert_eq!(
        json!([api("risks")["items"][0]["group"], api("incidents")["items"][0]["offsets"]]),
        json!([HOSTILE, 20])
    );
    assert_eq!(
        json!([api("clusters")["items"][0]["up"], api("hazards")["items"][0]["check"]]),
        json!([true, "offsets_topic_replication_low"])
    );
    for (path, status) in [
        ("/api/v1/group?name=x", 404),
        ("/api/v1/risks?cluster=x", 404),
        ("/group?name=x", 404),
        ("/api/v1/groups?page=x", 400),
    ] {
        assert_eq!(exporter.get(path).0, status, "{path}");
    }
}
