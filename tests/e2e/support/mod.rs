//! Real brokers, clients to stage things on them, and the exporter under test.

mod admin;
mod catalogue;
mod clients;
mod cluster;
mod exporter;
mod jvm;
mod keepsakes;
mod member;
mod operator;
mod process;
mod proxy;
mod scrape;
mod znodes;

use std::time::{Duration, Instant, SystemTime};

pub use admin::*;
pub use catalogue::*;
pub use clients::*;
pub use cluster::*;
pub use exporter::*;
pub use jvm::*;
pub use keepsakes::*;
pub use member::*;
pub use operator::*;
pub use process::*;
pub use proxy::*;
pub use scrape::*;
pub use znodes::*;

/// Generous: it is spent only when a test fails.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Tries until `attempt` gives a value, and fails with its last complaint.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(complaint) => assert!(Instant::now() < deadline, "gave up waiting for {what}: {complaint}"),
        }
        std::thread::sleep(Duration::from_millis(150));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || condition().then_some(()).ok_or_else(String::new));
}

/// Seconds since the Unix epoch.
pub fn now() -> f64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs_f64()
}

/// For tests whose subject is the passing of time.
pub fn wait_for_clock(time: f64) {
    std::thread::sleep(Duration::from_secs_f64((time - now()).max(0.0)));
}

/// Makes a module with one test per shared cluster out of each `fn(&Cluster)`.
macro_rules! on_shared_clusters {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn kraft() {
                super::$test(crate::support::Cluster::shared_kraft());
            }

            #[test]
            fn zookeeper_mode() {
                super::$test(crate::support::Cluster::shared_zookeeper());
            }
        }
    )+};
}
pub(crate) use on_shared_clusters;

/// Makes a module with one test for each call. Those after the `;` are left to `scripts/test-matrix`.
macro_rules! on_versions {
    ($test:ident: $($always:ident $arguments:tt),*; $($matrix:ident $matrix_arguments:tt,)+) => {
        mod $test {
            #[allow(unused_imports, reason = "only some arguments name anything")]
            use super::*;

            $(#[test]
            fn $always() {
                super::$test $arguments;
            })*

            $(#[test]
            #[ignore = "run by scripts/test-matrix"]
            fn $matrix() {
                super::$test $matrix_arguments;
            })+
        }
    };
}
pub(crate) use on_versions;
