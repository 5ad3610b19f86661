//! The whole of `/metrics`, the JSON and `check` for one scene, against the files in `tests/golden`.
//! `UPDATE_GOLDEN=1` rewrites them. Users depend on what is there, so read the diff.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::support::*;

const ROUTES: [(&str, &str); 9] = [
    ("clusters", "clusters"),
    ("risks", "risks"),
    ("groups", "groups"),
    ("group-running", "group?name=golden-running"),
    ("group-rewound", "group?name=golden-rewound"),
    ("group-missing", "group?name=golden-missing"),
    ("incidents", "incidents"),
    ("partition-incidents", "partition-incidents"),
    ("hazards", "hazards"),
];

const CHECKS: [(&str, &[&str]); 5] = [
    ("check", &[]),
    ("check-json", &["--format=json"]),
    ("check-fine", &["--group=golden-running"]),
    ("check-downtime", &["--downtime=2h"]),
    ("check-downtime-json", &["--downtime=2h", "--format=json"]),
];

/// Series and JSON fields that move with the clock. A 0 or a null among them is kept.
static TIMES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(timestamp|lag|headroom|safe_downtime)_seconds$").unwrap());
/// Series that tell of the process, or of what other tests do to the cluster.
static AMOUNTS: LazyLock<Regex> = LazyLock::new(|| {
    let own = "poll_duration|tasks|request|time_lookups|offsets_log_records|history_s";
    Regex::new(&format!(r"^(process_|kafka_\w+_(size|free|capacity)_bytes|offsetwatch_({own}))")).unwrap()
});
static IN_TEXT: LazyLock<[(Regex, &str); 6]> = LazyLock::new(|| {
    [
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "<time>"),
        (r"(\(in|after) \d+[dhms]( \d+[hms])?", "$1 <span>"),
        (r"\d+[dhms]( \d+[hms])? ago", "<span> ago"),
        (r"127\.0\.0\.1:\d+", "127.0.0.1:<port>"),
        (r#"directory="[^"]+""#, r#"directory="<path>""#),
        // Which requests are needed depends on what had to be tried again.
        (r#"api="\w+""#, r#"api="<api>""#),
    ]
    .map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask))
});

#[test]
fn the_metrics_the_json_and_check_are_as_released() {
    let (cluster, scratch) = (Cluster::shared_kraft(), Scratch::new());
    let state = format!("--state.dir={}", scratch.path("state").display());
    let flags = ["--group.filter=^golden-", "--topic.filter=^golden-", &state];
    let (_member, exporter) = stage(cluster, &flags);

    compare("metrics.txt", || mask_metrics(&exporter.scrape().text));
    for (name, route) in ROUTES {
        compare(&format!("api-{name}.txt"), || {
            let (status, body) = exporter.get(&format!("/api/v1/{route}"));
            format!("GET /api/v1/{route}: {status}\n{}", mask_json(&body))
        });
    }
    let check = |(name, arguments): (&str, &[&str])| {
        compare(&format!("{name}.txt"), || {
            let mut check = offsetwatch();
            check.args(["check", "--kafka.server", &cluster.bootstrap()]).args(flags).args(arguments);
            let output = check.output().unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            let masked = if name.ends_with("json") { mask_json(&printed) } else { mask_text(&printed) };
            let command = [&["check"], arguments].concat().join(" ");
            format!("{command}: exit code {}\n{masked}", output.status.code().unwrap())
        });
    };
    // Each mostly waits between its looks.
    std::thread::scope(|scope| CHECKS.into_iter().for_each(|one| _ = scope.spawn(move || check(one))));
}

