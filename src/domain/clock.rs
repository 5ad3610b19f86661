//! What the brokers' commit records say about the time.

use std::time::{Duration, Instant};

use crate::domain::units::{Span, Timestamp};

/// Our clock may be this far behind a broker's and still be trusted.
const TOLERANCE: Span = Span::seconds(5);
/// A record can be held back from readers until a dead follower has left the ISR.
const REPLICATION_DELAY: Span = Span::minutes(1);
/// The monotonic clock stands still while the machine is suspended, so a reading is not kept long.
const READING_LIFETIME: Duration = Duration::from_secs(3600);

/// A broker stamped a record, which became readable between two moments of our monotonic clock.
#[derive(Clone, Copy, Debug)]
pub struct ClockReading {
    pub stamped: Timestamp,
    pub after: Instant,
    pub before: Instant,
}

/// The system's time, unless every reading speaks against it: then the brokers'.
pub fn cluster_time(system: Timestamp, now: Instant, readings: &[ClockReading]) -> Timestamp {
    let mut earliest = Vec::new();
    for reading in readings.iter().filter(|reading| now.duration_since(reading.before) < READING_LIFETIME) {
        let since = |moment| reading.stamped + Span::from(now.duration_since(moment));
        if (since(reading.before) - TOLERANCE..=since(reading.after) + REPLICATION_DELAY).contains(&system) {
            return system;
        }
        earliest.push(since(reading.before));
    }
    earliest.sort_unstable();
    earliest.get(earliest.len() / 2).copied().unwrap_or(system)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_brokers_time_stands_in_only_when_all_of_them_disagree_with_ours() {
        let (after, true_time) = (Instant::now(), Timestamp(1_800_000_000_000));
        let before = after + Duration::from_secs(15);
        let reading = |offset| ClockReading { stamped: true_time + offset, after, before };
        for skew in [Span::hours(1), Span::ZERO - Span::hours(1)] {
            let ours = true_time + skew;
            assert_eq!(cluster_time(ours, before, &[reading(Span::ZERO)]), true_time);
            assert_eq!(cluster_time(ours, before, &[]), ours);
            assert_eq!(cluster_time(ours, before + READING_LIFETIME, &[reading(Span::ZERO)]), ours);
            // It is one broker whose clock is off.
            assert_eq!(cluster_time(true_time, before, &[reading(skew), reading(Span::ZERO)]), true_time);
        }
    }

    #[test]
    fn a_record_that_was_read_late_is_no_skew() {
        let (after, stamped) = (Instant::now(), Timestamp(1_800_000_000_000));
        let before = after + Duration::from_secs(600);
        let ours = stamped + Span::minutes(9);
        assert_eq!(cluster_time(ours, before, &[ClockReading { stamped, after, before }]), ours);
    }
}
