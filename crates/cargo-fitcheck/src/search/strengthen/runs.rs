//! Runs one generated test in the sandbox, and reads what it has observed.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use anyhow::Result;
use fitcheck_judge::TestResult;
use fitcheck_runtime::wire;
use fitcheck_sandbox::Limits;
use fitcheck_sandbox::files::remove_all;
use fixedbitset::FixedBitSet;

use crate::build::Program;
use crate::measure::harness::{Arming, Run, TestFilter, Worker};
use crate::measure::trace::Trace;

/// Each limit is this multiple of what the user's test needs, plus a floor. The limits are tight, so that a bad input costs little.
const MULTIPLE: u32 = 5;
const STEP_FLOOR: u64 = 200_000;
const TIME_FLOOR: Duration = Duration::from_millis(300);
const BYTE_FLOOR: u64 = 128 << 20;

/// One run of a generated test.
#[derive(Clone, Copy)]
pub struct CopyRun<'a> {
    pub program: &'a Program,
    pub name: &'a str,
    /// The trace of the test that was copied, which gives the limits and the rights.
    pub trace: &'a Trace,
    pub arming: Arming,
    /// The seed of the random bytes, and so of the order of hash maps.
    pub seed: u64,
    /// The numbers of some literals, each with the value that it is to have.
    pub literals: &'a [(usize, String)],
}

/// What one view showed.
#[derive(Clone, PartialEq, Eq)]
pub struct Sight {
    /// One of the letters of the [`wire`].
    letter: char,
    pub has_eq: bool,
    pub type_name: String,
    text: String,
}

impl Sight {
    /// The value's `Debug` text, if the view had exactly one value that can be shown.
    pub fn text(&self) -> Option<&str> {
        (self.letter == wire::SHOWN).then_some(&self.text)
    }

    pub fn has_debug(&self) -> bool {
        self.letter != wire::UNSHOWN
    }
}

pub struct Seen {
    pub result: TestResult,
    /// By the numbers of the views.
    pub sights: BTreeMap<usize, Sight>,
    /// The sites that a traced run reached.
    pub reached: FixedBitSet,
    /// The run tried nothing that the sandbox refused, used no more shared things than its test, and did not ask for the date.
    pub is_harmless: bool,
}

impl CopyRun<'_> {
    pub fn run(self, worker: &mut Worker) -> Result<Seen> {
        let folder = worker.output_folder();
        fs::create_dir_all(&folder)?;
        let line = |(number, value): &(usize, String)| {
            let codes: Vec<String> = value.chars().map(|letter| u32::from(letter).to_string()).collect();
            format!("{number}\t{}\n", codes.join(" "))
        };
        // A mutant may have left a link there, so the files are removed and not written over.
        for name in [wire::VARIATION_FILE, wire::OBSERVATIONS_FILE] {
            remove_all(&folder.join(name))?;
        }
        fs::write(folder.join(wire::VARIATION_FILE), self.literals.iter().map(line).collect::<String>())?;

        let mut program = self.program.clone();
        program.invocation.env.insert(wire::OBSERVER_FOLDER.to_owned(), folder.display().to_string());
        // An error's text can hold a backtrace. Two seeds try both settings, so that no assertion depends on the user's.
        if let 1 | 2 = self.seed {
            program.invocation.env.insert("RUST_BACKTRACE".to_owned(), (self.seed % 2).to_string());
        }
        let (names, usage) = ([self.name], self.trace.usage);
        let limits = Limits {
            cpu: usage.cpu * MULTIPLE + TIME_FLOOR,
            idle: usage.wall * MULTIPLE + TIME_FLOOR,
            memory_bytes: usage.memory_bytes * u64::from(MULTIPLE) + BYTE_FLOOR,
            written_bytes: usage.written_bytes * u64::from(MULTIPLE) + BYTE_FLOOR,
            stops_at_standstill: true,
        };
        let output = worker.run(&Run {
            arming: self.arming,
            seed: self.seed,
            step_limit: self.trace.steps * u64::from(MULTIPLE) + STEP_FLOOR,
            limits,
            ..Trace::run_like(&[self.trace], &program, TestFilter::Named(&names))
        })?;

        let effects = &output.outcome.effects;
        let is_refused =
            |effects: &fitcheck_sandbox::Effects| !effects.refused.is_empty() || !effects.refused_servers.is_empty();
        // The sandbox undoes a write to the workspace, but the user will run the test without it.
        let shares_more = effects.used_shared && !self.trace.effects.used_shared
            || effects.bound_fixed_address && !self.trace.effects.bound_fixed_address;
        let has_strayed = is_refused(effects) || effects.used_server || effects.used_network || shares_more;
        // A test that the program lacks would seem to pass.
        let has_run = output.result != TestResult::Passed || output.passes(&names) == [true];
        let observations = fs::read_to_string(folder.join(wire::OBSERVATIONS_FILE)).unwrap_or_default();
        Ok(Seen {
            result: output.result,
            sights: observations.lines().filter_map(read_sight).collect(),
            reached: if matches!(self.arming, Arming::Trace) { worker.reached() } else { FixedBitSet::new() },
            is_harmless: has_run && !has_strayed && !output.probe.reads_date,
        })
    }
}

fn read_sight(line: &str) -> Option<(usize, Sight)> {
    let [view, letter, has_eq, type_name, text] = line.splitn(5, '\t').collect::<Vec<_>>()[..] else { return None };
    let letter = letter.chars().next()?;
    Some((view.parse().ok()?, Sight { letter, has_eq: has_eq == "1", type_name: type_name.into(), text: text.into() }))
}

impl Seen {
    pub fn passed(&self) -> bool {
        self.result == TestResult::Passed && self.is_harmless
    }

    /// Marks the values as unusable that another run without any mutant has seen otherwise.
    pub fn without_what_differs_from(mut self, again: &Self) -> Self {
        for (view, sight) in &mut self.sights {
            if again.sights.get(view) != Some(sight) {
                sight.letter = wire::UNUSABLE;
            }
        }
        self
    }

    /// Whether an assertion on the view's value in this run would fail in the `mutated` run.
    pub fn differs_from(&self, mutated: &Self, view: usize) -> bool {
        match (self.sights.get(&view).filter(|sight| sight.text().is_some()), mutated.sights.get(&view)) {
            (None, _) => false,
            (Some(original), Some(other)) => original != other,
            (Some(_), None) => mutated.result == TestResult::Failed,
        }
    }
}
