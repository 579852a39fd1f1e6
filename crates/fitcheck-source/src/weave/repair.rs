//! Changes the plan so that the compiler's errors go away.
//!
//! Each stretch of woven text carries a [`Blame`], which says why the text is there. An error is traced to the
//! stretch in which it stands, and the plan falls back there to something closer to the plain edit.

use std::collections::{BTreeMap, HashSet};

use super::plan::Weaving;
use super::test_constants::TestConstants;
use super::{Blame, OwnBuildReason, Plan, Route, Woven};
use crate::mutate::{MutantIndex, RegionIndex, ScopeIndex, Switch};
use crate::sources::FileId;
use crate::syntax::{Span, words};

/// Errors that no switch could have caused: a constant overflows, or there is no such operator or method.
const CAUSED_BY_THE_EDIT: [&str; 5] = ["E0080", "E0368", "E0369", "E0599", "E0600"];
/// Errors that say that something is defined twice. Only a copy of the code can have caused them, not an edit.
const CAUSED_BY_A_COPY: [&str; 4] = ["E0119", "E0201", "E0428", "E0592"];
/// The error for a call, at compile time, of a function that is not `const`.
const NOT_CONST: &str = "E0015";

/// An error that the compiler gave for the woven source.
#[derive(Debug, Default)]
pub struct CompileError {
    /// A number such as `E0308`, or the name of a lint. It is empty if the error has neither.
    pub code: String,
    pub message: String,
    /// The places that the error points at, with the primary places first.
    pub spans: Vec<ErrorSpan>,
}

impl CompileError {
    /// The name of the lint, if the error comes from a lint.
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

/// The changes that one round of errors calls for, each with the message of the first error that called for it.
///
/// The compiler reports the same error for each crate that holds the file. So a round gathers all its remedies
/// before it applies any, and no mutant falls back twice for one fault.
#[derive(Default)]
struct Remedies<'e> {
    /// The names of constants and `const fn`s that must stay `const`.
    keep_const: Causes<'e, String>,
    /// The tests whose own constants must stay `const`, as indexes into [`super::compile_time::Uses::in_tests`].
    keep_tests_const: Causes<'e, usize>,
    invalid: Causes<'e, MutantIndex>,
    /// The mutants for which the comparison with the original constant did not compile.
    failed_comparisons: Causes<'e, MutantIndex>,
    widen: Causes<'e, MutantIndex>,
    /// The scopes with an error that is at none of their switches.
    retreat: Causes<'e, ScopeIndex>,
    reject_items: Causes<'e, usize>,
}

/// Things to change, each with the message of the error that calls for the change.
type Causes<'e, T> = BTreeMap<T, &'e str>;

/// Records that `error` calls for a change to `subject`, unless an earlier error did.
fn note<'e, T: Ord>(causes: &mut Causes<'e, T>, subject: T, error: &'e CompileError) {
    causes.entry(subject).or_insert(&error.message);
}

