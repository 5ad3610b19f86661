//! Java, with a release of Kafka on its class path.

use std::fs::File;
use std::path::Path;
use std::process::Command;

fn jars(version: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/kafka-jars");
    let output = Command::new(script).arg(version).output().unwrap();
    assert!(output.status.success(), "no Kafka {version}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// A JVM with the jars of a Kafka release, tuned to start quickly.
pub fn java(version: &str) -> Command {
    let (jars, mut command) = (jars(version), Command::new("java"));
    let archive = format!("{jars}.jsa");
    if Path::new(&archive).exists() {
        command.args([&format!("-XX:SharedArchiveFile={archive}"), "-Xlog:disable"]);
    }
    command.args([
        "-Xmx512m",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-XX:-UsePerfData",
        "-cp",
        &format!("{jars}/*"),
    ]);
    command.args([
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-BytecodeVerificationRemote",
        "-Djava.net.preferIPv4Stack=true",
    ]);
    command
        .args(["--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/java.nio=ALL-UNNAMED"]);
    command.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    command.arg(concat!(
        "-Dlog4j.configuration=file:",
        env!("CARGO_MANIFEST_DIR"),
        "/tests/e2e/java/log4j.properties"
    ));
    command
}

/// The first of these on a machine lists the classes that it loads. `scripts/needs/brokers.sh` then archives them.
pub fn java_noting_classes(version: &str) -> Command {
    let (list, mut command) = (format!("{}.classes", jars(version)), java(version));
    if File::create_new(&list).is_ok() {
        command.arg(format!("-XX:DumpLoadedClassList={list}"));
    }
    command
}
