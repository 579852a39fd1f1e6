//! Small crates on which a shortcut could give another verdict than the plain edit.

use crate::project::{Mutant, Output, Project, manifest, statuses};

fn status_of<'a>(mutants: &'a [Mutant], description: &str) -> &'a str {
    mutants.iter().find(|mutant| mutant.field("description") == description).expect(description).status()
}

#[test]
fn removing_the_use_that_gives_a_number_its_width_narrows_it() {
    let source = "
        pub fn shifted(flags: u64, bit: u32) -> bool { let mask = 1 << bit; if flags & mask != 0 { return true; } false }
        pub fn looped(limit: u64) -> bool { for n in 2_000_000_000.. { if n + n > limit { return n + n > 0; } } false }
        pub fn listed(flags: u64, bit: u32) -> bool { let masks = [1 << bit]; if flags == masks[0] { return true; } false }
        pub fn in_macro(flags: u64, bit: u32) -> bool { vec![{ let mask = 1 << bit; if flags == mask { 1 } else { 0 } }] == [1] }
        #[test] fn wide() { assert!(in_macro(1 << 40, 40) && shifted(1 << 40, 40) && looped(1) && listed(1 << 40, 40)); }";
    let mutants = Project::library(source).judge("--operator condition");
    let forced: Vec<&str> = mutants.iter().filter(|it| it.field("replacement") == "true").map(Mutant::status).collect();
    assert_eq!(forced, ["Killed"; 4]);
}

#[test]
fn a_copy_on_one_line_does_not_move_what_a_test_sees_of_lines() {
    let source = "#[track_caller] fn here() -> u32 { std::panic::Location::caller().line() } // fitcheck: skip
        pub fn lines(items: &[u8]) -> Vec<(u32, u32)> {
            items
                .iter()
                .rev()
                .map(|_| (here(), line!()))
                .collect()
        }
        #[test] fn names_its_line() { assert_eq!(lines(&[1]), [(6, 6)]); }";
    assert_eq!(status_of(&Project::library(source).judge_and_check("--lib", ""), "`.rev()` dropped"), "Survived");
}

#[test]
fn an_arm_deleted_in_a_copied_function_does_not_move_its_lines() {
    let source = "pub fn pick(a: u8, b: u8) -> (u8, u32) {
            let pick = |y: u8| match y { 0 => a, _ => b };
            (pick(3), line!())
        }
        #[test] fn names_its_line() { assert_eq!(pick(1, 2), (2, 3)); }";
    let mutants = Project::library(source).judge_and_check("--lib", "--operator delete-arm");
    assert!(matches!(statuses(&mutants)[..], ["Survived" | "NoCoverage"]));
}

#[test]
fn a_temporary_in_a_macros_argument_lives_as_long_as_without_weaving() {
    let project = Project::library(
        "macro_rules! next { ($n:expr) => { $n + 1 } }
        pub fn is_held(cell: &std::cell::RefCell<u8>) -> (u8, bool) {
            (next!(*cell.borrow()), cell.try_borrow_mut().is_err())
        }
        #[test] fn holds() { assert_eq!(is_held(&1.into()), (2, true)); }",
    );
    assert!(project.judge("--lib").iter().all(|it| it.status() != "Survived"));
    assert!(project.report()["fitcheck"]["unwoven"].is_null());
}