impl Plan<'_> {
    /// Changes the plan to avoid `errors`, which the compiler gave for `woven`.
    /// Returns false if nothing that was woven can be blamed, so that the plan is as it was.
    pub fn repair(&mut self, woven: &Woven, errors: &[CompileError]) -> bool {
        let mut remedies = Remedies::default();
        for error in errors {
            self.diagnose(woven, error, &mut remedies);
        }
        let drops_woven_text = !remedies.reject_items.is_empty() || !remedies.keep_tests_const.is_empty();
        let before = (self.routes.clone(), self.weaving.clone(), self.kept_const.len());
        self.apply(remedies);
        self.settle();
        drops_woven_text || before != (self.routes.clone(), self.weaving.clone(), self.kept_const.len())
    }

    fn apply(&mut self, mut remedies: Remedies) {
        for (test, message) in remedies.keep_tests_const {
            self.keep_test_const(test, &format!("the compiler rejected them as functions: {message}"));
        }
        for (item, message) in remedies.reject_items {
            self.rejected_items.insert(item, message.to_owned());
            self.fallbacks
                .push(format!("Injected item {item} is left out, because the compiler rejected it: {message}"));
        }

        // A fault that the original shares is in every copy too, and says nothing about the mutant.
        remedies.invalid.retain(|&mutant, _| {
            remedies.keep_const.is_empty() && !remedies.retreat.contains_key(&self.catalog[mutant].scope)
        });
        for (name, message) in remedies.keep_const {
            self.fallbacks.push(format!(
                "`{name}` stays `const`, because the compiler rejected it as an ordinary function: {message}"
            ));
            self.kept_const.insert(name, message.to_owned());
        }
        for (mutant, message) in remedies.widen {
            // The switch that is now widened may also have caused the scope's other errors.
            remedies.retreat.remove(&self.catalog[mutant].scope);
            self.widen(mutant, message);
        }
        // The first comparison asserts that the value differs, and the second that it is the same.
        // So a value counts as the same only if it is the same in every crate that compiles it.
        for mutant in remedies.failed_comparisons.into_keys() {
            if self.compared.insert(mutant) {
                self.routes[mutant.0] = Route::SameValue;
            } else {
                self.fall_back_to_own_build(mutant, OwnBuildReason::ValueDiffersBetweenCrates);
            }
        }
        for (mutant, message) in remedies.invalid {
            self.routes[mutant.0] = Route::Invalid(message.to_owned());
            let name = self.name_of_mutant(mutant);
            self.fallbacks.push(format!("{name} is invalid, because the compiler rejected its edit: {message}"));
        }
        for (scope, message) in remedies.retreat {
            self.retreat(scope, message);
        }
    }

    /// Leaves the doctests' constants as they were written. Call this if a doctest does not compile.
    /// Returns false if there is nothing left to try.
    pub fn repair_doctests(&mut self) -> bool {
        self.keep_tests_const(|test| test.is_doctest, "a doctest did not compile")
    }

    /// Leaves all constants for the compiler to evaluate. Call this if an evaluation at run time would not show what the
    /// compiler does. `cause` is a clause that says why. Returns false if that changes nothing.
    pub fn leave_constants_to_compiler(&mut self, cause: &str) -> bool {
        let has_changed_tests = self.keep_tests_const(|_| true, cause);
        self.leave_to_compiler(|_| true, cause) || has_changed_tests
    }

    /// Leaves the constants that use these regions for the compiler to evaluate. Call this for the regions that are compiled,
    /// but into no test program, since only test programs evaluate constants under each mutant.
    /// Returns false if that changes nothing.
    pub fn do_without_evaluation(&mut self, regions: &HashSet<RegionIndex>) -> bool {
        let scopes: HashSet<ScopeIndex> = regions.iter().map(|&region| self.catalog[region].scope).collect();
        let computing = self.decision.used_in_computing.iter().copied();
        let users: HashSet<ScopeIndex> =
            computing.filter(|&scope| !self.uses.all_used_by(vec![scope]).is_disjoint(&scopes)).collect();
        self.leave_to_compiler(|scope| users.contains(&scope), "some of its code is not compiled into any test program")
    }

    fn leave_to_compiler(&mut self, is_meant: impl Fn(ScopeIndex) -> bool, cause: &str) -> bool {
        let scopes = self.catalog.each_scope().map(|(scope, _)| scope);
        let meant: Vec<ScopeIndex> = scopes.filter(|&scope| self.is_computed(scope) && is_meant(scope)).collect();
        for &scope in &meant {
            self.left_to_compiler.insert(scope);
            self.fallbacks.push(format!("`{}` is not computed at run time, because {cause}", self.catalog[scope].name));
        }
        self.settle();
        !meant.is_empty()
    }

    fn keep_tests_const(&mut self, is_meant: impl Fn(&TestConstants) -> bool, cause: &str) -> bool {
        let meant: Vec<usize> = self.deferred().filter(|(_, test)| is_meant(test)).map(|(index, _)| index).collect();
        for &test in &meant {
            self.keep_test_const(test, cause);
        }
        self.settle();
        !meant.is_empty()
    }

    /// Leaves one test's constants as they were written. `cause` is a clause that says why.
    fn keep_test_const(&mut self, index: usize, cause: &str) {
        self.tests_kept_const.insert(index);
        let test = &self.uses.in_tests[index].0;
        let file = &self.sources[test.file];
        let line = file.code.text()[..test.span.start].matches('\n').count() + 1;
        let kind = if test.is_doctest { "doctest" } else { "test" };
        self.fallbacks
            .push(format!("The constants of the {kind} at {}:{line} stay `const`, because {cause}", file.path));
    }

    /// Adds the remedy for one error to `remedies`.
    fn diagnose<'e>(&self, woven: &Woven, error: &'e CompileError, remedies: &mut Remedies<'e>) {
        let blame = woven.blame_for(error);
        let is_in_copy = matches!(blame, Some((Blame::Mutant(_) | Blame::InjectedItem(_), _)));
        let constants = if is_in_copy { Vec::new() } else { self.constants_involved(woven, error) };
        if !constants.is_empty() {
            for name in constants {
                note(&mut remedies.keep_const, name, error);
            }
            return;
        }
        let Some((blame, place)) = blame else { return };
        match *blame {
            Blame::Mutant(mutant) => {
                let code = error.code.as_str();
                // A copy of the whole function is the plain edit, so its errors are the edit's own.
                let is_plain_edit =
                    *self.route(mutant) == Route::Switched(Switch::Function) && !CAUSED_BY_A_COPY.contains(&code);
                if is_plain_edit || place.is_primary && CAUSED_BY_THE_EDIT.contains(&code) {
                    note(&mut remedies.invalid, mutant, error);
                } else if matches!(self.route(mutant), Route::OwnBuild(_)) {
                    note(&mut remedies.retreat, self.catalog[mutant].scope, error);
                } else {
                    note(&mut remedies.widen, mutant, error);
                }
            }
            Blame::Comparison(mutant) if error.message.contains("index out of bounds") => {
                note(&mut remedies.failed_comparisons, mutant, error);
            }
            Blame::Comparison(mutant) => note(&mut remedies.retreat, self.catalog[mutant].scope, error),
            Blame::InjectedItem(item) => note(&mut remedies.reject_items, item, error),
            Blame::TestConstants(test) => note(&mut remedies.keep_tests_const, test, error),
            Blame::Group(ref mutants) => {
                for &mutant in mutants {
                    note(&mut remedies.widen, mutant, error);
                }
            }
            Blame::Scope(scope) => note(&mut remedies.retreat, scope, error),
            Blame::Constant(_) => {}
        }
    }

    /// The constants and `const fn`s that `error` names or points at, except those that are already kept `const`.
    fn constants_involved(&self, woven: &Woven, error: &CompileError) -> Vec<String> {
        let is_converted =
            |name: &&str| error.code == NOT_CONST && self.uses.is_defined(name) || self.decision.is_function(name);
        let mut names: Vec<&str> = words(&error.message).filter(is_converted).collect();
        for place in &error.spans {
            for (span, blame) in woven.labels(place.file) {
                if let Blame::Constant(name) = blame
                    && span.overlaps(place.span)
                {
                    names.push(name);
                }
            }
        }
        names.into_iter().filter(|&name| !self.kept_const.contains_key(name)).map(str::to_owned).collect()
    }

    /// Moves a mutant from a narrow switch to a copy of its function, or failing that to a build of its own.
    fn widen(&mut self, mutant: MutantIndex, message: &str) {
        let can_copy = self.catalog[self.catalog[mutant].scope].kind.copy_obstacle().is_none();
        if can_copy && *self.route(mutant) != Route::Switched(Switch::Function) {
            self.routes[mutant.0] = Route::Switched(Switch::Function);
            self.widened.insert(mutant, message.to_owned());
            let name = self.name_of_mutant(mutant);
            self.fallbacks.push(format!(
                "{name} gets a copy of the whole function, because the compiler rejected a narrower switch: {message}"
            ));
        } else {
            self.fall_back_to_own_build(mutant, OwnBuildReason::SwitchRejected(message.to_owned()));
        }
    }

    fn fall_back_to_own_build(&mut self, mutant: MutantIndex, reason: OwnBuildReason) {
        // A new reason alone must not look like progress to `repair`.
        if !matches!(self.route(mutant), Route::OwnBuild(_)) {
            self.fallbacks.push(format!("{} gets its own build, because {reason}", self.name_of_mutant(mutant)));
            self.routes[mutant.0] = Route::OwnBuild(reason);
        }
    }

    /// Takes one step back for an error that is in a scope, but at none of its switches.
    ///
    /// The first step widens the deletions, which are the likeliest cause. The second widens all other narrow
    /// switches. The third leaves only the scope's markers, and the fourth leaves nothing.
    fn retreat(&mut self, scope: ScopeIndex, message: &str) {
        let narrow = self
            .switched()
            .filter(|&(mutant, switch)| self.catalog[mutant].scope == scope && switch != Switch::Function);
        let (deletions, others): (Vec<_>, Vec<_>) =
            narrow.partition(|(_, switch)| matches!(switch, Switch::Statement(_) | Switch::Arm(_)));
        let suspects = if deletions.is_empty() { others } else { deletions };
        if suspects.is_empty() {
            let (weaving, loss) = match self.weaving[scope.0] {
                Weaving::Full => (Weaving::MarkersOnly, "loses all its switches"),
                Weaving::MarkersOnly => (Weaving::Nothing, "is left unwoven"),
                Weaving::Nothing => return,
            };
            self.weave_less(scope, weaving, OwnBuildReason::ScopeRejected(message.to_owned()));
            let name = &self.catalog[scope].name;
            self.fallbacks.push(format!("`{name}` {loss}, because the compiler rejected its woven code: {message}"));
        }
        for (mutant, _) in suspects {
            self.widen(mutant, message);
        }
    }

    /// The mutant as the subject of a sentence.
    fn name_of_mutant(&self, mutant: MutantIndex) -> String {
        let mutant = &self.catalog[mutant];
        format!("Mutant {} in `{}`", mutant.id, self.catalog[mutant.scope].name)
    }
}

impl Woven {
    /// What is to blame for an error, and the place of the error that shows it.
    ///
    /// Each place blames the smallest labelled stretch around it. Among the places, the most specific kind of blame
    /// wins, and among equals the first place.
    fn blame_for<'e>(&self, error: &'e CompileError) -> Option<(&Blame, &'e ErrorSpan)> {
        let blames = error.spans.iter().filter_map(|place| {
            let around = self.labels(place.file).iter().filter(|(span, _)| span.contains(place.span));
            let (_, blame) = around.min_by_key(|(span, _)| span.len())?;
            Some((blame, place))
        });
        blames.min_by_key(|(blame, _)| match blame {
            Blame::InjectedItem(_) | Blame::Mutant(_) | Blame::Comparison(_) => 0,
            Blame::Constant(_) | Blame::TestConstants(_) => 1,
            Blame::Group(_) => 2,
            Blame::Scope(_) => 3,
        })
    }
}
