//! Reads the few keys of cargo's configuration that fitcheck must apply itself, such as a target's runner.
//!
//! Stable cargo has no command that prints its configuration, so this follows the Cargo Book. From the highest priority
//! to the lowest, a value comes from `--config`, from a variable, or from the files between the current folder and the
//! root, and last from cargo's home. A file overrides the files that it includes.
//!
//! A key is given as its parts: `["build", "target"]` stands for `build.target`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use toml::{Table, Value};

/// The limit on nested includes. It keeps a cycle of includes, which cargo refuses too, from being followed for ever.
const DEEPEST_INCLUDE: usize = 32;

pub struct CargoConfig {
    /// The current folder.
    here: Utf8PathBuf,
    /// The layers from `--config`, with the highest priority first.
    arguments: Vec<Layer>,
    /// The layers from files, with the highest priority first.
    files: Vec<Layer>,
}

/// One file of configuration, or one `--config KEY=VALUE`.
struct Layer {
    table: Table,
    /// The folder from which the layer's relative paths start. For a file, this is the folder above its own.
    base: Utf8PathBuf,
}

/// The value that one layer or one variable gives to a key.
struct Setting<'a> {
    value: Value,
    /// The folder from which a relative path in the value starts.
    base: &'a Utf8Path,
}

impl Layer {
    fn get(&self, key: &[&str]) -> Option<&Value> {
        key[1..].iter().try_fold(self.table.get(key[0])?, |value, name| value.get(name))
    }

    fn setting(&self, key: &[&str]) -> Option<Setting<'_>> {
        Some(Setting { value: self.get(key)?.clone(), base: &self.base })
    }
}

/// The variable that sets a key: `CARGO_BUILD_TARGET` sets `build.target`.
pub fn variable_of(key: &[&str]) -> String {
    format!("CARGO_{}", in_variable_case(&key.join("_")).replace('.', "_"))
}

/// Spells a name as cargo does in the name of a variable: `rustc-wrapper` becomes `RUSTC_WRAPPER`.
pub fn in_variable_case(name: &str) -> String {
    name.to_uppercase().replace('-', "_")
}

impl CargoConfig {
    /// Reads the configuration that a cargo in the folder `here` would use. `arguments` are the values of `--config`.
    pub fn load(here: &Utf8Path, arguments: &[String]) -> Result<Self> {
        let mut config = Self { here: here.to_owned(), arguments: Vec::new(), files: Vec::new() };
        // A later `--config` overrides an earlier one.
        for argument in arguments.iter().rev() {
            if here.join(argument).is_file() {
                read_file(&here.join(argument), 0, &mut config.arguments)?;
            } else {
                let table = argument.parse().with_context(|| format!("could not read `--config {argument}`"))?;
                add_layer(Layer { table, base: here.to_owned() }, here, 0, &mut config.arguments)?;
            }
        }
        let mut folders: Vec<Utf8PathBuf> = here.ancestors().map(|folder| folder.join(".cargo")).collect();
        if let Some(home) = cargo_home(here)
            && !folders.contains(&home)
        {
            folders.push(home);
        }
        for folder in folders {
            // If both names exist, cargo reads only the first.
            let candidates = ["config", "config.toml"].map(|name| folder.join(name));
            if let Some(file) = candidates.iter().find(|file| file.is_file()) {
                read_file(file, 0, &mut config.files)?;
            }
        }
        Ok(config)
    }

    /// A digest of every value from a file or from `--config`. Values from variables are not in it.
    pub fn digest(&self) -> String {
        let tables: Vec<&Table> = self.layers().map(|layer| &layer.table).collect();
        blake3::hash(format!("{tables:?}").as_bytes()).to_string()
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.arguments.iter().chain(&self.files)
    }

