//! After an edit, a rerun judges again what the edit can affect, and little else.

use std::collections::BTreeMap;
use std::fs;

use crate::project::{Mutant, Output, Project, can_confine, manifest, seeds_or, statuses};

const BOUNDARY: &str = "--no-explain --operator boundary";

/// A way for a digit to reach a test. The test kills its own mutant if the digit is 5, and lets it survive if it is 6.
struct Way {
    name: &'static str,
    /// The file that holds the digit, and its text with `§` for the digit. A file under `src` is a module of that name.
    file: &'static str,
    text: &'static str,
    /// The test's expression for the digit.
    value: &'static str,
    /// A change of the digit leaves most verdicts as they are.
    is_local: bool,
}

const fn way(name: &'static str, file: &'static str, text: &'static str, value: &'static str, is_local: bool) -> Way {
    Way { name, file, text, value, is_local }
}

const WAYS: [Way; 17] = [
    way("body", "src/body.rs", "pub fn get() -> u8 { § }", "subject::body::get()", true),
    way("closure", "src/closure.rs", "pub fn get() -> fn() -> u8 { || § }", "subject::closure::get()()", true),
    way("const_fn", "src/const_fn.rs", "pub const fn get() -> u8 { § }", "subject::const_fn::get()", true),
    way(
        "fixed_fn",
        "src/fixed_fn.rs",
        "const fn n() -> usize { § } pub type It = [u8; n()];",
        "size_of::<subject::fixed_fn::It>() as u8",
        false,
    ),
    way("signature", "src/signature.rs", "pub fn get(_: [u8; §]) {}", "length(subject::signature::get)", false),
    way("hidden", "src/hidden.rs", "pub fn get() -> impl Sized { [0u8; §] }", "size(subject::hidden::get)", false),
    way(
        "nested",
        "src/nested.rs",
        "pub struct It; pub fn unused() { impl It { pub const N: u8 = §; } }",
        "subject::nested::It::N",
        false,
    ),
    way("constant", "src/constant.rs", "pub const IT: u8 = §;", "subject::constant::IT", false),
    way("macros", "src/macros.rs", "#[macro_export] macro_rules! it { () => { § } }", "subject::it!()", false),
    way(
        "traits",
        "src/traits.rs",
        "pub trait T { fn get() -> u8 { 5 } } impl T for u8 { #[cfg(all(f6, f§))] fn get() -> u8 { 6 } }",
        "<u8 as subject::traits::T>::get()",
        false,
    ),
    way("line", "src/line.rs", "¶pub fn get() -> u8 { line!() as u8 }", "subject::line::get()", true),
    way(
        "caller",
        "src/caller.rs",
        "#[track_caller] fn at() -> u32 { std::panic::Location::caller().line() }¶pub fn get() -> u8 { at() as u8 }",
        "subject::caller::get()",
        true,
    ),
    way("helper", "tests/helper/mod.rs", "pub fn get() -> u8 { § }", "helper::get()", true),
    way("fixture", "tests/read.txt", "§", "std::fs::read(\"tests/read.txt\").unwrap()[0] - b'0'", true),
    way("included", "tests/included.txt", "§", "include_bytes!(\"included.txt\")[0] - b'0'", true),
    way(
        "listed",
        "tests/listed/§",
        "",
        "if std::fs::read_dir(\"tests/listed\").unwrap().any(|it| it.unwrap().file_name() == \"5\") { 5 } else { 6 }",
        true,
    ),
    way("feature", "Cargo.toml", "", "if cfg!(feature = \"f5\") { 5 } else { 6 }", false),
];
/// The further things that can change. Each has a digit too, and is local.
const OTHERS: [&str; 6] = ["detour", "test", "new_test", "doctest", "variable", "moved"];

/// The digit of each way, and of each other thing.
type Digits = BTreeMap<&'static str, u8>;

