use std::fmt::Write;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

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
        let mut deflater = Deflater::new();
        Samples::new(&metric, b"", &mut deflater).put(&[name.as_str().into(), None::<&str>.into(), PartitionId(3).into()], Span(millis));
        let ours = metric.header() + &text(Document(vec![deflater.finish_piece()]));

        let (registry, gauge) = (Registry::new(), GaugeVec::new(Opts::new("m", "Help."), &["a", "c"]).unwrap());
        registry.register(Box::new(gauge.clone())).unwrap();
        gauge.with_label_values(&[name.as_str(), "3"]).set(millis as f64 / 1000.0);
        prop_assert_eq!(ours, TextEncoder::new().encode_to_string(&registry.gather()).unwrap());
    }
}

#[test]
fn pieces_in_any_order_make_one_gzip_member() {
    let mut deflater = Deflater::new();
    let mut pieces = [40_000, 3, 0, 900]
        .map(|lines| {
            let lines: Vec<String> = (0..lines)
                .map(|line: u64| format!("series {}\n", line.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
                .collect();
            lines.iter().for_each(|line| deflater.buffer().extend_from_slice(line.as_bytes()));
            (deflater.finish_piece(), lines.concat())
        })
        .to_vec();
    pieces.push((Piece::stored(&[b'x'; 70_000]), "x".repeat(70_000)));
    let (pieces, expected): (Vec<Piece>, String) = pieces.into_iter().rev().unzip();

    let mut unzipped = String::new();
    flate2::read::GzDecoder::new(Document(pieces.clone()).gzip().concat().as_slice())
        .read_to_string(&mut unzipped)
        .unwrap();
    assert!(unzipped == expected && text(Document(pieces)) == expected);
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
