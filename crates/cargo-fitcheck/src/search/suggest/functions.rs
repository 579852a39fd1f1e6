//! A crate's public operations as laws see them: functions from owned values to an owned value.

use std::collections::{BTreeSet, HashSet};

use fitcheck_source::api::{Access, Form, Operation, Viewpoint};

use crate::search::calling::{Entry, EntryIndex, Menu, Pick, Shape, Speller, TypeId, receiver, snake_case};

/// Laws reach their methods through the traits' contracts.
const CONTRACTS: [&str; 6] = ["Clone", "PartialEq", "PartialOrd", "Ord", "Hash", "Debug"];

/// The owned form of a type: `String` for `&str`.
#[derive(Clone, Debug)]
pub struct Value {
    /// What its terms have, which may be the borrowed form.
    pub ty: TypeId,
    pub name: String,
    pub sort: Sort,
    /// For the argument of a parser, what that gives.
    pub parsed_as: Option<TypeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Integer,
    Float,
    Bool,
    Text,
    List,
    Own,
    /// Any other that is `Copy`.
    Scalar,
    Other,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub value: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Never,
    Option,
    Result,
}

#[derive(Clone)]
pub struct Function<'a> {
    pub entry: EntryIndex,
    pub operation: &'a Operation,
    /// To be part of a test's name, and different for each.
    pub name: String,
    pub inputs: Vec<Argument>,
    /// What is in its `Ok` or `Some`. For one that only changes its first argument, that.
    pub output: Value,
    pub failure: Failure,
    pub changes_first: bool,
    pub returns_nothing: bool,
    pub imports: Vec<String>,
    /// With `__0`, `__1`… for the arguments.
    template: String,
    /// Whether it takes each argument by value.
    consumes: Vec<bool>,
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Value {
    pub fn of(menu: &Menu, speller: &mut Speller, ty: TypeId) -> Option<Self> {
        let ty = if menu.types[ty].name.starts_with('&') { menu.types.pointee(ty) } else { ty };
        let name = menu.types[ty].name.as_str();
        let (sort, written) = match &menu.types[ty].shape {
            Shape::Text(_) => (Sort::Text, Some("String".to_owned())),
            &Shape::List { element, .. } if ["&", "&mut", "Vec", "IntoIter"].contains(&name) => {
                (Sort::List, speller.type_name(element).map(|element| format!("Vec<{element}>")))
            }
            Shape::Integer { template: "{0}", .. } => (Sort::Integer, speller.type_name(ty)),
            Shape::Float => (Sort::Float, speller.type_name(ty)),
            Shape::Own(_) => (Sort::Own, speller.type_name(ty)),
            _ if name == "bool" => (Sort::Bool, speller.type_name(ty)),
            _ if ["char", "Duration", "SystemTime", "Ordering"].contains(&name) => {
                (Sort::Scalar, speller.type_name(ty))
            }
            _ => (Sort::Other, speller.type_name(ty)),
        };
        Some(Self { ty, name: written?, sort, parsed_as: None })
    }

    pub fn is_number(&self) -> bool {
        matches!(self.sort, Sort::Integer | Sort::Float)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.sort, Sort::Text | Sort::List)
    }

    fn is_copy(&self) -> bool {
        self.is_number() || matches!(self.sort, Sort::Bool | Sort::Scalar)
    }

    pub fn copy_of(&self, variable: &str) -> String {
        format!("{variable}{}", if self.is_copy() { "" } else { ".clone()" })
    }

    pub fn length_of(&self, sequence: &str) -> String {
        format!("{}.{}", receiver(sequence), if self.sort == Sort::Text { "chars().count()" } else { "len()" })
    }

    /// A whole number, as a literal of this type.
    pub fn number(&self, number: u8) -> String {
        format!("{number}{}", if self.sort == Sort::Float { ".0" } else { "" })
    }

    pub fn named(&self, name: &str) -> Argument {
        Argument { name: name.to_owned(), value: self.clone() }
    }
}

