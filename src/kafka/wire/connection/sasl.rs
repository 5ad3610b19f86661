//! Carries a SASL exchange over a connection.

use std::time::{Duration, Instant};

use bytes::Bytes;
use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest, SaslHandshakeResponse};
use kafka_protocol::protocol::Request;
use tokio::io::AsyncWriteExt;

use super::{Connection, read_frame};
use crate::domain::address::Address;
use crate::kafka::security;
use crate::kafka::security::error::SaslError;
use crate::kafka::security::exchange::Step;
use crate::kafka::wire::error::{WireError, check_response};
use crate::kafka::wire::question::text;
use crate::settings::security::Sasl;

/// The part of a session after which the connection is replaced.
const SESSION_USED: f64 = 0.8;

/// It has no `Debug`, since a refusal may echo what was sent.
enum Answer {
    Challenge(Bytes),
    Refusal(String),
}

impl Connection {
    pub(in crate::kafka) async fn authenticate(
        &mut self,
        sasl: &Sasl,
        address: &Address,
        patience: Duration,
    ) -> Result<(), WireError> {
        // A token can take a while, and its failure should be told before the question's deadline.
        let (owned, host) = (sasl.clone(), address.host.clone());
        let start = security::blocking(move || security::start(&owned, &host, patience.mul_f64(0.8)));
        let mut exchange = start.await?;
        let is_wrapped = self.choose_mechanism(sasl.mechanism()).await?;
        let mut challenge: Option<Bytes> = None;
        loop {
            let advance = move || exchange.step(challenge.as_deref()).map(|step| (exchange, step));
            let step;
            (exchange, step) = security::blocking(advance).await?;
            let Step::Send(message) = step else { return Ok(()) };
            let answer =
                if is_wrapped { self.send_wrapped(message).await? } else { self.send_bare(&message).await? };
            challenge = Some(match answer {
                Answer::Challenge(bytes) => bytes,
                Answer::Refusal(cause) => return Err(exchange.refused(&cause).into()),
            });
        }
    }

    /// Fails if the port wants SASL. The connection is of no use afterwards.
    pub(in crate::kafka) async fn check_open_to_all(mut self) -> Result<(), WireError> {
        match self.offer("NONE").await {
            Ok((answer, _)) if answer.error_code == ResponseError::UnsupportedSaslMechanism.code() => {
                Err(SaslError::Expected { offered: offered(&answer) }.into())
            }
            _ => Ok(()),
        }
    }

    /// Returns whether the messages that follow go in SaslAuthenticate requests.
    async fn choose_mechanism(&mut self, mechanism: &str) -> Result<bool, WireError> {
        let (answer, version) = self.offer(mechanism).await.map_err(|error| match error {
            WireError::Unsupported(_) => SaslError::OldBroker.into(),
            other => other,
        })?;
        Err(WireError::from(match ResponseError::try_from_code(answer.error_code) {
            None => return Ok(version >= 1),
            Some(ResponseError::UnsupportedSaslMechanism) => {
                SaslError::NotOffered { mechanism: mechanism.into(), offered: offered(&answer) }
            }
            Some(ResponseError::IllegalSaslState) => SaslError::OpenPort,
            Some(error) => SaslError::Handshake(error),
        }))
    }

    async fn offer(&mut self, mechanism: &str) -> Result<(SaslHandshakeResponse, i16), WireError> {
        let api = self.negotiate("SaslHandshake", SaslHandshakeRequest::KEY, 0..=1)?;
        Ok((
            self.send(api, SaslHandshakeRequest::default().with_mechanism(text(mechanism))).await?,
            api.version,
        ))
    }

    async fn send_wrapped(&mut self, message: Vec<u8>) -> Result<Answer, WireError> {
        let api = self.negotiate("SaslAuthenticate", SaslAuthenticateRequest::KEY, 0..=2)?;
        let sent = Instant::now();
        let answer =
            self.send(api, SaslAuthenticateRequest::default().with_auth_bytes(message.into())).await?;
        if let Err(error) = check_response(answer.error_code) {
            return Ok(Answer::Refusal(
                answer.error_message.as_ref().map_or_else(|| error.to_string(), ToString::to_string),
            ));
        }
        let session = u64::try_from(answer.session_lifetime_ms).ok().filter(|millis| *millis > 0);
        self.renew_at =
            session.and_then(|millis| sent.checked_add(Duration::from_millis(millis).mul_f64(SESSION_USED)));
        Ok(Answer::Challenge(answer.auth_bytes))
    }

    async fn send_bare(&mut self, message: &[u8]) -> Result<Answer, WireError> {
        let exchange = async {
            self.stream.write_all(&[&(message.len() as u32).to_be_bytes(), message].concat()).await?;
            self.stream.flush().await?;
            read_frame(&mut self.stream).await
        };
        match exchange.await {
            // Brokers before 1.0 have no other way to say no.
            Err(WireError::Broken(_)) => Ok(Answer::Refusal("it hung up".into())),
            outcome => outcome.map(Answer::Challenge),
        }
    }
}

fn offered(answer: &SaslHandshakeResponse) -> String {
    let mut names: Vec<String> =
        answer.mechanisms.iter().map(|name| name.escape_debug().to_string()).collect();
    names.sort();
    names.join(" or ")
}
