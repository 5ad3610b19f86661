//! An exporter's process and page, seen from outside.

use std::io::Read;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::*;

pub const CYCLE: Duration = Duration::from_secs(15);
const TICKS_PER_SECOND: f64 = 100.0;
pub const TAILED: &str = "offsetwatch_offsets_log_records_total";

/// User and system time of all its threads, in seconds.
fn cpu_seconds(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

pub struct Subject {
    pub process: Process,
    pub address: String,
    _scratch: Scratch,
}

/// A page, and how long its gzipped bytes took to arrive.
pub struct Page {
    pub text: String,
    pub took: Duration,
}

impl Page {
    pub fn values(&self, start: &str) -> impl Iterator<Item = f64> {
        let lines = self.text.lines().filter(move |line| line.starts_with(start));
        lines.map(|line| line.rsplit_once(' ').unwrap().1.parse().unwrap())
    }

    pub fn series(&self) -> usize {
        self.text.lines().filter(|line| !line.starts_with('#')).count()
    }

    pub fn sum(&self, start: &str) -> f64 {
        self.values(start).fold(0.0, |sum, value| sum + value)
    }
}

impl Subject {
    /// `command` is given a port on loopback to listen on, and a place for files.
    pub fn start(command: impl FnOnce(u16, &Scratch) -> Command) -> Self {
        let (port, scratch) = (free_port(), Scratch::new());
        let mut process = Process::spawn(&mut command(port, &scratch), &scratch.path("log"));
        wait_until("the exporter to listen", || {
            process.assert_running();
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { process, address: format!("127.0.0.1:{port}"), _scratch: scratch }
    }

    pub fn offsetwatch(cluster: &Cluster, flags: &[&str]) -> Self {
        Self::start(|port, _| {
            let mut command = offsetwatch();
            command
                .args([
                    "--kafka.server",
                    &cluster.bootstrap(),
                    &format!("--web.listen-address=127.0.0.1:{port}"),
                ])
                .args(flags);
            command
        })
    }

    pub fn scrape(&self) -> Page {
        let began = Instant::now();
        let response =
            http_get(&format!("http://{}/metrics", self.address), &[("Accept-Encoding", "gzip")]).unwrap();
        let (took, mut text) = (began.elapsed(), String::new());
        match response.headers().contains_key("content-encoding") {
            true => flate2::read::GzDecoder::new(&response.body()[..]).read_to_string(&mut text),
            false => response.body().as_slice().read_to_string(&mut text),
        }
        .unwrap();
        Page { text, took }
    }

    pub fn cpu_seconds(&self) -> f64 {
        cpu_seconds(self.process.id())
    }

    /// As a service manager does it.
    pub fn stop(mut self) {
        self.process.signal(Signal::TERM);
        wait_until("the exporter to end", || self.process.exit_status().is_some());
    }

    /// `VmRSS` for now, or `VmHWM` for the peak.
    pub fn mebibytes(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }
}
