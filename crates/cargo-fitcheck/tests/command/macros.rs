//! Proc macros, and code inside other macros.

use crate::project::{ARITHMETIC, Project, manifest, statuses};

/// A package whose tests use the proc macro `made!`, which has this body.
fn with_macro(body: &str, helper: &str, tests: &str) -> Project {
    let source =
        format!("#[proc_macro] pub fn made(_: proc_macro::TokenStream) -> proc_macro::TokenStream {{ {body} }}");
    Project::library(tests)
        .with("Cargo.toml", manifest("subject", "[dependencies]\nmacros.path = 'macros'\n[workspace]"))
        .with(
            "macros/Cargo.toml",
            manifest("macros", "[lib]\nproc-macro = true\n[dependencies]\nhelper.path = '../helper'"),
        )
        .with("macros/src/lib.rs", source)
        .with("helper/Cargo.toml", manifest("helper", ""))
        .with("helper/src/lib.rs", helper)
}

#[test]
fn a_macro_that_compiles_and_stops_a_test_from_building_is_killed() {
    let body = r#"let _ = Sum + Sum; format!("[0; {}]", helper::two() + 1).parse().unwrap() }
        struct Sum;
        impl std::ops::Add for Sum { type Output = (); fn add(self, _: Sum) {}"#;
    let tests = "#[test] fn t() { let _: [u8; 3] = macros::made!(); }";
    let project = with_macro(body, "pub fn two() -> u8 { 1 + 1 }", tests);
    let mutants = project.judge(&format!("{ARITHMETIC} --workspace"));
    assert_eq!(statuses(&mutants), ["Killed", "CompileError", "Killed"]);
    assert_eq!(mutants[0].field("statusReason"), "the tests no longer build: mismatched types");
}

#[test]
fn a_test_that_only_the_mutated_macro_makes_is_run() {
    let body = r##"(0..9).filter(|n| *n < 2).map(|n| format!("#[test] fn t{n}() {{ assert!({n} < 2) }}")).collect::<String>().parse().unwrap()"##;
    let project = with_macro(body, "", "macros::made!();");
    assert_eq!(statuses(&project.judge_and_check("--workspace", "--operator boundary")), ["Killed"]);
}

#[test]
fn what_a_proc_macro_only_quotes_is_not_woven() {
    let body = "macro_rules! generate { ($($token:tt)*) => { stringify!($($token)*).parse().unwrap() } }
        let _ = 1 + 1; generate! { fn seven() -> u8 { 3 + 4 } }";
    let project = with_macro(body, "", "macros::made!();\n#[test] fn t() { assert_eq!(seven(), 7); }");
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} --workspace"))), ["Survived"]);
    assert!(project.report()["fitcheck"]["unwoven"].is_null());
}

#[test]
fn code_in_macros_gets_the_verdicts_of_its_plain_edits() {
    let source = "
        macro_rules! select { ($($name:pat = $value:expr => $handler:expr),*) => { $(if let $name = $value { $handler })* } }
        macro_rules! methods { ($(fn $name:ident($a:ident) $body:block)*) => { $(pub fn $name($a: u8) -> u8 $body)* } }
        struct Guard<F: FnMut()>(F);
        impl<F: FnMut()> Drop for Guard<F> { fn drop(&mut self) { (self.0)() } }
        macro_rules! defer { ($($code:tt)*) => { let _guard = Guard(|| { $($code)* }); } }

        methods! { fn twice(a) { a + a } fn unused(a) { a * a } }
        pub fn chosen(n: Option<u8>) -> u8 { select! { Some(a) = n => return a + 1, None = n => return 2 + 0 } 0 }
        pub fn deferred(cell: &std::cell::Cell<u8>) { defer! { cell.set(cell.get() * 2); } cell.set(4); }
        pub fn by_system(n: u8) -> u8 { if cfg!(any()) { n * 2 } else { n * 3 } }
        #[test] fn t() {
            let cell = std::cell::Cell::new(0);
            deferred(&cell);
            assert_eq!([twice(2), chosen(Some(1)), chosen(None), cell.get(), by_system(1)], [4, 2, 2, 8, 3]);
        }";
    let mutants = Project::library(source).judge_and_check("", ARITHMETIC);
    assert_eq!(statuses(&mutants), ["Killed", "NoCoverage", "Killed", "Survived", "Killed", "Ignored", "Killed"]);
    assert!(!mutants.iter().any(|mutant| mutant.has_own_build()));
}

#[test]
fn the_summary_counts_the_lines_that_are_left_out() {
    let source = "macro_rules! grammar { ($($token:tt)*) => {} }\ngrammar! {\n a -> 1\n b -> 2\n}\n";
    let project = Project::library(format!("{source}{}", crate::project::ADD));
    project.fitcheck(ARITHMETIC).expect(0, "Lines left out: in a macro, and not plain Rust (2)");
}

#[test]
fn what_a_mutated_macro_writes_does_not_kill_the_next_mutant() {
    if !crate::project::can_confine() {
        return;
    }
    let body = r#"if 1 + 1 == 0 { std::fs::write(std::env::var("CARGO_MANIFEST_DIR").unwrap() + "/data", "").unwrap(); }
        let _ = 2 + 2; "()".parse().unwrap()"#;
    let tests = r#"#[test] fn t() { macros::made!(); assert_eq!(std::fs::read("data").unwrap(), b"kept"); }"#;
    let project = with_macro(body, "", tests).with("data", "kept");
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} --workspace"))), ["Killed", "Survived"]);
    assert_eq!(project.read("data"), "kept");
}
