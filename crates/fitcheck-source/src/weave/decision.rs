//! Decides which constants and `const fn`s stay `const`, and which become ordinary functions that can hold switches.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::compile_time::{Uses, reachable};
use super::{ConstCause, KeptConst};
use crate::mutate::{MutantIndex, ScopeIndex, ScopeKind};

/// What one plan does with the constants and `const fn`s.
#[derive(Clone, Default)]
pub struct Decision<'a> {
    /// The constants and `const fn`s that stay as they are, each with the reason.
    pub stays_const: HashMap<ScopeIndex, KeptConst>,
    /// The names of the constants that are computed at run time. See [`super::computed`].
    pub computed: BTreeSet<&'a str>,
    /// The computed constants, and the `const fn`s and constants that they use.
    pub used_in_computing: HashSet<ScopeIndex>,
    /// The names of the constants that become functions which choose among values from the compiler. Each name comes with
    /// the mutants that change its value. See [`super::constants`].
    pub variants: BTreeMap<&'a str, BTreeSet<MutantIndex>>,
    /// The tests whose constants are deferred, that is, evaluated at run time. Each is an index into [`Uses::in_tests`].
    pub deferred: Vec<usize>,
}

/// What a plan has ruled out so far.
pub struct RuledOut<'p> {
    /// The names that the compiler rejected as ordinary functions, each with its message.
    pub rejected: &'p HashMap<String, String>,
    pub is_unwoven: &'p dyn Fn(ScopeIndex) -> bool,
    /// Whether a constant must be left for the compiler to evaluate.
    pub needs_compiler: &'p dyn Fn(ScopeIndex) -> bool,
    /// Whether the constants of a test must stay `const`. It takes an index into [`Uses::in_tests`].
    pub is_test_kept: &'p dyn Fn(usize) -> bool,
}

impl<'a> Decision<'a> {
    /// `switched` are the mutants in constants that the plan wants to switch.
    pub fn new(uses: &Uses<'a>, ruled_out: &RuledOut, switched: &[MutantIndex]) -> Self {
        let mut name_of = HashMap::new();
        for (&name, definitions) in &uses.definitions {
            name_of.extend(definitions.iter().map(|&(scope, _)| (scope, name)));
        }
        let decider = Decider { uses, ruled_out, name_of };
        let uncomputable = decider.uncomputable();
        let mut roots = decider.must_stay_const(&uncomputable);
        let mut deferred = Vec::new();
        for (index, (_, mentions)) in uses.in_tests.iter().enumerate() {
            let used: Vec<ScopeIndex> = mentions.iter().flat_map(|&mention| uses.meanings(mention)).collect();
            // Only the compiler's evaluation would notice if a mutant caused undefined behaviour.
            let is_unsafe = mentions.iter().any(|mention| mention.name == "unsafe") || uses.may_run_unsafe(&used);
            if used.is_empty()
                || is_unsafe
                || uses.may_allow_long_evaluation
                || used.iter().any(|&scope| uses.may_recurse(scope))
                || (ruled_out.is_test_kept)(index)
            {
                roots.extend(used.into_iter().map(|scope| (ConstCause::UsedByTestConstant, scope)));
            } else {
                deferred.push(index);
            }
        }
        let stays_const = decider.spread(roots);
        let computed = decider.computed(&stays_const, &uncomputable);
        let is_computed = |scope: &ScopeIndex| decider.is_constant(*scope) && computed.contains(decider.name_of[scope]);
        let used_in_computing = uses.all_used_by(decider.name_of.keys().copied().filter(is_computed).collect());
        let needs_variants = |&mutant: &MutantIndex| {
            let scope = uses.catalog[mutant].scope;
            !stays_const.contains_key(&scope) && !is_computed(&scope)
        };
        let mut variants = decider.variants(switched.iter().copied().filter(needs_variants));
        variants.retain(|name, _| !computed.contains(name));
        Self { stays_const, computed, used_in_computing, variants, deferred }
    }

    /// Whether the constants of this name become functions.
    pub fn is_function(&self, name: &str) -> bool {
        self.variants.contains_key(name) || self.computed.contains(name)
    }
}

struct Decider<'d, 'a> {
    uses: &'d Uses<'a>,
    ruled_out: &'d RuledOut<'d>,
    /// The bare name of each constant and `const fn`.
    name_of: HashMap<ScopeIndex, &'a str>,
}

