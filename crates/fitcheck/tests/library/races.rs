//! Threads, async tasks, and the parts of a machine that real systems need.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use fitcheck::any;
use fitcheck::generate::choice;
use fitcheck::stateful::{Handle, Machine};
use fitcheck::tasks::{Schedule, yield_now};

use crate::{sample, seeded};

/// A counter whose `add` reads and writes in two steps, unless it is sound. The pause makes the race show on any machine.
fn counter(is_sound: bool) -> Machine<'static, u32, Mutex<u32>> {
    let add = move |counter: &Mutex<u32>, ()| {
        let guard = counter.lock().unwrap();
        let old = *guard;
        let held = is_sound.then_some(guard);
        if !is_sound {
            std::thread::sleep(Duration::from_millis(1));
        }
        *held.unwrap_or_else(|| counter.lock().unwrap()) = old + 1;
    };
    Machine::new(|| 0, Mutex::default)
        .shared_command("add", |_, _| (), |model, ()| *model += 1, add)
        .invariant("the counts agree", |model, counter| model == counter.get_mut().unwrap())
}

#[test]
fn a_lost_update_shrinks_to_two_commands() {
    let machine = counter(false);
    let failure = seeded(1).run(machine.parallel_steps(), |steps| machine.run_parallel(steps)).unwrap_err();
    assert_eq!(failure.counterexample().unwrap().len(), 2);
    assert!(failure.to_string().contains("then the invariant `the counts agree` does not hold"), "{failure}");
}

#[test]
fn a_sound_system_passes_and_no_order_breaks_a_precondition() {
    let take = |counter: &Mutex<u32>, ()| {
        let mut count = counter.lock().unwrap();
        *count = count.checked_sub(1).expect("the precondition holds");
        *count
    };
    let lower = |model: &mut u32, ()| {
        *model = model.wrapping_sub(1);
        *model
    };
    let machine = counter(true).shared_command("take", |_, _| (), lower, take).when(|model| *model > 0).threads(3);
    seeded(1).cases(100).run(machine.parallel_steps(), |steps| machine.run_parallel(steps)).unwrap();
}

#[test]
fn a_panic_on_any_thread_is_reported_at_its_place() {
    let home = std::thread::current().id();
    let stay = move |_: &(), ()| assert!(std::thread::current().id() == home, "far from home");
    let machine = Machine::new(|| (), || ()).shared_command("stay", |_, _| (), |_, ()| (), stay);
    let report = seeded(1).run(machine.parallel_steps(), |steps| machine.run_parallel(steps)).unwrap_err().to_string();
    assert!(report.contains("races.rs") && report.contains("far from home"), "{report}");
}

#[test]
fn a_schedule_shrinks_and_shows_its_turns() {
    let failure = seeded(1).run(any(), |schedule: Schedule| {
        let order = &RefCell::new(String::new());
        let write = |letter| async move {
            for _ in 0..2 {
                order.borrow_mut().push(letter);
                yield_now().await;
            }
        };
        schedule.run(|tasks| async move {
            let (a, b) = (tasks.spawn(write('a')), tasks.spawn(write('b')));
            a.await;
            b.await;
        });
        *order.borrow() != "bbaa"
    });
    let failure = failure.unwrap_err();
    assert!(!failure.is_flaky() && failure.to_string().contains("input = turns [0, 2, 2, 1,"), "{failure}");
}

#[test]
fn tasks_that_all_wait_are_a_failure() {
    let failure =
        seeded(1).run(any(), |schedule: Schedule| schedule.run(|tasks| tasks.spawn(std::future::pending::<()>())));
    assert!(failure.unwrap_err().to_string().contains("the tasks are deadlocked"));
}

