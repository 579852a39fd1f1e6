//! Wraps the bodies of some functions, so that the *hook* can log their calls and change what they give.
//!
//! A function's *outputs* are its result, and what it leaves behind each `&mut` argument. Every token keeps its line.

mod changes;

use std::collections::{BTreeMap, BTreeSet};

use changes::{Changes, is_unconditional};
use syn::visit::{self, Visit};
use syn::{FnArg, GenericParam, Item, Pat, ReceiverKind, ReturnType, Signature, Type};

use crate::mutate::{Catalog, Function, MutantIndex, ScopeIndex, ScopeKind};
use crate::sources::{FileId, Sources};
use crate::syntax::{Code, Span, Splice, apply, parse};

const HOOK: &str = "crate::__fitcheck_hook";

/// A function to hook. The hook knows it by its position among the targets.
pub struct Target {
    pub scope: ScopeIndex,
    /// Each of these gets a copy of the body, which the hook knows by its position, counted from 1.
    pub mutants: Vec<MutantIndex>,
}

pub struct Hooked {
    pub files: BTreeMap<FileId, String>,
    /// One entry for each target.
    pub outputs: Vec<Outputs>,
}

/// The names of one function's outputs.
pub struct Outputs {
    /// These are logged and changed, in this order. The result's name is empty.
    pub logged: Vec<String>,
    /// These `&mut` arguments are out of reach, because the result may borrow them or the body may point them elsewhere.
    pub left_out: Vec<String>,
}

/// Returns the function of a scope, if it can be hooked.
pub fn function_of(catalog: &Catalog, scope: ScopeIndex) -> Option<&Function> {
    match &catalog[scope].kind {
        ScopeKind::Function(function) if !catalog[scope].in_macro_rules => Some(function),
        _ => None,
    }
}

/// Hooks the targets. `runtime` is the text of the hook's module. Call this inside `with_deep_stack`.
pub fn hook(sources: &Sources, catalog: &Catalog, targets: &[Target], runtime: &str) -> Result<Hooked, String> {
    let mut splices: BTreeMap<FileId, Vec<Splice>> = BTreeMap::new();
    let mut by_crate: BTreeMap<usize, Changes> = BTreeMap::new();
    let mut outputs = Vec::new();
    for (number, target) in targets.iter().enumerate() {
        let scope = &catalog[target.scope];
        let (file, cannot) = (&sources[scope.file], || format!("`{}` is not an ordinary function", scope.name));
        let (function, (home, _)) = function_of(catalog, target.scope).zip(file.home.as_ref()).ok_or_else(cannot)?;
        let mut finder = SignatureFinder { body: function.body, found: None };
        let parsed = parse(&file.code, file.edition)?;
        finder.visit_file(&parsed.file);
        let copies =
            target.mutants.iter().map(|&mutant| file.code.one_line(function.body, &catalog[mutant].splices)).collect();
        let wrapper =
            Wrapper { number, code: &file.code, function, signature: finder.found.ok_or_else(cannot)?, copies };
        let (names, edits) = wrapper.splices(by_crate.entry(*home).or_default());
        splices.entry(scope.file).or_default().extend(edits);
        outputs.push(names);
    }
    for (home, changes) in by_crate {
        add_methods(sources, home, changes, &mut splices)?;
        let root = sources.find(&sources.crates[home].root).ok_or("a crate's first file cannot be read")?;
        let module = format!("\n#[allow(warnings)] mod __fitcheck_hook {{\n{runtime}\n}}\n");
        splices.entry(root).or_default().push(Splice::insert(sources[root].code.text().len(), module));
    }
    let edited = |(file, mut splices): (FileId, Vec<Splice>)| {
        let text = sources[file].code.text();
        splices.sort_by_key(|splice| splice.span.start);
        (file, apply(text, Span::new(0, text.len()), &splices))
    };
    Ok(Hooked { files: splices.into_iter().map(edited).collect(), outputs })
}

