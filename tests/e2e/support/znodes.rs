//! A ZooKeeper server, and writing to it as an old consumer does.

use std::path::Path;
use std::time::Duration;

use tokio::runtime::Runtime;
use zookeeper_async::{Acl, CreateMode, WatchedEvent, ZkError, ZooKeeper};

use super::{Process, Scratch, ZOOKEEPER_MODE, eventually, java};

/// A session. Its ephemeral nodes go when it is dropped.
pub struct Znodes {
    client: ZooKeeper,
    acl: Vec<Acl>,
    runtime: Runtime,
}

impl Znodes {
    pub fn server_settings(port: u16, scratch: &Scratch) -> String {
        let data = scratch.path("zookeeper");
        format!(
            "dataDir={}\nclientPort={port}\nclientPortAddress=127.0.0.1\ntickTime=1000\nmaxClientCnxns=0\nadmin.enableServer=false",
            data.display()
        )
    }

    pub fn launch(settings: &Path, scratch: &Scratch) -> Process {
        let mut command = java(ZOOKEEPER_MODE);
        command.args(["-Dzookeeper.forceSync=no", "-Dzookeeper.preAllocSize=1024"]);
        Process::spawn(
            command.arg("org.apache.zookeeper.server.ZooKeeperServerMain").arg(settings),
            &scratch.path("coordinator.log"),
        )
    }

    pub fn connect(address: &str) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let connect = ZooKeeper::connect_with_retry_time(
            address,
            Duration::from_secs(20),
            |_: WatchedEvent| {},
            Duration::from_millis(200),
        );
        let client = runtime.block_on(connect).unwrap();
        eventually("a ZooKeeper session", || {
            runtime.block_on(client.exists("/", false)).map_err(|error| error.to_string())
        });
        Self { client, acl: Acl::open_unsafe().clone(), runtime }
    }

    /// Nodes made from now on can be read by this user alone.
    pub fn log_in(&mut self, credentials: &str) {
        self.runtime.block_on(self.client.add_auth("digest", credentials.into())).unwrap();
        self.acl = Acl::creator_all().clone();
    }

    pub fn children(&self, path: &str) -> Vec<String> {
        self.runtime.block_on(self.client.get_children(path, false)).unwrap()
    }

    pub fn set(&self, path: &str, data: &str) {
        self.write(path, data, CreateMode::Persistent);
    }

    pub fn set_ephemeral(&self, path: &str, data: &str) {
        self.write(path, data, CreateMode::Ephemeral);
    }

    fn write(&self, path: &str, data: &str, mode: CreateMode) {
        match self.runtime.block_on(self.client.create(path, data.into(), self.acl.clone(), mode)) {
            Ok(_) => {}
            Err(ZkError::NodeExists) if data.is_empty() => {}
            Err(ZkError::NodeExists) => {
                _ = self.runtime.block_on(self.client.set_data(path, data.into(), None)).unwrap()
            }
            Err(ZkError::NoNode) => {
                self.set(path.rsplit_once('/').unwrap().0, "");
                self.write(path, data, mode);
            }
            Err(error) => panic!("writing {path}: {error}"),
        }
    }
}

impl Drop for Znodes {
    fn drop(&mut self) {
        let _ = self
            .runtime
            .block_on(async { tokio::time::timeout(Duration::from_secs(2), self.client.close()).await });
    }
}