#[test]
fn a_failure_that_comes_now_and_then_is_shrunk_and_has_its_rate() {
    let runs = Cell::new(0u32);
    let failure = seeded(1).run(any::<Vec<u32>>(), |xs| {
        runs.set(runs.get() + u32::from(xs.iter().any(|&x| x >= 1000)));
        xs.iter().all(|&x| x < 1000) || runs.get() % 10 != 9
    });
    let failure = failure.unwrap_err();
    assert_eq!(failure.counterexample().unwrap(), &[1000]);
    assert!((0.08..0.12).contains(&failure.rate().unwrap()), "{failure}");
}

#[test]
fn weights_and_a_number_of_steps_are_followed() {
    let machine = Machine::new(|| 0, || ())
        .command("often", |_, _| (), |count, ()| *count += 1, |_, ()| ())
        .weight(9)
        .command("seldom", |_, _| (), |_, ()| (), |_, ()| ())
        .when(|count| *count > 0)
        .number_of_steps(40);
    let all = sample(machine.steps());
    assert!(all.iter().all(|steps| steps.len() == 40));
    let mut seldom: Vec<usize> = all.iter().map(|steps| format!("{steps:?}").matches("seldom").count()).collect();
    seldom.sort();
    assert!((2..=6).contains(&seldom[seldom.len() / 2]), "{seldom:?}");
}

#[test]
fn a_later_command_gets_what_the_system_returned() {
    let insert = |slots: &mut Vec<u8>, x| {
        slots.truncate(2);
        slots.push(x);
        slots.len() - 1
    };
    let machine = Machine::new(BTreeMap::<Handle<usize>, u8>::new, Vec::new)
        .command_with_handle("insert", |_, source| source.draw(any()), |model, x, key| _ = model.insert(key, x), insert)
        .command(
            "get",
            |model, source| source.draw(choice(model.keys().cloned())),
            |model, key| model[&key],
            |slots, key| slots[key.get()],
        )
        .when(|model| !model.is_empty());
    let failure = seeded(1).run(machine.steps(), |steps| machine.run(steps)).unwrap_err();
    let steps = format!("{:?}", failure.counterexample().unwrap());
    assert!(steps.starts_with("5 steps\n  1. insert(0) -> #1\n") && steps.ends_with("5. get(#3)"), "{steps}");
}

#[test]
fn a_few_cases_are_long_enough_for_a_deep_state() {
    let machine = Machine::new(|| 0, || ())
        .command("write", |_, _| (), |dirty, ()| *dirty += 1, |_, ()| ())
        .command("read", |_, _| (), |_, ()| (), |_, ()| ())
        .command("flush", |_, _| (), |dirty, ()| *dirty = 0, |_, ()| ())
        .invariant("few are dirty", |dirty, _| *dirty < 400);
    assert!((0..5).all(|seed| seeded(seed).shrinks(0).run(machine.steps(), |steps| machine.run(steps)).is_err()));
}

#[test]
fn an_invariant_may_assert_although_some_orders_do_not_fit() {
    let machine = Machine::new(Vec::<u8>::new, Mutex::<Vec<u8>>::default)
        .shared_command(
            "push",
            |_, source| source.draw(any()),
            |model, x| model.push(x),
            |all, x| all.lock().unwrap().push(x),
        )
        .invariant("the contents agree", |model, all| {
            assert_eq!(model, all.get_mut().unwrap());
            true
        });
    seeded(1).cases(50).run(machine.parallel_steps(), |steps| machine.run_parallel(steps)).unwrap();
}

#[test]
fn a_handles_value_is_dropped_before_the_next_round() {
    let only = std::sync::Arc::new(());
    let open = |_: &mut (), ()| {
        assert_eq!(std::sync::Arc::strong_count(&only), 1);
        only.clone()
    };
    let machine = Machine::new(|| false, || ())
        .command_with_handle("open", |_, _| (), |is_open, (), _| *is_open = true, open)
        .when(|is_open| !is_open)
        .shared_command("idle", |_, _| (), |_, ()| (), |_, ()| ());
    seeded(1).cases(50).run(machine.parallel_steps(), |steps| machine.run_parallel(steps)).unwrap();
}
