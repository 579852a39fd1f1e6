//! How much memory and disk space this machine has.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::fs;
use std::path::Path;

/// The free space on a folder's disk, in blocks.
pub fn free_space(folder: &Path) -> Option<u64> {
    Some(rustix::fs::statvfs(folder).ok()?.f_bavail)
}

/// The machine's memory in bytes, or the limit of this process's container if that is lower.
pub fn usable_memory() -> u64 {
    // SAFETY: `sysconf` takes no pointers.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let physical = u64::try_from(pages).map_or(u64::MAX, |pages| pages * rustix::param::page_size() as u64);
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    physical.min(memory_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX))
}

/// The lowest memory limit among a process's control groups and their ancestors.
///
/// `groups` is the text of `/proc/PID/cgroup`: see cgroups(7). `mounts` is the folder at which the groups are mounted.
fn memory_limit(groups: &str, mounts: &Path) -> Option<u64> {
    let mut files = Vec::new();
    for line in groups.lines() {
        let (top, name, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            // Version 2 of control groups names no controller.
            [_, "", group] => (mounts.to_owned(), "memory.max", group),
            [_, "memory", group] => (mounts.join("memory"), "memory.limit_in_bytes", group),
            _ => continue,
        };
        files.extend(Path::new(group.trim_start_matches('/')).ancestors().map(|folder| top.join(folder).join(name)));
    }
    files.iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_around_a_control_group_counts() {
        let mounts = tempfile::tempdir().unwrap();
        for (path, limit) in
            [("a/b/memory.max", "max\n"), ("a/memory.max", "500\n"), ("memory/memory.limit_in_bytes", "700\n")]
        {
            let path = mounts.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        assert_eq!(memory_limit("0::/a/b\n", mounts.path()), Some(500));
        assert_eq!(memory_limit("5:cpu:/x\n4:memory:/docker/1f\n", mounts.path()), Some(700));
        assert_eq!(memory_limit("0::/\n", mounts.path()), None);
    }
}
