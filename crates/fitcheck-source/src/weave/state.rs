//! Finds the code that uses *shared state*, through which one test can affect another in the same process.
//!
//! Shared state is a static that can change, or a setting of the whole process. Its uses are found by name. Finding too
//! many costs only time. State inside a dependency is not seen, except for the calls in [`PROCESS_WIDE`].

use std::collections::HashSet;

use crate::sources::Sources;
use crate::syntax::{Code, Kind, Span};

/// Functions of the standard library and of common crates that change a setting of the whole process.
const PROCESS_WIDE: [&str; 12] = [
    "set_var",
    "remove_var",
    "set_current_dir",
    "set_hook",
    "take_hook",
    "umask",
    "set_max_level",
    "set_logger",
    "set_boxed_logger",
    "set_global_default",
    "set_override",
    "install_default",
];
/// Names that give values which differ from one run, thread or machine to the next.
const VOLATILE: [&str; 17] = [
    "env",
    "option_env",
    "now",
    "now_utc",
    "now_local",
    "elapsed",
    "process",
    "thread",
    "is_terminal",
    "RandomState",
    "thread_rng",
    "OsRng",
    "getrandom",
    "fastrand",
    "new_v4",
    "from_entropy",
    "available_parallelism",
];
/// Parts of the names of types that can change behind a shared reference.
const CHANGEABLE: [&str; 7] = ["Mutex", "RwLock", "Atomic", "Once", "UnsafeCell", "DashMap", "ArcSwap"];
/// Types that are known to hide no changeable type, other than in their type arguments.
const TRANSPARENT: [&str; 12] = [
    "Lazy", "LazyLock", "Regex", "String", "Vec", "HashMap", "HashSet", "BTreeMap", "BTreeSet", "Option", "Cell",
    "RefCell",
];

/// The names whose use counts as a use of shared state.
#[derive(Clone, Default)]
pub struct SharedState<'a>(HashSet<&'a str>);

impl<'a> SharedState<'a> {
    /// The statics of the workspace that may change, and the names in [`PROCESS_WIDE`].
    pub fn of(sources: &'a Sources) -> Self {
        let files = || sources.iter().map(|(_, file)| &file.code);
        let is_changeable = |name: &str| CHANGEABLE.iter().any(|part| name.contains(part));
        // If the workspace names a changeable type anywhere, then any type that we do not know may hold one.
        let may_hide = files().any(|code| code.idents(code.whole()).any(|(_, name)| is_changeable(name)));
        let is_opaque = |word: &str| word.starts_with(char::is_uppercase) && !TRANSPARENT.contains(&word);
        let mut names = HashSet::from(PROCESS_WIDE);
        for code in files() {
            let is_keyword = |&(at, word): &(usize, &str)| word == "static" && code.word_before(at, 1) != "'";
            for (at, _) in code.idents(code.whole()).filter(is_keyword) {
                let name = if matches!(code.word(at + 1), "mut" | "ref") { at + 2 } else { at + 1 };
                let is_table = matches!(code.word(name + 2), "&" | "[");
                let mut ty = (name + 2..code.statement_end(at)).map(|at| code.word(at)).take_while(|&word| word != "=");
                let may_change = |word: &str| is_changeable(word) || may_hide && !is_table && is_opaque(word);
                if code.word(at + 1) == "mut" || ty.any(may_change) {
                    names.insert(code.word(name));
                }
            }
        }
        Self(names)
    }

    /// The names whose values a test must not assert on, because another run may give other values.
    ///
    /// Those are the shared state, except for caches that are filled once; the clock, randomness and the environment;
    /// and the constants and statics that are computed from any of these.
    pub fn unrepeatable(&self, sources: &'a Sources) -> Self {
        self.without_caches(sources, HashSet::from(VOLATILE))
    }

