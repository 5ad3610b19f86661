//! The `process_` series of the `prometheus` crate, but with CPU time finer than its whole seconds.

use prometheus::core::{Collector, Desc};
use prometheus::process_collector::ProcessCollector;
use prometheus::proto::{Counter, MetricFamily};
use rustix::time::{ClockId, clock_gettime};

pub struct Process(ProcessCollector);

impl Process {
    pub fn new() -> Self {
        Self(ProcessCollector::for_self())
    }
}

impl Collector for Process {
    fn desc(&self) -> Vec<&Desc> {
        self.0.desc()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let (mut families, used) = (self.0.collect(), clock_gettime(ClockId::ProcessCPUTime));
        let mut seconds = Counter::default();
        seconds.set_value(used.tv_sec as f64 + used.tv_nsec as f64 / 1e9);
        let of_cpu = families.iter_mut().filter(|family| family.name() == "process_cpu_seconds_total");
        of_cpu.flat_map(MetricFamily::mut_metric).for_each(|metric| metric.set_counter(seconds.clone()));
        families
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_time_moves_by_less_than_a_second() {
        let read = || {
            let families = Process::new().collect();
            let family = families.iter().find(|family| family.name() == "process_cpu_seconds_total");
            family.unwrap().get_metric()[0].get_counter().get_value()
        };
        let (first, second) = (read(), read());
        assert!(first < second && (first.fract(), second.fract()) != (0.0, 0.0), "{first} {second}");
    }
}
