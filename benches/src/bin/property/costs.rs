//! Measures the library's other costs: memory, the time to shrink a huge input, and build time.

use std::fs;
use std::time::Instant;

use anyhow::Result;
use benches::corpus::cargo;
use benches::{memory_kilobytes, timed};
use fitcheck::generate::vec;
use fitcheck::{Runner, any, label};

/// The length of the huge list.
const HUGE: usize = 100_000;

/// Prints the costs of running properties.
pub fn report_run() {
    crate::print_head(&format!("fitcheck, {}", crate::PROFILE), &["Result"]);
    println!("| Memory at case 10,000, and at case 1,000,000 | {}, {} |", memory_at(10_000), memory_at(1_000_000));
    print_shrinking("has 100,000 elements", |xs| xs.len() == HUGE);
    print_shrinking("has 100,000, and a large one in the middle", |xs| xs.len() == HUGE && xs[HUGE / 2] > 1000);
    print_shrinking("has 100,000, and over half of them odd", |xs| {
        xs.len() == HUGE && xs.iter().filter(|&x| x % 2 == 1).count() > HUGE / 2
    });
}

/// This process's memory during the last of so many cases, of a property that labels each case differently.
fn memory_at(cases: u64) -> String {
    let mut seen = 0;
    let mut kilobytes = None;
    let _ = Runner::new().seed(1).cases(cases).run(any::<(u64, Vec<u8>)>(), |(number, _)| {
        label(number);
        seen += 1;
        if seen == cases {
            kilobytes = memory_kilobytes(std::process::id(), "RssAnon");
        }
    });
    kilobytes.map_or("unknown".to_owned(), |kilobytes| format!("{kilobytes} kB"))
}

/// Prints the cost of finding and shrinking a list for which `fails` is true.
fn print_shrinking(name: &str, fails: fn(&[u32]) -> bool) {
    let started = Instant::now();
    let runs = match Runner::new().seed(1).cases(10_000).run(vec(any(), ..=HUGE), |xs| !fails(&xs)) {
        Err(failure) => failure.shrink_runs(),
        Ok(_) => 0,
    };
    println!("| Finding and shrinking a list that {name} | {:.1} s, {runs} runs |", started.elapsed().as_secs_f64());
}

/// Prints how long each library takes to build, as the only dependency of an empty package.
pub fn report_build() -> Result<()> {
    let fitcheck = format!("fitcheck = {{ path = {:?} }}", concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/fitcheck"));
    let dependencies = [
        fitcheck.as_str(),
        "proptest = \"1.12\"",
        "quickcheck = \"1.1\"",
        "crabcheck = { version = \"0.2\", default-features = false }",
        "hegeltest = \"0.51\"",
    ];
    let mut cells = Vec::new();
    for dependency in &dependencies[..crate::tools::NAMES.len()] {
        let dir = std::env::temp_dir().join(format!("fitcheck-build-{}", std::process::id()));
        fs::create_dir_all(dir.join("src"))?;
        fs::write(dir.join("src/lib.rs"), "")?;
        fs::write(
            dir.join("Cargo.toml"),
            format!("[package]\nname = \"user\"\nedition = \"2024\"\n[dependencies]\n{dependency}\n"),
        )?;
        timed(cargo(&dir).arg("fetch"), &[0])?;
        // Here fitcheck is a path dependency, which cargo would build incrementally. It would not if it were published.
        cells.push(format!("{:.1} s", timed(cargo(&dir).arg("build").env("CARGO_INCREMENTAL", "0"), &[0])?));
        fs::remove_dir_all(dir)?;
    }
    crate::print_head("Dev profile", crate::tools::NAMES);
    println!("| Cold build | {} |", cells.join(" | "));
    Ok(())
}
