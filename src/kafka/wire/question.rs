//! What every question has.

use std::future::Future;

use kafka_protocol::protocol::{Encodable, StrBytes};

use super::connection::Connection;
use super::error::WireError;

/// Something to ask one broker. It picks versions and splits itself into requests.
pub trait Question: Send + Sync {
    type Answer: Send;
    /// The API's name, as metrics and logs show it.
    const API: &'static str;
    /// Whether it may be sent again when the connection breaks. One that writes may not.
    const IS_REPEATABLE: bool = true;

    fn ask(
        &self,
        connection: &mut Connection,
    ) -> impl Future<Output = Result<Self::Answer, WireError>> + Send;
}

/// A name as one of `kafka-protocol`'s string types.
pub(in crate::kafka) fn text<T: From<StrBytes>>(name: &str) -> T {
    StrBytes::from_string(name.to_owned()).into()
}

/// Request bodies in the layout of `version`, to be sent as another version or API that shares it.
pub(super) fn encoded<R: Encodable>(requests: Vec<R>, version: i16) -> Result<Vec<Vec<u8>>, WireError> {
    let encode = |request: R| {
        let mut body = Vec::new();
        request.encode(&mut body, version).map(|()| body).map_err(WireError::malformed)
    };
    requests.into_iter().map(encode).collect()
}
