//! The one description of the values that a law's argument gets.
//!
//! The search must test a law on the same values that the printed property will get from its generators. So a single
//! [`Recipe`] both draws a value during the search, and writes the generator for the file. It also says whether a value
//! that the search has varied is still one that the generator could give.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fitcheck::{Source, any, generate};

use super::functions::{Fallibility, LawFunction, traits};
use super::helpers::{HelperBody, Helpers};
use super::samples::{TextSamples, is_plain};
use crate::search::calling::{CallTable, Head, Pick, StdType, Term, TypeId, snake_case};

const LONGEST_LIST: usize = 12;
/// The most times that one mutator is called on a value.
const MOST_MUTATOR_CALLS: usize = 6;
/// The largest magnitude of a plain number. For a type too small for that, it is a tenth of this.
const PLAIN_MAGNITUDE: i128 = 1000;
/// The greatest difference between the bounds of a range.
const LONGEST_SPAN: i128 = 20;
const PLAIN_SECONDS: u64 = 1_000_000_000;
/// The end of the year 9999, where the library's generator for `SystemTime` ends too.
const LAST_SECOND: u64 = 253_402_300_800;

/// How wide a law's inputs are. A law that fails on the full range may still hold on the plain range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum InputRange {
    /// Small numbers, ASCII text, and for a type with a parser only the values that the parser gives.
    Plain,
    Full,
}

/// A way to generate values of one type.
#[derive(Clone)]
pub struct Recipe<'a> {
    pub ty: TypeId,
    pub range: InputRange,
    pub method: Method<'a>,
}

#[derive(Clone)]
pub enum Method<'a> {
    /// An integer between these bounds, which are already narrowed to the range.
    Integer {
        min: i128,
        max: i128,
    },
    Float,
    Char,
    /// Text near some samples. On the full range, a quarter of the texts are arbitrary.
    Text(Arc<TextSamples>),
    /// A collection. Only an array has a `length`.
    List {
        element: Box<Recipe<'a>>,
        length: Option<usize>,
    },
    /// A `Duration` or a `SystemTime`, with the types of its seconds and its nanoseconds.
    Time {
        longest: Duration,
        fields: [TypeId; 2],
    },
    /// A `Range` or a `RangeInclusive` of plain integers, which is short and not empty. The recipe is that of its start.
    Span(Box<Recipe<'a>>),
    /// One of this many variants without fields, as for `bool`.
    UnitVariant {
        count: usize,
    },
    Option(Box<Recipe<'a>>),
    Tuple(Vec<Recipe<'a>>),
    /// One of the crate's own types. `widest` are its makers on the full range, which get the shortest name in the
    /// file.
    Own {
        makers: Arc<Makers<'a>>,
        widest: Arc<Makers<'a>>,
    },
}

/// The calls that make a value of one of the crate's own types: one constructor, and then each mutator a few times.
///
/// Their arguments' recipes are complete before these makers exist, so a recipe never contains itself.
pub struct Makers<'a> {
    pub constructors: Vec<Constructor<'a>>,
    pub mutators: Vec<Mutator<'a>>,
}

/// A function that returns a new value, with a recipe for each argument.
#[derive(Clone)]
pub struct Constructor<'a> {
    pub function: &'a LawFunction<'a>,
    pub arguments: Vec<Recipe<'a>>,
}

/// A function that changes the value in its first argument.
pub struct Mutator<'a> {
    pub function: &'a LawFunction<'a>,
    /// The recipes for the other arguments. They are on the plain range even if the value is on the full one.
    pub arguments: Vec<Recipe<'a>>,
    /// The recipes for the other arguments, on the value's own range. A law that fails on their values counts as
    /// failing on that range.
    pub tolerated_arguments: Vec<Recipe<'a>>,
}

impl Method<'_> {
    pub fn integer(min: i128, max: i128, range: InputRange) -> Self {
        let magnitude = if max < PLAIN_MAGNITUDE { PLAIN_MAGNITUDE / 10 } else { PLAIN_MAGNITUDE };
        match range {
            InputRange::Plain => Self::Integer { min: min.max(-magnitude), max: magnitude },
            InputRange::Full => Self::Integer { min, max },
        }
    }

    pub fn time(ty: StdType, fields: [TypeId; 2], range: InputRange) -> Self {
        let longest = match (ty, range) {
            (StdType::SystemTime, _) => Duration::from_secs(LAST_SECOND) - Duration::from_nanos(1),
            (_, InputRange::Plain) => Duration::from_secs(PLAIN_SECONDS),
            (_, InputRange::Full) => Duration::MAX,
        };
        Self::Time { longest, fields }
    }
}

