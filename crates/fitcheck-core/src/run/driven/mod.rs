//! Runs a property for `cargo fitcheck fuzz` and its like, which say what cases to run and read what came of them.

mod coverage;
mod fuzzer;
pub mod protocol;
mod recorder;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::case::{CaseRunner, Stop};
use super::search::{Driver, Extras, Found, SearchFailure, search};
use super::settings::Settings;
use super::{Summary, labels};
use crate::choice::{EnumerationLimit, Enumerator, LONGEST_OVERRUN, LongCollection};
use coverage::Coverage;
use fuzzer::Fuzzer;
use protocol::{Answer, Request, Task};
pub use recorder::Recorder;

/// How many random cases follow the smallest ones in a survey.
const RANDOM_IN_SURVEY: usize = 300;

/// Whether a property is being driven. One that is nested in its cases runs as usual.
static IS_DRIVING: AtomicBool = AtomicBool::new(false);

/// One property's part in a request.
pub struct Driven {
    folder: PathBuf,
    task: Task,
    /// The choices of the request's cases for this property.
    scripts: Vec<Vec<i128>>,
    pub recorder: Option<Recorder>,
    pub answer: Answer,
}

impl Driven {
    /// Returns the request for the property with this key, if the command has sent one.
    pub fn requested(key: String) -> Option<Self> {
        // The command looks for this text in the program, so the optimiser must leave it whole.
        let variable = std::hint::black_box(protocol::VARIABLE);
        let folder = PathBuf::from(std::env::var_os(variable).filter(|_| !IS_DRIVING.load(Relaxed))?);
        let Request { task, cases } = Request::receive(&folder)?;
        let scripts = cases.into_iter().filter(|case| case.0 == key).map(|case| case.1).collect();
        let marker = folder.join(format!("{}{key}", protocol::UNFINISHED));
        let marker = File::options().read(true).write(true).create(true).truncate(true).open(marker).ok()?;
        let recorder = if matches!(task, Task::Search { .. }) { Recorder::of(&marker) } else { None };
        IS_DRIVING.store(true, Relaxed);
        Some(Self { folder, task, scripts, recorder, answer: Answer { key, ..Answer::default() } })
    }

    /// Changes the property's own settings to those that the task needs.
    pub fn adjust(&self, settings: &mut Settings, has_own_size: bool) {
        settings.isolate = self.task == Task::Isolate && !self.scripts.is_empty();
        settings.failures = 1;
        settings.shrinks = if self.shrinks() { None } else { Some(0) };
        if let Task::Search { seed, time, size_factor } = self.task {
            *settings = Settings {
                seed,
                time: Some(time),
                cases: u64::MAX,
                discard_ratio: u64::MAX,
                exhaustive: None,
                ..*settings
            };
            settings.size *= if has_own_size { 1 } else { size_factor };
        }
    }

    /// Returns whether the task reports its failures in full, and so must learn of crashes and hangs too.
    pub fn shrinks(&self) -> bool {
        matches!(self.task, Task::Search { .. } | Task::Isolate)
    }

    /// Does the task. Returns the case that failed, if one did.
    pub fn run(&mut self, cases: &mut CaseRunner, settings: &Settings) -> Result<Option<Found>, String> {
        cases.source.random.largest_size = settings.size;
        match self.task {
            Task::Replay | Task::Isolate => Ok(replay(cases, &self.scripts, |_| {})),
            Task::Search { .. } => self.search(cases, settings),
            Task::Survey(smallest) => {
                self.survey(cases, smallest).map_err(|error| format!("cannot write its log: {error}"))
            }
        }
    }

    /// Sends the answer.
    pub fn finish(self) {
        IS_DRIVING.store(false, Relaxed);
        // If this fails, the command sees that no answer has come.
        let _ = self.answer.send(&self.folder);
    }

