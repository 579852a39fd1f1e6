//! Has a test's or a doctest's own constants evaluated at run time, so that the `const fn`s which they call can be switched.
//!
//! Each becomes a function. A mutant that makes one panic would not have compiled, so a test's constants
//! can also be evaluated by themselves, before `main`. A doctest that does not compile simply fails.

use super::edits::{Edit, Layer};
use super::fixed_places::fixed_places;
use super::glue::Probe;
use crate::sources::FileId;
use crate::syntax::{Attributes, Code, Kind, Span, words};

/// A doctest with one of these may not run from its top to its bottom.
const LEAPS: [&str; 3] = ["fn", "return", "exit"];

/// Any other macro may quote its arguments.
const EVALUATING_MACROS: [&str; 7] = ["assert", "assert_eq", "assert_ne", "format", "matches", "println", "vec"];

/// Those of one test, which are converted all together or not at all.
#[derive(Clone)]
pub struct TestConstants {
    pub file: FileId,
    /// The test's body, or the doctest's lines.
    pub span: Span,
    pub is_doctest: bool,
    /// Each from its `const` to its `;`.
    pub items: Vec<Span>,
    replacements: Vec<(Span, String)>,
    functions: Vec<String>,
}

/// The tokens of `const NAME: Type = value;`.
#[derive(Clone, Copy)]
struct Item {
    keyword: usize,
    equals: usize,
    end: usize,
}

impl TestConstants {
    pub fn find(file: FileId, code: &Code) -> Vec<Self> {
        let in_tests = test_bodies(code).into_iter().filter_map(|body| Self::in_body(file, code, body, false));
        let in_doctests = doctests(code).into_iter().filter_map(|(start, text)| {
            let block = Code::new(text).ok().filter(|it| !LEAPS.iter().any(|word| it.mentions(it.whole(), word)))?;
            Some(Self::in_body(file, &block, block.whole(), true)?.moved(start))
        });
        in_tests.chain(in_doctests).collect()
    }

    fn in_body(file: FileId, code: &Code, span: Span, is_doctest: bool) -> Option<Self> {
        let items = Some(items(code, span)).filter(|items| !items.is_empty())?;
        let mut fixed = fixed_places(code, |at| items.iter().any(|item| item.keyword == at));
        let quoting = code
            .indexes(span)
            .filter(|&at| code.opens_macro(at) && !EVALUATING_MACROS.contains(&code.word_before(at, 2)));
        fixed.extend(quoting.map(|open| code.span(open).to(code.span(code.skip(open) - 1))));
        let (mut replacements, mut functions) = (Vec::new(), Vec::new());
        for &Item { keyword, equals, end } in &items {
            let (name, function) = (code.word(keyword + 1), format!("__constant{keyword}"));
            let is_use =
                |&(at, word): &(usize, &str)| word == name && at != keyword + 1 && code.qualifier(at).is_none();
            let uses: Vec<Span> =
                code.idents(span).filter(is_use).filter(|_| name != "_").map(|(at, _)| code.span(at)).collect();
            // Only the compiler can make a borrowed value live for ever.
            let borrows = (equals..end).any(|at| code.word(at) == "&");
            let is_formatted = code.text()[span].contains(&format!("{{{name}"));
            if borrows || is_formatted || uses.iter().any(|&used| fixed.iter().any(|place| place.contains(used))) {
                return None;
            }
            let close = if is_doctest { format!("}}let _={function}();") } else { "}".to_owned() };
            let call = format!("{function}()");
            let own = [(keyword, "fn"), (keyword + 1, &call), (keyword + 2, "->"), (equals, "{"), (end, &close)];
            let elided = (keyword..equals).filter(|&at| code.word(at) == "&" && code.word(at + 1) != "'");
            let own = own.into_iter().chain(elided.map(|at| (at, "&'static ")));
            replacements.extend(own.map(|(at, text)| (code.span(at), text.to_owned())));
            replacements.extend(uses.into_iter().map(|used| (used, call.clone())));
            functions.push(function);
        }
        let items = items.iter().map(|item| code.span(item.keyword).to(code.span(item.end))).collect();
        Some(Self { file, span, is_doctest, items, replacements, functions })
    }

    fn moved(mut self, by: usize) -> Self {
        let spans =
            self.items.iter_mut().chain(self.replacements.iter_mut().map(|(span, _)| span)).chain([&mut self.span]);
        spans.for_each(|span| *span = Span::new(span.start + by, span.end + by));
        self
    }

    /// `text` is the file's.
    pub fn names<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.items.iter().filter_map(|&item| words(&text[item]).nth(1)).filter(|&name| name != "_")
    }

    pub fn replaces(&self, span: Span) -> bool {
        self.replacements.iter().any(|(replaced, _)| *replaced == span)
    }

    pub fn edits(&self) -> impl Iterator<Item = Edit> {
        let evaluation = Probe::OUTSIDE_MACROS.evaluation(&self.functions);
        let evaluation = (!self.is_doctest).then(|| Edit::insert(self.items[0].start, Layer::Copies, evaluation));
        self.replacements.iter().map(|(span, text)| Edit::replace(*span, text)).chain(evaluation)
    }
}

