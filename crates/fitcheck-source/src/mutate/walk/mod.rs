//! Visits one file's code outside its tests, and records each edit that the operators propose as a mutant.
//!
//! The methods of [`Walker`] are spread over the modules here, by the kind of syntax that they visit. `record` turns a
//! proposed edit into a mutant, and chooses its switch.

mod expressions;
mod invocations;
mod items;
mod record;
mod statements;
mod tokens;

use std::rc::Rc;

use anyhow::Result;

use super::locals::Locals;
use super::placement::Enclosing;
use super::skips::Skips;
use super::types::Types;
use super::{
    Block, Catalog, Lead, LeftOut, LeftOutCause, Marker, Noise, Region, RegionIndex, Scope, ScopeIndex, ScopeKind, Step,
};
use super::{ids, noise};
use crate::sources::{FileId, SourceFile};
use crate::syntax::{Attributes, Code, Parsed, Span};

/// Adds the mutants, scopes, regions and blocks of one file to the catalog.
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
        enclosing: Enclosing::default(),
        here: Context { noise: is_generated(&file.code).then_some(Noise::Generated), ..Context::default() },
    };
    for item in &parsed.file.items {
        walker.item(item);
    }
    let Catalog { mutants, scopes, .. } = catalog;
    mutants[first..].sort_by_key(|mutant| (mutant.span().start, !mutant.operator.replaces_body()));
    ids::assign(&mut mutants[first..], scopes, file);
    noise::mark(&file.code, scopes, &mut mutants[first..]);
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
    enclosing: Enclosing,
    here: Context,
}

/// What holds for the code that is being visited. [`Walker::with`] changes it for a part of the code.
#[derive(Clone, Default)]
struct Context {
    /// The names of the enclosing inline modules, types and functions, each followed by `::`.
    prefix: Rc<str>,
    /// The names of the enclosing items, as cargo-mutants writes them.
    written_prefix: Rc<str>,
    /// The enclosing `impl` or trait.
    parent: Rc<items::Parent>,
    /// The scope and the region of the code. It is `None` between items, where no mutant can stand.
    location: Option<(ScopeIndex, RegionIndex)>,
    locals: Rc<Locals>,
    /// The nearest earlier point at which a statement can be inserted.
    lead: Option<Lead>,
    /// An enclosing expression that must be copied whole, with nothing woven into it. An example is a macro's call,
    /// where the macro may quote its arguments.
    atom: Option<Span>,
    /// The code is in a macro that may leave variables in its block. Such a macro cannot be put in a block of its own.
    in_binding_macro: bool,
    noise: Option<Noise>,
    /// The innermost closure or async block.
    closure: Option<Closure>,
    /// The code is in `thread_local!` or `lazy_static!`, whose statics get their values at run time.
    lazy_statics: bool,
    in_macro_rules: bool,
    /// The code is in a `macro_rules!` whose variables may stand for code that makes a value with a destructor.
    variables_make_owners: bool,
    /// The function returns an `impl Trait`, so the type of its result comes from its body.
    infers_result: bool,
    /// The parameters of a `const fn` that may have a destructor. A `const fn` cannot run one, so it must pass each of
    /// these on.
    undroppable: Rc<[Span]>,
    /// The parameters that have no destructor.
    plain_parameters: Rc<[Span]>,
    /// The innermost block that is an expression by itself, or the body of a macro's rule.
    bare_block: Option<Span>,
    /// The function takes a `Formatter`.
    in_fmt: bool,
    /// The enclosing loops, outermost first.
    loops: Rc<[Loop]>,
}

/// A closure or an async block.
#[derive(Clone, Copy)]
struct Closure {
    span: Span,
    is_move: bool,
}

/// A loop around the code that is being visited.
#[derive(Clone)]
struct Loop {
    label: Option<syn::Lifetime>,
    /// A `break` without a value would compile in this loop.
    may_break: bool,
}

/// What the place of an expression or a block says about its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expected {
    /// The type comes from the expression, so an edit may change it.
    AnyType,
    /// The place decides the type, or does not use the value.
    FixedType,
    /// The type is `()`, so a block's last expression can be deleted like any statement.
    Unit,
}

impl Expected {
    fn fixed_if(is_fixed: bool) -> Self {
        if is_fixed { Self::FixedType } else { Self::AnyType }
    }
}

