//! Verdicts as cards: one for a group and a cause, each on the shelf that says how to take it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use maud::{Markup, html};
use serde_json::json;

use super::command;
use super::parts::{badge, cluster_name, group_name, name, time, topic_name};
use super::view::Cluster;
use super::visit::{Visit, group_link};
use crate::domain::ack::Ack;
use crate::domain::spelled::{Spelled, spelled};
use crate::domain::subject::{Severity, Subject};
use crate::domain::units::Timestamp;
use crate::verdict::kind::Exit;
use crate::verdict::kinds::{blind, held, incident, stopped, uncommitted};
use crate::verdict::phrases;
use crate::verdict::report::Verdict;
use crate::web::notes::Notes;
use crate::words::{count, quoted};

/// A card away from its group's page names so many topics.
const TOPICS_SHOWN: usize = 5;
/// Their remedies would spoil a restore, so they must not stand above the card of a loss.
const AFTER_A_RESTORE: [&str; 2] = [stopped::KIND.name, uncommitted::KIND.name];

spelled! {
    /// In the order of the overview.
    Shelf {
        Outage = "outage",
        Preventable = "preventable",
        Done = "done",
        Known = "known",
        Other = "other",
    }
}

impl Shelf {
    fn of(verdict: &Verdict) -> Self {
        let Verdict { kind, finding, .. } = verdict;
        match finding.severity {
            _ if verdict.acknowledged.is_some() || kind.name == held::KIND.name => Self::Known,
            _ if kind.name == blind::KIND.name || finding.start_first.is_some() => Self::Outage,
            _ if finding.struck_at.is_some() => Self::Done,
            Severity::Notice => Self::Other,
            _ if kind.exit == Exit::Nothing && finding.deadline.is_none() => Self::Other,
            _ => Self::Preventable,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Outage => "Bring Kafka back safely",
            Self::Preventable => "Harm that can still be prevented",
            Self::Done => "Harm that was done",
            Self::Known => "Acknowledged or held",
            Self::Other => "Hazards and notices",
        }
    }
}

pub struct Card<'a> {
    cluster: Cluster<'a>,
    pub shelf: Shelf,
    /// The worst.
    lead: &'a Verdict,
    /// The same kind on the group's other topics.
    rest: Vec<&'a Verdict>,
}

