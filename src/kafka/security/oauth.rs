//! OAuth's client-credentials grant.

use std::time::Duration;

use base64::prelude::*;
use serde_json::Value;
use ureq::http::Request;
use ureq::http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};

use super::bearer::Token;
use super::error::TokenError;
use super::http;
use super::text::{quoted, url_encoded};
use crate::settings::security::TokenEndpoint;

pub fn fetch(endpoint: &TokenEndpoint, patience: Duration) -> Result<Token, TokenError> {
    let shown = endpoint.url.split('?').next().unwrap_or_default();
    let secret = endpoint.client_secret.reveal()?;
    request(endpoint, &secret, patience).map_err(|problem| TokenError::Endpoint(shown.into(), problem.into()))
}

fn request(endpoint: &TokenEndpoint, secret: &str, patience: Duration) -> Result<Token, TokenError> {
    let mut form = "grant_type=client_credentials".to_owned();
    if !endpoint.scopes.is_empty() {
        form += &format!("&scope={}", url_encoded(&endpoint.scopes.join(" ")));
    }
    let post = |authorization: Option<String>, form: String| {
        let mut request = Request::post(&endpoint.url)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        if let Some(credentials) = authorization {
            request = request.header(AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(credentials)));
        }
        http::send(request.body(form.into())?, &endpoint.roots, patience)
    };
    let (id, encoded) = (url_encoded(&endpoint.client_id), url_encoded(secret));
    let mut response = post(Some(format!("{id}:{encoded}")), form.clone())?;
    // Issuers differ on whether the header is URL-encoded, and some take only the form.
    if matches!(response.status().as_u16(), 400 | 401 | 403) {
        response = post(None, format!("{form}&client_id={id}&client_secret={encoded}"))?;
    }
    let unencoded = format!("{}:{secret}", endpoint.client_id);
    if matches!(response.status().as_u16(), 400 | 401 | 403) && unencoded != format!("{id}:{encoded}") {
        response = post(Some(unencoded), form)?;
    }

    let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    if !response.status().is_success() {
        // The description is left out: some issuers put a new trace id, or the request, in it.
        let code = answer["error"].as_str().map(|code| quoted(code, secret));
        return Err(TokenError::Refused { status: response.status(), code });
    }
    let lifetime = answer["expires_in"].as_u64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
    let token = answer["access_token"].as_str().ok_or(TokenError::NotInAnswer)?;
    Token::new(token, lifetime.filter(|seconds| *seconds > 0).map(Duration::from_secs))
}
