//! Several clusters in one process, and reloads.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::stage::*;
use crate::support::*;

fn reload(exporter: &Exporter) -> String {
    let mut stream = TcpStream::connect(&exporter.address).unwrap();
    stream.write_all(b"POST /-/reload HTTP/1.0\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn each_has_its_own_settings_and_one_that_hangs_delays_no_other() {
    let (broker, files, (_listener, silent)) = (Secured::shared(), Scratch::new(), silent_port());
    let config = format!(
        "kafka.timeout = '10m'\n\
         [[clusters]]\nname = 'hung'\nkafka.server = '{silent}'\n\
         [[clusters]]\nname = 'open'\nkafka = {{ server = '{}', labels = {{ env = 'test' }} }}\ngroup.exclude = '.'\n\
         [[clusters]]\nname = 'locked'\nkafka.server = '{}'\nsasl = {{ mechanism = 'plain', username = '{USER}', password_env = 'LOCKED' }}\n",
        broker.plaintext(),
        broker.address("sasl"),
    );
    let command = || {
        let mut command = offsetwatch();
        command.args(["--config.file", &files.write("c.toml", &config)]).env("LOCKED", PASSWORD);
        command
    };
    let exporter = Exporter::spawn(&mut command());
    exporter.expect(&[
        "_lag g=g kafka_cluster=locked env= == 7",
        "_lag kafka_cluster=open == absent",
        "kafka_topic_partitions t=t kafka_cluster=open env=test == 1",
        "offsetwatch_up kafka_cluster=hung == 0",
        &format!("{POLLS} kafka_cluster=hung == 0"),
        &format!("{POLLS} kafka_cluster=open > 5"),
    ]);
    assert_eq!(exporter.get("/-/ready").0, 200);
    assert!(exporter.logged("source is up").iter().any(|entry| entry["span"]["cluster"] == "locked"));
    let (code, report) = finish(command().args(["doctor", "--cluster=locked"]));
    assert!(code == 0 && report.starts_with("== Cluster \"locked\"") && !report.contains("open"), "{report}");
}

#[test]
fn a_reload_changes_only_what_changed_and_a_bad_file_changes_nothing() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let entry = |name: &str, more: &str| {
        format!("- {{name: {name}, kafka.server: '{}', {more}}}\n", broker.plaintext())
    };
    let write = |entries: &[String]| {
        files.write(
            "c.yaml",
            format!("state.dir: {}\nclusters:\n{}", files.path("state").display(), entries.concat()),
        )
    };
    let path = write(&[entry("same", ""), entry("changed", ""), entry("gone", "")]);
    let exporter = Exporter::spawn(offsetwatch().args(["--config.file", &path, "--web.enable-lifecycle"]));
    let polls = format!("{POLLS} kafka_cluster=same");
    exporter.expect(&[
        &format!("{polls} > 6"),
        "_lag g=g kafka_cluster=changed == 7",
        "offsetwatch_config_last_reload_successful == 1",
    ]);

    write(&[entry("same", ""), entry("changed", "kafka.labels: v=2"), entry("new", "")]);
    exporter.process.signal(Signal::HUP);
    let reloaded = [
        "_lag g=g kafka_cluster=changed v=2 == 7",
        "_lag g=g kafka_cluster=new == 7",
        "offsetwatch_up kafka_cluster=gone == absent",
    ];
    eventually("the reload", || {
        let scrape = exporter.scrape();
        scrape.assert(&[&format!("{polls} > 6"), "_lag g=g kafka_cluster=changed == 7"]);
        scrape.check(&reloaded)
    });

    write(&[entry("same", "poll.intervall: 1s")]);
    let answer = reload(&exporter);
    assert!(answer.contains(" 500 ") && answer.contains("did you mean poll.interval?"), "{answer}");
    exporter.scrape().assert(&[&reloaded[..], &["offsetwatch_config_last_reload_successful == 0"]].concat());

    write(&[entry("same", "")]);
    assert!(reload(&exporter).contains(" 200 "));
    exporter.scrape().assert(&["offsetwatch_up == 1", "offsetwatch_config_last_reload_successful == 1"]);
}

#[test]
fn the_reload_route_is_off_by_default() {
    let (_listener, silent) = silent_port();
    let answer = reload(&Exporter::spawn(&mut on(&silent, &[])));
    assert!(answer.contains(" 403 ") && answer.contains("web.enable-lifecycle"), "{answer}");
}
