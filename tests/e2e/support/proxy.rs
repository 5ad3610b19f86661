//! A TCP proxy in front of a real broker, which spoils the replies that go to offsetwatch.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::{Background, Cluster, free_port, wait_until};

pub const OFFSET_COMMIT: i16 = 8;
pub const DESCRIBE_LOG_DIRS: i16 = 35;
const METADATA: i16 = 3;
const API_VERSIONS: i16 = 18;
const LIST_GROUPS: i16 = 16;
const UNSUPPORTED_VERSION: i16 = 35;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Slow(Duration),
    /// The connection ends after this share of the reply.
    CutShort(f64),
    /// From this share on, the reply is 0xFF, which no varint can end in.
    Garbage(f64),
    /// The reply claims to be of 2 GiB.
    Oversized,
    /// Its first array claims the most elements that a count can.
    MaximalCount,
}

/// What becomes of offsetwatch's commits.
#[derive(Clone, Copy, Debug)]
pub enum CommitFault {
    /// They reach the broker without their retention time.
    NoRetention,
    /// The broker rejects them, and the reply blames their version.
    BadVersion,
    /// They are written, and the connection ends in place of the reply.
    NoReply,
    /// They wait here once this many have been sent in all, and are then dropped.
    StuckAfter(usize),
    /// They wait here, and are then sent on.
    Delayed,
}

#[derive(Default)]
struct Shared {
    fault: Option<Fault>,
    commit_fault: Option<CommitFault>,
    apis: Vec<i16>,
    /// Requests of this API are never answered.
    ignored: Option<i16>,
    /// The port to replace in metadata, and ours.
    ports: Option<[u16; 2]>,
}

pub struct Proxy {
    shared: Arc<Mutex<Shared>>,
    _accepting: Background,
}

impl Proxy {
    pub fn start(port: u16, broker: String) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let shared = Arc::<Mutex<Shared>>::default();
        let relayed = Arc::clone(&shared);
        let accept = move || {
            while let Ok((client, _)) = listener.accept() {
                if let Ok(broker) = TcpStream::connect(&broker) {
                    relay(client, broker, Arc::clone(&relayed));
                }
            }
        };
        Self { shared, _accepting: Background::every(Duration::from_millis(10), accept) }
    }

    /// For a cluster of one broker that advertises its own port.
    pub fn in_front_of(cluster: &Cluster) -> Self {
        let (port, broker) = (free_port(), cluster.address(0));
        let ports = [broker.rsplit_once(':').unwrap().1.parse().unwrap(), port];
        let proxy = Self::start(port, broker);
        proxy.shared.lock().unwrap().ports = Some(ports);
        proxy
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.shared.lock().unwrap().ports.unwrap()[1])
    }

    pub fn ignore(&self, api: Option<i16>) {
        self.shared.lock().unwrap().ignored = api;
    }

    pub fn set(&self, fault: Option<Fault>) {
        self.shared.lock().unwrap().fault = fault;
    }

    pub fn set_for_commits(&self, fault: Option<CommitFault>) {
        self.shared.lock().unwrap().commit_fault = fault;
    }

    /// The API key of each request that offsetwatch has sent, but for ApiVersions.
    pub fn apis(&self) -> Vec<i16> {
        self.shared.lock().unwrap().apis.clone()
    }

    pub fn commits(&self) -> usize {
        self.apis().into_iter().filter(|api| *api == OFFSET_COMMIT).count()
    }
}

pub fn read_frame(mut stream: &TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame).map(|()| frame)
}

pub fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

/// Repeats `step` on a thread until it fails, and then closes both ends.
fn pump(ends: Arc<[TcpStream; 2]>, step: impl Fn(&[TcpStream; 2]) -> io::Result<()> + Send + 'static) {
    std::thread::spawn(move || {
        while step(&ends).is_ok() {}
        ends.iter().for_each(|end| _ = end.shutdown(Shutdown::Both));
    });
}

