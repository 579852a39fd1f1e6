//! The shims that stand in for rustdoc and for the runner of tests. Each records a command in place of running it.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, ExitCode};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Settings, Shim, kind, reads};
use crate::build::arguments::expanded;

/// The start of the line that the shim prints for a doctest. The name of the doctest's record follows it.
///
/// Rustdoc shows the line under the doctest's name, which is the only way to learn that name.
pub const DOCTEST_TOKEN: &str = "fitcheck-captured:";
/// Rustdoc's private variable that makes a merged program run only the doctest of this number.
const DOCTEST_NUMBER: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";
/// Rustdoc's private variable that names the program which a merged program starts for each doctest.
const DOCTEST_STARTER: &str = "RUSTDOC_DOCTEST_BIN_PATH";
/// The variable that tells [`Shim::MergedDoctest`] the path of the merged program.
const MERGED_PROGRAM: &str = "FITCHECK_MERGED_PROGRAM";

/// A command that a shim was asked to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct ToolCall {
    /// The arguments. For a test or for rustc, the program itself comes first.
    pub args: Vec<String>,
    pub dir: Utf8PathBuf,
    /// The variables that cargo or rustdoc added to the environment.
    pub env: BTreeMap<String, String>,
    /// For a test, the target that it was built for.
    pub target: Option<String>,
}

impl ToolCall {
    /// A call with this process's folder and variables.
    fn current(settings: &Settings, args: Vec<String>) -> Result<Self> {
        Ok(Self { args, dir: std::env::current_dir()?.try_into()?, env: settings.variables(), target: None })
    }

    /// A call of a test program. Its folder is moved to the tests' copy of the workspace.
    fn of_test(settings: &Settings, target: &str, args: Vec<String>) -> Result<Self> {
        let call = Self::current(settings, args)?;
        Ok(Self { dir: settings.in_tests_copy(call.dir.into()).into(), target: Some(target.to_owned()), ..call })
    }
}

/// A name for a record or a file. A later name sorts after an earlier one.
fn unique_name() -> Result<String> {
    Ok(format!("{:024}-{}", SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos(), std::process::id()))
}

/// Records cargo's call of rustdoc. The doctests are built later, by repeating that call.
pub fn rustdoc(settings: &Settings, args: Vec<String>) -> Result<ExitCode> {
    settings.record(kind::RUSTDOCS, &unique_name()?, &ToolCall::current(settings, expanded(args)?)?)?;
    Ok(ExitCode::SUCCESS)
}

/// Has the real rustdoc build the doctests, and records which files it reads.
pub fn doctests(settings: &Settings, args: Vec<String>) -> Result<ExitCode> {
    let (code, reads) = reads::run_and_record(settings, Command::new(&settings.rustdoc).args(args))?;
    settings.record(kind::RUSTDOC_READS, &unique_name()?, &reads)?;
    Ok(code)
}

/// Records a test program that cargo asks to run, or a doctest program that rustdoc asks to run.
pub fn runner(settings: &Settings, target: &str, args: Vec<String>) -> Result<ExitCode> {
    let call = ToolCall::of_test(settings, target, args)?;
    if let Some(folder) = &settings.doctests {
        return keep_doctest_program(settings, target, call, folder);
    }
    settings.record(kind::TESTS, &unique_name()?, &call)?;
    Ok(ExitCode::SUCCESS)
}

/// Copies a doctest program to `folder`, because rustdoc deletes the original, and records each doctest in it.
fn keep_doctest_program(settings: &Settings, target: &str, mut call: ToolCall, folder: &Utf8Path) -> Result<ExitCode> {
    let program = call.args.first_mut().context("rustdoc named no program")?;
    let kept = folder.join(unique_name()?).with_extension(std::env::consts::EXE_EXTENSION);
    fs::copy(&*program, &kept)?;
    *program = kept.to_string();
    let is_merged = memchr::memmem::find(&fs::read(&kept)?, DOCTEST_NUMBER.as_bytes()).is_some();
    if !is_merged {
        return record_doctest(settings, &call);
    }
    // A merged program starts a process for each of its doctests. It is run with another shim as that process.
    let starter = Shim::MergedDoctest.install(&settings.records.join(unique_name()?).join(target))?;
    let mut merged = Command::new(&kept);
    let status = merged.args(&call.args[1..]).env(DOCTEST_STARTER, starter).env(MERGED_PROGRAM, &kept).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Records one doctest of a merged program. The recorded variables include [`DOCTEST_NUMBER`], which selects it.
pub fn merged_doctest(settings: &Settings, target: &str) -> Result<ExitCode> {
    let mut call = ToolCall::of_test(settings, target, vec![std::env::var(MERGED_PROGRAM)?])?;
    call.env.retain(|name, _| name != DOCTEST_STARTER && name != MERGED_PROGRAM);
    record_doctest(settings, &call)
}

/// Records a doctest and prints its token. It then fails, because rustdoc shows the output only of a failed doctest.
fn record_doctest(settings: &Settings, call: &ToolCall) -> Result<ExitCode> {
    let name = unique_name()?;
    settings.record(kind::DOCTESTS, &name, call)?;
    println!("{DOCTEST_TOKEN}{name}");
    Ok(ExitCode::from(101))
}
