//! What users of cargo-mutants bring along, and the flags that they look for.

use crate::project::{ADD, ADULT, ARITHMETIC, Project, statuses};

const SOURCE: &str = "pub mod vendored;
pub struct Id(u8);
impl std::fmt::Debug for Id { fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { (self.0 + 1).fmt(f) } }
pub fn pause(n: u64) { std::hint::black_box(n * 2); }
pub fn half(n: u8) -> u8 { n / 2 }";

fn project() -> Project {
    Project::library(SOURCE).with("src/vendored.rs", "pub fn rest(n: u8) -> u8 { n % 3 }")
}

/// The functions that have an arithmetic mutant.
fn functions(project: &Project, args: &str) -> Vec<String> {
    let listed =
        project.fitcheck(&format!("list --json {ARITHMETIC} --include-noise debug-impl {args}")).expect(0, "").stdout;
    let listed: Vec<serde_json::Value> = serde_json::from_str(&listed).unwrap();
    listed.iter().map(|mutant| mutant["function"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn patterns_match_our_names_and_those_of_cargo_mutants() {
    let project = project();
    assert_eq!(functions(&project, "--exclude-re impl.*Debug.for.Id --exclude-re ^src/vendored"), ["pause", "half"]);
    assert_eq!(functions(&project, r"--re replace./.with.\*.in.half$ --re in.rest:"), ["half", "rest"]);
    assert_eq!(functions(&project, "--skip-calls black_box"), ["<Id as Debug>::fmt", "half", "rest"]);
    assert!(!project.fitcheck("list --skip-calls black_box").stdout.contains("deleted"));
    project.fitcheck("list --exclude-re (").expect(2, "unclosed group");
}

#[test]
fn its_configuration_is_followed_and_keys_without_meaning_are_named() {
    let config = "\u{feff}exclude_globs = ['src/vendored.rs']\r\nexclude_re = ['Debug for']\r\nexamine_globs = ['*.rs', 'gone/**']\r\ntimeout_multiplier = 3.0\r\n";
    let project = project().with(".cargo/mutants.toml", config);
    assert_eq!(functions(&project, ""), ["pause", "half"]);
    assert_eq!(functions(&project, "--exclude-re pause"), ["half"]);
    assert_eq!(functions(&project, "--no-config").len(), 4);
    project.fitcheck("list").expect(0, "`timeout_multiplier` in ").expect(0, "has no meaning for fitcheck");
    project.with(".cargo/mutants.toml", "exclude_re = [").fitcheck("list").expect(2, "mutants.toml");
}

#[test]
fn its_attribute_reaches_into_a_modules_file() {
    let project = project().with("src/lib.rs", "#[cfg_attr(any(), mutants::exclude_re(\"% with\"))] pub mod vendored;");
    assert!(functions(&project, "").is_empty());
    assert!(project.fitcheck("list").stdout.contains("`3` replaced"));
}

#[test]
fn a_run_can_stop_at_a_survivor_and_go_on_later() {
    let missed: String = (0..3).map(|n| format!("pub fn f{n}(a: u8) -> u8 {{ a + a }}\n")).collect();
    let project = Project::library(format!("{missed}{ADULT}"));
    project.fitcheck(&format!("{ARITHMETIC} --no-explain -j1 --stop-at-survivor")).expect(1, "so it has no score");
    assert_eq!(statuses(&project.mutants()).iter().filter(|&&status| status == "Pending").count(), 2);
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["NoCoverage"; 3]);

    std::fs::copy(project.root.join("target/fitcheck/report.json"), project.root.join("baseline.json")).unwrap();
    project.fitcheck(&format!("{ARITHMETIC} --stop-at-survivor --baseline baseline.json")).expect(0, "3 uncovered");
}

#[cfg(target_os = "linux")]
#[test]
fn a_mutant_that_is_proved_equivalent_does_not_stop_the_run() {
    let source = "pub fn same(a: u8) -> u8 { a + 0 }\n#[test] fn t() { assert_eq!(same(1), 1); }\n";
    let project = Project::library(format!("{source}{ADD}"));
    project.fitcheck(&format!("{ARITHMETIC} -j1 --stop-at-survivor")).expect(0, "1 killed, 1 equivalent");
}

#[test]
fn a_survivor_of_the_baseline_does_not_stop_the_run_after_its_file_is_renamed() {
    let missed = "pub fn missed(a: u8) -> u8 { a + a }";
    let project = Project::library("pub mod a;\nmod z;").with("src/a.rs", missed).with("src/z.rs", ADD);
    project.judge(ARITHMETIC);
    std::fs::copy(project.root.join("target/fitcheck/report.json"), project.root.join("baseline.json")).unwrap();
    let project = project.with("src/lib.rs", "pub mod b;\nmod z;").with("src/b.rs", missed);
    let project = project.with("src/z.rs", ADD.replace("add(2, 3), 5", "add(2, 0), 2"));
    project.fitcheck(&format!("{ARITHMETIC} -j1 --stop-at-survivor --baseline baseline.json")).expect(1, "1 survived");
}
