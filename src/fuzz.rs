//! Gives arbitrary bytes to the parsers. None may panic. `scripts/fuzz` runs this under libFuzzer.

use crate::domain::units::Timestamp;
use crate::verdict::ack::request::Request;
use crate::{config, history, kafka, repair, state};

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| feed(input));

/// The first byte chooses the parser, and the second a variant of it.
fn feed(input: &[u8]) {
    let [parser, variant, rest @ ..] = input else { return };
    match parser % 4 {
        0 if *parser >= 192 => history::fuzz::blob(*variant, rest),
        0 => kafka::fuzz::record(*variant, rest),
        1 | 2 => kafka::fuzz::reply(parser / 4, *variant, rest),
        _ if *parser == u8::MAX => {
            _ = state::notes::decode(rest);
            _ = serde_json::from_slice(rest).map(|request: Request| request.check(Timestamp::default()));
        }
        3 if *parser >= 224 => {
            _ = (repair::file::parse(&input[1..]), state::journal::decode("".as_ref(), rest))
        }
        _ => config::fuzz::settings(*variant, rest),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::feed;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        /// Small numbers make lengths that fit, and so reach deeper.
        #[test]
        fn no_bytes_make_a_parser_panic(choice in any::<[u8; 2]>(), rest in vec(prop_oneof![4 => 0..3_u8, 1 => any::<u8>()], 0..200)) {
            feed(&[&choice, rest.as_slice()].concat());
        }
    }
}
