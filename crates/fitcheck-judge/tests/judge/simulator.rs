//! Plays the part of the engine and its workers for a made-up project.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use fitcheck_judge::{
    Allowance, Assignment, Basis, BrokenTest, BuildResult, Code, Event, Judge, Judgement, Killer, MutantKey, Needs,
    Observation, Overrun, Policy, Request, Response, Store, TestIndex, TestKind, TestResult, TestRun, Verdict,
};
use fitcheck_sandbox::Resource;

use crate::world::{Effect, Leftover, MIB, Mutant, Quirk, World, input_of_detour, key};

pub const MACHINE_MEMORY: u64 = 16 * 1024 * MIB;
const STEPS_PER_SECOND: f64 = 1e8;
/// The time in which an endless loop uses up its steps.
const SPINNING_TIME: Duration = Duration::from_millis(20);

pub struct Simulator {
    pub world: World,
    pub store: Store,
    pub assignments: Vec<Assignment>,
    pub limit_factor: f64,
    pub judges_in_rounds: bool,
    judge: Option<Judge>,
    /// For each worker, the request that it is working on.
    pub in_progress: Vec<Option<Request>>,
    /// Every request so far, with its worker.
    pub requests: Vec<(usize, Request)>,
    pub events: Vec<Event>,
    /// How far each pattern has come, by worker, test and mutant.
    pattern_positions: HashMap<(usize, usize, Option<usize>), usize>,
    server_outage: usize,
    last_built: usize,
    cargo_tests: usize,
}

/// What a process or a sequence of processes has left for later tests, by the numbers of the tests that will fail.
#[derive(Default)]
struct Traps {
    in_process: BTreeSet<usize>,
    in_files: BTreeSet<usize>,
}

pub fn killed_by(test: usize) -> Verdict {
    Verdict::Killed(Killer::Test(TestIndex(test)))
}

/// Judges all the mutants with one worker.
pub fn judge(world: World) -> Simulator {
    Simulator::new(world, 1, Policy::FirstDetector).finished()
}

pub fn audit(world: World) -> Simulator {
    Simulator::new(world, 1, Policy::AllDetectors).finished()
}

impl Simulator {
    pub fn new(world: World, workers: usize, policy: Policy) -> Self {
        let mut store = Store::default();
        store.set_needs(Needs { policy, ..Needs::default() });
        Self {
            assignments: (0..world.mutants.len()).map(|mutant| world.assignment(mutant)).collect(),
            world,
            store,
            limit_factor: 1.0,
            judges_in_rounds: false,
            judge: None,
            in_progress: vec![None; workers],
            requests: Vec::new(),
            events: Vec::new(),
            pattern_positions: HashMap::new(),
            server_outage: 0,
            last_built: 0,
            cargo_tests: 0,
        }
    }

    /// Starts a new run with the store as the cache would keep it. Any work in progress is lost.
    pub fn start(&mut self) -> Result<(), BrokenTest> {
        self.store = serde_json::from_str(&serde_json::to_string(&self.store).unwrap()).unwrap();
        self.store.set_tests(self.world.test_records());
        for assignment in &self.assignments {
            self.store.take_back(assignment);
        }
        self.in_progress.fill(None);
        let workers = self.in_progress.len();
        let allowance = Allowance::new(self.limit_factor, workers, MACHINE_MEMORY);
        let judge = Judge::new(self.world.suite.clone(), allowance, self.assignments.clone(), workers, &self.store);
        let judge = if self.judges_in_rounds { judge.in_rounds() } else { judge };
        let result = self.judge.insert(judge).advance(&mut self.store);
        self.take_requests();
        result
    }

    /// Adds a worker if it would find something to do, and says whether it did.
    pub fn add_worker(&mut self) -> bool {
        let judge = self.judge.as_mut().unwrap();
        let has_work = judge.has_untaken_work();
        if has_work {
            judge.add_worker(&mut self.store).unwrap();
            self.in_progress.resize(judge.worker_count(), None);
            self.take_requests();
        }
        has_work
    }

    /// Has one worker finish its request, if it has one.
    pub fn step(&mut self, worker: usize) -> Result<(), BrokenTest> {
        let Some(request) = self.in_progress[worker].take() else { return Ok(()) };
        let basis = basis_of(&request);
        let (response, elapsed) = self.execute(worker, request);
        let result = self.judge.as_mut().unwrap().respond(worker, response, basis, elapsed, &mut self.store);
        self.take_requests();
        result
    }

