//! Tests for how undetected mutants are explained: by diagnoses, witnesses and proofs.

use std::fs;

use crate::project::{ADULT, ARITHMETIC, Mutant, Output, Project, manifest, precious_folder};
use crate::tutorial::example;

/// The first mutant in the function whose description contains this text.
pub fn of<'a>(mutants: &'a [Mutant], function: &str, description: &str) -> &'a Mutant {
    let is_wanted = |mutant: &&Mutant| {
        mutant.field("function").ends_with(function) && mutant.field("description").contains(description)
    };
    mutants.iter().find(is_wanted).unwrap_or_else(|| panic!("no `{description}` in {function}"))
}

fn witness(mutant: &Mutant) -> &str {
    mutant.json["witness"]["test"].as_str().unwrap_or_else(|| panic!("no witness: {}", mutant.json))
}

pub fn apply_patch(project: &Project) {
    fs::write(project.root.join("tests.patch"), project.fitcheck("patch").expect(0, "confirm that it is right").stdout)
        .unwrap();
    Output::of(&mut project.command("git", "apply tests.patch")).expect(0, "");
}

pub fn patch_kills_all_witnessed(project: &Project, before: &[Mutant], flags: &str) {
    apply_patch(project);
    for after in project.judge(flags) {
        let before = before.iter().find(|mutant| mutant.field("id") == after.field("id")).unwrap();
        assert!(before.json["witness"].is_null() || after.status() == "Killed", "{}", before.json);
    }
}

#[test]
fn the_patch_takes_the_shop_to_a_full_score() {
    let project = example("shop");
    for survivor in project.explain("").iter().filter(|mutant| mutant.status() == "Survived") {
        assert!(survivor.json["witness"].is_object(), "{}", survivor.json);
    }
    apply_patch(&project);
    project.fitcheck("patch").expect(2, "has changed since the report");
    project.fitcheck("--min-score 100").expect(0, "100.0%");
}

#[test]
fn witnesses_read_well_pass_on_the_original_and_kill_their_mutants() {
    let project = Project::library(include_str!("../fixtures/witnesses.rs"));
    let mutants = project.explain("");
    let test = |function, description| witness(of(&mutants, function, description));
    assert_eq!(
        test("is_adult", "`>=` replaced by `>`"),
        "#[test]\nfn is_adult_is_true_for_18() {\n    assert!(is_adult(18));\n}\n"
    );
    assert!(test("largest", "`max`").contains("assert_eq!(largest(&["));
    assert!(test("shout", "trim").contains("assert_eq!(shout(\""));
    assert!(test("fill", "`7`").contains("assert_eq!(buffer, [7]);"));
    assert!(test("total", "`+`").contains("BTreeMap::from(["));
    assert!(test("share", "`3`").contains("share(1, "));
    assert!(test("share", "body").contains("share("));
    assert!(test("is_within", "`<` replaced by `<=`").contains("is_teen(20)"));
    assert!(test("unused", "`-`").contains("assert_eq!(unused(1), -1);"));
    assert!(test("grow", "`2`").contains("even.grow();"));
    assert!(test("from_str", "high:").contains(".parse::<Level>()"));
    assert!(test("fmt", "\"low\"").contains(".to_string(), \"low\""));
    assert!(of(&mutants, "is_odd", "`false`").json["witness"].is_null(), "only an impossible value is odd");

    patch_kills_all_witnessed(&project, &mutants, "");
}

#[test]
fn witnesses_call_through_bounds_borrows_futures_closures_and_destructors_and_pin_nothing_unspecified() {
    let project = Project::library(include_str!("../fixtures/calls.rs"));
    let mutants = project.explain(ARITHMETIC);
    let expected = [
        ("overflow", "Pile::<[u8; 2]>::empty()"),
        ("depth", "Place::at(\""),
        ("draw", "Pen::"),
        ("drop", "assert_eq!(paper, b\""),
        ("left", "Cursor::new("),
        ("later", ".await"),
        ("matching", "|_| "),
        ("into_iter", "(&sack("),
    ];
    for (function, text) in expected {
        assert!(witness(of(&mutants, function, "")).contains(text), "{}", of(&mutants, function, "").json);
    }
    for function in ["table", "roomy"] {
        assert!(of(&mutants, function, "").json["witness"].is_null(), "{}", of(&mutants, function, "").json);
    }
    patch_kills_all_witnessed(&project, &mutants, ARITHMETIC);
    assert!(project.read("src/lib.rs").ends_with("    }\n}\n"), "the tests are in the module of tests");
}

