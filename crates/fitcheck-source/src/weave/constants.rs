//! Makes a constant switchable by turning it into a function of the same name.
//!
//! The value and each mutated value stay constants, under hidden names, so they are still evaluated
//! at compile time. `LIMIT` becomes `LIMIT()[0]` wherever it is used: that is a place, as a static
//! is, and it can be written without knowing where the path before the name starts.

use std::collections::HashSet;
use std::fmt::Write;

use super::compile_time::{Mention, Uses};
use super::decision::Decision;
use super::edits::{self, Common, Edit, Layer, Text};
use super::glue::Probe;
use super::{Blame, Site};
use crate::mutate::{Catalog, Constant, ConstantItem, MutantIndex, ScopeIndex, ScopeKind, is_integer};
use crate::syntax::{Code, Span, Splice};

pub struct Constants<'a> {
    pub catalog: &'a Catalog,
    pub uses: &'a Uses<'a>,
    pub decision: &'a Decision<'a>,
    pub code: &'a Code,
    /// Those of the file.
    pub scopes: &'a [ScopeIndex],
}

fn hidden(name: &str, variant: Option<MutantIndex>) -> String {
    format!("__fitcheck{}_{name}", variant.map(|mutant| mutant.0.to_string()).unwrap_or_default())
}

impl<'a> Constants<'a> {
    fn converted(&self) -> impl Iterator<Item = (ScopeIndex, &'a Constant, &'a ConstantItem)> {
        self.scopes.iter().filter_map(|&scope| match &self.catalog[scope].kind {
            ScopeKind::Constant(constant) if self.decision.variants.contains_key(&self.code.text()[constant.ident]) => {
                Some((scope, constant, constant.item.as_ref()?))
            }
            _ => None,
        })
    }

    /// Whether the function hands out a place. One that is not `Copy` must give a fresh value instead.
    fn is_place(&self, name: Mention) -> bool {
        let item = |scope: ScopeIndex| {
            if let ScopeKind::Constant(constant) = &self.catalog[scope].kind { constant.item.as_ref() } else { None }
        };
        self.uses.meanings(name).filter_map(item).all(|item| item.is_static || item.is_copy)
    }

    fn is_converted(&self, mention: Mention) -> bool {
        self.decision.variants.contains_key(mention.name) && self.uses.meanings(mention).next().is_some()
    }

    /// Rewrites imports, and uses at run time.
    pub fn uses(&self) -> Vec<Edit> {
        let code = self.code;
        if self.decision.variants.is_empty() {
            return Vec::new();
        }
        let evaluated = self.converted().flat_map(|(scope, ..)| self.uses.evaluated_in(scope));
        let at_compile_time: HashSet<usize> = evaluated.map(|&(at, _)| at).collect();
        let mut edits = Vec::new();
        let mut import_end = 0;
        for (at, name) in code.idents(code.whole()) {
            if name == "use" && code.word(at + 1) != "<" {
                import_end = code.statement_end(at);
            }
            let Some(variants) = self.decision.variants.get(name) else { continue };
            let mention = Mention::at(code, at);
            let is_other_name =
                matches!(code.word(at + 1), ":" | "!") && code.word(at + 2) != "=" || code.word_before(at, 1) == "$";
            if is_other_name || at_compile_time.contains(&at) || !self.is_converted(mention) {
                continue;
            }
            let text = if at < import_end {
                let hidden: Vec<String> =
                    variants.iter().copied().map(Some).chain([None]).map(|variant| hidden(name, variant)).collect();
                format!("{{{name},{}}}", hidden.join(","))
            } else {
                format!("{name}(){}", if self.is_place(mention) { "[0]" } else { "" })
            };
            edits.push(Edit::replace(code.span(at), text).blaming(Blame::Constant(name.to_owned())));
        }
        edits
    }

