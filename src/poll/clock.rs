//! The time that record timestamps and deadlines are compared with.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Instant, SystemTime};

use crate::domain::clock::{ClockReading, cluster_time};
use crate::domain::units::{Span, Timestamp};

/// One cluster's clock. Its clones share their readings.
#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<Vec<ClockReading>>>);

impl Clock {
    pub fn now(&self) -> Timestamp {
        self.at(SystemTime::now().into())
    }

    /// How far the system's clock is ahead of the brokers'. Zero while it is trusted.
    pub fn skew(&self) -> Span {
        let system = SystemTime::now().into();
        system - self.at(system)
    }

    /// Replaces the readings, if there are new ones.
    pub fn learn(&self, readings: Vec<ClockReading>) {
        if !readings.is_empty() {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = readings;
        }
    }

    fn at(&self, system: Timestamp) -> Timestamp {
        cluster_time(system, Instant::now(), &self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
