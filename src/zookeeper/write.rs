//! Sets offsets under `/consumers`. Nothing that polls may use this file.

use std::future::Future;

use futures_util::future::try_join_all;
use zookeeper_async::{CreateMode, Stat, ZkError};

use super::session::{ReadError, Session};
use crate::domain::names::{GroupName, TopicPartition};
use crate::domain::recommit::{Recommit, Row, WriteError};
use crate::domain::snapshot::Protocol;
use crate::domain::standing::{CommitValue, Stamp, Standing, Stored};
use crate::domain::units::{Offset, PartitionId, Timestamp};
use crate::domain::unknown::{Known, Unknown};

/// A name with a slash would lead to another group's nodes.
fn root(group: &GroupName) -> Option<String> {
    let is_node = !matches!(&**group, "" | "." | "..") && !group.contains('/');
    is_node.then(|| format!("/consumers/{}", &**group))
}

fn offset(data: &[u8]) -> Option<Offset> {
    Offset::from_wire(std::str::from_utf8(data).ok()?.trim().parse().ok()?)
}

async fn node(session: &Session, path: &str) -> Result<Option<(Vec<u8>, Stat)>, ReadError> {
    let path = format!("{}{path}", session.chroot);
    session.call(&path, session.client.get_data(&path, false)).await
}

pub async fn read(session: &Session, group: &GroupName) -> Known<Standing> {
    let root = root(group).ok_or(Unknown::Unsupported)?;
    read_under(session, &root).await.map_err(|error| error.reason())
}

async fn read_under(session: &Session, root: &str) -> Result<Standing, ReadError> {
    let mut standing = Standing::vacant(Protocol::Zookeeper);
    standing.members = session.children(&format!("{root}/ids")).await?.len();
    for topic in session.children(&format!("{root}/offsets")).await? {
        let parent = format!("{root}/offsets/{topic}");
        let paths: Vec<_> = (session.children(&parent).await?.iter())
            .filter_map(|name| {
                Some((PartitionId::from_wire(name.parse().ok()?)?, format!("{parent}/{name}")))
            })
            .collect();
        let nodes = try_join_all(paths.iter().map(|(_, path)| node(session, path))).await?;
        for ((partition, _), node) in paths.iter().zip(nodes) {
            let Some((Some(offset), stat)) = node.map(|(data, stat)| (offset(&data), stat)) else { continue };
            let changed = Timestamp(stat.mtime);
            let stored = Stored {
                value: CommitValue { offset, epoch: None, metadata: String::new() },
                stamp: Some(Stamp {
                    committed_at: changed,
                    since: changed,
                    replaced: None,
                    expires_at: None,
                }),
            };
            standing.commits.insert(TopicPartition::new(&topic.as_str().into(), *partition), stored);
        }
    }
    Ok(standing)
}

/// Sets one node after the other, each only if it still holds what the plan saw.
pub async fn write(session: &Session, recommit: &Recommit) -> Result<(), WriteError> {
    let root = root(&recommit.group.name).ok_or(WriteError::Rejected("no node can have that name".into()))?;
    for (written, row) in recommit.rows.iter().enumerate() {
        let path = format!("{root}/offsets/{}/{}", &*row.at.topic, row.at.partition);
        set(session, &path, row).await.map_err(|error| error.after(written))?;
    }
    Ok(())
}

async fn set(session: &Session, path: &str, row: &Row) -> Result<(), WriteError> {
    let found = node(session, path).await.map_err(|error| WriteError::Unanswered(error.to_string()))?;
    let current = found.as_ref().and_then(|(data, _)| offset(data));
    if current == Some(row.after.offset) {
        return Ok(());
    } else if current != row.before.as_ref().map(|before| before.value.offset) {
        return Err(WriteError::Raced);
    }
    let (path, data) = (format!("{}{path}", session.chroot), row.after.offset.to_string().into_bytes());
    match found {
        Some((_, stat)) => {
            change(session, &path, session.client.set_data(&path, data, Some(stat.version))).await.map(drop)
        }
        None => create(session, &path, data).await,
    }
}

/// Each new node takes its parent's ACL, so that the consumer can write it and nobody new can.
async fn create(session: &Session, path: &str, data: Vec<u8>) -> Result<(), WriteError> {
    let (mut parent, client) = ("/", &session.client);
    for end in path.match_indices('/').map(|(at, _)| at).skip(1).chain([path.len()]) {
        let (step, is_last) = (&path[..end], end == path.len());
        if is_last || change(session, step, client.exists(step, false)).await?.is_none() {
            let (acl, _) = change(session, parent, client.get_acl(parent)).await?;
            let content = if is_last { data.clone() } else { Vec::new() };
            change(session, step, client.create(step, content, acl, CreateMode::Persistent)).await?;
        }
        parent = step;
    }
    Ok(())
}

async fn change<T>(
    session: &Session,
    path: &str,
    call: impl Future<Output = Result<T, ZkError>>,
) -> Result<T, WriteError> {
    match session.call(path, call).await {
        Ok(Some(value)) => Ok(value),
        Ok(None) | Err(ReadError::Failed(ZkError::BadVersion | ZkError::NodeExists)) => {
            Err(WriteError::Raced)
        }
        Err(ReadError::Denied(path)) => Err(WriteError::Denied(format!("the right to write {path:?}"))),
        Err(error) => Err(WriteError::Unanswered(error.to_string())),
    }
}
