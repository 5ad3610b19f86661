//! The exporter's clock is wrong, by libfaketime.

use std::process::Command;
use std::time::Duration;

use crate::support::*;

/// The libraries that fake the clock, for `LD_PRELOAD`.
fn fake_clock(scratch: &Scratch) -> String {
    let (source, waits) = (scratch.write("waits.c", include_str!("clock_waits.c")), scratch.path("waits.so"));
    assert!(
        Command::new("cc").args(["-shared", "-fPIC", &source, "-o"]).arg(&waits).status().unwrap().success()
    );
    format!("{}:{}", waits.display(), std::env::var("LIBFAKETIME").expect("use scripts/test"))
}

#[test]
fn a_clock_that_is_skewed_or_stepped_changes_no_value() {
    let (cluster, scratch) = (Cluster::shared_kraft(), Scratch::new());
    cluster.create_topic("clock", 1, &[]);
    let writer = cluster.writer();
    (0..10).for_each(|_| writer.send("clock", 0, 3600.0));
    writer.flush();
    let written = now() - 3600.0;
    let member = cluster.join("clock", "classic", &["clock"]);
    member.commit("clock", &[(0, 4)]);
    let _committing = Background::every(Duration::from_secs(1), move || member.commit("clock", &[(0, 4)]));

    let set_clock = |seconds: i32| {
        std::fs::rename(scratch.write("next", format!("{seconds:+}")), scratch.path("offset")).unwrap()
    };
    set_clock(-7200);
    let exporter = Exporter::spawn(
        offsetwatch()
            .args([
                "--kafka.server",
                &cluster.bootstrap(),
                "--group.filter=^clock$",
                "--topic.filter=^clock$",
            ])
            .env("LD_PRELOAD", fake_clock(&scratch))
            .env("FAKETIME_TIMESTAMP_FILE", scratch.path("offset"))
            .envs([("FAKETIME_CACHE_DURATION", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]),
    );
    // It learns the time from the first commit that it sees being made.
    exporter.expect(&["offsetwatch_clock_skew_seconds < -7000", "_lag_seconds > 3000"]);
    for skew in [30 * 86_400, 0, -86_400] {
        set_clock(skew);
        let mut polls_at_step = None;
        wait_until("polls after the step", || {
            let scrape = exporter.scrape();
            let (age, headroom) = (now() - written, 7.0 * 86_400.0 - (now() - written));
            assert!((scrape.value("_lag_seconds") - age).abs() < 100.0, "{}", scrape.text);
            assert!(
                (scrape.value("_retention_headroom_seconds") - headroom).abs() < 100.0,
                "{}",
                scrape.text
            );
            scrape.assert(&["offsetwatch_up == 1", "_incident_open == absent"]);
            if (scrape.value("offsetwatch_clock_skew_seconds") - f64::from(skew)).abs() < 60.0 {
                polls_at_step.get_or_insert(scrape.value(POLLS));
            }
            polls_at_step.is_some_and(|polls| scrape.value(POLLS) > polls + 3.0)
        });
        exporter.scrape().assert(&["_progress status=stalled == absent"]);
    }
}
