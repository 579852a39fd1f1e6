//! The search tree and its eight bugs are those of Hughes's "How to Specify It!".

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use fitcheck::stateful::{Machine, Steps};
use fitcheck::{any, laws};

use crate::seeded;

type Model = BTreeMap<i32, u8>;
type Entries = Vec<(i32, u8)>;

#[derive(Clone, Debug, Default)]
struct Tree(Option<Box<(Tree, i32, u8, Tree)>>);

fn node(left: Tree, key: i32, value: u8, right: Tree) -> Tree {
    Tree(Some(Box::new((left, key, value, right))))
}

impl Tree {
    fn of(entries: Entries, bug: u8) -> Self {
        entries.into_iter().fold(Self(None), |tree, (key, value)| tree.insert(key, value, bug))
    }

    fn insert(self, new: i32, fresh: u8, bug: u8) -> Self {
        let Some((left, key, value, right)) = self.0.filter(|_| bug != 1).map(|node| *node) else {
            return node(Self(None), new, fresh, Self(None));
        };
        match new.cmp(&key) {
            Ordering::Less => node(left.insert(new, fresh, bug), key, value, right),
            Ordering::Equal if bug != 2 => node(left, key, if bug == 3 { value } else { fresh }, right),
            _ => node(left, key, value, right.insert(new, fresh, bug)),
        }
    }

    fn delete(self, old: i32, bug: u8) -> Self {
        let Some((left, key, value, right)) = self.0.map(|node| *node) else { return Self(None) };
        match if bug == 5 { key.cmp(&old) } else { old.cmp(&key) } {
            Ordering::Less if bug == 4 => left.delete(old, bug),
            Ordering::Greater if bug == 4 => right.delete(old, bug),
            Ordering::Less => node(left.delete(old, bug), key, value, right),
            Ordering::Greater => node(left, key, value, right.delete(old, bug)),
            Ordering::Equal => left.union(right, 0),
        }
    }

    fn union(self, other: Self, bug: u8) -> Self {
        let (Some(ours), Some(theirs)) = (self.0.clone(), other.0.clone()) else { return Self(self.0.or(other.0)) };
        let ((left, key, value, right), (their_left, their_key, their_value, their_right)) = (*ours, *theirs);
        let part = |side| Self::of(other.entries().into_iter().filter(|entry| entry.0.cmp(&key) == side).collect(), 0);
        match (bug, key.cmp(&their_key)) {
            (6, _) | (7, Ordering::Less) => {
                node(left, key, value, node(right.union(their_left, bug), their_key, their_value, their_right))
            }
            (7 | 8, Ordering::Greater) => other.union(self, bug),
            _ => node(left.union(part(Ordering::Less), bug), key, value, right.union(part(Ordering::Greater), bug)),
        }
    }

    fn entries(&self) -> Entries {
        self.0.as_deref().map_or(Vec::new(), |(left, key, value, right)| {
            [left.entries(), vec![(*key, *value)], right.entries()].concat()
        })
    }
}

fn model_union(mut ours: Model, theirs: Entries) -> Model {
    for (key, value) in Model::from_iter(theirs) {
        ours.entry(key).or_insert(value);
    }
    ours
}

fn machine(bug: u8) -> Machine<'static, Model, Tree> {
    use std::mem::take;
    Machine::new(Model::new, Tree::default)
        .command(
            "insert",
            |_, source| source.draw(any()),
            |model, (key, value)| {
                model.insert(key, value);
            },
            move |tree, (key, value)| *tree = take(tree).insert(key, value, bug),
        )
        .command(
            "delete",
            |_, source| source.draw(any()),
            |model, key| {
                model.remove(&key);
            },
            move |tree, key| *tree = take(tree).delete(key, bug),
        )
        .command(
            "union",
            |_, source| source.draw(any::<Entries>()),
            |model, entries| *model = model_union(take(model), entries),
            move |tree, entries| *tree = take(tree).union(Tree::of(entries, bug), bug),
        )
        .invariant("the entries agree", |model, tree| tree.entries() == Vec::from_iter(model.clone()))
}

