//! A full or slow disk, damage, a sudden end, and a clock that leaps.

use std::fs;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tempfile::TempDir;

use super::{Rig, offsets, story};
use crate::domain::selection::Selection;
use crate::domain::units::{Span, Timestamp};
use crate::history::recorder::{Cycle, HistoryMetrics, Recorder};
use crate::history::segment::{self, Segment};
use crate::metrics::ClusterMetrics;
use crate::testing::load;

fn newest(rig: &Rig) -> Segment {
    segment::list(rig.path()).unwrap().pop().unwrap()
}

fn recorder(rig: &Rig, directory: &str) -> (Recorder, HistoryMetrics) {
    let settings = load(&["--history.interval=15s"], &[]).unwrap().clusters.remove(0);
    let metrics = ClusterMetrics::new(&settings).unwrap().history;
    (
        Recorder::start(rig.path().join(directory), &settings, metrics.clone(), &rig.world.store).unwrap(),
        metrics,
    )
}

fn record(rig: &mut Rig, recorder: &mut Recorder, offset: i64) -> Timestamp {
    rig.world.commit(0, offset);
    let now = rig.world.poll().at;
    recorder.record(&rig.world.store, Cycle { assessed_at: now, has_reached_kafka: true }, now);
    now
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn a_full_disk_costs_the_samples_of_that_time() {
    let mut rig = Rig::new();
    let mut last = (rig.commit(1), 1);
    rig.archive.connection().execute_batch("PRAGMA max_page_count = 1").unwrap();
    rig.world.write(0, 1000);
    let error = loop {
        rig.world.commit(0, last.1 + 1);
        match rig.try_poll() {
            Ok(now) => last = (now, last.1 + 1),
            Err(error) => break error.to_string(),
        }
    };
    assert!(error.ends_with("database or disk is full"), "{error}");
    let past = rig.at(rig.world.now);
    assert_eq!((past.commits[0].seen_at, past.commits[0].offset.0), last);

    let again = rig.commit(1050);
    assert_eq!((offsets(&rig.at(again)), segment::list(rig.path()).unwrap().len()), (vec![1050], 1));
}

#[test]
fn the_last_of_the_disk_is_left_to_the_state() {
    let mut rig = Rig::new();
    rig.commit(1);
    rig.archive.reserve = u64::MAX;
    rig.world.commit(0, 2);
    assert!(rig.try_poll().unwrap_err().to_string().contains("are left to the saved state"));
    assert_eq!(offsets(&rig.at(rig.world.now)), [1]);
}

#[test]
fn news_waits_for_a_disk_that_cannot_be_written() {
    let mut rig = Rig::new();
    let blocked = rig.path().join("blocked");
    fs::write(&blocked, "").unwrap();
    let (mut recorder, metrics) = recorder(&rig, "blocked");
    for offset in [80, 30] {
        let errors = metrics.errors.get();
        record(&mut rig, &mut recorder, offset);
        wait_until(|| metrics.errors.get() > errors);
    }
    fs::remove_file(&blocked).unwrap();
    record(&mut rig, &mut recorder, 31);
    wait_until(|| metrics.samples.get() == 1 && metrics.bytes.get() > 0);
    let opened = "08:00:30 Incident opened: rewound, 50 offsets; partition 0 from 80 to 30";
    let story = story(&blocked);
    assert!(
        story[0] == "08:00:15 Watching began, with 0 members" && story.contains(&opened.into()),
        "{story:?}"
    );
}

#[test]
fn polls_go_on_while_a_write_hangs() {
    let mut rig = Rig::new();
    let (mut recorder, metrics) = recorder(&rig, "");
    record(&mut rig, &mut recorder, 1);
    wait_until(|| metrics.samples.get() == 1);
    let obstacle = Connection::open(newest(&rig).path).unwrap();
    obstacle.execute_batch("BEGIN IMMEDIATE").unwrap();
    // If each waited for the lock, this would take over three minutes.
    let began = Instant::now();
    (2..100).for_each(|offset| _ = record(&mut rig, &mut recorder, offset));
    assert!(began.elapsed() < Duration::from_secs(30) && metrics.samples.get() == 1);

    drop(obstacle);
    let now = record(&mut rig, &mut recorder, 100);
    wait_until(|| offsets(&rig.at(now)) == [100]);
}

#[test]
fn a_write_that_is_cut_off_anywhere_costs_the_last_samples() {
    let mut rig = Rig::new();
    rig.commit(1);
    rig.restart();
    let times: Vec<_> = (2..8).map(|offset| rig.commit(offset)).collect();
    let path = newest(&rig).path;
    let (database, log) = (fs::read(&path).unwrap(), fs::read(path.with_extension("db-wal")).unwrap());
    let mut found = Vec::new();
    for length in (0..log.len()).step_by(3001).chain([log.len()]) {
        rig.directory = TempDir::new().unwrap();
        let copy = rig.path().join(path.file_name().unwrap());
        fs::write(&copy, &database).unwrap();
        fs::write(copy.with_extension("db-wal"), &log[..length]).unwrap();
        found.extend(offsets(&rig.at(times[5])));
        rig.restart();
        let now = rig.commit(9);
        assert_eq!((offsets(&rig.at(now)), newest(&rig).path), (vec![9], copy));
    }
    found.dedup();
    assert_eq!(found, [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn damage_stays_in_its_file_and_never_gives_a_later_offset() {
    let mut rig = Rig::new();
    let safe = rig.commit(1);
    rig.world.wait(Span::hours(6));
    let samples: Vec<_> = (2..40).map(|offset| (rig.commit(offset), offset)).collect();
    rig.restart();
    let path = newest(&rig).path;
    let (whole, mut random, mut warned) = (fs::read(&path).unwrap(), fastrand::Rng::with_seed(7), 0);
    for round in 0..60 {
        let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
        match round % 3 {
            0 => bytes.truncate(at),
            1 => bytes[at / 4096 * 4096..][..4096].fill(0),
            // A page's rows lie at its end.
            _ => random.fill(&mut bytes[at / 4096 * 4096 + 4096 - random.clone().usize(20..200)..][..16]),
        }
        fs::write(&path, &bytes).unwrap();
        let (time, truth) = samples[random.usize(..samples.len())];
        let past = rig.at(time);
        assert!(offsets(&past).iter().all(|offset| (1..=truth).contains(offset)), "{round}: {past:?}");
        warned += past.warnings.iter().filter(|warning| warning.contains("it is damaged")).count().min(1);
        assert_eq!(offsets(&rig.at(safe)), [1]);

        let now = rig.commit(50);
        assert_eq!(offsets(&rig.at(now)), [50], "{round}");
        rig.restart();
        segment::list(rig.path()).unwrap()[2..].iter().for_each(|added| added.remove().unwrap());
    }
    assert!(warned > 20, "{warned}");
}

#[test]
fn a_file_of_a_later_format_is_named_and_left_as_it_is() {
    let mut rig = Rig::new();
    let then = rig.commit(1);
    rig.restart();
    let path = newest(&rig).path;
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    let (before, now) = (fs::read(&path).unwrap(), rig.commit(2));
    assert!(rig.ask(&Selection::default(), then).unwrap_err().to_string().contains("it has format 99"));
    assert_eq!((offsets(&rig.at(now)), fs::read(&path).unwrap()), (vec![2], before));
}

#[test]
fn a_clock_that_leaps_a_year_and_back_wipes_out_nothing() {
    let mut rig = Rig::new();
    let then = rig.commit(1);
    rig.world.wait(Span::hours(365 * 24));
    let leapt = rig.commit(2);
    rig.archive.tidy(leapt).unwrap();
    rig.world.now = then;
    let now = rig.commit(3);
    assert_eq!([then, now].map(|time| offsets(&rig.at(time))), [[1], [3]]);
}
