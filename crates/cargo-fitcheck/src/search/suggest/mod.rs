//! Signatures and undetected mutants to new properties.
//!
//! Each law is compiled into the crate as the very text that will be printed, and is run through a caller.

mod choose;
mod domain;
mod examples;
mod file;
mod findings;
mod functions;
mod generators;
mod law;
mod laws;
mod samples;
mod search;
mod trial;

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use domain::Domain;
use examples::Pinned;
use file::crate_path;
pub use findings::{Fate, NearMiss, Suggestion};
use fitcheck_source::api::{Access, Viewpoint};
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::syntax::Lines;
use fitcheck_source::weave::InjectedItem;
use functions::{Function, Value};
use generators::Generators;
use law::{Law, Rank};
use laws::Offer;
use samples::{Explorer, Samples};
use trial::{Bench, Target, Trial};

use crate::search::calling::{Caller, Care, Generator, Literals, Menu, Program, Speller, Subject};

/// Each takes the compiler a few milliseconds.
const MOST_OPERATIONS: usize = 600;
const MOST_LAWS_OF_A_KIND: usize = 150;
/// Of the time, for finding samples of text, and for trying the laws. The rest is for their examples.
const SAMPLES_SHARE: f64 = 0.1;
const TRIALS_SHARE: f64 = 0.85;

pub struct Suggester<'a> {
    pub subject: &'a Subject<'a>,
    pub catalog: &'a Catalog,
    pub undetected: &'a BTreeSet<MutantIndex>,
    pub jobs: usize,
    /// Builds do not count.
    pub time: Duration,
    /// Told of each stage.
    pub announce: &'a dyn Fn(&str, &str),
}

