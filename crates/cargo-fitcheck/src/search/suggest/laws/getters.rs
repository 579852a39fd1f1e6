//! Laws about what a getter returns after a mutator or a constructor has run.

use fitcheck_source::api::Form;

use super::Material;
use crate::search::suggest::functions::{Argument, Fallibility, LawFunction, TypeClass};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(material: &Material) -> Vec<Law> {
    let is_method = |f: &&LawFunction| f.inputs.first().is_some_and(|first| first.ty.class == TypeClass::Own);
    let methods: Vec<&LawFunction> = material.functions.iter().filter(is_method).collect();
    let getters: Vec<&LawFunction> = methods.iter().copied().filter(|method| !method.returns_nothing).collect();
    let mut laws = Vec::new();
    for mutator in methods.iter().filter(|method| method.changes_first) {
        for getter in &getters {
            if getter.inputs[0].ty == mutator.inputs[0].ty && getter.callable != mutator.callable {
                laws.extend(after_mutator(mutator, getter));
            }
        }
    }
    let is_constructor =
        |f: &&LawFunction| f.output.class == TypeClass::Own && !matches!(f.operation.form, Form::Build { .. });
    for constructor in material.pure().filter(is_constructor) {
        for getter in &getters {
            if getter.inputs.len() == 1
                && getter.inputs[0].ty == constructor.output
                && getter.is_infallible()
                && getter.is_pure()
            {
                laws.extend(after_constructor(constructor, getter));
            }
        }
    }
    laws
}

/// Laws that say that the getter returns one of the constructor's arguments.
fn after_constructor(constructor: &LawFunction, getter: &LawFunction) -> Vec<Law> {
    let law = |input: &String| {
        let name = format!("keeps_{input}_for_{}", getter.verb());
        let claim = format!("keeps its `{input}` for {}", getter.title());
        let body = format!("{}\nassert_eq!({}, {input});", constructor.bind("made", &[]), getter.output_of(&["made"]));
        Law::about(Rank::Guess, constructor, &name, &claim).calling(getter).with_body(body)
    };
    constructor.inputs.iter().filter(|input| input.ty == getter.output).map(|input| law(&input.name)).collect()
}

/// A value that a getter might return after a mutator.
struct Expectation {
    rank: Rank,
    /// The end of the law's name.
    name: String,
    /// An expression. If it starts with the variable `before`, that variable holds what the getter returned earlier.
    value: String,
}

fn after_mutator(mutator: &LawFunction, getter: &LawFunction) -> Vec<Law> {
    let this = mutator.first_input_name();
    // A getter may take a key, which is then the mutator's first argument: `get(key)` after `insert(key, value)`.
    let read = match (&getter.inputs[1..], &mutator.inputs[1..]) {
        ([], _) => getter.call(&[this], 0),
        ([key], [first, ..]) if key.ty == first.ty => getter.call(&[this, &first.name], 0),
        _ => return Vec::new(),
    } + getter.ok_suffix();
    let change = match mutator.fallibility {
        Fallibility::Result => format!("let Ok(_) = {} else {{ return }};", mutator.call(&[], 0)),
        _ => mutator.as_statement(&mutator.call(&[], 0)),
    };
    let law = |Expectation { rank, name, value }| {
        let before = if value.starts_with("before") { format!("let before = {read};\n") } else { String::new() };
        let check = match value.as_str() {
            "true" => format!("assert!({read});"),
            "false" => format!("assert!(!{read});"),
            _ => format!("assert_eq!({read}, {value});"),
        };
        let state = if value == "before" { "as it was".to_owned() } else { format!("at `{value}`") };
        let law = Law::about(
            rank,
            mutator,
            &format!("leaves_{}_{name}", getter.verb()),
            &format!("leaves {} {state}", getter.title()),
        );
        Law { changes_first: true, ..law.calling(getter).with_body(format!("{before}{change}\n{check}")) }
    };
    expectations(mutator, getter).into_iter().map(law).collect()
}

fn expectations(mutator: &LawFunction, getter: &LawFunction) -> Vec<Expectation> {
    let arguments = &mutator.inputs[1..];
    let output = &getter.output;
    let mut expectations = Vec::new();
    for argument in arguments.iter().filter(|argument| argument.ty == *output) {
        let value = if getter.is_infallible() { argument.name.clone() } else { format!("Some({})", argument.name) };
        expectations.push(Expectation { rank: Rank::Likely, name: argument.name.clone(), value });
    }
    let mut guess = |name: &str, value: &str| {
        expectations.push(Expectation { rank: Rank::Guess, name: name.to_owned(), value: value.to_owned() });
    };
    if !getter.is_infallible() {
        guess("none", "None");
    } else if output.class == TypeClass::Bool {
        guess("true", "true");
        guess("false", "false");
    } else if output.is_number() && getter.is_pure() {
        guess("zero", &output.literal(0));
        guess("one_more", &format!("before + {}", output.literal(1)));
        for Argument { name, ty } in arguments.iter().filter(|argument| argument.ty.class == output.class) {
            let amount = if ty == output { name.clone() } else { format!("{}::from({name})", output.name) };
            guess(&format!("more_by_{name}"), &format!("before + {amount}"));
            guess(&format!("less_by_{name}"), &format!("before - {amount}"));
        }
        guess("one_less", if output.class == TypeClass::Float { "before - 1.0" } else { "before.saturating_sub(1)" });
    }
    if getter.is_pure() {
        guess("unchanged", "before");
    }
    expectations
}
