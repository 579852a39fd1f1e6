//! Describes the crate's public operations as laws see them: as functions from owned values to an owned value.
//!
//! For example, `fn trim(text: &str) -> &str` becomes a function from `String` to `String`, and
//! `fn sort(items: &mut [u8])` becomes a function from `Vec<u8>` to `Vec<u8>`. That lets a law pass one function's
//! output to another.

use std::collections::{BTreeSet, HashSet};

use fitcheck_source::api::{Access, Form, Operation};
use fitcheck_source::syntax::words;

use super::law::unique_name;
use super::promises::stated;
use crate::search::calling::{
    CallTable, Callable, CallableIndex, Pick, RustWriter, Shape, StdType, Type, TypeContext, TypeId, receiver,
    snake_case,
};

/// The methods of these traits get no laws of their own, because the laws for the traits' contracts cover them.
const CONTRACT_TRAITS: [&str; 6] = ["Clone", "PartialEq", "PartialOrd", "Ord", "Hash", "Debug"];

/// The end of a call whose result is an iterator.
pub const COLLECT: &str = ".collect::<Vec<_>>()";

/// The owned form of a type, such as `String` for `&str`. Two are equal if they are written the same.
#[derive(Clone, Debug)]
pub struct OwnedType {
    /// The type of the terms for it. That may be a borrowed form, such as `&str`.
    pub id: TypeId,
    /// The owned type as source code.
    pub name: String,
    pub class: TypeClass,
    /// If this is the text that a parser takes, the type that the parser returns.
    pub parsed_as: Option<TypeId>,
}

/// The groups of types that laws tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    Integer,
    Float,
    Bool,
    /// Any text, held as a `String`.
    Text,
    /// A slice or a `Vec`, held as a `Vec`.
    List,
    /// One of the crate's own types.
    Own,
    /// Another std type that is `Copy` and `Ord`, such as `char` or `Duration`.
    Scalar,
    Other,
}

/// An input of a function, or an argument of a law.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub ty: OwnedType,
}

/// How a function reports that it has no output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fallibility {
    Infallible,
    Option,
    Result,
}

/// A public operation that laws can be about.
#[derive(Clone)]
pub struct LawFunction<'a> {
    pub callable: CallableIndex,
    pub operation: &'a Operation,
    /// The start of the names of its laws. No two functions have the same.
    pub name: String,
    pub inputs: Vec<Argument>,
    /// The result, or the value inside its `Ok` or `Some`. If the function only changes its first argument, that
    /// argument.
    pub output: OwnedType,
    pub fallibility: Fallibility,
    /// The first parameter is `&mut`. No other parameter may be.
    pub changes_first: bool,
    pub returns_nothing: bool,
    /// The `use` lines that a call needs.
    pub imports: Vec<String>,
    /// A call as source code, with `__0`, `__1` and so on in place of the arguments.
    template: String,
    /// For each input, whether a call moves it.
    consumes: Vec<bool>,
}

impl PartialEq for OwnedType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl OwnedType {
    /// `None` if another crate cannot name the type.
    pub fn of(table: &CallTable, writer: &mut RustWriter, id: TypeId) -> Option<Self> {
        let id = if table.types[id].is_std(StdType::is_reference) { table.types.pointee(id) } else { id };
        let ty = &table.types[id];
        let (class, name) = match ty.shape {
            Shape::Text { .. } => (TypeClass::Text, "String".to_owned()),
            Shape::List { element, .. } if ty.is_std(StdType::is_passed_from_vec) => {
                (TypeClass::List, format!("Vec<{}>", writer.type_name(element)?))
            }
            Shape::Float => (TypeClass::Float, writer.type_name(id)?),
            Shape::Own(_) => (TypeClass::Own, writer.type_name(id)?),
            _ if ty.is_std(StdType::is_integer) => (TypeClass::Integer, writer.type_name(id)?),
            _ if ty.is(StdType::Bool) => (TypeClass::Bool, writer.type_name(id)?),
            _ if ty.is_std(StdType::is_ordered_scalar) => (TypeClass::Scalar, writer.type_name(id)?),
            _ => (TypeClass::Other, writer.type_name(id)?),
        };
        Some(Self { id, name, class, parsed_as: None })
    }