    pub fn run_to_end(&mut self) -> Result<(), BrokenTest> {
        while self.in_progress.iter().any(Option::is_some) {
            assert!(self.requests.len() < 100_000, "the judge does not come to an end");
            for worker in 0..self.in_progress.len() {
                self.step(worker)?;
            }
        }
        Ok(())
    }

    /// Does a whole run. The log then holds only that run.
    pub fn finished(mut self) -> Self {
        self.requests.clear();
        self.events.clear();
        self.start().unwrap();
        self.run_to_end().unwrap();
        self
    }

    fn take_requests(&mut self) {
        let judge = self.judge.as_mut().unwrap();
        self.events.extend(judge.take_events());
        for (worker, slot) in self.in_progress.iter_mut().enumerate() {
            if let Some(request) = judge.take_request(worker) {
                self.requests.push((worker, request.clone()));
                assert!(slot.replace(request).is_none(), "a busy worker got a request");
            }
        }
    }

    pub fn verdict(&self, mutant: usize) -> Verdict {
        self.store.verdict(&key(mutant)).expect("the mutant has a verdict")
    }

    pub fn judgement(&self, mutant: usize) -> &Judgement {
        self.store.judgement(&key(mutant)).expect("the mutant has a verdict")
    }

    /// The single processes that ran one version of the code, in order.
    pub fn runs_of(&self, code: Code) -> Vec<&TestRun> {
        let runs = self.requests.iter().filter_map(|(_, request)| match request {
            Request::Run(run) => Some(run),
            _ => None,
        });
        runs.filter(|run| run.code == code).collect()
    }

    /// The numbers of the tests in each process that ran `code`.
    pub fn batches_of(&self, code: Code) -> Vec<Vec<usize>> {
        self.runs_of(code).iter().map(|run| run.tests.iter().map(|test| test.0).collect()).collect()
    }

    pub fn count(&self, is_meant: impl Fn(&Request) -> bool) -> usize {
        self.requests.iter().filter(|(_, request)| is_meant(request)).count()
    }

    pub fn number_of(&self, mutant: &MutantKey) -> usize {
        (0..self.world.mutants.len()).find(|&number| key(number) == *mutant).unwrap()
    }

    fn mutant(&self, key: &MutantKey) -> &Mutant {
        &self.world.mutants[self.number_of(key)]
    }

    fn execute(&mut self, worker: usize, request: Request) -> (Response, Duration) {
        let mut elapsed = Duration::from_millis(1);
        let response = match request {
            Request::Run(run) => {
                let seen = self.run_process(worker, &run, &mut Traps::default());
                elapsed = seen.usage.wall;
                Response::Ran(seen)
            }
            Request::RunInSequence(runs) => {
                let mut traps = Traps::default();
                let mut outcomes = runs.iter().map(|run| self.run_process(worker, run, &mut traps)).enumerate();
                Response::RanInSequence(outcomes.find(|(_, seen)| seen.result != TestResult::Passed))
            }
            Request::Wait(time) => {
                elapsed = time;
                Response::Done
            }
            Request::FindUnseenWrites => Response::Answer(self.world.has_unseen_writer),
            Request::ForecastBuild(key, ..) => Response::Forecast(self.mutant(&key).forecast.clone().unwrap()),
            Request::Build(key, _) => {
                self.last_built = self.number_of(&key);
                Response::Built(self.mutant(&key).build.clone().unwrap_or(self.programs(false)))
            }
            Request::BuildProgram(key, _, program) => {
                self.last_built = self.number_of(&key);
                Response::Built(self.mutant(&key).build.clone().unwrap_or(BuildResult::Programs(vec![program])))
            }
            Request::BuildDoctests => Response::Built(
                self.world.mutants[self.last_built].doctest_build.clone().unwrap_or(self.programs(true)),
            ),
            Request::RunNewTests(_) => {
                let fails = self.world.mutants[self.last_built].fails_new_test;
                Response::NewTestFailure(fails.then(|| ("generated".to_owned(), "it failed".to_owned())))
            }
            Request::CargoTest(key) => {
                self.cargo_tests += 1;
                let results = &self.mutant(&key).cargo_test;
                Response::CargoTest(results[(self.cargo_tests - 1) % results.len()].clone())
            }
            Request::RestoreTree | Request::CheckCargoTest => Response::Done,
        };
        (response, elapsed)
    }

