//! The chosen laws as a file for `tests/`.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use cargo_metadata::Edition;
use fitcheck_source::sources::Crate;

use super::domain::Width;
use super::examples::Pinned;
use super::functions::Argument;
use super::generators::Generators;
use super::law::unique;
use super::trial::Trial;
use crate::search::calling::snake_case;
use crate::text::{count, printable};

/// Fewer than the library's default, since every mutant that survives meets them all.
pub const CASES: usize = 256;
const LISTED_KILLS: usize = 5;
const HEADER: &str = "\
//! Properties from `cargo fitcheck suggest`. Each holds for the code as it is: confirm that it should.
//! The examples are inputs on which the mutants break it.
";

/// The crate's name, unless the file needs that for one of the library's modules.
pub fn crate_path(target: &Crate) -> &str {
    if ["generate", "laws"].contains(&target.name.as_str()) { "tested" } else { &target.name }
}

/// A law's name is made of the user's, which may be raw, or not in snake case.
fn test_name(law: &str) -> String {
    snake_case(&law.replace("r#", "")).split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// `describe` gives one line on a target.
pub fn write(
    target: &Crate,
    mut generators: Generators,
    chosen: &[(&Trial, Pinned)],
    describe: impl Fn(usize) -> String,
) -> String {
    let (mut names, mut items, mut imports) = (HashSet::new(), Vec::new(), BTreeSet::new());
    for (Trial { law, width, .. }, pinned) in chosen {
        let mut parameter = |(argument, parameter): (&Argument, String)| match generators.of(&argument.value, *width) {
            usual if usual == format!("any::<{}>()", argument.value.name) => parameter,
            generator => format!("#[from({generator})] {parameter}"),
        };
        let parameters: Vec<String> = law.arguments.iter().zip(law.parameters()).map(&mut parameter).collect();
        let mut text = format!(
            "// {}{}.\n",
            printable(&law.claim),
            if *width == Width::Modest { ", on plain inputs" } else { "" }
        );
        let _ = match pinned.kills.len() {
            0 => writeln!(text, "// It kills no further mutant, but completes another property here."),
            kills => writeln!(text, "// It newly kills {}:", count(kills, "mutant")),
        };
        let lines = pinned.kills.iter().take(LISTED_KILLS).map(|&it| describe(it));
        let rest = pinned.kills.len().checked_sub(LISTED_KILLS + 1).map(|rest| format!("and {} more", rest + 1));
        text.extend(lines.chain(rest).map(|line| format!("//   {}\n", printable(&line))));
        let _ = writeln!(text, "#[property(cases = {CASES})]");
        text.extend(pinned.examples.iter().map(|example| format!("#[example({example})]\n")));
        let body: String = law.body.lines().map(|line| format!("    {line}\n")).collect();
        let name = unique(&test_name(&law.name), &mut names);
        items.push(format!("{text}fn {name}({}) {{\n{body}}}\n", parameters.join(", ")));
        imports.extend(law.imports.iter().chain(&pinned.imports).cloned());
    }
    let (helpers, their_imports) = generators.helpers();
    let items = [helpers, items].concat().join("\n");
    let code: String = items.lines().filter(|line| !line.starts_with("//")).collect();
    let marks = [
        ("Generator", &["Generator<", ").map(|items|"][..]),
        ("any", &["any::<"]),
        ("generate", &["generate::"]),
        ("laws", &["laws::"]),
        ("property", &[""]),
    ];
    let used: Vec<&str> =
        marks.iter().filter(|(_, marks)| marks.iter().any(|mark| code.contains(mark))).map(|(name, _)| *name).collect();
    let crates = match (target.edition == Edition::E2015, &target.name) {
        (is_old, name) if name != crate_path(target) => format!(
            "{}extern crate {name} as {};\n\n",
            if is_old { "extern crate fitcheck;\n" } else { "" },
            crate_path(target)
        ),
        (true, name) => format!("extern crate fitcheck;\nextern crate {name};\n\n"),
        (false, _) => String::new(),
    };
    let imports: String = imports.union(&their_imports).map(|import| format!("{import}\n")).collect();
    format!("{HEADER}\n{crates}use fitcheck::{{{}}};\n{imports}\n{items}", used.join(", "))
}
