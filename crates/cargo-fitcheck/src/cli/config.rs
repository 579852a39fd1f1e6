//! Combines the command line with the settings in `Cargo.toml` and in `.cargo/mutants.toml`.
//!
//! Each key of a `metadata.fitcheck` table is the name of a flag. A table is turned into words of a command line, which
//! clap then parses. So a setting is checked exactly as its flag is, and a new flag needs no code here.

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
use super::terminal::warn;
use super::{Cli, mutants_toml};
use crate::project::Workspace;
use crate::text::nearest;

/// The flags that cannot be settings. Each describes a single run, or is needed before the manifest can be read.
pub(super) const COMMAND_LINE_ONLY: [&str; 12] = [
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
/// The keys whose exclusions from `.cargo/mutants.toml` always hold. As in cargo-mutants, other exclusions add to them.
const EXCLUSION_KEYS: [&str; 3] = ["exclude-file", "exclude-re", "skip-calls"];
/// The keys that choose packages. Any one of them on the command line overrides all of them in the settings.
const PACKAGE_KEYS: &[&str] = &["package", "workspace", "exclude"];
/// The keys that choose test targets. Any one of them on the command line overrides all of them in the settings.
const TARGET_KEYS: &[&str] =
    &["lib", "bin", "bins", "test", "tests", "example", "examples", "bench", "benches", "all-targets", "doc"];
/// The key for the arguments after `--`, which have no flag.
const TEST_ARGUMENTS: &str = "test-args";

/// The filters in one member's own table. They apply only to that member's mutants.
pub struct PackageFilters {
    pub name: String,
    pub filters: Filters,
}

/// Settings as words of a command line, by their keys. `features = ["a", "b"]` has `--features=a` and `--features=b`.
type FlagsByKey = BTreeMap<String, Vec<String>>;

/// Parses the command line `args` together with the settings. `given` is `args` parsed alone.
///
/// Each of these overrides the ones before it:
///
/// 1. `.cargo/mutants.toml`;
/// 2. the workspace's table;
/// 3. the root package's table;
/// 4. the selected package's table, if only one package is selected;
/// 5. the command line.
///
/// If several packages are selected, the filters in each package's table are returned apart, as [`PackageFilters`].
pub fn apply(
    args: &[OsString],
    given: &ArgMatches,
    metadata: Metadata,
) -> Result<(Cli, Workspace, Vec<PackageFilters>)> {
    let root = metadata.workspace_root.clone();
    let command_line = CommandLine { args, given };
    let (exclusions, from_mutants_toml): (FlagsByKey, FlagsByKey) =
        read_mutants_toml(&root)?.into_iter().partition(|(key, _)| EXCLUSION_KEYS.contains(&key.as_str()));
    let mut flags = from_mutants_toml.clone();
    flags.extend(read_table(&metadata.workspace_metadata, "workspace", &root.join("Cargo.toml"))?);
    if let Some(package) = metadata.packages.iter().find(|package| is_at(package, &root)) {
        // The root package's filters are for its own mutants only, so they are applied below, like any member's.
        flags.extend(split_off_filters(read_package_table(package)?).others);
    }
    let workspace = Workspace::new(metadata, &command_line.parse_with(flags.clone())?.cargo)?;

    let selected: Vec<&Package> = workspace.members().iter().filter(|package| workspace.is_selected(package)).collect();
    let mut package_filters = Vec::new();
    if let [package] = selected[..] {
        let mut table = read_package_table(package)?;
        // The packages have been chosen by now, and a member's table has no say in that.
        table.retain(|key, _| is_at(package, &root) || !PACKAGE_KEYS.contains(&key.as_str()));
        flags.extend(table);
    } else {
        for package in &selected {
            package_filters.extend(filters_of(package, &root, command_line)?);
        }
    }

    let mut cli = command_line.parse_with(flags.clone())?;
    let is_all_mutated = selected.len() == workspace.members().len();
    cli.filters.add_exclusions(parse_alone(exclusions.into_values().flatten())?.filters, is_all_mutated);
    let is_from_mutants_toml = |key: &str| {
        from_mutants_toml.contains_key(key) && from_mutants_toml.get(key) == flags.get(key) && !given.contains_id(key)
    };
    cli.filters.are_from_mutants_toml = is_from_mutants_toml("file") || is_from_mutants_toml("re");
    Ok((cli, workspace, package_filters))
}

/// The filters in the table of one of several selected packages, if it has any. Warns of keys that then have no effect.
fn filters_of(package: &Package, root: &Utf8Path, command_line: CommandLine) -> Result<Option<PackageFilters>> {
    let SplitFlags { filters, others } = split_off_filters(read_package_table(package)?);
    if !is_at(package, root) {
        for key in others.keys() {
            warn(&format!("`{key}` in {} applies only when that package is tested alone", package.manifest_path));
        }
    }
    if filters.is_empty() {
        return Ok(None);
    }
    Ok(Some(PackageFilters { name: package.name.to_string(), filters: command_line.parse_with(filters)?.filters }))
}

fn is_at(package: &Package, folder: &Utf8Path) -> bool {
    package.manifest_path.parent() == Some(folder)
}

struct SplitFlags {
    /// The flags that choose among mutants, which are the fields of [`Filters`].
    filters: FlagsByKey,
    others: FlagsByKey,
}

fn split_off_filters(flags: FlagsByKey) -> SplitFlags {
    let filter_keys: Vec<String> = Filters::augment_args(clap::Command::new("")).get_arguments().map(key_of).collect();
    let (filters, others) = flags.into_iter().partition(|(key, _)| filter_keys.contains(key));
    SplitFlags { filters, others }
}

/// The user's command line, as words and as clap has parsed them.
#[derive(Clone, Copy)]
struct CommandLine<'a> {
    args: &'a [OsString],
    given: &'a ArgMatches,
}

