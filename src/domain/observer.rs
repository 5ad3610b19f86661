//! How connections report to the exporter's own metrics.

/// Told of each request and each failed question.
pub trait RequestObserver: Send + Sync {
    fn sent(&self, api: &'static str, requests: usize);
    fn failed(&self, api: &'static str);
}