    pub fn is_number(&self) -> bool {
        matches!(self.class, TypeClass::Integer | TypeClass::Float)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.class, TypeClass::Text | TypeClass::List)
    }

    fn is_copy(&self) -> bool {
        self.is_number() || matches!(self.class, TypeClass::Bool | TypeClass::Scalar)
    }

    /// An expression that copies or clones a variable of this type.
    pub fn copy_of(&self, variable: &str) -> String {
        format!("{variable}{}", if self.is_copy() { "" } else { ".clone()" })
    }

    /// An expression for the number of characters or items in a sequence of this type.
    pub fn length_of(&self, sequence: &str) -> String {
        format!("{}.{}", receiver(sequence), if self.class == TypeClass::Text { "chars().count()" } else { "len()" })
    }

    /// A whole number as a literal of this type: `1` or `1.0`.
    pub fn literal(&self, number: u8) -> String {
        format!("{number}{}", if self.class == TypeClass::Float { ".0" } else { "" })
    }

    /// An argument of this type.
    pub fn named(&self, name: &str) -> Argument {
        Argument { name: name.to_owned(), ty: self.clone() }
    }
}

impl<'a> LawFunction<'a> {
    /// `None` if another crate cannot write a call, or if a parameter other than the first is `&mut`.
    fn new(table: &'a CallTable, crate_name: &'a str, index: CallableIndex) -> Option<Self> {
        let callable = &table[index];
        let operation = callable.operation;
        let mut writer = RustWriter::outside(table, crate_name);
        let mut inputs = Vec::new();
        let mut passed = Vec::new();
        let mut consumes = Vec::new();
        for (position, (facts, parameter)) in callable.parameters.iter().zip(&operation.parameters).enumerate() {
            let parameter_type = &table.types[facts.ty];
            if position > 0 && parameter_type.is(StdType::RefMut) {
                return None;
            }
            let owned = OwnedType::of(table, &mut writer, facts.ty)?;
            let name = match owned.class {
                _ if parameter.name != "self" => parameter.name.as_str(),
                TypeClass::Text => "text",
                TypeClass::List => "items",
                TypeClass::Own => "self",
                _ => "value",
            };
            let context = if parameter.ty.is_some() && parameter.name != "self" {
                TypeContext::Unknown
            } else {
                TypeContext::Known
            };
            let passing = passing_template(table, parameter_type, context);
            consumes.push(["{0}", "{0}.into_iter()"].contains(&passing.as_str()) && operation.form != Form::Field);
            passed.push(writer.fill(&passing, &[format!("__{position}")]));
            inputs.push(owned.named(&writer.new_variable(&snake_case(name), owned.id)));
        }

        let call = writer.application(callable, &passed)?;
        let OwnedCall { template, mut output, fallibility } = OwnedCall::new(table, &mut writer, callable, call)?;
        let changes_first = callable.parameters.first().is_some_and(|first| table.types[first.ty].is(StdType::RefMut));
        let returns_nothing = table.types[callable.result().ty].is_unit();
        if changes_first && returns_nothing {
            output = inputs[0].ty.clone();
        }
        // A function that takes only a text, and can fail, counts as a parser.
        if let [Argument { ty, .. }] = &mut inputs[..]
            && ty.class == TypeClass::Text
            && fallibility != Fallibility::Infallible
        {
            ty.parsed_as = Some(output.id);
        }
        let name = snake_case(&qualified_name(operation, "_"));
        let imports = writer.imports();
        Some(Self {
            callable: index,
            operation,
            name,
            inputs,
            output,
            fallibility,
            changes_first,
            returns_nothing,
            imports,
            template,
            consumes,
        })
    }

    /// This function followed by `to_string`, if its output has `Display` but cannot be compared.
    fn with_output_as_text(&self, table: &CallTable) -> Option<Self> {
        let output = table[self.callable].picked(self.pick())?;
        if self.changes_first || output.has_eq || !traits(table, output.ty).contains("Display") {
            return None;
        }
        Some(Self {
            name: format!("{}_as_text", self.name),
            output: OwnedType { name: "String".to_owned(), class: TypeClass::Text, ..self.output.clone() },
            template: with_method_on_output(&self.template, self.fallibility, "to_string"),
            ..self.clone()
        })
    }

