//! Goes through the items of one file as tokens, and deals each out to the outline or to a body.

use std::collections::HashMap;
use std::ops::Range;

use camino::Utf8PathBuf;

use super::attributes::has_unknown_attribute;
use super::distance::Rules;
use super::{Body, FileOutline};
use crate::digest::Digest;
use crate::sources::{FileId, SourceFile, normalise};
use crate::syntax::{Attributes, Code, Kind, Span};

/// The words that can stand before the keyword of an item.
const QUALIFIERS: [&str; 8] = ["pub", "default", "const", "async", "unsafe", "safe", "extern", "auto"];

/// Returns the file's outline, and appends its bodies.
pub fn file(id: FileId, file: &SourceFile, rules: &Rules, bodies: &mut Vec<Body>) -> FileOutline {
    let mut scan = Scan {
        id,
        file,
        code: &file.code,
        rules,
        bodies,
        outline: FileOutline::default(),
        product: Vec::new(),
        tests: Vec::new(),
        namesakes: HashMap::new(),
        macro_definitions: 0,
    };
    scan.items(0..file.code.tokens().len(), Surroundings::default());
    let Scan { mut outline, product, tests, .. } = scan;
    // A doctest may include any file.
    let mut docs = file.code.tokens().iter().filter(|token| token.kind == Kind::DocComment);
    outline.includes_unknown_file |= docs.any(|token| file.code.text()[token.span].contains("include_"));
    outline.product.digest = Digest::of(product);
    outline.tests.digest = Digest::of(tests);
    outline
}

struct Scan<'a> {
    id: FileId,
    file: &'a SourceFile,
    code: &'a Code,
    rules: &'a Rules<'a>,
    bodies: &'a mut Vec<Body>,
    outline: FileOutline,
    /// The digests of the pieces of the two parts of the outline.
    product: Vec<Digest>,
    tests: Vec<Digest>,
    /// How many functions so far have each name in each surroundings.
    namesakes: HashMap<Digest, usize>,
    /// How many items so far may define a macro. A test has no place in the outline, so this shows which ones it sees.
    macro_definitions: usize,
}

#[derive(Clone, Copy, Default)]
struct Surroundings {
    /// The digest of the headers of the enclosing modules, traits and `impl` blocks.
    headers: Digest,
    trait_header: Option<Span>,
    is_test_only: bool,
    /// The enclosing module's tokens start and end here.
    module: (usize, usize),
}

/// An item, by the indexes of its tokens.
#[derive(Clone, Copy)]
struct Item {
    first_attribute: usize,
    /// The first token after the attributes.
    start: usize,
    /// The token after any [`QUALIFIERS`].
    keyword: usize,
    /// The `;` that ends the item, or the brace that opens its contents.
    last: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Docs {
    /// A macro may make code from the doc comments.
    Count,
    AreIgnored,
}

impl Scan<'_> {
    fn items(&mut self, tokens: Range<usize>, mut around: Surroundings) {
        let inner = Attributes::inner(self.code, tokens.start);
        around.is_test_only |= inner.test_only;
        around.module = (tokens.start, tokens.end);
        self.add_to_outline(tokens.start..inner.end, Docs::AreIgnored, around);
        let mut at = inner.end;
        while at < tokens.end {
            let attributes = Attributes::outer(self.code, at);
            let item = self.item_at(at, attributes.end, tokens.end);
            let is_test_only = around.is_test_only || attributes.test_only;
            self.item(item, attributes.is_test, Surroundings { is_test_only, ..around });
            let head = self.span_of(at..(item.keyword + 1).min(tokens.end));
            if self.code.mentions(head, "macro_rules") || self.code.mentions(head, "macro_use") {
                self.macro_definitions += 1;
            }
            at = self.code.skip(item.last);
        }
    }

