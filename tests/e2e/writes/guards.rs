//! What must never be written, and what must never pass for success. A proxy sees every request.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::ApiKey;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;

use crate::permissions::{AUTHORIZER, GROUP, READ, TOPIC};
use crate::support::*;

struct Stage {
    cluster: Arc<Cluster>,
    proxy: Proxy,
    operator: Operator,
}

/// One broker serves all of these, in turn, since each counts the requests.
#[test]
fn only_what_is_asked_for_and_safe_is_written() {
    let port = free_port();
    let advertised = format!("advertised.listeners=PLAINTEXT://127.0.0.1:{port}");
    let cluster = Arc::new(Cluster::stopped(KRAFT, 1, &[AUTHORIZER[0], AUTHORIZER[1], &advertised]));
    let proxy = Proxy::start(port, cluster.address(0));
    cluster.start_all();
    for topic in ["t", "closed"] {
        cluster.create_topic(topic, 2, &[]);
        (0..2).for_each(|partition| cluster.writer().write(topic, partition, 100));
    }
    let stage = &Stage { operator: Operator::at(&format!("127.0.0.1:{port}"), &[]), cluster, proxy };
    a_new_cluster_gets_its_offsets_topic_only_from_a_write(stage);
    nothing_but_execute_sends_a_request_that_writes(stage);
    bad_input_writes_nothing(stage);
    a_client_without_membership_is_noticed(stage);
    a_commit_that_ours_replaces_is_put_back(stage);
    a_hold_that_is_not_kept_is_no_success(stage);
    a_write_whose_reply_is_lost_is_read_and_not_repeated(stage);
    a_run_that_is_cut_off_can_be_undone_or_finished(stage);
}

fn a_new_cluster_gets_its_offsets_topic_only_from_a_write(Stage { cluster, operator, .. }: &Stage) {
    let restore = ["restore", "--from-file", &operator.home.write("first.csv", "first,t,0,7")];
    operator.run(&restore).assert(0, &["partition 0: no offset -> 7", "add --execute"]);
    assert_eq!(cluster.leaders("__consumer_offsets"), []);
    operator.execute(&restore).assert(0, &["1 group restored."]);
    assert_eq!(cluster.committed("first", "t", 0).0, 7);
}

fn nothing_but_execute_sends_a_request_that_writes(Stage { cluster, proxy, operator }: &Stage) {
    use ApiKey::*;
    let member = RawMember::join(cluster, "idle", "consumer", &subscription("t"), &[]);
    member.commit_offsets("t", &[(0, 5), (1, 5)], 20 * 365 * 86_400_000);
    member.leave();
    let earlier = proxy.apis().len();
    let exporter = Exporter::spawn(&mut operator.command(&["--poll.check-markers"]));
    exporter.expect(&["_lag_sum g=idle == 190", "_offset_expiry_info g=idle basis=exact == 1"]);
    operator.run(&["check"]).assert(0, &["2 groups checked"]);
    operator.run(&["offsets", "--all-groups"]).assert(0, &["idle,t,0,5"]);
    operator.run(&["hold", "--all-groups"]).assert(0, &["hold 1 group", "add --execute"]);
    operator.run(&["release", "--all-groups"]).assert(0, &["release 1 group", "joined", "add --execute"]);
    operator.run(&["restore", "--group=first", "--to-group=idle"]).assert(0, &["5 -> 7", "add --execute"]);
    operator.run(&["doctor", "--writes"]).assert(0, &["ok    Read on groups", "Nothing failed"]);
    exporter.after_polls(2);

    // The heartbeat is of a member that does not exist. librdkafka looks for a coordinator that it never uses.
    let reading = [
        Metadata,
        ListOffsets,
        Fetch,
        ListGroups,
        DescribeGroups,
        OffsetFetch,
        DescribeConfigs,
        DescribeLogDirs,
        ListPartitionReassignments,
        OffsetForLeaderEpoch,
        FindCoordinator,
        Heartbeat,
    ];
    let sent: BTreeSet<i16> = proxy.apis().split_off(earlier).into_iter().collect();
    assert!(sent.is_subset(&reading.map(|api| api as i16).into()) && sent.len() >= 8, "{sent:?}");
}

