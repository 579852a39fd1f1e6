//! The user's choice of mutants.

use std::cell::LazyCell;
use std::collections::HashSet;

use anyhow::Result;
use camino::Utf8Path;
use fitcheck_sandbox::files::portable;
use fitcheck_source::error::{UsageError, bail_usage};
use fitcheck_source::mutate::{Catalog, Mutant, MutantIndex, Noise, Operator};
use fitcheck_source::sources::{Sources, normalise};
use fitcheck_source::syntax::{Code, Span};
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::terminal::warn;
use crate::engine::Names;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Mutants to test")]
pub struct Filters {
    /// Only in files that match: a path, a folder, a name or a glob
    #[arg(short, long, value_name = "GLOB", global = true)]
    file: Vec<String>,
    /// Not in files that match
    #[arg(long, value_name = "GLOB", global = true)]
    exclude_file: Vec<String>,
    /// Only in functions that match: `parse`, `Parser::*`
    #[arg(long, value_name = "GLOB", global = true)]
    function: Vec<String>,
    /// Not in functions that match
    #[arg(long, value_name = "GLOB", global = true)]
    exclude_function: Vec<String>,
    /// Only these operators, or families: values, logic, math, statements, idioms
    #[arg(long, value_name = "NAME", value_delimiter = ',', global = true)]
    operator: Vec<String>,
    /// Not these operators or families
    #[arg(long, value_name = "NAME", value_delimiter = ',', global = true)]
    exclude_operator: Vec<String>,
    /// Only those whose line in `list`, or whose name in cargo-mutants, matches
    #[arg(long, value_name = "REGEX", global = true)]
    re: Vec<String>,
    /// Not those that match so
    #[arg(long, value_name = "REGEX", global = true)]
    exclude_re: Vec<String>,
    /// Not in calls to functions, methods or macros of this name
    #[arg(long, value_name = "NAME", value_delimiter = ',', global = true)]
    skip_calls: Vec<String>,
    /// Only this mutant, even if it is marked to be skipped
    #[arg(long, value_name = "ID", value_delimiter = ',', global = true)]
    only: Vec<String>,
    /// Test these kinds of noise too
    #[arg(long, value_name = "KIND", value_delimiter = ',', global = true)]
    include_noise: Vec<Noise>,
    /// The patterns may be another tool's, for which one that matches nothing is no error.
    #[arg(skip)]
    pub is_lenient: bool,
    /// Exclusions for a whole workspace, of which only a part is mutated. They need not match anything.
    #[arg(skip)]
    excused: Vec<String>,
}

type Test = Box<dyn Fn(&Mutant) -> bool>;
/// Turns a pattern into its test.
type Compile<'a> = &'a dyn Fn(&str) -> Result<Test>;

impl Filters {
    /// The mutants that pass every filter. A pattern that selects nothing is an error.
    pub fn select(&self, root: &Utf8Path, sources: &Sources, catalog: &Catalog) -> Result<Vec<MutantIndex>> {
        let file = |pattern: &str| -> Result<Test> {
            let pattern = FilePattern::new(pattern, root)?;
            let matched: Vec<bool> = sources.iter().map(|(_, file)| pattern.matches(&file.path)).collect();
            Ok(Box::new(move |mutant| matched[mutant.file.0]))
        };
        let function = |pattern: &str| -> Result<Test> {
            let pattern = glob(pattern, false)?;
            let matches = |name: &str| spellings(name).iter().any(|name| pattern.is_match(name));
            let matched: Vec<bool> = catalog.scopes.iter().map(|scope| matches(&scope.name)).collect();
            Ok(Box::new(move |mutant| matched[mutant.scope.0]))
        };
        let operator = |name: &str| -> Result<Test> {
            let operators = Operator::named(name).map_err(UsageError)?;
            Ok(Box::new(move |mutant| operators.contains(&mutant.operator)))
        };
        let id = |id: &str| -> Result<Test> {
            let id = id.to_owned();
            Ok(Box::new(move |mutant| mutant.has_id(&id)))
        };
        let names = LazyCell::new(|| Names::new(sources, catalog));
        let name = |pattern: &str| -> Result<Test> {
            let regex = Regex::new(pattern).map_err(|error| UsageError(error.to_string()))?;
            let matches =
                |it: &&Mutant| regex.is_match(&names.listed(it)) || regex.is_match(&names.in_cargo_mutants(it));
            let matched: HashSet<String> = catalog.mutants.iter().filter(matches).map(|it| it.id.clone()).collect();
            Ok(Box::new(move |mutant| matched.contains(&mutant.id)))
        };
        let kinds: [(&str, &[String], &[String], Compile); 5] = [
            ("file", &self.file, &self.exclude_file, &file),
            ("function", &self.function, &self.exclude_function, &function),
            ("operator", &self.operator, &self.exclude_operator, &operator),
            ("re", &self.re, &self.exclude_re, &name),
            ("only", &self.only, &[], &id),
        ];
        let mut selected: Vec<MutantIndex> = catalog.each_mutant().map(|(index, _)| index).collect();
        for (kind, included, excluded, compile) in kinds {
            let compile_all = |patterns: &[String]| patterns.iter().map(|it| compile(it)).collect::<Result<Vec<_>>>();
            let (wanted, unwanted) = (compile_all(included)?, compile_all(excluded)?);
            let is_idle = |(_, test): &(&String, &Test)| !catalog.mutants.iter().any(test);
            for (pattern, _) in included.iter().zip(&wanted).filter(is_idle) {
                if !self.is_lenient {
                    bail_usage!("`--{kind} {pattern}` matches no mutant; `cargo fitcheck list` shows them all");
                }
                warn(&format!("`--{kind} {pattern}` matches no mutant"));
            }
            // A configuration may exclude what only another choice of packages holds, so this is no error.
            for (pattern, _) in excluded.iter().zip(&unwanted).filter(is_idle).filter(|it| !self.excused.contains(it.0))
            {
                warn(&format!("`--exclude-{kind} {pattern}` matches no mutant"));
            }
            selected.retain(|&mutant| {
                let passes = |tests: &[Test]| tests.iter().any(|test| test(&catalog[mutant]));
                (wanted.is_empty() || passes(&wanted)) && !passes(&unwanted)
            });
        }
        if !self.skip_calls.is_empty() {
            let calls: Vec<Vec<Span>> =
                sources.iter().map(|(_, file)| calls_to(&file.code, &self.skip_calls)).collect();
            selected.retain(|&mutant| {
                let mutant = &catalog[mutant];
                !calls[mutant.file.0].iter().any(|&arguments| is_in_call(&sources[mutant.file].code, mutant, arguments))
            });
        }
        if selected.is_empty() && !catalog.mutants.is_empty() {
            bail_usage!("no mutant passes all the filters together");
        }
        Ok(selected)
    }

