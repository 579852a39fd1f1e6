//! Says in which ways a value can be looked at, given its type.

use fitcheck_source::api::{Access, Api, Fields, Form, Operation};
use fitcheck_source::syntax::words;

use super::Apis;
use super::runs::Sight;
use crate::search::calling::{StdType, Type, TypeId, Types, receiver};
use crate::search::explain::unspecified;

const MOST_GETTERS: usize = 14;
/// Lets a variable's `Option` or `Result` be unwrapped without being moved.
const BORROW: &str = ".as_ref()";
const LOSSY_TEXT: &str = "String::from_utf8_lossy";

/// One way to look at a value. The default is the value itself.
#[derive(Clone, Default)]
pub struct Look {
    /// Calls and fields that follow the value, such as `.as_ref().unwrap().len()`.
    chain: String,
    /// A function that takes a reference to the end of the chain.
    wrapper: Option<&'static str>,
}

impl Look {
    pub fn is_whole(&self) -> bool {
        self.chain.is_empty() && self.wrapper.is_none()
    }

    pub fn unwraps(&self) -> bool {
        self.chain.starts_with(BORROW)
    }

    /// The expression for a value that must stay where it is.
    pub fn of_borrowed(&self, value: &str) -> String {
        let gives_reference =
            self.unwraps() && (self.chain.ends_with("unwrap()") || self.chain.ends_with("unwrap_err()"));
        let is_one_step = self.chain.matches(".unwrap").count() == 1;
        self.written(if gives_reference && is_one_step { "*" } else { "" }, value, &self.chain)
    }

    /// The expression for a value that is not needed afterwards.
    pub fn of_owned(&self, value: &str) -> String {
        self.written("", value, self.chain.strip_prefix(BORROW).unwrap_or(&self.chain))
    }

    /// The call by which `assert_cmd` checks that this part of a program's output has the `Debug` text `value`.
    pub fn as_check_of_command(&self, value: &str) -> Option<String> {
        match self.chain.strip_prefix(".get_output()")? {
            ".status.code()" => Some(format!(".code{}", value.strip_prefix("Some")?)),
            stream => Some(format!("{stream}({value})")),
        }
    }

    fn written(&self, prefix: &str, value: &str, chain: &str) -> String {
        let code = if chain.is_empty() { value.to_owned() } else { format!("{prefix}{}{chain}", receiver(value)) };
        self.wrapper.map_or(code.clone(), |wrapper| format!("{wrapper}(&{code})"))
    }

    fn then(&self, more: &str) -> Self {
        Self { chain: self.chain.clone() + more, wrapper: None }
    }
}

/// The API of the crate that defines a type, with the type's path in that crate.
pub fn api_of<'a>(apis: &'a Apis, ty: &Type) -> Option<(&'a Api, Vec<String>)> {
    let (crate_name, path) = ty.path.split_once("::")?;
    let (_, api) = apis.iter().find(|(target, _)| target.name == crate_name)?;
    Some((api, path.split("::").map(str::to_owned).collect()))
}

/// The ways to look into a value that was seen whole.
pub fn looks_into(sight: &Sight, apis: &Apis) -> Vec<Look> {
    let mut types = Types::new("");
    let ty = types.read(&sight.type_name);
    let ty = &types[behind_pointers(&types, ty)];
    let is_variant = |name: &str| sight.text().is_none_or(|text| text.starts_with(name));
    let unwrappings = match (ty.std, sight.has_debug()) {
        (Some(StdType::Option), _) => vec![("Some", ".unwrap()")],
        (Some(StdType::Result), true) => vec![("Ok", ".unwrap()"), ("Err", ".unwrap_err()")],
        (Some(StdType::Result), false) => vec![("Ok", ".ok().unwrap()"), ("Err", ".err().unwrap()")],
        _ => return Looker { types: &types, apis }.looks(ty, &Look::default()),
    };
    let mut looks = Vec::new();
    for (&inner, (variant, unwrap)) in ty.arguments.iter().zip(unwrappings) {
        // A varied literal may well turn a value into an error.
        if is_variant(variant) || variant == "Err" {
            let look = Look::default().then(BORROW).then(unwrap);
            looks.extend(Looker { types: &types, apis }.looks(&types[behind_pointers(&types, inner)], &look));
            looks.push(look);
        }
    }
    looks
}