fn tree_laws(bug: u8, (entries, others, key, value): (Entries, Entries, i32, u8)) {
    let (tree, model) = (Tree::of(entries.clone(), bug), Model::from_iter(entries));
    let inserted = |mut model: Model| {
        model.insert(key, value);
        Vec::from_iter(model)
    };
    laws::agrees(model.clone(), |_| tree.clone().insert(key, value, bug).entries(), inserted);
    laws::agrees(
        model.clone(),
        |_| tree.clone().delete(key, bug).entries(),
        |model| model.into_iter().filter(|entry| entry.0 != key).collect(),
    );
    laws::agrees(
        others,
        |others| tree.union(Tree::of(others, bug), bug).entries(),
        |others| Vec::from_iter(model_union(model, others)),
    );
}

#[test]
fn all_eight_bugs_are_found_by_the_model_in_few_steps() {
    for (bug, seed) in (1..=8).flat_map(|bug| (0..100).map(move |seed| (bug, seed))) {
        let machine = machine(bug);
        let failure = seeded(seed).run(machine.steps(), |steps| machine.run(steps)).expect_err(&format!("bug {bug}"));
        assert!(failure.counterexample().unwrap().len() <= 6, "bug {bug}: {failure}");
    }
    let correct = machine(0);
    seeded(1).cases(200).size(12).run(correct.steps(), |steps| correct.run(steps)).unwrap();
}

#[test]
fn all_eight_bugs_are_found_by_laws() {
    for (bug, seed) in (1..=8).flat_map(|bug| (0..100).map(move |seed| (bug, seed))) {
        assert!(seeded(seed).shrinks(0).run(any(), |input| tree_laws(bug, input)).is_err(), "bug {bug}");
    }
    seeded(1).cases(200).size(12).run(any(), |input| tree_laws(0, input)).unwrap();
}

struct Stack<'a>(Vec<u8>, &'a Cell<i32>);

impl Drop for Stack<'_> {
    fn drop(&mut self) {
        self.1.set(self.1.get() - 1);
    }
}

#[test]
fn deep_states_are_reached_preconditions_are_kept_and_every_system_is_dropped() {
    let alive = Cell::new(0);
    let start = || {
        alive.set(alive.get() + 1);
        Stack(Vec::new(), &alive)
    };
    let machine = Machine::new(Vec::new, start)
        .command(
            "push",
            |_, source| source.draw(any::<u8>()),
            Vec::push,
            |stack, x| stack.0.extend((stack.0.len() < 40).then_some(x)),
        )
        .command(
            "pop",
            |_, _| (),
            |model, ()| {
                model.pop().unwrap();
            },
            |stack, ()| {
                stack.0.pop();
            },
        )
        .when(|model| !model.is_empty())
        .command("clear", |_, _| (), |model, ()| model.clear(), |stack, ()| stack.0.clear())
        .command("size", |_, _| (), |model, ()| model.len(), |stack, ()| stack.0.len());
    let report = seeded(1).cases(10_000).run(machine.steps(), |steps| machine.run(steps)).unwrap_err().to_string();
    assert!(
        report.contains("input = 42 steps\n      1. push(0)\n")
            && report.contains("`size` disagrees with the model\nat step 42, `size()`"),
        "{report}"
    );
    assert!(report.contains(" system: 40\n  model: 41") && alive.get() == 0);
}

#[test]
fn async_commands_run_on_any_executor() {
    let add = async |total: &mut u8, x: u8| {
        *total = std::future::ready(total.saturating_add(x)).await;
        u32::from(*total)
    };
    let machine = Machine::new_async(|| 0, async || 0).command_async(
        "add",
        |_, source| source.draw(any()),
        |total, x| {
            *total += u32::from(x);
            *total
        },
        add,
    );
    let failure = seeded(1).run(machine.steps(), |steps| fitcheck::block_on(machine.run_async(steps))).unwrap_err();
    assert_eq!(format!("{:?}", failure.counterexample().unwrap()), "2 steps\n  1. add(1)\n  2. add(255)");
}

