//! Apache Kafka and ZooKeeper on loopback.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::sync::{Mutex, OnceLock};

use super::{
    Process, Scratch, Signal, Slots, Taken, Znodes, eventually, free_port, java, java_noting_classes,
    wait_until,
};

pub const KRAFT: &str = "4.4.0";
pub const ZOOKEEPER_MODE: &str = "3.9.2";
/// With the jar of Kafka's test fixtures, which has a remote storage on the local disk.
pub const TIERED: &str = "4.4.0-tiered";
pub const OLDEST: &str = "0.8.2.2";

/// Brokers that run at once, beside the shared ones.
static BROKERS: Slots = Slots::new(8);
/// A starting JVM takes a whole core, which would starve the tests that are running.
static STARTING: Slots = Slots::new(2);

pub struct Cluster {
    pub version: &'static str,
    brokers: Vec<Node>,
    /// ZooKeeper, or the controller of a KRaft cluster with several brokers.
    coordinator: Option<Node>,
    scratch: Scratch,
    /// `None` for a shared cluster.
    slots: Option<Taken>,
}

struct Node {
    port: u16,
    name: String,
    process: Mutex<Option<Process>>,
}

impl Node {
    fn new(name: String) -> Self {
        Self { port: free_port(), name, process: Mutex::new(None) }
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn wait_for_port(&self) {
        wait_until(&self.name, || {
            self.process.lock().unwrap().as_mut().unwrap().assert_running();
            TcpStream::connect(self.address()).is_ok()
        });
    }

    fn end(&self, signal: Signal) {
        let mut process = self.process.lock().unwrap().take().unwrap();
        process.signal(signal);
        wait_until(&format!("{} to end", self.name), || process.exit_status().is_some());
    }
}

impl Cluster {
    pub fn shared_kraft() -> &'static Self {
        static SHARED: OnceLock<Cluster> = OnceLock::new();
        SHARED.get_or_init(|| Self::lay_out(KRAFT, 1, &[], None).started())
    }

