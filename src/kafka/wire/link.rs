//! The way to one broker: it connects on demand and holds each question to a deadline.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::connection::Connection;
use super::error::WireError;
use super::question::Question;
use super::throttle::Throttle;
use crate::domain::address::Address;
use crate::domain::observer::RequestObserver;
use crate::domain::snapshot::Generation;
use crate::settings::cluster::KafkaSettings;

/// The longest that a quota may hold up one question, before it and again during it.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// What every link to a cluster shares.
#[derive(Clone)]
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
    pub throttle: Throttle,
}

impl Link {
    pub fn new(address: Address) -> Self {
        Self {
            address,
            generation: None,
            caps_min_isr: false,
            failure: None,
            connection: None,
            throttle: Throttle::default(),
        }
    }

    pub async fn ask<Q: Question>(&mut self, dialer: &Dialer, question: &Q) -> Result<Q::Answer, WireError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let outcome = self.ask_in_time(dialer, question).await;
        if let Err(error) = &outcome {
            tracing::debug!(api = Q::API, broker = ?self.address.to_string(), %error, "question failed");
            if !matches!(error, WireError::Unsupported(_)) {
                dialer.observer.failed(Q::API);
            }
            self.failure = error.is_fatal().then(|| error.clone());
        }
        outcome
    }

    /// The pauses that the broker asks for are kept, and do not count against the deadline.
    async fn ask_in_time<Q: Question>(
        &mut self,
        dialer: &Dialer,
        question: &Q,
    ) -> Result<Q::Answer, WireError> {
        let (throttle, deadline) = (self.throttle.clone(), dialer.settings.timeout);
        match throttle.left() {
            Duration::ZERO => {}
            pause if pause <= LONGEST_PAUSE => sleep(pause).await,
            _ => return Err(WireError::Throttled),
        }
        let (paused_before, mut granted, mut left) = (throttle.total(), Duration::ZERO, deadline);
        let mut asking = pin!(self.ask_or_reconnect(dialer, question));
        while !left.is_zero() {
            if let Ok(outcome) = timeout(left, &mut asking).await {
                return outcome;
            }
            let paused = (throttle.total() - paused_before).min(LONGEST_PAUSE);
            (left, granted) = (paused - granted, paused);
        }
        Err(if granted == LONGEST_PAUSE { WireError::Throttled } else { WireError::Timeout(deadline) })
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
        connection.throttle = self.throttle.clone();
        let outcome = question.ask(&mut connection).await;
        if outcome.as_ref().is_err_and(WireError::is_fatal) {
            // A reply that makes no sense has asked for no pause.
            self.throttle.note(Duration::ZERO);
        } else {
            self.connection = Some(connection);
        }
        outcome
    }
}

/// A second way to a broker, which can outlive a poll. Its failures are not the broker's.
pub struct Aside {
    dialer: Dialer,
    link: Link,
}

impl Aside {
    pub fn new(dialer: Dialer, address: Address) -> Self {
        Self { dialer, link: Link::new(address) }
    }

    pub fn address(&self) -> &Address {
        &self.link.address
    }

    pub async fn ask<Q: Question>(&mut self, question: &Q) -> Result<Q::Answer, WireError> {
        self.link.failure = None;
        self.link.ask(&self.dialer, question).await
    }
}
