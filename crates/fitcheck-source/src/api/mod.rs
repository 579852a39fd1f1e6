//! What one crate offers a caller: its functions, its constructors, and the paths to them. No I/O.
//!
//! It knows types only as they are written. The compiler says later what they are.

mod fill;
mod graph;
mod items;
mod names;
mod operations;
mod traits;

#[cfg(test)]
mod tests;

pub use graph::Graph;
pub use names::{Names, Path, Space, Viewpoint};

use crate::sources::{FileId, Sources};
use crate::syntax::{Span, parse};
use crate::weave::InjectedItem;

pub struct Api {
    pub names: Names,
    pub graph: Graph,
    pub operations: Vec<Operation>,
    pub functions: Vec<Function>,
    /// They let the crate's own types be arguments.
    pub makers: Vec<InjectedItem>,
    /// The name of a binary's `main`.
    pub main: Vec<(FileId, Span)>,
    pub has_std: bool,
}

/// Where items can be added to a module.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: FileId,
    pub at: usize,
    pub module: Path,
    /// The `#[cfg]` attributes of the item that it is for.
    pub cfgs: String,
}

/// A function or a method that is not inside another.
pub struct Function {
    pub name: String,
    pub place: Place,
    /// From its name to its end.
    pub span: Span,
    /// The head of an inherent `impl` that a copy could stand in, and what `Self::Name` then stands for.
    pub surroundings: Option<(String, Vec<(String, String)>)>,
    /// It is safe, is not `async`, and has no type parameters.
    pub is_plain: bool,
    /// Why it is no operation.
    pub obstacle: Option<&'static str>,
}

/// Something that can be called: a function, a constructor, or the reading of a field.
#[derive(Clone, Debug)]
pub struct Operation {
    pub name: String,
    /// The type that it belongs to, by its last name.
    pub owner: Option<String>,
    /// The trait that it is from, by its last name.
    pub from_trait: Option<String>,
    pub place: Place,
    /// An index into [`Api::functions`].
    pub function: Option<usize>,
    pub parameters: Vec<Parameter>,
    /// An expression that calls it from its own module, with the arguments `a0`, `a1`…
    pub call: String,
    pub form: Form,
    pub access: Access,
    pub documents_panic: bool,
    pub is_deprecated: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// Only where the compiler could not infer it. A literal there must then show its type.
    pub ty: Option<String>,
}

/// How a person writes the call.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Function(Path),
    /// `via` is a trait of the crate's that must be in scope.
    Associated {
        owner: Path,
        via: Option<Path>,
    },
    Method {
        via: Option<Path>,
    },
    Build {
        owner: Path,
        variant: Option<String>,
        fields: Fields,
    },
    Field,
    /// `{0}` is an argument, `{r0}` the same as a receiver, and `{T}` the type that results.
    Template(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fields {
    Unit,
    Tuple,
    Named,
}

/// Who may call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Module,
    Crate,
    Public,
}

impl Api {
    /// `subject` is an index into the sources' crates. Needs [`crate::syntax::with_deep_stack`].
    pub fn of(sources: &Sources, subject: usize) -> Self {
        let (mut items, mut graph) = (items::Items::default(), Graph::default());
        let mut has_std = true;
        for (id, file) in sources.iter() {
            let Some((_, module)) = file.home.as_ref().filter(|(home, _)| *home == subject) else { continue };
            graph.learn(&file.code);
            has_std &= !(file.root.is_some() && file.code.mentions(file.code.whole(), "no_std"));
            if let Ok(parsed) = parse(&file.code, file.edition) {
                let place = Place { file: id, at: file.code.text().len(), module: module.clone(), cfgs: String::new() };
                items.collect(&file.code, &parsed.file.items, &place);
            }
        }
        items.names.settle(sources.crates[subject].is_binary);
        let (functions, operations) = operations::of(&items);
        items.implicit_methods().for_each(|(method, owner)| graph.note_implicit(method, owner));
        let makers = items.types.iter().map(operations::maker).collect();
        Self { names: items.names, graph, operations, functions, makers, main: items.main, has_std }
    }

    /// The index of the function that holds this code.
    pub fn function_at(&self, file: FileId, span: Span) -> Option<usize> {
        self.functions
            .iter()
            .position(|function| function.place.file == file && function.span.contains(Span::empty(span.end)))
    }
}

impl Place {
    pub fn inject(&self, text: &str) -> InjectedItem {
        InjectedItem { file: self.file, span: Span::empty(self.at), text: format!("{} {text}", self.cfgs) }
    }
}
