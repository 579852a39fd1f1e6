//! `cargo fitcheck suggest`: prints the file of properties on standard output, and all else on standard error.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};
use std::time::Duration;

use anstyle::Style;
use anyhow::{Context, Result};
use cargo_metadata::{DependencyKind, Edition, Package};
use fitcheck_sandbox::can_confine_calls;
use fitcheck_source::error::bail_usage;
use fitcheck_source::sources::Crate;

use super::discover::UserRequest;
use super::installation::library_dependency;
use super::output::Output;
use super::progress::Progress;
use super::terminal::{print_exactly, tell};
use crate::engine::{Discovery, Goal, Suggested};
use crate::project::{CargoOptions, Workspace};
use crate::report::Share;
use crate::search::suggest::{Fate, NearMiss, Suggestion};
use crate::text::{count, printable, seconds};

const SHOWN_MISSES: usize = 10;
const SHOWN_REASONS: usize = 8;
const SHOWN_NAMES: usize = 4;
const BOLD: Style = Style::new().bold();

pub fn suggest(request: &UserRequest, workspace: Workspace, time: Duration) -> Result<()> {
    let cli = &request.cli;
    let (discovery, _) = request.discover(workspace)?;
    if !can_confine_calls() && !cli.run.explain_unconfined {
        bail_usage!("this system cannot confine the calls that `suggest` makes; see --explain-unconfined");
    }
    let Some(library) = only_library(&discovery)? else {
        tell_nothing("a file in tests/ can call only a library that is no proc macro, and none has mutants here");
        return Ok(());
    };
    // No report is written, so the last run's report stays. Its files must still not count as a change.
    let outputs = Output::open(&cli.output, cli.output.folder(&discovery.workspace))?.files();
    let goal = Goal { outputs, ..request.goal() };
    let Suggested { suggestion, detected, undetected, newly_equivalent } =
        request.open_engine(&discovery)?.suggest(&discovery, &goal, library, time, &Progress::new(cli.quiet))?;

    let target = &discovery.sources.crates[library];
    let members = discovery.workspace.members();
    let package = members.iter().find(|member| member.name == target.package).context("the package is gone")?;
    // This comes before the printing, which may fill the very file that it names.
    let how_to_save = how_to_save(target, package);
    if !suggestion.file.is_empty() {
        let file = with_features(&suggestion.file, &cli.cargo, &package.name, package.features.keys());
        print_exactly(&formatted(file, target, &discovery.workspace))?;
    }
    tell(&format!("\n{}{}{}", near_misses(&suggestion.near_misses), passed_over(&suggestion), tried(&suggestion)));
    if suggestion.machines > 0 {
        tell(&format!(
            "{} with a collection of the standard library\n",
            if suggestion.machines == 1 {
                "1 machine compares a type".to_owned()
            } else {
                format!("{} machines compare types", suggestion.machines)
            }
        ));
    }
    if suggestion.file.is_empty() {
        tell_nothing(reason(&suggestion, undetected));
    } else {
        let before = Share { part: detected, whole: detected + undetected };
        let after = Share { part: detected + suggestion.kills.len(), whole: before.whole - newly_equivalent };
        tell(&gain(&suggestion, before, after));
        tell(&how_to_save);
    }
    Ok(())
}

/// The one library that has selected mutants, as a position among the crates.
fn only_library(discovery: &Discovery) -> Result<Option<usize>> {
    let Discovery { sources, catalog, selection, .. } = discovery;
    let homes = selection.0.keys().filter_map(|&mutant| sources[catalog[mutant].file].home.as_ref());
    let is_proc_macro = |target: &Crate| {
        let root = sources.find(&target.root).and_then(|file| sources[file].root.as_ref());
        root.is_some_and(|root| root.proc_macro)
    };
    let is_callable = |&home: &usize| !sources.crates[home].is_binary && !is_proc_macro(&sources.crates[home]);
    let libraries: BTreeSet<usize> = homes.map(|(home, _)| *home).filter(is_callable).collect();
    if libraries.len() > 1 {
        let names: Vec<&str> = libraries.iter().map(|&library| sources.crates[library].package.as_str()).collect();
        bail_usage!("a file of properties is for one package: choose one of {} with -p", names.join(", "));
    }
    Ok(libraries.first().copied())
}