    pub fn shared_zookeeper() -> &'static Self {
        static SHARED: OnceLock<Cluster> = OnceLock::new();
        SHARED.get_or_init(|| Self::lay_out(ZOOKEEPER_MODE, 1, &[], None).started())
    }

    /// A shared cluster that keeps offsets for one minute.
    pub fn shared_expiring(version: &'static str) -> &'static Self {
        static SHARED: Mutex<BTreeMap<&str, &OnceLock<Cluster>>> = Mutex::new(BTreeMap::new());
        let cell = *SHARED.lock().unwrap().entry(version).or_insert_with(|| Box::leak(Box::default()));
        cell.get_or_init(|| Self::lay_out(version, 1, &["offsets.retention.minutes=1"], None).started())
    }

    /// A cluster for one test. `settings` are lines of `server.properties`; one that starts
    /// with `broker-1:` is for that broker alone.
    pub fn start(version: &'static str, brokers: usize, settings: &[&str]) -> Self {
        Self::stopped(version, brokers, settings).started()
    }

    pub fn stopped(version: &'static str, brokers: usize, settings: &[&str]) -> Self {
        Self::lay_out(version, brokers, settings, Some(BROKERS.take(brokers)))
    }

    fn lay_out(version: &'static str, brokers: usize, settings: &[&str], slots: Option<Taken>) -> Self {
        let mut cluster = Self {
            version,
            brokers: (0..brokers).map(|id| Node::new(format!("broker-{id}"))).collect(),
            coordinator: None,
            scratch: Scratch::new(),
            slots,
        };
        cluster.coordinator = (!cluster.is_kraft() || brokers > 1).then(|| Node::new("coordinator".into()));
        let controller =
            cluster.coordinator.as_ref().map_or_else(|| format!("127.0.0.1:{}", free_port()), Node::address);
        let kraft = |roles: &str, id: usize, listeners: &str| {
            let voter = if brokers > 1 { 99 } else { 0 };
            format!(
                "process.roles={roles}\nnode.id={id}\nlisteners={listeners}\ncontroller.listener.names=CONTROLLER\n\
                 controller.quorum.voters={voter}@{controller}\nbroker.heartbeat.interval.ms=500\nbroker.session.timeout.ms=6000"
            )
        };
        for (id, node) in cluster.brokers.iter().enumerate() {
            let (listener, port) = (format!("PLAINTEXT://{}", node.address()), node.port);
            let role = match (cluster.is_kraft(), brokers) {
                (true, 1) => kraft("broker,controller", id, &format!("{listener},CONTROLLER://{controller}")),
                (true, _) => kraft("broker", id, &listener),
                (false, _) => format!(
                    "broker.id={id}\nlisteners={listener}\nhost.name=127.0.0.1\nport={port}\nzookeeper.connect={controller}\n\
                     zookeeper.session.timeout.ms=6000\nzookeeper.connection.timeout.ms=60000"
                ),
            };
            cluster.write_properties(node, &role, settings);
        }
        match &cluster.coordinator {
            Some(node) if cluster.is_kraft() => {
                cluster.write_properties(
                    node,
                    &kraft("controller", 99, &format!("CONTROLLER://{controller}")),
                    settings,
                );
            }
            Some(node) => {
                _ = cluster
                    .scratch
                    .write("coordinator.properties", Znodes::server_settings(node.port, &cluster.scratch))
            }
            None => {}
        }
        cluster
    }

    fn write_properties(&self, node: &Node, role: &str, settings: &[&str]) {
        let (data, replicas) = (self.scratch.path(&node.name), self.brokers.len());
        let own = format!("{}:", node.name);
        let settings: Vec<&str> = settings
            .iter()
            .map(|line| line.strip_prefix(&own).unwrap_or(line))
            .filter(|line| !line.starts_with("broker-"))
            .collect();
        let common = format!(
            "log.dirs={}\noffsets.topic.replication.factor={replicas}\ntransaction.state.log.replication.factor={replicas}\n\
             share.coordinator.state.topic.replication.factor={replicas}\n{}",
            data.display(),
            include_str!("../java/server.properties"),
        );
        self.scratch
            .write(&format!("{}.properties", node.name), [role, &common, &settings.join("\n")].join("\n"));
    }

    fn started(self) -> Self {
        self.start_all();
        self
    }

    pub fn start_all(&self) {
        {
            let _starting = STARTING.take(self.brokers.len().min(2));
            self.start_coordinator();
            self.brokers.iter().for_each(|node| self.launch(node));
            self.brokers.iter().for_each(Node::wait_for_port);
        }
        (0..self.brokers.len()).for_each(|id| self.wait_for_broker(id, self.brokers.len()));
    }

    pub fn start_coordinator(&self) {
        let Some(node) = self.coordinator.as_ref().filter(|node| node.process.lock().unwrap().is_none())
        else {
            return;
        };
        if self.is_kraft() {
            self.launch(node);
        } else {
            let process = Znodes::launch(&self.scratch.path("coordinator.properties"), &self.scratch);
            *node.process.lock().unwrap() = Some(process);
        }
        node.wait_for_port();
    }

    fn launch(&self, node: &Node) {
        let properties = self.scratch.path(&format!("{}.properties", node.name));
        let log = self.scratch.path(&format!("{}.log", node.name));
        if self.is_kraft() && !self.scratch.path(&node.name).exists() {
            let mut format = java(self.version);
            let output = format
                .args(["kafka.tools.StorageTool", "format", "-t", "offsetwatch-tests-0000", "-c"])
                .arg(&properties)
                .output();
            assert!(output.as_ref().unwrap().status.success(), "{output:?}");
        }
        // A shared broker does the most, and so loads the most classes.
        let mut jvm =
            if self.slots.is_none() { java_noting_classes(self.version) } else { java(self.version) };
        *node.process.lock().unwrap() = Some(Process::spawn(jvm.arg("kafka.Kafka").arg(properties), &log));
    }

    /// Adds a line to the broker's settings, for its next start.
    pub fn configure(&self, id: usize, line: &str) {
        let name = format!("broker-{id}.properties");
        self.scratch
            .write(&name, format!("{}\n{line}", std::fs::read_to_string(self.scratch.path(&name)).unwrap()));
    }

    /// For the broker's next start.
    pub fn add_listener(&self, id: usize, listener: &str) {
        let settings =
            std::fs::read_to_string(self.scratch.path(&format!("broker-{id}.properties"))).unwrap();
        let listeners = settings.lines().find(|line| line.starts_with("listeners=")).unwrap();
        let protocols = "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL";
        self.configure(id, &format!("{listeners},{listener}\n{protocols}"));
    }

    pub fn start_broker(&self, id: usize) {
        {
            let _starting = STARTING.take(1);
            self.launch(&self.brokers[id]);
            self.brokers[id].wait_for_port();
        }
        self.wait_for_broker(id, 1);
    }

    fn wait_for_broker(&self, id: usize, peers: usize) {
        eventually("a broker to join", || {
            self.brokers[id].process.lock().unwrap().as_mut().unwrap().assert_running();
            let known = self.metadata_from(id)?.brokers;
            let joined = known.len() >= peers && known.iter().any(|broker| broker.node_id.0 as usize == id);
            // Until there is a topic, 0.8 tells of no brokers.
            let is_registered =
                || Znodes::connect(&self.zookeeper()).children("/brokers/ids").contains(&id.to_string());
            (joined || (!self.at_least([0, 9]) && is_registered())).then_some(()).ok_or(format!("{known:?}"))
        });
    }

    pub fn stop_broker(&self, id: usize) {
        self.brokers[id].end(Signal::TERM);
    }

    pub fn kill_broker(&self, id: usize) {
        self.brokers[id].end(Signal::KILL);
    }

    pub fn signal_broker(&self, id: usize, signal: Signal) {
        self.brokers[id].process.lock().unwrap().as_ref().unwrap().signal(signal);
    }

    #[allow(dead_code, reason = "for the benchmark")]
    pub fn process_ids(&self) -> Vec<u32> {
        self.brokers
            .iter()
            .filter_map(|node| node.process.lock().unwrap().as_ref().map(Process::id))
            .collect()
    }

    pub fn kill_coordinator(&self) {
        self.coordinator.as_ref().unwrap().end(Signal::KILL);
    }

    pub fn is_kraft(&self) -> bool {
        self.at_least([4, 0])
    }

    pub fn at_least(&self, release: [u32; 2]) -> bool {
        self.version.split('.').map(|part| part.parse::<u32>().unwrap()).take(2).ge(release)
    }

    pub fn address(&self, id: usize) -> String {
        self.brokers[id].address()
    }

    pub fn log_dir(&self, id: usize) -> std::path::PathBuf {
        self.scratch.path(&self.brokers[id].name)
    }

    pub fn broker_log(&self, id: usize) -> String {
        self.brokers[id].process.lock().unwrap().as_ref().unwrap().log()
    }

    pub fn running(&self) -> impl Iterator<Item = usize> {
        (0..self.brokers.len()).filter(|id| self.brokers[*id].process.lock().unwrap().is_some())
    }

    pub fn bootstrap(&self) -> String {
        self.brokers.iter().map(Node::address).collect::<Vec<_>>().join(",")
    }

    pub fn zookeeper(&self) -> String {
        self.coordinator.as_ref().unwrap().address()
    }

    /// Runs one of Kafka's own tools, from `org.apache.kafka.tools`, and returns what it prints.
    pub fn tool(&self, class: &str, arguments: &[&str]) -> String {
        let _starting = STARTING.take(1);
        let mut command = java(self.version);
        command
            .arg(format!("org.apache.kafka.tools.{class}"))
            .args(["--bootstrap-server", &self.bootstrap()]);
        let output = command.args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for node in self.brokers.iter().chain(&self.coordinator).filter(|_| std::thread::panicking()) {
            let log =
                std::fs::read_to_string(self.scratch.path(&format!("{}.log", node.name))).unwrap_or_default();
            let lines: Vec<&str> = log.lines().filter(|line| !line.starts_with('\t')).collect();
            eprintln!("--- {}\n{}", node.name, lines[lines.len().saturating_sub(8)..].join("\n"));
        }
    }
}
