//! Writes `layout.ld` from the functions that a daemon runs, as Valgrind sees them.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use regex::Regex;

use crate::load::Load;
use crate::measure::{CYCLE, Subject};
use crate::support::*;

const HEAD: &str = "\
/* Written by `scripts/bench layout`. A daemon runs about a quarter of the code, and Linux maps
   64 KiB or more around each function that runs. Kept together, they take less memory.
   A name that is missing here, or is gone, costs only some of that saving. */
SECTIONS { .text : {
";
/// What the compiler thinks rare is small, and some of it runs. The rest of the code stays in this
/// section, since Valgrind names only what is in `.text`.
const FOOT: &str = "*(.text.unlikely.*) *(.text .text.*) } } INSERT AFTER .init;\n";
/// Enough for a routine save.
const POLLS_PER_RUN: u32 = 7;

pub fn write(binary: &str) {
    let (load, files) = (Load::stage(1), Scratch::new());
    let (cluster, _traffic) = (&load.cluster, load.traffic());
    // The reference load has no members and no size limit.
    cluster.create_topic("t", 1, &["retention.bytes=1000000000"]);
    let members = ["classic", "consumer"].map(|protocol| cluster.join(protocol, protocol, &["t"]));
    let (writer, mut offset) = (cluster.writer(), 0);
    let _more_traffic = Background::every(Duration::from_secs(1), move || {
        writer.send("t", 0, 0.0);
        writer.flush();
        members.iter().for_each(|member| member.commit("t", &[(0, offset)]));
        offset += 1;
    });

    // The second run starts with state.
    let names: BTreeSet<String> = (0..2).flat_map(|_| functions_run(binary, cluster, &files)).collect();
    // GNU ld takes over ten minutes if the names share one statement, and two seconds like this.
    let lines: String = names.iter().map(|name| format!("*(.text.{name})\n")).collect();
    std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("layout.ld"), [HEAD, &lines, FOOT].concat())
        .unwrap();
    println!("layout.ld names {} functions.", names.len());
}

fn functions_run(binary: &str, cluster: &Cluster, files: &Scratch) -> Vec<String> {
    let daemon = Subject::start(|port, _| {
        let mut command = Command::new("valgrind");
        command
            .args(["--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"])
            .args(["--fair-sched=yes", "--show-below-main=yes"])
            .arg(format!("--callgrind-out-file={}", files.path("calls").display()))
            .args([binary, "--kafka.server", &cluster.bootstrap(), "--history.interval=15s"])
            .arg(format!("--web.listen-address=127.0.0.1:{port}"))
            .arg(format!("--state.dir={}", files.path("state").display()));
        command
    });
    while daemon.scrape().sum(POLLS) < POLLS_PER_RUN.into() {
        std::thread::sleep(CYCLE);
    }
    daemon.stop();

    // These parts of a name change with the compiler and its settings.
    let hash =
        Regex::new(r"17h[0-9a-f]{16}E.*|Cs[0-9A-Za-z]+_|\.(part|isra|constprop|cold|[0-9]).*").unwrap();
    let (calls, mut is_ours) = (std::fs::read_to_string(files.path("calls")).unwrap(), false);
    let own_name = |line: &str| {
        is_ours = line.strip_prefix("ob=").map_or(is_ours, |object| object.ends_with(binary));
        let name = line.strip_prefix("fn=").filter(|name| is_ours && !name.starts_with("0x"))?;
        Some(hash.replace_all(name, "*").into_owned())
    };
    calls.lines().filter_map(own_name).collect()
}
