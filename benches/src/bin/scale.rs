//! Measures how the time and the memory of `cargo fitcheck` grow with the size of a project.
//!
//! It generates one workspace of 10,000 lines and one of 100,000. The command must be on the path.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use benches::corpus::cargo;
use benches::{memory_kilobytes, read_json, timed};

const MODULES_PER_PACKAGE: usize = 8;
const FUNCTIONS_PER_MODULE: usize = 20;
const PROC_MACRO: &str =
    "use proc_macro::TokenStream;\n\n#[proc_macro]\npub fn same(input: TokenStream) -> TokenStream {\n    input\n}\n";
const BUILD_SCRIPT: &str =
    "fn main() {\n    std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/seed\", \"7\").unwrap();\n}\n";

/// The result of the function that [`function_with_test`] writes. The two must compute the same.
fn expected(values: &[u64], factor: u64) -> u64 {
    let total: u64 = values.iter().map(|&value| if value % 2 == 0 { value * factor } else { value + 1 }).sum();
    total.min(5000)
}

/// The source of the function `f{index}`, and of a test for it.
fn function_with_test(index: usize, factor: u64) -> String {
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

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{rest}\n")
}

/// The paths and the texts of the files of the package `p{package}`.
///
/// The first package uses the proc macro and the build script. Each other package depends on an earlier one, and has an
/// integration test that calls the earlier package's code.
fn package_files(package: usize) -> Vec<(String, String)> {
    let used = package / 2;
    let (dependency, seed) = if package == 0 {
        let seed = "macros::same!(include!(concat!(env!(\"OUT_DIR\"), \"/seed\")))";
        ("macros.path = \"../macros\"".to_owned(), seed.to_owned())
    } else {
        (format!("p{used}.path = \"../p{used}\""), format!("p{used}::seed()"))
    };
    let name = format!("p{package}");
    let modules: String = (0..MODULES_PER_PACKAGE).map(|module| format!("pub mod m{module};\n")).collect();
    let call = format!("p{used}::m0::f{}(&[9000])", package % FUNCTIONS_PER_MODULE);
    let test = format!("#[test]\nfn across() {{\n    assert_eq!({call}, 4993 + {name}::seed());\n}}\n");
    let mut files = vec![
        (format!("{name}/Cargo.toml"), manifest(&name, &format!("[dependencies]\n{dependency}"))),
        (format!("{name}/src/lib.rs"), format!("{modules}\npub fn seed() -> u64 {{\n    {seed}\n}}\n")),
        (format!("{name}/tests/across.rs"), test),
    ];
    for module in 0..MODULES_PER_PACKAGE {
        let factor = (module + package + 2) as u64;
        let text = (0..FUNCTIONS_PER_MODULE).map(|index| function_with_test(index, factor)).collect();
        files.push((format!("{name}/src/m{module}.rs"), text));
    }
    files
}

/// Writes a workspace with a proc macro and this many other packages. Returns its number of lines.
fn write_workspace(root: &Path, packages: usize) -> Result<usize> {
    let mut files = vec![
        ("Cargo.toml".to_owned(), "[workspace]\nresolver = \"3\"\nmembers = [\"p*\", \"macros\"]\n".to_owned()),
        ("macros/Cargo.toml".to_owned(), manifest("macros", "[lib]\nproc-macro = true")),
        ("macros/src/lib.rs".to_owned(), PROC_MACRO.to_owned()),
        ("p0/build.rs".to_owned(), BUILD_SCRIPT.to_owned()),
    ];
    files.extend((0..packages).flat_map(package_files));
    for (path, text) in &files {
        fs::create_dir_all(root.join(path).parent().unwrap_or(root))?;
        fs::write(root.join(path), text)?;
    }
    Ok(files.iter().map(|(_, text)| text.lines().count()).sum())
}

struct Cost {
    seconds: f64,
    peak_kilobytes: u64,
}

fn run_fitcheck(root: &Path) -> Result<Cost> {
    // Cargo replaces itself by the subcommand, so this process's memory is fitcheck's.
    let mut process = cargo(root)
        .args(["fitcheck", "--workspace", "--no-explain"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let started = Instant::now();
    let mut peak_kilobytes = 0;
    while process.try_wait()?.is_none() {
        peak_kilobytes = memory_kilobytes(process.id(), "VmHWM").unwrap_or(peak_kilobytes);
        std::thread::sleep(Duration::from_millis(20));
    }
    ensure!(process.wait()?.success(), "cargo fitcheck failed in {}", root.display());
    Ok(Cost { seconds: started.elapsed().as_secs_f64(), peak_kilobytes })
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
        let Cost { seconds, peak_kilobytes } = run_fitcheck(&root)?;
        let mutants = benches::report::scored(&read_json(&root.join("target/fitcheck/report.json"))?)?;
        println!(
            "| {} | {lines} | {mutants} | {seconds:.1} s | {:.1} ms | {} MB |",
            packages + 1,
            1e3 * seconds / mutants as f64,
            peak_kilobytes / 1000
        );
    }
    Ok(())
}
