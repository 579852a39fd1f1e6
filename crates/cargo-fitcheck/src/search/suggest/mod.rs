//! Suggests properties that hold for a library and kill its undetected mutants.
//!
//! 1. [`functions`] describes the public functions, [`samples`] finds texts that they accept, and [`domain`] finds ways
//!    to make the crate's own types.
//! 2. [`laws`] proposes laws from the functions' types alone.
//! 3. Each law is compiled into the call program, as the same text that will be printed.
//! 4. [`schedule`] shares the time among the laws, [`runner`] tests each on the original code and on the mutants, and
//!    [`choose`] picks a few of those that hold.
//! 5. [`examples`] finds an input for each promised kill, and [`mod@file`] writes the result.

mod choose;
mod domain;
mod examples;
mod file;
mod findings;
mod functions;
mod helpers;
mod law;
mod laws;
mod passed_over;
mod promises;
mod recipe;
mod refute;
mod runner;
mod samples;
mod schedule;
mod trial;

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use choose::ChosenLaw;
use domain::Domain;
use examples::Property;
use file::crate_path;
pub use findings::{Fate, NearMiss, Suggestion};
use fitcheck_sandbox::cancel;
use fitcheck_source::api::{Access, Api};
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::syntax::Lines;
use law::{Law, Rank};
use laws::Material;
use passed_over::Functions;
use recipe::InputRange;
use runner::{LawContext, LawRunner};
use trial::{CompiledLaw, LawTrial};

use crate::build::RuntimeChecks;
use crate::pool::in_parallel;
use crate::search::calling::{
    BuildOutcome, CallLimits, CallProgram, CallTable, Caller, Injection, ItemRole, LawId, Subject,
};
use crate::text::count;

/// There is a limit because each operation takes the compiler a few milliseconds.
const MOST_OPERATIONS: usize = 600;
const MOST_LAWS_OF_A_KIND: usize = 150;
/// The share of the time for finding samples of text.
const SAMPLES_SHARE: f64 = 0.1;
/// The share of the remaining time for testing the laws. The rest is for finding their examples.
const TRIALS_SHARE: f64 = 0.85;

pub struct Suggester<'a> {
    pub subject: &'a Subject<'a>,
    pub catalog: &'a Catalog,
    pub undetected: &'a BTreeSet<MutantIndex>,
    pub jobs: usize,
    /// The time for the search. Builds do not count towards it.
    pub time: Duration,
    /// Called at the start of each stage, with a verb and its object, such as "Reading" and "the public functions".
    pub announce: &'a dyn Fn(&str, &str),
}

/// For each function's name, the number of calls between that function and the nearest undetected mutant.
struct Distances<'a>(HashMap<&'a str, usize>);

impl Distances<'_> {
    fn of(&self, function: &str) -> usize {
        self.0.get(function).copied().unwrap_or(usize::MAX)
    }
}

