//! A property as a test: examples and saved failures first, then the search, then the report.

use std::fmt::Debug;
use std::io::Write;
use std::panic::resume_unwind;

use super::alarm::{Alarm, Lines};
use super::case::{Cases, Fault, Pair, Stop, Subject, guarded};
use super::diagnose::{Diagnosis, diagnose};
use super::isolate::{self, Isolated, Role};
use super::labels::Shelved;
use super::panics::{self, Quiet};
use super::search::{Trouble, search};
use super::settings::{Settings, Wishes, variable};
use super::test_id::TestId;
use super::{Outcome, Runner, Summary, saved, token};
use crate::{Generator, Source, package};

/// Past this, the seed is easier to paste.
const LONGEST_TOKEN: usize = 4000;

/// Arguments with their names.
pub struct Named<'a>(pub &'a [(&'a str, &'a dyn Debug)]);

impl Named<'_> {
    /// A line for each.
    pub fn lines(&self) -> String {
        self.0.iter().map(|(name, value)| format!("{name} = {value:?}")).collect::<Vec<_>>().join("\n")
    }
}

/// One `#[example]`.
pub struct Example(Box<ExampleTest>);

/// It describes its input before it runs the property.
type ExampleTest = dyn FnOnce(&mut String) -> Result<(), Fault>;

impl Example {
    /// Hides the type that the property returns.
    pub fn new<R: Outcome>(test: impl FnOnce(&mut String) -> R + 'static) -> Self {
        Self(Box::new(|input| test(input).judge()))
    }
}

/// What `#[property]` calls.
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
        &mut Pair { generator, property, describe, value: None },
        examples,
    );
}

pub fn run_test(wishes: Wishes, id: &TestId, subject: &mut dyn Subject, examples: Vec<Example>) {
    let role = isolate::role(id);
    if role == Role::Skip {
        return;
    } else if role == Role::Serve {
        let _quiet = Quiet::set(true);
        isolate::serve(&mut Cases::new(subject, Source::new(0)));
    }
    let report = Wishes::of_environment().map_err(|error| format!("cannot run: {error}")).and_then(|environment| {
        let mut settings = environment.or(wishes).settle();
        // A mutant only needs to be caught, and `cargo fitcheck` watches for crashes and hangs itself.
        let is_mutated = package::is_being_mutated();
        settings.shrinks = if is_mutated { Some(0) } else { settings.shrinks };
        settings.isolate &= role == Role::Parent;
        let _guards = (Quiet::set(true), Shelved::outer_marks());
        let run = |subject: &mut dyn Subject, alarm: Option<&Alarm>| {
            let mut test = Test { id, settings, cases: Cases { subject, source: Source::new(settings.seed), alarm } };
            let result = TestId::keeping_numbers(|| test.run(examples));
            print!("{}", panics::take_swallowed());
            result
        };
        match settings.isolate {
            _ if is_mutated => run(subject, None),
            true => run(&mut Isolated::start(subject, id, settings.timeout)?, None),
            false => Alarm::armed(alarm_lines(id, &settings), settings.timeout, |alarm| run(subject, Some(alarm))),
        }
    });
    if let Err(report) = report {
        let report = format!("property `{}` {report}", id.name);
        eprintln!("\n{report}\n");
        // A panic would add a place and a backtrace that are ours, not the user's.
        resume_unwind(Box::new(report));
    }
}

fn alarm_lines(id: &TestId, settings: &Settings) -> Lines {
    let line = |event: &str| {
        format!(
            "\nproperty `{}` {event}; with `isolate` it would be shrunk\nreplay: FITCHECK_REPLAY={}:",
            id.name,
            id.key()
        )
    };
    let on_delay = line(&format!("has spent {:?} on one case", settings.timeout));
    let on_other_abort = line("was in this case when another thread aborted the process");
    Lines { on_abort: line("aborted the process"), on_other_abort, on_delay, after: format!(" {}\n\n", id.command()) }
}

struct Test<'a> {
    id: &'a TestId,
    settings: Settings,
    cases: Cases<'a>,
}

