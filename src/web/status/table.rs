//! A table that the server sorts and pages. Its order and its page are in the address.

use std::cmp::Ordering;

use maud::{Markup, html};

use super::visit::Visit;
use crate::words::{number, quoted};

/// What a column sorts by. A row without one comes last, in either direction.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Number(i64),
    Text(&'a str),
}

type Sorter<'a, T> = Box<dyn Fn(&T) -> Option<Key<'a>> + 'a>;

pub struct Column<'a, T> {
    title: String,
    cell: Box<dyn Fn(&T) -> Markup + 'a>,
    sorter: Option<Sorter<'a, T>>,
    is_numeric: bool,
    /// The direction that a first click gives.
    descends: bool,
}

impl<'a, T> Column<'a, T> {
    pub fn new(title: &str, cell: impl Fn(&T) -> Markup + 'a) -> Self {
        Self { title: title.into(), cell: Box::new(cell), sorter: None, is_numeric: false, descends: false }
    }

    pub fn by_text(self, key: impl Fn(&T) -> &'a str + 'a) -> Self {
        Self { sorter: Some(Box::new(move |row| Some(Key::Text(key(row))))), ..self }
    }

    pub fn least_first(self, key: impl Fn(&T) -> Option<i64> + 'a) -> Self {
        Self { sorter: Some(Box::new(move |row| key(row).map(Key::Number))), ..self }
    }

    pub fn most_first(self, key: impl Fn(&T) -> Option<i64> + 'a) -> Self {
        Self { descends: true, ..self.least_first(key) }
    }

    pub fn numeric(self) -> Self {
        Self { is_numeric: true, ..self }
    }

    fn name(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }
}

pub struct Table<'a, T> {
    pub label: &'a str,
    /// Before the names of its parameters, so that a page can have several.
    pub prefix: &'a str,
    pub size: usize,
    pub columns: Vec<Column<'a, T>>,
    /// Tells a row from the others, so that an update keeps the focus in it.
    pub identity: fn(&T) -> String,
    /// What stands in its place when there are no rows.
    pub empty: &'a str,
}

impl<T> Table<'_, T> {
    /// Unless the address chooses a column, the rows stay in their order. So do those that tie.
    pub fn draw(&self, visit: &Visit, rows: Vec<T>) -> Markup {
        if rows.is_empty() {
            return html! { p.empty { (self.empty) } };
        }
        let (sort, page) = (format!("{}sort", self.prefix), format!("{}page", self.prefix));
        let asked =
            visit.get(&sort).map(|name| name.strip_prefix('-').map_or((name, false), |name| (name, true)));
        let chosen = asked.and_then(|(name, descends)| {
            Some((self.columns.iter().find(|column| column.name() == name)?.sorter.as_ref()?, descends))
        });
        let mut rows: Vec<_> =
            rows.iter().map(|row| (chosen.and_then(|(sorter, _)| sorter(row)), row)).collect();
        if let Some((_, descends)) = chosen {
            rows.sort_by(|(one, _), (other, _)| compare(one.as_ref(), other.as_ref(), descends));
        }
        let heading = |column: &Column<'_, T>| {
            let now = asked.filter(|(name, _)| *name == column.name()).map(|(_, descends)| descends);
            let next = format!(
                "{}{}",
                if now.map_or(column.descends, |now| !now) { "-" } else { "" },
                column.name()
            );
            html! {
                th.number[column.is_numeric] scope="col" aria-sort=[now.map(|descends| if descends { "descending" } else { "ascending" })] {
                    @if column.sorter.is_some() { a href=(visit.with(&[(&sort, Some(&next)), (&page, None)])) { (column.title) } }
                    @else { (column.title) }
                }
            }
        };
        let (shown, pager) = paged(visit, &page, self.label, &rows, self.size);
        html! {
            div data-key={ "table " (self.prefix) } {
                @if let Some((name, _)) = asked.filter(|_| chosen.is_none()) { p.problem { "No column " (quoted(name)) " sorts." } }
                div.sheet {
                    table aria-label=(self.label) {
                        thead { tr { @for column in &self.columns { (heading(column)) } } }
                        tbody {
                            @for (_, row) in shown {
                                tr data-key=((self.identity)(row)) {
                                    @for column in &self.columns { td.number[column.is_numeric] data-label=(column.title) { ((column.cell)(row)) } }
                                }
                            }
                        }
                    }
                }
                (pager)
            }
        }
    }
}

fn compare(one: Option<&Key<'_>>, other: Option<&Key<'_>>, descends: bool) -> Ordering {
    match (one, other) {
        (Some(one), Some(other)) if descends => other.cmp(one),
        (Some(one), Some(other)) => one.cmp(other),
        _ => one.is_none().cmp(&other.is_none()),
    }
}

/// The page that the parameter `key` chooses, and the links to the others. A list can shrink under an
/// address, so a number past the end gives the last page.
pub fn paged<'a, T>(visit: &Visit, key: &str, label: &str, items: &'a [T], size: usize) -> (&'a [T], Markup) {
    let pages = items.len().div_ceil(size).max(1);
    let page = visit.get(key).and_then(|text| text.trim().parse().ok()).unwrap_or(1_usize).clamp(1, pages);
    let (first, end) = ((page - 1) * size, items.len().min(page * size));
    let step = |text: &str, to: usize| {
        let is_there = (1..=pages).contains(&to);
        // It stays a link at either end, so that it keeps the focus.
        html! { a.button href=(visit.with(&[(key, Some(&to.clamp(1, pages).to_string()))])) aria-disabled=[(!is_there).then_some("true")] { (text) } }
    };
    let pager = html! {
        @if pages > 1 {
            nav.pager data-key={ "pager " (key) } aria-label={ "Pages of " (label) } {
                span { (number(first as i64 + 1)) "–" (number(end as i64)) " of " (number(items.len() as i64)) }
                (step("Previous", page - 1)) (step("Next", page + 1))
            }
        }
    };
    (&items[first..end], pager)
}
