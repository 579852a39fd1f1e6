//! The one coverage-guided search.
//!
//! The [`Explorer`] runs one input after another on the original code, and records the sites that each reaches. An
//! input that does something new joins the [`Corpus`], and later inputs are variations of the inputs there.
//!
//! A [`Purpose`] says what the search is for: it proposes the inputs, and acts on the results. There are three purposes:
//! finding witnesses, finding samples of text, and testing a law.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use fitcheck_sandbox::cancel::is_cancelled;
use fitcheck_source::weave::Trigger;
use fixedbitset::FixedBitSet;

use super::{CallInput, CallableIndex, Caller, TermGenerator, TracedCall};

/// The most inputs that are kept for one watched site.
const MOST_PER_SITE: usize = 48;
/// A watched site keeps every input that reaches it until it has this many.
const LEAST_PER_SITE: usize = 4;
/// The chance, in percent, that watched sites keep an input that did nothing new. Such inputs add variety.
const ORDINARY_INPUT_PERCENT: u8 = 10;

/// The purpose of a search.
pub trait Purpose<'a> {
    type Input: CallInput;

    /// Chooses the next input to run, or ends the search.
    fn next_input(&mut self, explorer: &mut Explorer<'a, '_, Self::Input>) -> NextInput<Self::Input>;

    /// Looks at how the original code handled an input. Returns `None` if the input is of no further use.
    fn observe(
        &mut self,
        explorer: &mut Explorer<'a, '_, Self::Input>,
        run: &InputRun<Self::Input>,
    ) -> Option<Observation>;

    /// Uses an input that [`Self::observe`] let through, for example by running it on the mutants that it reaches.
    fn follow_up(
        &mut self,
        explorer: &mut Explorer<'a, '_, Self::Input>,
        run: &InputRun<Self::Input>,
        novelty: Novelty,
    );
}

pub enum NextInput<Input> {
    Run(Input),
    /// No input could be made this time, but the search goes on.
    Skip,
    Stop,
}

impl<Input> From<Option<Input>> for NextInput<Input> {
    fn from(input: Option<Input>) -> Self {
        input.map_or(Self::Skip, Self::Run)
    }
}

/// One run of an input on the original code.
pub struct InputRun<Input> {
    pub input: Arc<Input>,
    pub request: Vec<u8>,
    pub call: TracedCall,
}

/// What a purpose knows about a run, besides the sites that it reached, that can make the input worth keeping.
#[derive(Clone, Copy, Default)]
pub struct Observation {
    /// The code refused the input, as a parser does with bad text. Refused inputs have a coverage of their own.
    pub is_refused: bool,
    pub behaviour: Option<Behaviour>,
}

/// A rough summary of a call. An input with a new behaviour is kept even if it reaches no new site.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Behaviour {
    /// The outermost operation of the input.
    pub callable: CallableIndex,
    pub result: ResultClass,
    /// The binary logarithm of the number of steps.
    pub steps_magnitude: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ResultClass {
    Value,
    ErrOrNone,
    Panic,
}

/// Whether an input did something that no earlier input did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    NewSite,
    NewBehaviour,
    Nothing,
}

impl Novelty {
    pub fn is_new(self) -> bool {
        self != Self::Nothing
    }
}

/// The inputs that are worth varying, and all that they have reached. A corpus can be kept for a later search.
pub struct Corpus<Input> {
    inputs: Vec<Arc<Input>>,
    /// Every input is kept until there are this many, so that there is something to vary.
    least_inputs: usize,
    /// The sites that accepted inputs have reached.
    sites: FixedBitSet,
    sites_of_refused: FixedBitSet,
    behaviours: HashSet<Behaviour>,
    /// For each watched site, some of the inputs that reach it.
    by_site: HashMap<usize, Vec<Arc<Input>>>,
}