    fn programs(&self, are_doctests: bool) -> BuildResult {
        let tests = self.world.suite.tests.iter().filter(|test| (test.kind == TestKind::Doctest) == are_doctests);
        BuildResult::Programs(tests.map(|test| test.program).collect())
    }

    fn run_process(&mut self, worker: usize, run: &TestRun, traps: &mut Traps) -> Observation {
        let suite = self.world.suite.clone();
        let is_whole = suite[run.tests[0]].kind == TestKind::WholeProgram;
        let mut tests = run.tests.clone();
        if is_whole {
            tests = suite.tests_of(suite[run.tests[0]].program);
        }
        assert!(tests.iter().all(|&test| suite[test].program == suite[tests[0]].program));
        if tests.len() > 1 {
            tests.retain(|&test| suite[test].kind == TestKind::Named);
        }
        traps.in_process.clear();
        let mut seen = Observation { changed_value: Some(false), ..Observation::default() };
        for (position, &test) in tests.iter().enumerate() {
            let facts = &suite[test];
            seen.steps += facts.steps;
            seen.usage.wall += facts.usage.wall;
            seen.left_temporaries += facts.left_temporaries;
            seen.used_shared |= facts.uses_server || facts.uses_shared;
            let mut result = self.apply_effect(worker, run, test.0, &mut seen, traps);
            let has_ended = !matches!(result, TestResult::Exceeded(_)) && self.effect(run, test.0) != Effect::Crashes;
            if result == TestResult::Passed {
                result = self.apply_surroundings(worker, test.0, position, traps, &mut seen);
            }
            if let Effect::SpoilsServer(runs) = self.effect(run, test.0) {
                self.server_outage = runs;
            }
            let has_ended = has_ended && !matches!(result, TestResult::Exceeded(_));
            if has_ended && !is_whole && facts.kind == TestKind::Named {
                seen.passes.push(result == TestResult::Passed);
            }
            if result != TestResult::Passed {
                seen.result = result;
                seen.first_unpassed.get_or_insert(facts.name.clone());
                seen.output = format!("{} went wrong", facts.name);
                if !has_ended || !run.keeps_going {
                    break;
                }
            }
        }
        seen
    }

    fn effect(&self, run: &TestRun, test: usize) -> Effect {
        let Some(mutant) = run.mutant.as_ref().filter(|_| run.code != Code::Original) else { return Effect::Unreached };
        match self.mutant(mutant).effect(test) {
            effect @ Effect::SeesMovedLines(_) => effect,
            _ if run.code == Code::UneditedCopy => Effect::Unreached,
            effect => effect,
        }
    }

