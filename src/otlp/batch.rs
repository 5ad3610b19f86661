//! A scrape as OTLP's messages, a bounded number of points at a time.

use std::hash::BuildHasher;
use std::io;
use std::mem::take;

use foldhash::quality::RandomState;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value;
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, DataPointFlags, Gauge, Histogram, HistogramDataPoint, Metric, NumberDataPoint,
    Sum,
};

use super::text::{Family, Kind, Sample, Scrape};

/// That is about 300 kB, far below what receivers take in one request.
pub const MAX_POINTS: usize = 2_000;

/// In nanoseconds since 1970.
#[derive(Clone, Copy)]
pub struct Times {
    pub counted_since: u64,
    pub now: u64,
}

/// Sends every series of `current`, and then the end of each that only `previous` has. Without that,
/// a receiver would show a verdict for minutes after it is over.
pub fn convert<E: From<io::Error>>(
    current: &Scrape,
    previous: Option<&Scrape>,
    times: Times,
    mut send: impl FnMut(Vec<Metric>) -> Result<(), E>,
) -> Result<(), E> {
    let mut batch = Batch { times, metrics: Vec::new(), points: 0, histogram: HistogramDataPoint::default() };
    let mut add = |family: &Family, sample: Sample<'_>, has_ended| {
        batch.add(family, sample, has_ended);
        if batch.points < MAX_POINTS { Ok(()) } else { send(batch.take()) }
    };
    let (hasher, mut present) = (RandomState::default(), Vec::new());
    current.visit(|family, sample| {
        present.push(hasher.hash_one(sample.series));
        add(family, sample, false)
    })?;
    if let Some(previous) = previous {
        present.sort_unstable();
        previous.visit(|family, sample| match present.binary_search(&hasher.hash_one(sample.series)) {
            Ok(_) => Ok(()),
            Err(_) => add(family, sample, true),
        })?;
    }
    if batch.points == 0 { Ok(()) } else { send(batch.take()) }
}

pub fn attribute((key, value): (&str, String)) -> KeyValue {
    let value = AnyValue { value: Some(any_value::Value::StringValue(value)) };
    KeyValue { key: key.into(), value: Some(value), ..KeyValue::default() }
}

struct Batch {
    times: Times,
    metrics: Vec<Metric>,
    points: usize,
    /// The one whose lines are being read. Its count comes last.
    histogram: HistogramDataPoint,
}

impl Batch {
    fn take(&mut self) -> Vec<Metric> {
        self.points = 0;
        take(&mut self.metrics)
    }

    fn add(&mut self, family: &Family, sample: Sample<'_>, has_ended: bool) {
        let flags = if has_ended { DataPointFlags::NoRecordedValueMask as u32 } else { 0 };
        let (Times { counted_since, now }, number) = (self.times, sample.value.parse().unwrap_or(f64::NAN));
        if family.kind == Kind::Histogram && !self.completes_histogram(sample, number) {
            return;
        }
        if self.metrics.last().is_none_or(|metric| metric.name != family.name) {
            self.metrics.push(metric(family));
        }
        let attributes = || sample.labels().map(attribute).collect();
        let point = |start_time_unix_nano| NumberDataPoint {
            attributes: attributes(),
            start_time_unix_nano,
            time_unix_nano: now,
            flags,
            // Always a double: some backends refuse a series that changes its type.
            value: Some(Value::AsDouble(number)),
            ..NumberDataPoint::default()
        };
        match self.metrics.last_mut().and_then(|metric| metric.data.as_mut()) {
            Some(Data::Gauge(gauge)) => gauge.data_points.push(point(0)),
            Some(Data::Sum(sum)) => sum.data_points.push(point(counted_since)),
            Some(Data::Histogram(histogram)) => histogram.data_points.push(HistogramDataPoint {
                attributes: attributes(),
                start_time_unix_nano: counted_since,
                time_unix_nano: now,
                flags,
                count: number as u64,
                ..take(&mut self.histogram)
            }),
            _ => {}
        }
        self.points += 1;
    }

    /// Prometheus counts all that is up to a bound, and OTLP only what is past the bound before.
    fn completes_histogram(&mut self, sample: Sample<'_>, number: f64) -> bool {
        let histogram = &mut self.histogram;
        if let Some((_, bound)) = sample.labels().find(|(name, _)| *name == "le") {
            histogram.explicit_bounds.extend(bound.parse().ok().filter(|bound: &f64| bound.is_finite()));
            let below = histogram.bucket_counts.iter().sum();
            histogram.bucket_counts.push((number as u64).saturating_sub(below));
        } else if sample.name().ends_with("_sum") {
            histogram.sum = Some(number);
        }
        sample.name().ends_with("_count")
    }
}

/// It has no unit, which a receiver would add to a name that has it already.
fn metric(family: &Family) -> Metric {
    let aggregation_temporality = AggregationTemporality::Cumulative.into();
    let data = match family.kind {
        Kind::Gauge => Data::Gauge(Gauge::default()),
        Kind::Counter => Data::Sum(Sum { aggregation_temporality, is_monotonic: true, ..Sum::default() }),
        Kind::Histogram => Data::Histogram(Histogram { aggregation_temporality, ..Histogram::default() }),
    };
    Metric {
        name: family.name.clone(),
        description: family.help.clone(),
        data: Some(data),
        ..Metric::default()
    }
}
