//! Runs a property as a test: first its examples and saved failures, then the search, and last the report.

use std::fmt::Debug;
use std::io::Write;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};

use super::alarm::{Alarm, AlarmMessages};
use super::case::{CaseRunner, Fault, LocalSubject, Stop, Subject, guarded};
use super::diagnose::{Diagnosis, diagnose};
use super::driven::Driven;
use super::driven::protocol::Shrunk;
use super::flaky::MOST_TRIES;
use super::free_parts::free_parts;
use super::isolate::{self, Isolated, ProcessRole};
use super::labels::OuterLabels;
use super::panics::{self, PanicOutput};
use super::search::{Extras, Found, SearchFailure, search};
use super::settings::{PartialSettings, Settings, variable};
use super::test_id::TestId;
use super::tyche::TycheFile;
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
    let mut driven = if role == ProcessRole::Parent { Driven::requested(id.key()) } else { None };
    let settings = settings_for(requested, role, driven.as_ref());
    let result = settings.and_then(|settings| run_watched(settings, id, subject, examples, driven.as_mut()));
    let result = result.map_err(|report| format!("property `{}` {report}", id.name));
    if let Some(mut driven) = driven {
        driven.answer.report = result.clone().err().unwrap_or_default();
        driven.finish();
    }
    if let Err(report) = result {
        eprintln!("\n{report}\n");
        // `panic!` would print a place and a backtrace inside fitcheck, which would only distract the user.
        resume_unwind(Box::new(report));
    }
}