    fn item_at(&self, first_attribute: usize, start: usize, limit: usize) -> Item {
        let code = self.code;
        let mut keyword = start;
        while QUALIFIERS.contains(&code.word(keyword))
            || code.word_before(keyword, 1) == "pub" && code.word(keyword) == "("
            || code.word_before(keyword, 1) == "extern" && code.kind(keyword) == Some(Kind::Literal)
        {
            keyword = code.skip(keyword);
        }
        // The braces in `Buffer<{ N + 1 }>` end nothing.
        let is_last =
            |at: usize| code.word(at) == ";" || code.word(at) == "{" && !matches!(code.word(code.skip(at)), ">" | ",");
        let mut last = first_attribute;
        while code.skip(last) < limit && (last < start || !is_last(last)) {
            last = code.skip(last);
        }
        Item { first_attribute, start, keyword, last }
    }

    fn item(&mut self, item: Item, is_test: bool, around: Surroundings) {
        let code = self.code;
        let whole = item.first_attribute..code.skip(item.last);
        let has_contents = code.word(item.last) == "{";
        let is_macro = code.word(code.next_of(item.keyword, &["!", "{", "(", "=", ";"])) == "!";
        if has_unknown_attribute(code, item.first_attribute..item.start) {
            self.add_opaque(whole, Docs::Count, around);
        } else if code.word(item.keyword) == "fn" && has_contents {
            self.function(item, is_test, around);
        } else if matches!(code.word(item.keyword), "mod" | "impl" | "trait") && has_contents {
            self.block(item, around);
        } else if is_macro {
            self.add_opaque(whole, Docs::Count, around);
        } else if has_contents && !matches!(code.word(item.keyword), "struct" | "enum" | "union" | "use") {
            // This may be `const _: () = { impl … };`.
            self.add_opaque(whole, Docs::Count, around);
        } else {
            self.add_to_outline(whole, Docs::AreIgnored, around);
        }
    }

    /// Scans a module, a trait or an `impl` block.
    fn block(&mut self, item: Item, around: Surroundings) {
        let code = self.code;
        let header = self.span_of(item.start..item.last);
        let close = code.skip(item.last) - 1;
        let is_for_trait = code.word(item.keyword) == "impl" && code.mentions(header, "for");
        self.add_to_outline(item.first_attribute..item.last + 1, Docs::AreIgnored, around);
        let headers = Digest::of((around.headers, self.digest(item.first_attribute..item.last, Docs::AreIgnored)));
        self.items(
            item.last + 1..close,
            Surroundings { headers, trait_header: is_for_trait.then_some(header), ..around },
        );
        self.add_to_outline(close..close + 1, Docs::AreIgnored, around);
    }

    fn function(&mut self, item: Item, is_test: bool, around: Surroundings) {
        let code = self.code;
        let end = code.skip(item.last);
        let (signature, body) = (self.span_of(item.start..item.last), code.group_span(item.last));
        let name = code.word(item.keyword + 1);
        let runs_at_build_time = self.file.runs_at_build_time && !around.is_test_only;
        if runs_at_build_time || self.rules.acts_at_distance(code, signature, body) {
            self.add_to_outline(item.first_attribute..item.last, Docs::AreIgnored, around);
            self.add_opaque(item.last..end, Docs::Count, around);
            return;
        }
        if !is_test || self.may_hide_import(name, around) {
            self.add_to_outline(item.first_attribute..item.last, Docs::AreIgnored, around);
        }
        let earlier = self.namesakes.entry(Digest::of((around.headers, name))).or_default();
        *earlier += 1;
        let key = Digest::of((around.headers, name, *earlier));
        let is_keyword = |at: usize| !matches!(code.word_before(at, 1), "'" | "*");
        let included_data = self.included_files(item.last..end).into_iter().map(|(_, path)| path).collect();
        self.bodies.push(Body {
            file: self.id,
            name: name.to_owned(),
            key,
            digest: Digest::of((
                self.digest(item.first_attribute..item.last, Docs::AreIgnored),
                self.digest(item.last..end, Docs::Count),
                is_test.then_some(self.macro_definitions),
            )),
            span: self.span_of(item.first_attribute..end),
            entry: code.span(Attributes::inner(code, item.last + 1).end - 1).end,
            trait_header: around.trait_header,
            is_test,
            is_const: (item.start..item.keyword).any(|at| code.word(at) == "const"),
            declares_constants: code
                .idents(body)
                .any(|(at, word)| matches!(word, "const" | "static") && is_keyword(at)),
            sees_positions: self.rules.macros.sees_positions(code, signature.to(body))
                || self.includes_source_as_data(item.last..end),
            included_data,
        });
    }

