//! Reads a `#[property]` function, and writes an `#[example]` for it from the `Debug` text of an input.

use syn::{Expr, FnArg, GenericArgument, ItemFn, Lit, PathArguments, Type};

use crate::syntax::{Code, Span, Splice};

pub struct PropertyFunction<'a> {
    text: &'a str,
    /// The offset of `text` in its file.
    start: usize,
    /// The end of the `#[property]` attribute in `text`.
    attribute_end: usize,
    /// What separates two attributes: a line's end, and the function's indentation.
    separator: String,
    types: Vec<Type>,
}

impl<'a> PropertyFunction<'a> {
    /// Returns `None` if the item in this span is not a function with the attribute `#[property]`.
    pub fn read(code: &'a Code, span: Span) -> Option<Self> {
        let text = &code.text()[span.start..span.end];
        let function: ItemFn = syn::parse_str(text).ok()?;
        let is_property = |it: &&syn::Attribute| it.path().segments.last().is_some_and(|last| last.ident == "property");
        let attribute_end = Span::of(function.attrs.iter().find(is_property)?).end;
        let line = code.text()[..span.start].rsplit('\n').next().unwrap_or_default();
        let separator = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
        let type_of = |input| if let FnArg::Typed(typed) = input { Some(*typed.ty) } else { None };
        let types = function.sig.inputs.into_iter().map(type_of).collect::<Option<_>>()?;
        Some(Self { text, start: span.start, attribute_end, separator, types })
    }

    /// Returns the attribute for an input, which has a line of `name = value` for each argument.
    ///
    /// `Debug` text does not show the types of fields, so the result is a guess that the compiler must check.
    pub fn example(&self, input: &str) -> Option<String> {
        let lines: Vec<&str> = input.lines().collect();
        let argument = |(line, ty): (&&str, &Type)| match line.split_once(" = ")?.1 {
            // The attribute converts a string by itself.
            text if text.starts_with('"') => Some(text.to_owned()),
            text => Shown(text).source(&syn::parse_str(text).ok()?, Some(ty)),
        };
        let arguments: Vec<String> = lines.iter().zip(&self.types).map(argument).collect::<Option<_>>()?;
        (lines.len() == self.types.len()).then(|| format!("#[example({})]", arguments.join(", ")))
    }

    /// Returns the edit of the file that adds an attribute below `#[property]`.
    pub fn edit_for(&self, attribute: &str) -> Splice {
        Splice::insert(self.start + self.attribute_end, format!("{}{attribute}", self.separator))
    }

    /// Returns the function's text after that edit.
    pub fn with(&self, attribute: &str) -> String {
        let (before, after) = self.text.split_at(self.attribute_end);
        format!("{before}{}{attribute}{after}", self.separator)
    }
}

/// The `Debug` text of one argument.
struct Shown<'a>(&'a str);

