mod clusters;
mod security;
mod web;

use std::fmt::Write;
use std::time::Duration;

use super::Config;
use super::keys::{self, Shape};
use crate::domain::address::Address;
use crate::settings::cluster::Granularity;
use crate::testing::{assert_generated, load};

const EXAMPLE: &str = include_str!("../../../config/offsetwatch.toml");

fn load_file(
    name: &str,
    content: impl AsRef<[u8]>,
    flags: &[&str],
    environment: &[(&str, &str)],
) -> Result<Config, String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, content).unwrap();
    let loaded = load(&[&["--config.file", path.to_str().unwrap()], flags].concat(), environment);
    loaded.map_err(|error| error.to_string().replace(path.to_str().unwrap(), name))
}

fn shown(servers: &[Address]) -> String {
    servers.iter().map(Address::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let file = "poll: {interval: 1s, config_interval: 1s}\nmetrics.granularity: topic\nlog:\n";
    let environment = [("OFFSETWATCH_POLL__INTERVAL", "2s"), ("OFFSETWATCH_POLL__CONFIG_INTERVAL", "2s")];
    let cluster = load_file("c.yml", file, &["--poll.interval=3s", "--no-offsets-log.enabled"], &environment)
        .unwrap()
        .clusters
        .pop()
        .unwrap();
    assert_eq!(
        (cluster.poll.interval, cluster.poll.config_interval),
        (Duration::from_secs(3), Duration::from_secs(2))
    );
    assert_eq!((cluster.granularity, cluster.tail_offsets_log), (Granularity::Topic, false));
}

#[test]
fn the_example_states_the_defaults_and_every_key_in_it_works() {
    let defaults = format!("{:?}", load(&[], &[]).unwrap());
    let windows = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [EXAMPLE.as_bytes(), windows.as_bytes(), &utf16] {
        assert_eq!(format!("{:?}", load_file("c.toml", saved, &[], &[]).unwrap()), defaults);
    }
    for key in keys::all().filter(|key| !key.is_under(&["config.", "server."])) {
        assert!(
            EXAMPLE.contains(&format!("{} = ", key.file_name().rsplit('.').next().unwrap())),
            "{} is missing",
            key.name
        );
    }
}

#[test]
fn an_error_names_the_key_its_place_and_the_fix() {
    let from_file = |name, content| load_file(name, content, &[], &[]).unwrap_err();
    let from_flag = |flag| load(&[flag], &[]).unwrap_err().to_string();
    let from_variable = |name, value| load(&[], &[(name, value)]).unwrap_err().to_string();
    for (message, expected) in [
        (
            from_file("c.toml", "[poll]\nintervall = '1s'"),
            "poll.intervall in c.toml is not a setting; did you mean poll.interval?",
        ),
        (from_file("c.toml", "[kafka]\ninterval = '1s'"), "did you mean poll.interval?"),
        (
            from_file("c.toml", "[poll]\ninterval = 15"),
            "poll.interval in c.toml: \"15\" is not a duration; write a number and a unit",
        ),
        (from_file("c.yaml", "poll: {interval: [1s, 2s]}"), "poll.interval in c.yaml takes one value"),
        (
            from_file("c.yaml", "poll: {max-lookups: 1, max_lookups: 2}"),
            "poll.max_lookups in c.yaml is set twice",
        ),
        (
            from_file("c.yaml", "zookeeper: {password: 007}"),
            "zookeeper.password in c.yaml: put the value in quotes",
        ),
        (from_file("c.toml", "[poll"), "config.file c.toml: TOML parse error at line 1"),
        (from_file("c.ini", ""), "must end in .toml, .yaml or .yml"),
        (
            from_flag("--metrics.granularity=all"),
            "--metrics.granularity: \"all\" is not one of partition, mixed, topic, alerts",
        ),
        (
            from_flag("--group.filter=^(?!tmp).*"),
            "--group.filter: look-ahead and look-behind are not supported; to leave names out, use group.exclude",
        ),
        (from_flag("--kafka.server=h:90920"), "--kafka.server: \"h:90920\" has no valid port"),
        (from_flag("--metrics.max-age=1s"), "make it longer than poll.interval"),
        (from_flag("--zookeeper.server=a:2181/k,b:2181/k"), "write it once, after the last server"),
        (from_flag("--zookeeper.username=u"), "set zookeeper.password-file"),
        (from_variable("OFFSETWATCH_POL__INTERVAL", "1s"), "did you mean OFFSETWATCH_POLL__INTERVAL?"),
        (from_variable("OFFSETWATCH_POLL_INTERVAL", "1s"), "did you mean OFFSETWATCH_POLL__INTERVAL?"),
    ] {
        assert!(message.contains(expected) && !message.contains('\n'), "{message}");
    }
}

#[test]
fn what_kubernetes_injects_is_ignored() {
    let injected = [
        "OFFSETWATCH_PORT",
        "OFFSETWATCH_SERVICE_HOST",
        "OFFSETWATCH_PORT_9308_TCP_ADDR",
        "OFFSETWATCH_METRICS_PORT",
    ];
    load(&[], &injected.map(|name| (name, "tcp://127.0.0.1:9308"))).unwrap();
}

#[test]
fn server_lists_are_read_as_people_write_them() {
    let servers = |flags: &[&str]| shown(&load(flags, &[]).unwrap().clusters[0].clone().kafka.servers);
    for list in ["a:9092,b:9092", "a; B\n", "a，b", " a  b, a", "PLAINTEXT://a:9092/,b"] {
        assert_eq!(servers(&["--kafka.server", list]), "a:9092 b:9092", "{list}");
    }
    assert_eq!(servers(&["--kafka.server=[::1]:1", "--kafka.server=[::2]"]), "[::1]:1 [::2]:9092");

    for flags in [
        &["--zookeeper.server=a, b:2182/kafka/one/"][..],
        &["--zookeeper.server=a", "--zookeeper.server=b:2182/kafka/one"],
    ] {
        let zookeeper = load(flags, &[]).unwrap().clusters[0].clone().zookeeper.unwrap();
        assert_eq!(
            (shown(&zookeeper.servers).as_str(), zookeeper.chroot.as_str()),
            ("a:2181 b:2182", "/kafka/one")
        );
    }
}

#[test]
fn a_password_arrives_whole_and_is_never_shown() {
    let password = r#"p$ "q\ ;=,"#;
    let config = load(
        &["--zookeeper.server=a", "--zookeeper.username=u"],
        &[("OFFSETWATCH_ZOOKEEPER__PASSWORD", password)],
    )
    .unwrap();
    assert!(!format!("{config:?}").contains("p$"));
    assert_eq!(
        config.clusters[0].clone().zookeeper.unwrap().digest.unwrap().password.reveal().unwrap(),
        password
    );
    let broken = load_file("c.toml", "[zookeeper]\npassword = \"hunter2", &[], &[]).unwrap_err();
    assert!(!broken.contains("hunter2"), "{broken}");
}

#[test]
fn the_configuration_page_lists_every_key() {
    let mut page = String::new();
    for (heading, keys) in keys::sections() {
        writeln!(page, "### {heading}\n\n| Setting | Default | Meaning |\n|---|---|---|").unwrap();
        for key in keys {
            let note = match key.shape {
                Shape::Many => ". Repeatable",
                Shape::Secret => ". File or environment only",
                Shape::One | Shape::Switch => "",
            };
            let default = key.default.map(|default| format!("`{default}`")).unwrap_or_default();
            let help = key.help.replace("__consumer_offsets", "`__consumer_offsets`");
            writeln!(page, "| `{}` | {default} | {help}{note} |", key.name).unwrap();
        }
        page.push('\n');
    }
    assert_generated("docs/configuration.md", &page);
}
