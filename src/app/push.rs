//! Starts the push over OTLP, if the environment asks for one.

use super::error::ServeError;
use crate::metrics::ProcessMetrics;
use crate::otlp::pusher;
use crate::otlp::settings::PushSettings;
use crate::web::Published;

/// A platform may set these variables for all its programs, so a bad one must not stop the watch.
pub fn start(published: Published, metrics: &ProcessMetrics, port: u16) -> Result<(), ServeError> {
    match PushSettings::from_environment() {
        Ok(Some(settings)) => {
            pusher::start(settings, port, metrics.otlp_pushes()?, move || published.gzipped_scrape())?
        }
        Ok(None) => {}
        Err(problem) => tracing::error!(%problem, "nothing is pushed over OTLP"),
    }
    Ok(())
}
