//! One suite for any collection or repository.

use std::fmt::Debug;

use super::{holds, same};

/// Each item costs several passes over the store, which may be a database.
const MOST_ITEMS: usize = 16;

/// A collection or a repository, as [`store`] sees it.
pub trait Store {
    /// What it holds.
    type Item: Clone + PartialEq + Debug;

    /// Whether the order of [`Self::contents`] means something.
    const IS_ORDERED: bool = false;

    /// Adds an item that clashes with none in the store.
    fn add(&mut self, item: Self::Item);
    /// Removes an item that is in the store.
    fn remove(&mut self, item: &Self::Item);
    /// Whether the item is there.
    fn contains(&mut self, item: &Self::Item) -> bool;
    /// How many items there are.
    fn size(&mut self) -> usize;
    /// All the items.
    fn contents(&mut self) -> Vec<Self::Item>;

    /// Whether two items cannot both be stored, say for having one key. By default, if they are equal.
    fn clash(a: &Self::Item, b: &Self::Item) -> bool {
        a == b
    }
}

/// After an add the item is there and the size has grown, and a remove then restores the contents.
/// Removing any item leaves the others, in their order if the store has one.
///
/// It uses the first 16 of the items that do not clash.
#[track_caller]
pub fn store<S: Store>(mut store: S, items: Vec<S::Item>) {
    let mut added = Vec::new();
    for item in items {
        let (before, size) = (store.contents(), store.size());
        if added.len() == MOST_ITEMS {
            break;
        } else if before.iter().any(|other| S::clash(other, &item)) {
            continue;
        }
        store.add(item.clone());
        holds("an added item is there", store.contains(&item), &[("item", &item), ("contents", &store.contents())]);
        same("adding grows the size", ("size before + 1", &(size + 1)), ("size after", &store.size()));
        let (expected, after) = ([&before[..], std::slice::from_ref(&item)].concat(), store.contents());
        holds(
            "adding keeps the others",
            is_permutation(&expected, &after),
            &[("expected", &expected), ("contents", &after)],
        );
        remove("add then remove restores the contents", &mut store, &item, &before);
        store.add(item.clone());
        added.push(item);
    }
    for item in added {
        let others: Vec<S::Item> = store.contents().into_iter().filter(|other| *other != item).collect();
        remove("removing keeps the others", &mut store, &item, &others);
    }
}

#[track_caller]
fn remove<S: Store>(law: &str, store: &mut S, item: &S::Item, expected: &[S::Item]) {
    store.remove(item);
    let after = store.contents();
    let is_same = if S::IS_ORDERED { expected == after } else { is_permutation(expected, &after) };
    holds(law, is_same, &[("item", item), ("expected", &expected), ("contents", &after)]);
    holds("a removed item is gone", !store.contains(item), &[("item", item), ("contains(item)", &true)]);
    same("the size counts the contents", ("size", &store.size()), ("contents", &after.len()));
}

fn is_permutation<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    let count = |all: &[T], item: &T| all.iter().filter(|&other| other == item).count();
    a.len() == b.len() && a.iter().all(|item| count(a, item) == count(b, item))
}
