//! Writes a domain as the library's generators.

use std::collections::{BTreeSet, HashSet};

use fitcheck_source::api::Viewpoint;

use super::domain::{Domain, LONGEST_LIST, MODEST, MODEST_SECONDS, MOST_STEPS, Makers, Width, bounds};
use super::functions::{Argument, Failure, Function, Value, traits};
use super::law::unique;
use crate::search::calling::{Shape, Speller, TypeId, snake_case};

/// A function that gives a generator.
struct Helper {
    name: String,
    ty: String,
    body: String,
    /// The helpers that it calls.
    uses: BTreeSet<usize>,
    imports: BTreeSet<String>,
}

pub struct Generators<'a> {
    domain: &'a Domain<'a>,
    functions: &'a [Function<'a>],
    speller: Speller<'a>,
    helpers: Vec<Helper>,
    names: HashSet<String>,
    used: BTreeSet<usize>,
}

impl<'a> Generators<'a> {
    pub fn new(domain: &'a Domain, functions: &'a [Function], crate_name: &'a str) -> Self {
        let speller = Speller::new(domain.menu, Viewpoint::Outside(crate_name), false);
        let names = ["any", "generate", "laws", "property"].map(str::to_owned).into();
        Self { domain, functions, speller, helpers: Vec::new(), names, used: BTreeSet::new() }
    }

    /// The helpers that the generators so far call, and the imports that those need.
    pub fn helpers(&self) -> (Vec<String>, BTreeSet<String>) {
        let used = || self.used.iter().map(|&at| &self.helpers[at]);
        let text = |Helper { name, ty, body, .. }: &Helper| {
            format!("fn {name}() -> impl Generator<Value = {ty}> {{\n    {body}\n}}\n")
        };
        (used().map(text).collect(), used().flat_map(|helper| helper.imports.iter().cloned()).collect())
    }

    pub fn of(&mut self, value: &Value, width: Width) -> String {
        self.of_type(value.ty, value.parsed_as, width)
    }

    fn of_type(&mut self, id: TypeId, parsed_as: Option<TypeId>, width: Width) -> String {
        let (ty, written) = (&self.domain.menu.types[id], self.speller.type_name(id).unwrap_or_default());
        let is_modest = width == Width::Modest;
        match (&ty.shape, ty.name.as_str()) {
            (&Shape::Integer { min, max, .. }, name) if is_modest => {
                let (min, max) = bounds(min, max, width);
                format!("generate::range({min}..={max}{name})")
            }
            // Terms hold no larger number, so none was tried.
            (_, "u128") => "generate::range(0..=u128::MAX / 2)".to_owned(),
            (Shape::Float, name) if is_modest => format!("generate::range(-{MODEST}.0..={MODEST}.0{name})"),
            (Shape::Char, _) if is_modest => "generate::range(' '..='~')".to_owned(),
            (Shape::Variants(_), "Duration") if is_modest => {
                format!("generate::range(..={written}::from_secs({MODEST_SECONDS}))")
            }
            (Shape::Text(_), _) => self.text(parsed_as, width),
            (&Shape::List { element, length, .. }, name) => {
                let element = self.of_type(element, None, width);
                match (length, name) {
                    (Some(length), _) => format!("generate::array::<{length}, _>({element})"),
                    (_, "&" | "&mut" | "Vec" | "IntoIter") => format!("generate::vec({element}, ..={LONGEST_LIST})"),
                    _ => format!(
                        "generate::vec({element}, ..={LONGEST_LIST}).map(|items| items.into_iter().collect::<{written}>())"
                    ),
                }
            }
            (Shape::Variants(_), "Option") => {
                format!("generate::option({})", self.of_type(ty.arguments[0], None, width))
            }
            (Shape::Variants(_), "()") => format!(
                "({},)",
                ty.arguments.iter().map(|&it| self.of_type(it, None, width)).collect::<Vec<_>>().join(", ")
            ),
            (Shape::Own(_), name) => {
                // The full one gets the plain name, even if it is not used.
                let outer = std::mem::take(&mut self.used);
                let mut full = self.helper(snake_case(name), &written, |this| this.own(id, Width::Full));
                if is_modest {
                    self.used.clear();
                    full = self.helper(format!("plain_{}", snake_case(name)), &written, |this| this.own(id, width));
                }
                self.used.extend(outer);
                full
            }
            _ => format!("any::<{written}>()"),
        }
    }

    fn text(&mut self, parsed_as: Option<TypeId>, width: Width) -> String {
        let parser = self
            .functions
            .iter()
            .find(|f| parsed_as.is_some() && f.inputs.first().is_some_and(|it| it.value.parsed_as == parsed_as));
        let name = parser.map_or("text".to_owned(), |f| {
            format!("{}_text", f.operation.owner.as_deref().map_or(f.name.clone(), snake_case))
        });
        let near = format!("generate::near({:?})", self.domain.samples[&parsed_as]);
        match width {
            Width::Modest => self.helper(format!("plain_{name}"), "String", |_| (near, BTreeSet::new())),
            Width::Full => self.helper(name, "String", |this| {
                let plain = this.text(parsed_as, Width::Modest);
                (
                    format!("generate::weighted(((3, {plain}), (1, generate::string(..={LONGEST_LIST}))))"),
                    BTreeSet::new(),
                )
            }),
        }
    }

