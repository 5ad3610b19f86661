//! One connection to one broker: framing, correlation and pipelining.

#[cfg(any(test, fuzzing))]
mod replay;
mod sasl;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Instant;

use bytes::{BufMut, Bytes};
use futures_util::future::try_join;
use kafka_protocol::messages::{ApiKey, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::error::{BadReply, Breakage, WireError};
use super::throttle::{Throttle, pause_in};
use super::versions::{COMMITS_WITH_RETENTION, Versions};
use crate::domain::address::Address;
use crate::domain::observer::RequestObserver;
use crate::kafka::reader::{Read, Reader};
use crate::kafka::transport::{self, Stream};
use crate::settings::cluster::KafkaSettings;
use crate::tls::error::TlsError;

/// Metadata for a million partitions fits.
const MAX_REPLY_BYTES: usize = 128 << 20;

/// An API at a negotiated version.
#[derive(Clone, Copy)]
pub struct Api {
    pub name: &'static str,
    pub key: i16,
    pub version: i16,
}

pub struct Connection {
    stream: Box<dyn Stream>,
    client_id: String,
    versions: Versions,
    last_correlation_id: i32,
    observer: Arc<dyn RequestObserver>,
    /// When to replace the connection, if the broker limits its session.
    renew_at: Option<Instant>,
    pub(super) throttle: Throttle,
}

impl Connection {
    /// A connection that does not know its broker's versions yet.
    pub(super) async fn dial(
        address: &Address,
        settings: &KafkaSettings,
        observer: &Arc<dyn RequestObserver>,
    ) -> Result<Self, WireError> {
        let tcp = transport::connect(&transport::resolve(address).await?).await?;
        let stream: Box<dyn Stream> = match &settings.tls {
            Some(tls) => Box::new(transport::secure(tcp, address, tls).await?),
            None => Box::new(tcp),
        };
        Ok(Self {
            stream,
            client_id: settings.client_id.clone(),
            versions: Versions::default(),
            last_correlation_id: 0,
            observer: Arc::clone(observer),
            renew_at: None,
            throttle: Throttle::default(),
        })
    }

    pub(super) fn speaking(self, versions: Versions) -> Self {
        Self { versions, ..self }
    }

    /// Whether the broker is about to end the session.
    pub(super) fn is_due_for_renewal(&self) -> bool {
        self.renew_at.is_some_and(|at| Instant::now() >= at)
    }

    pub(super) fn versions(&self) -> &Versions {
        &self.versions
    }

    pub(in crate::kafka) fn can_hold(&self) -> bool {
        self.versions.pick(ApiKey::OffsetCommit as i16, COMMITS_WITH_RETENTION).is_some()
    }

    pub(in crate::kafka) fn negotiate(
        &self,
        name: &'static str,
        key: i16,
        ours: RangeInclusive<i16>,
    ) -> Result<Api, WireError> {
        let version = self.versions.pick(key, ours).ok_or(WireError::Unsupported(name))?;
        Ok(Api { name, key, version })
    }

    pub(in crate::kafka) async fn send<R: Request + Send>(
        &mut self,
        api: Api,
        request: R,
    ) -> Result<R::Response, WireError>
    where
        R::Response: Send,
    {
        let mut reply = None;
        self.send_all(api, [request], |response| reply = Some(response)).await?;
        reply.ok_or(BadReply::Missing.into())
    }

    /// Sends the requests back to back, and hands over each response in the same order.
    pub(in crate::kafka) async fn send_all<R: Request>(
        &mut self,
        api: Api,
        requests: impl IntoIterator<Item = R> + Send,
        mut on_response: impl FnMut(R::Response) + Send,
    ) -> Result<(), WireError> {
        let flexible = R::Response::header_version(api.version) >= 1;
        self.exchange(api, flexible, encoded(requests, api.version)?, |mut body| {
            on_response(R::Response::decode(&mut body, api.version).map_err(WireError::malformed)?);
            Ok(())
        })
        .await
    }

    /// Like `send_all`, for replies that are read in place. Decoding a row for every partition or
    /// commit into `kafka-protocol`'s types takes several times the CPU and the memory.
    pub(super) async fn read_all<R: Request>(
        &mut self,
        api: Api,
        requests: impl IntoIterator<Item = R> + Send,
        mut fields: impl FnMut(&mut Reader<'_>) -> Read<()> + Send,
    ) -> Result<(), WireError> {
        let flexible = R::Response::header_version(api.version) >= 1;
        self.exchange(api, flexible, encoded(requests, api.version)?, |body| {
            Ok(Reader::new(&body).flexible(flexible).one_struct(&mut fields)?)
        })
        .await
    }

    /// Like `send_all`, for bodies that are encoded and decoded by hand.
    pub(super) async fn exchange(
        &mut self,
        api: Api,
        flexible: bool,
        bodies: Vec<Vec<u8>>,
        mut on_reply: impl FnMut(Bytes) -> Result<(), WireError> + Send,
    ) -> Result<(), WireError> {
        self.observer.sent(api.name, bodies.len());
        let mut frames = Vec::new();
        let ids: Vec<i32> =
            bodies.into_iter().map(|body| self.frame(api, flexible, &body, &mut frames)).collect();

        // Reading while writing keeps a long pipeline from filling both sides' buffers.
        let (mut input, mut output) = tokio::io::split(&mut self.stream);
        let write = async {
            output.write_all(&frames).await?;
            Ok(output.flush().await?)
        };
        let read = async {
            for id in ids {
                let mut reply = read_frame(&mut input).await?;
                let header =
                    ResponseHeader::decode(&mut reply, flexible.into()).map_err(WireError::malformed)?;
                if header.correlation_id != id {
                    return Err(BadReply::OutOfTurn.into());
                }
                if let Some(pause) = pause_in(api.key, api.version, &reply) {
                    self.throttle.note(pause);
                    self.observer.throttled(api.name, pause);
                }
                on_reply(reply)?;
            }
            Ok(())
        };
        try_join(write, read).await.map(drop)
    }

    /// Sends two requests that have no body, and reads one reply.
    pub(super) async fn answers_second_first(&mut self, first: Api, second: Api) -> Result<bool, WireError> {
        let mut frames = Vec::new();
        let [_, id] = [first, second].map(|api| {
            self.observer.sent(api.name, 1);
            self.frame(api, false, &[], &mut frames)
        });
        self.stream.write_all(&frames).await?;
        self.stream.flush().await?;
        Ok(read_frame(&mut self.stream).await?.starts_with(&id.to_be_bytes()))
    }

    /// Appends one request to `frames` and returns its correlation id.
    fn frame(&mut self, api: Api, flexible: bool, body: &[u8], frames: &mut Vec<u8>) -> i32 {
        self.last_correlation_id = self.last_correlation_id.wrapping_add(1) & i32::MAX;
        let mut header = Vec::new();
        header.put_i16(api.key);
        header.put_i16(api.version);
        header.put_i32(self.last_correlation_id);
        put_string(&mut header, &self.client_id);
        if flexible {
            header.put_u8(0);
        }
        frames.put_u32((header.len() + body.len()) as u32);
        frames.put_slice(&header);
        frames.put_slice(body);
        self.last_correlation_id
    }
}

/// Request bodies in the layout of `version`. They may be sent as another version or API that shares it.
pub(super) fn encoded<R: Encodable>(
    requests: impl IntoIterator<Item = R>,
    version: i16,
) -> Result<Vec<Vec<u8>>, WireError> {
    let encode = |request: R| {
        let mut body = Vec::new();
        request.encode(&mut body, version).map(|()| body).map_err(WireError::malformed)
    };
    requests.into_iter().map(encode).collect()
}

/// Writes a string as the layouts before the flexible ones do.
pub(super) fn put_string(out: &mut Vec<u8>, text: &str) {
    out.put_u16(text.len() as u16);
    out.put_slice(text.as_bytes());
}

async fn read_frame(input: &mut (impl AsyncRead + Unpin)) -> Result<Bytes, WireError> {
    let length = input.read_u32().await? as usize;
    if length > MAX_REPLY_BYTES {
        return Err(match &(length as u32).to_be_bytes() {
            [0x15 | 0x16, 3, ..] => TlsError::Expected.into(),
            b"HTTP" => BadReply::Http.into(),
            _ => BadReply::TooLong(length).into(),
        });
    }
    let mut frame = Vec::with_capacity(length);
    if input.take(length as u64).read_to_end(&mut frame).await? < length {
        return Err(Breakage::CutShort.into());
    }
    Ok(frame.into())
}
