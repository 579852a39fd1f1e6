//! Proc macros, and code inside other macros.

use crate::project::{ARITHMETIC, Project, can_confine, manifest, statuses};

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
fn only_a_macros_mutant_that_changes_the_compiled_code_needs_a_build() {
    if !can_confine() {
        return;
    }
    let body = r#"format!("[{}; {}]", helper::value(), helper::length()).repeat(helper::once()).parse().unwrap()"#;
    let helper = "pub fn value() -> u8 { 3 + 2 }
        pub fn length() -> u8 { 2 + 1 }
        pub fn once() -> usize { 1 + usize::MIN }
        pub fn unused() -> u8 { 2 + 1 }
        pub fn tested() -> u8 { 2 + 1 }
        #[test] fn t() { assert_eq!(tested(), 3); }";
    let tests = "#[test] fn t() { let made: [u8; 3] = macros::made!(); assert_eq!(made[0], 5); }";
    let project = with_macro(body, helper, "").with("tests/t.rs", tests);
    let mutants = project.judge(&format!("{ARITHMETIC} --workspace"));
    assert_eq!(statuses(&mutants), ["Killed", "Killed", "Survived", "NoCoverage", "Killed"]);
    let own_builds: Vec<bool> = mutants.iter().map(|mutant| mutant.has_own_build()).collect();
    assert_eq!(own_builds, [true, false, false, false, false]);
}

#[test]
fn a_doctest_alone_can_kill_a_macros_mutant() {
    let doctest = "/// ```\n/// assert_eq!(macros::made!(), 5);\n/// ```\npub struct Documented;";
    let project = with_macro("(3 + 2 + 0).to_string().parse().unwrap()", "", doctest);
    assert_eq!(statuses(&project.judge_and_check("--workspace", ARITHMETIC)), ["Killed", "Survived"]);
}

#[test]
fn code_that_a_build_script_includes_needs_a_build_only_if_it_changes_output_that_is_used() {
    let script = r#"include!("src/options.rs");
        fn main() {
            println!("cargo:rustc-env=WIDTH={}", width());
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/manual", height().to_string()).unwrap();
        }"#;
    let options = "pub fn width() -> u8 { 5 + 3 }\npub fn height() -> u8 { 5 + 1 }\npub fn depth() -> u8 { 5 + 2 }";
    let library = r#"pub mod options; #[test] fn t() { assert_eq!((env!("WIDTH"), options::depth()), ("8", 7)); }"#;
    let project = Project::library(library).with("build.rs", script).with("src/options.rs", options);
    let mutants = project.judge_and_check("", ARITHMETIC);
    assert_eq!(statuses(&mutants), ["Killed", "Survived", "Killed"]);
    assert!(mutants[0].has_own_build() && mutants[1..].iter().all(|mutant| mutant.has_own_build() != can_confine()));
}

#[test]
fn a_macro_that_only_takes_many_steps_is_not_killed() {
    let body = "let mut hash = 1u32; let mut turns = 0u32;
        while hash & !(!0 << (12 - 10)) != 0 { turns = turns.wrapping_add(1); hash = turns.wrapping_mul(2654435761); }
        proc_macro::TokenStream::new()";
    let mutants =
        with_macro(body, "", "macros::made!(); #[test] fn t() {}").judge(&format!("{ARITHMETIC} --workspace"));
    assert_eq!(statuses(&mutants), ["Survived"]);
}

#[cfg(unix)]
#[test]
fn the_mode_of_a_build_scripts_output_counts() {
    let script = r#"include!("src/mode.rs");
        fn main() {
            let path = std::env::var("OUT_DIR").unwrap() + "/tool";
            std::fs::write(&path, "").unwrap();
            std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode())).unwrap();
        }"#;
    let library = r#"mod mode; #[test] fn t() {
        let tool = std::fs::metadata(concat!(env!("OUT_DIR"), "/tool")).unwrap();
        assert!(std::os::unix::fs::MetadataExt::mode(&tool) & 0o100 != 0);
    }"#;
    let project = Project::library(library)
        .with("build.rs", script)
        .with("src/mode.rs", "fn mode() -> u32 { 0o700 + 0o60 * u32::from(true) }");
    assert_eq!(statuses(&project.judge_and_check("--lib", ARITHMETIC)), ["Killed", "Survived"]);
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
        pub fn chosen(n: Option<u8>) -> u8 { select! { Some(a) = n => return a + 1, None = n => return 2 + u8::MIN } 0 }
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
