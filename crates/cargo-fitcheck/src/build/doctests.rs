//! Has rustdoc compile the doctests, and keeps each program under its name.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use fitcheck_sandbox::files::remove_all;
use fitcheck_sandbox::{Invocation, ProcessEnd};

use super::arguments::shortened;
use super::cargo::BuildArea;
use super::shim::{Call, DOCTEST_TOKEN, STRIP, kind, read_records};
use super::{Program, ProgramKind};

/// Stands for the name of a doctest where rustdoc itself fails.
const RUSTDOC: &str = "rustdoc";
/// The folder in which the doctests' programs are kept.
const KEPT: &str = "doctests";

/// A doctest that does not compile, or a `compile_fail` one that does.
#[derive(Clone, Debug, PartialEq)]
pub struct BrokenDoctest {
    pub name: String,
    pub output: String,
}

/// What rustdoc says after a run in which the runner failed every program.
#[derive(Debug, Default, PartialEq)]
struct Listing {
    /// By the name of the record.
    captured: BTreeMap<String, String>,
    /// Our failure was what they expected, so their output is not shown. In order of finishing.
    should_panic: Vec<String>,
    broken: Vec<BrokenDoctest>,
    has_compile_fail: bool,
}

/// Which doctests to build.
#[derive(Clone, Copy)]
pub enum Doctests<'a> {
    All,
    /// At least those of these names.
    Named(&'a [&'a str]),
}

#[derive(Default)]
pub(super) struct BuiltDoctests {
    pub programs: Vec<Program>,
    pub broken: Vec<BrokenDoctest>,
}

impl BuildArea<'_> {
    pub(super) fn doctests(&mut self, rustdocs: &[Call], wanted: Doctests) -> Result<BuiltDoctests> {
        let tests = self.builder.tests;
        let filters = match wanted {
            Doctests::Named([]) => return Ok(BuiltDoctests::default()),
            Doctests::Named(names) if !names.contains(&RUSTDOC) => self.filters_for(names),
            _ => tests.doctest_arguments(),
        };
        remove_all(self.dir().join(KEPT).as_ref())?;
        let merged: Vec<Call> = rustdocs.iter().map(in_merging_edition).collect();
        // A merged program holds no code for an ignored doctest.
        self.merges_doctests &=
            !tests.runs_ignored() && merged.iter().zip(rustdocs).any(|(new, old)| new.args != old.args);
        if !self.merges_doctests {
            return self.doctests_of(rustdocs, &filters);
        }
        let mut built = self.doctests_of(&merged, &filters)?;
        if built.broken.is_empty() {
            self.use_own_edition_where_it_shows(&mut built, rustdocs)?;
            return Ok(built);
        }
        // Only their own edition can show that one is broken.
        let built = self.doctests_of(rustdocs, &filters)?;
        self.merges_doctests = !built.broken.is_empty();
        Ok(built)
    }

    /// They select at least the doctests of these names.
    fn filters_for(&self, names: &[&str]) -> Vec<String> {
        // Rustdoc splits a filter at its spaces. The last word of a name is its line's number.
        let lines = names.iter().filter_map(|name| name.split(' ').find(|word| word.ends_with(')')));
        lines.chain(self.builder.tests.runs_ignored().then_some("--include-ignored")).map(str::to_owned).collect()
    }

    /// Builds those of the merged doctests again that the edition could change.
    fn use_own_edition_where_it_shows(&mut self, built: &mut BuiltDoctests, rustdocs: &[Call]) -> Result<()> {
        let packages: Vec<&Call> = rustdocs.iter().filter(|call| in_merging_edition(call).args != call.args).collect();
        for rustdoc in packages {
            let is_sensitive = |program: &Program| {
                let is_in_package = rustdoc.env.get("CARGO_PKG_NAME").is_none_or(|name| *name == program.package);
                is_in_package && program.doctest_name().is_some_and(|name| self.sensitive_doctests.contains(name))
            };
            let sensitive: Vec<&mut Program> = built.programs.iter_mut().filter(|it| is_sensitive(it)).collect();
            let names: Vec<&str> = sensitive.iter().filter_map(|program| program.doctest_name()).collect();
            if names.is_empty() {
                continue;
            }
            let filters = self.filters_for(&names);
            let own = self.doctests_of(std::slice::from_ref(rustdoc), &filters)?;
            built.broken.extend(own.broken.into_iter().filter(|it| names.contains(&it.name.as_str())));
            for program in sensitive {
                if let Some(replacement) = own.programs.iter().find(|other| other.is_same(program)) {
                    *program = replacement.clone();
                }
            }
        }
        Ok(())
    }

    fn doctests_of(&mut self, rustdocs: &[Call], filters: &[String]) -> Result<BuiltDoctests> {
        let kept = self.dir().join(KEPT);
        fs::create_dir_all(&kept)?;
        let mut built = BuiltDoctests::default();
        for rustdoc in rustdocs {
            remove_all(self.records.join(kind::DOCTESTS).as_ref())?;
            let outcome = self.run(self.rustdoc(rustdoc, filters)?, Some(kept.clone()))?;
            let Listing { mut captured, should_panic, broken, has_compile_fail } = read(&outcome.stdout);
            self.has_compile_fail |= has_compile_fail;
            built.broken.extend(broken);
            if outcome.end != ProcessEnd::Exited(0) && !outcome.stdout.contains("test result: FAILED") {
                built.broken.push(BrokenDoctest { name: RUSTDOC.to_owned(), output: outcome.stderr });
            }
            let mut should_panic = should_panic.into_iter();
            for (record, call) in read_records::<Call>(&self.records, kind::DOCTESTS)? {
                let named = captured.remove(&record).map(|name| (name, false));
                let (name, should_panic) = named.unwrap_or_else(|| (should_panic.next().unwrap_or_default(), true));
                let file = name.split(" - ").next().unwrap_or_default().into();
                built.programs.push(self.program_of(call, file, ProgramKind::Doctest { name, should_panic }));
            }
        }
        let is_wanted =
            |name: &str| self.builder.tests.may_select_doctest(name) && !self.excused_doctests.contains(name);
        built.programs.retain(|it| matches!(&it.kind, ProgramKind::Doctest { name, .. } if is_wanted(name)));
        built.programs.sort_by_cached_key(|program| (program.package.clone(), format!("{:?}", program.kind)));
        built.broken.retain(|it| is_wanted(&it.name) || it.name == RUSTDOC && !self.excused_doctests.contains(RUSTDOC));
        Ok(built)
    }

    fn rustdoc(&self, call: &Call, filters: &[String]) -> Result<Invocation> {
        let mut args = call.args.clone();
        if let Some(at) = args.iter().position(|arg| arg == "--error-format") {
            args.drain(at..at + 2);
        }
        args.extend(STRIP.filter(|_| !self.is_faithful).map(str::to_owned));
        args.extend(filters.iter().map(|arg| format!("--test-args={arg}")));
        let mut env = call.env.clone();
        env.insert("RUST_TEST_NOCAPTURE".to_owned(), "0".to_owned());
        Ok(Invocation {
            program: self.builder.toolchain.rustdoc.clone(),
            args: shortened(&args, &self.records.join("arguments"))?,
            dir: call.dir.clone().into(),
            env,
            ..Invocation::default()
        })
    }
}

