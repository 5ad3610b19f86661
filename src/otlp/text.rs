//! Reads a scrape back, a line at a time.

use std::io::{self, BufRead, BufReader, Read};

use bytes::Bytes;
use flate2::read::GzDecoder;

/// The gzipped body of `/metrics`, in parts that it shares with the web server.
pub struct Scrape(pub Vec<Bytes>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Gauge,
    Counter,
    Histogram,
}

#[derive(Default)]
pub struct Family {
    pub name: String,
    pub help: String,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// The name and the labels, as they are written.
    pub series: &'a str,
    pub value: &'a str,
}

impl Scrape {
    pub fn visit<E: From<io::Error>>(
        &self,
        mut visit: impl FnMut(&Family, Sample<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut text = BufReader::with_capacity(64 << 10, GzDecoder::new(Parts { part: &[], rest: &self.0 }));
        let (mut family, mut buffer) = (Family::default(), String::new());
        while text.read_line(&mut buffer)? > 0 {
            let line = buffer.trim_end_matches('\n');
            let header = |word: &str| line.strip_prefix(word)?.split_once(' ');
            if let Some((name, help)) = header("# HELP ") {
                family = Family { name: name.into(), help: unescape(help, None).0, kind: Kind::Gauge };
            } else if let Some((_, kind)) = header("# TYPE ") {
                family.kind = match kind {
                    "counter" => Kind::Counter,
                    "histogram" => Kind::Histogram,
                    _ => Kind::Gauge,
                };
            } else if let Some((series, value)) = line.rsplit_once(' ') {
                visit(&family, Sample { series, value })?;
            }
            buffer.clear();
        }
        Ok(())
    }
}

impl<'a> Sample<'a> {
    pub fn name(self) -> &'a str {
        self.series.split_once('{').map_or(self.series, |(name, _)| name)
    }

    /// To Prometheus, an empty label is none.
    pub fn labels(self) -> impl Iterator<Item = (&'a str, String)> {
        let mut rest = self.series.split_once('{').map_or("", |(_, labels)| labels);
        let labels = std::iter::from_fn(move || {
            let (name, quoted) = rest.trim_start_matches(',').split_once("=\"")?;
            let value;
            (value, rest) = unescape(quoted, Some('"'));
            Some((name, value))
        });
        labels.filter(|(_, value)| !value.is_empty())
    }
}

/// The text up to `end`, and what follows that.
fn unescape(text: &str, end: Option<char>) -> (String, &str) {
    let (mut plain, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next().filter(|character| Some(*character) != end) {
        match character {
            '\\' => plain.extend(characters.next().map(|next| if next == 'n' { '\n' } else { next })),
            _ => plain.push(character),
        }
    }
    (plain, characters.as_str())
}

struct Parts<'a> {
    part: &'a [u8],
    rest: &'a [Bytes],
}

impl Read for Parts<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let ([], [next, rest @ ..]) = (self.part, self.rest) {
            (self.part, self.rest) = (next, rest);
        }
        self.part.read(buffer)
    }
}
