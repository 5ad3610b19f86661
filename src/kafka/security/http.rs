//! Blocking HTTP, for those who issue credentials.

use std::time::Duration;

use ureq::Agent;
use ureq::http::{Request, Response};

use super::error::TokenError;
use crate::settings::security::Store;
use crate::tls::http;

const MAX_ANSWER_BYTES: u64 = 1 << 20;

pub fn send(
    request: Request<Vec<u8>>,
    roots: &[Store],
    patience: Duration,
) -> Result<Response<Vec<u8>>, TokenError> {
    let mut config = http::client(roots, None, patience)?;
    // Plain HTTP is for sidecars and instance metadata, which no proxy can reach.
    if request.uri().scheme_str() != Some("https") {
        config = config.proxy(None);
    }
    let (head, mut body) = Agent::from(config.build()).run(request)?.into_parts();
    let body = body.with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
    Ok(Response::from_parts(head, body))
}