#[test]
fn a_binary_may_use_its_librarys_constant_and_a_type_parameter_may_share_a_statics_name() {
    let main = "static P: std::sync::Mutex<u16> = std::sync::Mutex::new(0);
        fn main() { *P.lock().unwrap() = 1; }
        fn is_low(port: u16) -> bool { port < subject::PORT }
        #[test] fn t() { assert!(is_low(8)); }";
    let library = "pub const PORT: u16 = 60; pub fn is_long<P: AsRef<str>>(p: P) -> bool { p.as_ref().len() > 3 }";
    let mutants = Project::library(library).with("src/main.rs", main).explain("--operator boundary,integer");
    assert!(witness(of(&mutants, "is_low", "`<=`")).contains("is_low(60)"));
    assert!(witness(of(&mutants, "is_long", "`>=`")).contains("is_long(\""));
}

#[test]
fn the_same_source_gives_the_same_witnesses_with_any_number_of_jobs() {
    let project = Project::library(include_str!("../fixtures/witnesses.rs"));
    let [one, two] = ["-j 1", "-j 2"].map(|jobs| {
        let mutants = project.explain(&format!("--fresh --operator arithmetic,swap-method {jobs}"));
        mutants.into_iter().map(|mutant| mutant.json["witness"].clone()).collect::<Vec<_>>()
    });
    assert!(one == two && one.iter().any(|witness| !witness.is_null()), "{one:?}\n{two:?}");
}

#[test]
fn a_slice_inside_a_value_is_compared_and_a_random_result_is_no_difference() {
    let source = "pub fn ends(n: u8) -> Option<&'static [u8]> { (n > 3).then_some(&[1, 2]) }
        pub fn salted(n: u32) -> u64 { std::hash::BuildHasher::hash_one(std::collections::HashSet::<u8>::new().hasher(), n > 3) }
        #[test] fn t() {}";
    let mutants = Project::library(source).explain("--operator boundary,integer");
    assert!(witness(of(&mutants, "ends", "`2`")).contains("Some([1, 2].as_slice())"));
    assert_eq!(of(&mutants, "salted", "`>=`").json["noWitness"]["cause"], "noDifference");
}

#[test]
fn a_witness_assigns_to_the_public_field_of_a_struct_that_cannot_be_written_out() {
    let source = "#[derive(Default)] #[non_exhaustive] pub struct Limits { pub depth: u8 }
        pub fn is_deep(limits: &Limits) -> bool { limits.depth > 9 } #[test] fn t() {}";
    assert!(witness(&Project::library(source).explain("--operator boundary")[0]).contains("limits.depth = 9;"));
}

#[test]
fn a_search_that_time_has_ended_says_so() {
    let project = Project::library(ADULT.replace("u8", "u64"));
    project.fitcheck("--explain-seconds 0 --operator boundary").expect(0, "time ran out");
    assert_eq!(project.mutants()[0].json["noWitness"]["cause"], "outOfTime");
}

#[test]
fn witnesses_work_without_std_in_a_binary_and_on_the_first_edition() {
    let list = "pub fn count(items: &[u8]) -> Option<Count> { Some(Count(items.len() + 1)) } #[derive(Debug)] pub struct Count(usize);";
    for (edition, file, head) in
        [("2015", "lib", "#![no_std]"), ("2021", "lib", "#![no_std]"), ("2015", "main", "fn main() {}")]
    {
        let project = Project::named("subject")
            .with("Cargo.toml", manifest("subject", "").replace("2024", edition))
            .with(&format!("src/{file}.rs"), format!("{head} pub mod inner; #[test] fn nothing() {{}}"))
            .with("src/inner.rs", format!("{list} // no line break").replace("; ", ";\r\n"));
        assert!(witness(&project.explain("--operator integer")[0]).contains("format!"));
        apply_patch(&project);
        assert_eq!(project.judge("--operator integer")[0].status(), "Killed", "{edition} {file}");
    }
}

