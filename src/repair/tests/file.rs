use proptest::prelude::*;

use crate::domain::names::Storage;
use crate::repair::file::parse;
use crate::testing::seeded;

fn rows(text: impl AsRef<[u8]>) -> Result<String, String> {
    let file = parse(text.as_ref()).map_err(|error| error.to_string())?;
    let rows = file.offsets.iter().map(|((group, at), offset)| {
        format!("{}/{}/{}={offset}", group.as_deref().unwrap_or("-"), &*at.topic, at.partition)
    });
    Ok(rows.collect::<Vec<_>>().join(" "))
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_is_the_same_file() {
    let clean = "a b,t,0,1234\n7,t.2,1,0\n";
    let utf_16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = Ok("7/t.2/1=0 a b/t/0=1234".into());
    assert_eq!(rows(utf_16), expected);
    for saved in [
        clean,
        "\u{feff}sep=;\r\nGroup;Topic;Partition;Offset\r\na b;t;0;1.234\r\n;;;\r\n\r\n7;t.2;1;0,00",
        "Offsets of 24 December 2026\nby,Ann\n\nOFFSET\tNote\tName of the consumer group\tTopic\tPartition\n1234\tx\ta b\tt\t0\n0\t\t7\tt.2\t1",
        "Backup\n,\"a b\",\"t\",\"0\",\"1,234\",,\r,7, t.2 , 1.0 , 0 \r# checked\r,7,t.2,1,0",
        "set \"/k/consumers/a b/offsets/t/0\" 1234\n\nset /consumers/7/offsets/t.2/1 0",
    ] {
        assert_eq!(rows(saved), expected, "{saved:?}");
    }
    assert_eq!(
        rows("topic,partition,offset\n5,0,9223372036854775807"),
        Ok("-/5/0=9223372036854775807".into())
    );
    assert_eq!(parse(b"set /consumers/g/offsets/t/0 1").unwrap().storage, Some(Storage::Zookeeper));
}

#[test]
fn a_file_that_could_mean_two_things_is_refused_by_line() {
    for (text, expected) in [
        ("", "it has no rows of offsets"),
        ("topic,partition,offset", "it has no rows of offsets"),
        ("PK\x03\x04\0\0", "it is not UTF-8 text"),
        ("\"a\nb\",t,0,5", "line 1: a quote is not closed"),
        ("t,0,5\nt,0,6", "line 2: it gives another offset than line 1"),
        ("t,0,5\nt,1,1,234", "line 2: it has 4 columns, and the table has 3"),
        ("g,t,0,5\ng,t,1", "line 2: the offset is missing"),
        ("g,t,0,5\n,t,1,5", "line 2: the group is missing"),
        ("t 0 5\nt,1,5", "line 1: it has 1 column;"),
        ("t,0,5\nt;1;5", "line 2: the partition is missing"),
        ("t;0;5.000", "line 1: the offset \"5.000\" is not"),
        ("t,0,1.23457E+11", "line 1: the offset \"1.23457E+11\" is not"),
        ("t,0,-1", "line 1: the offset \"-1\" is not"),
        ("t,0,1.5", "line 1: the offset \"1.5\" is not"),
        ("t,0,9223372036854775808", "line 1: the offset"),
        ("t,2147483648,1", "line 1: the partition"),
        ("set /consumers/g/offsets/t/0 1\nrmr /", "line 2: expected set"),
    ] {
        let message = rows(text).unwrap_err();
        assert!(message.starts_with(expected), "{text:?}: {message}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// Random bytes are seldom text, so this stays near the format.
    #[test]
    fn no_text_makes_it_panic(text in r#"(topic|partition|offset|group|set /consumers/g/offsets/t/|[0-9]{1,4}|[,;\t\n "'.#é-]){0,30}"#) {
        if let Ok(file) = parse(text.as_bytes()) {
            prop_assert!(file.offsets.iter().all(|((_, at), offset)| at.partition.0 >= 0 && offset.0 >= 0));
        }
    }
}
