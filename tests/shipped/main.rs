//! What is shipped, where it will run. `scripts/test-kubernetes` and `scripts/test-release` run these.

mod chart;
mod control_plane;
mod kubelet;
mod packages;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::Command;

/// What a script has prepared.
fn given(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; see the top of this file"))
}

/// Standard output and then standard error, of a command that must succeed.
#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{command:?}:\n{text}");
    text
}
