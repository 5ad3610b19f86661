//! What a service may never offer. Once declared absent, it is not asked for, and not missed.

use std::collections::BTreeSet;

use crate::domain::spelled::spelled;

spelled! {
    Offering {
        TopicConfigs = "topic_configs",
        BrokerConfigs = "broker_configs",
        LogDirs = "log_dirs",
        Reassignments = "reassignments",
        OffsetsLog = "offsets_log",
    }
}

pub type Absent = BTreeSet<Offering>;
