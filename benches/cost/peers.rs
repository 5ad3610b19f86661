//! The cost of a cycle, which is a poll and a scrape, for offsetwatch and then for each peer alone.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::load::Load;
use crate::measure::{Page, Subject, TAILED, cpu_seconds};
use crate::support::*;

const CYCLE: Duration = Duration::from_secs(15);
/// Two minutes, so that offsetwatch's read of the settings is in them.
const CYCLES: u32 = 8;
const IDLE: Duration = Duration::from_secs(60);
/// The start is given up waiting for after this.
const MAX_START: Duration = Duration::from_secs(900);

/// `binaries` are `NAME=PATH`.
pub fn compare(times: usize, binaries: &[&str]) {
    let load = Load::stage(times);
    // With the default cap, the time index would take as many times as long to converge.
    let lookups = format!("--poll.max-lookups={}", 2000 * times * times);
    for state in ["At rest", "Busy"] {
        let _traffic = (state == "Busy").then(|| load.traffic());
        let ours = Subject::offsetwatch(&load.cluster, &[&lookups]);
        converge(&ours, &load);
        if times > 1 {
            println!("Under the raised cap on look-ups, the peak was {:.0} MiB.", ours.mebibytes("VmHWM"));
            ours.forget_peak();
        }
        println!(
            "\n| {state} | Series | CPU | Peak RSS | Scrape | Broker CPU | Requests a broker | Commits a second |\n|---|---|---|---|---|---|---|---|"
        );
        // The brokers' idle use is taken right after each run, since it drifts as their code is compiled.
        measure("offsetwatch", ours, &load);
        for (name, path) in binaries.iter().map(|pair| pair.split_once('=').expect("NAME=BINARY")) {
            let (peer, lag_series) = start_peer(name, path, &load.cluster);
            let began = Instant::now();
            while peer.scrape().values(lag_series).count() < load.commits() {
                assert!(began.elapsed() < MAX_START, "{name} lacks some lag:\n{}", peer.process.log());
                sleep(Duration::from_secs(1));
            }
            measure(name, peer, &load);
        }
    }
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

/// Waits until every commit has its time lag and headroom, and says how long that took.
fn converge(ours: &Subject, load: &Load) {
    let (began, mut lag_after) = (Instant::now(), None);
    loop {
        let page = ours.scrape();
        let unknown = page.sum("kafka_consumergroup_unknown_partitions");
        if page.values("kafka_consumergroup_lag{").count() == load.commits() {
            let lag_after = *lag_after.get_or_insert(began.elapsed());
            if unknown == 0.0 || began.elapsed() > MAX_START {
                let (polls, lookups) = (page.sum(POLLS), page.sum("offsetwatch_time_lookups_total"));
                return println!(
                    "\nLag after {lag_after:.0?}. After {:.0?}, {polls} polls and {lookups} look-ups, {unknown} values are unknown.",
                    began.elapsed()
                );
            }
        }
        assert!(lag_after.is_some() || began.elapsed() < MAX_START, "{}", ours.process.log());
        sleep(if lag_after.is_some() { CYCLE } else { Duration::from_secs(1) });
    }
}

fn measure(name: &str, subject: Subject, load: &Load) {
    let brokers_cpu = || load.cluster.process_ids().into_iter().map(cpu_seconds).sum::<f64>();
    let counters = |page: &Page| [page.sum("offsetwatch_requests_total"), page.sum(TAILED)];
    let (mut scrapes, mut counted, mut series) = (Vec::new(), Vec::new(), 0);
    let (began, own_before, brokers_before) = (Instant::now(), subject.cpu_seconds(), brokers_cpu());
    for _ in 0..CYCLES {
        let (cycle, page) = (Instant::now(), subject.scrape());
        series = page.text.lines().filter(|line| !line.starts_with('#')).count();
        scrapes.push(page.took);
        counted.push(counters(&page));
        sleep(CYCLE.saturating_sub(cycle.elapsed()));
    }
    let (elapsed, own, brokers) =
        (began.elapsed(), subject.cpu_seconds() - own_before, brokers_cpu() - brokers_before);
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
    drop(subject);
    let idle_before = brokers_cpu();
    sleep(IDLE);
    let idle = (brokers_cpu() - idle_before) * elapsed.div_duration_f64(IDLE);
    scrapes.sort();
    println!(
        "| {name} | {series} | {:.3} s | {peak:.0} MiB | {:.1?} | {:.2} s (and {:.2} s without it) | {counts} |",
        own / cycles,
        scrapes[scrapes.len() / 2],
        (brokers - idle) / cycles,
        idle / cycles,
    );
}
