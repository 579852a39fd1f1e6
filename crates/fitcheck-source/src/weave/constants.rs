//! Makes a constant switchable, by turning it into a function of the same name.
//!
//! The original value and each mutated value stay constants, under hidden names, so the compiler still evaluates them.
//! The function only chooses among them.
//!
//! Each use of `LIMIT` becomes `LIMIT()[0]`, where the function returns a reference to an array of one value. That
//! expression is a place in memory, as a static is. `*LIMIT()` would be one too, but the `*` would have to go before
//! the whole path, whose start is not known.

use std::collections::HashSet;

use super::Blame;
use super::Sites;
use super::compile_time::{Mention, Uses};
use super::decision::Decision;
use super::edits::{self, BlamedText, Edit, Layer, SharedEdits};
use super::fixed_places::variant_names;
use super::glue::Probe;
use crate::mutate::{Catalog, Constant, ConstantItem, MutantIndex, ScopeIndex, ScopeKind, is_integer};
use crate::syntax::{Code, Span, Splice};

/// Makes the edits that concern constants in one file.
pub struct ConstantWeaver<'a> {
    pub catalog: &'a Catalog,
    pub sites: &'a Sites,
    pub uses: &'a Uses<'a>,
    pub decision: &'a Decision<'a>,
    pub code: &'a Code,
    /// The scopes of the file.
    pub scopes: &'a [ScopeIndex],
}

impl<'a> ConstantWeaver<'a> {
    /// The name of the constant that holds the value under the mutant `variant`, or the original value for `None`.
    fn hidden_name(&self, name: &str, variant: Option<MutantIndex>) -> String {
        format!("__fitcheck{}_{name}", variant.map(|mutant| self.sites.choice(mutant).to_string()).unwrap_or_default())
    }

    /// The file's constants that become functions which choose among values from the compiler.
    fn converted(&self) -> impl Iterator<Item = (ScopeIndex, &'a Constant, &'a ConstantItem)> {
        self.scopes.iter().filter_map(|&scope| match &self.catalog[scope].kind {
            ScopeKind::Constant(constant) if self.decision.variants.contains_key(&self.code.text()[constant.ident]) => {
                Some((scope, constant, constant.item.as_ref()?))
            }
            _ => None,
        })
    }

    /// Whether the constant's function returns a reference, so that its uses are places. If a constant is not `Copy`,
    /// its function must return a fresh value instead.
    pub(super) fn is_place(&self, name: Mention) -> bool {
        let item = |scope: ScopeIndex| {
            if let ScopeKind::Constant(constant) = &self.catalog[scope].kind { constant.item.as_ref() } else { None }
        };
        self.uses.meanings(name).filter_map(item).all(|item| item.is_static || item.is_copy)
    }

    /// Whether a mention means a constant that becomes a function.
    fn is_converted(&self, mention: Mention) -> bool {
        self.decision.is_function(mention.name) && self.uses.meanings(mention).next().is_some()
    }

    /// The edits that turn each use at run time into a call, and that make each import bring in the hidden names too.
    pub fn uses(&self) -> Vec<Edit> {
        let code = self.code;
        if self.decision.variants.is_empty() && self.decision.computed.is_empty() {
            return Vec::new();
        }
        let evaluated = self.converted().flat_map(|(scope, ..)| self.uses.evaluated_in(scope));
        let at_compile_time: HashSet<usize> = evaluated.map(|&(at, _)| at).collect();
        let mut edits = Vec::new();
        let variants_of_enums: HashSet<usize> = variant_names(code).collect();
        let mut import_end = 0;
        for (at, name) in code.idents(code.whole()) {
            if name == "use" && code.word(at + 1) != "<" {
                import_end = code.statement_end(at);
            }
            if !self.decision.is_function(name) {
                continue;
            }
            let mention = Mention::at(code, at);
            // A field, a variant, a declaration, a module, a macro or a macro's variable may have the same name.
            let is_other_name = matches!(code.word(at + 1), ":" | "!") && code.word(at + 2) != "="
                || code.word_before(at, 1) == "$"
                || variants_of_enums.contains(&at);
            if is_other_name || at_compile_time.contains(&at) || !self.is_converted(mention) {
                continue;
            }
            let text = if at < import_end {
                // A computed constant has no hidden names.
                let Some(variants) = self.decision.variants.get(name) else { continue };
                let hidden: Vec<String> = variants
                    .iter()
                    .copied()
                    .map(Some)
                    .chain([None])
                    .map(|variant| self.hidden_name(name, variant))
                    .collect();
                format!("{{{name},{}}}", hidden.join(","))
            } else {
                format!("{name}(){}", if self.is_place(mention) { "[0]" } else { "" })
            };
            edits.push(Edit::replace(code.span(at), text).blaming(Blame::Constant(name.to_owned())));
        }
        edits
    }

