//! Stands in for a kubelet, which needs a container runtime. It runs each pod of the default namespace
//! as a plain process, with the variables, the config and the volume that the API server gives the pod.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::control_plane::{Api, ControlPlane};
use crate::support::*;

pub const NAMESPACE: &str = "/api/v1/namespaces/default";

/// `kubectl exec` would need a kubelet too. This runs the command on the pod's volume.
const KUBECTL: &str = r#"#!/bin/bash
if [[ $1 != exec ]]; then PATH=${PATH#*:} exec kubectl "$@"; fi
while [[ $1 != -- ]]; do pod=$1; shift; done
shift
exec "${@//\/var\/lib\/offsetwatch/${0%/*}/$pod/state/}"
"#;

pub struct Kubelet {
    /// Has a directory for each pod, and the stand-in for `kubectl`.
    pub root: PathBuf,
    _thread: Background,
}

struct Node {
    api: Api,
    root: PathBuf,
    /// Each image's program.
    images: BTreeMap<String, String>,
    /// By the pod's uid, with its address.
    running: BTreeMap<String, (Process, String)>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Kubelet {
    pub fn start(plane: &ControlPlane, images: BTreeMap<String, String>) -> Self {
        let root = plane.scratch.path("pods");
        std::fs::create_dir(&root).unwrap();
        let kubectl = plane.scratch.write("pods/kubectl", KUBECTL);
        std::fs::set_permissions(kubectl, PermissionsExt::from_mode(0o755)).unwrap();
        let mut node = Node { api: plane.api.clone(), root: root.clone(), images, running: BTreeMap::new() };
        let step = move || node.api.list(&format!("{NAMESPACE}/pods")).iter().for_each(|pod| node.tend(pod));
        Self { root, _thread: Background::every(Duration::from_millis(300), step) }
    }

    pub fn address(&self, pod: &str) -> String {
        std::fs::read_to_string(self.root.join(pod).join("address")).unwrap()
    }
}

impl Node {
    fn tend(&mut self, pod: &Value) {
        let (name, uid) = (text(&pod["metadata"]["name"]), text(&pod["metadata"]["uid"]));
        let path = format!("{NAMESPACE}/pods/{name}");
        if pod["metadata"]["deletionTimestamp"].is_string() {
            if let Some((mut process, _)) = self.running.remove(uid) {
                process.signal(Signal::TERM);
                wait_until("a pod to end", || process.exit_status().is_some());
            }
            self.api.send("DELETE", &path, &json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}));
        } else if pod["spec"]["nodeName"].is_null() {
            let binding = json!({"metadata": {"name": name}, "target": {"name": "node"}});
            self.api.send("POST", &format!("{path}/binding"), &binding);
        } else if let Some((process, address)) = self.running.get_mut(uid) {
            process.assert_running();
            let answers = |route| {
                http_get(&format!("http://{address}{route}"), &[]).is_ok_and(|one| one.status() == 200)
            };
            let probes =
                ["livenessProbe", "readinessProbe"].map(|probe| &pod["spec"]["containers"][0][probe]);
            let mut routes = probes.iter().filter_map(|probe| probe["httpGet"]["path"].as_str());
            if pod["status"]["phase"] != "Running" && routes.all(answers) {
                let since = &pod["metadata"]["creationTimestamp"];
                let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": since});
                let status = json!({"status": {"phase": "Running", "conditions": [ready]}});
                self.api.send("PATCH", &format!("{path}/status"), &status);
            }
        } else if let Some(started) = self.start(pod, &self.root.join(name)) {
            self.running.insert(uid.into(), started);
        }
    }

    /// `None` while its claim is not bound.
    fn start(&self, pod: &Value, home: &Path) -> Option<(Process, String)> {
        let _ = std::fs::remove_dir_all(home);
        std::fs::create_dir(home).unwrap();
        items(&pod["spec"]["volumes"])
            .try_for_each(|volume| self.mount(volume, &home.join(text(&volume["name"]))))?;
        let container = &pod["spec"]["containers"][0];
        let mut words = items(&container["command"]).map(text);
        let mut command = Command::new(words.next().unwrap_or(&self.images[text(&container["image"])]));
        command
            .args(words)
            .args(items(&container["args"]).map(text))
            .env_clear()
            .env("PATH", "/usr/bin:/bin");
        for variable in items(&container["env"]) {
            let value = variable["value"].as_str().unwrap_or_else(|| {
                let field = text(&variable["valueFrom"]["fieldRef"]["fieldPath"]);
                text(&pod["metadata"]["labels"][field.split('\'').nth(1).unwrap()])
            });
            let mounted = items(&container["volumeMounts"]).find_map(|mount| {
                let rest = value.strip_prefix(text(&mount["mountPath"]))?;
                Some(format!("{}{rest}", home.join(text(&mount["name"])).display()))
            });
            command.env(text(&variable["name"]), mounted.as_deref().unwrap_or(value));
        }
        let address = format!("127.0.0.1:{}", free_port());
        std::fs::write(home.join("address"), &address).unwrap();
        command.env("OFFSETWATCH_WEB__LISTEN_ADDRESS", &address);
        Some((Process::spawn(&mut command, &home.join("log")), address))
    }

    fn mount(&self, volume: &Value, at: &Path) -> Option<()> {
        if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
            let claim = self.api.get(&format!("{NAMESPACE}/persistentvolumeclaims/{claim}"));
            let bound =
                self.api.get(&format!("/api/v1/persistentvolumes/{}", claim["spec"]["volumeName"].as_str()?));
            symlink(text(&bound["spec"]["hostPath"]["path"]), at).unwrap();
            return Some(());
        }
        std::fs::create_dir(at).unwrap();
        if let Some(name) = volume["configMap"]["name"].as_str() {
            for (file, content) in
                self.api.get(&format!("{NAMESPACE}/configmaps/{name}"))["data"].as_object()?
            {
                std::fs::write(at.join(file), text(content)).unwrap();
            }
        }
        Some(())
    }
}
