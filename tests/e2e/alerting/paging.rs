//! From the broker, through offsetwatch, Prometheus and Alertmanager, to the pager.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;
use serde_json::json;

use super::runbook::{self, Terminal};
use super::servers::{Pager, Prometheus};
use crate::support::*;

#[test]
fn a_stopped_group_pages_before_and_after_its_offsets_expire_and_is_restored() {
    // A name that a shell would act on, since the page's command is pasted into one.
    const GROUP: &str = "billing-$(false)'s";
    const POLICIES: &str =
        "groups = [{match = '-retired$', page = false}, {match = '^billing', team = 'payments'}]";
    let cluster = &Cluster::start(KRAFT, 1, &["offsets.retention.minutes=2"]);
    cluster.create_topic("orders", 2, &[]);
    (0..2).for_each(|partition| cluster.writer().write("orders", partition, 100));
    let (terminal, scratch) = (Terminal::new(cluster), Scratch::new());
    let policies = scratch.write("offsetwatch.toml", POLICIES);
    let exporter =
        Exporter::start(cluster, &["--config.file", &policies, "--state.dir", &terminal.state_dir()]);
    let pager = Pager::start();
    let prometheus = Prometheus::start(&[&exporter], Some(&pager));

    let members = [GROUP, "billing-retired"].map(|group| cluster.join(group, "classic", &["orders"]));
    members.iter().for_each(|member| member.commit("orders", &[(0, 70), (1, 90)]));
    let tombstones = cluster.watch_tombstones();
    drop(members);
    let scrape =
        exporter.expect(&[&format!("_offset_expiry_info g={GROUP} rule=empty_since basis=exact == 1")]);
    let deadline = scrape.value(&format!("_offset_expiry_timestamp_seconds g={GROUP}"));

    // The page is due when a quarter of the retention is left.
    let due = deadline - 30.0;
    wait_for_clock(due);
    let (warning, alert) = pager.wait_for("KafkaOffsetsExpiryImminent");
    assert_eq!(warning.body["receiver"], "payments-pager");
    assert_eq!(warning.body["groupLabels"], json!({"consumergroup": GROUP}));
    let says = |annotation: &str| alert["annotations"][annotation].as_str().unwrap();
    assert!(says("description").ends_with("That time is exact (rule empty_since)."), "{alert}");
    let hold = says("action").split_once("where they are: ").unwrap().1.strip_suffix(" --execute").unwrap();
    assert!(terminal.paste(hold, "", "").starts_with("Plan: hold 1 group"), "{alert}");
    assert_eq!(says("on_reset"), "auto.offset.reset=earliest replays 160 offsets; latest skips 40.");
    assert_eq!(exporter.get(says("status_page")).0, 200);

    let deleted = eventually("the tombstone", || tombstones.time(GROUP, "orders").ok_or(String::new()));
    eprintln!("paged {:.1} s before the offsets were deleted", deleted - warning.received);
    assert!((due..deleted).contains(&warning.received), "due at {due}, deleted at {deleted}: {warning:?}");

    let (loss, alert) = pager.wait_for("KafkaConsumerLostPlace");
    assert_eq!(loss.body["groupKey"], warning.body["groupKey"], "it is the same page");
    let says = |annotation: &str| alert["annotations"][annotation].as_str().unwrap();
    assert!(says("description").ends_with("(expired, 160 offsets)."), "{alert}");
    let command = says("action").split_once("--state.dir: ").unwrap().1;
    let plan = terminal.paste(command, "", "");
    assert!(plan.contains("0: no offset -> 70\n") && plan.contains("1: no offset -> 90\n"), "{plan}");
    wait_until("the warning to end", || {
        prometheus.query("ALERTS{alertname='KafkaOffsetsExpiryImminent'}").is_empty()
    });
    for page in pager.pages() {
        assert_eq!(
            (&page.body["status"], &page.body["groupKey"]),
            (&json!("firing"), &warning.body["groupKey"])
        );
    }

    terminal.paste(&runbook::code("docs/runbooks/consumers.md#restore-the-offsets"), GROUP, "orders");
    exporter.expect(&[
        &format!("_current_offset g={GROUP} p=0 == 70"),
        &format!("_current_offset g={GROUP} p=1 == 90"),
    ]);
    wait_until("the page to resolve", || pager.pages().iter().any(|page| page.body["status"] == "resolved"));
    prometheus.assert_that_no_rule_failed();
}

