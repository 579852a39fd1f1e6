//! Writes the code that offers each small change to a value, from the way in which the value's type is spelt.
//!
//! In that code, `v` is a mutable reference to the value, and `__c` is one to the hook's `Change`.

use std::collections::BTreeSet;

use syn::{Fields, GenericArgument, Item, PathArguments, Type};

use super::HOOK;

/// Writes code for types, and notes the names of those that it cannot look into. The crate may define them.
#[derive(Default)]
pub struct Changes {
    pub named: BTreeSet<String>,
}

impl Changes {
    /// Returns a block that offers the changes of `value`, which is a mutable reference to a `ty`.
    pub fn of(&mut self, value: &str, ty: &Type) -> String {
        format!("{{ let v = {value}; {} }}", self.statements(ty))
    }

    fn statements(&mut self, ty: &Type) -> String {
        match ty {
            Type::Paren(inner) => self.statements(&inner.elem),
            Type::Tuple(tuple) => {
                tuple.elems.iter().enumerate().map(|(at, ty)| self.of(&format!("&mut v.{at}"), ty)).collect()
            }
            Type::Array(syn::TypeArray { elem, .. }) | Type::Slice(syn::TypeSlice { elem, .. }) => self.elements(elem),
            Type::Reference(reference)
                if reference.mutability.is_none() && matches!(*reference.elem, Type::Slice(_)) =>
            {
                "let shorter = v.split_last().map(|parts| parts.1); __c.to(v, shorter);".to_owned()
            }
            Type::Path(path) if path.qself.is_none() => {
                self.named_type(path.path.segments.last().expect("a path has a segment"))
            }
            _ => "v.__fitcheck_change(__c);".to_owned(),
        }
    }

    fn named_type(&mut self, segment: &syn::PathSegment) -> String {
        let arguments: Vec<&Type> = match &segment.arguments {
            PathArguments::AngleBracketed(list) => list
                .args
                .iter()
                .filter_map(|argument| if let GenericArgument::Type(ty) = argument { Some(ty) } else { None })
                .collect(),
            _ => Vec::new(),
        };
        let new = format!("(&{HOOK}::of_items(v.iter())).__fitcheck_new()");
        match (segment.ident.to_string().as_str(), &arguments[..]) {
            ("Vec", [element]) => self.list(element),
            ("VecDeque", [element]) => format!("__c.queue(v, |__c, v| {{ {} }});", self.list(element)),
            ("Cow", [Type::Slice(slice)]) => format!("__c.cow(v, |__c, v| {{ {} }});", self.list(&slice.elem)),
            ("Cow", [inner]) => format!("__c.cow(v, |__c, v| {{ {} }});", self.statements(inner)),
            ("Box", [inner]) => self.of("&mut **v", inner),
            ("Option", [inner]) => {
                let inside = self.of("v", inner);
                format!(
                    "let new = {new}; if let Some(v) = v.as_mut() {inside} if v.is_some() {{ __c.to(v, Some(None)) }} else {{ __c.to(v, new.map(Some)) }}"
                )
            }
            ("Result", [ok, rest @ ..]) => {
                let (ok, error) = (self.of("v", ok), rest.first().map_or("{}".to_owned(), |error| self.of("v", error)));
                format!(
                    "let new = {new}; match v.as_mut() {{ Ok(v) => {ok} Err(v) => {error} }} if v.is_err() {{ __c.to(v, new.map(Ok)) }}"
                )
            }
            ("BTreeSet", [_]) => "v.retain(|_| !__c.now());".to_owned(),
            ("BTreeMap", [_, value]) => {
                format!("for v in v.values_mut() {} v.retain(|_, _| !__c.now());", self.of("v", value))
            }
            // The order of these is random, so no index could name one element.
            ("HashSet" | "HashMap" | "BinaryHeap", [_, ..]) => "if !v.is_empty() && __c.now() { v.clear() }".to_owned(),
            (name, _) => {
                self.named.insert(name.to_owned());
                "v.__fitcheck_change(__c);".to_owned()
            }
        }
    }

    fn elements(&mut self, element: &Type) -> String {
        format!("for v in v.iter_mut() {} __c.order(&mut v[..]);", self.of("v", element))
    }

    fn list(&mut self, element: &Type) -> String {
        let length = "__c.length(v, |it| (&items).__fitcheck_copy(it), (&items).__fitcheck_new());";
        format!("{} let items = {HOOK}::of_items(v.iter()); {length}", self.elements(element))
    }

    /// Returns the body of the method that offers the changes of a struct or an enum. It can reach private fields.
    pub fn of_definition(&mut self, item: &Item) -> String {
        match item {
            Item::Struct(item) => self.fields(&item.fields, |member| format!("&mut self.{member}")).concat(),
            Item::Enum(item) => {
                let mut body = String::new();
                let variants: Vec<_> =
                    item.variants.iter().filter(|variant| is_unconditional(&variant.attrs)).collect();
                for variant in &variants {
                    for (member, block) in
                        members(&variant.fields).iter().zip(self.fields(&variant.fields, |_| "v".to_owned()))
                    {
                        body +=
                            &format!("if let Self::{} {{ {}: v, .. }} = &mut *self {block}", variant.ident, member.0);
                    }
                }
                for variant in variants.iter().filter(|variant| variant.fields.is_empty()) {
                    body += &format!("__c.to(self, Some(Self::{} {{}}));", variant.ident);
                }
                body
            }
            _ => String::new(),
        }
    }

    fn fields(&mut self, fields: &Fields, reference: impl Fn(&str) -> String) -> Vec<String> {
        members(fields).into_iter().map(|(member, ty)| self.of(&reference(&member), ty)).collect()
    }
}

/// Returns the name and the type of each field that is always compiled.
fn members(fields: &Fields) -> Vec<(String, &Type)> {
    let all = fields.iter().enumerate().filter(|(_, field)| is_unconditional(&field.attrs));
    all.map(|(at, field)| (field.ident.as_ref().map_or(at.to_string(), ToString::to_string), &field.ty)).collect()
}

pub fn is_unconditional(attributes: &[syn::Attribute]) -> bool {
    !attributes.iter().any(|attribute| attribute.path().is_ident("cfg"))
}
