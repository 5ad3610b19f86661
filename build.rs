//! Links a release build with `layout.ld`, which keeps together the code that a daemon runs.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=layout.ld");
    let is = |name, value: &str| var(name).unwrap_or_default() == value;
    // The linkers that Rust uses by itself take such a script. mold and gold do not.
    let has_usual_linker = is("CARGO_ENCODED_RUSTFLAGS", "") && is("RUSTC_LINKER", "");
    if is("PROFILE", "release") && is("CARGO_CFG_TARGET_OS", "linux") && has_usual_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
