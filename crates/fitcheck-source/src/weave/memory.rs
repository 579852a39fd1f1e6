//! What one run's weaving hands on to the next: the numbers of the sites, and the repairs that the compiler called for.
//!
//! A repair is stored under a digest of its subject and of all the code that could have made it necessary. So it is
//! found again only while that code is the same, and the plan is the one that a run without memory would come to.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::plan::Weaving;
use super::sites::Numbers;
use super::{OwnBuildReason, Plan, Route};
use crate::digest::Digest;
use crate::mutate::{Constant, ConstantItem, Function, MutantIndex, ScopeIndex, ScopeKind, Switch};
use crate::outline::Body;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WeavingMemory {
    pub(super) numbers: Numbers,
    repairs: HashMap<Digest, Repair>,
    /// The names that stay `const`, each with the digest of the code that uses it, and the compiler's message.
    kept_const: HashMap<String, (Digest, String)>,
}

/// The texts are the compiler's messages.
#[derive(Clone, Serialize, Deserialize)]
enum Repair {
    Invalid(String),
    Widened(String),
    SwitchRejected(String),
    SameValue,
    ValueDiffersBetweenCrates,
    ScopeRejected(Weaving, String),
    LeftToCompiler,
    TestKeptConst,
}

impl WeavingMemory {
    pub fn has_repairs(&self) -> bool {
        !self.repairs.is_empty() || !self.kept_const.is_empty()
    }

    /// For when something other than the source has changed, such as a dependency.
    pub fn forget_repairs(&mut self) {
        self.repairs.clear();
        self.kept_const.clear();
    }
}

/// Works out the digests under which repairs are stored.
struct Keys<'a> {
    plan: &'a Plan<'a>,
    /// The digest of the outlines of all files.
    outline: Digest,
    /// The digest of all bodies.
    all_bodies: Digest,
    /// The digest of the bodies that call one of the workspace's macros.
    macro_callers: Digest,
    /// The digest of the bodies of all `const fn`s. Any constant's value may depend on them.
    const_bodies: Digest,
}

impl<'a> Keys<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let outline = &plan.catalog.outline;
        let parts: Vec<_> = outline.files.iter().map(|file| (file.product.digest, file.tests.digest)).collect();
        Self {
            plan,
            outline: Digest::of(parts),
            all_bodies: digest_of_bodies(plan, |_| true),
            macro_callers: digest_of_bodies(plan, |body| mentions_any(plan, body, outline.macros.names())),
            const_bodies: digest_of_bodies(plan, |body| body.is_const),
        }
    }

    /// The digest of the bodies on which an error in a scope may depend.
    fn context(&self, scope: ScopeIndex, message: &str) -> Digest {
        let catalog = self.plan.catalog;
        let scope = &catalog[scope];
        let body = catalog.outline.body_at(scope.file, scope.span).map(|body| &catalog.outline[body]);
        // Any caller can demand that a future be `Send`, and can make the compiler evaluate a generic constant.
        let depends_on_callers = match &scope.kind {
            _ if message.contains("future") || message.contains("between threads") => true,
            ScopeKind::Constant(Constant { item: Some(ConstantItem { is_generic, .. }), .. }) => *is_generic,
            ScopeKind::Function(Function { const_keyword: None, .. }) => {
                body.is_some_and(|body| body.declares_constants) && message.contains("evaluat")
            }
            ScopeKind::Function(_) => message.contains("evaluat"),
            ScopeKind::Constant(_) | ScopeKind::Fragment => !scope.in_macro_rules,
        };
        if depends_on_callers {
            return self.all_bodies;
        }
        let may_be_evaluated = !matches!(scope.kind, ScopeKind::Function(Function { const_keyword: None, .. }));
        Digest::of((
            body.map(|body| body.digest),
            scope.in_macro_rules.then_some(self.macro_callers),
            may_be_evaluated.then_some(self.const_bodies),
        ))
    }

    fn of_mutant(&self, mutant: MutantIndex) -> Digest {
        Digest::of((self.outline, &self.plan.catalog[mutant].id))
    }

    fn of_scope(&self, scope: ScopeIndex) -> Digest {
        let scope = &self.plan.catalog[scope];
        let file = &self.plan.sources[scope.file];
        Digest::of((self.outline, &file.path, &scope.name, &file.code.text()[scope.span]))
    }

    fn of_test(&self, test: usize) -> Digest {
        let test = &self.plan.uses.in_tests[test].0;
        let file = &self.plan.sources[test.file];
        Digest::of((self.outline, &file.path, &file.code.text()[test.span]))
    }

    fn of_users(&self, name: &str) -> Digest {
        let names = self.plan.catalog.outline.macros.with_users(vec![name]);
        Digest::of((self.outline, digest_of_bodies(self.plan, |body| mentions_any(self.plan, body, &names))))
    }

    /// The repair of a subject in a scope, if it was made for code that is still the same.
    fn find<'m>(&self, memory: &'m WeavingMemory, subject: Digest, scope: ScopeIndex) -> Option<&'m Repair> {
        let contexts = [self.context(scope, ""), self.all_bodies];
        contexts.iter().find_map(|context| memory.repairs.get(&Digest::of((subject, context))))
    }

    fn for_storing(&self, subject: Digest, scope: ScopeIndex, repair: &Repair) -> Digest {
        let message = match repair {
            Repair::Invalid(message)
            | Repair::Widened(message)
            | Repair::SwitchRejected(message)
            | Repair::ScopeRejected(_, message) => message,
            _ => "",
        };
        Digest::of((subject, self.context(scope, message)))
    }
}

