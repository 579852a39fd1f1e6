//! Holds a running job to its limits.

use std::path::Path;
use std::time::{Duration, Instant};

use super::system::free_space;
use super::{Job, Resource, ResourceUse};

/// How often a job is measured. Most end before the first time.
pub const TICK: Duration = Duration::from_millis(25);
const MAX_PROCESSES: usize = 1024;
/// The last resort, for a job that neither computes nor sleeps: this many times its other limits.
const CLOCK_FACTOR: u32 = 20;

/// One look at a job's processes.
#[derive(Default)]
pub struct Sample {
    pub processes: usize,
    pub cpu: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
    pub asleep: bool,
}

/// Compares a job's samples with its limits.
pub struct Meter<'a> {
    job: &'a Job,
    /// The folders that it could fill, each with the free space that it had at the start.
    disks: Vec<(&'a Path, u64)>,
    last: Instant,
    idle: Duration,
    pub peak: ResourceUse,
}

impl<'a> Meter<'a> {
    pub fn new(job: &'a Job, temporary: Option<&'a Path>, started: Instant) -> Self {
        let disks = temporary
            .into_iter()
            .flat_map(|temporary| [temporary, &job.invocation.dir])
            .filter_map(|folder| Some((folder, free_space(folder)?)))
            .collect();
        Self { job, disks, last: started, idle: Duration::ZERO, peak: ResourceUse::default() }
    }

    #[cfg(unix)]
    pub fn is_due(&self) -> bool {
        self.last.elapsed() >= TICK
    }

    pub fn check(&mut self, sample: &Sample) -> Option<Resource> {
        // A longer gap means that we did not run either: the machine slept, or is overloaded.
        let passed = std::mem::replace(&mut self.last, Instant::now()).elapsed().min(2 * TICK);
        self.idle += if sample.asleep { passed } else { Duration::ZERO };
        self.peak = ResourceUse {
            wall: self.peak.wall + passed,
            cpu: self.peak.cpu.max(sample.cpu),
            memory_bytes: self.peak.memory_bytes.max(sample.memory_bytes),
            written_bytes: self.peak.written_bytes.max(sample.written_bytes),
        };
        let limits = self.job.limits;
        let half_of_a_disk_is_gone =
            self.disks.iter().any(|&(folder, first)| free_space(folder).is_some_and(|now| now < first / 2));
        let clock_limit = limits.cpu.saturating_add(limits.idle).saturating_mul(CLOCK_FACTOR);
        let excesses = [
            (sample.memory_bytes > limits.memory_bytes, Resource::Memory),
            (sample.written_bytes > limits.written_bytes || half_of_a_disk_is_gone, Resource::Disk),
            (sample.processes > MAX_PROCESSES, Resource::Processes),
            (sample.cpu > limits.cpu, Resource::Cpu),
            (self.idle > limits.idle || self.peak.wall > clock_limit, Resource::Clock),
        ];
        excesses.into_iter().find_map(|(exceeded, resource)| exceeded.then_some(resource))
    }
}
