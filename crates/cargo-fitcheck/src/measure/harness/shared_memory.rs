//! The command's side of the shared memory, a file that every process of a test maps.
//!
//! Before a run, the command writes there which mutant to switch on. After the run, it reads which sites were reached
//! and how many steps were taken. [`fitcheck_runtime::shared_memory`] defines the layout.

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

use super::ProbeRecord;
use super::loop_end::{StackCopy, steps_to_go};

/// The number of steps that are sampled after the step limit, to see what the program is doing.
const SAMPLED_STEPS: u64 = 1 << 17;
/// The most steps in one turn of a *simple* loop. Such a loop repeats each of its steps at least this often.
const LONGEST_TURN: u32 = 1 << 10;

const _: () = assert!(STEP_KINDS == Step::KINDS && OPEN_STEP == Step::Open as usize);

/// What the probe is to do in the next run.
#[derive(Clone, Copy, Debug)]
pub enum Arming {
    /// No mutant is switched on, and every site that is reached is recorded.
    Trace,
    /// No mutant is switched on, and only the use of shared state is recorded.
    Off,
    /// This mutant is switched on.
    Mutant(Trigger),
    /// As [`Self::Trace`], but the constants that have become functions are also evaluated before `main`.
    TraceConstants,
    /// This mutant is switched on, and the constants that have become functions are evaluated before `main`.
    Constants(Trigger),
}

/// A digest of the values that an expression had in one run, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Digest {
    hash: u64,
    count: u64,
}

impl Digest {
    /// The digest that one run would have, if it consisted of this run and then the `next` run.
    pub fn then(self, next: Self) -> Self {
        let hash = self.hash.wrapping_mul(DIGEST_BASE.wrapping_pow(next.count as u32)).wrapping_add(next.hash);
        Self { hash, count: self.count + next.count }
    }
}

/// One mapped file. It serves one run at a time, so each worker and each call process has its own.
pub struct SharedMemory {
    map: MmapRaw,
    site_count: usize,
    /// The sites below this number are recorded in every run.
    entry_count: usize,
    state_site: Site,
    /// The step limit of the latest run.
    step_limit: u64,
}

impl SharedMemory {
    /// Creates the file, with room for the sites of `woven`.
    pub fn create(path: &Path, woven: &Woven) -> Result<Self> {
        let (site_count, state_site) = (woven.sites.count(), woven.sites.state());
        let entry_count = if woven.marks_entries { woven.sites.entry_room() } else { 0 };
        ensure!(site_count <= MAX_SITES, "there are too many mutants: select fewer packages");
        let file = File::create_new(path)?;
        file.set_len(memory_bytes_for(site_count) as u64)?;
        Ok(Self { map: MmapRaw::map_raw(&file)?, site_count, entry_count, state_site, step_limit: 0 })
    }

    fn header(&self) -> &Header {
        // SAFETY: the map starts at a page and holds a header, which consists only of atomics.
        unsafe { &*self.map.as_mut_ptr().cast() }
    }

    fn values(&self) -> &[Values] {
        // SAFETY: after the header, the map holds a `Values` for each site. They consist only of atomics.
        unsafe { from_raw_parts(self.map.as_mut_ptr().add(size_of::<Header>()).cast(), self.site_count) }
    }

    fn reached_flags(&self) -> &[AtomicU8] {
        let offset = size_of::<Header>() + self.site_count * size_of::<Values>();
        // SAFETY: after the values, the map holds a byte for each site.
        unsafe { from_raw_parts(self.map.as_mut_ptr().add(offset).cast(), self.site_count) }
    }