fn bad_input_writes_nothing(Stage { cluster, proxy, operator }: &Stage) {
    for group in ["good", "denied", "half", "pending"] {
        cluster.commit(group, "t", &[(0, 50), (1, 50)]);
    }
    cluster.commit("half", "closed", &[(0, 50)]);
    cluster.deny(GROUP, "denied", &[READ]);
    cluster.deny(TOPIC, "closed", &[READ]);
    let members = ["classic", "consumer"].map(|protocol| cluster.join(protocol, protocol, &["t"]));
    members.iter().for_each(|member| member.commit("t", &[(0, 50)]));
    let producer = cluster.transactional_writer("tx").0;
    let consumer: BaseConsumer = cluster.client(&["group.id=pending"]).create().unwrap();

    let commits = proxy.commits();
    let refused = |arguments: &[&str], cause: &str| {
        operator.execute(arguments).assert(1, &[cause]);
        assert_eq!(proxy.commits(), commits, "{arguments:?}");
    };
    for (group, cause) in [
        ("classic", "group classic: it has 1 member"),
        ("consumer", "group consumer: it has 1 member"),
        ("typo", "group typo: it has no offsets"),
        ("denied", "group denied: a right is missing; it needs Read on the group"),
        ("half", "group half: a right is missing; it needs Read on topic closed"),
    ] {
        refused(&["hold", "--group=good", "--group", group], cause);
    }
    let denials =
        ["FAIL  Read on groups: denied on \"denied\"", "FAIL  Read on topics: denied on \"closed\""];
    operator.run(&["doctor", "--writes"]).assert(1, &denials);
    refused(&["hold", "--group=good", "--topic=typo"], "there is no topic typo");
    refused(&["hold", "--group-match=^nobody$"], "no group with offsets fits");
    let not_a_directory = format!("--state.dir={}", operator.home.write("file", ""));
    refused(&["hold", "--group=good", &not_a_directory], "cannot be saved");
    for (row, cause) in [
        ("other,t,2,5", "there is no partition 2 of topic t"),
        ("other,typo,0,5", "there is no partition 0 of topic typo"),
        ("other,t,0,101", "offset 101 is past the end of partition 0 of topic t, which is 100"),
        ("other,t,0,1.2E+10", "line 2: the offset \"1.2E+10\" is not a whole number"),
        ("classic,t,0,5", "group classic: it has 1 member"),
        ("denied,t,0,5", "it needs Read on the group"),
    ] {
        refused(
            &["restore", "--from-file", &operator.home.write("bad.csv", format!("good,t,0,5\n{row}"))],
            cause,
        );
    }
    refused(&["restore", "--from-file", &operator.home.write("bad.csv", "t,0,5")], "give one --group");
    refused(&["restore", "--from-file=/dev/zero"], "larger than 64 MiB");
    refused(&["restore", "--undo=../20260101"], "there is no run");
    refused(&["restore", "--all-groups", "--to-group=other"], "--to-group takes the offsets of one group");
    refused(&["restore", "--group=good", "--at=in 2h"], "is in the future");

    // With a pattern the running groups are named, and the rest is held.
    let some = operator.execute(&["hold", "--group-match=^(good|classic)$"]);
    some.assert(1, &["REFUSED   group classic", "held      group good", "1 group held, 1 refused."]);

    producer.begin_transaction().unwrap();
    let (offsets, group) = (offset_list("t", &[(0, 60)]), consumer.group_metadata().unwrap());
    producer.send_offsets_to_transaction(&offsets, &group, PATIENCE).unwrap();
    operator
        .execute(&["hold", "--group=pending", "--no-offsets-log.enabled"])
        .assert(1, &["an open transaction"]);
    producer.commit_transaction(PATIENCE).unwrap();
    assert_eq!(proxy.commits(), commits + 1);
}

fn a_client_without_membership_is_noticed(Stage { cluster, proxy, operator }: &Stage) {
    let (commits, committing) = (proxy.commits(), Arc::clone(cluster));
    let hold = |flag| operator.run(&["hold", "--group=lone", "--execute", "--quiet-for=3s", flag]);
    cluster.commit("lone", "t", &[(0, 1)]);
    let (mut offsets, often) = ((2..100).cycle(), Duration::from_millis(200));
    let moving =
        Background::every(often, move || committing.commit("lone", "t", &[(0, offsets.next().unwrap())]));
    hold("--no-offsets-log.enabled").assert(1, &["watched for 3s", "A client that uses assign()"]);
    drop(moving);
    // Java's client repeats a commit that has not moved.
    let committing = Arc::clone(cluster);
    let repeating = Background::every(often, move || committing.commit("lone", "t", &[(0, 1)]));
    hold("--offsets-log.enabled").assert(1, &["A client that uses assign()"]);
    assert_eq!(proxy.commits(), commits);
    drop(repeating);
    hold("--offsets-log.enabled").assert(0, &["1 group held."]);
}

