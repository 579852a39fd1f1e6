//! The one table of the standard library's types that the search knows.
//!
//! To add a type, give it a variant of [`StdType`], a row in [`TABLE`], and an `impl Make` in the call program's
//! runtime, which turns a request into a value.
//!
//! A *template* is Rust source with marks that [`super::RustWriter::fill`] replaces. `{0}` and `{1}` stand for the
//! parts of the value. `$` stands before a name from `std`, which a `no_std` crate has to write in another way.

use crate::build::CALLER_CRATE;

/// A primitive type or a type of the standard library, without its generic arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StdType {
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    /// Not a Rust type, but the range of the nanoseconds in a `Duration`.
    Nanoseconds,
    /// Not a Rust type, but the range of seconds that can safely be added to the epoch to make a `SystemTime`.
    EpochSeconds,
    NonZero,
    F32,
    F64,
    Char,
    Bool,
    Str,
    Slice,
    Array,
    Tuple,
    Ref,
    RefMut,
    Option,
    Result,
    Ordering,
    Range,
    RangeInclusive,
    /// Not a Rust type, but the call program's stand-in for every kind of range.
    AnyRange,
    RandomState,
    Duration,
    SystemTime,
    Ipv4Addr,
    Ipv6Addr,
    IpAddr,
    SocketAddr,
    OsStr,
    OsString,
    String,
    Cow,
    Chars,
    Path,
    PathBuf,
    Box,
    Rc,
    Arc,
    Cell,
    RefCell,
    Mutex,
    Cursor,
    BufReader,
    BufWriter,
    Vec,
    VecIntoIter,
    VecDeque,
    BinaryHeap,
    BTreeSet,
    HashSet,
    BTreeMap,
    HashMap,
}

