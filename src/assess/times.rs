//! What was measured for each commit of a position. A report has them for every commit, so they
//! are kept short where they can be.

use crate::domain::units::{ShortSpan, Span};
use crate::domain::unknown::{Known, Unknown};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Times<S = Span> {
    pub lag: TimeLag<S>,
    pub headroom: Known<Option<S>>,
    pub wait: Wait,
    pub is_one_short: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TimeLag<S = Span> {
    Is(S),
    AtMost(S),
    Unknown(Unknown),
}

/// For how long the oldest unread record has waited, against the group's `stall_after`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Or it makes no difference to a verdict.
    Short,
    Long,
    /// The look-ups have yet to tell, and a verdict hangs on it.
    InDoubt,
}

impl<S> Times<S> {
    #[inline(always)]
    fn map<T>(self, mut convert: impl FnMut(S) -> T) -> Times<T> {
        let lag = match self.lag {
            TimeLag::Is(lag) => TimeLag::Is(convert(lag)),
            TimeLag::AtMost(lag) => TimeLag::AtMost(convert(lag)),
            TimeLag::Unknown(reason) => TimeLag::Unknown(reason),
        };
        let headroom = self.headroom.map(|headroom| headroom.map(convert));
        Times { lag, headroom, wait: self.wait, is_one_short: self.is_one_short }
    }
}

#[derive(Clone, Debug)]
pub(super) enum TimesList {
    Short(Box<[Times<ShortSpan>]>),
    Long(Box<[Times]>),
}

impl TimesList {
    pub fn new(all: &[Times]) -> Self {
        let mut fits = true;
        let mut shorten = |span: Span| {
            let short = i32::try_from(span.0);
            fits &= short.is_ok();
            ShortSpan(short.unwrap_or_default())
        };
        let short = all.iter().map(|times| times.map(&mut shorten)).collect();
        if fits { Self::Short(short) } else { Self::Long(all.into()) }
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> Times {
        match self {
            Self::Short(all) => all[index].map(|short| Span(short.0.into())),
            Self::Long(all) => all[index],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_come_back_exactly_and_are_short_if_all_fit() {
        let edge = i64::from(i32::MAX);
        for (millis, is_short) in
            [(0, true), (edge, true), (edge + 1, false), (-edge - 2, false), (i64::MAX, false)]
        {
            let usual =
                Times { lag: TimeLag::Is(Span(1)), headroom: Ok(None), wait: Wait::Long, is_one_short: true };
            for odd in [
                Times { lag: TimeLag::AtMost(Span(millis)), headroom: Err(Unknown::Denied), ..usual },
                Times { lag: TimeLag::Unknown(Unknown::Pending), headroom: Ok(Some(Span(millis))), ..usual },
            ] {
                let list = TimesList::new(&[usual, odd]);
                assert_eq!(
                    (list.at(0), list.at(1), matches!(list, TimesList::Short(_))),
                    (usual, odd, is_short)
                );
            }
        }
    }
}
