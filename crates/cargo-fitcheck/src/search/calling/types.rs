//! Reads the compiler's names for types, and works out what the values of each type are made of.

use std::collections::HashMap;
use std::ops::Index;

use fitcheck_source::api::Path;

use super::std_types::{Construction, StdType};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub(super) usize);

#[derive(Debug)]
pub struct Type {
    /// The last segment of the type's path. It is for messages and source code: use `std` to tell types apart.
    pub name: String,
    /// The whole path, without generic arguments.
    pub path: String,
    /// `None` for the crate's own types, and for types that the search does not know.
    pub std: Option<StdType>,
    /// The generic arguments without lifetimes, the fields of a tuple, or the type that a reference points to.
    pub arguments: Vec<TypeId>,
    pub shape: Shape,
    /// The type has a lifetime or a reference in it.
    pub may_borrow: bool,
}

/// What the values of a type are made of. [`super::std_types`] explains the templates.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Integer {
        min: i128,
        max: i128,
        template: &'static str,
    },
    Float,
    Char,
    Text {
        template: &'static str,
    },
    /// A collection. Only an array has a `length`.
    List {
        element: TypeId,
        length: Option<usize>,
        template: &'static str,
    },
    /// An enum such as `Option`. A tuple, a range or a `Duration` is treated as an enum with one variant.
    Variants(Vec<Variant>),
    /// A reference or a wrapper such as `Box`. A request holds only the value inside.
    Pointer {
        to: TypeId,
        template: &'static str,
    },
    /// One of the crate's own types. Its values come from calls.
    Own(Path),
    /// A type of which no value can be made, such as a closure or another crate's type.
    Foreign,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// The name that `Debug` prints before the fields. It is empty for a tuple, and `None` if `Debug` prints another
    /// form.
    pub debug_name: Option<&'static str>,
    pub template: &'static str,
    pub fields: Vec<TypeId>,
}

impl Type {
    pub fn is(&self, ty: StdType) -> bool {
        self.std == Some(ty)
    }

    /// Whether this is a std type that passes the test, as in `ty.is_std(StdType::is_reference)`.
    pub fn is_std(&self, test: fn(StdType) -> bool) -> bool {
        self.std.is_some_and(test)
    }

    pub fn is_unit(&self) -> bool {
        self.is(StdType::Tuple) && self.arguments.is_empty()
    }

    pub fn is_own(&self) -> bool {
        matches!(self.shape, Shape::Own(_))
    }
}

/// Every type that the call program has named.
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

/// The template for a tuple of each length.
const TUPLES: [&str; 5] = ["()", "({0},)", "({0}, {1})", "({0}, {1}, {2})", "({0}, {1}, {2}, {3})"];

impl Types {
    pub fn new(crate_name: &str) -> Self {
        Self { crate_name: crate_name.to_owned(), all: Vec::new(), ids: HashMap::new() }
    }

    /// The type without any pointers around it: `u8` for `&Box<u8>`. A request holds a value of that type.
    pub fn pointee(&self, ty: TypeId) -> TypeId {
        if let Shape::Pointer { to, .. } = self[ty].shape { self.pointee(to) } else { ty }
    }

    /// Whether the type is `Vec<u8>`.
    pub fn is_bytes(&self, ty: TypeId) -> bool {
        self[ty].is(StdType::Vec) && self[self[ty].arguments[0]].is(StdType::U8)
    }

