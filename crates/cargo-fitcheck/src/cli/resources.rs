//! What a run holds for as long as it lasts.

use anyhow::{Result, ensure};
use fitcheck_sandbox::{Sandbox, Scratch};

use super::progress::warn;
use super::{Cli, Survey};
use crate::build::Toolchain;
use crate::measure::secrets::Secrets;
use crate::project::Layout;

pub struct Resources {
    pub layout: Layout,
    pub toolchain: Toolchain,
    pub scratch: Scratch,
    pub sandbox: Sandbox,
    /// Those that are known before any build.
    pub secrets: Secrets,
}

impl Resources {
    pub fn claim(survey: &Survey, cli: &Cli) -> Result<Self> {
        let layout = Layout::claim(&survey.workspace)?;
        let toolchain = Toolchain::detect(&cli.cargo)?;
        let scratch = Scratch::create(layout.cleaner())?;
        let sandbox = Sandbox::open(scratch.path(), survey.workspace.project_folders(), cli.run.permissions())?;
        let secrets = Secrets::of_project(&survey.sources, toolchain.config.variables());
        Ok(Self { layout, toolchain, scratch, sandbox, secrets })
    }

    /// Fails unless the system protects the user's files, or the user has agreed to do without.
    pub fn ensure_safe_to_run(&self, cli: &Cli) -> Result<()> {
        let protection = self.sandbox.protection;
        ensure!(
            protection.refuses_writes || cli.run.unconfined,
            "this system cannot keep mutants from changing your files: a write outside the sandbox was tried, and got through\n\n\
             help: on a machine that you can throw away, or to accept that risk, pass `--unconfined`\n\
             help: to accept it for good, put `unconfined = true` under [package.metadata.fitcheck] in Cargo.toml"
        );
        if !protection.refuses_writes {
            warn("tests run in a copy, but this system cannot keep them from writing outside it");
        }
        if !protection.refuses_connections {
            warn("this system cannot keep mutants from the servers that it can reach");
        }
        Ok(())
    }
}
