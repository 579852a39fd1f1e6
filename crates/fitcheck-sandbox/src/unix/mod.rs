//! On Unix a supervisor is a second copy of this program, which confines itself once and outlives us long enough to clean up.

mod channel;
mod client;
mod interrupt;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux shows what a job attempts"))]
mod policy;
mod process;
mod servers;
mod supervisor;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux shows what a job attempts"))]
mod undo;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

pub use channel::Channel;
pub use client::{SUPERVISOR_ARGUMENT, Supervisor};
pub use interrupt::{on_interrupt, private_folder};
pub use platform::{can_confine_calls, filter_for_calls, stay_on_core};
pub use process::{free_space, usable_memory};
pub use supervisor::serve;
