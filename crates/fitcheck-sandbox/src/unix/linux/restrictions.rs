//! The rules that the kernel itself enforces, whether or not the supervisor watches.
//!
//! Landlock is the first choice for refusing writes. Read-only mounts are added where Landlock is old or missing, and
//! for a supervisor that does not watch.

use std::path::PathBuf;

use anyhow::Result;
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::{filters, namespaces};
use crate::system::policy::DEVICES;
use crate::{Confinement, Watching};

/// Restrictions that are set up in two steps: [`Self::prepare`] for the process, and [`Self::apply`] for one thread.
pub struct Restrictions {
    /// Whether a mount namespace has made everything read-only, apart from the writable folders.
    has_read_only_mounts: bool,
}

impl Restrictions {
    /// Enters the namespaces that are needed, as far as the system allows. The process must have only one thread.
    ///
    /// If the confinement asks for a network of its own and cannot have one, this changes the confinement to say so.
    pub fn prepare(confinement: &mut Confinement) -> Self {
        let is_watched = confinement.watching != Watching::Nothing;
        let needs_mounts = !is_watched || !has_good_landlock();
        let has_read_only_mounts = needs_mounts && namespaces::make_read_only_except(&confinement.writable()).is_ok();
        // Without watching, an allowed address cannot be told from any other. So if the user has allowed any server,
        // the whole network stays open.
        if !is_watched && confinement.servers.is_empty() {
            let _ = namespaces::leave_only_loopback();
        }
        if confinement.has_own_network {
            confinement.has_own_network = namespaces::leave_only_loopback().is_ok();
        }
        Self { has_read_only_mounts }
    }

    /// Keeps this thread, and all that it starts, from writing outside the confinement and from signalling other
    /// processes.
    pub fn apply(self, confinement: &Confinement) -> Result<()> {
        let has_more_than_landlock = self.has_read_only_mounts || confinement.watching != Watching::Nothing;
        if !has_more_than_landlock {
            // If seccomp is missing too, the self-test at the start of the run finds that modes are not protected.
            let _ = filters::refuse_changes_of_metadata();
        } else if !has_good_landlock() {
            // The mounts or the watch must do without Landlock.
            return Ok(rustix::thread::set_no_new_privs(true)?);
        }
        // Later versions of Landlock also count `ioctl` on a device as a write, and tests must be able to do that.
        let mut rights = AccessFs::from_write(ABI::V3);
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

/// Whether the kernel has Landlock in its second version or later.
///
/// The first version, in Linux 5.13 to 5.18, refuses every move of a file between folders. It is used only as a last
/// resort.
fn has_good_landlock() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Refer).is_ok()
}
