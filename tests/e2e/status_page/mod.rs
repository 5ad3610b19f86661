//! The status page of a real daemon, in Chromium. This stages the cluster, and `tour.js` is the person on call.

use std::process::Command;

use serde_json::{Value, json};

use crate::alerting::runbook::Terminal;
use crate::support::*;

const HOSTILE: &str = "two  spaces <img src=x onerror=\"document.title='run'\"> $(echo no) &name=é#";
const SETTINGS: &str = "thresholds = {rewind_page_offsets = 100, rewind_page_seconds = 0}";
const LOGIN: (&str, &str) = ("Authorization", "Basic YW5uOnNlY3JldA==");

fn api(exporter: &Exporter, path: &str) -> (u16, Value) {
    let answer = http_get(&format!("http://{}/api/v1/{path}", exporter.address), &[LOGIN]).unwrap();
    (answer.status().as_u16(), serde_json::from_slice(answer.body()).unwrap_or_default())
}

/// Waits until the history has the group's commit on partition 0 of `orders`.
fn sampled(exporter: &Exporter, group: &str, offset: i64) {
    wait_until("a sample", || {
        let (_, then) = api(exporter, &format!("offsets?group={group}&at={}", now() - 1.5));
        then["items"][0]["partitions"][0]["offset"] == offset
    });
}

/// Does what the tour asks for next.
fn when_asked(tour: &mut Process, request: &str, act: impl FnOnce()) {
    // Each step of the tour has a time limit of its own.
    while !tour.log().contains(&format!("please {request}\n")) {
        tour.assert_running();
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    act();
    tour.say("done");
}

#[test]
fn an_incident_is_solved_in_a_browser() {
    let (cluster, files) = (Cluster::start(KRAFT, 1, &[]), Scratch::new());
    cluster.create_topic("orders", 2, &[]);
    cluster.create_topic("clicks", 1, &["retention.ms=3600000"]);
    cluster.create_topic("purged", 1, &[]);
    let writer = cluster.writer();
    (0..100).for_each(|_| writer.send("clicks", 0, 3000.0));
    (0..2).for_each(|partition| writer.write("orders", partition, 900));
    writer.write("purged", 0, 100);
    cluster.delete_records("purged", 0..1, 20);
    for (topic, offsets) in [("orders", &[(0, 10), (1, 10)][..]), ("purged", &[(0, 50)])] {
        cluster.send_commit(2, &commit_request(HOSTILE, topic, offsets).with_retention_time_ms(1_800_000));
    }
    cluster.commit("analytics", "clicks", &[(0, 10)]);
    cluster.commit("overtaken", "purged", &[(0, 5)]);
    let (running, leaving) =
        (cluster.join("checkout", "classic", &["purged"]), cluster.join("search", "classic", &["orders"]));
    running.commit("purged", &[(0, 40)]);
    leaving.commit("orders", &[(0, 500), (1, 500)]);

    let users = format!("basic_auth_users:\n  ann: {}\n", bcrypt::hash("secret", 4).unwrap());
    let exporter = Exporter::start(
        &cluster,
        &[
            &format!("--config.file={}", files.write("config.toml", SETTINGS)),
            &format!("--web.config.file={}", files.write("web.yml", users)),
            &format!("--state.dir={}", files.path("state").display()),
            "--cluster.name=eu",
            "--history.interval=500ms",
            "--poll.config-interval=1s",
        ],
    );
    sampled(&exporter, "search", 500);
    leaving.commit("orders", &[(0, 800), (1, 700)]);
    drop(leaving);
    sampled(&exporter, "search", 800);
    cluster.commit("search", "orders", &[(0, 100), (1, 50)]);
    sampled(&exporter, "search", 100);

    let partition = &api(&exporter, "group?name=checkout").1["topics"][0]["partitions"][0];
    let facts = ["start", "commit", "end", "lag", "owner"].map(|field| &partition[field]);
    assert_eq!(json!(facts), json!([20, 40, 100, 60, { "client_id": "rdkafka", "host": "127.0.0.1" }]));
    let groups = |query: &str, field: &str| api(&exporter, &format!("groups?{query}")).1[field].clone();
    assert_eq!(
        json!([groups("", "total"), groups("search=CHECK", "total"), groups("page=2", "items")]),
        json!([5, 1, []])
    );
    assert_eq!(
        ["group?name=x", "risks?cluster=x", "groups?page=x"].map(|path| api(&exporter, path).0),
        [404, 404, 400]
    );

    let terminal = Terminal::new(&cluster);
    let mut command = Command::new("node");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/status_page/tour.js"));
    command.envs([
        ("DAEMON", exporter.address.as_str()),
        ("HOSTILE", HOSTILE),
        ("SHELL_PATH", &terminal.path()),
    ]);
    command.env("TMPDIR", files.path(""));
    let tour = &mut Process::spawn(&mut command, &files.path("tour.log"));
    when_asked(tour, "commit", || running.commit("purged", &[(0, 90)]));
    when_asked(tour, "check the restore", || {
        assert_eq!([0, 1].map(|id| cluster.committed("search", "orders", id).0), [800, 700]);
    });
    when_asked(tour, "kill the broker", || {
        drop(running);
        cluster.kill_broker(0);
    });
    when_asked(tour, "freeze the daemon", || exporter.process.signal(Signal::STOP));
    when_asked(tour, "thaw the daemon", || exporter.process.signal(Signal::CONT));
    when_asked(tour, "kill the daemon", || exporter.process.signal(Signal::KILL));
    let status = eventually("the tour to end", || tour.exit_status().ok_or(tour.log()));
    assert!(status.success(), "{}", tour.log());
}
