//! Lets a copy of one of the user's tests report the values that it sees, and take other values for its literals.
//!
//! A *view* is an expression that the command has added to the test. [`crate::wire`] describes the files.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::wire::{OBSERVATIONS_FILE, OBSERVER_FOLDER, SHOWN, UNSHOWN, UNUSABLE, VARIATION_FILE, VIEW_PANICKED};

/// A longer value would make an assertion that nobody reads.
const LONGEST_TEXT: usize = 1000;

static OBSERVATIONS: Mutex<BTreeMap<usize, Observation>> = Mutex::new(BTreeMap::new());
static VARIATION: OnceLock<BTreeMap<usize, String>> = OnceLock::new();

#[derive(PartialEq, Eq)]
pub struct Observation {
    /// One of the letters of [`crate::wire`], and the text that goes with it.
    pub shown: (char, String),
    pub compares: bool,
    pub type_name: &'static str,
}

/// Writes the observations when it is dropped, whether the test passes or fails.
pub struct Observer(PathBuf);

impl Observer {
    pub fn start() -> Self {
        let folder = PathBuf::from(std::env::var_os(OBSERVER_FOLDER).unwrap_or_default());
        let read_line = |line: &str| {
            let (number, codes) = line.split_once('\t')?;
            let text = codes.split(' ').filter_map(|code| char::from_u32(code.parse().ok()?));
            Some((number.parse().ok()?, text.collect()))
        };
        let variation = std::fs::read_to_string(folder.join(VARIATION_FILE)).unwrap_or_default();
        VARIATION.get_or_init(|| variation.lines().filter_map(read_line).collect());
        Self(folder)
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        let mut lines = String::new();
        for (view, observation) in OBSERVATIONS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let Observation { shown: (letter, text), compares, type_name } = observation;
            let _ =
                writeln!(lines, "{view}\t{letter}\t{}\t{type_name}\t{}", u8::from(*compares), text.replace('\n', " "));
        }
        let _ = std::fs::write(self.0.join(OBSERVATIONS_FILE), lines);
    }
}

/// Records the value of an expression as the view with this number.
#[macro_export]
macro_rules! observe {
    ($view:literal, $value:expr) => {
        $crate::observer::record($view, &mut || match &$crate::observer::Seen(&$value) {
            seen => {
                use $crate::observer::{Compares, Neither, Shows};
                $crate::observer::Observation { shown: seen.shown(), compares: seen.compares(), type_name: seen.name() }
            }
        })
    };
}

/// Only `observe!` calls this.
pub fn record(view: usize, observe: &mut dyn FnMut() -> Observation) {
    let panicked = |_| Observation { shown: (VIEW_PANICKED, String::new()), compares: false, type_name: "" };
    let new = catch_unwind(AssertUnwindSafe(observe)).unwrap_or_else(panicked);
    let mut observations = OBSERVATIONS.lock().unwrap_or_else(PoisonError::into_inner);
    match observations.get_mut(&view) {
        Some(earlier) if *earlier != new => earlier.shown = (UNUSABLE, String::new()),
        _ => drop(observations.insert(view, new)),
    }
}

/// A value whose traits are found out as in [`crate::choose`].
pub struct Seen<'a, T: ?Sized>(pub &'a T);

impl<T: ?Sized> Seen<'_, T> {
    pub fn name(&self) -> &'static str {
        std::any::type_name::<T>()
    }
}

pub trait Neither {
    fn shown(&self) -> (char, String) {
        (UNSHOWN, String::new())
    }
    fn compares(&self) -> bool {
        false
    }
}
impl<T: ?Sized> Neither for &Seen<'_, T> {}

pub trait Shows {
    fn shown(&self) -> (char, String);
}
impl<T: Debug + ?Sized> Shows for Seen<'_, T> {
    fn shown(&self) -> (char, String) {
        short_text(&self.0)
    }
}

pub trait Compares {
    fn compares(&self) -> bool {
        true
    }
}
impl<T: PartialEq + ?Sized> Compares for Seen<'_, T> {}

fn short_text(value: &dyn Debug) -> (char, String) {
    let mut text = ShortText(String::new());
    if write!(text, "{value:?}").is_ok() { (SHOWN, text.0) } else { (UNUSABLE, String::new()) }
}

/// Stops the printing of a large value early.
struct ShortText(String);

impl Write for ShortText {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.0 += more;
        if self.0.len() > LONGEST_TEXT { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The type of a literal that can be varied.
pub trait Literal: Sized {
    fn parse(text: &str) -> Option<Self>;
}

macro_rules! parsed {
    ($($ty:ty)*) => {$(
        impl Literal for $ty {
            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        }
    )*};
}

parsed!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char);

impl Literal for &'static str {
    fn parse(text: &str) -> Option<Self> {
        Some(text.to_owned().leak())
    }
}

/// The value that the literal with this number has in this run.
pub fn varied<T: Literal>(literal: usize, written: T) -> T {
    match VARIATION.get().and_then(|variation| variation.get(&literal)) {
        Some(text) => T::parse(text).expect("the value does not fit the literal's type"),
        None => written,
    }
}
