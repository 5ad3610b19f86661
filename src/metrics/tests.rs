use std::fmt::Write;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use flate2::Compression;
use prometheus::{GaugeVec, Opts, Registry, TextEncoder};
use proptest::prelude::*;

use super::deflate::{Deflater, Document, Piece};
use super::metric::Metric;
use super::writer::Samples;
use super::{Rendered, families, own, scrape};
use crate::domain::units::{PartitionId, Span};
use crate::engine::tests::world::World;
use crate::testing::{assert_generated, load, seeded};

fn text(document: Document) -> String {
    String::from_utf8(document.plain().flat_map(Result::unwrap).collect()).unwrap()
}

fn rendered(world: &mut World, flags: &[&str]) -> Arc<Rendered> {
    Arc::new(Rendered::new(world.report(), &load(flags, &[]).unwrap().clusters[0], Instant::now()))
}

fn lagging() -> World {
    let mut world = World::new(2).with_tail();
    for partition in 0..2 {
        world.write(partition, 10);
        world.commit(partition as i32, 7);
    }
    world
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_writer_agrees_with_the_prometheus_crate(name in r#"[a"\\\n\r\t{}=, é日\x00]{0,12}"#, millis in -(1_i64 << 45)..1 << 45) {
        let metric = Metric::gauge("m", &["a", "b?", "c"], "Help.");
        let mut deflater = Deflater::new([], Compression::fast());
        Samples::new(&metric, b"", &mut deflater).put(&[name.as_str().into(), None::<&str>.into(), PartitionId(3).into()], Span(millis));
        let ours = metric.header() + &text(Document(deflater.finish()));

        let (registry, gauge) = (Registry::new(), GaugeVec::new(Opts::new("m", "Help."), &["a", "c"]).unwrap());
        registry.register(Box::new(gauge.clone())).unwrap();
        gauge.with_label_values(&[name.as_str(), "3"]).set(millis as f64 / 1000.0);
        prop_assert_eq!(ours, TextEncoder::new().encode_to_string(&registry.gather()).unwrap());
    }
}

#[test]
fn pieces_in_any_order_make_one_gzip_member() {
    let mut deflater = Deflater::new([], Compression::fast());
    let mut pieces = [40_000, 3, 0, 900]
        .map(|lines| {
            let lines: Vec<String> = (0..lines)
                .map(|line: u64| format!("series{} ", line.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
                .collect();
            for line in &lines {
                deflater.draft().add_line(|text| text.extend(line.as_bytes()), 1_i64.into());
            }
            (deflater.finish(), lines.iter().map(|line| format!("{line}1\n")).collect())
        })
        .to_vec();
    pieces.push((vec![Piece::stored(&[b'x'; 70_000])], "x".repeat(70_000)));
    let (pieces, expected): (Vec<Vec<Piece>>, String) = pieces.into_iter().rev().unzip();
    let pieces = pieces.concat();

    let mut unzipped = String::new();
    flate2::read::GzDecoder::new(Document(pieces.clone()).gzip().concat().as_slice())
        .read_to_string(&mut unzipped)
        .unwrap();
    assert!(unzipped == expected && text(Document(pieces)) == expected);
}

#[test]
fn only_the_text_that_changed_is_compressed_again() {
    let settings = &load(&[], &[]).unwrap().clusters[0];
    let mut world = World::new(3000);
    let first = Arc::new(Rendered::new(world.report(), settings, Instant::now()));
    world.write(2999, 1);
    let again = Arc::new(first.next(world.report(), settings, Instant::now()));
    let page = |rendered: &Arc<Rendered>| scrape(std::slice::from_ref(rendered), &[], Instant::now());
    let ends = |rendered| {
        text(page(rendered))
            .lines()
            .filter(|line| line.contains("current_offset{") && line.ends_with(" 1"))
            .count()
    };
    assert_eq!((ends(&first), ends(&again)), (0, 1));
    let (old, new) = (page(&first).gzip(), page(&again).gzip());
    let large = || new.iter().filter(|part| part.len() > 2000);
    let fresh = large().filter(|part| old.iter().all(|known| known.as_ptr() != part.as_ptr()));
    assert_eq!((large().count() > 20, fresh.count()), (true, 1));
}

#[test]
fn the_alerts_granularity_has_what_the_rules_and_the_overview_name_and_nothing_for_a_healthy_partition() {
    let shipped = [
        include_str!("../../deploy/prometheus/rules.yml"),
        include_str!("../../deploy/grafana/dashboards/overview.json"),
    ]
    .concat();
    let named: Vec<&str> = shipped.split(|c: char| c != '_' && !c.is_ascii_lowercase()).collect();
    // The dashboard's lists of names take these where they are served.
    let optional = ["kafka_consumergroup_policy_info", "kafka_topic_partitions"];
    for family in families::all().filter(|family| named.contains(&family.metric.name)) {
        assert!(family.is_for_alerts || optional.contains(&family.metric.name), "{}", family.metric.name);
    }
    let mut world = lagging();
    let of_partitions = |world: &mut World| {
        let page = text(scrape(&[rendered(world, &["--metrics.granularity=alerts"])], &[], Instant::now()));
        page.lines().filter(|line| line.contains("partition=")).map(String::from).collect::<Vec<_>>()
    };
    assert!(of_partitions(&mut world).is_empty());
    world.partition(1).leader = None;
    assert_eq!(of_partitions(&mut world), [r#"kafka_topic_partition_offline{partition="1",topic="t"} 1"#]);
}

#[test]
fn clusters_share_one_header_and_go_stale_apart() {
    let one = rendered(&mut lagging(), &["--cluster.name=one", "--metrics.max-age=20s"]);
    let two = rendered(&mut lagging(), &["--cluster.name=two", "--metrics.max-age=1h"]);
    let page = text(scrape(&[one, two], &[], Instant::now() + Duration::from_secs(21)));
    let lines = |name: &str| {
        page.lines()
            .filter(|line| line.contains(name) && !line.starts_with("# HELP"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_eq!(
        lines("offsetwatch_up"),
        "# TYPE offsetwatch_up gauge\noffsetwatch_up{kafka_cluster=\"one\"} 0\noffsetwatch_up{kafka_cluster=\"two\"} 1"
    );
    assert!(lines("lag_sum").ends_with(
        "untyped\nkafka_consumergroup_lag_sum{consumergroup=\"g\",topic=\"t\",kafka_cluster=\"two\"} 6"
    ));
    assert!(lines("expiry_info").contains("basis=\"lower_bound\",kafka_cluster=\"one\""));
}

#[test]
fn the_reference_page_lists_the_catalogue() {
    let of_reports = families::SECTIONS
        .iter()
        .map(|(title, families)| (*title, families.iter().map(|family| family.metric).collect()));
    let mut page = String::new();
    for (title, metrics) in of_reports.chain([("The exporter itself", own::METRICS.to_vec())]) {
        writeln!(page, "## {title}\n\n| Metric | Type | Labels | Value |\n|---|---|---|---|").unwrap();
        for Metric { name, kind, labels, help } in metrics {
            assert!(!help.contains(['\\', '\n']), "{name}");
            let help = help.replace("__consumer_offsets", "`__consumer_offsets`");
            writeln!(page, "| `{name}` | {} | {} | {help} |", kind.as_str(), labels.join(", ")).unwrap();
        }
        page.push('\n');
    }
    assert_generated("docs/metrics.md", &page);
}
