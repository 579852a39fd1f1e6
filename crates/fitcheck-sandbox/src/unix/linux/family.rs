//! The supervisor's descendants, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};

use crate::meter::Sample;

pub struct Family {
    /// Processes known to be someone else's, so that a look costs little on a busy machine.
    strangers: HashSet<i32>,
}

struct Stat {
    parent: i32,
    asleep: bool,
    /// With the children that it has waited for.
    cpu_ticks: u64,
    resident_pages: u64,
}

impl Stat {
    /// `task` is a folder such as `/proc/7`. The fields are those of proc_pid_stat(5).
    fn read(task: &str) -> Option<Self> {
        let text = String::from_utf8_lossy(&fs::read(format!("{task}/stat")).ok()?).into_owned();
        let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
        let number = |position: usize| fields.get(position - 3)?.parse::<u64>().ok();
        Some(Self {
            parent: number(4)? as i32,
            asleep: !matches!(*fields.first()?, "R" | "D" | "T"),
            cpu_ticks: (14..=17).filter_map(number).sum(),
            resident_pages: number(24)?,
        })
    }
}

pub fn numbered(folder: &str) -> impl Iterator<Item = i32> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Whether a process, or the process of a thread, descends from this one.
pub fn is_descendant(pid: i32) -> bool {
    let mut ancestors = std::iter::successors(parent_of(pid), |&pid| parent_of(pid));
    ancestors.any(|ancestor| ancestor == getpid().as_raw_nonzero().get())
}

pub fn parent_of(pid: i32) -> Option<i32> {
    Some(Stat::read(&format!("/proc/{pid}"))?.parent)
}

impl Family {
    /// Has orphans handed to this process rather than to init.
    pub fn adopt() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self { strangers: HashSet::new() })
    }

    /// But for the fork `servers`, whose time is that of earlier jobs.
    fn members(&mut self, servers: &[Pid]) -> HashMap<i32, Stat> {
        let all: HashSet<i32> = numbered("/proc").collect();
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
        // One whose parent ended during the look may turn out to be ours at the next.
        let settled = |stat: &Stat| {
            stat.parent == 0 || unknown.contains_key(&stat.parent) || self.strangers.contains(&stat.parent)
        };
        let strangers: Vec<i32> = unknown.iter().filter(|(_, stat)| settled(stat)).map(|(&pid, _)| pid).collect();
        self.strangers.extend(strangers);
        servers.iter().for_each(|server| _ = members.remove(&server.as_raw_nonzero().get()));
        members
    }

    pub fn sample(&mut self, _group: Pid, servers: &[Pid]) -> Sample {
        let members = self.members(servers);
        let asleep = |&pid: &i32| {
            numbered(&format!("/proc/{pid}/task"))
                .all(|thread| Stat::read(&format!("/proc/{pid}/task/{thread}")).is_none_or(|stat| stat.asleep))
        };
        let written = |pid: &i32| {
            let counters = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
            counters.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<u64>().ok())
        };
        let ticks: u64 = members.values().map(|stat| stat.cpu_ticks).sum();
        Sample {
            processes: members.len(),
            cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
            memory_bytes: members.values().map(|stat| stat.resident_pages).sum::<u64>()
                * rustix::param::page_size() as u64,
            written_bytes: members.keys().filter_map(written).sum(),
            asleep: members.keys().all(asleep),
        }
    }

    /// Returns whether there was anyone to kill.
    pub fn kill(&mut self, servers: &[Pid]) -> bool {
        // A stranger's number may have been reused.
        self.strangers.clear();
        let members = self.members(servers);
        for pid in members.keys().copied().filter_map(Pid::from_raw) {
            let _ = kill_process(pid, Signal::KILL);
        }
        !members.is_empty()
    }
}
