//! A file of offsets, as `offsetwatch offsets` or Kafka's tool wrote it and a spreadsheet saved it again.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::names::{GroupName, Storage, TopicPartition};
use crate::domain::units::{Offset, PartitionId};
use crate::settings::secret::decode_text;
use crate::words::count;

/// A million rows fit.
pub const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("it is larger than 64 MiB; is it the right file?")]
    TooLarge,
    #[error("it is not UTF-8 text; save it as CSV in UTF-8")]
    NotText,
    #[error("it has no rows of offsets; expected topic,partition,offset or group,topic,partition,offset")]
    NoRows,
    #[error("line {0}: {1}")]
    Line(usize, LineError),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    #[error("it has {}; expected topic,partition,offset or group,topic,partition,offset", count(*.0 as i64, "column"))]
    Layout(usize),
    #[error("it has {0} columns, and the table has {1}")]
    Width(usize, usize),
    #[error("a quote is not closed, or a cell has a line break in it")]
    OpenQuote,
    #[error("the {0} is missing")]
    Missing(&'static str),
    #[error("the {0} {1:?} is not a whole number from 0 up; write it in plain digits")]
    Number(&'static str, String),
    #[error("it gives another offset than line {0} for the same partition")]
    Conflict(usize),
    #[error("expected set /consumers/GROUP/offsets/TOPIC/PARTITION OFFSET, as in the first line")]
    Command,
}

#[derive(Debug, PartialEq, Eq)]
pub struct OffsetsFile {
    /// The group is `None` throughout a file that has no column for it.
    pub offsets: BTreeMap<(Option<GroupName>, TopicPartition), Offset>,
    /// Where the format tells it.
    pub storage: Option<Storage>,
}

/// A line's number, and its group, topic, partition and offset as text.
type Cells = (usize, Option<String>, [String; 3]);

static SET_COMMAND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"^set\s+["']?(?:/.*)?/consumers/([^/]+)/offsets/([^/]+)/([^/\s"']+)["']?\s+(\S+)$"#).ok()
});

pub fn parse(bytes: &[u8]) -> Result<OffsetsFile, FileError> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(FileError::TooLarge);
    }
    let text = decode_text(bytes).ok_or(FileError::NotText)?;
    let (rows, storage) = match commands(&text) {
        Some(rows) => (rows?, Some(Storage::Zookeeper)),
        None => (table(&text)?, None),
    };
    let mut offsets = BTreeMap::new();
    for (line, group, cells) in rows {
        let fail = |problem| FileError::Line(line, problem);
        let (at, offset) = position(group.as_deref(), &cells).map_err(fail)?;
        match offsets.entry((group.as_deref().map(GroupName::from), at)) {
            Entry::Vacant(entry) => _ = entry.insert((offset, line)),
            Entry::Occupied(entry) if entry.get().0 == offset => {}
            Entry::Occupied(entry) => return Err(fail(LineError::Conflict(entry.get().1))),
        }
    }
    let offsets: BTreeMap<_, _> = offsets.into_iter().map(|(key, (offset, _))| (key, offset)).collect();
    if offsets.is_empty() { Err(FileError::NoRows) } else { Ok(OffsetsFile { offsets, storage }) }
}

fn position(group: Option<&str>, cells: &[String; 3]) -> Result<(TopicPartition, Offset), LineError> {
    let [topic, partition, offset] = cells.each_ref().map(|cell| cell.trim());
    let named = [
        ("group", group.unwrap_or("-").trim()),
        ("topic", topic),
        ("partition", partition),
        ("offset", offset),
    ];
    if let Some((name, _)) = named.into_iter().find(|(_, cell)| cell.is_empty()) {
        return Err(LineError::Missing(name));
    }
    let id = whole_number(partition).and_then(|id| i32::try_from(id).ok());
    let id = id.ok_or_else(|| LineError::Number("partition", partition.into()))?;
    let number = whole_number(offset).ok_or_else(|| LineError::Number("offset", offset.into()))?;
    Ok((TopicPartition::new(&topic.into(), PartitionId(id)), Offset(number)))
}

/// Also with its thousands separated, or with `.0` or `.00`. `5.000` could be either, and an exponent
/// means that a spreadsheet has dropped digits.
fn whole_number(text: &str) -> Option<i64> {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?;
    let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| text.strip_suffix(zeros)).unwrap_or(text);
    let Some(mark) = whole.chars().find(|c| ",.' \u{a0}\u{202f}\u{2019}".contains(*c)) else {
        return digits(whole);
    };
    let groups: Vec<&str> = whole.split(mark).collect();
    let (first, rest) = groups.split_first()?;
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.iter().all(|group| group.len() == 3);
    let is_ambiguous = rest == ["000"] && ",.".contains(mark) && whole == text;
    digits(&groups.concat()).filter(|_| is_grouped && !is_ambiguous)
}

