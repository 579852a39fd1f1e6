//! Finds the files that one source file pulls in, by `mod` or by `include!`.
//!
//! The scan works on tokens and not on a syntax tree, so it also sees declarations inside macro calls.
//! Throughout this file, `at` is the index of a token.

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::sources::normalise;
use fitcheck_source::syntax::{Attributes, Code, Kind, skip_comments};

/// What a module inherits from the place where it is declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModuleContext {
    /// The folder in which `mod name;` looks for `name.rs`.
    pub module_dir: Utf8PathBuf,
    /// The module's path from the crate's root, such as `["net", "tcp"]`.
    pub module: Vec<String>,
    /// The module is compiled only for tests, as under `#[cfg(test)]`.
    pub test_only: bool,
    /// An attribute or a comment says that the module must not be mutated.
    pub skipped: bool,
    /// The patterns of each `#[mutants::exclude_re]` that covers the module.
    pub excluded: Vec<String>,
}

impl ModuleContext {
    /// The context of a child module.
    fn inside(&self, name: &str) -> Self {
        let mut child = self.clone();
        child.module.push(name.to_owned());
        child
    }
}

/// A file that a declaration may refer to. The file need not exist: `mod a;` gives both `a.rs` and `a/mod.rs`.
#[derive(Debug)]
pub struct DeclaredFile {
    pub path: Utf8PathBuf,
    pub context: ModuleContext,
}

/// The files that are declared in `code`, which is the text of the file at `path`.
pub fn declared_files(code: &Code, path: &Utf8Path, context: &ModuleContext) -> Vec<DeclaredFile> {
    // A skip comment that names some mutants leaves the rest of its item to be mutated.
    let whole_skips = skip_comments(code).into_iter().filter(|comment| comment.only.as_ref().is_ok_and(Vec::is_empty));
    let skipped_tokens = whole_skips.filter_map(|comment| comment.precedes).collect();
    let file_dir = parent(path);
    let mut scan = Scan { code, file_dir, skipped_tokens, found: Vec::new() };
    scan.group(0, context, file_dir);
    scan.found
}

/// The files that `#[doc = include_str!("…")]` names.
pub fn doc_files(code: &Code, path: &Utf8Path) -> Vec<Utf8PathBuf> {
    let includes =
        code.idents(code.whole()).filter(|&(at, word)| word == "include_str" && code.word_before(at, 2) == "doc");
    includes.filter_map(|(at, _)| first_string_argument(code, at)).map(|name| parent(path).join(name)).collect()
}

struct Scan<'a> {
    code: &'a Code,
    file_dir: &'a Utf8Path,
    /// The token after each `// fitcheck: skip` comment.
    skipped_tokens: Vec<usize>,
    found: Vec<DeclaredFile>,
}

