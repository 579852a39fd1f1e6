//! The files that one source file pulls in. Works on tokens, so it also sees inside macros.

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::sources::normalise;
use fitcheck_source::syntax::{Attributes, Code, Kind, skip_comments};

/// What a file or an inline module passes on to the modules that it declares.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Context {
    /// Where `mod name;` looks for `name.rs`.
    pub module_dir: Utf8PathBuf,
    /// The module's own path from the crate's root.
    pub module: Vec<String>,
    pub test_only: bool,
    pub skipped: bool,
    /// The patterns of each `#[mutants::exclude_re]` around it.
    pub excluded: Vec<String>,
}

impl Context {
    fn inside(&self, module: &str) -> Self {
        Self { module: [&self.module[..], &[module.to_owned()]].concat(), ..self.clone() }
    }
}

/// A file that may or may not exist.
#[derive(Debug)]
pub struct Declared {
    pub path: Utf8PathBuf,
    pub context: Context,
}

pub fn declared_files(code: &Code, path: &Utf8Path, context: &Context) -> Vec<Declared> {
    let whole_items = skip_comments(code).into_iter().filter(|comment| comment.only.as_ref().is_ok_and(Vec::is_empty));
    let file_dir = parent(path);
    let mut scan =
        Scan { code, file_dir, skipped_tokens: whole_items.filter_map(|it| it.precedes).collect(), found: Vec::new() };
    scan.group(0, context, file_dir);
    scan.found
}

/// The files that `#[doc = include_str!("…")]` names.
pub fn doc_files(code: &Code, path: &Utf8Path) -> Vec<Utf8PathBuf> {
    let includes =
        code.idents(code.whole()).filter(|&(at, word)| word == "include_str" && code.word_before(at, 2) == "doc");
    includes.filter_map(|(at, _)| string_at(code, at + 3)).map(|name| parent(path).join(name)).collect()
}

struct Scan<'a> {
    code: &'a Code,
    file_dir: &'a Utf8Path,
    skipped_tokens: Vec<usize>,
    found: Vec<Declared>,
}

impl Scan<'_> {
    /// Scans from a token to the end of its group. `#[path]` is relative to `path_dir`.
    fn group(&mut self, start: usize, outer: &Context, path_dir: &Utf8Path) {
        let code = self.code;
        let inner = Attributes::inner(code, start);
        let mut at = inner.end;
        while !matches!(code.kind(at), None | Some(Kind::Close)) {
            let attributes = Attributes::outer(code, at);
            let commented = self.skipped_tokens.iter().any(|token| (at..=attributes.end).contains(token));
            let context = Context {
                module_dir: outer.module_dir.clone(),
                module: outer.module.clone(),
                test_only: outer.test_only || inner.test_only || attributes.test_only,
                skipped: outer.skipped || inner.skip || attributes.skip || commented,
                excluded: [&outer.excluded[..], &inner.excluded, &attributes.excluded].concat(),
            };
            at = self.item(&attributes, &context, path_dir);
        }
    }

    /// Scans up to a `;` or a closing brace, and returns the token after it.
    fn item(&mut self, attributes: &Attributes, context: &Context, path_dir: &Utf8Path) -> usize {
        let code = self.code;
        let mut at = attributes.end;
        while !matches!(code.kind(at), None | Some(Kind::Close)) {
            let name = code.word(at + 1).trim_start_matches("r#");
            match (code.word(at), code.word(at + 2)) {
                ("mod", ";") => {
                    for path in &attributes.paths {
                        self.declare_beside(path_dir.join(path), &context.inside(code.word(at + 1)));
                    }
                    if !attributes.fixed_path {
                        self.declare_module(code.word(at + 1), context);
                    }
                }
                ("mod", "{") => {
                    let fixed = attributes.paths.first().filter(|_| attributes.fixed_path);
                    let module_dir = fixed.map_or(context.module_dir.join(name), |path| path_dir.join(path));
                    let inside = Context { module_dir: module_dir.clone(), ..context.inside(code.word(at + 1)) };
                    self.group(at + 3, &inside, &module_dir);
                    return code.skip(at + 2);
                }
                ("include", _) if name == "!" => {
                    if let Some(path) = string_at(code, at + 3) {
                        self.declare_beside(self.file_dir.join(path), context);
                    }
                }
                // `declare!(a, b)` may expand to `mod a; mod b;`. A wrong guess is never compiled, so never scored.
                (_, "(" | "[" | "{")
                    if name == "!"
                        && matches!(code.word(at + 4), "," | ")" | "]" | "}")
                        && declares_modules(code, code.word(at)) =>
                {
                    for (_, name) in code.idents(code.span(at + 2).to(code.span(code.skip(at + 2) - 1))) {
                        self.declare_module(name, context);
                    }
                }
                ("(" | "[" | "{", _) => self.group(at + 1, context, path_dir),
                _ => {}
            }
            let ends = matches!(code.word(at), ";" | "{");
            at = code.skip(at);
            if ends {
                break;
            }
        }
        at
    }

    fn declare_module(&mut self, ident: &str, context: &Context) {
        let name = ident.trim_start_matches("r#");
        let module_dir = context.module_dir.join(name);
        for path in [context.module_dir.join(format!("{name}.rs")), module_dir.join("mod.rs")] {
            let context = Context { module_dir: module_dir.clone(), ..context.inside(ident) };
            self.found.push(Declared { path: normalise(&path), context });
        }
    }

    /// Declares a file whose own modules stand beside it.
    fn declare_beside(&mut self, path: Utf8PathBuf, context: &Context) {
        let path = normalise(&path);
        self.found
            .push(Declared { context: Context { module_dir: parent(&path).to_owned(), ..context.clone() }, path });
    }
}

