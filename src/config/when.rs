//! Times as people type them, and the same times printed with their zone.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SpanRelativeTo, ZonedDateTime};
use regex::Regex;

use crate::domain::units::Timestamp;

const MAX_LENGTH: usize = 100;

/// A day, a time of day and a zone. The first and the last may be left out.
static WALL_TIME: LazyLock<Regex> = LazyLock::new(|| {
    let day = "(?:([0-9]{4}-[0-9]{2}-[0-9]{2}|yesterday|today|tomorrow)[ t])?";
    let time = "([0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]{1,9})?)?)";
    Regex::new(&format!("^{day}{time} ?([a-z+-][^ ]*)?$")).expect("the pattern is fixed")
});

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WhenError {
    #[error(
        "this is not a time; write it as 14:00, '2026-12-24 14:00', 2026-12-24T14:00:00Z, '2h ago' or 'in 2h'"
    )]
    Unreadable,
    #[error("a date alone is not a time; add the time of day, as in '{0} 14:00'")]
    NoTimeOfDay(Date),
    #[error("a length of time is not a time; write '{0} ago' or 'in {0}'")]
    NoDirection(String),
    #[error("{0}")]
    Impossible(String),
    #[error("{0:?} is not a time zone; use UTC, an offset such as +01:00, or a name such as Europe/Berlin")]
    NoSuchZone(String),
    #[error(
        "the clocks are put back, so that time comes twice; write '{0}' for the first or '{1}' for the second"
    )]
    Twice(String, String),
    #[error(
        "the clocks are put forward, so that time is left out; add the offset that you mean, such as {0}"
    )]
    LeftOut(String),
    #[error("{0} is in the future; it is now {1}")]
    Future(String, String),
    #[error("{0} has passed; it is now {1}")]
    Passed(String, String),
}

impl From<jiff::Error> for WhenError {
    fn from(error: jiff::Error) -> Self {
        Self::Impossible(error.to_string())
    }
}

/// A time up to now, in this machine's zone unless it names one. `14:00` is today's, so that a
/// mistake about the zone cannot go back a whole day.
pub fn past(text: &str) -> Result<Timestamp, WhenError> {
    past_from(text, &ZonedDateTime::now())
}

/// The same for a page, which shows UTC and goes by the cluster's clock.
pub fn past_in_utc(text: &str, now: Timestamp) -> Result<Timestamp, WhenError> {
    past_from(text, &jiff::Timestamp::from_millisecond(now.0)?.to_zoned_datetime(TimeZone::UTC))
}

/// A time after now. `14:00` is the next one.
pub fn future(text: &str) -> Result<Timestamp, WhenError> {
    future_from(text, &ZonedDateTime::now())
}

/// In this machine's zone, such as `2026-12-24 14:00:00 +01:00`. It can be typed back.
pub fn show(time: Timestamp) -> String {
    let time = jiff::Timestamp::from_millisecond(time.0.max(0)).unwrap_or(jiff::Timestamp::MAX);
    with_zone(&time.to_zoned_datetime(TimeZone::system()))
}

fn with_zone(time: &ZonedDateTime) -> String {
    time.strftime(if time.offset().is_zero() { "%F %T UTC" } else { "%F %T %:z" }).to_string()
}

pub(super) fn past_from(text: &str, now: &ZonedDateTime) -> Result<Timestamp, WhenError> {
    match resolve(text, now, false)? {
        time if time > *now => Err(WhenError::Future(with_zone(&time), with_zone(now))),
        time => Ok(Timestamp(time.timestamp().as_millisecond())),
    }
}

pub(super) fn future_from(text: &str, now: &ZonedDateTime) -> Result<Timestamp, WhenError> {
    match resolve(text, now, true)? {
        time if time <= *now => Err(WhenError::Passed(with_zone(&time), with_zone(now))),
        time => Ok(Timestamp(time.timestamp().as_millisecond())),
    }
}

fn resolve(text: &str, now: &ZonedDateTime, looks_ahead: bool) -> Result<ZonedDateTime, WhenError> {
    if text.len() > MAX_LENGTH {
        return Err(WhenError::Unreadable);
    }
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if let Some(parts) = WALL_TIME.captures(&text) {
        let zone = parts.get(3).map_or(Ok(now.time_zone().clone()), |name| zone(name.as_str()))?;
        let now = now.with_time_zone(zone.clone());
        let padding = if parts[2].find(':') == Some(1) { "0" } else { "" };
        let time: Time = format!("{padding}{}", &parts[2]).parse()?;
        let day = match parts.get(1).map(|day| day.as_str()) {
            None if looks_ahead && time <= now.time() => now.date().tomorrow()?,
            None | Some("today") => now.date(),
            Some("yesterday") => now.date().yesterday()?,
            Some("tomorrow") => now.date().tomorrow()?,
            Some(date) => date.parse()?,
        };
        return on_the_wall(day, time, &zone);
    }
    if text == "now" {
        Ok(now.clone())
    } else if let Some(length) = text.strip_suffix(" ago").and_then(length) {
        Ok(now.checked_sub(length)?)
    } else if let Some(length) = text.strip_prefix("in ").and_then(length) {
        Ok(now.checked_add(length)?)
    } else if length(&text).is_some() {
        Err(WhenError::NoDirection(text))
    } else {
        Err(Date::strptime("%F", &text).map_or(WhenError::Unreadable, WhenError::NoTimeOfDay))
    }
}

