//! Which constants and `const fn`s the compiler itself needs the values of.
//!
//! The rest can be turned into ordinary functions, and so be switched. This goes by names alone.
//! That is safe, because a use that it misses no longer compiles, and the plan is then repaired.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::fixed_places::{fixed_places, quoting_macros};
use super::test_constants::TestConstants;
use super::{ConstCause, KeptConst};
use crate::mutate::{Catalog, Function, MutantIndex, Scope, ScopeIndex, ScopeKind, is_float, is_integer};
use crate::sources::{FileId, Sources};
use crate::syntax::{Code, Kind, Span, words};

/// One occurrence of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mention<'a> {
    pub name: &'a str,
    /// The type before `::`. `Self` and a method's receiver may be any type, and stand as `""`.
    owner: Option<&'a str>,
}

impl<'a> Mention<'a> {
    pub fn of(name: &'a str, owner: Option<&'a str>) -> Self {
        Self { name, owner }
    }

    pub fn at(code: &'a Code, at: usize) -> Self {
        let is_method = code.word_before(at, 1) == "." && code.word_before(at, 2) != ".";
        let is_type =
            |name: &str| name.starts_with(char::is_uppercase) || is_integer(name) || is_float(name) || name == "char";
        let owner = match code.qualifier(at) {
            Some(">") if code.word_before(at, 4) == "]" => Some("slice"),
            Some("Self" | ">") => Some(""),
            qualifier => qualifier.filter(|name| is_type(name)).or(is_method.then_some("")),
        };
        Self { name: code.word(at), owner }
    }

    /// All that the words might be.
    fn in_text(text: &'a str) -> impl Iterator<Item = Self> {
        words(text).flat_map(|name| [None, Some("")].map(|owner| Self { name, owner }))
    }

    fn may_mean(&self, owner: Option<&str>) -> bool {
        match (self.owner, owner) {
            (Some(written), Some(actual)) => written.is_empty() || written == actual,
            (written, actual) => written == actual,
        }
    }
}

/// The facts, which stay the same while the plan changes.
#[derive(Clone)]
pub struct Uses<'a> {
    catalog: &'a Catalog,
    /// Constants and `const fn`s by name, each with its owner.
    definitions: HashMap<&'a str, Vec<(ScopeIndex, Option<&'a str>)>>,
    /// The tokens that each of those would evaluate at compile time.
    evaluated: BTreeMap<ScopeIndex, Vec<(usize, Mention<'a>)>>,
    /// Needed at compile time, or by name, in code that we do not rewrite.
    fixed: HashSet<Mention<'a>>,
    /// Doctests, format strings and what a macro may quote cannot be rewritten, though they may call any function.
    quoted: HashSet<&'a str>,
    looping: HashSet<ScopeIndex>,
    /// Only the compiler's evaluation would notice undefined behaviour in these.
    with_unsafe: HashSet<ScopeIndex>,
    /// Each with all that its items mention.
    pub in_tests: Vec<(TestConstants, Vec<Mention<'a>>)>,
}

/// What follows for one plan.
#[derive(Clone, Default)]
pub struct Decision<'a> {
    pub stays_const: HashMap<ScopeIndex, KeptConst>,
    /// The constants that become functions, each with the mutants that change its value.
    pub variants: BTreeMap<&'a str, BTreeSet<MutantIndex>>,
    /// The tests whose constants are evaluated at run time, by their places in [`Uses::in_tests`].
    pub deferred: Vec<usize>,
}

