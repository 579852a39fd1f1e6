//! One engine does several runs: the first is cancelled, the second goes on from there, and the third sees an edit.
//!
//! The engine starts its own program again in several roles, so this test needs a `main` of its own.

use std::ffi::OsString;
use std::fs;
use std::process::ExitCode;

use cargo_fitcheck::VerdictKind::{Killed, Pending, Survived};
use cargo_fitcheck::{Completion, Engine, Observer, prepare, run_as_helper};

const MANIFEST: &str = "[package]\nname = \"subject\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
const SOURCE: &str = "pub fn f(a: u8) -> (u8, u8) { (a + a, a + 1) }\n#[test] fn t() { f(1); }\n";

struct Silent;

impl Observer for Silent {}

struct CancelAtFirstSurvivor;

impl Observer for CancelAtFirstSurvivor {
    fn survived(&self, _: &str) {
        Engine::cancel();
    }
}

fn main() -> ExitCode {
    let own_args: Vec<OsString> = std::env::args_os().collect();
    if let Some(result) = run_as_helper(&own_args) {
        return result.unwrap();
    }
    // Nextest asks each test program for its tests first.
    if own_args.iter().any(|arg| arg == "--list") {
        return ExitCode::SUCCESS;
    }

    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("Cargo.toml");
    let source = folder.path().join("src/lib.rs");
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(&manifest, MANIFEST).unwrap();
    fs::write(&source, SOURCE).unwrap();
    let flags = "cargo-fitcheck --unconfined --no-doc --no-explain -j1 --operator arithmetic --manifest-path";
    let mut args: Vec<OsString> = flags.split(' ').map(OsString::from).collect();
    args.extend([manifest.into(), "--target-dir".into(), folder.path().join("target").into()]);

    let (discovery, options, goal) = prepare(&args).unwrap();
    let mut engine = Engine::open(&discovery.workspace, options).unwrap();
    let (state, completion) = engine.run(&discovery, &goal, &CancelAtFirstSurvivor).unwrap();
    assert_eq!(completion, Completion::Cancelled);
    assert!(matches!(state.verdict_kinds()[..], [Survived, Pending] | [Pending, Survived]));

    let can_resume = state.obstacle_to_reuse().is_none();
    let (state, completion) = engine.run(&discovery, &goal, &Silent).unwrap();
    assert_eq!((completion, state.verdict_kinds()), (Completion::Finished, vec![Survived, Survived]));
    assert_eq!(state.reused_count(), usize::from(can_resume));

    fs::write(&source, SOURCE.replace("f(1);", "assert_eq!(f(1), (2, 2));")).unwrap();
    let (edited, ..) = prepare(&args).unwrap();
    let (state, _) = engine.run(&edited, &goal, &Silent).unwrap();
    assert_eq!((state.verdict_kinds(), state.reused_count()), (vec![Killed, Killed], 0));
    ExitCode::SUCCESS
}
