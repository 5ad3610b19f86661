//! etcd, the API server and the controllers of Kubernetes, on loopback.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use openssl::rsa::Rsa;
use serde_json::{Value, json};

use crate::run;
use crate::support::*;

/// Not those of nodes, which would evict the pods of a node that has no kubelet.
const CONTROLLERS: &str = "statefulset,serviceaccount,persistentvolume-binder,pvc-protection,pv-protection";

pub struct ControlPlane {
    pub api: Api,
    kubeconfig: String,
    _processes: Vec<Process>,
    pub scratch: Scratch,
}

/// Through `kubectl proxy`, which sees to TLS and the token.
#[derive(Clone)]
pub struct Api(String);

impl ControlPlane {
    pub fn start() -> Self {
        let (scratch, [etcd, peer, secure, proxy]) = (Scratch::new(), [(); 4].map(|()| free_port()));
        let [etcd, peer] = [etcd, peer].map(|port| format!("http://127.0.0.1:{port}"));
        let (directory, token) =
            (scratch.path("").display().to_string(), format!("{:x}", fastrand::u128(..)));
        let key = scratch.write("key.pem", Rsa::generate(2048).unwrap().private_key_to_pem().unwrap());
        let tokens = scratch.write("tokens.csv", format!("{token},admin,admin,system:masters\n"));
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "clusters": [{"name": "test", "cluster": {
                "server": format!("https://127.0.0.1:{secure}"),
                "certificate-authority": format!("{directory}/apiserver.crt"),
            }}],
        });
        let kubeconfig = scratch.write("kubeconfig", kubeconfig.to_string());
        let spawn = |program: &str, flags: String| {
            let mut command = Command::new(program);
            command
                .env_clear()
                .env("PATH", crate::given("PATH"))
                .env("HOME", scratch.path(""))
                .args(flags.split_whitespace());
            Process::spawn(&mut command, &scratch.path(&format!("{program}.log")))
        };

        let mut processes = vec![
            spawn(
                "etcd",
                format!(
                    "--data-dir={directory}/etcd --listen-client-urls={etcd} --advertise-client-urls={etcd}
                     --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
                ),
            ),
            spawn(
                "kube-apiserver",
                format!(
                    "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
                     --secure-port={secure} --endpoint-reconciler-type=none --cert-dir={directory}
                     --token-auth-file={tokens} --authorization-mode=RBAC --service-account-issuer=test
                     --service-account-key-file={key} --service-account-signing-key-file={key}"
                ),
            ),
        ];
        wait_until("the API server to listen", || {
            processes.iter_mut().for_each(Process::assert_running);
            TcpStream::connect(("127.0.0.1", secure)).is_ok()
        });
        processes.push(spawn("kubectl", format!("--kubeconfig={kubeconfig} proxy --port={proxy}")));
        let api = Api(format!("http://127.0.0.1:{proxy}"));
        wait_until("the API server to be ready", || {
            processes.iter_mut().for_each(Process::assert_running);
            http_get(&format!("{}/readyz", api.0), &[]).is_ok_and(|answer| answer.status() == 200)
        });
        processes.push(spawn(
            "kube-controller-manager",
            format!(
                "--kubeconfig={kubeconfig} --secure-port=0 --leader-elect=false --controllers={CONTROLLERS}"
            ),
        ));
        Self { api, kubeconfig, _processes: processes, scratch }
    }

    /// A program that knows of no other cluster.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", crate::given("PATH")).env("HOME", self.scratch.path(""));
        command.env("KUBECONFIG", &self.kubeconfig).current_dir(self.scratch.path(""));
        command
    }

    /// The words of `line` have no spaces.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        eprintln!("$ {line}");
        run(self.command(words.next().unwrap()).args(words))
    }
}

impl Api {
    /// The status, and the body.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let kind = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.0));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let answer = agent.run(request.header("Content-Type", kind).body(body.to_string()).unwrap()).unwrap();
        (answer.status().as_u16(), serde_json::from_reader(answer.into_body().into_reader()).unwrap())
    }

    #[track_caller]
    pub fn create(&self, path: &str, object: Value) {
        let (status, answer) = self.send("POST", path, &object);
        assert_eq!(status, 201, "{answer}");
    }

    pub fn get(&self, path: &str) -> Value {
        serde_json::from_slice(http_get(&format!("{}{path}", self.0), &[]).unwrap().body()).unwrap()
    }

    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path)["items"].as_array().unwrap().clone()
    }
}
