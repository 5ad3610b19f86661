//! Every kind of verdict on one real cluster. The series, the alert, `check`, the page and the JSON must
//! say the same of each, and the released rules must still work.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::runbook::{self, Terminal};
use super::servers::Prometheus;
use super::shipped;
use crate::support::*;

on_versions! {
    every_view_gives_the_same_verdicts:
    on_4_4(KRAFT, &[]);
    on_3_9(ZOOKEEPER_MODE, &[]),
    // Its records have no age, and its offsets expire whatever the members subscribe to.
    // A rebalance ends there with the members' sessions.
    on_0_9("0.9.0.1", &["retention", "unsubscribed", "unsettled"]),
}

const RELEASED_RULES: &str = "tests/fixtures/rules-released.yml";
/// How long a minute of a rule's wait lasts.
const MINUTE: Duration = Duration::from_millis(400);
const SETTINGS: &str = "
    groups = [{match = 'storm', thresholds = {commit_storm_rate = 0.5}}, {stall_after = '3s', team = 'night'}]
    thresholds = {rewind_page_offsets = 10, rewind_page_seconds = '1h'}";

const PROTECTION: &str = "{match = 'guarded', protect = true, thresholds = {protect_page_seconds = 0}},";

/// Each group of the first daemon, and the exit code of a `check` that asks for it alone.
const GROUPS: [(&str, i32); 16] = [
    ("healthy", 0),
    ("ahead", 2),
    ("rewound", 1),
    ("nudged", 0),
    ("due-in-an-hour", 2),
    ("due-in-two-days", 1),
    ("moved-on", 0),
    ("slow", 2),
    ("stuck", 2),
    ("gone", 1),
    ("partial", 1),
    ("cut-off", 2),
    ("storm", 0),
    ("restless", 0),
    ("kept", 0),
    ("guarded", 2),
];

/// As `kind severity subject`. There may be more.
const STAGED: [&str; 21] = [
    "held notice kept t",
    "unprotected critical guarded",
    "incident critical ahead t",
    "incident warning rewound t",
    "incident notice nudged t",
    "expiry critical due-in-an-hour t",
    "expiry warning due-in-two-days t",
    "unsubscribed warning moved-on kept",
    "retention critical slow aged",
    "stalled critical stuck t",
    "stopped warning gone t",
    "uncommitted warning partial wide",
    "unreadable unknown cut-off lonely",
    "commit_storm warning storm",
    "unsettled warning restless",
    "offline critical",
    "under_min_isr critical",
    "log_truncated warning cut",
    "hazard warning offsets_expire_before_records",
    "groups_dropped warning",
    "partly_blind warning log_offsets",
];
const STAGED_WITHOUT_THE_TAIL: [&str; 1] = ["deadline_uncertain warning idle apart"];
const STAGED_LAST: [&str; 4] =
    ["blind critical", "offline unknown", "stalled critical stuck t", "expiry critical due-in-an-hour t"];

/// A kind's alerts, as `(kind, severities, name, the alert's severity)`. The rest go to `KafkaRisk`.
const ALERTS: [(&str, &str, &str, &str); 15] = [
    ("incident", "critical", "KafkaConsumerLostPlace", "critical"),
    ("expiry", "critical", "KafkaOffsetsExpiryImminent", "critical"),
    ("expiry", "critical warning", "KafkaOffsetsExpiring", "warning"),
    ("deadline_uncertain", "warning", "KafkaOffsetsDeadlineUncertain", "warning"),
    ("unsubscribed", "warning", "KafkaOffsetsUnsubscribed", "warning"),
    ("retention", "critical", "KafkaRetentionOvertaking", "critical"),
    ("stalled", "critical", "KafkaConsumerStalled", "critical"),
    ("commit_storm", "warning", "KafkaCommitStorm", "warning"),
    ("offline", "critical", "KafkaPartitionsOffline", "critical"),
    ("under_min_isr", "critical", "KafkaPartitionsUnderMinIsr", "critical"),
    ("log_truncated", "warning", "KafkaLogTruncated", "warning"),
    ("hazard", "warning", "KafkaConfigHazard", "warning"),
    ("blind", "critical", "OffsetwatchBlind", "critical"),
    ("partly_blind", "warning", "OffsetwatchPartlyBlind", "warning"),
    ("groups_dropped", "warning", "OffsetwatchGroupsDropped", "warning"),
];

