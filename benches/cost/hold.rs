//! How long one command takes to hold, and to release, every group of the reference load.

use std::time::{Duration, Instant};

use crate::load::Load;
use crate::support::*;

const GOAL: Duration = Duration::from_secs(10);

pub fn run() {
    let load = Load::stage(1);
    let operator = Operator::new(&load.cluster, &["--all-groups", "--execute", "--quiet-for=0s"]);
    let mut slowest_hold = Duration::ZERO;
    for (command, done) in [("hold", "held"), ("release", "released")].repeat(3) {
        let began = Instant::now();
        let output = operator.command(&[command]).output().unwrap();
        let (took, text) = (began.elapsed(), String::from_utf8_lossy(&output.stdout));
        assert!(
            output.status.success() && text.contains(&format!("{} groups {done}.", load.topics)),
            "{output:?}"
        );
        println!("{command}: {} groups, {} commits, {took:.1?}", load.topics, load.commits());
        slowest_hold = slowest_hold.max(if command == "hold" { took } else { Duration::ZERO });
    }
    assert!(slowest_hold < GOAL, "a hold took more than {GOAL:?}");
}