/// The commands for ZooKeeper's shell, if the file starts with one.
fn commands(text: &str) -> Option<Result<Vec<Cells>, FileError>> {
    let pattern = SET_COMMAND.as_ref()?;
    let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()).peekable();
    pattern.find(lines.peek()?.1)?;
    let read = |(number, line)| {
        let found = pattern.captures(line).ok_or(FileError::Line(number, LineError::Command))?;
        Ok((number, Some(found[1].to_owned()), [2, 3, 4].map(|at| found[at].to_owned())))
    };
    Some(lines.map(read).collect())
}

/// Which column holds what.
#[derive(Clone, Copy)]
struct Columns {
    group: Option<usize>,
    rest: [usize; 3],
    width: usize,
}

impl Columns {
    fn from_header(cells: &[String]) -> Option<Self> {
        let plain = |cell: &String| cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let find = |names: &[&str]| cells.iter().position(|cell| names.contains(&plain(cell).as_str()));
        let rest = [
            find(&["topic", "topicname"])?,
            find(&["partition", "partitionid"])?,
            find(&["newoffset"]).or_else(|| find(&["offset", "currentoffset", "committedoffset"]))?,
        ];
        // To overlook this column would give every group's rows to the one that is chosen.
        let group = cells.iter().map(plain).position(|name| name.contains("group") || name == "consumer");
        Some(Self { group, rest, width: cells.len() })
    }

    /// Empty columns on the left do not count.
    fn from_row(cells: &[String]) -> Result<Self, LineError> {
        let (first, width) = (cells.iter().take_while(|cell| cell.trim().is_empty()).count(), cells.len());
        match width - first {
            used @ (3 | 4) => Ok(Self {
                group: (used == 4).then_some(first),
                rest: [3, 2, 1].map(|back| width - back),
                width,
            }),
            used => Err(LineError::Layout(used)),
        }
    }
}

fn table(text: &str) -> Result<Vec<Cells>, FileError> {
    // The second half of a cell with a line break would pass for another group's name.
    if let Some(index) = text.lines().position(|line| line.matches('"').count() % 2 == 1) {
        return Err(FileError::Line(index + 1, LineError::OpenQuote));
    }
    // Of the separators, the one that gives the most rows with two numbers, or else with three cells.
    let is_data =
        |cells: &[String]| cells.iter().filter(|cell| whole_number(cell.trim()).is_some()).count() >= 2;
    let fits = |separator: &u8| {
        let rows: Vec<_> = records(text, *separator).take(100).map(|(_, cells)| cells).collect();
        (
            rows.iter().filter(|cells| is_data(cells)).count(),
            rows.iter().filter(|cells| cells.len() >= 3).count(),
        )
    };
    let separator = [b'|', b'\t', b';', b','].into_iter().max_by_key(fits).unwrap_or(b',');
    let (mut columns, mut rows) = (None, Vec::new());
    let mut records: Vec<_> = records(text, separator).collect();
    // What stands above a header is a title, unless it holds offsets.
    let mut top = records.iter().take_while(|(_, cells)| !is_data(cells));
    records.drain(..top.position(|(_, cells)| Columns::from_header(cells).is_some()).unwrap_or(0));
    for (line, cells) in records {
        if let Some(header) = Columns::from_header(&cells) {
            columns = Some(header);
            continue;
        }
        // A title or a remark. A row that has lost its separators ends in a digit.
        let mut filled = cells.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty());
        let is_prose = |only: &str| {
            only.starts_with('#')
                || only.starts_with("sep=")
                || (columns.is_none() && !only.ends_with(|c: char| c.is_ascii_digit()))
        };
        if filled.next().is_some_and(is_prose) && filled.next().is_none() {
            continue;
        }
        let fail = |problem| FileError::Line(line, problem);
        let Columns { group, rest, width } = *match &mut columns {
            Some(columns) => columns,
            none => none.insert(Columns::from_row(&cells).map_err(fail)?),
        };
        if cells.len() > width {
            return Err(fail(LineError::Width(cells.len(), width)));
        }
        let cell = |at: usize| cells.get(at).cloned().unwrap_or_default();
        rows.push((line, group.map(cell), rest.map(cell)));
    }
    Ok(rows)
}

/// The rows that are not empty, with their line numbers and without empty cells at their ends.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    // Like Kafka's tool, it splits lines first.
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).buffer_capacity(256);
    (1..).zip(text.lines()).filter_map(move |(number, line)| {
        let mut cells: Vec<String> = match line.contains('"') {
            true => {
                builder.from_reader(line.as_bytes()).records().next()?.ok()?.iter().map(Into::into).collect()
            }
            false => line.split(char::from(separator)).map(Into::into).collect(),
        };
        cells.truncate(cells.iter().rposition(|cell| !cell.trim().is_empty())? + 1);
        Some((number, cells))
    })
}