impl Suggester<'_> {
    /// Runs the whole search. Fails soon after the run is cancelled.
    pub fn suggest(&self) -> Result<Suggestion> {
        let subject = self.subject;
        let crate_name = crate_path(subject.target);
        let scopes = self.undetected.iter().map(|&mutant| &self.catalog[self.catalog[mutant].scope]);
        let distances =
            Distances(subject.api.graph.leading_to(scopes.filter_map(|scope| scope.name.rsplit("::").next())));
        (self.announce)("Reading", "the public functions");
        let mut items = subject.operation_items(public_operations(subject.api, &distances));
        let without_laws = self.build(items.clone())?;
        items.retain(|item| !without_laws.rejected.contains_key(&item.role));

        let started = Instant::now();
        let mut callers = Caller::start_many(subject, &without_laws, CallLimits::SEARCH, self.jobs)?;
        let table = CallTable::read(subject.api, &subject.target.name, &callers[0].listing);
        let functions = functions::all(&table, crate_name);
        let mut literals = subject.literals();
        literals.texts.extend(samples::printed_texts(&table, &functions, &literals, &mut callers[0]));
        let samples = samples::find(&table, &functions, &literals, &mut callers, self.time.mul_f64(SAMPLES_SHARE))?;
        let mut domain = Domain::new(&table, samples, &functions, &mut callers[0]);
        let material = Material::new(&domain, &functions, crate_name);
        let laws = propose(&material, &distances);
        let preparation_time = started.elapsed();
        // Calls fail once the run is cancelled, so whatever was learned from them would be wrong.
        cancel::check()?;
        if laws.is_empty() {
            let passed_over = passed_over::all(self, &Functions { all: &functions, domain: &domain }, &[], &[]);
            return Ok(Suggestion { functions: material.functions.len(), passed_over, ..Suggestion::default() });
        }

        (self.announce)("Trying", &format!("{}, if they compile", count(laws.len(), "law")));
        let program = self.build_with_laws(items, &laws, &domain)?;
        // A generator must give values that own their data.
        domain.remove_makers(|maker| program.rejected.contains_key(&ItemRole::OwnershipCheck(maker.callable)));
        let started = Instant::now();
        let compiled: Vec<CompiledLaw> = with_ids(&laws)
            .filter(|&(id, _)| !program.rejected.contains_key(&ItemRole::Law(id)))
            .filter_map(|(id, law)| CompiledLaw::new(id, law, subject, &domain))
            .collect();
        let context = LawContext::new(subject, &table, &literals, &program);
        let time = self.time.saturating_sub(preparation_time).mul_f64(TRIALS_SHARE);
        let suggestion =
            self.try_laws(&context, &program, &compiled, &Functions { all: &functions, domain: &domain }, time)?;
        cancel::check()?;
        Ok(Suggestion {
            functions: material.functions.len(),
            search_time: preparation_time + started.elapsed(),
            ..suggestion
        })
    }

    fn build(&self, items: Vec<Injection>) -> Result<CallProgram> {
        match self.subject.build(items, self.undetected, RuntimeChecks::AsInProfile)? {
            BuildOutcome::Built(program) => Ok(program),
            BuildOutcome::Failed(error) => bail!("the program for the search does not build: {error}"),
        }
    }

    /// Builds the call program again, with the laws and with a check of each constructor's ownership.
    ///
    /// The `operations` must be those of the first program, so that the call table describes this program too.
    fn build_with_laws(&self, operations: Vec<Injection>, laws: &[Law], domain: &Domain) -> Result<CallProgram> {
        let crate_name = crate_path(self.subject.target);
        let mut items = operations;
        for (id, law) in with_ids(laws) {
            items.extend(self.subject.append_to_root(ItemRole::Law(id), &law.as_module(id, crate_name)));
        }
        for (number, constructor) in domain.constructors().enumerate() {
            let imports = constructor.imports.iter().cloned().collect();
            let module =
                law::as_if_outside(&format!("maker_{number}"), crate_name, &imports, &constructor.ownership_check());
            items.extend(self.subject.append_to_root(ItemRole::OwnershipCheck(constructor.callable), &module));
        }
        self.build(items)
    }

    fn try_laws(
        &self,
        context: &LawContext,
        program: &CallProgram,
        laws: &[CompiledLaw],
        functions: &Functions,
        time: Duration,
    ) -> Result<Suggestion> {
        let mut runners = LawRunner::start_many(context, program, self.jobs)?;
        let mut trials: Vec<LawTrial> = laws.iter().map(LawTrial::new).collect();
        let chosen = schedule::run(&mut runners, &mut trials, time)?;
        let properties = with_examples(&mut runners, &trials, chosen)?;

        let mutant_of = |target: &usize| context.targets[*target].mutant;
        let never_panics = properties.iter().filter(|property| property.trial.law.rank == Rank::NeverPanics);
        let is_sound_machine =
            |trial: &&LawTrial| trial.law.machine.is_some() && trial.holds() && trial.range == InputRange::Full;
        let machines: Vec<&Law> = trials.iter().filter(is_sound_machine).map(|trial| trial.law).collect();
        let printed: Vec<&Law> =
            properties.iter().map(|property| property.trial.law).chain(machines.iter().copied()).collect();
        Ok(Suggestion {
            machines: machines.len(),
            passed_over: passed_over::all(self, functions, &trials, &printed),
            file: file::write(self.subject.target, context.table, &properties, &machines, |target| {
                self.describe(mutant_of(&target))
            }),
            properties: properties.len(),
            kills: properties.iter().flat_map(|property| &property.kills).map(mutant_of).collect(),
            kills_by_panic: never_panics.map(|property| property.kills.len()).sum(),
            reached: properties.iter().flat_map(|property| property.trial.tries.keys()).map(mutant_of).collect(),
            near_misses: findings::near_misses(self.subject, context.table, &trials),
            fates: findings::fates(&trials),
            ..Suggestion::default()
        })
    }

    /// One line about a mutant, for a comment in the file.
    fn describe(&self, mutant: MutantIndex) -> String {
        let mutant = &self.catalog[mutant];
        let file = &self.subject.sources[mutant.file];
        format!("{}:{}: {}", file.path, Lines::new(file.code.text()).line(mutant.span().start), mutant.description)
    }
}

/// The public operations for the call program, as indexes into the API.
///
/// Operations without a body, such as struct literals, come first. The others follow by their distance from the
/// mutants.
fn public_operations(api: &Api, distances: &Distances) -> Vec<usize> {
    let mut public: Vec<usize> =
        (0..api.operations.len()).filter(|&index| api.operations[index].access == Access::Public).collect();
    public.retain(|&index| api.operations[index].is_direct());
    public.sort_by_key(|&index| api.operations[index].function.map(|_| distances.of(&api.operations[index].name)));
    public.truncate(MOST_OPERATIONS);
    public
}

/// The laws to try, the best rank first. If a kind has too many laws, those nearest to undetected mutants are kept.
fn propose(material: &Material, distances: &Distances) -> Vec<Law> {
    let mut all = Vec::new();
    for laws_of_kind in laws::KINDS {
        let mut laws = laws_of_kind(material);
        laws.sort_by_key(|law| (law.rank, law.subjects.iter().map(|name| distances.of(name)).min()));
        laws.truncate(MOST_LAWS_OF_A_KIND);
        all.extend(laws);
    }
    all.sort_by_key(|law| law.rank);
    all
}

fn with_ids(laws: &[Law]) -> impl Iterator<Item = (LawId, &Law)> {
    (0..).map(LawId).zip(laws)
}

/// Finds examples for the chosen laws. A law with no confirmed kill is dropped, unless it is the partner of another.
fn with_examples<'a>(
    runners: &mut [LawRunner],
    trials: &'a [LawTrial<'a>],
    chosen: Vec<ChosenLaw>,
) -> Result<Vec<Property<'a>>> {
    let mut properties = in_parallel(runners, chosen, |runner, chosen| {
        runner.caller.share_core();
        Ok(runner.find_examples(&trials[chosen.position], &chosen.new_kills))
    })?;
    let killers = properties.iter().filter(|property| !property.kills.is_empty());
    let partners: Vec<&String> = killers.filter_map(|property| property.trial.law.partner.as_ref()).collect();
    properties.retain(|property| !property.kills.is_empty() || partners.contains(&&property.trial.law.name));
    Ok(properties)
}
