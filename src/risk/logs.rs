//! Follows each log from poll to poll: its write rate, and when its offsets arrived.

use crate::model::{Arrival, Cycle, LogMemory, LogSample, Memory, Partition, Snapshot, Span, TopicMemory};

/// The write rate follows a change within about this time.
const RATE_SMOOTHING: Span = Span::minutes(5);

/// Takes in a snapshot's log starts and ends. Call it once per snapshot, before the rest.
pub fn observe_logs(snapshot: &Snapshot, memory: &mut Memory) {
    let Some(cycle) = &snapshot.kafka else { return };
    memory.logs.retain(|name, _| cycle.topics.contains_key(name));
    for (name, topic) in cycle.topics.iter().filter(|(_, topic)| topic.selected) {
        let known = memory.logs.entry(name.clone()).or_default();
        if known.id != topic.id {
            *known = TopicMemory { id: topic.id, partitions: Vec::new() };
        }
        known.partitions.resize_with(topic.partitions.len(), LogMemory::default);
        let compacted = snapshot.configs.topic(name).is_ok_and(|config| config.compacted);
        for (partition, log) in topic.partitions.iter().zip(&mut known.partitions) {
            observe(log, partition, cycle);
            if compacted {
                log.index.forget_what_compaction_may_have_removed(cycle.started);
            }
        }
    }
}

fn observe(log: &mut LogMemory, partition: &Partition, cycle: &Cycle) {
    let (Ok(start), Ok(end)) = (partition.start, partition.end) else { return };
    let sample = LogSample { start, end, at: cycle.started };
    let Some(last) = log.last.replace(sample) else { return };
    if end < last.end || start < last.start {
        // The offsets that we knew now belong to other records.
        *log = LogMemory { last: Some(sample), ..LogMemory::default() };
        return;
    }
    log.index.forget_below(start);
    let elapsed = sample.at - last.at;
    if elapsed <= Span::ZERO {
        // Our clock was stepped back.
        log.index.arrivals.clear();
        return;
    }
    if end > last.end {
        log.index.arrived(Arrival { first: last.end, end, after: last.at, before: cycle.finished });
    }
    let rate = end.past(last.end) as f64 / elapsed.as_seconds();
    let weight = 1.0 - (-elapsed.as_seconds() / RATE_SMOOTHING.as_seconds()).exp();
    let smoothed = log.write_rate.map_or(rate, |before| before + (rate - before) * weight);
    // Less than one offset a week is a topic at rest.
    log.write_rate = Some(if smoothed < 1e-6 { 0.0 } else { smoothed });
}
