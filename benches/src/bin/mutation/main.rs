//! Times `cargo fitcheck` beside cargo-gamma and cargo-mutants. All three must be on the path.

mod tools;

use std::path::PathBuf;

use anyhow::Result;
use benches::corpus;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    #[arg(default_values = ["strsim", "semver", "humantime"])]
    crates: Vec<String>,
    #[arg(long, value_delimiter = ',', default_values = ["gamma", "mutants"])]
    peers: Vec<Peer>,
    /// cargo-mutants tests one mutant in this many
    #[arg(long, default_value_t = 8)]
    sample: u32,
    /// Where the crates are unpacked. It must be outside any workspace
    #[arg(long, default_value_os_t = std::env::temp_dir().join("fitcheck-benches"))]
    dir: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Peer {
    Gamma,
    Mutants,
}

fn main() -> Result<()> {
    let options = Options::parse();
    println!(
        "| Crate | Tool | Scored mutants | Whole run | Per mutant | Against fitcheck | Own builds | Times the floor |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for name in &options.crates {
        let fresh = || corpus::unpack(name, &options.dir);
        let root = fresh()?;
        let ours = tools::fitcheck(name, &root)?;
        let floor = tools::floor(name, &root)?;
        let print = |tool: &str, run: &tools::Run| {
            let own = run.own_builds.map(|(count, seconds)| format!("{count} in {seconds:.1} s")).unwrap_or_default();
            let (each, ratio) = (run.milliseconds_each(), run.milliseconds_each() / ours.milliseconds_each());
            println!(
                "| {name} | {tool} | {} | {:.1} s | {each:.1} ms | {ratio:.1}× | {own} | {:.1}× |",
                run.scored,
                run.seconds,
                run.seconds / floor
            );
        };
        print("fitcheck", &ours);
        for peer in &options.peers {
            let (tool, run) = match peer {
                Peer::Gamma => ("cargo-gamma", tools::gamma(&fresh()?)),
                Peer::Mutants => ("cargo-mutants", tools::mutants(name, &fresh()?, options.sample)),
            };
            match run {
                Ok(run) => print(tool, &run),
                Err(error) => eprintln!("{tool} could not run on {name}: {error:#}"),
            }
        }
    }
    Ok(())
}
