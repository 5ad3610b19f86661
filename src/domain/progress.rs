//! Whether a group is getting through a topic.

use crate::domain::spelled::spelled;

spelled! {
    Progress {
        Unsubscribed = "unsubscribed",
        CaughtUp = "caught_up",
        Stopped = "stopped",
        Stalled = "stalled",
        FallingBehind = "falling_behind",
        CatchingUp = "catching_up",
        KeepingUp = "keeping_up",
    }
}
