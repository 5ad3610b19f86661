//! OAUTHBEARER: tokens from any source, kept while they are fresh.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::bearer::Token;
use super::error::{SaslError, TokenError};
use super::exchange::{Exchange, Step};
use super::per_setting::PerSetting;
use super::text::quoted;
use super::{msk, oauth};
use crate::settings::secret::Secret;
use crate::settings::security::TokenSource;

/// However many brokers there are, an issuer is asked no more often than this after a failure.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// The part of a token's life after which the next is fetched.
const LIFE_USED: f64 = 0.7;

/// The last answer of an issuer.
struct Fetched {
    outcome: Result<Token, Arc<TokenError>>,
    at: Instant,
    keep_for: Duration,
}

fn slot(source: &TokenSource) -> Arc<Mutex<Option<Fetched>>> {
    static FETCHED: PerSetting<TokenSource, Mutex<Option<Fetched>>> = PerSetting::new();
    FETCHED.get(source)
}

/// A token that is valid now. It may block for about `patience`.
pub fn current(source: &TokenSource, patience: Duration) -> Result<Token, Arc<TokenError>> {
    match source {
        TokenSource::File(path) => Ok(from_file(path)?),
        TokenSource::ClientCredentials(endpoint) => kept(source, || oauth::fetch(endpoint, patience)),
        TokenSource::MskIam { region, profile, role } => {
            kept(source, || msk::token(region, profile.as_deref(), role.as_ref(), patience))
        }
    }
}

fn from_file(path: &Path) -> Result<Token, TokenError> {
    let text = Secret::File(path.into()).reveal()?;
    Token::new(text.trim(), None).map_err(|problem| TokenError::File(path.into(), problem.into()))
}

fn kept(
    source: &TokenSource,
    fetch: impl FnOnce() -> Result<Token, TokenError>,
) -> Result<Token, Arc<TokenError>> {
    let slot = slot(source);
    // Held while fetching, so that those who wait share the answer.
    let mut last = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(last) = last.as_ref().filter(|last| last.at.elapsed() < last.keep_for) {
        return last.outcome.clone();
    }
    let usable = last.take().and_then(|last| last.outcome.ok()).filter(|old| old.left() > Some(RETRY_AFTER));
    let (outcome, keep_for) = match (fetch(), usable) {
        (Ok(token), _) => {
            let keep_for = token.left().unwrap_or(Duration::from_secs(300)).mul_f64(LIFE_USED);
            (Ok(token), keep_for)
        }
        (Err(problem), Some(old)) => {
            tracing::debug!(problem = problem.to_string(), "cannot renew the token; the old one still holds");
            (Ok(old), RETRY_AFTER)
        }
        (Err(problem), None) => (Err(Arc::new(problem)), RETRY_AFTER),
    };
    *last = Some(Fetched { outcome: outcome.clone(), at: Instant::now(), keep_for });
    outcome
}

/// RFC 7628, with Kafka's extensions, which the SASL crate cannot send.
pub struct Login {
    source: TokenSource,
    token: String,
    extensions: String,
}

impl Login {
    pub fn new(
        source: &TokenSource,
        extensions: &[(String, String)],
        patience: Duration,
    ) -> Result<Self, SaslError> {
        let extensions = extensions.iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
        Ok(Self { source: source.clone(), token: current(source, patience)?.value, extensions })
    }
}

impl Exchange for Login {
    fn step(&mut self, challenge: Option<&[u8]>) -> Result<Step, SaslError> {
        match challenge {
            None => {
                Ok(Step::Send(format!("n,,\x01auth=Bearer {}\x01{}\x01", self.token, self.extensions).into()))
            }
            // MSK answers a success with its request id. A refusal has a status, and is sealed by our reply.
            Some(answer) => match serde_json::from_slice::<Value>(answer) {
                Ok(json) if json.get("status").is_some() => Ok(Step::Send(vec![1])),
                _ => Ok(Step::Done),
            },
        }
    }

    fn refused(&self, cause: &str) -> SaslError {
        // It may have been revoked, and the next may do.
        if let Ok(mut last) = slot(&self.source).try_lock()
            && let Some(last) = last.as_mut()
        {
            last.keep_for = last.keep_for.min(RETRY_AFTER);
        }
        let cause = quoted(cause, &self.token);
        match self.source {
            TokenSource::MskIam { .. } => SaslError::RoleRefused { cause },
            _ => SaslError::TokenRefused { cause },
        }
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::*;

    use super::*;

    fn jwt(claims: &str) -> String {
        format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims))
    }

    #[test]
    fn a_token_ends_at_the_sooner_of_its_claim_and_its_lifetime() {
        let token =
            Token::new(&jwt(r#"{"exp":99999999999,"sub":"me"}"#), Some(Duration::from_secs(60))).unwrap();
        assert!((50..=60).contains(&token.left().unwrap().as_secs()));
        assert_eq!(token.subject.unwrap(), "me");
        assert_eq!(Token::new("opaque", None).unwrap().left(), None);
        assert!(Token::new(&jwt(r#"{"exp":5}"#), None).err().unwrap().to_string().contains("has expired"));
        assert!(Token::new("two\x01parts", None).is_err());
    }

    #[test]
    fn an_issuer_is_asked_once_and_its_outage_is_bridged() {
        let source = TokenSource::File("only a key".into());
        let value = |fetch: fn() -> Result<Token, TokenError>| kept(&source, fetch).map(|token| token.value);
        let make_due = || slot(&source).lock().unwrap().as_mut().unwrap().keep_for = Duration::ZERO;
        assert!(matches!(*value(|| Err(TokenError::NotInAnswer)).unwrap_err(), TokenError::NotInAnswer));
        assert!(matches!(*value(|| unreachable!()).unwrap_err(), TokenError::NotInAnswer));
        make_due();
        assert_eq!(value(|| Token::new("first", Some(Duration::from_secs(600)))).unwrap(), "first");
        assert_eq!(value(|| unreachable!()).unwrap(), "first");
        make_due();
        assert_eq!(value(|| Err(TokenError::NotInAnswer)).unwrap(), "first");
    }
}