/// One value for each recipe. They all come from one source, because the library likes to repeat a number within a
/// case.
pub fn sample(table: &CallTable, recipes: &[Recipe], seed: u64) -> Vec<Term> {
    let values = generate::from_fn(|source: &mut Source| draw_each(table, recipes, source));
    fitcheck::samples(values).seed(seed).size([3, 12, 100][seed as usize % 3]).one()
}

fn draw_each(table: &CallTable, recipes: &[Recipe], source: &mut Source) -> Vec<Term> {
    recipes.iter().map(|recipe| recipe.draw(table, source)).collect()
}

/// Whether each recipe [contains](Recipe::contains) the term at its position.
pub fn contain_each(recipes: &[Recipe], terms: &[Term]) -> bool {
    recipes.iter().zip(terms).all(|(recipe, term)| recipe.contains(term))
}

impl Recipe<'_> {
    /// A random value, with the distribution of the generator that [`Self::to_rust`] writes.
    pub fn draw(&self, table: &CallTable, source: &mut Source) -> Term {
        let is_plain = self.range == InputRange::Plain;
        let leaf = |head| Term::leaf(self.ty, head);
        let node = |head, parts| Term { ty: self.ty, head, parts };
        match &self.method {
            &Method::Integer { min, max } => leaf(Head::Integer(source.draw(generate::range(min..=max)))),
            Method::Float if is_plain => {
                leaf(Head::Float(source.draw(generate::range(-PLAIN_MAGNITUDE as f64..=PLAIN_MAGNITUDE as f64))))
            }
            Method::Float if table.types[self.ty].is(StdType::F32) => {
                leaf(Head::Float(source.draw(any::<f32>()).into()))
            }
            Method::Float => leaf(Head::Float(source.draw(any()))),
            Method::Char if is_plain => leaf(Head::Char(source.draw(generate::range(' '..='~')))),
            Method::Char => leaf(Head::Char(source.draw(any()))),
            Method::Text(samples) if is_plain => leaf(Head::Text(source.draw(generate::near(&samples.texts)))),
            Method::Text(samples) => {
                let texts =
                    generate::weighted(((3, generate::near(&samples.texts)), (1, generate::string(..=LONGEST_LIST))));
                leaf(Head::Text(source.draw(texts)))
            }
            Method::List { element, length } => {
                let items = generate::from_fn(|source: &mut Source| element.draw(table, source));
                node(
                    Head::List,
                    source.draw(generate::vec(items, length.map_or(0..=LONGEST_LIST, |exact| exact..=exact))),
                )
            }
            &Method::Time { longest, fields: [seconds_type, nanoseconds_type] } => {
                let time = source.draw(generate::range(..=longest));
                let seconds = Term::leaf(seconds_type, Head::Integer(time.as_secs().into()));
                let nanoseconds = Term::leaf(nanoseconds_type, Head::Integer(time.subsec_nanos().into()));
                node(Head::Variant(0), vec![seconds, nanoseconds])
            }
            Method::Span(start) => {
                let start = start.draw(table, source);
                let Head::Integer(first) = start.head else { unreachable!("only integers are the bounds of a span") };
                let end = Term::leaf(start.ty, Head::Integer(first + source.draw(generate::range(1..=LONGEST_SPAN))));
                node(Head::Variant(0), vec![start, end])
            }
            &Method::UnitVariant { count } => leaf(Head::Variant(source.draw(generate::choice(0..count)))),
            Method::Option(inner) => match source.draw(generate::choice(0..2)) {
                0 => leaf(Head::Variant(0)),
                _ => node(Head::Variant(1), vec![inner.draw(table, source)]),
            },
            Method::Tuple(fields) => node(Head::Variant(0), draw_each(table, fields, source)),
            Method::Own { makers, .. } => makers.draw(table, source),
        }
    }

    /// The generator as an expression. Any functions that it calls are added to `helpers`.
    pub fn to_rust(&self, helpers: &mut Helpers) -> String {
        let is_plain = self.range == InputRange::Plain;
        let ty = &helpers.table.types[self.ty];
        let type_name = helpers.type_name(self.ty);
        match &self.method {
            Method::Integer { min, max } if is_plain => format!("generate::range({min}..={max}{type_name})"),
            // A term cannot hold a larger number, so the law was never tested on one.
            Method::Integer { .. } if ty.is(StdType::U128) => "generate::range(0..=u128::MAX / 2)".to_owned(),
            Method::Float if is_plain => {
                format!("generate::range(-{PLAIN_MAGNITUDE}.0..={PLAIN_MAGNITUDE}.0{type_name})")
            }
            Method::Char if is_plain => "generate::range(' '..='~')".to_owned(),
            Method::Time { longest, .. } if is_plain && ty.is(StdType::Duration) => {
                format!("generate::range(..={type_name}::from_secs({}))", longest.as_secs())
            }
            Method::Integer { .. }
            | Method::Float
            | Method::Char
            | Method::Time { .. }
            | Method::UnitVariant { .. } => {
                format!("any::<{type_name}>()")
            }
            Method::Text(samples) if is_plain => plain_text_to_rust(samples, helpers),
            Method::Text(samples) => helpers.call(&samples.name, "String", |helpers| {
                let near = plain_text_to_rust(samples, helpers);
                format!("generate::weighted(((3, {near}), (1, generate::string(..={LONGEST_LIST}))))").into()
            }),
            Method::List { element, length: Some(length) } => {
                format!("generate::array::<{length}, _>({})", element.to_rust(helpers))
            }
            Method::List { element, length: None } => {
                let vector = format!("generate::vec({}, ..={LONGEST_LIST})", element.to_rust(helpers));
                if ty.is_std(StdType::is_passed_from_vec) {
                    vector
                } else {
                    format!("{vector}.map(|items| items.into_iter().collect::<{type_name}>())")
                }
            }
            Method::Span(start) => format!(
                "({}, generate::range(1..={LONGEST_SPAN}{})).map(|(start, length)| start{}start + length)",
                start.to_rust(helpers),
                helpers.type_name(start.ty),
                if ty.is(StdType::Range) { ".." } else { "..=" }
            ),
            Method::Option(inner) => format!("generate::option({})", inner.to_rust(helpers)),
            Method::Tuple(fields) => format!("({},)", each_to_rust(fields, helpers).join(", ")),
            Method::Own { makers, widest } => {
                let name = snake_case(&ty.name);
                let widest_body = |helpers: &mut Helpers| widest.to_rust(self.ty, helpers);
                if !is_plain {
                    return helpers.call(&name, &type_name, widest_body);
                }
                // If both ranges have the same generator, the plain one then reuses this helper and its short name.
                helpers.define(&name, &type_name, widest_body);
                helpers.call(&format!("plain_{name}"), &type_name, |helpers| makers.to_rust(self.ty, helpers))
            }
        }
    }

    /// Whether the generator could give this value.
    ///
    /// When in doubt the answer is yes, which only makes more failures of a law count. So the lengths of lists are not
    /// checked, and any plain text counts as near the samples.
    pub fn contains(&self, term: &Term) -> bool {
        let is_full = self.range == InputRange::Full;
        match (&self.method, &term.head) {
            (&Method::Integer { min, max }, Head::Integer(number)) => (min..=max).contains(number),
            (Method::Float, Head::Float(number)) => is_full || number.abs() <= PLAIN_MAGNITUDE as f64,
            (Method::Char, Head::Char(letter)) => is_full || (' '..='~').contains(letter),
            (Method::Text(_), Head::Text(text)) => is_full || is_plain(text),
            (Method::List { element: inner, .. }, Head::List) | (Method::Option(inner), Head::Variant(_)) => {
                term.parts.iter().all(|part| inner.contains(part))
            }
            (Method::Time { longest, .. }, Head::Variant(_)) => {
                matches!(term.parts[0].head, Head::Integer(seconds) if seconds <= longest.as_secs().into())
            }
            (Method::Span(start), Head::Variant(_)) => match [&term.parts[0].head, &term.parts[1].head] {
                [Head::Integer(first), Head::Integer(last)] => {
                    start.contains(&term.parts[0]) && (first + 1..=first + LONGEST_SPAN).contains(last)
                }
                _ => false,
            },
            (Method::UnitVariant { .. }, Head::Variant(_)) => true,
            (Method::Tuple(fields), Head::Variant(_)) => contain_each(fields, &term.parts),
            (Method::Own { makers, .. }, _) => makers.contains(term),
            _ => false,
        }
    }
}

