//! Enums that appear as text in labels, settings or files.

/// Declares an enum whose variants each have a fixed public spelling.
macro_rules! spelled {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)+
        }

        impl $crate::domain::spelled::Spelled for $name {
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
