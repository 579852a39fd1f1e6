//! The assertion that pins a value, given the value's `Debug` text.

use fitcheck_source::api::Form;
use quote::ToTokens;
use syn::{Expr, Lit};

use super::witness::{assertion, holds};
use crate::search::calling::{Answer, Head, Menu, Pick, Shape, Speller, Term, TypeId, receiver};

pub fn equal(left: &str, right: &str) -> String {
    assertion("assert_eq", &[left, right])
}

/// Raw, if that reads better.
pub fn quoted(text: &str) -> String {
    let is_safe = !text.contains("\"#") && text.chars().all(|c| c == ' ' || c.is_ascii_graphic());
    if is_safe && text.contains(['"', '\\']) { format!("r#\"{text}\"#") } else { format!("{text:?}") }
}

/// `None` if the value can only be compared as text. `call` is the term as it was written.
pub fn check(
    menu: &Menu,
    speller: &mut Speller,
    term: &Term,
    call: &str,
    shown: &str,
    mutated: &Answer,
) -> Option<String> {
    let ty = &menu.types[term.ty];
    let keeps_variant = |variant: &str| matches!(mutated, Answer::Returned(text) if text.starts_with(variant));
    match (ty.name.as_str(), shown) {
        ("bool", "true") => return Some(assertion("assert", &[call])),
        ("bool", _) => return Some(assertion("assert", &[&format!("!{}", receiver(call))])),
        ("f32" | "f64", "NaN") => return Some(holds(call, "is_nan")),
        ("Option", "None") => return Some(holds(call, "is_none")),
        _ => {}
    }
    let has_eq = menu.kind(term)?.has_eq;
    let value = syn::parse_str(shown).ok().and_then(|expr| read(menu, &expr, term.ty)).filter(|_| has_eq);
    match value.and_then(|value| literal(menu, speller, &value, term.ty)) {
        Some(empty) if empty == "[]" => Some(holds(call, "is_empty")),
        Some(value) => Some(equal(call, &value)),
        None if ty.name == "Result" && shown.starts_with("Err") && !keeps_variant("Err") => Some(holds(call, "is_err")),
        None if ty.name == "Result" && shown.starts_with("Ok") && !keeps_variant("Ok") => Some(holds(call, "is_ok")),
        None if ty.name == "Option" && !keeps_variant("Some") => Some(holds(call, "is_some")),
        None => None,
    }
}

/// At the top, and in a list there, text equals a plain literal whatever its type, and so does a list.
fn literal(menu: &Menu, speller: &mut Speller, value: &Term, ty: TypeId) -> Option<String> {
    let is_text = |ty: TypeId| ["String", "Cow", "&"].contains(&menu.types[ty].name.as_str());
    match (&value.head, &menu.types[ty].shape) {
        (Head::Text(text), Shape::Text(_)) if is_text(ty) => Some(format!("{text:?}")),
        (Head::List, &Shape::List { element, .. }) if !menu.types[ty].name.starts_with(['B', 'H', 'I']) => {
            let mut item = |part: &Term| match part.head {
                Head::Text(_) => literal(menu, speller, part, element),
                _ => speller.term(part, element, false),
            };
            Some(format!("[{}]", value.parts.iter().map(&mut item).collect::<Option<Vec<_>>>()?.join(", ")))
        }
        _ => speller.term(value, ty, false),
    }
}

