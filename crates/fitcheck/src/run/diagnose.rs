//! From a failing case to the smallest that fails in the same way.

use super::case::{Cases, Fault, Stop};
use crate::choice::{Fence, Record};
use crate::shrink::{Reaction, Trial, shrink};

/// An error is known by this many of its first words.
const TELLING_WORDS: usize = 8;

pub struct Diagnosis {
    pub choices: Vec<i128>,
    pub input: String,
    pub fault: Fault,
    /// How often the property ran while shrinking.
    pub runs: u64,
    /// Shrinking stopped at its budget.
    pub is_cut_short: bool,
    pub is_flaky: bool,
}

pub fn diagnose(cases: &mut Cases, choices: Vec<i128>, fault: Fault, budget: Option<u64>) -> Diagnosis {
    let input = describe(cases, &choices);
    let mut diagnosis = Diagnosis::unshrunk(choices, input, fault);
    if budget == Some(0) || !diagnosis.repeats(cases) {
        return diagnosis;
    }
    let record = std::mem::take(&mut cases.source.record);
    let mut trial = SameFault { cases, fault: diagnosis.fault, input: diagnosis.input };
    let shrunk = shrink(record, &mut trial, budget);
    let (fault, input) = (trial.fault, describe(cases, &shrunk.choices));
    Diagnosis {
        choices: shrunk.choices,
        input,
        fault,
        runs: shrunk.runs,
        is_cut_short: shrunk.is_cut_short,
        is_flaky: false,
    }
}

fn describe(cases: &mut Cases, choices: &[i128]) -> String {
    match cases.generate_from(choices) {
        Ok(()) => cases.subject.describe(),
        Err(_) => "(the generator gave no value the second time)".to_owned(),
    }
}

impl Diagnosis {
    pub fn unshrunk(choices: Vec<i128>, input: String, fault: Fault) -> Self {
        Self { choices, input, fault, runs: 0, is_cut_short: false, is_flaky: false }
    }

    /// Runs the case once more, unless it has failed to repeat already.
    pub fn repeats(&mut self, cases: &mut Cases) -> bool {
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

struct SameFault<'a, 'b> {
    cases: &'a mut Cases<'b>,
    fault: Fault,
    /// Only kept up for an error.
    input: String,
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
                (self.fault, self.input) = (fault, input);
                Reaction::Fails
            }
            Err(Stop::Discard(_)) => Reaction::Unfit,
            _ => Reaction::Passes,
        }
    }
}

fn is_same((a, a_input): (&Fault, &str), (b, b_input): (&Fault, &str)) -> bool {
    match (a, b) {
        (Fault::Panic { place, identity, .. }, Fault::Panic { place: other_place, identity: other, .. }) => {
            place == other_place && identity == other
        }
        (Fault::False, Fault::False) | (Fault::Hang(_), Fault::Hang(_)) => true,
        (Fault::Crash(a), Fault::Crash(b)) => a == b,
        (Fault::Error(a), Fault::Error(b)) => {
            let inputs = [a_input, b_input].map(|input| input.split_once(" = ").map_or(input, |it| it.1));
            wording(a, inputs).eq(wording(b, inputs))
        }
        _ => false,
    }
}

/// An error has no place, so its words stand for one: those that are not part of a value.
fn wording<'a>(error: &'a str, inputs: [&'a str; 2]) -> impl Iterator<Item = &'a str> {
    let words = |text: &'a str| text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let head = error.split(['[', '\\']).next().unwrap_or_default();
    let is_own = move |word: &&str| {
        word.starts_with(char::is_alphabetic) && !inputs.iter().any(|input| words(input).any(|it| it == *word))
    };
    words(head).filter(is_own).take(TELLING_WORDS)
}