#[test]
fn every_kind_is_staged() {
    let source = shipped::read("src/verdict/kinds/mod.rs");
    let list = source.split_once("register! {").unwrap().1.split_once('}').unwrap().0;
    let staged = [&STAGED[..], &STAGED_WITHOUT_THE_TAIL, &STAGED_LAST].concat();
    assert_eq!(
        staged.into_iter().map(first_word).collect::<BTreeSet<_>>(),
        list.split_whitespace().map(|kind| kind.trim_end_matches(',')).collect()
    );
}

fn every_view_gives_the_same_verdicts(version: &'static str, impossible: &[&str]) {
    let settings = [
        "offsets.retention.minutes=10080",
        "offsets.topic.num.partitions=1",
        "unclean.leader.election.enable=true",
        "unclean.leader.election.interval.ms=1000",
    ];
    let cluster = &Cluster::start(version, 2, &settings);
    create_topics(cluster);
    // The cap leaves out the healthy group, which has no verdict to lose.
    let cap = format!("--metrics.max-groups={}", GROUPS.len() - 1);
    let full = Daemon::start(cluster, "full", &["--group.exclude=^idle$", &cap]);
    cut_a_log_and_leave_a_broker_down(cluster, &full.exporter);
    let _running = stage_groups(cluster, &full.exporter);
    // A deadline is uncertain only without __consumer_offsets, which a commit storm is seen in.
    let tailless = Daemon::start(
        cluster,
        "tailless",
        &["--no-offsets-log.enabled", "--group.filter=^idle$", "--topic.filter=^apart$"],
    );
    let exporters = [&full.exporter, &tailless.exporter];
    let [new, released] =
        [shipped::RULES, RELEASED_RULES].map(|rules| Prometheus::with_rules(rules, MINUTE, &exporters, None));

    let mut staged: Vec<&str> =
        STAGED.into_iter().filter(|verdict| !impossible.contains(&first_word(verdict))).collect();
    // An old broker forgets a group's protocol with its last member, which leaves it like an `assign()` client.
    if !cluster.at_least([0, 10]) {
        staged.retain(|verdict| first_word(verdict) != "uncommitted");
        staged.push("uncommitted notice partial wide");
    }
    let verdicts = full.agrees(&staged, &new, 2);
    tailless.agrees(&STAGED_WITHOUT_THE_TAIL, &new, 1);
    std::thread::scope(|scope| {
        for (group, code) in GROUPS {
            let is_impossible = |verdict: &&str| {
                impossible.contains(&first_word(verdict)) && verdict.split(' ').nth(2) == Some(group)
            };
            if !STAGED.iter().any(is_impossible) {
                let (full, verdicts) = (&full, &verdicts);
                let code = if group == "partial" && !cluster.at_least([0, 10]) { 0 } else { code };
                scope.spawn(move || full.agrees_on(group, verdicts, code));
            }
        }
    });
    // The released thresholds are part of the rules, and this storm is under theirs.
    let is_due = |kind: &str| !["blind", "commit_storm"].contains(&kind) && !impossible.contains(&kind);
    let due: Vec<&str> = ALERTS.iter().filter(|(kind, ..)| is_due(kind)).map(|alert| alert.2).collect();
    fire_alike(&released, &new, &due, &[]);

    // Kafka's tools do not talk to older brokers.
    if cluster.at_least([0, 11]) {
        let commands = runbook::section("docs/runbooks/consumers.md#uncommitted");
        let fix = commands.split("```sh\n").last().unwrap().split_once("```").unwrap().0;
        Terminal::new(cluster).paste(fix, "partial", "wide");
        let scrape = full.exporter.expect(&[
            "kafka_risk kind=uncommitted == absent",
            "_current_offset g=partial p=4 == 0",
            "_current_offset g=partial p=5 == 0",
        ]);
        scrape.assert(&["_current_offset_sum g=partial == 40", "_incident_open g=partial == absent"]);
    }

    cluster.kill_broker(0);
    full.agrees(&STAGED_LAST, &new, 2);
    tailless.agrees(&["blind critical"], &new, 3);
    // In an outage the released rules add that ticket for every running group. The new ones leave it to the page.
    let pages = ["OffsetwatchBlind", "KafkaConsumerStalled", "KafkaPartitionsOffline"];
    fire_alike(&released, &new, &pages, &["KafkaOffsetsDeadlineUncertain"]);
    [new, released].iter().for_each(Prometheus::assert_that_no_rule_failed);
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap()
}