#[test]
fn state_that_only_a_mutant_leaves_meets_the_later_tests() {
    let source = "use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
        static LOUD: AtomicBool = AtomicBool::new(false);
        fn shout() { LOUD.store(true, Relaxed); }
        pub fn parse(word: &str) { if word == \"-v\" { shout(); } }
        pub fn is_loud() -> bool { LOUD.load(Relaxed) }
        #[test] fn a_parses() { parse(\"file\"); }
        #[test] fn b_is_quiet() { assert!(!is_loud()); }";
    assert_eq!(
        statuses(&Project::library(source).judge("--function parse --operator condition")),
        ["Killed", "Survived"]
    );
}

#[test]
fn a_guard_lives_as_long_as_in_plain_code_whatever_its_function_is_called() {
    let source = "use std::cell::{Ref, RefCell};
        pub struct Shelf(pub RefCell<Vec<u8>>);
        impl Shelf {
            pub fn as_slice(&self) -> Ref<'_, Vec<u8>> { self.0.borrow() }
            pub fn is_busy(&self) -> bool { match self.as_slice().len() + 1 { 0 => false, _ => self.0.try_borrow_mut().is_err() } }
        }
        #[test] fn busy() { assert!(Shelf(RefCell::default()).is_busy()); }";
    let mutants = Project::library(source).judge("--function is_busy");
    assert!(!mutants.iter().any(Mutant::has_own_build) && status_of(&mutants, "`1` replaced by `0`") == "Killed");
}

#[test]
fn a_doctest_drops_its_temporaries_as_its_own_edition_does() {
    let source = "use std::rc::Rc;
        /// ```
        /// let pool = subject::Pool::default();
        /// assert!({ pool.handle().size() } + pool.users() >= 3);
        /// ```
        #[derive(Default)]
        pub struct Pool(Rc<()>);
        impl Pool {
            /// ```
            /// subject::Pool::default().handle();
            /// ```
            pub fn handle(&self) -> Pool { Pool(self.0.clone()) }
            pub fn size(&self) -> usize { Rc::strong_count(&self.0) }
            pub fn users(&self) -> usize { Rc::strong_count(&self.0) }
        }";
    let project = Project::library(source).with("Cargo.toml", manifest("subject", "").replace("2024", "2021"));
    assert_eq!(statuses(&project.judge_and_check("", "--function size")), ["Killed", "Survived"]);
}

#[test]
fn a_test_that_varies_is_named_and_covers_only_what_it_reaches() {
    let source =
        "pub fn poll(turns: u32, failed: bool) -> u32 { for _ in 0..turns {} if failed { return turns * 2; } 1 }
        #[test] fn polls() { poll(std::process::id() % 1000, false); }";
    let project = Project::library(source);
    project.fitcheck("--no-explain --operator arithmetic").expect(0, "so that the score may vary: polls");
    assert_eq!(statuses(&project.mutants()), ["NoCoverage"]);
}

const DEEP: &str = "
    pub fn depth(n: u64) -> u64 { if n > 100 { return n; } down(n, 0) }
    fn down(n: u64, sum: u64) -> u64 { if n == 0 { sum } else { down(n - 1, sum + 1) } }";

#[test]
fn a_mutant_overflows_the_stack_where_the_plain_edit_does() {
    // Between them, these are too deep for the plain code, for the woven code alone, and for neither.
    for depth in [1_000, 30_000, 60_000] {
        let project = Project::library(format!("{DEEP}#[test] fn deep() {{ assert_eq!(depth({depth}), {depth}); }}"));
        project.judge_and_check("--lib", "--function depth --operator condition");
    }
}

#[test]
fn optimising_slow_tests_hides_no_overflow() {
    let slow =
        "pub fn work(n: u64) -> u64 { let mut h = 1u64; for i in 0..n { h = h.wrapping_mul(31).wrapping_add(i); } h }
        #[test] fn slow() { depth(1); assert_ne!(work(30_000_000), 7); }
        #[test] fn deep() { assert_eq!(depth(400_000), 400_000); }";
    let project = Project::library(format!("{DEEP}{slow}"));
    project.fitcheck("--no-explain --function depth --operator condition").expect(0, "Optimising");
    assert_eq!(statuses(&project.mutants()), ["Survived", "Killed"]);
}

#[test]
fn a_build_script_that_reads_the_source_sees_the_edit() {
    let script = r#"fn main() {
        let source = std::fs::read_to_string("src/version.rs").unwrap();
        println!("cargo::rustc-env=HEADER={}", source.lines().next().unwrap().split("= ").last().unwrap());
    }"#;
    let project = Project::library(
        "pub mod version; pub fn other() -> u8 { 5 } #[test] fn t() { assert_eq!(env!(\"HEADER\"), \"3;\"); }",
    )
    .with("src/version.rs", "pub const VERSION: u32 = 3;\npub const SPARE: u32 = 7;")
    .with("build.rs", script);
    let mutants = project.judge("--operator integer");
    assert_eq!(statuses(&mutants), ["NoCoverage", "Killed", "NoCoverage"]);
    assert!(!cfg!(target_os = "linux") || !mutants[0].has_own_build());
}

