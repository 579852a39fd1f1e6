//! Writes the assertion for a witness.
//!
//! The call program reports a value only as its `Debug` text. For std types, and for types that derive `Debug`, that
//! text is nearly Rust. So it is parsed back into a term, and the term is written as the expected value.

use fitcheck_source::api::{Fields, Form, Space};
use fitcheck_source::syntax::words;
use quote::ToTokens;
use syn::{Expr, Lit, UnOp};

use crate::search::calling::{
    CallTable, Head, Pick, RustWriter, Shape, StdType, Term, TypeContext, TypeFacts, TypeId, byte_string, receiver,
};

/// A longer assertion is split over several lines. The limit counts the indentation of the test's body.
const LONGEST_LINE: usize = 100;
const INDENTATION: usize = 4;

/// An assertion about the value itself. `None` if the value can only be compared as text.
///
/// `call` is the code that gives the value. `debug_text` shows the original's value, and `mutated` the mutant's, if it has one.
pub fn assert_value(
    table: &CallTable,
    writer: &mut RustWriter,
    facts: TypeFacts,
    call: &str,
    debug_text: &str,
    mutated: Option<&str>,
) -> Option<String> {
    let std = table.types[facts.ty].std;
    match (std, debug_text) {
        (Some(StdType::Bool), "true") => return Some(assert_true(call)),
        (Some(StdType::Bool), _) => return Some(assert_true(&negated(call))),
        (Some(StdType::F32 | StdType::F64), "NaN") => return Some(assert_method(call, "is_nan")),
        (Some(StdType::Option), "None") => return Some(assert_method(call, "is_none")),
        (Some(StdType::Cow), _) if is_list_of_numbers(debug_text) => {
            return Some(assert_equal(&format!("*{}", receiver(call)), debug_text));
        }
        _ => {}
    }
    if facts.has_eq
        && let Ok(expression) = syn::parse_str(debug_text)
        && let Some(value) = read_value(table, &expression, facts.ty)
        && let Some(expected) = write_value(table, writer, &value, facts.ty)
    {
        if let Some(text) = text_of_bytes(table, &value).filter(|text| text.len() > 3 && !expected.starts_with("b\"")) {
            return Some(assert_equal(call, &format!("{text:?}.as_bytes()")));
        }
        return Some(if expected == "[]" { assert_method(call, "is_empty") } else { assert_equal(call, &expected) });
    }
    if let Some(pattern) = mutated.and_then(|mutated| telling_pattern(table, writer, facts.ty, debug_text, mutated)) {
        return Some(assert_true(&format!("matches!({call}, {pattern})")));
    }
    // The value cannot be written, but asserting its variant is enough if the mutant gives another variant.
    let (variant, method) = match std? {
        StdType::Result if debug_text.starts_with("Err") => ("Err", "is_err"),
        StdType::Result => ("Ok", "is_ok"),
        StdType::Option => ("Some", "is_some"),
        _ => return None,
    };
    let mutant_keeps_variant = mutated.is_some_and(|text| text.starts_with(variant));
    (!mutant_keeps_variant).then(|| assert_method(call, method))
}

fn is_list_of_numbers(debug_text: &str) -> bool {
    let items = debug_text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    items.is_some_and(|items| items.split(", ").all(|item| item.parse::<i128>().is_ok()))
}

/// A pattern such as `Err(Fault::Late(..))`, which matches the original's value, and whose variant the mutant's value lacks.
fn telling_pattern(
    table: &CallTable,
    writer: &mut RustWriter,
    id: TypeId,
    text: &str,
    mutated: &str,
) -> Option<String> {
    let variant_of = |text: &str| words(text).next().map(str::to_owned);
    let (ty, variant) = (&table.types[id], variant_of(text)?);
    match &ty.shape {
        Shape::Variants(variants) if variant_of(mutated)? == variant => {
            let inner = *variants.iter().find(|it| it.debug_name == Some(&variant))?.fields.first()?;
            let [text, mutated] = [text, mutated].map(|text| text.split_once('(').map(|(_, inside)| inside));
            Some(format!("{variant}({})", telling_pattern(table, writer, inner, text?, mutated?)?))
        }
        Shape::Own(path) if variant_of(mutated)? != variant => {
            let fields = table.api.operations.iter().find_map(|operation| match &operation.form {
                Form::Build { owner, variant: Some(name), fields } if owner == path && *name == variant => Some(fields),
                _ => None,
            })?;
            let rest = match fields {
                Fields::Unit => "",
                Fields::Tuple => "(..)",
                Fields::Named => " { .. }",
            };
            Some(format!("{}::{variant}{rest}", writer.path(path, Space::Types)?))
        }
        _ => None,
    }
}

