//! Chooses a few witnesses that together kill every mutant that has one, and works out how they change the project's files.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use camino::Utf8Path;
use fitcheck_judge::HomeModule;
use fitcheck_matrix::Matrix;
use fitcheck_source::error::bail_usage;
use fitcheck_source::syntax::{Code, Lines, Span, Splice, apply, free_name};
use fitcheck_source::test_code::{defines_function, test_modules, with_function_renamed};

use super::{Edit, HomeInFile, Mutant, Witness};

/// The few of some mutants' witnesses that kill all of those mutants that have one. Their code is short in total.
/// Each mutant and each witness comes with the path of the mutant's file.
pub fn fewest_witnesses<'a>(
    mutants: impl IntoIterator<Item = (&'a Utf8Path, &'a Mutant)>,
) -> Vec<(&'a Utf8Path, &'a Witness)> {
    let witnessed: Vec<(&Utf8Path, &Mutant, &Witness)> =
        mutants.into_iter().filter_map(|(path, mutant)| Some((path, mutant, mutant.witness.as_ref()?))).collect();
    // In the matrix, a witness is known by its index in `witnessed`.
    let mut killers_by_id: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, (_, _, witness)) in witnessed.iter().enumerate() {
        for id in &witness.kills {
            killers_by_id.entry(id).or_default().push(index);
        }
    }
    let killers = witnessed.iter().map(|(_, mutant, _)| killers_by_id.remove(mutant.id.as_str()).unwrap_or_default());
    let lengths: Vec<f64> = witnessed.iter().map(|(.., witness)| witness.code().len() as f64).collect();
    let mut chosen = Matrix::new(witnessed.len(), killers).cheap_set(&lengths);
    chosen.sort_unstable();
    chosen.into_iter().map(|index| (witnessed[index].0, witnessed[index].2)).collect()
}

/// What some witnesses add to one file.
pub struct FileChange {
    /// The file's present text.
    pub source: String,
    /// In order, and without overlaps.
    pub splices: Vec<Splice>,
    /// The number of edits that are not among the splices, because they overlap another.
    pub left_out: usize,
}

impl FileChange {
    pub fn changed_text(&self) -> String {
        apply(&self.source, Span::new(0, self.source.len()), &self.splices)
    }
}

/// The additions to one file, before their positions are known.
#[derive(Default)]
struct Additions<'a> {
    /// The digests of the text for which the additions were made.
    digests: Vec<&'a String>,
    /// Each edit, with the name of its test.
    edits: Vec<(&'a str, &'a Edit)>,
    /// The name and the source of each new test, by the module that is to hold it. `None` stands for the file's own items.
    tests: BTreeMap<Option<HomeModule>, Vec<(&'a str, &'a str)>>,
}

/// The changes that add the witnesses to the project. `read` gives the present text of a file.
pub fn file_changes<'a>(
    witnesses: &[(&'a Utf8Path, &'a Witness)],
    read: impl Fn(&Utf8Path) -> Result<String>,
) -> Result<BTreeMap<&'a Utf8Path, FileChange>> {
    let mut by_file: BTreeMap<&Utf8Path, Additions> = BTreeMap::new();
    for &(path, witness) in witnesses {
        for edit in &witness.edits {
            let additions = by_file.entry(&edit.file).or_default();
            additions.edits.push((&witness.name, edit));
            additions.digests.push(&edit.file_digest);
        }
        let (path, module, test) = match &witness.home {
            _ if !witness.edits.is_empty() => continue,
            Some(HomeInFile { place, .. }) => (place.file.as_str().into(), Some(place.module.clone()), &place.test),
            None => (path, None, &witness.test),
        };
        let additions = by_file.entry(path).or_default();
        additions.tests.entry(module).or_default().push((&witness.name, test));
        additions.digests.extend(witness.home.iter().map(|home| &home.file_digest));
    }
    by_file.into_iter().map(|(path, additions)| Ok((path, additions.into_change(path, read(path)?)?))).collect()
}

