//! Runs the cases in `tests/cases`. A case is a piece of source, followed by the lines that a stage makes of it.
//!
//! Each result line starts with `=>`, and an empty line separates two cases. To add a case, write only its source. Then
//! `UPDATE_EXPECT=1 cargo test -p fitcheck-source` writes the results, which you check in the diff.

const RESULT: &str = "    => ";

/// Checks that each case in the file `name` is followed by what `results` gives for its source.
pub fn check(name: &str, results: impl Fn(&str) -> Vec<String>) {
    let file = expect_test::expect_file![format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))];
    let with_new_results = |case: &str| {
        let source: Vec<&str> = case.lines().filter(|line| !line.starts_with(RESULT)).collect();
        let mut case = source.join("\n");
        for line in results(&case).iter().flat_map(|result| result.lines()) {
            case += &format!("\n{RESULT}{line}");
        }
        case + "\n"
    };
    file.assert_eq(&file.data().split("\n\n").map(with_new_results).collect::<Vec<_>>().join("\n"));
}
