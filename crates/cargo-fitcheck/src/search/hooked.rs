//! Runs tests in a build whose functions are hooked, and reads the log of their calls.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use fitcheck::__private::protocol::{self, Case, Request};
use fitcheck_source::hook::{self, Outputs, Target};
use fitcheck_source::mutate::Catalog;
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::with_deep_stack;

use super::driving::{DrivenTest, Reply};
use crate::build::{Builder, ProgramSet, driven};
use crate::measure::harness::{Arming, Worker};
use crate::project::Replacements;

pub struct HookedBuild {
    pub programs: ProgramSet,
    /// One entry for each function.
    pub outputs: Vec<Outputs>,
}

/// What the hook is to do in one run. Functions are known by their positions among the targets.
#[derive(Default)]
pub struct Orders<'a> {
    /// A function, and the copy of its body to run in place of the original. The other functions are then left alone.
    pub body: Option<(usize, usize)>,
    /// The call to change, and the index of the change. Only that call is then logged, both before the change and after it.
    pub change: Option<(&'a Point, usize)>,
}

/// A function, with the text of its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point {
    pub function: usize,
    pub input: String,
}

pub struct Call {
    pub point: Point,
    /// How many changes the outputs allow.
    pub changes: usize,
    /// A type among the outputs whose values the hook cannot change.
    pub unchangeable: Option<String>,
    pub outputs: Vec<String>,
    /// The case that made the call. Calls of an ordinary test, an example or a saved failure have none.
    pub case: Option<Case>,
}

impl HookedBuild {
    /// An inner error says why the functions cannot be hooked.
    pub fn new(
        builder: Builder,
        sources: &Sources,
        catalog: &Catalog,
        targets: &[Target],
    ) -> Result<Result<Self, String>> {
        let hooked = match with_deep_stack(|| hook::hook(sources, catalog, targets, fitcheck_runtime::HOOK))? {
            Ok(hooked) => hooked,
            Err(reason) => return Ok(Err(reason)),
        };
        let replacements: Replacements =
            hooked.files.iter().map(|(&file, text)| (&*sources[file].path, text.as_str())).collect();
        Ok(driven::with_replacements(builder, &replacements)?
            .map(|programs| Self { programs, outputs: hooked.outputs }))
    }

    /// Says how a call's outputs differ from the `real` ones, as in "return `4`, not `3`".
    pub fn difference(&self, function: usize, outputs: &[String], real: &[String]) -> Option<String> {
        let all = self.outputs[function].logged.iter().zip(outputs.iter().zip(real));
        let (name, (output, real)) = all.into_iter().find(|(_, (output, real))| output != real)?;
        let verb = if name.is_empty() { "return".to_owned() } else { format!("leave `{name}` as") };
        Some(format!("{verb} `{output}`, not `{real}`"))
    }
}

/// Runs a test, and returns its reply and the calls that it logged.
pub fn run(
    worker: &mut Worker,
    test: &DrivenTest,
    request: &Request,
    orders: &Orders,
    time: Duration,
) -> Result<(Reply, Vec<Call>)> {
    let folder = worker.output_folder();
    request.send(&folder)?;
    let change = orders
        .change
        .map(|(Point { function, input }, index)| format!("{function}\n{index}\n{input}\n"))
        .unwrap_or_default();
    let body = orders.body.map(|(function, body)| format!("{function} {body}")).unwrap_or_default();
    fs::write(folder.join("orders"), format!("{body}\n{change}"))?;
    let reply = test.run(worker, Arming::Off, time)?;
    let log = fs::read(folder.join(protocol::LOG)).unwrap_or_default();
    Ok((reply, calls_in(&String::from_utf8_lossy(&log))))
}

/// Reads a log, in which each case follows the calls that it made.
fn calls_in(log: &str) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    let mut first_of_case = 0;
    for line in log.lines() {
        if let Some(fields) = line.strip_prefix('\t') {
            calls.extend(call_of(fields));
        } else {
            let case = protocol::case_from_text(line);
            calls[first_of_case..].iter_mut().for_each(|call| call.case.clone_from(&case));
            first_of_case = calls.len();
        }
    }
    calls
}

fn call_of(fields: &str) -> Option<Call> {
    let mut fields = fields.split('\t');
    let (function, changes) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    let unchangeable = Some(fields.next()?.to_owned()).filter(|name| !name.is_empty());
    let point = Point { function, input: fields.next()?.to_owned() };
    Some(Call { point, changes, unchangeable, outputs: fields.map(str::to_owned).collect(), case: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hook_uses_the_librarys_folder_and_log() {
        assert!(
            [protocol::VARIABLE, protocol::LOG]
                .iter()
                .all(|name| fitcheck_runtime::HOOK.contains(&format!("\"{name}\"")))
        );
    }

    #[test]
    fn a_call_belongs_to_the_case_after_it() {
        let calls = calls_in("\t0\t1\t\tearly\tx\n\n\t0\t2\t\ta\tx\n\t1\t0\tRc\tb\t\nkey:1.2\n\t0\t1\t\tlate\tx\n");
        let cases: Vec<_> = calls.iter().map(|call| (call.point.input.as_str(), call.case.is_some())).collect();
        assert_eq!(cases, [("early", false), ("a", true), ("b", true), ("late", false)]);
    }
}
