//! A command's own tail of the offsets topic, which alone shows commit times and holds.

use std::time::{Duration, Instant};

use prometheus::IntCounter;

use crate::app::glance::progress;
use crate::domain::filter::Filters;
use crate::domain::moves::Horizon;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::snapshot::Cycle;
use crate::domain::units::Timestamp;
use crate::kafka::examine::rights::Right;
use crate::kafka::offsets_log::Tail;
use crate::kafka::wire::OffsetQuery;
use crate::kafka::write::coordinators::Coordinators;
use crate::poll::read_bounds;
use crate::settings::cluster::ClusterSettings;
use crate::words::count;

const CHECK_EVERY: Duration = Duration::from_millis(10);
const SHOW_EVERY: Duration = Duration::from_secs(2);
const WORTH_SHOWING: i64 = 10_000;

/// The tail once it has replayed the topic, or `None` if that is switched off or cannot be read.
pub async fn replay(cluster: &ClusterSettings, kafka: &mut Coordinators) -> prometheus::Result<Option<Tail>> {
    if !cluster.tail_offsets_log
        || !kafka.topics.contains_key(OFFSETS_TOPIC)
        || !kafka.denied(Right::ReadTopic, &[OFFSETS_TOPIC.into()]).await.is_empty()
    {
        return Ok(None);
    }
    let (began, queries) = (Instant::now(), [OffsetQuery::Start, OffsetQuery::End, OffsetQuery::Stable]);
    read_bounds(&mut kafka.brokers, &mut kafka.topics, &queries, |topic| topic == OFFSETS_TOPIC).await;
    let cycle = Cycle { brokers: kafka.brokers.describe(), topics: kafka.topics.clone(), ..Cycle::default() };

    let mut settings = ClusterSettings { filters: Filters::default(), ..cluster.clone() };
    // With a short interval the brokers hand over each record at once.
    settings.poll.interval = Duration::ZERO;
    let unused = || IntCounter::new("unused", "A command serves no metrics");
    let (mut tail, never) = (Tail::new(&settings, unused()?, unused()?), Timestamp(i64::MAX));
    tail.steer(&cycle, began, Horizon { unassessed: never, rewinds: never });

    let is_replayed = || {
        tail.with_ledger(|ledger| {
            ledger.is_some_and(|ledger| ledger.partitions.iter().all(|one| one.replayed))
        })
    };
    let (mut least, mut advanced_at, mut shown_at) = (i64::MAX, Instant::now(), Instant::now());
    while let Some(left) = tail.lag(&cycle).filter(|left| *left > 0 && !is_replayed()) {
        if left < least {
            (least, advanced_at) = (left, Instant::now());
        } else if advanced_at.elapsed() >= cluster.kafka.timeout {
            return Ok(None);
        }
        if shown_at.elapsed() >= SHOW_EVERY && left >= WORTH_SHOWING {
            progress(&format!("Replaying {OFFSETS_TOPIC}: {} left", count(left, "offset")));
            shown_at = Instant::now();
        }
        tokio::time::sleep(CHECK_EVERY).await;
    }
    progress("");
    Ok(Some(tail))
}
