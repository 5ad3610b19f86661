//! The way to one broker: it connects on demand and holds each question to a deadline.

use std::sync::Arc;

use tokio::time::timeout;

use super::connection::Connection;
use super::error::WireError;
use super::question::Question;
use crate::domain::address::Address;
use crate::domain::observer::RequestObserver;
use crate::domain::snapshot::Generation;
use crate::settings::cluster::KafkaSettings;

/// What every link to a cluster shares.
pub struct Dialer {
    pub settings: KafkaSettings,
    pub observer: Arc<dyn RequestObserver>,
}

pub struct Link {
    pub address: Address,
    pub generation: Option<Generation>,
    pub caps_min_isr: bool,
    /// Set once the broker has failed in this poll, so that it costs one deadline at most.
    pub failure: Option<WireError>,
    connection: Option<Connection>,
}

impl Link {
    pub fn new(address: Address) -> Self {
        Self { address, generation: None, caps_min_isr: false, failure: None, connection: None }
    }

    pub async fn ask<Q: Question>(&mut self, dialer: &Dialer, question: &Q) -> Result<Q::Answer, WireError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let deadline = dialer.settings.timeout;
        let outcome = timeout(deadline, self.ask_or_reconnect(dialer, question))
            .await
            .unwrap_or(Err(WireError::Timeout(deadline)));
        if let Err(error) = &outcome {
            tracing::debug!(api = Q::API, broker = ?self.address.to_string(), %error, "question failed");
            if !matches!(error, WireError::Unsupported(_)) {
                dialer.observer.failed(Q::API);
            }
            self.failure = error.is_fatal().then(|| error.clone());
        }
        outcome
    }

    async fn ask_or_reconnect<Q: Question>(
        &mut self,
        dialer: &Dialer,
        question: &Q,
    ) -> Result<Q::Answer, WireError> {
        // A new connection renews the session, and also takes up rotated certificates.
        if let Some(idle) = self.connection.take().filter(|idle| !idle.is_due_for_renewal()) {
            match self.ask_on(idle, question).await {
                // Brokers close idle connections, and restart between polls.
                Err(WireError::Broken(_)) if Q::IS_REPEATABLE => {}
                outcome => return outcome,
            }
        }
        let fresh = Connection::open(&self.address, &dialer.settings, &dialer.observer).await?;
        self.generation = Some(fresh.versions().generation());
        self.caps_min_isr = fresh.versions().caps_min_isr();
        match self.ask_on(fresh, question).await {
            // A port that wants SASL tells its versions, and then hangs up without a word.
            Err(broken @ WireError::Broken(_)) if dialer.settings.sasl.is_none() => {
                let again = Connection::greet(&self.address, &dialer.settings, &dialer.observer).await;
                again.map_err(|_| broken.clone())?.check_open_to_all().await.and(Err(broken))
            }
            outcome => outcome,
        }
    }

    /// Owns the connection meanwhile: if this is cancelled, no half-read reply is left behind.
    async fn ask_on<Q: Question>(
        &mut self,
        mut connection: Connection,
        question: &Q,
    ) -> Result<Q::Answer, WireError> {
        let outcome = question.ask(&mut connection).await;
        if !outcome.as_ref().is_err_and(WireError::is_fatal) {
            self.connection = Some(connection);
        }
        outcome
    }
}
