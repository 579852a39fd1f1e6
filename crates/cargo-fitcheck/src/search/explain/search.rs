//! Looks for terms on which a mutant and the original differ.
//!
//! Each term runs on the original first, traced. Only the mutants that it reaches are then tried, and
//! a term that reaches something new is kept and varied.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use fitcheck_sandbox::NoAnswer;
use fitcheck_source::api::{Access, Operation};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::weave::Trigger;

use super::aim::Aim;
use super::witness::{Contrast, Draft};
use super::{Budget, Explanation};
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, Caller, EntryIndex, Generator, Literals, Menu, Subject, Term};

/// Private functions are called only after this share of the time.
const PUBLIC_SHARE: f64 = 0.65;
/// A search is over when it has found nothing new in this many calls, and this many for each open mutant.
const STALE_CALLS: u64 = 3000;
const STALE_CALLS_PER_MUTANT: u64 = 1500;
/// A mutant meets every term that reaches it until it has met this many.
const EAGER_TRIES: u64 = 40;
const POOL_SIZE: usize = 48;
const LARGEST_TERM: usize = 1500;
/// An operation that has wasted this much of the time, or asked this often for what is forbidden, is given up.
const MOST_WASTE: Duration = Duration::from_millis(300);
const FORBIDDEN_WASTE: Duration = Duration::from_millis(30);

const NEEDS_SYSTEM: &str = "it uses files, sockets or programs, which the search may not";
const UNSTEADY: &str = "it uses a static, the environment, the clock or a private value, which a test should not pin";
const UNPINNABLE: &str = "it differs, but not in a way that a test can pin";

pub struct Target<'a> {
    pub mutant: MutantIndex,
    pub trigger: Trigger,
    pub aim: &'a Aim,
    /// Those of its own line.
    literals: &'a Literals,
    /// Terms on which it was run.
    tries: u64,
    /// Why some input that reached it gave no test.
    hindrance: Option<&'static str>,
    has_differed: bool,
    draft: Option<Draft>,
}

impl<'a> Target<'a> {
    pub fn new(mutant: MutantIndex, trigger: Trigger, aim: &'a Aim, literals: &'a Literals) -> Self {
        Self { mutant, trigger, aim, literals, tries: 0, hindrance: None, has_differed: false, draft: None }
    }

    pub fn outcome(self) -> Result<Draft, Explanation> {
        let (tries, hindrance) = if self.has_differed { (0, Some(UNPINNABLE)) } else { (self.tries, self.hindrance) };
        let reason = match (tries, &self.aim.obstacle) {
            (0, _) if hindrance.is_some() => hindrance.unwrap_or_default().to_owned(),
            (0, Some(obstacle)) => format!("no input reaches it, and its function cannot be called: {obstacle}"),
            (0, None) if self.aim.roots.is_empty() => "no function that can be called leads to it".to_owned(),
            (0, None) => "no input on which the original returns reaches it".to_owned(),
            (1, _) => "no difference on the 1 input that reached it".to_owned(),
            (tries, _) => format!("no difference in {tries} inputs"),
        };
        self.draft.ok_or(Explanation::Unexplained(reason, tries))
    }

    fn may_call(&self) -> impl Fn(&Operation) -> bool + use<'a> {
        let module = &self.aim.module;
        move |operation| operation.access > Access::Module || module.starts_with(&operation.place.module)
    }
}

pub struct Search<'a, 't> {
    subject: &'a Subject<'a>,
    generator: Generator<'a>,
    caller: &'a mut Caller,
    targets: &'a mut [Target<'t>],
    /// The targets that each site may set off.
    by_site: HashMap<usize, Vec<usize>>,
    /// For each site that is a target's or its function's, some terms that reach it.
    pools: HashMap<usize, Vec<Rc<Term>>>,
    /// Each reached something new.
    corpus: Vec<Rc<Term>>,
    seen_sites: Vec<bool>,
    /// By the root: how it ended, and the magnitude of its steps.
    seen_behaviours: HashSet<(EntryIndex, u8, u32)>,
    waste: HashMap<EntryIndex, Duration>,
    calls_since_news: u64,
}