    /// This function followed by `into_bytes`, if it turns bytes into text. A decoder may take that text as bytes.
    pub fn with_output_as_bytes(&self) -> Option<Self> {
        let bytes = &self.inputs.first()?.ty;
        (self.output.class == TypeClass::Text && bytes.name == "Vec<u8>" && !self.changes_first).then(|| Self {
            output: bytes.clone(),
            template: with_method_on_output(&self.template, self.fallibility, "into_bytes"),
            ..self.clone()
        })
    }

    /// The part of a call's result that is the output.
    pub fn pick(&self) -> Pick {
        if self.is_infallible() { Pick::Whole } else { Pick::Inner }
    }

    /// The function's name without its type, as a caller writes it.
    pub fn verb(&self) -> &str {
        verb(self.operation)
    }

    /// The function's name for a comment, such as `` `Stack::push` ``.
    pub fn title(&self) -> String {
        format!("`{}`", qualified_name(self.operation, "::"))
    }

    /// Whether the function's docs have one of these phrases, which must be in lower case.
    pub fn docs_say(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.operation.docs.contains(phrase))
    }

    /// Whether the function's docs state one of these phrases, with no condition.
    pub fn docs_promise(&self, phrases: &[&str]) -> bool {
        stated(&self.operation.docs, phrases).next().is_some()
    }

    /// Whether the function's docs name `other` just after one of these phrases, as in "the inverse of `other`".
    pub fn docs_relate(&self, phrases: &[&str], other: &Self) -> bool {
        stated(&self.operation.docs, phrases)
            .filter_map(|after| after.split_whitespace().next())
            .any(|name| words(name).any(|word| word == other.verb()))
    }

    pub fn is_infallible(&self) -> bool {
        self.fallibility == Fallibility::Infallible
    }

    /// Whether the output shows the function's whole effect: it returns a value or changes an argument, but not both.
    pub fn is_pure(&self) -> bool {
        self.changes_first == self.returns_nothing
    }

    pub fn is_parser(&self) -> bool {
        self.inputs.first().is_some_and(|input| input.ty.parsed_as.is_some())
    }

    /// The first input that is a text.
    pub fn text_input(&self) -> Option<&Argument> {
        self.inputs.iter().find(|input| input.ty.class == TypeClass::Text)
    }

    /// The type of the first `count` inputs, if there are that many and they all have the same type.
    pub fn common_input_type(&self, count: usize) -> Option<&OwnedType> {
        let (first, rest) = self.inputs.get(..count)?.split_first()?;
        rest.iter().all(|other| other.ty == first.ty).then_some(&first.ty)
    }

    /// The inputs, with the first `count` replaced by an argument of the first input's type for each of the `names`.
    pub fn inputs_replacing(&self, count: usize, names: &[&str]) -> Vec<Argument> {
        names.iter().map(|name| self.inputs[0].ty.named(name)).chain(self.inputs[count..].iter().cloned()).collect()
    }

    /// A call as source code.
    ///
    /// `given` are the expressions for the first arguments. Each further argument is a variable with its input's name.
    /// The first `movable` arguments are not used again after the call. Any other variable is cloned if the call moves
    /// it.
    pub fn call(&self, given: &[&str], movable: usize) -> String {
        let mut pieces = self.template.split("__");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (digits, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
            let Some(position) = digits.parse().ok().filter(|&position: &usize| position < self.inputs.len()) else {
                // These underscores are part of one of the user's names.
                text = format!("{text}__{piece}");
                continue;
            };
            let input = &self.inputs[position];
            let argument = given.get(position).copied().unwrap_or(&input.name);
            let is_variable = || syn::parse_str::<syn::Ident>(argument).is_ok();
            if position >= movable && self.consumes[position] && !input.ty.is_copy() && is_variable() {
                text += &input.ty.copy_of(argument);
            } else if rest.starts_with('.') || text.ends_with('&') {
                text += &receiver(argument);
            } else if text.ends_with(&format!(" {argument}: ")) {
                // In a struct literal, `x: x` is shortened to `x`.
                text.truncate(text.len() - ": ".len());
            } else {
                text += argument;
            }
            text += rest;
        }
        text
    }

    /// A statement that makes the call, and ignores any result.
    pub fn as_statement(&self, call: &str) -> String {
        if self.returns_nothing { format!("{call};") } else { format!("let _ = {call};") }
    }

    /// An expression for the output, which is still inside any `Result` or `Option`. `given` is as for [`Self::call`].
    pub fn output_of(&self, given: &[&str]) -> String {
        if self.changes_first { format!("{{ {} copy }}", self.bind("copy", given)) } else { self.call(given, 0) }
    }

    /// Statements that put the output in the variable `name`. They return from the law if the function fails.
    pub fn bind(&self, name: &str, given: &[&str]) -> String {
        if self.changes_first {
            let copy = self.inputs[0].ty.copy_of(given.first().copied().unwrap_or(&self.inputs[0].name));
            let arguments: Vec<&str> = [name].into_iter().chain(given.iter().skip(1).copied()).collect();
            return format!("let mut {name} = {copy};\n{};", self.call(&arguments, 0));
        }
        let call = self.call(given, 0);
        match self.fallibility {
            Fallibility::Infallible => format!("let {name} = {call};"),
            Fallibility::Option => format!("let Some({name}) = {call} else {{ return }};"),
            Fallibility::Result => format!("let Ok({name}) = {call} else {{ return }};"),
        }
    }

    /// A closure that takes the first inputs under these names, and returns the output.
    pub fn closure(&self, names: &[&str]) -> String {
        let call = self.call(names, names.len());
        let parameters = names.join(", ");
        if self.changes_first {
            format!("|mut {parameters}| {{ {call}; {} }}", names[0])
        } else {
            format!("|{parameters}| {call}")
        }
    }

    /// `.ok()` if the function returns a `Result`, which turns any fallible call into an `Option`.
    pub fn ok_suffix(&self) -> &'static str {
        if self.fallibility == Fallibility::Result { ".ok()" } else { "" }
    }

    /// A call for a generator, which moves variables with the inputs' names. It gives an `Option` if it can fail.
    pub fn construction(&self) -> String {
        self.call(&[], self.inputs.len()) + self.ok_suffix()
    }

    /// A function that compiles only if this function's output outlives its inputs, as a generated value must.
    pub fn ownership_check(&self) -> String {
        let parameters: Vec<String> =
            self.inputs.iter().map(|input| format!("{}: {}", input.name, input.ty.name)).collect();
        let output =
            if self.is_infallible() { self.output.name.clone() } else { format!("Option<{}>", self.output.name) };
        format!("fn make({}) -> {output} {{ {} }}", parameters.join(", "), self.construction())
    }
}

