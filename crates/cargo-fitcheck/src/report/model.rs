//! `report.json`: Stryker's mutation-testing-report schema, with some fields of our own.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::error::UsageError;
use fitcheck_source::syntax::{Lines, Span};
use serde::{Deserialize, Serialize};

use super::diagnosis::Cause;
use crate::measure::trace::LineCoverage;

pub const FORMAT_VERSION: u32 = 1;
/// Starts the reason of an ignored mutant that is proved to change nothing.
pub const EQUIVALENT: &str = "equivalent";
/// Starts the reason of a proc macro's mutant that keeps a test from building.
pub const NO_LONGER_BUILD: &str = "the tests no longer build";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema_version: String,
    pub thresholds: Thresholds,
    pub framework: Framework,
    /// By their paths from the workspace root.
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
    /// In milliseconds.
    pub duration: f64,
    pub function: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_build: bool,
    /// It is undetected, and was so in the baseline too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_baseline: bool,
    /// For each that is undetected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// A witness was looked for.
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
    /// Appended to the mutant's file, it passes on the original and fails on the mutant.
    pub test: String,
    pub name: String,
    pub effect: String,
    /// The ids of the undetected mutants that it is known to kill.
    pub kills: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoWitness {
    pub reason: String,
    /// On so many, the mutant did what the original does.
    pub inputs: u64,
}

/// In the schema's words.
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

/// In our words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VerdictKind {
    Killed,
    Timeout,
    Survived,
    Uncovered,
    Equivalent,
    Invalid,
    Skipped,
    Pending,
}

/// The end is exclusive.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Location {
    pub start: Position,
    pub end: Position,
}

/// Both count from 1, and the column counts UTF-16 units.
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
    /// In milliseconds, alone in a process and without any mutant.
    pub duration: f64,
    /// It stands for all of a test program.
    #[serde(default, rename = "wholeProgram", skip_serializing_if = "std::ops::Not::not")]
    pub is_whole_program: bool,
    /// It both passed and failed without any mutant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    /// It took different paths in two runs without any mutant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub varies: bool,
}

/// The schema wants a string. A large report holds millions of these, so they are kept as numbers.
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
    pub seconds: Timings,
    /// The run has not finished.
    #[serde(rename = "partial")]
    pub is_partial: bool,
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
    /// With it, each mutant's `killed_by` is complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShardOf {
    pub index: usize,
    pub count: usize,
    /// A digest of what all shards of one run have in common.
    pub run: String,
    /// A digest of what its tests were built with, and read. Empty if it ran none.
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
    /// Together they detect every mutant that all tests do.
    pub small_set: Vec<TestId>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditedTest {
    pub id: TestId,
    pub kills: usize,
    /// The ids of the mutants that no other test kills.
    pub kills_alone: Vec<String>,
    /// Of the tests that kill all that it does and more, one that kills least.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subsumed_by: Option<TestId>,
}

/// Wall time of each stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timings {
    pub build: f64,
    pub trace: f64,
    pub switched: f64,
    pub own_builds: f64,
    pub explain: f64,
    pub total: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub file: Utf8PathBuf,
    /// None for a whole file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// How many lines of code it has, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<usize>,
    pub reason: String,
}

/// A function whose mutants each had a build of their own, since something fails once it is woven.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unwoven {
    pub file: Utf8PathBuf,
    pub function: String,
    /// Such as "the test `parses` fails".
    pub cause: String,
}

impl Mutant {
    pub fn verdict(&self) -> VerdictKind {
        match self.status {
            Status::Killed => VerdictKind::Killed,
            Status::Timeout => VerdictKind::Timeout,
            Status::Survived => VerdictKind::Survived,
            Status::NoCoverage => VerdictKind::Uncovered,
            Status::CompileError => VerdictKind::Invalid,
            Status::Ignored if self.status_reason.as_ref().is_some_and(|it| it.starts_with(EQUIVALENT)) => {
                VerdictKind::Equivalent
            }
            Status::Ignored => VerdictKind::Skipped,
            Status::Pending => VerdictKind::Pending,
        }
    }

    /// It is in a proc macro, and was killed because a test no longer builds.
    pub fn stops_tests_building(&self) -> bool {
        self.status_reason.as_ref().is_some_and(|reason| reason.starts_with(NO_LONGER_BUILD))
    }

    pub fn needs_attention(&self) -> bool {
        self.verdict().is_undetected() && !self.in_baseline
    }
}

impl VerdictKind {
    pub fn is_scored(self) -> bool {
        self <= Self::Uncovered
    }

    pub fn is_undetected(self) -> bool {
        matches!(self, Self::Survived | Self::Uncovered)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Killed => "killed",
            Self::Timeout => "timeout",
            Self::Survived => "survived",
            Self::Uncovered => "uncovered",
            Self::Equivalent => "equivalent",
            Self::Invalid => "invalid",
            Self::Skipped => "skipped",
            Self::Pending => "pending",
        }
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
