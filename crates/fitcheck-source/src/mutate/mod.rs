//! Finds the mutants in source text. [`find`] is the way in, and a [`Catalog`] is the result.
//!
//! | Modules | Job |
//! |---|---|
//! | `walk` | Visits the code, knows the context of each piece, and records the mutants |
//! | `operators`, `plain`, `names` | Propose the edits. **To add an operator, start in `operators/mod.rs`** |
//! | `placement`, `locals` | Help to choose a switch that behaves as the plain edit does |
//! | `types` | Guesses what types can do, so that few edits fail to compile |
//! | `macros`, `salvage`, `cfgs` | Find the Rust inside macros, and the `cfg` conditions under which code can run |
//! | `ids`, `aliases`, `skips`, `noise` | Name the mutants, apply the user's skip comments, and recognise noise by names |

mod aliases;
mod catalog;
mod cfgs;
mod equivalence;
mod ids;
mod locals;
mod macros;
mod names;
mod noise;
mod operators;
mod placement;
mod plain;
mod salvage;
mod skips;
mod types;
mod walk;

#[cfg(test)]
mod tests;

pub use aliases::cargo_mutants_name;
use anyhow::Result;
pub use catalog::*;
pub use equivalence::Equivalence;
pub use ids::EditContext;
pub use macros::only_evaluates;
pub use names::{Noise, Operator};
pub use types::{is_float, is_integer};

use crate::outline::Outline;
use crate::sources::{Role, Sources, Unreadable};
use crate::syntax::parse;

/// Finds every mutant. Call it inside [`crate::syntax::with_deep_stack`].
///
/// Fails if a skip comment or a skip attribute is malformed. A file that does not parse is only listed as unreadable.
pub fn find(sources: &Sources) -> Result<Catalog> {
    let types = types::Types::of(sources);
    let mut catalog =
        Catalog { unreadable: sources.unreadable.clone(), outline: Outline::of(sources), ..Catalog::default() };
    for (id, file) in sources.iter().filter(|(_, file)| file.role == Role::Product) {
        match parse(&file.code, file.edition) {
            Ok(parsed) => walk::file(id, file, &parsed, &types, &mut catalog)?,
            Err(cause) => catalog.unreadable.push(Unreadable { path: file.path.clone(), cause }),
        }
    }
    Ok(catalog)
}
