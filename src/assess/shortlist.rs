//! The few most urgent of many candidates, found without holding them all.

pub struct Shortlist<K, T> {
    entries: Vec<(K, T)>,
    room: usize,
    /// Once it is full, the largest key in it.
    cutoff: Option<K>,
}

impl<K: Ord + Copy, T> Shortlist<K, T> {
    pub fn new(room: usize) -> Self {
        Self { entries: Vec::new(), room, cutoff: None }
    }

    /// `item` is made only if it has a chance.
    pub fn offer(&mut self, key: K, item: impl FnOnce() -> T) {
        if self.room == 0 || self.cutoff.is_some_and(|cutoff| key >= cutoff) {
            return;
        }
        self.entries.push((key, item()));
        if self.entries.len() > self.room.saturating_add(self.room / 4) {
            self.prune();
        }
    }

    /// The smallest keys first, and among equals the first offered.
    pub fn into_best(mut self) -> impl Iterator<Item = T> {
        self.prune();
        self.entries.into_iter().map(|(_, item)| item)
    }

    fn prune(&mut self) {
        self.entries.sort_by_key(|(key, _)| *key);
        self.entries.truncate(self.room);
        self.cutoff = self.entries.last().map(|(key, _)| *key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_smallest_keys_in_the_order_offered() {
        let best = |room| {
            let mut list = Shortlist::new(room);
            (0..100).for_each(|item| list.offer(9 - item % 10, || item));
            list.into_best().collect::<Vec<_>>()
        };
        assert_eq!(best(3), [9, 19, 29]);
        assert_eq!(best(12)[9..], [99, 8, 18]);
        assert!(best(0).is_empty());
    }
}
