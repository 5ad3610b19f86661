//! Runs `hold`, `release` and `restore`: reads, prints the plan, and with `--execute` applies it.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::error::CommandError;
use super::replay::replay;
use super::restore::Wanted;
use super::site::{Herald, LiveSite};
use super::{keep, restore, retention, undo};
use crate::app::remote::Remote;
use crate::app::{commands, notes, past};
use crate::cli::commands::plan::{self, Proposal, Tally};
use crate::cli::commands::writes::{Request, Restore, Source, Task};
use crate::config::Config;
use crate::domain::names::Storage;
use crate::domain::observer::Unobserved;
use crate::domain::writes::{Action, OwnWrite};
use crate::kafka::examine::rights::Right;
use crate::kafka::wire::Brokers;
use crate::kafka::write::coordinators::Coordinators;
use crate::repair::apply::apply;
use crate::repair::file::OffsetsFile;
use crate::repair::guard::Refusal;
use crate::repair::plan::{Plan, Step, refuse_denied, steps};
use crate::repair::site::Site;
use crate::settings::cluster::ClusterSettings;
use crate::state::journal::{self, Journal, Recorded};
use crate::words::count;

const STOP_PATIENCE: Duration = Duration::from_millis(500);

/// What can be read, and found wrong, before any broker is asked.
enum Input<'a> {
    Keep(Action),
    Undo(Recorded),
    File(&'a Restore, &'a Path, OffsetsFile),
    Present(&'a Restore),
    Past(&'a Restore, Wanted),
}

impl Input<'_> {
    /// The cluster that its offsets are of, where that is known.
    fn cluster_id(&self) -> Option<&str> {
        match self {
            Self::Undo(Recorded { cluster_id, .. }) | Self::Past(_, Wanted { cluster_id, .. }) => {
                cluster_id.as_deref()
            }
            _ => None,
        }
    }
}

pub fn run(request: &Request, config: &Config) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let outcome = runtime.map_err(CommandError::from).and_then(|runtime| {
        let outcome = runtime.block_on(command(request, config));
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}\nNothing was written.");
        1
    }))
}

/// A reader that goes away must not stop a run halfway.
fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

async fn command(request: &Request, config: &Config) -> Result<u8, CommandError> {
    let cluster = commands::only(config, request.selection.cluster.as_deref())?;
    let remote = Remote::of(config)?;
    let input = match &request.task {
        Task::Hold(_) => Input::Keep(Action::Hold),
        Task::Release => Input::Keep(Action::Release),
        Task::Undo(id) => Input::Undo(Journal::of(cluster)?.read(id)?),
        Task::Restore(task) => match &task.source {
            Source::File(path) => Input::File(task, path, restore::read_file(path)?),
            Source::Present => Input::Present(task),
            &Source::Past(moment) => {
                let past = past::look(cluster, remote.as_ref(), &request.selection, moment).await?;
                Input::Past(task, restore::from_past(past, moment, task.storage)?)
            }
        },
    };
    let mut kafka = Coordinators::new(Brokers::new(cluster.kafka.clone(), Arc::new(Unobserved)));
    kafka.refresh().await?;
    if let Some((theirs, ours)) = input.cluster_id().zip(kafka.brokers.cluster_id.as_deref())
        && theirs != ours
    {
        return Err(CommandError::OtherCluster(theirs.into(), ours.into()));
    }
    if let Some(topic) =
        request.selection.topics.iter().find(|topic| !kafka.topics.contains_key(topic.as_str()))
    {
        return Err(CommandError::NoTopic(topic.clone()));
    }
    let mut tail = replay(cluster, &mut kafka).await?;
    let herald = herald(cluster, remote.as_ref());
    let outcome = on_site(&mut LiveSite::new(cluster, kafka, tail.as_ref(), herald), request, input).await;
    if let Some(tail) = &mut tail {
        tail.stop(STOP_PATIENCE).await;
    }
    outcome
}

/// A daemon that cannot be told is no reason to leave offsets unsaved, or to wait for it again.
fn herald<'a>(cluster: &'a ClusterSettings, remote: Option<&'a Remote>) -> Herald<'a> {
    let mut is_deaf = false;
    Box::new(move |writes: Vec<OwnWrite>| {
        if !is_deaf && let Err(error) = notes::tell_writes(cluster, remote, &writes) {
            eprintln!(
                "warning: the daemon is not told of this run, and may take it for a consumer's: {error}"
            );
            is_deaf = true;
        }
    })
}

