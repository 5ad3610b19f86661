//! A streams group whose topology is not ready: 4.1 expires its offsets under its members, later ones do not.

use std::io::Write;
use std::net::TcpStream;

use crate::support::*;

on_versions! {
    a_topology_that_is_not_ready_is_judged_as_the_broker_does:;
    on_4_1("4.1.0", "unsubscribed"),
    on_4_4(KRAFT, "none"),
}

fn a_topology_that_is_not_ready_is_judged_as_the_broker_does(version: &'static str, rule: &str) {
    let settings = [
        "offsets.retention.minutes=1",
        "unstable.api.versions.enable=true",
        "unstable.feature.versions.enable=true",
        "group.coordinator.rebalance.protocols=classic,consumer,streams",
        "group.streams.max.session.timeout.ms=600000",
        "group.streams.session.timeout.ms=600000",
    ];
    let cluster = &Cluster::start(version, 1, &settings);
    cluster.create_topic("t", 1, &[]);
    cluster.writer().write("t", 0, 1);
    let epoch = eventually("a join", || join(&cluster.coordinator_of("app")?, &["t", "missing"]));
    let commit = commit_request("app", "t", &[(0, 1)]).with_member_id(text("member"));
    cluster.send_commit(9, &commit.with_generation_id_or_member_epoch(epoch));
    cluster.commit("later", "t", &[(0, 1)]);
    let (exporter, tombstones) = (Exporter::start(cluster, &[]), cluster.watch_tombstones());
    let scrape = exporter.expect(&[
        "_info g=app state=NotReady == 1",
        &format!("_offset_expiry_info g=app rule={rule} basis=exact == 1"),
    ]);
    if rule != "none" {
        exporter.expect(&["kafka_risk kind=expiry g=app severity=critical == 1"]);
    }
    wait_until("a later commit to expire", || tombstones.time("later", "t").is_some());
    exporter.after_polls(6).assert(&["_members g=app == 1"]);
    match (scrape.get("_offset_expiry_timestamp_seconds g=app"), tombstones.time("app", "t")) {
        (Some(deadline), Some(deleted)) => assert!((0.0..10.0).contains(&(deleted - deadline))),
        outcome => assert_eq!(outcome, (None, None)),
    }
}

/// Sends a first StreamsGroupHeartbeat, which `kafka-protocol` lacks, and gives the member's epoch.
/// Kafka's own client would shut down over the missing topic.
fn join(coordinator: &str, sources: &[&str]) -> Result<i32, String> {
    let string = |text: &str| [&[text.len() as u8 + 1], text.as_bytes()].concat();
    let (null, empty, no_tags) = (0, 1, 0);
    let mut request = vec![0, 88, 0, 0, 0, 0, 0, 1, 0, 0, no_tags];
    request.extend([string("app"), string("member"), vec![0; 8], vec![null, null]].concat());
    request.extend(600_000_i32.to_be_bytes());
    // A topology of epoch 0, with one subtopology.
    request.extend([vec![1, 0, 0, 0, 0, 2], string("0"), vec![sources.len() as u8 + 1]].concat());
    request.extend(sources.iter().flat_map(|topic| string(topic)));
    request.extend([empty, empty, empty, empty, empty, no_tags, no_tags]);
    request.extend([vec![empty; 3], string("process"), vec![0xff, empty, null, null, 0, no_tags]].concat());

    let mut stream = TcpStream::connect(coordinator).unwrap();
    stream.write_all(&framed(&request)).unwrap();
    let reply = read_frame(&stream).unwrap();
    check(i16::from_be_bytes([reply[9], reply[10]])).map_err(|_| String::from_utf8_lossy(&reply))?;
    // No message, and the member's id.
    let epoch = &reply[12 + string("member").len()..];
    Ok(i32::from_be_bytes(*epoch.first_chunk().unwrap()))
}
