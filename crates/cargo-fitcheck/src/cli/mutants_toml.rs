//! `.cargo/mutants.toml`, the configuration of cargo-mutants, in the terms of our own.

use anyhow::Result;
use camino::Utf8Path;
use clap::parser::ValueSource;
use clap::{ArgAction, CommandFactory};
use fitcheck_source::error::UsageError;
use serde_json::{Map, Value};

use super::Cli;
use super::config::{ONLY_FLAGS, headline, key_of};

/// Its keys that mean the same as one of ours.
const RENAMED: [(&str, &str); 11] = [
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

/// The flags of `cargo nextest run` that have other names here.
const NEXTEST_FLAGS: [(&str, &str); 2] = [("--profile", "--nextest-profile"), ("--cargo-profile", "--profile")];

#[derive(Default)]
pub struct Translation {
    /// As a `metadata.fitcheck` table would have them.
    pub entries: Map<String, Value>,
    /// The keys that are not followed, each with the reason.
    pub ignored: Vec<(String, String)>,
}

/// Without the file, there is nothing to translate.
pub fn read(path: &Utf8Path) -> Result<Translation> {
    if !path.exists() {
        return Ok(Translation::default());
    }
    let read = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(path)?)?);
    Ok(translate(read().map_err(|error| UsageError(format!("could not read {path}: {error}")))?))
}

fn translate(theirs: Map<String, Value>) -> Translation {
    let mut translation = Translation::default();
    let uses_nextest = theirs.get("test_tool").is_some_and(|tool| tool == "nextest");
    for (key, value) in theirs {
        let ours = match (key.as_str(), RENAMED.iter().find(|(name, _)| *name == key)) {
            (_, Some((_, renamed))) => Ok(vec![((*renamed).to_owned(), value)]),
            ("test_tool", _) => Ok(vec![("nextest".to_owned(), uses_nextest.into())]),
            ("skip_calls_defaults", _) if value == false => Ok(vec![("include-noise".to_owned(), "capacity".into())]),
            ("skip_calls_defaults", _) => Ok(Vec::new()),
            ("additional_cargo_args" | "additional_cargo_test_args", _) => entries_of_arguments(value, uses_nextest),
            _ => Err("it has no meaning for fitcheck".to_owned()),
        };
        match ours {
            Ok(entries) => entries.into_iter().for_each(|(key, value)| translation.add(key, value)),
            Err(reason) => translation.ignored.push((key, reason)),
        }
    }
    if translation.entries.get("test-workspace").is_some_and(|is_on| is_on == true) {
        translation.entries.remove("test-package");
    }
    translation
}

impl Translation {
    /// Two of its keys may both give features, say.
    fn add(&mut self, key: String, value: Value) {
        match (self.entries.get_mut(&key), value) {
            (Some(Value::Array(known)), Value::Array(more)) => known.extend(more),
            (_, value) => _ = self.entries.insert(key, value),
        }
    }
}

/// The entries for a list of the test tool's arguments, or the reason why we do not take all of them.
fn entries_of_arguments(list: Value, uses_nextest: bool) -> Result<Vec<(String, Value)>, String> {
    let words: Vec<String> = serde_json::from_value(list).map_err(|error| error.to_string())?;
    let words = words.into_iter().map(|word| if uses_nextest { from_nextest(word) } else { word });
    let command = Cli::command();
    let given = command.clone().no_binary_name(true).try_get_matches_from(words).map_err(|error| headline(&error))?;
    let mut entries = Vec::new();
    for flag in command.get_arguments() {
        let (id, key) = (flag.get_id().as_str(), key_of(flag));
        if given.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        if ONLY_FLAGS.contains(&key.as_str()) {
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

fn from_nextest(word: String) -> String {
    let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
    NEXTEST_FLAGS.iter().find(|(theirs, _)| *theirs == name).map(|(_, ours)| format!("{ours}{value}")).unwrap_or(word)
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