fn write_project(mut project: Project, digits: &Digits) -> Project {
    let mut library = "\n".repeat(digits["moved"].into());
    let mut tests = "mod helper;
        fn length<const N: usize>(_: fn([u8; N])) -> u8 { N as u8 }
        fn size<T>(_: fn() -> T) -> u8 { std::alloc::Layout::new::<T>().size() as u8 }\n"
        .to_owned();
    let _ = fs::remove_dir_all(project.root.join("tests/listed"));
    for Way { name, file, text, value, .. } in &WAYS {
        let digit = digits[name];
        let text = match *name {
            "feature" => manifest("subject", "[features]\ndefault = [\"f§\"]\nf5 = []\nf6 = []"),
            "traits" => text.replace("f6, f§", if digit == 6 { "" } else { "any()" }),
            _ => text.replace('¶', &"\n".repeat(usize::from(digit) - 1)),
        };
        project =
            with_if_changed(project, &file.replace('§', &digit.to_string()), &text.replace('§', &digit.to_string()));
        library += &format!("pub fn by_{name}(n: u8) -> bool {{ n >= 5 }}\n");
        library += &file.strip_prefix("src/").map_or(String::new(), |_| format!("pub mod {name};\n"));
        tests += &format!("#[test] fn {name}() {{ assert!(subject::by_{name}({value})); }}\n");
    }
    let [detour, test, doctest] = ["detour", "test", "doctest"].map(|name| digits[name]);
    // Only the mutant `n >= 5` leads the test into `detour`.
    library += &format!(
        "fn detour() -> u8 {{ {detour} }}
        pub fn by_detour(n: u8) -> u8 {{ if n > 5 {{ detour() }} else {{ 6 }} }}
        pub fn by_test(n: u8) -> bool {{ n >= 5 }}
        pub fn by_new_test(n: u8) -> bool {{ n >= 5 }}
        pub fn by_variable(n: u8) -> bool {{ n >= 5 }}
        /// ```
        /// assert!(subject::by_doctest({doctest}));
        /// ```
        pub fn by_doctest(n: u8) -> bool {{ n >= 5 }}\n"
    );
    tests += &format!(
        "#[test] fn detour() {{ assert_eq!(subject::by_detour(5), 6); }}
        #[test] fn test() {{ assert!(subject::by_test({test}) && subject::by_new_test(9)); }}
        #[test] fn variable() {{ assert!(subject::by_variable(std::env::var(\"DIGIT\").unwrap().parse().unwrap())); }}\n"
    );
    if digits["new_test"] == 5 {
        tests += "#[test] fn new_test() { assert!(subject::by_new_test(5)); }\n";
    }
    with_if_changed(with_if_changed(project, "src/lib.rs", &library), "tests/all.rs", &tests)
}

fn with_if_changed(project: Project, path: &str, text: &str) -> Project {
    if fs::read_to_string(project.root.join(path)).is_ok_and(|old| old == text) {
        project
    } else {
        project.with(path, text)
    }
}

fn reused(project: &Project) -> usize {
    project.report()["fitcheck"]["reused"].as_u64().unwrap() as usize
}

/// Each mutant's function, with its status and the number of the tests that reach it.
fn results(mutants: &[Mutant]) -> Vec<(&str, &str, usize)> {
    let reaching = |mutant: &Mutant| mutant.json["coveredBy"].as_array().map_or(0, Vec::len);
    mutants.iter().map(|mutant| (mutant.field("function"), mutant.status(), reaching(mutant))).collect()
}

