//! Text kept as pieces of a deflate stream that stand alone, so a scrape joins them uncopied.

use std::hash::BuildHasher;
use std::io::{self, Read};
use std::sync::LazyLock;

use bytes::{Buf, Bytes};
use crc32fast::Hasher;
use flate2::bufread::DeflateDecoder;
use flate2::{Compress, Compression, FlushCompress};
use foldhash::quality::RandomState;

use super::draft::Draft;
use crate::domain::ledger::FastMap;

const BUFFER_BYTES: usize = 64 << 10;
/// Lines, not bytes, so that a number that gains a digit changes one piece and not all after it.
pub const LINES_PER_PIECE: usize = 1024;
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const FINAL_BLOCK: &[u8] = &[0x03, 0x00];

static FINGERPRINTS: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Whole deflate blocks that end on a byte and refer to nothing before them.
#[derive(Clone)]
pub struct Piece {
    deflated: Bytes,
    checksum: Hasher,
    plain_bytes: usize,
    /// A hash of its draft.
    fingerprint: u64,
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
        Self::new(deflated.into(), text)
    }

    fn new(deflated: Bytes, text: &[u8]) -> Self {
        let mut checksum = Hasher::new();
        checksum.update(text);
        Self { deflated, checksum, plain_bytes: text.len(), fingerprint: 0 }
    }
}

/// Cuts text into pieces as it is written, so that the plain text never exists whole. A piece that
/// the last report had too is neither written nor compressed again.
pub struct Deflater {
    known: FastMap<u64, Piece>,
    compress: Compress,
    draft: Draft,
    text: Vec<u8>,
    deflated: Vec<u8>,
    pieces: Vec<Piece>,
}

impl Deflater {
    pub fn new<'a>(known: impl IntoIterator<Item = &'a Piece>, effort: Compression) -> Self {
        Self {
            known: known.into_iter().map(|piece| (piece.fingerprint, piece.clone())).collect(),
            compress: Compress::new(effort, false),
            draft: Draft::default(),
            text: Vec::new(),
            deflated: Vec::new(),
            pieces: Vec::new(),
        }
    }

    /// Where to add the next lines.
    #[inline]
    pub fn draft(&mut self) -> &mut Draft {
        if self.draft.lines() >= LINES_PER_PIECE {
            self.cut();
        }
        &mut self.draft
    }

    /// What was written since the last call.
    pub fn finish(&mut self) -> Vec<Piece> {
        if self.draft.lines() > 0 {
            self.cut();
        }
        std::mem::take(&mut self.pieces)
    }

    fn cut(&mut self) {
        let fingerprint = FINGERPRINTS.hash_one(&self.draft);
        let piece = self.known.get(&fingerprint).cloned().unwrap_or_else(|| {
            self.text.clear();
            self.draft.write(&mut self.text);
            Piece { fingerprint, ..Piece::new(self.deflate(), &self.text) }
        });
        self.pieces.push(piece);
        self.draft.clear();
    }

    fn deflate(&mut self) -> Bytes {
        let mut rest = self.text.as_slice();
        self.deflated.clear();
        loop {
            self.deflated.reserve(BUFFER_BYTES);
            let before = self.compress.total_in();
            // This fails only on a stream that has been finished, which ours never is.
            let progress = self.compress.compress_vec(rest, &mut self.deflated, FlushCompress::Full);
            rest = &rest[(self.compress.total_in() - before) as usize..];
            if progress.is_err() || (rest.is_empty() && self.deflated.len() < self.deflated.capacity()) {
                return Bytes::copy_from_slice(&self.deflated);
            }
        }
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