/// The type on which a method of a value would be found.
fn behind_pointers(types: &Types, ty: TypeId) -> TypeId {
    match (types[ty].std, &types[ty].arguments[..]) {
        (Some(StdType::Ref | StdType::RefMut | StdType::Box | StdType::Rc | StdType::Arc), &[inner]) => {
            behind_pointers(types, inner)
        }
        _ => ty,
    }
}

struct Looker<'a> {
    types: &'a Types,
    apis: &'a Apis<'a>,
}

impl Looker<'_> {
    fn looks(&self, ty: &Type, look: &Look) -> Vec<Look> {
        let then_each = |endings: &[&str]| endings.iter().map(|ending| look.then(ending)).collect();
        let of_output = |output: Look| {
            let as_text = |field| Look { wrapper: Some(LOSSY_TEXT), ..output.then(field) };
            vec![output.then(".status.code()"), as_text(".stdout"), as_text(".stderr")]
        };
        if let Some((api, _)) = api_of(self.apis, ty) {
            return getters(api, &ty.name).iter().map(|getter| look.then(getter)).collect();
        }
        match (ty.std, ty.path.as_str()) {
            (Some(StdType::Vec | StdType::Slice | StdType::VecDeque), _)
                if self.types[ty.arguments[0]].std.is_none() =>
            {
                let first = self.looks(&self.types[ty.arguments[0]], &look.then("[0]"));
                [vec![look.then(".len()")], first].concat()
            }
            (Some(StdType::RefCell), _) => then_each(&[".borrow().clone()"]),
            (Some(StdType::Mutex), _) => then_each(&[".lock().unwrap().clone()"]),
            (Some(StdType::Cell), _) => then_each(&[".get()"]),
            (Some(StdType::Cursor), _) => then_each(&[".position()", ".get_ref()"]),
            (_, "std::process::Output") => of_output(look.clone()),
            (_, "assert_cmd::assert::Assert") => of_output(look.then(".get_output()")),
            (_, "std::io::error::Error") => then_each(&[".kind()"]),
            (None, path) if path.contains("Error") || path.contains("::Report") => then_each(&[".to_string()"]),
            _ => Vec::new(),
        }
    }
}

/// The public fields of one of the crate's types, and its methods that take only `&self`, each as the text after a value.
fn getters(api: &Api, owner: &str) -> Vec<String> {
    let is_ordered = !unspecified::is_unordered(api, owner);
    let getter = |operation: &Operation| {
        let name = &operation.name;
        match (&operation.form, operation.from_trait.as_deref()) {
            (Form::Field, None) => Some(format!(".{name}")),
            (Form::Template(text), Some("Display")) => {
                (is_ordered && text.contains("to_string")).then(|| ".to_string()".into())
            }
            (Form::Method { via: None }, None | Some("Iterator" | "ExactSizeIterator")) => {
                let result = operation.getter_result.as_deref()?;
                if words(result).any(|word| word.contains("Iter") || ["Keys", "Values"].contains(&word)) {
                    return is_ordered.then(|| format!(".{name}().collect::<Vec<_>>()"));
                }
                let unwrap = if words(result).take(2).any(|word| word == "Result") { ".unwrap()" } else { "" };
                let value = result.rsplit_once(", ").filter(|_| !unwrap.is_empty()).map_or(result, |(value, _)| value);
                words(value).all(|word| can_be_written(api, word)).then(|| format!(".{name}(){unwrap}"))
            }
            _ => None,
        }
    };
    let is_offered = |operation: &&Operation| {
        operation.owner.as_deref() == Some(owner)
            && operation.access == Access::Public
            && !operation.is_deprecated
            && !unspecified::has_unspecified_result(&operation.name)
    };
    let mut getters: Vec<String> = api.operations.iter().filter(is_offered).filter_map(getter).collect();
    getters.dedup();
    getters.truncate(MOST_GETTERS);
    getters
}

/// Whether a value of the type of this name may have a literal. Of the crate's own types, only enums with plain variants do.
fn can_be_written(api: &Api, name: &str) -> bool {
    let mut of_type = api.operations.iter().filter(|operation| operation.owner.as_deref() == Some(name)).peekable();
    let is_plain_variant =
        |operation: &Operation| matches!(operation.form, Form::Build { variant: Some(_), fields: Fields::Unit, .. });
    name != "Self" && (of_type.peek().is_none() || of_type.any(is_plain_variant))
}
