//! The kinds of verdict. Each file has its condition, thresholds, words and remedy in a `KIND`.

use crate::verdict::kind::Kind;

use super::threshold::Threshold;

macro_rules! register {
    ($($kind:ident,)+) => {
        $(pub mod $kind;)+
        pub const KINDS: &[&Kind] = &[$(&$kind::KIND),+];
    };
}

register! {
    incident,
    expiry,
    unprotected,
    held,
    deadline_uncertain,
    unsubscribed,
    retention,
    stalled,
    stopped,
    uncommitted,
    unreadable,
    unsettled,
    commit_storm,
    offline,
    under_min_isr,
    log_truncated,
    hazard,
    blind,
    partly_blind,
    groups_dropped,
}

pub fn thresholds() -> impl Iterator<Item = &'static Threshold> {
    KINDS.iter().flat_map(|kind| kind.thresholds)
}