    /// Hides each converted constant, and puts its variants and its function after it.
    pub fn definitions(&self, common: &Common) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (scope, constant, item) in self.converted() {
            let name = &self.code.text()[constant.ident];
            let semicolon = self.catalog[scope].span.end;
            let mut own = self.renames(scope, None);
            own.push(Edit::replace(constant.ident, hidden(name, None)));
            own.push(Edit::replace(Span::new(semicolon - 1, semicolon), self.additions(scope, constant, item, common)));
            edits.extend(own);
        }
        edits
    }

    /// Has the compiler evaluate, beside a constant that must stay one, the value that `mutant` gives it.
    /// That saves a build if the value is invalid or unchanged. It compiles only if `is_same` is right.
    pub fn comparison(&self, mutant: MutantIndex, is_same: bool) -> Option<Edit> {
        let (code, index) = (self.code, self.catalog[mutant].scope);
        let scope = &self.catalog[index];
        let ScopeKind::Constant(constant @ Constant { owner: None, item: Some(item), .. }) = &scope.kind else {
            return None;
        };
        let (name, ty) = (&code.text()[constant.ident], &code.text()[constant.ty]);
        let is_comparable = is_integer(ty) || matches!(ty, "bool" | "char");
        if !is_comparable || self.decision.variants.contains_key(name) || self.uses.may_hang(index) {
            return None;
        }
        let cfgs: String = item.cfgs.iter().map(|&span| code.one_line(span, [])).collect();
        let (variant, value) =
            (hidden(name, Some(mutant)), code.one_line(constant.value, &self.catalog[mutant].splices));
        let mut text = Text::default();
        text.push_blamed(&format!("{cfgs}const {variant}:{ty}={value};"), Blame::Mutant(mutant));
        let is_wrong = format!("{variant}{}{name}", if is_same { "!=" } else { "==" });
        text.push_blamed(&format!("{cfgs}const _:()=[()][({is_wrong})as usize];"), Blame::Comparison(mutant));
        Some(Edit::insert(scope.span.end, Layer::Copies, text))
    }

    /// Points the constants in one constant's value at their hidden selves.
    fn renames(&self, scope: ScopeIndex, variant: Option<MutantIndex>) -> Vec<Edit> {
        let converted = self.uses.evaluated_in(scope).iter().filter(|&&(_, mention)| self.is_converted(mention));
        let rename = |&(at, Mention { name, .. }): &(usize, Mention)| {
            let variant = variant.filter(|mutant| self.decision.variants[name].contains(mutant));
            Edit::replace(self.code.span(at), hidden(name, variant)).blaming(Blame::Constant(name.to_owned()))
        };
        converted.map(rename).collect()
    }

    fn additions(&self, scope: ScopeIndex, constant: &Constant, item: &ConstantItem, common: &Common) -> Text {
        let code = self.code;
        let name = &code.text()[constant.ident];
        let probe = Probe::seen_from(&self.catalog[scope]);
        let head: String =
            item.cfgs.iter().chain([&item.visibility]).map(|&span| code.one_line(span, []) + " ").collect();
        let is_place = self.is_place(Mention::of(name, constant.owner.as_deref()));
        let read = |variant| {
            let path = format!("{}{}", if constant.owner.is_some() { "Self::" } else { "" }, hidden(name, variant));
            if is_place { probe.place(&format!("&{path}")) } else { path }
        };
        let keyword = if item.is_static { "static" } else { "const" };
        let mut text = Text::from(";");
        let mut choices = String::new();
        for &mutant in &self.decision.variants[name] {
            let mut changes = self.renames(scope, Some(mutant));
            if self.catalog[mutant].scope == scope {
                let own = edits::of_mutant(&self.catalog[mutant]);
                changes.retain(|rename| {
                    !self.catalog[mutant].splices.iter().any(|splice| splice.span.contains(rename.span))
                });
                changes.extend(own);
            }
            let value = common.copy(code, constant.value, &changes);
            let ty = code.one_line(constant.ty, []);
            text.push_blamed(
                &format!("{head}{keyword} {}:{ty}={value};", hidden(name, Some(mutant))),
                Blame::Mutant(mutant),
            );
            let _ = write!(choices, "if {}!=0{{return {};}}", probe.choice(Site(mutant.0)), read(Some(mutant)));
        }
        let ty = self.with_static_lifetimes(constant.ty);
        let result = if is_place { format!("&'static[{ty};1]") } else { ty };
        text.push_blamed(
            &format!("{head}fn {name}()->{result}{{{choices}{}}}", read(None)),
            Blame::Constant(name.to_owned()),
        );
        text
    }

    /// A constant's type may leave out `'static`, but a function's result may not.
    fn with_static_lifetimes(&self, ty: Span) -> String {
        let code = self.code;
        let lifetime = |at: usize| match (code.word(at), code.word(at + 1)) {
            ("&", next) if next != "'" => Some(Splice::replace(code.span(at), "&'static ")),
            ("_", _) if code.word_before(at, 1) == "'" => Some(Splice::replace(code.span(at), "static")),
            _ => None,
        };
        code.one_line(ty, &code.indexes(ty).filter_map(lifetime).collect::<Vec<_>>())
    }
}
