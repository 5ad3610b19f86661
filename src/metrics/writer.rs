//! Writes samples in Prometheus's text format.

use super::deflate::{Deflater, LINES_PER_PIECE};
pub use super::draft::Value;
use super::metric::Metric;
use crate::domain::names::{GroupName, Storage, TopicName};
use crate::domain::units::{BrokerId, ByteCount, Offset, PartitionId, Span, Timestamp};

#[derive(Clone, Copy)]
pub enum Label<'a> {
    Text(&'a str),
    Number(i64),
    /// Stands for each partition in turn, in `put_partitions`.
    Partition,
    /// The series does not carry this label.
    Absent,
}

macro_rules! conversions {
    ($($from:ty => $to:ty: |$item:ident| $body:expr;)+) => {$(
        impl<'a> From<$from> for $to {
            fn from($item: $from) -> Self {
                $body
            }
        }
    )+};
}

conversions! {
    &'a str => Label<'a>: |text| Self::Text(text);
    &'a GroupName => Label<'a>: |name| Self::Text(name);
    &'a TopicName => Label<'a>: |name| Self::Text(name);
    PartitionId => Label<'a>: |id| Self::Number(id.0.into());
    BrokerId => Label<'a>: |id| Self::Number(id.0.into());
    Storage => Label<'a>: |storage| if storage == Storage::Kafka { Self::Absent } else { Self::Text("zookeeper") };
    i64 => Value: |number| Self::Whole(number);
    usize => Value: |count| Self::Whole(i64::try_from(count).unwrap_or(i64::MAX));
    u64 => Value: |count| Self::Whole(i64::try_from(count).unwrap_or(i64::MAX));
    bool => Value: |flag| Self::Whole(flag.into());
    Offset => Value: |offset| Self::Whole(offset.0);
    ByteCount => Value: |bytes| Self::Whole(bytes.0);
    BrokerId => Value: |id| Self::Whole(id.0.into());
    Span => Value: |span| Self::Millis(span.0);
    Timestamp => Value: |time| Self::Millis(time.0);
}

impl<'a, T: Into<Label<'a>>> From<Option<T>> for Label<'a> {
    fn from(label: Option<T>) -> Self {
        label.map_or(Self::Absent, Into::into)
    }
}

/// The samples of one family.
pub struct Samples<'a> {
    series: Series<'a>,
    out: &'a mut Deflater,
}

struct Series<'a> {
    name: &'static str,
    labels: Vec<&'static str>,
    /// The cluster's own labels, each followed by a comma.
    constant: &'a [u8],
}

impl Series<'_> {
    /// Appends all of a line before its value. Returns where the partition goes, if it has a place.
    #[inline]
    fn write(&self, line: &mut Vec<u8>, labels: &[Label<'_>]) -> usize {
        debug_assert_eq!(labels.len(), self.labels.len(), "labels of {}", self.name);
        let mut partition_at = line.len();
        line.extend_from_slice(self.name.as_bytes());
        line.push(b'{');
        for (name, label) in self.labels.iter().zip(labels) {
            write_label(line, name, *label);
            if matches!(label, Label::Partition) {
                partition_at = line.len() - r#"","#.len();
            }
        }
        line.extend_from_slice(self.constant);
        // What comes off is the last comma, or else the opening brace.
        if line.pop() == Some(b',') {
            line.push(b'}');
        }
        line.push(b' ');
        partition_at
    }
}

impl<'a> Samples<'a> {
    pub fn new(metric: &Metric, constant: &'a [u8], out: &'a mut Deflater) -> Self {
        let series = Series { name: metric.name, labels: metric.label_names().collect(), constant };
        Self { series, out }
    }

    /// Writes one sample. `labels` are in the catalogue's order.
    pub fn put(&mut self, labels: &[Label<'_>], value: impl Into<Value>) {
        self.out.draft().add_line(|line| _ = self.series.write(line, labels), value.into());
    }

    /// Writes a sample for each partition whose value is known. One of `labels` is `Label::Partition`.
    #[inline]
    pub fn put_partitions<V: Into<Value>>(
        &mut self,
        labels: &[Label<'_>],
        values: impl Iterator<Item = (PartitionId, Option<V>)>,
    ) {
        let mut known = values.filter_map(|(id, value)| Some((id, value?.into())));
        let series = |line: &mut Vec<u8>| self.series.write(line, labels);
        while self.out.draft().add_run(series, known.by_ref().take(LINES_PER_PIECE)) == LINES_PER_PIECE {}
    }

    /// Writes one sample if its value is known.
    pub fn put_some(&mut self, labels: &[Label<'_>], value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.put(labels, value);
        }
    }
}

/// Appends `name="value",`.
pub fn write_label(line: &mut Vec<u8>, name: &str, label: Label<'_>) {
    let mut digits = itoa::Buffer::new();
    let text = match label {
        Label::Text(text) => text,
        Label::Number(number) => digits.format(number),
        Label::Partition => "",
        Label::Absent => return,
    };
    line.extend_from_slice(name.as_bytes());
    line.extend_from_slice(b"=\"");
    let mut rest = text.as_bytes();
    while let Some(at) = rest.iter().position(|byte| matches!(byte, b'\\' | b'"' | b'\n')) {
        line.extend_from_slice(&rest[..at]);
        line.extend_from_slice(&[b'\\', if rest[at] == b'\n' { b'n' } else { rest[at] }]);
        rest = &rest[at + 1..];
    }
    line.extend_from_slice(rest);
    line.extend_from_slice(b"\",");
}
