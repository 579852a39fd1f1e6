//! Annotations for GitHub Actions. Each is a *workflow command* in the log,
//! which puts a note on a line of a pull request.
//!
//! They are printed and not written to a file, so they are not among the choices of `--format`.

use super::problems::{Problem, headline, problems};
use crate::report::Report;

/// GitHub shows at most this many warnings for one step.
const MOST_WARNINGS: usize = 10;

pub fn annotations(report: &Report) -> String {
    problems(report).iter().take(MOST_WARNINGS).map(annotation).collect()
}

fn annotation(Problem { path, mutant, .. }: &Problem) -> String {
    let (start, end) = (mutant.location.start, mutant.location.end);
    let mut place = format!("file={},line={},endLine={}", escape_property(path.as_str()), start.line, end.line);
    // GitHub takes columns only for a range within one line.
    if start.line == end.line {
        place += &format!(",col={},endColumn={}", start.column, end.column);
    }
    let title = format!("Mutant {} {}", mutant.id, mutant.verdict().word());
    let mut message = headline(mutant);
    if let Some(witness) = &mutant.witness {
        message += &format!("\n\n{}", witness.code().trim_end());
    }
    format!("::warning {place},title={}::{}\n", escape_property(&title), escape_message(&message))
}

fn escape_message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}

/// Makes text safe to print in a log on GitHub Actions.
///
/// The runner obeys a line that starts with `::`, and `##[` anywhere. A zero-width space breaks each of those.
pub fn without_commands(text: &str) -> String {
    let mut safe = String::new();
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with("::") {
            safe.push('\u{200b}');
        }
        safe.push_str(line);
    }
    safe.replace("##[", "##\u{200b}[")
}
