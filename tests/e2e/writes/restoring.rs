//! Restoring from a file, from another group, from the journal and from what a daemon knows.

use crate::support::*;

#[test]
fn a_backup_that_went_through_a_spreadsheet_is_restored_and_taken_back() {
    let (cluster, odd) = (Cluster::shared_kraft(), "sheet;\"odd\" \x1b");
    let operator = Operator::new(cluster, &[]);
    cluster.create_topic("sheet", 2, &[]);
    (0..2).for_each(|partition| cluster.writer().write("sheet", partition, 100));
    cluster.delete_records("sheet", 1..2, 30);
    let mut request = commit_request("sheet", "sheet", &[(0, 90), (1, 40)]);
    request.topics[0].partitions[0].committed_metadata = Some(text("kept"));
    request.topics[0].partitions[0].committed_leader_epoch = 0;
    cluster.send_commit(6, &request);
    cluster.commit(odd, "sheet", &[(0, 10)]);
    let offsets =
        || [("sheet", 0), ("sheet", 1), (odd, 0)].map(|(group, id)| cluster.committed(group, "sheet", id));
    let before = offsets();

    let saved = "\u{feff}Group;Topic;Partition;Offset\r\n;;;\r\nsheet;sheet;0;20\r\nsheet ;sheet;1;25\r\n\r\n\"sheet;\"\"odd\"\" \x1b\";sheet;0;70\r\n";
    let restore = ["restore", "--from-file", &operator.home.write("saved.csv", saved)];
    let plan = [
        "Plan: restore 2 groups",
        "topic sheet: replays 80 records; leaves 150 records to read; retention has taken 5",
        "partition 0: 90 -> 20\n",
        "partition 1: 40 -> 30, in place of 25: the log now starts at 30",
        r#"group $'sheet;"odd" \x1b'"#,
        "topic sheet: skips 60 records",
    ];
    operator.run(&restore).assert(0, &plan);
    assert_eq!(offsets(), before);
    let restored = operator.execute(&restore);
    restored.assert(0, &plan).assert(0, &[".local/state/offsetwatch/journal/", "2 groups restored."]);
    assert_eq!(offsets(), [(20, -1, "kept".into()), (30, -1, "".into()), (70, -1, "".into())]);
    operator.execute(&restore).assert(0, &["There is nothing to write."]);

    let undone = operator.execute(&["restore", &restored.undo()]);
    undone.assert(0, &["to undo the restore of", "2 groups restored."]);
    assert_eq!(offsets(), before);

    let copied = operator.execute(&["restore", "--group=sheet", "--to-group=sheet-copy"]);
    copied.assert(0, &["to the offsets of group sheet", "no offset -> 90"]);
    assert_eq!((cluster.committed("sheet-copy", "sheet", 0), offsets()), (before[0].clone(), before));
    operator.execute(&["restore", &copied.undo()]).assert(0, &["had no offset before in 2 partitions"]);

    // Taking a hold back moves nothing, also where a consumer has been since.
    let held = operator.execute(&["hold", "--group=sheet"]);
    cluster.commit("sheet", "sheet", &[(0, 95)]);
    operator.execute(&["restore", &held.undo()]).assert(0, &["release   group sheet: 1 partition"]);
    assert_eq!(cluster.committed("sheet", "sheet", 0).0, 95);

    // The same numbers are other records now.
    cluster.delete_topic("sheet");
    cluster.create_topic("sheet", 2, &[]);
    cluster.writer().write("sheet", 0, 100);
    let recreated = operator.run(&["restore", &undone.undo(), "--group=sheet"]);
    recreated.assert(0, &["-> 0, in place of 20: the topic has been created again"]);
}