    /// A test can have the name of a function that its module imports with `*`. Calls of that name then call the test.
    fn may_hide_import(&self, name: &str, around: Surroundings) -> bool {
        let code = self.code;
        (around.module.0..around.module.1).any(|at| {
            let is_bare = !matches!(code.word_before(at, 1), "fn" | "." | ":");
            (code.word(at), code.word(at + 1), code.word(at + 2)) == (name, "(", ")") && is_bare
        })
    }

    fn add_opaque(&mut self, tokens: Range<usize>, docs: Docs, around: Surroundings) {
        if !around.is_test_only {
            self.outline.opaque_items.push(self.span_of(tokens.clone()));
        }
        self.add_to_outline(tokens, docs, around);
    }

    fn add_to_outline(&mut self, tokens: Range<usize>, docs: Docs, around: Surroundings) {
        let code = self.code;
        for (at, path) in self.included_files(tokens.clone()) {
            let is_doc = docs == Docs::AreIgnored && code.word_before(at, 2) == "doc";
            if is_doc { &mut self.outline.included_docs } else { &mut self.outline.included_data }.push(path);
        }
        // A macro's rules see positions only where the macro is called.
        let span = self.span_of(tokens.clone());
        let sees_positions = !code.mentions(span, "macro_rules") && self.rules.macros.sees_positions(code, span);
        let sees_positions = sees_positions || self.includes_source_as_data(tokens.clone());
        let digest = self.digest(tokens, docs);
        let (pieces, part) = if around.is_test_only {
            (&mut self.tests, &mut self.outline.tests)
        } else {
            (&mut self.product, &mut self.outline.product)
        };
        part.sees_positions |= sees_positions;
        pieces.push(digest);
    }

    /// Whether these tokens hold the text of a Rust file, and so can see its comments and its layout.
    fn includes_source_as_data(&self, tokens: Range<usize>) -> bool {
        let code = self.code;
        let names_rust_file = |open: usize| (open..code.skip(open)).any(|at| code.word(at).contains(".rs\""));
        tokens
            .filter(|&at| matches!(code.word(at), "include_str" | "include_bytes"))
            .any(|at| code.word(at + 1) == "!" && code.word_before(at, 2) != "doc" && names_rust_file(at + 2))
    }

    /// The files that these tokens include as data, each with the token that names the macro.
    fn included_files(&mut self, tokens: Range<usize>) -> Vec<(usize, Utf8PathBuf)> {
        let code = self.code;
        let mut files = Vec::new();
        for at in tokens.filter(|&at| matches!(code.word(at), "include_str" | "include_bytes")) {
            match syn::parse_str::<syn::LitStr>(code.word(at + 3)) {
                Ok(name) => files.push((at, normalise(&self.file.path.with_file_name(name.value())))),
                Err(_) => self.outline.includes_unknown_file = true,
            }
        }
        files
    }

    /// Whether two tokens touch counts too, since `a && b` differs from `a & &b`.
    fn digest(&self, tokens: Range<usize>, docs: Docs) -> Digest {
        let code = self.code;
        let first = tokens.start;
        let touches_previous = |at: usize| at > first && code.span(at - 1).end == code.span(at).start;
        let counted = tokens.filter(|&at| docs == Docs::Count || code.kind(at) != Some(Kind::DocComment));
        Digest::of(counted.map(|at| (code.word(at), touches_previous(at))).collect::<Vec<_>>())
    }

    fn span_of(&self, tokens: Range<usize>) -> Span {
        if tokens.is_empty() {
            Span::default()
        } else {
            self.code.span(tokens.start).to(self.code.span(tokens.end - 1))
        }
    }
}
