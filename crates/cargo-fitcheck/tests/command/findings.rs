//! Tests for how undetected mutants are grouped, ranked and checked again.

use std::fs;

use serde_json::Value;

use crate::project::{ADD, ADULT, Project, manifest};

const SOURCE: &str = "
pub fn unreached(a: u8) -> u8 { a / 2 + 1 }
pub fn unchecked(list: &mut Vec<u8>) { list.push(1); list.push(2); }
#[test] fn calls() { unchecked(&mut Vec::new()); }
";

#[test]
fn findings_hold_each_undetected_mutant_once_and_a_fixed_one_passes_its_recheck() {
    let project = Project::library(ADULT.to_owned() + SOURCE);
    project.fitcheck("--format markdown").expect(0, "1. unchecked: its body can be replaced, and the tests still pass");
    assert!(project.read("target/fitcheck/summary.md").contains("` unreached `: no test reaches it"));
    let top = |flags: &str| serde_json::from_str::<Vec<Value>>(&project.fitcheck(flags).expect(0, "").stdout).unwrap();
    let findings = top("findings --json");
    let mut grouped: Vec<&Value> = findings.iter().flat_map(|finding| finding["mutants"].as_array().unwrap()).collect();
    grouped.sort_by_key(|id| id.as_str());
    let mutants = project.mutants();
    let mut undetected: Vec<&Value> =
        mutants.iter().filter(|it| it.status() != "Killed").map(|it| &it.json["id"]).collect();
    undetected.sort_by_key(|id| id.as_str());
    assert_eq!(grouped, undetected);
    assert_eq!(top("findings --json --top 1"), findings[..1]);

    let recheck = format!("recheck {} --json", findings[0]["id"].as_str().unwrap());
    project.fitcheck(&recheck).expect(1, "\"resolved\":false");
    let tests: String =
        findings[0]["tests"].as_array().unwrap().iter().map(|it| it["append"].as_str().unwrap()).collect();
    fs::write(project.root.join("src/lib.rs"), project.read("src/lib.rs") + &tests).unwrap();
    project.fitcheck(&recheck).expect(0, "\"resolved\":true");
    project.fitcheck("recheck 0123456789").expect(2, "no finding of the last report");
}

#[test]
fn a_test_that_mutants_share_is_listed_once() {
    let project = Project::library(ADULT.to_owned() + SOURCE);
    project.fitcheck("").expect(0, "");
    let list = project.read("target/fitcheck/survivors.txt");
    let mut heads: Vec<&str> = list.lines().filter(|line| line.contains("+ fn ")).collect();
    let count = heads.len();
    heads.sort_unstable();
    heads.dedup();
    assert!(heads.len() == count && list.contains("kills this mutant too"), "{list}");
}

#[test]
fn a_gap_that_has_moved_or_is_in_another_package_is_not_resolved() {
    let project = Project::library(ADULT)
        .with("Cargo.toml", manifest("subject", "[workspace]\nmembers = ['other']"))
        .with("other/Cargo.toml", "[package]\nname = 'other'\nedition = '2024'")
        .with("other/src/lib.rs", ADD);
    let id = project.judge("--operator boundary")[0].field("id").to_owned();
    project.fitcheck(&format!("recheck {id} -p other")).expect(2, "the filters leave out");
    let project = project.with("src/lib.rs", ADULT.replace(">= 18", ">= 19"));
    project.fitcheck(&format!("recheck {id} --operator boundary")).expect(1, "gone[").expect(1, "survived[");
    project.fitcheck("findings").expect(0, "have changed since the report");
}
