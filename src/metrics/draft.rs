//! Lines that are not text yet. Most are as in the last report, and their hash shows that for far
//! less than writing them would cost.

use crate::domain::units::PartitionId;

#[derive(Clone, Copy, Hash)]
pub enum Value {
    Whole(i64),
    /// Milliseconds, written as seconds.
    Millis(i64),
}

#[derive(Default, Hash)]
pub struct Draft {
    /// Whole lines, and between them the template of each run.
    text: Vec<u8>,
    runs: Vec<Run>,
    samples: Vec<(PartitionId, Value)>,
    lines: usize,
}

/// Lines that differ only in their partition and their value.
#[derive(Hash)]
struct Run {
    /// Where in the text its template begins, has its partition, and ends.
    template: [usize; 3],
    samples: usize,
}

impl Draft {
    pub fn lines(&self) -> usize {
        self.lines
    }

    /// `series` appends all of the line before its value.
    #[inline]
    pub fn add_line(&mut self, series: impl FnOnce(&mut Vec<u8>), value: Value) {
        series(&mut self.text);
        write_value(&mut self.text, value);
        self.text.push(b'\n');
        self.lines += 1;
    }

    /// `series` appends the same but for the partition, and returns where that goes. Returns how many
    /// lines that makes.
    #[inline]
    pub fn add_run(
        &mut self,
        series: impl FnOnce(&mut Vec<u8>) -> usize,
        samples: impl Iterator<Item = (PartitionId, Value)>,
    ) -> usize {
        let before = self.samples.len();
        for sample in samples {
            self.samples.push(sample);
        }
        let samples = self.samples.len() - before;
        if samples > 0 {
            let template = [self.text.len(), series(&mut self.text), self.text.len()];
            self.runs.push(Run { template, samples });
            self.lines += samples;
        }
        samples
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let (mut done, mut samples) = (0, self.samples.iter());
        for &Run { template: [start, partition_at, end], samples: count } in &self.runs {
            out.extend_from_slice(&self.text[done..start]);
            for (id, value) in samples.by_ref().take(count) {
                out.extend_from_slice(&self.text[start..partition_at]);
                write_value(out, Value::Whole(id.0.into()));
                out.extend_from_slice(&self.text[partition_at..end]);
                write_value(out, *value);
                out.push(b'\n');
            }
            done = end;
        }
        out.extend_from_slice(&self.text[done..]);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.runs.clear();
        self.samples.clear();
        self.lines = 0;
    }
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