/// Makes every kind of edit once, in a random order and one to three at a time. The fresh runs are in a twin of the project,
/// so that each rerun builds only on the reruns before it.
fn edit_at_random(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut names: Vec<&str> = WAYS.iter().map(|way| way.name).chain(OTHERS).collect();
    let mut digits: Digits = names.iter().map(|&name| (name, random.u8(5..=6))).collect();
    random.shuffle(&mut names);
    let is_local = |name: &&str| WAYS.iter().all(|way| way.name != *name || way.is_local);
    // An edit that voids every verdict would hide a fault in the edits that are made with it.
    let (mut local, others): (Vec<&str>, Vec<&str>) = names.into_iter().partition(is_local);
    let mut steps: Vec<Vec<&str>> = others.into_iter().map(|name| vec![name]).collect();
    while !local.is_empty() {
        steps.push(local.split_off(local.len().saturating_sub(random.usize(1..=3))));
    }
    random.shuffle(&mut steps);

    let (mut project, mut twin) = (Project::named("subject"), Project::named("subject"));
    for (number, edited) in [Vec::new()].into_iter().chain(steps).enumerate() {
        for name in &edited {
            digits.entry(name).and_modify(|digit| *digit = 11 - *digit);
        }
        (project, twin) = (write_project(project, &digits), write_project(twin, &digits));
        let run = |project: &Project, flag: &str| {
            let mut command = project.fitcheck_command(&format!("{BOUNDARY} {flag}"));
            Output::of(command.env("DIGIT", digits["variable"].to_string()).env("JOB", number.to_string()))
                .expect(0, "");
            project.mutants()
        };
        let (rerun, fresh) = (run(&project, ""), run(&twin, "--fresh"));
        assert_eq!(results(&rerun), results(&fresh), "seed {seed}, after an edit of {edited:?}");
        for mutant in &rerun {
            let digit = digits[mutant.field("function").trim_start_matches("by_")];
            assert_eq!(mutant.status(), if digit == 5 { "Killed" } else { "Survived" }, "seed {seed}: {}", mutant.json);
        }
        // The two tests that see line numbers are judged again after any edit, and one test reaches two mutants.
        if number > 0 && edited.iter().all(is_local) {
            assert!(
                reused(&project) + edited.len() + 3 >= rerun.len(),
                "seed {seed}: only {} after {edited:?}",
                reused(&project)
            );
        }
    }
}

/// `FITCHECK_TEST_SEEDS=0..20` tries more sequences.
#[test]
fn each_rerun_equals_a_fresh_run() {
    if can_confine() {
        seeds_or(0..1).for_each(edit_at_random);
    }
}

const TWO_FUNCTIONS: &str = "pub fn a(n: u8) -> bool { n >= 5 }\npub fn b(n: u8) -> bool { n >= 5 }\n";

#[test]
fn a_new_test_runs_only_against_what_it_reaches_and_a_file_that_nothing_reads_builds_nothing() {
    if !can_confine() {
        return;
    }
    let old = "#[test] fn old() { assert!(subject::a(9) && subject::b(9)); }\n";
    let project = Project::library(format!("#![doc = include_str!(\"../README.md\")]\n{TWO_FUNCTIONS}"))
        .with("README.md", "Text")
        .with("tests/one.rs", old);
    assert_eq!(statuses(&project.judge("--operator boundary")), ["Survived"; 2]);

    let project = project.with("NOTES.md", "Text");
    assert!(!project.fitcheck(BOUNDARY).expect(0, "Reused: 2 verdicts").stderr.contains("Building"));
    let project = project.with("README.md", "Text\n\n");
    project.fitcheck(BOUNDARY).expect(0, "Reused: 2 verdicts");

    let project = project.with("tests/two.rs", "#[test] fn new() { assert!(subject::b(8)); }");
    project
        .fitcheck(&format!("{BOUNDARY} -v"))
        .expect(0, "Earlier runs give 1 of 2 traces")
        .expect(0, "Testing 1 mutant");
    let why = project.fitcheck(&format!("why {}", project.mutants()[1].field("id"))).expect(0, "");
    assert!(why.stdout.contains("old") && why.stdout.contains("new"), "{}", why.stdout);
}

#[test]
fn a_witness_and_a_rejection_outlast_an_edit_to_another_function() {
    if !can_confine() {
        return;
    }
    let source = |limit: u8| {
        format!(
            "pub fn a(n: u8) -> bool {{ n >= 5 }}
            pub fn sum(a: Sum, b: Sum) -> Sum {{ a + b }}
            pub struct Sum;
            impl std::ops::Add for Sum {{ type Output = Self; fn add(self, _: Self) -> Self {{ self }} }}
            pub fn other() -> u8 {{ {limit} }}
            #[test] fn t() {{ assert!(a(9)); }}"
        )
    };
    let flags = "--operator boundary,arithmetic --no-doc -v";
    let project = Project::library(source(1));
    project.fitcheck(flags).expect(0, "the compiler rejected").expect(0, "Explaining");
    let first = project.mutants();
    let project = project.with("src/lib.rs", source(2));
    let log = project.fitcheck(flags).expect(0, "1 still apply").stderr;
    assert!(!log.contains("Explaining") && !log.contains("the compiler rejected"), "{log}");
    assert!(first[0].json["witness"].is_object() && first[0].json["witness"] == project.mutants()[0].json["witness"]);
    assert_eq!((statuses(&project.mutants()), reused(&project)), (vec!["Survived", "CompileError"], 2));

    let project = project.with("src/lib.rs", source(2).replace("{ n >= 5 }", "{ let n = n / 2 * 2; n >= 5 }"));
    project.fitcheck(flags).expect(0, "Explaining");
}

