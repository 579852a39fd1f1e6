//! Reads cargo's configuration, for the few keys that we must apply in its place.
//!
//! Stable cargo has no command that prints it. The order is that of the Cargo Book: `--config`, then
//! variables, then files from the current folder upwards. A file comes before those that it includes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use toml::{Table, Value};

/// Cargo refuses a cycle of includes. This only keeps us from following one for ever.
const DEEPEST_INCLUDE: usize = 32;

pub struct Config {
    here: Utf8PathBuf,
    /// From `--config`. Here and in `files`, an earlier layer overrides a later one.
    arguments: Vec<Layer>,
    files: Vec<Layer>,
}

struct Layer {
    table: Table,
    /// Where its relative paths start.
    base: Utf8PathBuf,
}

impl Layer {
    fn get(&self, key: &[&str]) -> Option<&Value> {
        key[1..].iter().try_fold(self.table.get(key[0])?, |value, name| value.get(name))
    }
}

/// The variable that sets a key, such as `CARGO_BUILD_TARGET`.
pub fn variable_of(key: &[&str]) -> String {
    format!("CARGO_{}", key.join("_").to_uppercase().replace(['-', '.'], "_"))
}

impl Config {
    /// `arguments` are the values of `--config`.
    pub fn load(here: &Utf8Path, arguments: &[String]) -> Result<Self> {
        let mut config = Self { here: here.to_owned(), arguments: Vec::new(), files: Vec::new() };
        for argument in arguments.iter().rev() {
            if here.join(argument).is_file() {
                read_file(&here.join(argument), 0, &mut config.arguments)?;
            } else {
                let table = argument.parse().with_context(|| format!("could not read `--config {argument}`"))?;
                add_layer(Layer { table, base: here.to_owned() }, here, 0, &mut config.arguments)?;
            }
        }
        let mut folders: Vec<Utf8PathBuf> = here.ancestors().map(|folder| folder.join(".cargo")).collect();
        let home = cargo_home(here).filter(|home| !folders.contains(home));
        folders.extend(home);
        for folder in folders {
            if let Some(file) = ["config", "config.toml"].map(|name| folder.join(name)).iter().find(|it| it.is_file()) {
                read_file(file, 0, &mut config.files)?;
            }
        }
        Ok(config)
    }

    /// Changes whenever any value does, apart from those in variables.
    pub fn digest(&self) -> String {
        let tables: Vec<&Table> = self.layers().map(|layer| &layer.table).collect();
        blake3::hash(format!("{tables:?}").as_bytes()).to_string()
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.arguments.iter().chain(&self.files)
    }

