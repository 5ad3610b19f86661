//! What `check --downtime` prints.

use serde_json::json;

use super::check::{Outcome, entry, status};
use crate::assess::facts::Facts;
use crate::domain::subject::Severity;
use crate::domain::units::Span;
use crate::verdict::pause::Pause;
use crate::words::{self, quoted};

/// Answers, group by group, whether it may stop for `downtime`. Unless `named`, groups that never
/// page are left out.
pub fn answer(
    facts: &Facts,
    cluster: Option<&str>,
    unknowns: &[String],
    downtime: Span,
    named: bool,
) -> Outcome {
    let asked = facts.groups.iter().filter(|group| named || Pause::matters(group));
    let mut pauses: Vec<Pause<'_>> = asked.map(|group| Pause::of(group, downtime)).collect();
    pauses.sort_by_key(Pause::rank);
    let (mut text, mut groups) =
        (format!("May these groups stop for {}?\n", words::span(downtime)), Vec::new());
    for pause in &pauses {
        let headline = format!("group {}: {}", quoted(&pause.group.key.name), pause.reason());
        entry(&mut text, pause.answer(), &headline, []);
        groups.push(json!({
            "group": pause.group.key.name,
            "storage": pause.group.key.storage,
            "answer": pause.answer(),
            "safe_downtime_seconds": pause.first_loss.map(|(time, ..)| time.as_seconds()),
            "cause": pause.first_loss.map(|(_, cause, _)| cause),
            "topic": pause.topic(),
        }));
    }
    unknowns.iter().for_each(|unknown| entry(&mut text, "unknown", unknown, []));
    let worst = pauses
        .iter()
        .filter_map(|pause| pause.severity)
        .max()
        .max(unknowns.first().map(|_| Severity::Unknown));
    Outcome {
        worst,
        text,
        json: json!({ "cluster": cluster, "status": status(worst), "downtime": groups, "unknown": unknowns }),
    }
}