impl<'a, 't: 'a> Search<'a, 't> {
    pub fn new(
        subject: &'a Subject,
        menu: &'a Menu,
        literals: &'a Literals,
        caller: &'a mut Caller,
        targets: &'a mut [Target<'t>],
        seed: u64,
    ) -> Self {
        let mut by_site: HashMap<usize, Vec<usize>> = HashMap::new();
        targets
            .iter()
            .enumerate()
            .for_each(|(index, target)| by_site.entry(target.trigger.reach.0).or_default().push(index));
        let sites = targets.iter().flat_map(|target| target.aim.entrance.into_iter().chain([target.trigger.reach]));
        let pools = sites.map(|site| (site.0, Vec::new())).collect();
        let (generator, (corpus, seen_sites, seen_behaviours, waste)) =
            (Generator::new(menu, literals, seed), Default::default());
        Self {
            subject,
            generator,
            caller,
            targets,
            by_site,
            pools,
            corpus,
            seen_sites,
            seen_behaviours,
            waste,
            calls_since_news: 0,
        }
    }

    pub fn run(&mut self, budget: Budget) {
        let (started, menu) = (Instant::now(), self.generator.menu);
        for (share, is_public) in [(PUBLIC_SHARE, true), (1.0, false)] {
            self.calls_since_news = 0;
            let has_root = |target: &Target| {
                target.aim.roots.iter().any(|&it| !is_public || menu[it].operation.access == Access::Public)
            };
            loop {
                let open = (0..self.targets.len())
                    .filter(|&at| self.targets[at].draft.is_none() && has_root(&self.targets[at]));
                let open: Vec<usize> = open.collect();
                let is_stale = self.calls_since_news > STALE_CALLS + STALE_CALLS_PER_MUTANT * open.len() as u64;
                let has_time = || started.elapsed() < budget.time.mul_f64(share);
                if open.is_empty() || is_stale && !budget.is_chosen || !has_time() {
                    break;
                }
                for index in open.into_iter().take_while(|_| has_time()) {
                    self.calls_since_news += 1;
                    if let Some(term) = self.next_term(index, is_public) {
                        self.try_term(Rc::new(term), index);
                    }
                }
            }
        }
    }

    fn next_term(&mut self, index: usize, is_public: bool) -> Option<Term> {
        let (target, generator) = (&self.targets[index], &mut self.generator);
        generator.nearby = if generator.chance(50) { target.literals } else { &target.aim.literals };
        generator.may_call = if is_public { Box::new(|_| false) } else { Box::new(target.may_call()) };
        let pools =
            [Some(target.trigger.reach), target.aim.entrance].into_iter().flatten().map(|site| &self.pools[&site.0]);
        let nearest = pools.chain([&self.corpus]).find(|pool| !pool.is_empty() && generator.chance(85));
        let term = match nearest.filter(|_| generator.chance(if is_public { 80 } else { 60 })) {
            Some(pool) => {
                let known = generator.rng.choice(pool)?;
                generator.vary(known)
            }
            None => {
                let roots: Vec<_> =
                    target.aim.roots.iter().filter(|&&it| generator.allows(&generator.menu[it])).collect();
                let most = generator.rng.usize(..roots.len().max(1));
                let root = **roots.get(generator.rng.usize(..=most))?;
                generator.observed_call(root)?
            }
        };
        let is_given_up = term
            .nodes()
            .iter()
            .filter_map(|node| node.call())
            .any(|(entry, _)| self.waste.get(&entry) >= Some(&MOST_WASTE));
        Some(term).filter(|term| target.draft.is_none() && !is_given_up && term.size() <= LARGEST_TERM)
    }

    fn try_term(&mut self, term: Rc<Term>, favourite: usize) {
        let (request, started) = (term.request(), Instant::now());
        let original = self.caller.ask(&request, Arming::Trace);
        let (sites, steps) = (self.caller.reached(), self.caller.steps());
        let mut reached: Vec<usize> =
            sites.iter().filter_map(|site| self.by_site.get(site)).flatten().copied().collect();
        reached.retain(|&at| self.targets[at].draft.is_none());
        let is_forbidden = original == Answer::Silent(NoAnswer::Forbidden);
        let hindrance = is_forbidden
            .then_some(NEEDS_SYSTEM)
            .or((original == Answer::Private || self.caller.is_unsteady(&sites)).then_some(UNSTEADY));
        let has_entered = self.targets[favourite].aim.entrance.is_some_and(|it| sites.contains(&it.0));
        for at in reached.iter().copied().chain(has_entered.then_some(favourite)) {
            self.targets[at].hindrance = hindrance.or(self.targets[at].hindrance);
        }
        if let Answer::Silent(_) = original {
            let waste = if is_forbidden { FORBIDDEN_WASTE } else { started.elapsed() / 4 };
            term.call().into_iter().for_each(|(root, _)| *self.waste.entry(root).or_default() += waste);
        }
        if hindrance.is_some() || !self.subject.is_fit(&original) {
            return;
        }
        let is_new = self.remember(&term, &original, &sites, steps);
        reached.sort_by_key(|&at| (at != favourite, self.targets[at].tries));
        for (rank, index) in reached.into_iter().enumerate() {
            let target = &mut self.targets[index];
            let is_due = is_new || rank < 3 || target.tries < EAGER_TRIES;
            if !is_due || target.draft.is_some() || !self.generator.menu.operations(&term).all(target.may_call()) {
                continue;
            }
            (target.tries, self.calls_since_news) = (target.tries + 1, self.calls_since_news + 1);
            let mut contrast = Contrast {
                subject: self.subject,
                menu: self.generator.menu,
                caller: self.caller,
                trigger: target.trigger,
            };
            let differs = contrast.differs_from(&request, &original, steps).is_some();
            target.has_differed |= differs;
            if differs && let Some((draft, smallest)) = contrast.draft(&term, target.mutant, target.aim) {
                (target.draft, self.calls_since_news) = (Some(draft), 0);
                // Its neighbours often fall to the same, and are then spared most of their shrinking.
                self.seen_behaviours.retain(|&(root, ..)| smallest.call().is_none_or(|(other, _)| root != other));
                self.try_term(Rc::new(smallest), index);
            }
        }
    }

    /// Says whether the term did something new.
    fn remember(&mut self, term: &Rc<Term>, answer: &Answer, sites: &[usize], steps: u64) -> bool {
        self.seen_sites.resize(self.seen_sites.len().max(sites.last().map_or(0, |last| last + 1)), false);
        let new_sites = sites.iter().filter(|&&site| !std::mem::replace(&mut self.seen_sites[site], true)).count();
        let ending =
            if let Answer::Returned(text) = answer { u8::from(text.starts_with("Err") || text == "None") } else { 2 };
        let is_new =
            term.call().is_some_and(|(root, _)| self.seen_behaviours.insert((root, ending, (steps + 1).ilog2())))
                || new_sites > 0;
        if new_sites > 0 {
            self.calls_since_news = 0;
        }
        if is_new {
            self.generator.learn(term);
            self.corpus.push(Rc::clone(term));
        }
        let is_kept = is_new || self.generator.chance(10);
        for site in sites {
            let Some(pool) = self.pools.get_mut(site).filter(|pool| is_kept || pool.len() < 4) else { continue };
            pool.push(Rc::clone(term));
            if pool.len() > POOL_SIZE {
                // Of two, the larger goes: terms would otherwise only grow, and grow slow.
                let [a, b] = [(); 2].map(|()| self.generator.rng.usize(..pool.len()));
                pool.swap_remove(if pool[a].size() > pool[b].size() { a } else { b });
            }
        }
        is_new
    }
}
