//! The files in `tests/cases`: pieces of source, each followed by what a pure stage makes of it.
//!
//! `UPDATE_EXPECT=1 cargo test` writes the results anew, to be read in the diff.

const RESULT: &str = "    => ";

/// Cases are set apart by empty lines.
pub fn check(name: &str, results: impl Fn(&str) -> Vec<String>) {
    let file = expect_test::expect_file![format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))];
    let rewritten = |case: &str| {
        let source: Vec<&str> = case.lines().filter(|line| !line.starts_with(RESULT)).collect();
        let source = source.join("\n");
        let results = results(&source);
        results.iter().flat_map(|result| result.lines()).fold(source, |case, line| format!("{case}\n{RESULT}{line}"))
            + "\n"
    };
    file.assert_eq(&file.data().split("\n\n").map(rewritten).collect::<Vec<_>>().join("\n"));
}