/// The template that passes an owned value, `{0}`, to a parameter of this type.
fn passing_template(table: &CallTable, parameter: &Type, context: TypeContext) -> String {
    let is_str = parameter.arguments.first().is_some_and(|&inner| table.types[inner].is(StdType::Str));
    // `&String` turns into `&str` only if the parameter's type is known. For a generic parameter it would stay
    // `&String`.
    let is_generic = context == TypeContext::Unknown;
    let template = match (parameter.std, &parameter.shape) {
        (Some(StdType::Ref), _) if is_str && is_generic => "{0}.as_str()",
        (Some(StdType::Ref), Shape::List { .. }) if is_generic => "{0}.as_slice()",
        (Some(StdType::Ref), _) if is_str => "&{0}",
        (Some(StdType::Ref), Shape::List { .. } | Shape::Pointer { .. }) => "&{0}",
        (Some(StdType::RefMut), _) => "&mut {0}",
        (Some(StdType::VecIntoIter), _) => "{0}.into_iter()",
        (Some(StdType::String), _) => "{0}",
        (_, Shape::Text { template }) => return template.replace("{0}", "{0}.as_str()"),
        _ => "{0}",
    };
    template.to_owned()
}

fn verb(operation: &Operation) -> &str {
    if operation.name == "fmt" { "to_string" } else { operation.name.trim_start_matches("r#") }
}

