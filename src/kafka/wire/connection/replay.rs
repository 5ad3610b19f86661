//! A connection without a broker, for fuzzing.

use std::io::Cursor;
use std::sync::Arc;

use kafka_protocol::messages::ApiVersionsResponse;
use kafka_protocol::messages::api_versions_response::ApiVersion;

use super::Connection;
use crate::domain::observer::Unobserved;
use crate::kafka::wire::versions::Versions;

impl Connection {
    /// Answers the first request with `body`, and speaks every API up to `newest`.
    pub(in crate::kafka) fn replaying(body: &[u8], newest: i16) -> Self {
        let reply = [&(body.len() as u32 + 4).to_be_bytes(), &1_i32.to_be_bytes(), body].concat();
        let apis = (0..100).map(|key| ApiVersion::default().with_api_key(key).with_max_version(newest));
        Self {
            stream: Box::new(tokio::io::join(Cursor::new(reply), tokio::io::sink())),
            client_id: String::new(),
            versions: Versions::advertised(&ApiVersionsResponse::default().with_api_keys(apis.collect())),
            last_correlation_id: 0,
            observer: Arc::new(Unobserved),
            renew_at: None,
            throttle: Default::default(),
        }
    }
}
