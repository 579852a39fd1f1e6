//! A generator of trees and other recursive values.

use std::cell::OnceCell;
use std::rc::{Rc, Weak};

use super::{Boxed, from_fn};
use crate::{Generator, Source};

struct Tree<T> {
    leaf: Boxed<T>,
    /// The generator of inner nodes. It is set after the `Tree` is made, because it refers back to the `Tree`.
    branch: OnceCell<Boxed<T>>,
}

impl<T> Tree<T> {
    fn node(&self, source: &mut Source) -> T {
        let at_random = |source: &mut Source| {
            usize::from(source.size > 0 && (source.random.runs_deep || !source.random.rng.one_in(4)))
        };
        let is_branch = source.pick(2, at_random) == 1;
        match self.branch.get() {
            Some(branch) if is_branch => branch.generate(source),
            _ => self.leaf.generate(source),
        }
    }
}

/// Generates trees of bounded size. `leaf` generates the leaves. `branch` is given a generator of subtrees, and
/// returns a generator of inner nodes.
///
/// ```
/// use fitcheck::{Generator, any, for_all, generate};
///
/// #[derive(Debug)]
/// enum Json {
///     Number(u8),
///     List(Vec<Json>),
/// }
///
/// let json = generate::recursive(any().map(Json::Number), |inner| generate::vec(inner, ..4).map(Json::List));
/// for_all(json, |json| !format!("{json:?}").is_empty());
/// ```
pub fn recursive<T: 'static, G: Generator<Value = T> + 'static>(
    leaf: impl Generator<Value = T> + 'static,
    branch: impl FnOnce(Boxed<T>) -> G,
) -> Boxed<T> {
    let tree = Rc::new(Tree { leaf: leaf.boxed(), branch: OnceCell::new() });
    // A strong reference would form a cycle, and the generator would never be freed.
    let weak: Weak<Tree<T>> = Rc::downgrade(&tree);
    let subtree = from_fn(move |source: &mut Source| {
        let tree = weak
            .upgrade()
            .expect("generate::recursive: the generator of subtrees was kept after the whole was dropped");
        let nesting = source.nest();
        let node = tree.node(source);
        source.unnest(nesting);
        node
    });
    let _ = tree.branch.set(branch(subtree.boxed()).boxed());
    from_fn(move |source: &mut Source| tree.node(source)).boxed()
}
