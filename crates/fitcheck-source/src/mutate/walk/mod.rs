//! Visits one file's code, outside its tests, and records what the operators propose.

mod expressions;
mod invocations;
mod items;
mod tokens;

use std::rc::Rc;

use anyhow::Result;

use super::ids;
use super::locals::{Locals, Reliance};
use super::operators::{Candidate, Effect};
use super::placement::Surroundings;
use super::skips::Skips;
use super::types::Types;
use super::{
    Arm, Block, Catalog, Lead, LeftOut, LeftOutCause, Marker, Mutant, Noise, Operator, Region, RegionIndex, Scope,
    ScopeIndex, ScopeKind, Step, Switch, Unswitchable, WholeFunctionCause,
};
use crate::sources::{FileId, SourceFile};
use crate::syntax::{Attributes, Code, Parsed, Span};

pub fn file(id: FileId, file: &SourceFile, parsed: &Parsed, types: &Types, catalog: &mut Catalog) -> Result<()> {
    let first = catalog.mutants.len();
    let mut skips = Skips::new(&file.code);
    let mut walker = Walker {
        file: id,
        code: &file.code,
        runs_at_build_time: file.runs_at_build_time,
        parsed,
        types,
        catalog,
        skips: &mut skips,
        surroundings: Surroundings::default(),
        here: Context { noise: is_generated(&file.code).then_some(Noise::Generated), ..Context::default() },
    };
    parsed.file.items.iter().for_each(|item| walker.item(item));
    let Catalog { mutants, scopes, .. } = catalog;
    mutants[first..].sort_by_key(|mutant| (mutant.span().start, !mutant.operator.replaces_body()));
    ids::assign(&mut mutants[first..], scopes, file);
    skips.apply(file, scopes, &mut mutants[first..])
}

fn is_generated(code: &Code) -> bool {
    let mut comments = code.text().lines().take(5).filter(|line| line.contains("//") || line.contains("/*"));
    comments.any(|line| line.contains("@generated") || line.contains("DO NOT EDIT"))
}

struct Walker<'a> {
    file: FileId,
    code: &'a Code,
    runs_at_build_time: bool,
    parsed: &'a Parsed,
    types: &'a Types,
    catalog: &'a mut Catalog,
    skips: &'a mut Skips,
    surroundings: Surroundings,
    here: Context,
}

/// What holds for a stretch of code and all inside it.
#[derive(Clone, Default)]
struct Context {
    /// The enclosing inline modules, types and functions, each followed by `::`.
    prefix: Rc<str>,
    /// The same, as cargo-mutants writes it.
    written_prefix: Rc<str>,
    owner: Rc<items::Owner>,
    place: Option<(ScopeIndex, RegionIndex)>,
    locals: Rc<Locals>,
    lead: Option<Lead>,
    /// An expression that must be copied whole, with nothing woven into it.
    atom: Option<Span>,
    /// In a macro that may leave variables in its block, and so cannot be put in a block of its own.
    in_binding_macro: bool,
    noise: Option<Noise>,
    closure: Option<Closure>,
    /// In `thread_local!` or `lazy_static!`, whose statics get their values at run time.
    lazy_statics: bool,
    in_macro_rules: bool,
    /// In a `macro_rules!` whose variables may stand for code that makes a value with a destructor.
    variables_make_owners: bool,
    /// The result is an `impl Trait`, so its type comes from the body.
    infers_result: bool,
    /// The parameters of a `const fn` that may have a destructor, which it could not run.
    undroppable: Rc<[Span]>,
    /// The parameters that have no destructor.
    plain_parameters: Rc<[Span]>,
    /// The innermost block that is an expression by itself, or the body of a macro's rule.
    bare_block: Option<Span>,
    in_fmt: bool,
    /// The enclosing loops: each with any label, and whether it can be left without a value.
    loops: Rc<[(Option<syn::Label>, bool)]>,
}