impl Walker<'_> {
    /// Calls `visit` with a context that `change` has changed, and then restores the context.
    fn with(&mut self, change: impl FnOnce(&mut Context), visit: impl FnOnce(&mut Self)) {
        let outer = self.here.clone();
        change(&mut self.here);
        visit(self);
        self.here = outer;
    }

    /// Calls `visit` for an item, a statement or any other node that can have attributes, unless they make it test
    /// code.
    fn node(&mut self, span: Span, visit: impl FnOnce(&mut Self, &Attributes)) {
        let attributes = Attributes::outer(self.code, self.code.index_at(span.start));
        if attributes.test_only {
            return;
        }
        self.skips.note_node(self.code, span, &attributes);
        let outer = self.here.location;
        self.narrow_region(self.cfgs_of(&attributes));
        visit(self, &attributes);
        self.here.location = outer;
    }

    /// Calls `visit` for code that can run only in a build in which the `cfg` predicate holds. `None` means any build.
    fn only_if(&mut self, predicate: Option<String>, visit: impl FnOnce(&mut Self)) {
        let outer = self.here.location;
        self.narrow_region(predicate.iter().map(|predicate| format!("#[cfg({predicate})]")).collect());
        visit(self);
        self.here.location = outer;
    }

    fn cfgs_of(&self, attributes: &Attributes) -> Vec<String> {
        attributes.cfgs.iter().map(|&span| self.code.one_line(span, [])).collect()
    }

    /// Starts a new region, for code that is also behind the attributes `cfgs`. The caller must restore the location.
    fn narrow_region(&mut self, mut cfgs: Vec<String>) {
        // A `cfg` with a macro's variable is left out, because the variable would mean nothing where the marker stands.
        cfgs.retain(|cfg| !cfg.contains('$'));
        if let Some((scope, region)) = self.here.location.filter(|_| !cfgs.is_empty()) {
            let outer = &self.catalog[region];
            let cfgs = [outer.cfgs.clone(), cfgs].concat();
            self.here.location = Some((scope, self.add_region(Region { cfgs, ..*outer })));
        }
    }

    /// Starts a new scope, and calls `visit` for its inside.
    ///
    /// `marker` is the place of the scope's marker, with the `#[cfg]` attributes that the marker needs. Without a
    /// marker, the scope shares the region of the code around it.
    fn scope(
        &mut self,
        name: &str,
        span: Span,
        kind: ScopeKind,
        marker: Option<(Marker, Vec<String>)>,
        visit: impl FnOnce(&mut Self),
    ) {
        let scope = ScopeIndex(self.catalog.scopes.len());
        let region = match (marker, self.here.location) {
            (Some((marker, cfgs)), _) => self.add_region(Region { scope, marker, cfgs }),
            (None, Some((_, region))) => region,
            (None, None) => return,
        };
        let [name, written_name] = [&self.here.prefix, &self.here.written_prefix]
            .map(|prefix| format!("{prefix}{name}").trim_end_matches(':').to_owned());
        let Context { parent, noise, in_macro_rules, variables_make_owners, .. } = self.here.clone();
        let inner = Context {
            prefix: format!("{name}::").into(),
            written_prefix: format!("{written_name}::").into(),
            parent,
            noise,
            in_macro_rules,
            variables_make_owners,
            location: Some((scope, region)),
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
        let enclosing = std::mem::take(&mut self.enclosing);
        self.with(|here| *here = inner, visit);
        self.enclosing = enclosing;
    }

    fn add_region(&mut self, region: Region) -> RegionIndex {
        self.catalog.regions.push(region);
        RegionIndex(self.catalog.regions.len() - 1)
    }

    fn scope_kind(&self) -> Option<&ScopeKind> {
        self.here.location.map(|(scope, _)| &self.catalog[scope].kind)
    }

    /// Notes a place at which the woven code is to count a step.
    fn count_steps(&mut self, at: Lead, step: Step) {
        if let (Some((scope, _)), None) = (self.here.location, self.here.atom) {
            self.catalog.scopes[scope.0].steps.push((at, step));
        }
    }

    /// Adds a block to the catalog, if a mark can be woven in at `lead`.
    fn start_block(&mut self, lead: Lead, span: Span) {
        let is_run_time = self.here.atom.is_none() && !matches!(self.scope_kind(), Some(ScopeKind::Constant(_)));
        // A macro's variable may stand for any run of tokens, so it cannot safely be wrapped.
        let is_whole = !self.code.text()[span].starts_with('$') && !self.parsed.cuts_repetition(span);
        if let Some((scope, region)) = self.here.location.filter(|_| is_run_time && is_whole) {
            self.catalog.blocks.push(Block { scope, region, lead, span });
        }
    }

    fn leave_out(&mut self, span: Span, cause: LeftOutCause) {
        self.catalog.left_out.push(LeftOut { file: self.file, span, cause });
    }

    /// The span of a node, without its attributes.
    fn bare_span(&self, node: &impl syn::spanned::Spanned) -> Span {
        let span = Span::of(node);
        let first = Attributes::outer(self.code, self.code.index_at(span.start)).end;
        Span::new(self.code.span(first).start.min(span.end), span.end)
    }
}