/// The text that a list of bytes holds, if that text has no control characters but those of a terminal.
pub fn text_of_bytes(table: &CallTable, value: &Term) -> Option<String> {
    let text = String::from_utf8(table.bytes(&value.parts)?).ok()?;
    text.chars().all(|c| !c.is_control() || "\n\r\t\x1b".contains(c)).then_some(text)
}

/// An assertion that compares the value's `Debug` text.
pub fn assert_debug_text(writer: &mut RustWriter, call: &str, debug_text: &str) -> String {
    assert_equal(&writer.fill("$format!(\"{:?}\", {0})", &[call.to_owned()]), &string_literal(debug_text))
}

fn negated(condition: &str) -> String {
    match (condition.strip_prefix('!'), syn::parse_str(condition)) {
        (Some(positive), Ok(Expr::Unary(_))) => positive.to_owned(),
        _ => format!("!{}", receiver(condition)),
    }
}

fn assert_true(condition: &str) -> String {
    format!("assert!({condition});")
}

fn assert_method(call: &str, method: &str) -> String {
    assert_true(&format!("{}.{method}()", receiver(call)))
}

pub fn assert_equal(left: &str, right: &str) -> String {
    let line = format!("assert_eq!({left}, {right});");
    if INDENTATION + line.len() <= LONGEST_LINE { line } else { format!("assert_eq!(\n    {left},\n    {right}\n);") }
}

/// The text as a string literal. It is a raw string if that saves escapes.
fn string_literal(text: &str) -> String {
    let may_be_raw = !text.contains("\"#") && text.chars().all(|c| c == ' ' || c.is_ascii_graphic());
    if may_be_raw && text.contains(['"', '\\']) { format!("r#\"{text}\"#") } else { format!("{text:?}") }
}

/// The expected value as source code.
///
/// `==` can compare a `String` with `"a"`, and a `Vec<String>` with `["a"]`. These short forms are used where they
/// work.
fn write_value(table: &CallTable, writer: &mut RustWriter, value: &Term, id: TypeId) -> Option<String> {
    let ty = &table.types[id];
    match (&value.head, &ty.shape) {
        (Head::Text(text), Shape::Text { .. }) if ty.is_std(StdType::equals_string_literal) => {
            Some(format!("{text:?}"))
        }
        (Head::List, &Shape::List { element, .. }) if ty.is_std(StdType::equals_array_literal) => {
            if let Some(text) = table.bytes(&value.parts).as_deref().and_then(byte_string) {
                return Some(text);
            }
            let write_item = |item: &Term| match item.head {
                Head::Text(_) => write_value(table, writer, item, element),
                _ => writer.term(item, element, TypeContext::Compared),
            };
            Some(format!("[{}]", value.parts.iter().map(write_item).collect::<Option<Vec<_>>>()?.join(", ")))
        }
        _ => writer.term(value, id, TypeContext::Compared),
    }
}

