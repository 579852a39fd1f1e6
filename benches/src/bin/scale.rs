//! Runs `cargo fitcheck`, which must be on the path, on a made-up workspace of 100,000 lines and on one of 10,000.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use benches::corpus::cargo;
use benches::timed;
use serde_json::Value;

const MODULES: usize = 8;
const FUNCTIONS: usize = 20;
const MACRO: &str =
    "use proc_macro::TokenStream;\n\n#[proc_macro]\npub fn same(input: TokenStream) -> TokenStream {\n    input\n}\n";
const SCRIPT: &str =
    "fn main() {\n    std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/seed\", \"7\").unwrap();\n}\n";

/// The same as the text in [`function`].
fn expected(values: &[u64], factor: u64) -> u64 {
    let total: u64 = values.iter().map(|&value| if value % 2 == 0 { value * factor } else { value + 1 }).sum();
    total.min(5000)
}

fn function(index: usize, factor: u64) -> String {
    let values = [1, 2, index as u64 + 3, 8];
    let total = expected(&values, factor);
    format!(
        "/// Weighs the even values.
pub fn f{index}(values: &[u64]) -> u64 {{
    let mut total = 0;
    for &value in values {{
        if value % 2 == 0 {{
            total += value * {factor};
        }} else {{
            total += value + 1;
        }}
    }}
    if total > 5000 {{
        return 5000;
    }}
    total
}}

#[test]
fn t{index}() {{
    assert_eq!(f{index}(&{values:?}), {total});
}}

"
    )
}

/// Each package but the first uses one before it, and tests that one's code too.
fn write_workspace(root: &Path, packages: usize) -> Result<usize> {
    let manifest = |name: &str, rest: &str| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{rest}\n");
    let mut files = vec![
        ("Cargo.toml".to_owned(), "[workspace]\nresolver = \"3\"\nmembers = [\"p*\", \"macros\"]\n".to_owned()),
        ("macros/Cargo.toml".to_owned(), manifest("macros", "[lib]\nproc-macro = true")),
        ("macros/src/lib.rs".to_owned(), MACRO.to_owned()),
        ("p0/build.rs".to_owned(), SCRIPT.to_owned()),
    ];
    for package in 0..packages {
        let used = package / 2;
        let (dependency, seed) = match package {
            0 => (
                "macros.path = \"../macros\"".to_owned(),
                "macros::same!(include!(concat!(env!(\"OUT_DIR\"), \"/seed\")))".to_owned(),
            ),
            _ => (format!("p{used}.path = \"../p{used}\""), format!("p{used}::seed()")),
        };
        let modules: String = (0..MODULES).map(|module| format!("pub mod m{module};\n")).collect();
        files.extend([
            (format!("p{package}/Cargo.toml"), manifest(&format!("p{package}"), &format!("[dependencies]\n{dependency}"))),
            (format!("p{package}/src/lib.rs"), format!("{modules}\npub fn seed() -> u64 {{\n    {seed}\n}}\n")),
            (
                format!("p{package}/tests/across.rs"),
                format!("#[test]\nfn across() {{\n    assert_eq!(p{used}::m0::f{}(&[9000]), 4993 + p{package}::seed());\n}}\n", package % FUNCTIONS),
            ),
        ]);
        let module =
            |module: usize| (0..FUNCTIONS).map(|index| function(index, (module + package + 2) as u64)).collect();
        files.extend((0..MODULES).map(|index| (format!("p{package}/src/m{index}.rs"), module(index))));
    }
    for (path, text) in &files {
        fs::create_dir_all(root.join(path).parent().unwrap_or(root))?;
        fs::write(root.join(path), text)?;
    }
    Ok(files.iter().map(|(_, text)| text.lines().count()).sum())
}

fn peak_kilobytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
}

fn main() -> Result<()> {
    println!("| Packages | Lines | Mutants | Whole run | Per mutant | Peak memory |\n|--:|--:|--:|--:|--:|--:|");
    for packages in [3, 30] {
        let root = std::env::temp_dir().join(format!("fitcheck-scale-{packages}"));
        if root.exists() {
            fs::remove_dir_all(&root)?;
        }
        let lines = write_workspace(&root, packages)?;
        timed(cargo(&root).arg("generate-lockfile"), &[0])?;
        // Cargo becomes the subcommand, in the same process.
        let mut run = cargo(&root)
            .args(["fitcheck", "--workspace", "--no-explain"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let (started, mut peak) = (Instant::now(), 0);
        while run.try_wait()?.is_none() {
            peak = peak_kilobytes(run.id()).unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(20));
        }
        ensure!(run.wait()?.success(), "cargo fitcheck failed in {}", root.display());
        let seconds = started.elapsed().as_secs_f64();
        let report: Value = serde_json::from_slice(&fs::read(root.join("target/fitcheck/report.json"))?)?;
        let mutants = benches::report::scored(&report)?;
        println!(
            "| {} | {lines} | {mutants} | {seconds:.1} s | {:.1} ms | {} MB |",
            packages + 1,
            1e3 * seconds / mutants as f64,
            peak / 1000
        );
    }
    Ok(())
}