impl Additions<'_> {
    fn into_change(mut self, path: &Utf8Path, source: String) -> Result<FileChange> {
        let code = Code::new(source.clone()).unwrap_or_default();
        let (lines, digest, modules) = (Lines::new(&source), Edit::digest_of(&source), test_modules(&code));
        if self.digests.iter().any(|&expected| *expected != digest) {
            bail_usage!("{path} has changed since the report; run `cargo fitcheck` again");
        }
        let with_line_endings = |text: String| {
            if source.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
        };
        let (mut splices, mut taken, mut left_out) = (Vec::<Splice>::new(), source.clone(), 0);
        for (name, edit) in self.edits {
            let span = edit.location.span(&lines);
            let splice = Splice::replace(span, with_line_endings(with_free_name(name, &edit.replacement, &mut taken)));
            // Witnesses from different runs or shards may replace the same statement.
            if splices.iter().any(|other| other.span.overlaps(span) && *other != splice) {
                left_out += 1;
            } else if !splices.contains(&splice) {
                splices.push(splice);
            }
        }

        // All the tests for a new module go into one, which imports names if any of them needs that.
        let [with_names, without] =
            [true, false].map(|needs_parents_names| Some(HomeModule::New { needs_parents_names }));
        if self.tests.contains_key(&with_names) {
            let others = self.tests.remove(&without).unwrap_or_default();
            self.tests.entry(with_names).or_default().extend(others);
        }
        let end = source.len();
        let last_break = if source.ends_with('\n') { "" } else { "\n" };
        for (module, tests) in self.tests {
            let tests: String =
                tests.iter().map(|(name, test)| format!("\n{}", with_free_name(name, test, &mut taken))).collect();
            let (at, text) = match module {
                // Clippy objects to items after a module of tests.
                None => match modules.iter().find(|module| module.inside.is_some()) {
                    Some(module) => (module.start, format!("{}\n", &tests[1..])),
                    None => (end, format!("{last_break}{tests}")),
                },
                Some(HomeModule::File) => (end, format!("{last_break}{tests}")),
                Some(HomeModule::Inline(name)) => {
                    let Some(inside) = modules.iter().filter(|module| module.name == name).find_map(|it| it.inside)
                    else {
                        bail_usage!("{path} has changed since the report; run `cargo fitcheck` again");
                    };
                    let at = inside.start + source.as_str()[inside].trim_end().len();
                    let closing_break = if source[at..inside.end].contains('\n') { "" } else { "\n" };
                    (at, format!("\n{}{closing_break}", indented(&tests).trim_end()))
                }
                Some(HomeModule::New { needs_parents_names }) => {
                    let name = free_name("tests", "_", |name| !source.contains(&format!("mod {name}")));
                    let items =
                        if needs_parents_names { format!("use super::*;\n{tests}") } else { tests[1..].to_owned() };
                    (end, format!("{last_break}\n#[cfg(test)]\nmod {name} {{\n{}}}\n", indented(&items)))
                }
            };
            splices.push(Splice::insert(at, with_line_endings(text)));
        }
        splices.sort_by_key(|splice| splice.span);
        Ok(FileChange { source, splices, left_out })
    }
}

/// The code, in which the function of this name, if there is one, has a name that `taken` does not define. It is added to that text.
///
/// Each shard and each rerun names its tests without seeing the others, so two tests may have the same name.
fn with_free_name(name: &str, code: &str, taken: &mut String) -> String {
    let code = with_function_renamed(code, name, &free_name(name, "_", |name| !defines_function(taken, name)));
    *taken += &code;
    code
}

/// A generated test has no line break inside a string, so every line can be indented.
fn indented(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") }).collect()
}

#[cfg(test)]
mod tests {
    use fitcheck_judge::Home;

    use super::*;

    fn changed(source: &str, modules: &[Option<HomeModule>]) -> String {
        let witness = |module: &Option<HomeModule>| {
            let test = "fn t() {}\n".to_owned();
            let home = module.clone().map(|module| Home { file: "a.rs".to_owned(), module, test: test.clone() });
            let home = home.map(|place| HomeInFile { place, file_digest: Edit::digest_of(source) });
            Witness {
                test,
                home,
                edits: Vec::new(),
                uses_private: false,
                name: "t".to_owned(),
                effect: String::new(),
                kills: Vec::new(),
            }
        };
        let witnesses: Vec<Witness> = modules.iter().map(witness).collect();
        let witnesses: Vec<(&Utf8Path, &Witness)> = witnesses.iter().map(|witness| ("a.rs".into(), witness)).collect();
        file_changes(&witnesses, |_| Ok(source.to_owned())).unwrap()[Utf8Path::new("a.rs")].changed_text()
    }

    #[test]
    fn tests_go_into_their_module_with_free_names_and_the_files_line_endings() {
        let source = "#[cfg(test)]\r\nmod m {\r\n    a!();\r\n}\r\n";
        let expected = "fn t() {}\n\n#[cfg(test)]\nmod m {\n    a!();\n\n    fn t_2() {}\n}\n";
        assert_eq!(changed(source, &[None, Some(HomeModule::Inline("m".to_owned()))]), expected.replace('\n', "\r\n"));
    }

    #[test]
    fn two_copies_of_one_name_get_different_names_and_the_files_line_endings() {
        let source = "fn a() {}\r\n";
        let witness = |replacement: &str| {
            let location = crate::report::Location::of(Span::empty(9), &Lines::new(source));
            let edit = Edit {
                file: "a.rs".into(),
                location,
                replacement: replacement.to_owned(),
                file_digest: Edit::digest_of(source),
            };
            Witness {
                test: String::new(),
                home: None,
                edits: vec![edit],
                uses_private: false,
                name: "t".to_owned(),
                effect: String::new(),
                kills: Vec::new(),
            }
        };
        let [first, second] = ["\nfn t() { 1 }", "\nfn t() { 2 }"].map(witness);
        let changes =
            file_changes(&[("a.rs".into(), &first), ("a.rs".into(), &second)], |_| Ok(source.to_owned())).unwrap();
        assert_eq!(changes[Utf8Path::new("a.rs")].changed_text(), "fn a() {}\r\nfn t() { 1 }\r\nfn t_2() { 2 }\r\n");
    }

    #[test]
    fn one_new_module_holds_all_the_tests_that_need_one() {
        let modules = [false, true].map(|needs_parents_names| Some(HomeModule::New { needs_parents_names }));
        let expected = "a!();\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    fn t() {}\n\n    fn t_2() {}\n}\n";
        assert_eq!(changed("a!();", &modules), expected);
    }
}
