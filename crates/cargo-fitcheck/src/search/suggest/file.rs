//! Writes the chosen laws as a file for `tests/`.

use std::collections::{BTreeSet, HashSet};

use cargo_metadata::Edition;
use fitcheck_source::sources::Crate;

use super::examples::Property;
use super::helpers::Helpers;
use super::law::{Law, unique_name};
use super::recipe::InputRange;
use crate::search::calling::{CallTable, snake_case};
use crate::text::{count, printable};

/// The number of cases that each printed property runs. It is below the library's default, because each mutant that
/// survives has to go through all of them.
pub const CASES_IN_FILE: usize = 256;
/// A property's comment lists this many of its kills, and counts the rest.
const LISTED_KILLS: usize = 5;
const HEADER: &str = "\
//! Properties from `cargo fitcheck suggest`. Each holds for the code as it is: confirm that it should.
//! The examples are inputs on which the mutants break it.
";

/// The name by which the file refers to the crate. It is `tested` if a module of the fitcheck library has the crate's
/// name.
pub fn crate_path(target: &Crate) -> &str {
    if ["generate", "laws"].contains(&target.name.as_str()) { "tested" } else { &target.name }
}

/// The text of the file, which is empty if there are no properties. `describe` gives one line about a target.
pub fn write(
    target: &Crate,
    table: &CallTable,
    properties: &[Property],
    machines: &[&Law],
    describe: impl Fn(usize) -> String,
) -> String {
    if properties.is_empty() && machines.is_empty() {
        return String::new();
    }
    let mut helpers = Helpers::new(table, crate_path(target));
    let mut taken_names = HashSet::new();
    let mut tests = Vec::new();
    let mut imports: BTreeSet<&String> = BTreeSet::new();
    for property in properties {
        let name = unique_name(&test_name(&property.trial.law.name), &mut taken_names);
        tests.push(comment(property, &describe) + &function(property, &name, &mut helpers));
        imports.extend(&property.trial.law.imports);
        imports.extend(property.examples.iter().flat_map(|example| &example.imports));
    }
    for law in machines {
        tests.push(format!("// {}.\n{}", printable(&law.claim), law.machine.as_deref().unwrap_or_default()));
        imports.extend(&law.imports);
    }
    imports.extend(helpers.imports());
    let imports: String = imports.into_iter().map(|import| format!("{import}\n")).collect();
    let items = helpers.functions().chain(tests).collect::<Vec<_>>().join("\n");
    format!(
        "{HEADER}\n{}use fitcheck::{{{}}};\n{imports}\n{items}",
        extern_crates(target),
        library_names(&items).join(", ")
    )
}

/// A law's name as the name of a test. It is made from the user's names, which may be raw or not in snake case.
fn test_name(law: &str) -> String {
    snake_case(&law.replace("r#", "")).split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The comment above a property: what it claims, and which mutants it kills.
fn comment(Property { trial, kills, .. }: &Property, describe: impl Fn(usize) -> String) -> String {
    let restriction = if trial.range == InputRange::Plain { ", on plain inputs" } else { "" };
    let mut lines = vec![format!("{}{restriction}.", trial.law.claim)];
    lines.push(match kills.len() {
        0 => "It kills no further mutant, but completes another property here.".to_owned(),
        number => format!("It newly kills {}:", count(number, "mutant")),
    });
    lines.extend(kills.iter().take(LISTED_KILLS).map(|&target| format!("  {}", describe(target))));
    if kills.len() > LISTED_KILLS {
        lines.push(format!("  and {} more", kills.len() - LISTED_KILLS));
    }
    lines.iter().map(|line| format!("// {}\n", printable(line))).collect()
}

/// The property's function, with its attributes.
fn function(Property { trial, examples, .. }: &Property, name: &str, helpers: &mut Helpers) -> String {
    let law = trial.law;
    let mut parameters = Vec::new();
    for ((parameter, argument), recipe) in law.parameters().zip(&law.arguments).zip(trial.recipes()) {
        let generator = recipe.to_rust(helpers);
        let is_default = generator == format!("any::<{}>()", argument.ty.name);
        parameters.push(if is_default { parameter } else { format!("#[from({generator})] {parameter}") });
    }
    let examples: String =
        examples.iter().map(|example| format!("#[example({})]\n", example.values.join(", "))).collect();
    let body: String = law.body.lines().map(|line| format!("    {line}\n")).collect();
    format!("#[property(cases = {CASES_IN_FILE})]\n{examples}fn {name}({}) {{\n{body}}}\n", parameters.join(", "))
}

/// The names that the items use from the fitcheck library. Importing any other name would cause a warning.
fn library_names(items: &str) -> Vec<&'static str> {
    let code: String = items.lines().filter(|line| !line.starts_with("//")).collect();
    // `map` is a method of the trait `Generator`.
    let signs_of_use: [(&str, &[&str]); 5] = [
        ("Generator", &["Generator<", ").map(|items|"]),
        ("any", &["any::<"]),
        ("generate", &["generate::"]),
        ("laws", &["laws::"]),
        ("property", &["#[property"]),
    ];
    let used = signs_of_use.into_iter().filter(|(_, signs)| signs.iter().any(|sign| code.contains(sign)));
    used.map(|(name, _)| name).collect()
}

/// The `extern crate` lines, which edition 2015 needs, and which also rename the crate if [`crate_path`] says so.
fn extern_crates(target: &Crate) -> String {
    let is_edition_2015 = target.edition == Edition::E2015;
    let library = if is_edition_2015 { "extern crate fitcheck;\n" } else { "" };
    let name = &target.name;
    if name != crate_path(target) {
        format!("{library}extern crate {name} as {};\n\n", crate_path(target))
    } else if is_edition_2015 {
        format!("{library}extern crate {name};\n\n")
    } else {
        String::new()
    }
}
