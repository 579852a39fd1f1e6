//! Looks for a failing case: first the smallest inputs in order, then random ones.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::case::{Cases, Fault, Stop};
use super::premises;
use super::settings::Settings;
use super::summary::{Ending, Summary, count};
use crate::choice::{Bound, Discard, Enumerator, LONGEST_OVERRUN};

/// One case in this many is among the smallest, up to `MOST_SMALL`.
const SMALL_SHARE: u64 = 16;
const MOST_SMALL: u64 = 200;
/// A default run tries every input if there seem to be no more than this, or than its cases.
const MOST_ENUMERATED: u64 = 1 << 16;
/// Sizes rise over this many cases, and then start again.
const RAMP: u64 = 100;
const LONG_EVERY: u64 = 12;
/// Discards are allowed as if this many more cases had passed, so that a slow start is forgiven.
const DISCARD_GRACE: u64 = 50;
/// A label that is short of its share by fewer standard deviations than this may only be unlucky.
const SURE_SHORTFALL: f64 = 5.0;
const MOST_EXTRA_ROUNDS: u64 = 20;

/// Why a run did not pass.
pub enum Trouble {
    Fault {
        choices: Vec<i128>,
        fault: Fault,
    },
    GeneratorFault {
        choices: Vec<i128>,
        fault: Fault,
    },
    /// No case is to blame.
    Other(String),
}

pub struct Search<'a, 'b> {
    cases: &'a mut Cases<'b>,
    settings: &'a Settings,
    summary: &'a mut Summary,
    discards: BTreeMap<Discard, u64>,
    started: Instant,
    random_tried: u64,
}

pub fn search(cases: &mut Cases, settings: &Settings, summary: &mut Summary) -> Result<(), Trouble> {
    (cases.source.random.largest_size, cases.source.random.long_factor) = (settings.size, settings.long_factor);
    let mut search =
        Search { cases, settings, summary, discards: BTreeMap::new(), started: Instant::now(), random_tried: 0 };
    // Examples and saved cases may have left labels.
    search.summary.labels.end_case(false);
    search.in_order()?;
    if settings.exhaustive.is_none() && search.summary.ending == Ending::Counted {
        // Small inputs are often unfit, and say little about the rest.
        search.discards.clear();
        search.summary.discarded = 0;
        // An attempt to try every input that fell short must not take the random cases' place.
        let beyond_share =
            search.summary.cases.saturating_sub((2 * small_cases(settings.cases)).max(settings.cases.min(8) / 2));
        search.at_random(settings.cases.saturating_add(beyond_share))?;
    }
    let is_sample = !search.summary.is_proved() && !search.summary.stopped_early();
    if search.summary.cases == 0 || is_sample && search.discards_too_much() {
        return Err(search.gave_up());
    }
    search.check_shares()?;
    search.summary.warnings = premises::take_warnings();
    Ok(())
}

fn small_cases(cases: u64) -> u64 {
    (cases / SMALL_SHARE).min(MOST_SMALL)
}

impl Search<'_, '_> {
    fn in_order(&mut self) -> Result<(), Trouble> {
        let Settings { cases, exhaustive, time, .. } = *self.settings;
        let mut enumerator = Enumerator::new(exhaustive.unwrap_or(Bound::None));
        let (mut script, mut tried) = (Vec::new(), 0);
        loop {
            let may_finish = enumerator.likely_total <= cases.min(MOST_ENUMERATED) && cases > 1;
            let is_wanted = tried < small_cases(cases) || may_finish;
            // A slow property needs most of its time for the random cases.
            if exhaustive.is_none() && (!is_wanted || self.is_past(time.map(|time| time / 4))) {
                return Ok(());
            } else if tried > 0 && self.is_past(time) {
                self.summary.ending = Ending::OutOfTime(time.unwrap_or_default());
                return Ok(());
            }
            self.cases.source.start_script(&script, None, script.len() + LONGEST_OVERRUN);
            self.case()?;
            if self.discards.contains_key(&Discard::Overrun) {
                let reason = format!(
                    "cannot be run exhaustively: its generator makes over {LONGEST_OVERRUN} choices for a small value"
                );
                return exhaustive.map_or(Ok(()), |_| Err(Trouble::Other(reason)));
            }
            tried += 1;
            let Some(next) = enumerator.advance(&self.cases.source.record.choices) else { break };
            script = next;
        }
        self.summary.ending = Ending::Exhausted(exhaustive.filter(|_| enumerator.is_cut).unwrap_or(Bound::None));
        Ok(())
    }

