//! HTTPS, passwords, and clients that are slow, many or large.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::prelude::*;
use openssl::ssl::{SslConnector, SslMethod};

use super::stage::*;
use crate::support::*;

/// The answer to a request, which is empty if the connection was refused.
fn ask(mut stream: impl Read + Write, request: &str) -> String {
    let mut answer = Vec::new();
    let _ = stream.write_all(request.as_bytes());
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8_lossy(&answer).into()
}

fn connect(exporter: &Exporter) -> TcpStream {
    let stream = TcpStream::connect(&exporter.address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn status(answer: &str) -> Option<u16> {
    answer.split(' ').nth(1)?.parse().ok()
}

fn https(
    exporter: &Exporter,
    trusted: &Certificate,
    own: Option<&Certificate>,
    path: &str,
    login: &str,
) -> String {
    let mut connector = SslConnector::builder(SslMethod::tls_client()).unwrap();
    connector.cert_store_mut().add_cert(trusted.x509.clone()).unwrap();
    if let Some(own) = own {
        connector.set_certificate(&own.x509).unwrap();
        connector.set_private_key(&own.key).unwrap();
    }
    let request =
        format!("GET {path} HTTP/1.0\r\nAuthorization: Basic {}\r\n\r\n", BASE64_STANDARD.encode(login));
    connector
        .build()
        .connect("localhost", connect(exporter))
        .map(|stream| ask(stream, &request))
        .unwrap_or_default()
}

#[test]
fn the_web_config_guards_every_route_that_shows_a_cluster() {
    let (files, (_listener, silent), authority) =
        (Scratch::new(), silent_port(), Certificate::authority("CA"));
    files.write("ca.pem", authority.pem());
    let certificate = files.write("server.pem", authority.issue("localhost").with_key());
    let write = |user: &str| {
        files.write(
            "web.yml",
            format!(
                "tls_server_config:\n  cert_file: server.pem\n  key_file: server.pem\n  client_ca_file: ca.pem\n  \
                 client_auth_type: RequireAndVerifyClientCert\n  client_allowed_sans: [prometheus]\n  max_version: TLS12\n  \
                 cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256]\n  curve_preferences: [CurveP256, X25519]\n\
                 http_server_config:\n  headers:\n    X-Frame-Options: deny\n\
                 basic_auth_users:\n  {user}: {}\n",
                bcrypt::hash_with_result("se:cret", 4).unwrap().format_for_version(bcrypt::Version::TwoY)
            ),
        )
    };
    let exporter = Exporter::spawn(&mut on(&silent, &["--web.config.file", &write("Ann.B")]));
    let (scraper, login) = (authority.issue("prometheus"), "Ann.B:se:cret");
    let get = |path: &str, login: &str| https(&exporter, &authority, Some(&scraper), path, login);

    let answer = get("/metrics", login);
    assert!(answer.contains("\noffsetwatch_up 0") && answer.contains("x-frame-options: deny"), "{answer}");
    assert_eq!(status(&get("/", login)), Some(200));
    for path in ["/metrics", "/", "/api/v1/groups", "/-/reload"] {
        for wrong in ["", "Ann.B:wrong", "other:se:cret"] {
            assert_eq!(status(&get(path, wrong)), Some(401), "{path} {wrong}");
        }
    }
    assert_eq!(status(&get("/healthz", "")), Some(200));
    for stranger in
        [None, Some(&authority.issue("other")), Some(&Certificate::authority("CA 2").issue("prometheus"))]
    {
        assert_eq!(https(&exporter, &authority, stranger, "/metrics", login), "");
    }
    assert_eq!(status(&ask(connect(&exporter), "GET /metrics HTTP/1.0\r\n\r\n")), None);

    write("ben");
    exporter.process.signal(Signal::HUP);
    wait_until("the new user", || status(&get("/metrics", "ben:se:cret")) == Some(200));
    assert_eq!(status(&get("/metrics", login)), Some(401));
    files.write("web.yml", "basic_auth_user: {}");
    exporter.process.signal(Signal::HUP);
    wait_until("the gauge", || {
        get("/metrics", "ben:se:cret").contains("\noffsetwatch_config_last_reload_successful 0")
    });

    let next = Certificate::authority("next CA");
    replace(&certificate, next.issue("localhost").with_key());
    assert_eq!(status(&https(&exporter, &next, Some(&scraper), "/healthz", "")), Some(200));
}

#[test]
fn kafka_exporters_flags_serve_https() {
    let (files, (_listener, silent), authority) =
        (Scratch::new(), silent_port(), Certificate::authority("CA"));
    let own = authority.issue("localhost");
    let exporter = Exporter::spawn(on(&silent, &["--server.tls.mutual-auth-enabled=true"]).args([
        format!("--server.tls.cert-file={}", files.write("tls.crt", own.pem())),
        format!("--server.tls.key-file={}", files.write("tls.key", own.key_pem())),
        format!("--server.tls.ca-file={}", files.write("ca.crt", authority.pem())),
    ]));
    assert_eq!(status(&https(&exporter, &authority, Some(&own), "/metrics", "")), Some(200));
    assert_eq!(https(&exporter, &authority, None, "/metrics", ""), "");
}

#[test]
fn clients_are_bounded_and_hold_up_nothing() {
    let exporter = Exporter::spawn(&mut on(Secured::shared().plaintext(), &[]));
    let large_head = format!("GET /metrics HTTP/1.1\r\nX: {}", "x".repeat((32 << 10) - 26));
    assert_eq!(status(&ask(connect(&exporter), &large_head)), Some(431));
    let large_body = "POST /metrics HTTP/1.1\r\nContent-Length: 1000000000\r\n\r\n";
    assert_eq!(status(&ask(connect(&exporter), large_body)), Some(413));

    let files = exporter.scrape().value("process_open_fds");
    let idle: Vec<TcpStream> = (0..300).map(|_| connect(&exporter)).collect();
    idle.iter().for_each(|mut stream| _ = stream.write_all(b"GET /metrics HT"));
    exporter.after_polls(3).assert(&["_lag g=g t=t == 7", &format!("process_open_fds < {}", files + 290.0)]);
    let started = now();
    idle.iter().for_each(|stream| assert!(!ask(stream, "").contains(" 200 ")));
    assert!(now() - started < 40.0);
}
