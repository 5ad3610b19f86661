//! A bearer token, wherever it came from.

use std::time::{Duration, SystemTime};

use base64::prelude::*;
use serde_json::Value;

use super::error::TokenError;

/// It has no `Debug`.
#[derive(Clone)]
pub struct Token {
    pub value: String,
    pub expires: Option<SystemTime>,
    pub subject: Option<String>,
}

impl Token {
    /// If it is a JWT, its claims are read; they are for the broker to verify.
    pub(super) fn new(value: &str, lifetime: Option<Duration>) -> Result<Self, TokenError> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~+/=".contains(c);
        if value.is_empty() || !value.chars().all(is_allowed) {
            return Err(TokenError::Malformed);
        }
        let payload = value
            .split('.')
            .nth(1)
            .and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok());
        let claims: Value = payload.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let claimed = claims["exp"].as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let ends = [(SystemTime::UNIX_EPOCH, claimed), (SystemTime::now(), lifetime)];
        let expires = ends.into_iter().filter_map(|(start, span)| start.checked_add(span?)).min();
        let token = Self { value: value.into(), expires, subject: claims["sub"].as_str().map(Into::into) };
        if token.left() == Some(Duration::ZERO) {
            return Err(TokenError::Expired);
        }
        Ok(token)
    }

    pub fn left(&self) -> Option<Duration> {
        self.expires.map(|at| at.duration_since(SystemTime::now()).unwrap_or_default())
    }
}
