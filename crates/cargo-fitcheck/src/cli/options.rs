//! The flags and the subcommands. The doc comments here are the text of `--help`.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, CommandFactory};
use fitcheck_sandbox::{AllowedServer, UserPermissions};

use super::filter::Filters;
use crate::build::TestOptions;
use crate::engine::select::{Diff, Shard};
use crate::project::{CargoOptions, Workspace};
use crate::report::Format;

/// Finds the bugs that your tests would miss.
///
/// It makes small changes to a copy of your code, called mutants, and shows those that no test notices.
#[derive(clap::Parser)]
#[command(name = "cargo-fitcheck", bin_name = "cargo fitcheck", version, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 done, 1 a gate such as --min-score is not met, 2 wrong usage, 3 nothing could be measured"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Ignore the `metadata.fitcheck` tables in Cargo.toml, and .cargo/mutants.toml
    #[arg(long, global = true)]
    pub no_config: bool,
    /// Show no progress
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Log each decision, such as a fallback to a slower method, or why no verdict is reused
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// When to use colours
    #[arg(long, value_name = "WHEN", default_value = "auto", global = true)]
    pub color: clap::ColorChoice,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub output: OutputOptions,
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    pub part: PartOptions,
    #[command(flatten)]
    pub cargo: CargoOptions,
    #[command(flatten)]
    pub tests: TestOptions,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run every test against every mutant that it reaches, and show which tests repeat others
    Audit {
        /// Arguments for the test programs, such as a filter on names
        #[arg(last = true, value_name = "TEST ARGS")]
        test_args: Vec<String>,
    },
    /// Print properties that would kill undetected mutants, as a file for tests/
    Suggest {
        /// The longest time to search, besides the builds and the run of your tests
        #[arg(long, value_name = "N", default_value = "40", value_parser = duration)]
        seconds: Duration,
    },
    /// Run the project's properties under coverage guidance, and save any failure
    Fuzz {
        /// How long to fuzz, besides the builds
        #[arg(long, value_name = "N", default_value = "60", value_parser = duration)]
        seconds: Duration,
        /// The seed of the search, which is random by default
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// Fuzz only the tests that have this text in their names
        filter: Option<String>,
    },
    /// Change what some functions give for a few inputs, and show which wrong results the tests let pass
    Spec {
        /// The functions, each as `name` or `Type::name`
        #[arg(required = true, value_name = "FUNCTION")]
        functions: Vec<String>,
        /// Arguments for the test programs, such as a filter on names
        #[arg(last = true, value_name = "TEST ARGS")]
        test_args: Vec<String>,
    },
    /// Run again on each save, with the edited function first, and print what has changed
    Watch {
        /// Arguments for the test programs, such as a filter on names
        #[arg(last = true, value_name = "TEST ARGS")]
        test_args: Vec<String>,
    },
    /// Serve an editor as a language server, which shows undetected mutants in the code
    Lsp,
    /// List the mutants, without testing them
    List {
        /// List what a run leaves out, and why. This builds the code, to see what `cfg` turns off
        #[arg(long)]
        skipped: bool,
        /// Print a JSON array, with each mutant's place and replacement
        #[arg(long, conflicts_with = "skipped")]
        json: bool,
    },
    /// Print a mutant as a patch, for `git apply` in the workspace's root
    Show { id: String },
    /// Show the evidence for a mutant's verdict
    Why {
        /// The mutant's id, as the summary and `cargo fitcheck list` show it
        id: String,
        /// Judge the mutant again first
        #[arg(long)]
        rerun: bool,
        /// Arguments for the test programs, such as a filter on names
        #[arg(last = true, value_name = "TEST ARGS", requires = "rerun")]
        test_args: Vec<String>,
    },
    /// Print the findings of the last report that matter most
    Findings {
        /// How many to print
        #[arg(long, value_name = "N", default_value = "10")]
        top: std::num::NonZeroUsize,
        /// Print a JSON array, with each finding's mutants and tests
        #[arg(long)]
        json: bool,
    },
    /// Judge one finding's mutants again, and exit with 1 if any is still undetected
    Recheck {
        /// The id of the finding, or of any of its mutants
        id: String,
        /// Print a JSON object, with each mutant's verdict
        #[arg(long)]
        json: bool,
        /// Arguments for the test programs, such as a filter on names
        #[arg(last = true, value_name = "TEST ARGS")]
        test_args: Vec<String>,
    },
    /// Print a few tests that kill every mutant with a witness in the last report, as a patch for `git apply`
    Patch,
    /// Join the reports of all shards of a run
    Merge {
        /// Each shard's report.json, or its folder
        #[arg(required = true, value_name = "REPORT")]
        reports: Vec<Utf8PathBuf>,
    },
    /// Print a shell's completions for `cargo-fitcheck`
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
pub struct RunOptions {
    /// How many tests to run at once [default: one for each core, and more while tests sleep]
    #[arg(short, long, value_name = "N", value_parser = positive, global = true)]
    jobs: Option<NonZero<u32>>,
    /// Reuse nothing from earlier runs
    #[arg(long, global = true)]
    pub fresh: bool,
    /// Stop at the first undetected mutant that no baseline has, and exit with 1
    #[arg(long, global = true)]
    stop_at_survivor: bool,
    /// Taken for the sake of `cargo test`'s flags. A run always names every failing test
    #[arg(long, hide = true, global = true)]
    no_fail_fast: bool,
    /// Look for no witnesses, and for no proofs of equivalence
    #[arg(long, global = true)]
    pub no_explain: bool,
    /// Time for explaining [default: up to the run's own time, 0.1 for each undetected mutant, or 15]
    #[arg(long, value_name = "N", value_parser = duration, conflicts_with = "no_explain", global = true)]
    pub explain_seconds: Option<Duration>,
    /// Call functions with made-up arguments even where the system cannot confine them
    #[arg(long, global = true)]
    pub explain_unconfined: bool,
    /// Multiply the limits on steps, time, memory and output that make a timeout; below 1 lowers them
    #[arg(long, value_name = "N", default_value = "1", value_parser = factor, global = true)]
    pub limit_factor: f64,
    /// Stop after this long, and estimate the score from a fair sample of the mutants
    #[arg(long, value_name = "N", value_parser = duration, global = true)]
    pub max_seconds: Option<Duration>,
    /// Let tests, and so mutants, write to this file or folder
    #[arg(long, value_name = "PATH", value_parser = real_path, global = true)]
    allow_write: Vec<PathBuf>,
    /// Let tests, and so mutants, use this server: HOST:PORT, HOST, or the path of a Unix socket
    #[arg(long, value_name = "ADDRESS", global = true)]
    allow_connect: Vec<AllowedServer>,
    /// Tests pick a server or a database by FITCHECK_WORKER, so they need not take turns
    #[arg(long, global = true)]
    server_per_job: bool,
    /// Run even where the system cannot refuse mutants' writes. It turns off no protection that exists
    #[arg(long, global = true)]
    pub unconfined: bool,
    /// Judge N mutants again by plain edit and `cargo test`, and exit with 3 if any verdict differs
    #[arg(long, value_name = "N", value_parser = positive, global = true)]
    pub verify: Option<NonZero<u32>>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reports and gates")]
pub struct OutputOptions {
    /// Folder for the reports [default: target/fitcheck]
    #[arg(long, value_name = "DIR", global = true)]
    pub out: Option<Utf8PathBuf>,
    /// Write these there too
    #[arg(long, value_name = "NAME", value_delimiter = ',', global = true)]
    pub format: Vec<Format>,
    /// Exit with 1 if the mutation score is below this percentage
    #[arg(long, value_name = "N", value_parser = percentage, global = true)]
    pub min_score: Option<f64>,
    /// Exit with 1 if a mutant is undetected that was not so in this report.json, and show only those
    #[arg(long, value_name = "REPORT", global = true)]
    pub baseline: Option<Utf8PathBuf>,
    /// Show where the time went
    #[arg(long, global = true)]
    pub timings: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Part of a run")]
pub struct PartOptions {
    /// Only what has changed since this branch left REV, committed or not
    #[arg(long, value_name = "REV", global = true)]
    since: Option<String>,
    /// Only what this diff changes; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "since", global = true)]
    in_diff: Option<Utf8PathBuf>,
    /// Only the K-th of N equal shares, from 1
    #[arg(long, value_name = "K/N", global = true)]
    pub shard: Option<Shard>,
}

impl Cli {
    /// An audit and suggestions need every verdict, so only a usual run stops.
    pub fn stops_at_survivor(&self) -> bool {
        self.run.stop_at_survivor && self.command.is_none()
    }
}

/// The flags on a command line that say how tests are built, run and explained. A command that repeats one verdict needs
/// these, and none of the flags that choose mutants. It also needs `--out`, whose folder is no input of the tests.
pub fn flags_to_repeat(args: &[OsString], given: &ArgMatches) -> Vec<String> {
    const OTHERS: [&str; 10] = [
        "out",
        "no-config",
        "no-explain",
        "explain-seconds",
        "explain-unconfined",
        "limit-factor",
        "allow-write",
        "allow-connect",
        "server-per-job",
        "unconfined",
    ];
    let for_cargo = TestOptions::augment_args(CargoOptions::augment_args(clap::Command::new("")));
    let mut words = Vec::new();
    for flag in Cli::command().get_arguments() {
        let Some(name) = flag.get_long() else { continue };
        let id = flag.get_id().as_str();
        let is_needed = OTHERS.contains(&name) || for_cargo.get_arguments().any(|other| other.get_id() == id);
        if !is_needed || given.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        if flag.get_action().takes_values() {
            for value in given.get_raw(id).into_iter().flatten() {
                words.extend([format!("--{name}"), value.to_string_lossy().into_owned()]);
            }
        } else {
            words.push(format!("--{name}"));
        }
    }
    let test_arguments = args.iter().skip_while(|&arg| arg != "--");
    words.extend(test_arguments.map(|arg| arg.to_string_lossy().into_owned()));
    words
}

impl RunOptions {
    pub fn permissions(&self) -> UserPermissions {
        UserPermissions {
            paths: self.allow_write.clone(),
            servers: self.allow_connect.clone(),
            has_server_per_job: self.server_per_job,
        }
    }