    /// Each value of a key with the start of its relative paths, the one that counts first.
    fn values(&self, key: &[&str]) -> Vec<(Value, &Utf8Path)> {
        fn in_layers<'a>(layers: &'a [Layer], key: &[&str]) -> Vec<(Value, &'a Utf8Path)> {
            layers.iter().filter_map(|layer| Some((layer.get(key)?.clone(), layer.base.as_path()))).collect()
        }
        let variable = std::env::var(variable_of(key)).map(|text| (Value::String(text), self.here.as_path()));
        [in_layers(&self.arguments, key), variable.into_iter().collect(), in_layers(&self.files, key)].concat()
    }

    /// Cargo cannot override a string in a file by a list, nor a list by a string.
    pub fn is_written_as_string(&self, key: &[&str]) -> bool {
        self.layers().any(|layer| layer.get(key).is_some_and(Value::is_str))
    }

    /// A tool such as `build.rustc`. Its own variable, here `RUSTC`, overrides the key. An empty name turns it off.
    pub fn tool(&self, name: &str) -> Option<String> {
        let (text, base) = match std::env::var(name.to_uppercase().replace('-', "_")) {
            Ok(text) => (text, self.here.as_path()),
            Err(_) => {
                let (value, base) = self.values(&["build", name]).into_iter().next()?;
                (value.as_str()?.to_owned(), base)
            }
        };
        (!text.is_empty()).then(|| program_path(&text, base))
    }

    /// A program with its arguments.
    pub fn command(&self, key: &[&str]) -> Option<Vec<String>> {
        let (value, base) = self.values(key).into_iter().next()?;
        let mut words = words(&value);
        *words.first_mut()? = program_path(words.first()?, base);
        Some(words)
    }

    /// Lists from several files are joined, but a string overrides all after it.
    pub fn list(&self, key: &[&str]) -> Vec<String> {
        let values = self.values(key);
        let counted = if values.first().is_some_and(|(value, _)| value.is_str()) { 1 } else { values.len() };
        values[..counted].iter().rev().flat_map(|(value, _)| words(value)).collect()
    }

    /// What the table `[env]` adds to our own variables.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        let names = self.layers().filter_map(|layer| layer.get(&["env"])?.as_table()).flat_map(Table::keys);
        for name in names {
            let Some((entry, base)) = self.layers().find_map(|it| Some((it.get(&["env", name])?, &it.base))) else {
                continue;
            };
            let is_on = |key| entry.get(key).and_then(Value::as_bool).unwrap_or_default();
            if let Some(text) = entry.get("value").unwrap_or(entry).as_str()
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

fn read_file(path: &Utf8Path, depth: usize, layers: &mut Vec<Layer>) -> Result<()> {
    ensure!(depth < DEEPEST_INCLUDE, "{path} includes itself");
    let read = || anyhow::Ok(fs::read_to_string(path)?.parse()?);
    let table = read().with_context(|| format!("could not read {path}"))?;
    let folder = path.parent().unwrap_or(path);
    add_layer(Layer { table, base: folder.parent().unwrap_or(folder).to_owned() }, folder, depth, layers)
}

/// Adds a layer and then what it includes, from `folder`.
fn add_layer(layer: Layer, folder: &Utf8Path, depth: usize, layers: &mut Vec<Layer>) -> Result<()> {
    let includes = layer.table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
    layers.push(layer);
    for include in includes.iter().rev() {
        let path = include.get("path").unwrap_or(include).as_str().map(|name| folder.join(name));
        // Cargo reports a missing file that is not optional.
        if let Some(path) = path.filter(|path| path.is_file()) {
            read_file(&fitcheck_source::sources::normalise(&path), depth + 1, layers)?;
        }
    }
    Ok(())
}

fn words(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => text.split_whitespace().map(str::to_owned).collect(),
        Value::Array(values) => values.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

/// A bare name is looked for in `PATH`.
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
        let arguments: Vec<String> = arguments.iter().map(|&it| it.to_owned()).collect();
        let words = Config::load(&root.join("app"), &arguments).unwrap().command(&RUNNER)?;
        Some(words.iter().map(|word| word.replace(root.as_str(), "").replace('\\', "/")).collect())
    }

    #[test]
    fn arguments_override_files_and_files_override_what_they_include() {
        let outer = (".cargo/config.toml", "target.made-up.runner = 'bin/outer -x'");
        let including = ("app/.cargo/config.toml", "include = ['a.toml', { path = 'b.toml' }, 'gone.toml']");
        let [a, b] = [
            ("app/.cargo/a.toml", "target.made-up.runner = 'a'"),
            ("app/.cargo/b.toml", "target.made-up.runner = 'b'"),
        ];
        assert_eq!(runner(&[outer], &[]).unwrap(), ["/bin/outer", "-x"]);
        assert_eq!(runner(&[outer, including, a, b], &[]).unwrap(), ["b"]);
        assert_eq!(runner(&[outer, including, a, b], &[".cargo/a.toml"]).unwrap(), ["a"]);
        assert_eq!(runner(&[outer], &["target.made-up.runner='c'", "target.made-up.runner=['d e']"]).unwrap(), ["d e"]);
        assert_eq!(runner(&[including], &[]), None);
    }
}
