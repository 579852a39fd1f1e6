//! `metadata.fitcheck` in Cargo.toml. Each key is a flag, and is read as one.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::Result;
use camino::Utf8Path;
use cargo_metadata::{Metadata, Package};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, Parser};
use fitcheck_source::error::{UsageError, bail_usage};
use serde_json::{Map, Value};

use super::filter::Filters;
use super::progress::warn;
use super::{Cli, mutants_toml};
use crate::project::Workspace;

/// They say what one run is for, or are needed before the manifest can be read.
pub(super) const ONLY_FLAGS: [&str; 12] = [
    "manifest-path",
    "target-dir",
    "config",
    "unstable",
    "color",
    "no-config",
    "only",
    "shard",
    "since",
    "in-diff",
    "help",
    "version",
];
const PATHS: [&str; 3] = ["out", "baseline", "allow-write"];
/// Nothing overrides these keys of `.cargo/mutants.toml`. As in cargo-mutants, other exclusions add to them.
const EXCLUSIONS: [&str; 3] = ["exclude-file", "exclude-re", "skip-calls"];
const PATTERNS: [&str; 2] = ["file", "exclude-file"];
/// Any one of these on the command line takes the place of all of them.
const GROUPS: [&[&str]; 2] = [
    &["package", "workspace", "exclude"],
    &["lib", "bin", "bins", "test", "tests", "example", "examples", "bench", "benches", "all-targets", "doc"],
];
const TEST_ARGUMENTS: &str = "test-args";

/// A member's own choice among its mutants.
pub struct PackageFilters {
    pub name: String,
    pub filters: Filters,
}

/// For each key, its words on a command line.
type Flags = BTreeMap<String, Vec<String>>;

pub(super) fn key_of(flag: &Arg) -> String {
    flag.get_long().unwrap_or(TEST_ARGUMENTS).to_owned()
}

