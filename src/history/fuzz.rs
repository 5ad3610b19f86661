//! Arbitrary bytes as a blob of a history file, with a checksum that fits.

use super::format::{GroupShape, LogShape};
use super::pack;

pub fn blob(parser: u8, bytes: &[u8]) {
    let blob = [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat();
    match parser % 3 {
        0 => _ = pack::unpack_value::<GroupShape>(&blob),
        1 => _ = pack::unpack_value::<LogShape>(&blob),
        _ => _ = pack::add_offsets(&blob, &mut [0; 8]),
    }
}
