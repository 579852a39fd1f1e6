//! One suite for any collection or repository.

use std::fmt::Debug;

use super::{alike, holds, same};
use crate::run::Teardown;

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
        alike(a, b)
    }
}

/// After an add the item is there and the size has grown, and a remove then restores the contents.
/// Removing any item leaves the others, in their order if the store has one, and it can be added again.
///
/// It uses the first 16 of the items that do not clash.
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
    // By position, since in the order of adding each would be the first in its turn.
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
    /// As the store last gave them.
    contents: Vec<S::Item>,
    /// Those that the suite put there, oldest first. It removes no others.
    added: Vec<S::Item>,
}

impl<S: Store> Suite<'_, S> {
    #[track_caller]
    fn add(&mut self, law: &str, item: &S::Item) {
        let (size, expected) = (self.store.size(), [&self.contents[..], std::slice::from_ref(item)].concat());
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
