//! Measures how often the library finds bugs that plain random cases miss.

mod bugs;

use std::collections::BTreeSet;
use std::fmt::Debug;

use bugs::{Arena, Cached, Message, Permit};
use fitcheck::generate::{choice, vec};
use fitcheck::stateful::{Handle, Machine};
use fitcheck::tasks::Schedule;
use fitcheck::{Generator, Outcome, Runner, any, assume, label, target};

const SEEDS: u64 = 20;

fn main() {
    println!("| Found on this many of {SEEDS} seeds | By default | In 100,000 cases |\n|---|--:|--:|");
    row("two magics around a length", any::<Vec<u8>>(), |file| drop(bugs::read_sound(&file)));
    row("a magic, a version, a flag and a length", any::<Vec<u8>>(), |packet| _ = bugs::read_packet(&packet));
    row("a heap of five levels, through `assume`", any::<Vec<u8>>(), |mut heap| {
        assume(!heap.is_empty() && bugs::is_heap(&heap));
        bugs::pop_heap(&mut heap);
        bugs::is_heap(&heap)
    });
    row("colliding keys, through `target`", vec(any::<u32>(), ..=32), |keys| {
        target(bugs::probes(&keys) as f64);
        bugs::probes(&keys) < 300
    });
    row("eight messages in order, through `label`", any::<Vec<Message>>(), |messages| {
        label(bugs::progress(&messages));
        bugs::progress(&messages) < 8
    });
    let arena = arena_machine();
    row("a stale key after 32 reuses, through handles", arena.steps(), |steps| arena.run(steps));
    let permit = Machine::new(|| true, Permit::default)
        .shared_command("acquire", |_, _| (), |is_free, ()| std::mem::take(is_free), |permit, ()| permit.acquire())
        .shared_command("release", |_, _| (), |is_free, ()| *is_free = true, |permit, ()| permit.release());
    row("a race between two atomic steps", permit.parallel_steps(), |steps| permit.run_parallel(steps));
    row("a stale cache, through a schedule", any::<Schedule>(), |schedule| {
        let cached = &Cached::default();
        schedule.run(|tasks| async move {
            let (read, write) = (tasks.spawn(cached.read()), tasks.spawn(cached.write(1)));
            read.await;
            write.await;
            cached.read().await == 1
        })
    });
}

#[derive(Default)]
struct Keys {
    all: Vec<Handle<(usize, u8)>>,
    live: BTreeSet<Handle<(usize, u8)>>,
}

fn arena_machine() -> Machine<'static, Keys, Arena> {
    let keep = |keys: &mut Keys, (), key: Handle<_>| {
        keys.all.push(key.clone());
        keys.live.insert(key);
    };
    Machine::new(Keys::default, Arena::default)
        .command_with_handle("insert", |_, _| (), keep, |arena, ()| arena.insert())
        .command(
            "remove",
            |keys, source| source.draw(choice(keys.live.iter().cloned())),
            |keys, key| _ = keys.live.remove(&key),
            |arena, key| arena.remove(key.get()),
        )
        .when(|keys| !keys.live.is_empty())
        .command(
            "contains",
            |keys, source| source.draw(choice(keys.all.iter().cloned())),
            |keys, key| keys.live.contains(&key),
            |arena, key| arena.contains(key.get()),
        )
        .when(|keys| !keys.all.is_empty())
}

/// Prints on how many seeds the property fails. The long runs are left out if the default runs find the bug every time.
fn row<T: Debug, R: Outcome>(name: &str, generator: impl Generator<Value = T>, property: impl Fn(T) -> R) {
    let found = |runner: Runner| {
        let failures = (1..=SEEDS).filter_map(|seed| runner.seed(seed).shrinks(0).run(&generator, &property).err());
        failures.filter(|failure| failure.counterexample().is_some()).count() as u64
    };
    let by_default = found(Runner::new());
    let in_long_runs = if by_default == SEEDS { SEEDS } else { found(Runner::new().cases(100_000)) };
    println!("| {name} | {by_default} | {in_long_runs} |");
}