impl CommandLine<'_> {
    /// Parses the command line together with the settings that it does not override.
    fn parse_with(self, mut flags: FlagsByKey) -> Result<Cli> {
        let command = Cli::command();
        let is_given = |flag: &&Arg| self.given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        for given in command.get_arguments().filter(is_given) {
            for setting in command.get_arguments().filter(|setting| overrides(&command, given, setting)) {
                flags.remove(&key_of(setting));
            }
        }
        // A configured minimum is for the score of the whole run, and a shard sees only a part.
        if self.given.contains_id("shard") {
            flags.remove("min-score");
        }
        let test_arguments = flags.remove(TEST_ARGUMENTS).unwrap_or_default();
        let (program, arguments) = self.args.split_at(1);
        let settings: Vec<OsString> = flags.into_values().flatten().map(OsString::from).collect();
        let mut cli = Cli::try_parse_from([program, &settings, arguments].concat())
            .map_err(|error| UsageError(format!("with the settings in Cargo.toml: {}", headline(&error))))?;
        cli.tests.test_args.extend(test_arguments);
        Ok(cli)
    }
}

/// Whether a flag that is `given` on the command line overrides the `setting` of a flag.
///
/// A flag overrides its own setting, each setting that it conflicts with, and each setting of its group of keys.
fn overrides(command: &clap::Command, given: &Arg, setting: &Arg) -> bool {
    let is_same = |a: &Arg, b: &Arg| a.get_id() == b.get_id();
    // A conflict is declared on only one of its two flags.
    let declares_conflict = |a: &Arg, b: &Arg| command.get_arg_conflicts_with(a).iter().any(|other| is_same(other, b));
    let holds_both = |group: &[&str]| [given, setting].iter().all(|flag| group.contains(&key_of(flag).as_str()));
    is_same(given, setting)
        || holds_both(PACKAGE_KEYS)
        || holds_both(TARGET_KEYS)
        || declares_conflict(given, setting)
        || declares_conflict(setting, given)
}

/// Parses some flags as a command line of their own.
fn parse_alone(words: impl Iterator<Item = String>) -> Result<Cli, clap::Error> {
    let program = String::new();
    Cli::try_parse_from(std::iter::once(program).chain(words))
}

/// The key that stands for a flag in a table.
pub(super) fn key_of(flag: &Arg) -> String {
    flag.get_long().unwrap_or(TEST_ARGUMENTS).to_owned()
}

