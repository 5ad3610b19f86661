//! Writes samples in Prometheus's text format.

use super::deflate::Deflater;
use super::metric::Metric;
use crate::domain::names::{GroupName, Storage, TopicName};
use crate::domain::units::{BrokerId, Offset, PartitionId, Span, Timestamp};

#[derive(Clone, Copy)]
pub enum Label<'a> {
    Text(&'a str),
    Number(i64),
    /// Stands for each partition in turn, in `put_partitions`.
    Partition,
    /// The series does not carry this label.
    Absent,
}

#[derive(Clone, Copy)]
pub enum Value {
    Whole(i64),
    /// Milliseconds, written as seconds.
    Millis(i64),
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
    /// The text of a series but for its partition.
    template: Vec<u8>,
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
        let mut partition_at = 0;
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
        Self { series, template: Vec::new(), out }
    }

    /// Writes one sample. `labels` are in the catalogue's order.
    pub fn put(&mut self, labels: &[Label<'_>], value: impl Into<Value>) {
        let line = self.out.line();
        self.series.write(line, labels);
        write_value(line, value.into());
        line.push(b'\n');
    }

    /// Writes a sample for each partition whose value is known. One of `labels` is `Label::Partition`.
    #[inline]
    pub fn put_partitions<V: Into<Value>>(
        &mut self,
        labels: &[Label<'_>],
        values: impl Iterator<Item = (PartitionId, Option<V>)>,
    ) {
        self.template.clear();
        let mut partition_at = None;
        for (id, value) in values {
            let Some(value) = value else { continue };
            let at = *partition_at.get_or_insert_with(|| self.series.write(&mut self.template, labels));
            let ((before, after), line) = (self.template.split_at(at), self.out.line());
            line.extend_from_slice(before);
            write_value(line, Value::Whole(id.0.into()));
            line.extend_from_slice(after);
            write_value(line, value.into());
            line.push(b'\n');
        }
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
    let is_special = |byte: &u8| matches!(byte, b'\\' | b'"' | b'\n');
    // With no early exit, this takes many bytes at a time.
    let has_special = rest.iter().fold(false, |found, byte| found | is_special(byte));
    while has_special && let Some(at) = rest.iter().position(is_special) {
        line.extend_from_slice(&rest[..at]);
        line.extend_from_slice(&[b'\\', if rest[at] == b'\n' { b'n' } else { rest[at] }]);
        rest = &rest[at + 1..];
    }
    line.extend_from_slice(rest);
    line.extend_from_slice(b"\",");
}

#[inline]
fn write_value(line: &mut Vec<u8>, value: Value) {
    let mut digits = itoa::Buffer::new();
    let millis = match value {
        Value::Whole(digit @ 0..=9) => return line.push(b'0' + digit as u8),
        Value::Whole(number) => return line.extend_from_slice(digits.format(number).as_bytes()),
        Value::Millis(millis) => millis,
    };
    if millis < 0 {
        line.push(b'-');
    }
    let (seconds, fraction) = (millis.unsigned_abs() / 1000, millis.unsigned_abs() % 1000);
    line.extend_from_slice(digits.format(seconds).as_bytes());
    if fraction != 0 {
        line.push(b'.');
        line.extend_from_slice(digits.format(1000 + fraction)[1..].trim_end_matches('0').as_bytes());
    }
}
