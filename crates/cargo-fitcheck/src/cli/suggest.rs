//! `cargo fitcheck suggest`: the file on standard output, and all else on standard error.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};
use std::time::Duration;

use anstyle::Style;
use anyhow::{Context, Result, ensure};
use cargo_metadata::{DependencyKind, Edition, Package};
use fitcheck_sandbox::can_confine_calls;
use fitcheck_source::api::Api;
use fitcheck_source::error::bail_usage;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::sources::Crate;
use fitcheck_source::syntax::with_deep_stack;

use super::installation::library_dependency;
use super::output::for_log;
use super::progress::Progress;
use super::{Cli, Survey};
use crate::measure::judge::{Judgements, Verdict};
use crate::project::CargoOptions;
use crate::report::Share;
use crate::search::calling::Subject;
use crate::search::explain::{Budget, Explainer, Explanation};
use crate::search::suggest::{Fate, NearMiss, Suggester, Suggestion};
use crate::text::{count, printable, seconds};

const SHOWN_MISSES: usize = 10;
const BOLD: Style = Style::new().bold();

/// The index of the one library for which properties are wanted.
pub fn library(survey: &Survey, cli: &Cli) -> Result<Option<usize>> {
    if !can_confine_calls() && !cli.run.explain_unconfined {
        bail_usage!("this system cannot confine the calls that `suggest` makes; see --explain-unconfined");
    }
    let homes = survey.selected.keys().filter_map(|&it| survey.sources[survey.catalog[it].file].home.as_ref());
    let libraries: BTreeSet<usize> =
        homes.map(|(home, _)| *home).filter(|&it| !survey.sources.crates[it].is_binary).collect();
    let names: Vec<&str> = libraries.iter().map(|&it| survey.sources.crates[it].package.as_str()).collect();
    if names.len() > 1 {
        bail_usage!("a file of properties is for one package: choose one of {} with -p", names.join(", "));
    }
    Ok(libraries.first().copied())
}

pub fn nothing(reason: &str) {
    tell(&format!("Nothing to suggest: {reason}.\n"));
}

fn tell(text: &str) {
    let _ = anstream::stderr().write_all(for_log(text).as_bytes());
}

pub fn suggest(
    survey: &Survey,
    cli: &Cli,
    library: usize,
    explainer: &Explainer,
    judgements: &Judgements,
    time: Duration,
    progress: &Progress,
) -> Result<()> {
    let Explainer { sources, catalog, plan, build, scratch, secrets, jobs, is_confined } = *explainer;
    let mut plan = plan.clone();
    plan.hosts_laws = true;
    let before = scored(explainer, cli, judgements.clone())?;
    let undetected = before.iter().filter(|(_, it)| it.verdict.is_undetected()).map(|(&mutant, _)| mutant).collect();
    let target = &sources.crates[library];
    let suggestion = with_deep_stack(|| {
        let (api, host) =
            (Api::of(sources, library), build.host(target, false).context("the library is not part of this build")?);
        let subject = Subject {
            sources,
            target,
            api: &api,
            plan: &plan,
            host,
            scratch,
            secrets,
            is_confined: is_confined == Some(true),
        };
        let announce = |verb: &str, what: &str| progress.stage(verb, what);
        Suggester { subject: &subject, catalog, undetected: &undetected, jobs, time, announce: &announce }.suggest()
    })??;

    // A mutant that is now reached for the first time may be proved equivalent, and so leave the score.
    let is_new =
        |mutant: &&MutantIndex| !suggestion.kills.contains(mutant) && before[mutant].verdict == Verdict::Uncovered;
    let reached: Judgements =
        suggestion.reached.iter().filter(is_new).map(|&it| (it, Verdict::Survived.into())).collect();
    let lost = reached.len() - scored(explainer, cli, reached)?.len();
    let score = Share { part: before.len() - undetected.len(), whole: before.len() };
    let after = Share { part: score.part + suggestion.kills.len(), whole: score.whole - lost };
    progress.clear();

    let package =
        survey.workspace.members().iter().find(|it| it.name == target.package).context("the package is gone")?;
    ensure!(!secrets.are_in(&suggestion.file), "the suggested properties would show a secret, so they are not printed");
    if !suggestion.file.is_empty() {
        super::output::print(&formatted(with_features(&suggestion.file, &cli.cargo, package), target, survey))?;
    }
    tell(&format!("\n{}{}", secrets.redact(&near_misses(&suggestion.near_misses)), tried(&suggestion)));
    match suggestion.properties {
        0 => nothing(reason(&suggestion, undetected.len())),
        _ => tell(&advice(&suggestion, [score, after], target, package)),
    }
    Ok(())
}