pub(super) fn headline(error: &clap::Error) -> String {
    error.to_string().split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

fn read(metadata: &Value, table: &str, manifest: &Utf8Path, root: &Utf8Path) -> Result<Flags> {
    let place = format!("[{table}.metadata.fitcheck] in {manifest}");
    match metadata.get("fitcheck") {
        None => Ok(Flags::new()),
        Some(Value::Object(entries)) => flags_of(entries, &place, manifest.parent().unwrap_or(root)),
        Some(_) => bail_usage!("{place} must be a table"),
    }
}

fn read_mutants_toml(root: &Utf8Path) -> Result<Flags> {
    let path = root.join(".cargo/mutants.toml");
    let translation = mutants_toml::read(&path)?;
    for (key, reason) in &translation.ignored {
        warn(&format!("`{key}` in {path} is ignored: {reason}"));
    }
    flags_of(&translation.entries, path.as_str(), root)
}

/// `place` names the entries in messages, and their paths start at `folder`.
fn flags_of(entries: &Map<String, Value>, place: &str, folder: &Utf8Path) -> Result<Flags> {
    let command = Cli::command();
    let known: BTreeMap<String, &Arg> = command.get_arguments().map(|flag| (key_of(flag), flag)).collect();
    let mut flags = Flags::new();
    for (key, value) in entries {
        if ONLY_FLAGS.contains(&key.as_str()) {
            bail_usage!("{place}: `{key}` can only be given on the command line");
        }
        let Some(flag) = known.get(key) else {
            let likeness = |other: &&String| (1000.0 * strsim::jaro_winkler(key, other)) as u32;
            let nearest = known.keys().filter(|it| !ONLY_FLAGS.contains(&it.as_str())).max_by_key(likeness);
            bail_usage!("{place}: unknown key `{key}`; did you mean `{}`?", nearest.map_or("", String::as_str));
        };
        let word = |value: &Value| match value {
            Value::String(path) if PATHS.contains(&key.as_str()) => Some(folder.join(path).into()),
            Value::String(path)
                if key == "allow-connect" && path.contains('/') && !path.contains("://") && !path.starts_with('@') =>
            {
                Some(folder.join(path).into())
            }
            Value::String(path) if PATTERNS.contains(&key.as_str()) && path.contains('/') => {
                Some(folder.join(path).into())
            }
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        let (values, expected): (Option<Vec<String>>, _) = match (flag.get_action(), value) {
            (ArgAction::SetTrue, _) => {
                (value.as_bool().map(|is_on| vec![String::new(); is_on.into()]), "true or false")
            }
            (ArgAction::Append, Value::Array(values)) => (values.iter().map(word).collect(), "a list of strings"),
            _ => (word(value).map(|word| vec![word]), "a string or a number"),
        };
        let values = values.ok_or_else(|| UsageError(format!("{place}: `{key}` must be {expected}")))?;
        let spelled = |value: String| match flag.get_action() {
            _ if key == TEST_ARGUMENTS => value,
            ArgAction::SetTrue => format!("--{key}"),
            _ => format!("--{key}={value}"),
        };
        flags.insert(key.clone(), values.into_iter().map(spelled).collect());
    }
    if flags.get("exclude").is_some_and(|words| words.iter().any(|it| it.contains('/') || it.ends_with(".rs"))) {
        bail_usage!("{place}: `exclude` names packages; did you mean `exclude-file`?");
    }
    // Alone, `exclude` would lack the flag that it needs.
    let alone = flags
        .iter()
        .filter(|(key, _)| !["exclude", TEST_ARGUMENTS].contains(&key.as_str()))
        .flat_map(|(_, words)| words.clone());
    match Cli::try_parse_from([String::new()].into_iter().chain(alone)) {
        Err(error) => bail_usage!("{place}: {}", headline(&error)),
        Ok(_) => Ok(flags),
    }
}

/// `args` with the configured flags that they do not override.
fn parse(args: &[OsString], given: &ArgMatches, mut flags: Flags) -> Result<Cli> {
    let command = Cli::command();
    let is_given = |flag: &&Arg| given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    for flag in command.get_arguments().filter(is_given) {
        let conflicts = |other: &&Arg| {
            let names = |a: &Arg, b: &Arg| command.get_arg_conflicts_with(a).iter().any(|it| it.get_id() == b.get_id());
            let is_grouped =
                GROUPS.iter().any(|group| [flag, other].iter().all(|it| group.contains(&key_of(it).as_str())));
            other.get_id() == flag.get_id() || is_grouped || names(flag, other) || names(other, flag)
        };
        command.get_arguments().filter(conflicts).for_each(|other| drop(flags.remove(&key_of(other))));
    }
    // A shard's score is not the run's.
    flags.retain(|key, _| key != "min-score" || !given.contains_id("shard"));
    let test_arguments = flags.remove(TEST_ARGUMENTS).unwrap_or_default();
    let all = args[..1]
        .iter()
        .cloned()
        .chain(flags.into_values().flatten().map(OsString::from))
        .chain(args[1..].iter().cloned());
    let mut cli = Cli::try_parse_from(all)
        .map_err(|error| UsageError(format!("with the settings in Cargo.toml: {}", headline(&error))))?;
    cli.tests.test_args.extend(test_arguments);
    Ok(cli)
}

/// Each of these overrides those before it: `.cargo/mutants.toml`, the workspace's table, that of the root package or
/// of the only selected one, and the flags.
pub fn apply(
    args: &[OsString],
    given: &ArgMatches,
    metadata: Metadata,
) -> Result<(Cli, Workspace, Vec<PackageFilters>)> {
    let root = metadata.workspace_root.clone();
    let of_package = |package: &Package| read(&package.metadata, "package", &package.manifest_path, &root);
    let is_root = |package: &Package| package.manifest_path.parent() == Some(&root);
    let (their_exclusions, theirs): (Flags, Flags) =
        read_mutants_toml(&root)?.into_iter().partition(|(key, _)| EXCLUSIONS.contains(&key.as_str()));
    let mut flags = theirs.clone();
    flags.extend(read(&metadata.workspace_metadata, "workspace", &root.join("Cargo.toml"), &root)?);
    let filter_keys: Vec<String> = Filters::augment_args(clap::Command::new("")).get_arguments().map(key_of).collect();
    let of_root = metadata.packages.iter().find(|it| is_root(it)).map(of_package).transpose()?.unwrap_or_default();
    flags.extend(of_root.into_iter().filter(|(key, _)| !filter_keys.contains(key)));
    let workspace = Workspace::new(metadata, &parse(args, given, flags.clone())?.cargo)?;

    let selected: Vec<&Package> = workspace.members().iter().filter(|package| workspace.is_selected(package)).collect();
    let mut packages = Vec::new();
    for package in &selected {
        let mut own = of_package(package)?;
        if selected.len() == 1 {
            own.retain(|key, _| is_root(package) || !GROUPS[0].contains(&key.as_str()));
            flags.append(&mut own);
        }
        let (filters, others): (Flags, Flags) = own.into_iter().partition(|(key, _)| filter_keys.contains(key));
        for key in others.keys().filter(|_| !is_root(package)) {
            warn(&format!("`{key}` in {} applies only when that package is tested alone", package.manifest_path));
        }
        if !filters.is_empty() {
            packages
                .push(PackageFilters { name: package.name.to_string(), filters: parse(args, given, filters)?.filters });
        }
    }
    let mut cli = parse(args, given, flags.clone())?;
    let is_theirs =
        |key: &str| theirs.contains_key(key) && theirs.get(key) == flags.get(key) && !given.contains_id(key);
    let words = [String::new()].into_iter().chain(their_exclusions.into_values().flatten());
    cli.filters.add_exclusions(Cli::try_parse_from(words)?.filters, selected.len() == workspace.members().len());
    cli.filters.is_lenient = is_theirs("file") || is_theirs("re");
    Ok((cli, workspace, packages))
}
