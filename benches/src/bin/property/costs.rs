//! Build time, memory, and the shrinking of a huge input.

use std::fs;
use std::time::Instant;

use anyhow::Result;
use benches::corpus::cargo;
use benches::timed;
use fitcheck::generate::vec;
use fitcheck::{Runner, any, label};

type Fails = fn(&[u32]) -> bool;

const HUGE: usize = 100_000;

pub fn report_run() {
    crate::print_head(&format!("fitcheck, {}", crate::PROFILE), &["Result"]);
    let resident_after = |cases| {
        let (mut seen, mut resident) = (0, String::new());
        let _ = Runner::new().seed(1).cases(cases).run(any::<(u64, Vec<u8>)>(), |(number, _)| {
            label(number);
            seen += 1;
            if seen == cases {
                let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
                resident = status
                    .lines()
                    .find_map(|line| line.strip_prefix("RssAnon:"))
                    .unwrap_or("unknown")
                    .trim()
                    .to_owned();
            }
        });
        resident
    };
    println!(
        "| Memory at case 10,000, and at case 1,000,000 | {}, {} |",
        resident_after(10_000),
        resident_after(1_000_000)
    );
    let failures: [(&str, Fails); 3] = [
        ("has 100,000 elements", |xs| xs.len() == HUGE),
        ("has 100,000, and a large one in the middle", |xs| xs.len() == HUGE && xs[HUGE / 2] > 1000),
        ("has 100,000, and over half of them odd", |xs| {
            xs.len() == HUGE && xs.iter().filter(|&x| x % 2 == 1).count() > HUGE / 2
        }),
    ];
    for (name, fails) in failures {
        let started = Instant::now();
        let runs = Runner::new()
            .seed(1)
            .cases(10_000)
            .run(vec(any(), ..=HUGE), |xs| !fails(&xs))
            .map_or_else(|it| it.shrink_runs(), |_| 0);
        println!(
            "| Finding and shrinking a list that {name} | {:.1} s, {runs} runs |",
            started.elapsed().as_secs_f64()
        );
    }
}

pub fn report_build() -> Result<()> {
    let ours = format!("fitcheck = {{ path = {:?} }}", concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/fitcheck"));
    let dependencies = [ours.as_str(), "proptest = \"1.12\"", "quickcheck = \"1.1\"", "hegeltest = \"0.51\""];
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
        // Cargo builds only path dependencies incrementally, so a published fitcheck would not be.
        cells.push(format!("{:.1} s", timed(cargo(&dir).arg("build").env("CARGO_INCREMENTAL", "0"), &[0])?));
        fs::remove_dir_all(dir)?;
    }
    crate::print_head("Default features", crate::tools::NAMES);
    println!("| Cold build | {} |", cells.join(" | "));
    Ok(())
}
