//! How connections report to the exporter's own metrics.

use std::time::Duration;

/// Told of each request and each failed question.
pub trait RequestObserver: Send + Sync {
    fn sent(&self, api: &'static str, requests: usize);
    fn failed(&self, api: &'static str);
    fn throttled(&self, _api: &'static str, _pause: Duration) {}
}

pub struct Unobserved;

impl RequestObserver for Unobserved {
    fn sent(&self, _api: &'static str, _requests: usize) {}

    fn failed(&self, _api: &'static str) {}
}
