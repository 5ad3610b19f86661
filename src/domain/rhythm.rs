//! When a group runs and rests, so that a job between two runs is not taken for a dead service.

use crate::domain::units::{Span, Timestamp};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rhythm {
    /// The first and the last sign of life of the latest run.
    pub run: Option<(Timestamp, Timestamp)>,
    /// The longest rest of a group that rests for longer than it runs.
    pub usual_rest: Option<Span>,
}

impl Rhythm {
    pub fn last_alive(&self) -> Option<Timestamp> {
        self.run.map(|(_, last)| last)
    }

    /// Notes that the group was alive at `at`. A pause shorter than `rest` is part of the run.
    pub fn alive(&mut self, at: Timestamp, rest: Span) {
        let (mut began, last) = self.run.unwrap_or((at, at));
        let pause = at - last;
        if pause >= rest {
            self.usual_rest = self.usual_rest.max((pause > last - began).then_some(pause));
            began = at;
        }
        // A run that outlasts the rest is a service's, and that rest was an outage.
        self.usual_rest.take_if(|usual| at - began > *usual);
        self.run = Some((began, at.max(last)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_is_usual_until_a_run_outlasts_it() {
        let mut rhythm = Rhythm::default();
        let mut alive = |minutes: std::ops::Range<i64>| {
            minutes.for_each(|minute| rhythm.alive(Timestamp(minute * 60_000), Span::minutes(15)));
            rhythm.usual_rest
        };
        assert_eq!(alive(0..5), None);
        assert_eq!(alive(64..70), Some(Span::hours(1)));
        assert_eq!(alive(70..130), None);
    }
}
