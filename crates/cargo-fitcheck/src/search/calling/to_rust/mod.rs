//! Writes terms as Rust source, in the way that a person would write them.
//!
//! This file has the writer's state, and how it names items, types and variables from its viewpoint.

mod calls;
mod values;

use std::collections::BTreeSet;

use cargo_metadata::Edition;
use fitcheck_source::api::{Path, Space, Viewpoint};
use fitcheck_source::syntax::free_name;

use super::spelling::{is_identifier, snake_case};
use super::{CallTable, Shape, StdType, TypeId};

/// The names that the prelude gives to a crate that has `std`, each with its path inside `std`.
const PRELUDE: [(&str, &str); 5] = [
    ("String", "string::String"),
    ("Box", "boxed::Box"),
    ("Vec", "vec::Vec"),
    ("vec!", "vec!"),
    ("format!", "format!"),
];

/// Whether the code around an expression tells the compiler the expression's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TypeContext {
    /// The type is known, as for an ordinary parameter. `1` and `None` are enough.
    Known,
    /// The type is known, but nothing is coerced to it, as for the right side of `==`. A slice must be written as one.
    Compared,
    /// The expression must show its type, as for a generic parameter or a receiver: `1u8`, `None::<u8>`.
    Unknown,
}

/// Writes expressions for one function body, and collects the imports and statements that must come before them.
pub struct RustWriter<'a> {
    table: &'a CallTable<'a>,
    /// Where the code will stand, which decides the paths to the crate's items.
    viewpoint: Viewpoint<'a>,
    /// The path to the standard library from there: `std` or `::std`.
    std: &'static str,
    has_prelude: bool,
    /// In edition 2015, an import cannot name a crate that a block declares. Whole paths are written instead.
    is_edition_2015: bool,
    /// The paths that the expressions written so far need imported.
    imports: BTreeSet<String>,
    /// The crate is `no_std`, and an expression uses `std`.
    needs_extern_std: bool,
    /// The statements that must run before the expressions written so far.
    pub statements: Vec<String>,
    variables: Vec<String>,
    /// The names that the expressions written so far take from the viewpoint's module.
    pub names_of_module: BTreeSet<String>,
    /// Some expression awaits a future.
    pub is_async: bool,
    /// Each call that is made for its effect and returns a `Result` is known to return `Ok`.
    pub effects_succeed: bool,
    buffer: Buffer,
    /// The expression in hand is a part of a variable's value, which may keep what it borrows.
    is_kept: bool,
}

/// The variable for [`super::Pick::BorrowedBuffer`].
enum Buffer {
    Unwanted,
    /// The next `&mut Vec<u8>` is to get the variable.
    Wanted,
    Variable(String),
}

impl<'a> RustWriter<'a> {
    /// A writer for code in another crate, such as a file in `tests/`.
    pub fn outside(table: &'a CallTable, crate_name: &'a str) -> Self {
        Self {
            table,
            viewpoint: Viewpoint::Outside(crate_name),
            std: "std",
            has_prelude: true,
            is_edition_2015: false,
            imports: BTreeSet::new(),
            needs_extern_std: false,
            statements: Vec::new(),
            variables: Vec::new(),
            names_of_module: BTreeSet::new(),
            is_async: false,
            effects_succeed: false,
            buffer: Buffer::Unwanted,
            is_kept: false,
        }
    }

    /// A writer for code in a module of the crate itself.
    pub fn in_module(table: &'a CallTable, module: &'a [String], edition: Edition) -> Self {
        let is_edition_2015 = edition == Edition::E2015;
        let has_prelude = table.api.has_std;
        let std = if is_edition_2015 && has_prelude && !module.is_empty() { "::std" } else { "std" };
        Self { viewpoint: Viewpoint::Module(module), std, has_prelude, is_edition_2015, ..Self::outside(table, "") }
    }

    /// The `use` and `extern crate` lines that the expressions written so far need.
    pub fn imports(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.needs_extern_std {
            lines.push("extern crate std;".to_owned());
        }
        let libraries = ["alloc::", "std::"];
        for library in libraries {
            let paths: Vec<&str> = self.imports.iter().filter_map(|path| path.strip_prefix(library)).collect();
            match paths[..] {
                [] => {}
                [only] => lines.push(format!("use {library}{only};")),
                _ => lines.push(format!("use {library}{{{}}};", paths.join(", "))),
            }
        }
        let others = self.imports.iter().filter(|path| !libraries.iter().any(|library| path.starts_with(library)));
        lines.extend(others.map(|path| format!("use {path};")));
        lines
    }

