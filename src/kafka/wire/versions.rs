//! Which API versions a broker speaks, and what they reveal about its release.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::messages::{ApiKey, ApiVersionsResponse};

use crate::domain::snapshot::Generation;

/// The versions of OffsetCommit that carry a retention time. They have no room for a leader epoch.
pub const COMMITS_WITH_RETENTION: RangeInclusive<i16> = 2..=4;

#[derive(Clone, Debug, Default)]
pub struct Versions(BTreeMap<i16, RangeInclusive<i16>>);

impl Versions {
    pub fn advertised(response: &ApiVersionsResponse) -> Self {
        let apis = response.api_keys.iter();
        Self(apis.map(|api| (api.api_key, api.min_version..=api.max_version)).collect())
    }

    /// What we use of 0.8.2, which cannot be asked.
    pub fn of_0_8() -> Self {
        let apis = [(ApiKey::Metadata, 0..=0), (ApiKey::ListOffsets, 0..=0), (ApiKey::OffsetFetch, 0..=1)];
        Self(apis.into_iter().map(|(api, range)| (api as i16, range)).collect())
    }

    pub fn of_0_9() -> Self {
        let mut versions = Self::of_0_8();
        let first = [ApiKey::ListGroups, ApiKey::DescribeGroups, ApiKey::FindCoordinator, ApiKey::Heartbeat];
        versions.0.extend(first.map(|api| (api as i16, 0..=0)));
        versions.0.insert(ApiKey::OffsetCommit as i16, 0..=2);
        versions
    }

    /// The newest version that both sides speak.
    pub fn pick(&self, key: i16, ours: RangeInclusive<i16>) -> Option<i16> {
        let theirs = self.0.get(&key)?;
        let newest = *theirs.end().min(ours.end());
        (ours.contains(&newest) && theirs.contains(&newest)).then_some(newest)
    }

    /// Kafka 3.7 began to cap `min.insync.replicas` at the replica count, and brought this version.
    pub fn caps_min_isr(&self) -> bool {
        self.0.get(&(ApiKey::Produce as i16)).is_some_and(|range| *range.end() >= 10)
    }

    pub fn generation(&self) -> Generation {
        let newest = |api: ApiKey| self.0.get(&(api as i16)).map(|range| *range.end());
        // Managed services hide some admin APIs, so any sign of 2.7 or later will do. The second is Redpanda's.
        let later = [ApiKey::DescribeUserScramCredentials, ApiKey::DescribeProducers];
        if later.into_iter().any(|api| newest(api).is_some()) || newest(ApiKey::Fetch) >= Some(12) {
            Generation::Current
        } else if newest(ApiKey::OffsetDelete).is_some() {
            Generation::Unsubscribed
        } else if newest(ApiKey::OffsetCommit) >= Some(5) {
            Generation::WhenEmpty
        } else if newest(ApiKey::OffsetFetch) >= Some(3) {
            Generation::PerCommit
        } else if newest(ApiKey::OffsetFetch) >= Some(2) {
            Generation::V0_10_2
        } else if newest(ApiKey::ApiVersions).is_some() {
            Generation::V0_10
        } else if newest(ApiKey::ListGroups).is_some() {
            Generation::V0_9
        } else {
            Generation::V0_8
        }
    }
}
