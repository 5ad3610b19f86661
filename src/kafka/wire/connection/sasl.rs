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
use crate::kafka::security::exchange::Step;
use crate::kafka::wire::error::{WireError, check_response};
use crate::kafka::wire::question::text;
use crate::settings::security::Sasl;

/// The part of a session after which the connection is replaced.
const SESSION_USED: f64 = 0.8;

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
        let mut exchange = start.await.map_err(WireError::Sasl)?;
        let is_wrapped = self.choose_mechanism(sasl.mechanism()).await?;
        let mut challenge: Option<Bytes> = None;
        loop {
            let advance = move || exchange.step(challenge.as_deref()).map(|step| (exchange, step));
            let step;
            (exchange, step) = security::blocking(advance).await.map_err(WireError::Sasl)?;
            let Step::Send(message) = step else { return Ok(()) };
            let answer =
                if is_wrapped { self.send_wrapped(message).await } else { self.send_bare(&message).await };
            challenge = Some(answer.map_err(|error| match error {
                WireError::Sasl(cause) => WireError::Sasl(exchange.refused(&cause)),
                // Brokers before 1.0 have no other way to say no.
                WireError::Broken(_) if !is_wrapped => WireError::Sasl(exchange.refused("it hung up")),
                other => other,
            })?);
        }
    }

    /// Fails if the port wants SASL. The connection is of no use afterwards.
    pub(in crate::kafka) async fn check_open_to_all(mut self) -> Result<(), WireError> {
        match self.offer("NONE").await {
            Ok((answer, _)) if answer.error_code == ResponseError::UnsupportedSaslMechanism.code() => Err(
                WireError::Sasl(format!("the port expects SASL; set sasl.mechanism to {}", offered(&answer))),
            ),
            _ => Ok(()),
        }
    }

    /// Returns whether the messages that follow go in SaslAuthenticate requests.
    async fn choose_mechanism(&mut self, mechanism: &str) -> Result<bool, WireError> {
        let (answer, version) = self.offer(mechanism).await.map_err(|error| match error {
            WireError::Unsupported(_) => WireError::Sasl("it takes Kafka 0.10 or later".into()),
            other => other,
        })?;
        Err(WireError::Sasl(match ResponseError::try_from_code(answer.error_code) {
            None => return Ok(version >= 1),
            Some(ResponseError::UnsupportedSaslMechanism) => {
                format!("the port does not offer {mechanism}; set sasl.mechanism to {}", offered(&answer))
            }
            Some(ResponseError::IllegalSaslState) => {
                "the port does not use SASL; check the port, or turn sasl.enabled off".into()
            }
            Some(error) => error.to_string(),
        }))
    }

    async fn offer(&mut self, mechanism: &str) -> Result<(SaslHandshakeResponse, i16), WireError> {
        let api = self.negotiate("SaslHandshake", SaslHandshakeRequest::KEY, 0..=1)?;
        Ok((
            self.send(api, SaslHandshakeRequest::default().with_mechanism(text(mechanism))).await?,
            api.version,
        ))
    }

    async fn send_wrapped(&mut self, message: Vec<u8>) -> Result<Bytes, WireError> {
        let api = self.negotiate("SaslAuthenticate", SaslAuthenticateRequest::KEY, 0..=2)?;
        let sent = Instant::now();
        let answer =
            self.send(api, SaslAuthenticateRequest::default().with_auth_bytes(message.into())).await?;
        check_response(answer.error_code).map_err(|error| {
            WireError::Sasl(
                answer.error_message.as_ref().map_or_else(|| error.to_string(), ToString::to_string),
            )
        })?;
        let session = u64::try_from(answer.session_lifetime_ms).ok().filter(|millis| *millis > 0);
        self.renew_at =
            session.and_then(|millis| sent.checked_add(Duration::from_millis(millis).mul_f64(SESSION_USED)));
        Ok(answer.auth_bytes)
    }

    async fn send_bare(&mut self, message: &[u8]) -> Result<Bytes, WireError> {
        self.stream.write_all(&[&(message.len() as u32).to_be_bytes(), message].concat()).await?;
        self.stream.flush().await?;
        read_frame(&mut self.stream).await
    }
}

fn offered(answer: &SaslHandshakeResponse) -> String {
    let mut names: Vec<String> =
        answer.mechanisms.iter().map(|name| name.escape_debug().to_string()).collect();
    names.sort();
    names.join(" or ")
}
