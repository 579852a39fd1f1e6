//! Gives each test a key that a later run gives it too.
//!
//! Rustdoc names a doctest by its line, which moves. So a doctest's key has a digest of its code in place of the line. An
//! edited doctest thereby counts as a new test.

use std::collections::HashMap;

use fitcheck_judge::TestKey;
use fitcheck_source::digest::Digest;
use fitcheck_source::outline::Macros;
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::Lines;
use fitcheck_source::syntax::doctests::{self, Doctest};

use crate::build::Program;
use crate::measure::trace::{Part, Suite};

pub struct TestKeys<'a> {
    sources: &'a Sources,
    /// The digest of each doctest whose place is certain, by its file and its first line.
    by_place: HashMap<(FileId, usize), Digest>,
    /// The digest of the doctests in all the files that are included as documentation.
    included: Digest,
    /// For each file, the digest of all the doctests that rustdoc may name after it.
    by_file: Vec<Digest>,
}

impl<'a> TestKeys<'a> {
    pub fn new(sources: &'a Sources, macros: &Macros) -> Self {
        let digest = |doctest: &Doctest, text: &str| {
            let sees_positions = doctest.tokens().is_none_or(|code| macros.sees_positions(&code, code.whole()));
            Digest::of((&text[doctest.span], sees_positions.then_some(text)))
        };
        let in_markdown =
            |text: &String| doctests::in_markdown(text).iter().map(|it| digest(it, text)).collect::<Vec<_>>();
        let included = Digest::of(sources.included_docs.iter().map(in_markdown).collect::<Vec<_>>());
        let mut keys = Self { sources, by_place: HashMap::new(), included, by_file: Vec::new() };
        for (id, file) in sources.iter() {
            let (text, found) = (file.code.text(), doctests::in_rust(&file.code));
            keys.by_file.push(Digest::of((found.iter().map(|it| digest(it, text)).collect::<Vec<_>>(), included)));
            // Rustdoc's line numbers are wrong in documentation that is not all in comments.
            if found.iter().all(|doctest| doctest.is_in_line_comments)
                && !file.code.mentions(file.code.whole(), "include_str")
            {
                let lines = Lines::new(text);
                keys.by_place.extend(found.iter().map(|it| ((id, lines.line(it.span.start)), digest(it, text))));
            }
        }
        keys
    }

    pub fn digest_of_all_doctests(&self) -> Digest {
        Digest::of(&self.by_file)
    }

    /// The key of a test that has no earlier namesake.
    pub fn of(&self, program: &Program, part: &Part) -> TestKey {
        let mut name = part.name(program);
        if program.is_doctest() {
            let (item, rest) = name.rsplit_once("(line ").unwrap_or((&name, ""));
            let line = rest.split(')').next().and_then(|line| line.parse().ok()).unwrap_or_default();
            let of_file = |file: FileId| self.by_place.get(&(file, line)).copied().unwrap_or(self.by_file[file.0]);
            name = format!("{item}{:x}", self.sources.find(&program.file).map_or(self.included, of_file).0);
        }
        TestKey { package: program.package.clone(), file: program.file.to_string(), name, occurrence: 0 }
    }

    pub fn of_suite(&self, suite: &Suite) -> Vec<TestKey> {
        let mut namesakes: HashMap<TestKey, usize> = HashMap::new();
        let mut keys = Vec::new();
        for test in &suite.tests {
            let key = self.of(&suite.programs[test.program], &test.part);
            let earlier = namesakes.entry(key.clone()).or_default();
            keys.push(TestKey { occurrence: *earlier, ..key });
            *earlier += 1;
        }
        keys
    }
}
