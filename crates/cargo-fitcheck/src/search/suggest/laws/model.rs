//! The law that a type behaves as a collection of the standard library does, if it has that collection's methods.
//!
//! The search tries the law as a loop over pseudo-random steps. The file gets the same commands as a `Machine`.

use super::Material;
use crate::search::calling::snake_case;
use crate::search::suggest::functions::{Fallibility, LawFunction, OwnedType, TypeClass};
use crate::search::suggest::law::{Law, Rank};
use crate::search::suggest::promises::allows_a_panic;

/// A method's name, how many of `key` and `value` it takes, what it returns, and the same call on the model.
type Row = (&'static str, usize, Returns, &'static str);

#[derive(Clone, Copy)]
enum Returns {
    Nothing,
    Flag,
    Count,
    Optional,
}

/// Each model, with its methods. A type must have the first of them, and one more.
const MODELS: [(&str, &[Row]); 4] = [
    (
        "BTreeMap",
        &[
            ("insert", 2, Returns::Optional, "model.insert(key, value)"),
            ("remove", 1, Returns::Optional, "model.remove(&key)"),
            ("get", 1, Returns::Optional, "model.get(&key).map(|it| it.to_owned())"),
            ("contains_key", 1, Returns::Flag, "model.contains_key(&key)"),
        ],
    ),
    (
        "BTreeSet",
        &[
            ("insert", 1, Returns::Flag, "model.insert(key)"),
            ("remove", 1, Returns::Flag, "model.remove(&key)"),
            ("contains", 1, Returns::Flag, "model.contains(&key)"),
        ],
    ),
    ("Vec", &[("push", 1, Returns::Nothing, "model.push(key)"), ("pop", 0, Returns::Optional, "model.pop()")]),
    (
        "VecDeque",
        &[
            ("push_back", 1, Returns::Nothing, "model.push_back(key)"),
            ("push_front", 1, Returns::Nothing, "model.push_front(key)"),
            ("pop_back", 0, Returns::Optional, "model.pop_back()"),
            ("pop_front", 0, Returns::Optional, "model.pop_front()"),
        ],
    ),
];
/// The methods that every model has.
const COMMON: [Row; 4] = [
    ("len", 0, Returns::Count, "model.len()"),
    ("is_empty", 0, Returns::Flag, "model.is_empty()"),
    ("clear", 0, Returns::Nothing, "model.clear()"),
    ("shrink_to_fit", 0, Returns::Nothing, "_ = model"),
];
const PARAMETERS: [&str; 2] = ["key", "value"];

struct Command<'a> {
    function: &'a LawFunction<'a>,
    row: Row,
}

pub fn laws(material: &Material) -> Vec<Law> {
    let makers = material
        .functions
        .iter()
        .filter(|f| f.inputs.is_empty() && f.is_infallible() && ["new", "default"].contains(&f.verb()));
    let mut laws: Vec<Law> = makers
        .flat_map(|new| MODELS.iter().filter_map(move |&(model, rows)| law(material, new, model, rows)))
        .collect();
    laws.sort_by(|a, b| a.name.cmp(&b.name));
    laws.dedup_by(|a, b| a.name == b.name);
    laws
}

fn law(material: &Material, new: &LawFunction, model: &str, rows: &[Row]) -> Option<Law> {
    let find =
        |&row: &Row| Some(Command { function: material.functions.iter().find(|f| fits(f, &new.output, row))?, row });
    let adding = find(&rows[0])?;
    let types: Vec<&OwnedType> = adding.function.inputs[1..].iter().map(|input| &input.ty).collect();
    let has_those_types =
        |command: &Command| command.function.inputs[1..].iter().zip(&types).all(|(input, ty)| input.ty == **ty);
    let mut commands: Vec<Command> = rows.iter().filter_map(find).filter(has_those_types).collect();
    // The printed machine draws its arguments with `any`.
    if commands.len() < 2
        || types.iter().any(|ty| matches!(ty.class, TypeClass::Own | TypeClass::Float | TypeClass::Other))
    {
        return None;
    }
    commands.extend(COMMON.iter().filter_map(find));

    let title = new.operation.owner.as_deref()?;
    let name = format!("{}_behaves_like_a_{}", snake_case(title), snake_case(model).replace("b_tree_", ""));
    let names: Vec<&str> = types.iter().map(|ty| ty.name.as_str()).collect();
    let model_type =
        format!("{}{model}::<{}>", if model == "Vec" { "" } else { "std::collections::" }, names.join(", "));
    let start = format!("|| -> {} {{ {} }}", new.output.name, new.call(&[], 0));
    let arguments = types
        .iter()
        .zip(PARAMETERS)
        .flat_map(|(ty, name)| (1..=3).map(move |number| ty.named(&format!("{name}_{number}"))));
    let law = Law::new(Rank::Defining, name.clone(), format!("`{title}` behaves as a `{model}` does"));
    let law = commands.iter().fold(law.calling(new), |law, command| law.calling(command.function));
    let law = law.with_arguments(arguments.collect()).with_body(as_loop(&model_type, &start, &commands, types.len()));
    // A collection of limited capacity differs from its model on purpose.
    let law = law.promised_if(!commands.iter().any(|command| allows_a_panic(&command.function.operation.docs)));
    Some(Law { machine: Some(as_machine(&name, &model_type, &start, &commands, &names)), ..law })
}

