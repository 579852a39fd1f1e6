//! `cargo fitcheck patch`: adds the witnesses of the last report to the project's files, in the project's own format.

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use camino::Utf8Path;
use fitcheck_source::error::bail_usage;
use fitcheck_source::syntax::Code;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::options::Cli;
use super::output::JSON;
use super::terminal::tell;
use crate::project::Workspace;
use crate::report::{self, Report, fewest_witnesses, file_changes};
use crate::text::{count, printable};

pub fn witnesses(workspace: &Workspace, cli: &Cli) -> Result<String> {
    let report = Report::load(&cli.output.folder(workspace).join(JSON))?;
    let mutants = report.files.iter().flat_map(|(path, file)| file.mutants.iter().map(|it| (path.as_path(), it)));
    let witnesses = fewest_witnesses(mutants);
    let read = |path: &Utf8Path| {
        std::fs::read_to_string(workspace.root().join(path)).with_context(|| format!("could not read {path}"))
    };
    for path in witnesses.iter().map(|&(path, _)| path).collect::<HashSet<_>>() {
        if read(path).ok().as_ref() != Some(&report.files[path].source) {
            bail_usage!("{path} has changed since the report; run `cargo fitcheck` again");
        }
    }
    let mut text = String::new();
    for (path, change) in file_changes(&witnesses, read)? {
        if change.left_out > 0 {
            let edits = count(change.left_out, "edit");
            tell(&format!(
                "The patch leaves out {edits} of {}, where edits overlap. The next run offers the rest.\n",
                printable(path.as_str())
            ));
        }
        let changed = change.changed_text();
        let formatted = rustfmt(workspace, path, &changed).and_then(|all| in_new_lines(&change.source, &changed, &all));
        text += &report::patch(path, &change.source, &formatted.unwrap_or(changed));
    }
    if witnesses.is_empty() {
        tell("No mutant in the report has a witness.\n");
    } else {
        tell(&format!(
            "{} for {}. They assert what the code does today, so confirm that it is right.\n",
            count(witnesses.len(), "test"),
            count(report.mutants().filter(|mutant| mutant.witness.is_some()).count(), "mutant")
        ));
    }
    Ok(text)
}

/// A file's text as `cargo fmt` would write it. `None` if rustfmt is not installed, or fails.
fn rustfmt(workspace: &Workspace, path: &Utf8Path, text: &str) -> Option<String> {
    let path = workspace.root().join(path);
    let holds_file =
        |package: &&cargo_metadata::Package| package.manifest_path.parent().is_some_and(|dir| path.starts_with(dir));
    let package =
        workspace.members().iter().filter(holds_file).max_by_key(|package| package.manifest_path.as_str().len())?;
    // Rustfmt looks for its configuration from its own folder upwards.
    let mut child = Command::new("rustfmt")
        .args(["--edition", package.edition.as_str()])
        .current_dir(path.parent()?)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    // Rustfmt reads all its input before it writes.
    let was_written = child.stdin.take()?.write_all(text.as_bytes()).is_ok();
    let output = child.wait_with_output().ok().filter(|output| was_written && output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

/// The `changed` text, with only those of rustfmt's changes that touch its new lines. `None` if those do not stand by themselves.
fn in_new_lines(original: &str, changed: &str, formatted: &str) -> Option<String> {
    // Rustfmt may change every line ending, so lines are compared without theirs.
    let [original_lines, old, new] = [original, changed, formatted].map(|text| text.lines().collect::<Vec<_>>());
    let kept: Vec<&str> = changed.split_inclusive('\n').collect();
    let line_ending = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let additions = capture_diff_slices(Algorithm::Myers, &original_lines, &old)
        .into_iter()
        .filter(|it| it.tag() != DiffTag::Equal);
    let added: HashSet<usize> = additions.flat_map(|addition| addition.new_range()).collect();
    let mut result = String::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let range = step.old_range();
        let is_new = (range.start.saturating_sub(usize::from(range.is_empty()))..range.end.max(range.start + 1))
            .any(|line| added.contains(&line));
        if is_new && step.tag() != DiffTag::Equal {
            result.extend(new[step.new_range()].iter().flat_map(|line| [line, line_ending]));
        } else {
            result.extend(kept[range].iter().copied());
        }
    }
    let tokens = |text: &str| {
        let code = Code::new(text.to_owned()).ok()?;
        Some(
            code.indexes(code.whole())
                .map(|at| code.word(at))
                .filter(|&word| word != ",")
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    (result.lines().eq(formatted.lines()) || tokens(&result)? == tokens(changed)?).then_some(result)
}

#[test]
fn the_users_own_lines_are_not_reformatted() {
    let formatted = in_new_lines("a( 1 );\n\nb;\n", "a( 1 );\n\nb;\nc( 2 );\n", "a(1);\n\nb;\nc(\n2,\n);\n");
    assert_eq!(formatted.unwrap(), "a( 1 );\n\nb;\nc(\n2,\n);\n");
}

#[test]
fn line_endings_stay_as_the_file_has_them() {
    let formatted = in_new_lines("a;\r\nb;\n", "a;\r\nb;\nc( 2 );\r\n", "a;\nb;\nc(2);\n");
    assert_eq!(formatted.unwrap(), "a;\r\nb;\nc(2);\r\n");
}
