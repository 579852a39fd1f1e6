//! What the attributes before an item, a statement or a field mean to us.

use syn::punctuated::Punctuated;
use syn::{Meta, Token};

use super::{Code, Kind, Span};

/// Attributes whose last path segment marks a function as a test. So does any that ends in `_test`.
const TEST_ATTRIBUTES: [&str; 10] =
    ["test", "bench", "property", "proptest", "quickcheck", "rstest", "gtest", "test_case", "test_matrix", "proof"];

#[derive(Debug, Default)]
pub struct Attributes {
    /// The first token after the attributes.
    pub end: usize,
    /// Each `#[cfg(…)]`.
    pub cfgs: Vec<Span>,
    pub test_only: bool,
    pub is_test: bool,
    /// `#[mutants::skip]`, also inside `cfg_attr`.
    pub skip: bool,
    /// The patterns of `#[mutants::exclude_re]`, also inside `cfg_attr`.
    pub excluded: Vec<String>,
    /// From `#[path]`, also inside `cfg_attr`.
    pub paths: Vec<String>,
    /// Whether one of the paths holds whatever the configuration.
    pub fixed_path: bool,
}

impl Attributes {
    /// The outer attributes and doc comments that start at a token.
    pub fn outer(code: &Code, start: usize) -> Self {
        Self::read(code, start, false)
    }

    /// The `#![…]` attributes and `//!` comments that start at a token.
    pub fn inner(code: &Code, start: usize) -> Self {
        Self::read(code, start, true)
    }

    fn read(code: &Code, start: usize, inner: bool) -> Self {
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

/// For the attribute whose path starts at a token.
fn marks_test(code: &Code, mut last: usize) -> bool {
    while code.word(last + 1) == ":" {
        last += 3;
    }
    TEST_ATTRIBUTES.contains(&code.word(last)) || code.word(last).ends_with("_test")
}

/// For the attributes of a `cfg_attr`, whose predicate starts at a token.
fn marks_test_if(code: &Code, predicate: usize) -> bool {
    let next = |&at: &usize| Some(code.next_of(at, &[","])).filter(|&it| code.word(it) == ",").map(|comma| comma + 1);
    std::iter::successors(next(&predicate), next).any(|name| marks_test(code, name))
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
