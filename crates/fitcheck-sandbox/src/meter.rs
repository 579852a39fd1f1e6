//! Compares a running job's use of resources with its limits.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::system::free_space;
use crate::{Activity, Job, Resource, ResourceUse};

/// How often a job is measured. Most jobs end before their first measurement.
pub const TICK: Duration = Duration::from_millis(25);
/// A job that has used more CPU time than this since the last sample counts as awake. Systems count CPU time in steps of
/// this size.
const CPU_OF_A_SLEEPER: Duration = Duration::from_millis(10);
const MAX_PROCESSES: usize = 1024;
/// A job is stopped when its time by the clock is this many times the sum of its CPU and idle limits. That is the last
/// resort, for a job that neither computes nor sleeps.
const CLOCK_FACTOR: u32 = 20;

/// One measurement of all of a job's processes.
#[derive(Default)]
pub struct Sample {
    pub processes: usize,
    pub cpu: Duration,
    pub memory_bytes: u64,
    pub written_bytes: u64,
    /// Whether every thread of every process is asleep.
    pub asleep: bool,
    /// Whether no thread has run since the last sample, and nothing that the job has open could wake one.
    pub stands_still: bool,
}

/// The running totals of one job.
pub struct Meter<'a> {
    job: &'a Job,
    /// The folders whose disks the job could fill, each with the free space that it had at the start.
    disks: Vec<(&'a Path, u64)>,
    last_check: Instant,
    idle: Duration,
    pub peak: ResourceUse,
    /// What the job was doing at the last sample.
    pub activity: Activity,
}

impl<'a> Meter<'a> {
    /// Free space is watched only for a confined job, which is a job with a `temporary` folder.
    pub fn new(job: &'a Job, temporary: Option<&'a Path>, started: Instant) -> Self {
        let mut disks = Vec::new();
        if let Some(temporary) = temporary {
            for folder in [temporary, &job.invocation.dir] {
                if let Some(space) = free_space(folder) {
                    disks.push((folder, space));
                }
            }
        }
        Self {
            job,
            disks,
            last_check: started,
            idle: Duration::ZERO,
            peak: ResourceUse::default(),
            activity: Activity::Awake,
        }
    }

    /// Whether it is time for the next sample.
    #[cfg(unix)]
    pub fn is_due(&self) -> bool {
        self.last_check.elapsed() >= TICK
    }

    /// Adds a sample to the totals. Returns the resource whose limit the job has passed, if any.
    pub fn check(&mut self, sample: &Sample) -> Option<Resource> {
        // A longer gap means that the supervisor did not run either: the machine slept, or is overloaded.
        let passed = std::mem::replace(&mut self.last_check, Instant::now()).elapsed().min(2 * TICK);
        if sample.asleep {
            self.idle += passed;
        }
        let new_cpu = sample.cpu.saturating_sub(self.peak.cpu);
        self.activity = if sample.asleep && new_cpu <= CPU_OF_A_SLEEPER {
            Activity::Asleep { memory_bytes: sample.memory_bytes }
        } else {
            Activity::Awake
        };
        self.peak = ResourceUse {
            wall: self.peak.wall + passed,
            cpu: self.peak.cpu.max(sample.cpu),
            memory_bytes: self.peak.memory_bytes.max(sample.memory_bytes),
            written_bytes: self.peak.written_bytes.max(sample.written_bytes),
            stood_still: self.peak.stood_still || sample.stands_still,
            ..self.peak
        };
        let limits = self.job.limits;
        let clock_limit = limits.cpu.saturating_add(limits.idle).saturating_mul(CLOCK_FACTOR);
        if sample.memory_bytes > limits.memory_bytes {
            Some(Resource::Memory)
        } else if sample.written_bytes > limits.written_bytes || self.has_halved_free_space() {
            Some(Resource::Disk)
        } else if sample.processes > MAX_PROCESSES {
            Some(Resource::Processes)
        } else if sample.cpu > limits.cpu {
            Some(Resource::Cpu)
        } else if sample.stands_still && limits.stops_at_standstill {
            Some(Resource::Blocked)
        } else if self.idle > limits.idle || self.peak.wall > clock_limit {
            Some(Resource::Clock)
        } else {
            None
        }
    }

    fn has_halved_free_space(&self) -> bool {
        self.disks.iter().any(|&(folder, at_start)| free_space(folder).is_some_and(|now| now < at_start / 2))
    }
}
