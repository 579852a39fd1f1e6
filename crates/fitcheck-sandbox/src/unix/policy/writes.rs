//! The rules for writes to files.

use std::path::{Path, PathBuf};

use super::{Policy, Ruling, is_under};

/// The devices that any job may write to, since a write to them changes nothing that lasts.
pub const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

impl Policy {
    /// Rules on a call that creates, changes or removes `path`. The first kind of place that holds the path decides.
    pub(super) fn write(&mut self, call: &str, path: PathBuf, exists: bool) -> Ruling {
        let confinement = &self.confinement;
        if path.starts_with(&confinement.private) || DEVICES.iter().any(|device| path.starts_with(device)) {
            return Ruling::Allow;
        }
        let is_jobs_own = is_under(&path, &self.job.created);
        let was_there_before = exists && !is_jobs_own;
        let ruling = if is_under(&path, &confinement.shared) {
            self.job.effects.wrote_shared = true;
            self.use_shared()
        } else if is_under(&path, &confinement.allowed) {
            // Nothing is undone in the user's paths.
            return self.use_shared();
        } else if is_under(&path, &confinement.extensible) && !was_there_before {
            self.job.effects.wrote_shared = true;
            self.use_shared()
        } else if self.is_temporary(&path) {
            if was_there_before && !self.prepare_to_change_temporary(&path) {
                return self.refuse(call, Some(path));
            }
            if !is_jobs_own {
                self.job.effects.temporaries.insert(path.clone());
            }
            self.use_fixed_name()
        } else {
            return self.refuse(call, Some(path));
        };
        if ruling == Ruling::Allow && !exists && !is_jobs_own && !self.is_cargos_cache(&path) {
            self.job.created.insert(path);
        }
        ruling
    }

    /// Rules on a rename as a whole, after the writes to both of its paths were allowed.
    pub(super) fn moved(&mut self, call: &str, from: PathBuf, to: &Path) -> Ruling {
        if is_under(&from, &self.confinement.allowed) {
            // The file was the user's before the job, so the clean-up must not remove it from its new place.
            self.job.created.retain(|created| !to.starts_with(created));
        } else if self.job.backups.has_folder(&from) && !is_under(&from, &self.job.created) {
            // A folder's backup does not hold the folder's files, so the move could not be undone.
            return self.refuse(call, Some(from));
        }
        Ruling::Allow
    }

    /// Whether the path is in one of the system's temporary folders, and is neither in nor above a protected folder.
    fn is_temporary(&self, path: &Path) -> bool {
        let mut protected = self.confinement.protected.iter();
        let is_protected = protected.any(|folder| path.starts_with(folder) || folder.starts_with(path));
        is_under(path, &self.temporary) && !is_protected
    }

    /// Backs up an existing temporary file that the job is about to change. Returns whether the job may change the
    /// file.
    fn prepare_to_change_temporary(&mut self, path: &Path) -> bool {
        let rights = &self.job.rights;
        if rights.precedent.as_ref().is_some_and(|precedent| !precedent.temporaries.contains(path)) {
            return false;
        }
        // A job without the right needs no backup, since it is stopped before the write.
        if !self.may_use_fixed_names() {
            return true;
        }
        self.job.backups.save(path, &self.confinement.private.join("backups"), self.confinement.since).is_ok()
    }

    /// Whether a new file at this path is kept after the job, to speed up the next build.
    fn is_cargos_cache(&self, path: &Path) -> bool {
        let runs_cargo = self.job.rights.starts_cargo || self.job.effects.started_cargo;
        runs_cargo && is_under(path, &self.confinement.cargo_cache)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Attempt, example_policy as policy};
    use super::*;
    use crate::Rights;

    fn write(policy: &mut Policy, path: &str, exists: bool) -> Ruling {
        policy.rule("open", Attempt::Write { path: path.into(), exists })
    }

    #[test]
    fn the_right_to_fixed_names_does_not_open_the_test_tree() {
        let mut policy = policy(Rights { has_fixed_names: true, ..Rights::default() });
        assert_eq!(write(&mut policy, "/tmp/fixed", false), Ruling::Allow);
        assert!(policy.job.effects.used_shared && !policy.job.effects.must_run_alone);
        assert_eq!(write(&mut policy, "/tmp/home/project/target/tree/new", false), Ruling::NeedsTurn);
        assert!(policy.job.effects.must_run_alone);
    }

    #[test]
    fn a_project_inside_the_temporary_folder_stays_protected() {
        let mut policy = policy(Rights { alone: true, ..Rights::default() });
        for path in ["/tmp/home/project/src/lib.rs", "/tmp/home/project", "/tmp/home", "/etc/passwd"] {
            assert_eq!(write(&mut policy, path, true), Ruling::Refuse, "{path}");
        }
        assert_eq!(write(&mut policy, "/tmp/home/project/new", false), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/home/project/target/tree/a", true), Ruling::Allow);
    }

    #[test]
    fn a_mutant_changes_only_temporary_files_that_its_tests_use_or_that_it_made() {
        let precedent = crate::Precedent { temporaries: ["/tmp/fixed".into()].into(), ..Default::default() };
        let mut policy = policy(Rights { alone: true, precedent: Some(precedent), ..Rights::default() });
        assert_eq!(write(&mut policy, "/tmp/someone-elses", true), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/fixed", true), Ruling::Allow);
        assert_eq!(write(&mut policy, "/tmp/fixed/inner", true), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/new", false), Ruling::Allow);
        assert_eq!(write(&mut policy, "/tmp/new", true), Ruling::Allow);
        assert_eq!(policy.job.created, ["/tmp/new".into()].into());
    }

    #[test]
    fn build_output_may_gain_files_but_keeps_those_that_it_has() {
        let mut policy = policy(Rights { alone: true, ..Rights::default() });
        assert_eq!(write(&mut policy, "/tmp/home/project/target/debug/app", true), Ruling::Refuse);
        assert_eq!(write(&mut policy, "/tmp/home/project/target/debug/scratch", false), Ruling::Allow);
        assert_eq!(write(&mut policy, "/tmp/home/project/target/debug/scratch/a", true), Ruling::Allow);
        assert_eq!(policy.job.created, ["/tmp/home/project/target/debug/scratch".into()].into());
    }

    #[test]
    fn an_allowed_file_that_was_only_renamed_is_not_cleared_away() {
        let mut policy = policy(Rights { alone: true, ..Rights::default() });
        write(&mut policy, "/tmp/config.bak", false);
        policy.rule("rename", Attempt::Moved { from: "/data/config".into(), to: "/tmp/config.bak".into() });
        assert!(policy.job.created.is_empty());
    }

    #[test]
    fn shared_things_need_a_turn_alone() {
        let mut policy = policy(Rights::default());
        assert_eq!(write(&mut policy, "/tmp/ours/0/tmp/a", false), Ruling::Allow);
        for path in ["/tmp/fixed", "/data/a", "/tmp/home/project/target/tree/a"] {
            assert_eq!(write(&mut policy, path, false), Ruling::NeedsTurn, "{path}");
        }
    }
}
