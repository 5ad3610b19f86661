//! An OAuth token endpoint, over HTTPS.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::*;
use percent_encoding::percent_decode;

use super::{Certificate, PASSWORD, USER};
use crate::support::now;

/// Unsigned, which the broker's default validator takes.
pub fn jwt(subject: &str, seconds: f64) -> String {
    let claims =
        format!(r#"{{"sub":"{subject}","iat":{},"exp":{}}}"#, now().floor() - 60.0, (now() + seconds).ceil());
    format!(
        "{}.{}.",
        BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#),
        BASE64_URL_SAFE_NO_PAD.encode(claims)
    )
}

pub struct Issuer {
    pub url: String,
    issued: Arc<AtomicUsize>,
}

impl Issuer {
    /// It gives `USER` tokens for the scopes `kafka read`, which last this many seconds.
    pub fn start(authority: &Certificate, seconds: f64) -> Self {
        let (listener, acceptor) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), authority.issue("localhost").acceptor());
        let url = format!("https://localhost:{}/token", listener.local_addr().unwrap().port());
        let issued = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&issued);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().filter_map(|tcp| acceptor.accept(tcp).ok()) {
                let (status, body) = if is_authorized(&mut stream) == Some(true) {
                    count.fetch_add(1, Ordering::Relaxed);
                    (
                        "200 OK",
                        format!(r#"{{"access_token":"{}","expires_in":{seconds}}}"#, jwt(USER, seconds)),
                    )
                } else {
                    ("401 Unauthorized", r#"{"error":"invalid_client"}"#.into())
                };
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        Self { url, issued }
    }

    pub fn issued(&self) -> usize {
        self.issued.load(Ordering::Relaxed)
    }
}

fn is_authorized(stream: impl Read) -> Option<bool> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.split_once(": ").filter(|(found, _)| found.eq_ignore_ascii_case(name)))
    };
    let mut form = vec![0; header("content-length")?.1.parse().ok()?];
    reader.read_exact(&mut form).ok()?;
    let credentials = BASE64_STANDARD.decode(header("authorization")?.1.strip_prefix("Basic ")?).ok()?;
    Some(
        percent_decode(&credentials).decode_utf8_lossy() == format!("{USER}:{PASSWORD}")
            && form == b"grant_type=client_credentials&scope=kafka%20read",
    )
}
