//! The records in a Fetch reply, as a `read_committed` consumer gets them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Read as _};

use crate::domain::units::{Epoch, Offset};
use crate::kafka::reader::{Malformed, Read, Reader};

const CODEC: i16 = 0x07;
const LOG_APPEND_TIME: i16 = 0x08;
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;
/// A broker writes no batch of the offsets topic that is nearly as large.
const MAX_BATCH_BYTES: usize = 64 << 20;
/// Java's snappy library frames its blocks, and starts with these and two versions.
const SNAPPY_FRAMING: &[u8] = b"\x82SNAPPY\0";

#[derive(Debug, thiserror::Error)]
pub enum BadBatch {
    #[error(transparent)]
    Layout(#[from] Malformed),
    #[error("it cannot be decompressed: {0}")]
    Compression(#[from] io::Error),
}

pub struct Record<'a> {
    pub offset: Offset,
    pub timestamp: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
}

/// How far a partition has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub next: Offset,
    /// Of the last batch.
    pub epoch: Option<Epoch>,
}

/// Delivers the records from `place` on, and moves it. `aborted` has each aborted transaction's first
/// offset and producer.
pub fn read(
    bytes: &[u8],
    mut aborted: Vec<(i64, i64)>,
    place: &mut Place,
    mut deliver: impl FnMut(Record<'_>),
) -> Result<(), BadBatch> {
    let (mut reader, mut aborting, from) = (Reader::new(bytes), BTreeSet::new(), place.next);
    let mut deliver = |record: Record<'_>| {
        if record.offset >= from {
            deliver(record);
        }
    };
    // The last batch may be cut short.
    while let Ok((first, mut batch)) = next_batch(&mut reader) {
        let (epoch_or_checksum, magic) = (batch.i32()?, batch.i8()?);
        if magic < 2 {
            deliver(old_record(&mut batch, first, magic)?);
            place.next = place.next.max(Offset(first.saturating_add(1)));
            continue;
        }
        let (_checksum, attributes, last_delta) = (batch.i32()?, batch.i16()?, batch.i32()?);
        let (base_time, max_time, producer) = (batch.i64()?, batch.i64()?, batch.i64()?);
        let (_epoch_and_sequence, count) = (batch.take(6)?, batch.i32()?);
        let last = first.saturating_add(last_delta.into());
        aborting.extend(aborted.extract_if(.., |(from, _)| *from <= last).map(|(_, producer)| producer));
        if attributes & CONTROL != 0 {
            aborting.remove(&producer);
        } else if attributes & TRANSACTIONAL == 0 || !aborting.contains(&producer) {
            let body = decompressed(attributes & CODEC, batch.take_up_to(usize::MAX))?;
            let mut body = Reader::new(&body);
            for _ in 0..count {
                let record = record(&mut body, first, base_time)?;
                let timestamp = if attributes & LOG_APPEND_TIME == 0 { record.timestamp } else { max_time };
                deliver(Record { timestamp, ..record });
            }
        }
        let next = place.next.max(Offset(last.saturating_add(1)));
        *place = Place { next, epoch: Epoch::from_wire(epoch_or_checksum) };
    }
    Ok(())
}

fn next_batch<'a>(reader: &mut Reader<'a>) -> Read<(i64, Reader<'a>)> {
    let (first, length) = (reader.i64()?, reader.i32()?);
    Ok((first, Reader::new(sized(reader, length.into())?.unwrap_or_default())))
}

fn sized<'a>(reader: &mut Reader<'a>, length: i64) -> Read<Option<&'a [u8]>> {
    usize::try_from(length).ok().map(|length| reader.take(length)).transpose()
}

fn record<'a>(body: &mut Reader<'a>, first: i64, base_time: i64) -> Read<Record<'a>> {
    let bytes = |reader: &mut Reader<'a>| reader.zigzag().and_then(|length| sized(reader, length));
    let record = &mut Reader::new(bytes(body)?.unwrap_or_default());
    let (_attributes, time_delta, offset_delta) = (record.i8()?, record.zigzag()?, record.zigzag()?);
    Ok(Record {
        offset: Offset(first.saturating_add(offset_delta)),
        timestamp: base_time.saturating_add(time_delta),
        key: bytes(record)?,
        value: bytes(record)?,
    })
}

/// Compaction keeps a record in the layout that it was written in, here one from before 0.11.
fn old_record<'a>(message: &mut Reader<'a>, offset: i64, magic: i8) -> Read<Record<'a>> {
    if i16::from(message.i8()?) & CODEC != 0 {
        return Err(Malformed("it is compressed in a layout from before Kafka 0.11"));
    }
    let timestamp = if magic == 0 { -1 } else { message.i64()? };
    let mut bytes = || message.i32().and_then(|length| sized(message, length.into()));
    Ok(Record { offset: Offset(offset), timestamp, key: bytes()?, value: bytes()? })
}

fn decompressed(codec: i16, bytes: &[u8]) -> Result<Cow<'_, [u8]>, BadBatch> {
    fn whole(decoder: impl io::Read) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        // One that is longer then ends too early.
        decoder.take(MAX_BATCH_BYTES as u64).read_to_end(&mut plain).map(|_| plain)
    }
    Ok(Cow::Owned(match codec {
        0 => return Ok(bytes.into()),
        1 => whole(flate2::read::GzDecoder::new(bytes))?,
        2 => snappy(bytes)?,
        3 => whole(lz4_flex::frame::FrameDecoder::new(bytes))?,
        4 => whole(ruzstd::decoding::StreamingDecoder::new(bytes).map_err(io::Error::other)?)?,
        _ => return Err(Malformed("its compression is unknown").into()),
    }))
}

fn snappy(bytes: &[u8]) -> Result<Vec<u8>, BadBatch> {
    let mut blocks = Vec::new();
    match bytes.strip_prefix(SNAPPY_FRAMING).map(Reader::new) {
        None => blocks.push(bytes),
        Some(mut frames) => {
            let _versions = frames.take(8)?;
            while let Ok(length) = frames.i32() {
                blocks.extend(sized(&mut frames, length.into())?);
            }
        }
    }
    let mut plain = Vec::new();
    for block in blocks {
        if snap::raw::decompress_len(block).map_err(io::Error::from)? > MAX_BATCH_BYTES - plain.len() {
            return Err(Malformed("it is too large").into());
        }
        plain.extend(snap::raw::Decoder::new().decompress_vec(block).map_err(io::Error::from)?);
    }
    Ok(plain)
}
