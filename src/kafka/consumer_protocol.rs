//! The subscriptions and assignments that classic consumers embed in group messages.
//!
//! Like the broker, this reads the version 0 prefix, which every later version keeps.

use super::reader::{Read, Reader};

pub fn subscription(bytes: &[u8]) -> Read<Vec<&str>> {
    let mut reader = Reader::new(bytes);
    let _version = reader.i16()?;
    reader.array(Reader::string)
}

pub fn assignment(bytes: &[u8]) -> Read<Vec<(&str, Vec<i32>)>> {
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let mut reader = Reader::new(bytes);
    let _version = reader.i16()?;
    reader.array(|topic| Ok((topic.string()?, topic.array(Reader::i32)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_assignment_assigns_nothing() {
        assert_eq!(assignment(&[]), Ok(vec![]));
    }

    #[test]
    fn a_newer_subscription_is_read_by_its_prefix() {
        let bytes = b"\x00\x63\x00\x00\x00\x01\x00\x02t1\xff\xff\xff\xfffields of the future";
        assert_eq!(subscription(bytes), Ok(vec!["t1"]));
    }

    #[test]
    fn a_huge_count_is_an_error() {
        assert!(subscription(b"\x00\x00\x7f\xff\xff\xff").is_err());
    }
}