fn each_to_rust(recipes: &[Recipe], helpers: &mut Helpers) -> Vec<String> {
    recipes.iter().map(|recipe| recipe.to_rust(helpers)).collect()
}

fn plain_text_to_rust(samples: &TextSamples, helpers: &mut Helpers) -> String {
    helpers
        .call(&format!("plain_{}", samples.name), "String", |_| format!("generate::near({:?})", samples.texts).into())
}

impl Constructor<'_> {
    pub fn draw(&self, table: &CallTable, source: &mut Source) -> Term {
        table.call(self.function.callable, self.function.pick(), draw_each(table, &self.arguments, source))
    }

    fn to_rust(&self, helpers: &mut Helpers) -> String {
        let value = self.function.construction();
        let (generator, pattern) = arguments_to_rust(self.function, &self.arguments, helpers);
        match self.function.fallibility {
            Fallibility::Infallible if self.arguments.is_empty() => format!("generate::from_fn(|_| {value})"),
            Fallibility::Infallible => format!("{generator}.map(|{pattern}| {value})"),
            Fallibility::Option | Fallibility::Result => format!("{generator}.filter_map(|{pattern}| {value})"),
        }
    }
}

/// One generator for the last inputs of a function, and the pattern that binds its values to those inputs' names.
fn arguments_to_rust(function: &LawFunction, recipes: &[Recipe], helpers: &mut Helpers) -> (String, String) {
    let generators = each_to_rust(recipes, helpers);
    let inputs = &function.inputs[function.inputs.len() - recipes.len()..];
    let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
    match recipes.len() {
        0 => ("any::<()>()".to_owned(), "()".to_owned()),
        1 => (generators.concat(), names.concat()),
        _ => (format!("({})", generators.join(", ")), format!("({})", names.join(", "))),
    }
}

