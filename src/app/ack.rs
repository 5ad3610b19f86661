//! Runs `ack`, against the daemon at `--url` or its state directory.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use serde::Deserialize;

use super::commands::{self, CommandError};
use super::glance::{self, Depth};
use super::notes::{self, NoteError};
use super::past;
use super::remote::{Remote, RemoteError};
use crate::cli::commands::ack::{self, AckCommand};
use crate::config::Config;
use crate::domain::ack::Ack;
use crate::domain::note::Note;
use crate::domain::selection::Selection;
use crate::domain::units::Timestamp;
use crate::settings::cluster::ClusterSettings;
use crate::state::{self, StateError, spool};
use crate::verdict::ack::listing::{Listed, Receipt};
use crate::verdict::ack::request::{AckError, Choice, Request};

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("a daemon keeps the acknowledgements; give its --url, or its --state.dir")]
    NoDaemon,
    #[error("there is no saved state in {0}; is that the daemon's state.dir and cluster.name?")]
    NoState(PathBuf),
    #[error("the state in {0} is not of the cluster that answers, so nothing is acknowledged")]
    OtherCluster(PathBuf),
    #[error(transparent)]
    Request(#[from] AckError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Note(#[from] NoteError),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Command(#[from] CommandError),
}

#[derive(Deserialize)]
struct Items {
    items: Vec<Listed>,
}

pub fn run(command: AckCommand, config: &Config) -> ExitCode {
    match execute(command, config) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn execute(command: AckCommand, config: &Config) -> Result<(), Failure> {
    let remote = Remote::of(config)?;
    let (heading, receipt) = match (command, remote) {
        (AckCommand::List(choice), remote) => return list(&choice, remote.as_ref(), config),
        (AckCommand::Give(request), remote) => {
            let request = Request { by: user(), ..request };
            request.check(SystemTime::now().into())?;
            let receipt = match remote {
                Some(remote) => remote.post("acks", &request)?,
                None => give(&request, only(&request.select, config)?)?,
            };
            ("Acknowledged", receipt)
        }
        (AckCommand::Revoke(choice), Some(remote)) => ("Taken back", remote.post("acks/revoke", &choice)?),
        (AckCommand::Revoke(choice), None) => {
            let cluster = only(&choice, config)?;
            ("Taken back", leave(cluster, choice.to_revoke(&saved(cluster)?)?, Note::Revoked)?)
        }
    };
    let Receipt { items, saved, in_force } = receipt;
    let when = if in_force { "" } else { ", from the daemon's next poll" };
    commands::print(&format!("{heading}{when}:\n{}", ack::text(items)))?;
    if !saved {
        eprintln!("warning: the daemon has no state.dir that it can write to, so a restart undoes this");
    }
    Ok(())
}

fn user() -> Option<String> {
    ["SUDO_USER", "USER"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|name| !name.is_empty())
}

fn list(choice: &Choice, remote: Option<&Remote>, config: &Config) -> Result<(), Failure> {
    let (is_chosen, mut acks) = (choice.filter()?, Vec::new());
    if let Some(remote) = remote {
        let query = choice.cluster.as_deref().map(|name| ("cluster", name));
        acks = remote.get::<Items>("acks", query.as_slice())?.items;
    } else {
        for cluster in commands::chosen(config, choice.cluster.as_deref())? {
            acks.extend(Listed::all(&saved(cluster)?, cluster.name.as_deref()));
        }
    }
    acks.retain(is_chosen);
    let text = if acks.is_empty() { "No acknowledgement is in force.\n".into() } else { ack::text(acks) };
    Ok(commands::print(&text)?)
}

fn only<'a>(choice: &Choice, config: &'a Config) -> Result<&'a ClusterSettings, Failure> {
    Ok(commands::only(config, choice.cluster.as_deref())?)
}

/// Those of the saved state and its spool whose time is not up.
fn saved(cluster: &ClusterSettings) -> Result<Vec<Ack>, Failure> {
    let directory = cluster.state_dir.clone().ok_or(Failure::NoDaemon)?;
    let store = state::read_only(cluster)?.ok_or(Failure::NoState(directory))?;
    let now = Timestamp::from(SystemTime::now());
    Ok(store.acks.into_values().filter(|ack| ack.until.is_none_or(|until| until > now)).collect())
}

/// It acknowledges what `check` would show.
fn give(request: &Request, cluster: &ClusterSettings) -> Result<Receipt, Failure> {
    saved(cluster)?;
    // A verdict of the cluster is acknowledged whole, so only groups narrow the look.
    let groups = Selection { topics: Vec::new(), ..request.select.selection()? };
    let narrowed = past::narrowed(cluster, &groups).map_err(AckError::from)?;
    // The note goes to this shard's daemon.
    let narrowed = ClusterSettings { shard: cluster.shard, ..narrowed };
    let depth = Depth::Verdicts { only_consumed_topics: !groups.is_of_all_groups(), precise: false };
    let glance = commands::block_on(async { Ok(glance::settled(&narrowed, depth).await?) })?;
    if !glance.has_history {
        return Err(Failure::OtherCluster(cluster.state_dir.clone().unwrap_or_default()));
    }
    if glance.report.facts.cluster.is_none() {
        eprintln!("warning: no broker answers, so this goes by the saved state alone");
    }
    let now = Timestamp::from(SystemTime::now()) - glance.report.facts.clock_skew;
    leave(cluster, request.resolve(&glance.report, &spool::new_id(), now)?, Note::Acks)
}

fn leave(cluster: &ClusterSettings, acks: Vec<Ack>, note: fn(Vec<Ack>) -> Note) -> Result<Receipt, Failure> {
    let items = Listed::all(&acks, cluster.name.as_deref());
    notes::leave(cluster, &note(acks))?;
    Ok(Receipt { items, saved: true, in_force: false })
}
