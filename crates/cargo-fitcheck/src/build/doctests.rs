//! Builds the doctests, and keeps the program of each one so that it can be run many times.
//!
//! Rustdoc has no stable way to build doctests without running them. So it is run with a shim as its runner. The shim
//! keeps a copy of each program, prints a token, and fails. Rustdoc shows that token under the doctest's name, which
//! ties the name to the program.
//!
//! In edition 2024, rustdoc *merges* a crate's doctests into one program, which is much faster to build than one
//! program for each. So the doctests of edition 2021 are first tried as 2024. They go back to their own edition if any
//! of them does not build, or where the edition could change what a doctest does.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use fitcheck_sandbox::files::remove_all;
use fitcheck_sandbox::{Invocation, ProcessEnd};

use super::arguments::shortened;
use super::cargo::BuildArea;
use super::shim::{DOCTEST_TOKEN, STRIP, ToolCall, kind, read_records};
use super::{Program, ProgramKind};

/// The name of the [`BrokenDoctest`] that stands for a failure of rustdoc itself.
const RUSTDOC: &str = "rustdoc";
/// The folder, within a build's own, that holds the doctests' programs.
const PROGRAMS_FOLDER: &str = "doctests";
/// Only this edition is built as 2024. Earlier ones differ too much: a doctest that is broken there may pass in 2024.
const MERGEABLE_EDITION: &str = "--edition=2021";
const MERGING_EDITION: &str = "--edition=2024";

/// A doctest that does not compile, or a `compile_fail` doctest that does compile.
#[derive(Clone, Debug, PartialEq)]
pub struct BrokenDoctest {
    pub name: String,
    pub output: String,
}

/// Which doctests to build.
#[derive(Clone, Copy)]
pub enum Doctests<'a> {
    All,
    /// The doctests of these names. Some others may be built too, because rustdoc's filters are not exact.
    Named(&'a [&'a str]),
}

#[derive(Default)]
pub(super) struct BuiltDoctests {
    pub programs: Vec<Program>,
    pub broken: Vec<BrokenDoctest>,
}

