//! Plain data. The other modules meet here and nowhere else.

mod clock;
mod concern;
mod configs;
mod filter;
mod hazard;
mod incident;
mod ledger;
mod memory;
mod names;
mod observer;
mod policy;
mod report;
mod settings;
mod shard;
mod snapshot;
mod time_index;
mod units;
mod unknown;
mod wanted;
pub mod words;

pub use clock::*;
pub use concern::*;
pub use configs::*;
pub use filter::*;
pub use hazard::*;
pub use incident::*;
pub use ledger::*;
pub use memory::*;
pub use names::*;
pub use observer::*;
pub use policy::*;
pub use report::*;
pub use settings::*;
pub use shard::*;
pub use snapshot::*;
pub use time_index::*;
pub use units::*;
pub use unknown::*;
pub use wanted::*;

/// A hash map with a fast, randomly seeded hasher.
pub type FastMap<K, V> = foldhash::HashMap<K, V>;

/// Declares an enum whose variants each have a fixed public spelling.
macro_rules! spelled {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)+
        }

        impl $crate::model::Spelled for $name {
            const ALL: &[Self] = &[$(Self::$variant),+];

            fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }
    };
}
pub(crate) use spelled;

/// An enum that appears as text in labels, settings or files.
pub trait Spelled: Copy + 'static {
    const ALL: &[Self];

    fn as_str(self) -> &'static str;
}
