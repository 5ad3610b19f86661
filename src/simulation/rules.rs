//! Where harm and health look the same from outside. `docs/simulation.md` lists these.

/// How one loss, page or remedy has fared.
pub enum Ruling {
    Right,
    Excused(Excuse),
    Wrong(String),
}

impl Ruling {
    /// Excused by the first rule that applies, and else wrong.
    pub fn unless(rules: &[(bool, Excuse)], complaint: impl FnOnce() -> String) -> Self {
        rules
            .iter()
            .find(|(applies, _)| *applies)
            .map_or_else(|| Self::Wrong(complaint()), |(_, excuse)| Self::Excused(*excuse))
    }
}

macro_rules! rules {
    ($($variant:ident = $name:literal: $text:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Excuse {
            $($variant,)+
        }

        impl Excuse {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name_and_text(self) -> (&'static str, &'static str) {
                match self {
                    $(Self::$variant => ($name, $text),)+
                }
            }
        }
    };
}

rules! {
    Unwatched = "unwatched": "No poll had read the commit and its log before the loss, or the exporter lost its state before it could tell",
    Untailed = "untailed": "Without the offsets topic, or after its compaction, only the polled values are known. What is undone between two polls is missed, and a commit that went may have expired or been deleted",
    Erased = "erased": "The topic was recreated, the log cut or purged, or the commit gone, before a poll could compare them with the commit",
    NoPlace = "no place": "A group that has no commit in a topic has no place in it to lose. Nor has one that has run without the topic for a while",
    Gaps = "gaps": "Offsets that compaction or transaction markers have left empty count as records",
    OneRecord = "one record": "The record at the commit may have been handled, so one single record is never a loss or a stall",
    Retry = "retry": "A member's rewind that is made up for within a minute of a rebalance or a gap in the polls looks like the late retry of a commit",
    ReadOrDeleted = "read or deleted": "Between two polls both the log start and the commit passed the same records. Unless the commit leapt, nothing shows which came first",
    ReadOrSkipped = "read or skipped": "A consumer that reads all that waited before its first commit leaves the same trace as one that starts at the end",
    UnknownAuthor = "unknown author": "A client that uses `assign()` commits as an administrator does, so on a group without a protocol type, or after one commit from outside, a leap is recorded without a page",
    Regrown = "regrown": "Without leader epochs, a cut shows only if the log is shorter at the next poll, and its point is a bound. No cut shows above the last end that a poll saw",
    CommitTrails = "commit trails": "A consumer that runs, or has crashed, may be ahead of its commit, which is all that can be seen of it",
    Sudden = "sudden": "Nothing foretells a purge, a burst that fills `retention.bytes`, or the stop of a group whose commits are already old. Safe downtime tells of the last",
    Bound = "bound": "A deadline or a headroom that is only a bound, is the last one known, or rests on wrong timestamps, can page too soon",
    CutOff = "cut off": "A writer that dies just after it has replaced the commit of an `assign()` client cannot put that back, nor can one that meets its next commit four times in a row. The client's next commit does, or else it is a rewind",
    SameName = "same name": "Before Kafka 2.8, a recreated topic can look like one that was cut, or that lived on",
}