    fn own(&mut self, ty: TypeId, width: Width) -> (String, BTreeSet<String>) {
        let Some((Makers { bases, steps }, width)) = self.domain.makers(ty, width) else { return Default::default() };
        let is_constant = |maker: &&Function| maker.inputs.is_empty() && maker.is_total();
        let is_choice = bases.iter().all(is_constant) && traits(self.domain.menu, ty).contains("Clone");
        let mut alternative = |maker: &&Function| {
            let (generator, pattern) = self.inputs(&maker.inputs, width);
            match (&maker.inputs[..], maker.failure) {
                ([], Failure::Never) => format!("generate::from_fn(|_| {})", made(maker)),
                (_, Failure::Never) => format!("{generator}.map(|{pattern}| {})", made(maker)),
                _ => format!("{generator}.filter_map(|{pattern}| {})", made(maker)),
            }
        };
        let mut body = match &bases.iter().map(&mut alternative).collect::<Vec<_>>()[..] {
            _ if is_choice => {
                format!("generate::choice([{}])", bases.iter().map(|it| made(it)).collect::<Vec<_>>().join(", "))
            }
            [only] => only.clone(),
            all => format!("generate::one_of((\n        {},\n    ))", all.join(",\n        ")),
        };
        if let Some(this) = steps.first().map(|step| &step.inputs[0].name) {
            let (mut generators, mut lists, mut loops) = (String::new(), String::new(), String::new());
            for (number, step) in (1..).zip(steps) {
                let (generator, pattern) = self.inputs(&step.inputs[1..], Width::Modest);
                let call = format!(
                    "{}{}",
                    if step.returns_nothing { "" } else { "let _ = " },
                    step.call(&[this], step.inputs.len())
                );
                generators += &format!(", generate::vec({generator}, ..={MOST_STEPS})");
                lists += &format!(", calls{number}");
                loops += &format!("        for {pattern} in calls{number} {{\n            {call};\n        }}\n");
            }
            body = format!(
                "let start = {body};\n    (start{generators}).map(|(mut {this}{lists})| {{\n{loops}        {this}\n    }})"
            );
        }
        (body, bases.iter().chain(steps).flat_map(|it| it.imports.iter().cloned()).collect())
    }

    /// One generator for all of them, and the pattern that takes its values apart.
    fn inputs(&mut self, inputs: &[Argument], width: Width) -> (String, String) {
        let (generators, names): (Vec<_>, Vec<_>) =
            inputs.iter().map(|it| (self.of(&it.value, width), it.name.clone())).unzip();
        match inputs.len() {
            0 => ("any::<()>()".to_owned(), "()".to_owned()),
            1 => (generators.concat(), names.concat()),
            _ => (format!("({})", generators.join(", ")), format!("({})", names.join(", "))),
        }
    }

    /// A call of the helper with this body.
    fn helper(
        &mut self,
        wish: String,
        ty: &str,
        write: impl FnOnce(&mut Self) -> (String, BTreeSet<String>),
    ) -> String {
        let outer = std::mem::take(&mut self.used);
        let (body, imports) = write(self);
        let uses = std::mem::replace(&mut self.used, outer);
        let at = self.helpers.iter().position(|helper| helper.body == body).unwrap_or_else(|| {
            let wish = if syn::parse_str::<syn::Ident>(&wish).is_ok() && wish != "gen" {
                wish
            } else {
                format!("some_{wish}")
            };
            self.helpers.push(Helper { name: unique(&wish, &mut self.names), ty: ty.to_owned(), body, uses, imports });
            self.helpers.len() - 1
        });
        self.used.extend(self.helpers[at].uses.iter().chain([&at]));
        format!("{}()", self.helpers[at].name)
    }
}

/// In an `Option`, if the maker can refuse.
fn made(maker: &Function) -> String {
    maker.call(&[], maker.inputs.len()) + if maker.failure == Failure::Result { ".ok()" } else { "" }
}

/// A function that compiles only if the maker's value outlives its inputs, as a generated one must.
pub fn proof_of_ownership(maker: &Function) -> String {
    let parameters: Vec<String> = maker.inputs.iter().map(|it| format!("{}: {}", it.name, it.value.name)).collect();
    let ty = if maker.is_total() { maker.output.name.clone() } else { format!("Option<{}>", maker.output.name) };
    format!("fn make({}) -> {ty} {{ {} }}", parameters.join(", "), made(maker))
}