/// Editions before 2021 differ too much: a doctest that is broken there may well pass in 2024.
fn in_merging_edition(call: &Call) -> Call {
    let args =
        call.args.iter().map(|arg| if arg == "--edition=2021" { "--edition=2024".to_owned() } else { arg.clone() });
    Call { args: args.collect(), ..call.clone() }
}

fn read(output: &str) -> Listing {
    let mut listing = Listing { has_compile_fail: output.contains(" - compile fail ... "), ..Listing::default() };
    let passed = output.lines().filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ... ok"));
    let ran = passed.filter(|name| !name.ends_with(" - compile") && !name.ends_with(" - compile fail"));
    listing.should_panic = ran.map(|name| name.trim_end_matches(" - should panic").to_owned()).collect();
    for section in output.split("\n---- ").skip(1) {
        let Some((name, text)) = section.split_once(" stdout ----\n") else { continue };
        match text.lines().find_map(|line| line.strip_prefix(DOCTEST_TOKEN)) {
            Some(record) => drop(listing.captured.insert(record.to_owned(), name.to_owned())),
            None => {
                let output = text.split("\nfailures:\n").next().unwrap_or_default().trim().to_owned();
                listing.broken.push(BrokenDoctest { name: name.to_owned(), output });
            }
        }
    }
    listing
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
        let expected = Listing {
            captured: [("17".into(), "a.rs - f (line 6)".into())].into(),
            should_panic: vec!["a.rs - b (line 2)".into(), "a.rs - e (line 5)".into()],
            broken: vec![broken],
            has_compile_fail: true,
        };
        assert_eq!(read(output), expected);
    }
}
