//! The supervisor's side: confines one of its threads, and runs jobs from it.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use anyhow::{Context, Result};

use super::client::{receive, send};
use super::platform;
use super::policy::{Policy, Record, temporary_folders};
use super::process::{self, Runner};
use crate::files::{empty_folder, remove_all};
use crate::{Confinement, Job, Outcome, ProcessEnd, Watching};

#[derive(Clone)]
pub(super) struct SharedPolicy(Arc<Mutex<Policy>>);

impl SharedPolicy {
    pub fn lock(&self) -> MutexGuard<'_, Policy> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

/// Serves jobs from the socket on standard input, until it closes.
pub fn serve() -> Result<()> {
    // Out of the terminal's reach: Ctrl-C must not end us before we have cleaned up.
    rustix::process::setsid()?;
    let mut channel = BufReader::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let Some(confinement) = receive::<Option<Confinement>>(&mut channel)? else { return Ok(()) };
    // Only a process with one thread can enter new namespaces.
    let walls = confinement.as_ref().map(platform::Walls::prepare);
    let policy =
        Policy { confinement: confinement.unwrap_or_default(), temporary: temporary_folders(), ..Policy::default() };
    let policy = SharedPolicy(Arc::new(Mutex::new(policy)));

    // Confinement binds one thread and what it starts. This thread stays free, to answer for the other.
    let (sender, watches) = mpsc::channel();
    let jobs = std::thread::spawn({
        let policy = policy.clone();
        move || {
            let confine = || walls.map_or(Ok(()), |walls| confine(walls, &policy, sender));
            // The other side may be gone at any point, and then there is nobody to tell.
            let _ = run_jobs(&mut channel, &policy, confine);
            std::process::exit(0)
        }
    });
    if let Ok(watch) = watches.recv() {
        platform::answer(&watch, &policy);
    }
    jobs.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Confinement {
    /// The folders that the system is to let jobs write to. It can only allow a folder with all that is in it. So a
    /// watching supervisor asks for more than jobs may use, and enforces the exceptions itself.
    pub(super) fn writable(&self) -> Vec<PathBuf> {
        let mut writable = [vec![self.private.clone()], self.shared.clone(), self.allowed.clone()].concat();
        if self.watching != Watching::Nothing {
            let around_allowed = self.allowed.iter().map(|path| crate::files::nearest_existing(path).into()).collect();
            writable
                .extend([temporary_folders(), self.extensible.clone(), around_allowed, vec!["/proc".into()]].concat());
        }
        writable
    }
}

fn confine(walls: platform::Walls, policy: &SharedPolicy, watches: mpsc::Sender<platform::Watch>) -> Result<()> {
    let confinement = policy.lock().confinement.clone();
    fs::create_dir_all(confinement.private.join("tmp"))?;
    if let Some((path, number)) = &confinement.inherited {
        process::bequeath(&File::options().read(true).write(true).open(path)?, *number)?;
    }
    if confinement.watching != Watching::Nothing {
        let watch = platform::watch(confinement.watching).context("system calls cannot be watched")?;
        watches.send(watch).ok().context("nobody rules on system calls")?;
    }
    walls.raise(&confinement)
}

fn run_jobs(
    channel: &mut BufReader<UnixStream>,
    policy: &SharedPolicy,
    confine: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut runner = Runner::new()?;
    send(channel.get_ref(), &confine().map_err(|error| format!("could not set up the sandbox: {error:#}")))?;
    let served = serve_requests(&mut runner, channel, policy);
    clean_up(policy)?;
    served
}

/// A request without a job asks only for a clean-up.
fn serve_requests(runner: &mut Runner, channel: &mut BufReader<UnixStream>, policy: &SharedPolicy) -> Result<()> {
    while let Some(request) = receive::<Option<Job>>(channel)? {
        let outcome = match request {
            Some(job) => run_job(runner, &job, channel.get_ref(), policy).map(Some),
            None => clean_up(policy).map(|()| None),
        };
        send(channel.get_ref(), &outcome.map_err(|error| error.to_string()))?;
    }
    Ok(())
}

/// An unconfined supervisor has none.
fn private_temporary(policy: &SharedPolicy) -> Option<PathBuf> {
    Some(policy.lock().confinement.private.join("tmp")).filter(|folder| folder.is_absolute())
}

fn run_job(runner: &mut Runner, job: &Job, channel: &UnixStream, policy: &SharedPolicy) -> io::Result<Outcome> {
    // What an earlier job has kept is still to be undone.
    let Record { created, backups, .. } = std::mem::take(&mut policy.lock().job);
    policy.lock().job =
        Record { rights: job.rights.clone(), entropy: job.entropy, created, backups, ..Record::default() };
    let temporary = private_temporary(policy);
    let outcome = runner.run(job, temporary.as_deref(), channel, policy);

    let (mut effects, needs_turn, created, shared) = {
        let mut policy = policy.lock();
        let mut effects = std::mem::take(&mut policy.job.effects);
        effects.used_network |= policy.job.sockets.has_missed_a_server();
        if job.rights.precedent.is_some() {
            effects.read.retain(|path| !policy.told.contains(path) && policy.told.insert(path.clone()));
        }
        (effects, policy.job.needs_turn, policy.job.created.clone(), policy.confinement.shared.clone())
    };
    let left = created.into_iter().filter(|path| path.symlink_metadata().is_ok());
    let (in_shared, elsewhere): (Vec<_>, Vec<_>) = left.partition(|path| shared.iter().any(|it| path.starts_with(it)));
    effects.left_files = !in_shared.is_empty();
    effects.left_temporaries = elsewhere.len() + temporary.iter().flat_map(fs::read_dir).flatten().count();
    if !job.keeps_files {
        clean_up(policy)?;
    }
    let outcome = outcome?;
    Ok(Outcome { end: if needs_turn { ProcessEnd::NeedsTurn } else { outcome.end }, effects, ..outcome })
}

/// Removes what jobs have created, and puts back what they have changed.
fn clean_up(policy: &SharedPolicy) -> io::Result<()> {
    let Record { created, backups, .. } = std::mem::take(&mut policy.lock().job);
    let removal = created.iter().try_for_each(|path| remove_all(path));
    backups.restore().and(removal)?;
    private_temporary(policy).map_or(Ok(()), |folder| empty_folder(&folder))
}
