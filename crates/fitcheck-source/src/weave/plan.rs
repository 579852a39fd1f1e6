//! The plan says how each mutant gets into a program, and keeps the reason for each slow route.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use camino::Utf8Path;

use super::compile_time::Uses;
use super::decision::{Decision, RuledOut};
use super::private::{PrivateInputs, PrivateNames};
use super::state::SharedState;
use super::test_constants::TestConstants;
use super::{InjectedItem, OwnBuildReason, Sites, WeavingMemory, includes};
use crate::mutate::{
    BlockIndex, Catalog, Mutant, MutantIndex, RegionIndex, Scope, ScopeIndex, ScopeKind, Switch, Unswitchable,
};
use crate::outline::BodyIndex;
use crate::sources::{FileId, Sources};

/// How one mutant gets into a program, or why it needs none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// The mutant is not to be tested.
    Unused,
    /// The mutant is in the woven build, behind this switch.
    Switched(Switch),
    /// The mutant needs a build of its own, in which its edit is made for real.
    OwnBuild(OwnBuildReason),
    /// The edit does not compile. The text is the compiler's message.
    Invalid(String),
    /// The edit leaves the value of its constant as it was.
    SameValue,
}

/// How much is still woven into a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(super) enum Weaving {
    /// The scope has its markers, and may have switches, step counts and marks.
    Full,
    /// The scope has only the markers that tell whether it is compiled.
    MarkersOnly,
    Nothing,
}

/// The route of each mutant, and all else that decides the woven source.
///
/// A plan only ever falls back to slower routes. So a loop that builds and repairs always ends.
#[derive(Clone)]
pub struct Plan<'a> {
    // Facts about the source.
    pub(super) sources: &'a Sources,
    pub(super) catalog: &'a Catalog,
    pub sites: Arc<Sites>,
    pub(super) uses: Uses<'a>,
    /// The files whose text some code includes as data, where no switch can reach.
    pub(super) quoted_files: HashSet<FileId>,
    /// The names whose use is marked with the state site.
    pub(super) state: SharedState<'a>,
    /// The names that lead to a private value. Their use is marked with the state site too.
    /// Only a plan from [`Self::with_injected_items`] has any.
    pub(super) private_names: PrivateNames<'a>,

    // What the caller asks for.
    /// What a build has shown to be private. [`Self::with_injected_items`] reads this.
    pub private_inputs: PrivateInputs,
    /// If this is set, a plan from [`Self::with_injected_items`] marks only the use of private values, and no other state.
    pub is_for_laws: bool,
    /// If this is set, switched expressions pass their values to the probe. The values help to explain a survivor.
    pub watches_values: bool,
    pub(super) injected_items: Vec<InjectedItem>,
    pub(super) marks_entries: bool,

    // What repairs change.
    /// The route of each mutant, by its index.
    pub(super) routes: Vec<Route>,
    /// How much is woven into each scope, by its index. Change it only with [`Self::weave_less`].
    pub(super) weaving: Vec<Weaving>,
    /// Why each scope whose weaving is less than [`Weaving::Full`] came to that.
    pub(super) unwoven_reasons: HashMap<ScopeIndex, OwnBuildReason>,
    /// Whether anything is woven into test code, which is outside all scopes.
    pub(super) weaves_tests: bool,
    /// The names of the constants and `const fn`s that the compiler has shown it needs, each with its message.
    pub(super) kept_const: HashMap<String, String>,
    /// The constants that are left for the compiler to evaluate, although they could be computed at run time.
    pub(super) left_to_compiler: HashSet<ScopeIndex>,
    /// The tests whose own constants stay `const`, as indexes into [`Uses::in_tests`].
    pub(super) tests_kept_const: HashSet<usize>,
    /// The mutants whose narrow switch the compiler rejected, each with its message.
    pub(super) widened: HashMap<MutantIndex, String>,
    /// The mutants that left their constant's value as it was, in at least one of the crates that compile it.
    pub(super) compared: HashSet<MutantIndex>,
    /// The injected items that do not compile, by their index, each with the compiler's message.
    pub rejected_items: BTreeMap<usize, String>,
    /// The sentences for [`Self::take_fallbacks`].
    pub(super) fallbacks: Vec<String>,

    /// What follows from all the above for constants and `const fn`s. [`Self::settle`] keeps it up to date.
    pub(super) decision: Decision<'a>,
}

