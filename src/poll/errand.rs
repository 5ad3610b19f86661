//! A question that is asked beside the poll, on a connection of its own.
//!
//! A broker answers some from its disks or through the controller, and either can hang while the
//! broker serves all else. Such a question must cost neither the broker's other series nor the poll's time.

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::kafka::wire::{Aside, Question, WireError};

pub type Outcome<Q> = (Q, Result<<Q as Question>::Answer, WireError>);

pub struct Errand<Q: Question> {
    running: JoinSet<(Aside, Outcome<Q>)>,
    /// Kept from one question to the next.
    idle: Option<Aside>,
    /// It has kept a poll waiting in vain, and no poll waits for it until it has answered.
    is_slow: bool,
}

impl<Q: Question> Default for Errand<Q> {
    fn default() -> Self {
        Self { running: JoinSet::new(), idle: None, is_slow: false }
    }
}

impl<Q: Question<Answer: 'static> + 'static> Errand<Q> {
    pub fn is_under_way(&self) -> bool {
        !self.running.is_empty()
    }

    /// Asks on the last connection if that leads where `way` does.
    pub fn start(&mut self, way: Aside, question: Q) {
        let mut way = self.idle.take().filter(|idle| idle.address() == way.address()).unwrap_or(way);
        self.running.spawn(async move {
            let answer = way.ask(&question).await;
            (way, (question, answer))
        });
    }

    /// The outcome, if there is one by the deadline.
    pub async fn finish(&mut self, deadline: Instant) -> Option<Outcome<Q>> {
        let joined = if self.is_slow {
            self.running.try_join_next()?
        } else {
            let waited = timeout_at(deadline, self.running.join_next()).await;
            self.is_slow = waited.is_err();
            waited.ok()??
        };
        match joined {
            Ok((way, outcome)) => {
                self.is_slow &= matches!(outcome.1, Err(WireError::Timeout(_)));
                self.idle = Some(way);
                Some(outcome)
            }
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_cancelled) => None,
        }
    }
}