/// How the values of a type are made. Each `&str` is the template that writes a value.
#[derive(Clone, Copy)]
pub(super) enum Construction {
    /// An integer between these bounds. A term holds an `i128`, so the upper half of `u128` is out of reach.
    Integer(i128, i128),
    Text(&'static str),
    /// A collection of values of the one generic argument.
    List(&'static str),
    /// A collection of pairs of the two generic arguments.
    Map(&'static str),
    /// A wrapper around one value of the generic argument.
    Pointer(&'static str),
    /// The type has a rule of its own in [`super::types`], or no values can be made.
    Special,
}

pub(super) struct Row {
    ty: StdType,
    /// The last segment of the type's path, as the compiler prints it.
    name: &'static str,
    /// The template that goes before the name in source code. `None` if the type is never written by its name.
    pub prefix: Option<&'static str>,
    pub construction: Construction,
}

const fn named(ty: StdType, prefix: &'static str, name: &'static str, construction: Construction) -> Row {
    Row { ty, name, prefix: Some(prefix), construction }
}

const fn unnamed(ty: StdType, name: &'static str, construction: Construction) -> Row {
    Row { ty, name, prefix: None, construction }
}

const fn integer(ty: StdType, name: &'static str, min: i128, max: i128) -> Row {
    named(ty, "", name, Construction::Integer(min, max))
}

const TABLE: &[Row] = {
    use Construction::{Integer, List, Map, Pointer, Special, Text};
    use StdType as T;
    const COLLECTIONS: &str = "$std::collections::";
    &[
        integer(T::U8, "u8", 0, u8::MAX as i128),
        integer(T::U16, "u16", 0, u16::MAX as i128),
        integer(T::U32, "u32", 0, u32::MAX as i128),
        integer(T::U64, "u64", 0, u64::MAX as i128),
        integer(T::U128, "u128", 0, i128::MAX),
        integer(T::Usize, "usize", 0, usize::MAX as i128),
        integer(T::I8, "i8", i8::MIN as i128, i8::MAX as i128),
        integer(T::I16, "i16", i16::MIN as i128, i16::MAX as i128),
        integer(T::I32, "i32", i32::MIN as i128, i32::MAX as i128),
        integer(T::I64, "i64", i64::MIN as i128, i64::MAX as i128),
        integer(T::I128, "i128", i128::MIN, i128::MAX),
        integer(T::Isize, "isize", isize::MIN as i128, isize::MAX as i128),
        unnamed(T::Nanoseconds, "{nanoseconds}", Integer(0, 999_999_999)),
        unnamed(T::EpochSeconds, "{seconds}", Integer(0, (1 << 40) - 1)),
        named(T::NonZero, "$std::num::", "NonZero", Special),
        named(T::F32, "", "f32", Special),
        named(T::F64, "", "f64", Special),
        named(T::Char, "", "char", Special),
        named(T::Bool, "", "bool", Special),
        named(T::Str, "", "str", Special),
        unnamed(T::Slice, "[]", Special),
        unnamed(T::Array, "[;]", Special),
        unnamed(T::Tuple, "()", Special),
        unnamed(T::Ref, "&", Pointer("&{0}")),
        unnamed(T::RefMut, "&mut", Pointer("&mut {0}")),
        named(T::Option, "", "Option", Special),
        named(T::Result, "", "Result", Special),
        named(T::Ordering, "$std::cmp::", "Ordering", Special),
        named(T::Range, "$std::ops::", "Range", Special),
        named(T::RangeInclusive, "$std::ops::", "RangeInclusive", Special),
        unnamed(T::AnyRange, "AnyRange", Special),
        named(T::RandomState, "$std::hash::", "RandomState", Special),
        named(T::Duration, "$std::time::", "Duration", Special),
        named(T::SystemTime, "$std::time::", "SystemTime", Special),
        named(T::Ipv4Addr, "$std::net::", "Ipv4Addr", Special),
        named(T::Ipv6Addr, "$std::net::", "Ipv6Addr", Special),
        named(T::IpAddr, "$std::net::", "IpAddr", Special),
        named(T::SocketAddr, "$std::net::", "SocketAddr", Special),
        named(T::OsStr, "$std::ffi::", "OsStr", Special),
        named(T::OsString, "$std::ffi::", "OsString", Text("$std::ffi::OsString::from({0})")),
        named(T::String, "$", "String", Text("$String::from({0})")),
        named(T::Cow, "$std::borrow::", "Cow", Special),
        unnamed(T::Chars, "Chars", Text("{0}.chars()")),
        named(T::Path, "$std::path::", "Path", Special),
        named(T::PathBuf, "$std::path::", "PathBuf", Text("$std::path::PathBuf::from({0})")),
        named(T::Box, "$", "Box", Pointer("$Box::new({0})")),
        named(T::Rc, "$std::rc::", "Rc", Pointer("$std::rc::Rc::new({0})")),
        named(T::Arc, "$std::sync::", "Arc", Pointer("$std::sync::Arc::new({0})")),
        named(T::Cell, "$std::cell::", "Cell", Pointer("$std::cell::Cell::new({0})")),
        named(T::RefCell, "$std::cell::", "RefCell", Pointer("$std::cell::RefCell::new({0})")),
        named(T::Mutex, "$std::sync::", "Mutex", Pointer("$std::sync::Mutex::new({0})")),
        named(T::Cursor, "$std::io::", "Cursor", Pointer("$std::io::Cursor::new({0})")),
        named(T::BufReader, "$std::io::", "BufReader", Pointer("$std::io::BufReader::new({0})")),
        named(T::BufWriter, "$std::io::", "BufWriter", Pointer("$std::io::BufWriter::new({0})")),
        named(T::Vec, "$", "Vec", List("$vec!{0}")),
        named(T::VecIntoIter, "$std::vec::", "IntoIter", List("$vec!{0}.into_iter()")),
        named(T::VecDeque, COLLECTIONS, "VecDeque", List("$std::collections::VecDeque::from({0})")),
        named(T::BinaryHeap, COLLECTIONS, "BinaryHeap", List("$std::collections::BinaryHeap::from({0})")),
        named(T::BTreeSet, COLLECTIONS, "BTreeSet", List("$std::collections::BTreeSet::from({0})")),
        named(T::HashSet, COLLECTIONS, "HashSet", List("$std::collections::HashSet::from({0})")),
        named(T::BTreeMap, COLLECTIONS, "BTreeMap", Map("$std::collections::BTreeMap::from({0})")),
        named(T::HashMap, COLLECTIONS, "HashMap", Map("$std::collections::HashMap::from({0})")),
    ]
};

impl StdType {
    /// The type with this path, such as `alloc::vec::Vec` or `u8`. `None` for a type that is not in the table.
    pub(super) fn from_path(path: &str) -> Option<Self> {
        let segments: Vec<&str> = path.split("::").collect();
        let ([name] | ["std" | "core" | "alloc" | CALLER_CRATE, .., name]) = segments[..] else { return None };
        let ty = TABLE.iter().find(|row| row.name == name)?.ty;
        // Other modules of the standard library have types with these names.
        match ty {
            Self::Ordering if !segments.contains(&"cmp") => None,
            Self::SocketAddr if segments.contains(&"unix") => None,
            Self::Cursor if !segments.contains(&"io") => None,
            Self::VecIntoIter if !segments.contains(&"vec") => None,
            _ => Some(ty),
        }
    }

    pub(super) fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    pub(super) fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether this is one of Rust's own integer types, such as `u8`.
    pub fn is_integer(self) -> bool {
        matches!(self.row(), Row { prefix: Some(_), construction: Construction::Integer(..), .. })
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Self::Ref | Self::RefMut)
    }

    /// Whether a text of this type can be compared with a string literal by `==`.
    pub fn equals_string_literal(self) -> bool {
        matches!(self, Self::String | Self::Cow | Self::Ref)
    }

    /// Whether a list of this type can be compared with an array literal by `==`. Sets, maps and boxed slices cannot.
    pub fn equals_array_literal(self) -> bool {
        matches!(self, Self::Ref | Self::RefMut | Self::Array | Self::Vec | Self::VecDeque)
    }

    /// Whether a list of this type can be passed from a `Vec`, by a borrow or by `into_iter`.
    pub fn is_passed_from_vec(self) -> bool {
        matches!(self, Self::Ref | Self::RefMut | Self::Vec | Self::VecIntoIter)
    }

    /// Whether this type is `Copy` and `Ord`, but is neither a number nor `bool`.
    pub fn is_ordered_scalar(self) -> bool {
        matches!(self, Self::Char | Self::Duration | Self::SystemTime | Self::Ordering)
    }
}

// `StdType::row` finds a row by its position, so the rows must be in the order of the variants.
const _: () = {
    assert!(TABLE.len() == StdType::HashMap as usize + 1);
    let mut position = 0;
    while position < TABLE.len() {
        assert!(TABLE[position].ty as usize == position);
        position += 1;
    }
};