#[test]
fn a_lost_assertion_gives_a_test_that_should_panic_and_an_overflow_gives_none() {
    let source = "pub fn checked(n: u8) { if n > 9 { panic!(\"too large\") } }
        pub fn wraps(n: u8) { let _sum = if n == 255 { n + 1 } else { n }; } #[test] fn t() {}";
    let mutants = Project::library(source).explain("--operator condition,arithmetic");
    let expected =
        "#[test]\n#[should_panic(expected = \"too large\")]\nfn checked_panics_on_10() {\n    checked(10);\n}\n";
    assert_eq!(witness(of(&mutants, "checked", "`false`")), expected);
    assert!(of(&mutants, "wraps", "`+`").json["witness"].is_null());
}

#[test]
fn each_kind_of_miss_is_diagnosed() {
    let source = ADULT.to_owned()
        + "pub fn scale(a: u32, b: u32) -> u32 { if a < 9 { a * b } else { a + b } }
           #[test] fn scales() { assert_eq!(scale(3, 1), 3); scale(20, 1); }
           pub fn alone(a: u8) -> u8 { a - 1 }";
    let mutants = Project::library(source).explain("--operator boundary,arithmetic");
    let diagnosis = |function, description| {
        let diagnosis = &of(&mutants, function, description).json["diagnosis"];
        ["cause", "text"].map(|field| diagnosis[field].as_str().unwrap())
    };
    assert_eq!(diagnosis("is_adult", "`>`"), ["unchanged", "1 test reaches it, but never with equal operands"]);
    assert_eq!(diagnosis("scale", "`*`"), ["unchanged", "1 test reaches it, but it never changes a value"]);
    assert_eq!(
        diagnosis("scale", "`+`"),
        ["unnoticed", "it changes a value; 1 test reaches it and does not notice: scales"]
    );
    assert_eq!(diagnosis("alone", "`-`"), ["unreached", "no test reaches it"]);
}

#[test]
fn only_a_proof_takes_a_mutant_out_of_the_score() {
    let source = "
        use std::sync::atomic::{AtomicU32, Ordering};
        static CALLS: AtomicU32 = AtomicU32::new(0);
        pub fn larger(a: i32, b: i32) -> i32 { if a > b { a } else { b } }
        pub fn is_later(a: u64, b: u64) -> Option<bool> { if a != b { return Some(a > b); } None }
        pub fn square_is_large(a: u8) -> bool { a.wrapping_mul(a) > 2 }
        pub fn counted(a: u8) -> u8 { if a > 9 { CALLS.store(1, Ordering::Relaxed) } a }
        pub fn lazy(a: u64) -> impl Fn(u64) -> bool { move |b| a > b }
        pub fn generic<T: PartialOrd>(a: T, b: T, _: *const u8) -> T { if a > b { a } else { b } }
        pub fn rare(a: u64) -> bool { a.wrapping_mul(a) > 3 << 62 | 1 }
        #[test] fn t() { larger(1, 2); is_later(1, 2); square_is_large(1); counted(1); lazy(1)(2); generic(1, 2, &0); }";
    let mutants = Project::library(source).explain("--operator boundary");
    let reason = |function| of(&mutants, function, "`>=`").field("statusReason");
    assert_eq!([reason("larger"), reason("is_later")], ["equivalent: the same optimised code"; 2]);
    assert_eq!(reason("square_is_large"), "equivalent: the same result on all 256 inputs");
    assert_eq!(["counted", "lazy", "generic", "rare"].map(reason), [""; 4]);
}

