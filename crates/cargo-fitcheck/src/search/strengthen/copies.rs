//! Builds the copies of the chosen tests that report their values.
//!
//! The first build sees each value only as a whole, which shows its type. The second also looks into the values.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use fitcheck_source::syntax::Span;
use fitcheck_source::test_code::{Label, OBSERVED_VALUE, Observing, Point, PointKind, labelled};
use fitcheck_source::weave::InjectedItem;

use super::ProgramSearch;
use super::choose::ChosenTest;
use super::compile::{Fault, MOST_ROUNDS, TestCompiler};
use super::runs::{CopyRun, Seen};
use super::views::{Look, looks_into};
use crate::build::Program;
use crate::measure::harness::{Arming, Worker};
use crate::measure::trace::Trace;
use crate::pool::in_parallel;

/// The most values of one type that are looked into, in one test and in one program. Each view takes the compiler some time.
const MOST_VALUES_PER_TEST: usize = 4;
const MOST_VALUES_PER_PROGRAM: usize = 40;
/// A test with more points is mostly a table of cases. Only its first points are observed.
const MOST_POINTS: usize = 40;

/// A way to look at the value of one point.
pub struct View {
    /// An index into the test's points.
    pub point: usize,
    pub look: Look,
    /// The view does not compile, or its value differs from run to run.
    is_left_out: bool,
}

/// The copy of one test. The first numbers of its views stand for whether the points' assertions hold, and the later ones for `views`.
pub struct TestCopy<'a> {
    pub test: ChosenTest<'a>,
    pub trace: &'a Trace,
    views: Vec<View>,
    /// The literals that can be varied, as indexes into the test's literals.
    pub literals: BTreeSet<usize>,
}

/// A program of copies, with what each copy sees without any mutant.
pub struct Copies<'a> {
    pub program: Program,
    pub all: Vec<(TestCopy<'a>, Seen)>,
}

impl<'a> TestCopy<'a> {
    fn new(test: ChosenTest<'a>, trace: &'a Trace) -> Self {
        let points = 0..test.function.points.len().min(MOST_POINTS);
        let views = points.map(|point| View { point, look: Look::default(), is_left_out: false }).collect();
        Self { literals: (0..test.function.literals.len()).collect(), test, trace, views }
    }

    /// The views with their numbers.
    pub fn views(&self) -> impl DoubleEndedIterator<Item = (usize, &View)> {
        let first = self.test.function.points.len();
        self.views
            .iter()
            .enumerate()
            .filter(|(_, view)| !view.is_left_out)
            .map(move |(index, view)| (first + index, view))
    }

    pub fn view(&self, number: usize) -> &View {
        &self.views[number - self.test.function.points.len()]
    }

    pub fn point(&self, view: &View) -> &Point {
        &self.test.function.points[view.point]
    }

    fn leave_out(&mut self, number: usize) {
        self.views[number - self.test.function.points.len()].is_left_out = true;
    }

    pub fn run<'r>(&'r self, program: &'r Program, arming: Arming) -> CopyRun<'r> {
        CopyRun { program, name: self.test.name, trace: self.trace, arming, seed: 0, literals: &[] }
    }

    fn item(&self, number: usize) -> InjectedItem {
        let function = &self.test.function;
        let mut observing = Observing {
            views: vec![Vec::new(); function.points.len()],
            literals: self.literals.iter().map(|&literal| (literal, function.literals[literal])).collect(),
        };
        for (number, view) in self.views() {
            let value = if let PointKind::Variable(name) = &self.point(view).kind { name } else { OBSERVED_VALUE };
            observing.views[view.point].push((number, view.look.of_borrowed(value)));
        }
        let text = labelled(Label::Test(number), &function.observing_copy(&observing));
        InjectedItem { file: self.test.body.file, span: Span::empty(function.span.end), text }
    }
}

