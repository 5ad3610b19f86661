//! `/metrics`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream;

use super::published::Published;
use crate::metrics::scrape;

pub async fn serve(State(published): State<Arc<Published>>, headers: HeaderMap) -> Response {
    let document = scrape(&published.latest(), &published.registries(), Instant::now());
    let common = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8"), (VARY, "Accept-Encoding")];
    if headers.get_all(ACCEPT_ENCODING).iter().any(|value| value.to_str().is_ok_and(accepts_gzip)) {
        let parts = document.gzip();
        let length: usize = parts.iter().map(Bytes::len).sum();
        let body = Body::from_stream(stream::iter(parts.into_iter().map(Ok::<_, Infallible>)));
        (common, [(CONTENT_ENCODING, "gzip".to_owned()), (CONTENT_LENGTH, length.to_string())], body)
            .into_response()
    } else {
        let length = document.plain_bytes();
        (common, [(CONTENT_LENGTH, length.to_string())], Body::from_stream(stream::iter(document.plain())))
            .into_response()
    }
}

fn accepts_gzip(accept_encoding: &str) -> bool {
    accept_encoding.split(',').any(|offer| {
        let (coding, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let refused =
            weight.trim().strip_prefix("q=").and_then(|weight| weight.parse().ok()) == Some(0.0_f32);
        coding.trim().eq_ignore_ascii_case("gzip") && !refused
    })
}

#[cfg(test)]
mod tests {
    use super::accepts_gzip;

    #[test]
    fn gzip_is_sent_only_to_clients_that_take_it() {
        assert!(accepts_gzip("gzip"));
        assert!(accepts_gzip("zstd, GZIP;q=0.5"));
        assert!(!accepts_gzip("identity, gzip; q=0"));
        assert!(!accepts_gzip("br"));
    }
}
