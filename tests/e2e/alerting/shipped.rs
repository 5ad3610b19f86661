//! The files in `deploy/`, read as data.

use std::path::{Path, PathBuf};

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

pub const RULES: &str = "deploy/prometheus/rules.yml";

fn in_repository(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = in_repository(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The text of each file in a directory.
pub fn read_all(directory: &str) -> Vec<String> {
    let paths = std::fs::read_dir(in_repository(directory)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).map(read).collect()
}

pub fn yaml(text: &str) -> Yaml {
    YamlLoader::load_from_str(text).unwrap().remove(0)
}

pub fn rules() -> Vec<Yaml> {
    rules_in(RULES)
}

pub fn rules_in(path: &str) -> Vec<Yaml> {
    yaml(&read(path))["groups"].clone().into_iter().flat_map(|group| group["rules"].clone()).collect()
}

pub fn dashboards() -> Vec<Value> {
    read_all("deploy/grafana/dashboards").iter().map(|text| serde_json::from_str(text).unwrap()).collect()
}

pub struct PanelQuery {
    /// The dashboard's uid and the panel's title.
    pub panel: String,
    pub expression: String,
    pub legend: String,
    pub is_instant: bool,
}

pub fn panel_queries() -> Vec<PanelQuery> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut queries = Vec::new();
    for dashboard in dashboards() {
        for panel in dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row") {
            queries.extend(panel["targets"].as_array().unwrap().iter().map(|target| PanelQuery {
                panel: format!("{}: {}", text(&dashboard["uid"]), text(&panel["title"])),
                expression: text(&target["expr"]),
                legend: text(&target["legendFormat"]),
                is_instant: target["instant"] == true,
            }));
        }
    }
    queries
}

/// Each variable's `label_values(selector, label)`, as PromQL that gives the same values.
pub fn variable_queries() -> Vec<String> {
    let as_promql = |variable: &Value| {
        let arguments = variable["query"].as_str()?.strip_prefix("label_values(")?.strip_suffix(')')?;
        let (selector, label) = arguments.rsplit_once(", ")?;
        Some(format!("group by ({label}) ({selector})"))
    };
    let dashboards = dashboards();
    let variables =
        dashboards.iter().flat_map(|dashboard| dashboard["templating"]["list"].as_array().unwrap());
    variables
        .filter(|variable| variable["type"] == "query")
        .map(|variable| as_promql(variable).unwrap())
        .collect()
}
