//! Samples, `offsets --at` and the timeline, from the state directory and from a daemon.

use std::process::Output;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::*;

const GROUP: &str = "past <b>\"a,b\"";
const SAMPLES: &str = "offsetwatch_history_samples_total";

on_versions!(a_group_is_looked_up_at_a_time_through_kill_9_and_damage: kraft(Cluster::shared_kraft());
    zookeeper_mode(Cluster::shared_zookeeper()),
    v2_4(&Cluster::start("2.4.1", 1, &[])),
);

/// A time whose last sample has all that was done before this call, and nothing that is done after.
fn sampled(exporter: &Exporter) -> String {
    let samples = exporter.after_polls(1).value(SAMPLES);
    exporter.expect(&[&format!("{SAMPLES} > {}", samples + 1.0)]);
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_secs_f64(now())).to_string()
}

#[track_caller]
fn assert_output(output: Output, code: i32, out: &str, err: &str) {
    let (found_out, found_err) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.code() == Some(code) && found_out == out && found_err.contains(err), "{output:?}");
}

fn a_group_is_looked_up_at_a_time_through_kill_9_and_damage(cluster: &Cluster) {
    cluster.create_topic("past", 2, &[]);
    (0..2).for_each(|partition| cluster.writer().write("past", partition, 100));
    cluster.commit(GROUP, "past", &[(0, 20), (1, 30)]);
    let scratch = Scratch::new();
    let state = format!("--state.dir={}", scratch.path("dir").display());
    let start = || Exporter::start_on(cluster, "past", &[&state, "--history.interval=100ms"]);
    let run = |command: &str, source: &[&str], flags: &[&str]| {
        offsetwatch().args([command, "--group", GROUP]).args(source).args(flags).output().unwrap()
    };
    let local = [&state, "--kafka.server", &cluster.bootstrap()];

    let exporter = start();
    let early = sampled(&exporter);
    let member = cluster.join(GROUP, "classic", &["past"]);
    member.commit("past", &[(0, 80), (1, 90)]);
    let good = sampled(&exporter);
    drop(member);
    exporter.expect(&["kafka_consumergroup_members == 0"]);
    cluster.commit(GROUP, "past", &[(0, 5)]);
    exporter.expect(&["_incident_offsets kind=rewound == 75"]);
    sampled(&exporter);
    drop(exporter);

    // It was killed, and its files answer all the same.
    assert_output(
        run("offsets", &local, &["--at", &good]),
        0,
        "past,0,80\npast,1,90\n",
        "the offsets are from",
    );
    let exporter = start();
    cluster.delete_records("past", 1..2, 40);
    sampled(&exporter);
    let url = format!("--url=http://{}", exporter.address);
    for source in [&local[..], &[&url]] {
        let offsets = |flags: &[&str]| run("offsets", source, flags);
        assert_output(
            offsets(&["--at", &early]),
            0,
            "past,0,20\npast,1,40\n",
            "from 30 up to 40 are deleted",
        );
        assert_output(offsets(&["--before-incident"]), 0, "past,0,80\n", "");
        assert_output(offsets(&[]), 0, "past,0,5\npast,1,90\n", "");
        assert_output(offsets(&["--at=2h ago"]), 1, "", "is before the history, which begins at");
        assert_output(offsets(&["--at=in 2h"]), 1, "", "is in the future");
        let with_unknown = offsets(&["--at", &good, "--group=past-not", "--topic=none"]);
        assert_output(with_unknown, 1, "", "group past-not has no such offsets");
    }
    assert_output(run("offsets", &[], &["--at", &good]), 1, "", "give its --url, or its --state.dir");
    assert_output(run("timeline", &[&url], &["--cluster=other"]), 1, "", "its cluster has no name");
    assert_eq!(exporter.get("/api/v1/offsets?time=1").0, 400);

    cluster.commit(GROUP, "past", &[(0, 80)]);
    exporter.expect(&["_incident_open kind=rewound == 0"]);
    sampled(&exporter);
    let mut events = exporter.items("timeline?group_match=%5Epast");
    events.retain(|item| !item["event"].as_str().unwrap().starts_with("verdict"));
    let texts: Vec<_> = events.iter().map(|item| item["text"].as_str().unwrap()).collect();
    assert_eq!(
        texts,
        [
            "Watching began, with 0 members",
            "1 member came, which makes 1",
            "1 member went, which leaves 0",
            "Incident opened: rewound, 75 offsets; partition 0 from 80 to 5",
            "Watching began, with 0 members",
            "Incident closed: rewound, 75 offsets; partition 0 at 80",
        ]
    );
    assert_eq!(events[3]["partitions"], json!([{ "partition": 0, "before": 80, "after": 5 }]));
    assert_eq!(events[3]["timestamp_seconds"], exporter.items("incidents")[0]["timestamp_seconds"]);
    let opened_at = events[3]["time"].as_str().unwrap().replace('T', " ").replace('Z', " UTC");
    for source in [&local[..], &[&url]] {
        let output =
            offsetwatch().env("TZ", "UTC0").args(["timeline", "--all-groups"]).args(source).output().unwrap();
        let line = format!("{opened_at}  '{GROUP}' on past  {}\n", texts[3]);
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains(&line),
            "{output:?}"
        );
    }
    let name = "past%20%3Cb%3E%22a,b%22";
    let points =
        exporter.items(&format!("history?group={name}&partition=1&since={early}"))[0]["points"].clone();
    let last: &Value = points.as_array().unwrap().last().unwrap();
    assert_eq!([&last["start"], &last["commit"], &last["end"]], [40, 90, 100]);
    let page = exporter.get(&format!("/group?name={name}")).1;
    assert!(page.contains(texts[3]) && !page.contains("<b>"), "{page}");

    cluster.delete_topic("past");
    exporter.expect(&["kafka_topic_partitions == absent"]);
    cluster.create_topic("past", 2, &[]);
    exporter.expect(&["kafka_topic_partitions == 2"]);
    sampled(&exporter);
    assert_output(run("offsets", &[&url], &["--at", &good]), 1, "", "the topic has been deleted since");
    exporter.stop();

    for file in scratch.path("dir/history").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), [7; 5000]).unwrap();
    }
    cluster.commit(GROUP, "past", &[(0, 0)]);
    let exporter = start();
    let again = sampled(&exporter);
    exporter.expect(&["_incident_offsets kind=rewound == 75", "offsetwatch_history_errors_total == 0"]);
    assert_output(run("offsets", &local, &["--at", &good]), 1, "", "it is damaged");
    let url = format!("--url=http://{}", exporter.address);
    assert!(run("offsets", &[&url], &["--at", &again]).stdout.starts_with(b"past,0,0\n"));
}
