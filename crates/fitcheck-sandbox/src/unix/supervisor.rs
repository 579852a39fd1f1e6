//! The main function of a supervisor's process.
//!
//! The process has two threads. The *job thread* confines itself, and then starts the jobs, which inherit its
//! confinement. The main thread stays free of that thread's restrictions, and rules on the jobs' paused system calls.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use anyhow::{Context, Result};

use super::client::{Report, receive, send};
use super::platform::{self, Restrictions, Watch};
use super::policy::{JobRecord, Policy, system_temporary_folders};
use super::runner::{self, Runner};
use crate::files::{empty_folder, nearest_existing, remove_all};
use crate::{Confinement, Job, Outcome, ProcessEnd, Watching};

/// The policy, which both threads use.
#[derive(Clone)]
pub(super) struct SharedPolicy(Arc<Mutex<Policy>>);

impl SharedPolicy {
    pub fn lock(&self) -> MutexGuard<'_, Policy> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes this process a supervisor. It serves jobs from the socket on its standard input, until that socket closes.
pub fn serve() -> Result<()> {
    // A new session is out of the terminal's reach. Ctrl-C must not end the supervisor before it has cleaned up.
    rustix::process::setsid()?;
    let mut channel = BufReader::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let Some(mut confinement) = receive::<Option<Confinement>>(&mut channel)? else { return Ok(()) };
    // This comes before the job thread starts, because only a process with one thread can enter new namespaces.
    let restrictions = confinement.as_mut().map(Restrictions::prepare);
    let confinement =
        confinement.unwrap_or_else(|| Confinement { watching: Watching::Nothing, ..Confinement::default() });
    let policy = Policy { confinement, temporary: system_temporary_folders(), ..Policy::default() };
    let policy = SharedPolicy(Arc::new(Mutex::new(policy)));

    let (watch_sender, watch_receiver) = mpsc::channel();
    let job_thread = std::thread::spawn({
        let policy = policy.clone();
        move || {
            // The command may be gone at any point, and then there is nobody to tell of an error.
            let _ = run_job_thread(&mut channel, &policy, restrictions, watch_sender);
            std::process::exit(0)
        }
    });
    if let Ok(watch) = watch_receiver.recv() {
        platform::rule_on_calls(&watch, &policy);
    }
    job_thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Confinement {
    /// The folders that the kernel must let jobs write to.
    ///
    /// The kernel can only allow a folder with everything in it. So a supervisor that watches asks the kernel for more
    /// than jobs may use, and enforces the exceptions itself.
    pub(super) fn writable(&self) -> Vec<PathBuf> {
        let mut writable = vec![self.private.clone()];
        writable.extend_from_slice(&self.shared);
        writable.extend_from_slice(&self.allowed);
        if self.watching != Watching::Nothing {
            writable.extend(system_temporary_folders());
            writable.extend_from_slice(&self.extensible);
            // An allowed path need not exist yet.
            writable.extend(self.allowed.iter().map(|path| nearest_existing(path).to_owned()));
            writable.push("/proc".into());
        }
        writable
    }
}

/// `restrictions` is `None` for a supervisor without a confinement.
fn run_job_thread(
    channel: &mut BufReader<UnixStream>,
    policy: &SharedPolicy,
    restrictions: Option<Restrictions>,
    watch_sender: mpsc::Sender<Watch>,
) -> Result<()> {
    let mut runner = Runner::new()?;
    let confined = match restrictions {
        Some(restrictions) => confine_this_thread(restrictions, policy, watch_sender),
        None => Ok(()),
    };
    send(channel.get_ref(), &confined.map_err(|error| format!("could not set up the sandbox: {error:#}")))?;
    let served = serve_requests(&mut runner, channel, policy);
    clean_up(policy)?;
    served
}

/// If system calls are to be watched, the watch is sent to the main thread.
fn confine_this_thread(
    restrictions: Restrictions,
    policy: &SharedPolicy,
    watch_sender: mpsc::Sender<Watch>,
) -> Result<()> {
    let confinement = policy.lock().confinement.clone();
    fs::create_dir_all(confinement.temporary_folder())?;
    if let Some((path, number)) = &confinement.inherited {
        runner::pass_to_children(&File::options().read(true).write(true).open(path)?, *number)?;
    }
    if confinement.watching != Watching::Nothing {
        let watch = platform::watch(confinement.watching).context("system calls cannot be watched")?;
        watch_sender.send(watch).ok().context("nobody rules on system calls")?;
    }
    restrictions.apply(&confinement)
}

/// Answers requests until the channel closes. A request without a job asks only for a clean-up.
fn serve_requests(runner: &mut Runner, channel: &mut BufReader<UnixStream>, policy: &SharedPolicy) -> Result<()> {
    while let Some(request) = receive::<Option<Job>>(channel)? {
        let outcome = match request {
            Some(job) => {
                run_job(runner, &job, channel.get_ref(), policy).map(|outcome| Some(Report::Ended(Box::new(outcome))))
            }
            None => clean_up(policy).map(|()| None),
        };
        send(channel.get_ref(), &outcome.map_err(|error| error.to_string()))?;
    }
    Ok(())
}

/// The jobs' private temporary folder. A supervisor without a confinement has none.
fn private_temporary(policy: &SharedPolicy) -> Option<PathBuf> {
    Some(policy.lock().confinement.temporary_folder()).filter(|folder| folder.is_absolute())
}

fn run_job(runner: &mut Runner, job: &Job, channel: &UnixStream, policy: &SharedPolicy) -> io::Result<Outcome> {
    policy.lock().begin_job(job);
    let temporary = private_temporary(policy);
    let outcome = runner.run(job, temporary.as_deref(), channel, policy);

    let mut effects = policy.lock().take_effects();
    // The lock may not be held while this thread looks at files. Those calls may be paused, and the main thread might
    // be waiting for the lock instead of answering them.
    let (needs_turn, created, shared) = {
        let policy = policy.lock();
        (policy.job.needs_turn, policy.job.created.clone(), policy.confinement.shared.clone())
    };
    for path in created.iter().filter(|path| path.symlink_metadata().is_ok()) {
        if shared.iter().any(|folder| path.starts_with(folder)) {
            effects.left_files = true;
        } else {
            effects.left_temporaries += 1;
        }
    }
    if let Some(Ok(entries)) = temporary.map(fs::read_dir) {
        effects.left_temporaries += entries.count();
    }
    if !job.keeps_files {
        clean_up(policy)?;
    }
    let outcome = outcome?;
    Ok(Outcome { end: if needs_turn { ProcessEnd::NeedsTurn } else { outcome.end }, effects, ..outcome })
}

/// Removes what jobs have created, and puts back what they have changed.
fn clean_up(policy: &SharedPolicy) -> io::Result<()> {
    let JobRecord { created, backups, .. } = std::mem::take(&mut policy.lock().job);
    // The backups are restored even if a removal fails.
    let removal = created.iter().try_for_each(|path| remove_all(path));
    backups.restore()?;
    removal?;
    private_temporary(policy).map_or(Ok(()), |folder| empty_folder(&folder))
}
