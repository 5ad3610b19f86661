//! Questions that make a broker read its logs go in batches, one at a time. The batches shrink, and
//! get pauses between them, when the broker slows down.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::link::{Dialer, Link};
use super::partitions::Target;
use super::question::Question;
use crate::domain::unknown::{Known, Unknown};

const FIRST_BATCH: usize = 50;
const LARGEST_BATCH: usize = 1000;
/// A batch should take no longer than this beyond the broker's quickest answer.
const TARGET_TIME: Duration = Duration::from_millis(250);
/// A broker has 10 threads and a queue of 100 for remote storage, which its consumers need too.
const REMOTE_SHARES: usize = 100;

/// Where a log is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Local,
    /// The topic's settings could not be read.
    Unknown,
    Remote,
}

impl Tier {
    /// Of `REMOTE_SHARES`.
    fn shares(self) -> usize {
        match self {
            Self::Local => 0,
            Self::Unknown => 2,
            Self::Remote => 25,
        }
    }
}

/// What one broker has shown that it can take.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    batch: usize,
    /// Distance alone takes about this long.
    quickest: Duration,
    rest_until: Option<Instant>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { batch: FIRST_BATCH, quickest: Duration::MAX, rest_until: None }
    }
}

impl Pace {
    /// How many of the waiting targets go next.
    fn take(&self, tiers: impl Iterator<Item = Tier>) -> usize {
        let mut shares = 0;
        let fits = |tier: &Tier| {
            shares += tier.shares();
            shares <= REMOTE_SHARES
        };
        tiers.take(self.batch).take_while(fits).count()
    }

    fn learn(&mut self, asked: usize, took: Duration, now: Instant) {
        self.quickest = self.quickest.min(took);
        let work = took - self.quickest;
        if work > TARGET_TIME {
            self.batch = ((asked as f64 * TARGET_TIME.div_duration_f64(work)) as usize).max(1);
            // That leaves the broker at least half of its time.
            self.rest_until = Some(now + took);
        } else if work < TARGET_TIME / 2 {
            self.batch = self.batch.max(2 * asked).min(LARGEST_BATCH);
        }
    }

    /// The answers, in the targets' order. Those whose turn does not come by `end` are pending.
    pub(super) async fn ask<T: Clone, A: Clone, Q: Question<Answer = Vec<Known<A>>>>(
        &mut self,
        (link, dialer): (&mut Link, &Dialer),
        targets: &[(Tier, Target<T>)],
        question: fn(Vec<Target<T>>) -> Q,
        end: Instant,
    ) -> Vec<Known<A>> {
        let mut answers = Vec::with_capacity(targets.len());
        while answers.len() < targets.len() && self.rest_until.max(Some(Instant::now())) < Some(end) {
            if let Some(until) = self.rest_until.take() {
                sleep_until(until).await;
            }
            let waiting = &targets[answers.len()..];
            let batch = &waiting[..self.take(waiting.iter().map(|(tier, _)| *tier))];
            let (began, answered) = (Instant::now(), answers.len());
            let asked = question(batch.iter().map(|(_, target)| target.clone()).collect());
            match link.ask(dialer, &asked).await {
                Ok(found) => answers.extend(found),
                Err(error) => {
                    self.batch = self.batch.min(FIRST_BATCH).div_ceil(2);
                    answers.resize(targets.len(), Err(error.reason()));
                    break;
                }
            }
            answers.resize(answered + batch.len(), Err(Unknown::BrokerError));
            match link.throttle.left() {
                Duration::ZERO => self.learn(batch.len(), began.elapsed(), Instant::now()),
                // The next poll needs some of the quota too.
                pause => {
                    (self.batch, self.rest_until) =
                        (batch.len().div_ceil(2), Some(Instant::now() + 2 * pause))
                }
            }
        }
        if answers.is_empty() {
            // Else a caller that tries again would spin while the broker rests.
            sleep(TARGET_TIME / 5).await;
        }
        answers.resize(targets.len(), Err(Unknown::Pending));
        answers
    }
}

#[cfg(test)]
mod tests {
    use std::iter::repeat;

    use super::*;

    /// The batch that it settles on, and whether it rests.
    fn settle(pace: &mut Pace, distance_ms: u64, each_us: u64) -> (usize, bool) {
        for _ in 0..20 {
            let asked = pace.take(repeat(Tier::Local));
            let took = Duration::from_millis(distance_ms) + Duration::from_micros(each_us * asked as u64);
            pace.learn(asked, took, Instant::now());
        }
        (pace.take(repeat(Tier::Local)), pace.rest_until.take().is_some())
    }

    #[test]
    fn batches_follow_the_brokers_speed_and_not_its_distance() {
        let mut pace = Pace::default();
        assert_eq!(settle(&mut pace, 400, 20), (LARGEST_BATCH, false));
        assert_eq!(settle(&mut pace, 400, 10_000), (25, true));
        assert_eq!(settle(&mut pace, 400, 20), (LARGEST_BATCH, false));
    }

    #[test]
    fn remote_readers_get_four_look_ups_at_a_time() {
        let pace = Pace { batch: LARGEST_BATCH, ..Pace::default() };
        assert_eq!([Tier::Remote, Tier::Unknown].map(|tier| pace.take(repeat(tier))), [4, 50]);
    }
}