impl Suggester<'_> {
    pub fn suggest(&self) -> Result<Suggestion> {
        let (api, crate_name) = (self.subject.api, crate_path(self.subject.target));
        let scopes =
            self.undetected.iter().filter_map(|&it| self.catalog[self.catalog[it].scope].name.rsplit("::").next());
        let distances = api.graph.leading_to(scopes);
        let distance = |name: &String| distances.get(name.as_str()).copied().unwrap_or(usize::MAX);
        let mut public: Vec<usize> =
            (0..api.operations.len()).filter(|&id| api.operations[id].access == Access::Public).collect();
        public.sort_by_key(|&id| api.operations[id].function.map(|_| distance(&api.operations[id].name)));
        let operations: Vec<InjectedItem> = public
            .iter()
            .take(MOST_OPERATIONS)
            .map(|&id| Program::registering_item(&api.operations[id], id))
            .chain(api.makers.clone())
            .collect();
        (self.announce)("Reading", "the public functions");
        let first = self.build(operations.clone())?;

        let started = Instant::now();
        let mut callers = self.callers(&first, Care::Search)?;
        let menu = Menu::read(api, &self.subject.target.name, &callers[0].listing);
        let (functions, mut literals) = (functions::all(&menu, crate_name), self.subject.literals());
        literals.texts.extend(samples::printed(&menu, &functions, &literals, &mut callers[0]));
        let samples = self.samples(&menu, &functions, &literals, &mut callers);
        let mut domain = Domain::new(&menu, samples, &functions, &mut callers[0]);
        let offer = offer(&domain, &functions, crate_name);
        let propose = |kind: &fn(&Offer) -> Vec<Law>| {
            let mut laws = kind(&offer);
            laws.sort_by_key(|law| (law.rank, law.subjects.iter().map(distance).min()));
            laws.into_iter().take(MOST_LAWS_OF_A_KIND)
        };
        let mut laws: Vec<Law> = laws::KINDS.iter().flat_map(propose).collect();
        laws.sort_by_key(|law| law.rank);
        let (spent, summary) =
            (started.elapsed(), Suggestion { functions: offer.functions.len(), ..Suggestion::default() });
        if laws.is_empty() {
            return Ok(summary);
        }

        (self.announce)("Trying", &format!("{}, if they compile", crate::text::count(laws.len(), "law")));
        let mut guests: Vec<InjectedItem> = operations
            .into_iter()
            .enumerate()
            .filter(|(at, _)| !first.rejected.contains_key(at))
            .map(|(_, it)| it)
            .collect();
        let (program, compiled) = self.build_laws(&mut guests, &laws, &mut domain)?;
        let started = Instant::now();
        let time = self.time.saturating_sub(spent).mul_f64(TRIALS_SHARE);
        let found = self.try_laws(&program, &domain, &functions, &literals, compiled, time)?;
        Ok(Suggestion { functions: summary.functions, search_time: spent + started.elapsed(), ..found })
    }

    fn build(&self, guests: Vec<InjectedItem>) -> Result<Program> {
        let built = self.subject.build(guests, |mutant| self.undetected.contains(&mutant), false)?;
        built.map_err(|cause| anyhow!("the program for the search does not build: {cause}"))
    }

    fn callers(&self, program: &Program, care: Care) -> Result<Vec<Caller>> {
        (0..self.jobs).map(|_| Caller::start(self.subject, program, care)).collect()
    }

    fn samples(&self, menu: &Menu, functions: &[Function], literals: &Literals, callers: &mut [Caller]) -> Samples {
        let groups = samples::groups(functions);
        let time = self.time.mul_f64(SAMPLES_SHARE * self.jobs.min(groups.len()) as f64 / groups.len() as f64);
        let mut samples: Samples = groups.keys().map(|&key| (key, Vec::new())).collect();
        search::share(callers, samples.iter_mut(), |caller, (key, found)| {
            *found = Explorer { generator: Generator::new(menu, literals, 1), literals, caller }.samples(
                *key,
                &groups[key],
                time,
            );
        });
        samples
    }

    /// Gives the laws that compile, with their ids. A type whose values borrow leaves the domain.
    fn build_laws<'l>(
        &self,
        guests: &mut Vec<InjectedItem>,
        laws: &'l [Law],
        domain: &mut Domain,
    ) -> Result<(Program, Vec<(usize, &'l Law)>)> {
        let (crate_name, first_law) = (crate_path(self.subject.target), guests.len());
        guests
            .extend(laws.iter().enumerate().filter_map(|(id, law)| self.subject.at_root(&law.inject(id, crate_name))));
        let makers: Vec<&Function> = domain.makers.values().flat_map(|makers| makers.bases.clone()).collect();
        for (at, maker) in makers.iter().enumerate() {
            let (imports, proof) = (maker.imports.iter().cloned().collect(), generators::proof_of_ownership(maker));
            guests.extend(self.subject.at_root(&law::as_if_outside(
                &format!("maker_{at}"),
                crate_name,
                &imports,
                &proof,
            )));
        }
        let program = self.build(std::mem::take(guests))?;
        let rejected = program.rejected.keys().filter_map(|at| makers.get(at.checked_sub(first_law + laws.len())?));
        domain.remove(&rejected.map(|maker| maker.entry).collect::<Vec<_>>());
        let is_usable = |(id, law): &(usize, &Law)| {
            !program.rejected.contains_key(&(first_law + id))
                && law.arguments.iter().all(|it| domain.can_draw(&it.value))
        };
        let compiled = laws.iter().enumerate().filter(is_usable).collect();
        Ok((program, compiled))
    }

    fn try_laws(
        &self,
        program: &Program,
        domain: &Domain,
        functions: &[Function],
        literals: &Literals,
        laws: Vec<(usize, &Law)>,
        time: Duration,
    ) -> Result<Suggestion> {
        let subject = self.subject;
        let target = |(&mutant, &trigger)| Target { mutant, trigger, is_killed: AtomicBool::new(false) };
        let mut targets: Vec<Target> = program.woven.triggers.iter().map(target).collect();
        targets.sort_by_key(|target| target.mutant);
        let mut by_site: HashMap<usize, Vec<usize>> = HashMap::new();
        targets.iter().enumerate().for_each(|(at, target)| by_site.entry(target.trigger.reach.0).or_default().push(at));
        let bench = |(caller, checker)| Bench {
            subject,
            domain,
            literals,
            targets: &targets,
            by_site: &by_site,
            caller,
            checker,
        };
        let mut benches: Vec<Bench> = self
            .callers(program, Care::Search)?
            .into_iter()
            .zip(self.callers(program, Care::Check)?)
            .map(bench)
            .collect();
        let own_literals = |law: &Law| {
            let own = subject.api.functions.iter().filter(|function| law.subjects.contains(&function.name));
            Literals::of(own.map(|function| (&subject.sources[function.place.file].code, function.span)))
        };
        let mut trials: Vec<Trial> = laws.into_iter().map(|(id, law)| Trial::new(id, law, own_literals(law))).collect();
        let chosen = search::run(&mut benches, &mut trials, time);

        let mut pinned: Vec<(&Trial, Pinned)> =
            chosen.iter().map(|(at, _)| (&trials[*at], Pinned::default())).collect();

        search::share(&mut benches, pinned.iter_mut().zip(&chosen), |bench, ((trial, pinned), (_, new))| {
            *pinned = bench.pin(trial, new.clone());
        });
        let partners: Vec<_> = pinned
            .iter()
            .filter(|(_, it)| !it.kills.is_empty())
            .filter_map(|(it, _)| it.law.partner.as_ref())
            .collect();
        pinned.retain(|(trial, pinned)| !pinned.kills.is_empty() || partners.contains(&&trial.law.name));
        let describe = |at: usize| {
            let mutant = &self.catalog[targets[at].mutant];
            let file = &subject.sources[mutant.file];
            format!("{}:{}: {}", file.path, Lines::new(file.code.text()).line(mutant.span().start), mutant.description)
        };
        let generators = Generators::new(domain, functions, crate_path(subject.target));
        Ok(Suggestion {
            file: if pinned.is_empty() {
                String::new()
            } else {
                file::write(subject.target, generators, &pinned, describe)
            },
            properties: pinned.len(),
            kills: pinned.iter().flat_map(|(_, it)| &it.kills).map(|&at| targets[at].mutant).collect(),
            kills_by_panic: pinned
                .iter()
                .filter(|(it, _)| it.law.rank == Rank::NeverPanics)
                .map(|(_, it)| it.kills.len())
                .sum(),
            reached: pinned.iter().flat_map(|(it, _)| it.tries.keys()).map(|&at| targets[at].mutant).collect(),
            near_misses: findings::near_misses(subject, domain.menu, &trials),
            fates: findings::fates(&trials),
            ..Suggestion::default()
        })
    }
}

fn offer<'a>(domain: &Domain<'a>, functions: &[Function<'a>], crate_name: &str) -> Offer<'a> {
    let (menu, types) = (domain.menu, domain.makers.keys().map(|(ty, _)| *ty).collect::<BTreeSet<_>>());
    let mut speller = Speller::new(menu, Viewpoint::Outside(crate_name), false);
    let with_traits =
        |ty| Some((Value::of(menu, &mut speller, ty)?, functions::traits(menu, ty).into_iter().collect()));
    Offer {
        functions: functions.iter().filter(|f| f.inputs.iter().all(|it| domain.can_draw(&it.value))).cloned().collect(),
        types: types.into_iter().filter_map(with_traits).collect(),
    }
}
