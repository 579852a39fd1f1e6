//! What the kernel itself enforces, whether or not anyone watches.

use std::path::PathBuf;

use anyhow::Result;
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::{filters, namespaces};
use crate::system::policy::DEVICES;
use crate::{Confinement, Watching};

pub struct Walls {
    /// A mount namespace has made all else read-only.
    has_read_only_mounts: bool,
}

impl Walls {
    /// Enters the namespaces that are needed, as far as the system allows. The process must have only one thread.
    pub fn prepare(confinement: &Confinement) -> Self {
        let is_watched = confinement.watching != Watching::Nothing;
        let needs_mounts = !is_watched || !has_good_landlock();
        let has_read_only_mounts = needs_mounts && namespaces::make_read_only_except(&confinement.writable()).is_ok();
        // Nobody could tell an allowed address from another, so leave for any server opens the whole network.
        if !is_watched && confinement.servers.is_empty() {
            let _ = namespaces::leave_only_loopback();
        }
        Self { has_read_only_mounts }
    }

    /// Keeps this thread, and all that it starts, from writing elsewhere and from signalling other processes.
    pub fn raise(self, confinement: &Confinement) -> Result<()> {
        let has_other_wall = self.has_read_only_mounts || confinement.watching != Watching::Nothing;
        if !has_other_wall {
            // Without seccomp, the proof at the start of the run shows that modes are not protected.
            let _ = filters::refuse_changes_of_metadata();
        } else if !has_good_landlock() {
            return Ok(rustix::thread::set_no_new_privs(true)?);
        }
        // Later versions add control of devices, which is not ours to refuse.
        let writes = AccessFs::from_write(ABI::V3);
        let mut rights = writes;
        if confinement.watching == Watching::Nothing && confinement.servers.is_empty() {
            // A network namespace does not hide the sockets that have a file.
            rights |= AccessFs::ResolveUnix;
        }
        let paths = confinement.writable().into_iter().chain(DEVICES.map(PathBuf::from));
        let ruleset = Ruleset::default().handle_access(rights)?.scope(Scope::Signal)?.create()?;
        ruleset.add_rules(path_beneath_rules(paths, rights))?.restrict_self()?;
        Ok(())
    }
}

/// Landlock's first version, in Linux 5.13 to 5.18, refuses every move between folders. It is only a last resort.
fn has_good_landlock() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Refer).is_ok()
}
