//! Runs a property as a test: first its examples and saved failures, then the search, and last the report.

use std::fmt::Debug;
use std::io::Write;
use std::panic::resume_unwind;

use super::alarm::{Alarm, AlarmMessages};
use super::case::{CaseRunner, Fault, LocalSubject, Stop, Subject, guarded};
use super::diagnose::{Diagnosis, diagnose};
use super::isolate::{self, Isolated, ProcessRole};
use super::labels::OuterLabels;
use super::panics::{self, PanicOutput};
use super::search::{SearchFailure, search};
use super::settings::{PartialSettings, Settings, variable};
use super::test_id::TestId;
use super::{Outcome, Runner, Summary, saved, token};
use crate::{Generator, Source, package};

/// If a replay token would be longer than this, the report gives the seed instead, which is easier to paste.
const LONGEST_TOKEN: usize = 4000;

/// A property's arguments, each with its name.
pub struct Named<'a>(pub &'a [(&'a str, &'a dyn Debug)]);

impl Named<'_> {
    /// Returns a line of `name = value` for each argument.
    pub fn lines(&self) -> String {
        self.0.iter().map(|(name, value)| format!("{name} = {value:?}")).collect::<Vec<_>>().join("\n")
    }
}

/// One `#[example]`.
pub struct Example(Box<ExampleTest>);

/// A function that writes the description of an example's input to its argument, and then runs the property. The
/// description comes first, so that it is there even if the property panics.
type ExampleTest = dyn FnOnce(&mut String) -> Result<(), Fault>;

impl Example {
    /// Wraps an example's test, hiding the type that the property returns.
    pub fn new<R: Outcome>(test: impl FnOnce(&mut String) -> R + 'static) -> Self {
        Self(Box::new(|input| test(input).judge()))
    }
}

/// Runs a property as a test. The code that `#[property]` generates calls this.
#[track_caller]
pub fn run_property<G: Generator, R: Outcome>(
    runner: Runner,
    function: &str,
    examples: Vec<Example>,
    generator: G,
    describe: fn(&G::Value) -> String,
    property: impl FnMut(G::Value) -> R,
) {
    run_test(
        runner.0,
        &TestId::next(function, std::any::type_name::<G::Value>()),
        &mut LocalSubject { generator, property, describe, value: None },
        examples,
    );
}

/// Runs a property. If it fails, prints the report and unwinds, so that the test fails.
pub fn run_test(requested: PartialSettings, id: &TestId, subject: &mut dyn Subject, examples: Vec<Example>) {
    let role = isolate::role(id);
    if role == ProcessRole::Skip {
        return;
    } else if role == ProcessRole::Serve {
        let _quiet = PanicOutput::muted();
        isolate::serve(&mut CaseRunner::new(subject, Source::new(0)));
    }
    if let Err(report) = settings_for(requested, role).and_then(|settings| run_watched(settings, id, subject, examples))
    {
        let report = format!("property `{}` {report}", id.name);
        eprintln!("\n{report}\n");
        // `panic!` would print a place and a backtrace inside fitcheck, which would only distract the user.
        resume_unwind(Box::new(report));
    }
}

fn settings_for(requested: PartialSettings, role: ProcessRole) -> Result<Settings, String> {
    let environment = PartialSettings::of_environment().map_err(|error| format!("cannot run: {error}"))?;
    let mut settings = environment.or(requested).with_defaults();
    if package::is_being_mutated() {
        // A mutant only needs to be caught, so shrinking would be wasted.
        settings.shrinks = Some(0);
    }
    settings.isolate &= role == ProcessRole::Parent;
    Ok(settings)
}

/// Runs the test while watching for crashes and hangs, either from a parent process or with an alarm.
fn run_watched(
    settings: Settings,
    id: &TestId,
    subject: &mut dyn Subject,
    examples: Vec<Example>,
) -> Result<(), String> {
    let _guards = (PanicOutput::muted(), OuterLabels::set_aside());
    let run = |subject: &mut dyn Subject, alarm: Option<&Alarm>| {
        let mut test = Test { id, settings, cases: CaseRunner { subject, source: Source::new(settings.seed), alarm } };
        let result = TestId::keeping_numbers(|| test.run(examples));
        print!("{}", panics::take_swallowed());
        result
    };
    if package::is_being_mutated() {
        // `cargo fitcheck` watches for crashes and hangs itself.
        run(subject, None)
    } else if settings.isolate {
        run(&mut Isolated::start(subject, id, settings.timeout)?, None)
    } else {
        Alarm::armed(alarm_messages(id, &settings), settings.timeout, |alarm| run(subject, Some(alarm)))
    }
}

