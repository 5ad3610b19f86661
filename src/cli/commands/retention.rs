//! What `hold` prints about log retention, which it cannot stop.

use std::collections::BTreeMap;

use bytesize::ByteSize;

use crate::assess::retention::rescue::{Disk, NoRate, Raise, Rescue};
use crate::domain::names::{GroupName, TopicName};
use crate::domain::snapshot::Generation;
use crate::domain::units::Span;
use crate::domain::unknown::Known;
use crate::settings::tools::ToolAccess;
use crate::verdict::raise;
use crate::words::{quoted, some_of, span};

/// A long weekend.
pub const DOWNTIME: Span = Span::hours(4 * 24);

pub struct Advice {
    pub downtime: Span,
    pub oldest: Option<Generation>,
    pub topics: BTreeMap<TopicName, Known<Rescue>>,
    pub unread_groups: Vec<GroupName>,
}

impl Advice {
    pub fn text(&self, access: &ToolAccess) -> String {
        let downtime = span(self.downtime);
        let mut lines = vec![format!(
            "\nA hold does not stop log retention. For a stop of {downtime} from now (--downtime):"
        )];
        let mut safe = Vec::new();
        for (topic, rescue) in &self.topics {
            let name = quoted(topic);
            match rescue {
                Ok(rescue) if rescue.is_needless() => safe.push(name),
                Ok(rescue) => {
                    lines.push(format!("  topic {name}: {}", change(rescue)));
                    let command = raise::command(access, self.oldest, topic, rescue.raise);
                    lines
                        .extend(details(rescue).into_iter().chain(command).map(|line| format!("    {line}")));
                }
                Err(reason) => {
                    lines.push(format!("  topic {name}: its retention cannot be read: {}", reason.explain()));
                }
            }
        }
        if !safe.is_empty() {
            let plural = if safe.len() == 1 { "" } else { "s" };
            lines.push(format!("  topic{plural} {}: the retention is enough", some_of(safe)));
        }
        if !self.unread_groups.is_empty() {
            let groups = some_of(self.unread_groups.iter().map(|name| quoted(name)));
            lines.push(format!("  This leaves out the groups that could not be read again: {groups}"));
        }
        lines.join("\n")
    }
}

fn change(rescue: &Rescue) -> String {
    let time = rescue.time.zip(rescue.raise.time);
    let size = rescue.bytes.zip(rescue.raise.bytes);
    let changes = [
        time.map(|(from, to)| format!("retention.ms from {} to {}", span(from), span(to))),
        size.map(|(from, to)| format!("retention.bytes from {} to {}", bytes(from), bytes(to))),
    ];
    let changes = changes.into_iter().flatten().reduce(|one, other| format!("{one}, and {other}"));
    changes.map_or("it may need more retention.bytes".into(), |changes| format!("raise {changes}"))
}

fn details(rescue: &Rescue) -> Vec<String> {
    let mut lines = Vec::new();
    if rescue.raise.time.is_some() {
        lines.push(match rescue.age {
            Ok(Some(age)) => format!("The oldest unread record is up to {} old.", span(age)),
            Ok(None) => "Nothing is unread yet; this is for the records to come.".into(),
            Err(reason) => {
                format!("The oldest unread record is taken to be due for deletion: {}.", reason.explain())
            }
        });
    }
    match rescue.disk {
        Ok(Disk { now, per_day, more }) => lines.push(format!(
            "That takes about {} more disk. With replicas, the topic has {} and gains {} a day.",
            bytes(more),
            bytes(now),
            bytes(per_day)
        )),
        Err(reason) => {
            let what = if rescue.raise == Raise::default() { "Its growth" } else { "The cost in disk" };
            lines.push(format!("{what} is unknown: {}.", why(reason)));
            lines.extend(rescue.bytes.map(|limit| {
                format!(
                    "So retention.bytes, at {} a partition, may delete unread records sooner.",
                    bytes(limit)
                )
            }));
        }
    }
    lines
}

fn bytes(count: i64) -> ByteSize {
    ByteSize(count.max(0).unsigned_abs())
}

fn why(reason: NoRate) -> &'static str {
    match reason {
        NoRate::Unread(reason) => reason.explain(),
        NoRate::Tiered => "no broker tells the size of tiered storage",
        NoRate::TooYoung => "the log is too empty or too new to show a write rate",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::unknown::Unknown;

    #[test]
    fn each_topic_says_what_is_known_of_it() {
        let disk = Ok(Disk { now: 3 << 30, per_day: 1536 << 20, more: 900 << 10 });
        let enough =
            Rescue { time: Some(Span::hours(24)), bytes: None, age: Ok(None), raise: Raise::default(), disk };
        let raise = Raise { time: Some(Span::hours(100)), bytes: Some(4 << 20) };
        let both = Rescue { bytes: Some(1000), age: Ok(Some(Span::minutes(190))), raise, ..enough };
        let tiered = Rescue { bytes: Some(1 << 40), disk: Err(NoRate::Tiered), ..enough };
        let topics = [("a", Ok(enough)), ("b", Ok(both)), ("c", Ok(tiered)), ("d", Err(Unknown::Denied))];
        let advice = Advice {
            downtime: DOWNTIME,
            oldest: None,
            topics: topics.map(|(name, rescue)| (name.into(), rescue)).into(),
            unread_groups: vec!["g 1".into()],
        };
        let expected = "
A hold does not stop log retention. For a stop of 4d from now (--downtime):
  topic b: raise retention.ms from 1d to 4d 4h, and retention.bytes from 1000 B to 4.0 MiB
    The oldest unread record is up to 3h 10m old.
    That takes about 900.0 KiB more disk. With replicas, the topic has 3.0 GiB and gains 1.5 GiB a day.
    kafka-configs.sh --bootstrap-server k:1 --alter --entity-type topics --entity-name=b --add-config retention.ms=360000000,retention.bytes=4194304
  topic c: it may need more retention.bytes
    Its growth is unknown: no broker tells the size of tiered storage.
    So retention.bytes, at 1.0 TiB a partition, may delete unread records sooner.
  topic d: its retention cannot be read: an ACL is missing
  topic a: the retention is enough
  This leaves out the groups that could not be read again: 'g 1'";
        assert_eq!(advice.text(&ToolAccess { bootstrap: "k:1".into(), ..ToolAccess::default() }), expected);
    }
}
