//! One broker's failure costs only its own series, and a whole cluster's costs nothing afterwards.

use std::time::Duration;

use kafka_protocol::messages::{ListGroupsRequest, OffsetFetchRequest};

use super::witness::Witness;
use crate::support::*;

const SEED: u64 = 20_261_225;
/// The tail reconnects by its own back-off, of up to three seconds.
const POLL_INTERVAL: &str = "--poll.interval=3s";

/// Waits until every replica is in sync and every coordinator has loaded its groups.
fn wait_for_recovery(cluster: &Cluster, groups: &[&str]) {
    eventually("the cluster to recover", || {
        for id in cluster.running() {
            let topics = cluster.metadata_from(id)?.topics;
            let mut partitions = topics.iter().flat_map(|topic| &topic.partitions);
            if topics.is_empty()
                || partitions.any(|one| one.leader_id.0 < 0 || one.isr_nodes.len() < one.replica_nodes.len())
            {
                return Err(format!("{topics:?}"));
            }
            check(call(&cluster.address(id), 0, &ListGroupsRequest::default())?.error_code)?;
        }
        groups.iter().try_for_each(|group| {
            let request = OffsetFetchRequest::default().with_group_id(text(group)).with_topics(None);
            check(call(&cluster.coordinator_of(group)?, 2, &request)?.error_code)
        })
    });
}

#[test]
fn one_broker_of_three_spoils_its_replies_freezes_dies_and_comes_back_elsewhere() {
    let cluster = Cluster::stopped(KRAFT, 3, &[]);
    let behind_a_proxy = || {
        let port = free_port();
        cluster.configure(2, &format!("advertised.listeners=PLAINTEXT://127.0.0.1:{port}"));
        (Proxy::start(port, cluster.address(2)), format!("127.0.0.1:{port}"))
    };
    let (proxy, address) = behind_a_proxy();
    cluster.start_all();
    cluster.create_topic_on("safe", &[&[0, 1, 2], &[1, 2, 0]], &["min.insync.replicas=3"]);
    cluster.create_topic_on("single", &[&[0], &[2]], &[]);
    let writer = cluster.writer();
    for topic in ["safe", "single"] {
        (0..2).for_each(|partition| writer.write(topic, partition, 10));
    }
    let on_broker = |address: &str| {
        (0..)
            .map(|n| format!("g{n}"))
            .find(|name| eventually("a coordinator", || cluster.coordinator_of(name)) == address)
    };
    let (near, far) = (on_broker(&cluster.address(0)).unwrap(), on_broker(&address).unwrap());
    for group in [&near, &far] {
        ["safe", "single"].iter().for_each(|topic| cluster.commit(group, topic, &[(0, 4), (1, 4)]));
    }
    stage_what_will_be_left(&cluster);
    let exporter = Exporter::start(&cluster, &["--kafka.timeout=4s", POLL_INTERVAL]);
    let healthy = [
        &format!("_lag_sum g={near} t=single == 12"),
        &format!("_lag_sum g={far} t=safe == 12"),
        &format!("_offset_expiry_info g={far} t=safe basis=exact == 1"),
        "kafka_topic_partition_under_min_isr t=safe p=0 == 0",
        "kafka_topic_partition_replica_out_of_sync == absent",
        "offsetwatch_source_up source=offsets_log == 1",
        "_unknown_partitions == absent",
    ];
    let always = vec![
        "offsetwatch_up == 1".into(),
        "kafka_topic_partition_current_offset t=single p=0 == 10".into(),
        format!("_lag g={near} t=single p=0 == 6"),
        format!("_offset_expiry_timestamp_seconds g={far} t=safe > 0"),
    ];
    let witness = Witness::start(&exporter, &exporter.expect(&healthy), always);

    let mut random = fastrand::Rng::with_seed(SEED);
    let mut faults = [
        Fault::Slow(Duration::from_secs(5)),
        Fault::CutShort(random.f64()),
        Fault::Garbage(random.f64() / 2.0),
        Fault::Oversized,
        Fault::MaximalCount,
    ];
    random.shuffle(&mut faults);
    for fault in faults {
        let errors = exporter.scrape().sum("offsetwatch_request_errors_total");
        proxy.set(Some(fault));
        let spoilt = exporter
            .expect(&[&format!("_lag g={near} t=single p=1 == absent"), &format!("_lag g={far} == absent")]);
        assert!(spoilt.sum("offsetwatch_request_errors_total") > errors, "{fault:?}");
        proxy.set(None);
        witness.assert_recovered(&exporter, &format!("{fault:?}"));
    }

    // Until it is fenced, the frozen broker is still in the metadata.
    cluster.signal_broker(2, Signal::STOP);
    exporter.expect(&[
        "offsetwatch_up == 1",
        "offsetwatch_source_up source=log_offsets == 0",
        &format!("_lag_sum g={near} t=safe == 12"),
        &format!("_lag g={near} t=single p=0 == 6"),
        &format!("_lag g={near} t=single p=1 == absent"),
        &format!("_lag_sum g={near} t=single == absent"),
        &format!("_offset_expiry_timestamp_seconds g={far} t=safe > 0"),
    ]);

    // Its groups move to another coordinator.
    cluster.kill_broker(2);
    exporter.expect(&[
        "kafka_topic_partition_in_sync_replica t=safe p=0 == 2",
        "kafka_topic_partition_replicas t=safe p=0 == 3",
        "kafka_topic_partition_under_replicated_partition t=safe p=0 == 1",
        "kafka_topic_partition_under_min_isr t=safe p=0 == 1",
        "kafka_topic_partition_replica_out_of_sync t=safe p=0 broker=2 == 1",
        "kafka_topic_partition_offline t=single p=1 == 1",
        "kafka_topic_partition_leader t=single p=1 == absent",
        "kafka_topic_partition_leader_is_preferred t=single p=1 == 0",
        "kafka_topic_partition_current_offset t=single p=1 == absent",
        &format!("_current_offset g={near} t=single p=1 == 4"),
        &format!("_unknown_partitions g={near} t=single value=lag reason=no_leader == 1"),
        &format!("_offset_below_log_start g={near} t=single == absent"),
        &format!("_lag_sum g={far} t=safe == 12"),
    ]);
    judge_what_is_left(&cluster);

    drop(proxy);
    let (_proxy, address) = behind_a_proxy();
    cluster.start_broker(2);
    wait_for_recovery(&cluster, &[&near, &far]);
    witness.assert_recovered(&exporter, "the broker's absence");
    exporter.expect(&healthy).assert(&[&format!("kafka_broker_info id=2 address={address} == 1")]);
}

