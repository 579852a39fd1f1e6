//! Translates `.cargo/mutants.toml`, the configuration of cargo-mutants, into the keys of a `metadata.fitcheck` table.

use anyhow::Result;
use camino::Utf8Path;
use clap::parser::ValueSource;
use clap::{ArgAction, CommandFactory};
use serde_json::{Map, Value};

use super::Cli;
use super::config::{COMMAND_LINE_ONLY, headline, key_of};
use crate::project::read_optional_toml;

/// The keys of cargo-mutants that fitcheck also has, each with its name in fitcheck.
const RENAMED_KEYS: [(&str, &str); 11] = [
    ("examine_globs", "file"),
    ("exclude_globs", "exclude-file"),
    ("examine_re", "re"),
    ("exclude_re", "exclude-re"),
    ("skip_calls", "skip-calls"),
    ("features", "features"),
    ("all_features", "all-features"),
    ("no_default_features", "no-default-features"),
    ("profile", "profile"),
    ("test_package", "test-package"),
    ("test_workspace", "test-workspace"),
];

/// The flags of `cargo nextest run` that have another name in fitcheck, each with that name.
const RENAMED_NEXTEST_FLAGS: [(&str, &str); 2] = [("--profile", "--nextest-profile"), ("--cargo-profile", "--profile")];

#[derive(Default)]
pub struct Translation {
    /// The settings, as a `metadata.fitcheck` table would hold them.
    pub entries: Map<String, Value>,
    /// The keys of cargo-mutants that are not followed, each with the reason.
    pub ignored: Vec<(String, String)>,
}

/// The program with which cargo-mutants runs tests. It decides what the configured arguments mean.
#[derive(Clone, Copy, PartialEq)]
enum TestTool {
    Cargo,
    Nextest,
}

/// Reads and translates the file. A missing file gives an empty translation.
pub fn read(path: &Utf8Path) -> Result<Translation> {
    Ok(translate(read_optional_toml(path)?))
}

fn translate(mutants_toml: Map<String, Value>) -> Translation {
    let mut translation = Translation::default();
    let uses_nextest = mutants_toml.get("test_tool").is_some_and(|tool| tool == "nextest");
    let tool = if uses_nextest { TestTool::Nextest } else { TestTool::Cargo };
    for (key, value) in mutants_toml {
        match translate_key(&key, value, tool) {
            Ok(entries) => {
                for (key, value) in entries {
                    translation.add(key, value);
                }
            }
            Err(reason) => translation.ignored.push((key, reason)),
        }
    }
    // fitcheck's two flags conflict. If the file has both keys, `test_workspace` wins.
    if translation.entries.get("test-workspace").is_some_and(|is_on| is_on == true) {
        translation.entries.remove("test-package");
    }
    translation
}

/// The entries that one key of cargo-mutants stands for, or the reason why the key is ignored.
fn translate_key(key: &str, value: Value, tool: TestTool) -> Result<Vec<(String, Value)>, String> {
    if let Some(&(_, renamed)) = RENAMED_KEYS.iter().find(|(name, _)| *name == key) {
        return Ok(vec![(renamed.to_owned(), value)]);
    }
    match key {
        "test_tool" => Ok(vec![("nextest".to_owned(), (tool == TestTool::Nextest).into())]),
        // By default cargo-mutants skips calls of `with_capacity`, and fitcheck skips them as noise.
        "skip_calls_defaults" if value == false => Ok(vec![("include-noise".to_owned(), "capacity".into())]),
        "skip_calls_defaults" => Ok(Vec::new()),
        "additional_cargo_args" | "additional_cargo_test_args" => entries_of_arguments(value, tool),
        _ => Err("it has no meaning for fitcheck".to_owned()),
    }
}

impl Translation {
    /// Adds an entry. Two lists for one key are joined: both `features` and `additional_cargo_args` may give features.
    fn add(&mut self, key: String, value: Value) {
        match (self.entries.get_mut(&key), value) {
            (Some(Value::Array(known)), Value::Array(more)) => known.extend(more),
            (_, value) => {
                self.entries.insert(key, value);
            }
        }
    }
}

/// The entries that a list of the test tool's arguments stands for.
///
/// The list is parsed as fitcheck's own command line. If any argument cannot become an entry, the error says why, and
/// the whole list is ignored.
fn entries_of_arguments(list: Value, tool: TestTool) -> Result<Vec<(String, Value)>, String> {
    let words: Vec<String> = serde_json::from_value(list).map_err(|error| error.to_string())?;
    let words = words.into_iter().map(|word| if tool == TestTool::Nextest { rename_nextest_flag(word) } else { word });
    let command = Cli::command();
    let given = command.clone().no_binary_name(true).try_get_matches_from(words).map_err(|error| headline(&error))?;
    let mut entries = Vec::new();
    for flag in command.get_arguments() {
        let id = flag.get_id().as_str();
        if given.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let key = key_of(flag);
        if COMMAND_LINE_ONLY.contains(&key.as_str()) {
            return Err(format!("`--{key}` can only be given on the command line"));
        }
        let mut values = given.get_raw(id).into_iter().flatten().map(|value| Value::from(value.to_string_lossy()));
        let value = match flag.get_action() {
            ArgAction::SetTrue => true.into(),
            ArgAction::Append => values.collect(),
            _ => values.next().unwrap_or_default(),
        };
        entries.push((key, value));
    }
    Ok(entries)
}

/// Gives a flag of nextest its name in fitcheck: `--cargo-profile=ci` becomes `--profile=ci`.
/// Other words stay the same.
fn rename_nextest_flag(word: String) -> String {
    let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
    match RENAMED_NEXTEST_FLAGS.iter().find(|(nextest_name, _)| *nextest_name == name) {
        Some((_, renamed)) => format!("{renamed}{value}"),
        None => word,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_and_lists_of_arguments_become_our_keys() {
        let text = r#"
            features = ["a"]
            additional_cargo_args = ["--features", "b", "--release"]
            additional_cargo_test_args = ["--all-targets", "--", "--skip", "slow"]
            test_tool = "nextest"
            timeout_multiplier = 2.0"#;
        let Translation { entries, ignored } = translate(toml::from_str(text).unwrap());
        let mut features = entries["features"].as_array().unwrap().clone();
        features.sort_by_key(Value::to_string);
        assert_eq!(features, [json!("a"), json!("b")]);
        let others = ["release", "all-targets", "nextest", "test-args"].map(|key| entries[key].clone());
        assert_eq!(others, [json!(true), json!(true), json!(true), json!(["--skip", "slow"])]);
        assert_eq!(ignored, [("timeout_multiplier".to_owned(), "it has no meaning for fitcheck".to_owned())]);
    }

    #[test]
    fn arguments_are_read_as_the_test_tool_reads_them() {
        let translated = |tool: &str, arguments: &str| {
            let text = format!("test_tool = '{tool}'\nadditional_cargo_test_args = {arguments}");
            translate(toml::from_str(&text).unwrap())
        };
        assert_eq!(translated("cargo", "['--profile', 'ci']").entries["profile"], "ci");
        let entries = translated("nextest", "['--profile', 'ci', '--cargo-profile=quick']").entries;
        assert_eq!([&entries["nextest-profile"], &entries["profile"]], ["ci", "quick"]);
        for (arguments, named) in
            [("['--lib', '--run-ignored', 'all']", "--run-ignored"), ("['--config', 'a=1']", "--config")]
        {
            let Translation { entries, ignored } = translated("nextest", arguments);
            assert!(!entries.contains_key("lib") && ignored[0].1.contains(named), "{ignored:?}");
        }
    }
}
