//! A suite of laws for any collection or repository.

use std::fmt::Debug;

use super::{alike, holds, same};
use crate::run::Teardown;

/// The most items that one case adds. Each item costs several passes over the store, which may be a slow database.
const MOST_ITEMS: usize = 16;

/// The operations of a collection or a repository that [`store`] tests.
pub trait Store {
    /// The type of the stored items.
    type Item: Clone + PartialEq + Debug;

    /// Whether the order of [`Self::contents`] matters. If it does, removing an item must leave the others in
    /// order.
    const IS_ORDERED: bool = false;

    /// Adds an item. The item never [clashes](Self::clash) with one that is in the store.
    fn add(&mut self, item: Self::Item);
    /// Removes an item that is in the store.
    fn remove(&mut self, item: &Self::Item);
    /// Returns whether the item is in the store.
    fn contains(&mut self, item: &Self::Item) -> bool;
    /// Returns the number of items.
    fn size(&mut self) -> usize;
    /// Returns all the items.
    fn contents(&mut self) -> Vec<Self::Item>;

    /// Returns whether two items cannot both be stored, for example because they have the same key. By default,
    /// equal items clash.
    fn clash(a: &Self::Item, b: &Self::Item) -> bool {
        alike(a, b)
    }
}

/// Asserts that a store adds and removes items correctly.
///
/// - After an add, the store contains the item, and its size has grown by one.
/// - Removing the item again restores the earlier contents.
/// - Removing any item leaves the others, in their order if the store is ordered.
/// - A removed item can be added again.
///
/// An item that clashes with one in the store is skipped. At most 16 items are used.
#[track_caller]
pub fn store<S: Store>(store: S, items: Vec<S::Item>) {
    let mut store = Teardown::of(store);
    let mut suite = Suite { contents: store.get().contents(), store: store.get(), added: Vec::new() };
    for item in items {
        if suite.added.len() == MOST_ITEMS {
            break;
        } else if suite.contents.iter().any(|other| S::clash(other, &item)) {
            continue;
        }
        let before = suite.contents.clone();
        suite.add("an added item is there", &item);
        suite.remove("add then remove restores the contents", &item, &before);
        suite.add(ADDED_AGAIN, &item);
    }
    // Items are removed by position. If they were removed in the order of adding, each would be the oldest when its
    // turn came, and no removal from the middle would be tested.
    for position in 0..suite.added.len() {
        let item = suite.remove_at(position);
        suite.add(ADDED_AGAIN, &item);
    }
    while !suite.added.is_empty() {
        suite.remove_at(suite.added.len() / 2);
    }
}

const ADDED_AGAIN: &str = "a removed item can be added again";

struct Suite<'a, S: Store> {
    store: &'a mut S,
    /// The contents that the store last reported.
    contents: Vec<S::Item>,
    /// The items that the suite has added, oldest first. The suite removes no other items.
    added: Vec<S::Item>,
}

impl<S: Store> Suite<'_, S> {
    #[track_caller]
    fn add(&mut self, law: &str, item: &S::Item) {
        let size = self.store.size();
        let expected = [&self.contents[..], std::slice::from_ref(item)].concat();
        self.store.add(item.clone());
        self.contents = self.store.contents();
        holds(law, self.store.contains(item), &[("item", item), ("contents", &self.contents)]);
        same("adding grows the size", ("size before + 1", &(size + 1)), ("size after", &self.store.size()));
        let is_same = is_permutation(&expected, &self.contents);
        holds("adding keeps the others", is_same, &[("expected", &expected), ("contents", &self.contents)]);
        self.find_added();
        self.added.push(item.clone());
    }

    #[track_caller]
    fn remove_at(&mut self, position: usize) -> S::Item {
        let item = self.added[position].clone();
        let others: Vec<S::Item> = self.contents.iter().filter(|&other| !alike(other, &item)).cloned().collect();
        self.remove("removing keeps the others", &item, &others);
        item
    }

    #[track_caller]
    fn remove(&mut self, law: &str, item: &S::Item, expected: &[S::Item]) {
        self.store.remove(item);
        self.added.retain(|other| !alike(other, item));
        self.contents = self.store.contents();
        let is_in_order = !S::IS_ORDERED || expected.iter().zip(&self.contents).all(|(a, b)| alike(a, b));
        let is_same = is_in_order && is_permutation(expected, &self.contents);
        holds(law, is_same, &[("item", item), ("expected", &expected), ("contents", &self.contents)]);
        holds("a removed item is gone", !self.store.contains(item), &[("item", item), ("contains(item)", &true)]);
        same("the size counts the contents", ("size", &self.store.size()), ("contents", &self.contents.len()));
        self.find_added();
    }

    /// Asserts that `contains` finds every item that the suite has added.
    #[track_caller]
    fn find_added(&mut self) {
        for item in &self.added {
            let facts = [("item", item as &dyn Debug), ("contains(item)", &false), ("contents", &self.contents)];
            holds("every stored item is there", self.store.contains(item), &facts);
        }
    }
}

fn is_permutation<T: PartialEq + Debug>(a: &[T], b: &[T]) -> bool {
    let count = |all: &[T], item: &T| all.iter().filter(|&other| alike(other, item)).count();
    a.len() == b.len() && a.iter().all(|item| count(a, item) == count(b, item))
}