/// `Debug` writes the standard types, and those that derive it, much as Rust does.
fn read(menu: &Menu, expr: &Expr, ty: TypeId) -> Option<Term> {
    let ty = menu.types.pointee(ty);
    let (sign, unsigned) = if let Expr::Unary(negated) = expr { (-1, &*negated.expr) } else { (1, expr) };
    let lit = if let Expr::Lit(literal) = unsigned { Some(&literal.lit) } else { None };
    let last = |path: &syn::Path| path.segments.last().map(|segment| segment.ident.to_string());
    let (name, fields): (Option<String>, Vec<&Expr>) = match expr {
        Expr::Path(path) => (last(&path.path), Vec::new()),
        Expr::Call(call) => {
            (if let Expr::Path(path) = &*call.func { last(&path.path) } else { None }, call.args.iter().collect())
        }
        Expr::Struct(value) if value.dot2_token.is_none() => {
            (last(&value.path), value.fields.iter().map(|it| &it.expr).collect())
        }
        Expr::Tuple(tuple) => (Some(String::new()), tuple.elems.iter().collect()),
        _ => (None, Vec::new()),
    };
    let all = |types: Vec<TypeId>| {
        let parts = fields.iter().zip(&types).map(|(field, &ty)| read(menu, field, ty));
        parts.collect::<Option<Vec<_>>>().filter(|_| types.len() == fields.len())
    };
    let (head, parts) = match (&menu.types[ty].shape, lit, expr) {
        (Shape::Integer { .. }, Some(Lit::Int(number)), _) => {
            (Head::Integer(sign * number.base10_parse::<i128>().ok()?), Vec::new())
        }
        (Shape::Float, Some(Lit::Float(number)), _) => {
            (Head::Float(sign as f64 * number.base10_parse::<f64>().ok()?), Vec::new())
        }
        (Shape::Char, Some(Lit::Char(letter)), _) => (Head::Char(letter.value()), Vec::new()),
        (Shape::Text(_), Some(Lit::Str(text)), _) => (Head::Text(text.value()), Vec::new()),
        (Shape::Variants(_), Some(Lit::Bool(value)), _) => (Head::Variant(value.value.into()), Vec::new()),
        (&Shape::List { element, .. }, _, Expr::Array(array)) => {
            // Slices of different lengths have no literal of one type.
            let is_nested_slice =
                matches!(menu.types[element].shape, Shape::List { template, .. } if template.starts_with('&'));
            let array = Some(array).filter(|_| !is_nested_slice)?;
            (Head::List, array.elems.iter().map(|item| read(menu, item, element)).collect::<Option<_>>()?)
        }
        (Shape::Variants(variants), Some(lit @ (Lit::Int(_) | Lit::Float(_))), _) => {
            (Head::Variant(0), duration(lit, &variants[0].1)?)
        }
        (Shape::Variants(variants), ..) if name.as_deref() == Some("SystemTime") => {
            (Head::Variant(0), all(variants[0].1.clone())?)
        }
        (Shape::Variants(variants), ..) => {
            let is_it = |template: &str| {
                template.split('(').next().and_then(|path| path.rsplit("::").next()) == name.as_deref()
            };
            let index = variants.iter().position(|(template, _)| is_it(template))?;
            (Head::Variant(index), all(variants[index].1.clone())?)
        }
        (Shape::Own(_), ..) => {
            let is_it = |&&(entry, pick): &&(_, Pick)| match &menu[entry].operation.form {
                Form::Build { owner, variant, .. } => {
                    pick == Pick::Whole && variant.as_ref().or(owner.last()) == name.as_ref()
                }
                _ => false,
            };
            let &(entry, pick) = menu.producers(ty).iter().find(is_it)?;
            (Head::Call(entry, pick), all(menu[entry].parameters.iter().map(|kind| kind.ty).collect())?)
        }
        _ => return None,
    };
    Some(Term { ty, head, parts })
}

/// The seconds and the nanoseconds of one such as `1.5ms`.
fn duration(lit: &Lit, fields: &[TypeId]) -> Option<Vec<Term>> {
    let text = lit.to_token_stream().to_string();
    let digits = text.strip_suffix(lit.suffix())?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let places = 3 * ["ns", "µs", "ms", "s"].iter().position(|&unit| unit == lit.suffix())?;
    let nanoseconds: i128 = format!("{whole}{fraction:0<places$}").parse().ok()?;
    let parts = [nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000];
    Some(fields.iter().zip(parts).map(|(&ty, part)| Term::leaf(ty, Head::Integer(part))).collect())
}
