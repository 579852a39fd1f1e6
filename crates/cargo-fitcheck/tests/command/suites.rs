//! Kinds of test, and suites with habits.

use crate::project::{ADULT, Output, Project, manifest, statuses};

const TWICE: &str = "pub fn twice(n: u8) -> u8 { n + n }\n";
const ONE_MUTANT: &str = "--operator arithmetic";

fn verdict(tests: &str) -> String {
    statuses(&Project::library(format!("{TWICE}{tests}")).judge(ONE_MUTANT)).concat()
}

#[test]
fn a_doctest_counts_unless_it_is_left_out() {
    let project = Project::library(format!(
        "/// ```\n/// assert_eq!(subject::twice(2), 4);\n/// ```\n{TWICE}#[test] fn t() {{}}"
    ));
    assert_eq!(statuses(&project.judge(ONE_MUTANT)), ["Killed"]);
    assert_eq!(statuses(&project.judge("--operator arithmetic --no-doc")), ["NoCoverage"]);
}

#[test]
fn tests_that_should_panic_kill_by_not_panicking() {
    assert_eq!(verdict("#[test] #[should_panic] fn t() { twice(200); }"), "Killed");
    assert_eq!(verdict("/// ```should_panic\n/// subject::twice(200);\n/// ```\npub struct Documented;"), "Killed");
}

#[test]
fn a_program_that_a_test_starts_counts_even_with_no_environment() {
    let test = r#"#[test] fn t() {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_subject")).env_clear().output().unwrap();
        assert_eq!(output.stdout, b"4");
    }"#;
    let main = format!("{TWICE}fn main() {{ print!(\"{{}}\", twice(2)); }}");
    let project = Project::named("subject").with("src/main.rs", main).with("tests/cli.rs", test);
    assert_eq!(statuses(&project.judge(ONE_MUTANT)), ["Killed"]);
}

#[test]
fn a_program_is_found_in_the_target_folder() {
    let test = r#"#[test] fn t() { assert_eq!(std::process::Command::new("target/debug/subject").output().unwrap().stdout, b"4"); }"#;
    let main = format!("{TWICE}fn main() {{ print!(\"{{}}\", twice(2)); }}");
    let project = Project::named("subject").with("src/main.rs", main).with("tests/cli.rs", test);
    assert_eq!(statuses(&project.judge(ONE_MUTANT)), ["Killed"]);
}

#[test]
fn what_a_test_wrote_in_the_target_folder_does_not_hide_a_mutant() {
    let source = r#"
        pub fn save(path: &str) { std::fs::write(path, "").unwrap(); }
        #[test] fn t() { save("target/out"); assert!(std::fs::exists("target/out").unwrap()); }"#;
    assert_eq!(statuses(&Project::library(source).judge("--operator delete-call")), ["Killed"]);
}

#[test]
fn one_integration_test_may_leave_the_mutants_work_for_the_next() {
    let tests = "
        static FOUR: std::sync::OnceLock<u8> = std::sync::OnceLock::new();
        #[test] fn a() { FOUR.get_or_init(|| subject::twice(2)); }
        #[test] fn b() { assert_eq!(*FOUR.get_or_init(|| 4), 4); }";
    assert_eq!(statuses(&Project::library(TWICE).with("tests/t.rs", tests).judge(ONE_MUTANT)), ["Killed"]);
}

#[test]
fn a_test_without_a_harness_counts() {
    let project = Project::library(TWICE)
        .with("Cargo.toml", manifest("subject", "[[test]]\nname = \"own\"\nharness = false"))
        .with("tests/own.rs", "fn main() { assert_eq!(subject::twice(2), 4); }");
    assert_eq!(statuses(&project.judge(ONE_MUTANT)), ["Killed"]);
}

#[test]
fn tests_are_chosen_as_cargo_chooses_them() {
    let project = Project::library(format!("{TWICE}#[test] fn weak() {{ twice(0); }}"))
        .with("tests/strong.rs", "#[test] fn strong() { assert_eq!(subject::twice(2), 4); }")
        .with("tests/lazy.rs", "#[test] #[ignore] fn lazy() { assert_eq!(subject::twice(2), 4); }");
    let cases = [
        ("--lib", "Survived"),
        ("--test strong", "Killed"),
        ("-- --skip strong", "Survived"),
        ("-- --ignored", "Killed"),
    ];
    for (args, expected) in cases {
        assert_eq!(statuses(&project.judge(&format!("{ONE_MUTANT} {args}"))), [expected], "{args}");
    }
}

#[test]
fn a_static_that_the_first_test_initialises_gives_no_false_survivor() {
    let tests = "
        #[cfg(test)] static FOUR: std::sync::LazyLock<u8> = std::sync::LazyLock::new(|| twice(2));
        #[test] fn a() { let _ = *FOUR; }
        #[test] fn b() { assert_eq!(*FOUR, 4); }";
    assert_eq!(verdict(tests), "Killed");
}

