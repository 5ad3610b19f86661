//! Whether a group is getting through a topic.

use super::activity::Activity;
use crate::domain::progress::Progress;
use crate::domain::snapshot::Topic;
use crate::domain::units::{Span, Timestamp};
use crate::store::commit::Observed;
use crate::store::commits::{LagSample, Position, Trend};

const SAMPLES_PER_WINDOW: f64 = 8.0;
/// Lag has a trend once it changes by this share of what was written meanwhile.
const TREND_SHARE: f64 = 0.05;

impl Activity {
    /// The first status that holds; nothing while a partition's end is unknown.
    pub fn progress(
        &self,
        position: &mut Position,
        topic: &Topic,
        uncommitted_since: Option<Timestamp>,
    ) -> Option<Progress> {
        let mut sample = LagSample { at: self.now, lag: 0, written: 0 };
        for known in position.commits.iter() {
            let end = topic.partitions.get(known.commit.partition.index())?.readable_end().ok()?;
            sample.lag = sample.lag.saturating_add(end.past(known.commit.offset));
            sample.written = sample.written.saturating_add(end.0);
        }
        let moved_at = position.commits.iter().map(|known| known.first_seen).max()?;
        if moved_at == self.now || position.trend.samples.is_empty() {
            self.record(&mut position.trend, sample);
        }
        let is_old = |time: Timestamp| self.now - time >= self.window;
        let waiting_since =
            position.commits.iter().filter_map(|known| known.behind_since).chain(uncommitted_since).min();
        Some(match waiting_since {
            _ if position.unsubscribed_since.is_some() => Progress::Unsubscribed,
            None => Progress::CaughtUp,
            Some(_)
                if self.has_members != Some(true) && is_old(self.last_sign_of_life(position, moved_at)) =>
            {
                Progress::Stopped
            }
            // One partition that stands still is enough, whatever the others do.
            Some(since)
                if self.has_members == Some(true)
                    && is_old(since)
                    && self.running_since.is_some_and(is_old) =>
            {
                Progress::Stalled
            }
            Some(_) => self.trend(&position.trend, sample),
        })
    }

    fn last_sign_of_life(&self, position: &Position, moved_at: Timestamp) -> Timestamp {
        let committed = position.last_commit.unwrap_or(moved_at);
        match self.active {
            Some(Observed::After(at)) => committed.max(at),
            _ => committed,
        }
    }

    fn record(&self, trend: &mut Trend, sample: LagSample) {
        trend.commit_spacing = trend.samples.last().map(|last| sample.at - last.at);
        if let [.., second_last, last] = trend.samples[..]
            && last.at - second_last.at < self.window.scaled(1.0 / SAMPLES_PER_WINDOW)
        {
            trend.samples.pop();
        }
        trend.samples.reserve_exact(1);
        trend.samples.push(sample);
        // One sample from before the window stays, as its start.
        let outside = trend.samples.iter().take_while(|old| sample.at - old.at > self.window).count();
        trend.samples.drain(..outside.saturating_sub(1));
    }

    fn trend(&self, trend: &Trend, current: LagSample) -> Progress {
        let (Some(first), Some(last)) = (trend.samples.first(), trend.samples.last()) else {
            return Progress::KeepingUp;
        };
        // Between two commits lag always grows. It counts once the next commit is overdue.
        let usual = trend
            .commit_spacing
            .map_or(if self.runs_unseen { self.window } else { Span::ZERO }, |spacing| spacing + spacing);
        let is_overdue = current.at - last.at > usual.min(self.window).max(self.interval.scaled(4.0));
        let last = if is_overdue { &current } else { last };
        let written = last.written.saturating_sub(first.written).max(0) as f64;
        // A commit is sampled up to one poll after it was made.
        let sampling_noise = 2.0 * self.interval.as_seconds() / (last.at - first.at).as_seconds().max(1e-3);
        let noise = written * sampling_noise.max(TREND_SHARE);
        match last.lag.saturating_sub(first.lag) as f64 {
            change if change > noise => Progress::FallingBehind,
            change if change < -noise => Progress::CatchingUp,
            _ => Progress::KeepingUp,
        }
    }
}
