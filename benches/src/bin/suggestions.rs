//! Runs `cargo fitcheck suggest` on published crates, and keeps what it says so that someone can read it.
//!
//! By default the crates are releases with a bug that a later release has fixed, as its changelog says. The command must be on
//! the path. The tests of some of these crates open sockets on the loopback interface.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use benches::corpus::{self, Crate, LIBRARIES, PROJECTS, cargo};
use clap::Parser;

/// Each faulty release, with its bug.
const KNOWN_BUGS: [(&str, &str); 15] = [
    ("cobs@0.2.3", "`decode` panics on some bytes"),
    ("fixedbitset@0.5.7", "`difference_count` is wrong if the left set is longer"),
    ("fraction@0.13.0", "`floor` and `ceil` are wrong below zero"),
    ("fraction@0.15.3", "The parser panics on a denominator of zero"),
    ("half@2.2.1", "The `sum` of `bf16` values multiplies them"),
    ("half@2.6.0", "`min` and `max` give NaN if `self` is NaN"),
    ("hashlink@0.7.0", "`shrink_to_fit` panics"),
    ("iso8601@0.6.3", "Milliseconds are printed without their leading zeros"),
    ("iso8601@0.6.5", "The parser panics on a large duration"),
    ("rangemap@1.0.1", "`gaps` gives empty ranges"),
    ("rangemap@1.7.0", "`==` compares only the starts of inclusive ranges"),
    ("roxmltree@0.20.0", "The parser panics on an entity with unbalanced tags"),
    ("similar@2.2.0", "The LCS diff panics on equal inputs"),
    ("slab@0.4.3", "`from_iter` panics"),
    ("strsim@0.9.2", "`jaro` gives 0 for two equal texts of one char"),
];

#[derive(Parser)]
struct Options {
    /// `bugs`, `libraries`, `projects`, or crates as NAME@VERSION
    #[arg(default_value = "bugs")]
    crates: Vec<String>,
    /// Where the crates are unpacked. It must be outside any workspace
    #[arg(long, default_value_os_t = std::env::temp_dir().join("fitcheck-benches"))]
    dir: PathBuf,
    /// Further arguments for the command
    #[arg(last = true)]
    arguments: Vec<String>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let crates = options.crates.iter().flat_map(|name| match name.as_str() {
        "bugs" => KNOWN_BUGS.map(|(release, _)| release).to_vec(),
        "libraries" => LIBRARIES.to_vec(),
        "projects" => PROJECTS.to_vec(),
        release => vec![release],
    });
    println!("| Crate | Known bug | Possible bugs | Time | Messages |\n|---|---|--:|--:|---|");
    for release in crates {
        let Crate { name, version } = Crate::parse(release)?;
        let root = corpus::unpack(name, version, &options.dir)?;
        let started = Instant::now();
        let output = cargo(&root).args(["fitcheck", "suggest"]).args(&options.arguments).output()?;
        let seconds = started.elapsed().as_secs_f64();
        let messages = options.dir.join(format!("{release}.txt"));
        fs::write(&messages, &output.stderr)?;
        fs::write(options.dir.join(format!("{release}.rs")), &output.stdout)?;
        let shown = String::from_utf8_lossy(&output.stderr).matches("possible bug:").count();
        let shown = if output.status.success() { shown.to_string() } else { "The command failed".to_owned() };
        let bug = KNOWN_BUGS.iter().find(|known| known.0 == release).map_or("", |known| known.1);
        println!("| {name} {version} | {bug} | {shown} | {seconds:.0} s | {} |", messages.display());
    }
    Ok(())
}
