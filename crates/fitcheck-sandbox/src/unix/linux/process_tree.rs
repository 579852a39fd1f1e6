//! The supervisor's descendants, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};

use super::blocked::Standstill;
use crate::meter::Sample;

/// All processes that descend from the supervisor. Apart from fork servers, they belong to the current job.
pub struct ProcessTree {
    /// The processes that are known not to descend from the supervisor. Skipping them makes a scan cheap on a busy
    /// machine.
    strangers: HashSet<i32>,
    /// How the job stood at the last sample, if nothing could wake it.
    standstill: Option<Standstill>,
}

/// The state of one process or thread.
struct Stat {
    parent: i32,
    asleep: bool,
    /// The CPU time, including that of the children that the process has waited for.
    cpu_ticks: u64,
    resident_pages: u64,
}

impl Stat {
    /// `task` is a folder such as `/proc/7`. The fields have the numbers that proc_pid_stat(5) gives them.
    fn read(task: &str) -> Option<Self> {
        let text = String::from_utf8_lossy(&fs::read(format!("{task}/stat")).ok()?).into_owned();
        // Field 2 is the program's name, in brackets, and may hold spaces. So the list starts at field 3.
        let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
        let number = |position: usize| fields.get(position - 3)?.parse::<u64>().ok();
        Some(Self {
            parent: number(4)? as i32,
            // A thread that is running, waiting for a disk or stopped by a signal is not asleep.
            asleep: !matches!(*fields.first()?, "R" | "D" | "T"),
            cpu_ticks: (14..=17).filter_map(number).sum(),
            resident_pages: number(24)?,
        })
    }
}

/// The entries of a folder whose names are numbers, such as the process ids in `/proc`.
pub fn numbered_entries(folder: &str) -> impl Iterator<Item = i32> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Whether a process, or the process of a thread, descends from the supervisor.
pub fn is_descendant(pid: i32) -> bool {
    let mut ancestors = std::iter::successors(parent_of(pid), |&pid| parent_of(pid));
    ancestors.any(|ancestor| ancestor == getpid().as_raw_nonzero().get())
}

pub fn parent_of(pid: i32) -> Option<i32> {
    Some(Stat::read(&format!("/proc/{pid}"))?.parent)
}

impl ProcessTree {
    /// Makes the orphans of this process's descendants become its own children, so that none escapes from the tree.
    pub fn adopt_orphans() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self { strangers: HashSet::new(), standstill: None })
    }

    /// Scans `/proc` for the supervisor's descendants. The fork servers are left out: their CPU time is that of earlier
    /// jobs.
    fn members(&mut self, fork_servers: &[Pid]) -> HashMap<i32, Stat> {
        let all: HashSet<i32> = numbered_entries("/proc").collect();
        self.strangers.retain(|pid| all.contains(pid));
        let stat = |&pid: &i32| Some((pid, Stat::read(&format!("/proc/{pid}"))?));
        let mut unknown: HashMap<i32, Stat> = all.difference(&self.strangers).filter_map(stat).collect();
        let mut members = HashMap::new();
        let mut parents = HashSet::from([getpid().as_raw_nonzero().get()]);
        while !parents.is_empty() {
            let children: Vec<_> = unknown.extract_if(|_, stat| parents.contains(&stat.parent)).collect();
            parents = children.iter().map(|&(pid, _)| pid).collect();
            members.extend(children);
        }
        // If a process's parent ended during the scan, the process may be a descendant after all. The next scan
        // decides.
        let has_known_parent = |stat: &Stat| {
            stat.parent == 0 || unknown.contains_key(&stat.parent) || self.strangers.contains(&stat.parent)
        };
        let strangers: Vec<i32> =
            unknown.iter().filter(|(_, stat)| has_known_parent(stat)).map(|(&pid, _)| pid).collect();
        self.strangers.extend(strangers);
        for server in fork_servers {
            members.remove(&server.as_raw_nonzero().get());
        }
        members
    }

    /// Measures the current job's processes.
    pub fn sample(&mut self, _group: Pid, fork_servers: &[Pid]) -> Sample {
        let members = self.members(fork_servers);
        let asleep = |&pid: &i32| {
            numbered_entries(&format!("/proc/{pid}/task"))
                .all(|thread| Stat::read(&format!("/proc/{pid}/task/{thread}")).is_none_or(|stat| stat.asleep))
        };
        let written = |pid: &i32| {
            let counters = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
            counters.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<u64>().ok())
        };
        let ticks: u64 = members.values().map(|stat| stat.cpu_ticks).sum();
        let asleep = members.keys().all(asleep);
        let standstill = if asleep { Standstill::of(members.keys().copied().collect()) } else { None };
        let stands_still = standstill.is_some() && standstill == self.standstill;
        self.standstill = standstill;
        Sample {
            processes: members.len(),
            cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
            memory_bytes: members.values().map(|stat| stat.resident_pages).sum::<u64>()
                * rustix::param::page_size() as u64,
            written_bytes: members.keys().filter_map(written).sum(),
            asleep,
            stands_still,
        }
    }

    /// Kills every descendant except for the fork servers. Returns whether there was any to kill.
    pub fn kill_all_but(&mut self, fork_servers: &[Pid]) -> bool {
        // A stranger may have ended, and a descendant may have been given its id.
        self.strangers.clear();
        let members = self.members(fork_servers);
        for pid in members.keys().copied().filter_map(Pid::from_raw) {
            let _ = kill_process(pid, Signal::KILL);
        }
        !members.is_empty()
    }
}
