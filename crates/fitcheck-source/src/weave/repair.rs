//! Changes the plan so that the compiler's errors go away.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Weaving;
use super::test_constants::TestConstants;
use super::{Blame, Plan, Route, Woven};
use crate::mutate::{MutantIndex, ScopeIndex, ScopeKind, Switch};
use crate::sources::FileId;
use crate::syntax::{Span, words};

/// No such operator, no such method, a constant that overflows: no switch could have caused these.
const CERTAIN: [&str; 5] = ["E0080", "E0368", "E0369", "E0599", "E0600"];
/// Something is defined twice, which only a copy of the code can have caused.
const DUPLICATED: [&str; 4] = ["E0119", "E0201", "E0428", "E0592"];
const NOT_CONST: &str = "E0015";

#[derive(Debug, Default)]
pub struct CompileError {
    pub code: String,
    pub message: String,
    /// The primary ones first.
    pub spans: Vec<ErrorSpan>,
}

impl CompileError {
    /// The code of any other error is a number, such as `E0308`.
    pub fn lint(&self) -> Option<&str> {
        Some(self.code.as_str()).filter(|code| code.starts_with(char::is_lowercase))
    }
}

/// A place in a woven file.
#[derive(Debug)]
pub struct ErrorSpan {
    pub file: FileId,
    pub span: Span,
    pub is_primary: bool,
}

/// Errors come more than once, so each round gathers its remedies before it applies any.
#[derive(Default)]
struct Remedies {
    pin: BTreeSet<String>,
    pin_tests: BTreeSet<usize>,
    invalid: BTreeMap<MutantIndex, String>,
    same_value: BTreeSet<MutantIndex>,
    widen: BTreeSet<MutantIndex>,
    scopes: BTreeSet<ScopeIndex>,
    guests: BTreeMap<usize, String>,
}

