//! Finds the code through which one test can affect another in the same process.
//!
//! This goes by names. Naming too much costs only time.

use std::collections::HashSet;

use crate::sources::Sources;
use crate::syntax::{Code, Kind, Span};

/// These change what all of a process shares, in the standard library or in a common crate.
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
/// These differ from one run, thread or machine to the next.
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
/// Parts of the names of types that change behind a shared reference.
const CHANGEABLE: [&str; 7] = ["Mutex", "RwLock", "Atomic", "Once", "UnsafeCell", "DashMap", "ArcSwap"];
/// These hide no such type.
const TRANSPARENT: [&str; 12] = [
    "Lazy", "LazyLock", "Regex", "String", "Vec", "HashMap", "HashSet", "BTreeMap", "BTreeSet", "Option", "Cell",
    "RefCell",
];

#[derive(Clone, Default)]
pub struct SharedState<'a>(HashSet<&'a str>);

impl<'a> SharedState<'a> {
    pub fn of(sources: &'a Sources) -> Self {
        let files = || sources.iter().map(|(_, file)| &file.code);
        let is_changeable = |name: &str| CHANGEABLE.iter().any(|part| name.contains(part));
        let may_hide = files().any(|code| code.idents(code.whole()).any(|(_, name)| is_changeable(name)));
        let mut names = HashSet::from(PROCESS_WIDE);
        for code in files() {
            for (at, _) in
                code.idents(code.whole()).filter(|&(at, word)| word == "static" && code.word_before(at, 1) != "'")
            {
                let name = if matches!(code.word(at + 1), "mut" | "ref") { at + 2 } else { at + 1 };
                let is_table = matches!(code.word(name + 2), "&" | "[");
                let is_opaque = |word: &str| word.starts_with(char::is_uppercase) && !TRANSPARENT.contains(&word);
                let mut ty = (name + 2..code.statement_end(at)).map(|at| code.word(at)).take_while(|&word| word != "=");
                if code.word(at + 1) == "mut"
                    || ty.any(|word| is_changeable(word) || may_hide && !is_table && is_opaque(word))
                {
                    names.insert(code.word(name));
                }
            }
        }
        Self(names)
    }

    /// What no test should pin: state, but for caches that are filled once, and also the clock, randomness and the environment.
    pub fn unpinnable(&self, sources: &'a Sources) -> Self {
        let files = || sources.iter().map(|(_, file)| &file.code);
        let mut names: HashSet<&str> = HashSet::from(VOLATILE);
        for code in files() {
            let is_change = |at: usize| code.word(at + 1) != ":" && code.word(at + 2) != "get_or_init";
            names.extend(
                code.idents(code.whole())
                    .filter(|&(at, name)| self.0.contains(name) && is_change(at))
                    .map(|(_, name)| name),
            );
        }
        loop {
            let known = names.len();
            for code in files() {
                let constants = code
                    .idents(code.whole())
                    .filter(|&(at, word)| matches!(word, "const" | "static") && code.word(at + 2) == ":");
                let tainted = constants
                    .filter(|&(at, _)| (at + 2..code.statement_end(at)).any(|at| names.contains(code.word(at))));
                names.extend(tainted.map(|(at, _)| code.word(at + 1)).collect::<Vec<_>>());
            }
            if names.len() == known {
                return Self(names);
            }
        }
    }

    /// Where the bodies start of the functions that touch state. It goes by tokens, and so also sees test code.
    pub fn bodies_that_touch(&self, code: &Code) -> Vec<usize> {
        let (mut starts, mut at) = (Vec::new(), 0);
        while at < code.tokens().len() {
            let is_const = (1..=4).any(|distance| code.word_before(at, distance) == "const");
            if code.word(at) == "fn" && code.kind(at + 1) == Some(Kind::Ident) && !is_const {
                let open = code.next_of(at, &["{", ";"]);
                let body = code.span(open).to(code.span(code.skip(open) - 1));
                if code.word(open) == "{"
                    && (code.word(open + 1), code.word(open + 2)) != ("#", "!")
                    && self.is_touched_in(code, body)
                {
                    starts.push(code.span(open).end);
                }
            }
            at = if code.opens_macro(at) { code.skip(at) } else { at + 1 };
        }
        starts
    }

    pub fn is_touched_in(&self, code: &Code, span: Span) -> bool {
        // As plain names, these are often variables.
        let is_meant = |at: usize, name: &str| match name {
            "env" => code.word(at + 1) == "!" || code.word(at + 2) == ":" && code.word(at + 1) == ":",
            "process" => code.word(at + 3) == "id",
            "thread" => code.word(at + 3) == "current",
            "RandomState" => matches!(code.word(at + 3), "new" | "default"),
            "now" | "elapsed" => code.word(at + 1) == "(",
            _ => true,
        };
        code.idents(span).any(|(at, name)| self.0.contains(name) && is_meant(at, name))
            || code.captured_names(span).any(|name| self.0.contains(name) && !VOLATILE.contains(&name))
    }
}
