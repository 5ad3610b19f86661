//! PLAIN and SCRAM.

use rsasl::prelude::{Mechname, SASLClient, SASLConfig, Session};

use super::{Exchange, Step, quoted};
use crate::model::{PasswordMechanism, Secret, Spelled};

pub struct Login {
    session: Session,
    username: String,
    password: String,
    is_finished: bool,
}

impl Login {
    pub fn new(mechanism: PasswordMechanism, username: &str, password: &Secret) -> Result<Self, String> {
        let password = password.reveal()?;
        let name = Mechname::parse(mechanism.as_str().as_bytes()).map_err(|error| error.to_string())?;
        let session = SASLConfig::with_credentials(None, username.into(), password.clone())
            .and_then(|config| SASLClient::new(config).start_suggested(&[name]))
            .map_err(|error| error.to_string())?;
        Ok(Self { session, username: username.into(), password, is_finished: false })
    }
}

impl Exchange for Login {
    fn step(&mut self, challenge: Option<&[u8]>) -> Result<Step, String> {
        if self.is_finished {
            return Ok(Step::Done);
        }
        let mut message = Vec::new();
        let state = self.session.step(challenge, &mut message);
        let state = state.map_err(|error| quoted(&error.to_string(), &self.password))?;
        self.is_finished = state.is_finished();
        Ok(if state.has_sent_message() { Step::Send(message) } else { Step::Done })
    }

    fn refused(&self, cause: &str) -> String {
        // Hiding a short password such as "a" in Kafka's own sentence would give it away.
        let cause = quoted(cause, if self.password.len() < 10 { "" } else { &self.password });
        format!("the broker refused user {:?} ({cause}); check sasl.username and its password", self.username)
    }
}