impl BuildArea<'_> {
    /// Builds the `wanted` doctests. `rustdocs` holds cargo's call of rustdoc for each package.
    pub(super) fn doctests(&mut self, rustdocs: &[ToolCall], wanted: Doctests) -> Result<BuiltDoctests> {
        let tests = self.builder.tests;
        let filters = match wanted {
            Doctests::Named([]) => return Ok(BuiltDoctests::default()),
            Doctests::Named(names) if !names.contains(&RUSTDOC) => self.filters_for(names),
            _ => tests.doctest_arguments(),
        };
        remove_all(self.dir().join(PROGRAMS_FOLDER).as_ref())?;
        self.merges_doctests &= rustdocs.iter().any(is_mergeable);
        if self.merges_doctests && tests.runs_ignored() {
            log::debug!(
                "The doctests are built one by one, because ignored tests are to run, and a merged program holds no \
                 code for an ignored doctest."
            );
            self.merges_doctests = false;
        }
        if self.merges_doctests { self.try_merged(rustdocs, &filters) } else { self.run_rustdocs(rustdocs, &filters) }
    }

    /// Builds the doctests as edition 2024, and falls back to their own edition where that is needed.
    fn try_merged(&mut self, rustdocs: &[ToolCall], filters: &[String]) -> Result<BuiltDoctests> {
        let merging: Vec<ToolCall> = rustdocs.iter().map(in_merging_edition).collect();
        let mut merged = self.run_rustdocs(&merging, filters)?;
        if merged.broken.is_empty() {
            for rustdoc in rustdocs.iter().filter(|rustdoc| is_mergeable(rustdoc)) {
                self.rebuild_sensitive(&mut merged, rustdoc)?;
            }
            return Ok(merged);
        }
        // The new edition may be at fault. A doctest counts as broken only if it is broken in its own edition.
        for BrokenDoctest { name, output } in &merged.broken {
            log::debug!(
                "The doctests are built again one by one, in their own edition, because `{name}` is broken in edition \
                 2024. Rustdoc says:\n{output}"
            );
        }
        let separate = self.run_rustdocs(rustdocs, filters)?;
        // If a doctest is broken in its own edition too, then merging may not be the cause, and is worth another try.
        if separate.broken.is_empty() {
            log::debug!("No doctest is broken in its own edition, so later builds do not merge the doctests.");
            self.merges_doctests = false;
        }
        Ok(separate)
    }

    /// Cargo's call of rustdoc, changed to merge the doctests if no doctest could notice that.
    pub(super) fn quickest_faithful_call(&self, rustdoc: &ToolCall) -> ToolCall {
        let may_merge = self.merges_doctests && !self.has_compile_fail && self.sensitive_doctests.is_empty();
        if may_merge { in_merging_edition(rustdoc) } else { rustdoc.clone() }
    }

    /// Arguments for rustdoc that select the doctests of these names, and perhaps some others.
    fn filters_for(&self, names: &[&str]) -> Vec<String> {
        // Rustdoc splits a filter at its spaces. So the filter for `src/lib.rs - f (line 12)` is only the word `12)`.
        let line_words = names.iter().filter_map(|name| name.split(' ').find(|word| word.ends_with(')')));
        let mut filters: Vec<String> = line_words.map(str::to_owned).collect();
        if self.builder.tests.runs_ignored() {
            filters.push("--include-ignored".to_owned());
        }
        filters
    }

    /// Replaces one package's merged doctests that could act differently in 2024, by programs of their own edition.
    fn rebuild_sensitive(&mut self, merged: &mut BuiltDoctests, rustdoc: &ToolCall) -> Result<()> {
        let is_sensitive = |program: &Program| {
            let is_in_package = rustdoc.env.get("CARGO_PKG_NAME").is_none_or(|name| *name == program.package);
            is_in_package && program.doctest_name().is_some_and(|name| self.sensitive_doctests.contains(name))
        };
        let sensitive: Vec<&mut Program> = merged.programs.iter_mut().filter(|program| is_sensitive(program)).collect();
        let names: Vec<&str> = sensitive.iter().filter_map(|program| program.doctest_name()).collect();
        if names.is_empty() {
            return Ok(());
        }
        log::debug!(
            "These doctests are built one by one, in their own edition, because edition 2024 could change when they \
             drop a temporary: {}.",
            names.join(", ")
        );
        let filters = self.filters_for(&names);
        let separate = self.run_rustdocs(std::slice::from_ref(rustdoc), &filters)?;
        merged.broken.extend(separate.broken.into_iter().filter(|broken| names.contains(&broken.name.as_str())));
        for program in sensitive {
            if let Some(replacement) = separate.programs.iter().find(|other| other.is_same(program)) {
                *program = replacement.clone();
            }
        }
        Ok(())
    }

    /// Runs each call of rustdoc, and returns the doctests that the user's choice of tests includes.
    fn run_rustdocs(&mut self, rustdocs: &[ToolCall], filters: &[String]) -> Result<BuiltDoctests> {
        fs::create_dir_all(self.dir().join(PROGRAMS_FOLDER))?;
        let mut built = BuiltDoctests::default();
        for rustdoc in rustdocs {
            self.run_rustdoc(rustdoc, filters, &mut built)?;
        }
        let is_excused = |name: &str| self.excused_doctests.contains(name);
        let is_wanted = |name: &str| self.builder.tests.may_select_doctest(name) && !is_excused(name);
        built.programs.retain(|program| program.doctest_name().is_some_and(is_wanted));
        built.programs.sort_by_cached_key(|program| (program.package.clone(), format!("{:?}", program.kind)));
        // No filter on names hides a failure of rustdoc itself.
        built.broken.retain(|broken| is_wanted(&broken.name) || broken.name == RUSTDOC && !is_excused(RUSTDOC));
        Ok(built)
    }

    /// Runs rustdoc for one package, and adds that package's doctests to `built`.
    fn run_rustdoc(&mut self, rustdoc: &ToolCall, filters: &[String], built: &mut BuiltDoctests) -> Result<()> {
        remove_all(self.records.join(kind::DOCTESTS).as_ref())?;
        let invocation = self.rustdoc_invocation(rustdoc, filters)?;
        let outcome = self.run(invocation, Some(self.dir().join(PROGRAMS_FOLDER)))?;
        let RustdocOutput { mut names_by_record, should_panic, broken, has_compile_fail } =
            RustdocOutput::parse(&outcome.stdout);
        self.has_compile_fail |= has_compile_fail;
        built.broken.extend(broken);
        // The shim fails each doctest on purpose, so only a failure without a test result is rustdoc's own.
        if outcome.end != ProcessEnd::Exited(0) && !outcome.stdout.contains("test result: FAILED") {
            built.broken.push(BrokenDoctest { name: RUSTDOC.to_owned(), output: outcome.stderr });
        }
        // A record without a name is from a `should_panic` doctest.
        // Those records and names are paired in order of time.
        let mut should_panic_names = should_panic.into_iter();
        for (record, call) in read_records::<ToolCall>(&self.records, kind::DOCTESTS)? {
            let shown_name = names_by_record.remove(&record);
            let should_panic = shown_name.is_none();
            let name = shown_name.or_else(|| should_panic_names.next()).unwrap_or_default();
            let file = name.split(" - ").next().unwrap_or_default().into();
            built.programs.push(self.program_of(call, file, ProgramKind::Doctest { name, should_panic }));
        }
        Ok(())
    }

    /// Cargo's call of rustdoc, changed so that [`RustdocOutput::parse`] can read what it prints.
    fn rustdoc_invocation(&self, call: &ToolCall, filters: &[String]) -> Result<Invocation> {
        let mut args = call.args.clone();
        if let Some(at) = args.iter().position(|arg| arg == "--error-format") {
            args.drain(at..at + 2);
        }
        if !self.is_faithful
            && let Some(strip) = STRIP
        {
            args.push(strip.to_owned());
        }
        args.extend(filters.iter().map(|arg| format!("--test-args={arg}")));
        let mut env = call.env.clone();
        // Each doctest's output must be captured, so that rustdoc prints it under the doctest's name.
        env.insert("RUST_TEST_NOCAPTURE".to_owned(), "0".to_owned());
        Ok(Invocation {
            program: self.rustdoc_shim().to_string(),
            args: shortened(&args, &self.records.join("arguments"))?,
            dir: call.dir.clone().into(),
            env,
            ..Invocation::default()
        })
    }
}