#[test]
fn a_mutant_that_ends_within_a_second_is_no_timeout() {
    let source = "
        pub fn counted(from: u32, to: u32) -> u32 { let mut found = 0; for n in from..to * to { let mut k = 2; while k > 0 { k -= 1; } if found == 0 { found = n; break; } } found }
        pub fn stepped(mut n: u32) -> u32 { let mut found = 0; while n < 5_000_000 { n += 1; if found == 0 { found = n; break; } } found }
        pub fn fib(n: usize, known: &mut [u64]) -> u64 {
            if n >= 2 && known[n] == 0 { let sum = fib(n - 1, known) + fib(n - 2, known); known[n] = sum; return sum; }
            known[n].max((n == 1) as u64)
        }
        pub fn wrapped(mut x: u64, m: u64) -> u64 { if x > 100 * m { x %= m; } while x >= m { x -= m; } x }
        pub fn root(n: u64) -> u64 { let mut r = 0; if n > 9 { r = n.isqrt(); } let end = n.isqrt(); while r < end { r += 1; } r }
        #[test] fn d() { assert_eq!((wrapped(1_700_000_000, 360), root(49_000_000_000_000)), (80, 7_000_000)); }
        #[test] fn a() { assert_eq!(counted(9, 2500), 9); }
        #[test] fn b() { assert_eq!(stepped(8), 9); }
        #[test] fn c() { assert_eq!(fib(31, &mut [0; 32]), 1346269); }";
    let project = Project::library(source);
    assert_eq!(statuses(&project.judge("--operator break-continue")), ["Survived"; 2]);
    assert_eq!(statuses(&project.judge("--function fib --operator delete-assignment")), ["Survived"]);
    let project = project.with("src/lib.rs", source.replace("5_000_000", "50"));
    let mutants = project.judge("--function wrapped --function root --operator delete-assignment");
    assert_eq!(statuses(&mutants), ["Survived", "NoCoverage", "Survived", "NoCoverage"]);
}

#[cfg(target_os = "linux")]
#[test]
fn random_tests_give_one_score_whatever_ran_before_them() {
    if !crate::project::can_confine() {
        return;
    }
    let source = "
        pub fn fee(n: u64) -> u64 { if n % 2 == 0 { 0 } else if n % 3 == 0 { 1 } else { 2 } }
        pub fn cap(n: u64) -> u64 { if n > 50 { 50 } else { n } }
        #[cfg(test)] fn random() -> u64 { std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) % 100 }
        #[test] fn a() { let n = random(); assert_eq!(fee(n), [0, 2, 0, 1, 0, 2][n as usize % 6]); }
        #[test] fn b() { let n = random(); fee(n); assert_eq!(cap(n), n.min(50)); }
        #[test] fn threads_still_differ() {
            let draw = || std::thread::spawn(|| std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0)).join().unwrap();
            assert_ne!(draw(), draw());
        }";
    let project = Project::library(source);
    let all = project.judge("");
    assert_eq!(statuses(&project.judge("--fresh -j1")), statuses(&all));
    assert_eq!(
        statuses(&project.judge("--fresh --function cap -- --skip a --exact"))[..],
        statuses(&all)[all.iter().position(|it| it.field("function") == "cap").unwrap()..]
    );
}

