//! Commands with all that they need in a fresh shell on another machine.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::parts::copyable;
use super::view::Cluster;
use super::visit::Visit;
use crate::domain::names::{GroupKey, Storage};
use crate::domain::spelled::Spelled;
use crate::settings::tools::ToolAccess;
use crate::verdict::raise::addresses;
use crate::words::quoted;

const PROPERTIES: &str = "client.properties";
const PASSWORD: &str = "offsetwatch.password";
const CERTIFICATE: &str = "offsetwatch-client.pem";

/// As a verdict would give it: without a way to the daemon or the brokers.
pub fn bare(cluster: Cluster<'_>, name: &str, options: &str) -> String {
    let cluster = cluster.name.map(|name| format!(" --cluster={}", quoted(name))).unwrap_or_default();
    format!("offsetwatch {name}{options}{cluster}")
}

pub fn for_group(cluster: Cluster<'_>, name: &str, group: &GroupKey, options: &str) -> String {
    bare(cluster, name, &format!(" --group={}{options}", quoted(&group.name)))
}

/// The commands, one a line, completed. `group` is the one that they are about, if there is one.
pub fn block(visit: &Visit, cluster: Cluster<'_>, group: Option<&GroupKey>, commands: &[&str]) -> Markup {
    let mut files = BTreeSet::new();
    let lines: Vec<Markup> =
        commands.iter().map(|bare| complete(visit, cluster, group, bare, &mut files)).collect();
    html! {
        (copyable("the command", html! { @for (index, line) in lines.iter().enumerate() { @if index > 0 { "\n" } (line) } }))
        @if !files.is_empty() {
            p.hint { "It reads your own credentials from the current directory: " (Vec::from_iter(files).join(", ")) "." }
        }
    }
}

fn complete(
    visit: &Visit,
    cluster: Cluster<'_>,
    group: Option<&GroupKey>,
    bare: &str,
    files: &mut BTreeSet<&str>,
) -> Markup {
    let tools = visit.settings(cluster).map(ToolAccess::from).unwrap_or_default();
    let name = bare.strip_prefix("offsetwatch ").and_then(|rest| rest.split(' ').next());
    let (asks_kafka, asks_daemon) = match name {
        None => (false, false),
        Some("doctor") => (true, false),
        Some("hold" | "release" | "restore") => (true, true),
        Some(_) => (false, true),
    };
    let mut flags = Vec::new();
    if asks_kafka {
        flags.push(format!("--kafka.server={}", addresses(&tools.bootstrap)));
        flags.extend(tools.is_secured.then(|| format!("--kafka.properties={PROPERTIES}")));
        // Without it, the command would know no cluster by the name that it is given.
        flags.extend(cluster.name.map(|name| format!("--cluster.name={}", quoted(name))));
        let is_in_zookeeper = group.is_some_and(|key| key.storage == Storage::Zookeeper);
        let zookeeper = tools.zookeeper.as_deref().filter(|_| is_in_zookeeper || name == Some("doctor"));
        flags.extend(zookeeper.map(|servers| format!("--zookeeper.server={}", addresses(servers))));
        let chosen = group.filter(|_| name == Some("restore") && tools.zookeeper.is_some());
        flags.extend(chosen.map(|key| format!("--storage={}", key.storage.as_str())));
    }
    if tools.is_secured && (asks_kafka || (name.is_none() && bare.contains(PROPERTIES))) {
        files.insert(PROPERTIES);
    }
    if let Some(user) = visit.client.user.as_deref().filter(|_| asks_daemon) {
        flags.push(format!("--daemon.username={} --daemon.password-file={PASSWORD}", quoted(user)));
        files.insert(PASSWORD);
    }
    if asks_daemon && visit.client.needs_certificate {
        flags.push(format!("--daemon.cert-file={CERTIFICATE}"));
        files.insert(CERTIFICATE);
    }
    html! {
        (unbroken(bare))
        span.access {
            @for flag in flags { " " (unbroken(&flag)) }
            @if asks_daemon { " " span.word { "--url=" span.url { (addresses(&visit.url)) } } }
        }
    }
}

/// A browser would otherwise end a line in the middle of a flag.
fn unbroken(text: &str) -> Markup {
    html! { @for (index, part) in text.split(" --").enumerate() { @if index > 0 { " " } span.word { @if index > 0 { "--" } (part) } } }
}
