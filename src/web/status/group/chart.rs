//! A group's commit between its log's start and end, and its lag, as SVG.
//!
//! Places across are percentages and heights are pixels, so the chart fits any width while its text
//! keeps its size.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use maud::{Markup, html};
use serde_json::{Value, json};

use super::lookback::{Choice, Lookback};
use super::timeline::Mark;
use crate::assess::facts::PositionFacts;
use crate::domain::names::TopicName;
use crate::domain::subject::Subject;
use crate::domain::units::{Span, Timestamp};
use crate::history::course::{MAX_POINTS, Point};
use crate::verdict::kinds::retention;
use crate::web::status::parts::absolute;
use crate::web::status::visit::Visit;
use crate::words::{self, number};

/// Of the paths' own coordinates.
const WIDTH: f64 = 1000.0;
const HEIGHT: i32 = 322;
/// The top and the height of each pane.
const OFFSETS: (f64, f64) = (30.0, 180.0);
const LAG: (f64, f64) = (238.0, 60.0);
/// The log's start is in sight if it lies no more than so many times the rest of the picture below it.
/// A week of log would flatten an hour's rewind.
const START_IN_SIGHT: i64 = 3;
/// How far apart the samples of more than a day ago are.
const OLD_SPACING: Span = Span::minutes(15);

pub struct Chart<'a> {
    topic: &'a TopicName,
    times: (Timestamp, Timestamp),
    /// Oldest first. The last may be the latest poll's, which is no sample.
    points: Vec<Point>,
    spacing: Span,
    /// When retention may reach the commit, if that is a verdict.
    overtaken_at: Option<Timestamp>,
    lookback: &'a Lookback,
}

/// One pane's values from bottom to top.
#[derive(Clone, Copy)]
struct Scale {
    low: i64,
    high: i64,
    height: f64,
}

impl Scale {
    fn y(self, value: i64) -> f64 {
        let share = value.saturating_sub(self.low) as f64 / self.high.saturating_sub(self.low).max(1) as f64;
        // What lies far outside only has to be out of sight.
        (self.height - 2.0 - share * (self.height - 16.0)).clamp(-self.height, 2.0 * self.height)
    }

    /// Round values, `most` of them at most.
    fn ticks(self, most: i64) -> impl Iterator<Item = i64> {
        let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
        let step = steps.find(|step| self.high.saturating_sub(self.low) / step < most).unwrap_or(i64::MAX);
        (self.low / step..=self.high / step)
            .map(move |index| index * step)
            .filter(move |tick| *tick >= self.low)
    }
}

fn lag(point: &Point) -> Option<i64> {
    Some(point.log?.1.saturating_sub(point.commit).max(0))
}

impl<'a> Chart<'a> {
    /// `None` without a history.
    pub fn new(
        choice: &Choice<'_>,
        lookback: &'a Lookback,
        topic: &'a TopicName,
        position: Option<&PositionFacts>,
    ) -> Option<Self> {
        let times = lookback.times?;
        let mut points = lookback.course.get(topic).cloned().unwrap_or_default();
        let latest = position.and_then(|position| latest(choice, position));
        points.extend(
            latest.filter(|latest| {
                latest.at >= times.0 && points.last().is_none_or(|last| last.at < latest.at)
            }),
        );
        // At its size limit, the history keeps fewer samples than the settings say.
        let mut steps: Vec<Span> = points.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
        steps.sort();
        let usual = steps.get(steps.len() / 2).copied().filter(|_| steps.len() > 2).unwrap_or_default();
        let spacing = lookback.interval.max(Span((times.1 - times.0).0 / MAX_POINTS)).max(usual);
        let subject = Subject::Position(choice.key.clone(), topic.clone());
        let mut verdicts =
            choice.cluster.verdicts.iter().filter(|verdict| verdict.kind.name == retention::KIND.name);
        let overtaken_at =
            verdicts.find(|verdict| verdict.subject == subject).and_then(|verdict| verdict.finding.deadline);
        Some(Self { topic, times, points, spacing, overtaken_at, lookback })
    }

    fn share(&self, at: Timestamp) -> f64 {
        ((at - self.times.0).0 as f64 / (self.times.1 - self.times.0).0.max(1) as f64).clamp(0.0, 1.0)
    }

    fn across(&self, at: Timestamp) -> String {
        format!("{:.2}%", 100.0 * self.share(at))
    }

    /// The stretches without a gap. Where nothing was sampled, nothing is drawn.
    fn runs(&self) -> impl Iterator<Item = &[Point]> {
        self.points.chunk_by(|one, next| {
            let is_old = self.times.1 - one.at > Span::hours(23);
            let usual = if is_old { self.spacing.max(OLD_SPACING) } else { self.spacing };
            next.at - one.at <= usual.scaled(3.5) && one.log.is_some() == next.log.is_some()
        })
    }

