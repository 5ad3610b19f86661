//! Text from and for other parties.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Another party's words, made fit for one line of a log. They might echo what we sent.
pub fn quoted(text: &str, secret: &str) -> String {
    // Blanking a short one, such as "a" or "password", in a well-known sentence would give it away.
    let text = if secret.len() < 12 { text.into() } else { text.replace(secret, "<secret>") };
    text.chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Everything but RFC 3986's unreserved characters is escaped.
pub fn url_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
