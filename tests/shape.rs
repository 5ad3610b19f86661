//! The shape of `src/`: which file may use which, and where there is no I/O.
//!
//! It reads text and resolves no names, so a name counts as coming from the file that its path
//! spells, also if that file only re-exports it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// A folder may use those in its own row and in the rows before it.
const ORDER: &[&[&str]] = &[
    &["domain"],
    &["words", "settings"],
    &["store"],
    &["assess"],
    &["verdict"],
    EDGE,
    &["repair"],
    &["engine"],
    &["metrics"],
    &["web", "cli", "otlp"],
    &["app"],
    &["main"],
];
/// These face the outside and know nothing of the core, but for the exceptions.
const EDGE: &[&str] = &["state", "history", "tls", "kafka", "zookeeper", "poll", "config"];
const CORE: &[&str] = &["store", "assess", "verdict"];
const EXCEPTIONS: &[(&str, &str)] = &[("state", "store"), ("history", "store"), ("config", "verdict")];

/// A simulation drives these, so they have no I/O and no clock.
const PURE: &[&str] = &["store", "assess", "verdict", "repair", "engine"];
const IMPURE: &[&str] = &["std::fs", "std::net", "SystemTime::now", "Instant::now", "tokio"];

/// The code that changes a cluster, and the only code that may lead to it.
const WRITERS: &[&str] = &["kafka::write", "zookeeper::write"];
const MAY_WRITE: &[&str] = &["kafka::write", "zookeeper::write", "app::writes"];
/// None of these may lead to a writer, by however many steps.
const READERS: &[&str] =
    &["poll", "kafka::wire", "kafka::offsets_log", "kafka::examine", "engine", "web", "metrics"];
/// What a writer is made of.
const WRITING: &[&str] = &["OffsetCommitRequest", "JoinGroupRequest", "FindCoordinatorRequest", "CreateMode"];

macro_rules! pattern {
    ($name:ident = $text:expr) => {
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).unwrap());
    };
}

// Comments, strings and characters.
pattern!(PROSE = r##"(?s)//[^\n]*|/\*.*?\*/|\bb?r#".*?"#|\bb?r"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'"##);
// rustfmt leaves the closing brace of a top-level block alone at the start of its line.
pattern!(TEST_BLOCK = r"(?ms)^#\[cfg\(test\)\]\s*(?:pub\S* )?mod \w+ \{$.*?^\}");
pattern!(VISIBILITY = r"\bpub\([^)]*\)");
pattern!(USE = r"\b(pub\s+)?use\s+([^;]+);");
pattern!(GROUP = r"([\w:]*)\{([^{}]*)\}");
pattern!(PATH = r"\w+(?:::\w+)+");

struct File {
    /// As `kafka::wire`.
    module: String,
    /// Every path in the code, from the crate's root if it is one of ours.
    paths: BTreeSet<String>,
    has_glob_export: bool,
}

/// By their names under `src/`.
type Files = BTreeMap<String, File>;

static SOURCES: LazyLock<Files> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut pending, mut texts) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        if let Ok(entries) = path.read_dir() {
            pending.extend(entries.map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
            texts.push((name, std::fs::read_to_string(path).unwrap()));
        }
    }
    assert!(!texts.is_empty());
    parse(&texts)
});

fn is_test_code(module: &str) -> bool {
    matches!(folder(module), "simulation" | "testing")
        || module.split("::").any(|part| matches!(part, "tests" | "fuzz"))
}

fn folder(path: &str) -> &str {
    path.split("::").next().unwrap()
}

fn parse(texts: &[(impl AsRef<str>, impl AsRef<str>)]) -> Files {
    let module_of = |name: &str| name.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::");
    let modules: BTreeSet<_> = texts.iter().map(|(name, _)| module_of(name.as_ref())).collect();
    let file = |module: String, text: &str| {
        let code = PROSE.replace_all(text, " ");
        let code = TEST_BLOCK.replace_all(&code, "");
        let code = VISIBILITY.replace_all(&code, "pub");
        let (uses, rest): (Vec<_>, _) = (USE.captures_iter(&code).collect(), USE.replace_all(&code, ""));
        let inline = PATH.find_iter(&rest).map(|path| path.as_str().to_owned());
        let paths = uses.iter().flat_map(|found| leaves(&found[2])).chain(inline);
        File {
            paths: paths.map(|path| from_root(&path, &module, &modules)).collect(),
            has_glob_export: uses.iter().any(|found| found.get(1).is_some() && found[2].contains('*')),
            module,
        }
    };
    texts
        .iter()
        .map(|(name, text)| (name.as_ref().to_owned(), file(module_of(name.as_ref()), text.as_ref())))
        .filter(|(_, file)| !is_test_code(&file.module))
        .collect()
}

