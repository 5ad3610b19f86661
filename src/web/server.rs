//! Connections, bounded in number, size and time.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::access::Access;

const MAX_CONNECTIONS: usize = 256;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// For the TLS handshake, and for each request's head.
const HEAD_PATIENCE: Duration = Duration::from_secs(10);
/// A connection takes requests for this long, and has as long again to read its last answer.
/// Until then it keeps that answer's report in memory.
const CONNECTION_LIFE: Duration = Duration::from_secs(60);

pub async fn serve(listener: TcpListener, router: Router, access: watch::Receiver<Arc<Access>>) {
    let mut open: VecDeque<JoinHandle<()>> = VecDeque::new();
    loop {
        let accepted = listener.accept().await;
        open.retain(|connection| !connection.is_finished());
        // The oldest gives way, so that clients who only sit there cannot keep a scraper out.
        if let Some(oldest) = (open.len() >= MAX_CONNECTIONS).then(|| open.pop_front()).flatten() {
            oldest.abort();
            let _ = oldest.await;
        }
        match accepted {
            Ok((tcp, _peer)) => open.push_back(tokio::spawn(greet(tcp, router.clone(), access.clone()))),
            Err(error) => {
                tracing::debug!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn greet(tcp: TcpStream, router: Router, mut changes: watch::Receiver<Arc<Access>>) {
    let _ = tcp.set_nodelay(true);
    let access = Arc::clone(&changes.borrow_and_update());
    let Some(acceptor) = &access.tls else { return converse(tcp, router, changes).await };
    match timeout(HEAD_PATIENCE, acceptor.accept(tcp)).await {
        Ok(Ok(stream)) => converse(stream, router, changes).await,
        Ok(Err(problem)) => tracing::debug!(problem = problem.to_string(), "refused a TLS connection"),
        Err(_silent) => {}
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    mut changes: watch::Receiver<Arc<Access>>,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    tokio::select! {
        _ = connection.as_mut() => return,
        () = sleep(CONNECTION_LIFE) => {}
        // Its certificate may no longer be welcome.
        _ = changes.changed() => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = timeout(CONNECTION_LIFE, connection).await;
}