#[test]
fn a_wrong_reset_is_undone_from_another_machine() {
    let (cluster, scratch) = (Cluster::shared_kraft(), Scratch::new());
    cluster.create_topic("oops", 2, &[]);
    (0..2).for_each(|partition| cluster.writer().write("oops", partition, 3000));
    for group in ["oops-back", "oops-ahead"] {
        cluster.join(group, "classic", &["oops"]).commit("oops", &[(0, 1200), (1, 1300)]);
    }
    let exporter = Exporter::start_on(
        cluster,
        "oops",
        &[NOTES, &format!("--state.dir={}", scratch.path("state").display())],
    );
    let operator = Operator::of(&exporter, cluster, &[]);
    exporter.expect(&["_lag_sum g=oops-back == 3500", "_lag_sum g=oops-ahead == 3500"]);
    wait_until("a sample", || operator.run(&["offsets", "--group=oops-ahead", "--at=now"]).code == 0);
    operator
        .execute(&["restore", "--group=oops-back", "--before-incident"])
        .assert(1, &["no incident is known"]);
    let then = format!("--at={}", humantime::format_rfc3339_millis(std::time::SystemTime::now()));

    cluster.commit("oops-back", "oops", &[(0, 0), (1, 0)]);
    cluster.commit("oops-ahead", "oops", &[(0, 3000), (1, 3000)]);
    exporter.expect(&[
        "_incident_open g=oops-back kind=rewound == 1",
        "_incident_open g=oops-ahead kind=skipped == 1",
    ]);
    operator
        .execute(&["restore", "--group=oops-ahead", "--at=3h ago"])
        .assert(1, &["history", "Nothing was written"]);
    let elsewhere = Operator::of(&exporter, Cluster::shared_zookeeper(), &[]);
    elsewhere
        .execute(&["restore", "--group=oops-ahead", &then])
        .assert(1, &["those offsets are of the cluster with id"]);
    operator
        .execute(&["restore", "--group=oops-ahead", "--group=oops-typo", &then])
        .assert(1, &["oops-typo", "Nothing was written"]);

    let back = operator.execute(&["restore", "--group=oops-back", "--before-incident"]);
    back.assert(
        0,
        &["before the incident of", "skips 2,500 records", "0 -> 1200", "0 -> 1300", "1 group restored."],
    );
    let ahead = operator.execute(&["restore", "--group=oops-ahead", &then]);
    ahead.assert(0, &[" UTC, from samples at most", "replays 3,500 records", "1 group restored."]);
    exporter.expect(&["_lag_sum g=oops-back == 3500", "_lag_sum g=oops-ahead == 3500"]);
    exporter.after_polls(2).assert(&[
        "_incident_open g=oops-back kind=rewound == 0",
        "_incident_open g=oops-back kind=skipped == absent",
        "_incident_open g=oops-ahead kind=skipped == 0",
        "_incident_open g=oops-ahead kind=rewound == absent",
    ]);
}

#[test]
fn offsets_in_zookeeper_are_restored_and_taken_back() {
    let cluster = Cluster::shared_zookeeper();
    cluster.create_topic("znodes", 2, &[]);
    (0..2).for_each(|partition| cluster.writer().write("znodes", partition, 100));
    let znodes = Znodes::connect(&cluster.zookeeper());
    let set = |partition: u8, offset| {
        znodes.set(&format!("/restore/consumers/znodes a/offsets/znodes/{partition}"), offset)
    };
    [0, 1].into_iter().for_each(|partition| set(partition, "90"));
    let operator = Operator::new(cluster, &[&format!("--zookeeper.server={}/restore", cluster.zookeeper())]);
    let offsets =
        |group| operator.command(&["offsets", "--format=zkcli", "--group", group]).output().unwrap().stdout;
    let backup = offsets("znodes a");
    set(1, "5");
    let spoiled = offsets("znodes a");

    let restore = ["restore", "--from-file", &operator.home.write("backup", &backup)];
    Operator::new(cluster, &[]).execute(&restore).assert(1, &["give --zookeeper.server"]);
    let restored = operator.execute(&restore);
    restored.assert(0, &["group 'znodes a' (in ZooKeeper): 1 partition", "5 -> 90", "1 group restored."]);
    assert_eq!(offsets("znodes a"), backup);
    operator
        .execute(&["restore", "--group=znodes a", "--to-group=znodes b"])
        .assert(0, &["1 group restored."]);
    assert_eq!(
        offsets("znodes b"),
        String::from_utf8(backup).unwrap().replace("znodes a", "znodes b").as_bytes()
    );
    operator.execute(&["restore", &restored.undo()]).assert(0, &["90 -> 5"]);
    assert_eq!(offsets("znodes a"), spoiled);

    let csv = ["restore", "--group=znodes a", "--from-file", &operator.home.write("one.csv", "znodes,0,1")];
    operator.run(&csv).assert(0, &["(in ZooKeeper)", "90 -> 1"]);
    cluster.commit("znodes a", "znodes", &[(0, 3)]);
    operator.execute(&csv).assert(1, &["in both Kafka and ZooKeeper; choose with --storage"]);
    znodes.set_ephemeral("/restore/consumers/znodes a/ids/one", "{}");
    operator.execute(&[&csv[..], &["--storage=zookeeper"]].concat()).assert(1, &["it has 1 member"]);
    assert_eq!(offsets("znodes a"), spoiled);
}
