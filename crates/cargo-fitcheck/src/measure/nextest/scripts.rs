//! Runs nextest's setup scripts. They hold no mutant, and run in the real workspace, as nextest runs them.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::config::{Script, ScriptCommand, Words};
use crate::project::Workspace;

pub struct SetupScript {
    pub name: String,
    program: Utf8PathBuf,
    args: Vec<String>,
    dir: Utf8PathBuf,
    env: BTreeMap<String, String>,
    /// The variables that it gave its tests, once it has run.
    pub exported: OnceLock<BTreeMap<String, String>>,
}

impl SetupScript {
    /// `env` are the variables from cargo's configuration.
    pub fn new(name: String, script: Script, workspace: &Workspace, mut env: BTreeMap<String, String>) -> Result<Self> {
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

    /// `common` are nextest's variables. What the script starts, such as a server, is left running.
    pub fn run(&self, common: &BTreeMap<String, String>, scratch: &Utf8Path) -> Result<()> {
        let (exports, log) = (scratch.join("nextest-env"), scratch.join("nextest-log"));
        fs::write(&exports, "")?;
        // A server that the script leaves running would keep a pipe open.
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
