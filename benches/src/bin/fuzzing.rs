//! Times `cargo fitcheck fuzz` and `cargo fuzz` on five published parsers, each with a planted bug.
//!
//! Each parser becomes a member of a small workspace. The bug is a panic after the parser has accepted a certain kind of input.
//! Both commands must be on the path, and `cargo fuzz` needs a nightly toolchain.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use benches::corpus::{self, Crate, cargo};
use benches::{median, timed};
use clap::Parser;

struct Planted {
    parser: &'static str,
    /// What an input needs to show the bug.
    needs: &'static str,
    input_type: &'static str,
    /// An expression that tells whether `input` shows the bug.
    condition: &'static str,
}

const BUGS: [Planted; 5] = [
    Planted {
        parser: "semver@1.0.28",
        needs: "a pre-release, build metadata and the minor version 42",
        input_type: "&str",
        condition: "semver::Version::parse(input).is_ok_and(|it| !it.pre.is_empty() && !it.build.is_empty() && it.minor == 42)",
    },
    Planted {
        parser: "httparse@1.10.1",
        needs: "a whole request with two headers",
        input_type: "&[u8]",
        condition: "{ let mut headers = [httparse::EMPTY_HEADER; 8]; let mut request = httparse::Request::new(&mut headers);
            request.parse(input).is_ok_and(|it| it.is_complete()) && request.headers.len() == 2 }",
    },
    Planted {
        parser: "humantime@2.4.0",
        needs: "a valid timestamp with a fraction of a second",
        input_type: "&str",
        condition: "humantime::parse_rfc3339(input)
            .is_ok_and(|it| it.duration_since(std::time::UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() > 0))",
    },
    Planted {
        parser: "roxmltree@0.21.3",
        needs: "a document whose root has an attribute and a comment",
        input_type: "&str",
        condition: "roxmltree::Document::parse(input)
            .is_ok_and(|it| it.root_element().attributes().len() > 0 && it.root_element().children().any(|child| child.is_comment()))",
    },
    Planted {
        parser: "dns-parser@0.8.0",
        needs: "a packet with a question and an SRV answer",
        input_type: "&[u8]",
        condition: "dns_parser::Packet::parse(input)
            .is_ok_and(|it| !it.questions.is_empty() && it.answers.iter().any(|it| matches!(it.data, dns_parser::RData::SRV(_))))",
    },
];

#[derive(Parser)]
struct Options {
    /// The names of the parsers to try. By default, all five
    parsers: Vec<String>,
    #[arg(long, default_value = "5")]
    seeds: u32,
    /// The most seconds for one search
    #[arg(long, default_value = "30")]
    seconds: u32,
    /// The sanitizer for `cargo fuzz`. Its own default is `address`, with which it is slower
    #[arg(long, default_value = "none")]
    sanitizer: String,
    /// Where the workspaces are made. It must be outside any workspace
    #[arg(long, default_value_os_t = std::env::temp_dir().join("fitcheck-benches"))]
    dir: PathBuf,
}

fn main() -> Result<()> {
    let options = Options::parse();
    println!("| Parser | The bug needs | fitcheck | cargo fuzz |\n|---|---|--:|--:|");
    for bug in &BUGS {
        let parser = Crate::parse(bug.parser)?;
        if !options.parsers.is_empty() && !options.parsers.iter().any(|name| name == parser.name) {
            continue;
        }
        let root = make_workspace(bug, parser, &options.dir)?;
        let program = build_peer(&root, &options.sanitizer)?;
        // This run only builds. Afterwards the two tools search at the same time, each on one core.
        time_fitcheck(&root, 0, 1)?;
        let (ours, peers) = std::thread::scope(|scope| {
            let peers = scope.spawn(|| cell(&options, |seed| time_peer(&program, seed, options.seconds)));
            (cell(&options, |seed| time_fitcheck(&root, seed, options.seconds)), peers.join().expect("the thread ends"))
        });
        println!("| {} {} | {} | {} | {} |", parser.name, parser.version, bug.needs, ours?, peers?);
    }
    Ok(())
}

