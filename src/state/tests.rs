use std::io::Read;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::file::{encode, read};
use super::notes::Writes;
use super::{StateDir, StateError, format, read_only, spool};
use crate::domain::incident::IncidentKind;
use crate::domain::note::Note;
use crate::domain::snapshot::Commit;
use crate::domain::units::{BrokerId, Epoch, Offset, PartitionId, Span};
use crate::domain::writes::Action;
use crate::engine::tests::acks::rolled_back;
use crate::engine::tests::incidents::resting;
use crate::engine::tests::world::{OFFSETS_RETENTION, START, World};
use crate::settings::cluster::ClusterSettings;
use crate::testing::load;

const FORMAT_1: &[u8] = include_bytes!("../../tests/fixtures/state-v1");
/// It has every field that format 2 added.
const FORMAT_2: &[u8] = include_bytes!("../../tests/fixtures/state-v2");
const FORMAT_3: &[u8] = include_bytes!("../../tests/fixtures/state-v3");
const FORMAT_4: &[u8] = include_bytes!("../../tests/fixtures/state-v4");
const FORMAT_4_IN_AN_OUTAGE: &[u8] = include_bytes!("../../tests/fixtures/state-v4-outage");

fn settings(directory: &Path, flags: &[&str]) -> ClusterSettings {
    load(&[&["--state.dir", directory.to_str().unwrap()], flags].concat(), &[]).unwrap().clusters.remove(0)
}

/// With each commit written whole, as before format 4.
fn json(file: &[u8]) -> serde_json::Value {
    let mut state: serde_json::Value = serde_json::from_str(&text(file)).unwrap();
    let groups = state["groups"].as_array_mut().unwrap().iter_mut();
    for position in groups.flat_map(|group| group["topics"].as_array_mut().unwrap()) {
        let commits: Vec<format::Commit> = serde_json::from_value(position["commits"].clone()).unwrap();
        if commits.iter().any(|commit| !commit.also.is_empty()) {
            position["commits"] =
                json!(commits.into_iter().flat_map(format::Commit::unfold).collect::<Vec<_>>());
        }
    }
    state
}

fn text(file: &[u8]) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(file.splitn(2, |byte| *byte == b'\n').nth(1).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    text
}

/// A group that was cut and has then expired, and one that is overtaken.
fn eventful() -> World {
    let mut world = resting(2000, 2000);
    world.cycle.topics.get_mut("t").unwrap().id = Some(uuid::Uuid::from_u128(7));
    world.elect(1000);
    world.poll();
    world.wait(OFFSETS_RETENTION);
    world.delete_commits();
    world.commit_as(
        "grüppe \"2\"\n",
        Commit { partition: PartitionId(0), offset: Offset(100), epoch: Some(Epoch(0)) },
    );
    world.poll();
    world.partition(0).start = Ok(Offset(150));
    world.poll();
    world
}

#[test]
fn format_1_opens_whole() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("state"), FORMAT_1).unwrap();
    let store = read(&directory.path().join("state")).unwrap();
    assert_eq!(json(&encode(&store).unwrap()), json(FORMAT_1));

    let incidents = store
        .evidence
        .iter()
        .flat_map(|(key, topics)| topics["t"].incidents.iter().map(move |incident| (&*key.name, incident)));
    let summary: Vec<_> = incidents
        .map(|(group, incident)| (group, incident.kind, incident.offsets(), incident.losses[0].place().0))
        .collect();
    use IncidentKind::*;
    assert_eq!(
        summary,
        [("g", BeyondEnd, 1000, 1000), ("g", Expired, 2000, 1000), ("grüppe \"2\"\n", Overtaken, 50, 100)]
    );
    assert_eq!(store.log("t", PartitionId(0)).unwrap().isr[..], [BrokerId(1)]);
}

#[test]
fn format_2_opens_whole() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("state"), FORMAT_2).unwrap();
    let store = read(&directory.path().join("state")).unwrap();
    assert_eq!(json(&encode(&store).unwrap()), json(FORMAT_2));

    let evidence = &store.evidence.iter().find(|(key, _)| &*key.name == "h").unwrap().1["u"];
    assert_eq!(
        (evidence.incidents[0].kind, evidence.incidents[0].is_certain),
        (IncidentKind::Skipped, false)
    );
    assert_eq!(evidence.vacancies[&PartitionId(1)].end_at_rest, Some(Offset(40)));
    assert_eq!((store.cluster_id.as_deref(), store.latches["expiry"].len()), (Some("the-cluster"), 1));
}

