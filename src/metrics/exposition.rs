//! Renders each report once, and assembles a scrape from what is rendered.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use flate2::Compression;
use prometheus::proto::MetricFamily;
use prometheus::{Encoder, Registry, TextEncoder};

use super::catalogue::{Family, View};
use super::deflate::{Deflater, Document, Piece};
use super::families;
use super::writer::{Samples, write_label};
use crate::settings::cluster::{ClusterSettings, Granularity};
use crate::verdict::report::Report;

/// One cluster's report, with the text of each family of the catalogue.
pub struct Rendered {
    pub cluster: Option<String>,
    pub report: Arc<Report>,
    granularity: Granularity,
    labels: Vec<(String, String)>,
    stale_at: Instant,
    fresh: Vec<Vec<Piece>>,
    stale: OnceLock<Vec<Vec<Piece>>>,
}

impl Rendered {
    /// `polled_at` is when the poll began, which the report's age is counted from.
    pub fn new(report: Report, settings: &ClusterSettings, polled_at: Instant) -> Self {
        Self::with(None, report, settings, polled_at)
    }

    /// The same, sharing with this one the text that has not changed.
    pub fn next(&self, report: Report, settings: &ClusterSettings, polled_at: Instant) -> Self {
        Self::with(Some(self), report, settings, polled_at)
    }

    fn with(last: Option<&Self>, report: Report, settings: &ClusterSettings, polled_at: Instant) -> Self {
        let mut rendered = Self {
            cluster: settings.name.clone(),
            report: Arc::new(report),
            granularity: settings.granularity,
            labels: settings.labels.clone(),
            stale_at: polled_at + settings.max_age,
            fresh: Vec::new(),
            stale: OnceLock::new(),
        };
        rendered.fresh = rendered.render(last, false);
        rendered
    }

    fn render(&self, last: Option<&Self>, stale: bool) -> Vec<Vec<Piece>> {
        let Report { facts, verdicts, .. } = &*self.report;
        let view = View { facts, verdicts, granularity: self.granularity, stale };
        // Much of the first page that has the cluster never changes, and so stays in memory.
        let will_last =
            last.is_some_and(|last| last.report.facts.cluster.is_none()) && facts.cluster.is_some();
        let effort = if will_last { Compression::default() } else { Compression::fast() };
        let mut deflater = Deflater::new(last.iter().flat_map(|last| &last.fresh).flatten(), effort);
        let render = |family: &Family| {
            let is_wanted = family.is_for_alerts || self.granularity != Granularity::Alerts;
            if is_wanted && (family.lasting || !stale) && (!family.cluster_wide || facts.shard.is_first()) {
                let mut labels = Vec::new();
                let is_free = |name: &str| family.metric.label_names().all(|own| own != name);
                for (name, value) in self.labels.iter().filter(|(name, _)| is_free(name)) {
                    write_label(&mut labels, name, value.as_str().into());
                }
                (family.write)(&view, &mut Samples::new(&family.metric, &labels, &mut deflater));
            }
            deflater.finish()
        };
        families::all().map(render).collect()
    }

    pub fn is_stale(&self, now: Instant) -> bool {
        now >= self.stale_at
    }

    /// Age is judged at the scrape, so that a hung poller cannot look healthy.
    fn pieces(&self, now: Instant) -> &[Vec<Piece>] {
        if self.is_stale(now) { self.stale.get_or_init(|| self.render(None, true)) } else { &self.fresh }
    }
}

/// The body of `/metrics`. The format wants each family in one place, whatever its clusters.
pub fn scrape(clusters: &[Arc<Rendered>], registries: &[Registry], now: Instant) -> Document {
    let rendered: Vec<&[Vec<Piece>]> = clusters.iter().map(|cluster| cluster.pieces(now)).collect();
    let mut pieces = Vec::new();
    for (index, family) in families::all().enumerate() {
        let samples: Vec<&Piece> = rendered.iter().flat_map(|families| &families[index]).collect();
        if !samples.is_empty() {
            pieces.push(Piece::stored(family.metric.header().as_bytes()));
            pieces.extend(samples.into_iter().cloned());
        }
    }
    pieces.push(Piece::stored(&encode(registries)));
    Document(pieces)
}

fn encode(registries: &[Registry]) -> Vec<u8> {
    let mut merged: BTreeMap<String, MetricFamily> = BTreeMap::new();
    for mut family in registries.iter().flat_map(Registry::gather) {
        match merged.get_mut(family.name()) {
            Some(known) => known.mut_metric().extend(family.take_metric()),
            None => _ = merged.insert(family.name().to_owned(), family),
        }
    }
    let mut text = Vec::new();
    if let Err(error) = TextEncoder::new().encode(&merged.into_values().collect::<Vec<_>>(), &mut text) {
        tracing::error!(%error, "cannot encode the exporter's own metrics");
    }
    text
}
