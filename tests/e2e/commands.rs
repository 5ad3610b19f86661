//! `check` and `offsets`.

use serde_json::{Value, json};

use crate::support::*;

struct Run {
    code: i32,
    out: String,
    err: String,
}

fn run(servers: &str, arguments: &[&str]) -> Run {
    let output = offsetwatch().args(arguments).args(["--kafka.server", servers]).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
fn assert_run(run: &Run, code: i32, phrases: &[&str]) {
    let all = format!("{}{}", run.out, run.err);
    let places: Vec<_> = phrases.iter().map(|phrase| all.find(phrase)).collect();
    assert!(
        run.code == code && places.iter().all(Option::is_some) && places.is_sorted(),
        "exit {}, {places:?}:\n{all}",
        run.code
    );
}

#[test]
fn check_lists_the_worst_first_and_answers_for_a_downtime() {
    const HOUR: f64 = 3600.0;
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("look", 1, &["retention.ms=36000000"]);
    let writer = cluster.writer();
    [9.0, 9.0, 6.0, 6.0, 0.0].iter().for_each(|hours| writer.send("look", 0, hours * HOUR));
    writer.flush();
    for (group, offset) in
        [("look-halfway", 2), ("look-b it's\x1b[2J", 0), ("look-fine", 5), ("console-consumer-7", 0)]
    {
        cluster.commit(group, "look", &[(0, offset)]);
    }
    cluster
        .send_commit(2, &commit_request("look-short", "look", &[(0, 5)]).with_retention_time_ms(1_800_000));
    let in_two_days = commit_request("look-a-warning", "look", &[(0, 5)]).with_retention_time_ms(172_800_000);
    cluster.send_commit(2, &in_two_days);
    let check =
        |arguments: &[&str]| run(&cluster.bootstrap(), &[&["check", "--topic=look"], arguments].concat());

    let all = check(&[]);
    let in_order = [
        "CRITICAL  Offsets expire (in 2",
        "offsetwatch hold --group=look-short --execute\n",
        r"group $'look-b it\'s\x1b[2J', topic look",
        "Next: Raise the topic's retention.ms",
        "--entity-name=look --add-config retention.ms=72000000\n",
        "WARNING   Offsets expire",
        "NOTICE    Retention overtakes",
        "group look-halfway",
    ];
    assert_run(&all, 2, &in_order);
    assert!(!all.out.contains(['\x1b']) && !all.out.contains("look-fine"), "{}", all.out);
    assert_run(&check(&["--group=look-a-warning", "--group=look-fine"]), 1, &["2 groups checked: warning."]);
    // No alert fires for it either.
    assert_run(&check(&["--group=look-halfway"]), 0, &["NOTICE    Retention overtakes"]);
    assert_run(&check(&["--group=look-fine"]), 0, &["1 group checked: fine."]);
    assert_run(&check(&["--group=look-typo"]), 3, &["there is no group look-typo"]);

    let json: Value = serde_json::from_str(&check(&["--group=look-short", "--format=json"]).out).unwrap();
    let risk = &json["clusters"][0]["risks"][0];
    assert_eq!(
        json!([json["status"], risk["kind"], risk["group"]]),
        json!(["critical", "expiry", "look-short"])
    );

    let answers = [
        "NO        group look-short: after 2",
        "its offsets may expire",
        "YES       group look-halfway",
        "YES       group look-fine: after 10h",
    ];
    assert_run(&check(&["--downtime=2h"]), 2, &answers);
    assert_run(&check(&["--downtime=9h", "--group=look-fine"]), 0, &["YES"]);
    assert_run(
        &check(&["--downtime=2h", "--group=look-fine", "--no-offsets-log.enabled"]),
        3,
        &["UNKNOWN   group look-fine"],
    );
}

#[test]
fn check_finds_a_stall_in_one_look_or_says_that_it_cannot_tell() {
    let (cluster, scratch) = (Cluster::shared_kraft(), Scratch::new());
    cluster.create_topic("stuck", 1, &[]);
    let writer = cluster.writer();
    (0..10).for_each(|_| writer.send("stuck", 0, 3600.0));
    writer.flush();
    let member = cluster.join("stuck", "classic", &["stuck"]);
    member.commit("stuck", &[(0, 4)]);
    let config = impatient(&scratch);
    Exporter::start_on(cluster, "stuck", &[&config]).expect(&["_progress status=stalled == 1"]);

    let stall = |flags: &[&str]| {
        let (code, risks) = run_check(cluster, &[&["--group=stuck", "--topic=stuck"], flags].concat());
        json!([code, risks.iter().find(|risk| risk["kind"] == "stalled").map(|risk| &risk["severity"])])
    };
    assert_eq!(stall(&[&config]), json!([2, "critical"]));
    // Without the commit's time, the consumer may as well be working through old records.
    assert_eq!(stall(&["--no-offsets-log.enabled"]), json!([3, "unknown"]));
}

#[test]
fn commands_fail_clearly_without_a_cluster_or_with_bad_arguments() {
    let nowhere = format!("127.0.0.1:{}", free_port());
    assert_run(&run(&nowhere, &["check"]), 3, &["UNKNOWN   metadata: no broker answers"]);
    assert_run(&run(&nowhere, &["check", "--downtime=36"]), 3, &["is not a duration"]);
    assert_run(&run(&nowhere, &["check", "--cluster=x"]), 3, &["the settings name no cluster"]);
    assert_run(&run(&nowhere, &["offsets", "--all-groups"]), 1, &["no broker answers"]);
    assert_run(&run(&nowhere, &["offsets"]), 1, &["--all-groups"]);
}

#[test]
fn a_backup_of_all_groups_restores_with_kafkas_tool() {
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("backup", 2, &[]);
    (0..2).for_each(|partition| cluster.writer().write("backup", partition, 10));
    let groups = ["backup-plain", "backup,\"odd\""];
    groups.iter().for_each(|group| cluster.commit(group, "backup", &[(0, 3), (1, 4)]));
    let offsets =
        |arguments: &[&str]| run(&cluster.bootstrap(), &[&["offsets", "--topic=backup"], arguments].concat());
    assert_eq!(offsets(&["--group=backup-plain"]).out, "backup,0,3\nbackup,1,4\n");

    let (backup, scratch) = (offsets(&["--all-groups"]), Scratch::new());
    assert_run(&backup, 0, &["\"backup,\"\"odd\"\"\",backup,0,3\n", "backup-plain,backup,1,4\n"]);
    groups.iter().for_each(|group| cluster.commit(group, "backup", &[(0, 9), (1, 9)]));
    let file = scratch.write("backup.csv", &backup.out);
    let restore =
        ["--reset-offsets", "--execute", "--from-file", &file, "--group", groups[0], "--group", groups[1]];
    cluster.tool("consumer.group.ConsumerGroupCommand", &restore);
    assert_eq!(offsets(&["--all-groups"]).out, backup.out);

    cluster.commit("backup\nbroken", "backup", &[(0, 1)]);
    assert_run(&offsets(&["--all-groups"]), 1, &["backup-plain,backup,0,3", "cannot take that name"]);
    // The restore was a rewind, which __consumer_offsets still shows.
    assert_run(&offsets(&["--group=backup-plain", "--before-incident"]), 0, &["backup,0,9\nbackup,1,9\n"]);
    cluster.commit("backup-calm", "backup", &[(0, 1)]);
    assert_run(&offsets(&["--group=backup-calm", "--before-incident"]), 1, &["no incident is known"]);
}

#[test]
fn zookeepers_shell_undoes_a_rewind_while_the_daemon_runs() {
    let cluster = Cluster::shared_zookeeper();
    cluster.create_topic("undo", 2, &[]);
    (0..2).for_each(|partition| cluster.writer().write("undo", partition, 100));
    let (znodes, scratch) = (Znodes::connect(&cluster.zookeeper()), Scratch::new());
    let set = |partition: u8, offset| {
        znodes.set(&format!("/undo/consumers/undo it/offsets/undo/{partition}"), offset)
    };
    [0, 1].into_iter().for_each(|partition| set(partition, "90"));
    let flags = [
        format!("--zookeeper.server={}/undo", cluster.zookeeper()),
        format!("--state.dir={}", scratch.path("state").display()),
    ];
    let exporter = Exporter::start_on(cluster, "undo", &[&flags[0], &flags[1]]);
    exporter.expect(&["kafka_consumergroupzookeeper_lag_sum == 20"]);
    set(1, "5");
    exporter.expect(&["_incident_open kind=rewound == 1"]);
    exporter.after_polls(1);

    let offsets = |format| {
        run(
            &cluster.bootstrap(),
            &["offsets", "--group=undo it", "--before-incident", format, &flags[0], &flags[1]],
        )
    };
    assert_run(&offsets("--format=csv"), 1, &["use --format=zkcli"]);
    let undo = offsets("--format=zkcli");
    assert_eq!(
        (undo.code, undo.out.as_str()),
        (0, "set \"/undo/consumers/undo it/offsets/undo/1\" 90\n"),
        "{}",
        undo.err
    );
    let mut shell = java(ZOOKEEPER_MODE);
    shell.args(["org.apache.zookeeper.ZooKeeperMain", "-server", &cluster.zookeeper()]);
    assert!(
        shell
            .stdin(std::fs::File::open(scratch.write("undo", undo.out)).unwrap())
            .output()
            .unwrap()
            .status
            .success()
    );
    exporter.expect(&["_incident_open kind=rewound == 0", "kafka_consumergroupzookeeper_lag_sum == 20"]);
}