fn tell_nothing(reason: &str) {
    tell(&format!("Nothing to suggest: {reason}.\n"));
}

/// Puts the file under a `cfg` for each of the package's `features` that the user has turned on, since the file may call
/// code that only those features compile.
fn with_features<'a>(
    file: &str,
    options: &CargoOptions,
    package: &str,
    features: impl Iterator<Item = &'a String>,
) -> String {
    let mut given = Vec::new();
    for word in options.features.iter().flat_map(|list| list.split([',', ' '])) {
        match word.split_once('/') {
            Some((owner, feature)) if owner == package => given.push(feature),
            // This is a feature of a dependency.
            Some(_) => {}
            None => given.push(word),
        }
    }
    let is_on = |feature: &&String| options.all_features && *feature != "default" || given.contains(&feature.as_str());
    let conditions: Vec<String> = features.filter(is_on).map(|name| format!("feature = {name:?}")).collect();
    match &conditions[..] {
        [] => file.to_owned(),
        [only] => file.replacen("\n\n", &format!("\n\n#![cfg({only})]\n\n"), 1),
        all => file.replacen("\n\n", &format!("\n\n#![cfg(all({}))]\n\n", all.join(", ")), 1),
    }
}

/// Formats the file in the project's own style, if rustfmt is installed.
fn formatted(file: String, target: &Crate, workspace: &Workspace) -> String {
    let format = || {
        let mut command = Command::new("rustfmt");
        command.args(["--edition", target.edition.as_str()]).current_dir(workspace.root().join(&target.package_dir));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        child.stdin.take()?.write_all(file.as_bytes()).ok()?;
        String::from_utf8(child.wait_with_output().ok().filter(|output| output.status.success())?.stdout).ok()
    };
    format().unwrap_or(file)
}

fn near_misses(misses: &[NearMiss]) -> String {
    let mut text = String::new();
    for NearMiss { claim, input, place, message, others } in misses.iter().take(SHOWN_MISSES) {
        let heading = match (place, claim.strip_suffix(" never panics")) {
            (Some(place), Some(function)) => format!("{function} panics at {place}, and its docs do not say so"),
            (None, Some(function)) => format!("{function} fails, and its docs do not say so"),
            _ => format!("{claim}, but not here"),
        };
        let _ = writeln!(text, "{BOLD}possible bug{BOLD:#}: {}", printable(&heading));
        let lines = input
            .iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .chain(message.lines().take(8).map(str::to_owned));
        text.extend(lines.map(|line| format!("    {}\n", printable(&line))));
        if *others > 0 {
            let _ = writeln!(text, "    and likewise for {}", count(*others, "other law"));
        }
        text += "\n";
    }
    if misses.len() > SHOWN_MISSES {
        let _ = writeln!(text, "Not shown: {}.\n", count(misses.len() - SHOWN_MISSES, "more possible bug"));
    }
    text
}

fn passed_over(suggestion: &Suggestion) -> String {
    let mut all: Vec<_> = suggestion.passed_over.iter().collect();
    all.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
    let mut text = String::new();
    for (reason, names) in all.iter().take(SHOWN_REASONS) {
        let shown: Vec<&str> = names.iter().take(SHOWN_NAMES).map(String::as_str).collect();
        let more =
            if names.len() > SHOWN_NAMES { format!(" and {} more", names.len() - SHOWN_NAMES) } else { String::new() };
        let _ = writeln!(text, "{}", printable(&format!("No property for {}{more}: {reason}.", shown.join(", "))));
    }
    if text.is_empty() { text } else { text + "\n" }
}