fn create_topics(cluster: &Cluster) {
    // An old broker tells no defaults.
    let week = ["retention.ms=604800000"];
    cluster.create_topic("t", 1, &week);
    cluster.create_topic("apart", 1, &week);
    cluster.create_topic("wide", 6, &week);
    cluster.create_topic("kept", 1, &["retention.ms=2592000000"]);
    cluster.create_topic("aged", 1, &["retention.ms=36000000"]);
    cluster.create_topic_on("lonely", &[&[1]], &week);
    cluster.create_topic_on("cut", &[&[1, 0]], &[]);
    cluster.create_topic_on("strict", &[&[0, 1]], &["min.insync.replicas=2"]);
    let writer = cluster.writer();
    (0..10).for_each(|_| writer.send("aged", 0, 9.0 * 3600.0));
    (0..6).for_each(|partition| writer.write("wide", partition, 10));
    ["t", "apart", "kept", "lonely"].iter().for_each(|topic| writer.write(topic, 0, 100));
    // An old follower restarts at the high watermark that it knew, which comes with the next record.
    (0..2).for_each(|_| writer.write("cut", 0, 50));
    (0..2).for_each(|_| cluster.commit("idle", "apart", &[(0, 100)]));
}

fn cut_a_log_and_leave_a_broker_down(cluster: &Cluster, exporter: &Exporter) {
    exporter.expect(&["kafka_topic_partition_in_sync_replica t=cut == 2"]);
    cluster.stop_broker(0);
    exporter.expect(&["kafka_topic_partition_in_sync_replica t=cut == 1"]);
    cluster.writer().write("cut", 0, 100);
    exporter.expect(&["kafka_topic_partition_current_offset t=cut == 200"]);
    cluster.kill_broker(1);
    cluster.start_broker(0);
    exporter.expect(&[
        "kafka_topic_partition_incident_timestamp_seconds t=cut kind=truncated > 0",
        "offsetwatch_source_up source=offsets_log == 1",
    ]);
}

