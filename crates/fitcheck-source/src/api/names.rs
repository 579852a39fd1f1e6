//! Resolves names: what a path means in a module, and by which path an item can be named.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::Access;

/// The names that lead from the crate's root to an item or a module.
pub type Path = Vec<String>;

/// How many imports in a row are followed. Imports may be circular.
const MAX_DEPTH: usize = 8;

/// A namespace of Rust's. A module and a function may have the same name, because modules count as types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Types,
    Values,
}

/// The place from which an item is to be named.
#[derive(Clone, Copy)]
pub enum Viewpoint<'a> {
    /// A module of this crate.
    Module(&'a [String]),
    /// Another crate, which knows this crate by the given name.
    Outside(&'a str),
}

/// One name, or one glob, that a `use` brings into a module.
pub(super) struct Import {
    /// The name under which the target is imported. It is `None` for a glob.
    pub name: Option<String>,
    pub target: Vec<String>,
    pub is_public: bool,
}

/// Which of a module's names a search may find.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Among {
    All,
    Public,
}

/// The declarations and the imports of one crate.
#[derive(Default)]
pub struct Names {
    declared: BTreeMap<(Path, Space), Access>,
    imports: HashMap<Path, Vec<Import>>,
    /// The shortest public path of each item that has one.
    exported: HashMap<(Path, Space), Path>,
}

pub fn joined(module: &[String], name: &str) -> Path {
    [module, &[name.to_owned()]].concat()
}

impl Names {
    pub(super) fn declare(&mut self, path: Path, space: Space, access: Access) {
        self.declared.insert((path, space), access);
    }

    pub(super) fn import(&mut self, module: &Path, import: Import) {
        self.imports.entry(module.clone()).or_default().push(import);
    }

    /// Works out the shortest public path of each item. Call this once everything is declared.
    pub(super) fn export(&mut self) {
        // Each entry has a module's own path, and the public path that leads to the module.
        let mut pending = VecDeque::from([(Path::new(), Path::new())]);
        while let Some((module, public)) = pending.pop_front() {
            for name in self.public_names(&module, 0) {
                for space in [Space::Types, Space::Values] {
                    let Some(item) = self.look_up(&module, &name, space, Among::Public, 0) else { continue };
                    let Entry::Vacant(slot) = self.exported.entry((item.clone(), space)) else { continue };
                    slot.insert(joined(&public, &name));
                    if space == Space::Types {
                        pending.push_back((item, joined(&public, &name)));
                    }
                }
            }
        }
    }

    /// Counts each `pub` item as public, even in a private module. That suits a binary, which has no outside callers.
    pub(super) fn export_all_public(&mut self) {
        for (item, _) in self.declared.iter().filter(|(_, access)| **access == Access::Public) {
            self.exported.entry(item.clone()).or_insert(item.0.clone());
        }
    }

    fn imports(&self, module: &[String], among: Among) -> impl Iterator<Item = &Import> {
        self.imports.get(module).into_iter().flatten().filter(move |import| import.is_public || among == Among::All)
    }

    /// The names that a module may export. Some of them may turn out to be private.
    fn public_names(&self, module: &[String], depth: usize) -> BTreeSet<String> {
        let inside = self.declared.range((module.to_vec(), Space::Types)..).map(|((path, _), _)| path);
        let inside = inside.take_while(|path| path.starts_with(module));
        let mut names: BTreeSet<String> = inside.filter_map(|path| path.get(module.len()).cloned()).collect();
        for import in self.imports(module, Among::Public).filter(|_| depth < MAX_DEPTH) {
            match (&import.name, self.resolve(module, &import.target, Space::Types)) {
                (Some(name), _) => {
                    names.insert(name.clone());
                }
                (None, Some(source)) => names.extend(self.public_names(&source, depth + 1)),
                (None, None) => {}
            }
        }
        names
    }

    /// The item of this crate that a path means in `module`.
    pub fn resolve(&self, module: &[String], path: &[String], space: Space) -> Option<Path> {
        self.follow(module, path, space, 0)
    }

    fn follow(&self, module: &[String], path: &[String], space: Space, depth: usize) -> Option<Path> {
        let mut at = module.to_vec();
        for (index, name) in path.iter().enumerate() {
            let space = if index + 1 == path.len() { space } else { Space::Types };
            at = match name.as_str() {
                "crate" => Path::new(),
                "self" => at,
                "super" => at.split_last()?.1.to_vec(),
                // On edition 2015, the path of an import starts at the crate's root.
                _ => self.look_up(&at, name, space, Among::All, depth).or_else(|| {
                    let from_root = joined(&[], name);
                    let is_module = self.declared.range((from_root.clone(), Space::Types)..).next()?.0.0 == from_root;
                    (index == 0 && depth > 0 && is_module && !["std", "core", "alloc"].contains(&name.as_str()))
                        .then_some(from_root)
                })?,
            };
        }
        Some(at)
    }

