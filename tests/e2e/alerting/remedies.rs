//! The commands that the runbooks, the verdicts and `hold` give, pasted into a shell.
//!
//! That a hold outlasts the broker's sweep is shown in `writes/holding.rs`.

use super::runbook::{self, Terminal};
use crate::support::*;

const SAVE: &str = "docs/runbooks/expiry.md#save-the-offsets";
const HOLD: &str = "docs/runbooks/expiry.md#hold-the-offsets";
const RELEASE: &str = "docs/runbooks/expiry.md#held";
const GIVE_UP_TOPIC: &str = "docs/runbooks/expiry.md#kafkaoffsetsunsubscribed";
const RAISE: &str = "docs/runbooks/expiry.md#raise-the-retention";
const SKIP_RECORD: &str = "docs/runbooks/consumers.md#kafkaconsumerstalled";
const ACKNOWLEDGE: &str = "docs/runbooks/README.md#acknowledge";
const RETIRE: &str = "docs/runbooks/README.md#retire-a-group";

const HOUR: f64 = 3600.0;

#[test]
fn a_group_is_saved_acknowledged_held_moved_released_and_retired() {
    const GROUP: &str = "typed it's";
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("typed", 1, &[]);
    cluster.writer().write("typed", 0, 4200);
    let terminal = Terminal::new(cluster);
    let exporter = Exporter::start_on(cluster, "typed", &["--state.dir", &terminal.state_dir()]);
    let paste = |link: &str| terminal.paste(&runbook::code(link), GROUP, "typed");
    let member = RawMember::join(cluster, GROUP, "consumer", &subscription("typed"), &[]);
    member.commit("typed", 3_600_000);
    member.leave();
    exporter.expect(&["kafka_risk kind=expiry severity=critical == 1"]);

    assert_eq!(terminal.paste(&(runbook::code(SAVE) + "cat saved.csv"), GROUP, "typed"), "typed,0,1\n");
    paste(ACKNOWLEDGE);
    exporter.expect(&["kafka_risk_acknowledged kind=expiry == 1"]);
    paste(HOLD);
    exporter.expect(&[
        "kafka_risk kind=held == 1",
        "kafka_risk kind=expiry == absent",
        "_current_offset == 1",
    ]);
    paste(SKIP_RECORD);
    exporter.expect(&["_current_offset == 4113", "kafka_risk kind=held == 1"]);
    paste(RELEASE);
    exporter.expect(&["kafka_risk kind=held == absent", "_offset_expiry_info rule=empty_since == 1"]);
    assert!(paste(RETIRE).contains("retired: group"));
    exporter.after_polls(2).assert(&["_current_offset == 4113", "_incident_open == absent"]);
}

on_versions! {
    the_printed_retention_saves_the_records:
    retention_on_4_4(KRAFT);
    retention_on_3_9(ZOOKEEPER_MODE),
    retention_on_1_1("1.1.1"),
}

fn the_printed_retention_saves_the_records(version: &'static str) {
    let own = (version != KRAFT).then(|| Cluster::start(version, 1, &[]));
    let cluster = own.as_ref().unwrap_or_else(|| Cluster::shared_kraft());
    let (terminal, operator) = (Terminal::new(cluster), Operator::new(cluster, &[]));
    cluster.create_topic("aging", 2, &["retention.ms=36000000", "retention.bytes=300000"]);
    cluster.create_topic("aging-slowly", 1, &[]);
    let writer = cluster.writer();
    for (partition, hours) in [(0, 9.0), (0, 6.0), (0, 1.0), (1, 9.5), (1, 2.0)] {
        (0..500).for_each(|_| writer.send("aging", partition, hours * HOUR));
        writer.flush();
    }
    cluster.commit("aging-a", "aging", &[(0, 1000), (1, 500)]);
    cluster.commit("aging-a", "aging-slowly", &[(0, 0)]);
    cluster.commit("aging-b", "aging", &[(0, 500), (1, 1000)]);
    cluster.commit("aging-late", "aging", &[(0, 0)]);
    let paste_from = |printed: &Printed| {
        let command = printed.text.lines().find(|line| line.contains("kafka-configs.sh")).unwrap();
        terminal.paste(command, "", "");
    };
    let until = |arguments: &[&str], phrase: &str| {
        eventually(phrase, || {
            Some(operator.run(arguments)).filter(|run| run.text.contains(phrase)).ok_or("".into())
        })
    };

    let late = ["check", "--group=aging-late"];
    paste_from(operator.run(&late).assert(2, &["Retention overtakes", "retention.ms=72000000\n"]));
    let hold = ["hold", "--group=aging-a", "--group=aging-b", "--downtime=2d"];
    until(&hold, "from 20h");
    assert!(!operator.run(&late).text.contains("CRITICAL  Retention overtakes"));

    // 1,500 records of about 112 bytes in 9 hours, and 1,000 in 9.5.
    let held = operator.execute(&hold);
    let advice = [
        "2 groups held.",
        "For a stop of 2d from now",
        "topic aging: raise retention.ms from 20h to 2d 7h, and retention.bytes from 293.0 KiB to 2.0 MiB",
        "The oldest unread record is up to 6h",
        "KiB a day.",
        "retention.ms=198000000,retention.bytes=2097152\n",
        "topic aging-slowly: the retention is enough",
    ];
    let more = held.assert(0, &advice).text.split_once("That takes about ").unwrap().1.split_once(" MiB");
    let bytes_an_hour = 112.0 * (1500.0 / 9.0 + 1000.0 / 9.5);
    let expected = (55.0 * bytes_an_hour - 300_000.0 - 20.0 * 112.0 * 1000.0 / 9.5) / f64::from(1 << 20);
    assert!((more.unwrap().0.parse::<f64>().unwrap() - expected).abs() < 0.1, "{more:?} for {expected}");
    paste_from(&held);
    until(&hold, "topics aging, aging-slowly: the retention is enough");
    operator
        .run(&["check", "--group=aging-b", "--downtime=2d"])
        .assert(0, &["YES       group aging-b: after 2d"]);
}

