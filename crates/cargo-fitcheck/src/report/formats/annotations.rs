//! GitHub Actions' workflow commands, which put a note on a line of a pull request.

use super::Finding;
use crate::report::Report;

/// GitHub shows no more for one step.
const MOST_WARNINGS: usize = 10;

pub fn annotations(report: &Report) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let annotation = |Finding { path, mutant, .. }: &Finding| {
        let (start, end) = (mutant.location.start, mutant.location.end);
        let columns = if start.line == end.line {
            format!(",col={},endColumn={}", start.column, end.column)
        } else {
            String::new()
        };
        let title = property(&format!("Mutant {} {}", mutant.id, mutant.verdict().word()));
        let message = mutant
            .witness
            .iter()
            .fold(mutant.headline(), |text, witness| format!("{text}\n\n{}", witness.test.trim_end()));
        format!(
            "::warning file={},line={},endLine={}{columns},title={title}::{}\n",
            property(path.as_str()),
            start.line,
            end.line,
            data(&message)
        )
    };
    report.findings().iter().take(MOST_WARNINGS).map(annotation).collect()
}

/// Puts a zero-width space into whatever in a log the runner would take for a command.
pub fn without_commands(text: &str) -> String {
    let line =
        |line: &str| if line.trim_start().starts_with("::") { format!("\u{200b}{line}") } else { line.to_owned() };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", "##\u{200b}[")
}