#[test]
fn a_variable_counts_however_a_test_comes_to_read_it() {
    if !can_confine() {
        return;
    }
    let reads = [
        "std::env::var([\"DI\", \"GIT\"].concat()).unwrap()",
        "std::env::vars().find(|(name, _)| name.starts_with(\"DIG\")).unwrap().1",
        "String::from_utf8(std::process::Command::new(\"sh\").args([\"-c\", \"echo $DIGIT\"]).output().unwrap().stdout).unwrap()",
        "std::fs::read_to_string(\"/proc/self/environ\").unwrap().split(\"DIGIT=\").nth(1).unwrap()[..1].to_owned()",
        "\"5\"",
    ];
    let case = |(n, read): (usize, &&str)| {
        format!(
            "pub fn f{n}(n: u8) -> bool {{ n >= 5 }} #[test] fn t{n}() {{ assert!(f{n}({read}.trim().parse().unwrap())); }}\n"
        )
    };
    let project = Project::library(reads.iter().enumerate().map(case).collect::<String>());
    let run = |digit: &str, job: &str| {
        let mut command = project.fitcheck_command(BOUNDARY);
        Output::of(
            command
                .env("GITHUB_ACTIONS", "true")
                .env("DIGIT", digit)
                .env("GITHUB_RUN_ID", job)
                .env("TERM", format!("xterm{job}")),
        )
        .expect(0, "");
        (statuses(&project.mutants()).iter().filter(|&&status| status == "Killed").count(), reused(&project))
    };
    assert_eq!([run("5", "1"), run("6", "1")], [(5, 0), (1, 1)]);
    // The tests that may read any variable depend on `TERM` too. None depends on the job's number.
    assert_eq!(run("6", "2"), (1, 2));
}

#[test]
fn a_file_counts_if_only_a_macro_or_a_build_script_or_a_doctest_reads_it() {
    if !can_confine() {
        return;
    }
    let reader = "#[proc_macro] pub fn digit(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        std::fs::read_to_string(std::env::var(\"CARGO_MANIFEST_DIR\").unwrap() + \"/macro.txt\").unwrap().parse().unwrap() }";
    let script =
        "fn main() { println!(\"cargo:rustc-env=DIGIT={}\", std::fs::read_to_string(\"script.txt\").unwrap()); }";
    let source = "pub fn a(n: u8) -> bool { n >= 5 } #[test] fn ta() { assert!(a(reader::digit!())); }
        pub fn b(n: u8) -> bool { n >= 5 } #[test] fn tb() { assert!(b(env!(\"DIGIT\").parse().unwrap())); }
        /// ```
        /// assert!(subject::c(include_bytes!(\"../doctest.txt\")[0] - b'0'));
        /// ```
        pub fn c(n: u8) -> bool { n >= 5 }";
    let files = ["macro.txt", "script.txt", "doctest.txt"];
    let project = Project::library(source)
        .with("Cargo.toml", manifest("subject", "[dependencies]\nreader.path = \"../reader\""))
        .with("build.rs", script)
        .with("../reader/Cargo.toml", manifest("reader", "[lib]\nproc-macro = true"))
        .with("../reader/src/lib.rs", reader);
    let mut project = files.iter().fold(project, |project, file| project.with(file, "5"));
    let mut expected = ["Killed"; 3];
    assert_eq!(statuses(&project.judge("--operator boundary")), expected);
    project = project.with("README.md", "Text");
    project.fitcheck(BOUNDARY).expect(0, "Reused: 3 verdicts");
    for (number, file) in files.iter().enumerate() {
        project = project.with(file, "6");
        expected[number] = "Survived";
        assert_eq!(statuses(&project.judge("--operator boundary")), expected, "{file}");
    }
}

