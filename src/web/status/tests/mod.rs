//! The pages of a model cluster, from the real server. `tests/e2e/status_page` has them in a browser.

mod load;
mod pages;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use prometheus::Registry;
use regex::Regex;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};

use crate::domain::units::Timestamp;
use crate::metrics::Rendered;
use crate::state::Inbox;
use crate::testing;
use crate::verdict::report::Report;
use crate::web::{self, Access, ClusterFeed, Published};

struct Site {
    url: String,
    _runtime: Runtime,
    /// The server ends its connections when this is gone.
    _access: watch::Sender<Arc<Access>>,
}

impl Site {
    /// The pages' clock starts at the report's time.
    fn new(mut report: Report, flags: &[&str]) -> Self {
        let config = testing::load(flags, &[]).unwrap();
        let settings = &config.clusters[0];
        report.facts.clock_skew = Timestamp::from(SystemTime::now()) - report.facts.at;
        let feed = ClusterFeed {
            latest: watch::channel(Arc::new(Rendered::new(report, settings, Instant::now()))).1,
            registry: Registry::new(),
            settings: Arc::new(settings.clone()),
            inbox: Inbox::new(settings),
        };
        let published = Published { clusters: watch::channel(vec![feed]).1, process: Registry::new() };
        let (access, current) = watch::channel(Arc::new(Access::new(&config.web_security).unwrap()));
        let router = web::router(published, &config.web, &current, mpsc::channel(1).0);
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(web::serve(listener, router, current));
        Self { url, _runtime: runtime, _access: access }
    }

    fn get(&self, path: &str) -> (u16, String) {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut answer = agent.get(format!("{}{path}", self.url)).call().unwrap();
        (answer.status().as_u16(), answer.body_mut().read_to_string().unwrap())
    }

    /// What a person reads there.
    #[track_caller]
    fn text(&self, path: &str) -> String {
        let (status, page) = self.get(path);
        assert_eq!(status, 200, "{page}");
        plain(&page)
    }
}

fn plain(page: &str) -> String {
    let parted = Regex::new("</(td|th|dt|dd|p|h[1-4]|div|li|summary)>").unwrap().replace_all(page, " ");
    let text = Regex::new("<[^>]*>").unwrap().replace_all(&parted, "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    let mut rest = text;
    for phrase in phrases {
        rest = rest.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in its place in:\n{text}")).1;
    }
}