/// A closure or an async block.
#[derive(Clone, Copy)]
struct Closure {
    span: Span,
    is_move: bool,
}

impl Walker<'_> {
    /// Visits with a changed context.
    fn with(&mut self, change: impl FnOnce(&mut Context), visit: impl FnOnce(&mut Self)) {
        let outer = self.here.clone();
        change(&mut self.here);
        visit(self);
        self.here = outer;
    }

    /// Visits something that can carry attributes, unless they make it test code.
    fn node(&mut self, span: Span, visit: impl FnOnce(&mut Self, &Attributes)) {
        let attributes = Attributes::outer(self.code, self.code.index_at(span.start));
        if attributes.test_only {
            return;
        }
        self.skips.note_node(self.code, span, &attributes);
        let outer = self.here.place;
        self.narrow_region(self.cfgs_of(&attributes));
        visit(self, &attributes);
        self.here.place = outer;
    }

    /// Visits code that can run only in a build for which the `cfg` predicate holds, if there is one.
    fn only_if(&mut self, predicate: Option<String>, visit: impl FnOnce(&mut Self)) {
        let outer = self.here.place;
        self.narrow_region(predicate.iter().map(|predicate| format!("#[cfg({predicate})]")).collect());
        visit(self);
        self.here.place = outer;
    }

    fn cfgs_of(&self, attributes: &Attributes) -> Vec<String> {
        attributes.cfgs.iter().map(|&span| self.code.one_line(span, [])).collect()
    }

    /// What is visited from now on is behind these attributes too.
    fn narrow_region(&mut self, mut cfgs: Vec<String>) {
        // A macro's variable would mean nothing where the region's marker stands.
        cfgs.retain(|cfg| !cfg.contains('$'));
        if let Some((scope, region)) = self.here.place.filter(|_| !cfgs.is_empty()) {
            let enclosing = &self.catalog[region];
            let cfgs = [enclosing.cfgs.clone(), cfgs].concat();
            self.here.place = Some((scope, self.add_region(Region { cfgs, ..*enclosing })));
        }
    }

    /// Visits the inside of a new scope. Without a marker, it is compiled whenever its surroundings are.
    fn scope(
        &mut self,
        name: &str,
        span: Span,
        kind: ScopeKind,
        marker: Option<(Marker, Vec<String>)>,
        visit: impl FnOnce(&mut Self),
    ) {
        let scope = ScopeIndex(self.catalog.scopes.len());
        let region = match (marker, self.here.place) {
            (Some((marker, cfgs)), _) => self.add_region(Region { scope, marker, cfgs }),
            (None, Some((_, region))) => region,
            (None, None) => return,
        };
        let [name, written_name] = [&self.here.prefix, &self.here.written_prefix]
            .map(|prefix| format!("{prefix}{name}").trim_end_matches(':').to_owned());
        let Context { owner, noise, in_macro_rules, variables_make_owners, .. } = self.here.clone();
        let inner = Context {
            prefix: format!("{name}::").into(),
            written_prefix: format!("{written_name}::").into(),
            owner,
            noise,
            in_macro_rules,
            variables_make_owners,
            place: Some((scope, region)),
            locals: if matches!(kind, ScopeKind::Fragment) {
                Rc::new(Locals::of_fragment(self.code, span))
            } else {
                Rc::default()
            },
            ..Context::default()
        };
        self.catalog.scopes.push(Scope {
            file: self.file,
            name,
            written_name,
            span,
            kind,
            in_macro_rules,
            steps: Vec::new(),
        });
        let surroundings = std::mem::take(&mut self.surroundings);
        self.with(|here| *here = inner, visit);
        self.surroundings = surroundings;
    }

    fn may_borrow_temporary(&self, span: Span) -> bool {
        self.here.variables_make_owners && self.code.text()[span].contains('$')
            || super::placement::may_borrow_temporary(self.code, self.types, span)
    }

    fn add_region(&mut self, region: Region) -> RegionIndex {
        self.catalog.regions.push(region);
        RegionIndex(self.catalog.regions.len() - 1)
    }

    fn scope_kind(&self) -> Option<&ScopeKind> {
        self.here.place.map(|(scope, _)| &self.catalog[scope].kind)
    }

    fn count_steps(&mut self, at: Lead, step: Step) {
        if let (Some((scope, _)), None) = (self.here.place, self.here.atom) {
            self.catalog.scopes[scope.0].steps.push((at, step));
        }
    }

    fn start_block(&mut self, lead: Lead, span: Span) {
        let is_run_time = self.here.atom.is_none() && !matches!(self.scope_kind(), Some(ScopeKind::Constant(_)));
        // A macro variable may stand for any run of tokens.
        let is_whole = !self.code.text()[span].starts_with('$') && !self.parsed.cuts_repetition(span);
        if let Some((scope, region)) = self.here.place.filter(|_| is_run_time && is_whole) {
            self.catalog.blocks.push(Block { scope, region, lead, span });
        }
    }

    fn leave_out(&mut self, span: Span, cause: LeftOutCause) {
        self.catalog.left_out.push(LeftOut { file: self.file, span, cause });
    }

    /// A node's span without its attributes.
    fn bare_span(&self, node: &impl syn::spanned::Spanned) -> Span {
        let span = Span::of(node);
        let first = Attributes::outer(self.code, self.code.index_at(span.start)).end;
        Span::new(self.code.span(first).start.min(span.end), span.end)
    }

    /// Records an edit to the expression being visited.
    fn propose(&mut self, candidates: impl IntoIterator<Item = Candidate>) {
        for candidate in candidates {
            let anchor = self.surroundings.anchor(candidate.effect);
            self.record(candidate, anchor.map_or(Switch::Function, Switch::Expression));
        }
    }

    fn record(&mut self, mut candidate: Candidate, wanted: Switch) {
        let Some((scope, region)) = self.here.place else { return };
        let edited = candidate.splices[0].span.to(candidate.splices[candidate.splices.len() - 1].span);
        if self.parsed.cuts_repetition(edited) {
            return;
        }
        for splice in &mut candidate.splices {
            let line_breaks = self.code.text()[splice.span].split_inclusive('\n').filter(|line| line.ends_with('\n'));
            splice.text.extend(line_breaks.map(|line| if line.ends_with("\r\n") { "\r\n" } else { "\n" }));
        }
        // `..end` gives `end` its type, but `..end - 1` does not.
        let is_wrapped = candidate.operator == Operator::RangeBound;
        let untyped = candidate.removed.or(self.surroundings.anchor(Effect::Local).filter(|_| is_wrapped));
        let reliance = untyped.and_then(|span| self.here.locals.reliance_on(self.code, span));
        let gives_type = matches!(wanted, Switch::Arm(_))
            && self.surroundings.anchor(candidate.effect).is_some_and(|it| !self.surroundings.is_sealed(it));
        let narrow = self.narrow_switch(&candidate, wanted, reliance);
        let switch = self.switch_in_scope(&candidate, &self.catalog[scope].kind, narrow);
        self.catalog.mutants.push(Mutant {
            id: String::new(),
            former_id: String::new(),
            file: self.file,
            operator: candidate.operator,
            scope,
            region,
            switch,
            whole_function_cause: narrow.err(),
            lead: self.here.lead,
            may_break_inference: reliance.is_some() || gives_type && candidate.removed.is_some(),
            noise: self.here.noise,
            skipped: None,
            description: candidate.description,
            splices: candidate.splices,
        });
    }

    /// Widens `wanted` until it behaves as the plain edit does. Fails if only a copy of the whole function would.
    fn narrow_switch(
        &self,
        candidate: &Candidate,
        wanted: Switch,
        reliance: Option<Reliance>,
    ) -> Result<Switch, WholeFunctionCause> {
        if wanted == Switch::Function {
            return Err(match candidate.operator {
                operator if operator.replaces_body() => WholeFunctionCause::ReplacesBody,
                Operator::PatternBound => WholeFunctionCause::InLetPattern,
                _ => WholeFunctionCause::ChangesType,
            });
        }
        if self.here.in_binding_macro {
            return Err(WholeFunctionCause::InBindingMacro);
        }
        let mut switch = match (self.here.atom, wanted) {
            (None, _) => wanted,
            (Some(atom), Switch::Expression(span)) if span.contains(atom) => wanted,
            (Some(atom), _) => Switch::Expression(atom),
        };
        if let Switch::Expression(span) = switch
            && self.may_borrow_temporary(span)
        {
            let covering = self.surroundings.covering_temporaries(span);
            switch = Switch::Expression(covering.ok_or(WholeFunctionCause::DropsTemporary)?);
        }
        if let Switch::Expression(span) | Switch::Statement(span) | Switch::Arm(Arm { span, .. }) = switch
            && self.parsed.cuts_repetition(span)
        {
            return Err(WholeFunctionCause::CutsRepetition);
        }
        if candidate.removed.is_some_and(|span| self.may_change_captures(span, candidate.deleted().is_some())) {
            return Err(WholeFunctionCause::ChangesCaptures);
        }
        if reliance == Some(Reliance::Likely) {
            return Err(WholeFunctionCause::ChangesInference);
        }
        Ok(switch)
    }

    /// The switch that an edit gets in a scope of this kind. `narrow` is the result of [`Self::narrow_switch`].
    fn switch_in_scope(
        &self,
        candidate: &Candidate,
        kind: &ScopeKind,
        narrow: Result<Switch, WholeFunctionCause>,
    ) -> Result<Switch, Unswitchable> {
        if matches!(kind, ScopeKind::Constant(_)) {
            return Ok(Switch::Constant);
        }
        let may_keep_parameter = || {
            candidate.operator.replaces_body()
                || candidate.deleted().is_some_and(|span| self.may_move_undroppable(span))
        };
        if !self.here.undroppable.is_empty() && may_keep_parameter() {
            return Err(Unswitchable::MayDropInConstFn);
        }
        match (narrow, kind.copy_obstacle()) {
            (Ok(switch), _) => Ok(switch),
            (Err(_), None) => Ok(Switch::Function),
            (Err(cause), Some(obstacle)) => Err(Unswitchable::CannotCopyFunction(obstacle, cause)),
        }
    }

    /// With a switch, a closure would still capture, and so still drop, what only the deleted code used.
    fn may_change_captures(&self, removed: Span, may_move: bool) -> bool {
        let (code, Some(Closure { span, is_move })) = (self.code, self.here.closure) else { return false };
        let harmless = [Span::new(span.start, removed.start), Span::new(removed.end, span.end)];
        let harmless = || harmless.iter().chain(&*self.here.plain_parameters);
        let is_variable = |&(at, name): &(usize, &str)| {
            let is_member = code.word_before(at, 1) == "." && code.word_before(at, 2) != ".";
            !is_member && !name.starts_with(char::is_uppercase) && !matches!(code.word(at + 1), ":" | "!")
        };
        let is_only_use = |(_, name): (usize, &str)| !harmless().any(|&span| code.mentions(span, name));
        if is_move { code.idents(removed).filter(is_variable).any(is_only_use) } else { may_move }
    }

    /// Anything but a write to a field may be what takes a parameter off the function's hands.
    fn may_move_undroppable(&self, deleted: Span) -> bool {
        let code = self.code;
        let is_written = |at: usize| code.word(at + 1) == "." && code.word(at + 3) == "=";
        code.idents(deleted)
            .any(|(at, name)| !is_written(at) && self.here.undroppable.iter().any(|&it| code.mentions(it, name)))
    }
}