impl<'a> ProgramSearch<'a> {
    /// `None` if no copy builds and passes.
    pub(super) fn build_copies(
        &self,
        compiler: &mut TestCompiler,
        workers: &mut [Worker],
        tests: Vec<ChosenTest<'a>>,
    ) -> Result<Option<Copies<'a>>> {
        let suite = self.strengthener.suite;
        let copies = tests.into_iter().map(|test| (&suite[test.index].trace, test));
        let copies = copies.map(|(trace, test)| TestCopy::new(test, trace)).collect();
        let Some(mut whole) = build_and_run(compiler, workers, copies)? else { return Ok(None) };
        if !self.look_into_values(&mut whole) {
            return Ok(Some(whole));
        }
        build_and_run(compiler, workers, whole.all.into_iter().map(|(copy, _)| copy).collect())
    }

    /// Adds the views that the values' types offer. Returns whether there are any.
    fn look_into_values(&self, copies: &mut Copies) -> bool {
        let mut in_program: HashMap<&str, usize> = HashMap::new();
        let mut has_added = false;
        for (copy, seen) in &mut copies.all {
            let mut in_test: HashMap<&str, usize> = HashMap::new();
            let mut added = Vec::new();
            // A later value has been through more of the code.
            for (number, view) in copy.views().rev() {
                let Some(sight) = seen.sights.get(&number) else { continue };
                let counts = [&mut in_test, &mut in_program].map(|counts| counts.entry(&sight.type_name).or_default());
                let is_only_value = copy.test.function.points.len() <= 2;
                if *counts[0] < MOST_VALUES_PER_TEST && *counts[1] < MOST_VALUES_PER_PROGRAM || is_only_value {
                    counts.into_iter().for_each(|count| *count += 1);
                    let mut looks = looks_into(sight, self.apis);
                    // An assertion may replace a weak one only if it checks all that the weak one did.
                    looks.retain(|look| look.unwraps() || !matches!(copy.point(view).kind, PointKind::Weak { .. }));
                    added.extend(looks.into_iter().map(|look| View { point: view.point, look, is_left_out: false }));
                }
            }
            has_added |= !added.is_empty();
            copy.views.extend(added);
        }
        has_added
    }
}

/// Compiles the copies, without the parts that the compiler rejects. Keeps the copies that pass.
fn build_and_run<'a>(
    compiler: &mut TestCompiler,
    workers: &mut [Worker],
    mut copies: Vec<TestCopy<'a>>,
) -> Result<Option<Copies<'a>>> {
    for _ in 0..MOST_ROUNDS {
        if copies.is_empty() {
            break;
        }
        match compiler.compile(copies.iter().enumerate().map(|(number, copy)| copy.item(number)).collect())? {
            Ok(program) => {
                let all = in_parallel(workers, copies, |worker, copy| run_unmutated(worker, &program, copy))?;
                return Ok(Some(Copies { all: all.into_iter().flatten().collect(), program }));
            }
            Err(faults) if faults.is_empty() => break,
            Err(faults) => leave_out(&mut copies, &faults),
        }
    }
    Ok(None)
}

/// An error that points at no part may come from a literal whose type is no longer inferred. Failing that, the copy goes.
fn leave_out(copies: &mut Vec<TestCopy>, faults: &BTreeSet<Fault>) {
    let mut hopeless = Vec::new();
    for &Fault { test, part } in faults {
        let copy = &mut copies[test];
        let has_faulty_part = || faults.iter().any(|other| other.test == test && other.part.is_some());
        match part {
            Some(Label::View(number)) => copy.leave_out(number),
            Some(Label::Literal(literal)) => drop(copy.literals.remove(&literal)),
            _ if has_faulty_part() => {}
            _ if copy.literals.is_empty() => hopeless.push(test),
            _ => copy.literals.clear(),
        }
    }
    for test in hopeless.into_iter().rev() {
        copies.remove(test);
    }
}

/// Runs a copy with two seeds, and leaves out the views that differ. `None` if the copy does not pass.
fn run_unmutated<'a>(
    worker: &mut Worker,
    program: &Program,
    mut copy: TestCopy<'a>,
) -> Result<Option<(TestCopy<'a>, Seen)>> {
    let seen = copy.run(program, Arming::Trace).run(worker)?;
    let again = CopyRun { seed: 1, ..copy.run(program, Arming::Off) }.run(worker)?;
    if !seen.passed() || !again.passed() {
        log::debug!("The test `{}` is not strengthened, because its copy does not pass", copy.test.name);
        return Ok(None);
    }
    // The whole value of a point stays, since its type leads to further views.
    let is_unsteady = |&(number, view): &(usize, &View)| !view.look.is_whole() && seen.differs_from(&again, number);
    for number in copy.views().filter(is_unsteady).map(|(number, _)| number).collect::<Vec<_>>() {
        copy.leave_out(number);
    }
    Ok(Some((copy, seen.without_what_differs_from(&again))))
}