    pub fn jobs(&self) -> usize {
        self.jobs
            .map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), |jobs| jobs.get() as usize)
    }

    /// How many tests may be in progress at once, counting those that sleep.
    ///
    /// Each such test has a worker's number of its own. The user may have set up a server for each number below `jobs`,
    /// and a test under nextest may count on its slots. So only a run with neither gets more workers than jobs.
    pub fn workers(&self, uses_nextest: bool) -> usize {
        const WORKERS_PER_CORE: usize = 16;
        const MOST_SLEEPING: usize = 128;
        let jobs = self.jobs();
        if self.jobs.is_some() || self.server_per_job || uses_nextest {
            return jobs;
        }
        (jobs * WORKERS_PER_CORE).min(jobs + MOST_SLEEPING)
    }
}

impl OutputOptions {
    pub fn folder(&self, workspace: &Workspace) -> Utf8PathBuf {
        self.out.clone().unwrap_or_else(|| workspace.users_target_dir().join("fitcheck"))
    }
}

impl PartOptions {
    pub fn diff(&self, root: &Utf8Path) -> Result<Option<Diff>> {
        let since = self.since.as_ref().map(|revision| Diff::since(root, revision));
        since.or(self.in_diff.as_ref().map(|path| Diff::in_file(root, path))).transpose()
    }

    /// Whether the run is a shard, or is narrowed by a diff. Such a run may rightly have nothing to do.
    pub fn is_part(&self) -> bool {
        self.since.is_some() || self.in_diff.is_some() || self.shard.is_some()
    }
}

fn positive(text: &str) -> Result<NonZero<u32>, &'static str> {
    text.parse().or(Err("expected a whole number above 0"))
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&factor| factor > 0.0 && factor <= 1e6).ok_or("expected a number above 0")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

/// The path need not exist yet, since a build or a setup script may make it.
fn real_path(text: &str) -> anyhow::Result<PathBuf> {
    Ok(fitcheck_sandbox::files::real_so_far(text.as_ref())?)
}
