//! Writes the woven source that a plan calls for.

use std::collections::HashMap;

use super::constants::ConstantWeaver;
use super::edits::{Edit, Layer, SharedEdits, render};
use super::glue::{Probe, extern_crate};
use super::plan::Weaving;
use super::switches::SwitchWeaver;
use super::{Blame, Plan, Route, Trigger, Woven, includes};
use crate::mutate::{Function, Marker, MutantIndex, Scope, ScopeIndex, ScopeKind, Switch};
use crate::outline::BodyIndex;
use crate::sources::FileId;
use crate::syntax::{Code, Span, words};

/// The mutants that a plan switches on at run time, by their scope.
type SwitchedByScope = HashMap<ScopeIndex, Vec<(MutantIndex, Switch)>>;

impl Plan<'_> {
    /// The woven source for the plan as it is now.
    pub fn weave(&self) -> Woven {
        let mut scopes_by_file: HashMap<FileId, Vec<ScopeIndex>> = HashMap::new();
        for (index, scope) in self.catalog.each_scope() {
            scopes_by_file.entry(scope.file).or_default().push(index);
        }
        let mut switched = SwitchedByScope::new();
        for (mutant, switch) in self.switched() {
            let scope = self.catalog[mutant].scope;
            let switch = match &self.catalog[scope].kind {
                ScopeKind::Constant(constant) if self.is_computed(scope) => Switch::Expression(constant.value),
                _ => switch,
            };
            switched.entry(scope).or_default().push((mutant, switch));
        }
        let mut edits_by_file: HashMap<FileId, Vec<Edit>> = HashMap::new();
        for (file, edit) in self.region_markers().chain(self.block_marks()).chain(self.injections()) {
            edits_by_file.entry(file).or_default().push(edit);
        }
        let (marked_bodies, unmarked_bodies) = self.bodies_with_and_without_marks();
        for index in marked_bodies {
            let body = &self.catalog.outline[index];
            let mark = Probe::OUTSIDE_MACROS.mark(self.sites.entry(index));
            edits_by_file.entry(body.file).or_default().push(Edit::insert(body.entry, Layer::Entry, mark));
        }
        let needs_probe = !self.pieces().is_empty() || !self.injected_items.is_empty();

        let mut woven = Woven {
            sites: self.sites.clone(),
            marks_entries: self.marks_entries,
            unmarked_bodies,
            has_state: self.sources.iter().any(|(_, file)| self.state.is_touched_in(&file.code, file.code.whole())),
            hides_state: self.hides_state(),
            marks_all_state: self.sources.iter().all(|(_, file)| self.state.is_fully_marked(&file.code)),
            defers_constants: !self.decision.computed.is_empty() || self.deferred().any(|(_, test)| !test.is_doctest),
            ..Woven::default()
        };
        for (id, file) in self.sources.iter() {
            let text = file.code.text();
            let scopes = scopes_by_file.remove(&id).unwrap_or_default();
            let mut edits = edits_by_file.remove(&id).unwrap_or_default();
            self.weave_scopes(id, &scopes, &switched, &mut edits, &mut woven.triggers);
            self.weave_tests(id, &scopes, &mut edits);
            if let Some(root) = file.root.filter(|_| needs_probe && !includes::includes_root(self.sources, file)) {
                edits.push(Edit::insert(text.len(), Layer::Token, extern_crate(root)));
            }
            if !edits.is_empty() {
                woven.files.insert(id, render(text, &edits));
            }
            let doctests = self.deferred().filter(|(_, test)| test.file == id && test.is_doctest);
            let doctest_edits: Vec<Edit> = doctests.flat_map(|(_, test)| test.edits()).collect();
            if !doctest_edits.is_empty() {
                woven.doctest_files.insert(id, render(text, &doctest_edits).text);
            }
        }
        woven
    }

    /// Adds the edits inside one file's scopes, and the triggers of their mutants.
    fn weave_scopes(
        &self,
        file: FileId,
        scopes: &[ScopeIndex],
        switched: &SwitchedByScope,
        edits: &mut Vec<Edit>,
        triggers: &mut HashMap<MutantIndex, Trigger>,
    ) {
        let shared = self.shared_edits(file, scopes);
        for &index in scopes {
            let scope = &self.catalog[index];
            edits.push(Edit::label(scope.span, Blame::Scope(index)));
            let mut switches = SwitchWeaver {
                catalog: self.catalog,
                sites: &self.sites,
                code: &self.sources[file].code,
                shared: &shared,
                scope,
                // A constant is computed once in a process, so a batch sees fewer values than its tests do one by one.
                watches_values: self.watches_values && !self.decision.used_in_computing.contains(&index),
                edits,
                triggers,
            };
            switches.weave(switched.get(&index).map_or(&[], Vec::as_slice));
        }
        edits.extend(shared.into_edits());
    }

    /// Adds the edits to one file's test code, which is outside all `scopes`.
    /// They turn the tests' constants into functions, and mark the functions that use shared state.
    fn weave_tests(&self, id: FileId, scopes: &[ScopeIndex], edits: &mut Vec<Edit>) {
        for (index, test) in self.deferred().filter(|(_, test)| test.file == id && !test.is_doctest) {
            edits.retain(|edit| !test.replaces(edit.span));
            edits.push(Edit::label(test.span, Blame::TestConstants(index)));
            edits.extend(test.edits());
        }
        let file = &self.sources[id];
        if !self.weaves_tests {
            return;
        }
        for start in self.state.bodies_that_touch(&file.code).iter().map(|body| body.start + 1) {
            if !scopes.iter().any(|&scope| self.catalog[scope].span.contains(Span::empty(start))) {
                edits.push(Edit::insert(start, Layer::Step, Probe::OUTSIDE_MACROS.mark(self.sites.state())));
            }
        }
    }

    /// Whether some code that may use shared state is left without a mark.
    fn hides_state(&self) -> bool {
        let is_unmarked = |(index, scope): (ScopeIndex, &Scope)| {
            let file = &self.sources[scope.file];
            self.weaving[index.0] != Weaving::Full && self.state.is_touched_in(&file.code, scope.span)
        };
        !self.weaves_tests || self.catalog.each_scope().any(is_unmarked)
    }

    /// The edits to one file that the original code and each mutated copy need alike.
    fn shared_edits(&self, file: FileId, scopes: &[ScopeIndex]) -> SharedEdits {
        let constants = ConstantWeaver {
            catalog: self.catalog,
            sites: &self.sites,
            uses: &self.uses,
            decision: &self.decision,
            code: &self.sources[file].code,
            scopes,
        };
        let mut edits = constants.uses();
        edits.extend(constants.computed());
        for &scope in scopes.iter().filter(|&&scope| self.can_hold_switches(scope)) {
            self.weave_steps(scope, &mut edits);
        }
        for (index, mutant) in self.catalog.mutants_in(file) {
            let may_compare = self.weaving[mutant.scope.0] == Weaving::Full && !self.quoted_files.contains(&file);
            match self.route(index) {
                Route::SameValue => edits.extend(constants.check_same_value(index)),
                Route::OwnBuild(_) if may_compare && !self.compared.contains(&index) => {
                    edits.extend(constants.check_other_value(index));
                }
                _ => {}
            }
        }
        edits.extend(includes::point_at_originals(self.sources, file));
        // The definitions hold copies of the constants' values, which need the edits so far.
        let shared = SharedEdits::new(edits);
        let definitions = constants.definitions(&shared);
        SharedEdits::new([shared.into_edits(), definitions].concat())
    }

    /// Adds the edits that count a scope's steps, and that mark its use of shared state.
    /// A `const fn` loses its `const`, so that it may call the probe.
    fn weave_steps(&self, index: ScopeIndex, edits: &mut Vec<Edit>) {
        let scope = &self.catalog[index];
        match scope.kind {
            ScopeKind::Constant(_) if !self.is_computed(index) => return,
            ScopeKind::Function(Function { const_keyword: Some(keyword), .. }) => {
                edits.push(Edit::replace(keyword, ""))
            }
            _ => {}
        }
        let probe = Probe::seen_from(scope);
        let code = &self.sources[scope.file].code;
        let is_marked = self.state.is_touched_in(code, scope.span) || self.private_names.are_used_in(code, scope.span);
        let mark = if is_marked { probe.mark(self.sites.state()) } else { String::new() };
        // Steps are numbered from a hash of the scope's name, so that their numbers do not change with edits elsewhere.
        let first = scope.name.bytes().fold(0usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) >> 1;
        for (number, &(lead, step)) in (first..).zip(&scope.steps) {
            edits.push(Edit::lead(lead, Layer::Step, &(probe.step(step, number) + &mark)));
        }
    }

    /// The markers with which the compiler tells which regions it has compiled.
    fn region_markers(&self) -> impl Iterator<Item = (FileId, Edit)> {
        self.marked_regions().map(|index| {
            let region = &self.catalog[index];
            let scope = &self.catalog[region.scope];
            let cfgs = region.cfgs.concat();
            let edit = match region.marker {
                Marker::Statement(lead) => {
                    Edit::lead(lead, Layer::Marker, &(cfgs + &Probe::seen_from(scope).marker(self.sites.region(index))))
                }
                Marker::Item(at) => {
                    let text =
                        format!("{cfgs}const _:()={{{}}};", Probe::OUTSIDE_MACROS.marker(self.sites.region(index)));
                    Edit::insert(at, Layer::Marker, text).blaming(Blame::Scope(region.scope))
                }
            };
            (scope.file, edit)
        })
    }

    /// The marks that record which blocks a test runs.
    fn block_marks(&self) -> impl Iterator<Item = (FileId, Edit)> {
        self.catalog.each_block().filter(|&(index, _)| self.is_traced(index)).map(|(index, block)| {
            let scope = &self.catalog[block.scope];
            let mark = Probe::seen_from(scope).mark(self.sites.block(index));
            (scope.file, Edit::lead(block.lead, Layer::Lead, &mark))
        })
    }

    /// The bodies that get a mark at their entry, and the others. A body without a scope is test code, or is not mutated.
    fn bodies_with_and_without_marks(&self) -> (Vec<BodyIndex>, Vec<BodyIndex>) {
        let mut scopes: HashMap<(FileId, usize), ScopeIndex> = HashMap::new();
        for (index, scope) in self.catalog.each_scope() {
            if let ScopeKind::Function(function) = &scope.kind {
                scopes.insert((scope.file, function.body.start), index);
            }
        }
        let outline = &self.catalog.outline;
        let may_call_probe = |index: BodyIndex| match scopes.get(&(outline[index].file, outline[index].entry)) {
            Some(&scope) => self.can_hold_switches(scope),
            None => self.weaves_tests && !outline[index].is_const,
        };
        outline.each_body().map(|(index, _)| index).partition(|&index| self.marks_entries && may_call_probe(index))
    }

    /// Injected code, with a call in place of each use of a constant that has become a function.
    fn with_constant_calls(&self, text: &str) -> String {
        let code = words(text).any(|word| self.decision.is_function(word)).then(|| Code::new(text.to_owned()));
        let Some(Ok(code)) = code else { return text.to_owned() };
        let Self { catalog, sites, uses, decision, .. } = self;
        render(text, &ConstantWeaver { catalog, sites, uses, decision, code: &code, scopes: &[] }.uses()).text
    }

    /// The edits that add the injected items, except those that the compiler has rejected.
    fn injections(&self) -> impl Iterator<Item = (FileId, Edit)> {
        let items = self.injected_items.iter().enumerate();
        items.filter(|(index, _)| !self.rejected_items.contains_key(index)).map(|(index, item)| {
            // An item at the end of a file needs a line of its own, because the file may end in a comment.
            let gap = if item.span.start == self.sources[item.file].code.text().len() { "\n" } else { "" };
            (
                item.file,
                Edit::replace(item.span, format!("{gap}{}", self.with_constant_calls(&item.text)))
                    .blaming(Blame::InjectedItem(index)),
            )
        })
    }
}
