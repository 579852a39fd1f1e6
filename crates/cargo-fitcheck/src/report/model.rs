//! `report.json`: Stryker's mutation-testing-report schema, with some fields of our own.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_judge::{Home, NoWitnessCause};
use fitcheck_source::error::UsageError;
use fitcheck_source::syntax::{Lines, Span};
use serde::{Deserialize, Serialize};

use super::diagnosis::Cause;
pub use crate::engine::{Estimate, LeftOut, Timings, Unwoven, VerdictKind, Weakened};
use crate::measure::trace::LineCoverage;

pub const FORMAT_VERSION: u32 = 1;
/// The `statusReason` of an equivalent mutant starts with this.
pub const EQUIVALENT: &str = "equivalent";
/// The `statusReason` of a proc macro's mutant that keeps a test from building starts with this.
pub const NO_LONGER_BUILD: &str = "the tests no longer build";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema_version: String,
    pub thresholds: Thresholds,
    pub framework: Framework,
    /// The mutated files, by their paths from the workspace root.
    pub files: BTreeMap<Utf8PathBuf, File>,
    pub test_files: BTreeMap<Utf8PathBuf, TestFile>,
    pub fitcheck: Extras,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Thresholds {
    pub high: u8,
    pub low: u8,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Framework {
    pub name: String,
    pub version: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct File {
    pub language: String,
    pub source: String,
    pub package: String,
    pub lines: LineCoverage,
    pub mutants: Vec<Mutant>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mutant {
    pub id: String,
    pub mutator_name: String,
    pub description: String,
    pub location: Location,
    pub replacement: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub killed_by: Vec<TestId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covered_by: Vec<TestId>,
    /// The time that judging the mutant took, in milliseconds.
    pub duration: f64,
    pub function: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_build: bool,
    /// The text completes "The mutant had its own build, because …".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_build_reason: Option<String>,
    /// The mutant is undetected, and was undetected in the baseline too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_baseline: bool,
    /// The mutant was detected before the diff of `--since` or `--in-diff`, and is not now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weakened: Option<Weakened>,
    /// Why the tests miss the mutant. Every undetected mutant has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// Present if a witness was looked for, and none was found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_witness: Option<NoWitness>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    pub cause: Cause,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Witness {
    /// The source of a test to append to the mutant's file. The test passes on the original and fails on the mutant.
    /// It is empty if the witness has `edits`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub test: String,
    /// Where `patch` puts that test, if not beside the mutant's code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<HomeInFile>,
    /// The changes to the user's tests that make one of them fail on the mutant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uses_private: bool,
    /// The name of the test function.
    pub name: String,
    pub effect: String,
    /// The ids of the undetected mutants that the test is known to kill.
    pub kills: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HomeInFile {
    #[serde(flatten)]
    pub place: Home,
    /// A digest of the file's text. If the file has changed, it may have the test already.
    pub file_digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub file: Utf8PathBuf,
    pub location: Location,
    pub replacement: String,
    /// A digest of the file's text, which tells whether the location still holds.
    pub file_digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoWitness {
    #[serde(default)]
    pub cause: NoWitnessCause,
    pub reason: String,
    /// On this many inputs, the mutant did what the original does.
    pub inputs: u64,
}

/// A verdict, in the words of Stryker's schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Killed,
    Timeout,
    Survived,
    NoCoverage,
    CompileError,
    Ignored,
    #[default]
    Pending,
}

/// A stretch of source text. The end is not part of it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Location {
    pub start: Position,
    pub end: Position,
}

/// The line and the column both count from 1. The column counts UTF-16 units.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TestFile {
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    pub id: TestId,
    pub name: String,
    /// The test's time in milliseconds, alone in a process and without any mutant.
    pub duration: f64,
    /// The entry stands for all the tests of a program, run together.
    #[serde(default, rename = "wholeProgram", skip_serializing_if = "std::ops::Not::not")]
    pub is_whole_program: bool,
    /// The test both passed and failed without any mutant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    /// The test took different paths in two runs without any mutant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub varies: bool,
}

/// A test's id. The schema wants a string, but a large report holds millions of ids, so in memory they are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TestId(pub u32);

impl From<TestId> for String {
    fn from(id: TestId) -> Self {
        id.0.to_string()
    }
}

impl TryFrom<String> for TestId {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Extras {
    pub format_version: u32,
    /// The name of the root package, or else of the workspace's folder.
    #[serde(default)]
    pub project: String,
    /// The commit that was checked out, with `+` after it if files had changed since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    pub seconds: Timings,
    /// The run has not finished.
    #[serde(rename = "partial")]
    pub is_partial: bool,
    /// Present if `--max-seconds` stopped the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// How many verdicts are from an earlier run.
    pub reused: usize,
    /// Where the workspace is in its git repository.
    pub workspace_path: Utf8PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardOf>,
    /// Code in which no mutants were looked for.
    pub left_out: Vec<LeftOut>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unwoven: Vec<Unwoven>,
    /// The tests that fail without any mutant, and that `--skip-failing` left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_tests: Vec<String>,
    /// The workspace's members that have code, and were not selected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmutated_members: Vec<String>,
    /// Present after an audit. Each mutant's `killed_by` then lists every test that detects the mutant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShardOf {
    pub index: usize,
    pub count: usize,
    /// A digest of what all shards of one run have in common.
    pub run: String,
    /// A digest of what the shard's tests were built with, and of what they read. Empty if the shard ran no test.
    pub inputs: String,
    /// Each mutant's place in the whole run, in the order of this report.
    pub ranks: Vec<usize>,
}

/// What follows from the full matrix of mutants against tests.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    pub tests: Vec<AuditedTest>,
    /// Groups of tests that kill the very same mutants.
    pub equivalent: Vec<Vec<TestId>>,
    /// A small set of tests that together detect every mutant that the whole suite detects.
    pub small_set: Vec<TestId>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditedTest {
    pub id: TestId,
    pub kills: usize,
    /// The ids of the mutants that no other test kills.
    pub kills_alone: Vec<String>,
    /// Another test that kills every mutant that this test kills, and more. Of all such tests, it kills the fewest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subsumed_by: Option<TestId>,
}

impl Mutant {
    pub fn verdict(&self) -> VerdictKind {
        match self.status {
            Status::Killed => VerdictKind::Killed,
            Status::Timeout => VerdictKind::Timeout,
            Status::Survived => VerdictKind::Survived,
            Status::NoCoverage => VerdictKind::Uncovered,
            Status::CompileError => VerdictKind::Invalid,
            Status::Ignored if self.status_reason.as_ref().is_some_and(|reason| reason.starts_with(EQUIVALENT)) => {
                VerdictKind::Equivalent
            }
            Status::Ignored => VerdictKind::Skipped,
            Status::Pending => VerdictKind::Pending,
        }
    }

    /// If a diff has weakened the tests of this mutant, a sentence that says so, without a full stop.
    pub fn weakening(&self) -> Option<String> {
        let Weakened { detected_by, cause } = self.weakened.as_ref()?;
        let by = if detected_by.is_empty() { String::new() } else { format!(" by `{detected_by}`") };
        Some(format!("It was detected before{by}, but {cause}"))
    }

    pub fn needs_attention(&self) -> bool {
        self.verdict().is_undetected() && !self.in_baseline
    }
}

impl Witness {
    /// Whether the witness is one assertion for a test that the user has.
    pub fn is_assertion(&self) -> bool {
        self.code().starts_with("assert")
    }

    /// The new code, without its indentation in the file.
    pub fn code(&self) -> String {
        let Some(edit) = self.edits.first() else { return self.test.clone() };
        let text = edit.replacement.trim_start_matches(['\r', '\n']);
        let indentation = &text[..text.len() - text.trim_start().len()];
        text.lines().flat_map(|line| [line.strip_prefix(indentation).unwrap_or(line), "\n"]).collect()
    }

    /// For a witness with edits, a phrase that says where its code goes, such as "after tests/a.rs:7".
    pub fn place_of_edit(&self) -> Option<String> {
        let Edit { file, location: Location { start, end }, .. } = self.edits.first()?;
        let is_insertion = (start.line, start.column) == (end.line, end.column);
        Some(format!("{} {file}:{}", if is_insertion { "after" } else { "in place of" }, start.line))
    }

    /// Tells this witness from others. Mutants that share a test have the same identity.
    pub fn identity(&self) -> (&str, String, Option<String>) {
        (&self.name, self.code(), self.place_of_edit())
    }
}

impl Edit {
    pub fn digest_of(text: &str) -> String {
        blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
    }
}

impl Location {
    pub fn of(span: Span, lines: &Lines) -> Self {
        let position = |offset| Position { line: lines.line(offset), column: lines.utf16_column(offset) };
        Self { start: position(span.start), end: position(span.end) }
    }

    pub fn span(self, lines: &Lines) -> Span {
        let [start, end] = [self.start, self.end].map(|at| lines.utf16_offset(at.line, at.column));
        Span::new(start, end)
    }
}

impl Report {
    pub fn mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.files.values().flat_map(|file| &file.mutants)
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.test_files.values().flat_map(|file| &file.tests)
    }

    pub fn load(path: &Utf8Path) -> Result<Self, UsageError> {
        let read =
            || anyhow::Ok(serde_json::from_str::<Self>(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?);
        match read() {
            Ok(report) if report.fitcheck.format_version <= FORMAT_VERSION => Ok(report),
            Ok(_) => Err(UsageError(format!("{path} is from a later version of fitcheck"))),
            Err(error) => Err(UsageError(format!("could not read the report {path}: {error}"))),
        }
    }
}
