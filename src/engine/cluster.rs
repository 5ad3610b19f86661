//! What the engine needs from outside. The daemon and the commands give it a real cluster and a
//! disk; the simulation gives it a model.

use crate::domain::incident::Event;
use crate::domain::ledger::Ledger;
use crate::domain::note::Note;
use crate::domain::snapshot::{Cycle, Snapshot};
use crate::domain::units::Timestamp;
use crate::domain::unknown::Known;
use crate::domain::wanted::{Findings, Followed, FoundRecord, TimeProbe, Wanted};
use crate::store::Store;

pub trait Cluster {
    /// Reads the cluster, and lets the tail catch up with that.
    async fn poll(&mut self, followed: Followed) -> Snapshot;

    /// What commands have told since the last call, oldest first.
    async fn notes(&mut self) -> Vec<Note> {
        Vec::new()
    }

    /// The time that deadlines are compared with.
    fn now(&self) -> Timestamp;

    /// Runs a step that computes for a while.
    fn compute<T>(&self, step: impl FnOnce() -> T) -> T {
        step()
    }

    /// The same, and lends it the ledger if the tail runs.
    fn with_ledger<T>(&mut self, step: impl FnOnce(Option<&mut Ledger>) -> T) -> T;

    async fn follow_up(&mut self, cycle: &Cycle, wanted: Wanted, findings: &mut Findings);

    /// The answers, in the probes' order; or nothing once this cycle's time for look-ups is spent.
    /// One that a slow broker was spared is pending.
    async fn look_up(
        &mut self,
        cycle: &Cycle,
        probes: &[TimeProbe],
    ) -> Option<Vec<Known<Option<FoundRecord>>>>;

    /// Is told the news and given the store, before either is published. Says how saving goes, if it saves.
    async fn keep(&mut self, store: &Store, events: &[Event], is_news: bool) -> Option<Result<(), String>>;
}