impl<'a> Decider<'_, 'a> {
    fn is_constant(&self, scope: ScopeIndex) -> bool {
        matches!(self.uses.catalog[scope].kind, ScopeKind::Constant(_))
    }

    fn constants(&self) -> impl Iterator<Item = ScopeIndex> {
        self.name_of.keys().copied().filter(|&scope| self.is_constant(scope))
    }

    /// The constants of the same name as this one, itself included.
    fn namesakes(&self, constant: ScopeIndex) -> impl Iterator<Item = ScopeIndex> {
        let definitions = self.uses.definitions[self.name_of[&constant]].iter();
        definitions.map(|&(scope, _)| scope).filter(|&scope| self.is_constant(scope))
    }

    /// The constants whose values must come from the compiler, even if they become functions.
    fn uncomputable(&self) -> HashSet<ScopeIndex> {
        let uses = self.uses;
        let needs_compiler = |&scope: &ScopeIndex| {
            let ScopeKind::Constant(constant) = &uses.catalog[scope].kind else { return false };
            (self.ruled_out.needs_compiler)(scope)
                || uses.may_allow_long_evaluation
                || constant.item.as_ref().is_none_or(|item| item.is_generic)
                // Only the compiler's evaluation would notice if a mutant caused undefined behaviour.
                || uses.may_run_unsafe(&[scope])
                || uses.may_recurse(scope)
                // Only the form in the unit tests would be evaluated under each mutant.
                || uses.may_differ_in_tests(scope)
        };
        reachable(self.constants().filter(needs_compiler).collect(), |scope| {
            uses.used_by(scope).filter(|&used| self.is_constant(used)).chain(self.namesakes(scope)).collect()
        })
    }

    /// The names of the constants to compute at run time: those that run a loop or call a woven `const fn`, and those
    /// that use such a constant.
    fn computed(
        &self,
        stays_const: &HashMap<ScopeIndex, KeptConst>,
        uncomputable: &HashSet<ScopeIndex>,
    ) -> BTreeSet<&'a str> {
        let is_woven_function = |used: ScopeIndex| !self.is_constant(used) && !stays_const.contains_key(&used);
        let candidates =
            self.constants().filter(|scope| !stays_const.contains_key(scope) && !uncomputable.contains(scope));
        let needed =
            candidates.filter(|&scope| self.uses.used_by(scope).any(is_woven_function) || self.uses.may_hang(scope));
        let users = self.users();
        let names = needed.map(|scope| self.name_of[&scope]).collect();
        reachable(names, |name| users.get(name).cloned().unwrap_or_default()).into_iter().collect()
    }

    /// For the name of each constant, the names of the constants that use it directly.
    fn users(&self) -> HashMap<&'a str, Vec<&'a str>> {
        let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
        for scope in self.constants() {
            for used in self.uses.used_by(scope).filter(|&used| self.is_constant(used)) {
                users.entry(self.name_of[&used]).or_default().push(self.name_of[&scope]);
            }
        }
        users
    }

    /// The constants and `const fn`s that must stay `const` for a cause of their own.
    fn must_stay_const(&self, uncomputable: &HashSet<ScopeIndex>) -> BTreeSet<(ConstCause, ScopeIndex)> {
        let uses = self.uses;
        let needed = uses.fixed.iter().flat_map(|&mention| uses.meanings(mention));
        let mut roots: BTreeSet<_> = needed.map(|scope| (ConstCause::NeededByCompiler, scope)).collect();
        for (&scope, &name) in &self.name_of {
            if self.ruled_out.rejected.contains_key(name) {
                roots.insert((ConstCause::Rejected, scope));
            }
            if (self.ruled_out.is_unwoven)(scope) {
                roots.insert((ConstCause::Unwoven, scope));
            }
            let ScopeKind::Constant(constant) = &uses.catalog[scope].kind else { continue };
            if constant.item.is_none() {
                roots.insert((ConstCause::Irreplaceable, scope));
            } else if uses.quoted.contains(name) {
                roots.insert((ConstCause::Quoted, scope));
            }
            if uncomputable.contains(&scope) {
                if uses.may_hang(scope) {
                    roots.insert((ConstCause::MayHang, scope));
                }
                // Even if this constant is switched, it is evaluated at compile time, under a hidden name.
                let called = uses.used_by(scope).filter(|&used| !self.is_constant(used));
                roots.extend(called.map(|function| (ConstCause::CalledByConstant, function)));
            }
        }
        roots
    }

    /// All that must stay `const`: the `roots`, what they use, and the constants that share a name with any of those.
    fn spread(&self, roots: BTreeSet<(ConstCause, ScopeIndex)>) -> HashMap<ScopeIndex, KeptConst> {
        let catalog = self.uses.catalog;
        let mut kept = HashMap::new();
        // Each entry has a cause, the scope that it applies to, and any scope from which the cause has spread.
        let mut pending: VecDeque<_> = roots.into_iter().map(|(cause, scope)| (cause, scope, None)).collect();
        while let Some((cause, scope, origin)) = pending.pop_front() {
            if kept.contains_key(&scope) {
                continue;
            }
            let name = &catalog[scope].name;
            let detail = match (cause, origin.map(|origin: ScopeIndex| &catalog[origin].name)) {
                (ConstCause::Rejected, _) => format!("`{name}`: {}", self.ruled_out.rejected[self.name_of[&scope]]),
                (ConstCause::UsedByConst, Some(user)) => format!("`{name}`, used by `{user}`"),
                (ConstCause::Namesake, Some(namesake)) => format!("`{name}`, like `{namesake}`"),
                _ => format!("`{name}`"),
            };
            kept.insert(scope, KeptConst { cause, detail });
            pending.extend(self.uses.used_by(scope).map(|used| (ConstCause::UsedByConst, used, Some(scope))));
            if self.is_constant(scope) {
                let namesakes = &self.uses.definitions[self.name_of[&scope]];
                pending.extend(namesakes.iter().map(|&(other, _)| (ConstCause::Namesake, other, Some(scope))));
            }
        }
        kept
    }

    /// The constants whose values these mutants change, each with the mutants that do so.
    /// A mutant changes its own constant, and every constant that is computed from that one.
    fn variants(&self, mutants: impl Iterator<Item = MutantIndex>) -> BTreeMap<&'a str, BTreeSet<MutantIndex>> {
        let users = self.users();
        let mut variants: BTreeMap<&str, BTreeSet<MutantIndex>> = BTreeMap::new();
        for mutant in mutants {
            let own = self.name_of[&self.uses.catalog[mutant].scope];
            for name in reachable(vec![own], |name| users.get(name).cloned().unwrap_or_default()) {
                variants.entry(name).or_default().insert(mutant);
            }
        }
        variants
    }
}