/// What a plan has ruled out so far.
pub struct Limits<'p> {
    /// The names that the compiler rejected as ordinary functions, each with its message.
    pub rejected: &'p HashMap<String, String>,
    pub is_unwoven: &'p dyn Fn(ScopeIndex) -> bool,
    /// Whether the constants of a test must stay `const`. It takes an index into [`Uses::in_tests`].
    pub is_test_kept: &'p dyn Fn(usize) -> bool,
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
            in_tests: Vec::new(),
        };
        let mut ours: HashSet<(FileId, usize)> = HashSet::new();
        for (index, scope) in catalog.each_scope() {
            let code = &sources[scope.file].code;
            // The scope of a `macro_rules!` also holds items, which have scopes of their own.
            if !scope.in_macro_rules || !scope.name.ends_with('!') {
                let arguments = quoting_macros(code, scope.span).into_iter().flat_map(|span| code.idents(span));
                uses.quoted.extend(arguments.map(|(_, name)| name));
            }
            let (name, owner, body, keyword) = match &scope.kind {
                ScopeKind::Function(Function { ident, owner, body, const_keyword: Some(keyword), .. }) => {
                    (ident.as_str(), owner, *body, code.index_at(keyword.start))
                }
                ScopeKind::Constant(constant) => {
                    uses.fix(code, constant.ty);
                    (
                        &code.text()[constant.ident],
                        &constant.owner,
                        constant.value,
                        code.index_at(constant.ident.start) - 1,
                    )
                }
                _ => continue,
            };
            ours.insert((scope.file, keyword));
            uses.definitions.entry(name).or_default().push((index, owner.as_deref()));
            let inner: Vec<Span> =
                catalog.scopes[index.0 + 1..].iter().take_while(|it| is_within(it, scope)).map(|it| it.span).collect();
            let own = code.idents(body).filter(|&(at, _)| !inner.iter().any(|span| span.contains(code.span(at))));
            uses.evaluated.insert(index, own.map(|(at, _)| (at, Mention::at(code, at))).collect());
            uses.looping.extend((code.mentions(body, "while") || code.mentions(body, "loop")).then_some(index));
            uses.with_unsafe.extend(code.mentions(scope.span, "unsafe").then_some(index));
        }
        if !uses.definitions.is_empty() {
            // A macro can name the constant of the test that calls it.
            let in_macros: HashSet<&str> = sources.iter().flat_map(|(_, file)| words_in_macros(&file.code)).collect();
            for (id, file) in sources.iter() {
                let mut in_tests =
                    if file.runs_at_build_time { Vec::new() } else { TestConstants::find(id, &file.code) };
                in_tests.retain(|test| !test.names(file.code.text()).any(|name| in_macros.contains(name)));
                uses.scan(&file.code, in_tests, |at| ours.contains(&(id, at)));
            }
            sources.included_docs.iter().for_each(|text| uses.scan_docs(text.lines().map(|line| (line, false))));
        }
        uses
    }

    fn fix(&mut self, code: &'a Code, span: Span) {
        self.fixed.extend(code.idents(span).map(|(at, _)| Mention::at(code, at)));
    }

    fn scan(&mut self, code: &'a Code, in_tests: Vec<TestConstants>, is_ours: impl Fn(usize) -> bool) {
        let is_tests = |span: Span| in_tests.iter().flat_map(|test| &test.items).any(|item| item.overlaps(span));
        fixed_places(code, |at| is_ours(at) || is_tests(code.span(at)))
            .into_iter()
            .for_each(|place| self.fix(code, place));
        let stringified =
            code.indexes(code.whole()).filter(|&at| code.opens_macro(at) && code.word_before(at, 2) == "stringify");
        self.quoted.extend(stringified.flat_map(|open| open..code.skip(open)).map(|at| code.word(at)));
        let literals = code.tokens().iter().filter(|token| token.kind == Kind::Literal);
        let placeholders = literals.flat_map(|token| code.text()[token.span].split('{').skip(1));
        self.quoted.extend(placeholders.filter_map(|rest| words(rest).next()));
        let docs = code.tokens().iter().filter(|token| token.kind == Kind::DocComment);
        self.scan_docs(
            docs.flat_map(|token| code.text()[token.span][3..].lines().map(|line| (line, is_tests(token.span)))),
        );
        for test in in_tests {
            let mentions = |&item: &Span| match test.is_doctest {
                true => Mention::in_text(&code.text()[item]).collect(),
                false => code.idents(item).map(|(at, _)| Mention::at(code, at)).collect::<Vec<_>>(),
            };
            let mentions = test.items.iter().flat_map(mentions).collect();
            self.in_tests.push((test, mentions));
        }
    }

    /// Each line comes with whether it is part of a doctest's own constant.
    fn scan_docs(&mut self, lines: impl Iterator<Item = (&'a str, bool)>) {
        let mut in_code = false;
        for (line, is_tests) in lines {
            in_code ^= line.trim_start().starts_with("```");
            if in_code {
                self.quoted.extend(words(line));
                if !is_tests && (words(line).any(|word| word == "const") || line.contains(" static ")) {
                    self.fixed.extend(Mention::in_text(line));
                }
            }
        }
    }

    /// The constants and `const fn`s that a mention may stand for.
    pub fn meanings(&self, mention: Mention) -> impl Iterator<Item = ScopeIndex> {
        let candidates = self.definitions.get(mention.name).into_iter().flatten();
        candidates.filter(move |(_, owner)| mention.may_mean(*owner)).map(|&(scope, _)| scope)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    pub fn evaluated_in(&self, scope: ScopeIndex) -> &[(usize, Mention<'a>)] {
        self.evaluated.get(&scope).map_or(&[], Vec::as_slice)
    }

    fn used_by(&self, scope: ScopeIndex) -> impl Iterator<Item = ScopeIndex> {
        self.evaluated_in(scope).iter().flat_map(|&(_, mention)| self.meanings(mention))
    }

    fn is_constant(&self, scope: ScopeIndex) -> bool {
        matches!(self.catalog[scope].kind, ScopeKind::Constant(_))
    }

    /// A mutated argument could make the evaluation endless, and with it the whole build.
    pub fn may_hang(&self, scope: ScopeIndex) -> bool {
        closure(vec![scope], |it| self.used_by(it).collect()).iter().any(|it| self.looping.contains(it))
    }

    /// Decides what stays `const` and what becomes a function. `switched` are the mutants in constants.
    pub fn decide(&self, limits: &Limits, switched: &[MutantIndex]) -> Decision<'a> {
        let name_of: HashMap<ScopeIndex, &'a str> =
            self.definitions.iter().flat_map(|(&name, all)| all.iter().map(move |&(scope, _)| (scope, name))).collect();
        let mut roots = self.must_stay_const(limits);
        let mut deferred = Vec::new();
        for (index, (_, mentions)) in self.in_tests.iter().enumerate() {
            let used: Vec<ScopeIndex> = mentions.iter().flat_map(|&mention| self.meanings(mention)).collect();
            let is_unsafe = mentions.iter().any(|mention| mention.name == "unsafe")
                || !closure(used.clone(), |it| self.used_by(it).collect()).is_disjoint(&self.with_unsafe);
            if used.is_empty() || is_unsafe || (limits.is_test_kept)(index) {
                roots.extend(used.into_iter().map(|scope| (ConstCause::UsedByTestConstant, scope)));
            } else {
                deferred.push(index);
            }
        }
        let stays_const = self.spread_const(roots, &name_of, limits);

        let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
        for (&scope, &name) in name_of.iter().filter(|&(&scope, _)| self.is_constant(scope)) {
            self.used_by(scope).for_each(|used| users.entry(name_of[&used]).or_default().push(name));
        }
        let mut variants: BTreeMap<&str, BTreeSet<MutantIndex>> = BTreeMap::new();
        for &mutant in switched.iter().filter(|&&mutant| !stays_const.contains_key(&self.catalog[mutant].scope)) {
            for name in
                closure(vec![name_of[&self.catalog[mutant].scope]], |name| users.get(name).cloned().unwrap_or_default())
            {
                variants.entry(name).or_default().insert(mutant);
            }
        }
        Decision { stays_const, variants, deferred }
    }

    /// The constants and `const fn`s that must stay `const` for a cause of their own.
    fn must_stay_const(&self, limits: &Limits) -> BTreeSet<(ConstCause, ScopeIndex)> {
        let needed = self.fixed.iter().flat_map(|&mention| self.meanings(mention));
        let mut roots: BTreeSet<_> = needed.map(|scope| (ConstCause::NeededByCompiler, scope)).collect();
        for (&name, definitions) in &self.definitions {
            for &(scope, _) in definitions {
                if limits.rejected.contains_key(name) {
                    roots.insert((ConstCause::Rejected, scope));
                }
                if (limits.is_unwoven)(scope) {
                    roots.insert((ConstCause::Unwoven, scope));
                }
                let ScopeKind::Constant(constant) = &self.catalog[scope].kind else { continue };
                if constant.item.is_none() {
                    roots.insert((ConstCause::Irreplaceable, scope));
                } else if self.quoted.contains(name) {
                    roots.insert((ConstCause::Quoted, scope));
                } else if self.may_hang(scope) {
                    roots.insert((ConstCause::MayHang, scope));
                }
                // A switched constant is still evaluated at compile time, under a hidden name.
                let called = self.used_by(scope).filter(|&used| !self.is_constant(used));
                roots.extend(called.map(|function| (ConstCause::CalledByConstant, function)));
            }
        }
        roots
    }

    /// All that must stay `const`: the `roots`, what they use, and the constants that share a name with any of those.
    fn spread_const(
        &self,
        roots: BTreeSet<(ConstCause, ScopeIndex)>,
        name_of: &HashMap<ScopeIndex, &'a str>,
        limits: &Limits,
    ) -> HashMap<ScopeIndex, KeptConst> {
        let mut kept = HashMap::new();
        // Each entry has a cause, the scope that it applies to, and any scope from which the cause has spread.
        let mut pending: VecDeque<_> = roots.into_iter().map(|(cause, scope)| (cause, scope, None)).collect();
        while let Some((cause, scope, origin)) = pending.pop_front() {
            if kept.contains_key(&scope) {
                continue;
            }
            let name = &self.catalog[scope].name;
            let detail = match (cause, origin.map(|origin: ScopeIndex| &self.catalog[origin].name)) {
                (ConstCause::Rejected, _) => format!("`{name}`: {}", limits.rejected[name_of[&scope]]),
                (ConstCause::UsedByConst, Some(user)) => format!("`{name}`, used by `{user}`"),
                (ConstCause::Namesake, Some(namesake)) => format!("`{name}`, like `{namesake}`"),
                _ => format!("`{name}`"),
            };
            kept.insert(scope, KeptConst { cause, detail });
            pending.extend(self.used_by(scope).map(|used| (ConstCause::UsedByConst, used, Some(scope))));
            if self.is_constant(scope) {
                let namesakes = &self.definitions[name_of[&scope]];
                pending.extend(namesakes.iter().map(|&(other, _)| (ConstCause::Namesake, other, Some(scope))));
            }
        }
        kept
    }
}

fn words_in_macros(code: &Code) -> impl Iterator<Item = &str> {
    let definitions = code.idents(code.whole()).filter(|&(_, word)| word == "macro_rules");
    definitions.flat_map(|(at, _)| words(&code.text()[code.span(at).to(code.span(code.skip(at + 3) - 1))]))
}

fn is_within(inner: &Scope, outer: &Scope) -> bool {
    inner.file == outer.file && outer.span.contains(inner.span)
}

/// All that can be reached from `pending`.
fn closure<T: Copy + Eq + std::hash::Hash>(mut pending: Vec<T>, next: impl Fn(T) -> Vec<T>) -> HashSet<T> {
    let mut found = HashSet::new();
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}
