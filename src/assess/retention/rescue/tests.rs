use proptest::prelude::*;

use super::*;
use crate::domain::units::{BrokerId, ByteCount};
use crate::testing::seeded;

const NOW: Timestamp = Timestamp(1_800_000_000_000);
const DAY: Span = Span::hours(24);
const GIB: i64 = 1 << 30;

fn config(time: Option<Span>, bytes: Option<i64>) -> TopicConfig {
    let unlimited = TopicConfig::from_properties(&[("cleanup.policy", Some("delete"))].into());
    TopicConfig { retention_time: Ok(time), retention_bytes: Ok(bytes), ..unlimited }
}

/// One day of records, 1 GiB, on three replicas.
fn log(commit: i64, age: Span) -> Log {
    let partition = Partition {
        replicas: [0, 1, 2].map(BrokerId).into(),
        start: Ok(Offset(0)),
        end: Ok(Offset(1000)),
        size: Ok(ByteCount(GIB)),
        ..Partition::unread(None, None)
    };
    Log { partition, commit: Some(Offset(commit)), began: Ok(NOW - DAY), unread_since: Ok(NOW - age) }
}

fn for_two_days(config: TopicConfig, logs: &[Log]) -> Rescue {
    rescue(Ok(config), logs, DAY + DAY, NOW).unwrap()
}

fn in_gib(bytes: i64) -> f64 {
    (bytes as f64 / GIB as f64 * 100.0).round() / 100.0
}

#[test]
fn the_oldest_unread_record_decides_and_every_replica_costs() {
    let unread_by_nobody = Log { commit: None, ..log(0, DAY) };
    let logs = [log(500, Span::minutes(690)), log(1000, DAY), unread_by_nobody];
    let rescue = for_two_days(config(Some(DAY), None), &logs);
    assert_eq!(rescue.age, Ok(Some(Span::minutes(690))));
    assert_eq!(rescue.raise, Raise { time: Some(Span::hours(60)), bytes: None });
    let disk = rescue.disk.unwrap();
    assert_eq!([disk.now, disk.per_day, disk.more].map(in_gib), [9.0, 9.0, 13.5]);
}

#[test]
fn records_that_are_yet_to_come_count_and_no_limit_is_lowered() {
    let caught_up = [log(1000, DAY)];
    assert_eq!(for_two_days(config(Some(DAY), None), &caught_up).raise.time, Some(Span::hours(49)));
    for (time, bytes) in [(Some(Span::hours(49)), None), (None, None), (None, Some(3 * GIB))] {
        assert!(for_two_days(config(time, bytes), &caught_up).is_needless());
    }
}

#[test]
fn a_size_limit_is_raised_too_and_bounds_the_cost() {
    let logs = [log(500, Span::minutes(690))];
    let rescue = for_two_days(config(Some(DAY), Some(GIB / 2)), &logs);
    assert_eq!(rescue.raise, Raise { time: Some(Span::hours(60)), bytes: Some(3200 << 20) });
    assert_eq!(in_gib(rescue.disk.unwrap().more), 3.0 * (2.5 - 0.5));
    assert_eq!(for_two_days(config(None, Some(GIB)), &logs).raise, Raise { time: None, ..rescue.raise });
}

#[test]
fn what_is_unknown_never_passes_for_enough() {
    let week = config(Some(Span::hours(168)), None);
    let unstamped =
        Log { began: Err(Unknown::NoTimestamps), unread_since: Err(Unknown::NoTimestamps), ..log(5, DAY) };
    let rescue = for_two_days(week, &[unstamped]);
    assert_eq!(rescue.raise.time, Some(Span::hours(168 + 48 + 1)));
    assert_eq!(rescue.disk, Err(NoRate::Unread(Unknown::NoTimestamps)));

    let sized = config(None, Some(1000 * GIB));
    let (mut denied, young) = (log(5, DAY), Log { began: Ok(NOW - Span::minutes(1)), ..log(5, Span::ZERO) });
    denied.partition.size = Err(Unknown::Denied);
    for (config, log, why) in [
        (sized, denied, NoRate::Unread(Unknown::Denied)),
        (sized, young, NoRate::TooYoung),
        (TopicConfig { tiered: true, ..sized }, log(5, DAY), NoRate::Tiered),
    ] {
        let rescue = for_two_days(config, &[log]);
        assert_eq!((rescue.disk, rescue.is_needless()), (Err(why), false));
    }
    assert_eq!(super::rescue(Err(Unknown::Denied), &[], DAY, NOW), Err(Unknown::Denied));
}

#[test]
fn a_verdicts_retention_stays_the_same_as_the_time_runs_out() {
    let hours = |left| doubled(DAY, Span::hours(left)).time.unwrap().0 / Span::hours(1).0;
    assert_eq!([12, 1, 0, -7, -9, -100].map(hours), [48, 48, 48, 48, 96, 192]);
    assert_eq!(doubled(Span::ZERO, Span(i64::MIN)).time.map(|time| time > Span(i64::MAX / 2)), Some(true));
}

proptest! {
    #![proptest_config(seeded())]

    /// The timestamps are in any order, and retention goes by the latest up to the commit.
    #[test]
    fn the_search_ends_near_the_true_age_and_never_under_it(
        partitions in prop::collection::vec((prop::collection::vec(0..1_000_000_000i64, 1..20), 0..20usize), 1..5),
    ) {
        let stamps = |at: usize| partitions[at].0.iter().map(|age| NOW - Span(*age));
        let mut logs: Vec<Log> = partitions.iter().map(|(ages, commit)| {
            let mut log = log((commit % ages.len()) as i64, Span(ages[0]));
            log.partition.end = Ok(Offset(ages.len() as i64));
            log
        }).collect();
        let (mut search, mut rounds) = (AgeSearch::new(DAY, NOW), 0);
        while let Some((time, asked)) = search.next(&logs) {
            for at in asked {
                let found = (0..).map(Offset).zip(stamps(at)).find(|(_, stamp)| *stamp >= time);
                search.learn(&mut logs[at], time, Ok(found.map(|(offset, timestamp)| FoundRecord { offset, timestamp })));
            }
            rounds += 1;
            prop_assert!(rounds <= 12);
        }
        let true_age = |(ages, commit): &(Vec<i64>, usize)| ages[..=commit % ages.len()].iter().copied().min();
        let truth = Span(partitions.iter().filter_map(true_age).max().unwrap());
        let age = for_two_days(config(Some(DAY), None), &logs).age.unwrap().unwrap();
        prop_assert!((truth..=truth + Span::minutes(15)).contains(&age), "{age:?} for {truth:?}");
    }
}