#[test]
fn a_restart_neither_loses_nor_repeats_an_incident() {
    let (mut world, directory) = (eventful(), tempfile::tempdir().unwrap());
    let (incidents, path) = (world.store.evidence.clone(), directory.path().join("state"));
    std::fs::write(&path, encode(&world.store).unwrap()).unwrap();
    (world.store, world.events) = (read(&path).unwrap(), Vec::new());
    world.poll();
    assert_eq!((world.store.evidence, world.events), (incidents, vec![]));
}

#[test]
fn any_cut_or_changed_byte_is_noticed_or_harmless() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state");
    for at in 0..FORMAT_1.len() {
        std::fs::write(&path, &FORMAT_1[..at]).unwrap();
        assert!(matches!(read(&path), Err(StateError::Damaged(..))), "cut at {at}");
        let mut changed = FORMAT_1.to_vec();
        changed[at] ^= 0x10;
        std::fs::write(&path, changed).unwrap();
        // The gzip header has bytes that mean nothing.
        assert!(
            read(&path).is_err_and(|error| matches!(error, StateError::Damaged(..)))
                || json(&encode(&read(&path).unwrap()).unwrap()) == json(FORMAT_1)
        );
    }
}

#[tokio::test]
async fn clusters_share_a_directory_and_each_has_one_writer() {
    let directory = tempfile::tempdir().unwrap();
    let [one, two] =
        ["--cluster.name=../one", "--cluster.name=two"].map(|name| settings(directory.path(), &[name]));
    let (mut state, _) = StateDir::open(&one, START).unwrap().unwrap();
    assert!(matches!(StateDir::open(&one, START), Err(StateError::InUse(_))));
    assert!(StateDir::open(&two, START).is_ok());

    assert!(read_only(&one).unwrap().is_none());
    assert!(state.save(&eventful().store).await && state.finish(Duration::from_secs(60)).await);
    assert_eq!((state.health(), read_only(&one).unwrap().unwrap().evidence.len()), (Ok(()), 2));
    assert!(directory.path().join("cluster-%2E%2E%2Fone/state").exists());
}

/// Acknowledgements of each sort, and a restore that has yet to land.
fn noted() -> World {
    let mut world = rolled_back();
    world.commit_as("grüppe \"2\"\n", Commit { partition: PartitionId(0), offset: Offset(100), epoch: None });
    world.ack(json!({ "for_seconds": 7200, "by": "ann", "reason": "a \"replay\"" }));
    world.ack(
        json!({ "select": { "groups": ["g"], "topics": ["t"] }, "cover": "planned", "for_seconds": 600 }),
    );
    world.ack(json!({ "select": { "group_match": "ü" }, "cover": "retired" }));
    world.ack(json!({ "select": { "kinds": ["hazard"] }, "for_seconds": 600 }));
    world.tell(Action::Restore, Some(2000), 4900);
    world.poll();
    world
}

#[test]
fn format_3_opens_whole_and_its_notes_go_on_working() {
    let (mut world, directory) = (noted(), tempfile::tempdir().unwrap());
    std::fs::write(directory.path().join("state"), FORMAT_3).unwrap();
    let store = read(&directory.path().join("state")).unwrap();
    assert!(FORMAT_3.starts_with(b"offsetwatch-state 3\n"));
    assert_eq!(json(&encode(&store).unwrap()), json(FORMAT_3));
    assert_eq!((&store.acks, &store.own_writes), (&world.store.acks, &world.store.own_writes));
    assert_eq!((store.acks.len(), store.own_writes.iter().count()), (6, 1));

    world.store = store;
    let report = world.report();
    let incident = report.verdicts.iter().find(|verdict| verdict.kind.name == "incident").unwrap();
    assert_eq!(&*incident.acknowledged.as_ref().unwrap().ack.reason, "a \"replay\"");
    world.commit(0, 4900);
    assert_eq!(world.position().open_incidents().count(), 0);
}

/// A group that lags by hours on three partitions.
fn looked_up() -> World {
    let mut world = World::new(3).with_tail();
    for partition in 0..3 {
        world.append(partition, (0..100).map(|at| START - Span::minutes(1000 - 10 * at)));
        world.commit(partition as i32, 20 + 30 * partition as i64);
    }
    world.poll();
    world
}

