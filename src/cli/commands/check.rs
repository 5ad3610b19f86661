//! What `check` prints.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::domain::spelled::Spelled;
use crate::domain::subject::{Severity, Subject};
use crate::verdict::kind::Exit;
use crate::verdict::kinds::hazard;
use crate::verdict::phrases;
use crate::verdict::report::{Report, Verdict};
use crate::words::{self, count, quoted};

/// One cluster's result.
pub struct Outcome {
    /// `None` if all is fine.
    pub worst: Option<Severity>,
    pub text: String,
    pub json: Value,
}

pub fn exit_code(worst: Option<Severity>) -> u8 {
    match worst {
        None | Some(Severity::Notice) => 0,
        Some(Severity::Warning) => 1,
        Some(Severity::Critical) => 2,
        Some(Severity::Unknown) => 3,
    }
}

pub fn status(worst: Option<Severity>) -> &'static str {
    worst.filter(|worst| *worst > Severity::Notice).map_or("fine", Spelled::as_str)
}

/// `unknowns` say what could not be seen at all. Without `has_history`, no saved state was read.
pub fn risks(
    Report { facts, verdicts, .. }: &Report,
    cluster: Option<&str>,
    unknowns: &[String],
    has_history: bool,
) -> Outcome {
    let mut text = String::new();
    for verdict @ Verdict { kind, subject, finding, .. } in verdicts {
        let time = verdict.at().map(|at| format!(" ({})", words::relative(at, facts.at)));
        let headline = [kind.title, &time.unwrap_or_default(), &named(subject)].concat();
        let command = finding.command.as_ref().map(|command| format!("  {command}"));
        let next = match &verdict.acknowledged {
            Some(known) => vec![phrases::acknowledged(&known.ack, known.severity)],
            None => [format!("Next: {}", finding.action)].into_iter().chain(command).collect(),
        };
        let details = [finding.meaning.clone()].into_iter().chain(next);
        entry(&mut text, verdict.severity().as_str(), &headline, details);
    }
    unknowns.iter().for_each(|unknown| entry(&mut text, "unknown", unknown, []));
    if !has_history {
        entry(&mut text, "notice", "No saved state was read", NO_HISTORY.map(String::from));
    }
    let counted = |verdict: &Verdict| match verdict.kind.exit {
        _ if verdict.acknowledged.is_some() => None,
        Exit::Nothing => None,
        Exit::BySeverity if !verdict.finding.is_held || facts.cluster.is_some() => Some(verdict.severity()),
        Exit::BySeverity | Exit::AsUnknown => Some(verdict.severity().min(Severity::Unknown)),
    };
    let worst = verdicts.iter().filter_map(counted).max().max(unknowns.first().map(|_| Severity::Unknown));
    let _ = write!(text, "{} checked: {}.", count(facts.groups.len() as i64, "group"), status(worst));
    let acknowledged = verdicts.iter().filter(|verdict| verdict.acknowledged.is_some()).count();
    if acknowledged > 0 {
        let _ = write!(text, " {} acknowledged.", count(acknowledged as i64, "verdict"));
    }
    let _ = match verdicts
        .iter()
        .filter(|verdict| counted(verdict).is_none() && verdict.severity() > Severity::Notice)
        .count()
    {
        0 => writeln!(text),
        tickets => writeln!(text, " That leaves out {}.", count(tickets as i64, "ticket")),
    };
    let json = json!({
        "cluster": cluster,
        "status": status(worst),
        "history": has_history,
        "risks": verdicts.iter().map(|verdict| verdict.to_json(cluster)).collect::<Value>(),
        "hazards": facts.hazards.iter().map(|one| hazard::to_json(one, cluster)).collect::<Value>(),
        "unknown": unknowns,
    });
    Outcome { worst, text, json }
}

const NO_HISTORY: [&str; 2] = [
    "One look cannot know of a past expiry, skip or overtaking, nor of a rewind that __consumer_offsets no longer shows.",
    "Next: Give it the daemon's --url or --state.dir.",
];

fn named(subject: &Subject) -> String {
    match subject {
        Subject::Cluster => String::new(),
        Subject::Topic(topic) => format!(": topic {}", quoted(topic)),
        Subject::Group(key) => format!(": group {}", quoted(&key.name)),
        Subject::Position(key, topic) => format!(": group {}, topic {}", quoted(&key.name), quoted(topic)),
        Subject::Hazard(check) => format!(": {}", check.as_str()),
        Subject::Source(source) => format!(": {}", source.as_str()),
    }
}

pub fn entry(text: &mut String, label: &str, headline: &str, details: impl IntoIterator<Item = String>) {
    let _ = writeln!(text, "{:<9} {headline}", label.to_uppercase());
    details.into_iter().for_each(|detail| _ = writeln!(text, "{:<9} {detail}", ""));
}