fn settings_for(requested: PartialSettings, role: ProcessRole, driven: Option<&Driven>) -> Result<Settings, String> {
    let environment = PartialSettings::of_environment().map_err(|error| format!("cannot run: {error}"))?;
    let mut settings = environment.or(requested).with_defaults();
    if package::is_being_mutated() {
        // A mutant only needs to be caught, so shrinking would be wasted.
        settings.shrinks = Some(0);
    }
    if let Some(driven) = driven {
        driven.adjust(&mut settings, environment.or(requested).size.is_some());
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
    driven: Option<&mut Driven>,
) -> Result<(), String> {
    let is_driven = driven.as_ref().is_some_and(|driven| driven.shrinks());
    let recorder = driven.as_ref().and_then(|driven| driven.recorder);
    let messages = || AlarmMessages { ends_delay: is_driven, ..alarm_messages(id, &settings) };
    let _guards = (PanicOutput::muted(), OuterLabels::set_aside());
    let run = |subject: &mut dyn Subject, alarm: Option<&Alarm>| {
        let mut test =
            Test { id, settings, cases: CaseRunner { subject, source: Source::new(settings.seed), alarm }, driven };
        let result = TestId::keeping_numbers(|| test.run(examples));
        print!("{}", panics::take_swallowed());
        result
    };
    if package::is_being_mutated() && !is_driven {
        // `cargo fitcheck` watches for crashes and hangs itself.
        run(subject, None)
    } else if settings.isolate {
        // The parent generates each input too, and may abort in doing so.
        let mut isolated = Isolated::start(subject, id, settings.timeout)?;
        Alarm::armed(messages(), None, settings.timeout, |_| run(&mut isolated, None))
    } else {
        Alarm::armed(messages(), recorder, settings.timeout, |alarm| run(subject, Some(alarm)))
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
        on_idle_abort: format!(
            "\nproperty `{}` aborted the process while it generated an input\nreplay: {}{}\n\n",
            id.name,
            seed_variables(settings),
            id.quick_command()
        ),
        on_delay,
        ends_delay: false,
        after: format!(" {}\n\n", id.quick_command()),
    }
}

/// Returns the variables that make a run repeat, each followed by a space.
fn seed_variables(settings: &Settings) -> String {
    if settings.exhaustive.is_some() {
        return String::new();
    }
    let size = variable("SIZE").map(|size| format!("FITCHECK_SIZE={size} ")).unwrap_or_default();
    format!("FITCHECK_SEED={} FITCHECK_CASES={} {size}", settings.seed, settings.cases)
}

struct Test<'a, 'b> {
    id: &'a TestId,
    settings: Settings,
    cases: CaseRunner<'a>,
    driven: Option<&'b mut Driven>,
}

impl Test<'_, '_> {
    /// Runs the whole test. An error is the text that follows the property's name in the report.
    fn run(&mut self, examples: Vec<Example>) -> Result<(), String> {
        if let Some((choices, tries)) = self.replay_request()? {
            return self.replay(choices, tries);
        }
        for example in examples {
            try_example(example)?;
        }
        self.try_saved()?;
        if let Some(driven) = &mut self.driven {
            let Some(Found { choices, fault, case, .. }) = driven.run(&mut self.cases, &self.settings)? else {
                return Ok(());
            };
            return Err(self.conclude(choices, fault, &format!("on case {case}")));
        }
        let mut summary = Summary { seed: self.settings.seed, ..Summary::default() };
        let tyche = self.tyche_file()?;
        match search(&mut self.cases, &self.settings, &mut summary, Extras { tyche, driver: None }) {
            Ok(()) if summary.is_worth_showing() => self.note(&summary.to_string()),
            Ok(()) => {}
            Err(SearchFailure::Shortfall(report) | SearchFailure::Other(report)) => {
                return Err(format!("{report}\n\nrerun: {}", self.seed_line()));
            }
            Err(SearchFailure::GeneratorFault { choices, fault }) => {
                return Err(format!("has a generator that {fault}\n\nreplay: {}", self.replay_line(&choices, 1)));
            }
            Err(SearchFailure::Faults(found)) => {
                let conclude =
                    |Found { choices, fault, case, .. }| self.conclude(choices, fault, &format!("on case {case}"));
                return Err(found.into_iter().map(conclude).collect::<Vec<_>>().join("\n\nit also "));
            }
        }
        Ok(())
    }

    /// Opens this property's file in the folder that `FITCHECK_TYCHE` names, if that is set.
    fn tyche_file(&self) -> Result<Option<TycheFile>, String> {
        let Some(folder) = variable("TYCHE").filter(|_| !package::is_being_mutated()) else { return Ok(None) };
        let path = Path::new(&folder).join(self.id.saved_path().with_extension("jsonl"));
        let file = TycheFile::open(&path, &self.id.name);
        file.map(Some).map_err(|error| format!("cannot write its cases to {}: {error}", path.display()))
    }

    /// Returns the path of the file of saved failures, relative to the package's folder.
    fn saved_path(&self) -> PathBuf {
        Path::new(self.settings.folder).join(self.id.saved_path())
    }

    /// Prints a note that shows even if the test passes. The test harness would hide the output of `eprintln!`, but
    /// it does not capture a direct write to stderr.
    fn note(&self, text: &str) {
        let _ = std::io::stderr().write_all(format!("property `{}` {text}\n", self.id.name).as_bytes());
    }

    /// Returns the choices in `FITCHECK_REPLAY` and how often to try them, if that variable is set and names this property.
    fn replay_request(&self) -> Result<Option<(Vec<i128>, u32)>, String> {
        let Some(text) = variable("REPLAY") else { return Ok(None) };
        let parts = text.split_once(':').and_then(|(key, rest)| {
            let (choices, tries) = rest.split_once(':').unwrap_or((rest, "1"));
            Some((key, token::decode(choices)?, tries.parse().ok().filter(|&tries| tries > 0)?))
        });
        let (key, choices, tries) = parts
            .ok_or_else(|| format!("cannot run: FITCHECK_REPLAY must be copied from a failure, but is {text:?}"))?;
        Ok(Some((choices, tries)).filter(|_| key == self.id.key()))
    }

    fn replay(&mut self, choices: Vec<i128>, tries: u32) -> Result<(), String> {
        // The panic is printed as usual, so that `RUST_BACKTRACE` works.
        let _loud = PanicOutput::printed();
        match self.cases.generate_from(&choices) {
            Err(Stop::GeneratorFault(fault)) => return Err(format!("has a generator that {fault}")),
            Ok(()) if self.cases.source.choices() == choices => {}
            _ => return Err("cannot be replayed: FITCHECK_REPLAY no longer fits its generator".to_owned()),
        }
        let fault = (0..tries).find_map(|_| self.cases.fault_of(&choices));
        let input = self.cases.describe(&choices);
        if let Some(fault) = fault {
            return Err(fault
                .misuse()
                .unwrap_or_else(|| Diagnosis::unshrunk(choices, input, fault).report("on the replayed case")));
        }
        self.note(&format!("no longer fails on the replayed case: {}", input.replace('\n', ", ")));
        Ok(())
    }

    fn try_saved(&mut self) -> Result<(), String> {
        let Some(dir) = package::dir() else { return Ok(()) };
        let path = self.saved_path();
        let saved = saved::load(&dir.join(&path));
        for complaint in &saved.complaints {
            self.note(&format!("has a fault in {}: {complaint}", path.display()));
        }
        for entry in saved.entries {
            let fits = self.cases.generate_from(&entry.choices).is_ok() && self.cases.source.choices() == entry.choices;
            // The choices may now give another input than the saved one. That is still a valid input, so it is
            // tested.
            let fault = (0..entry.tries).filter(|_| fits).find_map(|_| self.cases.fault_of(&entry.choices));
            if !(self.id.shares_saved_failures() || fits && entry.shows(&self.cases.describe(&entry.choices))) {
                let place = format!("{}:{}", path.display(), entry.line);
                let input = entry.input.replace('\n', ", ");
                self.note(&format!("has a saved failure that no longer fits its generator, at {place}; make `{input}` an example, or delete it"));
            }
            if let Some(fault) = fault {
                return Err(fault.misuse().unwrap_or_else(|| self.conclude(entry.choices, fault, "on a saved case")));
            }
        }
        Ok(())
    }

    /// Shrinks a failing case, runs the result a last time, saves it, and returns the report.
    fn conclude(&mut self, choices: Vec<i128>, fault: Fault, origin: &str) -> String {
        let mut diagnosis = diagnose(&mut self.cases, choices, fault, self.settings.shrinks);
        if package::is_being_mutated() && !self.driven.as_ref().is_some_and(|driven| driven.shrinks()) {
            return diagnosis.report(origin);
        }
        if self.settings.shrinks.is_none() && !diagnosis.is_cut_short {
            diagnosis.free_parts = free_parts(&mut self.cases, &diagnosis, self.settings.size);
        }
        if diagnosis.flaky.is_none() {
            self.final_run(&mut diagnosis);
        }
        let replay = self.replay_line(&diagnosis.choices, diagnosis.tries().unwrap_or(MOST_TRIES));
        let mut report = format!("{}\n\nreplay: {replay}", diagnosis.report(origin));
        let path = self.saved_path();
        let tries = diagnosis.tries().filter(|_| self.settings.save);
        if let Some(driven) = &mut self.driven {
            // This process runs in a copy of the package, so the command saves the case.
            let path = tries.map(|_| path.display().to_string()).unwrap_or_default();
            driven.answer.failure =
                Some(Shrunk { choices: diagnosis.choices, input: diagnosis.input, tries: tries.unwrap_or(1), path });
        } else if let Some((dir, tries)) = package::dir().zip(tries) {
            report += &match saved::append(&dir.join(&path), &diagnosis.choices, &diagnosis.input, tries) {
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

    fn replay_line(&self, choices: &[i128], tries: u32) -> String {
        let token = token::encode(choices);
        if token.len() > LONGEST_TOKEN {
            // A driven search does not repeat from its seed alone, but its failure is saved.
            return if self.driven.is_some() { self.id.command() } else { self.seed_line() };
        }
        let tries = if tries > 1 { format!(":{tries}") } else { String::new() };
        format!("FITCHECK_REPLAY={}:{token}{tries} {}", self.id.key(), self.id.command())
    }

    /// Returns the command that repeats the whole run.
    fn seed_line(&self) -> String {
        seed_variables(&self.settings) + &self.id.command()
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