fn digest_of_bodies(plan: &Plan, is_meant: impl Fn(&Body) -> bool) -> Digest {
    let bodies = plan.catalog.outline.bodies.iter().filter(|body| is_meant(body));
    Digest::of(bodies.map(|body| body.digest).collect::<Vec<_>>())
}

fn mentions_any(plan: &Plan, body: &Body, names: &HashSet<String>) -> bool {
    !names.is_empty() && plan.sources[body.file].code.idents(body.span).any(|(_, word)| names.contains(word))
}

impl Plan<'_> {
    /// What the next run can take over. `earlier` still tells about the mutants that this plan does not want.
    pub fn memory(&self, earlier: &WeavingMemory) -> WeavingMemory {
        let keys = Keys::new(self);
        let mut repairs = HashMap::new();
        for (index, mutant) in self.catalog.each_mutant() {
            let repair = match self.route(index) {
                Route::Unused => keys.find(earlier, keys.of_mutant(index), mutant.scope).cloned(),
                Route::Invalid(message) => Some(Repair::Invalid(message.clone())),
                Route::SameValue => Some(Repair::SameValue),
                Route::OwnBuild(OwnBuildReason::SwitchRejected(message)) => {
                    Some(Repair::SwitchRejected(message.clone()))
                }
                Route::OwnBuild(OwnBuildReason::ValueDiffersBetweenCrates) => Some(Repair::ValueDiffersBetweenCrates),
                Route::Switched(_) | Route::OwnBuild(_) => self.widened.get(&index).cloned().map(Repair::Widened),
            };
            if let Some(repair) = repair {
                repairs.insert(keys.for_storing(keys.of_mutant(index), mutant.scope, &repair), repair);
            }
        }
        for (scope, _) in self.catalog.each_scope() {
            let repair = match self.unwoven_reasons.get(&scope) {
                Some(OwnBuildReason::ScopeRejected(message)) => {
                    Repair::ScopeRejected(self.weaving[scope.0], message.clone())
                }
                _ if self.left_to_compiler.contains(&scope) => Repair::LeftToCompiler,
                _ => continue,
            };
            repairs.insert(keys.for_storing(keys.of_scope(scope), scope, &repair), repair);
        }
        repairs.extend(self.tests_kept_const.iter().map(|&test| (keys.of_test(test), Repair::TestKeptConst)));
        let kept_const =
            self.kept_const.iter().map(|(name, message)| (name.clone(), (keys.of_users(name), message.clone())));
        WeavingMemory { numbers: self.sites.numbers().clone(), repairs, kept_const: kept_const.collect() }
    }

    /// Makes those repairs of an earlier run that still apply. The caller must settle the plan.
    pub(super) fn repeat_repairs(&mut self, memory: &WeavingMemory) {
        if !memory.has_repairs() {
            return;
        }
        let keys = Keys::new(self);
        let wanted = self.catalog.each_mutant().filter(|&(index, _)| *self.route(index) != Route::Unused);
        let of_mutants: Vec<_> = wanted
            .filter_map(|(index, mutant)| Some((index, keys.find(memory, keys.of_mutant(index), mutant.scope)?)))
            .collect();
        let scopes = self.catalog.each_scope();
        let of_scopes: Vec<_> =
            scopes.filter_map(|(scope, _)| Some((scope, keys.find(memory, keys.of_scope(scope), scope)?))).collect();
        let tests =
            (0..self.uses.in_tests.len()).filter(|&test| memory.repairs.contains_key(&keys.of_test(test))).collect();
        let names = memory.kept_const.iter().filter(|(name, (users, _))| keys.of_users(name) == *users);
        self.kept_const = names.map(|(name, (_, message))| (name.clone(), message.clone())).collect();
        self.tests_kept_const = tests;

        for (mutant, repair) in &of_mutants {
            self.repeat_for_mutant(*mutant, (*repair).clone());
        }
        for &(scope, repair) in &of_scopes {
            if let Repair::ScopeRejected(weaving, message) = repair {
                self.weave_less(scope, *weaving, OwnBuildReason::ScopeRejected(message.clone()));
            } else {
                self.left_to_compiler.insert(scope);
            }
        }
        let count = of_mutants.len() + of_scopes.len() + self.kept_const.len() + self.tests_kept_const.len();
        self.fallbacks
            .push(format!("Of the fallbacks that the compiler called for in the last run, {count} still apply"));
    }

    fn repeat_for_mutant(&mut self, mutant: MutantIndex, repair: Repair) {
        if matches!(repair, Repair::SameValue | Repair::ValueDiffersBetweenCrates) {
            self.compared.insert(mutant);
        }
        self.routes[mutant.0] = match repair {
            Repair::Invalid(message) => Route::Invalid(message),
            Repair::Widened(message) => {
                self.widened.insert(mutant, message);
                Route::Switched(Switch::Function)
            }
            Repair::SwitchRejected(message) => Route::OwnBuild(OwnBuildReason::SwitchRejected(message)),
            Repair::SameValue => Route::SameValue,
            Repair::ValueDiffersBetweenCrates => Route::OwnBuild(OwnBuildReason::ValueDiffersBetweenCrates),
            Repair::ScopeRejected(..) | Repair::LeftToCompiler | Repair::TestKeptConst => return,
        };
    }
}