fn deadline(exporter: &Exporter, group: &str, rule: &str) -> f64 {
    let scrape = exporter.expect(&[&format!("_offset_expiry_info g={group} rule={rule} basis=exact == 1")]);
    scrape.value(&format!("_offset_expiry_timestamp_seconds g={group}"))
}

#[test]
fn a_dropped_topic_is_subscribed_to_again_or_given_up() {
    let cluster = Cluster::shared_expiring(KRAFT);
    for topic in ["dropped", "dropped-not"] {
        cluster.create_topic(topic, 1, &[]);
        cluster.writer().write(topic, 0, 3);
    }
    let exporter = Exporter::start_on(cluster, "dropped", &[]);
    // The twin is staged later, so a sweep that takes its offset has been over the other's deadline.
    let members = ["dropped-back", "dropped-twin", "dropped-for-good"].map(|group| {
        let member = cluster.join(group, "classic", &["dropped-not"]);
        member.commit("dropped", &[(0, 1)]);
        member
    });
    let tombstones = cluster.watch_tombstones();
    exporter.expect(&["_offset_expiry_info g=dropped-back t=dropped rule=unsubscribed == 1"]);
    members[0].subscribe(&["dropped-not", "dropped"]);
    Terminal::new(cluster).paste(&runbook::code(GIVE_UP_TOPIC), "dropped-for-good", "dropped");
    assert_eq!(cluster.committed("dropped-for-good", "dropped", 0).0, -1);

    wait_until("the twin's loss", || tombstones.time("dropped-twin", "dropped").is_some());
    assert_eq!(tombstones.time("dropped-back", "dropped"), None);
    // The rules rely on this to page nobody for an abandoned topic.
    exporter.expect(&["_incident_open g=dropped-twin t=dropped kind=expired == 0"]);
}

#[test]
#[ignore = "run by scripts/test-matrix"]
fn raising_the_retention_moves_every_deadline_but_the_explicit() {
    // The broker takes the setting from a file that the test can change.
    let scratch = Scratch::new();
    let file = scratch.write("retention.properties", "offsets.retention.minutes=2");
    let settings = [
        "config.providers=file",
        "config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider",
        &format!("offsets.retention.minutes=${{file:{file}:offsets.retention.minutes}}"),
    ];
    let cluster = &Cluster::start(KRAFT, 1, &settings);
    cluster.create_topic("t", 1, &[]);
    cluster.writer().write("t", 0, 3);
    let exporter = &Exporter::start(cluster, &[]);
    cluster.commit("assign", "t", &[(0, 1)]);
    cluster.join("new", "consumer", &["t"]).commit("t", &[(0, 1)]);
    for (group, retention) in [("classic", -1), ("own", 120_000)] {
        let member = RawMember::join(cluster, group, "consumer", &subscription("t"), &[]);
        member.commit("t", retention);
        member.leave();
    }
    let due = deadline(exporter, "own", "explicit");
    assert!(
        deadline(exporter, "classic", "empty_since") <= due
            && deadline(exporter, "new", "last_commit") <= due
    );

    scratch.write("retention.properties", runbook::code(RAISE));
    cluster.stop_broker(0);
    cluster.start_broker(0);
    let tombstones = cluster.watch_tombstones();
    wait_for_clock(due);
    wait_until("the explicit deadline", || tombstones.time("own", "t").is_some());
    for group in ["classic", "new", "assign"] {
        assert_eq!(tombstones.time(group, "t"), None, "{group}");
        exporter.expect(&[&format!("_offset_expiry_timestamp_seconds g={group} > {}", due + 86_400.0)]);
    }
}
