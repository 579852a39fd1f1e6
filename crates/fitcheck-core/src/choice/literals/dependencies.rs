//! Lists a package's dependencies, and finds their folders.
//!
//! Manifests are skimmed and not parsed. A wrong guess only adds or loses some literals, and a parser would add to every
//! user's build time.

use std::path::{Path, PathBuf};
use std::{env, fs};

pub struct Dependency {
    /// The name that the package's code uses.
    pub name: String,
    /// The name under which the dependency is published.
    package: String,
    pub path: Option<PathBuf>,
    pub is_for_tests: bool,
}

/// One dependency in a manifest.
#[derive(Debug, PartialEq)]
struct Entry<'a> {
    table: &'a str,
    name: &'a str,
    /// The text that holds the dependency's keys.
    details: String,
}

/// Returns the dependencies of the package in this folder, other than fitcheck itself.
pub fn of(package: &Path) -> Vec<Dependency> {
    let manifest_in = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    let mut manifests = package.ancestors().map(|folder| (folder, manifest_in(folder)));
    let (root, workspace) = manifests.find(|(_, text)| text.contains("[workspace")).unwrap_or((package, String::new()));
    let mut shared = entries(&workspace);
    shared.retain(|entry| entry.table.starts_with("workspace"));
    let dependency = |entry: &Entry| {
        let is_inherited = value_of("workspace", &entry.details).is_some();
        let inherited = shared.iter().find(|shared| is_inherited && shared.name == entry.name);
        let (folder, details) = inherited.map_or((package, &entry.details), |shared| (root, &shared.details));
        Dependency {
            name: entry.name.to_owned(),
            package: value_of("package", details).unwrap_or(entry.name).to_owned(),
            path: value_of("path", details).map(|path| folder.join(path)),
            is_for_tests: entry.table.ends_with("dev-dependencies"),
        }
    };
    let manifest = manifest_in(package);
    let is_own = |entry: &&Entry| !entry.table.starts_with("workspace") && !entry.table.ends_with("build-dependencies");
    entries(&manifest).iter().filter(is_own).map(dependency).filter(|it| it.package != "fitcheck").collect()
}

fn entries(manifest: &str) -> Vec<Entry<'_>> {
    let (mut entries, mut header) = (Vec::<Entry>::new(), "");
    for line in
        manifest.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).filter(|line| !line.starts_with('#'))
    {
        if let Some(inside) = line.strip_prefix('[') {
            header = inside.split(']').next().unwrap_or_default().trim();
            continue;
        }
        let Some(end) = header.find("dependencies").map(|at| at + "dependencies".len()) else { continue };
        // The name stands either in the header, as in `[dependencies.name]`, or at the start of the line.
        let (name, details) = match (header[end..].strip_prefix('.'), line.split_once(['=', '.'])) {
            (Some(name), _) => (name, line),
            (None, Some(name_and_details)) => name_and_details,
            (None, None) => continue,
        };
        let (table, name) = (&header[..end], name.trim().trim_matches('"'));
        match entries.last_mut().filter(|last| (last.table, last.name) == (table, name)) {
            Some(last) => last.details += &format!(" {details}"),
            None => entries.push(Entry { table, name, details: details.to_owned() }),
        }
    }
    entries
}

/// Returns the value after `key =`, without its quotes.
fn value_of<'a>(key: &str, details: &'a str) -> Option<&'a str> {
    let mut afters = details.match_indices(key).map(|(at, _)| &details[at + key.len()..]);
    let value = afters.find_map(|after| after.trim_start().strip_prefix('='))?.trim_start();
    value.trim_start_matches(['"', '\'']).split(['"', '\'']).next()
}

impl Dependency {
    /// Returns the folder of the dependency's source. That of a published one is where cargo has unpacked the locked version.
    pub fn folder(&self, package: &Path) -> Option<PathBuf> {
        if self.path.is_some() {
            return self.path.clone();
        }
        let lock = package.ancestors().find_map(|folder| fs::read_to_string(folder.join("Cargo.lock")).ok())?;
        let (_, locked) = lock.rsplit_once(&format!("name = \"{}\"", self.package))?;
        let unpacked = format!("{}-{}", self.package, value_of("version", locked)?);
        let in_home = || Some(Path::new(&env::var_os("HOME").or(env::var_os("USERPROFILE"))?).join(".cargo"));
        let registries = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(in_home)?.join("registry/src");
        fs::read_dir(registries).ok()?.flatten().map(|registry| registry.path().join(&unpacked)).find(|it| it.is_dir())
    }
}

#[test]
fn a_dependency_is_read_in_each_of_its_spellings() {
    let manifest = "\u{feff}[dependencies]\r\na = { path = \"path\" }\r\n# b = 1\nc.workspace = true\nc.path = 'x'\n\
        [target.'cfg(unix)'.dev-dependencies.d] # Note.\nversion = \"1\"\npath = \"../d\"\n[features]\ne = []";
    let entries = entries(manifest);
    let read: Vec<_> =
        entries.iter().map(|it| (it.name, value_of("path", &it.details), it.table.contains("dev"))).collect();
    assert_eq!(read, [("a", Some("path"), false), ("c", Some("x"), false), ("d", Some("../d"), true)]);
}