fn relay(client: TcpStream, broker: TcpStream, shared: Arc<Mutex<Shared>>) {
    let ends = Arc::new([client, broker]);
    ends.iter().for_each(|end| end.set_nodelay(true).unwrap());
    let ((asked, requests), for_requests) = (mpsc::channel(), Arc::clone(&shared));
    pump(Arc::clone(&ends), move |[client, broker]| {
        let mut request = read_frame(client)?;
        let api = i16::from_be_bytes([request[0], request[1]]);
        let api = Some(api).filter(|_| api != API_VERSIONS && request[10..].starts_with(b"offsetwatch"));
        for_requests.lock().unwrap().apis.extend(api);
        if api.is_some() && api == for_requests.lock().unwrap().ignored {
            return Ok(());
        }
        if api == Some(OFFSET_COMMIT) {
            alter_commit(&mut request, &for_requests)?;
        }
        _ = asked.send(api);
        (&*broker).write_all(&framed(&request))
    });
    pump(ends, move |[client, broker]| {
        let (mut reply, api) = (read_frame(broker)?, requests.recv().map_err(io::Error::other)?);
        let Shared { fault, commit_fault, ports, .. } = *shared.lock().unwrap();
        if let Some(ports) = ports.filter(|_| api == Some(METADATA)) {
            let [theirs, ours] = ports.map(|port| [&b"127.0.0.1\0\0"[..], &port.to_be_bytes()].concat());
            let at = reply.windows(theirs.len()).position(|bytes| bytes == theirs).unwrap();
            reply[at..at + ours.len()].copy_from_slice(&ours);
        }
        match commit_fault.filter(|_| api == Some(OFFSET_COMMIT)) {
            Some(CommitFault::NoReply) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Some(CommitFault::BadVersion) => {
                _ = reply.splice(reply.len() - 2.., UNSUPPORTED_VERSION.to_be_bytes())
            }
            _ => {}
        }
        match api.zip(fault) {
            Some((api, fault)) => spoil(client, reply, api, fault),
            None => (&*client).write_all(&framed(&reply)),
        }
    });
}

/// For the versions that carry a retention time.
fn alter_commit(request: &mut [u8], shared: &Mutex<Shared>) -> io::Result<()> {
    let after_string = |at: usize| at + 2 + usize::from(u16::from_be_bytes([request[at], request[at + 1]]));
    let (fault, sent) = {
        let shared = shared.lock().unwrap();
        (shared.commit_fault, shared.apis.iter().filter(|api| **api == OFFSET_COMMIT).count())
    };
    match fault {
        Some(CommitFault::NoRetention) => {
            let retention = after_string(after_string(after_string(8)) + 4);
            request[retention..retention + 8].fill(0xff);
        }
        Some(CommitFault::BadVersion) => {
            let generation = after_string(after_string(8));
            request[generation..generation + 4].fill(1);
        }
        Some(CommitFault::StuckAfter(count)) if sent > count => {
            wait_until("the fault to end", || shared.lock().unwrap().commit_fault.is_none());
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Some(CommitFault::Delayed) => {
            wait_until("the fault to end", || shared.lock().unwrap().commit_fault.is_none())
        }
        _ => {}
    }
    Ok(())
}

fn spoil(mut client: &TcpStream, mut reply: Vec<u8>, api: i16, fault: Fault) -> io::Result<()> {
    // A flexible reply has its correlation id, no tagged fields and the throttle time first.
    let body = if api == LIST_GROUPS { 11 } else { 9 };
    match fault {
        Fault::Slow(delay) => std::thread::sleep(delay),
        Fault::CutShort(share) => {
            client.write_all(&framed(&reply)[..(reply.len() as f64 * share) as usize])?;
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Fault::Garbage(share) => {
            let from = (reply.len() as f64 * share) as usize;
            reply[from..].fill(0xff);
        }
        Fault::Oversized => return client.write_all(&[&i32::MAX.to_be_bytes()[..], &reply].concat()),
        Fault::MaximalCount => _ = reply.splice(body..=body, [0xff, 0xff, 0xff, 0xff, 0x0f]),
    }
    client.write_all(&framed(&reply))
}
