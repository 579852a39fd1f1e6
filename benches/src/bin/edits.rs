//! Times `cargo fitcheck` after a small edit, against `cargo test` after the same edit.
//!
//! Each crate gets five edits that add a line to a function, and five that add a copy of one of its tests. The functions and
//! the tests are spread evenly over the crate. The edits to functions are then made again under `cargo fitcheck watch`.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use benches::corpus::{self, Crate, cargo};
use benches::{median, read_json, timed};
use clap::Parser;

const EDITS: usize = 5;

#[derive(Parser)]
struct Options {
    /// The crates to measure, each as NAME@VERSION
    #[arg(default_values = ["semver@1.0.28", "indexmap@2.15.0", "regex-syntax@0.8.12", "hexyl@0.17.0", "csv@1.4.0"])]
    crates: Vec<String>,
    /// Where the crates are unpacked. It must be outside any workspace
    #[arg(long, default_value_os_t = std::env::temp_dir().join("fitcheck-benches"))]
    dir: PathBuf,
}

/// An edit inserts some text before a line. Lines count from 0.
struct Edit {
    file: PathBuf,
    line: usize,
    text: String,
}

/// The seconds that the two tools took after one edit.
struct Times {
    cargo_test: f64,
    fitcheck: f64,
}

fn main() -> Result<()> {
    let options = Options::parse();
    println!("| Crate | Edit | `cargo test` | fitcheck | Ratio | Worst ratio |\n|---|---|--:|--:|--:|--:|");
    for name in &options.crates {
        let Crate { name, version } = Crate::parse(name)?;
        let root = corpus::unpack(name, version, &options.dir)?;
        timed(cargo(&root).arg("test"), &[0])?;
        let run = || timed(cargo(&root).args(["fitcheck", "--no-explain"]), &[0]);
        run()?;
        let functions = edits_to_functions(&root)?;
        let mut cargo_times = Vec::new();
        for (kind, edits) in [("A new test", new_tests(&root)?), ("A line", functions)] {
            let mut times = Vec::new();
            for edit in &edits {
                edit.make()?;
                times.push(Times { cargo_test: timed(cargo(&root).arg("test"), &[0])?, fitcheck: run()? });
                eprintln!(
                    "{}:{}: {}",
                    edit.file.display(),
                    edit.line,
                    read_json(&report_path(&root))?["fitcheck"]["seconds"]
                );
            }
            print_row(name, kind, &times);
            cargo_times = times.iter().map(|times| times.cargo_test).collect();
        }
        let watched = watch(&root, &edits_to_functions(&root)?)?;
        let times = cargo_times.into_iter().zip(watched).map(|(cargo_test, fitcheck)| Times { cargo_test, fitcheck });
        print_row(name, "A line, until `watch` has the function's verdicts", &times.collect::<Vec<_>>());
    }
    Ok(())
}

fn report_path(root: &Path) -> PathBuf {
    root.join("target/fitcheck/report.json")
}

impl Edit {
    fn make(&self) -> Result<()> {
        let text = fs::read_to_string(&self.file)?;
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        lines.insert(self.line, &self.text);
        Ok(fs::write(&self.file, lines.concat())?)
    }
}

/// A few of the `edits`, which are in the order of the source. The last comes first, so that no edit moves another's line.
fn spread(edits: Vec<Edit>) -> Vec<Edit> {
    let step = (edits.len() / EDITS).max(1);
    edits.into_iter().rev().skip(step / 2).step_by(step).take(EDITS).collect()
}

/// Adds a statement that does nothing to functions that tests run.
fn edits_to_functions(root: &Path) -> Result<Vec<Edit>> {
    let report = read_json(&report_path(root))?;
    let mut edits: Vec<Edit> = Vec::new();
    for (path, file) in report["files"].as_object().context("the report has no files")? {
        let lines: Vec<&str> = file["source"].as_str().unwrap_or_default().lines().collect();
        for mutant in file["mutants"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|mutant| mutant["mutatorName"] == "body" && mutant["status"] == "Killed")
        {
            let line = mutant["location"]["start"]["line"].as_u64().context("a mutant has no line")? as usize - 1;
            if line > 0 && lines[line - 1].ends_with('{') && edits.last().is_none_or(|last| last.line != line) {
                edits.push(Edit { file: root.join(path), line, text: "let _edited = 1;\n".to_owned() });
            }
        }
    }
    Ok(spread(edits))
}

fn new_tests(root: &Path) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for file in glob::glob(&format!("{}/[st][re][cs]*/**/*.rs", root.display()))? {
        let file = file?;
        let text = fs::read_to_string(&file)?;
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        for (line, pair) in lines.windows(2).enumerate().skip(1) {
            let Some(indent) = pair[0].strip_suffix("#[test]\n") else { continue };
            let length = lines[line..].iter().position(|later| later.strip_prefix(indent) == Some("}\n"));
            if let Some(length) = length.filter(|_| pair[1].ends_with("() {\n") && lines[line - 1].trim().is_empty()) {
                let text = lines[line..=line + length].concat().replacen("() {", "_again() {", 1);
                edits.push(Edit { file: file.clone(), line, text });
            }
        }
    }
    Ok(spread(edits))
}

/// For each edit, the seconds from its save until the verdicts of its function are printed.
fn watch(root: &Path, edits: &[Edit]) -> Result<Vec<f64>> {
    // The program is started without cargo, so that it is the process that gets killed.
    let mut command = std::process::Command::new("cargo-fitcheck");
    command.args(["watch", "--no-explain", "--quiet"]).current_dir(root).env_remove("CARGO_TARGET_DIR");
    let mut watcher = command.env("RUST_BACKTRACE", "0").stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(watcher.stdout.take().context("the watcher has no output")?).lines();
    let mut measure = || -> Result<Vec<f64>> {
        wait_for(&mut lines, "Watching for saves")?;
        let mut seconds = Vec::new();
        for edit in edits {
            let saved = Instant::now();
            edit.make()?;
            wait_for(&mut lines, "Edited ")?;
            seconds.push(saved.elapsed().as_secs_f64());
            wait_for(&mut lines, "Mutation score")?;
        }
        Ok(seconds)
    };
    let seconds = measure();
    watcher.kill()?;
    watcher.wait()?;
    seconds
}

fn wait_for(lines: &mut Lines<BufReader<ChildStdout>>, start: &str) -> Result<()> {
    let found =
        lines.map_while(Result::ok).find(|line| line.starts_with(start) || line.starts_with("Watching for saves"));
    found
        .filter(|line| line.starts_with(start))
        .map(drop)
        .with_context(|| format!("the watcher did not print `{start}`"))
}

/// Each figure but the last is a median.
fn print_row(name: &str, edit: &str, times: &[Times]) {
    let ratios = times.iter().map(|times| times.fitcheck / times.cargo_test);
    println!(
        "| {name} | {edit} | {:.1} s | {:.1} s | {:.1}× | {:.1}× |",
        median(times.iter().map(|times| times.cargo_test)),
        median(times.iter().map(|times| times.fitcheck)),
        median(ratios.clone()),
        ratios.fold(0.0, f64::max),
    );
}
