//! The doctor's report on one cluster.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grade {
    Fine,
    /// Something is lost, but perhaps on purpose, or there is no remedy.
    Note,
    Failed,
}

pub struct Findings {
    cluster: Option<String>,
    lines: Vec<Line>,
}

enum Line {
    Heading(String),
    Check { grade: Grade, subject: String, detail: String },
    Advice(String),
}

impl Findings {
    pub fn new(cluster: Option<&str>) -> Self {
        Self { cluster: cluster.map(Into::into), lines: Vec::new() }
    }

    pub fn section(&mut self, heading: impl Into<String>) {
        self.lines.push(Line::Heading(heading.into()));
    }

    pub fn add(&mut self, grade: Grade, subject: &str, detail: impl Into<String>) {
        self.lines.push(Line::Check { grade, subject: subject.into(), detail: detail.into() });
    }

    pub fn advise(&mut self, advice: impl Into<String>) {
        self.lines.push(Line::Advice(advice.into()));
    }

    pub fn failures(&self) -> usize {
        self.lines.iter().filter(|line| matches!(line, Line::Check { grade: Grade::Failed, .. })).count()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.cluster {
            writeln!(f, "== Cluster {name:?}")?;
        }
        for line in &self.lines {
            let text = match line {
                Line::Heading(heading) => heading.clone(),
                Line::Advice(advice) => format!("        {advice}"),
                Line::Check { grade, subject, detail } => {
                    let grade = match grade {
                        Grade::Fine => "ok",
                        Grade::Note => "note",
                        Grade::Failed => "FAIL",
                    };
                    format!("  {grade:4}  {subject}{}{detail}", if detail.is_empty() { "" } else { ": " })
                }
            };
            // What a cluster says must not steer the terminal.
            writeln!(f, "{}", text.replace(char::is_control, "\u{fffd}"))?;
        }
        writeln!(f)
    }
}
