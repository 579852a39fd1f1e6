//! Writes calls, with the variables and statements that their arguments need.

use fitcheck_source::api::{Access, Fields, Form, Parameter, Path, Space, Viewpoint};

use super::{Buffer, RustWriter, TypeContext};
use crate::search::calling::spelling::{operand, receiver, unborrowed_receiver};
use crate::search::calling::{Callable, Pick, Shape, StdType, Term, TypeId, Types, is_visible_from};

impl RustWriter<'_> {
    /// The picked value of a call. If that is a `&mut` argument, the call becomes a statement, and the value a
    /// variable.
    pub(super) fn call(&mut self, callable: &Callable, pick: Pick, arguments: &[Term]) -> Option<String> {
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
}

/// Whether each of the generic arguments is the type of a parameter of its own, whose value is written so as to show that type.
fn shows_types(types: &Types, callable: &Callable, generic_arguments: &[TypeId]) -> bool {
    let parameters = callable.operation.parameters.iter().zip(&callable.parameters);
    let generic = parameters.filter(|(parameter, _)| parameter.ty.is_some() && parameter.closure_head.is_none());
    generic.map(|(_, facts)| types.pointee(facts.ty)).eq(generic_arguments.iter().copied())
}
