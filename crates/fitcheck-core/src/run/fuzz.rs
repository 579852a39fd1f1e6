//! Drives a property from a fuzzer's bytes.

use std::fmt::Debug;

use super::case::{CaseRunner, LocalSubject, Stop, describe_input};
use super::diagnose::diagnose;
use super::labels::OuterLabels;
use super::panics::PanicOutput;
use super::{Failure, Outcome, Runner, Summary};
use crate::{Generator, Source};

/// Tests a property on the one case that a fuzzer's bytes stand for. With this, a property can also be a `cargo
/// fuzz` target.
///
/// ```
/// fn sorting_orders(mut xs: Vec<u8>) -> bool {
///     xs.sort();
///     xs.is_sorted()
/// }
///
/// // In a fuzz target: `fuzz_target!(|bytes: &[u8]| …)`.
/// # let bytes = b"any bytes will do";
/// fitcheck::fuzz(bytes, fitcheck::any(), sorting_orders);
/// ```
///
/// # Panics
///
/// If the property fails. The message shows the shrunk input.
#[track_caller]
pub fn fuzz<G: Generator<Value: Debug>, R: Outcome>(bytes: &[u8], generator: G, property: impl FnMut(G::Value) -> R) {
    if let Err(failure) = Runner::new().run_bytes(bytes, generator, property) {
        panic!("{failure}");
    }
}

impl Runner {
    /// Like [`fuzz`], but returns the outcome instead of panicking. The only setting that applies is `shrinks`.
    pub fn run_bytes<G: Generator<Value: Debug>, R: Outcome>(
        self,
        bytes: &[u8],
        generator: G,
        property: impl FnMut(G::Value) -> R,
    ) -> Result<(), Failure<G::Value>> {
        let mut subject = LocalSubject { generator, property, describe: describe_input, value: None };
        let mut cases = CaseRunner::new(&mut subject, Source::without_literals(0));
        let _guards = (PanicOutput::muted(), OuterLabels::set_aside());
        cases.source.start_bytes(bytes);
        let report = match cases.generate().and_then(|()| cases.test()) {
            Ok(()) | Err(Stop::Discard(_)) => return Ok(()),
            Err(Stop::GeneratorFault(fault)) => format!("has a generator that {fault}"),
            Err(Stop::Fault(fault)) => match fault.misuse() {
                Some(report) => report,
                None => {
                    let choices = cases.source.choices().into();
                    let diagnosis = diagnose(&mut cases, choices, fault, self.0.shrinks);
                    let is_generated = cases.generate_from(&diagnosis.choices).is_ok();
                    let input = subject.value.filter(|_| is_generated);
                    return Err(Failure::of_case(input, diagnosis, 1, Summary::default()).unseeded());
                }
            },
        };
        Err(Failure::of_run(report, Summary::default()).unseeded())
    }
}