    /// `other` is for the whole workspace.
    pub fn add_exclusions(&mut self, other: Self, is_all_mutated: bool) {
        if !is_all_mutated {
            self.excused = [other.exclude_file.clone(), other.exclude_re.clone()].concat();
        }
        self.exclude_file.extend(other.exclude_file);
        self.exclude_re.extend(other.exclude_re);
        self.skip_calls.extend(other.skip_calls);
    }

    /// Why a selected mutant is not to be tested.
    pub fn reason_to_skip(&self, mutant: &Mutant) -> Option<String> {
        let noise = mutant.noise.filter(|noise| !self.include_noise.contains(noise));
        mutant.skipped.clone().or(noise.map(|noise| format!("{noise} noise"))).filter(|_| self.only.is_empty())
    }
}

/// The brackets of each call to one of these names.
fn calls_to(code: &Code, names: &[String]) -> Vec<Span> {
    let callees = code
        .idents(code.whole())
        .filter(|&(at, word)| code.word_before(at, 1) != "fn" && names.iter().any(|it| it == word));
    let open = |(at, _): (usize, &str)| match (code.word(at + 1), code.word(at + 3)) {
        ("(", _) => Some(at + 1),
        ("!", _) => Some(at + 2),
        (":", "<") => Some(code.next_of(at, &["("])),
        _ => None,
    };
    callees.filter_map(open).map(|open| code.span(open).to(code.span(code.skip(open) - 1))).collect()
}

/// Whether a mutant changes a call's arguments, or deletes a statement that ends in the call.
fn is_in_call(code: &Code, mutant: &Mutant, arguments: Span) -> bool {
    let span = mutant.span();
    let ends_in_call = || span.contains(arguments) && !code.text()[arguments.end..span.end].contains('(');
    arguments.contains(span)
        || matches!(mutant.operator, Operator::DeleteCall | Operator::SwallowError) && ends_in_call()
}

fn glob(pattern: &str, stops_at_slash: bool) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(stops_at_slash).build();
    Ok(glob.map_err(|error| UsageError(error.to_string()))?.compile_matcher())
}

/// Matches a path from the workspace's root or from the current folder, or else one name in a path.
struct FilePattern {
    paths: Vec<GlobMatcher>,
    name: Option<GlobMatcher>,
}

impl FilePattern {
    fn new(pattern: &str, root: &Utf8Path) -> Result<Self> {
        let here = camino::Utf8PathBuf::try_from(std::env::current_dir()?)?;
        let paths = [root, &here].map(|base| normalise(&base.join(pattern)));
        let paths = paths.iter().filter_map(|path| path.strip_prefix(root).ok());
        Ok(Self {
            paths: paths.map(|path| glob(portable(path).as_str(), true)).collect::<Result<_>>()?,
            name: (!pattern.contains(std::path::is_separator)).then(|| glob(pattern, true)).transpose()?,
        })
    }

    fn matches(&self, path: &Utf8Path) -> bool {
        path.ancestors().any(|folder| self.paths.iter().any(|glob| glob.is_match(folder)))
            || self.name.as_ref().is_some_and(|glob| path.iter().any(|name| glob.is_match(name)))
    }
}

/// `a::<B as C>::d` also answers to `B::d`, `C::d` and `d`.
fn spellings(name: &str) -> Vec<String> {
    let mut whole = vec![name.to_owned()];
    if let Some((before, rest)) = name.split_once('<')
        && let Some((owners, after)) = rest.rsplit_once(">::")
    {
        whole.extend(owners.split(" as ").map(|owner| format!("{before}{owner}::{after}")));
    }
    let tails = whole.iter().flat_map(|name| name.match_indices("::").map(|(at, _)| name[at + 2..].to_owned()));
    [tails.collect(), whole].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_matched_by_path_folder_name_or_glob() {
        let matches = |pattern| FilePattern::new(pattern, "/w".into()).unwrap().matches("app/src/net/tcp.rs".into());
        for pattern in ["app/src/net/tcp.rs", "./app/src/", "/w/app", "tcp.rs", "net", "*.rs", "app/**/t*.rs"] {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["cp.rs", "app/*.rs", "ap", "/elsewhere/app"] {
            assert!(!matches(pattern), "{pattern}");
        }
    }

    #[test]
    fn a_trait_method_answers_to_its_type_and_to_its_trait() {
        let all = spellings("m::<Id as Display>::fmt");
        assert!(
            ["fmt", "Id::fmt", "Display::fmt", "m::Id::fmt", "<Id as Display>::fmt"]
                .iter()
                .all(|it| all.contains(&it.to_string()))
        );
    }
}
