//! A broker's request for a pause. From 2.0 it answers a client that is over its quota at once, and
//! then reads nothing more from that connection for the time that the answer names.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kafka_protocol::messages::ApiKey;
use tokio::time::Instant;

/// The pauses of one link, which its connection reports while a question is under way.
#[derive(Clone, Default)]
pub struct Throttle(Arc<Mutex<Pauses>>);

#[derive(Default)]
struct Pauses {
    until: Option<Instant>,
    total: Duration,
}

impl Throttle {
    pub fn note(&self, pause: Duration) {
        let mut pauses = self.lock();
        pauses.until = Some(Instant::now() + pause);
        pauses.total = pauses.total.saturating_add(pause);
    }

    /// What is left of the latest pause.
    pub fn left(&self) -> Duration {
        self.lock().until.map_or(Duration::ZERO, |until| until.duration_since(Instant::now()))
    }

    pub fn total(&self) -> Duration {
        self.lock().total
    }

    fn lock(&self) -> MutexGuard<'_, Pauses> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The pause that a reply's body asks for. In older versions, the broker has made it already.
pub fn pause_in(key: i16, version: i16, body: &[u8]) -> Option<Duration> {
    use ApiKey as A;
    const STREAMS_GROUP_DESCRIBE: i16 = 89;
    let from_version = match ApiKey::try_from(key) {
        Ok(A::Fetch) => 8,
        Ok(A::Metadata) => 6,
        Ok(A::OffsetCommit | A::OffsetFetch) => 4,
        Ok(A::ListOffsets | A::JoinGroup) => 3,
        Ok(A::FindCoordinator | A::Heartbeat | A::LeaveGroup | A::SyncGroup) => 2,
        Ok(A::DescribeGroups | A::ListGroups | A::OffsetForLeaderEpoch | A::DescribeConfigs) => 2,
        Ok(A::DescribeLogDirs) => 1,
        Ok(A::ListPartitionReassignments | A::DescribeTopicPartitions) => 0,
        Ok(A::ConsumerGroupDescribe | A::DescribeShareGroupOffsets) => 0,
        _ if key == STREAMS_GROUP_DESCRIBE => 0,
        _ => return None,
    };
    let millis = i32::from_be_bytes(*body.first_chunk().filter(|_| version >= from_version)?);
    u64::try_from(millis).ok().filter(|millis| *millis > 0).map(Duration::from_millis)
}