impl Plan<'_> {
    /// Returns false if nothing that was woven can be blamed.
    pub fn repair(&mut self, woven: &Woven, errors: &[CompileError]) -> bool {
        let mut remedies = Remedies::default();
        errors.iter().for_each(|error| self.diagnose(woven, error, &mut remedies));
        let Remedies { pin, pin_tests, mut invalid, same_value, widen, mut scopes, guests } = remedies;
        let is_progress = !guests.is_empty() || !pin_tests.is_empty();
        self.pinned_tests.extend(pin_tests);
        self.rejected_items.extend(guests);
        let before = (self.routes.clone(), self.weaving.clone(), self.pinned.len());

        // A fault that the original shares is in every copy too, and says nothing about the mutant.
        invalid.retain(|&mutant, _| pin.is_empty() && !scopes.contains(&self.catalog[mutant].scope));
        self.pinned.extend(pin);
        for mutant in widen {
            scopes.remove(&self.catalog[mutant].scope);
            self.widen(mutant);
        }
        // The next round asserts the opposite, so a value counts as the same only if it is so in every crate.
        for mutant in same_value {
            self.routes[mutant.0] = if self.compared.insert(mutant) { Route::SameValue } else { Route::OwnBuild };
        }
        for (mutant, message) in invalid {
            self.routes[mutant.0] = Route::Invalid(message);
        }
        scopes.into_iter().for_each(|scope| self.retreat(scope));
        self.settle();
        is_progress || before != (self.routes.clone(), self.weaving.clone(), self.pinned.len())
    }

    /// For a doctest that does not compile. Returns false if there is nothing left to try.
    pub fn repair_doctests(&mut self) -> bool {
        self.pin_tests(|test| test.is_doctest)
    }

    /// The compiler's evaluation catches an overflow even where the program would not. Returns false if that changes nothing.
    pub fn do_without_overflow_checks(&mut self) -> bool {
        self.pin_tests(|_| true)
    }

    fn pin_tests(&mut self, is_meant: impl Fn(&TestConstants) -> bool) -> bool {
        let meant: Vec<usize> = self.deferred().filter(|(_, test)| is_meant(test)).map(|(index, _)| index).collect();
        self.pinned_tests.extend(&meant);
        self.settle();
        !meant.is_empty()
    }

    fn diagnose(&self, woven: &Woven, error: &CompileError, remedies: &mut Remedies) {
        let labels = |file| woven.files.get(&file).map_or(&[][..], |file| &file.labels);
        let enclosing = error.spans.iter().flat_map(|at| {
            let mut found: Vec<_> = labels(at.file).iter().filter(|(span, _)| span.contains(at.span)).collect();
            found.sort_by_key(|(span, _)| span.len());
            found.first().map(|(_, blame)| (blame, at.is_primary))
        });
        // The most specific kind of blame wins; among equals, the earliest span.
        let blame = enclosing.min_by_key(|(blame, _)| match blame {
            Blame::InjectedItem(_) | Blame::Mutant(_) | Blame::Comparison(_) => 0,
            Blame::Constant(_) | Blame::TestConstants(_) => 1,
            Blame::Group(_) => 2,
            Blame::Scope(_) => 3,
        });

        let in_copy = matches!(blame, Some((Blame::Mutant(_) | Blame::InjectedItem(_), _)));
        let named = words(&error.message).filter(|&name| {
            error.code == NOT_CONST && self.uses.is_defined(name) || self.decision.variants.contains_key(name)
        });
        let touched =
            error.spans.iter().flat_map(|at| labels(at.file).iter().filter(|(span, _)| span.overlaps(at.span)));
        let touched =
            touched.filter_map(|(_, blame)| if let Blame::Constant(name) = blame { Some(name.as_str()) } else { None });
        let names: Vec<&str> = named.chain(touched).filter(|&name| !in_copy && !self.pinned.contains(name)).collect();
        if !names.is_empty() {
            return remedies.pin.extend(names.into_iter().map(str::to_owned));
        }
        match blame {
            Some((&Blame::Mutant(mutant), is_primary)) => {
                let is_plain_edit = *self.route(mutant) == Route::Switched(Switch::Function)
                    && !DUPLICATED.contains(&error.code.as_str());
                if is_plain_edit || is_primary && CERTAIN.contains(&error.code.as_str()) {
                    remedies.invalid.entry(mutant).or_insert_with(|| error.message.clone());
                } else if *self.route(mutant) == Route::OwnBuild {
                    remedies.scopes.insert(self.catalog[mutant].scope);
                } else {
                    remedies.widen.insert(mutant);
                }
            }
            Some((&Blame::Comparison(mutant), _)) if error.message.contains("index out of bounds") => {
                remedies.same_value.insert(mutant);
            }
            Some((&Blame::Comparison(mutant), _)) => drop(remedies.scopes.insert(self.catalog[mutant].scope)),
            Some((&Blame::InjectedItem(guest), _)) => {
                remedies.guests.entry(guest).or_insert(error.message.clone());
            }
            Some((&Blame::TestConstants(test), _)) => drop(remedies.pin_tests.insert(test)),
            Some((Blame::Group(mutants), _)) => remedies.widen.extend(mutants),
            Some((&Blame::Scope(scope), _)) => drop(remedies.scopes.insert(scope)),
            Some((Blame::Constant(_), _)) | None => {}
        }
    }

    fn widen(&mut self, mutant: MutantIndex) {
        let copyable = matches!(&self.catalog[self.catalog[mutant].scope].kind, ScopeKind::Function(function) if function.copyable);
        let route = &mut self.routes[mutant.0];
        *route = if copyable && *route != Route::Switched(Switch::Function) {
            Route::Switched(Switch::Function)
        } else {
            Route::OwnBuild
        };
    }

    /// For an error that is in a scope but at none of its switches. Deletions are the likeliest cause.
    fn retreat(&mut self, scope: ScopeIndex) {
        let narrow = self
            .switched()
            .filter(|&(mutant, switch)| self.catalog[mutant].scope == scope && switch != Switch::Function);
        let (deletions, others): (Vec<_>, Vec<_>) =
            narrow.partition(|(_, switch)| matches!(switch, Switch::Statement(_) | Switch::Arm(_)));
        let suspects = if deletions.is_empty() { others } else { deletions };
        if suspects.is_empty() {
            let weaving = &mut self.weaving[scope.0];
            *weaving = if *weaving == Weaving::Full { Weaving::MarkersOnly } else { Weaving::Nothing };
        }
        suspects.into_iter().for_each(|(mutant, _)| self.widen(mutant));
    }
}