/// Gives what has to go on running.
fn stage_groups<'a>(cluster: &'a Cluster, exporter: &Exporter) -> (Vec<RawMember<'a>>, Background) {
    let member = |group, topic, offsets: &[(i32, i64)]| {
        let member = RawMember::join(
            cluster,
            group,
            "consumer",
            &subscription(topic),
            &assignment(topic, offsets.len()),
        );
        member.commit_offsets(topic, offsets, -1);
        member
    };
    let moved_on = member("moved-on", "t", &[(0, 100)]);
    moved_on.commit_offsets("kept", &[(0, 100)], -1);
    let restless = member("restless", "t", &[(0, 100)]);
    restless.start_rebalance();
    let mut members =
        vec![member("healthy", "t", &[(0, 100)]), member("stuck", "t", &[(0, 10)]), moved_on, restless];
    // Without the tail, an old broker shows only the groups that run. Their offsets expire all the same.
    members.extend((!cluster.at_least([0, 11])).then(|| member("idle", "apart", &[(0, 100)])));
    let leaving =
        [member("gone", "t", &[(0, 10)]), member("partial", "wide", &[(0, 10), (1, 10), (2, 10), (3, 10)])];
    for (group, hours) in
        [("due-in-an-hour", 1), ("due-in-two-days", 48), ("guarded", 100), ("kept", 24 * 3650)]
    {
        let request = commit_request(group, "t", &[(0, 100)]);
        cluster.send_commit(2, &request.with_retention_time_ms(hours * 3_600_000));
    }
    cluster.commit("slow", "aged", &[(0, 4)]);
    cluster.commit("cut-off", "lonely", &[(0, 100)]);
    for group in ["ahead", "rewound", "nudged", "storm"] {
        cluster.commit(group, "t", &[(0, 100)]);
    }
    exporter.after_polls(3);
    leaving.into_iter().for_each(RawMember::leave);
    for (group, offset) in [("ahead", 500), ("rewound", 50), ("nudged", 95)] {
        cluster.commit(group, "t", &[(0, offset)]);
    }
    let (broker, again) = (cluster.address(0), commit_request("storm", "t", &[(0, 100)]));
    (members, Background::every(Duration::from_millis(50), move || _ = call(&broker, 2, &again)))
}

/// What one view says of one verdict.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Said {
    /// For an alert, its name, and then any `kind` label.
    kind: String,
    severity: String,
    subject: String,
    /// With its command.
    action: String,
}

type View = BTreeSet<Said>;

fn joined<'a>(words: impl IntoIterator<Item = Option<&'a str>>) -> String {
    words.into_iter().flatten().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Said {
    /// From JSON fields or labels.
    fn of<'a>(field: impl Fn(&str) -> Option<&'a str>) -> Self {
        Self {
            kind: joined(["alertname", "kind"].map(&field)),
            severity: field("severity").unwrap().into(),
            subject: joined(["group", "consumergroup", "topic", "check", "source"].map(&field)),
            action: joined(["action", "command"].map(&field)),
        }
    }

    fn is_pressing(&self) -> bool {
        ["critical", "warning"].contains(&&*self.severity)
    }

    fn alerts(&self) -> Vec<Self> {
        let alert = |kind: String, severity: &str| Self { kind, severity: severity.into(), ..self.clone() };
        let own: Vec<Self> = (ALERTS.iter())
            .filter(|(kind, severities, ..)| *kind == self.kind && severities.contains(&self.severity))
            .map(|(.., name, severity)| alert((*name).into(), severity))
            .collect();
        match own.is_empty() && self.is_pressing() {
            true => vec![alert(format!("KafkaRisk {}", self.kind), &self.severity)],
            false => own,
        }
    }
}

fn from_json(risks: &[Value]) -> View {
    risks.iter().map(|risk| Said::of(|name| risk[name].as_str())).collect()
}

/// Only a pressing verdict has its words in a series.
fn from_series(scrape: &Scrape) -> View {
    let words = scrape.select("kafka_risk_info");
    let said = |labels: &Labels| {
        let is_its_own = |info: &&Labels| {
            ["kind", "consumergroup", "topic", "check", "source"]
                .iter()
                .all(|key| info.get(*key) == labels.get(*key))
        };
        let info = words.iter().map(|(info, _)| *info).find(is_its_own);
        Said::of(|name| labels.get(name).or_else(|| info?.get(name)).map(String::as_str))
    };
    scrape.select("kafka_risk").into_iter().map(|(labels, _)| said(labels)).collect()
}

