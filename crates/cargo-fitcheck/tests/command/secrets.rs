//! No value from the environment, from a build script or from an ignored file is shown or stored. Each is made up.

use crate::project::{ADD, Output, Project};

const VALUES: [&str; 5] =
    ["made-up-token-1", "made-up-key-22", "made-up-salt-333", "made-up-pin-4444", "made-up-sibling-5"];

fn assert_no_leak(text: &str) {
    for value in VALUES {
        for form in [value.to_owned(), value.to_uppercase(), value.chars().rev().collect()] {
            assert!(!text.contains(&form), "{form} is in:\n{text}");
        }
    }
}

fn run(project: &Project, args: &str) -> Output {
    let variables = [("DEMO_TOKEN", VALUES[0]), ("DEMO_SALT", VALUES[2]), ("DEMO_OTHER", VALUES[4])];
    let output = Output::of(project.fitcheck_command(args).envs(variables));
    assert_no_leak(&format!("{}{}", output.stdout, output.stderr));
    output
}

#[cfg(target_os = "linux")]
#[test]
fn no_witness_suggestion_report_or_cache_holds_a_private_value_in_any_form() {
    use std::fs;

    use crate::project::manifest;

    let source = r#"
        mod local;
        const TOKEN: &str = env!("DEMO_TOKEN");
        macro_rules! key { () => { include_str!("../.api_key") } }
        include!(concat!(env!("OUT_DIR"), "/generated.rs"));
        pub fn header(scheme: &str) -> String { format!("{scheme} {TOKEN}").to_uppercase() }
        pub fn key() -> String { key!().trim().chars().rev().collect() }
        pub fn salted(text: &str) -> String { [text, SALT].concat().to_uppercase() }
        pub fn pin() -> String { local::PIN.trim().to_uppercase() }
        pub fn sibling() -> String { other::read_other().trim().to_uppercase() }
        pub fn check(text: &str) { assert!(text.len() > 1, "expected {TOKEN}"); }
        pub fn double(n: u8) -> u16 { u16::from(n) * 2 }
        #[test] fn builds() {}"#;
    let script = r#"fn main() {
        let text = format!("const SALT: &str = {:?};", std::env::var("DEMO_SALT").unwrap());
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/generated.rs", text).unwrap();
    }"#;
    let project = Project::library(source)
        .with("Cargo.toml", manifest("subject", "[workspace]\n[dependencies]\nother.path = \"other\""))
        .with("other/Cargo.toml", manifest("other", ""))
        .with("other/src/lib.rs", "pub fn read_other() -> &'static str { env!(\"DEMO_OTHER\") }")
        .with("build.rs", script)
        .with(".gitignore", ".api_key\nlocal.rs\n")
        .with(".api_key", VALUES[1])
        .with("src/local.rs", format!("pub const PIN: &str = {:?};", VALUES[3]));
    run(&project, "--explain-seconds 4 --format markdown,sarif,junit")
        .expect(0, "src/local.rs is not mutated: git ignores it");
    run(&project, "patch").expect(0, "double");
    run(&project, "suggest --seconds 2").expect(0, "");
    let work = fs::read_dir(project.root.join("target/fitcheck-work")).unwrap().next().unwrap().unwrap().path();
    for folder in [project.root.join("target/fitcheck"), work] {
        let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
        files.for_each(|path| assert_no_leak(&fs::read_to_string(path).unwrap()));
    }
}

#[test]
fn a_failing_tests_output_is_shown_without_them() {
    let test = "#[test] fn signs() { panic!(\"bad {} {}\", std::env::var(\"DEMO_TOKEN\").unwrap(), std::fs::read_to_string(\".env\").unwrap()); }";
    let project =
        Project::library(format!("{ADD}{test}")).with(".gitignore", ".env").with(".env", format!("KEY={}", VALUES[1]));
    run(&project, "").expect(3, "bad [from $DEMO_TOKEN] [from .env]");
}

#[test]
fn verifying_hides_the_secrets_that_only_a_build_shows() {
    // The test fails only under plain `cargo test`, where it cannot see the probe's shared memory.
    let source = r#"pub fn add(a: u8, b: u8) -> u8 { a + b }
        #[test] fn adds() { assert!(std::env::var("FITCHECK_SHARED_MEMORY").is_ok(), "saw {}", env!("DERIVED")); add(1, 1); }"#;
    let script = r#"fn main() { println!("cargo:rustc-env=DERIVED={}", "ab3".repeat(5)); }"#;
    let project = Project::library(source).with("build.rs", script);
    // The second run reuses every verdict, and so has no build of its own.
    for _ in 0..2 {
        let output = project.fitcheck("--operator arithmetic --no-doc --no-explain --verify 1");
        assert!(output.stderr.contains("saw [from $DERIVED]"), "{}", output.stderr);
    }
}
