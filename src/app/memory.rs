//! When freed memory goes back to the system.
//!
//! During a poll it goes at once, so that the poll's phases do not add up in the peak. Between polls
//! it stays: the tail frees and takes the same pages all the time, and each would cost a page fault.

use std::ffi::c_long;
use std::sync::{Mutex, PoisonError};

use mimalloc::sys::mi_option_purge_delay;

/// Unless a poll comes first.
const KEPT_FOR_MILLIS: c_long = 10_000;

static POLLS_UNDER_WAY: Mutex<usize> = Mutex::new(0);

/// As long as any cluster has one, freed pages go back at once.
pub struct Thrift(());

impl Thrift {
    pub fn begin() -> Self {
        count(|polls| polls + 1);
        give_back();
        Self(())
    }
}

impl Drop for Thrift {
    fn drop(&mut self) {
        count(|polls| polls - 1);
    }
}

fn count(change: impl FnOnce(usize) -> usize) {
    let mut polls = POLLS_UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner);
    *polls = change(*polls);
    mimalloc::option_set(mi_option_purge_delay, if *polls > 0 { 0 } else { KEPT_FOR_MILLIS });
}

/// For the start and for the commands, which are all poll.
pub fn keep_nothing() {
    mimalloc::option_set(mi_option_purge_delay, 0);
}

/// Even then, the allocator keeps this thread's empty pages, in case their size is wanted again.
pub fn give_back() {
    mimalloc::collect(true);
}
