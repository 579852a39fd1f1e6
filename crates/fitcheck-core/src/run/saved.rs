//! Reads and writes the file that holds one property's past failures.
//!
//! Entries are only ever appended, so a merge conflict between two branches is resolved by keeping both sides.
//!
//! The fuzz targets include this file by its path. So it may import only `shorten` and `token` from this crate.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use super::shorten::shorten;
use super::token;

const VERSION: u32 = 1;
const HEADER: &str = "# Inputs on which a property once failed. They are tried first. Commit this file.";

/// One saved failure.
#[derive(Debug, PartialEq)]
pub struct Entry {
    /// The line of the file on which the choices stand.
    pub line: usize,
    pub choices: Vec<i128>,
    /// The input as text. It is there for people to read, and to detect that the generator has changed.
    pub input: String,
    /// How often to run the case. That is more than once for a flaky failure.
    pub tries: u32,
}

/// The contents of a file: its entries, and a complaint for each line that cannot be read.
#[derive(Debug, Default, PartialEq)]
pub struct Saved {
    pub entries: Vec<Entry>,
    pub complaints: Vec<String>,
    /// Whether the file has a version that this code cannot read, and so must not add to.
    is_newer: bool,
}

pub fn load(path: &Path) -> Saved {
    match fs::read_to_string(path) {
        Ok(text) => parse(&text),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Saved::default(),
        Err(error) => Saved { complaints: vec![error.to_string()], ..Saved::default() },
    }
}

fn parse(text: &str) -> Saved {
    let mut saved = Saved::default();
    let mut input = Vec::new();
    let mut tries = None;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    for (line, text) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
        match text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start())) {
            // This line is a comment to release 0.1.0, which can therefore still read the file.
            ("#tries", number) => tries = number.parse().ok().filter(|&tries| tries > 0),
            (word, _) if word.is_empty() || word.starts_with('#') => {}
            ("version", number) if number.parse() == Ok(VERSION) => {}
            ("version", number) => {
                saved.complaints.push(format!("it is of version {number}, and this fitcheck reads version {VERSION}"));
                return Saved { is_newer: true, ..saved };
            }
            ("input", value) => input.push(value.to_owned()),
            (word, choices) => match token::decode(choices).filter(|_| word == "choices") {
                Some(choices) => saved.entries.push(Entry {
                    line,
                    choices,
                    input: std::mem::take(&mut input).join("\n"),
                    tries: tries.take().unwrap_or(1),
                }),
                None => saved.complaints.push(format!("line {line} cannot be read: {:?}", shorten(text))),
            },
        }
    }
    saved
}

impl Entry {
    /// Returns whether the entry's text could describe this input.
    ///
    /// The order of the characters is ignored, because a `HashMap` prints in a new order each time. An entry whose
    /// text is missing or was shortened matches any input.
    pub fn shows(&self, input: &str) -> bool {
        self.input.is_empty() || self.input.contains('…') || characters(&self.input) == characters(input)
    }
}

/// Returns the visible characters of an input's text, sorted.
pub fn characters(text: &str) -> Vec<char> {
    let lines = text.lines().flat_map(|line| shorten(line).chars().collect::<Vec<_>>());
    let mut all: Vec<char> = lines.filter(|c| !c.is_whitespace()).collect();
    all.sort_unstable();
    all
}

/// Adds a failure to the file, unless the file has it already.
pub fn append(path: &Path, choices: &[i128], input: &str, tries: u32) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    // Another process may be saving too. The entry is appended in a single write, and so stays in one piece.
    let mut old = String::new();
    file.read_to_string(&mut old)?;
    let saved = parse(&old);
    if saved.is_newer {
        return Err(io::Error::other("a newer fitcheck wrote it"));
    } else if saved.entries.iter().any(|entry| entry.choices == choices && entry.shows(input)) {
        return Ok(());
    }
    let head = if old.is_empty() { format!("{HEADER}\nversion {VERSION}\n") } else { String::new() };
    // A lone carriage return counts as the end of a line when the file is read, so the input is split there too.
    let lines: String =
        input.lines().flat_map(|line| line.split('\r')).map(|line| format!("input {}\n", shorten(line))).collect();
    let tries = if tries > 1 { format!("#tries {tries}\n") } else { String::new() };
    file.write_all(format!("{head}\n{lines}{tries}choices {}\n", token::encode(choices)).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "# note\nversion 1\n\ninput a = 1\ninput b = [2]\nchoices 1.1.2.0\n";

    #[test]
    fn an_input_with_a_carriage_return_stays_an_input() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("saved.txt");
        append(&path, &[7], "a = x\rversion 9", 40).unwrap();
        let Saved { entries, complaints, .. } = load(&path);
        assert_eq!((&entries[0].choices, entries[0].tries, complaints.len()), (&vec![7], 40, 0));
    }

    #[test]
    fn version_1_is_read_however_it_was_saved() {
        let entries = || vec![Entry { line: 6, choices: vec![1, 1, 2, 0], input: "a = 1\nb = [2]".into(), tries: 1 }];
        for text in [
            FILE.to_owned(),
            format!("\u{feff}{}", FILE.replace('\n', " \r\n")),
            FILE.trim().replace("s 1", "s\t 1").replace("t a", "t  a").replace("# n", "#n"),
        ] {
            assert_eq!(parse(&text), Saved { entries: entries(), ..Saved::default() });
        }
    }

    #[test]
    fn a_bad_line_is_named_and_loses_no_other() {
        let saved = parse(&format!("<<<<<<< HEAD\n{FILE}choices 1.x\n"));
        assert_eq!((saved.entries.len(), saved.complaints.len()), (1, 2));
        assert!(saved.complaints[0].starts_with("line 1 cannot be read"));
        assert!(parse("version 2\nchoices 1").entries.is_empty());
    }
}
