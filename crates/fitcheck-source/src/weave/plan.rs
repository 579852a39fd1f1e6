//! How each mutant gets into a program, and the woven source that follows from it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::compile_time::Uses;
use super::constants::Constants;
use super::decision::{Decision, RuledOut};
use super::edits::{Common, Edit, Layer, render};
use super::glue::{Probe, block_site, extern_crate, state_site};
use super::private::{PrivateInputs, Taint};
use super::state::SharedState;
use super::switches::Switches;
use super::test_constants::TestConstants;
use super::{Blame, InjectedItem, OwnBuildReason, Woven, includes};
use crate::mutate::{
    BlockIndex, Catalog, Function, Marker, Mutant, MutantIndex, RegionIndex, Scope, ScopeIndex, ScopeKind, Switch,
    Unswitchable,
};
use crate::sources::{FileId, Sources};
use crate::syntax::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// It is not to be tested.
    Unused,
    Switched(Switch),
    OwnBuild(OwnBuildReason),
    /// The edit does not compile, with the compiler's words.
    Invalid(String),
    /// It leaves the value of its constant as it was.
    SameValue,
}

/// How much is still woven into a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weaving {
    Full,
    MarkersOnly,
    Nothing,
}

#[derive(Clone)]
pub struct Plan<'a> {
    pub(super) sources: &'a Sources,
    pub(super) catalog: &'a Catalog,
    pub(super) uses: Uses<'a>,
    state: SharedState<'a>,
    /// In a plan that hosts guests, the names that lead to a private value. Code that uses one is marked as state is.
    taint: Taint<'a>,
    pub private_inputs: PrivateInputs,
    /// A plan that hosts guests is to mark private values alone, and no state.
    pub hosts_laws: bool,
    pub(super) decision: Decision<'a>,
    pub(super) routes: Vec<Route>,
    pub(super) weaving: Vec<Weaving>,
    /// Why each scope whose weaving is less than [`Weaving::Full`] came to that.
    unwoven_reasons: HashMap<ScopeIndex, OwnBuildReason>,
    /// The names of the constants and `const fn`s that the compiler has shown it needs, each with its message.
    pub(super) kept_const: HashMap<String, String>,
    /// The tests whose own constants stay `const`, as indexes into [`Uses::in_tests`].
    pub(super) tests_kept_const: HashSet<usize>,
    /// The mutants whose narrow switch the compiler rejected, each with its message.
    pub(super) widened: HashMap<MutantIndex, String>,
    /// See [`Self::take_fallbacks`].
    pub(super) fallbacks: Vec<String>,
    /// Whether anything is woven outside the scopes.
    pub(super) weaves_tests: bool,
    /// Mutants that left their constant's value as it was in at least one of the crates that compile it.
    pub(super) compared: HashSet<MutantIndex>,
    /// Their text is data to some code, where no switch can reach.
    quoted_files: HashSet<FileId>,
    /// Expressions tell the probe their values, from which survivors are diagnosed.
    pub watches_values: bool,
    guests: Vec<InjectedItem>,
    /// By their places among the guests, with the compiler's words.
    pub rejected_items: BTreeMap<usize, String>,
}

impl<'a> Plan<'a> {
    pub fn new(sources: &'a Sources, catalog: &'a Catalog, wanted: impl Fn(MutantIndex) -> bool) -> Self {
        let quoted_files = includes::quoted_files(sources);
        let route = |(index, mutant): (MutantIndex, &Mutant)| match mutant.switch {
            _ if !wanted(index) => Route::Unused,
            _ if sources[mutant.file].runs_at_build_time => Route::OwnBuild(OwnBuildReason::RunsAtBuildTime),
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
            uses: Uses::new(sources, catalog),
            state: SharedState::of(sources),
            taint: Taint::default(),
            private_inputs: PrivateInputs::default(),
            hosts_laws: false,
            decision: Decision::default(),
            routes: catalog.each_mutant().map(route).collect(),
            weaving: vec![Weaving::Full; catalog.scopes.len()],
            unwoven_reasons: HashMap::new(),
            kept_const: HashMap::new(),
            tests_kept_const: HashSet::new(),
            widened: HashMap::new(),
            fallbacks: Vec::new(),
            weaves_tests: true,
            compared: HashSet::new(),
            quoted_files,
            watches_values: false,
            guests: Vec::new(),
            rejected_items: BTreeMap::new(),
        };
        for (index, scope) in catalog.each_scope() {
            if sources[scope.file].runs_at_build_time {
                plan.weave_less(index, Weaving::MarkersOnly, OwnBuildReason::RunsAtBuildTime);
            }
        }
        plan.settle();
        plan
    }

