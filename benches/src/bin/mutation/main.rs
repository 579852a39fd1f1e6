//! Compares the speed of `cargo fitcheck` with its *peers*, cargo-gamma and cargo-mutants, and counts its witnesses.
//! All three must be on the path.

mod tools;
mod witnesses;

use std::path::PathBuf;

use anyhow::Result;
use benches::corpus::{self, Crate, LIBRARIES, PROJECTS};
use clap::{Parser, ValueEnum};

use crate::witnesses::Witnesses;

#[derive(Parser)]
struct Options {
    /// The crates to measure, each as NAME@VERSION, or `libraries` or `projects` for a whole corpus
    #[arg(default_values = ["libraries", "projects"])]
    crates: Vec<String>,
    /// The tools to compare with
    #[arg(long, value_delimiter = ',', default_values = ["gamma", "mutants"])]
    peers: Vec<Peer>,
    /// Where the crates are unpacked. It must be outside any workspace
    #[arg(long, default_value_os_t = std::env::temp_dir().join("fitcheck-benches"))]
    dir: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Peer {
    Gamma,
    Mutants,
}

impl Peer {
    fn name(self) -> &'static str {
        match self {
            Self::Gamma => "cargo-gamma",
            Self::Mutants => "cargo-mutants",
        }
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    println!(
        "| Crate | Tool | Scored mutants | Of them, run | Whole run | Per mutant | Times fitcheck's run | Times fitcheck's mutant |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    let subjects = options.crates.iter().flat_map(|name| match name.as_str() {
        "libraries" => LIBRARIES.to_vec(),
        "projects" => PROJECTS.to_vec(),
        other => vec![other],
    });
    let mut comparisons = Vec::new();
    let mut witnesses = Vec::new();
    for subject in subjects {
        let parsed = Crate::parse(subject)?;
        match measure(parsed, &options) {
            Ok((found, explained)) => {
                comparisons.extend(found);
                witnesses.push((parsed.name, explained));
            }
            Err(error) => eprintln!("{subject} could not be measured: {error:#}"),
        }
    }
    for &peer in &options.peers {
        let of_peer = comparisons.iter().filter(|comparison| comparison.peer == peer);
        let logarithms: Vec<f64> = of_peer.map(|comparison| comparison.ratio.ln()).collect();
        let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
        println!("\n{}: {mean:.1}× as a geometric mean of {} crates", peer.name(), logarithms.len());
    }
    println!("\n{}", Witnesses::HEADER);
    for (name, of_crate) in &witnesses {
        println!("{}", of_crate.row(name));
    }
    println!(
        "{}",
        witnesses.iter().map(|(_, of_crate)| *of_crate).fold(Witnesses::default(), Witnesses::plus).row("All")
    );
    Ok(())
}

/// How one peer did on one crate.
struct Comparison {
    peer: Peer,
    /// The peer's time per mutant, divided by fitcheck's.
    ratio: f64,
}

/// Runs each tool on one crate, and prints a row for each. A peer that fails has no row and no comparison.
fn measure(subject: Crate, options: &Options) -> Result<(Vec<Comparison>, Witnesses)> {
    let unpack_again = || corpus::unpack(subject.name, subject.version, &options.dir);
    let root = unpack_again()?;
    let (fitcheck, parts, witnesses) = tools::fitcheck(subject, &root)?;
    let ratio = |run: &tools::Run| run.milliseconds_each() / fitcheck.milliseconds_each();
    let print_row = |tool: &str, run: &tools::Run| {
        let tools::Run { scored, tested, seconds } = run;
        println!(
            "| {} | {tool} | {scored:.0} | {tested} | {seconds:.1} s | {:.1} ms | {:.1}× | {:.1}× |",
            subject.name,
            run.milliseconds_each(),
            seconds / fitcheck.seconds,
            ratio(run),
        );
    };
    print_row(&format!("fitcheck ({parts})"), &fitcheck);
    let mut comparisons = Vec::new();
    for &peer in &options.peers {
        let run = match peer {
            Peer::Gamma => tools::gamma(&unpack_again()?),
            Peer::Mutants => tools::mutants(subject, &unpack_again()?),
        };
        match run {
            Ok(run) => {
                print_row(peer.name(), &run);
                comparisons.push(Comparison { peer, ratio: ratio(&run) });
            }
            Err(error) => eprintln!("{} could not run on {}: {error:#}", peer.name(), subject.name),
        }
    }
    // The run of a peer may have edited the crate.
    unpack_again()?;
    Ok((comparisons, witnesses))
}