    fn trace<'p>(
        &self,
        points: impl Iterator<Item = &'p Point>,
        y: impl Fn(&Point) -> Option<f64>,
    ) -> String {
        points.fold(String::new(), |mut path, point| {
            let _ = y(point).map(|y| write!(path, "{:.1} {y:.1} ", WIDTH * self.share(point.at)));
            path
        })
    }

    fn line(&self, scale: Scale, value: impl Fn(&Point) -> Option<i64>) -> String {
        let runs = self.runs().map(|run| self.trace(run.iter(), |point| Some(scale.y(value(point)?))));
        // With that, a lone sample is a dot.
        runs.filter(|run| !run.is_empty()).map(|run| format!("M{run}h0")).collect()
    }

    fn band(&self, scale: Scale, between: impl Fn(&Point) -> Option<(i64, i64)>) -> String {
        let outline = |run: &[Point]| {
            let lower = self.trace(run.iter(), |point| Some(scale.y(between(point)?.0)));
            lower
                + &self
                    .trace(run.iter().rev(), |point| between(point).map(|(low, high)| scale.y(high.max(low))))
        };
        self.runs().map(outline).filter(|run| !run.is_empty()).map(|run| format!("M{run}z")).collect()
    }

    fn offsets_scale(&self) -> Scale {
        let values = || {
            self.points.iter().flat_map(|point| [point.commit, point.log.map_or(point.commit, |log| log.1)])
        };
        let (low, high) = (values().min().unwrap_or_default(), values().max().unwrap_or_default());
        let reach = low.saturating_sub(high.saturating_sub(low).max(1).saturating_mul(START_IN_SIGHT));
        let starts =
            self.points.iter().filter_map(|point| Some(point.log?.0)).filter(|start| *start >= reach);
        let low = starts.fold(low, i64::min);
        Scale { low, high: high.max(low.saturating_add(1)), height: OFFSETS.1 }
    }

    pub fn draw(&self, visit: &Visit) -> Markup {
        let Some(last) = self.points.last() else {
            return html! { p.empty data-key="chart" { "The history has no commit of it in this time." } };
        };
        let offsets = self.offsets_scale();
        let lags = Scale {
            low: 0,
            high: self.points.iter().filter_map(lag).max().unwrap_or(0).max(1),
            height: LAG.1,
        };
        let below = last.log.map(|(start, _)| start).filter(|start| *start < offsets.low);
        let is_overtaken =
            self.points.iter().any(|point| point.log.is_some_and(|(start, _)| start > point.commit));
        let marks = self.marks();
        let kinds: BTreeSet<Mark> = marks.keys().map(|(_, mark)| *mark).collect();
        let chosen = self.lookback.moment.as_ref().map(|(at, _)| *at).filter(|at| *at >= self.times.0);
        let row = |point: &Point| {
            json!([point.at, point.log.map(|log| log.0), point.commit, point.log.map(|log| log.1)])
        };
        let paths = html! {
            path.read d=(self.band(offsets, |point| point.log.map(|(start, end)| (start, point.commit.min(end))))) {}
            path.unread d=(self.band(offsets, |point| point.log.map(|(start, end)| (point.commit.max(start), end)))) {}
            path.lost d=(self.band(offsets, |point| point.log.map(|(start, _)| (point.commit, start)))) {}
            path.start d=(self.line(offsets, |point| Some(point.log?.0))) {}
            path.end d=(self.line(offsets, |point| Some(point.log?.1))) {}
            path.commit d=(self.line(offsets, |point| Some(point.commit))) {}
        };
        html! {
            figure.chart data-key="chart" {
                figcaption.legend {
                    @for (class, text) in [("commit", "commit"), ("end", "log end"), ("start", "log start")] {
                        span { svg width="20" height="10" aria-hidden="true" { path.(class) d="M1 5H19" {} } (text) }
                    }
                    @for (class, text) in [("unread", "unread")].into_iter().chain(is_overtaken.then_some(("lost", "deleted unread"))) {
                        span { svg width="14" height="10" aria-hidden="true" { path.(class) d="M0 0H14V10H0z" {} } (text) }
                    }
                    @for mark in kinds {
                        span { svg width="14" height="14" viewBox="-7 -7 14 14" aria-hidden="true" { (mark.shape()) } (mark.title()) }
                    }
                }
                div.plot tabindex="0" role="group" data-from=(self.times.0) data-to=(self.times.1)
                    data-points=(self.points.iter().map(row).collect::<Value>()) data-choose=(visit.with(&[("at", None)]))
                    aria-label={ "Chart of " (words::printable(self.topic)) ". The arrow keys move through it, and Enter chooses a moment." } {
                    svg width="100%" height=(HEIGHT) role="img" aria-label=(self.in_words()) {
                        @for (at, label) in self.time_ticks() {
                            line.grid x1=(self.across(at)) x2=(self.across(at)) y1=(OFFSETS.0) y2=(LAG.0 + LAG.1) {}
                            text x=(self.across(at)) y=(HEIGHT - 6) text-anchor="middle" { (label) }
                        }
                        (pane(OFFSETS, offsets, 4, &paths))
                        (pane(LAG, lags, 3, &html! {
                            path.unread d=(self.band(lags, |point| Some((0, lag(point)?)))) {}
                            path.end d=(self.line(lags, lag)) {}
                        }))
                        text.pane x="0" y=(LAG.0 - 5.0) { "Lag" }
                        text x="100%" y=(HEIGHT - 6) text-anchor="end" { "UTC" }
                        @if let Some(start) = below {
                            text x="100%" y=(OFFSETS.0 + OFFSETS.1 + 15.0) text-anchor="end" {
                                "↓ log start, " (number(last.commit.saturating_sub(start))) " below the commit"
                            }
                        }
                        @if let Some(at) = self.overtaken_at {
                            text.value.threat x="99%" y=((OFFSETS.0 + offsets.y(last.commit) - 8.0).round()) text-anchor="end" {
                                "retention may get here " (if at > visit.now { words::relative(at, visit.now) } else { "now".into() })
                            }
                        }
                        @for ((_, mark), (at, text)) in &marks {
                            svg x=(self.across(*at)) y="12" overflow="visible" {
                                title { (text) }
                                @if mark.is_major() { line.stem y1="0" y2=(LAG.0 + LAG.1 - 12.0) {} }
                                (mark.shape())
                            }
                        }
                        @if let Some(at) = chosen { line.chosen x1=(self.across(at)) x2=(self.across(at)) y1=(OFFSETS.0 - 8.0) y2=(LAG.0 + LAG.1) {} }
                        line.cursor data-key="cursor" data-keep y1=(OFFSETS.0) y2=(LAG.0 + LAG.1) visibility="hidden" {}
                    }
                    output.readout data-keep { "Choose a moment in the chart to see its offsets, and how to go back there." }
                }
            }
        }
    }

    /// Those of one kind that would cover each other are one.
    fn marks(&self) -> BTreeMap<(i64, Mark), (Timestamp, String)> {
        let lines = self.lookback.lines.iter().filter(|line| line.at() >= self.times.0);
        let own = lines.filter(|line| line.topic.as_ref().is_none_or(|topic| topic == self.topic));
        let marks = own.filter_map(|line| {
            let place = (self.share(line.at()) * 150.0) as i64;
            Some(((place, Mark::of(line)?), (line.at(), format!("{}: {}", absolute(line.at()), line.text))))
        });
        marks.collect()
    }

    fn time_ticks(&self) -> Vec<(Timestamp, String)> {
        const SECONDS: [i64; 16] =
            [10, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 172_800];
        let (from, to) = self.times;
        let step = SECONDS.into_iter().map(|seconds| seconds * 1000).find(|step| (to - from).0 / step < 5);
        let step = step.unwrap_or(Span::hours(72).0);
        let label = |at: Timestamp| match step / 1000 {
            ..60 => words::utc(at)[11..19].to_owned(),
            _ if at.0 % Span::hours(24).0 == 0 => words::utc(at)[5..10].to_owned(),
            _ => words::utc(at)[11..16].to_owned(),
        };
        let ticks = (from.0 / step..=to.0 / step).map(|index| Timestamp(index * step));
        ticks.filter(|at| (0.07..0.84).contains(&self.share(*at))).map(|at| (at, label(at))).collect()
    }

    fn in_words(&self) -> String {
        let (Some(first), Some(last)) = (self.points.first(), self.points.last()) else {
            return String::new();
        };
        let steps_back = self.points.windows(2).filter(|pair| pair[1].commit < pair[0].commit).count();
        format!(
            "From {} to {}, the commit went from {} to {}, with {} back. The highest lag was {}.",
            absolute(first.at),
            absolute(last.at),
            number(first.commit),
            number(last.commit),
            words::count(steps_back as i64, "step"),
            self.points.iter().filter_map(lag).max().map_or("unknown".into(), number),
        )
    }
}

