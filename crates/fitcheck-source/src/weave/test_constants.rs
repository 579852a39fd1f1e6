//! Turns the constants that a test or a doctest declares into functions, so that they are evaluated at run time.
//!
//! A test with `const A: u8 = parse("1");` would otherwise force `parse` to stay a `const fn`, and each mutant in
//! `parse` would need a build of its own.
//!
//! If a mutant makes such a constant panic, the real edit would not compile. To find those mutants, a test's
//! constants can also be evaluated by themselves, before `main`. A doctest needs no such check, because a doctest
//! that does not compile fails just as one that panics does.

use super::edits::{Edit, Layer};
use super::fixed_places::fixed_places;
use super::glue::Probe;
use crate::sources::FileId;
use crate::syntax::doctests::Doctest;
use crate::syntax::{Attributes, Code, Span, words};

/// A doctest with one of these words may not run from its top to its bottom, so it may never reach a constant.
const JUMPS: [&str; 3] = ["fn", "return", "exit"];

/// The macros that are known to only evaluate their arguments. Any other macro may quote them.
const EVALUATING_MACROS: [&str; 7] = ["assert", "assert_eq", "assert_ne", "format", "matches", "println", "vec"];

/// The constants of one test. They are turned into functions all together, or not at all.
#[derive(Clone)]
pub struct TestConstants {
    pub file: FileId,
    /// The test's body, or the doctest's lines.
    pub span: Span,
    pub is_doctest: bool,
    /// The span of each constant, from its `const` to its `;`.
    pub items: Vec<Span>,
    /// The edits that turn the constants into functions, and their uses into calls.
    replacements: Vec<(Span, String)>,
    /// A call of each of those functions.
    calls: Vec<String>,
}

/// The indexes of three tokens of `const NAME: Type = value;`.
#[derive(Clone, Copy)]
struct Declaration {
    keyword: usize,
    equals: usize,
    semicolon: usize,
}

impl TestConstants {
    /// The tests and doctests of one file whose constants can be turned into functions.
    pub fn find(file: FileId, code: &Code, doctests: &[Doctest]) -> Vec<Self> {
        let empty = |span, is_doctest| Self {
            file,
            span,
            is_doctest,
            items: Vec::new(),
            replacements: Vec::new(),
            calls: Vec::new(),
        };
        let in_tests = test_bodies(code).into_iter().filter_map(|body| empty(body, false).filled(code));
        let in_doctests = doctests.iter().filter_map(|doctest| {
            let example = convertible_code(doctest)?;
            Some(empty(example.whole(), true).filled(&example)?.moved(doctest.span.start))
        });
        in_tests.chain(in_doctests).collect()
    }

    /// Adds the constants that the test declares. Returns `None` if it has none, or if any must stay `const`.
    fn filled(mut self, code: &Code) -> Option<Self> {
        let declarations = declarations(code, self.span);
        if declarations.is_empty() {
            return None;
        }
        let mut fixed = fixed_places(code, |at| declarations.iter().any(|declaration| declaration.keyword == at));
        let may_quote = |&at: &usize| code.opens_macro(at) && !EVALUATING_MACROS.contains(&code.word_before(at, 2));
        fixed.extend(code.indexes(self.span).filter(may_quote).map(|open| code.group_span(open)));

        for declaration @ Declaration { keyword, equals, semicolon } in declarations {
            let name = code.word(keyword + 1);
            let is_use = |&(at, word): &(usize, &str)| {
                word == name && name != "_" && at != keyword + 1 && code.qualifier(at).is_none()
            };
            let uses: Vec<Span> = code.idents(self.span).filter(is_use).map(|(at, _)| code.span(at)).collect();
            // Only the compiler's evaluation can give a borrowed value the lifetime `'static`, unless it is a constant.
            let borrows = (equals..semicolon).any(|at| code.word(at) == "&" && !starts_constant_path(code, at + 1));
            let is_in_format_string = code.text()[self.span].contains(&format!("{{{name}"));
            let is_fixed = uses.iter().any(|&used| fixed.iter().any(|place| place.contains(used)));
            if borrows || is_in_format_string || is_fixed {
                return None;
            }
            self.convert(code, declaration, &uses);
        }
        Some(self)
    }

    /// Turns `const A: T = value;` into `fn __constant0() -> T { value }`, and each use of `A` into a call.
    fn convert(&mut self, code: &Code, Declaration { keyword, equals, semicolon }: Declaration, uses: &[Span]) {
        let call = format!("__constant{keyword}()");
        // A doctest evaluates the constant where it stands, because the compiler would evaluate it even if unused.
        let close = if self.is_doctest { format!("}}let _={call};") } else { "}".to_owned() };
        let head = [(keyword, "fn"), (keyword + 1, &call), (keyword + 2, "->"), (equals, "{"), (semicolon, &close)];
        // A constant's type may leave out `'static`, but a function's result may not.
        let references = (keyword..equals).filter(|&at| code.word(at) == "&" && code.word(at + 1) != "'");
        for (at, text) in head.into_iter().chain(references.map(|at| (at, "&'static "))) {
            self.replacements.push((code.span(at), text.to_owned()));
        }
        self.replacements.extend(uses.iter().map(|&used| (used, call.clone())));
        self.items.push(code.span(keyword).to(code.span(semicolon)));
        self.calls.push(call);
    }

