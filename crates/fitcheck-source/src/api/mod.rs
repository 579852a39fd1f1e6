//! Lists what one crate offers to a caller: its functions, its constructors, and the paths that name them.
//!
//! The search for witnesses calls these *operations* with generated arguments. This module knows types only as they are
//! written. The compiler says later what they really are.

mod examples;
mod fill;
mod graph;
mod items;
mod names;
mod operations;
mod traits;

#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use graph::Graph;
pub use names::{Names, Path, Space, Viewpoint};

use crate::sources::{FileId, Sources};
use crate::syntax::{Code, Span, parse};
use crate::weave::InjectedItem;

/// All that can be called in one crate.
pub struct Api {
    pub names: Names,
    pub graph: Graph,
    pub operations: Vec<Operation>,
    pub functions: Vec<Function>,
    /// An item for each of the crate's own types, which lets a value of that type be an argument.
    pub makers: Vec<InjectedItem>,
    /// Where the name of each `fn main` of a binary stands.
    pub main: Vec<(FileId, Span)>,
    /// The crate's tests have the prelude of `std`, whatever its features are.
    pub has_std: bool,
    /// The crate's root has `extern crate alloc`, whatever its features are.
    pub has_alloc: bool,
    /// The last names of the crate's types that hold a hash map or a hash set, and so have no specified order.
    pub unordered_types: HashSet<String>,
}

/// A place at which items can be added to a module.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: FileId,
    /// The offset of the module's end.
    pub at: usize,
    pub module: Path,
    /// The `#[cfg]` attributes that an added item needs: those of the user's item that it refers to.
    pub cfgs: String,
}

/// A function or a method that is not inside another function.
pub struct Function {
    pub name: String,
    pub place: Place,
    /// The text from the function's name to its end.
    pub span: Span,
    /// For a method, what a copy of it needs: the head of an inherent `impl` to stand in, and each associated type with
    /// the type that it stands for.
    pub surroundings: Option<(String, Vec<(String, String)>)>,
    /// The function is safe, is not `async`, and has no type parameters.
    pub is_plain: bool,
    /// Why the function cannot be called as an operation, if it cannot.
    pub obstacle: Option<&'static str>,
}

/// Something that can be called: a function, a constructor, or the reading of a field.
#[derive(Clone, Debug)]
pub struct Operation {
    pub name: String,
    /// The last name of the type that the operation belongs to.
    pub owner: Option<String>,
    /// The last name of the trait that the operation comes from.
    pub from_trait: Option<String>,
    /// That trait's path inside `std`, such as `io::Write`, if a call needs the trait imported.
    pub std_trait: Option<String>,
    pub place: Place,
    /// The function that has the operation's body, as an index into [`Api::functions`]. A constructor, a field and a
    /// derived method have none.
    pub function: Option<usize>,
    pub parameters: Vec<Parameter>,
    /// The generic arguments after the name in a call, such as `::<i32>`, with `$std` for the standard library. Mostly empty.
    pub turbofish: String,
    /// An expression that calls the operation from its own module, with the arguments `a0`, `a1` and so on.
    pub call: String,
    pub form: Form,
    pub access: Access,
    /// The function's doc comment, in lower case and on one line.
    pub docs: String,
    pub is_deprecated: bool,
    /// The call gives a future, which must be awaited.
    pub is_async: bool,
    /// For a method that takes only `&self`, the type of its result as it is written.
    pub getter_result: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// The parameter's type, if the compiler could not infer it from the function alone. A literal that is passed there
    /// must then show its type.
    pub ty: Option<String>,
    /// If the parameter takes a closure, the text of that closure up to its body, such as `|_, _| `. The argument is then the
    /// value that the closure always returns.
    pub closure_head: Option<String>,
    /// That closure may not capture anything.
    pub is_function_pointer: bool,
}

/// How a person would write a call of the operation.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// `name(a, b)`.
    Function(Path),
    /// `Owner::name(a, b)`. `via` is a trait of this crate that must be in scope.
    Associated { owner: Path, via: Option<Path> },
    /// `a.name(b)`. `via` is a trait of this crate that must be in scope.
    Method { via: Option<Path> },
    /// A struct or a variant, written out with its fields.
    Build { owner: Path, variant: Option<String>, fields: Fields },
    /// `a.name`.
    Field,
    /// Any other expression. In the text, `{0}` is the first argument, `{r0}` is that argument written as a receiver,
    /// `{T}` is the type of the result, and `$crate` is the crate's root.
    Template(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fields {
    Unit,
    Tuple,
    Named,
}

/// From where an operation can be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Module,
    Crate,
    Public,
}

