//! The groups under `/consumers`: their offsets, owners and members.

use std::cell::Cell;
use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::session::{ReadError, Session};
use crate::domain::filter::Filters;
use crate::domain::names::GroupName;
use crate::domain::snapshot::{Commit, Commits, Group, Membership, Owner, Protocol};
use crate::domain::units::{Offset, PartitionId};

/// Together these bound the requests in flight.
const GROUPS_AT_ONCE: usize = 8;
const NODES_AT_ONCE: usize = 32;

pub struct ZookeeperGroups {
    pub groups: BTreeMap<GroupName, Group>,
    /// Offset nodes whose name or content is not a number.
    pub bad_nodes: u64,
}

pub async fn read_groups(
    session: &Session,
    filters: &Filters,
    ours: impl Fn(&GroupName) -> bool,
) -> Result<ZookeeperGroups, ReadError> {
    let reader = &GroupReader { session, filters, bad_nodes: Cell::new(0) };
    let names = session.children("/consumers").await?;
    let groups =
        stream::iter(names.iter().filter(|name| filters.groups.keeps(name) && ours(&name.as_str().into())))
            .map(async |name| Ok((name.as_str().into(), reader.group(name).await?)))
            .buffer_unordered(GROUPS_AT_ONCE)
            .try_collect()
            .await?;
    Ok(ZookeeperGroups { groups, bad_nodes: reader.bad_nodes.get() })
}

struct GroupReader<'a> {
    session: &'a Session,
    filters: &'a Filters,
    bad_nodes: Cell<u64>,
}

impl GroupReader<'_> {
    async fn group(&self, name: &str) -> Result<Group, ReadError> {
        /// A denied node costs its group only. A broken session ends the read.
        fn local<T>(read: Result<T, ReadError>) -> Result<crate::domain::unknown::Known<T>, ReadError> {
            match read {
                Err(error @ (ReadError::Failed(_) | ReadError::Timeout(_))) => Err(error),
                read => Ok(read.map_err(|error| error.reason())),
            }
        }
        let root = format!("/consumers/{name}");
        let membership = local(self.membership(&root).await)?;
        let commits = local(self.commits(&root).await)?;
        Ok(Group { coordinator: None, protocol: Protocol::Zookeeper, membership, commits })
    }

    async fn commits(&self, root: &str) -> Result<Commits, ReadError> {
        let mut commits = Commits::new();
        for (topic, partition, data) in self.partition_nodes(&format!("{root}/offsets")).await? {
            let offset = std::str::from_utf8(&data).ok().and_then(|text| text.trim().parse::<i64>().ok());
            match (partition, offset.map(Offset::from_wire)) {
                (Some(partition), Some(Some(offset))) => {
                    commits.entry(topic.as_str().into()).or_default().push(Commit {
                        partition,
                        offset,
                        epoch: None,
                    });
                }
                // -1 is how a consumer says that it has no position.
                (Some(_), Some(None)) => {}
                _ => self.bad_nodes.set(self.bad_nodes.get() + 1),
            }
        }
        for of_topic in commits.values_mut() {
            of_topic.sort_unstable_by_key(|commit| commit.partition);
            of_topic.dedup_by_key(|commit| commit.partition);
        }
        Ok(commits)
    }

    async fn membership(&self, root: &str) -> Result<Membership, ReadError> {
        let members = self.session.children(&format!("{root}/ids")).await?.len();
        let mut membership = Membership::new(if members == 0 { "Empty" } else { "Stable" }, members);
        // Subscriptions may be patterns in Java's dialect. No expiry depends on them here.
        membership.subscribed = None;
        for (topic, partition, data) in self.partition_nodes(&format!("{root}/owners")).await? {
            if let Some(partition) = partition {
                membership.assign(&topic, &[partition.0], &Owner::new(&String::from_utf8_lossy(&data), ""));
            }
        }
        Ok(membership)
    }

    /// The contents of `{parent}/{topic}/{partition}`, for the topics that pass the filter.
    async fn partition_nodes(
        &self,
        parent: &str,
    ) -> Result<Vec<(String, Option<PartitionId>, Vec<u8>)>, ReadError> {
        let mut nodes = Vec::new();
        for topic in
            self.session.children(parent).await?.iter().filter(|topic| self.filters.topics.keeps(topic))
        {
            let mut reads = stream::iter(self.session.children(&format!("{parent}/{topic}")).await?)
                .map(async |name| {
                    let data = self.session.data(&format!("{parent}/{topic}/{name}")).await?;
                    Ok::<_, ReadError>(data.map(|data| {
                        (topic.clone(), name.parse().ok().and_then(PartitionId::from_wire), data)
                    }))
                })
                .buffer_unordered(NODES_AT_ONCE);
            while let Some(node) = reads.try_next().await? {
                nodes.extend(node);
            }
        }
        Ok(nodes)
    }
}
