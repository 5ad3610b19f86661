//! `reshard`: the state directories of some shards, written anew for another number of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cli::commands::reshard::Request;
use crate::domain::shard::Shard;
use crate::history::error::HistoryError;
use crate::history::{self, segment};
use crate::state::{StateError, offline};
use crate::store::Store;
use crate::words::count;

/// The new directories are made in here, so that none can be taken for whole before it is.
const INCOMPLETE: &str = "incomplete";

#[derive(Debug, thiserror::Error)]
pub enum ReshardError {
    #[error("--from {0}: there is no saved state in it; give each shard's state.dir")]
    NoState(PathBuf),
    #[error("--from {0} is given twice")]
    Twice(PathBuf),
    #[error("{0} is in use; stop every shard first")]
    Running(PathBuf),
    #[error("{0} is of the cluster with the id {1:?}, and another --from of {2:?}")]
    OtherCluster(PathBuf, String, String),
    #[error("--to {0} is not empty; nothing is overwritten")]
    NotEmpty(PathBuf),
    #[error("{0}: {1}")]
    Io(PathBuf, #[source] io::Error),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    History(#[from] HistoryError),
}

pub fn run(request: &Request) -> Result<(), ReshardError> {
    let Request { from, to, shards } = request;
    let clusters = sources(from)?;
    let fail = |error| ReshardError::Io(to.clone(), error);
    if fs::create_dir_all(to).and_then(|()| to.read_dir()).map_err(fail)?.next().is_some() {
        return Err(ReshardError::NotEmpty(to.clone()));
    }
    let (work, mut lines) = (to.join(INCOMPLETE), String::new());
    for (name, sources) in &clusters {
        let place = |root: &Path, index: usize| root.join(index.to_string()).join(name);
        let targets: Vec<_> = (0..*shards).map(|index| place(&work, index)).collect();
        let contents = rewrite(sources, &targets).inspect_err(|_| _ = fs::remove_dir_all(&work))?;
        for (index, contents) in contents.iter().enumerate() {
            lines += &format!("{}: {contents}\n", place(to, index).display());
        }
    }
    let finish = |name: String| fs::rename(work.join(&name), to.join(name));
    (0..*shards).map(|index| index.to_string()).try_for_each(finish).map_err(fail)?;
    fs::remove_dir(&work).map_err(fail)?;
    let _ = io::Write::write_all(&mut io::stdout(), lines.as_bytes());
    Ok(())
}

/// The directories of each cluster, by its place in a state directory.
fn sources(roots: &[PathBuf]) -> Result<BTreeMap<PathBuf, Vec<PathBuf>>, ReshardError> {
    let (mut clusters, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for root in roots {
        if !seen.insert(root.canonicalize().map_err(|error| ReshardError::Io(root.clone(), error))?) {
            return Err(ReshardError::Twice(root.clone()));
        }
        let names = offline::clusters(root)?;
        if names.is_empty() {
            return Err(ReshardError::NoState(root.clone()));
        }
        names.into_iter().for_each(|name| clusters.entry(name.clone()).or_default().push(root.join(name)));
    }
    Ok(clusters)
}

/// Says what each target has got.
fn rewrite(sources: &[PathBuf], targets: &[PathBuf]) -> Result<Vec<String>, ReshardError> {
    let (mut whole, mut locks) = (Store::default(), Vec::new());
    for source in sources {
        let (store, lock) = offline::open(source).map_err(|error| match error {
            StateError::InUse(directory) => ReshardError::Running(directory),
            _ => error.into(),
        })?;
        if let (Some(theirs), Some(ours)) = (&store.cluster_id, &whole.cluster_id)
            && theirs != ours
        {
            return Err(ReshardError::OtherCluster(source.clone(), theirs.to_string(), ours.to_string()));
        }
        whole.absorb(store);
        locks.push(lock);
    }
    let shards: Vec<_> = (0..targets.len()).filter_map(|index| Shard::new(index, targets.len())).collect();
    let mut contents = Vec::new();
    for (shard, target) in shards.iter().zip(targets) {
        let part = whole.part(*shard);
        offline::create(target, &part, sources)?;
        let counts = [
            (part.groups.len(), "group"),
            (part.incidents().count(), "incident"),
            (part.acks.len(), "acknowledgement"),
        ];
        contents.push(counts.map(|(number, noun)| count(number as i64, noun)).join(", "));
    }
    let histories = |of: &[PathBuf]| of.iter().map(|one| one.join(segment::DIRECTORY)).collect::<Vec<_>>();
    let damage = history::reshard::rewrite(&histories(sources), &histories(targets), |key| {
        shards.iter().position(|shard| whole.is_for(*shard, key)).unwrap_or(0)
    })?;
    damage.iter().for_each(|problem| eprintln!("warning: some history is left out, because of {problem}"));
    Ok(contents)
}
