//! Times, numbers and names, as people read them.

use std::time::{Duration, SystemTime};

use crate::domain::units::{Span, Timestamp};

/// The two largest units, such as `3h 20m`.
pub fn span(span: Span) -> String {
    let seconds = span.0.unsigned_abs() / 1000;
    let parts =
        [(seconds / 86_400, "d"), (seconds / 3600 % 24, "h"), (seconds / 60 % 60, "m"), (seconds % 60, "s")];
    let largest = parts.iter().skip_while(|(count, _)| *count == 0).take(2).filter(|(count, _)| *count > 0);
    let text: Vec<String> = largest.map(|(count, unit)| format!("{count}{unit}")).collect();
    if text.is_empty() {
        "0s".into()
    } else {
        format!("{}{}", if span.0 < 0 { "-" } else { "" }, text.join(" "))
    }
}

pub fn relative(time: Timestamp, now: Timestamp) -> String {
    if time > now { format!("in {}", span(time - now)) } else { format!("{} ago", span(now - time)) }
}

pub fn utc(time: Timestamp) -> String {
    // The formatter stops at the year 9999, and a client can ask for a later expiry.
    let seconds = (time.0 / 1000).clamp(0, 253_402_300_799).unsigned_abs();
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}

/// JSON gives times as the metrics do.
pub fn seconds(time: Timestamp) -> f64 {
    time.0 as f64 / 1000.0
}

pub fn from_seconds(seconds: f64) -> Timestamp {
    Timestamp((seconds * 1000.0).round() as i64)
}

/// The first few items, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 3;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// With thousands separated.
pub fn number(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join(","))
}

pub fn count(count: i64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// A name as one word of a shell command, whatever it holds. It is also safe to print.
pub fn quoted(name: &str) -> String {
    if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        name.into()
    } else if name.chars().all(is_printable) {
        format!("'{}'", name.replace('\'', r"'\''"))
    } else {
        let escape = |c: char| match c {
            '\\' | '\'' => format!("\\{c}"),
            c if is_printable(c) => c.into(),
            c => c.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
        };
        format!("$'{}'", name.chars().map(escape).collect::<String>())
    }
}

/// Text from elsewhere, with whatever could steer a terminal spelt out.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if is_printable(c) { c.into() } else { c.escape_debug().to_string() }).collect()
}

/// False for control characters, and for those that hide or reorder text.
fn is_printable(c: char) -> bool {
    matches!(c, '\'' | '"' | '\\') || c.escape_debug().len() == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_short_and_never_overflow() {
        assert_eq!(
            [0, 999, 61_000, 3_605_000, 93_784_000, -90_000].map(Span).map(span),
            ["0s", "0s", "1m 1s", "1h", "1d 2h", "-1m 30s"]
        );
        assert_eq!([0, 1000, -1_234_567].map(number), ["0", "1,000", "-1,234,567"]);
        assert_eq!(utc(Timestamp(i64::MAX)), "9999-12-31T23:59:59Z");
    }

    #[test]
    fn a_shell_reads_a_quoted_name_back_unchanged() {
        for name in
            ["plain-1.0", "", "a b", "it's", "$(echo no) `x` \"!\\", "line\nbreak\x1b[31m'\\", "日本\u{202e}"]
        {
            let word = quoted(name);
            assert!(word.chars().all(is_printable), "{word:?}");
            let output = std::process::Command::new("bash")
                .args(["-c", &format!("printf '%s|' {word}")])
                .output()
                .unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{name}|"));
        }
    }
}
