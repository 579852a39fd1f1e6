//! The undetected mutants as a list of problems, for the formats that show problems on lines of code.

use camino::{Utf8Path, Utf8PathBuf};

use crate::report::{File, Mutant, Report, VerdictKind};
use crate::text::printable;

/// An undetected mutant that is not in the baseline.
pub struct Problem<'a> {
    /// The path of the mutant's file, from the root of the git repository.
    pub path: Utf8PathBuf,
    pub file: &'a File,
    pub mutant: &'a Mutant,
}

/// A kind of problem. Some formats want the kinds listed before the problems themselves.
pub struct Rule {
    /// The [word](VerdictKind::word) of the verdict that the rule's problems have.
    pub id: &'static str,
    pub title: &'static str,
    /// What the problem means, and what the user should do.
    pub advice: &'static str,
}

pub const RULES: [Rule; 2] = [
    Rule {
        id: "survived",
        title: "A mutant survived",
        advice: "Tests run this code, but still pass when it is changed. \
                 Add an input or an assertion that notices the change.",
    },
    Rule {
        id: "uncovered",
        title: "No test reaches a mutant",
        advice: "No test runs this code, so none would notice a bug in it. Add a test that runs it.",
    },
];

/// The report's problems, with the most useful first, because some tools show only a few.
///
/// What a diff has weakened comes first, and then the problems with a witness. Within each group, survivors come before uncovered mutants.
pub fn problems(report: &Report) -> Vec<Problem<'_>> {
    let mut problems = Vec::new();
    for (path, file) in &report.files {
        for mutant in file.mutants.iter().filter(|mutant| mutant.needs_attention()) {
            problems.push(Problem { path: path_in_repository(report, path), file, mutant });
        }
    }
    problems.sort_by_key(|Problem { mutant, .. }| {
        (mutant.weakened.is_none(), mutant.witness.is_none(), mutant.verdict() == VerdictKind::Uncovered)
    });
    problems
}

/// Turns a path from the workspace's root, as the report has it, into a path from the git repository's root.
pub fn path_in_repository(report: &Report, path: &Utf8Path) -> Utf8PathBuf {
    report.fitcheck.workspace_path.join(path)
}

/// One line on a mutant: its verdict, its edit, its diagnosis, and the effect that its witness shows.
pub fn headline(mutant: &Mutant) -> String {
    let mut text = format!("{}: {}", mutant.verdict().word(), mutant.description);
    if let Some(weakening) = mutant.weakening() {
        text += &format!(". {weakening}");
    }
    if let Some(diagnosis) = &mutant.diagnosis {
        text += &format!(". {}", diagnosis.text);
    }
    if let Some(witness) = &mutant.witness {
        text += &format!(". {}", witness.effect);
    }
    printable(&text)
}
