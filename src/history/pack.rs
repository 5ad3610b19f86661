//! Values and offsets as blobs. Each ends in a checksum, since SQLite has none.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::Fault;

pub fn value(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_allocvec(value).expect("numbers, text and lists can be encoded");
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn unpack_value<T: DeserializeOwned>(blob: &[u8]) -> Result<T, Fault> {
    match blob.split_last_chunk() {
        Some((bytes, sum)) if crc32fast::hash(bytes).to_le_bytes() == *sum => {
            postcard::from_bytes(bytes).map_err(Fault::damaged)
        }
        _ => Err(Fault::damaged("a checksum is wrong")),
    }
}

/// Neighbouring partitions move alike, so each number is stored as its difference from the one
/// before. A 0 is followed by how many more zeros there are.
pub fn offsets(offsets: impl IntoIterator<Item = i64>) -> Vec<u8> {
    let (mut words, mut before, mut is_in_run) = (Vec::<i64>::new(), 0, false);
    for offset in offsets {
        let difference = offset.wrapping_sub(before);
        match (difference, words.last_mut()) {
            (0, Some(more)) if is_in_run => *more += 1,
            (0, _) => words.extend([0, 0]),
            _ => words.push(difference),
        }
        (before, is_in_run) = (offset, difference == 0);
    }
    value(&words)
}

/// Adds the packed numbers to `sums`, of which there must be as many.
pub fn add_offsets(blob: &[u8], sums: &mut [i64]) -> Result<(), Fault> {
    let misfit = || Fault::damaged("offsets do not fit their shape");
    let (mut words, mut sums, mut offset) =
        (unpack_value::<Vec<i64>>(blob)?.into_iter(), sums.iter_mut(), 0_i64);
    while let Some(difference) = words.next() {
        offset = offset.wrapping_add(difference);
        let more = if difference == 0 { words.next().ok_or_else(misfit)? } else { 0 };
        for _ in 0..=more {
            let sum = sums.next().ok_or_else(misfit)?;
            *sum = sum.wrapping_add(offset);
        }
    }
    sums.next().map_or(Ok(()), |_| Err(misfit()))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn offsets_come_back_whole_or_not_at_all(
            numbers in vec(prop_oneof![3 => 0..2_i64, 1 => any::<i64>()], 0..40),
            bit in any::<usize>(),
        ) {
            let (mut blob, mut found) = (offsets(numbers.clone()), vec![0; numbers.len()]);
            add_offsets(&blob, &mut found).unwrap();
            prop_assert_eq!(&found, &numbers);
            prop_assert!(add_offsets(&blob, &mut vec![0; numbers.len() + 1]).is_err());
            let at = bit / 8 % blob.len();
            blob[at] ^= 1 << (bit % 8);
            prop_assert!(add_offsets(&blob, &mut found).is_err());
        }
    }
}