impl<Input: CallInput> Corpus<Input> {
    pub fn new(least_inputs: usize) -> Self {
        Self {
            inputs: Vec::new(),
            least_inputs,
            sites: FixedBitSet::new(),
            sites_of_refused: FixedBitSet::new(),
            behaviours: HashSet::new(),
            by_site: HashMap::new(),
        }
    }

    pub fn inputs(&self) -> &[Arc<Input>] {
        &self.inputs
    }

    /// From now on, keeps some of the inputs that reach this site, for [`Self::inputs_reaching`].
    pub fn watch(&mut self, site: usize) {
        self.by_site.entry(site).or_default();
    }

    pub fn inputs_reaching(&self, watched_site: usize) -> &[Arc<Input>] {
        self.by_site.get(&watched_site).map_or(&[], Vec::as_slice)
    }

    /// Makes each behaviour of this operation count as new again.
    pub fn forget_behaviours_of(&mut self, callable: CallableIndex) {
        self.behaviours.retain(|behaviour| behaviour.callable != callable);
    }

    /// Records what an input reached, and keeps the input if it is worth varying.
    fn record(&mut self, input: &Arc<Input>, sites: &[usize], observation: Observation, rng: &mut Rng) -> Novelty {
        let mut novelty = Novelty::Nothing;
        if observation.behaviour.is_some_and(|behaviour| self.behaviours.insert(behaviour)) {
            novelty = Novelty::NewBehaviour;
        }
        let seen = if observation.is_refused { &mut self.sites_of_refused } else { &mut self.sites };
        for &site in sites {
            if !seen.contains(site) {
                seen.grow_and_insert(site);
                novelty = Novelty::NewSite;
            }
        }
        if novelty.is_new() || self.inputs.len() < self.least_inputs {
            self.inputs.push(Arc::clone(input));
        }
        if !self.by_site.is_empty() {
            self.add_to_watched_sites(input, sites, novelty, rng);
        }
        novelty
    }

    fn add_to_watched_sites(&mut self, input: &Arc<Input>, sites: &[usize], novelty: Novelty, rng: &mut Rng) {
        let is_wanted = novelty.is_new() || rng.u8(..100) < ORDINARY_INPUT_PERCENT;
        for site in sites {
            let Some(kept) = self.by_site.get_mut(site) else { continue };
            if is_wanted || kept.len() < LEAST_PER_SITE {
                kept.push(Arc::clone(input));
            }
            if kept.len() > MOST_PER_SITE {
                // The larger of two random inputs is dropped. Otherwise inputs would only grow, and become slow.
                let (a, b) = (rng.usize(..kept.len()), rng.usize(..kept.len()));
                kept.swap_remove(if kept[a].size() > kept[b].size() { a } else { b });
            }
        }
    }
}

/// Runs a search. `'a` is the lifetime of the call table and the literals, and `'run` that of this one search.
pub struct Explorer<'a, 'run, Input> {
    pub generator: TermGenerator<'a>,
    pub caller: &'run mut Caller,
    pub corpus: &'run mut Corpus<Input>,
    /// The number of attempts since an input last reached a new site. A purpose may count its own calls and finds here.
    pub attempts_since_progress: u64,
}

impl<'a, 'run, Input: CallInput> Explorer<'a, 'run, Input> {
    pub fn new(generator: TermGenerator<'a>, caller: &'run mut Caller, corpus: &'run mut Corpus<Input>) -> Self {
        Self { generator, caller, corpus, attempts_since_progress: 0 }
    }

    /// Runs inputs until the purpose stops the search, or the run is cancelled.
    pub fn explore(&mut self, purpose: &mut impl Purpose<'a, Input = Input>) {
        self.attempts_since_progress = 0;
        while !is_cancelled() {
            self.attempts_since_progress += 1;
            match purpose.next_input(self) {
                NextInput::Run(input) => self.run(purpose, input),
                NextInput::Skip => {}
                NextInput::Stop => break,
            }
        }
    }