/// Whether this file defines the macro `name` with a `mod $variable` in it.
fn declares_modules(code: &Code, name: &str) -> bool {
    let mut definitions =
        code.idents(code.whole()).filter(|&(at, word)| word == "macro_rules" && code.word(at + 2) == name);
    definitions.any(|(at, _)| (at..code.skip(at + 3)).any(|at| code.word(at) == "mod" && code.word(at + 1) == "$"))
}

fn string_at(code: &Code, at: usize) -> Option<String> {
    syn::parse_str(code.word(at)).ok().map(|literal: syn::LitStr| literal.value())
}

pub fn parent(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files that `src/a.rs` declares, without the `mod.rs` alternatives.
    fn declared(text: &str) -> Vec<String> {
        let context = Context { module_dir: "src/a".into(), ..Context::default() };
        let found = declared_files(&Code::new(text.to_owned()).unwrap(), "src/a.rs".into(), &context);
        let describe = |it: &Declared| {
            format!(
                "{}{}{}",
                it.path,
                if it.context.test_only { " test" } else { "" },
                if it.context.skipped { " skipped" } else { "" }
            )
        };
        found.iter().filter(|it| !it.path.ends_with("mod.rs")).map(describe).collect()
    }

    #[test]
    fn modules_are_found_as_rustc_finds_them() {
        assert_eq!(declared("pub mod b; mod c { mod r#d; }"), ["src/a/b.rs", "src/a/c/d.rs"]);
        assert_eq!(
            declared("#[path = \"../x.rs\"] mod b; mod c { #[path = \"y.rs\"] mod d; }"),
            ["x.rs", "src/a/c/y.rs"]
        );
        assert_eq!(declared("#[cfg_attr(unix, path = \"x.rs\")] mod b;"), ["src/x.rs", "src/a/b.rs"]);
        assert_eq!(declared("wrap! { pub mod b; } fn f() { include!(\"c.rs\") }"), ["src/a/b.rs", "src/c.rs"]);
        assert_eq!(
            declared("macro_rules! m { ($($n:ident),*) => { $(mod $n;)* } } m!(b, c);"),
            ["src/a/b.rs", "src/a/c.rs"]
        );
    }

    #[test]
    fn test_code_and_skips_pass_to_child_modules() {
        let text = "#[cfg(test)] mod t { mod b; }\n// fitcheck: skip\npub mod c;\nmod d;";
        assert_eq!(declared(text), ["src/a/t/b.rs test", "src/a/c.rs skipped", "src/a/d.rs"]);
    }
}
