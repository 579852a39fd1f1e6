//! The sandbox of one run: the user's permissions, and what the system has been shown to enforce.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::{AllowedServer, Confinement, Protection, Watching, self_test};

/// What the user allows tests to use. Whatever a test may use, a mutant may use too.
#[derive(Clone, Debug, Default)]
pub struct UserPermissions {
    /// The paths that tests may write to, with their links resolved.
    pub paths: Vec<PathBuf>,
    pub servers: Vec<AllowedServer>,
    /// Whether jobs can use the servers at the same time, without disturbing each other.
    pub has_server_per_job: bool,
}

/// The source of confinements for one run.
pub struct Sandbox {
    scratch: Utf8PathBuf,
    protected: Vec<PathBuf>,
    pub permissions: UserPermissions,
    /// What the best kind of supervisor that works on this system enforces.
    pub protection: Protection,
    folders_made: AtomicUsize,
    opened: SystemTime,
}

impl Sandbox {
    /// Finds out what the system enforces, by trying it. `protected` holds the real paths of the user's project.
    pub fn open(scratch: &Utf8Path, protected: Vec<PathBuf>, permissions: UserPermissions) -> Result<Self> {
        let mut sandbox = Self {
            scratch: scratch.to_owned(),
            protected,
            permissions,
            protection: Protection::default(),
            folders_made: AtomicUsize::new(0),
            opened: SystemTime::now(),
        };
        sandbox.protection = match sandbox.self_test(Watching::Everything) {
            Ok(watched) if watched.sees_effects && watched.refuses_writes => watched,
            _ => sandbox.self_test(Watching::Nothing)?,
        };
        Ok(sandbox)
    }

    /// Runs the self-test, and returns what a supervisor of this kind really enforces.
    pub fn self_test(&self, watching: Watching) -> Result<Protection> {
        let confinement = Confinement { watching, ..self.confinement(watching)? };
        self_test::run(confinement, &self.new_folder()?)
    }

    /// A confinement that allows only a new private folder, and what the user has permitted. It watches what is
    /// `wanted`, or nothing if this system cannot watch.
    pub fn confinement(&self, wanted: Watching) -> Result<Confinement> {
        Ok(Confinement {
            private: self.new_folder()?,
            allowed: self.permissions.paths.clone(),
            servers: self.permissions.servers.clone(),
            has_server_per_job: self.permissions.has_server_per_job,
            protected: self.protected.clone(),
            since: Some(self.opened),
            watching: if self.protection.sees_effects { wanted } else { Watching::Nothing },
            ..Confinement::default()
        })
    }

    /// Whether tests may be given the same random bytes in each run.
    ///
    /// They may not if the user has allowed a folder or a server. What a test leaves there outlasts the test, so a name
    /// that the test draws at random must be new each time.
    pub fn may_fix_entropy(&self) -> bool {
        self.permissions.paths.is_empty() && self.permissions.servers.is_empty()
    }

    fn new_folder(&self) -> Result<PathBuf> {
        let folder = self.scratch.join(self.folders_made.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&folder).with_context(|| format!("could not create {folder}"))?;
        Ok(folder.into())
    }
}
