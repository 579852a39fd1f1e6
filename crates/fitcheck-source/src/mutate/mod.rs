//! Source text to mutants. No I/O.
//!
//! `walk` visits the code and knows the surroundings; `operators` propose edits and know nothing
//! of them; `placement` decides how each edit can be switched on at run time.

mod aliases;
mod catalog;
mod cfgs;
mod ids;
mod locals;
mod macros;
mod names;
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
pub use ids::Surrounding;
pub use macros::only_evaluates;
pub use names::{Noise, Operator};
pub use types::{is_float, is_integer};

use crate::sources::{Role, Sources, Unreadable};
use crate::syntax::parse;

/// Finds every mutant. Needs [`crate::syntax::with_deep_stack`].
pub fn find(sources: &Sources) -> Result<Catalog> {
    let mut types = types::Types::default();
    sources.iter().for_each(|(_, file)| types.learn_results(&file.code));
    let given_owners = sources.iter().flat_map(|(_, file)| placement::macros_given_owners(&file.code, &types));
    types.macros_given_owners = given_owners.map(str::to_owned).collect();
    for (id, file) in sources.iter().filter(|(_, file)| file.role == Role::Product) {
        if let Ok(parsed) = parse(&file.code, file.edition) {
            types.learn(id, &file.code, &parsed.file);
        }
    }
    let mut catalog = Catalog { unreadable: sources.unreadable.clone(), ..Catalog::default() };
    for (id, file) in sources.iter().filter(|(_, file)| file.role == Role::Product) {
        match parse(&file.code, file.edition) {
            Ok(parsed) => walk::file(id, file, &parsed, &types, &mut catalog)?,
            Err(cause) => catalog.unreadable.push(Unreadable { path: file.path.clone(), cause }),
        }
    }
    Ok(catalog)
}
