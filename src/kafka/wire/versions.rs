//! Which API versions a broker speaks, and what they reveal about its release.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::messages::{ApiKey, ApiVersionsResponse};

use crate::model::Generation;

#[derive(Clone, Debug, Default)]
pub struct Versions(BTreeMap<i16, RangeInclusive<i16>>);

impl Versions {
    pub fn advertised(response: &ApiVersionsResponse) -> Self {
        let apis = response.api_keys.iter();
        Self(apis.map(|api| (api.api_key, api.min_version..=api.max_version)).collect())
    }

    /// The newest version that both sides speak.
    pub fn pick(&self, key: i16, ours: RangeInclusive<i16>) -> Option<i16> {
        let theirs = self.0.get(&key)?;
        let newest = *theirs.end().min(ours.end());
        (ours.contains(&newest) && theirs.contains(&newest)).then_some(newest)
    }

    pub fn generation(&self) -> Generation {
        let newest = |api: ApiKey| self.0.get(&(api as i16)).map(|range| *range.end());
        // Managed services hide some admin APIs, so either of two signs of 2.7 will do.
        if newest(ApiKey::DescribeUserScramCredentials).is_some() || newest(ApiKey::Fetch) >= Some(12) {
            Generation::Current
        } else if newest(ApiKey::OffsetDelete).is_some() {
            Generation::Unsubscribed
        } else if newest(ApiKey::OffsetCommit) >= Some(5) {
            Generation::WhenEmpty
        } else {
            Generation::PerCommit
        }
    }
}
