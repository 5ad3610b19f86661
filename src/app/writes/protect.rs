//! Carries out the `protect` policies between two polls.

use std::sync::Arc;

use tracing::{info, warn};

use super::site::LiveSite;
use crate::app::watcher::Watcher;
use crate::domain::names::GroupKey;
use crate::domain::note::Note;
use crate::domain::units::Timestamp;
use crate::domain::writes::Action;
use crate::kafka::wire::Brokers;
use crate::kafka::write::coordinators::Coordinators;
use crate::metrics::ClusterMetrics;
use crate::repair::protect::{Attempt, Needs, protect};
use crate::settings::cluster::ClusterSettings;
use crate::state::journal;

/// It opens connections of its own, and only when there is something to write.
pub async fn round(
    watcher: &mut Watcher,
    cluster: &ClusterSettings,
    metrics: &ClusterMetrics,
    (needs, now): (&Needs, Timestamp),
) {
    if needs.is_empty() {
        return;
    }
    let (run, inbox) = (journal::new_run(Action::Protect, now), watcher.live.inbox.clone());
    let herald = Box::new(move |writes| {
        if let Err(error) = inbox.post(Note::Writes(writes)) {
            warn!(%error, "a write will be missing from the timeline");
        }
    });
    let kafka = Coordinators::new(Brokers::new(cluster.kafka.clone(), Arc::new(metrics.clone())));
    let mut site = LiveSite::new(cluster, kafka, watcher.live.tail.as_ref(), herald);
    let tell = |group: &GroupKey, attempt: &Attempt| {
        let (consumergroup, run) = (&*group.name, &run.id);
        let outcome = match attempt {
            Attempt::Done { held, put_back } => {
                info!(consumergroup, run, held, put_back, "protected a group");
                "done"
            }
            Attempt::Yielded(cause) => {
                info!(consumergroup, run, %cause, "left a protected group alone");
                "yielded"
            }
            Attempt::Failed(cause) => {
                warn!(consumergroup, run, %cause, "cannot protect a group");
                "failed"
            }
        };
        metrics.protections.with_label_values(&[outcome]).inc();
    };
    protect(&mut site, &run, (needs, now), &mut watcher.engine.store.protection_failures, tell).await;
}
