//! Runs the commands that look back or ask a daemon: `timeline`, and `offsets` but for today's.

use std::process::ExitCode;

use super::commands::{CommandError, block_on, only, print};
use super::past::{self, PastError};
use super::remote::{Remote, RemoteError};
use crate::assess::recall::shard_warning;
use crate::cli::commands::offsets::{self, Listing};
use crate::cli::commands::{OffsetsFormat, timeline};
use crate::config::{Config, when};
use crate::domain::past::Moment;
use crate::domain::selection::Selection;
use crate::history::timeline::{MAX_LINES, Timeline};
use crate::history::{self, segment};
use crate::words::{number, printable, quoted, seconds};

#[derive(Debug, thiserror::Error)]
enum RecallError {
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error(transparent)]
    Past(#[from] PastError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// `moment` may be left out only if there is a daemon to ask.
pub fn offsets(
    config: &Config,
    selection: &Selection,
    moment: Option<Moment>,
    format: OffsetsFormat,
) -> ExitCode {
    report(list_offsets(config, selection, moment, format))
}

pub fn timeline(config: &Config, request: &timeline::Request) -> ExitCode {
    report(list_timeline(config, request))
}

fn list_offsets(
    config: &Config,
    selection: &Selection,
    moment: Option<Moment>,
    format: OffsetsFormat,
) -> Result<Listing, RecallError> {
    let (past, chroot) = match (Remote::of(config)?, moment) {
        (Some(remote), _) => {
            let mut answer = past::ask(&remote, selection, moment)?;
            let chroot = std::mem::take(&mut answer.zookeeper_chroot);
            (answer.into(), chroot)
        }
        (None, Some(moment)) => {
            let cluster = only(config, selection.cluster.as_deref())?;
            let past = block_on(async { Ok(past::look(cluster, None, selection, moment).await) })?;
            (past?, cluster.zookeeper.as_ref().map(|zookeeper| zookeeper.chroot.clone()).unwrap_or_default())
        }
        (None, None) => return Err(PastError::NoSource.into()),
    };
    if let (Some(Moment::At(time)), Some(seen_at)) =
        (moment, past.commits.iter().map(|one| one.seen_at).min())
    {
        eprintln!("note: for {}, the offsets are from {}", when::show(time), when::show(seen_at));
    }
    let one_group = selection.groups.len() == 1;
    Ok(offsets::list(past, &offsets::Request { format, moment, one_group, chroot: &chroot }))
}

fn list_timeline(config: &Config, request: &timeline::Request) -> Result<Listing, RecallError> {
    let (selection, since) = (&request.selection, request.since.unwrap_or_default());
    let found: Timeline = match Remote::of(config)? {
        Some(remote) => {
            let since = seconds(since).to_string();
            remote.get("timeline", &[past::query(selection), vec![("since", &since)]].concat())?
        }
        None => {
            let cluster = only(config, selection.cluster.as_deref())?;
            let directory = segment::directory(cluster).ok_or(PastError::NoSource)?;
            let mut found =
                history::timeline::read(&directory, selection, since, MAX_LINES).map_err(PastError::from)?;
            found.warnings.extend(shard_warning(cluster.shard));
            found
        }
    };
    let mut listing = Listing { text: timeline::show(&found, request.format)?, ..Listing::default() };
    listing.warnings.extend(found.warnings.iter().map(|warning| printable(warning)));
    if found.truncated {
        listing
            .warnings
            .push(format!("these are the latest {} entries; choose fewer groups", number(MAX_LINES as i64)));
    } else if request.since.is_none() {
        // Every group that was watched has an entry.
        let unknown =
            selection.groups.iter().filter(|name| found.items.iter().all(|line| *line.group != ***name));
        listing
            .errors
            .extend(unknown.map(|name| format!("the history has nothing of group {}", quoted(name))));
    }
    Ok(listing)
}

fn report(outcome: Result<Listing, RecallError>) -> ExitCode {
    let mut listing =
        outcome.unwrap_or_else(|error| Listing { errors: vec![error.to_string()], ..Listing::default() });
    listing.errors.extend(print(&listing.text).err().map(|error| error.to_string()));
    listing.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    listing.errors.iter().for_each(|error| eprintln!("error: {error}"));
    ExitCode::from(u8::from(!listing.errors.is_empty()))
}
