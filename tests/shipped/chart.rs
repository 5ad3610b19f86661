//! The chart on a real API server: from release 0.1.0 to this one, and then from two shards to three.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::kubelet::{Kubelet, NAMESPACE};
use crate::support::*;
use crate::{given, run};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn prepare(plane: &ControlPlane) {
    plane.run("kubectl create namespace other");
    plane.run(
        "kubectl label namespace default other
         pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/warn=restricted",
    );
    eventually("a pod without a security context to be refused", || {
        let pod =
            json!({"metadata": {"name": "lax"}, "spec": {"containers": [{"name": "lax", "image": "lax"}]}});
        let (_, answer) = plane.api.send("POST", &format!("{NAMESPACE}/pods?dryRun=All"), &pod);
        answer.to_string().contains("violates PodSecurity").then_some(()).ok_or(answer.to_string())
    });
    plane.run("kubectl create priorityclass monitoring --value=1");
    for index in 0..3 {
        let path = plane.scratch.path(&format!("volume-{index}"));
        std::fs::create_dir_all(path.join("lost+found")).unwrap();
        let spec = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": path}});
        let volume = json!({"metadata": {"name": format!("volume-{index}")}, "spec": spec});
        plane.api.create("/api/v1/persistentvolumes", volume);
    }
    // They take any field: the Prometheus Operator's own schemas are not at hand.
    for kind in ["ServiceMonitor", "PrometheusRule"] {
        let plural = kind.to_lowercase() + "s";
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let definition = json!({
            "metadata": {"name": format!("{plural}.monitoring.coreos.com")},
            "spec": {
                "group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        });
        plane.api.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition);
    }
    plane.run("kubectl wait --for=condition=Established crd --all");
}

#[track_caller]
fn helm(plane: &ControlPlane, arguments: &str) {
    let said = plane.run(&format!("helm {arguments}"));
    assert!(!said.contains("PodSecurity"), "{said}");
}

/// Each claim's uid and volume.
fn claims(plane: &ControlPlane) -> Vec<[Value; 2]> {
    let claims = plane.api.list(&format!("{NAMESPACE}/persistentvolumeclaims"));
    claims
        .iter()
        .map(|claim| [claim["metadata"]["uid"].clone(), claim["spec"]["volumeName"].clone()])
        .collect()
}

#[test]
fn the_released_chart_is_upgraded_and_resharded_with_nothing_lost() {
    let (released, cluster, plane) = (given("RELEASED"), Cluster::shared_kraft(), ControlPlane::start());
    let [old, new] = [&*released, REPOSITORY].map(|root| format!("{root}/deploy/helm/offsetwatch"));
    prepare(&plane);

    // Every part of the chart, with two replicas of each shard. No kubelet runs these pods.
    let everything = format!("-n other -f {released}/tests/helm/everything.yaml --set shards=2");
    helm(&plane, &format!("install offsetwatch {old} {everything}"));
    wait_until("four pods to be admitted", || plane.api.list("/api/v1/namespaces/other/pods").len() == 4);
    helm(&plane, &format!("upgrade offsetwatch {new} {everything} --set shards=3"));
    wait_until("six pods to be admitted", || plane.api.list("/api/v1/namespaces/other/pods").len() == 6);
    helm(&plane, "uninstall offsetwatch -n other");

    let images = BTreeMap::from([
        ("offsetwatch:0.1.0".into(), format!("{released}/bin/offsetwatch")),
        (format!("offsetwatch:{VERSION}"), env!("CARGO_BIN_EXE_offsetwatch").into()),
    ]);
    let (kubelet, keepsakes) = (Kubelet::start(&plane, images), Keepsakes::stage(cluster, "orders"));
    let daemons = |count: usize, version: &str| -> Vec<String> {
        plane.run("kubectl rollout status statefulset/offsetwatch --timeout=2m");
        let daemons: Vec<_> =
            (0..count).map(|index| kubelet.address(&format!("offsetwatch-{index}"))).collect();
        for (index, daemon) in daemons.iter().enumerate() {
            let build = format!("offsetwatch_build_info version={version} == 1");
            let shard = format!("offsetwatch_shards shard={index} == {count}");
            eventually("a pod's metrics", || Scrape::of(daemon).check(&[&build, &shard]));
        }
        daemons
    };
    let values = json!({
        "shards": 2,
        "config": {"kafka": {"server": [cluster.bootstrap()]}, "cluster": {"name": "eu"}, "poll": {"interval": "500ms"}},
        "prometheusRule": {"enabled": true, "thresholds": {"expiry_page:ratio": 0.3}},
        "serviceMonitor": {"enabled": true},
        "dashboards": {"enabled": true},
    });
    helm(
        &plane,
        &format!("install offsetwatch {old} -f {}", plane.scratch.write("values.json", values.to_string())),
    );
    let (incidents, volumes) = (keepsakes.rewind(&daemons(2, "0.1.0")), claims(&plane));

    let upgrade =
        |values: &str| helm(&plane, &format!("upgrade offsetwatch {new} --reuse-values --set {values}"));
    upgrade("config.history.interval=100ms,config.web.enable_anonymous_notes=true");
    let two = daemons(2, VERSION);
    assert_eq!((keepsakes.incident_times(&two), claims(&plane)), (incidents.clone(), volumes.clone()));
    let config = plane.api.get(&format!("{NAMESPACE}/configmaps/offsetwatch")).to_string();
    assert!(config.contains("expiry_page_ratio: 0.3"), "{config}");
    let time = keepsakes.acknowledge_and_move_on(&two);

    let mut reshard = plane.command(format!("{REPOSITORY}/deploy/helm/reshard"));
    let binaries = env!("CARGO_BIN_EXE_offsetwatch").strip_suffix("offsetwatch").unwrap();
    reshard
        .env("PATH", format!("{}:{binaries}:{}", kubelet.root.display(), given("PATH")))
        .args(["offsetwatch", "3"]);
    let too_soon = reshard.output().unwrap();
    assert!(String::from_utf8_lossy(&too_soon.stderr).contains("maintenance=true"), "{too_soon:?}");
    upgrade("maintenance=true,shards=3");
    eprintln!("{}", run(&mut reshard));
    upgrade("maintenance=false");
    keepsakes.assert_kept(&daemons(3, VERSION), &incidents, &time);
    assert_eq!(claims(&plane)[..2], volumes);
}