impl Makers<'_> {
    pub fn draw(&self, table: &CallTable, source: &mut Source) -> Term {
        let mut value = source.draw(generate::choice(&self.constructors)).draw(table, source);
        let counts: Vec<usize> =
            self.mutators.iter().map(|_| source.draw(generate::range(0..=MOST_MUTATOR_CALLS))).collect();
        for (mutator, count) in self.mutators.iter().zip(counts) {
            for _ in 0..count {
                let mut arguments = vec![value];
                arguments.extend(draw_each(table, &mutator.arguments, source));
                value = table.call(mutator.function.callable, Pick::Argument(0), arguments);
            }
        }
        value
    }

    /// The body of a function that returns the generator.
    fn to_rust(&self, ty: TypeId, helpers: &mut Helpers) -> HelperBody {
        let constructors = self.constructors.iter().map(|constructor| constructor.function);
        let are_constants = constructors.clone().all(|function| function.inputs.is_empty() && function.is_infallible());
        let mut code = if are_constants && traits(helpers.table, ty).contains("Clone") {
            let values: Vec<String> = constructors.clone().map(LawFunction::construction).collect();
            format!("generate::choice([{}])", values.join(", "))
        } else {
            match &self.constructors.iter().map(|constructor| constructor.to_rust(helpers)).collect::<Vec<_>>()[..] {
                [only] => only.clone(),
                all => format!("generate::one_of((\n        {},\n    ))", all.join(",\n        ")),
            }
        };
        if !self.mutators.is_empty() {
            code = self.with_mutators_to_rust(&code, helpers);
        }
        let functions = constructors.chain(self.mutators.iter().map(|mutator| mutator.function));
        let imports: BTreeSet<String> = functions.flat_map(|function| function.imports.iter().cloned()).collect();
        HelperBody { code, imports }
    }

    /// Code that takes a value from the generator `start`, and calls each mutator on it once for each item of a list.
    fn with_mutators_to_rust(&self, start: &str, helpers: &mut Helpers) -> String {
        let value = &self.mutators[0].function.inputs[0].name;
        let mut generators = String::new();
        let mut lists = String::new();
        let mut loops = String::new();
        for (number, Mutator { function, arguments, .. }) in (1..).zip(&self.mutators) {
            let (generator, pattern) = arguments_to_rust(function, arguments, helpers);
            let statement = function.as_statement(&function.call(&[value], function.inputs.len()));
            generators += &format!(", generate::vec({generator}, ..={MOST_MUTATOR_CALLS})");
            lists += &format!(", calls{number}");
            loops += &format!("        for {pattern} in calls{number} {{\n            {statement}\n        }}\n");
        }
        format!(
            "let start = {start};\n    (start{generators}).map(|(mut {value}{lists})| {{\n{loops}        {value}\n    }})"
        )
    }

    fn contains(&self, term: &Term) -> bool {
        let Some((callable, pick)) = term.call() else { return false };
        let is_constructed = |constructor: &Constructor| {
            (constructor.function.callable, constructor.function.pick()) == (callable, pick)
                && contain_each(&constructor.arguments, &term.parts)
        };
        let is_mutated = |mutator: &Mutator| {
            (mutator.function.callable, Pick::Argument(0)) == (callable, pick)
                && self.contains(&term.parts[0])
                && contain_each(&mutator.tolerated_arguments, &term.parts[1..])
        };
        self.constructors.iter().any(is_constructed) || self.mutators.iter().any(is_mutated)
    }
}
