//! The command line and the output of libtest, Rust's built-in test harness.

/// The flags that make libtest run ignored tests. They are the only user arguments that are kept when tests are named.
const IGNORED: [&str; 2] = ["--ignored", "--include-ignored"];

/// The word that libtest prints after a test's name, as soon as the test has failed.
pub const FAILED: &str = "FAILED";

/// A name that no test can have. Passing it runs the program without any test.
pub const NO_NAME: &str = "::";

/// The arguments that run exactly these tests, one after another. Libtest runs them in order of name.
pub fn naming_arguments(user_arguments: &[String], names: &[&str]) -> Vec<String> {
    [vec!["--test-threads=1".to_owned()], exact_arguments(user_arguments, names)].concat()
}

/// The arguments that run exactly these tests, on as many threads as usual.
pub fn exact_arguments(user_arguments: &[String], names: &[&str]) -> Vec<String> {
    let ignored = user_arguments.iter().map(String::as_str).filter(|argument| IGNORED.contains(argument));
    ignored.chain(["--exact"]).chain(names.iter().copied()).map(str::to_owned).collect()
}

/// The tests in the output of `--list`. Returns `None` if the output lacks the count that libtest prints at the end,
/// such as `3 tests, 0 benchmarks`.
pub fn complete_list(output: &str) -> Option<Vec<String>> {
    let is_count = |line: &str| line.starts_with(|c: char| c.is_ascii_digit()) && line.contains(" benchmark");
    output.lines().any(is_count).then(|| listed_tests(output))
}

/// The tests and benchmarks in the output of `--list`, whether or not the list is complete.
pub fn listed_tests(output: &str) -> Vec<String> {
    let name = |line: &str| line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")).map(str::to_owned);
    output.lines().filter_map(name).collect()
}

/// Whether the output is that of a run of one test, which was ignored.
pub fn was_ignored(output: &str) -> bool {
    output.contains("test result: ok. 0 passed; 0 failed; 1 ignored")
}

/// For each of `names` in order, whether that test passed.
///
/// The list stops before the first test that the output does not show to have passed or failed.
pub fn results(output: &str, names: &[&str]) -> Vec<bool> {
    let mut results = Vec::new();
    let mut rest = output;
    for name in names {
        let starts = [format!("test {name} ... "), format!("test {name} - should panic ... ")];
        let Some((_, after)) = starts.iter().find_map(|start| rest.split_once(start.as_str())) else { break };
        if after.starts_with("ok\n") {
            results.push(true);
        } else if after.starts_with("FAILED\n") {
            results.push(false);
        } else {
            break;
        }
        rest = after;
    }
    results
}

/// The names of the tests that failed, and of any test that was still running when the output ended.
pub fn unpassed(output: &str) -> impl Iterator<Item = &str> {
    let tests = output.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
    let unpassed = tests.filter(|(_, result)| result.is_empty() || *result == FAILED);
    unpassed.map(|(name, _)| name.trim_end_matches(" - should panic"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_programs_output_names_its_suspect() {
        let passed = "test a ... ok\ntest b ... ignored, why\n";
        let suspects = |rest: &str| unpassed(&format!("{passed}{rest}")).collect::<String>();
        assert_eq!(suspects("test c - should panic ... FAILED\ntest d ... FAILED"), "cd");
        assert_eq!([suspects("test c ... "), suspects("")], ["c", ""]);
    }

    #[test]
    fn results_end_at_the_first_test_not_seen_to_end() {
        let output = "test a ... ok\ntest b - should panic ... ok\ntest c ... FAILED\ntest d ... ok\n";
        assert_eq!(results(output, &["a", "b", "c", "d"]), [true, true, false, true]);
        assert_eq!(results("test a ... ok\ntest b ... ", &["a", "b"]), [true]);
        assert!(results("", &["a"]).is_empty());
    }
}