    /// Fills in a template: puts `parts` in place of `{0}`, `{1}` and so on, and resolves each name that follows a `$`.
    ///
    /// The template is read in one pass, so a `$` or a `{0}` inside a part is left alone.
    pub fn fill(&mut self, template: &str, parts: &[String]) -> String {
        let mut text = String::new();
        let mut rest = template;
        while let Some(mark) = rest.find(['$', '{']) {
            text += &rest[..mark];
            let after_mark = &rest[mark + 1..];
            if let Some(after_name) = rest[mark..].strip_prefix("$crate") {
                text += if let Viewpoint::Outside(name) = self.viewpoint { name } else { "crate" };
                rest = after_name;
            } else if rest[mark..].starts_with('$') {
                if let Some((name, path)) = PRELUDE.into_iter().find(|(name, _)| after_mark.starts_with(name)) {
                    text += &self.prelude_name(name, path);
                    rest = &after_mark[name.len()..];
                } else {
                    text += self.std;
                    rest = &after_mark["std".len()..];
                    self.needs_extern_std |= !self.has_prelude;
                }
            } else if let Some((digits, after_part)) = after_mark.split_once('}')
                && let Some(part) = digits.parse().ok().and_then(|index: usize| parts.get(index))
            {
                text += part;
                rest = after_part;
            } else {
                text.push('{');
                rest = after_mark;
            }
        }
        text + rest
    }

    fn prelude_name(&mut self, name: &str, path_in_std: &str) -> String {
        if !self.has_prelude {
            let library = if self.table.api.has_alloc { "alloc" } else { "std" };
            self.needs_extern_std |= library == "std";
            if self.is_edition_2015 && library == "std" {
                return format!("std::{path_in_std}");
            }
            self.imports.insert(format!("{library}::{}", path_in_std.trim_end_matches('!')));
        }
        name.to_owned()
    }

    /// An unused name for a variable that holds a parameter's value. A receiver or a tuple field is named after its
    /// type.
    pub fn new_variable(&mut self, parameter: &str, ty: TypeId) -> String {
        let is_nameless = parameter == "self" || parameter.starts_with(|c: char| c.is_ascii_digit());
        let preferred = if is_nameless {
            snake_case(&self.table.types[ty].name)
        } else {
            parameter.trim_start_matches('_').to_owned()
        };
        let preferred = if is_identifier(&preferred) { &preferred } else { "value" };
        let module = if let Viewpoint::Module(module) = self.viewpoint { module } else { &[] };
        let is_function =
            |name: &String| self.table.api.names.resolve(module, std::slice::from_ref(name), Space::Values).is_some();
        let name = free_name(preferred, "", |name: &String| !self.variables.contains(name) && !is_function(name));
        self.variables.push(name.clone());
        name
    }

    /// The path of one of the crate's items. `None` if it cannot be named from the viewpoint.
    pub fn path(&mut self, item: &Path, space: Space) -> Option<String> {
        let path = self.table.api.names.path_to(item, space, self.viewpoint)?;
        self.names_of_module.extend(path.split("::").next().filter(|&first| first != "crate").map(str::to_owned));
        Some(path)
    }

    /// The type as source code. `None` if it cannot be named from the viewpoint.
    pub fn type_name(&mut self, id: TypeId) -> Option<String> {
        let ty = &self.table.types[id];
        let arguments = ty.arguments.iter().map(|&argument| self.type_name(argument));
        let arguments = arguments.collect::<Option<Vec<_>>>()?.join(", ");
        let path = match (ty.std, &ty.shape) {
            (Some(StdType::Ref), _) => return Some(format!("&{arguments}")),
            (Some(StdType::RefMut), _) => return Some(format!("&mut {arguments}")),
            (Some(StdType::Tuple), _) if ty.arguments.len() == 1 => return Some(format!("({arguments},)")),
            (Some(StdType::Tuple), _) => return Some(format!("({arguments})")),
            (Some(StdType::Slice), _) => return Some(format!("[{arguments}]")),
            (_, Shape::List { length: Some(length), .. }) => return Some(format!("[{arguments}; {length}]")),
            (Some(std), _) => self.fill(&format!("{}{}", std.row().prefix?, ty.name), &[]),
            (None, Shape::Own(path)) => self.path(path, Space::Types)?,
            // Another crate's type needs a path, but a function pointer or a constant argument is written as it is.
            (None, _) if ty.name.starts_with(char::is_uppercase) => return None,
            (None, _) => ty.name.clone(),
        };
        Some(if arguments.is_empty() { path } else { format!("{path}<{arguments}>") })
    }
}
