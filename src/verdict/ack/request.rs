//! What a person asks to acknowledge or to take back, held against a report. These types are also the
//! bodies of the routes.

use std::sync::Arc;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::listing::Listed;
use crate::assess::facts::{Facts, GroupFacts};
use crate::domain::ack::{Ack, Cover, Level, scope};
use crate::domain::selection::Selection;
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::{Span, Timestamp};
use crate::verdict::kind::{Judge, Kind};
use crate::verdict::kinds::{KINDS, blind, incident, stopped};
use crate::verdict::report::{Report, Verdict};
use crate::words::{from_seconds, number, quoted};

const MAX_REASON_CHARS: usize = 500;
const MAX_NAME_CHARS: usize = 100;
const LONGEST: Span = Span::hours(366 * 24);
const MAX_ACKS: usize = 100_000;
/// The consumers stop, and then their offsets jump.
const OF_A_RESET: [&Kind; 2] = [&stopped::KIND, &incident::KIND];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Choice {
    pub cluster: Option<String>,
    pub groups: Vec<String>,
    pub group_match: Option<String>,
    pub all_groups: bool,
    pub topics: Vec<String>,
    pub kinds: Vec<String>,
    /// Of acknowledgements that were given.
    pub ids: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub select: Choice,
    pub cover: Mode,
    pub reason: String,
    pub by: Option<String>,
    pub for_seconds: Option<f64>,
    pub until_timestamp_seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Known,
    Planned,
    Retired,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum AckError {
    #[error("the reason is empty; say why, for whoever is on call next")]
    NoReason,
    #[error("the reason is longer than {MAX_REASON_CHARS} characters")]
    LongReason,
    #[error("the user's name is longer than {MAX_NAME_CHARS} characters")]
    LongName,
    #[error("it needs one end: --for or --until")]
    NoEnd,
    #[error("its end has passed, by the cluster's clock")]
    Passed,
    #[error("its end is more than 366 days away; for a group that will not run again, use --retire")]
    TooLong,
    #[error("{0} is not a kind of verdict; there are {kinds}", kinds = kind_names())]
    NoSuchKind(String),
    #[error("that no broker answers cannot be acknowledged, since nothing else is watched meanwhile")]
    Blind,
    #[error("{0} is not about a group; leave out the groups, --planned and --retire")]
    NotOfGroups(&'static str),
    #[error("choose the groups with --group, --group-match or --all-groups")]
    NoGroups,
    #[error("a retirement covers every kind; leave out --kind")]
    KindOfRetirement,
    #[error("ids are for taking acknowledgements back")]
    Ids,
    #[error("the pattern is not a regular expression: {0}")]
    Pattern(#[from] regex::Error),
    #[error("there is no group {0}, or an ACL or a filter hides it")]
    NoSuchGroup(String),
    #[error("there is no group {0} here, in shard {1} of {2}; ask the shard that has it")]
    OtherShard(String, usize, usize),
    #[error("none of these groups has offsets in the topic {0}")]
    NoSuchTopic(String),
    #[error("the group {0} has members, so it cannot be retired; use --for or --until")]
    Running(String),
    #[error("no verdict there needs acknowledging; for one that is yet to come, add --planned")]
    NoVerdict,
    #[error("no group matches, or each that does has members")]
    NoMatch,
    #[error("that would make more than {} acknowledgements", number(MAX_ACKS as i64))]
    TooMany,
    #[error("say which to take back: an id, groups or kinds")]
    NothingChosen,
    #[error("no such acknowledgement is in force; offsetwatch ack --list shows those that are")]
    NoSuchAck,
}

fn kind_names() -> String {
    KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>().join(", ")
}

impl Choice {
    fn has_groups(&self) -> bool {
        self.all_groups || !self.groups.is_empty() || self.group_match.is_some()
    }

    pub fn selection(&self) -> Result<Selection, AckError> {
        let pattern = self.group_match.as_deref().map(Regex::new).transpose()?;
        let Self { cluster, groups, topics, .. } = self.clone();
        Ok(Selection { cluster, groups, pattern, topics })
    }

    fn kinds(&self) -> Result<Vec<&'static Kind>, AckError> {
        let find = |name: &String| {
            let spelt = name.trim().to_lowercase().replace('-', "_");
            let kind = KINDS.iter().copied().find(|kind| kind.name == spelt);
            kind.ok_or_else(|| AckError::NoSuchKind(quoted(name)))
        };
        self.kinds.iter().map(find).collect()
    }

    /// Tells whether an acknowledgement is among those chosen. What is not said does not narrow.
    pub fn filter(&self) -> Result<impl Fn(&Listed) -> bool, AckError> {
        let (selection, kinds) = (self.selection()?, self.kinds()?);
        Ok(move |ack: &Listed| {
            (self.ids.is_empty() || self.ids.iter().any(|id| id.trim().eq_ignore_ascii_case(&ack.id)))
                && (kinds.is_empty() || kinds.iter().any(|kind| Some(kind.name) == ack.kind.as_deref()))
                && ack.group.as_ref().map_or(!self.has_groups(), |group| selection.has_group(group))
                && ack.topic.as_ref().map_or(self.topics.is_empty(), |topic| selection.has_topic(topic))
        })
    }

    pub fn to_revoke<'a>(&self, acks: impl IntoIterator<Item = &'a Ack>) -> Result<Vec<Ack>, AckError> {
        if self.ids.is_empty() && self.kinds.is_empty() && !self.has_groups() {
            return Err(AckError::NothingChosen);
        }
        let is_chosen = self.filter()?;
        let chosen: Vec<Ack> =
            acks.into_iter().filter(|ack| is_chosen(&Listed::new(ack, None))).cloned().collect();
        if chosen.is_empty() { Err(AckError::NoSuchAck) } else { Ok(chosen) }
    }
}

impl Request {
    /// All that can be wrong with it whatever the cluster's state.
    pub fn check(&self, now: Timestamp) -> Result<(), AckError> {
        let (select, kinds) = (&self.select, self.select.kinds()?);
        let is_of_cluster = |kind: &&&Kind| matches!(kind.judge, Judge::Cluster(_));
        let needs_groups =
            self.cover != Mode::Known || kinds.is_empty() || !kinds.iter().all(|kind| is_of_cluster(&kind));
        match kinds.iter().find(is_of_cluster) {
            _ if self.reason.trim().is_empty() => Err(AckError::NoReason),
            _ if self.reason.trim().chars().count() > MAX_REASON_CHARS => Err(AckError::LongReason),
            _ if self.by.as_ref().is_some_and(|by| by.chars().count() > MAX_NAME_CHARS) => {
                Err(AckError::LongName)
            }
            _ if !select.ids.is_empty() => Err(AckError::Ids),
            _ if kinds.iter().any(|kind| kind.name == blind::KIND.name) => Err(AckError::Blind),
            Some(kind) if select.has_groups() || self.cover != Mode::Known => {
                Err(AckError::NotOfGroups(kind.name))
            }
            _ if needs_groups && !select.has_groups() => Err(AckError::NoGroups),
            _ if self.cover == Mode::Retired && !kinds.is_empty() => Err(AckError::KindOfRetirement),
            _ => self.until(now).and(select.selection()).map(drop),
        }
    }

    fn until(&self, now: Timestamp) -> Result<Option<Timestamp>, AckError> {
        let until = match (self.for_seconds, self.until_timestamp_seconds) {
            (None, None) if self.cover == Mode::Retired => return Ok(None),
            (Some(length), None) => now + Span::from_seconds(length),
            (None, Some(time)) => from_seconds(time),
            _ => return Err(AckError::NoEnd),
        };
        match until - now {
            left if left <= Span::ZERO => Err(AckError::Passed),
            left if left > LONGEST => Err(AckError::TooLong),
            _ => Ok(Some(until)),
        }
    }

    /// The acknowledgements that it comes to: all of them, or none.
    pub fn resolve(&self, report: &Report, id: &str, now: Timestamp) -> Result<Vec<Ack>, AckError> {
        self.check(now)?;
        let (selection, kinds) = (self.select.selection()?, self.select.kinds()?);
        let groups =
            if self.select.has_groups() { chosen_groups(&selection, &report.facts)? } else { Vec::new() };
        let covers: Vec<(Subject, Cover)> = match self.cover {
            Mode::Known => {
                let is_chosen = |Verdict { kind, subject, .. }: &&Verdict| {
                    (kinds.is_empty() || kinds.iter().any(|chosen| chosen.name == kind.name))
                        && subject
                            .group()
                            .map_or(!self.select.has_groups(), |key| selection.has_group(&key.name))
                        && subject
                            .topic()
                            .map_or(selection.topics.is_empty(), |topic| selection.has_topic(topic))
                };
                report.verdicts.iter().filter(is_chosen).filter_map(known).collect()
            }
            Mode::Planned => {
                let kinds = if kinds.is_empty() { &OF_A_RESET } else { kinds.as_slice() };
                let plans = |scope: Subject| {
                    kinds.iter().map(move |kind| (scope.clone(), Cover::Planned { kind: kind.name.into() }))
                };
                groups.iter().flat_map(|group| scopes(group, &selection)).flat_map(plans).collect()
            }
            Mode::Retired => {
                let (running, stopped): (Vec<_>, Vec<_>) = groups
                    .into_iter()
                    .partition(|group| group.status.as_ref().is_some_and(|status| status.members > 0));
                let is_named =
                    |group: &&&GroupFacts| selection.groups.iter().any(|name| **name == *group.key.name);
                if let Some(group) = running.iter().find(is_named) {
                    return Err(AckError::Running(quoted(&group.key.name)));
                }
                let all = stopped.iter().flat_map(|group| scopes(group, &selection));
                all.map(|scope| (scope, Cover::Retired)).collect()
            }
        };
        let (id, reason): (Arc<str>, Arc<str>) = (id.into(), self.reason.trim().into());
        let (by, until) = (self.by.as_deref().map(Arc::from), self.until(now)?);
        let ack = |(subject, cover)| Ack {
            id: Arc::clone(&id),
            reason: Arc::clone(&reason),
            by: by.clone(),
            given_at: now,
            until,
            subject,
            cover,
        };
        match covers.len() {
            0 if self.cover == Mode::Known => Err(AckError::NoVerdict),
            0 => Err(AckError::NoMatch),
            count if count + report.acks.len() > MAX_ACKS => Err(AckError::TooMany),
            _ => Ok(covers.into_iter().map(ack).collect()),
        }
    }
}

/// A name that is mistyped would leave its owner thinking that a page is taken care of.
fn chosen_groups<'a>(selection: &Selection, facts: &'a Facts) -> Result<Vec<&'a GroupFacts>, AckError> {
    let groups: Vec<_> = facts.groups.iter().filter(|group| selection.has_group(&group.key.name)).collect();
    let is_missing = |name: &&String| groups.iter().all(|group| *group.key.name != ***name);
    let is_unread = |name: &&String| {
        groups.iter().flat_map(|group| &group.topics).all(|position| *position.topic != ***name)
    };
    match (
        selection.groups.iter().find(is_missing),
        facts.shard.place(),
        selection.topics.iter().find(is_unread),
    ) {
        (Some(name), Some((index, count)), _) => Err(AckError::OtherShard(quoted(name), index, count)),
        (Some(name), ..) => Err(AckError::NoSuchGroup(quoted(name))),
        (.., Some(name)) => Err(AckError::NoSuchTopic(quoted(name))),
        _ => Ok(groups),
    }
}

fn scopes(group: &GroupFacts, selection: &Selection) -> Vec<Subject> {
    if selection.topics.is_empty() {
        return vec![scope(&group.key, None)];
    }
    let topics =
        group.topics.iter().map(|position| &position.topic).filter(|topic| selection.has_topic(topic));
    topics.map(|topic| scope(&group.key, Some(topic))).collect()
}

/// One that is acknowledged already can be so again, for longer.
fn known(verdict: &Verdict) -> Option<(Subject, Cover)> {
    let severity = verdict.acknowledged.as_ref().map_or(verdict.severity(), |known| known.severity);
    let cover =
        Cover::Known { kind: verdict.kind.name.into(), level: Level { severity, ..verdict.finding.level() } };
    (severity > Severity::Notice).then(|| (verdict.subject.clone(), cover))
}
