//! Which items may use which. It goes by names alone, and so sees too much rather than too little.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use crate::mutate::{is_float, is_integer};
use crate::syntax::{Code, Kind};

#[derive(Default)]
pub struct Graph {
    /// For each name, the items that mention it.
    users: HashMap<String, BTreeSet<String>>,
    items: HashSet<String>,
    /// Statics that may change.
    state: BTreeSet<String>,
    /// Methods that operators, macros and drops call without naming them.
    implicit: HashSet<String>,
}

impl Graph {
    pub(super) fn learn(&mut self, code: &Code) {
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
            self.items.extend(
                (keyword != "as" || !is_integer(code.word(name)) && code.word(name) != "char")
                    .then(|| code.word(name).to_owned()),
            );
            let start = if keyword == "as" { at.saturating_sub(1) } else { name + 1 };
            for used in (start..end).filter(|&at| code.kind(at) == Some(Kind::Ident)) {
                self.users.entry(code.word(used).to_owned()).or_default().insert(code.word(name).to_owned());
            }
            let is_plain =
                |word: &str| is_integer(word) || is_float(word) || ["str", "char", "bool", "static"].contains(&word);
            let mut ty = (name + 1..code.next_of(name, &["="])).filter(|&at| code.kind(at) == Some(Kind::Ident));
            if keyword == "static" && (name > at + 1 || ty.any(|at| !is_plain(code.word(at)))) {
                self.state.insert(code.word(name).to_owned());
            }
        }
    }

    /// Whatever uses the type may call the method.
    pub(super) fn note_implicit(&mut self, method: String, owner: Option<String>) {
        self.users.entry(method.clone()).or_default().extend(owner);
        self.implicit.insert(method);
    }

    /// All that may lead to one of `names`, each with the number of steps.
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

    pub fn has_state(&self) -> bool {
        !self.state.is_empty()
    }

    /// Tells whether the function of a name may read or change a static that can change.
    pub fn may_touch_state(&self) -> impl Fn(&str) -> bool {
        let touching = self.leading_to(self.state.iter().map(String::as_str));
        let is_hidden = self.implicit.iter().any(|method| touching.contains_key(method.as_str()));
        move |name| is_hidden || touching.contains_key(name)
    }
}

#[cfg(test)]
mod tests {
    use crate::api::Api;
    use crate::workspace::Sources;

    fn touching(text: &str) -> String {
        let graph = Api::of(&Sources::of_text(text), 0).graph;
        let may_touch = graph.may_touch_state();
        ["a", "b", "c"].into_iter().filter(|name| may_touch(name)).collect()
    }

    #[test]
    fn state_is_followed_through_calls_macros_imports_and_drops() {
        let state = "thread_local!(static N: Cell<u8> = Cell::new(0)); static TABLE: [u8; 1] = [0];";
        assert_eq!(touching(&format!("{state} fn a() {{ N.get() }} fn b() {{ a() }} fn c() {{ TABLE[0] }}")), "ab");
        assert_eq!(touching(&format!("{state} use N as M; macro_rules! m {{ () => {{ M }} }} fn b() {{ m!() }}")), "b");
        assert_eq!(
            touching(&format!("{state} struct S; impl Drop for S {{ fn drop(&mut self) {{ N.get(); }} }}")),
            "abc"
        );
    }
}
