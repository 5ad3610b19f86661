use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

use super::*;
use crate::testing::seeded;

/// Records that real brokers wrote. `decoded` is what that broker's own formatter printed.
const RECORDS: &str = include_str!("../../../../tests/fixtures/offsets-records.jsonl");

fn fixtures() -> impl Iterator<Item = (Value, Vec<u8>, Option<Vec<u8>>)> {
    RECORDS.lines().map(|line| {
        let row: Value = serde_json::from_str(line).unwrap();
        let bytes = |field: &str| row[field].as_str().map(|text| hex::decode(text).unwrap());
        let (key, value) = (bytes("key_hex").unwrap(), bytes("value_hex"));
        (row, key, value)
    })
}

/// The number that follows one of the markers.
fn number_after(text: &str, markers: &[&str]) -> Option<i64> {
    let (_, rest) = markers.iter().find_map(|marker| text.split_once(marker))?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[test]
fn records_decode_as_their_brokers_print_them() {
    let mut checked = 0;
    for (row, key, value) in fixtures() {
        let Some(printed) = row["decoded"].as_str() else { continue };
        let Record { group, change } = decode(&key, value.as_deref(), None).unwrap().unwrap();
        match change {
            Change::Commit { topic, partition, record } => {
                assert!(printed.starts_with(&format!("[{group},{topic},{partition}]")), "{printed}");
                let expected =
                    number_after(printed, &["OffsetMetadata[", "offset="]).map(|offset| CommitRecord {
                        offset: Offset(offset),
                        committed_at: Timestamp(
                            number_after(printed, &["CommitTime ", "commitTimestamp="]).unwrap(),
                        ),
                        expires_at: number_after(printed, &["ExpirationTime ", "expireTimestamp=Some("])
                            .map(Timestamp),
                    });
                assert_eq!(record, expected);
            }
            Change::Classic(None) => assert_eq!(printed, format!("{group}::NULL")),
            Change::Classic(Some(record)) => {
                assert_eq!(record.members, printed.matches("MemberMetadata(").count());
                assert_eq!(record.state_since, row["state_timestamp_ms"].as_i64().map(Timestamp));
            }
            other => panic!("{other:?}"),
        }
        checked += 1;
    }
    assert_eq!(checked, 28);
}

#[test]
fn records_of_4_x_decode_to_what_the_clients_did() {
    let mut changes = Vec::new();
    for (row, key, value) in fixtures().filter(|(row, ..)| row["broker_version"] == "4.4.0") {
        let change = decode(&key, value.as_deref(), None).unwrap().map(|record| record.change);
        changes.push(match change {
            Some(Change::Commit { topic, record: Some(record), .. }) => {
                format!("{} {topic} {}", row["kind"], record.offset)
            }
            Some(Change::Member { record, .. }) => format!("{record:?}"),
            other => format!("{other:?}"),
        });
    }
    assert_eq!(
        changes,
        [
            r#""offset_commit_v4" kept 1"#,
            "Some(Modern { exists: true })",
            r#"Some(MemberRecord { topics: ["kept"], pattern: None })"#,
            r#"Some(MemberRecord { topics: [], pattern: Some("(^k.pt)") })"#,
            r#"Some(Pattern { pattern: "(^k.pt)", topics: Some(["kept"]) })"#,
            "Some(Modern { exists: true })",
            "Some(MemberRecord { topics: [], pattern: None })",
            r#"Some(Topology { sources: Some(["kept"]) })"#,
            "None",
        ]
    );
}

const COMMIT_KEY: &[u8] = b"\x00\x00\x00\x01g\x00\x01t\x00\x00\x00\x00";

/// No broker that can be run writes these two, so they are built from the schemas.
#[test]
fn the_oldest_commit_and_the_flexible_group_layout_decode() {
    let value = [&[0, 0][..], &7_i64.to_be_bytes(), b"\x00\x02\x00\xff", &9_i64.to_be_bytes()].concat();
    let record = Some(CommitRecord { offset: Offset(7), committed_at: Timestamp(9), expires_at: None });
    let change = Change::Commit { topic: "t", partition: PartitionId(0), record };
    assert_eq!(decode(COMMIT_KEY, Some(&value), None), Ok(Some(Record { group: "g", change })));

    let value =
        [&b"\x00\x04\x09consumer\x00\x00\x00\x02\x00\x00"[..], &9_i64.to_be_bytes(), b"\x01\x00"].concat();
    let record = ClassicRecord {
        version: 4,
        generation: 2,
        members: 0,
        state_since: Some(Timestamp(9)),
        written_at: None,
    };
    assert_eq!(
        decode(b"\x00\x02\x00\x01g", Some(&value), None).unwrap().unwrap().change,
        Change::Classic(Some(record))
    );
}

#[test]
fn an_unknown_layout_is_skipped_and_voids_the_value_before_it() {
    assert_eq!(decode(b"\x00\x63", None, None), Err(Undecodable::UnknownType(99)));
    let tombstone =
        Record { group: "g", change: Change::Commit { topic: "t", partition: PartitionId(0), record: None } };
    assert_eq!(
        decode(COMMIT_KEY, Some(b"\x00\x05new"), None),
        Err(Undecodable::Value(tombstone, UNKNOWN_VERSION))
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damage_to_a_value_never_changes_whose_it_is(damage in vec((any::<prop::sample::Index>(), any::<u8>()), 0..4), cut in any::<prop::sample::Index>()) {
        for (_, key, value) in fixtures() {
            let Some(mut value) = value else { continue };
            let owner = decode(&key, None, None).unwrap().map(|record| record.group);
            damage.iter().for_each(|(at, byte)| *at.get_mut(&mut value) = *byte);
            match decode(&key, Some(&value[..=cut.index(value.len())]), None) {
                Ok(record) => prop_assert_eq!(record.map(|record| record.group), owner),
                Err(Undecodable::Value(tombstone, _)) => prop_assert_eq!(Some(tombstone.group), owner),
                Err(other) => prop_assert!(false, "{other}"),
            }
        }
    }
}
