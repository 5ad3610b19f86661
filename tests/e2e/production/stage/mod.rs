//! A broker with every kind of listener, and those who issue its clients' credentials.

mod issuer;
#[cfg(feature = "kerberos")]
mod kdc;
mod launcher;
mod pki;
mod secured;

use std::net::TcpListener;
use std::process::Command;

pub use issuer::*;
#[cfg(feature = "kerberos")]
pub use kdc::*;
pub use pki::*;
pub use secured::*;

/// Runs a command to its end. Gives the exit code, and all that it printed.
pub fn finish(command: &mut Command) -> (i32, String) {
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; use scripts/test"));
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A port that takes connections and never answers.
pub fn silent_port() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// Replaces a file in one step, as Kubernetes does.
pub fn replace(path: &str, content: impl AsRef<[u8]>) {
    std::fs::write(format!("{path}.new"), content).unwrap();
    std::fs::rename(format!("{path}.new"), path).unwrap();
}

/// offsetwatch, pointed at an address.
pub fn on(address: &str, flags: &[&str]) -> Command {
    let mut command = crate::support::offsetwatch();
    // On a busy machine, a broker's first TLS handshake can outlast the default.
    command.args(["--kafka.server", address]).args(flags).env("OFFSETWATCH_KAFKA__TIMEOUT", "1m");
    command
}
