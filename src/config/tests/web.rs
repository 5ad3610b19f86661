use crate::settings::web::WebSecurity;
use crate::testing::load;

fn read(text: &str) -> Result<WebSecurity, Box<dyn std::error::Error>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Ok(load(&["--web.config.file", file.path().to_str().unwrap()], &[])?.web_security)
}

#[test]
fn the_example_and_an_empty_file_are_valid() {
    let headers = read(include_str!("../../../config/web-config.yml")).unwrap().headers;
    assert_eq!(headers, [("X-Content-Type-Options".into(), "nosniff".into())]);
    for empty in ["", "# nothing\n", "tls_server_config: {}\nbasic_auth_users:\n"] {
        assert!(
            read(empty).is_ok_and(|security| security.tls.is_none() && security.users.is_empty()),
            "{empty}"
        );
    }
}

#[test]
fn what_would_leave_the_routes_open_is_refused() {
    for (text, expected) in [
        ("basic_auth_user: {a: b}", "basic_auth_user is not supported"),
        ("basic_auth_users: {a: hunter2}", "basic_auth_users.a: it is not a bcrypt hash"),
        ("basic_auth_users: {a: }", "the user \"a\" has no password hash"),
        ("basic_auth_users: [hunter2]", "basic_auth_users: it takes a mapping"),
        ("basic_auth_users hunter2", "web.config.file"),
        ("tls_server_config: {key: hunter2}", "tls_server_config has no cert_file"),
        ("tls_server_config: {cert: c, client_ca: c}", "need client_auth_type"),
        ("tls_server_config: {cert: c, client_auth: true}", "tls_server_config.client_auth is not supported"),
        ("tls_server_config: {cert: c, min_version: TLS10}", "min_version: it must be TLS12 or TLS13"),
        ("http_server_config: {headers: {Server: x}}", "http_server_config.headers.Server is not supported"),
    ] {
        let message = read(text).map(drop).expect_err(text).to_string();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}