fn fits(f: &LawFunction, owner: &OwnedType, (verb, arity, returns, _): Row) -> bool {
    let has_result = match returns {
        Returns::Nothing => f.returns_nothing,
        Returns::Flag => f.is_infallible() && f.output.class == TypeClass::Bool,
        Returns::Count => f.is_infallible() && f.output.name == "usize",
        Returns::Optional => f.fallibility == Fallibility::Option,
    };
    let is_method = || f.inputs[0].ty == *owner && f.call(&["system"], 1).starts_with("system.");
    f.verb() == verb && f.inputs.len() == arity + 1 && has_result && is_method()
}

impl Command<'_> {
    fn on_system(&self) -> String {
        let given = ["system", PARAMETERS[0], PARAMETERS[1]];
        self.function.call(&given, given.len())
    }
}

/// Returns the law's body. It runs ever longer sequences, so that a failure shows a short one.
fn as_loop(model: &str, start: &str, commands: &[Command], arity: usize) -> String {
    let pick = |name: &&str| format!("let {name} = [&{name}_1, &{name}_2, &{name}_3][next(3)].clone();");
    let picks: String = PARAMETERS[..arity].iter().map(pick).collect();
    let arm = |(index, command): (usize, &Command)| {
        let (verb, arity, _, on_model) = command.row;
        let used = &PARAMETERS[..arity];
        let copies: String = used.iter().map(|name| format!("let {name} = {name}.clone();")).collect();
        let note = format!(
            "done += &format!(\"{verb}({}); \" {});",
            vec!["{:?}"; arity].join(", "),
            used.iter().map(|name| format!(", {name}")).collect::<String>()
        );
        format!(
            "{index} => {{ {note} let expected = {{ {copies} {on_model} }}; assert_eq!({}, expected, \"after {{}}\", done); }}",
            command.on_system()
        )
    };
    format!(
        "let mut state = format!(\"{{:?}}\", (&key_1, &key_2, &key_3)).bytes().fold(1u32, |sum, byte| sum.wrapping_mul(31) ^ byte as u32);
let mut next = |bound: usize| {{ state = state.wrapping_mul(1664525).wrapping_add(1013904223); (state >> 16) as usize % bound }};
for &length in &[3, 3, 6, 6, 12, 40] {{
let (mut model, mut system, mut done) = ({model}::new(), ({start})(), String::new());
for _ in 0..length {{ {picks} match next({count} + 2).saturating_sub(2) {{ {arms} _ => {{}} }} }}
}}",
        count = commands.len(),
        arms = commands.iter().enumerate().map(arm).collect::<String>(),
    )
}

fn as_machine(name: &str, model: &str, start: &str, commands: &[Command], types: &[&str]) -> String {
    let command = |command: &Command| {
        let (verb, arity, _, on_model) = command.row;
        let (draw, pattern) = match types[..arity] {
            [] => ("|_, _| ()".to_owned(), "()"),
            [key] => (format!("|_, source| source.draw(any::<{key}>())"), "key"),
            _ => (format!("|_, source| source.draw(any::<({})>())", types.join(", ")), "(key, value)"),
        };
        format!(
            "        .command(\"{verb}\", {draw}, |model, {pattern}| {on_model}, |system, {pattern}| {})\n",
            command.on_system()
        )
    };
    let commands: String = commands.iter().map(command).collect();
    format!(
        "#[test]\nfn {name}() {{\n    fitcheck::stateful::Machine::new({model}::new, {start})\n{commands}        .check();\n}}\n"
    )
}