/// A group that is close to retention beside a partition on broker 2, and one that needs broker 0 only.
fn stage_what_will_be_left(cluster: &Cluster) {
    cluster.create_topic_on("edge", &[&[0], &[2]], &["retention.ms=36000000"]);
    cluster.create_topic("apart", 1, &[]);
    let writer = cluster.writer();
    (0..10).for_each(|_| writer.send("edge", 0, 9.0 * 3600.0));
    writer.write("edge", 1, 10);
    cluster.commit("edge", "edge", &[(0, 4), (1, 4)]);
    cluster.commit("apart", "apart", &[(0, 0)]);
}

/// Without broker 2. The exporter is new, so it has no earlier verdict to hold on to.
fn judge_what_is_left(cluster: &Cluster) {
    let scratch = Scratch::new();
    let exporter = Exporter::start(cluster, &[&impatient(&scratch)]);
    exporter.expect(&[
        "_lag g=edge p=0 == 6",
        "_unknown_partitions g=edge value=lag reason=no_leader == 1",
        "kafka_topic_partition_under_min_isr t=safe p=0 == 1",
        "_offset_expiry_info g=apart basis=exact == 1",
    ]);
    eventually("a narrowed check to leave out other topics", || {
        match run_check(cluster, &["--group=apart"]) {
            (0, _) => Ok(()),
            other => Err(format!("{other:?}")),
        }
    });
    eventually("the verdict to name its topic", || {
        let risks = exporter.items("risks");
        let meaning =
            risks.iter().find(|risk| risk["kind"] == "under_min_isr").map(|risk| risk["meaning"].to_string());
        meaning.filter(|text| text.contains("safe") && !text.contains("apart")).ok_or(format!("{risks:?}"))
    });
    exporter.expect(&["kafka_risk kind=retention severity=critical g=edge t=edge == 1"]);
}

#[test]
fn every_broker_and_zookeeper_are_killed_and_started_again() {
    let cluster = Cluster::start(ZOOKEEPER_MODE, 2, &[]);
    cluster.create_topic_on("t", &[&[0, 1], &[1, 0]], &[]);
    (0..2).for_each(|partition| cluster.writer().write("t", partition, 10));
    cluster.commit("g", "t", &[(0, 4), (1, 5)]);
    Znodes::connect(&cluster.zookeeper()).set("/consumers/old/offsets/t/0", "3");
    let exporter = Exporter::start(&cluster, &["--zookeeper.server", &cluster.zookeeper(), POLL_INTERVAL]);
    let healthy = exporter.expect(&[
        "_offset_expiry_info g=g basis=exact == 1",
        "kafka_consumergroupzookeeper_lag_zookeeper == 7",
        "_lag_sum == 11",
    ]);
    let deadline = healthy.value("_offset_expiry_timestamp_seconds g=g");
    let witness =
        Witness::start(&exporter, &healthy, vec!["_offset_expiry_timestamp_seconds g=g > 0".into()]);

    cluster.kill_coordinator();
    (0..2).for_each(|id| cluster.kill_broker(id));
    exporter.expect(&[
        "offsetwatch_up == 0",
        "offsetwatch_source_up source=zookeeper == 0",
        "_lag == absent",
        &format!("_offset_expiry_timestamp_seconds g=g == {deadline}"),
    ]);
    // A broker cannot register while its old session lasts.
    cluster.start_coordinator();
    let znodes = Znodes::connect(&cluster.zookeeper());
    wait_until("the old sessions to end", || znodes.children("/brokers/ids").is_empty());
    cluster.start_all();
    wait_for_recovery(&cluster, &["g"]);
    witness.assert_recovered(&exporter, "the restart");
}