#[test]
fn a_slow_test_meets_a_mutant_that_it_does_not_reach_only_if_state_can_lead_from_one_to_the_other() {
    let suite = |first: &str, slow: &str| {
        format!(
            "#[cfg(test)] static SEEN: std::sync::Mutex<u8> = std::sync::Mutex::new(4);
            #[test] fn a() {{ *SEEN.lock().unwrap() = twice(2); {first} }}
            #[test] fn b() {{ std::thread::sleep(std::time::Duration::from_millis(50)); {slow} }}"
        )
    };
    assert_eq!(verdict(&suite("", "assert_eq!(*SEEN.lock().unwrap(), 4);")), "Killed");
    let set = "if twice(2) != 4 { unsafe { std::env::set_var(\"BAD\", \"1\") } }";
    assert_eq!(verdict(&suite(set, "assert!(std::env::var(\"BAD\").is_err());")), "Killed");
    let unrelated = Project::library(format!("{TWICE}{}", suite("", "")));
    unrelated
        .fitcheck(&format!("{ONE_MUTANT} -v --no-explain"))
        .expect(0, "slow tests that use no static are left out");
}

#[test]
fn a_test_may_rely_on_an_earlier_one() {
    let tests = "
        #[cfg(test)] static READY: std::sync::OnceLock<()> = std::sync::OnceLock::new();
        #[test] fn a() { READY.set(()).unwrap(); }
        #[test] fn b() { std::thread::sleep(std::time::Duration::from_millis(20)); READY.get().unwrap(); twice(0); }";
    assert_eq!(verdict(tests), "Survived");
}

#[test]
fn tests_may_need_a_process_each() {
    let tests = "
        #[cfg(test)] static LOGGER: std::sync::OnceLock<()> = std::sync::OnceLock::new();
        #[test] fn a() { LOGGER.set(()).unwrap(); twice(0); }
        #[test] fn b() { LOGGER.set(()).unwrap(); twice(0); }";
    assert_eq!(verdict(tests), "Survived");
}

#[test]
fn tests_that_share_a_file_do_not_kill_each_others_mutants() {
    if !crate::project::can_confine() {
        return;
    }
    let shared = tempfile::tempdir().unwrap();
    for path in ["fixed.txt".into(), shared.path().join("fixed.txt")] {
        let test = format!(
            "#[test] fn t() {{
                let _ = (twice(0), is_adult(0));
                std::fs::File::create_new({path:?}).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(20));
            }}"
        );
        let project = Project::library(format!("{TWICE}pub fn is_adult(age: u8) -> bool {{ age >= 18 }}\n{test}"));
        assert!(statuses(&project.judge("-j2")).iter().all(|&status| status == "Survived"));
        assert!(!project.root.join(path).exists());
    }
}

#[test]
fn a_flaky_test_is_named_and_kills_nothing() {
    let dir = crate::project::precious_folder();
    let test = format!(
        "#[test] fn moody() {{
            twice(0);
            let runs = std::fs::read({0:?}).unwrap_or_default().len();
            std::fs::write({0:?}, vec![0; runs + 1]).unwrap();
            assert!(runs % 4 > 1);
        }}",
        dir.path().join("runs")
    );
    let project = Project::library(format!("{TWICE}{test}"));
    project.fitcheck(&format!("{ONE_MUTANT} --allow-write {}", dir.path().display())).expect(0, "Flaky test: moody");
    assert_eq!(statuses(&project.mutants()), ["Survived"]);
}

#[test]
fn a_random_test_that_misses_by_chance_gets_another() {
    // Its first two runs are the trace's. Then it passes the mutant by, or sees it fail only once.
    for input in ["[2, 2, 0, 0]", "[2, 2, 2, 1]"] {
        let dir = crate::project::precious_folder();
        let source = format!(
            "pub fn half(x: u8) -> u8 {{ if x == 0 {{ return 0; }} x / 2 }}
            pub fn wander(steps: usize) {{ for _ in 0..steps {{}} }}
            #[test] fn random() {{
                let runs = std::fs::read({0:?}).unwrap_or_default().len();
                std::fs::write({0:?}, vec![0; runs + 1]).unwrap();
                wander(runs);
                let x = {input}.get(runs).copied().unwrap_or(2);
                assert!(x == 1 && half(x) < 9 || half(x) == x >> 1);
            }}",
            dir.path().join("runs")
        );
        let args = format!("{ONE_MUTANT} --allow-write {}", dir.path().display());
        assert_eq!(statuses(&Project::library(source).judge(&args)), ["Killed"], "{input}");
    }
}

