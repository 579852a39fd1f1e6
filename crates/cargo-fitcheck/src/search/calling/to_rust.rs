//! Writes terms as Rust source, in the way that a person would write them.

use std::collections::BTreeSet;

use cargo_metadata::Edition;
use fitcheck_source::api::{Access, Fields, Form, Parameter, Path, Space, Viewpoint};
use fitcheck_source::syntax::free_name;

use super::spelling::{
    byte_string, float, is_identifier, operand, receiver, snake_case, unborrowed_receiver, with_underscores,
};
use super::types::Variant;
use super::{CallTable, Callable, Head, Pick, Shape, StdType, Term, Type, TypeId, Types, is_visible_from};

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

/// The variable for [`Pick::BorrowedBuffer`].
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

    /// The term as an expression of type `id`, which may be a pointer to the term's own type.
    ///
    /// Returns `None` if the term uses an item that cannot be named from the viewpoint.
    pub fn term(&mut self, term: &Term, id: TypeId, context: TypeContext) -> Option<String> {
        let table = self.table;
        let ty = &table.types[id];
        match (&term.head, &ty.shape) {
            (_, &Shape::Pointer { to, template }) if term.ty != id => {
                // A reference to an array does not become a slice inside a `Cursor`.
                let context = if ty.path.contains("::io::") { TypeContext::Unknown } else { context };
                let pointee = operand(self.term(term, to, context)?);
                Some(self.fill(template, &[pointee]))
            }
            (&Head::Call(callable, pick), _) => self.call(&table[callable], pick, &term.parts),
            (&Head::Integer(number), &Shape::Integer { max, .. })
                if number == max && max > 255 && ty.is_std(StdType::is_integer) && !ty.is(StdType::U128) =>
            {
                Some(format!("{}::MAX", ty.name))
            }
            (&Head::Integer(number), &Shape::Integer { template, .. }) => {
                // An integer literal without a suffix is an `i32`.
                let needs_suffix =
                    context == TypeContext::Unknown && ty.is_std(StdType::is_integer) && !ty.is(StdType::I32);
                Some(self.fill(template, &[with_underscores(number) + if needs_suffix { &ty.name } else { "" }]))
            }
            (&Head::Float(number), _) => Some(float(number, ty, context)),
            (Head::Char(letter), _) => Some(format!("{letter:?}")),
            (Head::Text(text), &Shape::Text { template }) => {
                let template = match ty.std {
                    Some(StdType::String) if text.is_empty() => "$String::new()",
                    Some(StdType::Cow) if context == TypeContext::Unknown => "$std::borrow::Cow::from({0})",
                    _ => template,
                };
                Some(self.fill(template, &[format!("{text:?}")]))
            }
            (Head::List, _) => self.list(&term.parts, ty, context),
            (&Head::Variant(index), Shape::Variants(variants)) => {
                self.variant(&variants[index], &term.parts, ty, context)
            }
            _ => None,
        }
    }

    fn variant(&mut self, variant: &Variant, fields: &[Term], ty: &Type, context: TypeContext) -> Option<String> {
        if ty.is(StdType::Option) && fields.is_empty() && context == TypeContext::Unknown {
            return Some(format!("None::<{}>", self.type_name(ty.arguments[0])?));
        }
        // A type without generic arguments, such as `Duration`, fixes the types of its fields.
        let context = if ty.arguments.is_empty() { TypeContext::Known } else { context };
        let fields = fields.iter().zip(&variant.fields).map(|(field, &id)| self.term(field, id, context));
        let fields: Vec<String> = fields.collect::<Option<_>>()?;
        if ty.is(StdType::Result) && context == TypeContext::Unknown {
            return Some(match variant.debug_name? {
                "Ok" => format!("Ok::<_, {}>({})", self.type_name(ty.arguments[1])?, fields[0]),
                _ => format!("Err::<{}, _>({})", self.type_name(ty.arguments[0])?, fields[0]),
            });
        }
        let template = match (ty.std, &fields.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
            (Some(StdType::Duration), [_, "0"]) => "$std::time::Duration::from_secs({0})",
            (Some(StdType::SystemTime), ["0", "0"]) => "$std::time::UNIX_EPOCH",
            (Some(StdType::SystemTime), [_, "0"]) => "$std::time::UNIX_EPOCH + $std::time::Duration::from_secs({0})",
            _ => variant.template,
        };
        Some(self.fill(template, &fields))
    }

    fn list(&mut self, items: &[Term], ty: &Type, context: TypeContext) -> Option<String> {
        let Shape::List { element, template, .. } = ty.shape else { return None };
        if items.is_empty() && context == TypeContext::Unknown {
            let template = match ty.std? {
                StdType::Ref => "$Vec::<{0}>::new().as_slice()",
                StdType::RefMut => "&mut $Vec::<{0}>::new()",
                StdType::Vec => "$Vec::<{0}>::new()",
                StdType::VecIntoIter => "$Vec::<{0}>::new().into_iter()",
                _ => &template.replace("{0}", "[] as [{0}; 0]"),
            };
            let element = self.type_name(element)?;
            return Some(self.fill(template, &[element]));
        }
        let mut written = Vec::new();
        for item in items {
            // The first item fixes the type of the others.
            let is_known = !written.is_empty() && context == TypeContext::Unknown;
            written.push(self.term(item, element, if is_known { TypeContext::Known } else { context })?);
        }
        let array = format!("[{}]", written.join(", "));
        let is_bytes = self.table.types[element].is(StdType::U8);
        Some(match (ty.std?, self.table.bytes(items).as_deref().and_then(byte_string)) {
            // `&[u8]` implements traits such as `Read`, but a reference to an array does not.
            (StdType::Ref, string)
                if is_bytes && context == TypeContext::Unknown || context == TypeContext::Compared =>
            {
                string.unwrap_or(array) + ".as_slice()"
            }
            (StdType::Ref, Some(string)) => string,
            (StdType::Vec, Some(string)) => string + ".to_vec()",
            _ => self.fill(template, &[array]),
        })
    }

    /// The picked value of a call. If that is a `&mut` argument, the call becomes a statement, and the value a
    /// variable.
    fn call(&mut self, callable: &Callable, pick: Pick, arguments: &[Term]) -> Option<String> {
        if pick == Pick::BorrowedBuffer {
            self.buffer = Buffer::Wanted;
        }
        let written =
            arguments.iter().enumerate().map(|(position, argument)| self.argument(callable, pick, position, argument));
        let arguments: Vec<String> = written.collect::<Option<_>>()?;
        let call = self.application(callable, &arguments)?;
        let result = &self.table.types[callable.result().ty];
        let has_debug = callable.result().has_debug;
        let suffix = match (pick, result.std) {
            (Pick::Whole, _) => return Some(call),
            (Pick::Argument(position), _) => {
                self.statements.push(self.statement_for(&call, callable));
                return Some(arguments[position].trim_start_matches("&mut ").to_owned());
            }
            (Pick::BorrowedBuffer, _) => {
                self.statements.push(self.statement_for(&call, callable));
                let borrower = arguments[0].strip_prefix('&').map(|name| name.trim_start_matches("mut "));
                if let Some(borrower) = borrower.filter(|name| self.variables.iter().any(|variable| variable == name)) {
                    self.statements.push(format!("drop({borrower});"));
                }
                return if let Buffer::Variable(name) = &self.buffer { Some(name.clone()) } else { None };
            }
            (Pick::Inner, Some(StdType::Result)) if !has_debug => ".ok().unwrap()",
            (Pick::Inner, Some(StdType::Result | StdType::Option)) => ".unwrap()",
            (Pick::Inner, _) => ".collect::<$Vec<_>>()",
            (Pick::Error, _) if has_debug => ".unwrap_err()",
            (Pick::Error, _) => ".err().unwrap()",
            (Pick::ErrorText, _) if has_debug => ".unwrap_err().to_string()",
            (Pick::ErrorText, _) => ".err().unwrap().to_string()",
        };
        Some(receiver(&call) + &self.fill(suffix, &[]))
    }

    /// A statement that makes a call for its effect.
    fn statement_for(&self, call: &str, callable: &Callable) -> String {
        let result = &self.table.types[callable.result().ty];
        if result.is(StdType::Result) && self.effects_succeed {
            format!("{call}.unwrap();")
        } else if result.is(StdType::Result) || result.is_own() {
            format!("let _ = {call};")
        } else {
            format!("{call};")
        }
    }

    /// One argument of a call. It gets a variable if it is read after the call, or is a struct literal before a dot.
    fn argument(&mut self, callable: &Callable, pick: Pick, position: usize, argument: &Term) -> Option<String> {
        let table = self.table;
        let parameter = &callable.operation.parameters[position];
        let parameter_type = callable.parameters[position].ty;
        let is_receiver = parameter.name == "self";
        let context = if parameter.ty.is_some() || is_receiver { TypeContext::Unknown } else { TypeContext::Known };
        let is_struct_literal = argument
            .call()
            .is_some_and(|(inner, _)| matches!(table[inner].operation.form, Form::Build { fields: Fields::Named, .. }));
        let ty = &table.types[parameter_type];
        let is_buffer =
            matches!(self.buffer, Buffer::Wanted) && ty.is(StdType::RefMut) && table.types.is_bytes(ty.arguments[0]);
        let needs_variable = pick == Pick::Argument(position) || is_receiver && is_struct_literal || is_buffer;
        // A temporary would not last as long as the variable that borrows it. A literal lasts for ever.
        let is_literal = ty.is(StdType::Ref) && argument.call().is_none() && !matches!(ty.shape, Shape::Pointer { .. });
        let may_be_kept = self.is_kept && table.types[callable.result().ty].may_borrow;
        let needs_variable = needs_variable || may_be_kept && ty.is_std(StdType::is_reference) && !is_literal;
        if !needs_variable {
            let value = self.term(argument, parameter_type, context)?;
            return Some(parameter.closure_head.clone().unwrap_or_default() + &value);
        }

        let (binding, borrow) = match ty.std {
            Some(StdType::RefMut) => ("let mut", "&mut "),
            Some(StdType::Ref) => ("let", "&"),
            _ => ("let", ""),
        };
        let value_type = match ty.shape {
            Shape::Pointer { to, .. } if !borrow.is_empty() => to,
            _ => parameter_type,
        };
        let was_kept = std::mem::replace(&mut self.is_kept, true);
        let value = self.term(argument, value_type, context)?;
        self.is_kept = was_kept;
        let value = value.trim_start_matches("&mut ").trim_start_matches('&');
        if self.variables.iter().any(|variable| variable == value) {
            return Some(format!("{borrow}{value}"));
        }
        let variable = self.new_variable(&parameter.name, argument.ty);
        self.statements.push(format!("{binding} {variable} = {value};"));
        if is_buffer {
            self.buffer = Buffer::Variable(variable.clone());
        }
        Some(format!("{borrow}{variable}"))
    }

    /// A call of an operation with arguments that are already written. `None` if the viewpoint cannot make the call.
    pub fn application(&mut self, callable: &Callable, arguments: &[String]) -> Option<String> {
        let operation = callable.operation;
        let is_visible = match self.viewpoint {
            Viewpoint::Module(module) => is_visible_from(operation, module),
            Viewpoint::Outside(_) => operation.access == Access::Public,
        };
        if !is_visible {
            return None;
        }
        if let Form::Associated { via: Some(own_trait), .. } | Form::Method { via: Some(own_trait) } = &operation.form {
            self.import_trait(own_trait)?;
        }
        if let Some(path) = &operation.std_trait {
            let path = self.fill(&format!("$std::{path}"), &[]);
            self.imports.insert(path);
        }
        let turbofish = self.fill(&operation.turbofish, &[]);
        let name = operation.name.clone() + &turbofish;
        let list = arguments.join(", ");
        self.is_async |= operation.is_async;
        let call = match &operation.form {
            Form::Function(path) => format!("{}{turbofish}({list})", self.path(path, Space::Values)?),
            Form::Associated { owner, .. } => format!("{}::{name}({list})", self.owner(callable, owner)?),
            Form::Method { .. } => {
                // `a.into_iter()` would call the method of `A`, and not that of `&A`.
                let is_for_reference = operation.call.starts_with("<&");
                let first = if is_for_reference { receiver(&arguments[0]) } else { unborrowed_receiver(&arguments[0]) };
                format!("{first}.{name}({})", arguments[1..].join(", "))
            }
            Form::Field => format!("{}.{name}", unborrowed_receiver(&arguments[0])),
            Form::Build { owner, variant, fields } => {
                let mut path = self.owner(callable, owner)?;
                if let Some(variant) = variant {
                    path = format!("{path}::{variant}");
                }
                match fields {
                    Fields::Unit => path,
                    Fields::Tuple => format!("{path}({list})"),
                    Fields::Named => {
                        let field = |(field, value): (&Parameter, &String)| {
                            if field.name == *value { value.clone() } else { format!("{}: {value}", field.name) }
                        };
                        let fields: Vec<String> = operation.parameters.iter().zip(arguments).map(field).collect();
                        format!("{path} {{ {} }}", fields.join(", "))
                    }
                }
            }
            Form::Template(template) => self.templated_call(callable, template, arguments)?,
        };
        Some(if operation.is_async { call + ".await" } else { call })
    }

    fn import_trait(&mut self, own_trait: &Path) -> Option<()> {
        let path = self.path(own_trait, Space::Types)?;
        // Outside the crate, many tests share one file's imports, and two traits may have the same name.
        let alias = if matches!(self.viewpoint, Viewpoint::Outside(_)) { " as _" } else { "" };
        if path.contains("::") {
            self.imports.insert(path + alias);
        }
        Some(())
    }

    /// A call with a syntax of its own, such as `a + b` or `text.parse::<T>()`. [`Form::Template`] explains the marks.
    fn templated_call(&mut self, callable: &Callable, template: &str, arguments: &[String]) -> Option<String> {
        let template =
            if self.has_prelude { template } else { &template.replace("{r0}.to_string()", "$format!(\"{}\", {r0})") };
        let is_fallible =
            self.table.types[callable.result().ty].is(StdType::Result) && callable.operation.name != "from";
        let result = callable.picked(if is_fallible { Pick::Inner } else { Pick::Whole })?.ty;
        let ty = if template.contains("{T}") { self.type_name(result)? } else { String::new() };
        // A type at the start of an expression is written as `Vec::<u8>` or `<[u8; 4]>`.
        let ty = match ty.split_once('<') {
            _ if !template.starts_with("{T}") => ty,
            Some((path, rest)) if ty.starts_with(char::is_alphabetic) => format!("{path}::<{rest}"),
            _ if ty.starts_with(['&', '[', '(']) => format!("<{ty}>"),
            _ => ty,
        };
        let is_operator = template.starts_with(['-', '!']) || template.starts_with("{0} ");
        let plain =
            arguments.iter().map(|argument| if is_operator { operand(argument.clone()) } else { argument.clone() });
        let receivers = arguments.iter().map(|argument| unborrowed_receiver(argument));
        let parts: Vec<String> = plain.chain(receivers).chain([ty]).collect();
        // `fill` knows only numbered marks, so each named mark becomes the position of its part.
        let count = arguments.len();
        let mut template = template.to_owned();
        for (mark, position) in [("{r0}", count), ("{r1}", count + 1), ("{T}", 2 * count)] {
            template = template.replace(mark, &format!("{{{position}}}"));
        }
        Some(self.fill(&template, &parts))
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

    /// The path of the type that an operation belongs to, with the generic arguments that the call's arguments do not show.
    fn owner(&mut self, callable: &Callable, owner: &Path) -> Option<String> {
        let types = &self.table.types;
        let signature = callable.picks.iter().map(|(_, facts)| facts).chain(&callable.parameters);
        let is_owner = |&ty: &TypeId| matches!(&types[ty].shape, Shape::Own(path) if path == owner);
        match signature.map(|facts| types.pointee(facts.ty)).find(is_owner) {
            Some(ty) if !shows_types(types, callable, &types[ty].arguments) => {
                Some(self.type_name(ty)?.replacen('<', "::<", 1))
            }
            _ => self.path(owner, Space::Types),
        }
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

/// Whether each of the generic arguments is the type of a parameter of its own, whose value is written so as to show that type.
fn shows_types(types: &Types, callable: &Callable, generic_arguments: &[TypeId]) -> bool {
    let parameters = callable.operation.parameters.iter().zip(&callable.parameters);
    let generic = parameters.filter(|(parameter, _)| parameter.ty.is_some() && parameter.closure_head.is_none());
    generic.map(|(_, facts)| types.pointee(facts.ty)).eq(generic_arguments.iter().copied())
}