/// The operation's type and its verb. A struct literal, whose verb is its type, is named only once.
fn qualified_name(operation: &Operation, separator: &str) -> String {
    match (&operation.owner, verb(operation)) {
        (Some(owner), verb) if owner != verb => format!("{owner}{separator}{verb}"),
        (_, verb) => verb.to_owned(),
    }
}

/// A call, followed by whatever makes its result an owned value, such as `.to_string()` or `.collect()`.
struct OwnedCall {
    template: String,
    output: OwnedType,
    fallibility: Fallibility,
}

impl OwnedCall {
    fn new(table: &CallTable, writer: &mut RustWriter, callable: &Callable, call: String) -> Option<Self> {
        let result = callable.result().ty;
        let (fallibility, id) = match (table.types[result].std, callable.picked(Pick::Inner)) {
            (_, None) => (Fallibility::Infallible, result),
            (Some(StdType::Result), Some(inner)) => (Fallibility::Result, inner.ty),
            (Some(StdType::Option), Some(inner)) => (Fallibility::Option, inner.ty),
            (_, Some(items)) => {
                let output = OwnedType::of(table, writer, items.ty)?;
                return Some(Self {
                    template: receiver(&call) + COLLECT,
                    output,
                    fallibility: Fallibility::Infallible,
                });
            }
        };
        let ty = &table.types[id];
        // An output whose type cannot be written can still be compared. Its name only has to differ from all others.
        let unnameable = || OwnedType { id, name: format!("{id:?}"), class: TypeClass::Other, parsed_as: None };
        let output = OwnedType::of(table, writer, id).unwrap_or_else(unnameable);
        let is_borrowed =
            ty.is_std(StdType::is_reference) || callable.operation.form == Form::Field && !output.is_copy();
        let template = match output.class {
            TypeClass::Text if !ty.is(StdType::String) => with_method_on_output(&call, fallibility, "to_string"),
            TypeClass::List if !ty.is(StdType::Vec) => with_method_on_output(&call, fallibility, "to_vec"),
            _ if is_borrowed => with_method_on_output(&call, fallibility, "to_owned"),
            _ => call,
        };
        Some(Self { template, output, fallibility })
    }
}

fn with_method_on_output(call: &str, fallibility: Fallibility, method: &str) -> String {
    match fallibility {
        Fallibility::Infallible => format!("{}.{method}()", receiver(call)),
        Fallibility::Option | Fallibility::Result => format!("{}.map(|it| it.{method}())", receiver(call)),
    }
}

/// The names of the traits that the type implements, as far as the table has an operation that shows it.
pub fn traits<'a>(table: &CallTable<'a>, ty: TypeId) -> BTreeSet<&'a str> {
    let takes_type =
        |callable: &&Callable| callable.parameters.first().is_some_and(|first| table.types.pointee(first.ty) == ty);
    table.callables.iter().filter(takes_type).filter_map(|callable| callable.operation.from_trait.as_deref()).collect()
}

/// All the functions that laws can be about.
pub fn all<'a>(table: &'a CallTable, crate_name: &'a str) -> Vec<LawFunction<'a>> {
    let is_wanted = |Callable { operation, depth, .. }: &Callable| {
        let is_formatting = matches!(&operation.form, Form::Template(text) if text.contains("format!"));
        let is_contract = operation.from_trait.as_deref().is_some_and(|name| CONTRACT_TRAITS.contains(&name));
        depth.is_some()
            && operation.access == Access::Public
            && !(operation.is_deprecated || is_formatting || is_contract)
    };
    let wanted = table.iter().filter(|(_, callable)| is_wanted(callable));
    let mut functions: Vec<_> = wanted.filter_map(|(index, _)| LawFunction::new(table, crate_name, index)).collect();
    let as_text: Vec<_> = functions.iter().filter_map(|function| function.with_output_as_text(table)).collect();
    functions.extend(as_text);
    let mut taken = HashSet::new();
    for function in &mut functions {
        function.name = unique_name(&function.name, &mut taken);
    }
    functions
}
