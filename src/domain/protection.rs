//! A `protect` policy that could not be carried out.

use std::collections::BTreeMap;

use crate::domain::names::GroupKey;
use crate::domain::units::Timestamp;

pub type Failures = BTreeMap<GroupKey, Failure>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The first attempt that failed, of those in a row.
    pub since: Timestamp,
    pub retry_at: Timestamp,
    /// Of the last attempt, in words.
    pub cause: String,
}
