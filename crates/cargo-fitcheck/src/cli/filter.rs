//! The user's choice of mutants.

use std::cell::OnceCell;
use std::collections::BTreeSet;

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
    /// Not those whose line or name matches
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
    /// Whether the patterns came from cargo-mutants' configuration. One of those may match nothing.
    #[arg(skip)]
    pub are_from_mutants_toml: bool,
    /// Exclusions for a whole workspace, of which only a part is mutated. They need not match anything.
    #[arg(skip)]
    workspace_exclusions: Vec<String>,
}

/// A property of a mutant that the user can filter by.
#[derive(Clone, Copy)]
enum Criterion {
    File,
    Function,
    Operator,
    Name,
    Id,
}

impl Criterion {
    /// The flag that includes mutants by this criterion, without its dashes.
    fn flag(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Function => "function",
            Self::Operator => "operator",
            Self::Name => "re",
            Self::Id => "only",
        }
    }
}

/// Finds the mutants that a pattern matches.
struct Matcher<'a> {
    root: &'a Utf8Path,
    sources: &'a Sources,
    catalog: &'a Catalog,
    /// The names take time to make, and only `--re` and `--exclude-re` need them.
    names: OnceCell<Names<'a>>,
}

impl Matcher<'_> {
    fn matches(&self, criterion: Criterion, pattern: &str) -> Result<BTreeSet<MutantIndex>> {
        Ok(match criterion {
            Criterion::File => {
                let pattern = FilePattern::new(pattern, self.root)?;
                let by_file: Vec<bool> = self.sources.iter().map(|(_, file)| pattern.matches(&file.path)).collect();
                self.mutants_where(|mutant| by_file[mutant.file.0])
            }
            Criterion::Function => {
                let pattern = glob(pattern, false)?;
                let matches = |name: &str| spellings(name).iter().any(|spelling| pattern.is_match(spelling));
                let by_scope: Vec<bool> = self.catalog.scopes.iter().map(|scope| matches(&scope.name)).collect();
                self.mutants_where(|mutant| by_scope[mutant.scope.0])
            }
            Criterion::Operator => {
                let operators = Operator::named(pattern).map_err(UsageError)?;
                self.mutants_where(|mutant| operators.contains(&mutant.operator))
            }
            Criterion::Name => {
                let regex = Regex::new(pattern).map_err(|error| UsageError(error.to_string()))?;
                let names = self.names.get_or_init(|| Names::new(self.sources, self.catalog));
                self.mutants_where(|mutant| {
                    regex.is_match(&names.listed(mutant)) || regex.is_match(&names.in_cargo_mutants(mutant))
                })
            }
            Criterion::Id => self.mutants_where(|mutant| mutant.has_id(pattern)),
        })
    }

    fn mutants_where(&self, condition: impl Fn(&Mutant) -> bool) -> BTreeSet<MutantIndex> {
        self.catalog.each_mutant().filter(|(_, mutant)| condition(mutant)).map(|(index, _)| index).collect()
    }
}

