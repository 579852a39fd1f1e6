//! One mutant as a patch for `git apply`.

use std::fmt::Write;

use camino::Utf8Path;
use similar::{Algorithm, ChangeTag};

const CONTEXT_LINES: usize = 3;

pub fn patch(path: &Utf8Path, original: &str, mutated: &str) -> String {
    // To git, only a line feed ends a line.
    let [old, new]: [Vec<&str>; 2] = [original, mutated].map(|text| text.split_inclusive('\n').collect());
    // The tab tells where a name with spaces ends.
    let end = if path.as_str().contains(' ') { "\t" } else { "" };
    let mut text = format!("--- a/{path}{end}\n+++ b/{path}{end}\n");
    for hunk in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES) {
        let _ = writeln!(text, "{}", similar::udiff::UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let (tag, line): (ChangeTag, &str) = (change.tag(), change.value());
            let _ = write!(
                text,
                "{tag}{line}{}",
                if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
            );
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_are_kept_as_they_are() {
        let expected = "--- a/a.rs\n+++ b/a.rs\n@@ -1,2 +1,2 @@\n a\r\n-b\n\\ No newline at end of file\n+c\n\\ No newline at end of file\n";
        assert_eq!(patch("a.rs".into(), "a\r\nb", "a\r\nc"), expected);
    }
}
