//! Shrinks a failing case to the smallest case that fails in the same way.

use super::case::{CaseRunner, Fault, Stop};
use crate::choice::{Fence, Record};
use crate::shrink::{Reaction, Trial, shrink};

/// Two errors count as the same if this many of their first words agree.
const TELLING_WORDS: usize = 8;
/// The most times that shrinking starts, if it keeps ending on a case that is slow but does not hang.
const MOST_ROUNDS: usize = 4;

/// A failing case, after any shrinking.
pub struct Diagnosis {
    pub choices: Vec<i128>,
    pub input: String,
    pub fault: Fault,
    /// How often the property ran while shrinking.
    pub runs: u64,
    /// Whether shrinking stopped at its budget.
    pub is_cut_short: bool,
    /// Whether the case failed once, and then passed.
    pub is_flaky: bool,
}

/// Checks that a failure repeats, and shrinks it. `budget` limits how often the property runs while shrinking.
pub fn diagnose(cases: &mut CaseRunner, choices: Vec<i128>, fault: Fault, budget: Option<u64>) -> Diagnosis {
    let input = describe(cases, &choices);
    let mut diagnosis = Diagnosis::unshrunk(choices, input, fault);
    if budget == Some(0) || !diagnosis.repeats(cases) {
        return diagnosis;
    }
    for _ in 0..MOST_ROUNDS {
        let mut hangs = shrink_once(cases, &mut diagnosis, budget);
        if hangs.len() < 2 || really_hangs(cases, &diagnosis.choices) {
            break;
        }
        // The result was only slow. Go back to the last case that really hangs, and shrink again. The time limit is
        // now longer, because it follows the slowest case that ended.
        hangs.pop();
        let real = (1..hangs.len()).rfind(|&index| really_hangs(cases, &hangs[index])).unwrap_or(0);
        diagnosis.choices = hangs.swap_remove(real);
        diagnosis.input = describe(cases, &diagnosis.choices);
        if diagnosis.is_cut_short || !diagnosis.repeats(cases) {
            break;
        }
    }
    diagnosis
}

/// Shrinks the case that was last run. If the fault is a hang, returns every case that seemed to hang, from the
/// original to the result.
fn shrink_once(cases: &mut CaseRunner, diagnosis: &mut Diagnosis, budget: Option<u64>) -> Vec<Vec<i128>> {
    let record = std::mem::take(&mut cases.source.record);
    let hangs = if matches!(diagnosis.fault, Fault::Hang(_)) { vec![diagnosis.choices.clone()] } else { Vec::new() };
    let mut trial = SameFault { cases, fault: diagnosis.fault.clone(), input: diagnosis.input.clone(), hangs };
    let shrunk = shrink(record, &mut trial, budget.map(|runs| runs.saturating_sub(diagnosis.runs)));
    let SameFault { fault, hangs, .. } = trial;
    *diagnosis = Diagnosis {
        input: describe(cases, &shrunk.choices),
        choices: shrunk.choices,
        fault,
        runs: diagnosis.runs + shrunk.runs,
        is_cut_short: shrunk.is_cut_short,
        is_flaky: false,
    };
    hangs
}

fn really_hangs(cases: &mut CaseRunner, choices: &[i128]) -> bool {
    cases.subject.allow_full_time();
    matches!(cases.generate_from(choices).and_then(|()| cases.test()), Err(Stop::Fault(Fault::Hang(_))))
}

fn describe(cases: &mut CaseRunner, choices: &[i128]) -> String {
    match cases.generate_from(choices) {
        Ok(()) => cases.subject.describe(),
        Err(_) => "(the generator gave no value the second time)".to_owned(),
    }
}

impl Diagnosis {
    pub fn unshrunk(choices: Vec<i128>, input: String, fault: Fault) -> Self {
        Self { choices, input, fault, runs: 0, is_cut_short: false, is_flaky: false }
    }

    /// Runs the case again, and returns whether it still fails. A case that is known to be flaky is not run.
    pub fn repeats(&mut self, cases: &mut CaseRunner) -> bool {
        if self.is_flaky {
            return false;
        }
        match cases.generate_from(&self.choices).and_then(|()| cases.test()) {
            Err(Stop::Fault(fault)) => self.fault = fault,
            _ => self.is_flaky = true,
        }
        !self.is_flaky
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
        match self.cases.test() {
            Err(Stop::Fault(fault)) if is_same((&self.fault, &self.input), (&fault, &input)) => {
                if matches!(fault, Fault::Hang(_)) {
                    self.hangs.push(self.cases.source.choices().into());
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

/// Returns whether two faults are the same failure. Each fault comes with the description of its input.
fn is_same((a, a_input): (&Fault, &str), (b, b_input): (&Fault, &str)) -> bool {
    match (a, b) {
        (Fault::Panic { place, identity, .. }, Fault::Panic { place: other_place, identity: other, .. }) => {
            place == other_place && identity == other
        }
        (Fault::False, Fault::False) | (Fault::Hang(_), Fault::Hang(_)) => true,
        (Fault::Crash(a), Fault::Crash(b)) => a == b,
        (Fault::Error(a), Fault::Error(b)) => {
            let inputs = [a_input, b_input].map(|input| input.split_once(" = ").map_or(input, |(_, value)| value));
            wording(a, inputs).eq(wording(b, inputs))
        }
        _ => false,
    }
}

/// Returns the words that identify an error.
///
/// Unlike a panic, an error has no place in the source, so its first words identify it. Numbers and words from
/// either input are left out, because they change as the input shrinks.
fn wording<'a>(error: &'a str, inputs: [&'a str; 2]) -> impl Iterator<Item = &'a str> {
    let words = |text: &'a str| text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let head = error.split(['[', '\\']).next().unwrap_or_default();
    let is_own = move |word: &&str| {
        word.starts_with(char::is_alphabetic) && !inputs.iter().any(|input| words(input).any(|other| other == *word))
    };
    words(head).filter(is_own).take(TELLING_WORDS)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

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
            let Diagnosis { choices, input, is_flaky, is_cut_short, .. } = shrunk_hang(time_of, None);
            assert_eq!((choices, input.as_str(), is_flaky, is_cut_short), (vec![100], "100", false, false));
        }
    }

    #[test]
    fn the_result_is_a_real_hang_even_when_rounds_or_runs_give_out() {
        for budget in (1..60).map(Some).chain([None]) {
            let Diagnosis { choices, input, runs, is_flaky, .. } = shrunk_hang(|x| x, budget);
            assert!(choices[0] >= 100 && input == choices[0].to_string() && !is_flaky, "{budget:?}: {input}");
            assert!(budget.is_none_or(|budget| runs <= budget));
        }
    }

    #[test]
    fn errors_are_alike_if_their_first_own_words_are() {
        let alike =
            |a: &str, b: &str| is_same((&Fault::Error(a.into()), "x = Red"), (&Fault::Error(b.into()), "x = Blue"));
        assert!(alike("bad Red 1a", "bad Blue 2b") && alike("a b c d e f g h i", "a b c d e f g h j"));
        assert!(!alike("code a1", "code b1") && !alike("a b c d e f g h", "a b c d e f g i"));
    }
}
