//! The offsets that each run replaced: one file for a run, and one line of JSON for a group.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::directory::directory;
use crate::domain::names::{GroupKey, GroupName, Storage, TopicName, TopicPartition};
use crate::domain::recommit::{Recommit, Row, Run};
use crate::domain::snapshot::Topics;
use crate::domain::standing::CommitValue;
use crate::domain::units::{Epoch, Offset, PartitionId, Timestamp};
use crate::domain::writes::Action;
use crate::settings::cluster::ClusterSettings;
use crate::words::utc;

pub(super) const DIRECTORY: &str = "journal";
const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("there is no home directory for the journal; give --state.dir")]
    Homeless,
    #[error("{0}: {1}; give a --state.dir that you can write to")]
    Unwritable(PathBuf, io::Error),
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("there is no run {0:?} in {1}; undo it on the machine that made it, with the same --state.dir")]
    NoSuchRun(String, PathBuf),
    #[error("{0} is damaged in line {1}: {2}")]
    Damaged(PathBuf, usize, serde_json::Error),
    #[error("{0} has format {1}, but this release reads up to format {FORMAT}; upgrade")]
    Newer(PathBuf, u32),
}

#[derive(Serialize, Deserialize)]
struct Version {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Head {
    #[serde(flatten)]
    version: Version,
    action: Action,
    at_ms: Timestamp,
    cluster_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct GroupLine {
    group: GroupName,
    storage: Storage,
    commits: Vec<CommitLine>,
}

#[derive(Serialize, Deserialize)]
struct CommitLine {
    topic: TopicName,
    topic_id: Option<Uuid>,
    partition: PartitionId,
    /// The log's own when this was written, which lets a later truncation be found.
    log_epoch: Option<Epoch>,
    before: Option<Before>,
    after: Offset,
}

#[derive(Serialize, Deserialize)]
struct Before {
    offset: Offset,
    epoch: Option<Epoch>,
    metadata: String,
}

/// What a run set out to write. It may have been cut off before it did.
#[derive(Debug, PartialEq, Eq)]
pub struct Recorded {
    pub action: Action,
    pub at: Timestamp,
    pub cluster_id: Option<String>,
    pub commits: Vec<Replaced>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Replaced {
    pub group: GroupKey,
    pub at: TopicPartition,
    pub topic_id: Option<Uuid>,
    pub log_epoch: Option<Epoch>,
    pub before: Option<CommitValue>,
    pub after: Offset,
}

/// Ids sort by time, and two writers that share a directory get different ones.
pub fn new_run(action: Action, now: Timestamp) -> Run {
    let time = utc(now).replace(['-', ':', 'Z'], "").replace('T', "-");
    Run { id: format!("{time}-{:06x}", RandomState::new().hash_one(now) & 0xff_ffff), action }
}

pub struct Journal {
    directory: PathBuf,
}

impl Journal {
    /// In the cluster's state directory, or else in the user's. Nothing is created yet.
    pub fn of(cluster: &ClusterSettings) -> Result<Self, JournalError> {
        let users = || {
            let chosen =
                std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
            Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("offsetwatch"))
        };
        Ok(Self {
            directory: directory(cluster).or_else(users).ok_or(JournalError::Homeless)?.join(DIRECTORY),
        })
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}.jsonl"))
    }

    /// Returns once the lines are on disk.
    pub fn append(
        &self,
        run: &Run,
        now: Timestamp,
        cluster_id: Option<&str>,
        topics: &Topics,
        recommits: &[&Recommit],
    ) -> Result<(), JournalError> {
        let (path, version) = (self.path(&run.id), Version { format: FORMAT });
        let head = Head { version, action: run.action, at_ms: now, cluster_id: cluster_id.map(Into::into) };
        let lines = recommits.iter().map(|recommit| group_line(recommit, topics));
        self.write(&path, &head, lines).map_err(|error| JournalError::Unwritable(path, error))
    }

    fn write(&self, path: &Path, head: &Head, lines: impl Iterator<Item = GroupLine>) -> io::Result<()> {
        self.create_directory()?;
        let mut file = File::options().append(true).create(true).open(path)?;
        let (length, mut text) = (file.metadata()?.len(), String::new());
        if length == 0 {
            text = serde_json::to_string(head)? + "\n";
        }
        for line in lines {
            text += &(serde_json::to_string(&line)? + "\n");
        }
        // Half a line must not come to stand before the next batch.
        file.write_all(text.as_bytes())
            .and_then(|()| file.sync_all())
            .inspect_err(|_| _ = file.set_len(length))?;
        File::open(&self.directory)?.sync_all()
    }

    fn create_directory(&self) -> io::Result<()> {
        let Some(parent) = self.directory.parent().filter(|_| !self.directory.exists()) else {
            return Ok(());
        };
        fs::create_dir_all(&self.directory)?;
        // After a command under sudo, the daemon must still be able to write here. Only root may do this.
        let owner = fs::metadata(parent)?;
        let _ = std::os::unix::fs::chown(&self.directory, Some(owner.uid()), Some(owner.gid()));
        File::open(parent)?.sync_all()
    }