    /// Every setting of a key, with the highest priority first.
    fn settings(&self, key: &[&str]) -> Vec<Setting<'_>> {
        let mut settings: Vec<Setting> = self.arguments.iter().filter_map(|layer| layer.setting(key)).collect();
        if let Ok(text) = std::env::var(variable_of(key)) {
            settings.push(Setting { value: Value::String(text), base: &self.here });
        }
        settings.extend(self.files.iter().filter_map(|layer| layer.setting(key)));
        settings
    }

    /// Whether some layer gives this key as a string.
    ///
    /// An override must have the same form, because cargo cannot override a string by a list, or a list by a string.
    pub fn is_written_as_string(&self, key: &[&str]) -> bool {
        self.layers().any(|layer| layer.get(key).is_some_and(Value::is_str))
    }

    /// The program that is configured for a tool, such as `rustc` for the key `build.rustc`.
    ///
    /// The tool's own variable, here `RUSTC`, overrides the key. An empty value means that no program is configured.
    pub fn tool(&self, name: &str) -> Option<String> {
        let Setting { value, base } = match std::env::var(in_variable_case(name)) {
            Ok(text) => Setting { value: Value::String(text), base: &self.here },
            Err(_) => self.settings(&["build", name]).into_iter().next()?,
        };
        let program = value.as_str().filter(|program| !program.is_empty())?;
        Some(program_path(program, base))
    }

    /// The value of a key that holds a program and its arguments, such as a runner.
    pub fn command(&self, key: &[&str]) -> Option<Vec<String>> {
        let Setting { value, base } = self.settings(key).into_iter().next()?;
        let mut words = words(&value);
        let program = words.first_mut()?;
        *program = program_path(program, base);
        Some(words)
    }

    /// The value of a key that holds a list, such as `build.rustflags`.
    ///
    /// The lists of all layers are joined, with the highest priority last. But if the setting with the highest priority
    /// is a string, then it alone counts.
    pub fn list(&self, key: &[&str]) -> Vec<String> {
        let mut settings = self.settings(key);
        if settings.first().is_some_and(|setting| setting.value.is_str()) {
            settings.truncate(1);
        }
        settings.iter().rev().flat_map(|setting| words(&setting.value)).collect()
    }

    /// The variables that the table `[env]` sets. A variable that is already set is left out, unless it has `force`.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        let names = self.layers().filter_map(|layer| layer.get(&["env"])?.as_table()).flat_map(Table::keys);
        for name in names {
            let Some(Setting { value: entry, base }) = self.layers().find_map(|layer| layer.setting(&["env", name]))
            else {
                continue;
            };
            // An entry is a string, or a table such as `{ value = "data", relative = true, force = true }`.
            let is_on = |key| entry.get(key).and_then(Value::as_bool).unwrap_or_default();
            if let Some(text) = entry.get("value").unwrap_or(&entry).as_str()
                && (is_on("force") || std::env::var_os(name).is_none())
            {
                variables.insert(name.clone(), if is_on("relative") { base.join(text).into() } else { text.into() });
            }
        }
        variables
    }

    /// The `cfg(…)` of each table `[target.'cfg(…)']` that has a runner.
    pub fn conditions_with_runner(&self) -> BTreeSet<&str> {
        let tables = self.layers().filter_map(|layer| layer.get(&["target"])?.as_table()).flatten();
        let with_runner = tables.filter(|(name, table)| name.starts_with("cfg(") && table.get("runner").is_some());
        with_runner.map(|(name, _)| name.as_str()).collect()
    }
}

fn cargo_home(here: &Utf8Path) -> Option<Utf8PathBuf> {
    match std::env::var("CARGO_HOME") {
        Ok(folder) if !folder.is_empty() => Some(here.join(folder)),
        _ => std::env::home_dir()?.join(".cargo").try_into().ok(),
    }
}

/// Adds the layer of one file, and then the files that it includes. `depth` counts the includes that led here.
fn read_file(path: &Utf8Path, depth: usize, layers: &mut Vec<Layer>) -> Result<()> {
    ensure!(depth < DEEPEST_INCLUDE, "{path} includes itself");
    let read = || anyhow::Ok(fs::read_to_string(path)?.parse()?);
    let table = read().with_context(|| format!("could not read {path}"))?;
    let folder = path.parent().unwrap_or(path);
    add_layer(Layer { table, base: folder.parent().unwrap_or(folder).to_owned() }, folder, depth, layers)
}

/// Adds a layer, and then the files that it includes. The paths of those files start from `folder`.
fn add_layer(layer: Layer, folder: &Utf8Path, depth: usize, layers: &mut Vec<Layer>) -> Result<()> {
    let includes = layer.table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
    layers.push(layer);
    // A later include overrides an earlier one.
    for include in includes.iter().rev() {
        let path = include.get("path").unwrap_or(include).as_str().map(|name| folder.join(name));
        // A missing file is skipped. If the include is not optional, cargo will report it.
        if let Some(path) = path.filter(|path| path.is_file()) {
            read_file(&fitcheck_source::sources::normalise(&path), depth + 1, layers)?;
        }
    }
    Ok(())
}

/// The words of a value that may be written as a list, or as one string with spaces.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => text.split_whitespace().map(str::to_owned).collect(),
        Value::Array(values) => values.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

/// Resolves a program's path from `base`. A name without a slash stays as it is, to be looked up in `PATH`.
fn program_path(name: &str, base: &Utf8Path) -> String {
    if name.contains(['/', '\\']) { base.join(name).into() } else { name.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUNNER: [&str; 3] = ["target", "made-up", "runner"];

    fn runner(files: &[(&str, &str)], arguments: &[&str]) -> Option<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        let arguments: Vec<String> = arguments.iter().map(|&argument| argument.to_owned()).collect();
        let words = CargoConfig::load(&root.join("app"), &arguments).unwrap().command(&RUNNER)?;
        Some(words.iter().map(|word| word.replace(root.as_str(), "").replace('\\', "/")).collect())
    }

    #[test]
    fn arguments_override_files_and_files_override_what_they_include() {
        let outer = (".cargo/config.toml", "target.made-up.runner = 'bin/outer -x'");
        let including = ("app/.cargo/config.toml", "include = ['a.toml', { path = 'b.toml' }, 'gone.toml']");
        let a = ("app/.cargo/a.toml", "target.made-up.runner = 'a'");
        let b = ("app/.cargo/b.toml", "target.made-up.runner = 'b'");
        assert_eq!(runner(&[outer], &[]).unwrap(), ["/bin/outer", "-x"]);
        assert_eq!(runner(&[outer, including, a, b], &[]).unwrap(), ["b"]);
        assert_eq!(runner(&[outer, including, a, b], &[".cargo/a.toml"]).unwrap(), ["a"]);
        assert_eq!(runner(&[outer], &["target.made-up.runner='c'", "target.made-up.runner=['d e']"]).unwrap(), ["d e"]);
        assert_eq!(runner(&[including], &[]), None);
    }
}