#[test]
fn a_test_that_reads_the_source_sees_the_mutant() {
    for text in [r#"std::fs::read_to_string("src/lib.rs").unwrap()"#, r#"include_str!("../src/lib.rs")"#] {
        let project = Project::library(TWICE)
            .with("tests/tidy.rs", format!("#[test] fn t() {{ assert_eq!({text}, {TWICE:?}); }}"));
        assert_eq!(statuses(&project.judge(ONE_MUTANT)), ["Killed"], "{text}");
    }
}

#[test]
fn snapshots_are_compared_and_never_rewritten() {
    let test = r#"#[test] fn t() {
        assert!(std::env::var_os("UPDATE_EXPECT").or(std::env::var_os("REGENERATE_GOLDENFILES")).is_none());
        assert_eq!(std::env::var("INSTA_UPDATE").unwrap(), "no");
    }"#;
    let project = Project::library(format!("{ADULT}{test}"));
    Output::of(
        project
            .fitcheck_command("")
            .env("UPDATE_EXPECT", "1")
            .env("REGENERATE_GOLDENFILES", "1")
            .env("INSTA_UPDATE", "always"),
    )
    .expect(0, "");
}

#[test]
fn properties_give_the_same_verdicts_each_time_and_save_nothing() {
    let source = "
        pub fn is_large(n: u32) -> bool { n > 70_000 }
        #[cfg(test)] #[fitcheck::property] fn t(n: u32) -> bool { is_large(n) == (n / 7 >= 10_000 && n != 70_000) }";
    let library = crate::tutorial::repository().join("crates/fitcheck");
    let project = Project::library(source)
        .with("Cargo.toml", manifest("subject", &format!("[dev-dependencies]\nfitcheck.path = {library:?}")));
    assert_eq!(statuses(&project.judge("")), ["Killed"; 5]);
    assert!(!project.root.join("fitcheck-failures").exists());
}

#[test]
fn a_doctest_that_needs_its_own_edition_gets_it() {
    let does_not_build = "let gen = 18;";
    let does_not_pass = "let gen_ = 18; let all: Box<[u8]> = [].into(); assert!(std::any::type_name_of_val(&all.into_iter()).contains(\"slice\"));";
    for (start, age) in [(does_not_build, "gen"), (does_not_pass, "gen_")] {
        let source = format!("/// ```\n/// {start}\n/// assert!(subject::is_adult({age}));\n/// ```\n{ADULT}");
        let project = Project::library(source).with("Cargo.toml", manifest("subject", "").replace("2024", "2021"));
        assert_eq!(statuses(&project.judge("--operator boundary")), ["Killed"]);
    }
}

#[test]
fn each_run_sees_its_own_arguments_and_nothing_of_the_run_before() {
    let source = r#"
        pub fn twice(n: u8) -> u8 { n + n + 0 + 0 }
        #[test] fn t() {
            use std::io::Read;
            let arguments: Vec<String> = std::env::args().skip(1).collect();
            assert!(arguments.iter().all(|it| !it.is_empty() && !it.contains("fitcheck")), "{arguments:?}");
            assert_eq!(std::io::stdin().read(&mut [0]).unwrap(), 0);
            assert!(std::env::var_os("SEEN").is_none() && std::path::Path::new("Cargo.toml").exists());
            unsafe { std::env::set_var("SEEN", "1") };
            std::env::set_current_dir("src").unwrap();
            assert_eq!(twice(2), 4);
        }"#;
    assert_eq!(statuses(&Project::library(source).judge("--operator arithmetic")), ["Killed", "Survived", "Survived"]);
}

#[test]
fn a_doctest_keeps_the_drop_order_of_its_edition() {
    let source = "
        /// ```
        /// let seen = std::cell::RefCell::new(vec![1, 2]);
        /// if let Some(at) = subject::find(&seen.borrow(), 2) { assert_eq!(at, 1) } else { seen.borrow_mut().push(2) };
        /// ```
        pub fn find(all: &[u8], one: u8) -> Option<usize> { all.iter().position(|&it| it == one) }";
    let project = Project::library(source).with("Cargo.toml", manifest("subject", "").replace("2024", "2021"));
    assert!(statuses(&project.judge("")).iter().all(|&status| status == "Killed"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_one_program_leaves_can_fail_the_next() {
    let source = r#"pub fn note(n: u8, m: u8) { std::fs::write("note", [n + 2]).unwrap(); _ = m + 1; }"#;
    let project =
        Project::library(source).with("note", "\x05").with("tests/a.rs", "#[test] fn a() { subject::note(3, 1) }");
    let project = project.with("tests/b.rs", r#"#[test] fn b() { assert_eq!(std::fs::read("note").unwrap(), [5]) }"#);
    assert_eq!(statuses(&project.judge("--operator arithmetic")), ["Killed", "Survived"]);
    assert_eq!(project.read("note"), "\x05");
}