#[test]
fn a_proof_by_all_inputs_outlasts_a_stall() {
    // The allocator stands in for a busy machine: it holds up one call for longer than the search would wait.
    let source = "
        use std::alloc::{GlobalAlloc, Layout, System};
        use std::sync::atomic::{AtomicU32, Ordering};
        static ALLOCATIONS: AtomicU32 = AtomicU32::new(0);
        struct Stalling;
        #[global_allocator] static ALLOCATOR: Stalling = Stalling;
        unsafe impl GlobalAlloc for Stalling {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
                if ALLOCATIONS.fetch_add(1, Ordering::Relaxed) == 600 {
                    std::thread::sleep(std::time::Duration::from_millis(300));
                }
                unsafe { System.alloc(layout) }
            }
            unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) { unsafe { System.dealloc(pointer, layout) } }
        }
        pub fn square_is_large(a: u8) -> bool { a.wrapping_mul(a) > 2 }
        #[test] fn t() { square_is_large(1); }";
    let mutants = Project::library(format!("{source}\n{ADULT}")).explain("--operator boundary");
    let reason = of(&mutants, "square_is_large", "`>=`").field("statusReason");
    assert_eq!(reason, "equivalent: the same result on all 256 inputs");
}

#[test]
fn a_false_difference_in_the_search_does_not_cost_a_proof() {
    // The search calls the original and the mutant in turn, so a dependency's toggle makes them seem to differ.
    let toggle = "use std::sync::atomic::{AtomicBool, Ordering};
        static STATE: AtomicBool = AtomicBool::new(false);
        pub fn flip() -> bool { STATE.fetch_not(Ordering::Relaxed) }";
    let source = "pub fn larger(a: i32, b: i32) -> (i32, bool) { (if a > b { a } else { b }, toggle::flip()) }
        #[test] fn t() { larger(1, 2); }";
    let project = Project::library(format!("{source}\n{ADULT}"))
        .with("Cargo.toml", manifest("subject", "[dependencies]\ntoggle.path = \"toggle\""))
        .with("toggle/Cargo.toml", "[package]\nname = \"toggle\"\nedition = \"2024\"")
        .with("toggle/src/lib.rs", toggle);
    let mutants = project.explain("--operator boundary");
    assert_eq!(of(&mutants, "larger", "`>=`").field("statusReason"), "equivalent: the same optimised code");
}

#[test]
fn no_proof_rests_on_recursion_on_hidden_state_or_on_one_side_of_a_cfg() {
    let source = "
        use std::sync::atomic::{AtomicBool, Ordering};
        macro_rules! flag { ($name:ident) => { static $name: AtomicBool = AtomicBool::new(false); } }
        flag!(SEEN);
        pub fn note(x: u32) { SEEN.store(x > 3, Ordering::Relaxed) }
        pub fn cap(x: u32, k: &dyn Fn()) -> u32 { if x > 100 { top(k) } else { x } }
        fn top(k: &dyn Fn()) -> u32 { cap(100, k) }
        #[cfg(test)] const MOST: u32 = 5;
        #[cfg(not(test))] const MOST: u32 = u32::MAX;
        pub fn is_over(x: u16, _: &dyn Fn()) -> bool { u32::from(x) > MOST }
        #[test] fn t() { note(0); cap(3, &|| ()); is_over(0, &|| ()); }";
    let mutants = Project::library(source).explain("--operator boundary");
    assert_eq!(crate::project::statuses(&mutants), ["Survived"; 3]);
}

