//! Where a release of Kafka, or a service, does other than one would assume.

mod eligible_leaders;
mod managed;
mod old_releases;
mod slow_answers;
mod streams;
mod tiered;
