//! Turns the constants that test code declares into functions, so that they are evaluated at run time. The `const fn`s
//! of test code become ordinary functions too.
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
use crate::sources::{FileId, Role};
use crate::syntax::doctests::Doctest;
use crate::syntax::{Attributes, Code, Span, words};

/// The code after one of these words may never run.
const JUMPS: [&str; 2] = ["return", "exit"];

/// The macros that are known to only evaluate their arguments. Any other macro may quote them.
const EVALUATING_MACROS: [&str; 7] = ["assert", "assert_eq", "assert_ne", "format", "matches", "println", "vec"];

/// The constants and `const fn`s of one test, one doctest or one module of tests, as far as they can become ordinary
/// functions. The plan converts all of them or none.
#[derive(Clone)]
pub struct TestConstants {
    pub file: FileId,
    /// The body of the test or the module, or the doctest's lines.
    pub span: Span,
    pub is_doctest: bool,
    is_test_body: bool,
    /// The span of each item, from its `const` to its end.
    pub items: Vec<Span>,
    /// The edits that turn the items into functions, and the uses of constants into calls.
    replacements: Vec<(Span, String)>,
    /// A call of each function that stands for a constant.
    calls: Vec<String>,
    /// Where the first of those constants starts, in a test.
    first_constant: Option<usize>,
}

/// A constant or a `const fn`, by the indexes of its tokens.
#[derive(Clone, Copy)]
struct Declaration {
    keyword: usize,
    name: usize,
    /// The `=` of a constant. A `const fn` has none.
    equals: Option<usize>,
    last: usize,
}

impl TestConstants {
    /// The tests, modules of tests and doctests of one file that have items which can become ordinary functions.
    pub fn find(file: FileId, code: &Code, role: Role, doctests: &[Doctest]) -> Vec<Self> {
        let empty = |span, is_doctest| Self {
            file,
            span,
            is_doctest,
            is_test_body: false,
            items: Vec::new(),
            replacements: Vec::new(),
            calls: Vec::new(),
            first_constant: None,
        };
        let TestCode { tests, modules } = test_code(code, role);
        let in_tests = tests.into_iter().map(|body| Self { is_test_body: true, ..empty(body, false) }.filled(code));
        let in_modules = modules.into_iter().map(|body| empty(body, false).filled(code));
        let in_doctests = doctests.iter().filter_map(|doctest| {
            let example = convertible_code(doctest)?;
            Some(empty(example.whole(), true).filled(&example).moved(doctest.span.start))
        });
        in_tests.chain(in_modules).chain(in_doctests).filter(|found| !found.items.is_empty()).collect()
    }

    /// Adds the items that can be converted.
    fn filled(mut self, code: &Code) -> Self {
        let mut candidates = declarations(code, self.span);
        let main = main_body(code, self.span).filter(|_| self.is_doctest);
        if let Some(open) = main {
            // A `cfg` may remove this `main`, and the evaluations with it.
            if code.mentions(self.span, "cfg") {
                return self;
            }
            candidates.extend(declarations(code, inside(code, open)));
        } else if self.is_doctest {
            let first_jump = code.idents(self.span).find(|(_, word)| JUMPS.contains(word));
            candidates.retain(|item| item.equals.is_none() || first_jump.is_none_or(|(jump, _)| item.last < jump));
        }
        candidates.retain(|&item| self.is_convertible(code, item));

        // An item that stays `const` is a fixed place, so the items that it uses must stay too.
        while !candidates.is_empty() {
            let fixed = self.fixed_places(code, &candidates);
            let count = candidates.len();
            let is_fixed = |used: usize| fixed.iter().any(|place| place.contains(code.span(used)));
            candidates.retain(|&item| !self.uses(code, item).any(is_fixed));
            if candidates.len() == count {
                break;
            }
        }

        for item in candidates {
            self.convert(code, item, self.is_doctest && main.is_none());
        }
        if let Some(open) = main {
            let evaluations: String = self.calls.iter().map(|call| format!("let _={call};")).collect();
            self.replacements.push((code.span(open), format!("{{{evaluations}")));
        }
        self
    }

