//! The cases that fuzzing has found for one test. They are kept in a file between runs.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck::__private::protocol::{Answer, Case, case_from_text, case_to_text};
use fitcheck_sandbox::files::write_whole;

use crate::search::driving::DrivenTest;

pub struct Corpus {
    path: Utf8PathBuf,
    cases: BTreeSet<Case>,
}

impl Corpus {
    /// Opens the test's corpus in `folder`. With `is_fresh`, it starts empty.
    pub fn open(folder: &Utf8Path, test: &DrivenTest, is_fresh: bool) -> Self {
        let path = folder.join(&blake3::hash(format!("{} {}", test.program.file, test.name).as_bytes()).to_hex()[..16]);
        let text = fs::read_to_string(&path).ok().filter(|_| !is_fresh).unwrap_or_default();
        Self { cases: text.lines().filter_map(case_from_text).collect(), path }
    }

    pub fn cases(&self) -> Vec<Case> {
        self.cases.iter().cloned().collect()
    }

    /// Replaces the cases that a property was `given` by those that it has kept. What another worker has added in the meantime stays.
    pub fn update(&mut self, given: &[Case], answer: &Answer) {
        for case in given.iter().filter(|case| case.0 == answer.key) {
            self.cases.remove(case);
        }
        self.cases.extend(answer.corpus.iter().map(|choices| (answer.key.clone(), choices.clone())));
    }

    pub fn save(&self) -> Result<()> {
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        write_whole(&self.path, self.cases.iter().map(|case| case_to_text(case) + "\n").collect::<String>())
    }
}
