//! The server's end.

use std::pin::Pin;

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslAcceptor, SslContext, SslMethod, SslVerifyMode, cipher_name};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::context::{alternative_names, present, trust, version};
use super::error::TlsError;
use super::rotating::{Fingerprint, Rotating};
use super::stores;
use crate::settings::web::{ClientAuth, ServerTls};

pub struct Acceptor {
    settings: ServerTls,
    context: Rotating<SslContext>,
}

impl Acceptor {
    pub fn new(settings: ServerTls) -> Result<Self, TlsError> {
        let acceptor = Self { settings, context: Rotating::default() };
        acceptor.context().map(|_| acceptor)
    }

    fn context(&self) -> Result<SslContext, TlsError> {
        let settings = &self.settings;
        let files = Fingerprint::of(&settings.client_roots, Some(&settings.identity), None);
        self.context.get(files, || load(settings))
    }

    pub async fn accept(&self, tcp: TcpStream) -> Result<SslStream<TcpStream>, TlsError> {
        let context = self.context()?;
        let mut stream = SslStream::new(Ssl::new(&context)?, tcp)?;
        Pin::new(&mut stream).accept().await.map_err(|error| match error.ssl_error() {
            Some(stack) => TlsError::OpenSsl(stack.clone()),
            None => TlsError::Handshake(error),
        })?;
        let allowed = &self.settings.client_names;
        let names = stream.ssl().peer_certificate().map(|own| alternative_names(&own)).unwrap_or_default();
        if !allowed.is_empty() && !names.iter().any(|name| allowed.contains(name)) {
            return Err(TlsError::ClientNotAllowed(names));
        }
        Ok(stream)
    }
}

fn load(settings: &ServerTls) -> Result<SslContext, TlsError> {
    let (pair, roots) = (stores::key_pair(&settings.identity)?, stores::roots(&settings.client_roots)?);
    let cipher = |name: &String| match cipher_name(&name.replace('\0', " ")) {
        "(NONE)" => Err(TlsError::CipherSuite(name.clone())),
        known => Ok(known),
    };
    let mut ciphers: Vec<&str> = settings.cipher_suites.iter().map(cipher).collect::<Result<_, _>>()?;
    // As in Go, those of TLS 1.3 cannot be chosen.
    ciphers.retain(|name| !name.starts_with("TLS_"));
    let build = || -> Result<_, ErrorStack> {
        let mut context = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
        context.set_min_proto_version(version(settings.min_version))?;
        context.set_max_proto_version(version(settings.max_version))?;
        if !ciphers.is_empty() {
            context.set_cipher_list(&ciphers.join(":"))?;
        }
        if !settings.curves.is_empty() {
            context.set_groups_list(&settings.curves.join(":"))?;
        }
        present(&mut context, &pair)?;
        // Without one, resuming a session that had a client certificate is an error.
        context.set_session_id_context(b"offsetwatch")?;
        let (ask, insist) = (SslVerifyMode::PEER, SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        match settings.client_auth {
            ClientAuth::None => return Ok(context),
            ClientAuth::Request => context.set_verify_callback(ask, |_, _| true),
            ClientAuth::RequireAny => context.set_verify_callback(insist, |_, _| true),
            ClientAuth::VerifyIfGiven => context.set_verify(ask),
            ClientAuth::RequireAndVerify => context.set_verify(insist),
        }
        trust(&mut context, &roots).map(|()| context)
    };
    let context = build().map_err(TlsError::Settings)?;
    Ok(context.build().into_context())
}
