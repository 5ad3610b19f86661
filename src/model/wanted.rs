//! Follow-up questions that the assessment would like answered, and their answers.

use super::{Offset, Timestamp, TopicPartition};

/// Asks for the first record whose timestamp is `time` or later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeProbe {
    pub at: TopicPartition,
    pub time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FoundRecord {
    pub offset: Offset,
    pub timestamp: Timestamp,
}
