//! Recognises the kinds of noise that show only in names, or in the code around a mutant.
//!
//! The rules are loose on purpose. A mutant that is wrongly taken for noise is counted as skipped, and gets no verdict.

use super::{Mutant, Noise, Operator, Scope, ScopeKind, macros};
use crate::syntax::{Code, Kind, Span};

/// Calls that only wait. Their arguments are noise, and so is their deletion.
const WAITS: [&str; 6] = ["sleep", "sleep_until", "delay_for", "park_timeout", "yield_now", "spin_loop"];
const TIME_UNITS: [&str; 8] = ["ms", "us", "sec", "secs", "seconds", "millis", "micros", "nanos"];
const METRIC_METHODS: [&str; 9] =
    ["inc", "inc_by", "increment", "dec", "decrement", "add", "fetch_add", "record", "observe"];
const METRIC_MACROS: [&str; 6] =
    ["counter", "gauge", "histogram", "increment_counter", "increment_gauge", "decrement_gauge"];
/// The methods by which the builders of command lines take their help.
const HELP_METHODS: [&str; 9] = [
    "about",
    "long_about",
    "help",
    "long_help",
    "before_help",
    "after_help",
    "after_long_help",
    "help_heading",
    "value_name",
];
const WRITES: [&str; 7] = ["write", "write_all", "write_fmt", "write_str", "write_char", "write_u8", "write_vectored"];
/// Methods that a condition can call without any effect.
const QUESTIONS: [&str; 10] =
    ["len", "is_empty", "is_some", "is_none", "is_ok", "is_err", "capacity", "contains", "contains_key", "elapsed"];

/// Marks the noise among the mutants of one file. A mutant that is noise already keeps its kind.
pub fn mark(code: &Code, scopes: &[Scope], mutants: &mut [Mutant]) {
    let calls = noisy_calls(code);
    for mutant in mutants.iter_mut().filter(|mutant| mutant.noise.is_none()) {
        let scope = &scopes[mutant.scope.0];
        mutant.noise = by_scope(code, scope, mutant)
            .or_else(|| calls.iter().find_map(|call| call.noise_for(code, mutant)))
            .or_else(|| is_early_write(code, scope, mutant).then_some(Noise::WriteError));
    }
    mark_code_with_only_noise(code, mutants);
}

/// The noise that the name of a function or a constant shows.
fn by_scope(code: &Code, scope: &Scope, mutant: &Mutant) -> Option<Noise> {
    if scope.name.contains(" as Debug>") {
        return Some(Noise::DebugImpl);
    }
    let name = scope.name.rsplit("::").next().unwrap_or_default().to_lowercase();
    let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    let is_constant = matches!(scope.kind, ScopeKind::Constant(_));
    let shows_help = has(&["help", "usage"]) && (is_constant || has(&["print", "show", "text"]) || !name.contains('_'));
    if shows_help && mutant.operator == Operator::String {
        Some(Noise::HelpText)
    } else if is_constant
        && has(&["timeout", "backoff", "deadline", "delay"])
        && (has(&TIME_UNITS) || code.mentions(scope.span, "Duration"))
    {
        Some(Noise::Timing)
    } else if is_constant && names_cache_size(&name) {
        Some(Noise::CacheSize)
    } else {
        None
    }
}

/// Whether a name in lower case is like `cache_size`, `read_buf_capacity` or `initial_capacity`.
fn names_cache_size(name: &str) -> bool {
    let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    has(&["cache", "buf", "buffer"]) && has(&["size", "capacity"]) && !has(&["max", "min"])
        || has(&["initial", "with"]) && has(&["capacity"])
}

/// A call of a function, a method or a macro that is noise.
struct NoisyCall {
    noise: Noise,
    /// The arguments that are noise.
    arguments: Span,
    /// Present if the call does nothing else. It is the span of the called name.
    deletable_name: Option<Span>,
}

impl NoisyCall {
    fn noise_for(&self, code: &Code, mutant: &Mutant) -> Option<Noise> {
        let span = mutant.span();
        // The call must be the statement's own, and not stand among the arguments of another call.
        let is_deleted = |name: Span| code.outermost(span).any(|at| code.span(at) == name);
        let deletes_call = mutant.operator == Operator::DeleteCall && self.deletable_name.is_some_and(is_deleted);
        (self.arguments.contains(span) || deletes_call).then_some(self.noise)
    }
}

fn noisy_calls(code: &Code) -> Vec<NoisyCall> {
    let mut calls = Vec::new();
    for (at, name) in code.idents(code.whole()) {
        let is_macro = code.word(at + 1) == "!";
        let open = at + 1 + usize::from(is_macro);
        if code.word(open) != "(" || code.word_before(at, 1) == "fn" {
            continue;
        }
        let is_method = code.word_before(at, 1) == ".";
        let mut arguments = code.group_span(open);
        let (noise, does_nothing_else) = match name {
            _ if is_macro && METRIC_MACROS.contains(&name)
                || is_method && METRIC_METHODS.contains(&name) && is_on_metrics(code, at) =>
            {
                (Noise::Metrics, true)
            }
            _ if is_macro => continue,
            _ if WAITS.contains(&name) => (Noise::Timing, true),
            "timeout" | "timeout_at" => {
                // In `timeout(limit, work)`, only the first argument is a time.
                arguments.end = code.span(code.next_of(open + 1, &[","])).end;
                (Noise::Timing, false)
            }
            // Where there are more arguments, or a closure, it is not known which is the time.
            _ if name.ends_with("_timeout") && code.next_of(open + 1, &[",", "|"]) == code.skip(open) - 1 => {
                (Noise::Timing, false)
            }
            _ if is_method && HELP_METHODS.contains(&name) => (Noise::HelpText, false),
            "encode_utf8" | "encode_utf16" if code.word(open + 3) == "[" => (Noise::ScratchBuffer, false),
            _ if names_cache_size(name) => (Noise::CacheSize, false),
            _ => continue,
        };
        calls.push(NoisyCall { noise, arguments, deletable_name: does_nothing_else.then(|| code.span(at)) });
    }
    calls
}