/// `a::{b, c::{d as e}}` is `a::b` and `a::c::d`.
fn leaves(tree: &str) -> Vec<String> {
    let items = |list: &str| -> Vec<String> {
        list.split(',').filter_map(|item| item.split_whitespace().next()).map(Into::into).collect()
    };
    let mut tree = tree.to_owned();
    while let Some(group) = GROUP.captures(&tree) {
        let spread: Vec<_> = items(&group[2]).iter().map(|item| format!("{}{item}", &group[1])).collect();
        tree = tree.replacen(&group[0], &spread.join(","), 1);
    }
    items(&tree)
}

fn from_root(path: &str, module: &str, modules: &BTreeSet<String>) -> String {
    let is_relative =
        matches!(folder(path), "self" | "super") || modules.contains(&format!("{module}::{}", folder(path)));
    let mut parts: Vec<_> = module.split("::").filter(|_| is_relative).collect();
    for part in path.split("::") {
        match part {
            "crate" | "self" => {}
            "super" => _ = parts.pop(),
            name => parts.push(name),
        }
    }
    let is_ours = is_relative || folder(path) == "crate";
    format!("{}{}", if is_ours { "" } else { "::" }, parts.join("::"))
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The other files that each file names.
fn imports(files: &Files) -> BTreeMap<&str, BTreeSet<&str>> {
    let home = |path: &String| {
        let around = files.iter().filter(|(_, file)| is_within(path, &file.module));
        around.max_by_key(|(_, file)| file.module.len()).map(|(name, _)| name.as_str())
    };
    let used =
        |name: &str, file: &File| file.paths.iter().filter_map(home).filter(|to| *to != name).collect();
    files.iter().map(|(name, file)| (name.as_str(), used(name, file))).collect()
}

fn glob_exports(files: &Files) -> Vec<String> {
    files.iter().filter(|(_, file)| file.has_glob_export).map(|(name, _)| name.clone()).collect()
}

/// The shortest circle through each file that is in one.
fn circles(files: &Files) -> Vec<String> {
    let imports = imports(files);
    let through = |start: &str| {
        let (mut trails, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
        while let Some(mut trail) = trails.pop_front() {
            let next = &imports[trail[trail.len() - 1]];
            if next.contains(start) {
                // So that a circle reads the same from each of its files.
                let first = (0..trail.len()).min_by_key(|at| trail[*at])?;
                trail.rotate_left(first);
                return Some(format!("{} -> {}", trail.join(" -> "), trail[0]));
            }
            trails.extend(next.iter().filter(|to| seen.insert(**to)).map(|to| [&trail[..], &[to]].concat()));
        }
        None
    };
    imports.keys().copied().filter_map(through).collect::<BTreeSet<_>>().into_iter().collect()
}

fn upward_imports(files: &Files) -> Vec<String> {
    let row = |folder: &str| ORDER.iter().position(|row| row.contains(&folder));
    let mut found = Vec::new();
    for (name, used) in imports(files) {
        let own = folder(&files[name].module);
        if row(own).is_none() {
            found.push(format!("{name}: {own} has no place in ORDER"));
            continue;
        }
        for other in used {
            let theirs = folder(&files[other].module);
            let is_barred =
                EDGE.contains(&own) && CORE.contains(&theirs) && !EXCEPTIONS.contains(&(own, theirs));
            if is_barred || row(theirs) > row(own) {
                found.push(format!("{name} uses {other}"));
            }
        }
    }
    found
}

fn impurities(files: &Files) -> Vec<String> {
    let mut found = Vec::new();
    for (name, file) in files.iter().filter(|(_, file)| PURE.contains(&folder(&file.module))) {
        let uses =
            |what: &&&str| file.paths.iter().any(|path| format!("{path}::").contains(&format!("::{what}::")));
        found.extend(IMPURE.iter().filter(uses).map(|what| format!("{name} uses {what}")));
    }
    found
}

fn ways_to_write(files: &Files) -> Vec<String> {
    let is_in =
        |name: &str, modules: &[&str]| modules.iter().any(|module| is_within(&files[name].module, module));
    let (imports, mut found) = (imports(files), Vec::new());
    for (name, file) in files.iter().filter(|(name, _)| !is_in(name, WRITERS)) {
        let uses = |what: &&&str| file.paths.iter().any(|path| path.split("::").any(|part| part == **what));
        found.extend(WRITING.iter().filter(uses).map(|what| format!("{name} uses {what}")));
        let mut reached = if is_in(name, MAY_WRITE) { Vec::new() } else { Vec::from_iter(&imports[&**name]) };
        let mut followed = 0;
        while let Some(next) = reached.get(followed).filter(|_| is_in(name, READERS)) {
            let new: Vec<_> = imports[**next].iter().filter(|other| !reached.contains(other)).collect();
            (reached, followed) = ([reached, new].concat(), followed + 1);
        }
        let writer = reached.into_iter().find(|other| is_in(other, WRITERS));
        found.extend(writer.map(|writer| format!("{name} leads to {writer}")));
    }
    found
}

#[track_caller]
fn assert_none(found: Vec<String>, fix: &str) {
    assert!(found.is_empty(), "{fix}:\n  {}", found.join("\n  "));
}

#[test]
fn nothing_is_re_exported_by_glob() {
    assert_none(glob_exports(&SOURCES), "import each name from where it is defined");
}

#[test]
fn no_files_import_each_other() {
    assert_none(circles(&SOURCES), "move what they share to a file of its own");
}

#[test]
fn no_folder_uses_one_above_it() {
    assert_none(upward_imports(&SOURCES), "move what is used further down");
}

#[test]
fn the_core_has_no_io_and_no_clock() {
    assert_none(impurities(&SOURCES), "hand it in from outside");
}

#[test]
fn nothing_that_polls_can_write() {
    assert_none(ways_to_write(&SOURCES), "write through app::writes alone");
    let files = parse(&[
        ("app/mod.rs", "mod writes;\nfn f() { writes::run() }"),
        ("app/serve.rs", "use crate::kafka::write::Commit;"),
        ("app/writes.rs", "use crate::kafka::write::Commit;"),
        ("kafka/write.rs", "use kafka_protocol::messages::OffsetCommitRequest;"),
        ("poll/mod.rs", "fn f() { OffsetCommitRequest::default() }"),
        ("web/mod.rs", "use crate::app::run;"),
    ]);
    assert_eq!(
        ways_to_write(&files),
        [
            "app/serve.rs leads to kafka/write.rs",
            "poll/mod.rs uses OffsetCommitRequest",
            "web/mod.rs leads to kafka/write.rs"
        ]
    );
}

#[test]
fn each_rule_finds_its_fault_and_spares_tests_and_prose() {
    let files = parse(&[
        ("app/mod.rs", "use crate::store::Table;"),
        ("config/mod.rs", "use crate::{store, verdict};"),
        ("novel.rs", ""),
        ("store/mod.rs", "mod table;\npub(crate) use table::*;"),
        ("store/table.rs", "use std::{fmt, fs::{self as disk}};\nfn f(_: super::Row) { Instant::now() }"),
        ("store/tests.rs", "use crate::app;"),
        ("verdict/kind.rs", "fn f() { ('\"', crate::app::run(), \"tokio::spawn\") } // std::net"),
        ("verdict/mod.rs", "#[cfg(test)]\nmod tests {\n    use {crate::app, tokio};\n}\n"),
    ]);
    assert_eq!(glob_exports(&files), ["store/mod.rs"]);
    assert_eq!(circles(&files), ["store/mod.rs -> store/table.rs -> store/mod.rs"]);
    assert_eq!(
        upward_imports(&files),
        [
            "config/mod.rs uses store/mod.rs",
            "novel.rs: novel has no place in ORDER",
            "verdict/kind.rs uses app/mod.rs"
        ]
    );
    assert_eq!(impurities(&files), ["store/table.rs uses std::fs", "store/table.rs uses Instant::now"]);
}
