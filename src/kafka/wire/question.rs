//! What every question has.

use std::future::Future;

use kafka_protocol::protocol::StrBytes;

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
