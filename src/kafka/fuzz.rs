//! Arbitrary bytes as a record of the offsets topic, and as a broker's reply.

use super::consumer_protocol;
use super::offsets_log::{apply, batches, decode};
use super::wire::*;
use super::write::commit::Commit;
use super::write::stable_commits::StableCommits;
use crate::domain::filter::{Filters, NameFilter};
use crate::domain::ledger::Ledger;
use crate::domain::moves::Horizon;
use crate::domain::names::{GroupKey, Storage};
use crate::domain::recommit::{Lifetime, Recommit};
use crate::domain::snapshot::Topics;
use crate::domain::units::Span;
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId};
use crate::domain::wanted::Expected;

pub fn record(key_length: u8, bytes: &[u8]) {
    _ = (consumer_protocol::subscription(bytes), consumer_protocol::assignment(bytes));
    _ = batches::read(bytes, vec![(0, 0)], &mut batches::Place { next: Offset(0), epoch: None }, |_| {});
    let (key, value) = bytes.split_at(bytes.len().min(key_length.into()));
    let mut ledger = Ledger::default();
    for value in [Some(value), None] {
        if let Ok(Some(record)) = decode::decode(key, value, None) {
            let folder = apply::Folder {
                filters: Filters::default(),
                horizon: Horizon::default(),
                poll_interval: Span::ZERO,
            };
            folder.apply(
                &mut ledger,
                record,
                apply::Origin { place: Offset(0), written_at: None, is_news: true, is_sound: true },
            );
        }
    }
}

pub fn reply(question: u8, newest_version: u8, body: &[u8]) {
    fn ask(question: impl Question, mut connection: Connection) {
        _ = futures_executor::block_on(question.ask(&mut connection));
    }
    fn target<T>(detail: T) -> Vec<Target<T>> {
        vec![Target { topic: "t".into(), partition: PartitionId(0), leader_epoch: None, detail }]
    }
    let connection = Connection::replaying(body, (newest_version % 14).into());
    let (groups, filter) = (vec!["g".into()], &NameFilter::default());
    let group = GroupKey { name: "g".into(), storage: Storage::Kafka };
    let recommit = Recommit { group, lifetime: Lifetime::Held, rows: Vec::new() };
    match question % 18 {
        0 => ask(Metadata { filter }, connection),
        1 => ask(ListGroups { filter }, connection),
        2 => ask(DescribeClassicGroups(groups), connection),
        3 => ask(DescribeConsumerGroups(groups), connection),
        4 => ask(DescribeStreamsGroups(groups), connection),
        5 => ask(ShareOffsets(groups), connection),
        6 => ask(
            FetchCommits { groups, likely_topics: &Expected::new(), topics: &Topics::new(), filter },
            connection,
        ),
        7 => ask(ListOffsets(target(OffsetQuery::End)), connection),
        8 => ask(EpochEnds(target(Epoch(0))), connection),
        9 => ask(FirstUnread(target(Offset(0))), connection),
        10 => ask(LogSizes(target(())), connection),
        11 => ask(DescribeBroker(BrokerId(0)), connection),
        12 => ask(StableCommits { groups, topics: &Topics::new() }, connection),
        13 => ask(Commit { lifetime: Lifetime::Held, groups: vec![&recommit] }, connection),
        15 => ask(LogDirs { targets: target(()), with_sums: true }, connection),
        16 => ask(Reassignments, connection),
        17 => ask(EligibleLeaders(vec!["t".into()]), connection),
        _ => ask(DescribeTopics(vec!["t".into()]), connection),
    }
}