fn report<M, S>(machine: &Machine<M, S>) -> String {
    seeded(1).run(machine.steps(), |steps| machine.run(steps)).unwrap_err().to_string()
}

struct Touchy(bool);

impl Drop for Touchy {
    fn drop(&mut self) {
        assert!(!self.0, "teardown failed");
    }
}

#[test]
fn a_panic_in_teardown_does_not_hide_the_steps_failure() {
    let with = |step: fn() -> u8| {
        let on_system = move |system: &mut Touchy, ()| {
            system.0 = true;
            step()
        };
        report(&Machine::new(|| (), || Touchy(false)).command("go", |_, _| (), |(), ()| 1, on_system))
    };
    assert!(with(|| 2).contains("`go` disagrees with the model"));
    assert!(with(|| panic!("step failed")).contains("step failed"));
    assert!(with(|| 1).contains("teardown failed"));
    let law = |_: u8| laws::undoes(Touchy(false), |state| state.0 = true, |_| (), |state| state.0);
    assert!(seeded(1).run(any(), law).unwrap_err().to_string().contains("inverse change"));
}

#[test]
fn a_failure_points_at_the_users_line() {
    let start = || Machine::new(|| (), || ());
    let (machine, line) = (start().command("go", |_, _| (), |(), ()| 1, |(), ()| 2), line!());
    assert!(report(&machine).contains(&format!("panicked at {}:{line}:", file!())));
    let (machine, line) = (machine.invariant("never", |(), ()| false), line!());
    assert!(report(&machine).contains(&format!("panicked at {}:{line}:", file!())));
}

#[test]
fn a_panic_in_the_model_is_shrunk_and_names_its_step() {
    let machine = || {
        let add = |total: &mut u8, x| *total = total.checked_add(x).expect("too much");
        Machine::new(|| 0, || ()).command("add", |_, source| source.draw(any::<u8>()), add, |(), _| ())
    };
    let text = report(&machine());
    let parts = ["input = 2 steps\n", "the model panicked in `add`\nat step 2, `add(255)`", "too much"];
    assert!(
        parts.iter().all(|part| text.contains(part)) && text.contains(&format!("panicked at {}", file!())),
        "{text}"
    );
    let text = report(&machine().when(|total| *total == 0 || panic!("lost")));
    assert!(text.contains("1. add(1)\n") && text.contains("the `when` of `add`\nafter step 1"), "{text}");
}

#[test]
fn nan_is_no_disagreement_and_a_command_that_never_ran_is_named() {
    let machine = Machine::new(|| 0.0, || 0.0)
        .command("set", |_, source| source.draw(any::<f64>()), std::mem::replace, std::mem::replace)
        .when(|_| true)
        .command("never", |_, _| (), |_, ()| 1, |_, ()| 2)
        .when(|_| false);
    let summary = seeded(1).run(machine.steps(), |steps| machine.run(steps)).unwrap().to_string();
    assert!(summary.contains("warning: the command `never` at ") && !summary.contains("`set`"), "{summary}");
}

#[test]
fn a_machine_waits_for_each_of_its_async_parts() {
    async fn pause() {
        let mut is_first = true;
        let poll = |context: &mut std::task::Context| {
            if std::mem::take(&mut is_first) {
                context.waker().wake_by_ref();
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        };
        std::future::poll_fn(poll).await
    }
    let plain = || Machine::new(|| (), || ());
    let machines = [
        Machine::new_async(|| (), pause),
        plain().command_async("wait", |_, _| (), |(), ()| (), async |(), ()| pause().await),
        plain().invariant_async("waits", async |(), ()| {
            pause().await;
            true
        }),
    ];
    for machine in
        machines.map(|machine| machine.command("go", |_, _| (), |(), ()| 1, |(), ()| 2).invariant("any", |(), ()| true))
    {
        let is_found = |steps: Steps| {
            let (must_fail, run) = (format!("{steps:?}").contains("go"), AssertUnwindSafe(|| machine.run(steps)));
            catch_unwind(run).is_err() == must_fail
        };
        seeded(1).cases(30).run(machine.steps(), is_found).unwrap();
    }
}