impl Test<'_> {
    /// An error is a report that follows the property's name.
    fn run(&mut self, examples: Vec<Example>) -> Result<(), String> {
        if let Some(choices) = self.replay_request()? {
            return self.replay(choices);
        }
        examples.into_iter().try_for_each(try_example)?;
        self.try_saved()?;
        let mut summary = Summary { seed: self.settings.seed, ..Summary::default() };
        match search(&mut self.cases, &self.settings, &mut summary) {
            Ok(()) if summary.is_worth_showing() => self.note(&summary.to_string()),
            Ok(()) => {}
            Err(Trouble::Other(report)) => return Err(format!("{report}\n\nrerun: {}", self.seed_line())),
            Err(Trouble::GeneratorFault { choices, fault }) => {
                return Err(format!("has a generator that {fault}\n\nreplay: {}", self.replay_line(&choices)));
            }
            Err(Trouble::Fault { choices, fault }) => {
                let diagnosis = diagnose(&mut self.cases, choices, fault, self.settings.shrinks);
                return Err(self.conclude(diagnosis, &format!("on case {}", summary.cases + 1)));
            }
        }
        Ok(())
    }

    /// The harness hides what a passing test prints with `eprintln!`, but not this.
    fn note(&self, text: &str) {
        let _ = std::io::stderr().write_all(format!("property `{}` {text}\n", self.id.name).as_bytes());
    }

    fn replay_request(&self) -> Result<Option<Vec<i128>>, String> {
        let Some(text) = variable("REPLAY") else { return Ok(None) };
        let parts = text.split_once(':').and_then(|(key, choices)| Some((key, token::decode(choices)?)));
        let (key, choices) = parts
            .ok_or_else(|| format!("cannot run: FITCHECK_REPLAY must be copied from a failure, but is {text:?}"))?;
        Ok(Some(choices).filter(|_| key == self.id.key()))
    }

    fn replay(&mut self, choices: Vec<i128>) -> Result<(), String> {
        // With the panic printed as usual, `RUST_BACKTRACE` works.
        let _loud = Quiet::set(false);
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
        let (Some(dir), path) = (package::dir(), self.id.saved_path()) else { return Ok(()) };
        let saved = saved::load(&dir.join(&path));
        saved
            .complaints
            .iter()
            .for_each(|complaint| self.note(&format!("has a fault in {}: {complaint}", path.display())));
        for entry in saved.entries {
            let fits = self.cases.generate_from(&entry.choices).is_ok() && self.cases.source.choices() == entry.choices;
            if !(self.id.shares_saved_failures() || fits && entry.shows(&self.cases.subject.describe())) {
                let (place, input) = (format!("{}:{}", path.display(), entry.line), entry.input.replace('\n', ", "));
                self.note(&format!("has a saved failure that no longer fits its generator, at {place}; make `{input}` an example, or delete it"));
            }
            // Even if it now stands for another input, that input is one of the generator's.
            if fits && let Err(Stop::Fault(fault)) = self.cases.test() {
                fault.misuse().map_or(Ok(()), Err)?;
                let diagnosis = diagnose(&mut self.cases, entry.choices, fault, self.settings.shrinks);
                return Err(self.conclude(diagnosis, "on a saved case"));
            }
        }
        Ok(())
    }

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

    fn final_run(&mut self, diagnosis: &mut Diagnosis) {
        const START: &str = "\n---- output of the final run ----";
        const END: &str = "---- end of the final run ----";
        // These are from earlier cases.
        panics::take_swallowed();
        self.cases.subject.allow_full_time();
        if !self.settings.isolate {
            // What it prints goes straight to the harness, so whether there is any cannot be known.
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
        let token = Some(token::encode(choices)).filter(|token| token.len() <= LONGEST_TOKEN);
        token.map_or_else(
            || self.seed_line(),
            |token| format!("FITCHECK_REPLAY={}:{token} {}", self.id.key(), self.id.command()),
        )
    }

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
