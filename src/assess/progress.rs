//! Whether a group is getting through a topic.

use super::Inputs;
use crate::domain::progress::Progress;
use crate::domain::snapshot::{Group, Protocol, Topic};
use crate::domain::units::{Span, Timestamp};
use crate::store::memory::{GroupMemory, LagSample, Observed, PositionMemory, Trend};

const SAMPLES_PER_WINDOW: f64 = 8.0;
/// Lag has a trend once it changes by this share of what was written meanwhile.
const TREND_SHARE: f64 = 0.05;

/// Whether a group is running, and for how long it has or has not been.
pub struct Activity {
    /// `None` where members cannot be seen, as on 0.8.2.
    pub has_members: Option<bool>,
    /// Whether it had members in the last poll too.
    pub kept_members: bool,
    pub running_since: Option<Timestamp>,
    pub window: Span,
    /// `assign()` clients run without being members.
    pub runs_unseen: bool,
    /// When it last rebalanced, or its coordinator moved.
    pub disturbed_at: Option<Timestamp>,
    active: Option<Observed>,
    interval: Span,
    now: Timestamp,
}

impl Activity {
    pub fn new(
        group: &Group,
        known: Option<&GroupMemory>,
        active: Option<Observed>,
        window: Span,
        inputs: Inputs<'_>,
    ) -> Self {
        let now = inputs.now;
        let has_members = group.membership.as_ref().ok().map(|found| found.members > 0);
        let last_seen = known.and_then(|known| match known.active? {
            Observed::After(at) => Some(at),
            Observed::Before(_) => None,
        });
        // A consumer that crashes and restarts at the same record is one that has been running.
        let continued = known
            .and_then(|known| known.running_since)
            .filter(|_| last_seen.is_some_and(|at| now - at <= window));
        let had_members =
            known.is_some_and(|known| known.running_since.is_some() && last_seen >= known.read_at);
        let is_disturbed = known.is_some_and(|known| {
            let is_steady = group.membership.as_ref().is_ok_and(|found| {
                Some(found.members) == known.members && (found.members == 0 || found.is_stable())
            });
            !is_steady || known.assessed_at.is_none_or(|at| now - at > inputs.settings.interval.scaled(1.5))
        });
        Self {
            disturbed_at: is_disturbed.then_some(now).or(known.and_then(|known| known.disturbed_at)),
            has_members,
            kept_members: had_members && has_members == Some(true),
            running_since: continued.or((has_members == Some(true)).then_some(now)),
            window,
            runs_unseen: group.protocol == Protocol::Assign,
            active,
            interval: inputs.settings.interval,
            now,
        }
    }

    /// Whether it could be seen not to run, in this poll or the last.
    pub fn was_seen_stopped(&self) -> bool {
        !self.kept_members && !self.runs_unseen && self.has_members.is_some()
    }

    /// The first status that holds; nothing while a partition's end is unknown.
    pub fn progress(&self, position: &mut PositionMemory, topic: &Topic) -> Option<Progress> {
        let mut sample = LagSample { at: self.now, lag: 0, written: 0 };
        for known in &position.commits {
            let end = topic.partitions.get(known.commit.partition.index())?.readable_end().ok()?;
            sample.lag = sample.lag.saturating_add(end.past(known.commit.offset));
            sample.written = sample.written.saturating_add(end.0);
        }
        let moved_at = position.commits.iter().map(|known| known.first_seen).max()?;
        if moved_at == self.now || position.trend.samples.is_empty() {
            self.record(&mut position.trend, sample);
        }
        let is_old = |time: Timestamp| self.now - time >= self.window;
        let waiting_since = position.commits.iter().filter_map(|known| known.behind_since).min();
        Some(match waiting_since {
            _ if position.unsubscribed => Progress::Unsubscribed,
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

    fn last_sign_of_life(&self, position: &PositionMemory, moved_at: Timestamp) -> Timestamp {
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