impl Filters {
    /// The mutants that pass every filter. A pattern that selects nothing is an error.
    pub fn select(&self, root: &Utf8Path, sources: &Sources, catalog: &Catalog) -> Result<Vec<MutantIndex>> {
        let matcher = Matcher { root, sources, catalog, names: OnceCell::new() };
        let filters: [(Criterion, &[String], &[String]); 5] = [
            (Criterion::File, &self.file, &self.exclude_file),
            (Criterion::Function, &self.function, &self.exclude_function),
            (Criterion::Operator, &self.operator, &self.exclude_operator),
            (Criterion::Name, &self.re, &self.exclude_re),
            (Criterion::Id, &self.only, &[]),
        ];
        let mut selected: Vec<MutantIndex> = catalog.each_mutant().map(|(index, _)| index).collect();
        for (criterion, inclusions, exclusions) in filters {
            if !inclusions.is_empty() {
                let included = self.included(&matcher, criterion, inclusions)?;
                selected.retain(|mutant| included.contains(mutant));
            }
            let excluded = self.excluded(&matcher, criterion, exclusions)?;
            selected.retain(|mutant| !excluded.contains(mutant));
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

    /// The mutants that match any of the patterns that include mutants.
    fn included(&self, matcher: &Matcher, criterion: Criterion, patterns: &[String]) -> Result<BTreeSet<MutantIndex>> {
        let mut included = BTreeSet::new();
        for pattern in patterns {
            let matches = matcher.matches(criterion, pattern)?;
            if matches.is_empty() {
                let problem = format!("`--{} {pattern}` matches no mutant", criterion.flag());
                if !self.are_from_mutants_toml {
                    bail_usage!("{problem}; `cargo fitcheck list` shows them all");
                }
                warn(&problem);
            }
            included.extend(matches);
        }
        Ok(included)
    }

    /// The mutants that match any of the patterns that exclude mutants.
    fn excluded(&self, matcher: &Matcher, criterion: Criterion, patterns: &[String]) -> Result<BTreeSet<MutantIndex>> {
        let mut excluded = BTreeSet::new();
        for pattern in patterns {
            let matches = matcher.matches(criterion, pattern)?;
            // A configuration may exclude what only another choice of packages holds, so this is no error.
            if matches.is_empty() && !self.workspace_exclusions.contains(pattern) {
                warn(&format!("`--exclude-{} {pattern}` matches no mutant", criterion.flag()));
            }
            excluded.extend(matches);
        }
        Ok(excluded)
    }

    /// Adds the exclusions of `other`, which were written for the whole workspace.
    pub fn add_exclusions(&mut self, other: Self, is_all_mutated: bool) {
        if !is_all_mutated {
            self.workspace_exclusions = [other.exclude_file.clone(), other.exclude_re.clone()].concat();
        }
        self.exclude_file.extend(other.exclude_file);
        self.exclude_re.extend(other.exclude_re);
        self.skip_calls.extend(other.skip_calls);
    }

    /// Why a selected mutant is not to be tested. A mutant that `--only` names is always tested.
    pub fn reason_to_skip(&self, mutant: &Mutant) -> Option<String> {
        if !self.only.is_empty() {
            return None;
        }
        if mutant.skipped.is_some() {
            return mutant.skipped.clone();
        }
        let noise = mutant.noise?;
        if self.include_noise.contains(&noise) { None } else { Some(format!("{noise} noise")) }
    }
}

/// The arguments of each call to one of these names, with their brackets.
fn calls_to(code: &Code, names: &[String]) -> Vec<Span> {
    let mut calls = Vec::new();
    for (at, word) in code.idents(code.whole()) {
        if code.word_before(at, 1) == "fn" || !names.iter().any(|name| name == word) {
            continue;
        }
        // The three forms are `name(..)`, `name!(..)` and `name::<T>(..)`.
        let bracket = match (code.word(at + 1), code.word(at + 3)) {
            ("(", _) => at + 1,
            ("!", _) => at + 2,
            (":", "<") => code.next_of(at, &["("]),
            _ => continue,
        };
        calls.push(code.span(bracket).to(code.span(code.skip(bracket) - 1)));
    }
    calls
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

/// The names by which a pattern can match a function. `a::<B as C>::d` also has the names `B::d`, `C::d` and `d`.
fn spellings(name: &str) -> Vec<String> {
    let mut full_paths = vec![name.to_owned()];
    if let Some((module, rest)) = name.split_once('<')
        && let Some((type_and_trait, function)) = rest.rsplit_once(">::")
    {
        full_paths.extend(type_and_trait.split(" as ").map(|owner| format!("{module}{owner}::{function}")));
    }
    let mut spellings = full_paths.clone();
    for path in &full_paths {
        spellings.extend(path.match_indices("::").map(|(at, separator)| path[at + separator.len()..].to_owned()));
    }
    spellings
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
