//! Stories that run both on the simulated cluster and on real brokers, and must end alike.
//!
//! A story is about one topic, `t`, and one group, `g`. It has one [`Step`] a line, and `#` starts a
//! comment. Before the first step, `stall-after SECONDS` sets the group's window. The exporter runs
//! from the start, with a state directory, and polls every 500 ms.

use std::path::Path;
use std::str::FromStr;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Story {
    /// In seconds. `None` leaves the default.
    pub stall_after: Option<u32>,
    /// Each with the number of its line.
    pub steps: Vec<(usize, Step)>,
}

/// Times are in seconds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `topic PARTITIONS [key=value…]`
    Topic { partitions: usize, settings: Vec<(String, String)> },
    /// `grow PARTITIONS`: to that many.
    Grow { partitions: usize },
    /// `write PARTITION COUNT [AGE|unstamped]`. Records without a timestamp have no age.
    Write { partition: i32, count: usize, age: Option<u32> },
    /// `purge PARTITION OFFSET`: DeleteRecords, after which the log starts there.
    Purge { partition: i32, offset: i64 },
    /// `recreate`: deletes the topic, and creates it again with its partitions and settings.
    Recreate,
    /// `join`: a classic member subscribes to `t`, and is assigned the partitions that it has now.
    Join,
    /// `join other`: a classic member subscribes to another topic only.
    JoinOther,
    /// `leave`
    Leave,
    /// `commit PARTITION OFFSET`: by the member if there is one, else from outside.
    Commit { partition: i32, offset: i64 },
    /// `delete-group`
    DeleteGroup,
    /// `expire`: waits until the broker has deleted the commits.
    Expire,
    /// `polls`: waits for three whole polls.
    Polls,
    /// `wait SECONDS`
    Wait { seconds: u32 },
    /// `pause`: freezes the exporter between two polls.
    Pause,
    /// `resume`
    Resume,
    /// `stop`: ends the exporter, which saves its state.
    Stop,
    /// `start`
    Start,
    /// `incidents none`, or `incidents KIND SIZE resume=OFFSET open|closed[, …]`: all of the group's,
    /// oldest first, ties by kind.
    Incidents(Vec<Incident>),
    /// `verdicts none`, or `verdicts KIND=SEVERITY[, …]`: all of the group's but for severity `notice`
    /// and kind `unreadable`, sorted.
    Verdicts(Vec<Verdict>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub kind: String,
    pub size: i64,
    /// The first partition's `resume_at`.
    pub resume: i64,
    pub is_open: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Verdict {
    pub kind: String,
    pub severity: String,
}

impl Story {
    /// Whether its broker keeps offsets for one minute, and not for Kafka's seven days.
    pub fn expires(&self) -> bool {
        self.steps.iter().any(|(_, step)| *step == Step::Expire)
    }
}

/// Every `NAME.story` beside this file, by name.
pub fn all() -> Vec<(String, Story)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stories");
    let paths = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut stories: Vec<(String, Story)> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "story"))
        .map(|path| {
            let name = path.file_stem().unwrap().to_str().unwrap().into();
            (name, parse(&std::fs::read_to_string(&path).unwrap()))
        })
        .collect();
    stories.sort_by(|a, b| a.0.cmp(&b.0));
    stories
}

/// Panics at a line that it cannot read.
pub fn parse(text: &str) -> Story {
    let mut story = Story::default();
    for (at, line) in (1..).zip(text.lines()) {
        let words: Vec<&str> = line.split('#').next().unwrap().split_whitespace().collect();
        let read = match words[..] {
            [] => Some(()),
            ["stall-after", seconds] if story.steps.is_empty() => {
                number(seconds).map(|seconds| story.stall_after = Some(seconds))
            }
            _ => step(&words).map(|step| story.steps.push((at, step))),
        };
        assert!(read.is_some(), "line {at} is not a step: {line}");
    }
    story
}

fn step(words: &[&str]) -> Option<Step> {
    Some(match *words {
        ["topic", partitions, ref settings @ ..] => Step::Topic {
            partitions: number(partitions)?,
            settings: settings.iter().map(|setting| pair(setting)).collect::<Option<_>>()?,
        },
        ["grow", partitions] => Step::Grow { partitions: number(partitions)? },
        ["write", partition, count, ref age @ ..] => Step::Write {
            partition: number(partition)?,
            count: number(count)?,
            age: match *age {
                [] => Some(0),
                ["unstamped"] => None,
                [seconds] => Some(number(seconds)?),
                _ => return None,
            },
        },
        ["purge", partition, offset] => {
            Step::Purge { partition: number(partition)?, offset: number(offset)? }
        }
        ["recreate"] => Step::Recreate,
        ["join"] => Step::Join,
        ["join", "other"] => Step::JoinOther,
        ["leave"] => Step::Leave,
        ["commit", partition, offset] => {
            Step::Commit { partition: number(partition)?, offset: number(offset)? }
        }
        ["delete-group"] => Step::DeleteGroup,
        ["expire"] => Step::Expire,
        ["polls"] => Step::Polls,
        ["wait", seconds] => Step::Wait { seconds: number(seconds)? },
        ["pause"] => Step::Pause,
        ["resume"] => Step::Resume,
        ["stop"] => Step::Stop,
        ["start"] => Step::Start,
        ["incidents", ref items @ ..] => Step::Incidents(list(items, incident)?),
        ["verdicts", ref items @ ..] => Step::Verdicts(list(items, verdict).filter(|all| all.is_sorted())?),
        _ => return None,
    })
}

fn list<T>(words: &[&str], item: fn(&str) -> Option<T>) -> Option<Vec<T>> {
    if words == ["none"] { Some(Vec::new()) } else { words.join(" ").split(", ").map(item).collect() }
}

fn incident(text: &str) -> Option<Incident> {
    let [kind, size, resume, state @ ("open" | "closed")] = text.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let resume = number(resume.strip_prefix("resume=")?)?;
    Some(Incident { kind: kind.into(), size: number(size)?, resume, is_open: state == "open" })
}

fn verdict(text: &str) -> Option<Verdict> {
    let (kind, severity) = pair(text)?;
    ["critical", "warning", "unknown"].contains(&severity.as_str()).then_some(Verdict { kind, severity })
}

fn pair(word: &str) -> Option<(String, String)> {
    word.split_once('=').map(|(key, value)| (key.into(), value.into()))
}

fn number<T: FromStr>(word: &str) -> Option<T> {
    word.parse().ok()
}