#[test]
fn format_4_opens_whole_and_its_times_are_not_looked_up_again() {
    let (mut world, directory) = (looked_up(), tempfile::tempdir().unwrap());
    std::fs::write(directory.path().join("state"), FORMAT_4).unwrap();
    world.store = read(&directory.path().join("state")).unwrap();
    assert!(FORMAT_4.starts_with(b"offsetwatch-state 4\n") && text(FORMAT_4).contains("also"));
    assert_eq!(text(&encode(&world.store).unwrap()), text(FORMAT_4));

    let lags: Vec<_> = world.position().partitions.iter().map(|one| one.time_lag.unwrap()).collect();
    let expected = [800, 500, 200].map(|minutes| world.now - START + Span::minutes(minutes));
    assert_eq!((lags, world.lookups), (expected.to_vec(), 0));
}

#[test]
fn format_4_keeps_the_brokers_that_can_lead_safely() {
    let (mut world, directory) = (World::new(1), tempfile::tempdir().unwrap());
    std::fs::write(directory.path().join("state"), FORMAT_4_IN_AN_OUTAGE).unwrap();
    (world.store, world.reachable) = (read(&directory.path().join("state")).unwrap(), false);
    assert!(FORMAT_4_IN_AN_OUTAGE.starts_with(b"offsetwatch-state 4\n"));
    assert_eq!(text(&encode(&world.store).unwrap()), text(FORMAT_4_IN_AN_OUTAGE));
    let offline = world.poll().offline.into_iter().find(|(at, _)| &*at.topic == "t");
    assert_eq!(offline.unwrap().1, [BrokerId(1), BrokerId(2)]);
}

#[tokio::test]
async fn a_note_is_taken_once_and_stays_on_disk_until_the_state_holds_it() {
    const PATIENCE: Duration = Duration::from_secs(60);
    let directory = tempfile::tempdir().unwrap();
    let cluster = settings(directory.path(), &[]);
    let files = || directory.path().read_dir().unwrap().count();
    let (mut state, mut store) = StateDir::open(&cluster, START).unwrap().unwrap();
    assert!(state.save(&store).await && state.finish(PATIENCE).await);
    let mut world = noted();
    let acks = world.report().acks;
    world.tell(Action::Restore, None, 7);
    let notes = [Note::Acks(acks.clone()), Note::Revoked(acks[..1].to_vec()), world.notes.remove(0)];
    notes.iter().for_each(|note| _ = spool::write(directory.path(), note).unwrap());
    std::fs::write(directory.path().join("note-0.json"), "{").unwrap();
    assert_eq!(read_only(&cluster).unwrap().unwrap().acks.len(), acks.len() - 1);

    assert_eq!(state.take_notes(PATIENCE).await, notes);
    assert_eq!(state.take_notes(PATIENCE).await, []);
    assert!(directory.path().join("note-0.unread").exists());
    // A crash before the next save.
    drop(state);
    let (mut state, _) = StateDir::open(&cluster, START).unwrap().unwrap();
    state.take_notes(PATIENCE).await.into_iter().for_each(|note| store.take_up(note, START));
    assert_eq!(files(), 5);
    assert!(state.save(&store).await && state.finish(PATIENCE).await);
    let saved = read_only(&cluster).unwrap().unwrap();
    assert_eq!((files(), saved.acks.len(), saved.own_writes.iter().count()), (2, acks.len() - 1, 1));
}

#[test]
fn any_number_of_writes_goes_in_bodies_below_the_limit() {
    let mut world = World::new(1);
    world.tell(Action::Restore, Some(i64::MAX), i64::MAX - 1);
    let Note::Writes(mut writes) = world.notes.remove(0) else { panic!() };
    writes[0].changes[0].at.topic = "t".repeat(249).as_str().into();
    writes[0].changes = vec![writes[0].changes[0].clone(); 10_001];
    let bodies = Writes::bodies(None, &writes);
    assert!(bodies.iter().all(|body| serde_json::to_vec(body).unwrap().len() < 1 << 20));
    assert_eq!(bodies.into_iter().map(|body| body.into_note().size()).sum::<usize>(), 10_001);
}