impl Scan<'_> {
    /// Scans the items from `start` up to the bracket that closes their group, or to the end of the file.
    ///
    /// `path_dir` is the folder from which a `#[path]` attribute starts.
    fn group(&mut self, start: usize, outer: &ModuleContext, path_dir: &Utf8Path) {
        let code = self.code;
        let inner = Attributes::inner(code, start);
        let mut at = inner.end;
        while !ends_group(code, at) {
            let attributes = Attributes::outer(code, at);
            let has_skip_comment = self.skipped_tokens.iter().any(|token| (at..=attributes.end).contains(token));
            let context = ModuleContext {
                module_dir: outer.module_dir.clone(),
                module: outer.module.clone(),
                test_only: outer.test_only || inner.test_only || attributes.test_only,
                skipped: outer.skipped || inner.skip || attributes.skip || has_skip_comment,
                excluded: [&outer.excluded[..], &inner.excluded, &attributes.excluded].concat(),
            };
            at = self.item(&attributes, &context, path_dir);
        }
    }

    /// Scans the item after `attributes`, which ends with a `;` or a block. Returns the token after the item.
    fn item(&mut self, attributes: &Attributes, context: &ModuleContext, path_dir: &Utf8Path) -> usize {
        let code = self.code;
        let mut at = attributes.end;
        while !ends_group(code, at) {
            match (code.word(at), code.word(at + 1), code.word(at + 2)) {
                ("mod", name, ";") => {
                    // Under `cfg_attr`, each `#[path]` may or may not apply. So the usual places may still count.
                    for path in &attributes.paths {
                        self.declare_path(path_dir.join(path), &context.inside(name));
                    }
                    if !attributes.fixed_path {
                        self.declare_module(name, context);
                    }
                }
                ("mod", name, "{") => {
                    let module_dir = match attributes.paths.first() {
                        Some(path) if attributes.fixed_path => path_dir.join(path),
                        _ => context.module_dir.join(name.trim_start_matches("r#")),
                    };
                    let inside = ModuleContext { module_dir: module_dir.clone(), ..context.inside(name) };
                    self.group(at + 3, &inside, &module_dir);
                    return code.skip(at + 2);
                }
                ("include", "!", _) => {
                    if let Some(path) = first_string_argument(code, at) {
                        self.declare_path(self.file_dir.join(path), context);
                    }
                }
                // `declare!(a, b)` may expand to `mod a; mod b;`. If this guess is wrong, the guessed file is never
                // compiled, so its mutants are never scored.
                (name, "!", "(" | "[" | "{")
                    if matches!(code.word(at + 4), "," | ")" | "]" | "}") && declares_modules(code, name) =>
                {
                    let arguments = code.span(at + 2).to(code.span(code.skip(at + 2) - 1));
                    for (_, module) in code.idents(arguments) {
                        self.declare_module(module, context);
                    }
                }
                ("(" | "[" | "{", ..) => self.group(at + 1, context, path_dir),
                _ => {}
            }
            let ends_item = matches!(code.word(at), ";" | "{");
            at = code.skip(at);
            if ends_item {
                break;
            }
        }
        at
    }

    /// Declares the two files in which `mod ident;` may find its module.
    fn declare_module(&mut self, ident: &str, context: &ModuleContext) {
        let name = ident.trim_start_matches("r#");
        let module_dir = context.module_dir.join(name);
        for path in [context.module_dir.join(format!("{name}.rs")), module_dir.join("mod.rs")] {
            let context = ModuleContext { module_dir: module_dir.clone(), ..context.inside(ident) };
            self.found.push(DeclaredFile { path: normalise(&path), context });
        }
    }

    /// Declares a file that `#[path]` or `include!` names.
    /// Rustc looks for that file's own modules in the file's folder.
    fn declare_path(&mut self, path: Utf8PathBuf, context: &ModuleContext) {
        let path = normalise(&path);
        let context = ModuleContext { module_dir: parent(&path).to_owned(), ..context.clone() };
        self.found.push(DeclaredFile { path, context });
    }
}

fn ends_group(code: &Code, at: usize) -> bool {
    matches!(code.kind(at), None | Some(Kind::Close))
}

/// Whether this file has a `macro_rules!` of this name that contains `mod $variable`.
fn declares_modules(code: &Code, name: &str) -> bool {
    let mut definitions =
        code.idents(code.whole()).filter(|&(at, word)| word == "macro_rules" && code.word(at + 2) == name);
    definitions.any(|(start, _)| {
        let end = code.skip(start + 3);
        (start..end).any(|at| code.word(at) == "mod" && code.word(at + 1) == "$")
    })
}

/// The string in a call such as `include!("a.rs")`, where `at` is the macro's name.
fn first_string_argument(code: &Code, at: usize) -> Option<String> {
    syn::parse_str(code.word(at + 3)).ok().map(|literal: syn::LitStr| literal.value())
}

/// The folder that holds a file.
pub fn parent(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files that `src/a.rs` declares, without the `mod.rs` alternatives.
    fn declared(text: &str) -> Vec<String> {
        let context = ModuleContext { module_dir: "src/a".into(), ..ModuleContext::default() };
        let found = declared_files(&Code::new(text.to_owned()).unwrap(), "src/a.rs".into(), &context);
        let describe = |file: &DeclaredFile| {
            format!(
                "{}{}{}",
                file.path,
                if file.context.test_only { " test" } else { "" },
                if file.context.skipped { " skipped" } else { "" }
            )
        };
        found.iter().filter(|file| !file.path.ends_with("mod.rs")).map(describe).collect()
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
