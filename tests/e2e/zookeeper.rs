//! Offsets held in ZooKeeper.

use crate::support::*;

const PASSWORD: &str = r#"p$ "q\ ;=, x"#;

#[test]
fn offsets_and_owners_behind_a_chroot_and_a_password_survive_a_restart() {
    let cluster = Cluster::start(ZOOKEEPER_MODE, 1, &[]);
    cluster.create_topic("t", 3, &[]);
    (0..3).for_each(|partition| cluster.writer().write("t", partition, 10));
    let log_in = || {
        let mut znodes = Znodes::connect(&cluster.zookeeper());
        znodes.log_in(&format!("watcher:{PASSWORD}"));
        znodes
    };
    let znodes = log_in();
    for (path, offset) in [
        ("g/offsets/t/0", "4"),
        ("g/offsets/t/1", "0\n"),
        ("g/offsets/t/2", "many"),
        ("big/offsets/t/0", "5000000000"),
    ] {
        znodes.set(&format!("/old/kafka/consumers/{path}"), offset);
    }
    znodes.set_ephemeral("/old/kafka/consumers/g/ids/host-1", "{}");
    znodes.set_ephemeral("/old/kafka/consumers/g/owners/t/0", "host-1-0");
    // The same name in both stores is two groups.
    cluster.commit("g", "t", &[(0, 9)]);

    let scratch = Scratch::new();
    let server = format!("--zookeeper.server=127.0.0.1:{},{}/old/kafka", free_port(), cluster.zookeeper());
    let password =
        format!("--zookeeper.password-file={}", scratch.write("password", format!("{PASSWORD}\n")));
    let exporter =
        Exporter::start(&cluster, &[&server, "--zookeeper.username=watcher", &password, "--log.level=trace"]);
    exporter.expect(&[
        "kafka_consumergroupzookeeper_lag_zookeeper g=g t=t p=0 == 6",
        "kafka_consumergroupzookeeper_lag_zookeeper g=g t=t p=1 == 10",
        "kafka_consumergroupzookeeper_lag_zookeeper g=g t=t p=2 == absent",
        "kafka_consumergroupzookeeper_current_offset g=big == 5000000000",
        "kafka_consumergroupzookeeper_members g=g == 1",
        "kafka_consumergroupzookeeper_owned_partitions g=g t=t == 1",
        "_offset_beyond_log_end g=big storage=zookeeper == 4999999990",
        "_retention_headroom_seconds g=g storage=zookeeper limit=time > 0",
        "_offset_expiry_info g=g storage=zookeeper rule=none basis=exact == 1",
        "_lag_sum g=g == 1",
        "offsetwatch_zookeeper_bad_nodes_total > 0",
        "offsetwatch_source_up source=zookeeper == 1",
    ]);
    drop(znodes);
    exporter.expect(&["kafka_consumergroupzookeeper_members g=g == 0"]);

    let stranger = Exporter::start(&cluster, &[&server]);
    stranger.expect(&["offsetwatch_source_up source=zookeeper == 0", "_lag_sum g=g == 1"]);
    wait_until("the refusal in the log", || stranger.process.log().contains("check zookeeper.username"));

    cluster.kill_coordinator();
    exporter.expect(&[
        "offsetwatch_source_up source=zookeeper == 0",
        "kafka_consumergroupzookeeper_lag_zookeeper == absent",
        "_lag_sum g=g == 1",
    ]);
    cluster.start_coordinator();
    log_in().set("/old/kafka/consumers/g/offsets/t/0", "8");
    exporter.expect(&["kafka_consumergroupzookeeper_lag_zookeeper g=g t=t p=0 == 2"]);
    assert!(!exporter.process.log().contains(";=,"));
}
