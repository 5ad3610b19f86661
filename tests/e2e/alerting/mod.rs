//! The shipped rules, runbooks and dashboards, on real brokers, Prometheus and Alertmanager.

mod agreement;
mod catalogue;
mod dashboards;
mod paging;
mod pushing;
mod remedies;
pub mod runbook;
mod servers;
mod shipped;
