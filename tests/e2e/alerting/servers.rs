//! Prometheus and Alertmanager with the shipped files, and a webhook that stands for the pager.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::shipped;
use crate::support::*;

/// How long a minute of a rule's wait lasts, unless a test says otherwise.
const MINUTE: Duration = Duration::from_secs(3);

struct Server {
    address: String,
    _process: Process,
    _scratch: Scratch,
}

impl Server {
    fn start(command: &mut Command, settings: &str, scratch: Scratch) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        command.args([
            "--config.file",
            &scratch.write("config.yml", settings),
            "--web.listen-address",
            &address,
        ]);
        let mut process = Process::spawn(command, &scratch.path("log"));
        wait_until("a server to be ready", || {
            process.assert_running();
            http_get(&format!("http://{address}/-/ready"), &[]).is_ok_and(|answer| answer.status() == 200)
        });
        Self { address, _process: process, _scratch: scratch }
    }
}

pub struct Prometheus {
    server: Server,
    rules: &'static str,
}

impl Prometheus {
    pub fn start(exporters: &[&Exporter], pager: Option<&Pager>) -> Self {
        Self::with_rules(shipped::RULES, MINUTE, exporters, pager)
    }

    pub fn release_3(exporters: &[&Exporter]) -> Self {
        Self::run(prometheus_3(), shipped::RULES, MINUTE, exporters, None)
    }

    /// Scrapes nothing, and takes OTLP.
    pub fn receiving() -> Self {
        Self::run(prometheus_taking_otlp(), shipped::RULES, MINUTE, &[], None)
    }

    pub fn address(&self) -> &str {
        &self.server.address
    }

    /// Each minute of a rule's `for` or `keep_firing_for` lasts `minute`. Nothing else is changed.
    pub fn with_rules(
        rules: &'static str,
        minute: Duration,
        exporters: &[&Exporter],
        pager: Option<&Pager>,
    ) -> Self {
        Self::run(Command::new("prometheus"), rules, minute, exporters, pager)
    }

    fn run(
        mut command: Command,
        rules: &'static str,
        minute: Duration,
        exporters: &[&Exporter],
        pager: Option<&Pager>,
    ) -> Self {
        let scratch = Scratch::new();
        let waits = Regex::new(r"for: (\d+)m\n").unwrap();
        let shorten =
            |found: &Captures| format!("for: {}ms\n", (minute * found[1].parse().unwrap()).as_millis());
        let file = scratch.write("rules.yml", &*waits.replace_all(&shipped::read(rules), shorten));
        let exporters: Vec<&String> = exporters.iter().map(|exporter| &exporter.address).collect();
        let alertmanagers: Vec<&String> = pager.iter().map(|pager| &pager.alertmanager.address).collect();
        let settings = json!({
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
            "rule_files": [file],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": alertmanagers}]}]},
            "scrape_configs": [{"job_name": "offsetwatch", "static_configs": [{"targets": exporters}]}],
        });
        command.arg("--rules.alert.resend-delay=5s").arg("--storage.tsdb.path").arg(scratch.path("data"));
        let prometheus = Self { server: Server::start(&mut command, &settings.to_string(), scratch), rules };
        wait_until("the first scrapes", || prometheus.query("offsetwatch_up == 1").len() == exporters.len());
        prometheus
    }

    fn get(&self, path: &str) -> Value {
        let answer = http_get(&format!("http://{}/api/v1/{path}", self.server.address), &[]).unwrap();
        let mut body: Value = serde_json::from_slice(answer.body()).unwrap();
        assert_eq!(body["status"], "success", "{path}: {body}");
        body["data"].take()
    }

    fn series(&self, path: &str, expression: &str) -> Vec<Value> {
        let data = self.get(&format!("{path}query={}", utf8_percent_encode(expression, NON_ALPHANUMERIC)));
        data["result"].as_array().unwrap().clone()
    }

    pub fn query(&self, expression: &str) -> Vec<Value> {
        self.series("query?", expression)
    }

