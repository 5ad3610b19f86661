//! What offsetwatch costs, on real brokers. Run with `scripts/bench`; `docs/scale.md` has the method.

mod hold;
mod layout;
mod load;
mod measure;
mod peers;
mod prometheus;
mod soak;
mod start;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;
mod tail;

use load::Load;

fn main() {
    // Cargo adds `--bench`.
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["peers", ref binaries @ ..] => peers::compare(1, binaries),
        ["scale", times] => peers::compare(times.parse().expect("a whole number"), &[]),
        ["prometheus", ref binaries @ ..] => prometheus::compare(binaries),
        ["tail"] => tail::run(),
        ["hold"] => hold::run(),
        ["soak"] => soak::run(),
        ["layout"] => layout::write(env!("CARGO_BIN_EXE_offsetwatch")),
        ["layout", binary] => layout::write(binary),
        ["load"] => {
            let load = Load::stage(1);
            for (state, is_busy) in [("at rest", false), ("busy", true)] {
                let _traffic = is_busy.then(|| load.traffic());
                println!(
                    "The reference load is {state} at {}. Press Enter to go on.",
                    load.cluster.bootstrap()
                );
                std::io::stdin().read_line(&mut String::new()).unwrap();
            }
        }
        _ => {
            eprintln!(
                "usage: scripts/bench peers [NAME=BINARY...] | prometheus [NAME=BINARY...] | scale TIMES | tail | hold | soak | layout [BINARY] | load"
            );
            std::process::exit(2);
        }
    }
}