async fn on_site(site: &mut LiveSite<'_>, request: &Request, input: Input<'_>) -> Result<u8, CommandError> {
    let mut proposal = propose(site, request, input).await?;
    if proposal.plan.is_empty() {
        return Err(CommandError::NothingChosen);
    }
    check_rights(&mut site.kafka, &mut proposal.plan).await;
    say(&plan::text(&proposal));

    let (steps, refused): (Vec<&Step>, _) = (steps(&proposal.plan).collect(), proposal.refusals().count());
    // A pattern is expected to take in running groups, and holding the others is still of use.
    let is_named = |name: &str| request.selection.groups.iter().any(|named| named == name);
    let is_blocked =
        proposal.refusals().any(|group| proposal.action == Action::Restore || is_named(&group.name));
    let mut exit_code = u8::from(refused > 0);
    if is_blocked || (steps.is_empty() && refused > 0) {
        say(&format!("Nothing was written: {} refused.", count(refused as i64, "group")));
    } else if steps.is_empty() {
        say("There is nothing to write.");
    } else if !request.execute {
        say("Nothing was written. To carry this out, add --execute.");
    } else {
        let tally = execute(site, proposal.action, &steps, refused).await?;
        exit_code = tally.exit_code();
        if tally.unfinished > 0 {
            return Ok(exit_code);
        }
    }
    if let (&Task::Hold(downtime), false) = (&request.task, is_blocked) {
        let advice = retention::advise(site, &proposal.plan, &request.selection, downtime).await;
        advice.iter().for_each(|text| say(text));
    }
    Ok(exit_code)
}

async fn propose(
    site: &mut LiveSite<'_>,
    request: &Request,
    input: Input<'_>,
) -> Result<Proposal, CommandError> {
    let selection = &request.selection;
    let (task, mut wanted) = match input {
        Input::Keep(action) => {
            let groups = keep::chosen_groups(site, request).await?;
            return Ok(keep::propose(site, request, action, &groups, |_, _| true).await);
        }
        Input::Undo(run) => return undo::propose(site, request, run).await,
        Input::File(task, path, file) => (task, restore::from_file(site, selection, task, path, file).await?),
        Input::Present(task) => (task, restore::from_present(site, selection, task).await?),
        Input::Past(task, wanted) => (task, wanted),
    };
    let missing = wanted.missing(selection);
    if let Some(to_group) = task.to_group.as_ref().filter(|_| !wanted.groups.is_empty()) {
        wanted.redirect(to_group)?;
    }
    let mut proposal = restore::propose(site, request, wanted).await?;
    proposal.plan.extend(missing.into_iter().map(|group| (group, Err(Refusal::NothingRecorded))));
    Ok(proposal)
}

/// A broker would take the partitions that it may, and refuse only the rest.
async fn check_rights(kafka: &mut Coordinators, plan: &mut Plan) {
    let in_kafka = || steps(plan).filter(|step| step.recommit.group.storage == Storage::Kafka);
    let groups: Vec<String> = in_kafka().map(|step| step.recommit.group.name.to_string()).collect();
    let topics: BTreeSet<String> = in_kafka().flat_map(Step::topics).map(|topic| topic.to_string()).collect();
    if !groups.is_empty() {
        let groups = kafka.denied(Right::ReadGroup, &groups).await;
        let topics = kafka.denied(Right::ReadTopic, &Vec::from_iter(topics)).await;
        refuse_denied(plan, &groups, &topics);
    }
}

async fn execute(
    site: &mut LiveSite<'_>,
    action: Action,
    steps: &[&Step],
    refused: usize,
) -> Result<Tally, CommandError> {
    let run = journal::new_run(action, site.now());
    let path = Journal::of(site.cluster)?.path(&run.id);
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    say(&format!("Run {}. The offsets from before go to {}", run.id, path.display()));
    let mut tally = Tally { refused, unfinished: steps.len(), ..Tally::default() };
    let applying = apply(site, &run, steps, |step, outcome| {
        say(&plan::outcome_line(action, step, &outcome));
        tally.add(&outcome);
    });
    tokio::select! {
        () = applying => {}
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    say(&tally.text(&run, site.has_journaled));
    Ok(tally)
}
