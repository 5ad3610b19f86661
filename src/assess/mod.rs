//! Facts from readings. No I/O and no clock: time is an argument.

mod activity;
pub mod describe;
pub mod expiry;
pub mod facts;
pub mod follow_up;
mod groups;
pub mod hazards;
pub mod inputs;
pub mod last_known;
mod logs;
mod loss;
pub mod partition;
mod positions;
mod progress;
mod range;
pub mod recall;
pub mod retention;
mod shortlist;
pub mod times;

use crate::assess::inputs::Inputs;
use crate::domain::incident::Event;
use crate::domain::ledger::FastMap;
use crate::domain::moves::Move;
use crate::domain::names::GroupName;
use crate::store::Store;
use crate::store::evidence;

/// Takes a snapshot and the tail's moves into the store, and returns what is news.
pub fn observe(inputs: Inputs<'_>, moves: FastMap<GroupName, Vec<Move>>, store: &mut Store) -> Vec<Event> {
    let mut events = Vec::new();
    logs::observe(inputs, store, &mut events);
    follow_up::remember_refusals(inputs, store);
    loss::vacancies::follow_logs(inputs, store);
    groups::observe(inputs, moves, store, &mut events);
    loss::own::follow(inputs, store);
    evidence::prune(&mut store.evidence, inputs.now);
    for event in &events {
        if let Event::Opened(_, _, incident) = event {
            *store.incident_totals.entry(incident.kind).or_default() += 1;
        }
    }
    events
}