    /// The item that one name means in `module`. Declarations go before named imports, and those before globs.
    fn look_up(&self, module: &[String], name: &str, space: Space, among: Among, depth: usize) -> Option<Path> {
        let own = joined(module, name);
        if let Some(&access) = self.declared.get(&(own.clone(), space)) {
            return (access == Access::Public || among == Among::All).then_some(own);
        }
        let imports = || self.imports(module, among).filter(|_| depth < MAX_DEPTH);
        let mut named = imports().filter(|import| import.name.as_deref() == Some(name)).peekable();
        if named.peek().is_some() {
            return named.find_map(|import| self.follow(module, &import.target, space, depth + 1));
        }
        // Each glob multiplies the work, so globs are followed only half as deep as other imports.
        let mut globs = imports().filter(|import| import.name.is_none() && depth < MAX_DEPTH / 2);
        globs.find_map(|glob| {
            let source = self.follow(module, &glob.target, Space::Types, depth + MAX_DEPTH / 2)?;
            // A module sees the private items of the modules around it.
            let among = if module.starts_with(&source) { among } else { Among::Public };
            self.look_up(&source, name, space, among, depth + 1)
        })
    }

    /// The path inside the standard library that a path means in `module`, such as `io::Write`, if it leads there.
    pub(super) fn path_in_std(&self, module: &[String], path: &[String]) -> Option<String> {
        let import = self.imports(module, Among::All).find(|import| import.name.as_ref() == path.first());
        let whole = import.map_or(path.to_vec(), |import| [&import.target, &path[1..]].concat());
        ["std", "core"].contains(&whole.first()?.as_str()).then(|| whole[1..].join("::"))
    }

    /// From where an item can be named. Returns `None` if this crate does not declare the item.
    pub fn access(&self, item: &Path, space: Space) -> Option<Access> {
        let key = (item.clone(), space);
        let declared = *self.declared.get(&key)?;
        Some(if self.exported.contains_key(&key) { Access::Public } else { declared.min(Access::Crate) })
    }

    /// The plainest path that names an item from a viewpoint. Returns `None` if the item cannot be seen from there.
    pub fn path_to(&self, item: &Path, space: Space, from: Viewpoint) -> Option<String> {
        let public = self.exported.get(&(item.clone(), space));
        let module = match from {
            Viewpoint::Outside(name) => return Some(format!("{name}::{}", public?.join("::"))),
            Viewpoint::Module(module) => module,
        };
        let name = item.last()?;
        if self.look_up(module, name, space, Among::All, 0).as_ref() == Some(item) {
            return Some(name.clone());
        }
        let is_visible = |length: usize| {
            let space = if length == item.len() { space } else { Space::Types };
            let access = self.declared.get(&(item[..length].to_vec(), space));
            access.is_some_and(|&access| access > Access::Module) || module.starts_with(&item[..length - 1])
        };
        let path = public.or((1..=item.len()).all(is_visible).then_some(item))?;
        Some(if module.is_empty() { path.join("::") } else { format!("crate::{}", path.join("::")) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Api;
    use crate::sources::Sources;

    fn path(text: &str) -> Path {
        text.split_terminator("::").map(str::to_owned).collect()
    }

    #[test]
    fn an_item_is_named_by_its_public_path_or_as_the_module_knows_it() {
        let text = "mod fill { pub fn fill() {} pub fn kept() {} fn own() {} mod deep { pub fn hidden() {} } }
            pub use fill::fill;
            pub mod all { pub use crate::other::*; }
            mod other { pub struct Error; use super::fill::kept; }
            pub use self::other::Error as Fault;";
        let names = Api::of(&Sources::of_text(text), 0).names;
        let outside = |item, space| names.path_to(&path(item), space, Viewpoint::Outside("it"));
        assert_eq!(outside("fill::fill", Space::Values).unwrap(), "it::fill");
        assert_eq!(outside("other::Error", Space::Types).unwrap(), "it::Fault");
        assert_eq!(outside("fill::kept", Space::Values), None);
        let from = |module, item| names.path_to(&path(item), Space::Values, Viewpoint::Module(&path(module)));
        assert_eq!(from("other", "fill::kept").unwrap(), "kept");
        assert_eq!(from("all", "fill::kept").unwrap(), "crate::fill::kept");
        assert_eq!([from("other", "fill::own"), from("", "fill::deep::hidden")], [None, None]);
    }
}