    /// The edits that give each converted constant its hidden name, and add its variants and its function after it.
    pub fn definitions(&self, shared: &SharedEdits) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (scope, constant, item) in self.converted() {
            let name = &self.code.text()[constant.ident];
            let end = self.catalog[scope].span.end;
            let semicolon = Span::new(end - 1, end);
            edits.extend(self.renames(scope, None));
            edits.push(Edit::replace(constant.ident, self.hidden_name(name, None)));
            edits.push(Edit::replace(semicolon, self.additions(scope, constant, item, shared)));
        }
        edits
    }

    /// A check that compiles only if `mutant` changes the value of its constant. See [`Self::comparison`].
    pub fn check_other_value(&self, mutant: MutantIndex) -> Option<Edit> {
        self.comparison(mutant, "==")
    }

    /// A check that compiles only if `mutant` keeps the value of its constant. See [`Self::comparison`].
    pub fn check_same_value(&self, mutant: MutantIndex) -> Option<Edit> {
        self.comparison(mutant, "!=")
    }

    /// Makes the compiler evaluate the value that `mutant` gives to a constant which must stay `const`.
    /// If that value is invalid or unchanged, the mutant needs no build of its own.
    ///
    /// The check fails to compile, with an index out of bounds, if `mutated FORBIDDEN original` holds for the
    /// operator `forbidden`. Returns `None` if the mutant is not in a constant that can be compared.
    fn comparison(&self, mutant: MutantIndex, forbidden: &str) -> Option<Edit> {
        let code = self.code;
        let index = self.catalog[mutant].scope;
        let scope = &self.catalog[index];
        let ScopeKind::Constant(constant @ Constant { owner: None, item: Some(item), .. }) = &scope.kind else {
            return None;
        };
        let name = &code.text()[constant.ident];
        let ty = &code.text()[constant.ty];
        let is_comparable = is_integer(ty) || matches!(ty, "bool" | "char");
        if !is_comparable || self.decision.is_function(name) || self.uses.may_hang(index) {
            return None;
        }
        let cfgs: String = item.cfgs.iter().map(|&span| code.one_line(span, [])).collect();
        let variant = self.hidden_name(name, Some(mutant));
        let value = code.one_line(constant.value, &self.catalog[mutant].splices);
        let mut text = BlamedText::default();
        text.push_blamed(&format!("{cfgs}const {variant}:{ty}={value};"), Blame::Mutant(mutant));
        let is_wrong = format!("{variant}{forbidden}{name}");
        text.push_blamed(&format!("{cfgs}const _:()=[()][({is_wrong})as usize];"), Blame::Comparison(mutant));
        Some(Edit::insert(scope.span.end, Layer::Copies, text))
    }

    /// The edits that make one constant's value refer to other constants by their hidden names, under the mutant
    /// `variant`.
    fn renames(&self, scope: ScopeIndex, variant: Option<MutantIndex>) -> Vec<Edit> {
        let converted = self.uses.evaluated_in(scope).iter().filter(|&&(_, mention)| self.is_converted(mention));
        let rename = |&(at, Mention { name, .. }): &(usize, Mention)| {
            let variant = variant.filter(|mutant| self.decision.variants[name].contains(mutant));
            Edit::replace(self.code.span(at), self.hidden_name(name, variant)).blaming(Blame::Constant(name.to_owned()))
        };
        converted.map(rename).collect()
    }

    /// The text that replaces a converted constant's `;`: one constant for each mutant that changes its value, and then
    /// the function that chooses among them.
    fn additions(
        &self,
        scope: ScopeIndex,
        constant: &Constant,
        item: &ConstantItem,
        shared: &SharedEdits,
    ) -> BlamedText {
        let code = self.code;
        let name = &code.text()[constant.ident];
        let probe = Probe::seen_from(&self.catalog[scope]);
        let head: String =
            item.cfgs.iter().chain([&item.visibility]).map(|&span| code.one_line(span, []) + " ").collect();
        let is_place = self.is_place(Mention::of(name, constant.owner.as_deref()));
        let read = |variant| {
            let path =
                format!("{}{}", if constant.owner.is_some() { "Self::" } else { "" }, self.hidden_name(name, variant));
            if is_place { probe.place(&format!("&{path}")) } else { path }
        };
        let keyword = if item.is_static { "static" } else { "const" };
        let mut text = BlamedText::from(";");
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
            let value = shared.copy(code, constant.value, &changes);
            let ty = code.one_line(constant.ty, []);
            text.push_blamed(
                &format!("{head}{keyword} {}:{ty}={value};", self.hidden_name(name, Some(mutant))),
                Blame::Mutant(mutant),
            );
            choices += &format!("if {}!=0{{return {};}}", probe.choice(self.sites.switch(mutant)), read(Some(mutant)));
        }
        let ty = self.with_static_lifetimes(constant.ty);
        let result = if is_place { format!("&'static[{ty};1]") } else { ty };
        text.push_blamed(
            &format!("{head}fn {name}()->{result}{{{choices}{}}}", read(None)),
            Blame::Constant(name.to_owned()),
        );
        text
    }

    /// The constant's type, with `'static` written out. A constant's type may leave that out, but a function's result
    /// may not.
    pub(super) fn with_static_lifetimes(&self, ty: Span) -> String {
        let code = self.code;
        let lifetime = |at: usize| match (code.word(at), code.word(at + 1)) {
            ("&", next) if next != "'" => Some(Splice::replace(code.span(at), "&'static ")),
            ("_", _) if code.word_before(at, 1) == "'" => Some(Splice::replace(code.span(at), "static")),
            _ => None,
        };
        code.one_line(ty, &code.indexes(ty).filter_map(lifetime).collect::<Vec<_>>())
    }
}
