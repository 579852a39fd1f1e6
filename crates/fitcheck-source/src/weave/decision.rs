//! Decides which constants and `const fn`s stay `const`, and which become ordinary functions that can hold switches.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::compile_time::{Uses, reachable};
use super::{ConstCause, KeptConst};
use crate::mutate::{MutantIndex, ScopeIndex, ScopeKind};

/// What one plan does with the constants and `const fn`s.
#[derive(Clone, Default)]
pub struct Decision<'a> {
    /// The constants and `const fn`s that stay as they are, each with the reason.
    pub stays_const: HashMap<ScopeIndex, KeptConst>,
    /// The names of the constants that become functions, each with the mutants that change its value.
    pub variants: BTreeMap<&'a str, BTreeSet<MutantIndex>>,
    /// The tests whose constants are deferred, that is, evaluated at run time. Each is an index into [`Uses::in_tests`].
    pub deferred: Vec<usize>,
}

/// What a plan has ruled out so far.
pub struct RuledOut<'p> {
    /// The names that the compiler rejected as ordinary functions, each with its message.
    pub rejected: &'p HashMap<String, String>,
    pub is_unwoven: &'p dyn Fn(ScopeIndex) -> bool,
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
        let mut roots = decider.must_stay_const();
        let mut deferred = Vec::new();
        for (index, (_, mentions)) in uses.in_tests.iter().enumerate() {
            let used: Vec<ScopeIndex> = mentions.iter().flat_map(|&mention| uses.meanings(mention)).collect();
            // Only the compiler's evaluation would notice if a mutant caused undefined behaviour.
            let is_unsafe = mentions.iter().any(|mention| mention.name == "unsafe") || uses.may_run_unsafe(&used);
            if used.is_empty() || is_unsafe || (ruled_out.is_test_kept)(index) {
                roots.extend(used.into_iter().map(|scope| (ConstCause::UsedByTestConstant, scope)));
            } else {
                deferred.push(index);
            }
        }
        let stays_const = decider.spread(roots);
        let switchable = switched.iter().filter(|&&mutant| !stays_const.contains_key(&uses.catalog[mutant].scope));
        let variants = decider.variants(switchable.copied());
        Self { stays_const, variants, deferred }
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

    /// The constants and `const fn`s that must stay `const` for a cause of their own.
    fn must_stay_const(&self) -> BTreeSet<(ConstCause, ScopeIndex)> {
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
            } else if uses.may_hang(scope) {
                roots.insert((ConstCause::MayHang, scope));
            }
            // Even a switched constant is evaluated at compile time, under a hidden name.
            let called = uses.used_by(scope).filter(|&used| !self.is_constant(used));
            roots.extend(called.map(|function| (ConstCause::CalledByConstant, function)));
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
        let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
        for (&scope, &name) in self.name_of.iter().filter(|&(&scope, _)| self.is_constant(scope)) {
            for used in self.uses.used_by(scope) {
                users.entry(self.name_of[&used]).or_default().push(name);
            }
        }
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
