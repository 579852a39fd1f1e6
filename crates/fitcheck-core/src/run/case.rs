//! Runs one case: generates a value, and then tests the property on that value.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::time::Duration;

use super::alarm::Alarm;
use super::{Outcome, panics};
use crate::choice::{Discard, LONGEST_OVERRUN, Record};
use crate::{Generator, Source};

/// Discards the current case unless `condition` holds. A property or a generator may call this.
///
/// A run that discards too many cases fails, so prefer a generator that makes only what you need.
///
/// ```
/// fitcheck::check(|a: u32, b: u32| {
///     fitcheck::assume(b != 0);
///     a % b < b
/// });
/// ```
#[track_caller]
#[inline]
pub fn assume(condition: bool) {
    if !condition {
        Discard::Assumption(Location::caller()).raise();
    }
}

/// Panics with a named failure, for use in your own laws and helpers.
///
/// Shrinking keeps to failures that have the same name, even if the same place raises others.
#[track_caller]
pub fn fail(name: impl fmt::Display, details: impl fmt::Display) -> ! {
    fail_at(None, name, details)
}

/// Like [`fail`], but the report gives `place`, if there is one, instead of the caller's place.
#[track_caller]
pub fn fail_at(place: Option<String>, name: impl fmt::Display, details: impl fmt::Display) -> ! {
    panics::name_next(name.to_string(), place);
    panic!("{name}\n{details}")
}

/// The name of a panic that comes from the test's set-up, and not from its input.
const MISUSE: &str = "\u{1}misuse";

/// Ends the run with an error in the test's set-up. Nothing is shrunk or saved.
#[cfg(feature = "tokio")]
pub fn misuse(message: &str) -> ! {
    panics::name_next(MISUSE.to_owned(), None);
    panic!("{message}")
}

/// A generator together with a property. The trait hides their types, so that the code which runs them is compiled
/// only once.
pub trait Subject {
    /// Generates a value, and keeps it for [`Self::describe`] and [`Self::test`].
    fn generate(&mut self, source: &mut Source);
    /// Describes the latest value, as lines of `name = value`.
    fn describe(&self) -> String;
    /// Runs the property on the latest value, which uses the value up.
    fn test(&mut self) -> Result<(), Fault>;
    /// Gives the next case its full time limit. While a hang is being shrunk, cases get less.
    fn allow_full_time(&mut self) {}
    /// Returns what the latest failing case printed, if that output was held back.
    fn take_output(&mut self) -> String {
        String::new()
    }
}

/// The [`Subject`] that runs in this process.
pub struct LocalSubject<G: Generator, P> {
    pub generator: G,
    pub property: P,
    pub describe: fn(&G::Value) -> String,
    pub value: Option<G::Value>,
}

impl<G: Generator, P: FnMut(G::Value) -> R, R: Outcome> Subject for LocalSubject<G, P> {
    fn generate(&mut self, source: &mut Source) {
        self.value = Some(source.draw_from(&self.generator));
    }

    fn describe(&self) -> String {
        let text = catch_unwind(AssertUnwindSafe(|| self.value.as_ref().map(self.describe).unwrap_or_default()));
        text.unwrap_or_else(|payload| format!("(its `Debug` panicked: {})", panics::message(&*payload)))
    }

    fn test(&mut self) -> Result<(), Fault> {
        match self.value.take() {
            Some(value) => (self.property)(value).judge(),
            None => Ok(()),
        }
    }
}

pub fn describe_input<T: fmt::Debug>(value: &T) -> String {
    format!("input = {value:?}")
}

/// The way in which a property failed.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum Fault {
    Panic {
        message: String,
        place: Option<String>,
        /// Tells apart different panics at one place. It is the name given to `fail`, or else the message if that is
        /// constant. A formatted message changes with the input, so its identity is empty.
        identity: String,
    },
    False,
    Error(String),
    /// The child process of an isolated case ended.
    Crash(String),
    /// An isolated case passed this time limit.
    Hang(Duration),
}