#[test]
fn the_portable_cache_holds_no_path_or_secret_and_works_in_another_folder() {
    if !can_confine() {
        return;
    }
    let tests = "#[test] fn t() {
        let digit = std::fs::read(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/digit.txt\")).unwrap()[0] - b'0';
        assert!(subject::a(digit), \"{:?} {:?}\", std::env::current_dir(), std::env::var(\"API_TOKEN\"));
    }
    #[test] fn u() { assert!(subject::b(5)); }";
    let checkout = |name: &str| {
        Project::named(name).with("src/lib.rs", TWO_FUNCTIONS).with("tests/t.rs", tests).with("digit.txt", "5")
    };
    let run = |project: &Project, job: &str| {
        let mut command = project.fitcheck_command(BOUNDARY);
        Output::of(command.env("API_TOKEN", "hunter2-hunter2").env("JOB_NUMBER", job)).expect(0, "");
        (statuses(&project.mutants()).join(" "), reused(project))
    };
    let main = checkout("main");
    assert_eq!(run(&main, "1"), ("Killed Killed".to_owned(), 0));
    let file = fs::read_dir(main.root.join("target/fitcheck-cache")).unwrap().next().unwrap().unwrap();
    let (name, text) =
        (format!("target/fitcheck-cache/{}", file.file_name().display()), fs::read_to_string(file.path()).unwrap());
    assert!(
        !text.contains("\"/") && !text.contains(main.root.to_str().unwrap()) && !text.contains("hunter2"),
        "{text}"
    );

    assert_eq!(run(&checkout("deeper/branch").with(&name, &text), "2"), ("Killed Killed".to_owned(), 2));
    assert_eq!(
        run(&checkout("edited").with(&name, &text).with("digit.txt", "6"), "3"),
        ("Survived Killed".to_owned(), 1)
    );
    let foreign = checkout("foreign").with("src/lib.rs", TWO_FUNCTIONS.replace("pub fn", "#[inline] pub fn"));
    assert_eq!(run(&foreign.with(&name, &text), "4").1, 0);
    assert_eq!(run(&checkout("damaged").with(&name, text.replace("Killed", "Survived")), "5").1, 0);
}

#[test]
fn a_diff_shows_the_mutants_that_it_has_weakened_with_the_cause() {
    if !can_confine() {
        return;
    }
    let source = |call: &str| {
        format!("{TWO_FUNCTIONS}pub fn c(n: u8) -> bool {{ n >= 5 }}\npub fn outer() -> bool {{\n    {call}\n}}\n")
    };
    let tests =
        ["#[test] fn of_outer() { assert!(subject::outer()); }\n", "#[test] fn of_b() { assert!(subject::b(5)); }\n"];
    let project = Project::library(source("a(5)"))
        .with("tests/t.rs", tests.concat() + "#[test] fn of_c() { assert!(subject::c(5)); }\n")
        .with(".gitignore", "target\nbaseline.json");
    assert_eq!(statuses(&project.judge("--operator boundary")), ["Killed"; 3]);
    project.commit_all();
    let baseline = project.read("target/fitcheck/report.json");
    let weakened = |project: &Project| -> Vec<String> {
        let describe = |it: &Mutant| {
            format!("{} {} {}", it.field("function"), it.json["weakened"]["detectedBy"], it.json["weakened"]["cause"])
        };
        project.mutants().iter().map(describe).collect()
    };
    let of_a = r#"a "of_outer" "`outer` has changed at src/lib.rs:5""#;

    let project = project.with("src/lib.rs", source("a(6)"));
    for flag in ["", "--fresh", ""] {
        project
            .fitcheck(&format!("{BOUNDARY} --since main {flag}"))
            .expect(0, "Weakened: the tests no longer detect 1 mutant");
        assert_eq!(weakened(&project), [of_a]);
    }

    let without_b = project.read("tests/t.rs").replace(tests[1], "");
    let project = project.with("tests/t.rs", without_b).with("baseline.json", baseline);
    project
        .fitcheck(&format!("{BOUNDARY} --since main --fresh --baseline baseline.json"))
        .expect(1, "that the baseline does not have");
    assert_eq!(weakened(&project), [of_a, r#"b "of_b" "that test is gone, or no longer runs""#]);
}
