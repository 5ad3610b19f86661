//! `offsetwatch doctor`: what stands between these settings and complete metrics.

mod findings;
mod rights;

use std::io::Write;
use std::process::ExitCode;

use futures_util::future::join_all;

use super::error::StartError;
use crate::config::Config;
use crate::kafka::examine::{self, Attempt, Reached, Stage};
use crate::kafka::wire::WireError;
use findings::{Findings, Grade};

use crate::domain::spelled::Spelled;
use crate::settings::cluster::ClusterSettings;

/// Each API's name, key and first useful version, and what is lost without it.
const APIS: &[(&str, i16, i16, &str)] = &[
    ("ListOffsets", 2, 1, "no time lag and no time headroom"),
    ("ListGroups", 16, 0, "groups are found only through the offsets topic and ZooKeeper"),
    ("DescribeGroups", 15, 0, "no member counts"),
    ("OffsetFetch", 9, 2, "without the offsets topic, only running groups are found"),
    (
        "DescribeConfigs",
        32,
        0,
        "no topic or broker settings; zookeeper.server and kafka.offsets-retention stand in",
    ),
    ("DescribeLogDirs", 35, 0, "no sizes and no size headroom"),
    ("ListPartitionReassignments", 46, 0, "no reassignments"),
    ("OffsetForLeaderEpoch", 23, 2, "only a cut that polls saw is found, and its point is a bound"),
    ("Fetch", 1, 4, "transaction markers cannot be told from records"),
    ("ConsumerGroupDescribe", 69, 0, "nothing, as such brokers have no groups of the new consumer protocol"),
    ("StreamsGroupDescribe", 89, 0, "nothing, as such brokers have no groups of the Streams protocol"),
    ("DescribeShareGroupOffsets", 90, 0, "nothing, as such brokers have no share groups"),
];

pub fn run(config: &Config, only: Option<&str>, writes: bool) -> Result<ExitCode, StartError> {
    let chosen = config.clusters.iter().filter(|cluster| only.is_none() || cluster.name.as_deref() == only);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(StartError::Runtime)?;
    let findings = runtime.block_on(join_all(chosen.map(|cluster| examine_cluster(cluster, writes))));
    runtime.shutdown_background();
    if findings.is_empty() {
        return Err(StartError::NoSuchCluster(only.unwrap_or_default().into()));
    }
    let failures: usize = findings.iter().map(Findings::failures).sum();
    let verdict = match failures {
        0 => "Nothing failed.".into(),
        1 => "1 check failed.".into(),
        _ => format!("{failures} checks failed."),
    };
    let text: String = findings.iter().map(Findings::to_string).collect();
    let _ = writeln!(std::io::stdout(), "{text}{verdict}");
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// With `writes` or a `protect` policy, it also asks for what writing takes.
async fn examine_cluster(cluster: &ClusterSettings, writes: bool) -> Findings {
    let writes = writes || cluster.policies.iter().any(|rule| rule.protect == Some(true));
    let mut findings = Findings::new(cluster.name.as_deref());
    let (kafka, topics) = (&cluster.kafka, &cluster.filters.topics);
    let mut first = None;
    for (server, attempt) in kafka
        .servers
        .iter()
        .zip(join_all(kafka.servers.iter().map(|server| examine::reach(server, kafka, topics))).await)
    {
        findings.section(format!("Bootstrap server {server}, {}", kafka.protocol()));
        attempt.passed.iter().for_each(|(stage, found)| findings.add(Grade::Fine, stage.as_str(), found));
        match attempt.outcome {
            Ok(reached) => _ = first.get_or_insert(reached),
            Err((stage, error)) => findings.add(Grade::Failed, stage.as_str(), explain(stage, &error)),
        }
    }

    if let Some(first) = first {
        findings.section("Advertised listeners");
        let attempts =
            join_all(first.brokers.values().map(|address| examine::reach(address, kafka, topics))).await;
        let mut brokers = Vec::new();
        for ((id, address), Attempt { passed, outcome }) in first.brokers.iter().zip(attempts) {
            let subject = format!("broker {id}");
            match outcome {
                Ok(reached) => {
                    let stages: Vec<_> = passed.iter().map(|(stage, _)| stage.as_str()).collect();
                    findings.add(Grade::Fine, &subject, format!("{address}: {}", stages.join(", ")));
                    brokers.push((*id, reached));
                }
                Err((stage, error)) => {
                    findings.add(
                        Grade::Failed,
                        &subject,
                        format!("{address}: at {}: {}", stage.as_str(), explain(stage, &error)),
                    );
                    findings.advise(
                        "This address comes from the broker's advertised.listeners, and must work from here.",
                    );
                }
            }
        }
        if !brokers.is_empty() {
            check_apis(brokers.iter().map(|(_, reached)| reached), writes, &mut findings);
            rights::check(cluster, writes, &mut brokers, &mut findings).await;
        }
    }

    if let Some(zookeeper) = &cluster.zookeeper {
        findings.section("ZooKeeper");
        for (server, outcome) in zookeeper.servers.iter().zip(
            join_all(zookeeper.servers.iter().map(|server| examine::knock(server, zookeeper.timeout))).await,
        ) {
            match outcome {
                Ok(()) => findings.add(Grade::Fine, "TCP", server.to_string()),
                Err((stage, error)) => findings.add(
                    Grade::Failed,
                    stage.as_str(),
                    format!("{server}: {}", explain(stage, &error)),
                ),
            }
        }
    }
    findings
}

fn explain(stage: Stage, error: &WireError) -> String {
    let cause = match error {
        // These name their own fix.
        WireError::Tls(problem) => return problem.to_string(),
        WireError::Sasl(problem) => return problem.to_string(),
        WireError::Broken(_) | WireError::Malformed(_) if stage == Stage::Kafka => return error.to_string(),
        WireError::Connect(problem) => problem.to_string(),
        other => other.to_string(),
    };
    let fix = match stage {
        Stage::Dns => "check the name, and that this machine can resolve it",
        Stage::Tcp => "check the port, that the server runs, and any firewall between",
        Stage::Tls => "check that this port speaks TLS",
        Stage::Kafka => "check that this is a broker's port",
        Stage::Sasl => "check the broker's log, and the KDC or token endpoint",
        Stage::Metadata => "check that this is a broker's port and not a controller's, and the broker's log",
    };
    format!("{cause}; {fix}")
}

fn check_apis<'a>(brokers: impl Iterator<Item = &'a Reached> + Clone, writes: bool, findings: &mut Findings) {
    findings.section("APIs");
    for (name, key, since, cost) in APIS {
        if brokers.clone().all(|broker| broker.offers(*key, *since)) {
            findings.add(Grade::Fine, name, "");
        } else {
            findings.add(Grade::Note, name, format!("not offered, or too old. The cost: {cost}"));
        }
    }
    match brokers.clone().all(Reached::can_hold) {
        _ if !writes => {}
        true => findings.add(Grade::Fine, "OffsetCommit", ""),
        false => findings.add(
            Grade::Failed,
            "OffsetCommit",
            "no version carries a retention time. The cost: no hold",
        ),
    }
}
