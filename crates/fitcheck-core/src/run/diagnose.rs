//! Shrinks a failing case to the smallest case that fails in the same way.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::case::{CaseRunner, Fault, Stop};
use super::flaky::Rate;
use super::same::is_same;
use super::saved::characters;
use crate::choice::{Fence, Kind, Record};
use crate::shrink::{Reaction, Trial, shrink};

/// The most times that shrinking starts, if it keeps ending on a case that is slow but does not hang.
const MOST_ROUNDS: usize = 4;
/// A shrunk case must fail this often in a row to count as steady. A slow case gets only the runs that fit in the time.
const CONFIRMATIONS: usize = 4;
const CONFIRMATION_TIME: Duration = Duration::from_millis(20);

/// A failing case, after any shrinking.
pub struct Diagnosis {
    pub choices: Vec<i128>,
    pub input: String,
    pub fault: Fault,
    /// How many inputs were tested while shrinking. For a flaky failure, each may have run many times.
    pub runs: u64,
    /// Whether shrinking stopped at its budget.
    pub is_cut_short: bool,
    /// How often the case fails, if it has both failed and passed.
    pub flaky: Option<Rate>,
    /// The parts of `input` that do not matter, as ranges of its bytes.
    pub free_parts: Vec<Range<usize>>,
}

/// Checks that a failure repeats, and shrinks it. `budget` limits how often the property runs while shrinking.
///
/// If the failure comes only now and then, each proposal is run until it fails or has had a fair number of tries.
pub fn diagnose(cases: &mut CaseRunner, choices: Vec<i128>, fault: Fault, budget: Option<u64>) -> Diagnosis {
    let input = cases.describe(&choices);
    let mut diagnosis = Diagnosis::unshrunk(choices, input, fault);
    if budget == Some(0) {
        return diagnosis;
    }
    if diagnosis.repeats(cases) {
        let original = Diagnosis::unshrunk(diagnosis.choices.clone(), diagnosis.input.clone(), diagnosis.fault.clone());
        shrink_steady(cases, &mut diagnosis, budget);
        // Another library's shrinker may depend on a hash order, and then its steps do not give the same input twice.
        let is_foreign = cases.record_of(&original.choices).choices.iter().any(|choice| choice.kind == Kind::Seed);
        let mut inputs = (0..2 * CONFIRMATIONS).map(|_| characters(&cases.describe(&diagnosis.choices)));
        let first = inputs.next();
        if is_foreign && (diagnosis.flaky.is_some() || inputs.any(|input| Some(input) != first)) {
            return original;
        }
    }
    if let Some(tries) = diagnosis.flaky.and_then(Rate::fair_tries) {
        shrink_once(cases, &mut diagnosis, budget, tries);
        // The shrunk case has failed at least once, so it keeps the original's rate if it is too rare to be measured.
        let rate = Rate::measure(cases, &diagnosis.choices);
        diagnosis.flaky = Some(rate).filter(|rate| rate.failures > 0).or(diagnosis.flaky);
    }
    diagnosis
}

/// Shrinks a failure that has repeated, and checks that the result is steady too.
fn shrink_steady(cases: &mut CaseRunner, diagnosis: &mut Diagnosis, budget: Option<u64>) {
    for _ in 0..MOST_ROUNDS {
        let mut hangs = shrink_once(cases, diagnosis, budget, 1);
        if hangs.is_empty() {
            let started = Instant::now();
            for _ in (0..CONFIRMATIONS).take_while(|_| started.elapsed() < CONFIRMATION_TIME) {
                diagnosis.repeats(cases);
            }
        }
        if hangs.len() < 2 || really_hangs(cases, &diagnosis.choices) {
            break;
        }
        // The result was only slow. Go back to the last case that really hangs, and shrink again. The time limit is
        // now longer, because it follows the slowest case that ended.
        hangs.pop();
        let real = (1..hangs.len()).rfind(|&index| really_hangs(cases, &hangs[index])).unwrap_or(0);
        diagnosis.choices = hangs.swap_remove(real);
        diagnosis.input = cases.describe(&diagnosis.choices);
        if diagnosis.is_cut_short || !diagnosis.repeats(cases) {
            break;
        }
    }
}

/// Shrinks the case, running each proposal up to `tries` times. If the fault is a hang, returns every case that seemed to
/// hang, from the original to the result.
fn shrink_once(cases: &mut CaseRunner, diagnosis: &mut Diagnosis, budget: Option<u64>, tries: u32) -> Vec<Vec<i128>> {
    let record = cases.record_of(&diagnosis.choices);
    let hangs = if matches!(diagnosis.fault, Fault::Hang(_)) { vec![diagnosis.choices.clone()] } else { Vec::new() };
    let mut trial = SameFault { cases, fault: diagnosis.fault.clone(), input: diagnosis.input.clone(), hangs, tries };
    let shrunk = shrink(record, &mut trial, budget.map(|runs| runs.saturating_sub(diagnosis.runs)));
    let SameFault { fault, hangs, .. } = trial;
    diagnosis.input = cases.describe(&shrunk.choices);
    diagnosis.choices = shrunk.choices;
    diagnosis.fault = fault;
    diagnosis.runs += shrunk.runs;
    diagnosis.is_cut_short = shrunk.is_cut_short;
    hangs
}

