//! Searches for a failing case. It tries the smallest inputs in order, and then random inputs and
//! variations of them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::case::{CaseRunner, Fault, Stop};
use super::labels::Marks;
use super::same::is_same;
use super::settings::Settings;
use super::steering::Steering;
use super::summary::{Ending, Summary, count};
use super::tyche::{Observed, TycheFile};
use super::variety::Variety;
use super::{labels, premises};
use crate::choice::{Discard, EnumerationLimit, Enumerator, LONGEST_OVERRUN, LongCollection, Variation};

/// One case in this many is taken from the smallest inputs, up to [`MOST_SMALL`] cases.
const SMALL_SHARE: u64 = 16;
const MOST_SMALL: u64 = 200;
/// A default run tries every input if their estimated number exceeds neither this nor the run's `cases`.
const MOST_ENUMERATED: u64 = 1 << 16;
/// The size of random cases rises over this many cases, and then starts again from the bottom.
const RAMP: u64 = 100;
/// One random case in this many may hold an unusually long collection.
const LONG_EVERY: u64 = 12;
/// The allowance for discards is reckoned as if this many more cases had passed, so that a few early discards do
/// not end the run.
const DISCARD_GRACE: u64 = 50;
/// A label that falls short of its share by fewer standard deviations than this may only be unlucky, and gets more
/// cases.
const SURE_SHORTFALL: f64 = 5.0;
/// Such a label gets at most this many times the run's `cases`.
const MOST_EXTRA_ROUNDS: u64 = 20;
/// A variation that is discarded, or has been tried before, is replaced this often. After that, the case is random.
const VARIATION_TRIES: usize = 16;

/// A case on which the property failed.
pub struct Found {
    pub choices: Vec<i128>,
    pub input: String,
    pub fault: Fault,
    /// The case's number in the run.
    pub case: u64,
}

/// Why a run did not pass.
pub enum SearchFailure {
    /// The property failed in these distinct ways. There is at least one.
    Faults(Vec<Found>),
    /// The generator failed after making these choices.
    GeneratorFault { choices: Vec<i128>, fault: Fault },
    /// The run discarded too many cases, or a label had too few. The text is the report.
    Shortfall(String),
    /// The property cannot be run as it is written. The text is the report.
    Other(String),
}

/// Something outside the property that learns from each case, and proposes cases of its own.
pub trait Driver {
    /// Returns the next case, or `None` to leave it to the search. `is_steered` says whether the search has variations to make.
    fn next(&mut self, cases: &mut CaseRunner, is_steered: bool) -> Option<Variation>;
    /// Takes note of the case that has just run.
    fn observe(&mut self, choices: &[i128]);
}

/// What a search may have besides its settings.
#[derive(Default)]
pub struct Extras<'a> {
    pub tyche: Option<TycheFile>,
    pub driver: Option<&'a mut dyn Driver>,
}

/// How a case was made.
#[derive(Clone, Copy)]
enum Origin {
    InOrder,
    AtRandom,
    Variation,
}

struct Search<'a, 'b, 'c> {
    cases: &'a mut CaseRunner<'b>,
    settings: &'a Settings,
    summary: &'a mut Summary,
    discards: BTreeMap<Discard, u64>,
    started: Instant,
    random_tried: u64,
    steering: Steering,
    variety: Variety,
    found: Vec<Found>,
    /// How many cases have failed. A run that seeks several failures goes on after the first.
    failed: u64,
    extras: Extras<'c>,
    /// Whether each input is described before it is tested.
    is_observed: bool,
}

/// Runs cases until enough have failed or passed, and counts them in `summary`.
pub fn search(
    cases: &mut CaseRunner,
    settings: &Settings,
    summary: &mut Summary,
    extras: Extras,
) -> Result<(), SearchFailure> {
    cases.source.random.largest_size = settings.size;
    cases.source.random.long_factor = settings.long_factor;
    let mut search = Search {
        cases,
        settings,
        summary,
        discards: BTreeMap::new(),
        started: Instant::now(),
        random_tried: 0,
        steering: Steering::new(settings.seed),
        variety: Variety::default(),
        found: Vec::new(),
        failed: 0,
        is_observed: settings.verbose || extras.tyche.is_some(),
        extras,
    };
    let result = run_phases(&mut search);
    if search.found.is_empty() { result } else { Err(SearchFailure::Faults(search.found)) }
}