impl<'a> Plan<'a> {
    /// The most optimistic plan for the `wanted` mutants.
    pub fn new(sources: &'a Sources, catalog: &'a Catalog, wanted: impl Fn(MutantIndex) -> bool) -> Self {
        Self::remembering(sources, catalog, wanted, &WeavingMemory::default())
    }

    /// As [`Self::new`], but with the numbers of an earlier run, and with those of its repairs that still apply.
    pub fn remembering(
        sources: &'a Sources,
        catalog: &'a Catalog,
        wanted: impl Fn(MutantIndex) -> bool,
        memory: &WeavingMemory,
    ) -> Self {
        let quoted_files = includes::quoted_files(sources);
        let route = |(index, mutant): (MutantIndex, &Mutant)| match mutant.switch {
            _ if !wanted(index) => Route::Unused,
            _ if quoted_files.contains(&mutant.file) => Route::OwnBuild(OwnBuildReason::QuotedFile),
            Ok(switch) => Route::Switched(switch),
            Err(Unswitchable::MayDropInConstFn) => Route::OwnBuild(OwnBuildReason::MayDropInConstFn),
            Err(Unswitchable::CannotCopyFunction(obstacle, cause)) => {
                Route::OwnBuild(OwnBuildReason::CannotCopyFunction(obstacle, cause))
            }
        };
        let mut plan = Self {
            sources,
            catalog,
            sites: Arc::new(Sites::new(sources, catalog, &memory.numbers)),
            marks_entries: true,
            uses: Uses::new(sources, catalog),
            state: SharedState::of(sources),
            private_names: PrivateNames::default(),
            private_inputs: PrivateInputs::default(),
            is_for_laws: false,
            decision: Decision::default(),
            routes: catalog.each_mutant().map(route).collect(),
            weaving: vec![Weaving::Full; catalog.scopes.len()],
            unwoven_reasons: HashMap::new(),
            kept_const: HashMap::new(),
            left_to_compiler: HashSet::new(),
            tests_kept_const: HashSet::new(),
            widened: HashMap::new(),
            fallbacks: Vec::new(),
            weaves_tests: true,
            compared: HashSet::new(),
            quoted_files,
            watches_values: false,
            injected_items: Vec::new(),
            rejected_items: BTreeMap::new(),
        };
        plan.repeat_repairs(memory);
        plan.settle();
        plan
    }

    /// A plan for a further build, which has only the `kept` mutants, and has `injected_items` added to the source.
    ///
    /// In that plan, the state site also marks uses of the clock, of randomness, of the environment and of private
    /// values, so that no test that fitcheck writes asserts on them.
    pub fn with_injected_items(&self, kept: impl Fn(MutantIndex) -> bool, injected_items: Vec<InjectedItem>) -> Self {
        let route = |(index, route): (usize, &Route)| match route {
            Route::Switched(_) if kept(MutantIndex(index)) => route.clone(),
            // The other crates are not compiled again, so this crate must use their constants as they are woven.
            Route::Switched(Switch::Constant) if self.sources.crates.len() > 1 => route.clone(),
            _ => Route::Unused,
        };
        let mut plan = Self {
            routes: self.routes.iter().enumerate().map(route).collect(),
            injected_items,
            state: if self.is_for_laws { SharedState::default() } else { self.state.unrepeatable(self.sources) },
            private_names: PrivateNames::of(self.sources, &self.private_inputs),
            watches_values: false,
            marks_entries: false,
            fallbacks: Vec::new(),
            ..self.clone()
        };
        plan.settle();
        plan
    }

