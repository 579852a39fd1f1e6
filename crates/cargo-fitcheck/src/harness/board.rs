//! Our side of the file that a test's processes map: it sets the switch, and reads the trace.

#![allow(unsafe_code, reason = "memory that is shared with the probe")]

use std::fs::File;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use anyhow::{Result, ensure};
use fixedbitset::FixedBitSet;
use memmap2::MmapRaw;

use crate::weave::Trigger;

include!("../../probe/board.rs");

#[derive(Clone, Copy, Debug)]
pub enum Arming {
    /// No mutant, and every site is recorded.
    Trace,
    Off,
    Mutant(Trigger),
}

pub struct MappedBoard {
    map: MmapRaw,
    site_count: usize,
}

impl MappedBoard {
    pub fn create(path: &Path, site_count: usize) -> Result<Self> {
        ensure!(site_count <= MAX_SITES, "more than {} mutants: select fewer packages", MAX_SITES / 2 - 1);
        let file = File::create_new(path)?;
        file.set_len((size_of::<Board>() + site_count) as u64)?;
        Ok(Self { map: MmapRaw::map_raw(&file)?, site_count })
    }

    fn parts(&self) -> (&Board, &[AtomicU8]) {
        let head = self.map.as_mut_ptr().cast::<Board>();
        // SAFETY: the map starts a page and is as long as both parts, which are made of atomics alone.
        unsafe { (&*head, std::slice::from_raw_parts(head.add(1).cast(), self.site_count)) }
    }

    /// Writes every field, since a mutant with undefined behaviour may have written anywhere.
    pub fn arm(&self, arming: Arming, step_limit: u64) {
        let (head, reached) = self.parts();
        let (site, choice) = match arming {
            Arming::Trace => {
                reached.iter().for_each(|flag| flag.store(0, Relaxed));
                (TRACE, 0)
            }
            Arming::Off => (MAX_SITES as u64, 0),
            Arming::Mutant(trigger) => (trigger.site.0 as u64, trigger.choice.into()),
        };
        head.magic.store(MAGIC, Relaxed);
        head.site_count.store(self.site_count as u64, Relaxed);
        head.site.store(site, Relaxed);
        head.choice.store(choice, Relaxed);
        head.step_limit.store(step_limit, Relaxed);
        head.steps.store(0, Relaxed);
        head.stopped.store(0, Relaxed);
    }

    pub fn steps(&self) -> u64 {
        self.parts().0.steps.load(Relaxed)
    }

    pub fn passed_step_limit(&self) -> bool {
        self.parts().0.stopped.load(Relaxed) != 0
    }

    pub fn reached(&self) -> FixedBitSet {
        self.parts().1.iter().enumerate().filter(|(_, flag)| flag.load(Relaxed) != 0).map(|(site, _)| site).collect()
    }
}