impl Shown<'_> {
    /// Writes a part of the text as an expression of the type `ty`.
    fn source(&self, value: &Expr, ty: Option<&Type>) -> Option<String> {
        let (name, parameters) = ty.map(name_and_parameters).unwrap_or_default();
        let first = parameters.first().copied();
        match (value, ty) {
            (Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }), Some(Type::Reference(_))) => Some(self.text(value)),
            (_, Some(Type::Reference(to))) => {
                let sign = if to.mutability.is_some() { "&mut " } else { "&" };
                Some(format!("{sign}{}", self.source(value, Some(&to.elem))?))
            }
            _ if ["Box", "Rc", "Arc"].contains(&name.as_str()) => {
                Some(format!("{name}::new({})", self.source(value, first)?))
            }
            (Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }), _) => Some(format!("{}.into()", self.text(value))),
            (Expr::Array(list), Some(Type::Slice(_) | Type::Array(_))) => {
                Some(format!("[{}]", self.list(&list.elems, |_| first)?))
            }
            (Expr::Array(list), _) => {
                let conversion = if ty.is_none() || name == "Vec" { "" } else { ".into()" };
                Some(format!("vec![{}]{conversion}", self.list(&list.elems, |_| first)?))
            }
            (Expr::Tuple(tuple), _) => {
                let comma = if tuple.elems.len() == 1 { "," } else { "" };
                Some(format!("({}{comma})", self.list(&tuple.elems, |at| parameters.get(at).copied())?))
            }
            (Expr::Call(call), _) => {
                let head = self.text(&call.func);
                let inner = match head.as_str() {
                    "Some" | "Ok" => first,
                    "Err" => parameters.get(1).copied(),
                    _ => None,
                };
                Some(format!("{}({})", qualified(&head, &name), self.list(&call.args, |_| inner)?))
            }
            (Expr::Struct(record), _) => {
                let field =
                    |it: &syn::FieldValue| Some(format!("{}: {}", self.text(&it.member), self.source(&it.expr, None)?));
                let fields: Vec<String> = record.fields.iter().map(field).collect::<Option<_>>()?;
                Some(format!("{} {{ {} }}", qualified(&self.text(&record.path), &name), fields.join(", ")))
            }
            (Expr::Path(_), _) => Some(qualified(&self.text(value), &name)),
            (Expr::Unary(negative), _) => Some(format!("-{}", self.source(&negative.expr, ty)?)),
            (Expr::Lit(_) | Expr::Range(_), _) => Some(self.text(value)),
            _ => None,
        }
    }

    fn list<'v, 't>(
        &self,
        values: impl IntoIterator<Item = &'v Expr>,
        type_at: impl Fn(usize) -> Option<&'t Type>,
    ) -> Option<String> {
        let parts = values.into_iter().enumerate().map(|(at, value)| self.source(value, type_at(at)));
        Some(parts.collect::<Option<Vec<_>>>()?.join(", "))
    }

    fn text(&self, part: &impl syn::spanned::Spanned) -> String {
        self.0[part.span().byte_range()].to_owned()
    }
}

/// Returns the last name in a type's path, if it has one, and the types inside it.
fn name_and_parameters(ty: &Type) -> (String, Vec<&Type>) {
    match ty {
        Type::Slice(syn::TypeSlice { elem, .. }) | Type::Array(syn::TypeArray { elem, .. }) => {
            (String::new(), vec![elem])
        }
        Type::Tuple(tuple) => (String::new(), tuple.elems.iter().collect()),
        Type::Path(path) => {
            let Some(last) = path.path.segments.last() else { return Default::default() };
            let PathArguments::AngleBracketed(inside) = &last.arguments else {
                return (last.ident.to_string(), Vec::new());
            };
            let types =
                inside.args.iter().filter_map(|it| if let GenericArgument::Type(ty) = it { Some(ty) } else { None });
            (last.ident.to_string(), types.collect())
        }
        _ => Default::default(),
    }
}

/// `Debug` shows a variant, or a special float, without the name of its type.
fn qualified(shown: &str, type_name: &str) -> String {
    match shown {
        _ if ["", "Option", "Result", shown].contains(&type_name) => shown.to_owned(),
        "NaN" => format!("{type_name}::NAN"),
        "inf" => format!("{type_name}::INFINITY"),
        _ => format!("{type_name}::{shown}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_text_becomes_an_expression_of_the_type() {
        let rows = [
            ("&[u8]", "[1, 2]", "&[1, 2]"),
            ("Vec<(String, Option<i8>)>", r#"[("a", Some(-1))]"#, r#"vec![("a".into(), Some(-1))]"#),
            ("Vec<Op>", "[Push(1), Pop]", "vec![Op::Push(1), Op::Pop]"),
            ("&Box<Point>", "Point { x: 1, tags: [2] }", "&Box::new(Point { x: 1, tags: vec![2] })"),
            ("f32", "-inf", "-f32::INFINITY"),
        ];
        for (ty, shown, expected) in rows {
            let source = Shown(shown).source(&syn::parse_str(shown).unwrap(), Some(&syn::parse_str(ty).unwrap()));
            assert_eq!(source.as_deref(), Some(expected));
        }
    }
}
