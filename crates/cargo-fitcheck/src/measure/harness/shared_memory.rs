//! Our side of the file that a test's processes map: it sets the switch, and reads the trace.

#![allow(unsafe_code, reason = "memory that is shared with the probe")]

use std::cmp::Ordering;
use std::fs::File;
use std::path::Path;
use std::slice::from_raw_parts;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use fitcheck_runtime::shared_memory::*;
pub use fitcheck_runtime::shared_memory::{MEMORY_FD, MEMORY_VARIABLE};
use fitcheck_source::mutate::Step;
use fitcheck_source::weave::{Site, Trigger, Woven};
use fixedbitset::FixedBitSet;
use memmap2::MmapRaw;

use super::forecast::{StackCopy, steps_to_go};

/// So many steps past a limit show what a program is doing.
const SAMPLED_STEPS: u64 = 1 << 17;
/// A simple loop takes each of its steps at least once in this many.
const LONGEST_TURN: u32 = 1 << 10;

const _: () = assert!(STEP_KINDS == Step::KINDS && OPEN_STEP == Step::Open as usize);

#[derive(Clone, Copy, Debug)]
pub enum Arming {
    /// No mutant, and every site is recorded.
    Trace,
    Off,
    Mutant(Trigger),
    /// As a mutant, and the tests' constants are evaluated under it before `main`.
    Constants(Trigger),
}

/// The values that an expression had in one run, if there were few enough to digest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    hash: u64,
    count: u64,
}

impl Digest {
    /// That of this run followed by the other.
    pub fn then(self, next: Self) -> Self {
        let hash = self.hash.wrapping_mul(DIGEST_BASE.wrapping_pow(next.count as u32)).wrapping_add(next.hash);
        Self { hash, count: self.count + next.count }
    }
}

pub struct SharedMemory {
    map: MmapRaw,
    site_count: usize,
    state_site: Site,
    step_limit: u64,
}

impl SharedMemory {
    pub fn create(path: &Path, woven: &Woven) -> Result<Self> {
        let (site_count, state_site) = (woven.site_count, woven.state_site);
        ensure!(site_count <= MAX_SITES, "there are too many mutants: select fewer packages");
        let file = File::create_new(path)?;
        file.set_len(memory_bytes_for(site_count) as u64)?;
        Ok(Self { map: MmapRaw::map_raw(&file)?, site_count, state_site, step_limit: 0 })
    }

    fn parts(&self) -> (&Header, &[Values], &[AtomicU8]) {
        let head = self.map.as_mut_ptr().cast::<Header>();
        // SAFETY: the map starts a page and is as long as all parts, which are made of atomics alone.
        unsafe {
            let values = head.add(1).cast::<Values>();
            let reached = values.add(self.site_count).cast();
            (&*head, from_raw_parts(values, self.site_count), from_raw_parts(reached, self.site_count))
        }
    }

    /// Writes every field, since a mutant with undefined behaviour may have written anywhere.
    pub fn arm(&mut self, arming: Arming, step_limit: u64) {
        self.step_limit = step_limit.min(MOST_FUEL);
        let (head, values, reached) = self.parts();
        let forget = |site: usize| {
            values[site].digest.store(0, Relaxed);
            values[site].count.store(0, Relaxed);
            reached[site].store(0, Relaxed);
        };
        let none = MAX_SITES as u64;
        let (site, choice, watched) = match arming {
            Arming::Trace => {
                self.reached_sites().into_iter().for_each(forget);
                (TRACE, 0, none)
            }
            Arming::Off => (none, 0, none),
            Arming::Mutant(Trigger { site, choice, watch, .. })
            | Arming::Constants(Trigger { site, choice, watch, .. }) => {
                watch.into_iter().chain([site]).for_each(|site| forget(site.0));
                (site.0 as u64, choice.into(), watch.map_or(none, |watch| watch.0 as u64))
            }
        };
        forget(self.state_site.0);
        head.state_site.store(self.state_site.0 as u64, Relaxed);
        head.read_date.store(0, Relaxed);
        head.sampled_steps.store(0, Relaxed);
        head.watched.store(watched, Relaxed);
        head.evaluates.store(matches!(arming, Arming::Constants(_)).into(), Relaxed);
        head.magic.store(MAGIC, Relaxed);
        head.site_count.store(self.site_count as u64, Relaxed);
        head.site.store(site, Relaxed);
        head.choice.store(choice, Relaxed);
        head.fuel.store(self.step_limit, Relaxed);
        head.stopped.store(0, Relaxed);
    }