#[test]
fn a_healthy_cluster_pages_nobody_through_a_rolling_restart() {
    const STALL_AFTER: f64 = 60.0;
    let cluster = &Cluster::start(KRAFT, 3, &["offsets.retention.minutes=2", "min.insync.replicas=2"]);
    for topic in ["busy", "quiet", "transactional"] {
        cluster.create_topic_on(topic, &[&[0, 1, 2], &[1, 2, 0], &[2, 0, 1]], &["retention.ms=600000"]);
    }
    cluster.commit("stuck", "busy", &[(0, 0)]);
    let _load = load(cluster);
    let _applications = [("classic", "classic"), ("modern", "consumer")].map(|(group, protocol)| {
        let settings = [
            &format!("group.id={group}"),
            &format!("group.protocol={protocol}"),
            "auto.offset.reset=earliest",
        ];
        let consumer: BaseConsumer =
            cluster.client(&settings).set("auto.commit.interval.ms", "1000").create().unwrap();
        consumer.subscribe(&["busy", "quiet", "transactional"]).unwrap();
        Background::every(Duration::ZERO, move || _ = consumer.poll(Duration::from_millis(100)))
    });
    // One group is in real trouble, to show that a page would have arrived.
    let _stuck = cluster.join("stuck", "classic", &["busy"]);

    let scratch = Scratch::new();
    let policies =
        scratch.write("offsetwatch.toml", format!("groups = [{{stall_after = '{STALL_AFTER}s'}}]"));
    let exporter = Exporter::start(cluster, &["--config.file", &policies]);
    exporter.expect(&[
        "_lag_sum g=classic t=quiet == 0",
        "_current_offset g=classic t=transactional p=1 > 0",
        "_current_offset g=modern t=transactional p=1 > 0",
    ]);
    let pager = Pager::start();
    let prometheus = Prometheus::start(&[&exporter], Some(&pager));
    let started = now();

    for id in 0..3 {
        cluster.stop_broker(id);
        cluster.start_broker(id);
        wait_until("every replica to be in sync", || {
            let topics = cluster.metadata().topics;
            topics.iter().flat_map(|topic| &topic.partitions).all(|partition| partition.isr_nodes.len() == 3)
        });
    }
    let read = exporter
        .expect(&["_current_offset_sum g=classic t=busy > 0"])
        .value("_current_offset_sum g=classic t=busy");
    exporter.expect(&[&format!("_current_offset_sum g=classic t=busy > {read}")]);
    wait_for_clock(started + STALL_AFTER + 20.0);
    pager.wait_for("KafkaConsumerStalled");

    let pages = pager.pages();
    assert!(pages.iter().all(|page| page.body["groupLabels"]["consumergroup"] == "stuck"), "{pages:#?}");
    let others =
        "count_over_time(ALERTS{severity='critical', alertstate='firing', consumergroup!='stuck'}[1h])";
    assert_eq!(json!(prometheus.query(others)), json!([]));
    prometheus.assert_that_no_rule_failed();
}

/// Steady writes to `busy`, and a few to the other topics, which then rest.
fn load(cluster: &Cluster) -> Background {
    let (writer, transactional) = (cluster.writer(), cluster.transactional_writer("tx"));
    transactional.0.begin_transaction().unwrap();
    for partition in 0..3 {
        writer.write("quiet", partition, 5);
        transactional.write("transactional", partition, 5);
    }
    transactional.0.commit_transaction(PATIENCE).unwrap();
    Background::every(Duration::from_millis(50), move || {
        (0..3).for_each(|partition| writer.send("busy", partition, 0.0))
    })
}
