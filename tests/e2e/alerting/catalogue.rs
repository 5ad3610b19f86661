//! Rules, panels and tests name only what exists, and no alert lacks its tests or its runbook.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{runbook, shipped};
use crate::support::{Catalogue, Names, Scrape, label_names};

/// Added by Prometheus, or by a cluster's name.
const ON_ANY_SERIES: [&str; 3] = ["instance", "pod", "kafka_cluster"];

static SELECTOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b((?:kafka_|offsetwatch[_:]|ALERTS)[\w:]*)(?:\{([^}]*)\})?").unwrap());
static MATCHER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:%s)?(\w+)(?:=~|!~|!=|=)").unwrap());
/// Lists of labels in PromQL, and labels in templates and legends.
static LABELS: LazyLock<Regex> = LazyLock::new(|| {
    let lists = r"\b(?:by|without|on|ignoring|group_left|group_right) ?\(([^)]*)\)";
    Regex::new(&format!(r#"{lists}|[lL]abels\.(\w+)|[lL]abel "(\w+)"|\{{\{{(\w+)\}}\}}"#)).unwrap()
});

impl Catalogue {
    /// Complains of the first name that does not exist.
    fn check(&self, text: &str) -> Result<(), String> {
        let mut available: Names = ON_ANY_SERIES.map(String::from).into();
        for selector in SELECTOR.captures_iter(text).filter(|found| &found[1] != "kafka_cluster") {
            let metric = &selector[1];
            let labels = self.0.get(metric).ok_or(format!("there is no metric {metric}"))?;
            for matcher in MATCHER.captures_iter(selector.get(2).map_or("", |found| found.as_str())) {
                if !labels.contains(&matcher[1]) && !ON_ANY_SERIES.contains(&&matcher[1]) {
                    return Err(format!("{metric} has no label {}", &matcher[1]));
                }
            }
            available.extend(labels.iter().cloned());
        }
        let lists = LABELS.captures_iter(text).map(|found| found.iter().flatten().last().unwrap().as_str());
        match lists.flat_map(label_names).find(|label| !available.contains(label)) {
            Some(label) => Err(format!("none of its metrics has a label {label}")),
            None => Ok(()),
        }
    }
}

#[test]
fn a_wrong_name_is_found_wherever_it_stands() {
    let catalogue = Catalogue::read();
    for (text, complaint) in [
        ("kafka_consumergroup_lags > 0", "there is no metric kafka_consumergroup_lags"),
        ("kafka_consumergroup_members{topic=~\"a\"}", "kafka_consumergroup_members has no label topic"),
        ("kafka_brokers{%skind=%q}", "kafka_brokers has no label kind"),
        ("max by (topic, group) (kafka_consumergroup_lag)", "none of its metrics has a label group"),
        ("offsetwatch_up {{ $labels.source }}", "none of its metrics has a label source"),
        ("offsetwatch_up {{topic}}", "none of its metrics has a label topic"),
    ] {
        assert_eq!(catalogue.check(text), Err(complaint.into()));
    }
}

#[test]
fn a_misspelt_series_does_not_pass_for_an_absent_one() {
    let empty = Scrape::parse(String::new());
    empty
        .assert(&["_incident_open g=a kind=rewound kafka_cluster=b == absent", "process_open_fds == absent"]);
    for (query, complaint) in [
        ("_incidents_open", "there is no metric kafka_consumergroup_incidents_open"),
        ("_incident_open group=a", "kafka_consumergroup_incident_open has no label group"),
        ("_members t=a", "kafka_consumergroup_members has no label topic"),
        ("_incident_open kind=rewinded", "the docs have no kind rewinded"),
    ] {
        let panic = std::panic::catch_unwind(|| empty.check(&[&format!("{query} == absent")])).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&format!("{query}: {complaint}")));
    }
}

#[test]
fn rules_name_only_metrics_and_labels_that_exist() {
    let mut catalogue = Catalogue::read();
    let rules = shipped::rules();
    // What rules produce may carry any label of the catalogue.
    let mut any: Names = catalogue.0.values().flatten().cloned().collect();
    any.extend(label_names("alertname, alertstate, severity"));
    for name in rules.iter().filter_map(|rule| rule["record"].as_str()).chain(["ALERTS"]) {
        catalogue.0.insert(name.into(), any.clone());
    }
    for rule in &rules {
        let annotations = rule["annotations"].as_hash().into_iter().flat_map(|found| found.values());
        let texts: Vec<&str> =
            annotations.chain([&rule["expr"]]).map(|text| text.as_str().unwrap()).collect();
        let name = rule["alert"].as_str().or(rule["record"].as_str()).unwrap();
        catalogue.check(&texts.join("\n")).unwrap_or_else(|complaint| panic!("{name}: {complaint}"));
    }
}

#[test]
fn panels_name_only_metrics_and_labels_that_exist() {
    let catalogue = Catalogue::read();
    let panels = shipped::panel_queries().into_iter().map(|query| query.expression + " " + &query.legend);
    for text in panels.chain(shipped::variable_queries()) {
        catalogue.check(&text).unwrap_or_else(|complaint| panic!("{text}: {complaint}"));
    }
}

#[test]
fn each_alert_has_a_runbook_and_is_tested_firing_and_silent() {
    let files = shipped::read_all("deploy/prometheus/tests");
    let tests = files.iter().flat_map(|text| shipped::yaml(text)["tests"].clone());
    let cases: BTreeSet<(String, bool)> = tests
        .flat_map(|test| test["alert_rule_test"].clone())
        .map(|case| (case["alertname"].as_str().unwrap().into(), case["exp_alerts"].is_array()))
        .collect();
    let overview = shipped::read("docs/alerts.md");
    let mut alerts = Names::new();
    for rule in shipped::rules() {
        let Some(name) = rule["alert"].as_str() else { continue };
        assert!([true, false].iter().all(|firing| cases.contains(&(name.into(), *firing))), "{name}");
        let link = rule["annotations"]["runbook"].as_str().unwrap();
        assert!(link.ends_with(&format!("#{}", name.to_lowercase())), "{name}");
        assert!(overview.contains(link.strip_prefix("docs/").unwrap()), "docs/alerts.md lacks {name}");
        let section = runbook::section(link);
        for part in ["Meaning", "Impact", "Diagnosis", "Fix"] {
            assert!(section.contains(&format!("**{part}.**")), "{name} lacks {part}");
        }
        alerts.insert(name.into());
    }

    let matcher = Regex::new(r#"alertname ?=~? ?"?([\w|.*]+)"#).unwrap();
    let matching = shipped::read(shipped::RULES) + &shipped::read("deploy/alertmanager/alertmanager.yml");
    for found in matcher.captures_iter(&matching) {
        for pattern in found[1].split('|').map(|pattern| Regex::new(&format!("^{pattern}$")).unwrap()) {
            assert!(alerts.iter().any(|name| pattern.is_match(name)), "no alert matches {pattern}");
        }
    }
}