/// Finds the signature of the innermost function around a body.
struct SignatureFinder<'a> {
    body: Span,
    found: Option<&'a Signature>,
}

impl<'a> Visit<'a> for SignatureFinder<'a> {
    fn visit_signature(&mut self, signature: &'a Signature) {
        // Signatures are visited in order, and the last one before the body is the body's own.
        if Span::of(signature).end <= self.body.start {
            self.found = Some(signature);
        }
    }
}

struct Wrapper<'a> {
    number: usize,
    code: &'a Code,
    function: &'a Function,
    signature: &'a Signature,
    /// The mutated copies of the body, each on one line.
    copies: Vec<String>,
}

impl Wrapper<'_> {
    /// Returns the names of the function's outputs, and the edits that wrap its body.
    fn splices(&self, changes: &mut Changes) -> (Outputs, Vec<Splice>) {
        let Self { number, function, signature, .. } = *self;
        let result = if let ReturnType::Type(_, ty) = &signature.output { Some(&**ty) } else { None };
        let spelt = result.map_or("()".to_owned(), |ty| self.code.one_line(Span::of(ty), []));
        let is_opaque = crate::syntax::words(&spelt).any(|word| word == "impl");
        let annotation = if is_opaque { "_" } else { &spelt };

        let mut outputs: Vec<(String, String)> = Vec::new();
        outputs.extend(result.map(|ty| (String::new(), changes.of("&mut __result", ty))));
        // A result that borrows may hold the `&mut` arguments.
        if !is_opaque && !spelt.replace("&'static", "").replace("'static", "").contains(['&', '\'']) {
            outputs.extend(signature.inputs.iter().filter_map(|input| changeable(input, changes)));
        }
        if !outputs.is_empty() {
            changes.named.extend(function.owner.clone());
        }
        let describe = |name: &str| format!("(&{HOOK}::of(&{name})).__fitcheck_describe(&{name})");
        let inputs: Vec<String> = signature.inputs.iter().filter_map(name_of).map(|name| describe(&name)).collect();
        let shown: Vec<String> =
            outputs.iter().map(|(name, _)| describe(if name.is_empty() { "__result" } else { name })).collect();
        let (inputs, shown) = (inputs.join(", "), shown.join(", "));
        let offers: String = outputs.iter().map(|(_, block)| block.as_str()).collect();
        let copies: String = (1..).zip(&self.copies).map(|(index, copy)| format!("{index} => {{ {copy} }} ")).collect();
        let (open, close) = match signature.asyncness {
            Some(_) => (format!("async {{ let __inner: {annotation} = "), "; __inner }.await"),
            None => (format!("{HOOK}::once(|| -> {annotation} {{ "), "})"),
        };
        let before = format!(
            "use {HOOK}::traits::*; let __call = {HOOK}::Call::start({number}, || [{inputs}]); \
             let mut __result: {annotation} = {open} match {HOOK}::body({number}) {{ {copies} _ => {{"
        );
        let after = format!(
            "}} }} {close}; if let Some(mut __change) = __call.change() {{ if __change.is_ordered() {{ __call.log(&__change, || [{shown}]); }} \
             {{ let __c = &mut __change; {offers} }} \
             __call.log(&__change, || [{shown}]); }} __result"
        );
        let mut edits = vec![Splice::insert(function.body.start, before), Splice::insert(function.body.end, after)];
        edits.extend(function.const_keyword.map(Splice::delete));
        let logged: Vec<String> = outputs.into_iter().map(|(name, _)| name).collect();
        let left_out = signature.inputs.iter().filter(|input| is_mutable_reference(input)).filter_map(name_of);
        (Outputs { left_out: left_out.filter(|name| !logged.contains(name)).collect(), logged }, edits)
    }
}

fn name_of(input: &FnArg) -> Option<String> {
    match input {
        FnArg::Receiver(_) => Some("self".to_owned()),
        FnArg::Typed(typed) => {
            if let Pat::Ident(binding) = &*typed.pat {
                Some(binding.ident.to_string())
            } else {
                None
            }
        }
    }
}

