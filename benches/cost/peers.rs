//! The cost of a cycle, which is a poll and a scrape, for offsetwatch and then for each peer alone.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::load::Load;
use crate::measure::{CYCLE, Page, Subject, TAILED};
use crate::start::{self, MAX_START};
use crate::support::*;

/// Two minutes, so that a read of the settings, two saves and two samples for the history are in them.
const CYCLES: u32 = 8;

/// `binaries` are `NAME=PATH`.
pub fn compare(times: usize, binaries: &[&str]) {
    let load = Load::stage(times);
    for state in ["At rest", "Busy"] {
        println!("\n## {state}\n");
        let (_traffic, directory) = ((state == "Busy").then(|| load.traffic()), Scratch::new());
        let flag = format!("--state.dir={}", directory.path("state").display());
        let ours = Subject::offsetwatch(&load.cluster, &[&flag]);
        start::converge("A cold start", &ours, &load);
        let mut rows = vec![measure("offsetwatch", &ours, &load)];
        ours.stop();
        let ours = Subject::offsetwatch(&load.cluster, &[&flag]);
        start::converge("A restart with state", &ours, &load);
        drop(ours);
        start::check(&load);
        for (name, path) in binaries.iter().map(|pair| pair.split_once('=').expect("NAME=BINARY")) {
            rows.push(measure(name, &ready_peer(name, path, &load), &load));
        }
        println!(
            "\n| | Series | CPU | Peak RSS | Scrape | Requests a broker | Commits a second |\n|---|---|---|---|---|---|---|"
        );
        println!("{}", rows.join("\n"));
    }
}

/// The peer, once it has the lag of every commit.
pub fn ready_peer(name: &str, path: &str, load: &Load) -> Subject {
    let ((peer, lag_series), began) = (start_peer(name, path, &load.cluster), Instant::now());
    while peer.scrape().values(lag_series).count() < load.commits() {
        assert!(began.elapsed() < MAX_START, "{name} lacks some lag:\n{}", peer.process.log());
        sleep(Duration::from_secs(1));
    }
    peer
}

/// The peer, with per-partition lag every 15 seconds and otherwise its defaults, and the series of that lag.
fn start_peer(name: &str, path: &str, cluster: &Cluster) -> (Subject, &'static str) {
    let (mut command, servers) = (Command::new(path), cluster.bootstrap());
    let mut lag_series = "";
    let subject = Subject::start(|port, scratch| {
        command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
        lag_series = match name {
            "kafka_exporter" => {
                command.args(servers.split(',').map(|server| format!("--kafka.server={server}")));
                command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
                "kafka_consumergroup_lag{"
            }
            "kminion" => {
                command.envs([
                    ("KAFKA_BROKERS", &*servers),
                    ("EXPORTER_HOST", "127.0.0.1"),
                    ("EXPORTER_PORT", &port.to_string()),
                ]);
                "kminion_kafka_consumer_group_topic_partition_lag{"
            }
            "klag-exporter" => {
                let settings = format!(
                    "[exporter]\npoll_interval = '15s'\nhttp_host = '127.0.0.1'\nhttp_port = {port}\ngranularity = 'partition'\n\
                     [[clusters]]\nname = 'bench'\nbootstrap_servers = '{servers}'\n"
                );
                command.args(["--config", &scratch.write("klag.toml", settings)]);
                "kafka_consumergroup_group_lag{"
            }
            _ => panic!("{name} is not kafka_exporter, kminion or klag-exporter"),
        };
        command
    });
    (subject, lag_series)
}

/// A row of the table.
fn measure(name: &str, subject: &Subject, load: &Load) -> String {
    let counters = |page: &Page| [page.sum("offsetwatch_requests_total"), page.sum(TAILED)];
    let (mut scrapes, mut counted, mut series) = (Vec::new(), Vec::new(), 0);
    let (began, cpu_before) = (Instant::now(), subject.cpu_seconds());
    for _ in 0..CYCLES {
        let (cycle, page) = (Instant::now(), subject.scrape());
        series = page.series();
        scrapes.push(page.took);
        counted.push(counters(&page));
        sleep(CYCLE.saturating_sub(cycle.elapsed()));
    }
    let (elapsed, cpu) = (began.elapsed(), subject.cpu_seconds() - cpu_before);
    let (peak, cycles) = (subject.mebibytes("VmHWM"), f64::from(CYCLES));
    let counts = match name {
        "offsetwatch" => {
            let [requests, commits] = counters(&subject.scrape());
            format!(
                "{:.1} | {:.0}",
                (requests - counted[0][0]) / cycles / load.cluster.running().count() as f64,
                (commits - counted[0][1]) / elapsed.as_secs_f64()
            )
        }
        _ => "not counted | not counted".into(),
    };
    scrapes.sort();
    let scrape = scrapes[scrapes.len() / 2];
    format!("| {name} | {series} | {:.3} s | {peak:.1} MiB | {scrape:.1?} | {counts} |", cpu / cycles)
}
