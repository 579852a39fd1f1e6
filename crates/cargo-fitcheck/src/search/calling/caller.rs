//! Our side of a program that serves calls. It is started again whenever a call ends it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use fitcheck_sandbox::{CallProcess, Invocation, Isolation, NoAnswer};
use fitcheck_source::weave::Trigger;

use super::{Program, Subject, wire};
use crate::measure::harness::{Arming, MEMORY_VARIABLE, SharedMemory};
use crate::measure::secrets::Secrets;

const MIB: u32 = 1 << 20;
const SEARCH_STEPS: u64 = 50_000;
/// More than makes a timeout of any call that the search lets through.
const CHECK_STEPS: u64 = 20_000_000;
const SEARCH_TIME: Duration = Duration::from_millis(100);
const CHECK_TIME: Duration = Duration::from_secs(2);
/// For what ends by itself, however busy the machine is.
const AMPLE_TIME: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// As `Debug` shows it, or empty if it has none.
    Returned(String),
    Panicked {
        file: String,
        line: usize,
        message: String,
    },
    /// The part that was picked is not there.
    Unfit,
    TooLong,
    /// It passed the limit on steps.
    Endless,
    Silent(NoAnswer),
    /// It shows a secret, or comes from code that may know one.
    Private,
}

/// How much a call may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Care {
    /// Little, and it sees no secret in the environment.
    Search,
    /// So much more that a call which passes a limit here is not merely slow or deep. It sees what a test would.
    Check,
}

pub struct Caller {
    invocation: Invocation,
    is_confined: bool,
    care: Care,
    board: SharedMemory,
    state_site: usize,
    secrets: Arc<Secrets>,
    /// The program's marks of state are all for private values.
    marks_only_private: bool,
    /// Its next process sees the user's variables.
    inherits_environment: bool,
    cell: Option<CallProcess>,
    /// The operations, as the program lists them.
    pub listing: String,
}

impl AsMut<Self> for Caller {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl Caller {
    pub fn start(subject: &Subject, program: &Program, care: Care) -> Result<Self> {
        static BOARDS: AtomicUsize = AtomicUsize::new(0);
        let path = subject.scratch.join(format!("calls-{}", BOARDS.fetch_add(1, Ordering::Relaxed)));
        let board = SharedMemory::create(path.as_ref(), &program.woven)?;
        let mut invocation = program.invocation.clone();
        invocation.env.retain(|name, _| care == Care::Check || name.ends_with("LIBRARY_PATH"));
        invocation.env.insert(MEMORY_VARIABLE.to_string_lossy().into_owned(), path.into());
        let mut caller = Self {
            invocation,
            is_confined: subject.is_confined,
            care,
            board,
            state_site: program.woven.state_site.0,
            secrets: Arc::clone(subject.secrets),
            marks_only_private: subject.plan.hosts_laws,
            inherits_environment: care == Care::Check,
            cell: None,
            listing: String::new(),
        };
        caller.cell = Some(caller.open()?);
        Ok(caller)
    }

    fn open(&mut self) -> Result<CallProcess> {
        let (stack, memory) = if self.care == Care::Check { (256 * MIB, 2048 * MIB) } else { (2 * MIB, 256 * MIB) };
        let isolation = Isolation { inherits_environment: self.inherits_environment, memory_bytes: memory.into() };
        self.board.arm(Arming::Off, u64::MAX);
        let mut cell = CallProcess::start(&self.invocation, isolation).context("could not start it")?;
        let filter = if self.is_confined { cell.filter(wire::CHANNEL_FD) } else { Vec::new() };
        let listing = cell.ask(&[&stack.to_le_bytes()[..], &filter].concat(), AMPLE_TIME);
        self.listing = listing.map_err(|_| anyhow!("it ends before it takes any call"))?;
        Ok(cell)
    }

    /// The next call gets a new process.
    pub fn forget(&mut self) {
        self.cell = None;
    }

    /// The next call gets a new process, with or without the user's variables.
    pub fn start_afresh(&mut self, inherits_environment: bool) {
        self.inherits_environment = inherits_environment;
        self.forget();
    }

    /// Keeps this thread, which must be there for nothing else, on one core with the program. They take
    /// turns, and waking another core costs more than most calls.
    pub fn share_core(&mut self, index: usize) {
        fitcheck_sandbox::stay_on_core(index);
        self.forget();
    }

    pub fn ask(&mut self, request: &[u8], arming: Arming) -> Answer {
        self.ask_within(
            request,
            arming,
            if self.care == Care::Check { CHECK_STEPS } else { SEARCH_STEPS },
            self.patience(),
        )
    }

    /// For a call that only its steps can keep from ending. The answer does not depend on the machine's load.
    pub fn ask_patiently(&mut self, request: &[u8], arming: Arming) -> Answer {
        self.ask_within(request, arming, SEARCH_STEPS, AMPLE_TIME)
    }

    fn patience(&self) -> Duration {
        if self.care == Care::Check { CHECK_TIME } else { SEARCH_TIME }
    }

    /// Under a mutant, given the `steps` that the original takes. An endless one is then soon given up.
    pub fn ask_mutant(&mut self, request: &[u8], trigger: Trigger, steps: u64) -> Answer {
        self.ask_within(request, Arming::Mutant(trigger), 10 * steps + 5000, self.patience())
    }

    fn ask_within(&mut self, request: &[u8], arming: Arming, step_limit: u64, patience: Duration) -> Answer {
        let Some(mut cell) = self.cell.take().or_else(|| self.open().ok()) else {
            return Answer::Silent(NoAnswer::Ended);
        };
        self.board.arm(arming, step_limit);
        if step_limit == CHECK_STEPS {
            self.board.sample_overrun();
        }
        let answer = match cell.ask(request, patience) {
            Ok(answer) => answer,
            // It may end after all, so no test can be said to hang on it.
            Err(_) if self.board.passed_step_limit() && step_limit == CHECK_STEPS && self.may_have_ended() => {
                return Answer::Silent(NoAnswer::TooSlow);
            }
            Err(_) if self.board.passed_step_limit() => return Answer::Endless,
            Err(silence) => return Answer::Silent(silence),
        };
        self.cell = Some(cell);
        if self.secrets.are_in(&answer) || self.marks_only_private && self.board.used_state() {
            return Answer::Private;
        }
        let mut rest = answer.chars();
        match rest.next() {
            Some(wire::RETURNED) => Answer::Returned(rest.as_str().to_owned()),
            Some(wire::PANICKED) => {
                let mut parts = rest.as_str().splitn(3, '\n').map(str::to_owned);
                let [file, line, message] = [(); 3].map(|()| parts.next().unwrap_or_default());
                Answer::Panicked { file, line: line.parse().unwrap_or_default(), message }
            }
            Some(wire::TOO_LONG) => Answer::TooLong,
            _ => Answer::Unfit,
        }
    }

    fn may_have_ended(&self) -> bool {
        !self.board.was_spinning() || self.board.forecast().is_some()
    }

    /// The sites that the last traced call reached.
    pub fn reached(&self) -> Vec<usize> {
        self.board.reached_sites()
    }

    /// Whether a traced call that reached these sites used a static, the environment or the clock.
    pub fn is_unsteady(&self, reached: &[usize]) -> bool {
        reached.binary_search(&self.state_site).is_ok() || self.board.read_date()
    }

    pub fn steps(&self) -> u64 {
        self.board.steps()
    }
}
