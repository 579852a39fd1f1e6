//! Writes a term as an expression: a literal, a list or a variant here, and a call through [`super::calls`].

use super::{RustWriter, TypeContext};
use crate::search::calling::spelling::{byte_string, float, operand, with_underscores};
use crate::search::calling::types::Variant;
use crate::search::calling::{Head, Shape, StdType, Term, Type, TypeId};

impl RustWriter<'_> {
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
}
