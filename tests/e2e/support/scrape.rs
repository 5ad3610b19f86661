//! A parsed `/metrics` page.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::{Catalogue, http_get};

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::read);

pub type Labels = BTreeMap<String, String>;

pub struct Scrape {
    pub text: String,
    pub samples: Vec<(String, Labels, f64)>,
}

impl Scrape {
    pub fn of(address: &str) -> Self {
        let page = http_get(&format!("http://{address}/metrics"), &[]).unwrap();
        Self::parse(String::from_utf8(page.into_body()).unwrap())
    }

    /// Also checks what must hold of every page: no series twice, and no NaN.
    pub fn parse(text: String) -> Self {
        let samples: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).map(parse_line).collect();
        let distinct: BTreeSet<_> = samples.iter().map(|(name, labels, _)| (name, labels)).collect();
        assert_eq!(distinct.len(), samples.len(), "a series appears twice:\n{text}");
        assert!(samples.iter().all(|(_, _, value)| value.is_finite()), "{text}");
        Self { text, samples }
    }

    /// The series that match `name label=value ...`. A leading `_` stands for `kafka_consumergroup_`,
    /// and `g`, `t` and `p` for the group, topic and partition labels.
    ///
    /// Panics at a name that the docs lack, since it would be absent whatever the exporter did.
    #[track_caller]
    pub fn select(&self, query: &str) -> Vec<(&Labels, f64)> {
        let mut words = query.split(' ');
        let name = words.next().unwrap();
        let name = if name.starts_with('_') { format!("kafka_consumergroup{name}") } else { name.into() };
        let wanted: Vec<(&str, &str)> = words
            .map(|word| match word.split_once('=').unwrap() {
                ("g", value) => ("consumergroup", value),
                ("t", value) => ("topic", value),
                ("p", value) => ("partition", value),
                other => other,
            })
            .collect();
        if let Err(complaint) = CATALOGUE.admits(&name, &wanted) {
            panic!("{query}: {complaint}");
        }
        let matches = |labels: &Labels| {
            wanted.iter().all(|(key, value)| labels.get(*key).map_or("", |found| found) == *value)
        };
        self.samples
            .iter()
            .filter(|(found, labels, _)| *found == name && matches(labels))
            .map(|(_, labels, value)| (labels, *value))
            .collect()
    }

    #[track_caller]
    pub fn get(&self, query: &str) -> Option<f64> {
        let found = self.select(query);
        assert!(found.len() <= 1, "{query} matches {found:?}");
        found.first().map(|(_, value)| *value)
    }

    #[track_caller]
    pub fn value(&self, query: &str) -> f64 {
        self.get(query).unwrap_or_else(|| panic!("{query} is absent; {}", self.near(query)))
    }

    pub fn sum(&self, query: &str) -> f64 {
        self.select(query).iter().map(|(_, value)| value).sum()
    }

    /// Checks lines such as `_lag g=a t=b p=0 == 3`, `… > 0`, `… < 9` and `… == absent`.
    pub fn check(&self, expectations: &[&str]) -> Result<(), String> {
        for expectation in expectations {
            let [expected, comparison, query] = expectation.rsplitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("{expectation}")
            };
            let holds = match (comparison, expected.parse::<f64>()) {
                ("==", Err(_)) if expected == "absent" => self.select(query).is_empty(),
                ("==", Ok(number)) => self.get(query) == Some(number),
                (">", Ok(number)) => self.get(query).is_some_and(|value| value > number),
                ("<", Ok(number)) => self.get(query).is_some_and(|value| value < number),
                _ => panic!("cannot read {expectation}"),
            };
            if !holds {
                return Err(format!("expected {expectation}; {}", self.near(query)));
            }
        }
        Ok(())
    }

    #[track_caller]
    pub fn assert(&self, expectations: &[&str]) {
        self.check(expectations).unwrap_or_else(|complaint| panic!("{complaint}"));
    }

    fn near(&self, query: &str) -> String {
        let near = self.select(&query.split(' ').take(2).collect::<Vec<_>>().join(" "));
        format!("found {:?}", &near[..near.len().min(10)])
    }
}

fn parse_line(line: &str) -> (String, Labels, f64) {
    let (series, value) = line.rsplit_once(' ').unwrap();
    let (name, mut rest) = series.split_once('{').unwrap_or((series, "}"));
    let mut labels = Labels::new();
    while rest != "}" {
        let (key, quoted) = rest.trim_start_matches(',').split_once("=\"").unwrap();
        let (mut characters, mut text) = (quoted.chars(), String::new());
        loop {
            match characters.next().unwrap() {
                '"' => break,
                '\\' => text.push(
                    characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }).unwrap(),
                ),
                plain => text.push(plain),
            }
        }
        labels.insert(key.into(), text);
        rest = characters.as_str();
    }
    (name.into(), labels, value.parse().unwrap())
}
