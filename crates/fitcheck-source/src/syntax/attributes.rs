//! Reads the attributes before an item, a statement or a field, as far as they matter to mutation.

use syn::punctuated::Punctuated;
use syn::{Meta, Token};

use super::{Code, Kind, Span};

/// The attributes that mark a function as a test, by the last segment of their path. An attribute whose name ends in
/// `_test` does so too.
const TEST_ATTRIBUTES: [&str; 10] =
    ["test", "bench", "property", "proptest", "quickcheck", "rstest", "gtest", "test_case", "test_matrix", "proof"];

/// What a run of attributes says about the code that follows it.
#[derive(Debug, Default)]
pub struct Attributes {
    /// The index of the first token after the attributes.
    pub end: usize,
    /// The span of each `#[cfg(…)]`.
    pub cfgs: Vec<Span>,
    /// The code is a test, or is compiled only for tests.
    pub test_only: bool,
    /// The code is a function with an attribute such as `#[test]`.
    pub is_test: bool,
    /// The code has `#[mutants::skip]`, perhaps inside a `cfg_attr`.
    pub skip: bool,
    /// The pattern of each `#[mutants::exclude_re]`, including those inside a `cfg_attr`.
    pub excluded: Vec<String>,
    /// The value of each `#[path]`, including those inside a `cfg_attr`.
    pub paths: Vec<String>,
    /// Some `#[path]` stands outside any `cfg_attr`, and so holds in every build.
    pub fixed_path: bool,
}

/// Whether an attribute belongs to the code after it, or to the item around it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Outer,
    Inner,
}

impl Attributes {
    /// Reads the outer attributes and the `///` comments that start at the token `start`.
    pub fn outer(code: &Code, start: usize) -> Self {
        Self::read(code, start, Style::Outer)
    }

    /// Reads the `#![…]` attributes and the `//!` comments that start at the token `start`.
    pub fn inner(code: &Code, start: usize) -> Self {
        Self::read(code, start, Style::Inner)
    }

    fn read(code: &Code, start: usize, style: Style) -> Self {
        let inner = style == Style::Inner;
        let mut attributes = Self { end: start, ..Self::default() };
        loop {
            let at = attributes.end;
            let open = at + 1 + usize::from(inner);
            if code.kind(at) == Some(Kind::DocComment) && code.word(at)[2..].starts_with('!') == inner {
                attributes.end += 1;
            } else if code.word(at) == "#" && code.word(open) == "[" {
                attributes.end = code.skip(open);
                attributes.note(code, code.span(at).to(code.span(attributes.end - 1)), open + 1);
            } else {
                return attributes;
            }
        }
    }

    /// Takes in one attribute. `name` is the first token inside its brackets.
    fn note(&mut self, code: &Code, span: Span, name: usize) {
        self.is_test |= marks_test(code, name);
        self.test_only |= self.is_test || code.word(name) == "cfg_attr" && marks_test_if(code, name + 2);
        self.fixed_path |= code.word(name) == "path";
        if code.word(name) == "cfg" {
            self.cfgs.push(span);
            let inside = Span::new(code.span(name).start, span.end - 1);
            self.test_only |= syn::parse_str(&code.text()[inside]).is_ok_and(|cfg| needs_test(&cfg));
        }
        for (at, word) in code.idents(span) {
            self.skip |= word == "skip" && code.qualifier(at) == Some("mutants");
            if word == "exclude_re" && code.qualifier(at) == Some("mutants") {
                self.excluded.extend(syn::parse_str(code.word(at + 2)).map(|pattern: syn::LitStr| pattern.value()));
            }
            if word == "path" && code.word(at + 1) == "=" && matches!(code.word(name), "path" | "cfg_attr") {
                self.paths.extend(syn::parse_str(code.word(at + 2)).map(|path: syn::LitStr| path.value()));
            }
        }
    }
}

/// Whether the attribute whose path starts at the token `path` marks a test.
pub fn marks_test(code: &Code, path: usize) -> bool {
    let mut last = path;
    while code.word(last + 1) == ":" {
        last += 3;
    }
    TEST_ATTRIBUTES.contains(&code.word(last)) || code.word(last).ends_with("_test")
}

/// Whether a `cfg_attr` holds an attribute that marks a test. Its predicate starts at the token `predicate`.
fn marks_test_if(code: &Code, predicate: usize) -> bool {
    let after_comma = |&at: &usize| {
        let end = code.next_of(at, &[","]);
        (code.word(end) == ",").then_some(end + 1)
    };
    std::iter::successors(after_comma(&predicate), after_comma).any(|path| marks_test(code, path))
}

/// Whether a `cfg` predicate can hold only in a test build.
fn needs_test(predicate: &Meta) -> bool {
    let Meta::List(list) = predicate else {
        return predicate.path().is_ident("test") || predicate.path().is_ident("doctest");
    };
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap_or_default();
    if list.path.is_ident("any") {
        !parts.is_empty() && parts.iter().all(needs_test)
    } else {
        !list.path.is_ident("not") && parts.iter().any(needs_test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Attributes {
        Attributes::outer(&Code::new(text.to_owned()).unwrap(), 0)
    }

    #[test]
    fn test_code_is_recognised() {
        for text in [
            "#[test]",
            "/// a\n#[tokio::test(a)]",
            "#[cfg(test)]",
            "#[cfg(all(unix, any(test, doctest)))]",
            "#[cfg_attr(not(miri), test)]",
            "#[cfg_attr(all(a, b), inline, tokio::test)]",
            "#[test_matrix([1])]",
        ] {
            assert!(read(text).test_only, "{text}");
        }
        for text in [
            "#[cfg(not(test))]",
            "#[cfg(any(test, unix))]",
            "#[cfg(feature = \"test\")]",
            "#[cfg_attr(test, inline)]",
            "#[cfg_attr(test, derive(test::A))]",
            "#[test_runner(run)]",
        ] {
            assert!(!read(text).test_only, "{text}");
        }
    }

    #[test]
    fn skips_and_paths_are_found_inside_cfg_attr() {
        let attributes = read("#[cfg_attr(test, mutants::skip)] #[cfg_attr(unix, path = \"a.rs\")] mod b;");
        assert!(attributes.skip && !attributes.fixed_path);
        assert_eq!(attributes.paths, ["a.rs"]);
    }
}
