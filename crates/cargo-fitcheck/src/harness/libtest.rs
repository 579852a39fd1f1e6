//! The command line and the output of Rust's built-in test harness.

const IGNORED: [&str; 2] = ["--ignored", "--include-ignored"];

/// Follows a test's name as soon as it has failed.
pub const FAILED: &str = "FAILED";

/// Runs exactly these tests, one after another, in order of name.
pub fn naming_arguments(user_arguments: &[String], names: &[&str]) -> Vec<String> {
    let ignored = user_arguments.iter().map(String::as_str).filter(|argument| IGNORED.contains(argument));
    ignored.chain(["--test-threads=1", "--exact"]).chain(names.iter().copied()).map(str::to_owned).collect()
}

pub fn listed_tests(output: &str) -> Vec<String> {
    let name = |line: &str| line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")).map(str::to_owned);
    output.lines().filter_map(name).collect()
}

pub fn was_ignored(output: &str) -> bool {
    output.contains("test result: ok. 0 passed; 0 failed; 1 ignored")
}

/// How many of `names` were seen to pass, from the first on.
pub fn passed(output: &str, names: &[&str]) -> usize {
    let mut rest = output;
    let passes = |name: &&&str| {
        let lines = [format!("test {name} ... ok\n"), format!("test {name} - should panic ... ok\n")];
        let after = lines.iter().find_map(|line| rest.split_once(line.as_str()));
        after.map(|(_, after)| rest = after).is_some()
    };
    names.iter().take_while(passes).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_test_not_seen_to_pass_is_the_suspect() {
        let output = "test a ... ok\ntest b - should panic ... ok\ntest c ... FAILED\ntest d ... ok\n";
        assert_eq!(passed(output, &["a", "b", "c", "d"]), 2);
        assert_eq!(passed("test a ... ok\ntest b ... ", &["a", "b"]), 1);
        assert_eq!(passed("", &["a"]), 0);
    }
}
