//! A running daemon, as a command speaks to it with `--url`. Every call blocks.

use std::io::ErrorKind;

use base64::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION};
use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body, RequestBuilder};

use crate::config::Config;
use crate::settings::daemon::DaemonSettings;
use crate::settings::secret::SecretError;
use crate::tls::error::TlsError;
use crate::tls::http;
use crate::words::{printable, span};

const MAX_ANSWER_BYTES: u64 = 256 << 20;

/// It has no `Debug`, since it holds the password.
#[derive(Clone)]
pub struct Remote {
    url: String,
    agent: Agent,
    authorization: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the daemon at {url}: {problem}")]
pub struct RemoteError {
    url: String,
    #[source]
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Files(#[from] TlsError),
    #[error(transparent)]
    Password(#[from] SecretError),
    #[error("cannot connect: {0}; check --url, and that it runs")]
    Unreachable(#[source] ureq::Error),
    #[error("it did not answer within {0}; see daemon.timeout")]
    Silent(String),
    #[error("its certificate is not trusted ({0}); check daemon.ca-file, and the host name in --url")]
    Untrusted(String),
    #[error("it wants a client certificate that it trusts; check daemon.cert-file")]
    CertificateRefused,
    /// In TLS 1.3, the reset can overtake the alert that says why.
    #[error("it hung up without an answer; if it wants a client certificate, check daemon.cert-file")]
    HungUp,
    #[error("it does not speak TLS; start --url with http://")]
    Plaintext,
    #[error("it hung up, or does not speak plain HTTP; if it serves TLS, start --url with https://")]
    NotHttp,
    #[error("the connection failed: {0}")]
    Broken(#[source] ureq::Error),
    #[error("it needs a user and password; set daemon.username and daemon.password-file")]
    NoLogin,
    #[error("it refuses the user or the password")]
    WrongLogin,
    #[error("it redirects to {0}; give --url the address that it serves at")]
    Redirected(String),
    #[error("it has no {0}; give --url the address of its status page, or upgrade it")]
    NoRoute(String),
    /// In the daemon's own words.
    #[error("{message}")]
    Refused { status: StatusCode, message: String },
    #[error("it answers {0}")]
    Status(StatusCode),
    #[error("its answer is not offsetwatch's ({0}); is a login page or another server at --url?")]
    NotUnderstood(#[source] serde_json::Error),
    #[error("cannot encode the request: {0}")]
    Request(#[source] serde_json::Error),
}

/// The body of any refusal under `/api/v1`.
#[derive(Deserialize)]
struct Refusal {
    error: String,
}

impl Remote {
    /// The daemon that `--url` names, if it is given. Nothing is sent yet.
    pub fn of(config: &Config) -> Result<Option<Self>, RemoteError> {
        let new = |daemon: &DaemonSettings| {
            Self::new(daemon).map_err(|problem| RemoteError { url: daemon.url.clone(), problem })
        };
        config.daemon.as_ref().map(new).transpose()
    }

    fn new(settings: &DaemonSettings) -> Result<Self, Problem> {
        let client = http::client(&settings.roots, settings.identity.as_ref(), settings.timeout)?;
        let authorization = match &settings.login {
            Some((user, password)) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", password.reveal()?))))
            }
            None => None,
        };
        Ok(Self { url: settings.url.clone(), agent: client.proxy(None).build().into(), authorization })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// `route` is what follows `/api/v1/`. A name may come several times in `query`.
    pub fn get<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> Result<T, RemoteError> {
        let request = self.signed(self.agent.get(self.address(route))).query_pairs(query.iter().copied());
        self.read(route, request.call()).map_err(|problem| self.error(problem))
    }

    pub fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T, RemoteError> {
        let body = serde_json::to_vec(body).map_err(|error| self.error(Problem::Request(error)))?;
        let request = self.signed(self.agent.post(self.address(route)));
        let answer = request.header(CONTENT_TYPE, "application/json").send(&body);
        self.read(route, answer).map_err(|problem| self.error(problem))
    }

    fn address(&self, route: &str) -> String {
        format!("{}/api/v1/{route}", self.url)
    }

    fn signed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        self.authorization.iter().fold(request, |request, value| request.header(AUTHORIZATION, value))
    }

    fn error(&self, problem: Problem) -> RemoteError {
        RemoteError { url: self.url.clone(), problem }
    }

    fn read<T: DeserializeOwned>(
        &self,
        route: &str,
        answer: Result<Response<Body>, ureq::Error>,
    ) -> Result<T, Problem> {
        let (head, mut body) = answer.map_err(|error| self.failure(error))?.into_parts();
        let body = body.with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
        let body = body.map_err(|error| self.failure(error))?;
        if head.status.is_success() {
            return serde_json::from_slice(&body).map_err(Problem::NotUnderstood);
        }
        let location = head.headers.get(LOCATION).and_then(|value| value.to_str().ok());
        Err(match (head.status, serde_json::from_slice::<Refusal>(&body), location) {
            (StatusCode::UNAUTHORIZED, ..) if self.authorization.is_some() => Problem::WrongLogin,
            (StatusCode::UNAUTHORIZED, ..) => Problem::NoLogin,
            (status, Ok(Refusal { error }), _) => Problem::Refused { status, message: printable(&error) },
            (status, _, Some(location)) if status.is_redirection() => {
                Problem::Redirected(printable(location))
            }
            (StatusCode::NOT_FOUND, ..) => Problem::NoRoute(format!("api/v1/{route}")),
            (status, ..) => Problem::Status(status),
        })
    }

    fn failure(&self, error: ureq::Error) -> Problem {
        use ureq::Error::{ConnectionFailed, HostNotFound, Io, NativeTls, Protocol, Timeout};
        // OpenSSL's reasons come through two libraries, as text alone.
        let text = error.to_string();
        let says = |reasons: &[&str]| reasons.iter().any(|reason| text.contains(reason));
        let is_plain = !self.url.to_lowercase().starts_with("https:");
        let is_hang_up = |kind| {
            matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
        };
        match &error {
            Timeout(_) => {
                Problem::Silent(span(self.agent.config().timeouts().global.unwrap_or_default().into()))
            }
            NativeTls(_) if says(&["certificate verify failed"]) => {
                let reason = text.rsplit_once('(').map_or(&*text, |(_, last)| last.trim_end_matches(')'));
                Problem::Untrusted(reason.into())
            }
            _ if says(&["alert certificate", "alert bad certificate", "alert unknown ca"]) => {
                Problem::CertificateRefused
            }
            _ if says(&["wrong version number", "packet length too long", "record layer failure"]) => {
                Problem::Plaintext
            }
            Protocol(_) if is_plain => Problem::NotHttp,
            Io(cause) if is_hang_up(cause.kind()) && is_plain => Problem::NotHttp,
            Io(cause) if is_hang_up(cause.kind()) => Problem::HungUp,
            Io(_) | HostNotFound | ConnectionFailed => Problem::Unreachable(error),
            _ => Problem::Broken(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread::JoinHandle;

    use serde_json::{Value, json};

    use super::*;
    use crate::testing::load;

    const PASSWORD: (&str, &str) = ("OFFSETWATCH_DAEMON__PASSWORD", "hunter:2");

    /// A server that gives one answer, and then the head of the request.
    fn answering(status: &'static str, body: &'static str) -> (String, JoinHandle<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let serve = move || {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
            head.join("\n")
        };
        (url, std::thread::spawn(serve))
    }

    fn remote(url: &str) -> Remote {
        let flags = ["check", "--url", url, "--daemon.username=ann", "--daemon.timeout=2s"];
        Remote::of(&load(&flags, &[PASSWORD]).unwrap()).unwrap().unwrap()
    }

    #[test]
    fn a_request_keeps_the_prefix_and_carries_the_login_and_any_name() {
        let (url, server) = answering("200 OK", "[1]");
        let answer: Value = remote(&format!(" {url}/kafka/watch/?search=x#groups"))
            .get("group", &[("name", "a&b ü"), ("name", "c")])
            .unwrap();
        let head = server.join().unwrap();
        assert_eq!(answer, json!([1]));
        assert!(head.starts_with("GET /kafka/watch/api/v1/group?name=a%26b%20%C3%BC&name=c "), "{head}");
        assert!(head.contains("authorization: Basic YW5uOmh1bnRlcjoy"), "{head}");
    }

    #[test]
    fn each_failure_names_its_cause_and_never_the_password() {
        let failure = |url: &str| {
            let error = remote(url).get::<Vec<u8>>("risks", &[]).unwrap_err();
            let shown = format!("{error} {error:?}");
            assert!(!shown.contains("hunter") && !shown.contains("YW5u"), "{shown}");
            error.to_string()
        };
        for (status, body, expected) in [
            ("401 Unauthorized", "", "it refuses the user or the password"),
            ("404 Not Found", "", "it has no api/v1/risks; give --url the address of its status page"),
            ("404 Not Found", r#"{"error":"no such\u001b group"}"#, r"no such\u{1b} group"),
            ("302 Found\r\nLocation: /login", "", "it redirects to /login"),
            ("502 Bad Gateway", "<html>", "it answers 502 Bad Gateway"),
            ("200 OK", "<html>", "its answer is not offsetwatch's"),
        ] {
            let (url, _server) = answering(status, body);
            let message = failure(&url);
            assert!(message.starts_with(&format!("the daemon at {url}: {expected}")), "{message}");
        }
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let message = failure(&format!("http://{}", silent.local_addr().unwrap()));
        assert!(message.ends_with("it did not answer within 2s; see daemon.timeout"), "{message}");
    }

    #[test]
    fn settings_that_would_be_ignored_or_leak_are_refused() {
        for (flags, expected) in [
            (&["--url=http://ann:hunter2@host"][..], "--url: it has credentials in it"),
            (&["--url=host:9308"], "--url: it is not an http or https URL"),
            (&["--daemon.username=ann"], "--daemon.username: it is of no use without --url"),
            (&["--url=http://host", "--daemon.username=ann"], "without daemon.password-file"),
            (&["--url=http://host", "--daemon.ca-file=Cargo.toml"], "it is for https"),
            (&["--url=https://host", "--daemon.key-file=Cargo.toml"], "without daemon.cert-file"),
        ] {
            let message = load(&[&["check"], flags].concat(), &[]).unwrap_err().to_string();
            assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
        }
    }
}