impl<'a> Function<'a> {
    pub fn of(menu: &'a Menu, crate_name: &'a str, index: EntryIndex) -> Option<Self> {
        let (entry, mut speller) = (&menu[index], Speller::new(menu, Viewpoint::Outside(crate_name), false));
        let (mut inputs, mut passed, mut consumes) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (kind, parameter)) in entry.parameters.iter().zip(&entry.operation.parameters).enumerate() {
            let value =
                Value::of(menu, &mut speller, kind.ty).filter(|_| at == 0 || menu.types[kind.ty].name != "&mut")?;
            let wish = match value.sort {
                _ if parameter.name != "self" => parameter.name.as_str(),
                Sort::Text => "text",
                Sort::List => "items",
                Sort::Own => "self",
                _ => "value",
            };
            // Only a parameter of a known type coerces a reference.
            let is_open = parameter.ty.is_some() && parameter.name != "self";
            let template = match (menu.types[kind.ty].name.as_str(), &menu.types[kind.ty].shape) {
                ("&", Shape::Text("{0}")) if is_open => "{0}.as_str()",
                ("&", Shape::List { .. }) if is_open => "{0}.as_slice()",
                ("&", Shape::Text("{0}") | Shape::List { .. } | Shape::Pointer(..)) => "&{0}",
                ("&mut", _) => "&mut {0}",
                ("IntoIter", _) => "{0}.into_iter()",
                (name, Shape::Text(template)) if name != "String" => &template.replace("{0}", "{0}.as_str()"),
                _ => "{0}",
            };
            consumes.push(["{0}", "{0}.into_iter()"].contains(&template) && entry.operation.form != Form::Field);
            passed.push(speller.fill(template, &[format!("__{at}")]));
            inputs.push(value.named(&speller.variable(&snake_case(wish), value.ty)));
        }
        let changes_first = entry.parameters.first().is_some_and(|kind| menu.types[kind.ty].name == "&mut");
        let call = speller.application(entry, &passed)?;
        let (template, output, failure) = outcome(menu, &mut speller, entry, call)?;
        let returns_nothing = menu.types.is_unit(entry.result().ty);
        let output = if changes_first && returns_nothing { inputs[0].value.clone() } else { output };
        if let [Argument { value, .. }] = &mut inputs[..] {
            value.parsed_as = (value.sort == Sort::Text && failure != Failure::Never).then_some(output.ty);
        }
        let (operation, imports) = (entry.operation, speller.imports());
        let verb = verb(operation);
        let owner = operation.owner.iter().filter(|owner| *owner != verb).map(String::as_str);
        let name = snake_case(&owner.chain([verb]).collect::<Vec<_>>().join("_"));
        Some(Self {
            entry: index,
            operation,
            name,
            inputs,
            output,
            failure,
            changes_first,
            returns_nothing,
            imports,
            template,
            consumes,
        })
    }

    /// The same with its output as text, if that can be printed but not compared.
    fn shown(&self, menu: &Menu) -> Option<Self> {
        let kind = menu[self.entry].kind(self.pick()).filter(|_| !self.changes_first)?;
        (!kind.has_eq && traits(menu, kind.ty).contains("Display")).then(|| Self {
            name: format!("{}_as_text", self.name),
            output: Value { name: "String".to_owned(), sort: Sort::Text, ..self.output.clone() },
            template: converted(&self.template, self.failure, "to_string"),
            ..self.clone()
        })
    }

    pub fn pick(&self) -> Pick {
        if self.is_total() { Pick::Whole } else { Pick::First }
    }

    pub fn verb(&self) -> &str {
        verb(self.operation)
    }

    /// For a comment.
    pub fn title(&self) -> String {
        let name = self.verb();
        let owner = self.operation.owner.iter().filter(|owner| *owner != name).map(String::as_str);
        format!("`{}`", owner.chain([name]).collect::<Vec<_>>().join("::"))
    }

    pub fn is_total(&self) -> bool {
        self.failure == Failure::Never
    }

    /// Its output says all that it did.
    pub fn is_pure(&self) -> bool {
        self.changes_first == self.returns_nothing
    }

    /// The type of its first `count` inputs, if they have the same.
    pub fn subject(&self, count: usize) -> Option<&Value> {
        let (first, rest) = self.inputs.get(..count)?.split_first()?;
        rest.iter().all(|other| other.value == first.value).then_some(&first.value)
    }

    /// Its inputs, with these in place of the first `count`.
    pub fn arguments(&self, count: usize, names: &[&str]) -> Vec<Argument> {
        names.iter().map(|name| self.inputs[0].value.named(name)).chain(self.inputs[count..].iter().cloned()).collect()
    }

    /// The bare call. The first `moved` arguments are not used again, and missing ones go by their own names.
    pub fn call(&self, given: &[&str], moved: usize) -> String {
        let mut pieces = self.template.split("__");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            let digits = piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len());
            let Some(at) = piece[..digits].parse().ok().filter(|&at: &usize| at < self.inputs.len()) else {
                return format!("{text}__{piece}");
            };
            let (argument, rest) = (given.get(at).copied().unwrap_or(&self.inputs[at].name), &piece[digits..]);
            let is_kept = at >= moved && self.consumes[at] && syn::parse_str::<syn::Ident>(argument).is_ok();
            match is_kept {
                _ if (!is_kept || self.inputs[at].value.is_copy())
                    && text.ends_with(&format!(" {argument}: "))
                    && !rest.starts_with('.') =>
                {
                    text.trim_end_matches(": ").to_owned() + rest
                }
                true => text + &self.inputs[at].value.copy_of(argument) + rest,
                false if rest.starts_with('.') || text.ends_with('&') => text + &receiver(argument) + rest,
                false => text + argument + rest,
            }
        })
    }

    /// An expression for its output, still in any `Result` or `Option`.
    pub fn on(&self, given: &[&str]) -> String {
        match self.changes_first {
            true => format!("{{ {} copy }}", self.bind("copy", given)),
            false => self.call(given, 0),
        }
    }

    /// Statements that give its output a name, and that return if it fails.
    pub fn bind(&self, name: &str, given: &[&str]) -> String {
        if self.changes_first {
            let first = self.inputs[0].value.copy_of(given.first().copied().unwrap_or(&self.inputs[0].name));
            let rest = given.iter().skip(1).copied();
            return format!(
                "let mut {name} = {first};\n{};",
                self.call(&[name].into_iter().chain(rest).collect::<Vec<_>>(), 0)
            );
        }
        match self.failure {
            Failure::Never => format!("let {name} = {};", self.on(given)),
            Failure::Option => format!("let Some({name}) = {} else {{ return }};", self.on(given)),
            Failure::Result => format!("let Ok({name}) = {} else {{ return }};", self.on(given)),
        }
    }

    /// Of its first inputs, under these names.
    pub fn closure(&self, names: &[&str]) -> String {
        let (call, list) = (self.call(names, names.len()), names.join(", "));
        if self.changes_first { format!("|mut {list}| {{ {call}; {} }}", names[0]) } else { format!("|{list}| {call}") }
    }
}