fn a_commit_that_ours_replaces_is_put_back(Stage { cluster, proxy, operator }: &Stage) {
    // A minute and a half is well within the last three quarters of the retention.
    cluster.send_commit(2, &commit_request("raced", "t", &[(0, 10)]).with_retention_time_ms(90_000));
    let policy = operator
        .home
        .write("policy.toml", "groups = [{match = 'raced', protect = true, stall_after = '1s'}]");
    let commits = proxy.commits();
    proxy.set_for_commits(Some(CommitFault::Delayed));
    let exporter = Exporter::spawn(&mut operator.command(&["--config.file", &policy]));
    wait_until("the hold", || proxy.commits() > commits);
    cluster.commit("raced", "t", &[(0, 20)]);
    proxy.set_for_commits(None);
    exporter.expect(&["offsetwatch_protections_total outcome=yielded == 1", "_current_offset g=raced == 20"]);
    assert_eq!((cluster.committed("raced", "t", 0).0, proxy.commits()), (20, commits + 2));
    exporter.after_polls(2).assert(&[
        "kafka_risk g=raced severity=critical == absent",
        "kafka_risk g=raced kind=incident == absent",
    ]);
}

fn a_hold_that_is_not_kept_is_no_success(Stage { cluster, proxy, operator }: &Stage) {
    cluster.commit("unkept", "t", &[(0, 1)]);
    let hold = |flag| operator.execute(&["hold", "--group=unkept", flag]);
    proxy.set_for_commits(Some(CommitFault::BadVersion));
    hold("--offsets-log.enabled").assert(1, &["FAILED", "refuses the version", "0 groups held, 1 failed"]);
    proxy.set_for_commits(Some(CommitFault::NoRetention));
    hold("--offsets-log.enabled").assert(1, &["FAILED", "ignored the hold", "0 groups held, 1 failed"]);
    hold("--no-offsets-log.enabled").assert(3, &["UNKNOWN", "0 groups held, 1 not confirmed"]);
    proxy.set_for_commits(None);
}

fn a_write_whose_reply_is_lost_is_read_and_not_repeated(Stage { cluster, proxy, operator }: &Stage) {
    cluster.commit("unanswered", "t", &[(0, 1)]);
    let commits = proxy.commits();
    proxy.set_for_commits(Some(CommitFault::NoReply));
    operator.execute(&["hold", "--group=unanswered"]).assert(0, &["1 group held."]);
    proxy.set_for_commits(None);
    assert_eq!(proxy.commits(), commits + 1);
}

fn a_run_that_is_cut_off_can_be_undone_or_finished(Stage { cluster, proxy, operator }: &Stage) {
    let groups: Vec<_> = (100..170).map(|number| format!("many-{number}")).collect();
    groups.iter().for_each(|group| cluster.commit(group, "t", &[(0, 80)]));
    let restored = || groups.iter().filter(|group| cluster.committed(group, "t", 0).0 == 20).count();
    let rows: String = groups.iter().map(|group| format!("{group},t,0,20\n")).collect();
    let restore = ["restore", "--from-file", &operator.home.write("many.csv", rows)];
    let cut_off = |signal| {
        let (limit, log) = (proxy.commits() + 55, Scratch::new());
        proxy.set_for_commits(Some(CommitFault::StuckAfter(limit)));
        let mut command = operator.command(&restore);
        let mut process = Process::spawn(command.args(["--execute", "--quiet-for=0s"]), &log.path("log"));
        wait_until("the run to stick", || proxy.commits() > limit && restored() == 55);
        process.signal(signal);
        let status = eventually("the run to end", || process.exit_status().ok_or(String::new()));
        proxy.set_for_commits(None);
        Printed { code: status.code().unwrap_or(-1), text: process.log() }
    };

    // The id is printed before the first write, so even a run that is killed can be taken back.
    let killed = cut_off(Signal::KILL);
    let id = killed.text.split_once("Run ").unwrap().1.split_once('.').unwrap().0;
    operator.execute(&["restore", "--undo", id]).assert(0, &["55 groups restored."]);
    assert_eq!(restored(), 0);

    cut_off(Signal::INT)
        .assert(1, &["restored  group many-149", "50 groups restored, 20 not finished", "--undo"]);
    operator.execute(&restore).assert(0, &["15 groups restored."]);
    assert_eq!(restored(), 70);
}