impl Api {
    /// Reads the crate whose index in [`Sources::crates`] is `subject`. Call it inside
    /// [`crate::syntax::with_deep_stack`].
    pub fn of(sources: &Sources, subject: usize) -> Self {
        let mut items = items::Items::default();
        let mut graph = Graph::default();
        let (mut has_std, mut has_alloc) = (true, false);
        for (id, file) in sources.iter() {
            let Some((_, module)) = file.home.as_ref().filter(|(home, _)| *home == subject) else { continue };
            graph.learn(&file.code);
            if file.root.is_some() {
                has_std = tests_have_std(&file.code);
                has_alloc = declares_alloc(&file.code);
            }
            if let Ok(parsed) = parse(&file.code, file.edition) {
                let place = Place { file: id, at: file.code.text().len(), module: module.clone(), cfgs: String::new() };
                items.collect(&file.code, &parsed.file.items, &place);
            }
        }
        items.names.export();
        if sources.crates[subject].is_binary {
            items.names.export_all_public();
        }
        let examples = examples::Examples::of(sources, subject);
        items.arguments_in_tests = examples.generic_arguments(&items);
        let (functions, mut operations) = operations::of(&items);
        operations.extend(examples.constructors(&items));
        for (method, owner) in items.implicit_methods() {
            if let Some(owner) = owner {
                graph.note_use(&owner, &method);
            }
        }
        let makers = items.types.iter().map(operations::maker).collect();
        let unordered_types = items.unordered_types();
        Self {
            names: items.names,
            graph,
            operations,
            functions,
            makers,
            main: items.main,
            has_std,
            has_alloc,
            unordered_types,
        }
    }

    /// The index in [`Self::functions`] of the function in which `span` ends.
    pub fn function_at(&self, file: FileId, span: Span) -> Option<usize> {
        self.functions
            .iter()
            .position(|function| function.place.file == file && function.span.contains(Span::empty(span.end)))
    }
}

/// Whether a crate's root has no `no_std`, or has it only as `cfg_attr(not(test), no_std)`.
fn tests_have_std(root: &Code) -> bool {
    let spares_tests =
        |at: usize| (1..=5).rev().map(|back| root.word_before(at, back)).eq(["not", "(", "test", ")", ","]);
    root.idents(root.whole()).all(|(at, word)| word != "no_std" || spares_tests(at))
}

fn declares_alloc(root: &Code) -> bool {
    let outermost: Vec<usize> = root.outermost(root.whole()).collect();
    let is_condition = |at: usize| root.word_before(at, 1) == "#" && root.word(at + 1) == "cfg";
    let declares = |at: usize| (at..at + 4).map(|at| root.word(at)).eq(["extern", "crate", "alloc", ";"]);
    outermost.windows(2).any(|pair| declares(pair[1]) && !is_condition(pair[0]))
}

impl Operation {
    /// Whether the operation assigns to a field.
    pub fn is_assignment(&self) -> bool {
        matches!(&self.form, Form::Template(text) if text.ends_with(" = {1}"))
    }

    /// Whether the operation is an ordinary call of something that the crate declares, with ordinary values.
    pub fn is_direct(&self) -> bool {
        let is_from_example = matches!(&self.form, Form::Template(text) if text.contains("$crate"));
        !self.is_async
            && !is_from_example
            && !self.is_assignment()
            && self.std_trait.is_none()
            && self.turbofish.is_empty()
            && self.parameters.iter().all(|parameter| parameter.closure_head.is_none())
    }
}

impl Parameter {
    fn new(name: &str, ty: Option<String>) -> Self {
        Self { name: name.to_owned(), ty, closure_head: None, is_function_pointer: false }
    }
}

impl Place {
    /// An item with this text, to be added at this place.
    pub fn inject(&self, text: &str) -> InjectedItem {
        InjectedItem { file: self.file, span: Span::empty(self.at), text: format!("{} {text}", self.cfgs) }
    }
}