fn verb(operation: &Operation) -> &str {
    if operation.name == "fmt" { "to_string" } else { operation.name.trim_start_matches("r#") }
}

/// The call with whatever makes its result owned.
fn outcome(menu: &Menu, speller: &mut Speller, entry: &Entry, call: String) -> Option<(String, Value, Failure)> {
    let whole = entry.result();
    let (failure, kind) = match (menu.types[whole.ty].name.as_str(), entry.kind(Pick::First)) {
        ("Result", Some(kind)) => (Failure::Result, kind),
        ("Option", Some(kind)) => (Failure::Option, kind),
        (_, Some(items)) => {
            let output = Value::of(menu, speller, items.ty)?;
            return Some((receiver(&call) + ".collect::<Vec<_>>()", output, Failure::Never));
        }
        _ => (Failure::Never, whole),
    };
    let name = menu.types[kind.ty].name.as_str();
    let unknown = Value { ty: kind.ty, name: format!("{:?}", kind.ty), sort: Sort::Other, parsed_as: None };
    let output = Value::of(menu, speller, kind.ty).unwrap_or(unknown);
    let conversion = match output.sort {
        Sort::Text if name != "String" => "to_string",
        Sort::List if name != "Vec" => "to_vec",
        _ if name.starts_with('&') || entry.operation.form == Form::Field && !output.is_copy() => "to_owned",
        _ => return Some((call, output, failure)),
    };
    Some((converted(&call, failure, conversion), output, failure))
}

fn converted(call: &str, failure: Failure, method: &str) -> String {
    match failure {
        Failure::Never => format!("{}.{method}()", receiver(call)),
        _ => format!("{}.map(|it| it.{method}())", receiver(call)),
    }
}

/// Those that have an operation which takes the type.
pub fn traits<'a>(menu: &Menu<'a>, ty: TypeId) -> BTreeSet<&'a str> {
    let takes_it = |entry: &&Entry| entry.parameters.first().is_some_and(|kind| menu.types.pointee(kind.ty) == ty);
    menu.entries.iter().filter(takes_it).filter_map(|entry| entry.operation.from_trait.as_deref()).collect()
}

pub fn all<'a>(menu: &'a Menu, crate_name: &'a str) -> Vec<Function<'a>> {
    let is_wanted = |Entry { operation, depth, .. }: &Entry| {
        let is_formatting = matches!(&operation.form, Form::Template(text) if text.contains("format!"));
        let is_contract = operation.from_trait.as_deref().is_some_and(|it| CONTRACTS.contains(&it));
        depth.is_some()
            && operation.access == Access::Public
            && !(operation.is_deprecated || is_formatting || is_contract)
    };
    let wanted = menu.each().filter(|(_, entry)| is_wanted(entry));
    let mut functions: Vec<_> = wanted.filter_map(|(index, _)| Function::of(menu, crate_name, index)).collect();
    functions.extend(functions.iter().filter_map(|function| function.shown(menu)).collect::<Vec<_>>());
    let mut taken = HashSet::new();
    functions.iter_mut().for_each(|function| function.name = super::law::unique(&function.name, &mut taken));
    functions
}