    /// Runs one input on the original code, records it in the corpus, and lets the purpose act on it.
    pub fn run(&mut self, purpose: &mut impl Purpose<'a, Input = Input>, input: Input) {
        let request = input.request();
        let call = self.caller.trace(&request);
        let run = InputRun { input: Arc::new(input), request, call };
        let Some(observation) = purpose.observe(self, &run) else { return };
        let novelty = self.corpus.record(&run.input, &run.call.sites, observation, &mut self.generator.rng);
        if novelty == Novelty::NewSite {
            self.attempts_since_progress = 0;
        }
        purpose.follow_up(self, &run, novelty);
    }

    /// A copy of a random input of the corpus. `None` if the corpus is empty.
    pub fn known_input(&mut self) -> Option<Input> {
        self.generator.rng.choice(&self.corpus.inputs).map(|input| Input::clone(input))
    }

    /// The input with a few small changes to its arguments. The number of changes is drawn from `changes`.
    pub fn varied(&mut self, mut input: Input, changes: Range<usize>) -> Input {
        for _ in 0..self.generator.rng.usize(changes) {
            self.generator.vary_one_node(input.arguments_mut());
        }
        input
    }
}

/// An index from each site to the mutants there. A mutant can make a difference only to a call that reaches its site.
pub struct MutantsBySite(HashMap<usize, Vec<usize>>);

impl MutantsBySite {
    pub fn new(triggers: impl IntoIterator<Item = Trigger>) -> Self {
        let mut by_site: HashMap<usize, Vec<usize>> = HashMap::new();
        for (position, trigger) in triggers.into_iter().enumerate() {
            by_site.entry(trigger.reach.0).or_default().push(position);
        }
        Self(by_site)
    }

    /// The mutants that the call reaches, each as its position among the triggers that the index was made from.
    pub fn reached_by(&self, call: &TracedCall) -> impl Iterator<Item = usize> {
        call.sites.iter().filter_map(|site| self.0.get(site)).flatten().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::calling::{Head, LawCase, LawId, Term, TypeId};

    fn record(corpus: &mut Corpus<LawCase>, size: usize, sites: &[usize], observation: Observation) -> Novelty {
        let arguments = vec![Term::leaf(TypeId(0), Head::Text("a".repeat(size)))];
        let input = Arc::new(LawCase { law: LawId(0), arguments });
        corpus.record(&input, sites, observation, &mut Rng::with_seed(size as u64))
    }

    #[test]
    fn an_input_is_kept_for_a_new_site_or_a_new_behaviour() {
        let mut corpus = Corpus::new(0);
        let plain = Observation::default();
        let behaviour = Behaviour { callable: CallableIndex(0), result: ResultClass::Panic, steps_magnitude: 1 };
        let panics = Observation { behaviour: Some(behaviour), ..plain };
        assert_eq!(record(&mut corpus, 0, &[1, 70], plain), Novelty::NewSite);
        assert_eq!(record(&mut corpus, 0, &[70], plain), Novelty::Nothing);
        assert_eq!(record(&mut corpus, 0, &[70], Observation { is_refused: true, ..plain }), Novelty::NewSite);
        assert_eq!(record(&mut corpus, 0, &[1], panics), Novelty::NewBehaviour);
        assert_eq!(record(&mut corpus, 0, &[1], panics), Novelty::Nothing);
        corpus.forget_behaviours_of(CallableIndex(0));
        assert_eq!(record(&mut corpus, 0, &[1], panics), Novelty::NewBehaviour);
        assert_eq!(corpus.inputs().len(), 4);
    }

    #[test]
    fn ordinary_inputs_are_kept_only_up_to_the_limits() {
        let mut corpus = Corpus::new(8);
        corpus.watch(1);
        corpus.watch(3);
        for size in 0..2000 {
            record(&mut corpus, size, &[1, 2], Observation::default());
        }
        assert_eq!(corpus.inputs().len(), 8);
        assert_eq!([1, 2, 3].map(|site| corpus.inputs_reaching(site).len()), [MOST_PER_SITE, 0, 0]);
    }
}