    /// Whether an item's own text and the spelling of its uses allow the conversion.
    fn is_convertible(&self, code: &Code, item: Declaration) -> bool {
        let Some(equals) = item.equals else { return true };
        let name = code.word(item.name);
        // Only the compiler's evaluation can give a borrowed value the lifetime `'static`, unless it is a constant.
        let borrows = (equals..item.last).any(|at| code.word(at) == "&" && !starts_constant_path(code, at + 1));
        let is_in_format_string = code.text()[self.span].contains(&format!("{{{name}"));
        // No path leads to an item in a test's body.
        let has_path = !self.is_test_body;
        let is_own_path = |at: usize| has_path && matches!(code.qualifier(at), Some("self" | "super" | "crate"));
        let is_other_spelling = |(at, word): (usize, &str)| match word {
            // An import or a second declaration may give the name another meaning in some block.
            "use" => code.mentions(code.span(at).to(code.span(code.statement_end(at))), name),
            _ if word != name || at == item.name => false,
            _ => code.word_before(at, 1) == "const" || is_own_path(at),
        };
        !borrows && (name == "_" || !is_in_format_string && !code.idents(self.span).any(is_other_spelling))
    }

    /// The places where no call can stand, if the `converted` items become functions.
    fn fixed_places(&self, code: &Code, converted: &[Declaration]) -> Vec<Span> {
        let mut fixed = fixed_places(code, |at| converted.iter().any(|item| item.keyword == at));
        let may_quote = |&at: &usize| code.opens_macro(at) && !EVALUATING_MACROS.contains(&code.word_before(at, 2));
        fixed.extend(code.indexes(self.span).filter(may_quote).map(|open| code.group_span(open)));
        fixed
    }

    /// The tokens that use an item.
    fn uses<'c>(&self, code: &'c Code, item: Declaration) -> impl Iterator<Item = usize> + use<'c> {
        let name = code.word(item.name);
        let is_use = move |&at: &usize| code.word(at) == name && at != item.name && code.qualifier(at).is_none();
        code.indexes(self.span).filter(move |_| name != "_").filter(is_use)
    }

    /// Turns `const A: T = value;` into `fn __constant0() -> T { value }`, and each use of `A` into a call. A `const fn`
    /// only loses its `const`.
    ///
    /// With `evaluates_in_place`, a call follows the function, because the compiler evaluates even an unused constant.
    fn convert(&mut self, code: &Code, item: Declaration, evaluates_in_place: bool) {
        let Declaration { keyword, name, equals, last } = item;
        self.items.push(code.span(keyword).to(code.span(last)));
        let Some(equals) = equals else {
            self.replacements.push((code.span(keyword), String::new()));
            return;
        };
        let call = format!("__constant{keyword}()");
        let close = if evaluates_in_place { format!("}}let _={call};") } else { "}".to_owned() };
        let head = [(keyword, "fn"), (name, &call), (name + 1, "->"), (equals, "{"), (last, &close)];
        // A constant's type may leave out `'static`, but a function's result may not.
        let references = (keyword..equals).filter(|&at| code.word(at) == "&" && code.word(at + 1) != "'");
        for (at, text) in head.into_iter().chain(references.map(|at| (at, "&'static "))) {
            self.replacements.push((code.span(at), text.to_owned()));
        }
        let uses = self.uses(code, item);
        self.replacements.extend(uses.map(|used| (code.span(used), call.clone())));
        self.calls.push(call);
        self.first_constant.get_or_insert(code.span(keyword).start);
    }

    /// Moves all spans by a number of bytes, from a doctest's own text to the file's.
    fn moved(mut self, by: usize) -> Self {
        let replaced = self.replacements.iter_mut().map(|(span, _)| span);
        for span in self.items.iter_mut().chain(replaced).chain([&mut self.span]) {
            *span = span.moved(by);
        }
        self
    }

    /// The names of the constants. `text` is the text of their file.
    pub fn names<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.items.iter().filter_map(|&item| words(&text[item]).nth(1)).filter(|&name| name != "_" && name != "fn")
    }

    /// Whether one of [`Self::edits`] replaces exactly this span.
    pub fn replaces(&self, span: Span) -> bool {
        self.replacements.iter().any(|(replaced, _)| *replaced == span)
    }

    /// The edits that turn the constants into functions. In a test, they also let the probe call those before `main`.
    pub fn edits(&self) -> Vec<Edit> {
        let mut edits: Vec<Edit> = self.replacements.iter().map(|(span, text)| Edit::replace(*span, text)).collect();
        // A `const fn` may have attributes, which must not come to stand before the evaluation.
        if let Some(first_constant) = self.first_constant.filter(|_| !self.is_doctest) {
            let evaluation = Probe::OUTSIDE_MACROS.evaluation(true, &self.calls);
            edits.push(Edit::insert(first_constant, Layer::Copies, evaluation));
        }
        edits
    }
}