/// Those that stand right in the body, with no attribute.
fn items(code: &Code, body: Span) -> Vec<Item> {
    let tokens = code.indexes(body);
    let outermost =
        std::iter::successors(Some(tokens.start), |&at| Some(code.skip(at))).take_while(|at| tokens.contains(at));
    let starts_item = |&at: &usize| {
        code.word(at) == "const" && code.word(at + 2) == ":" && matches!(code.word_before(at, 1), "" | ";" | "{" | "}")
    };
    let item = |keyword| Item { keyword, equals: code.next_of(keyword, &["=", ";"]), end: code.statement_end(keyword) };
    outermost
        .filter(starts_item)
        .map(item)
        .filter(|item| item.equals < item.end && code.word(item.end) == ";")
        .collect()
}

/// Not those in macros, whose tokens may mean anything.
fn test_bodies(code: &Code) -> Vec<Span> {
    let (mut bodies, mut at) = (Vec::new(), 0);
    while at < code.tokens().len() {
        let attributes = (code.word(at) == "#").then(|| Attributes::outer(code, at)).filter(|it| it.is_test);
        let open = attributes.map(|it| code.next_of(it.end, &["{", ";"]));
        at = match open.filter(|&open| code.word(open) == "{") {
            Some(open) => {
                // The text that it expects may be that of an assertion.
                let expects_panic = code.mentions(code.span(at).to(code.span(open)), "should_panic");
                let body = Span::new(code.span(open).end, code.span(code.skip(open) - 1).start);
                bodies.extend((!expects_panic).then_some(body));
                code.skip(open)
            }
            None if code.opens_macro(at) => code.skip(at),
            None => at + 1,
        };
    }
    bodies
}

/// Those that simply run and have a constant: where each starts, and its text with the comments' marks blanked.
fn doctests(code: &Code) -> Vec<(usize, String)> {
    let lines = code.tokens().iter().filter(|token| token.kind == Kind::DocComment).map(|token| token.span);
    let fence = |line: Span| code.text()[line][3..].trim().strip_prefix("```");
    let fences: Vec<Span> = lines.filter(|&line| fence(line).is_some()).collect();
    let blanked = |line: &str| {
        let rest = line.trim_start().get(3..).unwrap_or_default().trim_start();
        let rest = rest.strip_prefix('#').filter(|it| it.starts_with(char::is_whitespace)).unwrap_or(rest);
        " ".repeat(line.len() - rest.len()) + rest
    };
    let blocks = fences.chunks_exact(2).filter(|pair| matches!(fence(pair[0]), Some("" | "rust")));
    let blocks = blocks.map(|pair| Span::new(pair[0].end, pair[1].start)).filter(|&block| {
        let is_line_comment = |at: usize| code.kind(at) == Some(Kind::DocComment) && code.word(at).starts_with("//");
        let has_other_comment = code.text()[block]
            .lines()
            .map(str::trim)
            .any(|line| !line.is_empty() && !line.starts_with("///") && !line.starts_with("//!"));
        code.text()[block].contains("const ") && code.indexes(block).all(is_line_comment) && !has_other_comment
    });
    blocks.map(|block| (block.start, code.text()[block].split_inclusive('\n').map(blanked).collect())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weave::edits::render;

    fn converted(text: &str) -> String {
        let found = TestConstants::find(FileId(0), &Code::new(text.to_owned()).unwrap());
        render(text, &found.iter().flat_map(TestConstants::edits).collect::<Vec<_>>()).text
    }

    #[test]
    fn a_tests_constants_become_functions() {
        assert_eq!(
            converted("#[test] fn t() { const A: &str = f(m::A); const _: () = g(A); A.h(); } const B: u8 = A;"),
            "#[test] fn t() { crate::__fitcheck::evaluate!{__constant9 __constant23}fn __constant9()-> &'static str { f(m::A)} \
             fn __constant23()-> () { g(__constant9())} __constant9().h(); } const B: u8 = A;"
        );
    }

    #[test]
    fn a_doctests_constants_are_also_evaluated_where_they_stand() {
        assert_eq!(
            converted("/// ```\r\n/// # const A: u8 =\r\n///  f();\r\n///\r\n/// g(A);\r\n/// ```\r\nfn f() {}"),
            "/// ```\r\n/// # fn __constant0()-> u8 {\r\n///  f()}let _=__constant0();\r\n///\r\n/// g(__constant0());\r\n/// ```\r\nfn f() {}"
        );
    }

    #[test]
    fn a_constant_that_the_compiler_needs_or_that_may_not_run_stays() {
        for text in [
            "#[test] fn t() { const A: usize = f(); [0; A]; }",
            "#[test] fn t() { const A: u8 = f(); match 1 { A => (), _ => () } }",
            "#[test] fn t() { const A: u8 = f(); format!(\"{A}\"); }",
            "#[test] fn t() { const A: &[u8] = &[f()]; }",
            "#[test] fn t() { #[cfg(unix)] const A: u8 = f(); }",
            "#[test] fn t() { const A: u8 = f(); named!(A); }",
            "#[should_panic] #[test] fn t() { const A: u8 = f(); assert!(A == 1); }",
            "fn t() { const A: u8 = f(); }",
            "m! { #[test] fn t() { const A: u8 = f(); } }",
            "/// ```no_run\n/// const A: u8 = f();\n/// ```\nfn f() {}",
            "/// ```\n/// const A: u8 = f();\n/// fn main() {}\n/// ```\nfn f() {}",
            "/// ```\n/// ```\n/// const A: u8 = f();\n/// ```\n/// ```\nfn f() {}",
        ] {
            assert_eq!(converted(text), text);
        }
    }
}