    /// Sets up the next run.
    ///
    /// Even the fields that never change are written again, since a mutant with undefined behaviour may have written
    /// anywhere.
    pub fn arm(&mut self, arming: Arming, step_limit: u64) {
        const NO_SITE: u64 = MAX_SITES as u64;
        self.step_limit = step_limit.min(MOST_FUEL);
        let (site, choice, watched) = match arming {
            Arming::Trace | Arming::TraceConstants => {
                for site in self.reached_sites() {
                    self.forget(Site(site));
                }
                (TRACE, 0, NO_SITE)
            }
            Arming::Off => (NO_SITE, 0, NO_SITE),
            Arming::Mutant(trigger) | Arming::Constants(trigger) => {
                self.forget(trigger.site);
                if let Some(watch) = trigger.watch {
                    self.forget(watch);
                }
                (trigger.site.0 as u64, trigger.choice.into(), trigger.watch.map_or(NO_SITE, |watch| watch.0 as u64))
            }
        };
        self.forget(self.state_site);
        for entry in self.reached_below(self.entry_count) {
            self.forget(Site(entry));
        }
        let header = self.header();
        header.entry_count.store(self.entry_count as u64, Relaxed);
        header.sees_variables.store(0, Relaxed);
        header.read_all_variables.store(0, Relaxed);
        for slot in &header.variables {
            slot.store(0, Relaxed);
        }
        header.state_site.store(self.state_site.0 as u64, Relaxed);
        header.read_date.store(0, Relaxed);
        header.sampled_steps.store(0, Relaxed);
        header.watched.store(watched, Relaxed);
        header.evaluates.store(matches!(arming, Arming::Constants(_) | Arming::TraceConstants).into(), Relaxed);
        header.evaluating.store(0, Relaxed);
        header.magic.store(MAGIC, Relaxed);
        header.site_count.store(self.site_count as u64, Relaxed);
        header.site.store(site, Relaxed);
        header.choice.store(choice, Relaxed);
        header.fuel.store(self.step_limit, Relaxed);
        header.stopped.store(0, Relaxed);
        header.had_other_threads.store(0, Relaxed);
    }

    /// Tells the probe the tests' private temporary folder, in which it may open files unwatched. A long path is left out.
    pub fn name_private_folder(&mut self, folder: &Path) {
        let path = folder.join("").into_os_string().into_encoded_bytes();
        let path = if path.len() < PRIVATE_FOLDER_BYTES { &path[..] } else { &[] };
        for (index, byte) in self.header().private_folder.iter().enumerate() {
            byte.store(path.get(index).copied().unwrap_or(0), Relaxed);
        }
    }

    /// Whether the last run ended in a constant that rustc evaluates in every build.
    pub fn ended_in_required_constant(&self) -> bool {
        self.header().evaluating.load(Relaxed) == ALWAYS_EVALUATED
    }

    /// Clears what earlier runs have recorded about a site.
    fn forget(&self, Site(site): Site) {
        let Values { digest, count } = &self.values()[site];
        digest.store(0, Relaxed);
        count.store(0, Relaxed);
        self.reached_flags()[site].store(0, Relaxed);
    }

    /// Lets the next run go on for a little past its step limit, and has the probe sample those steps.
    ///
    /// Call this after [`Self::arm`]. [`Self::was_spinning`] and [`Self::predicted_end`] read the samples.
    pub fn sample_overrun(&mut self) {
        let header = self.header();
        for count in header.samples.iter().flatten() {
            count.store(0, Relaxed);
        }
        for height in &header.sampled_heights {
            height.store(0, Relaxed);
        }
        for frame in &header.loop_frames {
            frame.fuel.store(0, Relaxed);
        }
        header.sampled_steps.store(SAMPLED_STEPS, Relaxed);
    }

    /// The stack address of the outermost sampled step of this kind, or 0 if none was sampled. Higher is further out.
    fn height(&self, step: Step) -> u64 {
        self.header().sampled_heights[step as usize].load(Relaxed)
    }

    /// How often the rarest step of this kind was sampled. `None` if no step of this kind was sampled.
    fn rarest_count(&self, kind: usize) -> Option<u32> {
        self.header().samples[kind].iter().map(|count| count.load(Relaxed)).filter(|&count| count > 0).min()
    }

    /// Whether the sampled steps all belong to one simple loop that has no built-in end, and that no other thread can end.
    ///
    /// If not, the program may just be slow, and may well end if it gets more steps.
    pub fn was_spinning(&self) -> bool {
        // A rare step shows that some outer loop or recursion is making progress.
        let rarest = (0..STEP_KINDS).filter_map(|kind| self.rarest_count(kind)).min();
        let is_simple = rarest.is_some_and(|count| count >= SAMPLED_STEPS as u32 / LONGEST_TURN);
        // A loop over an iterator ends, unless the iterator's items come from the woven code, which a mutant can
        // change.
        let has_built_in_end = self.outermost_loop_iterates() && self.height(Step::Source) == 0;
        is_simple && !has_built_in_end && self.header().had_other_threads.load(Relaxed) == 0
    }

