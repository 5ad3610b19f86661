//! Child processes and directories that cannot outlive the tests, and ports for them.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Condvar, LazyLock, Mutex};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

/// A shell that runs `action` once its input closes, which happens however the tests end.
fn reaper(action: &str, argument: &str) -> Child {
    let script = format!("trap '' INT; read -r _; {action}");
    let mut command = Command::new("sh");
    command
        .args(["-c", &script, "sh", argument])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command.spawn().unwrap()
}

pub fn prometheus_3() -> Command {
    let directory = std::env::var_os("PROMETHEUS_3").expect("PROMETHEUS_3; use scripts/test");
    Command::new(Path::new(&directory).join("prometheus"))
}

/// The first call on a machine builds it, which takes minutes.
pub fn prometheus_taking_otlp() -> Command {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/prometheus-receiver");
        let output = Command::new(script).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    });
    let mut command = Command::new(&*PATH);
    command.arg("--web.enable-otlp-receiver");
    command
}

pub struct Process {
    child: Child,
    reaper: Child,
    log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).unwrap();
        command.stdin(Stdio::piped()).stdout(file.try_clone().unwrap()).stderr(file);
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; use scripts/test"));
        Self { reaper: reaper("kill -9 \"$1\"", &child.id().to_string()), child, log: log.into() }
    }

    #[allow(dead_code, reason = "for the benchmark")]
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap();
        if status.is_some() {
            // The id is free for another process now.
            let _ = self.reaper.kill();
        }
        status
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into()
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert!(self.exit_status().is_none(), "a process ended early:\n{}", self.log());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for child in [&mut self.reaper, &mut self.child] {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub struct Scratch {
    path: PathBuf,
    reaper: Child,
}

impl Scratch {
    pub fn new() -> Self {
        let path = tempfile::Builder::new().prefix("offsetwatch-test-").tempdir().unwrap().keep();
        // A broker that is being killed at the same moment may still add a file.
        Self { reaper: reaper("rm -rf \"$1\" || { sleep 1; rm -rf \"$1\"; }", path.to_str().unwrap()), path }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).to_str().unwrap().into()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.reaper.wait();
    }
}

/// A port below the ephemeral range, so that it stays free while its server is down.
pub fn free_port() -> u16 {
    const BLOCK: u16 = 500;
    // Holding a block's first port keeps other runs of the tests out of the block.
    static CLAIM: LazyLock<TcpListener> = LazyLock::new(|| {
        (20_000..32_000)
            .step_by(BLOCK.into())
            .find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok())
            .unwrap()
    });
    static USED: AtomicU16 = AtomicU16::new(1);
    let first = CLAIM.local_addr().unwrap().port();
    let unused =
        std::iter::repeat_with(|| USED.fetch_add(1, Ordering::Relaxed)).take_while(|used| *used < BLOCK);
    unused
        .map(|used| first + used)
        .find(|port| std::net::TcpStream::connect(("127.0.0.1", *port)).is_err())
        .unwrap()
}

/// Limits how much runs at once.
pub struct Slots {
    free: Mutex<usize>,
    freed: Condvar,
}

pub struct Taken(&'static Slots, usize);

impl Slots {
    pub const fn new(count: usize) -> Self {
        Self { free: Mutex::new(count), freed: Condvar::new() }
    }

    pub fn take(&'static self, count: usize) -> Taken {
        *self.freed.wait_while(self.free.lock().unwrap(), |free| *free < count).unwrap() -= count;
        Taken(self, count)
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap() += self.1;
        self.0.freed.notify_all();
    }
}
