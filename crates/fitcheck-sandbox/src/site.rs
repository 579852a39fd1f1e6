//! The sandbox of one run: the user's permissions, and what the system has been shown to enforce.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{AllowedServer, Confinement, Protection, Watching, proof};

/// What the user lets tests, and so mutants, use.
#[derive(Clone, Debug, Default)]
pub struct UserPermissions {
    /// Real paths that they may write to.
    pub paths: Vec<PathBuf>,
    pub servers: Vec<AllowedServer>,
    pub has_server_per_job: bool,
}

pub struct Sandbox {
    scratch: Utf8PathBuf,
    protected: Vec<PathBuf>,
    pub permissions: UserPermissions,
    /// That of the best kind of supervisor that works here.
    pub protection: Protection,
    folders_made: AtomicUsize,
    opened: SystemTime,
}

impl Sandbox {
    /// Finds out what the system enforces, by trying it. `protected` are the real paths of the user's project.
    pub fn open(scratch: &Utf8Path, protected: Vec<PathBuf>, permissions: UserPermissions) -> Result<Self> {
        let (protection, folders_made) = (Protection::default(), AtomicUsize::new(0));
        let mut sandbox = Self {
            scratch: scratch.to_owned(),
            protected,
            permissions,
            protection,
            folders_made,
            opened: SystemTime::now(),
        };
        let watched = sandbox.prove(Watching::Everything).ok().filter(|it| it.sees_effects && it.refuses_writes);
        sandbox.protection = match watched {
            Some(protection) => protection,
            None => sandbox.prove(Watching::Nothing)?,
        };
        Ok(sandbox)
    }

    /// What a supervisor of this kind really enforces.
    pub fn prove(&self, watching: Watching) -> Result<Protection> {
        let confinement = Confinement { watching, ..self.confinement(watching)? };
        proof::prove(confinement, &self.new_folder()?)
    }

    /// The least that a mutant may do, with a private folder of its own. It watches as is `wanted`, if the system can.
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

    /// What a test leaves in an allowed folder or server outlasts it. A name that it draws at random must then be new.
    pub fn may_fix_entropy(&self) -> bool {
        self.permissions.paths.is_empty() && self.permissions.servers.is_empty()
    }

    fn new_folder(&self) -> Result<PathBuf> {
        let folder = self.scratch.join(self.folders_made.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&folder).with_context(|| format!("could not create {folder}"))?;
        Ok(folder.into())
    }
}