/// Gives the median time over the seeds, and on how many of them the bug was found. A search that misses takes for ever.
fn cell(options: &Options, search: impl Fn(u32) -> Result<f64>) -> Result<String> {
    let times: Vec<f64> = (1..=options.seeds).map(search).collect::<Result<_>>()?;
    let found = times.iter().filter(|time| time.is_finite()).count();
    let time = median(times);
    let time = if time.is_finite() { format!("{time:.1} s") } else { format!("Over {} s", options.seconds) };
    Ok(format!("{time}, {found} of {}", options.seeds))
}

fn make_workspace(bug: &Planted, parser: Crate, parent: &Path) -> Result<PathBuf> {
    let Planted { input_type, condition, .. } = bug;
    let Crate { name, version } = parser;
    let root = parent.join(format!("planted-{name}"));
    let manifest = root.join("Cargo.toml");
    // The parser is unpacked while no workspace stands around it.
    if manifest.exists() {
        fs::remove_file(&manifest)?;
    }
    corpus::unpack(name, version, &root)?;
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates/fitcheck");
    let package =
        |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"0.0.0\"\nedition = \"2024\"\n[workspace]\n");
    let files = [
        (
            "Cargo.toml",
            package("planted")
                + &format!(
                    "[dependencies]\n{name}.path = \"{name}-{version}\"\n[dev-dependencies]\nfitcheck.path = {library:?}\n"
                ),
        ),
        (
            "src/lib.rs",
            format!("pub fn read(input: {input_type}) {{ assert!(!({condition}), \"the planted bug\") }}\n"),
        ),
        (
            "tests/reads.rs",
            format!("#[fitcheck::property]\nfn reads(input: {input_type}) {{ planted::read(input) }}\n"),
        ),
        (
            "fuzz/Cargo.toml",
            package("planted-fuzz")
                + "[package.metadata]\ncargo-fuzz = true\n[dependencies]\nlibfuzzer-sys = \"0.4\"\nplanted.path = \"..\"\n\
                   [[bin]]\nname = \"reads\"\npath = \"reads.rs\"\n",
        ),
        (
            "fuzz/reads.rs",
            format!("#![no_main]\nlibfuzzer_sys::fuzz_target!(|input: {input_type}| planted::read(input));\n"),
        ),
    ];
    for (path, text) in files {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&root))?;
        fs::write(path, text)?;
    }
    Ok(root)
}

/// Returns the seconds until fitcheck has found and shrunk the failure, on one core.
fn time_fitcheck(root: &Path, seed: u32, seconds: u32) -> Result<f64> {
    let saved_failures = root.join("fitcheck-failures");
    if saved_failures.exists() {
        fs::remove_dir_all(saved_failures)?;
    }
    let arguments = format!("fitcheck fuzz -p planted --fresh -j 1 --seed {seed} --seconds {seconds}");
    let output = cargo(root).args(arguments.split(' ')).output()?;
    if output.status.success() {
        return Ok(f64::INFINITY);
    }
    let printed = String::from_utf8(output.stdout)?;
    ensure!(printed.contains("the planted bug"), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let after = printed.split_once("failed after ").and_then(|(_, rest)| rest.split_once(" s"));
    Ok(after.context("fitcheck gave no time")?.0.parse()?)
}

/// Builds the program that `cargo fuzz run` would run, and returns its path.
fn build_peer(root: &Path, sanitizer: &str) -> Result<PathBuf> {
    // All the parsers share this folder, so that libFuzzer is compiled once.
    let folder = root.with_file_name(format!("planted-target-{sanitizer}"));
    timed(cargo(root).args(["+nightly", "fuzz", "build", "-s", sanitizer, "--target-dir"]).arg(&folder), &[0])?;
    Ok(glob::glob(&format!("{}/*/release/reads", folder.display()))?
        .next()
        .context("cargo fuzz built no program")??)
}

/// Returns the seconds until libFuzzer has found the failure, on one core.
fn time_peer(program: &Path, seed: u32, seconds: u32) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let arguments = [format!("-seed={seed}"), format!("-max_total_time={seconds}")];
    let started = Instant::now();
    let mut command = Command::new(program);
    // Naming the frames of the crash would add to the time.
    command.env("RUST_BACKTRACE", "0").env("ASAN_OPTIONS", "symbolize=0");
    let output = command.args(arguments).current_dir(&scratch).output()?;
    let is_found = String::from_utf8_lossy(&output.stderr).contains("the planted bug");
    Ok(if is_found { started.elapsed().as_secs_f64() } else { f64::INFINITY })
}