    /// Has the run that was just armed go on for a little past its limit, for [`Self::was_spinning`].
    pub fn sample_overrun(&mut self) {
        let (head, ..) = self.parts();
        head.samples.iter().flatten().for_each(|count| count.store(0, Relaxed));
        head.sampled_heights.iter().for_each(|height| height.store(0, Relaxed));
        head.loop_frames.iter().for_each(|frame| frame.fuel.store(0, Relaxed));
        head.sampled_steps.store(SAMPLED_STEPS, Relaxed);
    }

    /// Whether the program went round one simple loop that need not end by itself. Otherwise it may well end.
    pub fn was_spinning(&self) -> bool {
        let (head, ..) = self.parts();
        let rarest =
            |kind: usize| head.samples[kind].iter().map(|count| count.load(Relaxed)).filter(|&it| it > 0).min();
        let height = |step: Step| head.sampled_heights[step as usize].load(Relaxed);
        // A rare step shows that an outer loop or a recursion moves on.
        let is_simple = (0..STEP_KINDS).filter_map(rarest).min() >= Some(SAMPLED_STEPS as u32 / LONGEST_TURN);
        let is_inside_iteration = match height(Step::Iterated).cmp(&height(Step::Open)) {
            Ordering::Greater => true,
            Ordering::Less => false,
            // Of two loops in one function, the outer one turns less often.
            Ordering::Equal => {
                rarest(Step::Iterated as usize).zip(rarest(Step::Open as usize)).is_some_and(|(a, b)| a <= b + 1)
            }
        };
        // An iteration ends, unless the mutated code itself gives the items.
        is_simple && (!is_inside_iteration || height(Step::Source) > 0)
    }

    /// For a program that was spinning: the steps in all after which its loop may end, by how its variables moved.
    pub fn forecast(&self) -> Option<u64> {
        let (head, ..) = self.parts();
        let height = |step: Step| head.sampled_heights[step as usize].load(Relaxed);
        // A loop in a function that is called again and again has ended each time.
        if height(Step::Open) <= height(Step::Source).max(height(Step::Call)) {
            return None;
        }
        let copies = head.loop_frames.each_ref().map(|frame| StackCopy {
            step: frame.fuel.load(Relaxed).wrapping_neg(),
            words: frame.words.iter().map(|word| word.load(Relaxed)).collect(),
        });
        Some(self.steps() + steps_to_go(&copies)?)
    }

    pub fn used_state(&self) -> bool {
        self.has_reached(self.state_site)
    }

    pub fn read_date(&self) -> bool {
        self.parts().0.read_date.load(Relaxed) != 0
    }

    pub fn steps(&self) -> u64 {
        self.step_limit.wrapping_sub(self.parts().0.fuel.load(Relaxed))
    }

    pub fn passed_step_limit(&self) -> bool {
        self.parts().0.stopped.load(Relaxed) != 0
    }

    pub fn reached(&self) -> FixedBitSet {
        self.reached_sites().into_iter().collect()
    }

    pub fn has_reached(&self, Site(site): Site) -> bool {
        self.parts().2[site].load(Relaxed) != 0
    }

    pub fn reached_sites(&self) -> Vec<usize> {
        // SAFETY: it is read only while no process runs the tested code, and then it is plain bytes.
        let flags = unsafe { from_raw_parts(self.parts().2.as_ptr().cast::<u8>(), self.site_count) };
        memchr::memchr_iter(1, flags).collect()
    }

    pub fn digest(&self, Site(site): Site) -> Option<Digest> {
        let Values { digest, count } = &self.parts().1[site];
        Some(Digest { hash: digest.load(Relaxed), count: count.load(Relaxed) }).filter(|it| it.count < MOST_VALUES)
    }
}