fn alarm_messages(id: &TestId, settings: &Settings) -> AlarmMessages {
    let line = |event: &str| {
        format!(
            "\nproperty `{}` {event}; with `isolate` it would be shrunk\nreplay: FITCHECK_REPLAY={}:",
            id.name,
            id.key()
        )
    };
    let on_delay = line(&format!("has spent {:?} on one case", settings.timeout));
    let on_other_abort = line("was in this case when another thread aborted the process");
    AlarmMessages {
        on_abort: line("aborted the process"),
        on_other_abort,
        on_delay,
        after: format!(" {}\n\n", id.command()),
    }
}

struct Test<'a> {
    id: &'a TestId,
    settings: Settings,
    cases: CaseRunner<'a>,
}

impl Test<'_> {
    /// Runs the whole test. An error is the text that follows the property's name in the report.
    fn run(&mut self, examples: Vec<Example>) -> Result<(), String> {
        if let Some(choices) = self.replay_request()? {
            return self.replay(choices);
        }
        for example in examples {
            try_example(example)?;
        }
        self.try_saved()?;
        let mut summary = Summary { seed: self.settings.seed, ..Summary::default() };
        match search(&mut self.cases, &self.settings, &mut summary) {
            Ok(()) if summary.is_worth_showing() => self.note(&summary.to_string()),
            Ok(()) => {}
            Err(SearchFailure::Other(report)) => return Err(format!("{report}\n\nrerun: {}", self.seed_line())),
            Err(SearchFailure::GeneratorFault { choices, fault }) => {
                return Err(format!("has a generator that {fault}\n\nreplay: {}", self.replay_line(&choices)));
            }
            Err(SearchFailure::Fault { choices, fault }) => {
                let diagnosis = diagnose(&mut self.cases, choices, fault, self.settings.shrinks);
                return Err(self.conclude(diagnosis, &format!("on case {}", summary.cases + 1)));
            }
        }
        Ok(())
    }

    /// Prints a note that shows even if the test passes. The test harness would hide the output of `eprintln!`, but
    /// it does not capture a direct write to stderr.
    fn note(&self, text: &str) {
        let _ = std::io::stderr().write_all(format!("property `{}` {text}\n", self.id.name).as_bytes());
    }

    /// Returns the choices in `FITCHECK_REPLAY`, if that variable is set and names this property.
    fn replay_request(&self) -> Result<Option<Vec<i128>>, String> {
        let Some(text) = variable("REPLAY") else { return Ok(None) };
        let parts = text.split_once(':').and_then(|(key, choices)| Some((key, token::decode(choices)?)));
        let (key, choices) = parts
            .ok_or_else(|| format!("cannot run: FITCHECK_REPLAY must be copied from a failure, but is {text:?}"))?;
        Ok(Some(choices).filter(|_| key == self.id.key()))
    }

    fn replay(&mut self, choices: Vec<i128>) -> Result<(), String> {
        // The panic is printed as usual, so that `RUST_BACKTRACE` works.
        let _loud = PanicOutput::printed();
        match self.cases.generate_from(&choices) {
            Err(Stop::GeneratorFault(fault)) => return Err(format!("has a generator that {fault}")),
            Ok(()) if self.cases.source.choices() == choices => {}
            _ => return Err("cannot be replayed: FITCHECK_REPLAY no longer fits its generator".to_owned()),
        }
        let input = self.cases.subject.describe();
        if let Err(Stop::Fault(fault)) = self.cases.test() {
            return Err(fault
                .misuse()
                .unwrap_or_else(|| Diagnosis::unshrunk(choices, input, fault).report("on the replayed case")));
        }
        self.note(&format!("no longer fails on the replayed case: {}", input.replace('\n', ", ")));
        Ok(())
    }

    fn try_saved(&mut self) -> Result<(), String> {
        let Some(dir) = package::dir() else { return Ok(()) };
        let path = self.id.saved_path();
        let saved = saved::load(&dir.join(&path));
        for complaint in &saved.complaints {
            self.note(&format!("has a fault in {}: {complaint}", path.display()));
        }
        for entry in saved.entries {
            let fits = self.cases.generate_from(&entry.choices).is_ok() && self.cases.source.choices() == entry.choices;
            if !(self.id.shares_saved_failures() || fits && entry.shows(&self.cases.subject.describe())) {
                let place = format!("{}:{}", path.display(), entry.line);
                let input = entry.input.replace('\n', ", ");
                self.note(&format!("has a saved failure that no longer fits its generator, at {place}; make `{input}` an example, or delete it"));
            }
            // The choices may now give another input than the saved one. That is still a valid input, so it is
            // tested.
            if fits && let Err(Stop::Fault(fault)) = self.cases.test() {
                if let Some(report) = fault.misuse() {
                    return Err(report);
                }
                let diagnosis = diagnose(&mut self.cases, entry.choices, fault, self.settings.shrinks);
                return Err(self.conclude(diagnosis, "on a saved case"));
            }
        }
        Ok(())
    }

    /// Runs the smallest failing case a last time, saves it, and returns the report.
    fn conclude(&mut self, mut diagnosis: Diagnosis, origin: &str) -> String {
        if package::is_being_mutated() {
            return diagnosis.report(origin);
        }
        if !diagnosis.is_flaky {
            self.final_run(&mut diagnosis);
        }
        let mut report = format!("{}\n\nreplay: {}", diagnosis.report(origin), self.replay_line(&diagnosis.choices));
        if let Some(dir) = package::dir().filter(|_| !diagnosis.is_flaky) {
            let path = self.id.saved_path();
            report += &match saved::append(&dir.join(&path), &diagnosis.choices, &diagnosis.input) {
                Ok(()) => format!("\nsaved:  {}", path.display()),
                Err(error) => format!("\nnot saved to {}: {error}", path.display()),
            };
        }
        report
    }

    /// Runs the smallest failing case again, and prints its output between two marker lines.
    fn final_run(&mut self, diagnosis: &mut Diagnosis) {
        const START: &str = "\n---- output of the final run ----";
        const END: &str = "---- end of the final run ----";
        // Any panics that were swallowed so far belong to earlier cases, and are dropped.
        panics::take_swallowed();
        self.cases.subject.allow_full_time();
        if !self.settings.isolate {
            // The case's output goes straight to the test harness. There is no way to know whether it has any, so
            // the markers are always printed.
            println!("{START}");
            diagnosis.repeats(&mut self.cases);
            println!("{}{END}", panics::take_swallowed());
        } else if diagnosis.repeats(&mut self.cases) {
            let output = self.cases.subject.take_output();
            if !output.is_empty() {
                println!("{START}\n{}\n{END}", output.trim_end());
            }
        }
    }

    fn replay_line(&self, choices: &[i128]) -> String {
        let token = token::encode(choices);
        if token.len() > LONGEST_TOKEN {
            return self.seed_line();
        }
        format!("FITCHECK_REPLAY={}:{token} {}", self.id.key(), self.id.command())
    }

    /// Returns the command that repeats the whole run.
    fn seed_line(&self) -> String {
        if self.settings.exhaustive.is_some() {
            return self.id.command();
        }
        let size = variable("SIZE").map(|size| format!("FITCHECK_SIZE={size} ")).unwrap_or_default();
        format!(
            "FITCHECK_SEED={} FITCHECK_CASES={} {size}{}",
            self.settings.seed,
            self.settings.cases,
            self.id.command()
        )
    }
}

fn try_example(Example(test): Example) -> Result<(), String> {
    let mut input = String::new();
    match guarded(|| test(&mut input)) {
        Ok(()) => Ok(()),
        Err(Stop::Discard(_)) => Err(format!("discards its own example: {}", input.replace('\n', ", "))),
        Err(Stop::Fault(fault) | Stop::GeneratorFault(fault)) => {
            Err(fault.misuse().unwrap_or_else(|| Diagnosis::unshrunk(Vec::new(), input, fault).report("on an example")))
        }
    }
}