    /// What the mutant does to a test.
    fn apply_effect(
        &mut self,
        worker: usize,
        run: &TestRun,
        test: usize,
        seen: &mut Observation,
        traps: &mut Traps,
    ) -> TestResult {
        let is_woven = run.code != Code::OwnBuild;
        let fails_if = |fails: bool| if fails { TestResult::Failed } else { TestResult::Passed };
        let effect = self.effect(run, test);
        let had_reached_switch = seen.reached_switch;
        seen.reached_switch |= is_woven && !matches!(effect, Effect::Unreached | Effect::ReadsSource);
        match effect {
            Effect::Unreached | Effect::PassesNearby | Effect::SpoilsServer(_) => TestResult::Passed,
            Effect::Passes(changes_value) => {
                if seen.changed_value != Some(true) && changes_value != Some(false) {
                    seen.changed_value = changes_value;
                }
                TestResult::Passed
            }
            Effect::Fails | Effect::Crashes => TestResult::Failed,
            Effect::Varies(pattern) => {
                let mutant = run.mutant.as_ref().map(|key| self.number_of(key));
                let letter = self.next_letter(pattern, (worker, test, mutant));
                seen.reached_switch = had_reached_switch || letter != '-';
                result_of_letter(letter, seen)
            }
            // An own build counts no steps.
            Effect::Exceeds(Resource::Steps) if !is_woven => TestResult::Exceeded(Resource::Cpu),
            Effect::Exceeds(resource) => {
                seen.overrun = Overrun::Endless;
                seen.usage.cpu = SPINNING_TIME;
                TestResult::Exceeded(resource)
            }
            Effect::Slow(steps, overrun) => take_steps(steps, overrun, run, seen),
            Effect::SlowThenFails(steps) => match take_steps(steps, Overrun::MayEnd, run, seen) {
                TestResult::Passed => TestResult::Failed,
                stopped => stopped,
            },
            Effect::NeedsMemory(bytes) if bytes > run.limits.memory_bytes => TestResult::Exceeded(Resource::Memory),
            Effect::NeedsMemory(_) => TestResult::Passed,
            Effect::Overflows(plain_fails) => fails_if(if is_woven { !run.has_deep_stack } else { plain_fails }),
            Effect::OverflowsLate => match take_steps(100_000, Overrun::MayEnd, run, seen) {
                TestResult::Passed => fails_if(!run.has_deep_stack),
                stopped => stopped,
            },
            Effect::SeesMovedLines(plain_fails) => fails_if(is_woven || plain_fails),
            Effect::Leaves(leftover, victim) => {
                match leftover {
                    Leftover::Static => seen.used_state = is_woven,
                    Leftover::SharedFile => seen.wrote_shared = true,
                    Leftover::ProjectFile => seen.left_files = true,
                    Leftover::TemporaryFile => seen.left_temporaries += 1,
                }
                let lasts = matches!(leftover, Leftover::ProjectFile | Leftover::TemporaryFile);
                if lasts { &mut traps.in_files } else { &mut traps.in_process }.insert(victim);
                TestResult::Passed
            }
            Effect::ReadsSource => fails_if(run.shows_edit),
        }
    }

    /// What happens to a test that the mutant lets pass. `position` is the test's position in its process.
    fn apply_surroundings(
        &mut self,
        worker: usize,
        test: usize,
        position: usize,
        traps: &Traps,
        seen: &mut Observation,
    ) -> TestResult {
        if self.world.suite.tests[test].uses_server && self.server_outage > 0 {
            self.server_outage -= 1;
            return TestResult::Failed;
        }
        match self.world.quirks[test] {
            _ if traps.in_process.contains(&test) || traps.in_files.contains(&test) => TestResult::Failed,
            Quirk::Flaky(pattern) => result_of_letter(self.next_letter(pattern, (worker, test, None)), seen),
            Quirk::NeedsFreshProcess if position > 0 => TestResult::Failed,
            Quirk::NeedsFreshProcess | Quirk::Steady => TestResult::Passed,
        }
    }

    fn next_letter(&mut self, pattern: &str, user: (usize, usize, Option<usize>)) -> char {
        let position = self.pattern_positions.entry(user).or_default();
        *position += 1;
        pattern.as_bytes()[(*position - 1) % pattern.len()].into()
    }
}

fn basis_of(request: &Request) -> Basis {
    let runs = request.runs();
    let under_mutant = runs.iter().filter(|run| run.code == Code::Switched).flat_map(|run| &run.tests);
    Basis {
        tests: runs.iter().flat_map(|run| &run.tests).copied().collect(),
        inputs: under_mutant.map(|test| input_of_detour(test.0)).collect(),
    }
}

fn result_of_letter(letter: char, seen: &mut Observation) -> TestResult {
    match letter {
        'F' => TestResult::Failed,
        'H' => {
            seen.overrun = Overrun::Endless;
            seen.usage.cpu = SPINNING_TIME;
            TestResult::Exceeded(Resource::Steps)
        }
        _ => TestResult::Passed,
    }
}

/// Lets a test take some more steps, within the run's limits on steps and on CPU time.
fn take_steps(steps: u64, overrun: Overrun, run: &TestRun, seen: &mut Observation) -> TestResult {
    let is_counted = run.code != Code::OwnBuild;
    let wanted = seen.steps + steps;
    seen.steps = if is_counted { wanted.min(run.step_limit) } else { wanted };
    seen.usage.cpu = Duration::from_secs_f64(seen.steps as f64 / STEPS_PER_SECOND);
    if seen.usage.cpu > run.limits.cpu {
        TestResult::Exceeded(Resource::Cpu)
    } else if seen.steps < wanted {
        seen.overrun = overrun;
        TestResult::Exceeded(Resource::Steps)
    } else {
        TestResult::Passed
    }
}
