//! Writes plain values of a type, such as `0` or `None`, for the operator that replaces a function's body.
//!
//! Each value is written so that it compiles wherever the type can be written.

use std::collections::HashMap;

use super::types::{Implemented, Ty, Types, is_float, is_integer};
use crate::sources::FileId;

const DEFAULT: &str = "Default::default()";
/// How deeply types are followed. Aliases may be circular in code that does not compile.
const MAX_DEPTH: usize = 8;

/// What is known about one function, to write values of its result type.
pub struct PlainValues<'a> {
    pub types: &'a Types,
    pub file: FileId,
    /// The types that `Self` and `Self::Name` stand for.
    pub own_types: &'a HashMap<String, Ty>,
    pub type_parameters: &'a [String],
    /// Some bound of the function or of its `impl` names `Default`.
    pub default_bounds: bool,
    /// The function is a `const fn`, so a value must not need a call.
    pub is_const: bool,
    /// The function is called `default`. There, `Default::default()` would only call itself.
    pub defines_default: bool,
}

impl PlainValues<'_> {
    /// At most two values of the type, with the plainest first.
    pub fn values(&self, ty: &Ty) -> Vec<String> {
        let mut values = self.at_depth(ty, 0);
        values.retain(|value| {
            !(self.is_const && (value.contains(DEFAULT) || value.contains(".into()") || value.contains("::new(")))
        });
        values.truncate(2);
        values
    }

    fn at_depth(&self, ty: &Ty, depth: usize) -> Vec<String> {
        let first = |ty| self.at_depth(ty, depth + 1).into_iter().next();
        match ty {
            _ if depth > MAX_DEPTH => Vec::new(),
            Ty::Named { path, name, args } => match self.own_types.get(path) {
                Some(own) => self.at_depth(own, depth + 1),
                None if self.type_parameters.iter().any(|parameter| path.split("::").next() == Some(parameter)) => {
                    Vec::new()
                }
                None => self.named(path, name, args, depth),
            },
            Ty::Reference { mutable, to } => match (&**to, mutable) {
                (Ty::Slice, true) => owned(&["&mut []"]),
                (Ty::Slice, false) => owned(&["&[]"]),
                (Ty::Named { name, .. }, false) if name == "str" => owned(&["\"\"", "\"x\""]),
                (Ty::Named { name, .. }, false) if is_integer(name) || is_float(name) || name == "bool" => {
                    first(to).map(|value| format!("&{value}")).into_iter().collect()
                }
                (Ty::Named { name, args, .. }, false) if self.has_default(&format!("&{name}"), args) => {
                    owned(&[DEFAULT])
                }
                _ => Vec::new(),
            },
            Ty::Array { element, length } if self.types.is_copy(element, self.file) => {
                first(element).map(|value| format!("[{value}; {length}]")).into_iter().collect()
            }
            Ty::Tuple(parts) => {
                let parts: Option<Vec<String>> = parts.iter().map(first).collect();
                parts
                    .map(|parts| format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" }))
                    .into_iter()
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// The values of a named type such as `Option<u8>`. The workspace's own types go before those of the standard
    /// library.
    fn named(&self, path: &str, name: &str, args: &[Ty], depth: usize) -> Vec<String> {
        let inner = |index: usize| args.get(index).map_or_else(Vec::new, |arg| self.at_depth(arg, depth + 1));
        let wrapped =
            |index, wrapper: &str| inner(index).iter().map(|value| format!("{wrapper}({value})")).collect::<Vec<_>>();
        let from_std = ["std::", "core::", "alloc::", "io::", "fmt::", "result::"]
            .iter()
            .any(|prefix| path.trim_start_matches(':').starts_with(prefix));
        let definitions = if from_std { Vec::new() } else { self.types.definitions(name, self.file) };
        match (name, definitions.as_slice()) {
            (_, [definition]) if definition.alias_of.is_some() && args.len() <= definition.parameters.len() => {
                let target = definition.alias_of.iter().map(|ty| substitute(ty, &definition.parameters, args));
                // A path that is written inside the alias may not resolve in this function's module.
                target
                    .flat_map(|ty| self.at_depth(&ty, depth + 1))
                    .filter(|value| !value.replace(DEFAULT, "").contains("::"))
                    .collect()
            }
            ("Result", _) if args.is_empty() => owned(&["Ok(())"]),
            ("Result", _) => {
                [wrapped(0, "Ok"), wrapped(1, "Err")].into_iter().find(|values| !values.is_empty()).unwrap_or_default()
            }
            (_, [definition]) if !definition.unit_variants.is_empty() => {
                definition.unit_variants.iter().take(2).map(|variant| format!("{path}::{variant}")).collect()
            }
            (_, [_, ..]) if self.has_default(name, args) => owned(&[DEFAULT]),
            (_, [_, ..]) => Vec::new(),
            ("bool", _) => owned(&["false", "true"]),
            ("char", _) => owned(&["'x'"]),
            _ if is_integer(name) => owned(&["0", "1"]),
            _ if is_float(name) => owned(&["0.0", "1.0"]),
            ("String", _) => vec![format!("{path}::new()"), "\"x\".into()".to_owned()],
            ("Cow", _) if args.first().and_then(Ty::name) == Some("str") => owned(&["\"\".into()", "\"x\".into()"]),
            ("Option", _) => [owned(&["None"]), wrapped(0, "Some")].concat(),
            ("Poll", _) => wrapped(0, &format!("{path}::Ready")),
            ("Box" | "Rc" | "Arc", _)
                if args.first().is_some_and(|arg| *arg == Ty::Slice || arg.name() == Some("str")) =>
            {
                owned(&[DEFAULT])
            }
            ("Box" | "Rc" | "Arc", _) => wrapped(0, &format!("{path}::new")),
            ("Ordering", _) if !path.contains("atomic") => vec![format!("{path}::Equal"), format!("{path}::Less")],
            ("ExitCode", _) => vec![format!("{path}::SUCCESS"), format!("{path}::FAILURE")],
            ("Vec" | "VecDeque" | "LinkedList" | "BTreeMap" | "BTreeSet" | "PathBuf" | "OsString", _) => {
                vec![format!("{path}::new()")]
            }
            ("HashMap", _) if args.len() == 2 => owned(&[DEFAULT]),
            ("HashSet", _) if args.len() == 1 => owned(&[DEFAULT]),
            ("Duration" | "PhantomData", _) => owned(&[DEFAULT]),
            ("Range", _) if inner(0).contains(&"0".to_owned()) => owned(&["0..0"]),
            _ => Vec::new(),
        }
    }

    fn has_default(&self, name: &str, args: &[Ty]) -> bool {
        !self.defines_default
            && match self.types.implements(name, "Default", self.file) {
                Some(Implemented::Always) => true,
                Some(Implemented::WithBounds) => {
                    self.default_bounds
                        || args.iter().all(|arg| arg.name().is_some_and(|name| is_integer(name) || name == "String"))
                }
                None => false,
            }
    }
}

fn owned(values: &[&str]) -> Vec<String> {
    values.iter().map(|&value| value.to_owned()).collect()
}

/// Replaces an alias's type `parameters` in `ty` by the `given` arguments.
fn substitute(ty: &Ty, parameters: &[String], given: &[Ty]) -> Ty {
    let each = |types: &[Ty]| types.iter().map(|ty| substitute(ty, parameters, given)).collect();
    match ty {
        Ty::Named { path, name, args } => match parameters.iter().position(|parameter| parameter == path) {
            Some(index) => given.get(index).cloned().unwrap_or(Ty::Unknown),
            None => Ty::Named { path: path.clone(), name: name.clone(), args: each(args) },
        },
        Ty::Tuple(parts) => Ty::Tuple(each(parts)),
        other => other.clone(),
    }
}