    /// The type that `std::any::type_name` describes by this text.
    pub fn read(&mut self, text: &str) -> TypeId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let written = WrittenType::parse(text);
        let arguments: Vec<TypeId> = written.arguments.iter().map(|argument| self.read(argument)).collect();
        let std = StdType::from_path(written.path);
        let shape = match (std, written.path.split_once("::")) {
            (Some(std), _) => self.shape_of(std, &arguments, &written),
            // A closure's path has `{{closure}}` in it.
            (None, Some((root, rest))) if root == self.crate_name && !rest.contains('{') => {
                Shape::Own(rest.split("::").map(str::to_owned).collect())
            }
            (None, _) => Shape::Foreign,
        };
        let name = written.path.rsplit("::").next().unwrap_or_default().to_owned();
        let id = TypeId(self.all.len());
        self.all.push(Type {
            name,
            path: written.path.to_owned(),
            std,
            arguments,
            shape,
            may_borrow: text.contains(['&', '\'']),
        });
        self.ids.insert(text.to_owned(), id);
        id
    }

    fn shape_of(&mut self, ty: StdType, arguments: &[TypeId], written: &WrittenType) -> Shape {
        if let &[inner] = arguments
            && let Some(shape) = self.pointer_to_unsized(ty, inner)
        {
            return shape;
        }
        match (ty.row().construction, arguments) {
            (Construction::Integer(min, max), _) => Shape::Integer { min, max, template: "{0}" },
            (Construction::Text(template), _) => Shape::Text { template },
            (Construction::List(template), &[element]) => Shape::List { element, length: None, template },
            (Construction::Map(template), [_, _]) => {
                let element = self.read(&format!("({})", written.arguments.join(", ")));
                Shape::List { element, length: None, template }
            }
            (Construction::Pointer(template), &[to]) => Shape::Pointer { to, template },
            _ => self.special_shape(ty, arguments, written.array_length),
        }
    }

    /// The shape of a type such as `&str` or `Box<[u8]>`. Its pointer cannot be left out, so it counts as a text or a
    /// list.
    fn pointer_to_unsized(&self, pointer: StdType, inner: TypeId) -> Option<Shape> {
        let text = |template| Some(Shape::Text { template });
        let list = |template| Some(Shape::List { element: self[inner].arguments[0], length: None, template });
        match (pointer, self[inner].std?) {
            (StdType::Ref, StdType::Str) => text("{0}"),
            (StdType::Ref, StdType::Path) => text("$std::path::Path::new({0})"),
            (StdType::Ref, StdType::OsStr) => text("$std::ffi::OsStr::new({0})"),
            (StdType::Box | StdType::Cow, StdType::Str) => text("{0}.into()"),
            (StdType::Ref, StdType::Slice) => list("&{0}"),
            (StdType::RefMut, StdType::Slice) => list("&mut {0}"),
            (StdType::Box, StdType::Slice) => list("$Box::from({0})"),
            _ => None,
        }
    }

    fn special_shape(&mut self, ty: StdType, arguments: &[TypeId], array_length: Option<usize>) -> Shape {
        let named =
            |name, template, fields: &[TypeId]| Variant { debug_name: Some(name), template, fields: fields.to_vec() };
        let unnamed = |template, fields: &[TypeId]| Variant { debug_name: None, template, fields: fields.to_vec() };
        let variants = match (ty, arguments) {
            (StdType::F32 | StdType::F64, _) => return Shape::Float,
            (StdType::Char, _) => return Shape::Char,
            (StdType::Array, &[element]) => return Shape::List { element, length: array_length, template: "{0}" },
            (StdType::NonZero, &[integer]) => {
                let Shape::Integer { max, .. } = self[integer].shape else { return Shape::Foreign };
                return Shape::Integer { min: 1, max, template: "$std::num::NonZero::new({0}).unwrap()" };
            }
            (StdType::Bool, _) => vec![unnamed("false", &[]), unnamed("true", &[])],
            (StdType::Ordering, _) => vec![
                named("Less", "$std::cmp::Ordering::Less", &[]),
                named("Equal", "$std::cmp::Ordering::Equal", &[]),
                named("Greater", "$std::cmp::Ordering::Greater", &[]),
            ],
            (StdType::Option, &[some]) => vec![named("None", "None", &[]), named("Some", "Some({0})", &[some])],
            (StdType::Result, &[ok, error]) => vec![named("Ok", "Ok({0})", &[ok]), named("Err", "Err({0})", &[error])],
            (StdType::Tuple, _) if arguments.len() < TUPLES.len() => {
                vec![named("", TUPLES[arguments.len()], arguments)]
            }
            (StdType::Range, &[bound]) => vec![unnamed("{0}..{1}", &[bound, bound])],
            (StdType::RangeInclusive, &[bound]) => vec![unnamed("{0}..={1}", &[bound, bound])],
            (StdType::AnyRange, &[bound]) => vec![
                unnamed("{0}..{1}", &[bound, bound]),
                unnamed("{0}..={1}", &[bound, bound]),
                unnamed("{0}..", &[bound]),
                unnamed("..{0}", &[bound]),
                unnamed("($std::ops::Bound::Excluded({0}), $std::ops::Bound::Unbounded)", &[bound]),
            ],
            (StdType::RandomState, _) => vec![unnamed("$std::hash::RandomState::new()", &[])],
            (StdType::Duration, _) => {
                let fields = [StdType::U64, StdType::Nanoseconds].map(|field| self.read(field.name()));
                vec![unnamed("$std::time::Duration::new({0}, {1})", &fields)]
            }
            (StdType::SystemTime, _) => {
                let fields = [StdType::EpochSeconds, StdType::Nanoseconds].map(|field| self.read(field.name()));
                vec![named("SystemTime", "$std::time::UNIX_EPOCH + $std::time::Duration::new({0}, {1})", &fields)]
            }
            (StdType::Ipv4Addr, _) => {
                vec![unnamed("$std::net::Ipv4Addr::new({0}, {1}, {2}, {3})", &[self.read(StdType::U8.name()); 4])]
            }
            (StdType::Ipv6Addr, _) => {
                let template = "$std::net::Ipv6Addr::new({0}, {1}, 0, 0, 0, 0, {2}, {3})";
                vec![unnamed(template, &[self.read(StdType::U16.name()); 4])]
            }
            (StdType::IpAddr, _) => vec![
                unnamed("$std::net::IpAddr::V4({0})", &[self.read("core::net::ip_addr::Ipv4Addr")]),
                unnamed("$std::net::IpAddr::V6({0})", &[self.read("core::net::ip_addr::Ipv6Addr")]),
            ],
            (StdType::SocketAddr, _) => {
                let fields = ["core::net::ip_addr::IpAddr", StdType::U16.name()].map(|field| self.read(field));
                vec![unnamed("$std::net::SocketAddr::new({0}, {1})", &fields)]
            }
            _ => return Shape::Foreign,
        };
        Shape::Variants(variants)
    }
}

