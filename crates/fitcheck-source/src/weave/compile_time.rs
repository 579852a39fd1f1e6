//! Finds where constants and `const fn`s are used, and which of those uses need the value at compile time.
//!
//! A switch is read at run time, so it cannot stand in code that the compiler evaluates. Weaving therefore turns
//! constants and `const fn`s into ordinary functions where it can. [`super::decision`] decides where, from these facts.
//!
//! Uses are found by name alone. That is safe: a use that is missed no longer compiles, and the plan is then repaired.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::fixed_places::{fixed_places, quoting_macros};
use super::test_constants::TestConstants;
use crate::mutate::{Catalog, Function, Scope, ScopeIndex, ScopeKind, is_float, is_integer};
use crate::sources::{FileId, Sources};
use crate::syntax::doctests::{self, Doctest};
use crate::syntax::{Code, Kind, Span, words};

/// The lint by which rustc gives up on a constant.
pub const LONG_EVALUATION_LINT: &str = "long_running_const_eval";

/// A name as it occurs in the code, which may or may not mean a constant or a `const fn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mention<'a> {
    pub name: &'a str,
    owner: Qualifier<'a>,
    /// Arguments or generic arguments follow the name. A function that is only named need not be `const`.
    is_call: bool,
}

/// The type that a mentioned name belongs to, as far as the mention shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Qualifier<'a> {
    /// The name stands alone or after a module, as in `limits::MAX`.
    NoType,
    /// The name follows `Self::`, `<…>::` or the dot of a method call.
    AnyType,
    Type(&'a str),
}

impl<'a> Mention<'a> {
    /// A mention of the constant `name`, which belongs to the type `owner` if it has one.
    pub fn of(name: &'a str, owner: Option<&'a str>) -> Self {
        Self { name, owner: owner.map_or(Qualifier::NoType, Qualifier::Type), is_call: false }
    }

    /// The mention at a token.
    pub fn at(code: &'a Code, at: usize) -> Self {
        let is_method = code.word_before(at, 1) == "." && code.word_before(at, 2) != ".";
        let is_type =
            |name: &str| name.starts_with(char::is_uppercase) || is_integer(name) || is_float(name) || name == "char";
        let owner = match code.qualifier(at) {
            Some(">") if code.word_before(at, 4) == "]" => Qualifier::Type("slice"),
            Some("Self" | ">") => Qualifier::AnyType,
            Some(name) if is_type(name) => Qualifier::Type(name),
            _ if is_method => Qualifier::AnyType,
            _ => Qualifier::NoType,
        };
        let is_call = code.word(at + 1) == "(" || (code.word(at + 1), code.word(at + 3)) == (":", "<");
        Self { name: code.word(at), owner, is_call }
    }

    /// Every mention that a word could be, for text whose tokens are not known.
    fn of_word(name: &'a str, text: &str) -> [Self; 2] {
        let is_call = text.contains(&format!("{name}(")) || text.contains(&format!("{name}::<"));
        [Qualifier::NoType, Qualifier::AnyType].map(|owner| Self { name, owner, is_call })
    }

    /// Whether this mention may mean an item of its name that belongs to `owner`.
    fn may_mean(&self, owner: Option<&str>) -> bool {
        match self.owner {
            Qualifier::NoType => owner.is_none(),
            Qualifier::AnyType => owner.is_some(),
            Qualifier::Type(written) => owner == Some(written),
        }
    }
}

