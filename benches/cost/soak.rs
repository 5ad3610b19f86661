//! Half an hour of groups and topics that come and go, at two polls a second.

use std::time::Duration;

use kafka_protocol::messages::DeleteTopicsRequest;
use rdkafka::producer::Producer;

use crate::measure::Subject;
use crate::support::*;

const MINUTES: usize = 30;
/// Each lives for this many steps of a second.
const LIFETIME: usize = 30;
const GROUPS_PER_TOPIC: usize = 5;

pub fn run() {
    let (cluster, state) = (Cluster::start(KRAFT, 1, &["file.delete.delay.ms=1000"]), Scratch::new());
    let ours = Subject::offsetwatch(
        &cluster,
        &["--poll.interval=500ms", "--state.dir", state.path("state").to_str().unwrap()],
    );
    let began = now();
    let groups = |step: usize| (0..GROUPS_PER_TOPIC).map(move |index| format!("group-{step}-{index}"));
    println!(
        "| Minute | Polls | Topics | RSS | Descriptors | Threads | Tasks | Incidents |\n|---|---|---|---|---|---|---|---|"
    );
    for step in 0..=MINUTES * 60 {
        let topic = format!("topic-{step}");
        cluster.create_topic(&topic, 4, &[]);
        // A producer that lived on would have the broker create its deleted topics again.
        let writer = cluster.writer();
        (0..40).for_each(|index| writer.send(&topic, index % 4, 0.0));
        writer.0.flush(Duration::from_secs(60)).unwrap();
        groups(step).for_each(|group| cluster.commit(&group, &topic, &[(0, 1), (1, 3), (2, 5), (3, 10)]));
        if let Some(old) = step.checked_sub(LIFETIME) {
            groups(old).for_each(|group| cluster.delete_group(&group));
            let request = DeleteTopicsRequest::default()
                .with_topic_names(vec![text(&format!("topic-{old}"))])
                .with_timeout_ms(25_000);
            check(call(&cluster.any_broker(), 1, &request).unwrap().responses[0].error_code).unwrap();
        }
        let page = ours.scrape();
        if step % 300 == 0 && step > 0 {
            let [polls, descriptors, threads, tasks, incidents] = [
                POLLS,
                "process_open_fds",
                "process_threads",
                "offsetwatch_tasks",
                "offsetwatch_incidents_total",
            ]
            .map(|name| page.sum(name));
            println!(
                "| {:.0} | {polls} | {} | {:.1} MiB | {descriptors} | {threads} | {tasks} | {incidents} |",
                (now() - began) / 60.0,
                page.values("kafka_topic_partitions{").count(),
                ours.mebibytes("VmRSS")
            );
        }
        wait_for_clock(began + step as f64);
    }
}