    /// The shared state except for caches that are filled once, the further `names`, and all that is computed from these.
    pub fn without_caches(&self, sources: &'a Sources, mut names: HashSet<&'a str>) -> Self {
        let files = || sources.iter().map(|(_, file)| &file.code);
        for code in files() {
            for (at, name) in code.idents(code.whole()) {
                let is_declaration = code.word(at + 1) == ":";
                if self.0.contains(name) && !is_declaration && code.word(at + 2) != "get_or_init" {
                    names.insert(name);
                }
            }
        }
        loop {
            let known = names.len();
            // A lazy static calls its function only once, so later uses of the static would not show that function's mark.
            let so_far = Self(names.clone());
            let function_name = |code: &'a Code, body: Span| {
                (0..code.index_at(body.start)).rfind(|&at| code.word(at) == "fn").map(|at| code.word(at + 1))
            };
            let functions: HashSet<&str> = files()
                .flat_map(|code| {
                    so_far.bodies_that_touch(code).into_iter().filter_map(move |body| function_name(code, body))
                })
                .collect();
            for code in files() {
                for (at, word) in code.idents(code.whole()) {
                    let is_parameter = matches!(code.word_before(at, 1), "<" | ",");
                    let is_constant = matches!(word, "const" | "static") && code.word(at + 2) == ":" && !is_parameter;
                    let is_tainted = |at: usize| {
                        let is_free_function = code.qualifier(at).is_none() && code.word_before(at, 1) != ".";
                        names.contains(code.word(at)) || is_free_function && functions.contains(code.word(at))
                    };
                    if is_constant && (at + 2..code.statement_end(at)).any(is_tainted) {
                        names.insert(code.word(at + 1));
                    }
                }
            }
            if names.len() == known {
                return Self(names);
            }
        }
    }

    /// Whether the marks show each test that a file's shared state can affect. They do not if a static is used where no
    /// mark can stand, or if the file changes a setting of the whole process, since any code may read such a setting.
    pub fn is_fully_marked(&self, code: &Code) -> bool {
        let bodies = self.bodies_that_touch(code);
        let mut at = 0;
        while at < code.tokens().len() {
            let statement = || code.span(at).to(code.span(code.statement_end(at)));
            if bodies.binary_search_by_key(&code.span(at).start, |body| body.start).is_ok() {
                at = code.skip(at);
            } else if code.word(at) == "use" && !code.mentions(statement(), "as") {
                at = code.statement_end(at).max(at + 1);
            } else if self.is_touched_in(code, code.span(at)) && !is_declared_static(code, at) {
                return false;
            } else {
                at += 1;
            }
        }
        !code.idents(code.whole()).any(|(_, name)| PROCESS_WIDE.contains(&name))
    }

    /// The bodies of the functions that use shared state, with their braces. This reads tokens, and so also sees test
    /// code. It passes over `const fn`s and macros, where no mark can stand.
    pub fn bodies_that_touch(&self, code: &Code) -> Vec<Span> {
        let mut bodies = Vec::new();
        let mut at = 0;
        while at < code.tokens().len() {
            let is_const = (1..=4).any(|distance| code.word_before(at, distance) == "const");
            if code.word(at) == "fn" && code.kind(at + 1) == Some(Kind::Ident) && !is_const {
                let open = code.next_of(at, &["{", ";"]);
                let has_inner_attribute = code.word(open + 1) == "#" && code.word(open + 2) == "!";
                if code.word(open) == "{" && !has_inner_attribute && self.is_touched_in(code, code.group_span(open)) {
                    bodies.push(code.group_span(open));
                }
            }
            at = if code.opens_macro(at) { code.skip(at) } else { at + 1 };
        }
        bodies
    }

    /// Whether the code in `span` uses one of the names, directly or in a format string.
    pub fn is_touched_in(&self, code: &Code, span: Span) -> bool {
        // These words are often just variables, so they count only in forms such as `env::var` or `now()`.
        let is_meant = |at: usize, name: &str| match name {
            "env" => code.word(at + 1) == "!" || code.word(at + 2) == ":" && code.word(at + 1) == ":",
            "process" => code.word(at + 3) == "id",
            "thread" => code.word(at + 3) == "current",
            "RandomState" => matches!(code.word(at + 3), "new" | "default"),
            "now" | "elapsed" => code.word(at + 1) == "(",
            _ => !is_type_parameter(code, span, name),
        };
        code.idents(span).any(|(at, name)| self.0.contains(name) && is_meant(at, name))
            || code.captured_names(span).any(|name| self.0.contains(name) && !VOLATILE.contains(&name))
    }
}

/// Whether the token is the name in the declaration of a static.
fn is_declared_static(code: &Code, at: usize) -> bool {
    matches!(code.word_before(at, 1), "static" | "mut" | "ref") && code.word(at + 1) == ":"
}

/// Whether the function at `span` has a type parameter of this name, and does not use the name as a value.
fn is_type_parameter(code: &Code, span: Span, name: &str) -> bool {
    let Some((keyword, _)) = code.idents(span).find(|&(_, word)| word == "fn") else { return false };
    let generics = Span::new(code.span(keyword + 2).start, code.span(code.next_of(keyword, &["("])).start);
    let is_declared = |(at, word): (usize, &str)| word == name && matches!(code.word_before(at, 1), "<" | ",");
    // In the body, only a name before `::` is sure to be a type.
    let head = keyword..code.next_of(keyword, &["{", ";"]);
    let may_be_value = |(at, word): (usize, &str)| {
        word == name && !head.contains(&at) && !(code.word(at + 1) == ":" && code.word(at + 2) == ":")
    };
    code.word(keyword + 2) == "<" && code.idents(generics).any(is_declared) && !code.idents(span).any(may_be_value)
}