/// Without those that a run would prove equivalent, or would not score for another reason.
fn scored(explainer: &Explainer, cli: &Cli, mut judgements: Judgements) -> Result<Judgements> {
    if !cli.run.no_explain {
        let explanations =
            explainer.explain(&super::stages::misses(&judgements), Budget { time: Duration::ZERO, is_chosen: true })?;
        judgements.retain(|mutant, _| !matches!(explanations.get(mutant), Some(Explanation::Equivalent(_))));
    }
    judgements.retain(|_, it| it.verdict.is_undetected() || it.verdict.is_detected());
    Ok(judgements)
}

/// The file may call what only these features compile.
fn with_features(file: &str, options: &CargoOptions, package: &Package) -> String {
    let given: Vec<&str> = options
        .features
        .iter()
        .flat_map(|list| list.split([',', ' ']))
        .map(|it| it.rsplit('/').next().unwrap_or(it))
        .collect();
    let features =
        package.features.keys().filter(|it| options.all_features && *it != "default" || given.contains(&it.as_str()));
    let conditions: Vec<String> = features.map(|name| format!("feature = {name:?}")).collect();
    match &conditions[..] {
        [] => file.to_owned(),
        [only] => file.replacen("\n\n", &format!("\n\n#![cfg({only})]\n\n"), 1),
        all => file.replacen("\n\n", &format!("\n\n#![cfg(all({}))]\n\n", all.join(", ")), 1),
    }
}

/// In the project's own style, if rustfmt is installed.
fn formatted(file: String, target: &Crate, survey: &Survey) -> String {
    let format = || {
        let mut command = Command::new("rustfmt");
        command
            .args(["--edition", target.edition.as_str()])
            .current_dir(survey.workspace.root().join(&target.package_dir));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        child.stdin.take()?.write_all(file.as_bytes()).ok()?;
        String::from_utf8(child.wait_with_output().ok().filter(|it| it.status.success())?.stdout).ok()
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
        text.extend((*others > 0).then(|| format!("    and likewise for {}\n", count(*others, "other law"))));
        text += "\n";
    }
    text + &misses
        .len()
        .checked_sub(SHOWN_MISSES + 1)
        .map(|rest| format!("Not shown: {}.\n\n", count(rest + 1, "more possible bug")))
        .unwrap_or_default()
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

fn advice(suggestion: &Suggestion, [before, after]: [Share; 2], target: &Crate, package: &Package) -> String {
    let Suggestion { properties, kills, kills_by_panic, .. } = suggestion;
    let properties =
        if *properties == 1 { "1 property kills".to_owned() } else { format!("{properties} properties kill") };
    let mut text =
        format!("{properties} {} of {}", kills.len(), count(before.whole - before.part, "undetected mutant"));
    text.extend((*kills_by_panic > 0).then(|| format!(", {kills_by_panic} of them only by \"never panics\"")));
    let [before, after] = [before, after].map(|score| format!("{score} ({} of {})", score.part, score.whole));
    let _ = writeln!(text, "\n{BOLD}Mutation score: {before} now, at least {after} with them{BOLD:#}");
    // These properties only add to those that are there. A shell has already emptied a file that it writes to.
    let is_free = |name: &String| {
        package.manifest_path.with_file_name(format!("tests/{name}.rs")).metadata().ok().is_none_or(|it| it.len() == 0)
    };
    let name = fitcheck_source::syntax::free_name("suggested", "_", is_free);
    let _ = writeln!(
        text,
        "Save the output as {}",
        printable(target.package_dir.join(format!("tests/{name}.rs")).as_str())
    );
    let manifest = std::fs::read_to_string(&package.manifest_path).unwrap_or_default().replace(' ', "");
    let lists_tests =
        manifest.contains("autotests=false") || target.edition == Edition::E2015 && manifest.contains("[[test]]");
    let has_library = package.dependencies.iter().any(|it| it.name == "fitcheck" && it.kind != DependencyKind::Build);
    let needs = [
        (!has_library).then(|| format!("\n[dev-dependencies]\nfitcheck = {}\n", library_dependency())),
        (lists_tests && package.targets.iter().all(|it| it.name != name))
            .then(|| format!("\n[[test]]\nname = \"{name}\"\n")),
    ];
    let needs: String = needs.into_iter().flatten().collect();
    if needs.is_empty() { text } else { format!("{text}It needs this in Cargo.toml:\n{needs}") }
}