fn tried(Suggestion { fates, functions, search_time, .. }: &Suggestion) -> String {
    let words = |fate| match fate {
        Fate::False => "false",
        Fate::Vacuous => "vacuous",
        Fate::Forbidden => "using files, sockets, programs or private values",
        Fate::Slow => "too slow",
        Fate::Implied => "implied by another",
        Fate::Holds => "holding",
    };
    let counts: Vec<String> = fates.iter().map(|(&fate, number)| format!("{number} {}", words(fate))).collect();
    let laws = count(fates.values().sum(), "law");
    if fates.is_empty() {
        String::new()
    } else {
        format!("{laws} about {} in {}: {}\n", count(*functions, "function"), seconds(*search_time), counts.join(", "))
    }
}

fn reason(suggestion: &Suggestion, undetected: usize) -> &'static str {
    match (suggestion.fates.is_empty(), suggestion.fates.contains_key(&Fate::Holds)) {
        _ if undetected == 0 => "the tests already detect every mutant",
        (true, _) => "no public function takes only values that can be generated",
        (_, false) => "no law could be shown to hold",
        _ => {
            "the laws that hold kill no undetected mutant; given at least one test, `cargo fitcheck` looks for an example that kills each"
        }
    }
}

/// Says what the properties kill, and what they do to the score.
fn gain(suggestion: &Suggestion, before: Share, after: Share) -> String {
    let Suggestion { properties, kills, kills_by_panic, .. } = suggestion;
    let properties =
        if *properties == 1 { "1 property kills".to_owned() } else { format!("{properties} properties kill") };
    let mut text =
        format!("{properties} {} of {}", kills.len(), count(before.whole - before.part, "undetected mutant"));
    if *kills_by_panic > 0 {
        text += &format!(", {kills_by_panic} of them only by \"never panics\"");
    }
    let [before, after] = [before, after].map(|score| format!("{score} ({} of {})", score.part, score.whole));
    format!("{text}\n{BOLD}Mutation score: {before} now, at least {after} with them{BOLD:#}\n")
}

/// Names a file for the properties, and the lines that the manifest then needs.
fn how_to_save(target: &Crate, package: &Package) -> String {
    // The new properties must not replace earlier ones. An empty file is free, since a shell empties the file that it
    // is about to write our output to.
    let is_free = |name: &String| {
        let metadata = package.manifest_path.with_file_name(format!("tests/{name}.rs")).metadata();
        metadata.ok().is_none_or(|metadata| metadata.len() == 0)
    };
    let name = fitcheck_source::syntax::free_name("suggested", "_", is_free);
    let path = target.package_dir.join(format!("tests/{name}.rs"));
    let mut text = format!("Save the output as {}\n", printable(path.as_str()));

    let mut additions = String::new();
    let mut dependencies = package.dependencies.iter();
    if !dependencies.any(|dependency| dependency.name == "fitcheck" && dependency.kind != DependencyKind::Build) {
        additions += &format!("\n[dev-dependencies]\nfitcheck = {}\n", library_dependency());
    }
    let manifest = std::fs::read_to_string(&package.manifest_path).unwrap_or_default().replace(' ', "");
    let lists_its_tests =
        manifest.contains("autotests=false") || target.edition == Edition::E2015 && manifest.contains("[[test]]");
    if lists_its_tests && package.targets.iter().all(|target| target.name != name) {
        additions += &format!("\n[[test]]\nname = \"{name}\"\n");
    }
    if !additions.is_empty() {
        text += &format!("It needs this in Cargo.toml:\n{additions}");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependencys_feature_is_not_taken_for_the_packages_own() {
        let options = CargoOptions { features: vec!["dep/a,own/b c".to_owned()], ..CargoOptions::default() };
        let features = ["a", "b", "c", "d"].map(str::to_owned);
        let file = with_features("//! Head\n\nbody", &options, "own", features.iter());
        assert_eq!(file, "//! Head\n\n#![cfg(all(feature = \"b\", feature = \"c\"))]\n\nbody");
    }
}