#[test]
fn no_witness_relies_on_a_static_the_clock_or_a_variable_of_the_build() {
    let source = "#![deny(warnings)]
        use std::sync::{OnceLock, atomic::{AtomicU32, Ordering}};
        static NEXT: AtomicU32 = AtomicU32::new(5);
        static CACHE: OnceLock<u8> = OnceLock::new();
        const HERE: &str = env!(\"CARGO_MANIFEST_DIR\");
        pub fn next_id() -> u32 { NEXT.fetch_add(0, Ordering::Relaxed) + 1 }
        pub fn length() -> usize { HERE.len() + 1 }
        pub fn day() -> u64 { std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().div_ceil(86_400) + 1 }
        #[deprecated] pub fn cached() -> u8 { *CACHE.get_or_init(|| 7) + 1 }
        #[test] fn t() {}";
    let project = Project::library(source);
    let mutants = project.explain("--operator arithmetic");
    for function in ["next_id", "length", "day"] {
        assert!(
            of(&mutants, function, "`+`").json["noWitness"]["reason"].as_str().unwrap().contains("should not rely on")
        );
    }
    assert!(witness(of(&mutants, "cached", "`+`")).contains("assert_eq!(cached(), 8)"));
    apply_patch(&project);
    Output::of(&mut project.command("cargo", "test --lib")).expect(0, "2 passed");
}

#[test]
fn a_user_may_mark_a_mutant_as_equivalent_with_a_reason() {
    let marked =
        |comment| Project::library(ADULT.replace("18", &format!("18 // fitcheck: equivalent(boundary){comment}")));
    let mutants = marked(" nobody is 18").judge("--operator boundary,negation");
    assert_eq!(mutants[0].field("statusReason"), "marked as equivalent: nobody is 18");
    marked("").fitcheck("").expect(2, "src/lib.rs:2: say why it is equivalent");
}

#[test]
fn made_up_arguments_harm_nothing_and_leak_nothing() {
    let folder = precious_folder();
    let (file, socket) = (folder.path().join("precious"), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    fs::write(&file, "contents").unwrap();
    socket.set_nonblocking(true).unwrap();
    let source = format!(
        "pub const KNOWN: [&str; 2] = [{file:?}, \"{}\"];
         pub fn remove(path: &str) -> bool {{ !std::fs::remove_file(path).is_ok() }}
         pub fn read(path: &str) -> usize {{ std::fs::read(path).unwrap_or_default().len() + 1 }}
         pub fn call(address: &str) -> bool {{ !std::net::TcpStream::connect(address).is_ok() }}
         pub fn start(path: &str) -> bool {{ !std::process::Command::new(\"rm\").arg(path).status().is_ok() }}
         pub fn secret() -> String {{ std::env::var(\"SUBJECT_TOKEN\").unwrap_or_default().repeat(1) }}
         pub unsafe fn raw(a: u8) -> bool {{ !a.is_ascii() }}
         pub fn pure(a: bool) -> bool {{ !a }}
         #[test] fn t() {{}}",
        socket.local_addr().unwrap()
    );
    let project = Project::library(source);
    Output::of(project.fitcheck_command("--explain-seconds 8").env("SUBJECT_TOKEN", "hunter2")).expect(0, "");
    assert_eq!(fs::read_to_string(&file).unwrap(), "contents");
    assert!(socket.accept().is_err());
    assert!(!project.read("target/fitcheck/report.json").contains("hunter2"));

    let mutants = project.mutants();
    let reason = |function| of(&mutants, function, "`!`").json["noWitness"]["reason"].as_str().unwrap();
    assert!(
        reason("remove").contains("files, sockets or programs")
            && reason("start").contains("files, sockets or programs")
    );
    assert!(reason("raw").ends_with("it is unsafe"));
    witness(of(&mutants, "pure", "`!`"));
}

#[test]
fn witnesses_take_readers_cells_and_types_of_other_files_and_compare_hash_maps() {
    let source = "pub mod a; pub mod b; #[test] fn t() {}
        pub fn size(mut from: impl std::io::Read) -> usize { from.read(&mut [0]).unwrap() + 1 }
        pub fn bump(cell: &std::cell::Cell<u8>) -> u8 { cell.get() / 2 }
        pub fn both(n: u8) -> std::collections::HashMap<u8, u8> { (0..=n / 2).chain(20..24).zip(0..).collect() }";
    let project = Project::library(source)
        .with(
            "src/a.rs",
            "// Longer than the file that is read after it.\n#[derive(Debug)] pub struct Id(pub u8, pub u8);",
        )
        .with("src/b.rs", "pub fn f(a: crate::a::Id) -> u8 { a.0 / 2 }");
    let mutants = project.explain("--operator arithmetic");
    for (function, text) in [("size", ".as_slice()"), ("bump", "Cell::new("), ("both", "HashMap::from(["), ("f", "Id(")]
    {
        assert!(witness(of(&mutants, function, "")).contains(text));
    }
}

#[test]
fn a_range_of_any_kind_is_written_in_its_own_form() {
    let source = "
        use std::ops::{Bound, RangeBounds};
        pub fn end(range: impl RangeBounds<usize>) -> usize {
            match range.end_bound() { Bound::Included(&n) => n + 1, Bound::Excluded(&n) => n, Bound::Unbounded => 9 }
        }
        #[test] fn t() { assert_eq!(end(0..2), 2); }";
    let mutants = Project::library(source).explain("--operator integer");
    assert!(witness(of(&mutants, "end", "`1`")).contains("..="));
    assert!(witness(of(&mutants, "end", "`9`")).contains("9);"));
}

#[test]
fn the_syntax_proves_equivalence_in_a_generic_function_and_without_a_search() {
    let source = "
        pub fn mask<T>(n: u8) -> u8 { match n { 1 => 1 << 0, 2 => 0, _ => 0 } }
        #[test] fn t() { assert_eq!([1, 2].map(mask::<()>), [1, 0]); }";
    let mutants = Project::library(source).judge("--operator shift,delete-arm");
    let reasons: Vec<&str> =
        mutants.iter().filter(|it| it.status() == "Ignored").map(|it| it.field("statusReason")).collect();
    assert_eq!(
        reasons,
        ["equivalent: both operators leave the integer as it is", "equivalent: the arm `_` does the same"]
    );
}

#[test]
fn no_witness_pins_a_private_hash_or_the_size_of_a_buffer() {
    let source = "
        #[derive(Default)] struct Sum(u64);
        impl std::hash::Hasher for Sum { fn finish(&self) -> u64 { self.0 + 7 } fn write(&mut self, _: &[u8]) {} }
        pub fn pad(out: &mut std::io::BufWriter<Vec<u8>>) { let _ = std::io::Write::write_all(out, &[0].repeat(1 + 1)); }
        #[test] fn t() { let _ = Sum::default(); }";
    for mutant in Project::library(source).explain("--operator arithmetic") {
        assert!(mutant.json["witness"].is_null(), "{}", mutant.json);
    }
}

#[test]
fn witnesses_pass_function_pointers_borrowed_keys_addresses_and_generic_arguments() {
    let source = "#[test] fn t() {}
        pub fn apply<T, E>(n: u8, f: fn(u8) -> Result<T, E>) -> u8 { if f(n).is_ok() { n / 2 } else { 0 } }
        pub fn parsed<T: std::str::FromStr>(text: &str) -> usize { usize::from(text.parse::<T>().is_ok()) + 1 }
        pub fn count<K: std::borrow::Borrow<Q>, Q: Eq + ?Sized>(keys: Vec<K>, key: &Q) -> usize {
            keys.iter().filter(|it| (*it).borrow() == key).count() + 1
        }
        pub fn port(address: std::net::SocketAddr, name: &std::ffi::OsStr) -> usize { usize::from(address.port()) + name.len() }
        pub fn tabs(text: &[u8]) -> usize { text.split(|&byte| byte == 9).map(|part| part.len()).next().unwrap() * 2 }";
    let mutants = Project::library(source).explain("--operator arithmetic");
    let expected = [
        ("apply", "|_| Ok::<_, i32>("),
        ("parsed", "parsed::<i32>("),
        ("count", "count("),
        ("port", "OsStr::new("),
        ("tabs", "b\"a\""),
    ];
    for (function, text) in expected {
        assert!(witness(of(&mutants, function, "")).contains(text), "{}", witness(of(&mutants, function, "")));
    }
}
