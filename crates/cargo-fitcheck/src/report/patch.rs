//! Writes a change to one file as a patch for `git apply`.

use camino::Utf8Path;
use similar::Algorithm;
use similar::udiff::UnifiedHunkHeader;

const CONTEXT_LINES: usize = 3;

/// The unified diff that turns the text `original` into `changed`, for the file at `path`.
pub fn patch(path: &Utf8Path, original: &str, changed: &str) -> String {
    // For git, only a line feed ends a line. A carriage return is part of the line.
    let old: Vec<&str> = original.split_inclusive('\n').collect();
    let new: Vec<&str> = changed.split_inclusive('\n').collect();
    // A tab marks the end of a file name that has spaces.
    let name_end = if path.as_str().contains(' ') { "\t" } else { "" };
    let mut text = format!("--- a/{path}{name_end}\n+++ b/{path}{name_end}\n");
    for hunk in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let line: &str = change.value();
            text += &format!("{}{line}", change.tag());
            if !line.ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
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