/// The first paragraph of clap's error, without the usage text that follows it.
pub(super) fn headline(error: &clap::Error) -> String {
    error.to_string().split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

fn read_package_table(package: &Package) -> Result<FlagsByKey> {
    read_table(&package.metadata, "package", &package.manifest_path)
}

/// Reads `[SECTION.metadata.fitcheck]` of a manifest, where `metadata` is the value of `SECTION.metadata`.
fn read_table(metadata: &Value, section: &str, manifest: &Utf8Path) -> Result<FlagsByKey> {
    let place = format!("[{section}.metadata.fitcheck] in {manifest}");
    match metadata.get("fitcheck") {
        None => Ok(FlagsByKey::new()),
        Some(Value::Object(entries)) => flags_of(entries, &place, manifest.parent().unwrap_or(manifest)),
        Some(_) => bail_usage!("{place} must be a table"),
    }
}

fn read_mutants_toml(root: &Utf8Path) -> Result<FlagsByKey> {
    let path = root.join(".cargo/mutants.toml");
    let translation = mutants_toml::read(&path)?;
    for (key, reason) in &translation.ignored {
        warn(&format!("`{key}` in {path} is ignored: {reason}"));
    }
    flags_of(&translation.entries, path.as_str(), root)
}

/// Turns the entries of a table into flags, and checks them.
///
/// `place` names the table in error messages. The relative paths in the table start from `folder`.
fn flags_of(entries: &Map<String, Value>, place: &str, folder: &Utf8Path) -> Result<FlagsByKey> {
    let command = Cli::command();
    let known: BTreeMap<String, &Arg> = command.get_arguments().map(|flag| (key_of(flag), flag)).collect();
    let mut flags = FlagsByKey::new();
    for (key, value) in entries {
        if COMMAND_LINE_ONLY.contains(&key.as_str()) {
            bail_usage!("{place}: `{key}` can only be given on the command line");
        }
        let Some(flag) = known.get(key) else {
            bail_usage!("{place}: unknown key `{key}`; did you mean `{}`?", nearest_key(key, known.keys()));
        };
        match words_of(flag, value, folder) {
            Ok(words) => flags.insert(key.clone(), words),
            Err(expected) => bail_usage!("{place}: `{key}` must be {expected}"),
        };
    }
    let names_a_file = |word: &String| word.contains('/') || word.ends_with(".rs");
    if flags.get("exclude").is_some_and(|words| words.iter().any(names_a_file)) {
        bail_usage!("{place}: `exclude` names packages; did you mean `exclude-file`?");
    }
    // Parse the table alone, so that an error can name it. `exclude` is left out, because it requires `--workspace`,
    // which may come from elsewhere. The test arguments are left out, because they are not fitcheck's flags.
    let checked = flags.iter().filter(|(key, _)| !["exclude", TEST_ARGUMENTS].contains(&key.as_str()));
    if let Err(error) = parse_alone(checked.flat_map(|(_, words)| words.clone())) {
        bail_usage!("{place}: {}", headline(&error));
    }
    Ok(flags)
}

/// The key that is most like a misspelt one.
fn nearest_key<'a>(misspelt: &str, keys: impl Iterator<Item = &'a String>) -> &'a str {
    let keys = keys.map(String::as_str).filter(|key| !COMMAND_LINE_ONLY.contains(key));
    nearest(misspelt, keys).unwrap_or_default()
}

/// The words that give a flag this value. If the value has the wrong type, the error names the right type.
fn words_of(flag: &Arg, value: &Value, folder: &Utf8Path) -> Result<Vec<String>, &'static str> {
    let key = key_of(flag);
    let word = |value: &Value| {
        let text = match value {
            Value::String(path) if is_path(&key, path) => folder.join(path).into(),
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        Some(if key == TEST_ARGUMENTS { text } else { format!("--{key}={text}") })
    };
    match (flag.get_action(), value) {
        (ArgAction::SetTrue, Value::Bool(true)) => Ok(vec![format!("--{key}")]),
        (ArgAction::SetTrue, Value::Bool(false)) => Ok(Vec::new()),
        (ArgAction::SetTrue, _) => Err("true or false"),
        (ArgAction::Append, Value::Array(values)) => {
            values.iter().map(word).collect::<Option<_>>().ok_or("a list of strings")
        }
        _ => word(value).map(|word| vec![word]).ok_or("a string or a number"),
    }
}

/// Whether a key's value is a path. A relative path must start from the table's folder,
/// and not from the current folder.
fn is_path(key: &str, value: &str) -> bool {
    match key {
        "out" | "baseline" | "allow-write" => true,
        // A glob without a slash matches a file of that name in any folder.
        "file" | "exclude-file" => value.contains('/'),
        // The value may be the path of a socket, but also a URL, or the name of an abstract socket such as `@a/b`.
        "allow-connect" => value.contains('/') && !value.contains("://") && !value.starts_with('@'),
        _ => false,
    }
}