fn length(text: &str) -> Option<jiff::SignedDuration> {
    let span: jiff::Span = text.parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().filter(|length| !length.is_negative())
}

fn zone(name: &str) -> Result<TimeZone, WhenError> {
    let parsed = match name {
        "z" | "utc" | "gmt" => Some(TimeZone::UTC),
        // An abbreviation can mean several zones, and `UTC+1` means west of Greenwich to POSIX.
        _ if name.starts_with(['+', '-']) => DateTimeParser::new().parse_time_zone(name).ok(),
        _ if name.contains('/') => TimeZone::get(name).ok(),
        _ => None,
    };
    parsed.ok_or_else(|| WhenError::NoSuchZone(name.to_uppercase()))
}

fn on_the_wall(day: Date, time: Time, zone: &TimeZone) -> Result<ZonedDateTime, WhenError> {
    let found = zone.to_ambiguous_zoned_datetime(day.to_datetime(time));
    match found.offset() {
        AmbiguousOffset::Unambiguous { .. } => Ok(found.unambiguous()?),
        AmbiguousOffset::Fold { .. } => {
            Err(WhenError::Twice(with_zone(&found.clone().earlier()?), with_zone(&found.later()?)))
        }
        AmbiguousOffset::Gap { .. } => Err(WhenError::LeftOut(found.later()?.strftime("%:z").to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 15:30 on Christmas Eve in central Europe.
    fn now() -> ZonedDateTime {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        "2026-12-24T14:30:00Z".parse::<jiff::Timestamp>().unwrap().to_zoned_datetime(zone)
    }

    fn utc(text: &str) -> Result<Timestamp, WhenError> {
        Ok(Timestamp(text.parse::<jiff::Timestamp>().unwrap().as_millisecond()))
    }

    #[test]
    fn one_moment_is_read_however_it_is_typed() {
        for text in [
            "2026-12-24T13:00:00Z",
            "2026-12-24t13:00:00.000z",
            "2026-12-24T14:00:00+01:00",
            "2026-12-24 08:00 -0500",
            "2026-12-24 14:00",
            " 2026-12-24\u{a0} 14:00:00\r\n",
            "2026-12-24 13:00:00 UTC",
            "2026-12-24 22:00 Asia/Tokyo",
            "14:00",
            "Today 14:00",
            "13:00Z",
            "8:00 -05:00",
            "90m ago",
            "1h 30m ago",
            "1.5 hours ago",
        ] {
            assert_eq!(past_from(text, &now()), utc("2026-12-24T13:00:00Z"), "{text:?}");
        }
        assert_eq!(past_from("yesterday 23:50", &now()), utc("2026-12-23T22:50:00Z"));
        assert_eq!(past_from("2d ago", &now()), utc("2026-12-22T14:30:00Z"));
        assert_eq!(past_from("now", &now()), utc("2026-12-24T14:30:00Z"));
    }

    #[test]
    fn a_time_of_day_is_todays_looking_back_and_the_next_looking_ahead() {
        assert_eq!(
            past_from("16:00", &now()).unwrap_err().to_string(),
            "2026-12-24 16:00:00 +01:00 is in the future; it is now 2026-12-24 15:30:00 +01:00"
        );
        assert_eq!(future_from("16:00", &now()), utc("2026-12-24T15:00:00Z"));
        assert_eq!(future_from("9:00", &now()), utc("2026-12-25T08:00:00Z"));
        assert_eq!(future_from("in 2h", &now()), utc("2026-12-24T16:30:00Z"));
        assert!(matches!(future_from("today 9:00", &now()), Err(WhenError::Passed(..))));
    }

    #[test]
    fn a_time_that_comes_twice_offers_both_in_a_form_that_is_read_back() {
        let Err(WhenError::Twice(first, second)) = past_from("2026-10-25 02:30", &now()) else { panic!() };
        assert_eq!(past_from(&first, &now()), utc("2026-10-25T00:30:00Z"));
        assert_eq!(past_from(&second, &now()), utc("2026-10-25T01:30:00Z"));
    }

    #[test]
    fn what_is_no_one_time_is_refused_with_the_cause() {
        for (text, cause) in [
            ("2026-03-29 02:30", "left out; add the offset that you mean, such as +02:00"),
            ("2026-12-24", "add the time of day"),
            ("2h", "write '2h ago' or 'in 2h'"),
            ("14:00 CST", "\"CST\" is not a time zone"),
            ("14:00 UTC+1", "is not a time zone"),
            ("2:00 pm", "is not a time zone"),
            ("2026-02-30 14:00", "day"),
            ("25:00", "hour"),
            ("12/11/2026 14:00", "this is not a time"),
            ("-2h ago", "this is not a time"),
            ("", "this is not a time"),
        ] {
            let message = past_from(text, &now()).unwrap_err().to_string();
            assert!(message.contains(cause), "{text:?}: {message}");
        }
    }

    #[test]
    fn any_time_can_be_shown() {
        assert_eq!(past(&show(Timestamp(1_700_000_000_000))), Ok(Timestamp(1_700_000_000_000)));
        assert!(show(Timestamp(i64::MAX)).starts_with("9999-12-3"));
    }
}
