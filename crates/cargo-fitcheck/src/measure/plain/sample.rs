//! Chooses the verdicts to check.

use std::collections::BTreeMap;

/// Up to `count` of the `items`, taken from each kind in turn, so that rare kinds are checked as much as common ones.
/// The same `seed` gives the same choice, and a larger `count` only adds to it.
pub fn sample<K: Ord, T>(items: impl IntoIterator<Item = (K, T)>, count: usize, seed: u64) -> Vec<T> {
    let mut kinds: BTreeMap<K, Vec<T>> = BTreeMap::new();
    for (kind, item) in items {
        kinds.entry(kind).or_default().push(item);
    }
    let mut random = fastrand::Rng::with_seed(seed);
    let mut ranked = Vec::new();
    for mut items in kinds.into_values() {
        random.shuffle(&mut items);
        ranked.extend(items.into_iter().enumerate());
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().take(count).map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_kinds_are_used_up_first_and_nothing_comes_twice() {
        let items = || (0..100).map(|number| (number < 3, number));
        for seed in 0..20 {
            let (few, mut all) = (sample(items(), 10, seed), sample(items(), 1000, seed));
            assert!(few.iter().filter(|&&number| number < 3).count() == 3 && all.starts_with(&few));
            all.sort();
            assert!(all.into_iter().eq(0..100));
        }
    }
}