fn run_phases(search: &mut Search) -> Result<(), SearchFailure> {
    let settings = search.settings;
    // Examples and saved cases do not count, so any labels that they left are dropped.
    labels::take_marks();
    search.in_order()?;
    if settings.exhaustive.is_none() && search.summary.ending == Ending::Counted {
        // Filters often refuse the smallest inputs, which says little about the others. So those discards are
        // forgotten.
        search.discards.clear();
        search.summary.discarded = 0;
        // The run may have spent many cases on trying every input, and then found too many inputs. Those extra
        // cases must not reduce the number of random cases.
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
    let has_refused = search.summary.discarded > 0 || search.cases.source.has_refused;
    search.summary.warnings.extend(search.variety.warning(has_refused));
    Ok(())
}

fn small_cases(cases: u64) -> u64 {
    (cases / SMALL_SHARE).min(MOST_SMALL)
}

impl Search<'_, '_, '_> {
    /// Tries inputs in order of size. An exhaustive run tries all within its bound. Any other run tries only its
    /// share of small cases, unless it seems possible to try every input.
    fn in_order(&mut self) -> Result<(), SearchFailure> {
        let Settings { cases, exhaustive, time, .. } = *self.settings;
        let mut enumerator = Enumerator::new(exhaustive.unwrap_or(EnumerationLimit::None));
        let mut script = Vec::new();
        let mut tried = 0;
        loop {
            let may_finish = enumerator.likely_total <= cases.min(MOST_ENUMERATED) && cases > 1;
            let is_wanted = tried < small_cases(cases) || may_finish;
            // Small inputs get only a quarter of the time budget, so that a slow property still gets random cases.
            if exhaustive.is_none() && (!is_wanted || self.is_past(time.map(|time| time / 4))) {
                return Ok(());
            } else if tried > 0 && self.is_past(time) {
                self.summary.ending = Ending::OutOfTime(time.unwrap_or_default());
                return Ok(());
            }
            self.cases.source.start_script(&script, None, script.len() + LONGEST_OVERRUN);
            let generated = self.cases.generate();
            self.case(generated, Origin::InOrder)?;
            if self.discards.contains_key(&Discard::Overrun) {
                let reason = format!(
                    "cannot be run exhaustively: its generator makes over {LONGEST_OVERRUN} choices for a small value"
                );
                return if exhaustive.is_some() { Err(SearchFailure::Other(reason)) } else { Ok(()) };
            }
            tried += 1;
            let Some(next) = enumerator.advance(&self.cases.source.record.choices) else { break };
            script = next;
        }
        self.summary.ending =
            Ending::Exhausted(exhaustive.filter(|_| enumerator.is_cut).unwrap_or(EnumerationLimit::None));
        Ok(())
    }

    /// Tries random cases until the run has `wanted` passing cases in all, or its time is up.
    fn at_random(&mut self, wanted: u64) -> Result<(), SearchFailure> {
        let Settings { size, time, discard_ratio, cases, .. } = *self.settings;
        let ramp = cases.clamp(1, RAMP);
        let step = size as f64 / ramp as f64;
        let passed_before = self.summary.cases;
        let mut rung = 0;
        let mut last_look = Instant::now();
        let mut until_look = if time.is_some() { 1 } else { u64::MAX };
        while self.summary.cases + self.failed < wanted {
            let proposed = match &mut self.extras.driver {
                Some(driver) => driver.next(self.cases, self.steering.is_active),
                None => None,
            };
            if let Some(variation) = proposed {
                self.cases.source.start_variation(&variation);
                let generated = self.cases.generate();
                self.case(generated, Origin::Variation)?;
            } else if !(self.steering.is_active && self.variation()?) {
                self.random_tried += 1;
                rung = if rung == ramp { 1 } else { rung + 1 };
                let size = size - ((ramp - rung) as f64 * step) as usize;
                let long = if self.random_tried % LONG_EVERY == 0 {
                    LongCollection::Allowed
                } else {
                    LongCollection::Forbidden
                };
                self.cases.source.start_random(size, long);
                // Large cases wait until small ones have had their chance, because they take longer to shrink.
                self.cases.source.random.covers_bounds = self.random_tried > RAMP.min(cases / 4);
                let generated = self.cases.generate();
                if !self.case(generated, Origin::AtRandom)? && self.discards_too_much() {
                    return Err(self.gave_up());
                }
            }
            // Reading the clock costs more than a quick case does. So while cases are quick, it is read only every
            // 16 cases.
            until_look -= 1;
            if until_look == 0 {
                let now = Instant::now();
                if let Some(time) = time.filter(|&time| now - self.started >= time && self.summary.cases < wanted) {
                    self.summary.ending = Ending::OutOfTime(time);
                    let allowed = discard_ratio.saturating_mul(self.summary.cases - passed_before);
                    return if self.summary.discarded > allowed { Err(self.gave_up()) } else { Ok(()) };
                }
                until_look = if now - last_look < Duration::from_millis(1) { 16 } else { 1 };
                last_look = now;
            }
        }
        Ok(())
    }

    /// Runs a variation of an earlier case, if it is the turn for one. Returns whether one ran and was not discarded.
    fn variation(&mut self) -> Result<bool, SearchFailure> {
        let Some(reason) = self.steering.next_reason() else { return Ok(false) };
        for _ in 0..VARIATION_TRIES {
            let variation = self.steering.pool(reason).next(|script| self.cases.record_of(script));
            self.cases.source.start_variation(&variation);
            let generated = self.cases.generate();
            if self.steering.is_new(self.cases.source.choices(), reason) && self.case(generated, Origin::Variation)? {
                return Ok(true);
            }
            labels::take_marks();
        }
        Ok(false)
    }

    fn discards_too_much(&self) -> bool {
        self.summary.discarded
            > self.settings.discard_ratio.saturating_mul(self.summary.cases + self.failed + DISCARD_GRACE)
    }

    fn is_past(&self, time: Option<Duration>) -> bool {
        time.is_some_and(|time| self.started.elapsed() >= time)
    }

    /// Tests the value that was just generated. Returns false if the case was discarded.
    #[inline(always)]
    fn case(&mut self, generated: Result<(), Stop>, origin: Origin) -> Result<bool, SearchFailure> {
        let result = match generated {
            Ok(()) if self.is_observed => self.test_observed(origin)?,
            Ok(()) => self.cases.test(),
            Err(_) => generated,
        };
        if let Some(driver) = &mut self.extras.driver {
            driver.observe(self.cases.source.choices());
        }
        let Err(stop) = result else {
            self.note_pass(origin);
            return Ok(true);
        };
        labels::take_marks();
        match stop {
            Stop::Discard(discard) => {
                self.note_discard(discard, origin);
                Ok(false)
            }
            Stop::Fault(fault) => self.note_fault(fault).map(|()| true),
            Stop::GeneratorFault(fault) => {
                Err(SearchFailure::GeneratorFault { choices: self.cases.source.choices().into(), fault })
            }
        }
    }

    #[inline(always)]
    fn note_pass(&mut self, origin: Origin) {
        self.summary.cases += 1;
        let tape = &self.cases.source.tape;
        match origin {
            Origin::InOrder => {}
            Origin::AtRandom => {
                self.variety.note(tape);
                self.steering.note_random_pass(tape.length);
            }
            Origin::Variation => self.summary.variations += 1,
        }
        if self.steering.is_active {
            self.steering.note_admitted(tape.values());
        }
        if let Some(marks) = labels::take_marks() {
            self.note_marks(marks, origin);
        }
    }

    fn test_observed(&mut self, origin: Origin) -> Result<Result<(), Stop>, SearchFailure> {
        let input = self.cases.subject.describe();
        if self.settings.verbose {
            eprintln!("case {}: {}", self.summary.cases + 1, input.replace('\n', ", "));
        }
        let started = Instant::now();
        let result = self.cases.test();
        let marks = labels::current_marks();
        if let Some(tyche) = &mut self.extras.tyche {
            let origin = match origin {
                Origin::InOrder => "in order of size",
                Origin::AtRandom => "at random",
                Origin::Variation => "as a variation",
            };
            let observed = Observed { input: &input, result: &result, marks: &marks, origin, time: started.elapsed() };
            tyche
                .write(observed)
                .map_err(|error| SearchFailure::Other(format!("cannot write its cases for Tyche: {error}")))?;
        }
        Ok(result)
    }

    fn note_marks(&mut self, Marks { labels, score }: Marks, origin: Origin) {
        let choices = self.cases.source.choices();
        for label in labels {
            let count = self.summary.labels.count(&label, matches!(origin, Origin::Variation));
            if self.summary.labels.has_overflowed() {
                self.steering.forget_labels();
            } else if label.applies {
                self.steering.note_label(&label.label, count.is_rare_among(self.summary.unvaried()), choices);
            }
        }
        if let Some(score) = score {
            self.summary.best_score = Some(self.summary.best_score.map_or(score, |best| best.max(score)));
            self.steering.note_score(score, choices);
        }
    }

    /// Counts a discarded case. A variation does not count, because it says nothing about the generator.
    fn note_discard(&mut self, discard: Discard, origin: Origin) {
        match origin {
            Origin::Variation => return,
            Origin::AtRandom => self.steering.note_random_discard(self.cases.source.choices().len()),
            Origin::InOrder => {}
        }
        self.summary.discarded += 1;
        self.cases.source.random.edges.was_discarded = true;
        *self.discards.entry(discard).or_default() += 1;
    }

    /// Keeps a failure unless one like it is known. Ends the search once it has as many as the run seeks.
    fn note_fault(&mut self, fault: Fault) -> Result<(), SearchFailure> {
        if let Some(report) = fault.misuse() {
            return Err(SearchFailure::Other(report));
        }
        self.failed += 1;
        let choices = self.cases.source.choices().to_vec();
        let input = self.cases.describe(&choices);
        if !self.found.iter().any(|known| is_same((&known.fault, &known.input), (&fault, &input))) {
            self.found.push(Found { choices, input, fault, case: self.summary.cases + self.failed });
        }
        if self.found.len() < self.settings.failures {
            Ok(())
        } else {
            Err(SearchFailure::Faults(std::mem::take(&mut self.found)))
        }
    }

    fn gave_up(&self) -> SearchFailure {
        let Summary { cases, discarded, .. } = *self.summary;
        let mut text = format!("gave up: {} passed, and {discarded} discarded\n", count(cases, "case"));
        let mut discards: Vec<_> = self.discards.iter().collect();
        discards.sort_by_key(|&(_, &times)| std::cmp::Reverse(times));
        for (discard, times) in discards {
            text += &format!("\n{times:>8} {discard}");
        }
        SearchFailure::Shortfall(text + "\n\nhelp: generate only the values that you need, or raise `discard_ratio`")
    }

    /// Fails the run if a label has less than its required share. A share that is only a little short first gets
    /// more cases, so that it seldom fails by chance.
    fn check_shares(&mut self) -> Result<(), SearchFailure> {
        for round in 2..=MOST_EXTRA_ROUNDS {
            let shortfalls = self.summary.labels.shortfalls(self.summary.unvaried());
            let worst = shortfalls.map(|shortfall| shortfall.deviations).max_by(f64::total_cmp);
            if self.summary.ending != Ending::Counted || worst.is_none_or(|worst| worst > SURE_SHORTFALL) {
                break;
            }
            self.at_random(self.settings.cases.saturating_mul(round))?;
        }
        let Some(labels::Shortfall { label, count, .. }) =
            self.summary.labels.shortfalls(self.summary.unvaried()).next()
        else {
            return Ok(());
        };
        let seen = self.summary.percent(count.cases);
        let required = count.required_percent.unwrap_or_default();
        let mut text = format!(
            "covers too little: `{label}` needs {required}% of the cases, and had {seen}% of {}\n",
            self.summary.unvaried()
        );
        let _ = self.summary.write_labels(&mut text);
        Err(SearchFailure::Shortfall(text))
    }
}
