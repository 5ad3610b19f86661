//! `--state.dir` through restarts, damage and a full disk.

use crate::support::*;

fn refusal(flag: &str) -> String {
    let output = offsetwatch()
        .args([flag, "--web.listen-address=127.0.0.1:0", "--kafka.server=127.0.0.1:1"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn evidence_survives_kill_9_and_bad_files_cost_no_metrics() {
    let cluster = Cluster::shared_kraft();
    cluster.create_topic("saved", 1, &[]);
    cluster.writer().write("saved", 0, 100);
    cluster.commit("saved", "saved", &[(0, 80)]);
    let scratch = Scratch::new();
    let (flag, file) = (format!("--state.dir={}", scratch.path("dir").display()), scratch.path("dir/state"));
    let start = || Exporter::start_on(cluster, "saved", &[&flag]);

    let exporter = start();
    exporter.expect(&["_offset_expiry_info basis=exact == 1", "offsetwatch_source_up source=state == 1"]);
    assert!(refusal(&flag).contains("is in use by another offsetwatch"));
    cluster.commit("saved", "saved", &[(0, 30)]);
    let noticed =
        exporter.expect(&["_incident_offsets kind=rewound == 50"]).value("_incident_timestamp_seconds");
    exporter.after_polls(1);
    drop(exporter);

    // Without any broker, what was known is still served.
    let kept = [
        "_incident_open kind=rewound == 1",
        &format!("_incident_timestamp_seconds kind=rewound == {noticed}"),
        "_offset_expiry_timestamp_seconds > 0",
    ];
    Exporter::spawn(offsetwatch().args([&flag, "--kafka.server=127.0.0.1:1"])).scrape().assert(&kept);

    // The last good offsets show what happened while no exporter ran.
    cluster.delete_records("saved", 0..1, 40);
    std::os::unix::fs::symlink("/dev/full", scratch.path("dir/full")).unwrap();
    std::fs::rename(scratch.path("dir/full"), scratch.path("dir/state.new")).unwrap();
    let before = std::fs::read(&file).unwrap();
    let exporter = start();
    exporter
        .expect(&[
            "offsetwatch_source_up source=state == 0",
            "_lag == 70",
            "_incident_offsets kind=overtaken == 10",
        ])
        .assert(&kept);
    assert!(exporter.process.log().contains("No space left on device"));
    assert_eq!(
        (std::fs::read(&file).unwrap(), &exporter.logged("incident")[0]["before"]),
        (before, &"0:30".into())
    );
    std::fs::remove_file(scratch.path("dir/state.new")).unwrap();
    exporter.expect(&["offsetwatch_source_up source=state == 1"]);
    drop(exporter);

    let newer = b"offsetwatch-state 99\nanything";
    let damaged = std::fs::read(&file).unwrap()[..60].to_vec();
    std::fs::write(&file, newer).unwrap();
    assert!(refusal(&flag).contains("has format 99"));
    assert_eq!(std::fs::read(&file).unwrap(), newer);

    std::fs::write(&file, &damaged).unwrap();
    // The tail would find the rewind again.
    let exporter = Exporter::start_on(cluster, "saved", &[&flag, "--no-offsets-log.enabled"]);
    exporter.expect(&["_lag == 70", "_incident_open kind=rewound == absent"]);
    let aside = exporter.logged("starting without the saved state")[0]["kept_as"]
        .as_str()
        .unwrap()
        .trim_matches('"')
        .to_owned();
    assert_eq!(std::fs::read(aside).unwrap(), damaged);
}

#[test]
fn the_state_of_another_cluster_is_refused_and_kept() {
    let (own, other, scratch) = (Cluster::shared_kraft(), Cluster::shared_zookeeper(), Scratch::new());
    own.create_topic("moved", 1, &[]);
    own.commit("moved", "moved", &[(0, 0)]);
    let (flag, file) = (format!("--state.dir={}", scratch.path("dir").display()), scratch.path("dir/state"));
    let exporter = Exporter::start_on(own, "moved", &[&flag]);
    exporter.expect(&["_lag == 0"]);
    exporter.stop();
    let saved = std::fs::read(&file).unwrap();

    let mut command = offsetwatch();
    command.args([&flag, "--web.listen-address=127.0.0.1:0", "--kafka.server", &other.bootstrap()]);
    let mut refusing = Process::spawn(&mut command, &scratch.path("log"));
    let status = eventually("a refusal", || refusing.exit_status().ok_or_else(|| refusing.log()));
    let log = refusing.log();
    assert!(status.code() == Some(1) && log.contains("another cluster"), "{status}: {log}");
    assert_eq!(std::fs::read(&file).unwrap(), saved);

    // Nor does a reload, or one after it, write there.
    let settings = scratch.path("settings.yaml");
    std::fs::write(&settings, "{}").unwrap();
    let exporter = Exporter::start(other, &["--config.file", settings.to_str().unwrap()]);
    exporter.expect(&["offsetwatch_up == 1"]);
    for round in 1..=2 {
        let text = format!("state.dir: {}\npoll.config-interval: {round}h", scratch.path("dir").display());
        std::fs::write(&settings, text).unwrap();
        exporter.process.signal(Signal::HUP);
        wait_until("a refusal", || exporter.process.log().matches(r#""level":"ERROR""#).count() == round);
        exporter.expect(&["offsetwatch_source_up source=state == 0"]);
    }
    exporter.stop();
    assert_eq!(std::fs::read(&file).unwrap(), saved);
    Exporter::start_on(own, "moved", &[&flag]).expect(&["_lag == 0"]);
}