/// A card has the next step of all its verdicts, so each of `expected` only has to be among those.
fn from_page(page: &str, expected: &View) -> View {
    let (verdict, markup) =
        (Regex::new(r#"data-verdict="(\w+) (\w+) ?(.*?)""#).unwrap(), Regex::new("<[^>]*>").unwrap());
    // The page has a button for the one, and has done the other.
    let asides = Regex::new(r"say so with .*\. If not|, given the daemon's --url or --state.dir").unwrap();
    let of_card = |card: &str| {
        let text = markup.replace_all(card, " ").replace("&quot;", "\"").replace("&amp;", "&");
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let said = |found: regex::Captures| {
            let said = Said {
                kind: found[1].into(),
                severity: found[2].into(),
                subject: found[3].into(),
                action: String::new(),
            };
            let own = expected.iter().find(|one| (&one.kind, &one.subject) == (&said.kind, &said.subject));
            let is_shown = |own: &&Said| {
                let (action, command) = own.action.rsplit_once(": ").unwrap_or((&own.action, ""));
                asides.split(action).chain([command]).all(|part| text.contains(part))
            };
            Said { action: own.filter(is_shown).map_or(text.clone(), |own| own.action.clone()), ..said }
        };
        verdict.captures_iter(card).map(said).collect::<Vec<_>>()
    };
    page.split("data-kind=").flat_map(of_card).collect()
}

/// The text has titles, which `risks` tell the kinds of.
fn from_text(text: &str, risks: &[Value]) -> View {
    let entry =
        r"(?m)^([A-Z]+) +([^(:\n]+?)(?: \(.*\))?(?:: (.*))?\n {10}.*\n {10}Next: (.*)(?:\n {12}(.*))?";
    let said = |found: regex::Captures| {
        let part = |index| found.get(index).map(|part| part.as_str());
        let kind = risks.iter().find(|risk| risk["title"] == found[2]).and_then(|risk| risk["kind"].as_str());
        Said {
            kind: kind.unwrap_or(&found[2]).into(),
            severity: found[1].to_lowercase(),
            subject: joined(part(3).unwrap_or_default().split(", ").map(|named| named.rsplit(' ').next())),
            action: joined([part(4), part(5)]),
        }
    };
    Regex::new(entry).unwrap().captures_iter(text).map(said).collect()
}

fn same<T: Debug + Ord>(what: &str, expected: &BTreeSet<T>, found: &BTreeSet<T>) -> Result<(), String> {
    let [missing, extra] = [expected.difference(found), found.difference(expected)].map(Vec::from_iter);
    (expected == found).then_some(()).ok_or(format!("{what} lacks {missing:#?} and adds {extra:#?}"))
}

struct Daemon {
    name: &'static str,
    exporter: Exporter,
    flags: Vec<String>,
    _scratch: Scratch,
}

impl Daemon {
    fn start(cluster: &Cluster, name: &'static str, own: &[&str]) -> Self {
        let scratch = Scratch::new();
        let policy = if name == "full" { PROTECTION } else { "" };
        // With a file in the journal's place, every protection fails.
        std::fs::create_dir_all(scratch.path(&format!("state/cluster-{name}"))).unwrap();
        scratch.write(&format!("state/cluster-{name}/journal"), "");
        let mut flags = vec![
            format!("--kafka.server={}", cluster.bootstrap()),
            format!("--cluster.name={name}"),
            format!(
                "--config.file={}",
                scratch.write("config.toml", SETTINGS.replace("groups = [", &format!("groups = [{policy}")))
            ),
            format!("--state.dir={}", scratch.path("state").display()),
        ];
        if !cluster.at_least([0, 11]) {
            flags.push(format!("--zookeeper.server={}", cluster.zookeeper()));
            flags.push("--kafka.offsets-retention=7d".into());
        }
        flags.extend(own.iter().map(ToString::to_string));
        Self { name, exporter: Exporter::spawn(offsetwatch().args(&flags)), flags, _scratch: scratch }
    }

    fn check(&self, arguments: &[&str], code: i32) -> Result<String, String> {
        let mut check = offsetwatch();
        check.arg("check").args(&self.flags).args(arguments).env("OFFSETWATCH_POLL__INTERVAL", "500ms");
        let output = check.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        match output.status.code() {
            found if found == Some(code) => Ok(printed),
            found => Err(format!("check {arguments:?} exits with {found:?}, not {code}:\n{printed}")),
        }
    }

    fn check_json(&self, arguments: &[&str], code: i32) -> Result<View, String> {
        let printed = self.check(&[arguments, &["--format=json"]].concat(), code)?;
        let answer: Value = serde_json::from_str(&printed).unwrap();
        Ok(from_json(answer["clusters"][0]["risks"].as_array().unwrap()))
    }

    /// Waits until it has these verdicts, and every view says of all its verdicts what the JSON says.
    fn agrees(&self, staged: &[&str], prometheus: &Prometheus, code: i32) -> View {
        eventually(&format!("the views of {} to agree", self.name), || {
            let risks = self.exporter.items("risks");
            let verdicts = from_json(&risks);
            let found: Vec<String> = (verdicts.iter())
                .map(|said| joined([&said.kind, &said.severity, &said.subject].map(|word| Some(&**word))))
                .collect();
            if let Some(missing) = staged.iter().find(|wanted| !found.iter().any(|one| one == *wanted)) {
                return Err(format!("no {missing} in {found:#?}"));
            }
            same("the page", &verdicts, &from_page(&self.exporter.get("/?list=risks").1, &verdicts))?;
            let in_series = |said: &Said| Said {
                action: if said.is_pressing() { said.action.clone() } else { String::new() },
                ..said.clone()
            };
            same(
                "kafka_risk",
                &verdicts.iter().map(in_series).collect(),
                &from_series(&self.exporter.scrape()),
            )?;

            let mut alerts: View = (prometheus.firing().iter())
                .filter(|alert| alert["labels"]["kafka_cluster"] == self.name)
                .map(|alert| {
                    Said::of(|name| alert["labels"][name].as_str().or(alert["annotations"][name].as_str()))
                })
                .collect();
            let due: View = verdicts.iter().flat_map(Said::alerts).collect();
            // The rules hold a page whose cause is out of sight.
            if verdicts.iter().any(|said| said.kind == "blind") {
                alerts.retain(|alert| due.contains(alert) || alert.severity != "critical");
            }
            same("Prometheus", &due, &alerts)?;

            same("check's JSON", &verdicts, &self.check_json(&[], code)?)?;
            same("check's text", &verdicts, &from_text(&self.check(&[], code)?, &risks))?;
            Ok(verdicts)
        })
    }

    /// The exit code is the worst verdict's, so only a narrowed `check` shows what the others give.
    fn agrees_on(&self, group: &str, verdicts: &View, code: i32) {
        let own =
            |view: &View| view.iter().filter(|said| first_word(&said.subject) == group).cloned().collect();
        eventually(group, || {
            same("a narrowed check", &own(verdicts), &own(&self.check_json(&["--group", group], code)?))
        });
    }
}

/// Waits until the released rules fire these alerts, and none with labels that the new rules do not give.
fn fire_alike(released: &Prometheus, new: &Prometheus, names: &[&str], but_for: &[&str]) {
    eventually("the released rules", || {
        let (before, after) = (released.firing(), new.firing());
        let labels = |alerts: &[Value]| -> BTreeSet<String> {
            let is_compared = |alert: &&Value| {
                let name = alert["labels"]["alertname"].as_str().unwrap();
                !but_for.contains(&name) && before.iter().any(|old| old["labels"]["alertname"] == name)
            };
            alerts.iter().filter(is_compared).map(|alert| alert["labels"].to_string()).collect()
        };
        match names.iter().find(|name| before.iter().all(|alert| alert["labels"]["alertname"] != **name)) {
            Some(name) => Err(format!("{name} does not fire")),
            None => same("the new rules", &labels(&before), &labels(&after)),
        }
    });
}
