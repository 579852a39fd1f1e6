//! Says how a test would call the methods of the standard library's traits.

use super::Form;
use super::fill::STD;

/// The traits whose methods can be called without an import.
const PRELUDE: [&str; 12] = [
    "AsMut",
    "AsRef",
    "Clone",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "Extend",
    "Into",
    "IntoIterator",
    "Iterator",
    "Ord",
    "PartialOrd",
    "ToOwned",
];
const OPERATORS: [(&str, &str); 10] = [
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];
/// The options to try on a `Display` that reads its formatter's options.
pub const FORMAT_OPTIONS: [&str; 6] = [":>12", ":*^24", ":<40", ":8", ":.1", ":#"];

/// How a call of a standard trait's method is written, such as `a + b` for `Add::add`. Returns `None` if the trait is
/// not known.
pub fn form(of_trait: &str, method: &str) -> Option<Form> {
    let operator = |suffix: &str| OPERATORS.iter().find(|(name, _)| of_trait.strip_prefix(name) == Some(suffix));
    let template = match (of_trait, method) {
        _ if PRELUDE.contains(&of_trait) => return Some(Form::Method { via: None }),
        ("FromStr", _) => "{r0}.parse::<{T}>()",
        ("From", _) => "{T}::from({0})",
        ("TryFrom", _) => "{T}::try_from({0})",
        ("FromIterator", _) => "{r0}.into_iter().collect::<{T}>()",
        ("Default", _) => "{T}::default()",
        ("PartialEq", "eq") => "{r0} == {r1}",
        ("PartialEq", _) => "{r0} != {r1}",
        ("Neg", _) => "-{0}",
        ("Not", _) => "!{0}",
        ("Deref", _) => "&*{r0}",
        ("Index", _) => "&{r0}[{1}]",
        _ => {
            let plain = operator("").map(|(_, sign)| format!("{{0}} {sign} {{1}}"));
            return plain.or(operator("Assign").map(|(_, sign)| format!("{{r0}} {sign}= {{1}}"))).map(Form::Template);
        }
    };
    Some(Form::Template(template.to_owned()))
}

/// One way to exercise a trait whose method cannot simply be called, such as `Display`, or whose `impl` is derived.
pub struct TraitUse {
    pub method: &'static str,
    /// The number of parameters. Each is a reference to the type.
    pub parameters: usize,
    pub call: String,
    pub form: Form,
}

/// The ways to exercise a trait on `self_type`. A `Display` is tried without options, and with each of
/// `format_options`.
pub fn uses(of_trait: &str, self_type: &str, format_options: &[&str]) -> Vec<TraitUse> {
    let trait_use = |method, parameters, call: String, form: Option<Form>| {
        Some(TraitUse { method, parameters, call, form: form.or_else(|| self::form(of_trait, method))? })
    };
    let formatted = |options: &str| {
        let template = if options.is_empty() {
            "{r0}.to_string()".to_owned()
        } else {
            format!("$format!(\"{{{options}}}\", {{r0}})")
        };
        trait_use("fmt", 1, format!("{STD}::format!(\"{{{options}}}\", a0)"), Some(Form::Template(template)))
    };
    let uses = match of_trait {
        "Display" => [""].iter().chain(format_options).map(|options| formatted(options)).collect(),
        "Debug" => vec![formatted(":?")],
        "LowerHex" => vec![formatted(":x")],
        "UpperHex" => vec![formatted(":X")],
        "Binary" => vec![formatted(":b")],
        "Default" => {
            vec![trait_use("default", 0, format!("<{self_type} as {STD}::default::Default>::default()"), None)]
        }
        "Clone" => vec![trait_use("clone", 1, format!("{STD}::clone::Clone::clone(a0)"), None)],
        "PartialEq" => vec![trait_use("eq", 2, "a0 == a1".to_owned(), None)],
        "PartialOrd" => vec![trait_use("partial_cmp", 2, format!("{STD}::cmp::PartialOrd::partial_cmp(a0, a1)"), None)],
        "Ord" => vec![trait_use("cmp", 2, format!("{STD}::cmp::Ord::cmp(a0, a1)"), None)],
        // The use asks only whether two hashes are equal, because a hash itself may change with any release of Rust.
        "Hash" => {
            let code = "{ let state = $std::hash::RandomState::new(); $std::hash::BuildHasher::hash_one(&state, {0}) \
                        == $std::hash::BuildHasher::hash_one(&state, {1}) }";
            let call = code.replace("$std", STD).replace("{0}", "a0").replace("{1}", "a1");
            vec![trait_use("hash", 2, call, Some(Form::Template(code.to_owned())))]
        }
        _ => Vec::new(),
    };
    uses.into_iter().flatten().collect()
}