#[test]
fn a_test_that_hangs_by_chance_detects_nothing() {
    let source = "pub fn add(a: u8, b: u8) -> u8 { a + b }
        pub fn spin(forever: bool) { while forever {} }
        #[test] fn sometimes() {
            add(1, 0);
            let count = std::fs::read(env!(\"COUNTER\")).map_or(0, |it| it.len());
            std::fs::write(env!(\"COUNTER\"), vec![0; count + 1]).unwrap();
            assert!(count != 0);
            spin(count > 2 && count % 4 != 2);
        }";
    let (project, folder) = (Project::library(source), tempfile::tempdir().unwrap());
    let mut command = project
        .fitcheck_command(&format!("--no-explain --operator arithmetic --allow-write {}", folder.path().display()));
    Output::of(command.env("COUNTER", folder.path().join("count"))).expect(0, "1 survived");
}

#[test]
fn an_own_builds_binary_is_gone_before_the_test_runs_without_the_mutant() {
    let main = "const WIDTH: usize = 2; fn main() { print!(\"{}\", [0u8; WIDTH].len()); }";
    let test = "#[test] fn prints() {
        std::fs::write(\"log\", \"\").unwrap();
        assert_eq!(std::process::Command::new(\"target/debug/subject\").output().unwrap().stdout, b\"2\");
    }";
    let project = Project::named("subject").with("src/main.rs", main).with("tests/cli.rs", test);
    let mutants = project.judge("--operator integer");
    assert!(mutants[0].has_own_build() && mutants[0].status() == "Killed");
    assert!(!project.report().to_string().contains("\"flaky\""));
}

#[test]
fn no_recursive_mutant_is_proved_equivalent_and_no_proof_depends_on_the_time() {
    let source = "
        pub struct Retry { pub tries: u32, pub then: fn() }
        impl std::ops::Neg for Retry {
            type Output = u32;
            fn neg(self) -> u32 { if self.tries > 10 { -Self { tries: 10, ..self } } else { self.tries } }
        }
        pub struct Share(pub u32);
        impl From<u32> for Share { fn from(n: u32) -> Self { if n > 100 { n.min(100).into() } else { Self(n) } } }
        pub fn larger(a: u32, b: u32) -> u32 { if a > b { a } else { b } }
        #[test] fn t() { assert_eq!(-Retry { tries: 3, then: || () } + Share::from(3).0 + larger(1, 2), 8); }";
    let project = Project::library(source);
    for command in ["--explain-seconds 0", "audit"] {
        project.fitcheck(&format!("--operator boundary {command}")).expect(0, "");
        assert_eq!(statuses(&project.mutants()), ["Survived", "Survived", "Ignored"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn witnesses_pin_nothing_unsteady_and_pass_the_projects_lints() {
    let source = "#![deny(unused_qualifications, warnings)]
        use std::hash::{BuildHasher, RandomState as Keys};
        use std::time::Duration;
        pub fn is_long(time: Duration) -> bool { time.as_secs() > 3 }
        pub fn discount() -> f64 { -0.05 }
        pub fn jitter(base: u32) -> u32 { base + u32::from(Keys::new().hash_one(0) % 40 == 0) }
        pub fn parity() -> u32 { std::process::id() % 2 + 1 }
        pub fn label() -> String { use std::thread::current; current().name().unwrap_or(\"?\").to_uppercase() }
        #[test] fn short() { assert!(!is_long(Duration::ZERO)); }";
    let project = Project::library(source);
    project.fitcheck("audit --explain-seconds 4").expect(0, "");
    let mutants = project.mutants();
    let witnessed = |function: &str| {
        mutants.iter().filter(|it| it.field("function") == function && it.json["witness"].is_object()).count()
    };
    assert!(witnessed("is_long") > 0 && ["jitter", "parity", "label"].map(witnessed) == [0; 3]);
    assert!(mutants.iter().filter(|it| it.field("function") == "discount").all(|it| it.json["witness"].is_object()));
    let patch = project.fitcheck("patch").stdout;
    let project = project.with("witnesses.patch", patch);
    project.git("apply witnesses.patch");
    Output::of(&mut project.command("cargo", "test")).expect(0, "is_long_");
}

#[test]
fn an_own_build_that_has_more_to_compile_than_the_woven_one_is_waited_for() {
    // The script stands for a dependency that takes long to build, once, in the folder for own builds.
    let script = r#"fn main() {
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        let is_first = out.iter().any(|name| name == "own") && std::fs::File::create_new(out.join("started")).is_ok();
        while std::hint::black_box(is_first) {}
    }"#;
    let project = Project::library("const WIDTH: usize = 2; pub struct Row(pub [u8; WIDTH]); #[test] fn t() {}")
        .with("Cargo.toml", manifest("subject", "[lib]\ncrate-type = [\"lib\", \"cdylib\"]"))
        .with("build.rs", script);
    assert_eq!(statuses(&project.judge("--no-doc --operator integer")), ["Survived"]);
}

#[test]
fn the_limit_on_memory_does_not_depend_on_the_number_of_jobs() {
    let source = "pub fn fill(is_large: bool) {
            if is_large { let all = vec![1u8; 300 << 20]; std::thread::sleep(std::time::Duration::from_millis(200)); drop(all); }
        }
        #[test] fn t() { fill(false); }";
    assert_eq!(statuses(&Project::library(source).judge("--no-doc --operator condition -j100")), ["Survived"; 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_file_that_a_mutant_leaves_meets_the_later_programs() {
    if !crate::project::can_confine() {
        return;
    }
    let source =
        "pub fn work() { std::fs::write(\"app.lock\", \"\").unwrap(); let _ = std::fs::remove_file(\"app.lock\"); }";
    let project = Project::library(source)
        .with("tests/a.rs", "#[test] fn works() { subject::work(); }")
        .with("tests/b.rs", "#[test] fn is_unlocked() { assert!(!std::fs::exists(\"app.lock\").unwrap()); }");
    assert_eq!(statuses(&project.judge("--operator delete-call")), ["Survived", "Killed"]);
    let in_temporary_folder = |project: Project, path: &str| {
        let text = project.read(path).replace("\"app.lock\"", "std::env::temp_dir().join(\"app.lock\")");
        project.with(path, text)
    };
    let project = ["src/lib.rs", "tests/b.rs"].into_iter().fold(project, in_temporary_folder);
    assert_eq!(statuses(&project.judge("--operator delete-call")), ["Survived", "Killed"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_build_script_that_the_sandbox_hinders_makes_no_mutant_invalid() {
    let project = Project::library("pub fn five() -> u8 { 5 } #[test] fn t() { five(); }");
    let script = format!("fn main() {{ std::fs::write({:?}, \"\").unwrap(); }}", project.root.join("stamp"));
    assert_eq!(statuses(&project.with("build.rs", script).judge("--operator integer")), ["Survived"]);
}

#[test]
fn a_bound_that_alone_gives_a_variable_its_type_cannot_be_moved() {
    let source = "pub fn summed(text: &str) -> &str { let end = [1usize].iter().sum(); &text[..end] }
        pub fn typed(text: &str) -> &str { let end = text.len(); &text[..end] }
        #[test] fn t() { assert_eq!([summed(\"a\"), typed(\"a\")], [\"a\"; 2]); }";
    assert_eq!(
        statuses(&Project::library(source).judge("--no-doc --operator range-bound")),
        ["CompileError", "Killed"]
    );
}

#[test]
fn a_test_that_breaks_for_a_reason_of_its_own_kills_nothing() {
    // It passes only in the trace, where no mutant is on and the switch reads `u64::MAX`.
    let source = "pub fn price(count: u32) -> u32 { count * 7 + 3 }
        #[test] fn t() {
            price(9);
            let board = std::fs::read(std::env::var(\"FITCHECK_SHARED_MEMORY\").unwrap()).unwrap();
            assert_eq!(board[24..32], [255; 8]);
        }";
    let project = Project::library(source);
    project.fitcheck("--no-explain --no-doc").expect(3, "stays broken");
    assert!(statuses(&project.mutants()).iter().all(|status| *status == "Pending"));
}
