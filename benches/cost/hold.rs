//! How long one command takes to hold, and to release, 500 groups of 100 commits each.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::load::{SETTINGS, commit_on};
use crate::support::*;

const GROUPS: usize = 500;
const TOPICS: [&str; 5] = ["a", "b", "c", "d", "e"];
const PARTITIONS: usize = 20;
const GOAL: Duration = Duration::from_secs(10);

pub fn run() {
    let cluster = stage();
    let operator = Operator::new(&cluster, &["--all-groups", "--execute", "--quiet-for=0s"]);
    let mut slowest_hold = Duration::ZERO;
    for (command, done) in [("hold", "held"), ("release", "released")].repeat(3) {
        let began = Instant::now();
        let output = operator.command(&[command]).output().unwrap();
        let (took, text) = (began.elapsed(), String::from_utf8_lossy(&output.stdout));
        assert!(output.status.success() && text.contains(&format!("{GROUPS} groups {done}.")), "{output:?}");
        println!("{command}: {took:.1?}");
        slowest_hold = slowest_hold.max(if command == "hold" { took } else { Duration::ZERO });
    }
    assert!(slowest_hold < GOAL, "a hold took more than {GOAL:?}");
}

fn stage() -> Cluster {
    let cluster = Cluster::start(KRAFT, 1, SETTINGS);
    TOPICS.iter().for_each(|topic| cluster.create_topic(topic, PARTITIONS, &[]));
    let offsets: Vec<_> = (0..).zip([0; PARTITIONS]).collect();
    let coordinator =
        TcpStream::connect(eventually("a coordinator", || cluster.coordinator_of("any"))).unwrap();
    for group in (0..GROUPS).map(|index| format!("group-{index}")) {
        let topics = TOPICS.iter().flat_map(|topic| commit_request(&group, topic, &offsets).topics);
        let request = commit_request(&group, "", &[]).with_topics(topics.collect());
        eventually("a commit", || commit_on(&coordinator, &request));
    }
    cluster
}
