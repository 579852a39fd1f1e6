//! What the laws report about a value or a store that gives exactly one wrong answer. Each answer is falsified in turn.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use fitcheck::laws::{self, Related, Store};
use fitcheck::{Runner, any};

use super::{compare, without_line_numbers};

thread_local! {
/// How many answers are still honest before the one lie. It is negative once the lie has been told.
static HONEST_ANSWERS: Cell<i32> = const { Cell::new(-1) };
}

fn lies() -> bool {
    HONEST_ANSWERS.replace(HONEST_ANSWERS.get() - 1) == 0
}

/// Runs a law once for each answer that it asks for, with that answer falsified. Returns how many of the lies the law
/// catches, and the first report of each kind.
fn transcript(name: &str, law: impl Fn()) -> String {
    let mut first_reports = String::new();
    let mut headlines = BTreeSet::new();
    let mut lie = 0;
    let mut caught = 0;
    loop {
        let outcome = Runner::new().run_bytes(&[], any::<()>(), |()| {
            HONEST_ANSWERS.set(lie);
            law();
        });
        if HONEST_ANSWERS.get() >= 0 {
            return format!("== {name}: {caught} of {lie} lies are caught\n{first_reports}\n");
        }
        if let Err(failure) = outcome {
            caught += 1;
            let text = without_line_numbers(failure);
            let (_, report) = text.split_once(".rs\n").unwrap();
            if headlines.insert(report.lines().next().unwrap().to_owned()) {
                first_reports += &format!("lie {lie}: {report}");
            }
        }
        lie += 1;
    }
}

#[derive(Debug)]
struct Liar(u8);

impl PartialEq for Liar {
    fn eq(&self, other: &Self) -> bool {
        (self.0 == other.0) != lies()
    }
}

impl Eq for Liar {}

impl Ord for Liar {
    fn cmp(&self, other: &Self) -> Ordering {
        if lies() { other.0.cmp(&self.0).then(Ordering::Less) } else { self.0.cmp(&other.0) }
    }
}

impl PartialOrd for Liar {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Liar {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u8(self.0 + u8::from(lies()));
    }
}

impl Clone for Liar {
    fn clone(&self) -> Self {
        Self(self.0 + u8::from(lies()))
    }
}

/// An iterator of this many items. When it lies, its size hint is off by the second number.
struct Hinted(usize, isize);

impl Iterator for Hinted {
    type Item = ();

    fn next(&mut self) -> Option<()> {
        self.0.checked_sub(1).map(|left| self.0 = left)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let hint = self.0.saturating_add_signed(if lies() { self.1 } else { 0 });
        (hint, Some(hint))
    }
}

#[test]
fn contracts() {
    let three = || Related([2, 2, 5].map(Liar));
    // The standard hasher may change, so the values in this report are cut off.
    let without_values =
        |text: String| text.lines().map(|line| line.split(" = ").next().unwrap().to_owned() + "\n").collect();
    let transcripts = [
        transcript("eq", || laws::eq(three())),
        transcript("ord", || laws::ord(three())),
        without_values(transcript("hash", || laws::hash(three()))),
        transcript("clone", || laws::clone(Liar(1), Liar(7))),
        transcript("a high hint", || laws::size_hint(Hinted(2, 1))),
        transcript("a low hint", || laws::size_hint(Hinted(2, -1))),
    ];
    compare("lying-values", &transcripts.concat());
}

/// A store. When it lies about its contents, it first passes them through the function.
struct Shelf<const IS_ORDERED: bool>(Vec<u8>, fn(&mut Vec<u8>));

impl<const IS_ORDERED: bool> Store for Shelf<IS_ORDERED> {
    type Item = u8;
    const IS_ORDERED: bool = IS_ORDERED;

    fn add(&mut self, item: u8) {
        self.0.push(item);
    }

    fn remove(&mut self, item: &u8) {
        self.0.retain(|other| other != item);
    }

    fn contains(&mut self, item: &u8) -> bool {
        self.0.contains(item) != lies()
    }

    fn size(&mut self) -> usize {
        self.0.len() + usize::from(lies())
    }

    fn contents(&mut self) -> Vec<u8> {
        let mut all = self.0.clone();
        if lies() {
            self.1(&mut all);
        }
        all
    }
}

#[test]
fn stores() {
    let items = || vec![1, 9, 2, 1, 3];
    let transcripts = [
        transcript("reversed", || laws::store(Shelf::<true>(vec![9], |all| all.reverse()), items())),
        transcript("reversed, in no order", || laws::store(Shelf::<false>(vec![9], |all| all.reverse()), items())),
        transcript("longer", || laws::store(Shelf::<false>(vec![9], |all| all.push(7)), items())),
        transcript("changed", || laws::store(Shelf::<false>(vec![9], |all| all[0] = 1), items())),
    ];
    compare("lying-stores", &transcripts.concat());
}

#[test]
fn a_store_is_given_at_most_16_items() {
    let questions = |items: u8| {
        HONEST_ANSWERS.set(-1);
        laws::store(Shelf::<true>(Vec::new(), |_| ()), (0..items).collect());
        -HONEST_ANSWERS.get()
    };
    assert!(questions(15) < questions(16) && questions(16) == questions(40));
}
