//! PLAIN and SCRAM.

use rsasl::prelude::{Mechname, SASLClient, SASLConfig, Session};

use super::error::SaslError;
use super::exchange::{Exchange, Step};
use super::text::quoted;
use crate::domain::spelled::Spelled;
use crate::settings::secret::Secret;
use crate::settings::security::PasswordMechanism;

/// Kafka allows 16384. Hashing cannot be interrupted, so a wild count would take a core for hours.
const MAX_ITERATIONS: u64 = 1_000_000;

pub struct Login {
    session: Session,
    username: String,
    password: String,
    is_finished: bool,
}

impl Login {
    pub fn new(mechanism: PasswordMechanism, username: &str, password: &Secret) -> Result<Self, SaslError> {
        let password = password.reveal()?;
        let name = Mechname::parse(mechanism.as_str().as_bytes())?;
        let session = SASLConfig::with_credentials(None, username.into(), password.clone())
            .and_then(|config| SASLClient::new(config).start_suggested(&[name]))?;
        Ok(Self { session, username: username.into(), password, is_finished: false })
    }
}

impl Exchange for Login {
    fn step(&mut self, challenge: Option<&[u8]>) -> Result<Step, SaslError> {
        if self.is_finished {
            return Ok(Step::Done);
        }
        if challenge.and_then(iterations).is_some_and(|count| count > MAX_ITERATIONS) {
            return Err(SaslError::TooManyRounds(MAX_ITERATIONS));
        }
        let mut message = Vec::new();
        let state = self.session.step(challenge, &mut message);
        let state = state
            .map_err(|error| SaslError::BadChallenge { cause: quoted(&error.to_string(), &self.password) })?;
        self.is_finished = state.is_finished();
        Ok(if state.has_sent_message() { Step::Send(message) } else { Step::Done })
    }

    fn refused(&self, cause: &str) -> SaslError {
        SaslError::UserRefused { user: self.username.clone(), cause: quoted(cause, &self.password) }
    }
}

fn iterations(challenge: &[u8]) -> Option<u64> {
    str::from_utf8(challenge).ok()?.split(',').find_map(|part| part.strip_prefix("i="))?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wild_iteration_count_is_refused() {
        let mut login = Login::new(PasswordMechanism::ScramSha256, "u", &Secret::Value("p".into())).unwrap();
        assert!(matches!(login.step(None), Ok(Step::Send(first)) if first.starts_with(b"n,,n=u,r=")));
        assert!(
            login
                .step(Some(b"r=x,s=c2FsdA==,i=4000000000"))
                .err()
                .unwrap()
                .to_string()
                .contains("rounds of hashing")
        );
    }
}
