#![allow(dead_code, reason = "the fields are only generated and printed")]

use std::collections::BTreeSet;
use std::marker::PhantomData;

use fitcheck::generate::range;
use fitcheck::{Arbitrary, Generator, any};

use crate::{sample, smallest};

#[derive(Clone, Debug, PartialEq, Arbitrary)]
struct Person {
    name: String,
    #[from(range(18..=99))]
    age: u8,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Arbitrary)]
enum Role {
    #[weight(0)]
    Retired,
    Guest,
    #[weight(8)]
    Member {
        since: u16,
    },
}

#[test]
fn fields_and_variants_follow_their_attributes() {
    let people = sample(any::<Person>());
    assert!(people.iter().all(|person| (18..=99).contains(&person.age) && person.role != Role::Retired));
    assert!((50..200).contains(&people.iter().filter(|person| person.role == Role::Guest).count()));
    assert_eq!(
        smallest(any(), |person: Person| person.age < 65),
        Person { name: String::new(), age: 65, role: Role::Guest }
    );
}

#[derive(Clone, Debug, PartialEq, Arbitrary)]
enum Tree<T> {
    Five(Box<Self>, Box<Self>, Box<Self>, Box<Self>, Box<Tree<T>>),
    Leaf(T),
}

#[derive(Debug, Arbitrary)]
enum Even<T> {
    Next(Box<Odd<T>>, Vec<Even<T>>),
    Zero(Option<Box<Even<T>>>),
}

#[derive(Debug, Arbitrary)]
struct Odd<T>(Even<T>, T, Result<Box<Odd<T>>, u8>);

#[derive(Debug, Arbitrary)]
struct Chain(Option<Box<Chain>>);

#[test]
fn recursion_ends_whichever_variant_comes_first() {
    let longest = |all: Vec<String>| all.iter().map(String::len).max().unwrap();
    assert!((500..50_000).contains(&longest(sample(any::<Tree<bool>>().map(|tree| format!("{tree:?}"))))));
    assert!((500..500_000).contains(&longest(sample(any::<Even<bool>>().map(|even| format!("{even:?}"))))));
    assert!(longest(sample(any::<Chain>().map(|chain| format!("{chain:?}")))) > 50 * "Chain(Some())".len());
    assert_eq!(smallest(any(), |tree: Tree<u8>| !format!("{tree:?}").contains("200")), Tree::Leaf(200));
}

#[derive(Debug, Arbitrary)]
enum Formula {
    All(#[from(fitcheck::generate::vec(any(), 2..=3))] Vec<Formula>),
    Not(#[from(any())] Box<Formula>),
    Atom(bool),
}

#[derive(Debug, Arbitrary)]
enum List {
    Nil,
    Cons(u8, Box<List>),
}

#[derive(Debug, Arbitrary)]
struct Endless(Box<Endless>);

#[test]
fn recursion_through_own_generators_ends_and_chains_grow_long() {
    assert!(sample(any::<Formula>()).iter().any(|formula| format!("{formula:?}").contains("All([Not(")));
    assert!(sample(any::<List>()).iter().any(|list| format!("{list:?}").matches("Cons").count() > 50));
    assert!(crate::seeded(1).run(any::<Endless>(), |_| true).unwrap_err().to_string().contains("did not end"));
}

#[derive(Debug, Arbitrary)]
struct Id<T>(u8, PhantomData<T>);

#[derive(Debug, Arbitrary)]
struct Trie<K, Owner> {
    id: Option<Id<Owner>>,
    pairs: BTreeSet<(K, K)>,
    next: std::collections::BTreeMap<K, Trie<K, Owner>>,
}

#[derive(Debug, Arbitrary)]
#[bound(T: Arbitrary)]
struct Few<T, Owner>(#[from(fitcheck::generate::vec(any::<T>(), 1..4))] Vec<T>, Vec<Id<Owner>>);

#[derive(Debug)]
struct NotArbitrary;

#[derive(Debug, Arbitrary)]
struct Bounds<I: Iterator, Marker, Own: Default, Key, const N: usize> {
    items: [I::Item; N],
    marker: PhantomData<Marker>,
    #[from(any::<()>().map(|()| Own::default()))]
    own: Own,
    keys: BTreeSet<Key>,
}

#[test]
fn only_the_needed_bounds_are_asked_for() {
    type Subject = Bounds<std::iter::Empty<u8>, NotArbitrary, std::io::Sink, u8, 2>;
    assert!(
        sample(any::<(Trie<bool, NotArbitrary>, Few<u8, NotArbitrary>)>()).iter().any(|pair| pair.0.next.len() == 2)
    );
    assert!(sample(any::<Subject>()).iter().any(|subject| subject.items == [0, 1]));
}
