//! Documentation in, doctests out.

use super::*;
use crate::syntax::Lines;

/// A line for each doctest: the number of its first line, its code, and how it differs from a plain one.
fn listing(text: &str) -> Vec<String> {
    let describe = |doctest: &Doctest| {
        for line in doctest.lines.iter().filter(|_| doctest.is_in_line_comments) {
            assert_eq!(text[line.span], line.text);
        }
        let notes = [
            (!doctest.simply_runs, "; has attributes"),
            (!doctest.is_in_line_comments, "; not in line comments"),
            (doctest.includes_a_file, "; includes a file"),
        ];
        let notes: String = notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect();
        format!("line {}: {:?}{notes}", Lines::new(text).line(doctest.span.start), doctest.code())
    };
    in_rust(&Code::new(text.to_owned()).unwrap()).iter().map(describe).collect()
}

#[test]
fn each_way_to_write_a_doctest_is_found() {
    crate::cases::check("doctests.txt", |text| {
        assert_eq!(listing(text), listing(&text.replace('\n', "\r\n")));
        listing(text)
    });
}

#[test]
fn the_words_after_a_fence_decide_its_language() {
    let rust = ["", "rust", "no_run", "ignore (slow)", "ignore-windows", "edition2021", "compile_fail,E0308"];
    for language in rust.into_iter().chain(["should_panic,mine", "text,rust", "{.wide}"]) {
        assert!(is_rust(language), "{language}");
    }
    for language in ["text", "toml", "text,no_run", "no-run", "edition2021,text", "rust,custom", "text (rust)"] {
        assert!(!is_rust(language), "{language}");
    }
}

#[test]
fn a_markdown_file_has_doctests_too() {
    let text = "\u{feff}~~~\r\n# a();\r\n~~~\r\n\r\n```sh\r\nls\r\n```\r\n\r\n\tb();\r\n";
    let doctests = in_markdown(text);
    assert_eq!(doctests.iter().map(Doctest::code).collect::<Vec<_>>(), ["a();\n", "b();\n"]);
    assert_eq!(&text[doctests[0].span], "~~~\r\n# a();\r\n~~~");
}

#[test]
fn any_mix_of_marks_gives_lines_that_stand_where_they_say() {
    let pieces = ["```", "~~~", "\n", "\n", "\r\n", "\r", " ", "    ", "\t", "> ", "- ", "#", "é", "[^a]: ", "|", "\0"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let text: String = (0..random.usize(..16)).map(|_| random.choice(pieces).unwrap()).collect();
        for doctest in in_markdown(&text) {
            let is_in_place =
                |line: &CodeLine| text[line.span.range()] == line.text && doctest.span.contains(line.span);
            assert!(doctest.lines.iter().all(is_in_place), "{text:?}");
        }
    }
}