    pub fn read(&self, id: &str) -> Result<Recorded, JournalError> {
        let (path, missing) = (self.path(id), || JournalError::NoSuchRun(id.into(), self.directory.clone()));
        if !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(missing());
        }
        match fs::read(&path) {
            Ok(bytes) => decode(&path, &bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(missing()),
            Err(error) => Err(JournalError::Unreadable(path, error)),
        }
    }
}

fn group_line(recommit: &Recommit, topics: &Topics) -> GroupLine {
    let commit = |row: &Row| {
        let topic = topics.get(&row.at.topic);
        CommitLine {
            topic: row.at.topic.clone(),
            topic_id: topic.and_then(|topic| topic.id),
            partition: row.at.partition,
            log_epoch: topic.and_then(|topic| topic.partitions.get(row.at.partition.index())?.epoch),
            before: row.before.clone().map(|stored| {
                let CommitValue { offset, epoch, metadata } = stored.value;
                Before { offset, epoch, metadata }
            }),
            after: row.after.offset,
        }
    };
    let GroupKey { name: group, storage } = recommit.group.clone();
    GroupLine { group, storage, commits: recommit.rows.iter().map(commit).collect() }
}

pub fn decode(path: &Path, bytes: &[u8]) -> Result<Recorded, JournalError> {
    let damaged = |line| move |error| JournalError::Damaged(path.into(), line, error);
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let first = lines.next().unwrap_or_default();
    let Version { format } = serde_json::from_slice(first).map_err(damaged(1))?;
    if format > FORMAT {
        return Err(JournalError::Newer(path.into(), format));
    }
    let Head { action, at_ms, cluster_id, .. } = serde_json::from_slice(first).map_err(damaged(1))?;
    let mut commits = Vec::new();
    for (number, line) in (2..).zip(lines) {
        let line: GroupLine = match serde_json::from_slice(line) {
            // A crash cut it short, so the write that it announces never came.
            Err(_) if !line.ends_with(b"\n") => break,
            parsed => parsed.map_err(damaged(number))?,
        };
        let group = GroupKey { name: line.group, storage: line.storage };
        if line.commits.is_empty() {
            commits.retain(|commit: &Replaced| commit.group != group);
        }
        commits.extend(line.commits.into_iter().map(|commit| Replaced {
            group: group.clone(),
            at: TopicPartition { topic: commit.topic, partition: commit.partition },
            topic_id: commit.topic_id,
            log_epoch: commit.log_epoch,
            before: commit.before.map(|Before { offset, epoch, metadata }| CommitValue {
                offset,
                epoch,
                metadata,
            }),
            after: commit.after,
        }));
    }
    Ok(Recorded { action, at: at_ms, cluster_id, commits })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::recommit::Lifetime;
    use crate::domain::snapshot::{Partition, Topic};
    use crate::domain::standing::Stored;

    const FORMAT_1: &str = include_str!("../../tests/fixtures/journal-v1.jsonl");
    const AT: Timestamp = Timestamp(1_800_000_000_000);

    fn value(offset: i64) -> CommitValue {
        CommitValue { offset: Offset(offset), epoch: Some(Epoch(3)), metadata: "\u{1}é".into() }
    }

    #[test]
    fn a_line_without_commits_withdraws_its_group() {
        let read = |text: &str| decode(Path::new("run"), text.as_bytes()).unwrap().commits.len();
        let line = |group: &str| {
            format!("{}\n", serde_json::json!({ "group": group, "storage": "kafka", "commits": [] }))
        };
        assert_eq!([line("other"), line("g\n")].map(|last| read(&[FORMAT_1, &last].concat())), [2, 0]);
    }

    #[test]
    fn a_run_reads_back_as_the_first_format_has_it() {
        let row = |topic: &str, id, before: Option<i64>| Row {
            at: TopicPartition::new(&topic.into(), PartitionId(id)),
            before: before.map(|offset| Stored { value: value(offset), stamp: None }),
            after: value(20),
        };
        let recommit = Recommit {
            group: GroupKey { name: "g\n".into(), storage: Storage::Kafka },
            lifetime: Lifetime::Ordinary,
            rows: vec![row("t", 0, Some(90)), row("u", 1, None)],
        };
        let partitions = vec![Partition::unread(None, Some(Epoch(4)))];
        let topics = [("t".into(), Topic { id: Some(Uuid::from_u128(9)), partitions, ..Topic::default() })];
        let (scratch, run) = (tempfile::tempdir().unwrap(), new_run(Action::Restore, AT));
        let journal = Journal { directory: scratch.path().join("new/journal") };
        journal.append(&run, AT, Some("c"), &topics.into(), &[&recommit]).unwrap();

        let recorded = journal.read(&run.id).unwrap();
        assert_eq!(recorded, decode(Path::new(""), FORMAT_1.as_bytes()).unwrap());
        assert_eq!((recorded.commits.len(), &recorded.commits[0].before), (2, &Some(value(90))));
        assert!(run.id.starts_with("20270115-080000-") && run != new_run(Action::Restore, AT));
        assert!(matches!(journal.read(&format!("../journal/{}", run.id)), Err(JournalError::NoSuchRun(..))));
    }

    #[test]
    fn only_a_last_line_may_be_cut_short() {
        let read = |text: String| decode(Path::new("f"), text.as_bytes()).map_err(|error| error.to_string());
        assert_eq!(read(format!("{FORMAT_1}{{\"gro")).unwrap().commits.len(), 2);
        assert!(read(format!("{FORMAT_1}{{\"gro\n")).unwrap_err().starts_with("f is damaged in line 3"));
        assert!(read("{\"format\":2}\n".into()).unwrap_err().starts_with("f has format 2"));
    }
}
