//! Leaves pieces of the code unwoven, for when weaving makes a build or a test fail and no error says where.
//!
//! [`fewest_that_suffice`] then searches for the fewest pieces that must stay unwoven.

use std::collections::HashSet;

use super::plan::Weaving;
use super::{OwnBuildReason, Plan};
use crate::mutate::{Function, Scope, ScopeIndex, ScopeKind};

/// The smallest part of the code that can be left unwoven by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Scope(ScopeIndex),
    /// All that is woven into test code: the marks of entries and of shared state, and the constants that became functions.
    TestCode,
}

impl Plan<'_> {
    /// The pieces that still have something woven into them.
    pub fn pieces(&self) -> Vec<Piece> {
        let scopes = self.catalog.each_scope().filter(|(index, _)| self.weaving[index.0] != Weaving::Nothing);
        scopes.map(|(index, _)| Piece::Scope(index)).chain(self.weaves_tests.then_some(Piece::TestCode)).collect()
    }

    /// Whether a scope is left wholly unwoven. That happens only after a failure, which shows that the scope is
    /// compiled.
    pub fn is_unwoven(&self, scope: ScopeIndex) -> bool {
        self.weaving[scope.0] == Weaving::Nothing
    }

    /// A plan that leaves these pieces unwoven too. Their mutants then need builds of their own.
    pub fn without(&self, pieces: &[Piece]) -> Self {
        let mut plan = self.clone();
        for piece in pieces {
            let name = match *piece {
                Piece::Scope(scope) => {
                    plan.weave_less(scope, Weaving::Nothing, OwnBuildReason::LeftUnwoven);
                    format!("`{}`", self.catalog[scope].name)
                }
                Piece::TestCode => {
                    plan.weaves_tests = false;
                    "The test code".to_owned()
                }
            };
            plan.fallbacks.push(format!("{name} is left unwoven, because a build or a test failed while it was woven"));
        }
        plan.settle();
        plan
    }

    /// The pieces that most likely cause a failure. `was_reached` says whether the failing test reached a site.
    ///
    /// A piece is a suspect if it was reached, or if weaving can change it without its being run. The second holds for
    /// constants, `const fn`s, macros and test code.
    pub fn suspects(&self, was_reached: impl Fn(usize) -> bool) -> Vec<Piece> {
        let blocks = self.catalog.each_block().filter(|&(index, _)| was_reached(self.sites.block(index).0));
        let reached: HashSet<ScopeIndex> = blocks.map(|(_, block)| block.scope).collect();
        let matters_without_running = |scope: &Scope| {
            let is_plain_function = matches!(scope.kind, ScopeKind::Function(Function { const_keyword: None, .. }));
            scope.in_macro_rules || !is_plain_function
        };
        let is_suspect = |piece: &Piece| match *piece {
            Piece::Scope(scope) => reached.contains(&scope) || matters_without_running(&self.catalog[scope]),
            Piece::TestCode => true,
        };
        self.pieces().into_iter().filter(is_suspect).collect()
    }
}

/// Finds a small set of items for which `suffices` holds. It must hold for all the items together, and not for the
/// empty set.
///
/// The search first tries to do without `others`, and then without ever smaller groups. If it runs out of `most_tries`,
/// the result still suffices, but may be larger than it need be.
pub fn fewest_that_suffice<T: Clone, E>(
    suspects: Vec<T>,
    others: Vec<T>,
    mut most_tries: usize,
    mut suffices: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let mut needed = Vec::new();
    let mut undecided: Vec<Vec<T>> = [suspects, others].into_iter().filter(|group| !group.is_empty()).collect();
    while let Some(mut group) = undecided.pop() {
        let rest = [needed.clone(), undecided.concat()].concat();
        if most_tries > 0 && !rest.is_empty() {
            most_tries -= 1;
            if suffices(&rest)? {
                continue;
            }
        }
        if group.len() == 1 || most_tries == 0 {
            needed.append(&mut group);
        } else {
            let second_half = group.split_off(group.len() / 2);
            undecided.extend([group, second_half]);
        }
    }
    Ok(needed)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::convert::Infallible;

    use super::*;

    /// Searches 100 items, of which the first 10 are suspects. Returns the set that is found, and the number of tries.
    fn search(causes: &BTreeSet<u8>, most_tries: usize) -> (BTreeSet<u8>, usize) {
        let mut tries = 0;
        let suffices = |items: &[u8]| {
            tries += 1;
            Ok::<_, Infallible>(causes.iter().all(|cause| items.contains(cause)))
        };
        let Ok(found) = fewest_that_suffice((0..10).collect(), (10..100).collect(), most_tries, suffices);
        (found.into_iter().collect(), tries)
    }

    #[test]
    fn the_result_always_suffices_and_is_the_least_given_enough_tries() {
        let mut random = fastrand::Rng::with_seed(1);
        for most_tries in 0..200 {
            let causes: BTreeSet<u8> = (0..random.usize(1..6)).map(|_| random.u8(..100)).collect();
            assert_eq!(search(&causes, usize::MAX).0, causes);
            let (found, tries) = search(&causes, most_tries);
            assert!(found.is_superset(&causes) && tries <= most_tries, "{causes:?}");
        }
    }

    #[test]
    fn one_cause_among_the_suspects_takes_few_tries() {
        assert!((0..10).all(|cause| search(&[cause].into(), usize::MAX).1 <= 9));
    }
}