/// Whether a method is called on something like `self.metrics.requests`.
fn is_on_metrics(code: &Code, mut at: usize) -> bool {
    while code.word_before(at, 1) == "." && at >= 2 {
        at -= 2;
        if code.word(at).eq_ignore_ascii_case("metrics") {
            return true;
        }
    }
    false
}

/// Whether the mutant ignores the error of a write, after which the function is bound to write to the same writer again.
/// A writer that fails will fail again.
fn is_early_write(code: &Code, scope: &Scope, mutant: &Mutant) -> bool {
    let span = mutant.span();
    let is_swallowed = mutant.operator == Operator::SwallowError;
    let Some(writer) = is_swallowed.then(|| code.indexes(span).find_map(|at| writer_at(code, at))).flatten() else {
        return false;
    };
    // Brackets are passed over, since the code in them may not run.
    let mut at = code.index_at(span.end);
    while at < code.indexes(scope.span).end && code.word(at) != "return" {
        if writer_at(code, at).as_ref() == Some(&writer) {
            return true;
        }
        at = if starts_arrow(code, at) { code.next_of(at, &[]).max(at + 1) } else { code.skip(at) };
    }
    false
}

/// The words of the writer, if the token is the name in a call such as `write!(self.out, …)` or `self.out.write_all(…)`.
fn writer_at(code: &Code, at: usize) -> Option<Vec<&str>> {
    let tokens = match code.word(at) {
        "write" | "writeln" if code.word(at + 1) == "!" => at + 3..code.next_of(at + 3, &[","]),
        name if WRITES.contains(&name) && code.word_before(at, 1) == "." && code.word(at + 1) == "(" => {
            let mut first = at.checked_sub(2)?;
            while code.word_before(first, 1) == "." {
                first = first.checked_sub(2)?;
            }
            (code.kind(first) == Some(Kind::Ident)).then_some(first..at - 1)?
        }
        _ => return None,
    };
    Some(tokens.map(|at| code.word(at)).filter(|word| !["&", "mut"].contains(word)).collect())
}

/// Whether the token is the first of a `=>`.
fn starts_arrow(code: &Code, at: usize) -> bool {
    code.word(at) == "=" && code.word(at + 1) == ">"
}

/// Marks the condition of each `if` that guards only noise, and the replacement of each body that holds only noise.
fn mark_code_with_only_noise(code: &Code, mutants: &mut [Mutant]) {
    let is_noisy_statement =
        |mutant: &&Mutant| mutant.operator == Operator::DeleteCall && mutant.noise.is_some_and(has_no_effect);
    let mut statements: Vec<Span> = mutants.iter().filter(is_noisy_statement).map(Mutant::span).collect();
    let mut conditions = Vec::new();
    // An inner `if` comes first, so that it counts as noise in the `if` around it.
    let keywords: Vec<usize> = code.idents(code.whole()).filter(|&(_, word)| word == "if").map(|(at, _)| at).collect();
    for &keyword in keywords.iter().rev() {
        let open = code.next_of(keyword, &["{"]);
        // The `if` of a match guard has no block of its own.
        if (keyword..open).any(|at| starts_arrow(code, at)) {
            continue;
        }
        let condition = code.span(keyword).to(code.span(open));
        let is_whole_if = code.word(open) == "{" && code.word(code.skip(open)) != "else";
        if is_whole_if && only_asks(code, condition) && is_noise(code, open + 1..code.skip(open) - 1, &statements) {
            conditions.push(condition);
            statements.push(code.span(keyword).to(code.group_span(open)));
        }
    }
    for mutant in mutants.iter_mut().filter(|mutant| mutant.noise.is_none()) {
        let span = mutant.span();
        let replaces_noise = mutant.operator.replaces_body() && is_noise(code, code.indexes(span), &statements);
        if replaces_noise || conditions.iter().any(|condition| condition.contains(span)) {
            mutant.noise = Some(Noise::OnlyNoise);
        }
    }
}

fn has_no_effect(noise: Noise) -> bool {
    matches!(noise, Noise::Logging | Noise::DebugAssert | Noise::Capacity | Noise::Timing | Noise::Metrics)
}

/// Whether a condition calls nothing that could have an effect.
fn only_asks(code: &Code, condition: Span) -> bool {
    code.idents(condition).all(|(at, name)| match code.word(at + 1) {
        "(" => QUESTIONS.contains(&name) || name == "if" || name.starts_with(char::is_uppercase),
        "!" if code.word(at + 2) == "(" => name == "if" || name == "cfg" || name.ends_with("enabled"),
        _ => name != "await",
    })
}

/// Whether there are tokens, and all belong to the noisy `statements` or to a noisy macro.
fn is_noise(code: &Code, tokens: std::ops::Range<usize>, statements: &[Span]) -> bool {
    let mut at = tokens.start;
    while at < tokens.end {
        let statement = statements.iter().find(|statement| statement.start == code.span(at).start);
        let is_noisy_macro = code.word(at + 1) == "!" && macros::noise(code.word(at)).is_some();
        at = match statement {
            Some(statement) => code.index_at(statement.end),
            None if is_noisy_macro => code.skip(at + 2),
            None if code.kind(at) == Some(Kind::Ident) && code.word(at + 1) == ":" => at + 3,
            None => return false,
        };
    }
    !tokens.is_empty()
}
