//! Sends requests to a call program, and reads its answers. The process is started again whenever a call ends it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use fitcheck_sandbox::cancel::is_cancelled;
use fitcheck_sandbox::{CallProcess, Invocation, Isolation, NoAnswer};
use fitcheck_source::weave::Trigger;

use super::{CallProgram, Pick, Subject, term, wire};
use crate::measure::harness::{Arming, MEMORY_VARIABLE, SharedMemory};
use crate::measure::secrets::Secrets;

const MIB: u32 = 1 << 20;
/// The time limit for work that is known to end. No load on the machine should use it up.
const AMPLE_TIME: Duration = Duration::from_secs(120);

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The call returned. The text is the value's `Debug` output, or empty if its type is not `Debug`.
    Returned(String),
    Panicked {
        file: String,
        line: usize,
        message: String,
    },
    /// A part that the term picks is not there. For example, the term picks the value in `Ok`, and the call gave `Err`.
    MissingPart,
    /// The value's `Debug` output is too long to send.
    TooLong,
    /// The call passed the limit on steps.
    Endless,
    /// The process gave no answer.
    Silent(NoAnswer),
    /// The answer contains a secret, or comes from code that may know one.
    Private,
}

/// What one call may use.
#[derive(Clone, Copy)]
pub struct CallLimits {
    steps: u64,
    time: Duration,
    stack_bytes: u32,
    memory_bytes: u32,
    environment: Environment,
    /// Whether a call that passes the limit on steps must also be seen to spin before it counts as endless.
    confirms_hangs: bool,
}

impl CallLimits {
    /// Tight limits, so that a search loses little time on a bad input. The call sees no secret in the environment.
    pub const SEARCH: Self = Self {
        steps: 50_000,
        time: Duration::from_millis(100),
        stack_bytes: 2 * MIB,
        memory_bytes: 256 * MIB,
        environment: Environment::Empty,
        confirms_hangs: false,
    };

    /// Limits for checking what a search found. The call sees the environment that a test would see.
    ///
    /// They are so wide that a call which passes one is not merely slow or deeply recursive. The limit on steps is
    /// above the point at which a test made from any call within [`Self::SEARCH`] would count as a timeout.
    pub const CHECK: Self = Self {
        steps: 20_000_000,
        time: Duration::from_secs(2),
        stack_bytes: 256 * MIB,
        memory_bytes: 2048 * MIB,
        environment: Environment::Inherited,
        confirms_hangs: true,
    };
}

/// Whether a call process sees the user's environment variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Environment {
    Empty,
    Inherited,
}

/// A call of the original code, with a record of what it reached.
pub struct TracedCall {
    pub answer: Answer,
    /// The sites that the call reached, in ascending order.
    pub sites: Vec<usize>,
    pub steps: u64,
    /// The call used a static, the environment or the clock, so its answer may be different another time.
    pub is_unsteady: bool,
}

impl TracedCall {
    pub fn reaches(&self, mutant: Trigger) -> bool {
        self.sites.binary_search(&mutant.reach.0).is_ok()
    }
}

/// One process of a call program.
pub struct Caller {
    invocation: Invocation,
    is_confined: bool,
    limits: CallLimits,
    shared_memory: SharedMemory,
    state_site: usize,
    secrets: Arc<Secrets>,
    /// In a program with laws, the state site marks only code that uses private values.
    state_means_private: bool,
    /// `None` once the process has ended. The next call starts a new one.
    process: Option<CallProcess>,
    /// The core that [`Self::share_core`] uses, and the thread that it last moved there.
    core: usize,
    thread_on_core: Option<ThreadId>,
    /// The operations, as the program lists them: one on each line, starting with its id.
    pub listing: String,
}

impl Caller {
    /// Starts `count` callers, each of which has a core of its own for [`Self::share_core`].
    pub fn start_many(subject: &Subject, program: &CallProgram, limits: CallLimits, count: usize) -> Result<Vec<Self>> {
        (0..count).map(|core| Ok(Self { core, ..Self::start(subject, program, limits)? })).collect()
    }

    pub fn start(subject: &Subject, program: &CallProgram, limits: CallLimits) -> Result<Self> {
        static NEXT_FILE_NUMBER: AtomicUsize = AtomicUsize::new(0);
        let path = subject.scratch.join(format!("calls-{}", NEXT_FILE_NUMBER.fetch_add(1, Ordering::Relaxed)));
        let shared_memory = SharedMemory::create(path.as_ref(), &program.woven)?;
        let mut invocation = subject.invocation(program);
        if limits.environment == Environment::Empty {
            invocation.env.retain(|name, _| name.ends_with("LIBRARY_PATH"));
        }
        invocation.env.insert(MEMORY_VARIABLE.to_string_lossy().into_owned(), path.into());
        let mut caller = Self {
            invocation,
            is_confined: subject.is_confined,
            limits,
            shared_memory,
            state_site: program.woven.sites.state().0,
            secrets: Arc::clone(subject.secrets),
            state_means_private: subject.plan.is_for_laws,
            process: None,
            core: 0,
            thread_on_core: None,
            listing: String::new(),
        };
        caller.process = Some(caller.start_process()?);
        Ok(caller)
    }

    fn start_process(&mut self) -> Result<CallProcess> {
        let isolation = Isolation {
            inherits_environment: self.limits.environment == Environment::Inherited,
            memory_bytes: self.limits.memory_bytes.into(),
        };
        self.shared_memory.arm(Arming::Off, u64::MAX);
        let mut process = CallProcess::start(&self.invocation, isolation).context("could not start it")?;
        let filter = if self.is_confined { process.filter(wire::CHANNEL_FD) } else { Vec::new() };
        let listing = process.ask(&[&self.limits.stack_bytes.to_le_bytes()[..], &filter].concat(), AMPLE_TIME);
        self.listing = listing.map_err(|_| anyhow!("it ends before it takes any call"))?;
        Ok(process)
    }