    /// Whether the outermost sampled loop goes over an iterator, as opposed to being a `while` or a `loop`.
    fn outermost_loop_iterates(&self) -> bool {
        match self.height(Step::Iterated).cmp(&self.height(Step::Open)) {
            Ordering::Greater => true,
            Ordering::Less => false,
            // Of two loops in one function, the outer loop turns less often.
            Ordering::Equal => {
                match (self.rarest_count(Step::Iterated as usize), self.rarest_count(Step::Open as usize)) {
                    (Some(iterated), Some(open)) => iterated <= open + 1,
                    _ => false,
                }
            }
        }
    }

    /// For a program that was spinning, guesses the total number of steps after which its loop would end.
    ///
    /// The guess comes from how the loop's variables moved. `None` means that no end is in sight.
    pub fn predicted_end(&self) -> Option<u64> {
        // If calls were sampled further out than the loop, the loop's function is being called again and again. That
        // loop has ended each time, so it is not what keeps the program running.
        if self.height(Step::Open) <= self.height(Step::Source).max(self.height(Step::Call)) {
            return None;
        }
        let copies = self.header().loop_frames.each_ref().map(|frame| StackCopy {
            step: frame.fuel.load(Relaxed).wrapping_neg(),
            words: frame.words.iter().map(|word| word.load(Relaxed)).collect(),
        });
        Some(self.steps() + steps_to_go(&copies)?)
    }

    /// Whether the run reached the site that marks the use of shared state, such as a `static`.
    pub fn used_state(&self) -> bool {
        self.has_reached(self.state_site)
    }

    /// Whether the run asked for the date or the time of day. Only some systems let the probe see that.
    pub fn read_date(&self) -> bool {
        self.header().read_date.load(Relaxed) != 0
    }

    /// What the run has used. `has_libtest` says whether the program has the standard test harness.
    pub fn probe_record(&self, has_libtest: bool) -> ProbeRecord {
        let header = self.header();
        let slots = header.variables.iter().map(|slot| slot.load(Relaxed)).take_while(|&slot| slot != 0);
        // The harness asks once for the kind of terminal. That cannot change a test's result.
        let read_by_harness = has_libtest.then(|| u64::from(variable_hash(b"TERM")) << 32 | 1);
        ProbeRecord {
            entries: self.reached_below(self.entry_count).into_iter().map(Site).collect(),
            variables: slots.filter(|&slot| Some(slot) != read_by_harness).map(|slot| (slot >> 32) as u32).collect(),
            may_read_any_variable: header.sees_variables.load(Relaxed) == 0
                || header.read_all_variables.load(Relaxed) != 0,
            reads_date: self.read_date(),
        }
    }

    /// The number of steps that the run took.
    pub fn steps(&self) -> u64 {
        self.step_limit.wrapping_sub(self.header().fuel.load(Relaxed))
    }

    pub fn passed_step_limit(&self) -> bool {
        self.header().stopped.load(Relaxed) != 0
    }

    /// The sites that a run with [`Arming::Trace`] reached, as a set.
    pub fn reached(&self) -> FixedBitSet {
        self.reached_sites().into_iter().collect()
    }

    /// Whether the run reached this site. The answer holds only for a site that was armed.
    pub fn has_reached(&self, Site(site): Site) -> bool {
        self.reached_flags()[site].load(Relaxed) != 0
    }

    /// The sites that a run with [`Arming::Trace`] reached, in order.
    pub fn reached_sites(&self) -> Vec<usize> {
        self.reached_below(self.site_count)
    }

    fn reached_below(&self, end: usize) -> Vec<usize> {
        // SAFETY: the flags are read only while no process is running the tested code, so they do not change meanwhile.
        let flags = unsafe { from_raw_parts(self.reached_flags().as_ptr().cast::<u8>(), self.site_count) };
        memchr::memchr_iter(1, &flags[..end]).collect()
    }

    /// The digest of the values at a watched site. `None` if there were too many values, or their type cannot be
    /// digested.
    pub fn digest(&self, Site(site): Site) -> Option<Digest> {
        let Values { digest, count } = &self.values()[site];
        Some(Digest { hash: digest.load(Relaxed), count: count.load(Relaxed) })
            .filter(|digest| digest.count < MOST_VALUES)
    }
}
