//! Types, from the compiler's names for them: what their values are made of, and how they are written.
//!
//! In a template, `{0}` is a part, and `$` marks what a `no_std` crate must reach by its whole path.

use std::collections::HashMap;
use std::ops::Index;

use fitcheck_source::api::Path;
use fitcheck_source::mutate::{is_float, is_integer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub usize);

#[derive(Debug)]
pub struct Type {
    /// Its last name. References, slices, arrays and tuples are `&`, `&mut`, `[]`, `[;N]` and `()`.
    pub name: String,
    pub arguments: Vec<TypeId>,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Integer {
        min: i128,
        max: i128,
        template: &'static str,
    },
    Float,
    Char,
    Text(&'static str),
    List {
        element: TypeId,
        length: Option<usize>,
        template: &'static str,
    },
    /// Each with its template and its fields.
    Variants(Vec<(&'static str, Vec<TypeId>)>),
    /// Sent as what it points to.
    Pointer(TypeId, &'static str),
    Own(Path),
    Foreign,
}

pub struct Types {
    crate_name: String,
    all: Vec<Type>,
    ids: HashMap<String, TypeId>,
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.all[id.0]
    }
}

/// Not types of Rust's, but ranges of them: the nanoseconds of a duration, and the seconds of a time.
const NANOSECONDS: &str = "u30";
const SECONDS: &str = "u40";
const TUPLES: [&str; 5] = ["()", "({0},)", "({0}, {1})", "({0}, {1}, {2})", "({0}, {1}, {2}, {3})"];

impl Types {
    pub fn new(crate_name: &str) -> Self {
        Self { crate_name: crate_name.to_owned(), all: Vec::new(), ids: HashMap::new() }
    }

    /// The type that a value is sent as.
    pub fn pointee(&self, ty: TypeId) -> TypeId {
        if let Shape::Pointer(to, _) = self[ty].shape { self.pointee(to) } else { ty }
    }

    pub fn is_unit(&self, ty: TypeId) -> bool {
        self[ty].name == "()" && self[ty].arguments.is_empty()
    }

    pub fn is_own(&self, ty: TypeId) -> bool {
        matches!(self[ty].shape, Shape::Own(_))
    }

    pub fn read(&mut self, text: &str) -> TypeId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let (path, parts) = split(text);
        let arguments: Vec<TypeId> = parts.iter().map(|part| self.read(part)).collect();
        let segments: Vec<&str> = path.split("::").collect();
        let name = segments[segments.len() - 1];
        let shape = match segments[..] {
            [first, ref rest @ ..] if first == self.crate_name && !rest.is_empty() && !path.contains('{') => {
                Shape::Own(rest.iter().map(|&name| name.to_owned()).collect())
            }
            [_] | ["std" | "core" | "alloc", ..] => self.standard(&path, name, &arguments, &parts),
            _ => Shape::Foreign,
        };
        self.all.push(Type { name: name.to_owned(), arguments, shape });
        *self.ids.entry(text.to_owned()).or_insert(TypeId(self.all.len() - 1))
    }

    fn standard(&mut self, path: &str, name: &str, arguments: &[TypeId], parts: &[&str]) -> Shape {
        let list = |element, template| Shape::List { element, length: None, template };
        let only = |template, fields: &[TypeId]| Shape::Variants(vec![(template, fields.to_vec())]);
        let inner = arguments.first().map(|&first| (self[first].name.clone(), self[first].arguments.first().copied()));
        match (name, arguments, inner.as_ref().map(|(name, element)| (name.as_str(), *element))) {
            (NANOSECONDS, ..) => Shape::Integer { min: 0, max: 999_999_999, template: "{0}" },
            _ if is_integer(name) || name == SECONDS => {
                let bits: u32 = name[1..].parse().unwrap_or(usize::BITS);
                let max = i128::MAX >> (127 - (bits - u32::from(name.starts_with('i'))).min(127));
                Shape::Integer { min: if name.starts_with('i') { -max - 1 } else { 0 }, max, template: "{0}" }
            }
            _ if is_float(name) => Shape::Float,
            ("NonZero", &[of], _) => match self[of].shape {
                Shape::Integer { max, .. } => {
                    Shape::Integer { min: 1, max, template: "$std::num::NonZero::new({0}).unwrap()" }
                }
                _ => Shape::Foreign,
            },
            ("char", ..) => Shape::Char,
            ("bool", ..) => Shape::Variants(vec![("false", vec![]), ("true", vec![])]),
            ("Ordering", ..) if path.contains("cmp") => {
                let all = ["$std::cmp::Ordering::Less", "$std::cmp::Ordering::Equal", "$std::cmp::Ordering::Greater"];
                Shape::Variants(all.map(|template| (template, vec![])).into())
            }
            ("Option", &[some], _) => Shape::Variants(vec![("None", vec![]), ("Some({0})", vec![some])]),
            ("Result", &[ok, error], _) => Shape::Variants(vec![("Ok({0})", vec![ok]), ("Err({0})", vec![error])]),
            ("()", ..) if arguments.len() < TUPLES.len() => only(TUPLES[arguments.len()], arguments),
            ("Range", &[of], _) => only("{0}..{1}", &[of, of]),
            ("RangeInclusive", &[of], _) => only("{0}..={1}", &[of, of]),
            ("RandomState", ..) => only("$std::hash::RandomState::new()", &[]),
            ("Duration", ..) => {
                only("$std::time::Duration::new({0}, {1})", &[self.read("u64"), self.read(NANOSECONDS)])
            }
            ("SystemTime", ..) => only(
                "$std::time::UNIX_EPOCH + $std::time::Duration::new({0}, {1})",
                &[self.read(SECONDS), self.read(NANOSECONDS)],
            ),
            ("String", ..) => Shape::Text("$String::from({0})"),
            ("PathBuf", ..) => Shape::Text("$std::path::PathBuf::from({0})"),
            ("Chars", ..) => Shape::Text("{0}.chars()"),
            ("&", _, Some(("str", _))) => Shape::Text("{0}"),
            ("&", _, Some(("Path", _))) => Shape::Text("$std::path::Path::new({0})"),
            ("Box" | "Cow", _, Some(("str", _))) => Shape::Text("{0}.into()"),
            ("&", _, Some(("[]", Some(element)))) => list(element, "&{0}"),
            ("&mut", _, Some(("[]", Some(element)))) => list(element, "&mut {0}"),
            ("Box", _, Some(("[]", Some(element)))) => list(element, "$Box::from({0})"),
            ("&", &[to], _) => Shape::Pointer(to, "&{0}"),
            ("&mut", &[to], _) => Shape::Pointer(to, "&mut {0}"),
            ("Box", &[to], _) => Shape::Pointer(to, "$Box::new({0})"),
            ("Rc", &[to], _) => Shape::Pointer(to, "$std::rc::Rc::new({0})"),
            ("Arc", &[to], _) => Shape::Pointer(to, "$std::sync::Arc::new({0})"),
            ("Cell", &[to], _) => Shape::Pointer(to, "$std::cell::Cell::new({0})"),
            ("RefCell", &[to], _) => Shape::Pointer(to, "$std::cell::RefCell::new({0})"),
            ("Mutex", &[to], _) => Shape::Pointer(to, "$std::sync::Mutex::new({0})"),
            ("Ipv4Addr", ..) => only("$std::net::Ipv4Addr::new({0}, {1}, {2}, {3})", &[self.read("u8"); 4]),
            ("Vec", &[of], _) => list(of, "$vec!{0}"),
            ("IntoIter", &[of], _) if path.contains("::vec::") => list(of, "$vec!{0}.into_iter()"),
            ("VecDeque", &[of], _) => list(of, "$std::collections::VecDeque::from({0})"),
            ("BinaryHeap", &[of], _) => list(of, "$std::collections::BinaryHeap::from({0})"),
            ("BTreeSet", &[of], _) => list(of, "$std::collections::BTreeSet::from({0})"),
            ("HashSet", &[of], _) => list(of, "$std::collections::HashSet::from({0})"),
            ("BTreeMap", [_, _], _) => {
                list(self.read(&format!("({})", parts.join(", "))), "$std::collections::BTreeMap::from({0})")
            }
            ("HashMap", [_, _], _) => {
                list(self.read(&format!("({})", parts.join(", "))), "$std::collections::HashMap::from({0})")
            }
            (_, &[element], _) => match name.strip_prefix("[;").and_then(|rest| rest.strip_suffix(']')?.parse().ok()) {
                Some(length) => Shape::List { element, length: Some(length), template: "{0}" },
                None => Shape::Foreign,
            },
            _ => Shape::Foreign,
        }
    }
}

/// A type's path, and its arguments but for lifetimes.
fn split(text: &str) -> (String, Vec<&str>) {
    let within = |open: char, close: char| text.strip_prefix(open)?.strip_suffix(close);
    if let Some((sign, to)) = ["&mut ", "&"].into_iter().find_map(|sign| Some((sign, text.strip_prefix(sign)?))) {
        (sign.trim_end().to_owned(), vec![to])
    } else if let Some(inside) = within('[', ']') {
        match inside.rsplit_once("; ").filter(|(_, length)| length.parse::<usize>().is_ok()) {
            Some((element, length)) => (format!("[;{length}]"), vec![element]),
            None => ("[]".to_owned(), vec![inside]),
        }
    } else if let Some(inside) = within('(', ')') {
        ("()".to_owned(), list(inside))
    } else {
        match text.strip_suffix('>').and_then(|rest| rest.split_once('<')).filter(|(path, _)| !path.contains(' ')) {
            Some((path, inside)) => (path.to_owned(), list(inside)),
            None => (text.to_owned(), Vec::new()),
        }
    }
}

fn list(text: &str) -> Vec<&str> {
    let (mut depth, mut previous) = (0, ' ');
    let parts = text.split(|c: char| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c) && previous != '-');
        previous = c;
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty() && !part.starts_with('\'')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compilers_names_are_read() {
        let mut types = Types::new("it");
        let [byte, own] = ["u8", "it::a::Word<'_>"].map(|name| types.read(name));
        let mut shape = |name| {
            let id = types.read(name);
            types[id].shape.clone()
        };
        assert_eq!(shape("i8"), Shape::Integer { min: -128, max: 127, template: "{0}" });
        assert_eq!(shape("u128"), Shape::Integer { min: 0, max: i128::MAX, template: "{0}" });
        assert_eq!(shape("it::a::Word<'_>"), Shape::Own(vec!["a".into(), "Word".into()]));
        assert_eq!(shape("&mut it::a::Word<'_>"), Shape::Pointer(own, "&mut {0}"));
        assert_eq!(shape("[u8; 4]"), Shape::List { element: byte, length: Some(4), template: "{0}" });
        assert_eq!(shape("(u8, it::a::Word<'_>)"), Shape::Variants(vec![("({0}, {1})", vec![byte, own])]));
        for foreign in ["fn(u8) -> u8", "other::Vec<u8>", "it::f::{{closure}}", "dyn core::ops::Fn(u8) -> u8"] {
            assert_eq!(shape(foreign), Shape::Foreign, "{foreign}");
        }
    }
}
