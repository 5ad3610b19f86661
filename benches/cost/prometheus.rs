//! What a Prometheus pays for each granularity, and for each peer. Each has one of its own.

use std::process::Command;
use std::thread::sleep;

use serde_json::json;

use crate::load::Load;
use crate::measure::{CYCLE, Subject};
use crate::peers::ready_peer;
use crate::start::converge;

/// The first scrapes create the series, which is not what a server does all day.
const FIRST_CYCLES: u32 = 4;
const CYCLES: u32 = 12;

/// `binaries` are `NAME=PATH`.
pub fn compare(binaries: &[&str]) {
    let load = Load::stage(1);
    let ours = ["alerts", "topic", "mixed", "partition"]
        .map(|name| (name, Subject::offsetwatch(&load.cluster, &["--metrics.granularity", name])));
    converge("mixed", &ours[2].1, &load);
    let peers = binaries.iter().map(|pair| pair.split_once('=').expect("NAME=BINARY"));
    let peers: Vec<_> = peers.map(|(name, path)| (name, ready_peer(name, path, &load))).collect();
    let _traffic = load.traffic();
    let servers: Vec<_> =
        ours.iter().chain(&peers).map(|(name, exporter)| (name, exporter, scraping(exporter))).collect();
    sleep(CYCLE * FIRST_CYCLES);
    let before: Vec<f64> = servers.iter().map(|(.., server)| server.cpu_seconds()).collect();
    sleep(CYCLE * CYCLES);
    println!("| | Series | Series in Prometheus | Its CPU | Its peak RSS |\n|---|---|---|---|---|");
    for ((name, exporter, server), before) in servers.iter().zip(before) {
        println!(
            "| {name} | {} | {} | {:.3} s | {:.0} MiB |",
            exporter.scrape().series(),
            server.scrape().sum("prometheus_tsdb_head_series "),
            (server.cpu_seconds() - before) / f64::from(CYCLES),
            server.mebibytes("VmHWM"),
        );
    }
}

fn scraping(exporter: &Subject) -> Subject {
    Subject::start(|port, scratch| {
        let job = json!({"job_name": "kafka", "scrape_interval": "15s", "static_configs": [{"targets": [exporter.address]}]});
        let settings = scratch.write("prometheus.yml", json!({"scrape_configs": [job]}).to_string());
        let mut command = Command::new("prometheus");
        command.args(["--config.file", &settings, &format!("--web.listen-address=127.0.0.1:{port}")]);
        command.arg("--storage.tsdb.path").arg(scratch.path("data"));
        command
    })
}