impl Fault {
    /// Returns the run's report if the fault lies in the test's set-up.
    pub(super) fn misuse(&self) -> Option<String> {
        match self {
            Self::Panic { message, identity, .. } if identity == MISUSE => Some(format!("cannot run: {message}")),
            _ => None,
        }
    }
}

/// Why a case did not pass.
pub enum Stop {
    Discard(Discard),
    Fault(Fault),
    /// The generator failed, so there is no input to show.
    GeneratorFault(Fault),
}

impl Stop {
    /// Interprets the payload of an unwinding that was just caught on this thread.
    pub fn of(payload: Box<dyn Any + Send>) -> Self {
        match payload.downcast::<Discard>() {
            Ok(discard) => Self::Discard(*discard),
            Err(payload) => {
                let message = panics::message(&*payload);
                let panics::Panic { place, name, .. } = panics::claim();
                let identity = name.or_else(|| payload.is::<&str>().then(|| message.clone())).unwrap_or_default();
                Self::Fault(Fault::Panic { message, place, identity })
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic { message, place: Some(place), .. } => write!(f, "panicked at {place}:\n{message}"),
            Self::Panic { message, .. } => write!(f, "panicked:\n{message}"),
            Self::Crash(cause) => write!(f, "ended the process: {cause}"),
            Self::Hang(limit) => write!(f, "did not end within {limit:?}"),
            Self::False => f.write_str("returned false"),
            Self::Error(text) => write!(f, "returned Err({text})"),
        }
    }
}

/// Runs a subject's cases, one at a time.
pub struct CaseRunner<'a> {
    pub subject: &'a mut dyn Subject,
    pub source: Source,
    pub alarm: Option<&'a Alarm>,
}

impl<'a> CaseRunner<'a> {
    pub fn new(subject: &'a mut dyn Subject, source: Source) -> Self {
        Self { subject, source, alarm: None }
    }

    /// Generates a value. The caller must first start the source on a case.
    #[inline(always)]
    pub fn generate(&mut self) -> Result<(), Stop> {
        match catch_unwind(AssertUnwindSafe(|| self.subject.generate(&mut self.source))) {
            Ok(()) => Ok(()),
            Err(payload) => Err(match Stop::of(payload) {
                Stop::Fault(fault) => Stop::GeneratorFault(fault),
                other => other,
            }),
        }
    }

    /// Generates the value of a script, and records the case.
    pub fn generate_from(&mut self, script: &[i128]) -> Result<(), Stop> {
        self.source.start_script(script, None, script.len() + LONGEST_OVERRUN);
        self.generate()
    }

    pub fn record_of(&mut self, script: &[i128]) -> Record {
        let is_generated = self.generate_from(script).is_ok();
        if is_generated { std::mem::take(&mut self.source.record) } else { Record::default() }
    }

    /// Generates the value of a script, and describes it.
    pub fn describe(&mut self, script: &[i128]) -> String {
        match self.generate_from(script) {
            Ok(()) => self.subject.describe(),
            Err(_) => "(the generator gave no value the second time)".to_owned(),
        }
    }

    /// Runs the case of a script, and returns its fault if it has one.
    pub fn fault_of(&mut self, script: &[i128]) -> Option<Fault> {
        match self.generate_from(script).and_then(|()| self.test()) {
            Err(Stop::Fault(fault)) => Some(fault),
            _ => None,
        }
    }

    /// Runs the property on the value that was last generated.
    #[inline(always)]
    pub fn test(&mut self) -> Result<(), Stop> {
        match self.alarm {
            Some(alarm) => alarm.during(self.source.choices(), || guarded(|| self.subject.test())),
            None => guarded(|| self.subject.test()),
        }
    }
}

/// Runs `test`, and catches any panic or discard.
#[inline(always)]
pub fn guarded(test: impl FnOnce() -> Result<(), Fault>) -> Result<(), Stop> {
    match catch_unwind(AssertUnwindSafe(test)) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(fault)) => Err(Stop::Fault(fault)),
        Err(payload) => Err(Stop::of(payload)),
    }
}
