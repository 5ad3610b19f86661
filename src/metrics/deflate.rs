//! Text kept as pieces of a deflate stream that stand alone, so a scrape joins them uncopied.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use crc32fast::Hasher;
use flate2::bufread::DeflateDecoder;
use flate2::{Compress, Compression, FlushCompress};

const BUFFER_BYTES: usize = 64 << 10;
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const FINAL_BLOCK: &[u8] = &[0x03, 0x00];

/// Whole deflate blocks that end on a byte and refer to nothing before them.
#[derive(Clone, Default)]
pub struct Piece {
    deflated: Bytes,
    checksum: Hasher,
    plain_bytes: usize,
}

impl Piece {
    /// Holds a short text without compressing it.
    pub fn stored(text: &[u8]) -> Self {
        let mut deflated = Vec::with_capacity(text.len() + 5);
        for block in text.chunks(u16::MAX.into()) {
            let length = block.len() as u16;
            deflated.push(0);
            deflated.extend(length.to_le_bytes().into_iter().chain((!length).to_le_bytes()));
            deflated.extend_from_slice(block);
        }
        let mut checksum = Hasher::new();
        checksum.update(text);
        Self { deflated: deflated.into(), checksum, plain_bytes: text.len() }
    }

    pub fn is_empty(&self) -> bool {
        self.plain_bytes == 0
    }
}

/// Compresses text as it is written, so that the plain text never exists whole.
pub struct Deflater {
    compress: Compress,
    buffer: Vec<u8>,
    deflated: Vec<u8>,
    checksum: Hasher,
    plain_bytes: usize,
}

impl Deflater {
    pub fn new() -> Self {
        Self {
            compress: Compress::new(Compression::fast(), false),
            buffer: Vec::with_capacity(2 * BUFFER_BYTES),
            deflated: Vec::new(),
            checksum: Hasher::new(),
            plain_bytes: 0,
        }
    }

    /// Where to append the next line.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.drain(FlushCompress::None);
        }
        &mut self.buffer
    }

    /// Ends the piece. What is written next starts another.
    pub fn finish_piece(&mut self) -> Piece {
        if self.plain_bytes == 0 && self.buffer.is_empty() {
            return Piece::default();
        }
        self.drain(FlushCompress::Full);
        let piece = Piece {
            deflated: Bytes::copy_from_slice(&self.deflated),
            checksum: std::mem::take(&mut self.checksum),
            plain_bytes: std::mem::take(&mut self.plain_bytes),
        };
        self.deflated.clear();
        piece
    }

    fn drain(&mut self, flush: FlushCompress) {
        self.checksum.update(&self.buffer);
        self.plain_bytes += self.buffer.len();
        let mut rest = self.buffer.as_slice();
        loop {
            self.deflated.reserve(BUFFER_BYTES);
            let before = self.compress.total_in();
            // This fails only on a stream that has been finished, which ours never is.
            let progress = self.compress.compress_vec(rest, &mut self.deflated, flush);
            rest = &rest[(self.compress.total_in() - before) as usize..];
            if progress.is_err() || (rest.is_empty() && self.deflated.len() < self.deflated.capacity()) {
                break;
            }
        }
        self.buffer.clear();
    }
}

/// A text made of pieces.
pub struct Document(pub Vec<Piece>);

impl Document {
    /// One gzip member: some clients stop reading after the first.
    pub fn gzip(self) -> Vec<Bytes> {
        let mut checksum = Hasher::new();
        self.0.iter().for_each(|piece| checksum.combine(&piece.checksum));
        // The format keeps the length modulo 2^32.
        let length = self.plain_bytes() as u32;
        let trailer = [FINAL_BLOCK, &checksum.finalize().to_le_bytes(), &length.to_le_bytes()].concat();
        let pieces = self.0.into_iter().map(|piece| piece.deflated);
        [Bytes::from_static(GZIP_HEADER)].into_iter().chain(pieces).chain([trailer.into()]).collect()
    }

    pub fn plain_bytes(&self) -> usize {
        self.0.iter().map(|piece| piece.plain_bytes).sum()
    }

    /// The plain text, inflated a little at a time as the client takes it.
    pub fn plain(self) -> impl Iterator<Item = io::Result<Bytes>> + Send {
        self.0.into_iter().flat_map(|piece| {
            let mut text = DeflateDecoder::new(piece.deflated.chain(FINAL_BLOCK).reader());
            (0..piece.plain_bytes).step_by(BUFFER_BYTES).map(move |done| {
                let mut part = vec![0; BUFFER_BYTES.min(piece.plain_bytes - done)];
                text.read_exact(&mut part).map(|()| part.into())
            })
        })
    }
}