/// `verdicts` come the worst first.
pub fn deal<'a>(verdicts: impl IntoIterator<Item = (Cluster<'a>, &'a Verdict)>) -> Vec<Card<'a>> {
    let (mut cards, mut places) = (Vec::<Card<'a>>::new(), HashMap::new());
    let verdicts: Vec<_> = verdicts.into_iter().collect();
    let losses = verdicts
        .iter()
        .filter(|(_, one)| one.kind.name == incident::KIND.name && one.severity() > Severity::Notice);
    let lost: BTreeSet<_> = losses.map(|(cluster, verdict)| (cluster.name, &verdict.subject)).collect();
    for (cluster, verdict) in verdicts {
        let must_wait =
            AFTER_A_RESTORE.contains(&verdict.kind.name) && lost.contains(&(cluster.name, &verdict.subject));
        let shelf = match Shelf::of(verdict) {
            Shelf::Preventable if must_wait => Shelf::Other,
            shelf => shelf,
        };
        let cause = verdict.subject.group().map(|group| (cluster.name, group, verdict.kind.name, shelf));
        let place = cause.map_or(cards.len(), |cause| *places.entry(cause).or_insert(cards.len()));
        match cards.get_mut(place) {
            Some(card) => card.rest.push(verdict),
            None => cards.push(Card { cluster, shelf, lead: verdict, rest: Vec::new() }),
        }
    }
    // A stall has no deadline. It comes after the last page that has one, and before the tickets' later ones.
    let is_page = |card: &Card<'_>| card.severity() == Severity::Critical;
    let pages = cards.iter().filter(|card| card.shelf == Shelf::Preventable && is_page(card));
    let last_page = pages.filter_map(Card::deadline).max().unwrap_or_default();
    cards.sort_by_cached_key(|card| {
        let undated = if is_page(card) { last_page } else { Timestamp(i64::MAX) };
        let due = (card.shelf == Shelf::Preventable).then(|| card.deadline().unwrap_or(undated));
        (
            card.shelf,
            due,
            Reverse(card.severity()),
            card.deadline().is_none(),
            Reverse(card.lead.finding.struck_at),
        )
    });
    cards
}

impl<'a> Card<'a> {
    pub fn severity(&self) -> Severity {
        self.lead.severity()
    }

    /// Other cards are folded. Beside the one that no broker answers, that on offline partitions says the same.
    pub fn is_pressing(&self) -> bool {
        let is_echo = self.shelf == Shelf::Outage && self.severity() == Severity::Unknown;
        self.shelf < Shelf::Known && self.severity() > Severity::Notice && !is_echo
    }

    /// Whether a name follows its title.
    fn is_named(&self, visit: &Visit, is_at_home: bool) -> bool {
        !is_at_home && (self.lead.subject != Subject::Cluster || visit.cluster_names().len() > 1)
    }

    fn verdicts(&self) -> impl Iterator<Item = &'a Verdict> {
        [self.lead].into_iter().chain(self.rest.iter().copied())
    }

    fn deadline(&self) -> Option<Timestamp> {
        self.verdicts().filter_map(|verdict| verdict.finding.deadline).min()
    }

    fn identity(&self) -> String {
        let Verdict { kind, subject, .. } = self.lead;
        let subject = subject.group().map_or_else(|| format!("{subject:?}"), |group| format!("{group:?}"));
        format!("{} {} {} {subject}", self.shelf.as_str(), kind.name, self.cluster.name.unwrap_or_default())
    }

    /// `is_at_home` is for the group's own page.
    pub fn draw(&self, visit: &Visit, is_at_home: bool) -> Markup {
        let Verdict { kind, subject, since, acknowledged, .. } = self.lead;
        let (severity, at) = (self.severity().as_str(), self.deadline().or(self.lead.at()));
        let shown: Vec<_> =
            self.verdicts().take(if is_at_home { usize::MAX } else { TOPICS_SHOWN }).collect();
        let body = html! {
            ul.findings { @for verdict in &shown { (self.finding(verdict)) } }
            @if let (Some(group), more @ 1..) = (subject.group(), 1 + self.rest.len() - shown.len()) {
                p { a href=(group_link("group", self.cluster, group)) { "And " (count(more as i64, "more topic")) ", with their commands" } }
            }
            (self.next_step(visit, &shown))
            div.more {
                @if let Some(group) = subject.group().filter(|_| !is_at_home) {
                    a href={ (group_link("group", self.cluster, group)) "#history" } { "What happened" span.hidden { " to " (name(&group.name)) } }
                }
                @if let Some(known) = acknowledged { (take_back(visit, self.cluster, &known.ack)) }
                (self.acknowledge(visit))
                span.runbook title=(kind.when) { "Runbook: " (kind.runbook) }
            }
        };
        html! {
            @if !self.is_pressing() {
                details.card.folded.(severity) data-kind=(kind.name) data-key={ "folded " (self.identity()) } {
                    summary {
                        (badge(severity, if acknowledged.is_some() { "acknowledged" } else { severity })) " "
                        span.what { strong { (kind.title) @if self.is_named(visit, false) { ":" } } " " (self.plain_subject(visit)) }
                        @if let Some(at) = at { (time(at, visit.now)) }
                    }
                    div.body { (body) }
                }
            } @else {
                article.card.(severity).(self.shelf.as_str()) data-kind=(kind.name) data-key=(self.identity()) {
                    div.when {
                        (badge(severity, severity)) " "
                        @if let Some(at) = at { (time(at, visit.now)) } @else { span.since { "Began " (time(*since, visit.now)) } }
                    }
                    div.body { h3 { (kind.title) @if self.is_named(visit, is_at_home) { ":" } " " span.of { (self.subject(visit, is_at_home)) } } (body) }
                }
            }
        }
    }

    fn subject(&self, visit: &Visit, is_at_home: bool) -> Markup {
        let subject = &self.lead.subject;
        html! {
            @if let Some(key) = subject.group().filter(|_| !is_at_home) { (group_name(visit, self.cluster, key)) }
            @match subject {
                Subject::Position(..) if !self.rest.is_empty() => { " on " (count(1 + self.rest.len() as i64, "topic")) }
                Subject::Position(_, topic) => { " on " (topic_name(self.cluster, topic)) }
                Subject::Topic(topic) => { (topic_name(self.cluster, topic)) (cluster_name(visit, self.cluster)) }
                Subject::Group(_) => {}
                _ => (self.plain_subject(visit)),
            }
            @if let Some(team) = &self.lead.team { " " span.tag { "team " (name(team)) } }
        }
    }

    /// Without links, which a summary must not hold.
    fn plain_subject(&self, visit: &Visit) -> Markup {
        let subject = &self.lead.subject;
        html! {
            @if let Some(key) = subject.group() { (name(&key.name)) @if subject.topic().is_some() { " on " } }
            @if !self.rest.is_empty() { (count(1 + self.rest.len() as i64, "topic")) } @else if let Some(topic) = subject.topic() { (name(topic)) }
            (subject.check().map(Spelled::as_str).or(subject.source().map(Spelled::as_str)).unwrap_or_default())
            (cluster_name(visit, self.cluster))
        }
    }

    fn finding(&self, verdict: &Verdict) -> Markup {
        let Verdict { kind, subject, finding, .. } = verdict;
        let names = [subject.group().map(|key| &*key.name), subject.topic().map(|topic| &**topic)];
        let details = [subject.check().map(Spelled::as_str), subject.source().map(Spelled::as_str)];
        let words =
            [Some(kind.name), Some(finding.severity.as_str())].into_iter().chain(names).chain(details);
        html! {
            li data-verdict=(words.flatten().collect::<Vec<_>>().join(" ")) {
                @if let Some(topic) = subject.topic().filter(|_| !self.rest.is_empty()) {
                    strong { (topic_name(self.cluster, topic)) ":" } " "
                    @if finding.severity != self.severity() { (badge(finding.severity.as_str(), finding.severity.as_str())) " " }
                }
                span.text { (finding.meaning) }
                @if let Some(known) = &verdict.acknowledged { p.acknowledged { bdi { (phrases::acknowledged(&known.ack, known.severity)) } } }
            }
        }
    }

    fn next_step(&self, visit: &Visit, shown: &[&Verdict]) -> Markup {
        let mut steps: Vec<(&str, Vec<&str>)> = Vec::new();
        for Verdict { finding, .. } in shown {
            if steps.iter().all(|(action, _)| *action != finding.action) {
                steps.push((&finding.action, Vec::new()));
            }
            for (_, commands) in steps.iter_mut().filter(|(action, _)| *action == finding.action) {
                let new = finding.command.as_deref().filter(|command| !commands.contains(command));
                commands.extend(new);
            }
        }
        let is_incident = self.lead.kind.name == incident::KIND.name;
        html! {
            @for (action, commands) in steps {
                div.next {
                    p { strong { "Next: " } span.text { @if is_incident { (incident::on_a_page(action)) } @else { (action) } } }
                    @if !commands.is_empty() { (command::block(visit, self.cluster, self.lead.subject.group(), &commands)) }
                }
            }
        }
    }

    fn acknowledge(&self, visit: &Visit) -> Markup {
        let Verdict { kind, subject, acknowledged, .. } = self.lead;
        if kind.name == blind::KIND.name || (self.severity() == Severity::Notice && acknowledged.is_none()) {
            return html! {};
        }
        let group = subject.group().map(|key| &*key.name);
        let topics: Vec<&str> =
            self.verdicts().filter_map(|one| one.subject.topic()).map(|topic| &**topic).collect();
        let select = json!({ "cluster": self.cluster.name, "groups": group.as_slice(), "topics": topics, "kinds": [kind.name] });
        let facts = subject.group().and_then(|key| self.cluster.facts.group(key));
        let may_retire =
            facts.is_some_and(|group| group.status.as_ref().is_none_or(|status| status.members == 0));
        let flags = || {
            let group = group.map(|name| format!(" --group={}", quoted(name)));
            let topics = topics.iter().map(|topic| format!(" --topic={}", quoted(topic)));
            format!(
                "{} --kind={} --for=6h --reason=known",
                group.into_iter().chain(topics).collect::<String>(),
                kind.name
            )
        };
        html! {
            details.acknowledge {
                summary { @if acknowledged.is_some() { "Extend" } @else { "Acknowledge" } }
                @if group.is_none() && (subject.check().is_some() || subject.source().is_some()) {
                    p.hint { "This covers every present verdict of the kind " (kind.name) "." }
                }
                @match visit.client.notes {
                    Notes::FromPages => form.controls data-post="api/v1/acks" data-select=(select) {
                        label.wide { "Reason" input name="reason" required maxlength="500" autocomplete="off"; }
                        label {
                            "How long"
                            select name="seconds" {
                                @for (hours, text) in [(1, "1 hour"), (6, "6 hours"), (24, "1 day"), (168, "7 days")] { option value=(hours * 3600) { (text) } }
                                @if may_retire { option value="retired" { "Retire it, until it runs again" } }
                            }
                        }
                        button.primary { "Acknowledge" }
                        output data-keep {}
                    },
                    Notes::FromCommands => {
                        p.hint { "This keeps it from paging, and writes nothing to Kafka. Put in your own reason. With a password on the daemon, you could do it here." }
                        (command::block(visit, self.cluster, None, &[&command::bare(self.cluster, "ack", &flags())]))
                    }
                    Notes::Refused => p.hint {
                        "This daemon takes no acknowledgement over HTTP. Give it basic_auth_users or verified client certificates, or run offsetwatch ack on its machine."
                    },
                }
            }
        }
    }
}

/// Nothing where a page may not do that.
pub fn take_back(visit: &Visit, cluster: Cluster<'_>, ack: &Ack) -> Markup {
    let group = ack.subject.group().map(|key| &key.name);
    let select = json!({ "cluster": cluster.name, "ids": [ack.id], "groups": group.as_slice() });
    html! {
        @if visit.client.notes == Notes::FromPages {
            form.revoke data-post="api/v1/acks/revoke" data-select=(select) { button { "Take back" } output data-keep {} }
        }
    }
}