    pub fn query_last_minute(&self, expression: &str) -> Vec<Value> {
        self.series(&format!("query_range?start={}&end={}&step=2&", now() - 60.0, now()), expression)
    }

    pub fn firing(&self) -> Vec<Value> {
        let alerts = self.get("alerts");
        alerts["alerts"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|alert| alert["state"] == "firing")
            .cloned()
            .collect()
    }

    pub fn assert_that_no_rule_failed(&self) {
        let groups = self.get("rules");
        let rules =
            groups["groups"].as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap());
        assert_eq!(
            rules.filter(|rule| rule["health"] == "ok").count(),
            shipped::rules_in(self.rules).len(),
            "{groups}"
        );
        let metrics = http_get(&format!("http://{}/metrics", self.server.address), &[]).unwrap().into_body();
        let metrics = String::from_utf8(metrics).unwrap();
        let failures = [
            "prometheus_rule_evaluation_failures_total",
            "prometheus_template_text_expansion_failures_total",
        ];
        for line in metrics.lines().filter(|line| failures.iter().any(|name| line.starts_with(name))) {
            assert!(line.ends_with(" 0"), "{line}");
        }
    }
}

#[derive(Clone, Debug)]
pub struct Page {
    pub received: f64,
    pub body: Value,
}

impl Page {
    pub fn firing(&self) -> impl Iterator<Item = &Value> {
        self.body["alerts"].as_array().unwrap().iter().filter(|alert| alert["status"] == "firing")
    }
}

/// The example Alertmanager, with short waits, and with a webhook for each receiver.
pub struct Pager {
    alertmanager: Server,
    received: Arc<Mutex<Vec<Page>>>,
    _webhook: Background,
}

impl Pager {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let hook =
            format!("$0\n    webhook_configs: [{{url: 'http://{}/'}}]", listener.local_addr().unwrap());
        let received = Arc::new(Mutex::new(Vec::new()));
        let inbox = Arc::clone(&received);
        let webhook = Background::every(Duration::from_millis(50), move || {
            let body = listener.accept().ok().and_then(|(stream, _)| answer(&stream));
            inbox.lock().unwrap().extend(body.map(|body| Page { received: now(), body }));
        });

        let example = shipped::read("deploy/alertmanager/alertmanager.yml");
        let hurried = Regex::new("(group_wait|group_interval): .*").unwrap().replace_all(&example, "$1: 1s");
        let settings = Regex::new("- name: .*").unwrap().replace_all(&hurried, hook);
        let scratch = Scratch::new();
        let mut command = Command::new("prometheus-alertmanager");
        command.env_clear().env("PATH", std::env::var("PATH").unwrap());
        command.arg("--cluster.listen-address=").arg("--storage.path").arg(scratch.path("data"));
        Self { alertmanager: Server::start(&mut command, &settings, scratch), received, _webhook: webhook }
    }

    /// Everything that was sent, but for tickets.
    pub fn pages(&self) -> Vec<Page> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .filter(|page| page.body["receiver"] != "tickets")
            .cloned()
            .collect()
    }

    /// Waits for the first page on which this alert fires.
    #[track_caller]
    pub fn wait_for(&self, name: &str) -> (Page, Value) {
        eventually(name, || {
            let pages = self.pages();
            let with_alert = |page: &Page| {
                Some((
                    page.clone(),
                    page.firing().find(|alert| alert["labels"]["alertname"] == name)?.clone(),
                ))
            };
            pages.iter().find_map(with_alert).ok_or(format!("{pages:?}"))
        })
    }
}

/// Takes one POST. Alertmanager sends again what was not acknowledged.
fn answer(mut stream: &TcpStream) -> Option<Value> {
    stream.set_nonblocking(false).ok()?;
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "))?.parse().ok()?;
    let body = serde_json::from_reader(reader.take(length)).ok()?;
    stream.write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n").ok()?;
    Some(body)
}