/// The term for a value of the type, given the value's `Debug` text parsed as an expression.
fn read_value(table: &CallTable, expression: &Expr, id: TypeId) -> Option<Term> {
    let id = table.types.pointee(id);
    let (head, parts) = match (&table.types[id].shape, expression) {
        (_, Expr::Lit(literal)) => return read_literal(table, &literal.lit, id),
        (_, Expr::Unary(negation)) if matches!(negation.op, UnOp::Neg(_)) => {
            match read_value(table, &negation.expr, id)?.head {
                Head::Integer(number) => (Head::Integer(-number), Vec::new()),
                Head::Float(number) => (Head::Float(-number), Vec::new()),
                _ => return None,
            }
        }
        (&Shape::List { element, .. }, Expr::Array(array)) => {
            (Head::List, array.elems.iter().map(|item| read_value(table, item, element)).collect::<Option<_>>()?)
        }
        (Shape::Variants(variants), _) => {
            let (name, fields) = name_and_fields(expression)?;
            let index = variants.iter().position(|variant| variant.debug_name == Some(&name))?;
            (Head::Variant(index), read_fields(table, &fields, &variants[index].fields)?)
        }
        (Shape::Own(_), _) => {
            let (name, fields) = name_and_fields(expression)?;
            let builds_value = |&&(producer, pick): &&(_, Pick)| match &table[producer].operation.form {
                Form::Build { owner, variant, .. } => {
                    pick == Pick::Whole && variant.as_ref().or(owner.last()) == Some(&name)
                }
                _ => false,
            };
            let &(producer, pick) = table.producers(id).iter().find(builds_value)?;
            (Head::Call(producer, pick), read_fields(table, &fields, &table[producer].parameter_types())?)
        }
        _ => return None,
    };
    Some(Term { ty: id, head, parts })
}

/// The name and the fields of a struct, a variant or a tuple. A tuple's name is empty.
fn name_and_fields(expression: &Expr) -> Option<(String, Vec<&Expr>)> {
    let last_segment = |path: &syn::Path| path.segments.last().map(|segment| segment.ident.to_string());
    match expression {
        Expr::Path(unit) => Some((last_segment(&unit.path)?, Vec::new())),
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else { return None };
            Some((last_segment(&function.path)?, call.args.iter().collect()))
        }
        // With `..`, the text hides some fields.
        Expr::Struct(value) if value.dot2_token.is_none() => {
            Some((last_segment(&value.path)?, value.fields.iter().map(|field| &field.expr).collect()))
        }
        Expr::Tuple(tuple) => Some((String::new(), tuple.elems.iter().collect())),
        _ => None,
    }
}

fn read_fields(table: &CallTable, fields: &[&Expr], types: &[TypeId]) -> Option<Vec<Term>> {
    if fields.len() != types.len() {
        return None;
    }
    fields.iter().zip(types).map(|(field, &ty)| read_value(table, field, ty)).collect()
}

fn read_literal(table: &CallTable, literal: &Lit, id: TypeId) -> Option<Term> {
    let ty = &table.types[id];
    let head = match (&ty.shape, literal) {
        (Shape::Integer { .. }, Lit::Int(number)) => Head::Integer(number.base10_parse().ok()?),
        (Shape::Float, Lit::Float(number)) => Head::Float(number.base10_parse().ok()?),
        (Shape::Char, Lit::Char(letter)) => Head::Char(letter.value()),
        (Shape::Text { .. }, Lit::Str(text)) => Head::Text(text.value()),
        (_, Lit::Bool(value)) if ty.is(StdType::Bool) => Head::Variant(value.value.into()),
        (Shape::Variants(variants), _) if ty.is(StdType::Duration) => {
            let fields = variants[0].fields.iter().zip(seconds_and_nanoseconds(literal)?);
            let parts = fields.map(|(&ty, number)| Term::leaf(ty, Head::Integer(number))).collect();
            return Some(Term { ty: id, head: Head::Variant(0), parts });
        }
        _ => return None,
    };
    Some(Term::leaf(id, head))
}

/// Reads a `Duration`'s `Debug` text, such as `1.5ms`.
fn seconds_and_nanoseconds(literal: &Lit) -> Option<[i128; 2]> {
    let text = literal.to_token_stream().to_string();
    let digits = text.strip_suffix(literal.suffix())?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let places = 3 * ["ns", "µs", "ms", "s"].iter().position(|&unit| unit == literal.suffix())?;
    let nanoseconds: i128 = format!("{whole}{fraction:0<places$}").parse().ok()?;
    Some([nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000])
}
