//! Does what the judge requests, with real builds and real processes. It decides nothing.

mod constants;
mod own_build;
mod test_run;

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use anyhow::Result;
use fitcheck_judge::{BuildForecast, CargoTestResult, MutantKey, Request, Response, TestIndex};
use fitcheck_sandbox::{Limits, cancel};
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::{FileId, Sources};

use super::harness::{Footprint, Harness, Worker};
use super::large_numbers::LargeNumbers;
use super::plain::PlainTester;
use super::trace::{Suite, TestName};
use super::{PlainEdit, build_steps};
use crate::build::{Builder, Optimised, WovenBuild};
use own_build::OwnBuilds;

/// The work bench: all that a request can refer to. Every worker reads it, and none changes it.
pub struct Bench<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub mutants: &'a HashMap<MutantKey, MutantIndex>,
    pub builder: Builder<'a>,
    pub harness: &'a Harness<'a>,
    pub build: &'a WovenBuild<'a>,
    pub suite: &'a Suite,
    /// How far the programs were optimised when the tests' times were taken.
    pub traced_as: Optimised,
    /// The tests that fail without any mutant, and that the user has chosen to leave out.
    pub skipped_tests: &'a BTreeSet<TestName>,
    /// The files that build scripts read as text.
    pub files_read_by_scripts: &'a BTreeSet<FileId>,
    /// Worked out when the first mutant hangs.
    pub large_numbers: OnceLock<LargeNumbers>,
}

/// One worker's means to do requests.
pub struct Executor<'a> {
    bench: &'a Bench<'a>,
    worker: Worker<'a>,
    /// Opened for the first own build.
    own_builds: Option<OwnBuilds<'a>>,
    cargo_test: CargoTest<'a>,
    warning: Option<String>,
}

enum CargoTest<'a> {
    NotStarted,
    Ready(Box<PlainTester<'a>>),
    Unavailable,
}

/// What a worker reports after a request.
pub struct Reply {
    pub response: Response,
    /// The tests that were to run.
    pub tests: BTreeSet<TestIndex>,
    pub footprint: Footprint,
    pub warning: Option<String>,
}

impl<'a> Executor<'a> {
    pub fn new(bench: &'a Bench<'a>, worker: Worker<'a>) -> Self {
        Self { bench, worker, own_builds: None, cargo_test: CargoTest::NotStarted, warning: None }
    }

    pub fn execute(&mut self, request: Request) -> Result<Reply> {
        let cores = &self.bench.harness.cores;
        let tests = request.runs().iter().flat_map(|run| &run.tests).copied().collect();
        let response = match request {
            Request::Run(run) => Response::Ran(self.run(&run)?),
            Request::RunInSequence(runs) => Response::RanInSequence(self.run_in_sequence(&runs)?),
            Request::Wait(time) => {
                std::thread::sleep(time);
                Response::Done
            }
            Request::FindUnseenWrites => Response::Answer(self.bench.harness.find_unseen_writes()?),
            Request::ForecastBuild(mutant, limits) => Response::Forecast(self.forecast_build(&mutant, limits)?),
            Request::Build(mutant, kind) => Response::Built(cores.crowded_by(|| self.build(&mutant, kind, None))?),
            Request::BuildProgram(mutant, kind, program) => {
                Response::Built(cores.crowded_by(|| self.build(&mutant, kind, Some(program)))?)
            }
            Request::BuildDoctests => Response::Built(cores.crowded_by(|| self.build_doctests())?),
            Request::RunNewTests(limits) => Response::NewTestFailure(self.run_new_tests(limits)?),
            Request::RestoreTree => {
                self.bench.harness.tree().create()?;
                Response::Done
            }
            Request::CargoTest(mutant) => Response::CargoTest(self.cargo_test(&mutant)?),
            Request::CheckCargoTest => {
                if let CargoTest::Ready(tester) = &mut self.cargo_test {
                    tester.ensure_unmutated_passes()?;
                }
                Response::Done
            }
        };
        Ok(Reply { response, tests, footprint: self.worker.take_footprint(), warning: self.warning.take() })
    }

    /// `limits` are for evaluating the constants.
    fn forecast_build(&mut self, mutant: &MutantKey, limits: Limits) -> Result<BuildForecast> {
        let Bench { sources, catalog, mutants, suite, .. } = self.bench;
        let forecast = self.evaluate_constants(mutant, limits)?;
        let runs_at_build_time = sources[catalog[mutants[mutant]].file].runs_at_build_time;
        match &suite.build_steps {
            Some(steps) if runs_at_build_time && forecast == BuildForecast::Unchanged => {
                build_steps::forecast(steps, &self.bench.suite.programs, self.bench.trigger(mutant), &mut self.worker)
            }
            _ => Ok(forecast),
        }
    }

    fn cargo_test(&mut self, mutant: &MutantKey) -> Result<CargoTestResult> {
        let Bench { builder, harness, sources, skipped_tests, files_read_by_scripts, .. } = self.bench;
        if let CargoTest::NotStarted = self.cargo_test {
            self.cargo_test = match PlainTester::start(*builder, harness, sources, skipped_tests, files_read_by_scripts)
            {
                Ok(tester) => CargoTest::Ready(Box::new(tester)),
                Err(error) => {
                    cancel::check()?;
                    let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
                    self.warning =
                        Some(format!("a build script may read the source, but is not shown the edits: {cause}"));
                    CargoTest::Unavailable
                }
            };
        }
        match &mut self.cargo_test {
            CargoTest::Ready(tester) => tester.test(&self.bench.edit(mutant), 0),
            _ => Ok(CargoTestResult::Unavailable),
        }
    }
}

impl<'a> Bench<'a> {
    fn edit(&self, mutant: &MutantKey) -> PlainEdit<'a> {
        PlainEdit::of(&self.catalog[self.mutants[mutant]], self.sources)
    }
}
