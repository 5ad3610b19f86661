//! Who may ask, and for how much.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONNECTION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use openssl::sha::sha256;
use tokio::sync::{Semaphore, watch};

use super::refusal::Refusal;
use crate::settings::secret::Secret;
use crate::settings::web::{ClientAuth, WebSecurity};
use crate::tls::error::TlsError;
use crate::tls::server::Acceptor;

/// For the routes that read no body.
const MAX_BODY_BYTES: u64 = 1024;
/// For those that take a note.
const MAX_NOTE_BYTES: u64 = 1 << 20;
const MAX_REMEMBERED: usize = 1024;

/// bcrypt is slow by design, so wrong passwords may keep one core busy and no more.
static HASHING: Semaphore = Semaphore::const_new(1);

pub struct Access {
    pub(super) tls: Option<Acceptor>,
    users: BTreeMap<String, Secret>,
    pub(super) verifies_certificates: bool,
    headers: HeaderMap,
    /// Digests of the credentials that were right, so that a scraper does not wait behind guesses.
    accepted: Mutex<BTreeSet<[u8; 32]>>,
}

impl Access {
    pub fn new(security: &WebSecurity) -> Result<Self, TlsError> {
        let header = |(name, value): &(String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        Ok(Self {
            tls: security.tls.clone().map(Acceptor::new).transpose()?,
            users: security.users.clone(),
            verifies_certificates: security
                .tls
                .as_ref()
                .is_some_and(|tls| tls.client_auth == ClientAuth::RequireAndVerify),
            headers: security.headers.iter().filter_map(header).collect(),
            accepted: Mutex::default(),
        })
    }

    /// Whether every client has to prove who it is.
    pub(super) fn knows_its_clients(&self) -> bool {
        self.has_users() || self.verifies_certificates
    }

    pub(super) fn has_users(&self) -> bool {
        !self.users.is_empty()
    }

    async fn admits(&self, credentials: Vec<u8>) -> Option<()> {
        let digest = sha256(&credentials);
        let accepted = || self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        if accepted().contains(&digest) {
            return Some(());
        }
        let colon = credentials.iter().position(|byte| *byte == b':')?;
        let own = self.users.get(&*String::from_utf8_lossy(&credentials[..colon]));
        // An unknown user costs the same time, so that names cannot be told by it.
        let hash = own.or(self.users.values().next())?.reveal().ok()?;
        let turn = HASHING.acquire().await.ok()?;
        let check = move || {
            let _turn = turn;
            bcrypt::verify(&credentials[colon + 1..], &hash).unwrap_or(false)
        };
        let is_right = tokio::task::spawn_blocking(check).await.ok()? && own.is_some();
        let mut accepted = accepted();
        if is_right && accepted.len() < MAX_REMEMBERED {
            accepted.insert(digest);
        }
        is_right.then_some(())
    }
}

fn basic_credentials(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))
}

/// The user that the request names. Where there are users, the password has been checked.
pub(super) fn user(headers: &HeaderMap) -> Option<String> {
    Some(String::from_utf8_lossy(&basic_credentials(headers)?).split_once(':')?.0.into())
}

type Current = State<watch::Receiver<Arc<Access>>>;

pub async fn require_password(State(access): Current, request: Request, next: Next) -> Response {
    let access = Arc::clone(&access.borrow());
    let is_admitted = match basic_credentials(request.headers()) {
        _ if access.users.is_empty() => true,
        Some(credentials) => access.admits(credentials).await.is_some(),
        None => false,
    };
    if is_admitted {
        return next.run(request).await;
    }
    (
        StatusCode::UNAUTHORIZED,
        [(WWW_AUTHENTICATE, r#"Basic realm="offsetwatch""#)],
        "a user and password are needed\n",
    )
        .into_response()
}

/// What holds for every route.
pub async fn frame(State(access): Current, request: Request, next: Next) -> Response {
    let is_note = request.method() == Method::POST && request.uri().path().starts_with("/api/v1/");
    let mut response = match request.body().size_hint().upper() {
        Some(..=MAX_BODY_BYTES) => next.run(request).await,
        Some(..=MAX_NOTE_BYTES) if is_note => next.run(request).await,
        _ if is_note => {
            let cause = "a note may have 1 MiB, and needs a Content-Length";
            ([(CONNECTION, "close")], Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause)).into_response()
        }
        _ => {
            let refusal = "this route takes no body; the limit is 1 KiB, with a Content-Length\n";
            (StatusCode::PAYLOAD_TOO_LARGE, [(CONNECTION, "close")], refusal).into_response()
        }
    };
    response.headers_mut().extend(access.borrow().headers.clone());
    response
}
