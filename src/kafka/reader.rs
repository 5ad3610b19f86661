//! Reads Kafka's primitive types, for the layouts that `kafka-protocol` does not cover, and for the
//! replies that have a row for every partition or commit.

/// The bytes do not follow the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

pub type Read<T> = Result<T, Malformed>;

/// Room for more elements is made only as they turn out to be there.
const MAX_RESERVED: usize = 1024;

pub struct Reader<'a> {
    rest: &'a [u8],
    /// Flexible layouts have varint lengths, and tagged fields at the end of each struct.
    flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, flexible: false }
    }

    pub fn flexible(self, flexible: bool) -> Self {
        Self { flexible, ..self }
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Read<&'a [u8]> {
        self.rest.split_off(..count).ok_or(Malformed("it ends too early"))
    }

    pub fn take_up_to(&mut self, count: usize) -> &'a [u8] {
        self.take(count.min(self.rest.len())).unwrap_or_default()
    }

    #[inline]
    pub fn fixed<const N: usize>(&mut self) -> Read<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Malformed("it ends too early"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    pub fn i8(&mut self) -> Read<i8> {
        self.fixed().map(i8::from_be_bytes)
    }

    #[inline]
    pub fn i16(&mut self) -> Read<i16> {
        self.fixed().map(i16::from_be_bytes)
    }

    #[inline]
    pub fn i32(&mut self) -> Read<i32> {
        self.fixed().map(i32::from_be_bytes)
    }

    #[inline]
    pub fn i64(&mut self) -> Read<i64> {
        self.fixed().map(i64::from_be_bytes)
    }

    #[inline]
    fn varint(&mut self) -> Read<usize> {
        usize::try_from(self.unsigned(5)?).map_err(|_| Malformed("a length is too large"))
    }

    #[inline]
    fn unsigned(&mut self, max_bytes: u32) -> Read<u64> {
        let mut value = 0_u64;
        for shift in (0..max_bytes).map(|byte| byte * 7) {
            let [byte] = self.fixed()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Ok(value);
            }
        }
        Err(Malformed("a varint does not end"))
    }

    /// A signed varint, as records have them.
    pub fn zigzag(&mut self) -> Read<i64> {
        self.unsigned(10).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// A length or count; `None` for null.
    #[inline]
    fn length(&mut self, fixed: impl FnOnce(&mut Self) -> Read<i32>) -> Read<Option<usize>> {
        if self.flexible { Ok(self.varint()?.checked_sub(1)) } else { Ok(usize::try_from(fixed(self)?).ok()) }
    }

    /// A string's bytes, for fields such as commit metadata that need not be text.
    #[inline]
    pub fn opaque_string(&mut self) -> Read<Option<&'a [u8]>> {
        let length = self.length(|reader| reader.i16().map(i32::from))?;
        length.map(|length| self.take(length)).transpose()
    }

    pub fn nullable_string(&mut self) -> Read<Option<&'a str>> {
        let text = self.opaque_string()?.map(std::str::from_utf8).transpose();
        text.map_err(|_| Malformed("a string is not UTF-8"))
    }

    pub fn string(&mut self) -> Read<&'a str> {
        self.nullable_string()?.ok_or(Malformed("a required string is null"))
    }

    /// An array's length; null counts as empty.
    #[inline]
    pub fn count(&mut self) -> Read<usize> {
        let count = self.length(Self::i32)?.unwrap_or(0);
        // Every element takes a byte at least, which bounds what a corrupt count can cost.
        if count > self.rest.len() {
            return Err(Malformed("an array is longer than its message"));
        }
        Ok(count)
    }

    pub fn array<T>(&mut self, mut element: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let count = self.count()?;
        let mut elements = Vec::with_capacity(count.min(MAX_RESERVED));
        for _ in 0..count {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// An array of 32-bit numbers, as it is.
    pub fn i32_array(&mut self) -> Read<&'a [[u8; 4]]> {
        let count = self.count()?;
        Ok(self.take(count.saturating_mul(4))?.as_chunks().0)
    }

    /// An array of structs: each is followed by its tagged fields.
    pub fn structs<T>(&mut self, mut fields: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        self.array(|reader| reader.one_struct(&mut fields))
    }

    #[inline]
    pub fn one_struct<T>(&mut self, fields: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        let value = fields(self)?;
        if self.flexible {
            for _ in 0..self.varint()? {
                let _tag = self.varint()?;
                let size = self.varint()?;
                self.take(size)?;
            }
        }
        Ok(value)
    }

    pub fn nullable_struct<T>(&mut self, fields: impl FnOnce(&mut Self) -> Read<T>) -> Read<Option<T>> {
        if self.i8()? < 0 { Ok(None) } else { self.one_struct(fields).map(Some) }
    }

    /// A field that the layout has only in some versions.
    #[inline]
    pub fn only_if<T>(
        &mut self,
        is_there: bool,
        field: impl FnOnce(&mut Self) -> Read<T>,
    ) -> Read<Option<T>> {
        if is_there { field(self).map(Some) } else { Ok(None) }
    }

    /// Skips an array of string pairs.
    pub fn skip_pairs(&mut self) -> Read<()> {
        self.structs(|pair| pair.opaque_string().and(pair.opaque_string()).map(drop)).map(drop)
    }

    /// The name from a streams `TopicInfo`, which records and responses lay out alike.
    pub fn streams_topic(&mut self) -> Read<&'a str> {
        let name = self.string()?;
        let (_partitions, _replication_factor) = (self.i32()?, self.i16()?);
        self.skip_pairs()?;
        Ok(name)
    }
}
