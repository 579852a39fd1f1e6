//! Runs nextest's setup scripts.
//!
//! A script holds no mutant. So it runs outside the sandbox and in the user's real workspace, as it does under nextest.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::config::{ScriptCommand, ScriptDefinition, Words};
use crate::project::Workspace;

pub struct SetupScript {
    pub name: String,
    program: Utf8PathBuf,
    args: Vec<String>,
    dir: Utf8PathBuf,
    env: BTreeMap<String, String>,
    /// The variables that the script sets for its tests. This is empty until the script has run.
    pub exported: OnceLock<BTreeMap<String, String>>,
}

impl SetupScript {
    /// `env` holds the variables from cargo's configuration. The script's own variables override them.
    pub fn new(
        name: String,
        script: ScriptDefinition,
        workspace: &Workspace,
        mut env: BTreeMap<String, String>,
    ) -> Result<Self> {
        let (line, relative_to, own_env) = match script.command {
            ScriptCommand::Plain(line) => (line, None, BTreeMap::new()),
            ScriptCommand::Detailed { command_line, relative_to, env } => (command_line, relative_to, env),
        };
        env.extend(own_env);
        let words = match line {
            Words::One(line) => shell_words::split(&line).with_context(|| format!("could not read `{line}`"))?,
            Words::Many(words) => words,
        };
        let (program, args) = words.split_first().with_context(|| format!("the setup script `{name}` is empty"))?;
        let program = match relative_to.as_deref() {
            Some("target") => workspace.target_dir().join(program),
            Some("workspace-root") => workspace.root().join(program),
            _ if program.contains(std::path::is_separator) => workspace.root().join(program),
            _ => program.into(),
        };
        Ok(Self {
            name,
            program,
            args: args.to_vec(),
            dir: workspace.root().to_owned(),
            env,
            exported: OnceLock::new(),
        })
    }

    pub fn has_run(&self) -> bool {
        self.exported.get().is_some()
    }

    /// Runs the script, and keeps the variables that it writes to the file `$NEXTEST_ENV`.
    ///
    /// `common` holds the variables that nextest gives to every process. If the script starts another process, such as
    /// a server, that process is left running.
    pub fn run(&self, common: &BTreeMap<String, String>, scratch: &Utf8Path) -> Result<()> {
        let exports = scratch.join("nextest-env");
        let log = scratch.join("nextest-log");
        log::debug!("Nextest's setup script `{}` is run, because a selected test needs it.", self.name);
        fs::write(&exports, "")?;
        // The output goes to a file. A pipe would never close if the script left a server running.
        let output = fs::File::create(&log)?;
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.dir).envs(common).envs(&self.env);
        command.env("NEXTEST_ENV", &exports).env("NEXTEST_WORKSPACE_ROOT", &self.dir);
        let status = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).status();
        let status = status.with_context(|| format!("could not run the setup script `{}`", self.name))?;
        let printed = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        ensure!(status.success(), "the setup script `{}` ended with {status}\n\n{}", self.name, printed.trim_end());
        let exports = fs::read_to_string(&exports)?;
        let variables = exports.lines().filter_map(|line| line.split_once('='));
        self.exported.get_or_init(|| variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect());
        Ok(())
    }
}