fn is_mergeable(rustdoc: &ToolCall) -> bool {
    rustdoc.args.iter().any(|arg| arg == MERGEABLE_EDITION)
}

fn in_merging_edition(rustdoc: &ToolCall) -> ToolCall {
    let args = rustdoc.args.iter().map(|arg| if arg == MERGEABLE_EDITION { MERGING_EDITION } else { arg });
    ToolCall { args: args.map(str::to_owned).collect(), ..rustdoc.clone() }
}

/// What rustdoc prints when the shim has failed every program that it was given.
#[derive(Debug, Default, PartialEq)]
struct RustdocOutput {
    /// The name of each doctest whose token was shown, by the name of the shim's record.
    names_by_record: BTreeMap<String, String>,
    /// The names of the `should_panic` doctests, in the order in which they finished.
    /// The shim's failure makes these doctests pass, so rustdoc does not show their tokens.
    should_panic: Vec<String>,
    broken: Vec<BrokenDoctest>,
    has_compile_fail: bool,
}

impl RustdocOutput {
    fn parse(output: &str) -> Self {
        let passed = output.lines().filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... ok"));
        // The `no_run` and `compile_fail` doctests pass without any program being run.
        let ran = passed.filter(|name| !name.ends_with(" - compile") && !name.ends_with(" - compile fail"));
        let mut parsed = Self {
            should_panic: ran.map(|name| name.trim_end_matches(" - should panic").to_owned()).collect(),
            has_compile_fail: output.contains(" - compile fail ... "),
            ..Self::default()
        };
        // Each failed doctest has a section that starts with `---- NAME stdout ----`.
        for section in output.split("\n---- ").skip(1) {
            let Some((name, text)) = section.split_once(" stdout ----\n") else { continue };
            if let Some(record) = text.lines().find_map(|line| line.strip_prefix(DOCTEST_TOKEN)) {
                parsed.names_by_record.insert(record.to_owned(), name.to_owned());
            } else {
                let output = text.split("\nfailures:\n").next().unwrap_or_default().trim().to_owned();
                parsed.broken.push(BrokenDoctest { name: name.to_owned(), output });
            }
        }
        parsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_doctest_is_told_apart() {
        let output = "\
test a.rs - a (line 1) ... ignored
test a.rs - b (line 2) - should panic ... ok
test a.rs - c (line 3) - compile ... ok
test a.rs - d (line 4) - compile fail ... ok
test a.rs - e (line 5) ... ok
test a.rs - f (line 6) ... FAILED
test a.rs - g (line 7) ... FAILED

---- a.rs - f (line 6) stdout ----
stdout:
fitcheck-captured:17

---- a.rs - g (line 7) stdout ----
Couldn't compile the test.

failures:
";
        let broken = BrokenDoctest { name: "a.rs - g (line 7)".into(), output: "Couldn't compile the test.".into() };
        let expected = RustdocOutput {
            names_by_record: [("17".into(), "a.rs - f (line 6)".into())].into(),
            should_panic: vec!["a.rs - b (line 2)".into(), "a.rs - e (line 5)".into()],
            broken: vec![broken],
            has_compile_fail: true,
        };
        assert_eq!(RustdocOutput::parse(output), expected);
    }
}