/// Every deadline is far from a threshold, so that a slow run ends as a fast one does.
fn stage(cluster: &Cluster, flags: &[&str]) -> (Subscriber, Exporter) {
    const HOUR: f64 = 3600.0;
    // A hazard: its records outlive the offsets.
    cluster.create_topic("golden-orders", 2, &["retention.ms=2592000000"]);
    cluster.create_topic("golden-clicks", 1, &["retention.ms=36000000"]);
    cluster.create_topic("golden-remade", 1, &[]);
    let writer = cluster.writer();
    for (topic, partition, count, age) in [
        ("golden-orders", 0, 2000, HOUR),
        ("golden-orders", 1, 100, HOUR),
        ("golden-clicks", 0, 10, 8.5 * HOUR),
    ] {
        (0..count).for_each(|_| writer.send(topic, partition, age));
    }
    writer.flush();

    let member = cluster.join("golden-running", "classic", &["golden-orders"]);
    member.commit("golden-orders", &[(0, 1990), (1, 100)]);
    cluster.join("golden-stopped", "classic", &["golden-clicks"]).commit("golden-clicks", &[(0, 4)]);
    cluster.commit("golden-rewound", "golden-orders", &[(0, 1900), (1, 50)]);
    let expiring = commit_request("golden-expiring", "golden-orders", &[(0, 1200), (1, 70)]);
    cluster.send_commit(2, &expiring.with_retention_time_ms(3_600_000));

    let exporter = Exporter::start(cluster, flags);
    exporter.expect(&[
        "_info g=golden-stopped state=Empty == 1",
        "_offset_expiry_info g=golden-rewound basis=exact == 1",
        "_commits_total g=golden-rewound == 0",
        "kafka_topic_partition_current_offset t=golden-remade == 0",
        "kafka_topic_size_bytes t=golden-remade == 0",
        "_unknown_partitions == absent",
    ]);
    cluster.commit("golden-rewound", "golden-orders", &[(0, 400)]);
    cluster.delete_topic("golden-remade");
    cluster.create_topic("golden-remade", 1, &[]);
    exporter.expect(&[
        "_incident_open g=golden-rewound kind=rewound == 1",
        "kafka_topic_partition_incident_timestamp_seconds kind=recreated > 0",
        "kafka_topic_retention_seconds t=golden-remade > 0",
        "_unknown_partitions == absent",
    ]);
    exporter.after_polls(3);
    (member, exporter)
}

/// Tries again on a difference, since one poll of a busy machine can lack an answer.
fn compare(name: &str, actual: impl Fn() -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name);
    let is_updating = std::env::var_os("UPDATE_GOLDEN").is_some_and(|value| value == "1");
    eventually(&format!("tests/golden/{name} (UPDATE_GOLDEN=1 rewrites it)"), || {
        if is_updating {
            std::fs::write(&path, actual()).unwrap();
        }
        let (expected, found) = (std::fs::read_to_string(&path).unwrap(), actual());
        if expected == found { Ok(()) } else { Err(difference(&expected, &found)) }
    });
}

/// What lies between the lines that both start and end with.
fn difference(expected: &str, found: &str) -> String {
    let [expected, found] = [expected, found].map(|text| text.lines().collect::<Vec<_>>());
    let head = expected.iter().zip(&found).take_while(|(a, b)| a == b).count();
    let (expected, found) = (&expected[head..], &found[head..]);
    let tail = expected.iter().rev().zip(found.iter().rev()).take_while(|(a, b)| a == b).count();
    let marked = |sign: &str, lines: &[&str]| lines[..lines.len() - tail].join(&format!("\n{sign}"));
    format!("from line {}:\n-{}\n+{}", head + 1, marked("-", expected), marked("+", found))
}

fn mask_text(text: &str) -> String {
    IN_TEXT.iter().fold(text.into(), |text, (pattern, mask)| pattern.replace_all(&text, *mask).into())
}

fn mask_metrics(page: &str) -> String {
    let mask = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        match series.split(['{', ' ']).next().unwrap() {
            name if AMOUNTS.is_match(name) => format!("{series} <amount>\n"),
            name if TIMES.is_match(name) && value != "0" => format!("{series} <time>\n"),
            _ => format!("{line}\n"),
        }
    };
    let mut lines: Vec<String> = mask_text(page).lines().map(mask).collect();
    lines.dedup();
    lines.concat()
}

fn mask_json(text: &str) -> String {
    fn mask(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(mask),
            Value::Object(fields) => {
                for (name, field) in fields {
                    if TIMES.is_match(name) && field.as_f64().is_some_and(|time| time != 0.0) {
                        *field = "<time>".into();
                    }
                    mask(field);
                }
            }
            _ => {}
        }
    }
    let mut value = serde_json::from_str(text).unwrap();
    mask(&mut value);
    mask_text(&format!("{value:#}\n"))
}