    /// A plan for a further build, with only the `kept` mutants, and with guests. Its state is all that no test should pin.
    pub fn hosting(&self, kept: impl Fn(MutantIndex) -> bool, guests: Vec<InjectedItem>) -> Self {
        let route = |(index, route): (usize, &Route)| match route {
            Route::Switched(_) if kept(MutantIndex(index)) => route.clone(),
            _ => Route::Unused,
        };
        let routes = self.routes.iter().enumerate().map(route).collect();
        let state = if self.hosts_laws { SharedState::default() } else { self.state.unpinnable(self.sources) };
        let taint = Taint::of(self.sources, &self.private_inputs);
        let mut plan =
            Self { routes, guests, state, taint, watches_values: false, fallbacks: Vec::new(), ..self.clone() };
        plan.settle();
        plan
    }

    /// Whether the trace shows if this block ran.
    pub fn is_traced(&self, block: BlockIndex) -> bool {
        self.runs_woven(self.catalog[block].scope)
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

    /// The regions of which the compiler will tell whether it saw them. Each holds a mutant or a block.
    pub fn marked_regions(&self) -> impl Iterator<Item = RegionIndex> {
        let blocks = self.catalog.blocks.iter().map(|block| block.region);
        let used: HashSet<RegionIndex> = self.catalog.mutants.iter().map(|it| it.region).chain(blocks).collect();
        let marked = self.catalog.each_region().filter(|(_, region)| self.weaving[region.scope.0] != Weaving::Nothing);
        marked.map(|(index, _)| index).filter(move |index| used.contains(index))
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

    pub(super) fn switched(&self) -> impl Iterator<Item = (MutantIndex, Switch)> {
        self.routes.iter().enumerate().filter_map(|(index, route)| match route {
            Route::Switched(switch) => Some((MutantIndex(index), *switch)),
            _ => None,
        })
    }

    pub(super) fn deferred(&self) -> impl Iterator<Item = (usize, &TestConstants)> {
        self.decision.deferred.iter().map(|&index| (index, &self.uses.in_tests[index].0))
    }

    fn runs_woven(&self, scope: ScopeIndex) -> bool {
        self.weaving[scope.0] == Weaving::Full && !self.decision.stays_const.contains_key(&scope)
    }

    pub fn weave(&self) -> Woven {
        let mut scopes: HashMap<FileId, Vec<ScopeIndex>> = HashMap::new();
        self.catalog.each_scope().for_each(|(index, scope)| scopes.entry(scope.file).or_default().push(index));
        let mut switched: HashMap<ScopeIndex, Vec<(MutantIndex, Switch)>> = HashMap::new();
        self.switched().for_each(|(mutant, switch)| {
            switched.entry(self.catalog[mutant].scope).or_default().push((mutant, switch))
        });
        let mut markers = self.markers();
        let needs_probe = !self.pieces().is_empty() || !self.guests.is_empty();

        let state_site = state_site(self.catalog);
        let site_count = block_site(self.catalog, BlockIndex(self.catalog.blocks.len())).0;
        let defers_constants = self.deferred().any(|(_, test)| !test.is_doctest);
        let mut woven = Woven {
            files: BTreeMap::new(),
            documented: BTreeMap::new(),
            triggers: HashMap::new(),
            state_site,
            has_state: self.sources.iter().any(|(_, file)| self.state.is_touched_in(&file.code, file.code.whole())),
            hides_state: self.hides_state(),
            site_count,
            defers_constants,
        };
        for (id, file) in self.sources.iter() {
            let scopes = scopes.remove(&id).unwrap_or_default();
            let common = self.common_edits(id, &scopes);
            let mut edits = markers.remove(&id).unwrap_or_default();
            for &index in &scopes {
                let scope = &self.catalog[index];
                edits.push(Edit::wrap(scope.span, Layer::Scope, "", "").blaming(Blame::Scope(index)));
                let mut switches = Switches {
                    catalog: self.catalog,
                    code: &file.code,
                    common: &common,
                    scope,
                    watches_values: self.watches_values,
                    edits: &mut edits,
                    triggers: &mut woven.triggers,
                };
                switches.weave(&switched.remove(&index).unwrap_or_default());
            }
            edits.extend(common.into_edits());
            let (doctests, tests): (Vec<_>, Vec<_>) =
                self.deferred().filter(|(_, test)| test.file == id).partition(|(_, test)| test.is_doctest);
            if !doctests.is_empty() {
                let edits: Vec<Edit> = doctests.iter().flat_map(|(_, test)| test.edits()).collect();
                woven.documented.insert(id, render(file.code.text(), &edits).text);
            }
            for (index, test) in tests {
                edits.retain(|edit| !test.replaces(edit.span));
                edits.push(Edit::wrap(test.span, Layer::Scope, "", "").blaming(Blame::TestConstants(index)));
                edits.extend(test.edits());
            }
            if !file.runs_at_build_time && self.weaves_tests {
                let is_woven =
                    |at: usize| scopes.iter().any(|&scope| self.catalog[scope].span.contains(Span::empty(at)));
                let starts = self.state.bodies_that_touch(&file.code).into_iter().filter(|&at| !is_woven(at));
                edits.extend(starts.map(|at| Edit::insert(at, Layer::Step, Probe::OUTSIDE_MACROS.mark(state_site))));
            }
            if let Some(root) = file.root.filter(|_| needs_probe && !includes::includes_root(self.sources, file)) {
                edits.push(Edit::insert(file.code.text().len(), Layer::Token, extern_crate(!root.proc_macro)));
            }
            if !edits.is_empty() {
                woven.files.insert(id, render(file.code.text(), &edits));
            }
        }
        woven
    }

    fn hides_state(&self) -> bool {
        let is_hidden = |(index, scope): (ScopeIndex, &Scope)| {
            let file = &self.sources[scope.file];
            self.weaving[index.0] != Weaving::Full
                && !file.runs_at_build_time
                && self.state.is_touched_in(&file.code, scope.span)
        };
        !self.weaves_tests || self.catalog.each_scope().any(is_hidden)
    }

    fn common_edits(&self, file: FileId, scopes: &[ScopeIndex]) -> Common {
        let constants = Constants {
            catalog: self.catalog,
            uses: &self.uses,
            decision: &self.decision,
            code: &self.sources[file].code,
            scopes,
        };
        let mut edits = constants.uses();
        for scope in scopes.iter().filter(|&&scope| self.runs_woven(scope)).map(|&scope| &self.catalog[scope]) {
            match scope.kind {
                ScopeKind::Constant(_) => continue,
                ScopeKind::Function(Function { const_keyword: Some(keyword), .. }) => {
                    edits.push(Edit::replace(keyword, ""))
                }
                _ => {}
            }
            let probe = Probe::seen_from(scope);
            let code = &self.sources[file].code;
            let is_marked = self.state.is_touched_in(code, scope.span) || self.taint.is_used_in(code, scope.span);
            let mark = if is_marked { probe.mark(state_site(self.catalog)) } else { String::new() };
            // The number does not change with edits elsewhere.
            let first =
                scope.name.bytes().fold(0usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) >> 1;
            for (number, &(at, step)) in (first..).zip(&scope.steps) {
                edits.push(Edit::lead(at, Layer::Step, &(probe.step(step, number) + &mark)));
            }
        }
        // The mutants are in the order of their files.
        let [first, end] = [file.0, file.0 + 1].map(|id| self.catalog.mutants.partition_point(|it| it.file.0 < id));
        for (index, mutant) in (first..end).map(MutantIndex).map(|index| (index, &self.catalog[index])) {
            let is_same = *self.route(index) == Route::SameValue;
            let is_open = matches!(self.route(index), Route::OwnBuild(_)) && !self.compared.contains(&index);
            if is_same || is_open && self.weaving[mutant.scope.0] == Weaving::Full && !self.quoted_files.contains(&file)
            {
                edits.extend(constants.comparison(index, is_same));
            }
        }
        edits.extend(includes::of_originals(self.sources, file));
        let common = Common::new(edits);
        let definitions = constants.definitions(&common);
        Common::new([common.into_edits(), definitions].concat())
    }

    /// Markers for the regions that hold mutants or blocks, and the blocks' probes. Guests go in with them.
    fn markers(&self) -> HashMap<FileId, Vec<Edit>> {
        let mut markers: HashMap<FileId, Vec<Edit>> = HashMap::new();
        for index in self.marked_regions() {
            let (region, scope) = (&self.catalog[index], &self.catalog[self.catalog[index].scope]);
            let cfgs = region.cfgs.concat();
            markers.entry(scope.file).or_default().push(match region.marker {
                Marker::Statement(lead) => {
                    Edit::lead(lead, Layer::Marker, &(cfgs + &Probe::seen_from(scope).marker(index)))
                }
                Marker::Item(at) => {
                    let text = format!("{cfgs}const _:()={{{}}};", Probe::OUTSIDE_MACROS.marker(index));
                    Edit::insert(at, Layer::Marker, text).blaming(Blame::Scope(region.scope))
                }
            });
        }
        for (index, block) in self.catalog.each_block().filter(|&(index, _)| self.is_traced(index)) {
            let scope = &self.catalog[block.scope];
            let mark = Probe::seen_from(scope).mark(block_site(self.catalog, index));
            markers.entry(scope.file).or_default().push(Edit::lead(block.lead, Layer::Lead, &mark));
        }
        for (index, guest) in self.guests.iter().enumerate().filter(|(it, _)| !self.rejected_items.contains_key(it)) {
            // The file may end in a comment.
            let gap = if guest.span.start == self.sources[guest.file].code.text().len() { "\n" } else { "" };
            let edit = Edit::replace(guest.span, format!("{gap}{}", guest.text));
            markers.entry(guest.file).or_default().push(edit.blaming(Blame::InjectedItem(index)));
        }
        markers
    }
}
