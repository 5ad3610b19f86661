//! A TCP proxy in front of a real broker, which spoils the replies that go to offsetwatch.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::Background;

const API_VERSIONS: i16 = 18;
const LIST_GROUPS: i16 = 16;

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

pub struct Proxy {
    fault: Arc<Mutex<Option<Fault>>>,
    _accepting: Background,
}

impl Proxy {
    pub fn start(port: u16, broker: String) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let fault = Arc::new(Mutex::new(None));
        let shared = Arc::clone(&fault);
        let accept = move || {
            while let Ok((client, _)) = listener.accept() {
                if let Ok(broker) = TcpStream::connect(&broker) {
                    relay(client, broker, Arc::clone(&shared));
                }
            }
        };
        Self { fault, _accepting: Background::every(Duration::from_millis(10), accept) }
    }

    pub fn set(&self, fault: Option<Fault>) {
        *self.fault.lock().unwrap() = fault;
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

fn relay(client: TcpStream, broker: TcpStream, fault: Arc<Mutex<Option<Fault>>>) {
    let ends = Arc::new([client, broker]);
    ends.iter().for_each(|end| end.set_nodelay(true).unwrap());
    let (asked, requests) = mpsc::channel();
    pump(Arc::clone(&ends), move |[client, broker]| {
        let request = read_frame(client)?;
        let api = i16::from_be_bytes([request[0], request[1]]);
        _ = asked
            .send(Some(api).filter(|_| api != API_VERSIONS && request[10..].starts_with(b"offsetwatch")));
        (&*broker).write_all(&framed(&request))
    });
    pump(ends, move |[client, broker]| {
        let (reply, fault) = (read_frame(broker)?, *fault.lock().unwrap());
        match requests.recv().map_err(io::Error::other)?.zip(fault) {
            Some((api, fault)) => spoil(client, reply, api, fault),
            None => (&*client).write_all(&framed(&reply)),
        }
    });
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