/// The uses of all constants and `const fn`s. These facts stay the same while the plan changes.
#[derive(Clone)]
pub struct Uses<'a> {
    pub(super) catalog: &'a Catalog,
    /// The constants and `const fn`s of each name, each with the type that it belongs to.
    pub(super) definitions: HashMap<&'a str, Vec<(ScopeIndex, Option<&'a str>)>>,
    /// For each constant and `const fn`, the names that it would evaluate at compile time, each with its token.
    evaluated: BTreeMap<ScopeIndex, Vec<(usize, Mention<'a>)>>,
    /// The mentions that cannot become calls, such as those in a pattern or in an array's length.
    pub(super) fixed: HashSet<Mention<'a>>,
    /// The names in text that is not rewritten: doctests, format strings, and arguments that a macro may quote.
    /// A constant that is named there must stay one. A `const fn` need not, because its calls need no rewriting.
    pub(super) quoted: HashSet<&'a str>,
    /// The constants and `const fn`s that hold a `while` or a `loop`.
    looping: HashSet<ScopeIndex>,
    /// The constants and `const fn`s that hold `unsafe`.
    with_unsafe: HashSet<ScopeIndex>,
    /// The `const fn`s that call themselves, directly or through others, and the statics that refer to themselves.
    recursive: HashSet<ScopeIndex>,
    /// The constants and `const fn`s that may differ between a crate's unit tests and its ordinary build.
    differing_in_tests: HashSet<ScopeIndex>,
    /// The source sets a level for rustc's lint against constants that take long to evaluate.
    pub(super) may_allow_long_evaluation: bool,
    /// The tests that have constants of their own, each with all the names that those constants mention.
    pub in_tests: Vec<(TestConstants, Vec<Mention<'a>>)>,
}

impl<'a> Uses<'a> {
    pub fn new(sources: &'a Sources, catalog: &'a Catalog) -> Self {
        let mut uses = Self {
            catalog,
            definitions: HashMap::new(),
            evaluated: BTreeMap::new(),
            fixed: HashSet::new(),
            quoted: HashSet::new(),
            looping: HashSet::new(),
            with_unsafe: HashSet::new(),
            recursive: HashSet::new(),
            differing_in_tests: HashSet::new(),
            may_allow_long_evaluation: sources.iter().any(|(_, file)| file.code.text().contains(LONG_EVALUATION_LINT)),
            in_tests: Vec::new(),
        };
        // The `const` or `static` keyword of each item that weaving may rewrite.
        let mut rewritable: HashSet<(FileId, usize)> = HashSet::new();
        for (index, scope) in catalog.each_scope() {
            let code = &sources[scope.file].code;
            // The scope of a `macro_rules!` is passed over, because the items in it have scopes of their own.
            if !scope.in_macro_rules || !scope.name.ends_with('!') {
                let arguments = quoting_macros(code, scope.span).into_iter().flat_map(|span| code.idents(span));
                uses.quoted.extend(arguments.map(|(_, name)| name));
            }
            if let Some(keyword) = uses.define(code, index) {
                rewritable.insert((scope.file, keyword));
            }
        }
        if uses.definitions.is_empty() {
            return uses;
        }
        uses.recursive = uses.evaluated.keys().copied().filter(|&scope| uses.is_recursive(sources, scope)).collect();
        let in_macros: HashSet<&str> = sources.iter().flat_map(|(_, file)| words_in_macros(&file.code)).collect();
        // If a benchmark is compiled after all, the compiler's errors show what it needs.
        for (id, file) in sources.iter().filter(|(_, file)| !file.is_only_in_benchmarks) {
            let code = &file.code;
            let doctests = doctests::in_rust(code);
            let mut tests = TestConstants::find(id, code, file.role, &doctests);
            // A macro can name a constant of the test that calls it, and that use would not be rewritten.
            tests.retain(|test| !test.names(code.text()).any(|name| in_macros.contains(name)));
            let is_test_constant =
                |span: Span| tests.iter().flat_map(|test| &test.items).any(|item| item.overlaps(span));

            for place in fixed_places(code, |at| rewritable.contains(&(id, at)) || is_test_constant(code.span(at))) {
                uses.note_fixed(code, place);
            }
            uses.note_quoted(code);
            uses.note_left_out_of_tests(code);
            for doctest in &doctests {
                uses.note_doctest(doctest, is_test_constant);
            }
            for test in tests {
                uses.note_test(code, test);
            }
        }
        for doctest in sources.included_docs.iter().flat_map(|text| doctests::in_markdown(text)) {
            uses.note_doctest(&doctest, |_| false);
        }
        uses
    }

    /// Records a scope if it is a constant or a `const fn`. Returns the token of its `const` or `static` keyword.
    fn define(&mut self, code: &'a Code, index: ScopeIndex) -> Option<usize> {
        let catalog = self.catalog;
        let scope = &catalog[index];
        let (name, owner, body, keyword) = match &scope.kind {
            ScopeKind::Function(Function { ident, owner, body, const_keyword: Some(keyword), .. }) => {
                (ident.as_str(), owner, *body, code.index_at(keyword.start))
            }
            ScopeKind::Constant(constant) => {
                self.note_fixed(code, constant.ty);
                let keyword = code.index_at(constant.ident.start) - 1;
                (&code.text()[constant.ident], &constant.owner, constant.value, keyword)
            }
            _ => return None,
        };
        self.definitions.entry(name).or_default().push((index, owner.as_deref()));
        let inner_scopes = catalog.scopes[index.0 + 1..].iter().take_while(|later| is_within(later, scope));
        let inner_spans: Vec<Span> = inner_scopes.map(|inner| inner.span).collect();
        let own = code.idents(body).filter(|&(at, _)| !inner_spans.iter().any(|span| span.contains(code.span(at))));
        self.evaluated.insert(index, own.map(|(at, _)| (at, Mention::at(code, at))).collect());
        if code.mentions(body, "while") || code.mentions(body, "loop") {
            self.looping.insert(index);
        }
        if code.mentions(scope.span, "unsafe") {
            self.with_unsafe.insert(index);
        }
        if code.mentions(scope.span, "test") {
            self.differing_in_tests.insert(index);
        }
        Some(keyword)
    }

    /// Whether a constant or a `const fn` may use itself. A call on a field does not count, since a field seldom has its
    /// owner's type. Nor does a method's call of its namesake on another value.
    fn is_recursive(&self, sources: &Sources, start: ScopeIndex) -> bool {
        let used_by = |scope: ScopeIndex| {
            let code = &sources[self.catalog[scope].file].code;
            let is_passed_on = |at: usize, mention: Mention| {
                let is_on_other_value = code.word_before(at, 1) == "." && code.word_before(at, 2) != "self";
                let is_on_field = is_on_other_value && code.word_before(at, 3) == ".";
                is_on_field || is_on_other_value && self.meanings(mention).any(|meant| meant == scope)
            };
            let mentions = self.evaluated_in(scope).iter().filter(|&&(at, mention)| !is_passed_on(at, mention));
            mentions.flat_map(|&(_, mention)| self.meanings(mention)).collect()
        };
        reachable(used_by(start), used_by).contains(&start)
    }

    /// Records that no name in `span` can become a call.
    fn note_fixed(&mut self, code: &'a Code, span: Span) {
        self.fixed.extend(code.idents(span).map(|(at, _)| Mention::at(code, at)));
    }

    /// Records the names that a file quotes, with `stringify!` or in a format string such as `"{LIMIT}"`.
    fn note_quoted(&mut self, code: &'a Code) {
        let stringified =
            code.indexes(code.whole()).filter(|&at| code.opens_macro(at) && code.word_before(at, 2) == "stringify");
        self.quoted.extend(stringified.flat_map(|open| open..code.skip(open)).map(|at| code.word(at)));
        let literals = code.tokens().iter().filter(|token| token.kind == Kind::Literal);
        let placeholders = literals.flat_map(|token| code.text()[token.span].split('{').skip(1));
        self.quoted.extend(placeholders.filter_map(|rest| words(rest).next()));
    }

    /// Records the constants and `const fn`s that are named in an item under `#[cfg(not(test))]`, such as an import.
    fn note_left_out_of_tests(&mut self, code: &'a Code) {
        let attributes =
            code.indexes(code.whole()).filter(|&at| (code.word_before(at, 1), code.word(at)) == ("#", "["));
        let is_not_test = |&open: &usize| ["not", "test"].iter().all(|word| code.mentions(code.group_span(open), word));
        for open in attributes.filter(is_not_test) {
            let item = code.span(open).to(code.span(code.skip(code.next_of(open, &["{", ";"])) - 1));
            let named = code.idents(item).filter_map(|(_, name)| self.definitions.get(name)).flatten();
            self.differing_in_tests.extend(named.map(|&(scope, _)| scope));
        }
    }

    /// Records the names in a doctest as quoted, and those in its fixed places as fixed. `is_test_constant` tells
    /// whether a span of the file is in an item that [`TestConstants`] can turn into a function.
    fn note_doctest(&mut self, doctest: &Doctest, is_test_constant: impl Fn(Span) -> bool) {
        let text = doctest.code();
        let defined = |word: &str| self.definitions.get_key_value(word).map(|(&name, _)| name);
        self.quoted.extend(words(&text).filter_map(defined));
        let Some(code) = doctest.tokens() else { return };
        let is_rewritable =
            |at: usize| doctest.is_in_line_comments && is_test_constant(code.span(at).moved(doctest.span.start));
        for place in fixed_places(&code, is_rewritable) {
            let place = &code.text()[place];
            self.fixed.extend(words(place).filter_map(defined).flat_map(|name| Mention::of_word(name, place)));
        }
    }

    fn note_test(&mut self, code: &'a Code, test: TestConstants) {
        let mut mentions = Vec::new();
        for &item in &test.items {
            if test.is_doctest {
                let text = &code.text()[item];
                mentions.extend(words(text).flat_map(|word| Mention::of_word(word, text)));
            } else {
                mentions.extend(code.idents(item).map(|(at, _)| Mention::at(code, at)));
            }
        }
        self.in_tests.push((test, mentions));
    }

    /// The constants and `const fn`s that a mention may stand for.
    pub fn meanings(&self, mention: Mention) -> impl Iterator<Item = ScopeIndex> {
        let candidates = self.definitions.get(mention.name).into_iter().flatten();
        let named = candidates.filter(move |(_, owner)| mention.may_mean(*owner)).map(|&(scope, _)| scope);
        named.filter(move |&scope| mention.is_call || matches!(self.catalog[scope].kind, ScopeKind::Constant(_)))
    }

    /// Whether some constant or `const fn` has this name.
    pub fn is_defined(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    /// The names that a constant or a `const fn` would evaluate at compile time, each with its token.
    pub fn evaluated_in(&self, scope: ScopeIndex) -> &[(usize, Mention<'a>)] {
        self.evaluated.get(&scope).map_or(&[], Vec::as_slice)
    }

    /// The constants and `const fn`s that `scope` uses directly.
    pub(super) fn used_by(&self, scope: ScopeIndex) -> impl Iterator<Item = ScopeIndex> {
        self.evaluated_in(scope).iter().flat_map(|&(_, mention)| self.meanings(mention))
    }

    /// Whether evaluating a constant may run a loop. A mutant could make the loop endless, and with it the whole build.
    pub fn may_hang(&self, scope: ScopeIndex) -> bool {
        self.leads_to(vec![scope], &self.looping)
    }

    /// Whether evaluating these constants and `const fn`s may run `unsafe` code.
    pub(super) fn may_run_unsafe(&self, scopes: &[ScopeIndex]) -> bool {
        self.leads_to(scopes.to_vec(), &self.with_unsafe)
    }

    /// Whether evaluating a constant may recurse. Rustc allows far less depth than a running program has.
    pub(super) fn may_recurse(&self, scope: ScopeIndex) -> bool {
        self.leads_to(vec![scope], &self.recursive)
    }

    /// Whether a constant may have another value in its crate's unit tests than in the crate's ordinary build.
    pub(super) fn may_differ_in_tests(&self, scope: ScopeIndex) -> bool {
        self.leads_to(vec![scope], &self.differing_in_tests)
    }

    fn leads_to(&self, scopes: Vec<ScopeIndex>, targets: &HashSet<ScopeIndex>) -> bool {
        !targets.is_empty() && !self.all_used_by(scopes).is_disjoint(targets)
    }

    /// These constants and `const fn`s, and all that they use, directly or through others.
    pub(super) fn all_used_by(&self, scopes: Vec<ScopeIndex>) -> HashSet<ScopeIndex> {
        reachable(scopes, |scope| self.used_by(scope).collect())
    }
}

/// The words in the file's `macro_rules!` definitions.
fn words_in_macros(code: &Code) -> impl Iterator<Item = &str> {
    let definitions = code.idents(code.whole()).filter(|&(_, word)| word == "macro_rules");
    definitions.flat_map(|(at, _)| words(&code.text()[code.span(at).to(code.group_span(at + 3))]))
}

fn is_within(inner: &Scope, outer: &Scope) -> bool {
    inner.file == outer.file && outer.span.contains(inner.span)
}

/// The items of `pending`, and all that can be reached from them by steps of `next`.
pub(super) fn reachable<T: Copy + Eq + std::hash::Hash>(mut pending: Vec<T>, next: impl Fn(T) -> Vec<T>) -> HashSet<T> {
    let mut found = HashSet::new();
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}