    /// This very plan, with items added to the test code. Its programs have the same sites and triggers.
    pub fn with_test_items(&self, injected_items: Vec<InjectedItem>) -> Self {
        Self { injected_items, ..self.clone() }
    }

    /// The bodies whose results no assertion may hold: they may depend on earlier tests or on the machine, or show a private value.
    pub fn bodies_unfit_to_assert(&self) -> HashSet<BodyIndex> {
        let state =
            self.state.without_caches(self.sources, HashSet::from(["available_parallelism", "num_cpus", "hostname"]));
        let private = PrivateNames::for_tests(self.sources, &self.private_inputs);
        let is_unfit = |code, span| state.is_touched_in(code, span) || private.are_used_in(code, span);
        let bodies = self.catalog.outline.each_body();
        bodies.filter(|(_, body)| is_unfit(&self.sources[body.file].code, body.span)).map(|it| it.0).collect()
    }

    /// A plan that adds the items to the source. It changes nothing else, if the crate with this `root` compiles in that way.
    pub fn plain_with(&self, root: &Utf8Path, items: Vec<InjectedItem>) -> Self {
        let plan = self.with_injected_items(|_| false, items);
        if plan.needs_weaving_to_compile(root) { plan } else { plan.without(&plan.pieces()) }
    }

    /// Whether a crate uses a constant of another crate that has become a function. Such a crate, as the user wrote it,
    /// does not compile against the woven crates. `root` is the crate's first file.
    pub fn needs_weaving_to_compile(&self, root: &Utf8Path) -> bool {
        let targets = self.sources.targets.iter().filter(|target| target.root == root);
        let files = targets.flat_map(|target| &target.files).filter_map(|file| self.sources.find(&file.path));
        let files: HashSet<FileId> = files.collect();
        let is_mentioned =
            |name: &str| files.iter().map(|&file| &self.sources[file].code).any(|it| it.mentions(it.whole(), name));
        self.catalog.scopes.iter().filter(|scope| !files.contains(&scope.file)).any(|scope| {
            let ScopeKind::Constant(constant) = &scope.kind else { return false };
            let name = &self.sources[scope.file].code.text()[constant.ident];
            self.decision.is_function(name) && is_mentioned(name)
        })
    }

    /// Whether a test's trace shows if this block ran.
    pub fn is_traced(&self, block: BlockIndex) -> bool {
        self.can_hold_switches(self.catalog[block].scope)
    }

    pub fn route(&self, mutant: MutantIndex) -> &Route {
        &self.routes[mutant.0]
    }

    /// How a mutant is switched on, as a clause that completes "The mutant was switched on at run time, by ...".
    /// Returns `None` if the mutant has no switch.
    pub fn how_switched(&self, mutant: MutantIndex) -> Option<String> {
        let Route::Switched(switch) = self.route(mutant) else { return None };
        Some(match switch {
            Switch::Expression(_) => "a switch around the expression".to_owned(),
            Switch::Statement(_) => "a switch around the statement".to_owned(),
            Switch::Arm(_) => "a guard that chooses the arm of the `match`".to_owned(),
            Switch::Constant if self.is_computed(self.catalog[mutant].scope) => {
                "a switch around the constant's value, which is computed at run time".to_owned()
            }
            Switch::Constant => "a function that stands in for the constant wherever it is used".to_owned(),
            Switch::Function => {
                let cause = match self.widened.get(&mutant) {
                    Some(message) => format!("the compiler rejected a narrower switch: {message}"),
                    None => self.catalog[mutant].whole_function_cause?.to_string(),
                };
                format!("a mutated copy of the whole function, because {cause}")
            }
        })
    }

