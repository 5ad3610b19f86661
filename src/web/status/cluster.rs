//! `/cluster`: what can be read, the brokers, and the settings that invite a loss.

use maud::{Markup, html};

use super::layout::Sheet;
use super::parts::{badge, cluster_name, name, nothing, time, topic_name};
use super::table::{Column, Table};
use super::view::Cluster;
use super::visit::Visit;
use crate::assess::facts::SourceHealth;
use crate::domain::hazard::{Hazard, Site};
use crate::domain::snapshot::Source;
use crate::domain::spelled::Spelled;
use crate::domain::units::BrokerId;
use crate::verdict::kinds::hazard::reason_and_fix;
use crate::words::number;

pub fn page(visit: &Visit) -> Sheet {
    let view = visit.view();
    let content = html! {
        h1 { "Cluster" }
        section #sources { h2 { "Sources" } p.hint { "What the verdicts rest on." } (sources(visit, &view.clusters)) }
        section #brokers { h2 { "Brokers" } (brokers(visit, &view.clusters)) }
        section #hazards { h2 { "Hazards" } p.hint { "Settings that invite a loss." } (hazards(visit, view.hazards())) }
    };
    Sheet::new("cluster", "Cluster", Some(visit.link("api/v1/clusters", &[])), content)
}

fn sources<'a>(visit: &'a Visit, clusters: &[Cluster<'a>]) -> Markup {
    type Row<'a> = (Cluster<'a>, (&'a Source, &'a SourceHealth));
    let columns = vec![
        Column::new(
            "Source",
            |(cluster, (source, _)): &Row<'a>| html! { (source.as_str()) (cluster_name(visit, *cluster)) },
        ),
        Column::new("State", |(cluster, (_, health)): &Row<'a>| match health.problem {
            _ if cluster.stale => badge("unknown", "stale"),
            Some(_) => badge("warning", "incomplete"),
            None => badge("fine", "complete"),
        }),
        Column::new("Last complete", |(_, (_, health)): &Row<'a>| {
            health.last_success.map_or(html! { "never" }, |at| time(at, visit.now))
        }),
        Column::new("Problem", |(_, (_, health)): &Row<'a>| {
            health.problem.as_deref().map_or_else(nothing, name)
        }),
    ];
    let rows =
        clusters.iter().flat_map(|cluster| cluster.facts.sources.iter().map(|source| (*cluster, source)));
    let identity = |(cluster, (source, _)): &Row<'_>| format!("{:?} {source:?}", cluster.name);
    let empty = "The first poll has not finished.";
    Table { label: "Sources", prefix: "sources-", size: 50, columns, identity, empty }
        .draw(visit, rows.collect())
}

fn brokers<'a>(visit: &'a Visit, clusters: &[Cluster<'a>]) -> Markup {
    type Row<'a> = (Cluster<'a>, (&'a BrokerId, &'a usize));
    let columns = vec![
        Column::new("Broker", |(cluster, (id, _)): &Row<'a>| html! { (id) (cluster_name(visit, *cluster)) })
            .least_first(|(_, (id, _))| Some(id.0.into())),
        Column::new("Address", |(cluster, (id, _)): &Row<'a>| match &cluster.facts.cluster {
            Some(cycle) => cycle
                .brokers
                .get(id)
                .map_or(badge("plain", "not in the cluster"), |one| name(&one.address.to_string())),
            None => badge("unknown", "cannot be seen"),
        }),
        Column::new("Partitions out of sync", |(_, (_, count)): &Row<'a>| html! { (number(**count as i64)) })
            .most_first(|(_, (_, count))| Some(**count as i64))
            .numeric(),
    ];
    let rows =
        clusters.iter().flat_map(|cluster| cluster.facts.out_of_sync.iter().map(|broker| (*cluster, broker)));
    let identity = |(cluster, (id, _)): &Row<'_>| format!("{:?} {id}", cluster.name);
    let empty = "No broker is known.";
    Table { label: "Brokers", prefix: "brokers-", size: 25, columns, identity, empty }
        .draw(visit, rows.collect())
}

fn hazards<'a>(visit: &'a Visit, rows: Vec<(Cluster<'a>, &'a Hazard)>) -> Markup {
    type Row<'a> = (Cluster<'a>, &'a Hazard);
    let words = |hazard: &Hazard| reason_and_fix(hazard.check, hazard.is_unbounded);
    let site = |(cluster, hazard): &Row<'a>| {
        html! {
            @match &hazard.site { Site::Topic(topic) => (topic_name(*cluster, topic)), Site::Broker(id) => { "Broker " (id) } }
            (cluster_name(visit, *cluster)) " " span.aside { (hazard.check.as_str()) }
        }
    };
    let columns = vec![
        Column::new("Where", site)
            .by_text(|(_, hazard)| if let Site::Topic(topic) = &hazard.site { topic } else { "" }),
        Column::new("Why it matters", move |(_, hazard): &Row<'a>| html! { p.prose { (words(hazard).0) } }),
        Column::new("Fix", move |(_, hazard): &Row<'a>| html! { p.prose { (words(hazard).1) } }),
    ];
    let identity =
        |(cluster, hazard): &Row<'_>| format!("{:?} {:?} {:?}", cluster.name, hazard.check, hazard.site);
    Table { label: "Hazards", prefix: "", size: 25, columns, identity, empty: "None is known." }
        .draw(visit, rows)
}