/// What stands between a bracket and its partner.
fn inside(code: &Code, open: usize) -> Span {
    Span::new(code.span(open).end, code.span(code.skip(open) - 1).start)
}

/// The private constants and `const fn`s that stand directly in `body`, outside any inner block. A constant must have
/// no attribute.
fn declarations(code: &Code, body: Span) -> Vec<Declaration> {
    let declaration = |keyword: usize| {
        let before = code.word_before(keyword, 1);
        let has_no_attribute = matches!(before, "" | ";" | "{" | "}");
        if code.word(keyword + 1) == "fn" && (has_no_attribute || before == "]") {
            let last = code.skip(code.next_of(keyword, &["{", ";"])) - 1;
            return Some(Declaration { keyword, name: keyword + 2, equals: None, last });
        }
        let equals = code.next_of(keyword, &["=", ";"]);
        let last = code.statement_end(keyword);
        let is_constant = has_no_attribute && code.word(keyword + 2) == ":" && equals < last && code.word(last) == ";";
        is_constant.then_some(Declaration { keyword, name: keyword + 1, equals: Some(equals), last })
    };
    code.outermost(body).filter(|&at| code.word(at) == "const").filter_map(declaration).collect()
}

/// The brace that opens the body of a `fn main` that stands directly in `body`.
fn main_body(code: &Code, body: Span) -> Option<usize> {
    let main = code.outermost(body).find(|&at| (code.word(at), code.word(at + 1)) == ("fn", "main"))?;
    Some(code.next_of(main, &["{", ";"])).filter(|&open| code.word(open) == "{")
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

/// The bodies of a file's test functions, and of its modules of tests. A file that holds nothing but test code is such a
/// module.
struct TestCode {
    tests: Vec<Span>,
    modules: Vec<Span>,
}

/// What stands inside a macro is left out, because its tokens may mean anything.
fn test_code(code: &Code, role: Role) -> TestCode {
    let mut tests = Vec::new();
    let mut modules = if role == Role::Support && is_file_of_tests(code) { vec![code.whole()] } else { Vec::new() };
    let mut at = 0;
    while at < code.tokens().len() {
        if let Some(open) = test_body_after(code, at) {
            // A `should_panic` test may expect the text of an assertion, which the rewriting would change.
            if !code.mentions(code.span(at).to(code.span(open)), "should_panic") {
                tests.push(inside(code, open));
            }
            at = code.skip(open);
        } else if code.opens_macro(at) {
            at = code.skip(at);
        } else {
            modules.extend(test_module_after(code, at).map(|open| inside(code, open)));
            at += 1;
        }
    }
    // A module in another file can use these constants too, and its uses would not be rewritten.
    let has_module_elsewhere =
        |body: Span| code.idents(body).any(|(at, word)| word == "mod" && code.word(at + 2) == ";");
    modules.retain(|&body| !has_module_elsewhere(body) && !code.mentions(body, "should_panic"));
    modules.dedup();
    TestCode { tests, modules }
}

/// Whether a file has tests, and nothing that another crate or a program other than a test could use.
fn is_file_of_tests(code: &Code) -> bool {
    let is_for_others = |at: usize| matches!(code.word(at), "pub" | "main");
    code.outermost(code.whole()).any(|at| test_body_after(code, at).is_some())
        && !code.outermost(code.whole()).any(is_for_others)
}

/// The brace that opens a module of tests, if an attribute that makes it one starts at the token `at`.
fn test_module_after(code: &Code, at: usize) -> Option<usize> {
    if code.word(at) != "#" {
        return None;
    }
    let Attributes { end, test_only, .. } = Attributes::outer(code, at);
    (test_only && code.word(end) == "mod" && code.word(end + 2) == "{").then_some(end + 2)
}

/// The brace that opens the body of a test, if the test's attributes start at the token `at`.
fn test_body_after(code: &Code, at: usize) -> Option<usize> {
    if code.word(at) != "#" {
        return None;
    }
    let attributes = Some(Attributes::outer(code, at)).filter(|attributes| attributes.is_test)?;
    Some(code.next_of(attributes.end, &["{", ";"])).filter(|&open| code.word(open) == "{")
}

/// The code of a doctest that has constants, can be edited, and is run.
fn convertible_code(doctest: &Doctest) -> Option<Code> {
    let has_constant = doctest.lines.iter().any(|line| line.text.contains("const "));
    if has_constant && doctest.simply_runs && doctest.is_in_line_comments { doctest.tokens() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weave::edits::render;

    fn converted(text: &str) -> String {
        let code = Code::new(text.to_owned()).unwrap();
        let found = TestConstants::find(FileId(0), &code, Role::Product, &crate::syntax::doctests::in_rust(&code));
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
    fn a_path_does_not_name_a_constant_in_a_tests_body() {
        let text = converted("#[test] fn t() { const A: u8 = f(); assert_eq!(A, crate::A); }");
        assert!(text.ends_with("assert_eq!(__constant9(), crate::A); }"), "{text}");
    }

    #[test]
    fn a_doctests_constants_are_also_evaluated_where_they_stand() {
        assert_eq!(
            converted("/// ```\r\n/// # const A: u8 =\r\n///  f();\r\n///\r\n/// g(A);\r\n/// ```\r\nfn f() {}"),
            "/// ```\r\n/// # fn __constant0()-> u8 {\r\n///  f()}let _=__constant0();\r\n///\r\n/// g(__constant0());\r\n/// ```\r\nfn f() {}"
        );
    }

    #[test]
    fn a_doctest_with_a_main_evaluates_its_constants_there() {
        assert_eq!(
            converted("/// ```\n/// const A: u8 = f();\n/// fn main() { const B: u8 = A; }\n/// ```\nfn f() {}"),
            "/// ```\n/// fn __constant0()-> u8 { f()}\n/// fn main() {let _=__constant0();let _=__constant14(); \
             fn __constant14()-> u8 { __constant0()} }\n/// ```\nfn f() {}"
        );
    }

    #[test]
    fn the_evaluation_takes_no_attribute_from_a_const_fn() {
        let text = converted("#[cfg(test)] mod m { #[test] const fn t() {} const A: u8 = f(); }");
        assert!(text.contains("#[test]  fn t() {} crate::__fitcheck::evaluate!"), "{text}");
    }

    #[test]
    fn a_constant_that_must_stay_keeps_only_what_it_uses() {
        assert_eq!(
            converted(
                "#[cfg(test)] mod m { const N: usize = 1; const fn g() -> u8 { f() } const A: &[u8] = &[0; N]; }"
            ),
            "#[cfg(test)] mod m { const N: usize = 1;  fn g() -> u8 { f() } const A: &[u8] = &[0; N]; }"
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
            "/// ```\n/// if g() { return; }\n/// const A: u8 = f();\n/// ```\nfn f() {}",
            "#[test] fn t() { const fn g() -> usize { f() } const A: usize = g(); [0; A]; }",
            "#[test] fn t() { const A: u8 = f(); { use m::A; A } }",
            "#[cfg(test)] mod m { const A: u8 = f(); mod other; }",
            "#[cfg(test)] mod m { const A: u8 = f(); mod n { fn g() { super::A; } } }",
            "#[cfg(test)] mod m { pub const A: u8 = f(); }",
            "mod m { const A: u8 = f(); }",
            "/// ```\n/// const _: u8 = f();\n/// #[cfg(x)] fn main() {}\n/// ```\nfn f() {}",
            "/// ```\n/// ```\n/// const A: u8 = f();\n/// ```\n/// ```\nfn f() {}",
        ] {
            assert_eq!(converted(text), text);
        }
    }
}
