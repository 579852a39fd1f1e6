//! A graph of which items may use which. It goes by names alone, and so finds too many uses rather than too few.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use crate::mutate::is_integer;
use crate::syntax::{Code, Kind};

#[derive(Default)]
pub struct Graph {
    /// For each name, the items that mention it.
    users: HashMap<String, BTreeSet<String>>,
    /// For each item, the names that it mentions.
    uses: HashMap<String, BTreeSet<String>>,
    items: HashSet<String>,
    has_statics: bool,
}

impl Graph {
    /// Adds the items of one file.
    pub fn learn(&mut self, code: &Code) {
        for (at, keyword) in code.idents(code.whole()) {
            let name = at + 1 + usize::from(matches!(code.word(at + 1), "!" | "mut" | "ref"));
            let end = match keyword {
                _ if code.kind(name) != Some(Kind::Ident) || matches!(code.word_before(at, 1), "'" | "*") => continue,
                "fn" | "struct" | "enum" | "macro_rules" => code.skip(code.next_of(name, &["{", ";"])),
                "const" | "static" | "type" if code.word(name) != "fn" => code.statement_end(name),
                // An import under another name.
                "as" => name + 1,
                _ => continue,
            };
            let is_cast = keyword == "as" && (is_integer(code.word(name)) || code.word(name) == "char");
            if !is_cast {
                self.items.insert(code.word(name).to_owned());
            }
            let start = if keyword == "as" { at.saturating_sub(1) } else { name + 1 };
            for used in (start..end).filter(|&at| code.kind(at) == Some(Kind::Ident)) {
                self.note_use(code.word(name), code.word(used));
            }
            self.has_statics |= keyword == "static";
        }
    }

    /// Notes that the item `user` may use another. A type uses its methods that are called unnamed, as `drop` and `fmt` are.
    pub fn note_use(&mut self, user: &str, used: &str) {
        self.users.entry(used.to_owned()).or_default().insert(user.to_owned());
        self.uses.entry(user.to_owned()).or_default().insert(used.to_owned());
    }

    /// The items that may lead to one of `names`, each with the fewest steps that it needs. The `names` need none.
    pub fn leading_to<'a>(&'a self, names: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, usize> {
        let mut pending: VecDeque<(&str, usize)> = names.into_iter().map(|name| (name, 0)).collect();
        let mut distances = HashMap::new();
        while let Some((name, distance)) = pending.pop_front() {
            if !distances.contains_key(name) {
                distances.insert(name, distance);
                pending.extend(self.users.get(name).into_iter().flatten().map(|user| (user.as_str(), distance + 1)));
            }
        }
        distances
    }

    /// Whether anything in the crate is defined, or imported, under this name.
    pub fn is_item(&self, name: &str) -> bool {
        self.items.contains(name)
    }

    pub fn has_statics(&self) -> bool {
        self.has_statics
    }

    /// The items among `names`, and all the items that those may lead to.
    pub fn used_by<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&str> {
        let mut pending: Vec<&str> =
            names.into_iter().filter_map(|name| self.items.get(name)).map(String::as_str).collect();
        let mut found = HashSet::new();
        while let Some(name) = pending.pop() {
            if self.is_item(name) && found.insert(name) {
                pending.extend(self.uses.get(name).into_iter().flatten().map(String::as_str));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use crate::api::Api;
    use crate::sources::Sources;

    #[test]
    fn uses_are_followed_through_calls_macros_and_traits() {
        let text = "fn a() {} macro_rules! m { () => { a() } } fn b() { m!() } fn c() { S } fn d() {}
                    struct S; impl Drop for S { fn drop(&mut self) { b() } }";
        let graph = Api::of(&Sources::of_text(text), 0).graph;
        let distances = graph.leading_to(["a"]);
        assert_eq!(["a", "b", "c", "d"].map(|name| distances.get(name).copied()), [Some(0), Some(2), Some(5), None]);
        assert_eq!(graph.used_by(["b"]), ["a", "b", "m"].into());
    }
}