/// The compiler's text for a type, split at its outermost level.
struct WrittenType<'a> {
    /// A reference, a slice, an array or a tuple has no path, and gets its name in the table of std types instead.
    path: &'a str,
    arguments: Vec<&'a str>,
    array_length: Option<usize>,
}

impl<'a> WrittenType<'a> {
    fn parse(text: &'a str) -> Self {
        let built_in = |ty: StdType, arguments| Self { path: ty.name(), arguments, array_length: None };
        let between = |open: char, close: char| text.strip_prefix(open)?.strip_suffix(close);
        if let Some(target) = text.strip_prefix("&mut ") {
            built_in(StdType::RefMut, vec![target])
        } else if let Some(target) = text.strip_prefix('&') {
            built_in(StdType::Ref, vec![target])
        } else if let Some(inside) = between('[', ']') {
            match inside.rsplit_once("; ").map(|(element, length)| (element, length.parse())) {
                Some((element, Ok(length))) => {
                    Self { array_length: Some(length), ..built_in(StdType::Array, vec![element]) }
                }
                _ => built_in(StdType::Slice, vec![inside]),
            }
        } else if let Some(inside) = between('(', ')') {
            built_in(StdType::Tuple, split_arguments(inside))
        } else if let Some((path, inside)) = text.strip_suffix('>').and_then(|rest| rest.split_once('<'))
            && !path.contains(' ')
        {
            Self { path, arguments: split_arguments(inside), array_length: None }
        } else {
            Self { path: text, arguments: Vec::new(), array_length: None }
        }
    }
}

/// Splits a list of types at the commas outside any brackets, and leaves out lifetimes.
fn split_arguments(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut previous = ' ';
    let parts = text.split(|c: char| {
        match c {
            '<' | '(' | '[' => depth += 1,
            // The `>` of `->` closes nothing.
            '>' | ')' | ']' if previous != '-' => depth -= 1,
            _ => {}
        }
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
        let mut types = Types::new("shop");
        let [byte, own] = ["u8", "shop::a::Word<'_>"].map(|name| types.read(name));
        let mut shape = |name| {
            let id = types.read(name);
            types[id].shape.clone()
        };
        assert_eq!(shape("i8"), Shape::Integer { min: -128, max: 127, template: "{0}" });
        assert_eq!(shape("u128"), Shape::Integer { min: 0, max: i128::MAX, template: "{0}" });
        assert_eq!(shape("shop::a::Word<'_>"), Shape::Own(vec!["a".into(), "Word".into()]));
        assert_eq!(shape("&mut shop::a::Word<'_>"), Shape::Pointer { to: own, template: "&mut {0}" });
        assert_eq!(shape("[u8; 4]"), Shape::List { element: byte, length: Some(4), template: "{0}" });
        assert_eq!(shape("&[u8]"), Shape::List { element: byte, length: None, template: "&{0}" });
        let pair = Variant { debug_name: Some(""), template: "({0}, {1})", fields: vec![byte, own] };
        assert_eq!(shape("(u8, shop::a::Word<'_>)"), Shape::Variants(vec![pair]));
        for foreign in ["fn(u8) -> u8", "other::Vec<u8>", "shop::f::{{closure}}", "dyn core::ops::Fn(u8) -> u8"] {
            assert_eq!(shape(foreign), Shape::Foreign, "{foreign}");
        }
    }

    #[test]
    fn a_type_that_only_shares_its_name_with_a_std_type_is_not_that_type() {
        let mut types = Types::new("shop");
        let mut std_type = |name| {
            let id = types.read(name);
            types[id].std
        };
        assert_eq!(std_type("core::time::Duration"), Some(StdType::Duration));
        assert_eq!(std_type("alloc::vec::into_iter::IntoIter<u8>"), Some(StdType::VecIntoIter));
        for namesake in
            ["shop::Duration", "chrono::Duration", "core::sync::atomic::Ordering", "core::option::IntoIter<u8>"]
        {
            assert_eq!(std_type(namesake), None, "{namesake}");
        }
    }
}
