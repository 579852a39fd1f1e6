//! One case: a value is generated, and then the property is tested on it.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::time::Duration;

use super::alarm::Alarm;
use super::{Outcome, panics};
use crate::choice::{Discard, LONGEST_OVERRUN};
use crate::{Generator, Source};

/// Discards the case unless `condition` holds. It may be called from a property or a generator.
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

/// Panics with a failure that has a name. Shrinking keeps to failures of that name, even if others
/// are raised at the same place. It is for laws and helpers of your own.
#[track_caller]
pub fn fail(name: impl fmt::Display, details: impl fmt::Display) -> ! {
    fail_at(None, name, details)
}

/// Like [`fail`], but the report gives this place.
#[track_caller]
pub fn fail_at(place: Option<String>, name: impl fmt::Display, details: impl fmt::Display) -> ! {
    panics::name_next(name.to_string(), place);
    panic!("{name}\n{details}")
}

/// The name of a panic for which no input is to blame.
const MISUSE: &str = "\u{1}misuse";

/// Ends the run with an error. Nothing is shrunk or saved.
#[cfg(feature = "tokio")]
pub fn misuse(message: &str) -> ! {
    panics::name_next(MISUSE.to_owned(), None);
    panic!("{message}")
}

/// A generator and a property, with their types hidden so that the engine is compiled only once.
pub trait Subject {
    fn generate(&mut self, source: &mut Source);
    /// The value last generated, as lines of `name = value`.
    fn describe(&self) -> String;
    fn test(&mut self) -> Result<(), Fault>;
    /// The next case is not called a hang before its whole time is up, as it may be while shrinking.
    fn allow_full_time(&mut self) {}
    /// What the latest failing case printed, if that was held back.
    fn take_output(&mut self) -> String {
        String::new()
    }
}

pub struct Pair<G: Generator, P> {
    pub generator: G,
    pub property: P,
    pub describe: fn(&G::Value) -> String,
    pub value: Option<G::Value>,
}

impl<G: Generator, P: FnMut(G::Value) -> R, R: Outcome> Subject for Pair<G, P> {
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

/// How a property failed.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum Fault {
    /// `identity` tells panics at one place apart. It is empty where the message holds values.
    Panic {
        message: String,
        place: Option<String>,
        identity: String,
    },
    False,
    Error(String),
    /// Only an isolated case comes back from these two.
    Crash(String),
    Hang(Duration),
}

impl Fault {
    /// The run's report, if the fault lies in how the test is set up.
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
    /// There is then no input to show.
    GeneratorFault(Fault),
}

impl Stop {
    pub fn of(payload: Box<dyn Any + Send>) -> Self {
        match payload.downcast::<Discard>() {
            Ok(discard) => Self::Discard(*discard),
            Err(payload) => {
                let (message, panics::Panic { place, name, .. }) = (panics::message(&*payload), panics::claim());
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
pub struct Cases<'a> {
    pub subject: &'a mut dyn Subject,
    pub source: Source,
    pub alarm: Option<&'a Alarm>,
}

impl<'a> Cases<'a> {
    pub fn new(subject: &'a mut dyn Subject, source: Source) -> Self {
        Self { subject, source, alarm: None }
    }

    /// From the source as it was last started.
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

    pub fn generate_from(&mut self, script: &[i128]) -> Result<(), Stop> {
        self.source.start_script(script, None, script.len() + LONGEST_OVERRUN);
        self.generate()
    }

    #[inline(always)]
    pub fn test(&mut self) -> Result<(), Stop> {
        match self.alarm {
            Some(alarm) => alarm.during(self.source.choices(), || guarded(|| self.subject.test())),
            None => guarded(|| self.subject.test()),
        }
    }
}

#[inline(always)]
pub fn guarded(test: impl FnOnce() -> Result<(), Fault>) -> Result<(), Stop> {
    match catch_unwind(AssertUnwindSafe(test)) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(fault)) => Err(Stop::Fault(fault)),
        Err(payload) => Err(Stop::of(payload)),
    }
}
