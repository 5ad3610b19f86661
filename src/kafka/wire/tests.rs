//! The replies that are read in place, against `kafka-protocol`'s encoding of every version.

use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::list_offsets_response::*;
use kafka_protocol::messages::metadata_response::*;
use kafka_protocol::messages::offset_fetch_response::*;
use kafka_protocol::protocol::{Encodable, HeaderVersion};
use uuid::Uuid;

use super::question::text;
use super::*;
use crate::domain::filter::NameFilter;
use crate::domain::snapshot::{Commit, Commits, Topics};
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Timestamp};
use crate::domain::unknown::Unknown;
use crate::domain::wanted::{Expected, FoundRecord};

/// The answer to the whole reply. Any part of it must be refused.
fn answer<Q: Question, R: Encodable + HeaderVersion>(question: &Q, reply: &R, version: i16) -> Q::Answer {
    let mut body = vec![0; R::header_version(version) as usize];
    reply.encode(&mut body, version).unwrap();
    let ask = |body| futures_executor::block_on(question.ask(&mut Connection::replaying(body, version)));
    for length in 0..body.len() {
        assert!(
            matches!(ask(&body[..length]), Err(WireError::Malformed(_))),
            "version {version}, {length} bytes"
        );
    }
    ask(&body).unwrap()
}

#[test]
fn metadata_is_read_in_every_version() {
    for version in 0..=13 {
        let broker = |host| MetadataResponseBroker::default().with_host(text(host)).with_port(9092);
        let ids = |ids: &[i32]| ids.iter().map(|id| (*id).into()).collect();
        let led = MetadataResponsePartition::default()
            .with_error_code(ResponseError::ReplicaNotAvailable.code())
            .with_leader_id(2.into())
            .with_leader_epoch(7)
            .with_replica_nodes(ids(&[2, 1]))
            .with_isr_nodes(ids(&[2]))
            .with_offline_replicas(ids(&[1]))
            .with_unknown_tagged_field(5, vec![1, 2].into());
        let offline = led.clone().with_partition_index(1).with_leader_id((-1).into());
        let topic = MetadataResponseTopic::default().with_topic_id(Uuid::from_u128(9));
        let reply = MetadataResponse::default()
            .with_brokers(vec![broker("Kafka-0").with_rack(Some(text("a"))), broker("kafka-0")])
            .with_cluster_id(Some(text("c")))
            .with_topics(vec![
                topic.clone().with_name(Some(text("t"))).with_partitions(vec![offline, led]),
                topic.with_name(Some(text("being-made"))),
            ]);

        let (brokers, topics, id) = answer(&Metadata { filter: &NameFilter::default() }, &reply, version);

        assert_eq!(brokers.values().map(ToString::to_string).collect::<Vec<_>>(), ["kafka-0:9092"]);
        assert_eq!((id.as_deref(), topics.len()), ((version >= 2).then_some("c"), 1));
        let (topic, [led, offline]) = (&topics["t"], &topics["t"].partitions[..]) else {
            panic!("{topics:?}")
        };
        assert_eq!((topic.id, topic.degraded), ((version >= 10).then_some(Uuid::from_u128(9)), true));
        assert_eq!((led.leader, led.epoch), (Some(BrokerId(2)), (version >= 9).then_some(Epoch(7))));
        assert_eq!((&*led.replicas, &*led.isr), (&[BrokerId(2), BrokerId(1)][..], &[BrokerId(2)][..]));
        assert_eq!((offline.leader, offline.end), (None, Err(Unknown::NoLeader)));
    }
}

#[test]
fn offsets_are_read_in_every_version() {
    let target = |id| Target {
        topic: "t".into(),
        partition: PartitionId(id),
        leader_epoch: None,
        detail: OffsetQuery::End,
    };
    let row = |id| ListOffsetsPartitionResponse::default().with_partition_index(id);
    let rows = vec![
        row(2).with_error_code(ResponseError::NotLeaderOrFollower.code()),
        row(0).with_offset(40).with_timestamp(1000),
        row(1),
    ];
    let topic = ListOffsetsTopicResponse::default().with_name(text("t")).with_partitions(rows);
    let reply = ListOffsetsResponse::default().with_topics(vec![topic]);
    let found = FoundRecord { offset: Offset(40), timestamp: Timestamp(1000) };
    for version in 1..=9 {
        assert_eq!(
            answer(&ListOffsets((0..3).map(target).collect()), &reply, version),
            [Ok(Some(found)), Ok(None), Err(Unknown::NoLeader)]
        );
    }
}

#[test]
fn commits_are_read_in_every_version() {
    macro_rules! topics {
        ($topic:ident, $row:ident) => {{
            let row = |id, offset| $row::default().with_partition_index(id).with_committed_offset(offset);
            let rows = vec![
                row(2, 20).with_committed_leader_epoch(3).with_metadata(Some(text("note"))),
                row(1, -1),
                row(0, 10).with_metadata(None),
            ];
            vec![$topic::default().with_name(text("t")).with_partitions(rows)]
        }};
    }
    let (likely_topics, topics, filter) = (&Expected::new(), &Topics::new(), &NameFilter::default());
    let question = FetchCommits { groups: vec!["g".into()], likely_topics, topics, filter };
    for (version, error_code) in
        (1..=9).map(|version| (version, 0)).chain((2..=9).map(|version| (version, 30)))
    {
        let reply = match version {
            ..8 => OffsetFetchResponse::default()
                .with_topics(topics!(OffsetFetchResponseTopic, OffsetFetchResponsePartition))
                .with_error_code(error_code),
            _ => OffsetFetchResponse::default().with_groups(vec![
                OffsetFetchResponseGroup::default()
                    .with_group_id(text("g"))
                    .with_topics(topics!(OffsetFetchResponseTopics, OffsetFetchResponsePartitions))
                    .with_error_code(error_code),
            ]),
        };
        let commit = |id, offset, epoch| Commit { partition: PartitionId(id), offset: Offset(offset), epoch };
        let commits = vec![commit(0, 10, None), commit(2, 20, (version >= 5).then_some(Epoch(3)))];
        let expected =
            if error_code == 0 { Ok(Commits::from([("t".into(), commits)])) } else { Err(Unknown::Denied) };
        assert_eq!(answer(&question, &reply, version), [("g".into(), expected)], "version {version}");
    }
}