    /// Moves all spans by a number of bytes, from a doctest's own text to the file's.
    fn moved(mut self, by: usize) -> Self {
        let replaced = self.replacements.iter_mut().map(|(span, _)| span);
        for span in self.items.iter_mut().chain(replaced).chain([&mut self.span]) {
            *span = Span::new(span.start + by, span.end + by);
        }
        self
    }

    /// The names of the constants. `text` is the text of their file.
    pub fn names<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.items.iter().filter_map(|&item| words(&text[item]).nth(1)).filter(|&name| name != "_")
    }

    /// Whether one of [`Self::edits`] replaces exactly this span.
    pub fn replaces(&self, span: Span) -> bool {
        self.replacements.iter().any(|(replaced, _)| *replaced == span)
    }

    /// The edits that turn the constants into functions. In a test, they also let the probe call those before `main`.
    pub fn edits(&self) -> Vec<Edit> {
        let mut edits: Vec<Edit> = self.replacements.iter().map(|(span, text)| Edit::replace(*span, text)).collect();
        if !self.is_doctest {
            let evaluation = Probe::OUTSIDE_MACROS.evaluation(true, &self.calls);
            edits.push(Edit::insert(self.items[0].start, Layer::Copies, evaluation));
        }
        edits
    }
}

/// The constants that stand directly in `body`, outside any inner block, and have no attribute.
fn declarations(code: &Code, body: Span) -> Vec<Declaration> {
    let tokens = code.indexes(body);
    let outermost =
        std::iter::successors(Some(tokens.start), |&at| Some(code.skip(at))).take_while(|at| tokens.contains(at));
    let starts_constant = |&at: &usize| {
        code.word(at) == "const" && code.word(at + 2) == ":" && matches!(code.word_before(at, 1), "" | ";" | "{" | "}")
    };
    let declaration = |keyword| {
        let equals = code.next_of(keyword, &["=", ";"]);
        let semicolon = code.statement_end(keyword);
        (equals < semicolon && code.word(semicolon) == ";").then_some(Declaration { keyword, equals, semicolon })
    };
    outermost.filter(starts_constant).filter_map(declaration).collect()
}

/// Whether the tokens from `at` on are the path of a constant, such as `limits::MAX`.
fn starts_constant_path(code: &Code, mut at: usize) -> bool {
    while (code.word(at + 1), code.word(at + 2)) == (":", ":") {
        at += 3;
    }
    let name = code.word(at);
    name.starts_with(char::is_uppercase)
        && !name.contains(char::is_lowercase)
        && !matches!(code.word(at + 1), "(" | "{")
}

/// The bodies of a file's test functions, except those inside macros, whose tokens may mean anything.
fn test_bodies(code: &Code) -> Vec<Span> {
    let mut bodies = Vec::new();
    let mut at = 0;
    while at < code.tokens().len() {
        if let Some(open) = test_body_after(code, at) {
            // A `should_panic` test may expect the text of an assertion, which the rewriting would change.
            if !code.mentions(code.span(at).to(code.span(open)), "should_panic") {
                bodies.push(Span::new(code.span(open).end, code.span(code.skip(open) - 1).start));
            }
            at = code.skip(open);
        } else if code.opens_macro(at) {
            at = code.skip(at);
        } else {
            at += 1;
        }
    }
    bodies
}

/// The brace that opens the body of a test, if the test's attributes start at the token `at`.
fn test_body_after(code: &Code, at: usize) -> Option<usize> {
    if code.word(at) != "#" {
        return None;
    }
    let attributes = Some(Attributes::outer(code, at)).filter(|attributes| attributes.is_test)?;
    Some(code.next_of(attributes.end, &["{", ";"])).filter(|&open| code.word(open) == "{")
}

/// The code of a doctest that has constants, can be edited, and is sure to run from its top to its bottom.
///
/// Spaces stand in for the fences and the comments' marks, so each token keeps its offset from the doctest's start.
fn convertible_code(doctest: &Doctest) -> Option<Code> {
    let has_constant = doctest.lines.iter().any(|line| line.text.contains("const "));
    if !has_constant || !doctest.simply_runs || !doctest.is_in_line_comments {
        return None;
    }
    let mut text = String::new();
    for line in &doctest.lines {
        text += &" ".repeat(line.span.start - doctest.span.start - text.len());
        text += &line.text;
        text.push('\n');
    }
    Code::new(text).ok().filter(|code| !JUMPS.iter().any(|word| code.mentions(code.whole(), word)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weave::edits::render;

    fn converted(text: &str) -> String {
        let code = Code::new(text.to_owned()).unwrap();
        let found = TestConstants::find(FileId(0), &code, &crate::syntax::doctests::in_rust(&code));
        render(text, &found.iter().flat_map(TestConstants::edits).collect::<Vec<_>>()).text
    }

    #[test]
    fn a_tests_constants_become_functions() {
        assert_eq!(
            converted("#[test] fn t() { const A: &str = f(m::A); const _: () = g(A); A.h(); } const B: u8 = A;"),
            "#[test] fn t() { crate::__fitcheck::evaluate!{true,__constant9(),__constant23()}fn __constant9()-> &'static str { f(m::A)} \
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
