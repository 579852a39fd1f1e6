//! `cargo fitcheck spec`: prints which wrong results the tests would let pass, and which tests repeat others.

use anyhow::Result;

use super::discover::UserRequest;
use super::progress::Progress;
use super::terminal::{print, printable_lines};
use crate::project::Workspace;

pub fn spec(request: &UserRequest, workspace: Workspace, functions: &[String]) -> Result<()> {
    let (discovery, _) = request.discover(workspace)?;
    let progress = Progress::new(request.cli.quiet);
    let report = request.open_engine(&discovery)?.spec(&discovery, functions, &progress)?;
    progress.clear();
    print(&format!("\n{}\n", printable_lines(&report.to_string()).join("\n")))
}
