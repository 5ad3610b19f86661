//! The binary under test.

use std::io::Read;
use std::process::Command;

use serde_json::Value;

use super::{Cluster, Process, Scrape, Scratch, Signal, eventually, now, wait_until};

pub fn offsetwatch() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_offsetwatch"));
    command.env_clear().env("RUST_BACKTRACE", "1");
    command
}

/// A flag for settings under which a group's pace is known after three seconds.
pub fn impatient(scratch: &Scratch) -> String {
    format!(
        "--config.file={}",
        scratch.write("config.toml", "[[groups]]\nstall_after = '3s'\nteam = 'night'")
    )
}

/// The exit code of `check`, and its verdicts.
pub fn run_check(cluster: &Cluster, flags: &[&str]) -> (i32, Vec<Value>) {
    let mut check = offsetwatch();
    check.args(["check", "--format=json", "--kafka.server", &cluster.bootstrap()]).args(flags);
    let output = check.output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (output.status.code().unwrap(), answer["clusters"][0]["risks"].as_array().unwrap().clone())
}

pub struct Exporter {
    pub process: Process,
    pub address: String,
    _scratch: Scratch,
}

pub fn http_get(url: &str, headers: &[(&str, &str)]) -> Result<ureq::http::Response<Vec<u8>>, String> {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
    let request = headers.iter().fold(agent.get(url), |request, (name, value)| request.header(*name, *value));
    let (head, body) = request.call().map_err(|error| error.to_string())?.into_parts();
    let mut bytes = Vec::new();
    body.into_reader().read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    Ok(ureq::http::Response::from_parts(head, bytes))
}

impl Exporter {
    /// Watches the cluster, twice a second unless `flags` say otherwise.
    pub fn start(cluster: &Cluster, flags: &[&str]) -> Self {
        Self::spawn(offsetwatch().args(["--kafka.server", &cluster.bootstrap()]).args(flags))
    }

    /// Watches the groups and topics whose names start with `prefix`.
    pub fn start_on(cluster: &Cluster, prefix: &str, flags: &[&str]) -> Self {
        let pattern = format!("^{prefix}");
        Self::start(cluster, &[&["--group.filter", &pattern, "--topic.filter", &pattern], flags].concat())
    }

    pub fn spawn(command: &mut Command) -> Self {
        let scratch = Scratch::new();
        command
            .args(["--web.listen-address=127.0.0.1:0", "--log.format=json"])
            .env("OFFSETWATCH_POLL__INTERVAL", "500ms");
        let mut exporter = Self {
            process: Process::spawn(command, &scratch.path("log")),
            address: String::new(),
            _scratch: scratch,
        };
        exporter.address = eventually("the exporter to listen", || {
            exporter.process.assert_running();
            Ok(exporter.logged("listening").first().ok_or("")?["address"].as_str().unwrap().into())
        });
        exporter
    }

    /// The log's entries whose message starts with this.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let log = self.process.log();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["message"].as_str().unwrap().starts_with(message)).collect()
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let response = http_get(&format!("http://{}{path}", self.address), &[]).unwrap();
        (response.status().as_u16(), String::from_utf8(response.into_body()).unwrap())
    }

    /// The items of a list under `/api/v1/`.
    pub fn items(&self, route: &str) -> Vec<Value> {
        let answer: Value = serde_json::from_str(&self.get(&format!("/api/v1/{route}")).1).unwrap();
        answer["items"].as_array().unwrap().clone()
    }

    pub fn scrape(&self) -> Scrape {
        let (status, text) = self.get("/metrics");
        assert_eq!(status, 200);
        let scrape = Scrape::parse(text);
        assert_eq!(scrape.sum("offsetwatch_poller_restarts_total"), 0.0, "{}", self.process.log());
        scrape
    }

    /// Waits for a page on which all of these hold; see `Scrape::check`.
    #[track_caller]
    pub fn expect(&self, expectations: &[&str]) -> Scrape {
        eventually("the metrics", || {
            let scrape = self.scrape();
            scrape.check(expectations).map(|()| scrape)
        })
    }

    /// Freezes the process while no poll is under way, so that the next sees all that happens meanwhile.
    pub fn pause_between_polls(&self) {
        const SPENT: &str = "offsetwatch_poll_duration_seconds_sum";
        let (mut asked, mut before) = (now(), self.scrape());
        wait_until("a gap between two polls", || {
            let (asked_again, after) = (now(), self.scrape());
            let mut is_paused = after.value(POLLS) == before.value(POLLS) + 1.0;
            if is_paused {
                self.process.signal(Signal::STOP);
                // The poll ended after `asked`, which bounds its start, and so the start of the next.
                let since_its_start = now() - asked + after.value(SPENT) - before.value(SPENT);
                is_paused = since_its_start < 0.9 * after.value("offsetwatch_poll_interval_seconds");
                if !is_paused {
                    self.process.signal(Signal::CONT);
                }
            }
            (asked, before) = (asked_again, after);
            is_paused
        });
    }

    /// Ends the process as a service manager does, which lets it save its state.
    pub fn stop(mut self) {
        self.process.signal(Signal::TERM);
        assert!(
            eventually("the exporter to end", || self.process.exit_status().ok_or(String::new())).success()
        );
    }

    /// Waits until this many polls that start from now on have finished.
    #[track_caller]
    pub fn after_polls(&self, polls: u32) -> Scrape {
        let done = self.scrape().value(POLLS);
        self.expect(&[&format!("{POLLS} > {}", done + f64::from(polls))])
    }
}

pub const POLLS: &str = "offsetwatch_poll_duration_seconds_count";

impl Drop for Exporter {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- offsetwatch\n{}", self.process.log());
        }
    }
}