    fn search(&mut self, cases: &mut CaseRunner, settings: &Settings) -> Result<Option<Found>, String> {
        let mut fuzzer = Coverage::of_program().map(|coverage| Fuzzer::new(coverage, settings.seed));
        fuzzer.iter_mut().for_each(Fuzzer::reset);
        let found =
            replay(cases, &self.scripts, |choices| fuzzer.iter_mut().for_each(|fuzzer| _ = fuzzer.keep(choices)));
        if found.is_some() {
            return Ok(found);
        }
        let known = fuzzer.as_ref().map_or(0, |fuzzer| fuzzer.features);
        let mut summary = Summary::default();
        let driver = fuzzer.as_mut().map(|fuzzer| fuzzer as &mut dyn Driver);
        let result = search(cases, settings, &mut summary, Extras { driver, tyche: None });
        self.answer.cases = summary.cases() + summary.discarded();
        self.answer.is_proved = result.is_ok() && summary.is_proved();
        self.answer.passed = summary.cases();
        if let Some(fuzzer) = fuzzer {
            (self.answer.features, self.answer.new_features) = (fuzzer.features, fuzzer.features - known);
            self.answer.corpus = fuzzer.corpus();
        }
        match result {
            Err(SearchFailure::Faults(found)) => Ok(found.into_iter().next()),
            Err(SearchFailure::GeneratorFault { fault, .. }) => Err(format!("has a generator that {fault}")),
            Err(SearchFailure::Other(report)) => Err(report),
            // The shares of labels and of discards mean nothing in one turn of a guided search.
            Ok(()) | Err(SearchFailure::Shortfall(_)) => Ok(None),
        }
    }

    /// Runs the smallest cases and some random ones. After each, it writes the case to the log.
    fn survey(&mut self, cases: &mut CaseRunner, smallest: u64) -> std::io::Result<Option<Found>> {
        let mut log = File::options().append(true).create(true).open(self.folder.join(protocol::LOG))?;
        // An empty line shows that what came before it belongs to no case.
        log.write_all(b"\n")?;
        let mut enumerator = Enumerator::new(EnumerationLimit::None);
        let mut next = Some(Vec::new());
        let mut random_sizes = (0..RANDOM_IN_SURVEY).map(|number| 1 + number % 20);
        loop {
            let script = next.take().filter(|_| self.answer.cases < smallest);
            let generated = match (&script, self.answer.cases >= smallest) {
                (Some(script), _) => cases.generate_from(script),
                (None, false) => return Ok(None),
                (None, true) => {
                    let Some(size) = random_sizes.next() else { return Ok(None) };
                    cases.source.start_random(size, LongCollection::Forbidden);
                    cases.generate()
                }
            };
            let result = generated.and_then(|()| cases.test());
            labels::take_marks();
            self.answer.cases += 1;
            let case = (self.answer.key.clone(), cases.source.choices().to_vec());
            log.write_all(format!("{}\n", protocol::case_to_text(&case)).as_bytes())?;
            if let Err(Stop::Fault(fault)) = result {
                return Ok(Some(Found {
                    input: cases.describe(&case.1),
                    choices: case.1,
                    fault,
                    case: self.answer.cases,
                }));
            }
            next = script.and_then(|_| enumerator.advance(&cases.source.record.choices));
        }
    }
}

/// Runs each script until one fails, and tells `observe` the choices of each that does not.
fn replay(cases: &mut CaseRunner, scripts: &[Vec<i128>], mut observe: impl FnMut(&[i128])) -> Option<Found> {
    for (case, script) in (1..).zip(scripts) {
        cases.source.start_replay(script, script.len() + LONGEST_OVERRUN);
        let result = cases.generate().and_then(|()| cases.test());
        labels::take_marks();
        // A panic in the generator counts too, because the generator may call the code under test.
        if let Err(Stop::Fault(fault) | Stop::GeneratorFault(fault)) = result {
            return Some(Found { choices: script.clone(), input: String::new(), fault, case });
        }
        observe(cases.source.choices());
    }
    None
}