fn pane((top, height): (f64, f64), scale: Scale, most_ticks: i64, paths: &Markup) -> Markup {
    let ticks = || scale.ticks(most_ticks).map(|tick| (tick, top + scale.y(tick).round()));
    html! {
        @for (_, y) in ticks() { line.grid x1="0" x2="100%" y1=(y) y2=(y) {} }
        svg y=(top) width="100%" height=(height) viewBox={ "0 0 " (WIDTH) " " (height) } preserveAspectRatio="none" { (paths) }
        @for (tick, y) in ticks() { text.value x="2" y=(y - 4.0) { (number(tick)) } }
    }
}

/// The last poll, so that the chart never lags behind the figures beside it.
fn latest(choice: &Choice<'_>, position: &PositionFacts) -> Option<Point> {
    let mut sums: Option<(i64, i64, i64)> = None;
    for one in
        position.partitions.iter().filter(|one| choice.partition.is_none_or(|only| only == one.partition))
    {
        let (start, commit, end) = sums.unwrap_or_default();
        sums = Some((
            start.saturating_add(one.start.ok()?.0),
            commit.saturating_add(one.commit.ok()?.0),
            end.saturating_add(one.end.ok()?.0),
        ));
    }
    sums.map(|(start, commit, end)| Point { at: choice.cluster.facts.at, commit, log: Some((start, end)) })
}