    /// Ends the process, so that the next call gets a new one.
    pub fn restart(&mut self) {
        self.process = None;
    }

    /// Ends the process. All later processes get this environment.
    pub fn restart_with(&mut self, environment: Environment) {
        self.limits.environment = environment;
        self.restart();
    }

    /// Keeps the current thread and the call process on one core. Call this only on a pool's thread, since it lasts.
    ///
    /// The two take turns, and waking another core costs more than most calls.
    pub fn share_core(&mut self) {
        let current = thread::current().id();
        if self.thread_on_core != Some(current) {
            self.thread_on_core = Some(current);
            fitcheck_sandbox::stay_on_core(self.core);
            // A new process inherits the thread's core.
            self.restart();
        }
    }

    /// For a program whose operations take no arguments: the id of each operation, with the request that calls it.
    pub fn requests_by_id(&self) -> Vec<(usize, Vec<u8>)> {
        let ids = self.listing.lines().filter_map(|line| line.split('\t').next()?.parse().ok());
        ids.enumerate().map(|(position, id)| (id, term::request(position, Pick::Whole, &[]))).collect()
    }

    pub fn ask(&mut self, request: &[u8], arming: Arming) -> Answer {
        self.ask_within(request, arming, self.limits)
    }

    /// Runs the request on the original code, and records what it reaches.
    pub fn trace(&mut self, request: &[u8]) -> TracedCall {
        let answer = self.ask(request, Arming::Trace);
        let sites = self.shared_memory.reached_sites();
        let is_unsteady = sites.binary_search(&self.state_site).is_ok() || self.shared_memory.read_date();
        TracedCall { answer, sites, steps: self.steps(), is_unsteady }
    }

    /// Runs a request that cannot block, with a limit on its steps alone. The machine's load cannot change the answer.
    pub fn ask_patiently(&mut self, request: &[u8], arming: Arming) -> Answer {
        self.ask_within(request, arming, CallLimits { time: AMPLE_TIME, ..self.limits })
    }

    /// Runs the request under a mutant. The limit follows from `original_steps`, so an endless mutant is soon given up.
    pub fn ask_mutant(&mut self, request: &[u8], trigger: Trigger, original_steps: u64) -> Answer {
        let limits = CallLimits { steps: 10 * original_steps + 5000, confirms_hangs: false, ..self.limits };
        self.ask_within(request, Arming::Mutant(trigger), limits)
    }

    /// Whether the request hangs under the mutant by the measure of [`CallLimits::CHECK`], and is not merely slow.
    pub fn confirms_hang(&mut self, request: &[u8], trigger: Trigger) -> bool {
        self.ask_within(request, Arming::Mutant(trigger), CallLimits::CHECK) == Answer::Endless
    }

    /// Once the run is cancelled, every call fails at once. That ends each loop that makes a bounded number of calls.
    fn ask_within(&mut self, request: &[u8], arming: Arming, limits: CallLimits) -> Answer {
        if is_cancelled() {
            return Answer::Silent(NoAnswer::Ended);
        }
        let mut process = match self.process.take().map_or_else(|| self.start_process(), Ok) {
            Ok(process) => process,
            Err(error) => {
                log::debug!("A call is skipped, because the call program could not be started again: {error:#}.");
                return Answer::Silent(NoAnswer::Ended);
            }
        };
        self.shared_memory.arm(arming, limits.steps);
        if limits.confirms_hangs {
            self.shared_memory.sample_overrun();
        }
        let reply = match process.ask(request, limits.time) {
            Ok(reply) => reply,
            Err(no_answer) if !self.shared_memory.passed_step_limit() => return Answer::Silent(no_answer),
            // The call might end if it had more steps, so a test that makes it cannot be said to hang.
            Err(_) if limits.confirms_hangs && self.was_making_progress() => return Answer::Silent(NoAnswer::TooSlow),
            Err(_) => return Answer::Endless,
        };
        self.process = Some(process);
        if self.secrets.are_in(&reply) || self.state_means_private && self.shared_memory.used_state() {
            return Answer::Private;
        }
        parse_reply(&reply)
    }

    fn was_making_progress(&self) -> bool {
        !self.shared_memory.was_spinning() || self.shared_memory.predicted_end().is_some()
    }

    /// The number of steps that the last call took.
    pub fn steps(&self) -> u64 {
        self.shared_memory.steps()
    }
}

fn parse_reply(reply: &str) -> Answer {
    let mut rest = reply.chars();
    match rest.next() {
        Some(wire::RETURNED) => Answer::Returned(rest.as_str().to_owned()),
        Some(wire::PANICKED) => {
            let mut fields = rest.as_str().splitn(3, '\n');
            let file = fields.next().unwrap_or_default().to_owned();
            let line = fields.next().and_then(|line| line.parse().ok()).unwrap_or_default();
            let message = fields.next().unwrap_or_default().to_owned();
            // In a test that has a runtime, the call would go on.
            let needs_runtime = message == wire::NOT_READY || message.contains("Tokio") && message.contains("runtime");
            if needs_runtime { Answer::Silent(NoAnswer::Forbidden) } else { Answer::Panicked { file, line, message } }
        }
        Some(wire::TOO_LONG) => Answer::TooLong,
        _ => Answer::MissingPart,
    }
}