fn is_mutable_reference(input: &FnArg) -> bool {
    match input {
        FnArg::Receiver(receiver) => matches!(receiver.kind, ReceiverKind::Reference(_, _, Some(_))),
        FnArg::Typed(typed) => matches!(&*typed.ty, Type::Reference(to) if to.mutability.is_some()),
    }
}

/// Returns the name of a `&mut` argument, and the code that offers its changes. One that the body may point elsewhere is left out.
fn changeable(input: &FnArg, changes: &mut Changes) -> Option<(String, String)> {
    let name = name_of(input).filter(|_| is_mutable_reference(input))?;
    let block = match input {
        FnArg::Receiver(_) => "(&mut *self).__fitcheck_change(__c);".to_owned(),
        FnArg::Typed(typed) => match (&*typed.pat, &*typed.ty) {
            (Pat::Ident(binding), Type::Reference(to)) if binding.mutability.is_none() => {
                changes.of(&format!("&mut *{name}"), &to.elem)
            }
            _ => return None,
        },
    };
    Some((name, block))
}

/// Gives a method for changes to each struct and enum of the crate that the outputs may hold.
fn add_methods(
    sources: &Sources,
    home: usize,
    mut changes: Changes,
    splices: &mut BTreeMap<FileId, Vec<Splice>>,
) -> Result<(), String> {
    let mut done = BTreeSet::new();
    while done != changes.named {
        let wanted: BTreeSet<String> = changes.named.difference(&done).cloned().collect();
        done.extend(wanted.iter().cloned());
        for (id, file) in sources.iter().filter(|(_, file)| file.home.as_ref().is_some_and(|its| its.0 == home)) {
            if wanted.iter().any(|name| file.code.mentions(file.code.whole(), name)) {
                let mut adder =
                    MethodAdder { code: &file.code, wanted: &wanted, changes: &mut changes, splices: Vec::new() };
                adder.visit_file(&parse(&file.code, file.edition)?.file);
                if !adder.splices.is_empty() {
                    splices.entry(id).or_default().extend(adder.splices);
                }
            }
        }
    }
    Ok(())
}

struct MethodAdder<'a> {
    code: &'a Code,
    wanted: &'a BTreeSet<String>,
    changes: &'a mut Changes,
    splices: Vec<Splice>,
}

impl Visit<'_> for MethodAdder<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name, generics) = match item {
            Item::Struct(item) => (&item.attrs, &item.ident, &item.generics),
            Item::Enum(item) => (&item.attrs, &item.ident, &item.generics),
            _ => return visit::visit_item(self, item),
        };
        let text = |span| self.code.one_line(span, []);
        let is_packed = attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("repr") && text(Span::of(attribute)).contains("packed"));
        if !self.wanted.contains(&name.to_string()) || is_packed || !is_unconditional(attributes) {
            return;
        }
        // A parameter's default may not stand in an `impl`.
        let declare = |parameter| text(Span::of(parameter)).split(" = ").next().unwrap_or_default().to_owned();
        let declared: Vec<String> = generics.params.iter().map(declare).collect();
        let use_of = |parameter: &GenericParam| match parameter {
            GenericParam::Lifetime(it) => it.lifetime.to_string(),
            GenericParam::Type(it) => it.ident.to_string(),
            GenericParam::Const(it) => it.ident.to_string(),
        };
        let used: Vec<String> = generics.params.iter().map(use_of).collect();
        let bounds = generics.where_clause.as_ref().map(|clause| text(Span::of(clause))).unwrap_or_default();
        let (declared, used, body) = (declared.join(", "), used.join(", "), self.changes.of_definition(item));
        let method = format!(
            "pub(crate) fn __fitcheck_change(&mut self, __c: &mut {HOOK}::Change) {{ use {HOOK}::traits::*; {body} }}"
        );
        self.splices.push(Splice::insert(
            Span::of(item).end,
            format!(" impl<{declared}> {name}<{used}> {bounds} {{ {method} }}"),
        ));
    }
}