    /// Takes one sentence for each time that the plan has fallen back since the last call.
    /// A sentence has no full stop, because it may end in a message from the compiler.
    pub fn take_fallbacks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.fallbacks)
    }

    /// The regions that get a marker, from which the compiler tells whether it compiled them. Only a region that holds
    /// a mutant, a block or code for a computed constant gets one.
    pub fn marked_regions(&self) -> impl Iterator<Item = RegionIndex> {
        let blocks = self.catalog.blocks.iter().map(|block| block.region);
        let used: HashSet<RegionIndex> =
            self.catalog.mutants.iter().map(|mutant| mutant.region).chain(blocks).collect();
        let marked = self.catalog.each_region().filter(|(_, region)| self.weaving[region.scope.0] != Weaving::Nothing);
        marked
            .filter(move |(index, region)| {
                used.contains(index) || self.decision.used_in_computing.contains(&region.scope)
            })
            .map(|(index, _)| index)
    }

    /// Reduces what is woven into a scope. The scope's mutants get `reason` at the next [`Self::settle`].
    pub(super) fn weave_less(&mut self, scope: ScopeIndex, weaving: Weaving, reason: OwnBuildReason) {
        self.weaving[scope.0] = weaving;
        self.unwoven_reasons.entry(scope).or_insert(reason);
    }

    /// Decides anew what stays `const`, and gives an own build to each mutant whose scope can no longer hold a switch.
    /// Call this after each change to the plan.
    pub(super) fn settle(&mut self) {
        let in_constants: Vec<MutantIndex> =
            self.switched().filter(|&(_, switch)| switch == Switch::Constant).map(|(mutant, _)| mutant).collect();
        let ruled_out = RuledOut {
            rejected: &self.kept_const,
            is_unwoven: &|scope| self.weaving[scope.0] != Weaving::Full,
            needs_compiler: &|scope| self.left_to_compiler.contains(&scope),
            is_test_kept: &|test| !self.weaves_tests || self.tests_kept_const.contains(&test),
        };
        self.decision = Decision::new(&self.uses, &ruled_out, &in_constants);
        for (index, mutant) in self.catalog.each_mutant() {
            if matches!(self.route(index), Route::Switched(_))
                && let Some(reason) = self.why_scope_has_no_switches(mutant.scope)
            {
                self.routes[index.0] = Route::OwnBuild(reason);
            }
        }
    }

    fn why_scope_has_no_switches(&self, scope: ScopeIndex) -> Option<OwnBuildReason> {
        let stays_const = || self.decision.stays_const.get(&scope).cloned().map(OwnBuildReason::StaysConst);
        self.unwoven_reasons.get(&scope).cloned().or_else(stays_const)
    }

    /// The mutants that are switched on at run time, each with its switch.
    pub(super) fn switched(&self) -> impl Iterator<Item = (MutantIndex, Switch)> {
        self.routes.iter().enumerate().filter_map(|(index, route)| match route {
            Route::Switched(switch) => Some((MutantIndex(index), *switch)),
            _ => None,
        })
    }

    /// The tests whose constants are evaluated at run time, each with its index in [`Uses::in_tests`].
    pub(super) fn deferred(&self) -> impl Iterator<Item = (usize, &TestConstants)> {
        self.decision.deferred.iter().map(|&index| (index, &self.uses.in_tests[index].0))
    }

    /// Whether a scope is a constant that is computed at run time.
    pub(super) fn is_computed(&self, scope: ScopeIndex) -> bool {
        let Scope { kind: ScopeKind::Constant(constant), file, .. } = &self.catalog[scope] else { return false };
        self.decision.computed.contains(&self.sources[*file].code.text()[constant.ident])
    }

    /// Whether the code of a scope may call the probe. It may not if the scope is unwoven, or stays `const`.
    pub(super) fn can_hold_switches(&self, scope: ScopeIndex) -> bool {
        self.weaving[scope.0] == Weaving::Full && !self.decision.stays_const.contains_key(&scope)
    }
}