    fn at_random(&mut self, wanted: u64) -> Result<(), Trouble> {
        let Settings { size, time, discard_ratio, cases, .. } = *self.settings;
        let (ramp, passed_before) = (cases.clamp(1, RAMP), self.summary.cases);
        let (mut rung, step) = (0, size as f64 / ramp as f64);
        let (mut last_look, mut until_look) = (Instant::now(), if time.is_some() { 1 } else { u64::MAX });
        while self.summary.cases < wanted {
            self.random_tried += 1;
            rung = if rung == ramp { 1 } else { rung + 1 };
            let size = size - ((ramp - rung) as f64 * step) as usize;
            self.cases.source.start_random(size, self.random_tried.is_multiple_of(LONG_EVERY));
            if !self.case()? && self.discards_too_much() {
                return Err(self.gave_up());
            }
            // The clock costs more than a quick case does.
            until_look -= 1;
            if until_look == 0 {
                let now = Instant::now();
                if let Some(time) = time.filter(|&time| now - self.started >= time && self.summary.cases < wanted) {
                    self.summary.ending = Ending::OutOfTime(time);
                    let allowed = discard_ratio.saturating_mul(self.summary.cases - passed_before);
                    return if self.summary.discarded > allowed { Err(self.gave_up()) } else { Ok(()) };
                }
                until_look =
                    if now - std::mem::replace(&mut last_look, now) < Duration::from_millis(1) { 16 } else { 1 };
            }
        }
        Ok(())
    }

    fn discards_too_much(&self) -> bool {
        self.summary.discarded > self.settings.discard_ratio.saturating_mul(self.summary.cases + DISCARD_GRACE)
    }

    fn is_past(&self, time: Option<Duration>) -> bool {
        time.is_some_and(|time| self.started.elapsed() >= time)
    }

    /// Runs the case that the source was started on, and says whether it passed.
    #[inline(always)]
    fn case(&mut self) -> Result<bool, Trouble> {
        let mut result = self.cases.generate();
        if let Ok(()) = result {
            if self.settings.verbose {
                eprintln!("case {}: {}", self.summary.cases + 1, self.cases.subject.describe().replace('\n', ", "));
            }
            result = self.cases.test();
        }
        self.summary.labels.end_case(matches!(result, Ok(())));
        match result {
            Ok(()) => {
                self.summary.cases += 1;
                Ok(true)
            }
            Err(Stop::Discard(discard)) => {
                (self.summary.discarded, self.cases.source.random.edges.was_discarded) =
                    (self.summary.discarded + 1, true);
                *self.discards.entry(discard).or_default() += 1;
                Ok(false)
            }
            Err(Stop::Fault(fault)) => Err(match fault.misuse() {
                Some(report) => Trouble::Other(report),
                None => Trouble::Fault { choices: self.cases.source.choices().into(), fault },
            }),
            Err(Stop::GeneratorFault(fault)) => {
                Err(Trouble::GeneratorFault { choices: self.cases.source.choices().into(), fault })
            }
        }
    }

    fn gave_up(&self) -> Trouble {
        let Summary { cases, discarded, .. } = *self.summary;
        let mut text = format!("gave up: {} passed, and {discarded} discarded\n", count(cases, "case"));
        let mut discards: Vec<_> = self.discards.iter().collect();
        discards.sort_by_key(|&(_, &times)| std::cmp::Reverse(times));
        for (discard, times) in discards {
            text += &format!("\n{times:>8} {discard}");
        }
        Trouble::Other(text + "\n\nhelp: generate only the values that you need, or raise `discard_ratio`")
    }

    /// A share that is close gets more cases, so that it seldom fails by chance.
    fn check_shares(&mut self) -> Result<(), Trouble> {
        for round in 2..=MOST_EXTRA_ROUNDS {
            let worst = self.summary.labels.shortfalls(self.summary.cases).map(|it| it.2).max_by(f64::total_cmp);
            if self.summary.ending != Ending::Counted || worst.is_none_or(|worst| worst > SURE_SHORTFALL) {
                break;
            }
            self.at_random(self.settings.cases.saturating_mul(round))?;
        }
        let Some((label, count, _)) = self.summary.labels.shortfalls(self.summary.cases).next() else { return Ok(()) };
        let (seen, required) = (self.summary.percent(count.cases), count.required_percent.unwrap_or_default());
        let mut text = format!(
            "covers too little: `{label}` needs {required}% of the cases, and had {seen}% of {}\n",
            self.summary.cases
        );
        let _ = self.summary.write_labels(&mut text);
        Err(Trouble::Other(text))
    }
}