fn really_hangs(cases: &mut CaseRunner, choices: &[i128]) -> bool {
    cases.subject.allow_full_time();
    matches!(cases.fault_of(choices), Some(Fault::Hang(_)))
}

impl Diagnosis {
    pub fn unshrunk(choices: Vec<i128>, input: String, fault: Fault) -> Self {
        Self { choices, input, fault, runs: 0, is_cut_short: false, flaky: None, free_parts: Vec::new() }
    }

    /// Runs the case again, and returns whether it still fails. A case that is known to be flaky is not run.
    pub fn repeats(&mut self, cases: &mut CaseRunner) -> bool {
        if self.flaky.is_none() {
            match cases.fault_of(&self.choices) {
                Some(fault) => self.fault = fault,
                None => self.flaky = Some(Rate::measure(cases, &self.choices)),
            }
            // A generated function shows the calls that it has had.
            self.input = cases.describe(&self.choices);
        }
        self.flaky.is_none()
    }

    /// Returns how often the case must run to be nearly sure to fail, or `None` if it has never failed again.
    pub fn tries(&self) -> Option<u32> {
        self.flaky.map_or(Some(1), Rate::fair_tries)
    }
}

/// The shrinker's view of a property, in which only the original kind of fault counts as a failure.
struct SameFault<'a, 'b> {
    cases: &'a mut CaseRunner<'b>,
    fault: Fault,
    /// The description of the best input so far. It is kept up to date only for a `Fault::Error`, whose comparison
    /// needs it.
    input: String,
    hangs: Vec<Vec<i128>>,
    /// How often a proposal is run before it counts as passing.
    tries: u32,
}

impl Trial for SameFault<'_, '_> {
    fn generate(&mut self, script: &[i128], fence: Option<Fence>, limit: usize) -> bool {
        self.cases.source.start_script(script, fence, limit);
        self.cases.generate().is_ok()
    }

    fn case(&mut self) -> (&[i128], &Record) {
        (self.cases.source.choices(), &self.cases.source.record)
    }

    fn take_record(&mut self) -> Record {
        std::mem::take(&mut self.cases.source.record)
    }

    fn test(&mut self) -> Reaction {
        let input = if matches!(self.fault, Fault::Error(_)) { self.cases.subject.describe() } else { String::new() };
        let mut result = self.cases.test();
        let mut tried = 1;
        while result.is_ok() && tried < self.tries {
            let choices = self.cases.source.choices().to_vec();
            result = self.cases.generate_from(&choices).and_then(|()| self.cases.test());
            tried += 1;
        }
        match result {
            Err(Stop::Fault(fault)) if is_same((&self.fault, &self.input), (&fault, &input)) => {
                if matches!(fault, Fault::Hang(_)) {
                    self.hangs.push(self.cases.source.choices().into());
                }
                // A smaller case often fails less often, and then the later proposals need more tries.
                if tried > 1 {
                    self.tries = self.tries.max(Rate { failures: 1, runs: tried }.fair_tries().unwrap_or(1) / 2);
                }
                self.fault = fault;
                self.input = input;
                Reaction::Fails
            }
            Err(Stop::Discard(_)) => Reaction::Unfit,
            _ => Reaction::Passes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::case::Subject;
    use super::*;
    use crate::Source;

    /// A property that hangs for inputs from 100 on. Until it is allowed its full time, a case that is slower than
    /// all earlier ones seems to hang too.
    struct Sleeper {
        time_of: fn(i128) -> i128,
        input: i128,
        slowest: i128,
        is_patient: bool,
    }

    impl Subject for Sleeper {
        fn generate(&mut self, source: &mut Source) {
            self.input = source.integer(0, 1000);
        }

        fn describe(&self) -> String {
            self.input.to_string()
        }

        fn test(&mut self) -> Result<(), Fault> {
            let time = (self.time_of)(self.input);
            if self.input >= 100 || time > self.slowest && !self.is_patient {
                self.is_patient = false;
                return Err(Fault::Hang(Duration::ZERO));
            }
            self.slowest = self.slowest.max(time);
            Ok(())
        }

        fn allow_full_time(&mut self) {
            self.is_patient = true;
        }
    }

    fn shrunk_hang(time_of: fn(i128) -> i128, budget: Option<u64>) -> Diagnosis {
        let mut sleeper = Sleeper { time_of, input: 0, slowest: 0, is_patient: false };
        diagnose(&mut CaseRunner::new(&mut sleeper, Source::new(0)), vec![900], Fault::Hang(Duration::ZERO), budget)
    }

    #[test]
    fn a_hang_shrinks_to_the_least_real_one() {
        let times: [fn(i128) -> i128; 3] = [|_| 0, |x| (x > 2).into(), |x| x.min(2)];
        for time_of in times {
            let Diagnosis { choices, input, flaky, is_cut_short, .. } = shrunk_hang(time_of, None);
            assert_eq!((choices, input.as_str(), flaky.is_some(), is_cut_short), (vec![100], "100", false, false));
        }
    }

    #[test]
    fn the_result_is_a_real_hang_even_when_rounds_or_runs_give_out() {
        for budget in (1..60).map(Some).chain([None]) {
            let Diagnosis { choices, input, runs, flaky, .. } = shrunk_hang(|x| x, budget);
            assert!(choices[0] >= 100 && input == choices[0].to_string() && flaky.is_none(), "{budget:?}: {input}");
            assert!(budget.is_none_or(|budget| runs <= budget));
        }
    }
}
