//! Filtersets: nextest's expressions for choosing tests, such as `package(app) & test(/^parse_/)`.
//!
//! Nextest's own crate parses and evaluates them. This file describes fitcheck's test programs in that crate's terms.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8PathBuf;
use cargo_metadata::Target;
use fitcheck_source::error::bail_usage;
use fitcheck_source::sources::normalise;
use guppy::PackageId;
use guppy::graph::PackageGraph;
use guppy::graph::cargo::BuildPlatform;
use nextest_filtering::{
    BinaryQuery, CompiledExpr, Filterset, FiltersetKind, GroupLookup, KnownGroups, NameMatcher, ParseContext, TestQuery,
};
use nextest_metadata::{RustBinaryId, RustTestBinaryKind};

use super::config::NextestConfig;
use crate::project::Workspace;

/// Parses filtersets, and checks the packages and the test groups that they name.
pub struct FiltersetParser<'a> {
    context: ParseContext<'a>,
    groups: KnownGroups,
}

impl<'a> FiltersetParser<'a> {
    pub fn new(graph: &'a PackageGraph, config: &NextestConfig) -> Self {
        let groups = KnownGroups::Known { custom_groups: config.test_groups.keys().cloned().collect() };
        Self { context: ParseContext::new(graph), groups }
    }

    pub fn parse(&self, text: &str, kind: FiltersetKind) -> Result<CompiledExpr> {
        match Filterset::parse(text.to_owned(), &self.context, kind, &self.groups) {
            Ok(filterset) => Ok(filterset.compiled),
            Err(failure) => {
                let causes: Vec<String> = failure.errors.iter().map(ToString::to_string).collect();
                bail_usage!("could not read the filterset `{text}`: {}", causes.join("; "))
            }
        }
    }

    /// Parses a filterset that the configuration may leave out. A missing filterset matches every test.
    pub fn parse_or_all(&self, text: Option<&str>, kind: FiltersetKind) -> Result<CompiledExpr> {
        text.map_or(Ok(CompiledExpr::ALL), |text| self.parse(text, kind))
    }
}

/// A test program, as a filterset sees it.
pub struct TestBinary {
    package: PackageId,
    /// Nextest's name for the program, such as `app::integration`.
    pub id: RustBinaryId,
    name: String,
    kind: RustTestBinaryKind,
}

impl TestBinary {
    pub fn query(&self) -> BinaryQuery<'_> {
        let is_for_host = self.kind == RustTestBinaryKind::PROC_MACRO;
        BinaryQuery {
            package_id: &self.package,
            binary_id: &self.id,
            binary_name: &self.name,
            kind: &self.kind,
            platform: if is_for_host { BuildPlatform::Host } else { BuildPlatform::Target },
        }
    }
}

/// The name of the group that one test belongs to. A filterset's `group(…)` is matched against it.
#[derive(Debug)]
pub struct GroupOfTest<'a>(pub &'a str);

impl GroupLookup for GroupOfTest<'_> {
    fn is_member_test(&self, _: &TestQuery<'_>, matcher: &NameMatcher) -> bool {
        matcher.is_match(self.0)
    }
}

/// Every target of the workspace as a test program, by the name of its package and the path of its first file.
pub fn test_binaries(workspace: &Workspace) -> HashMap<(String, Utf8PathBuf), TestBinary> {
    let mut binaries = HashMap::new();
    for package in workspace.members() {
        for target in &package.targets {
            let file = normalise(&target.src_path);
            let file = file.strip_prefix(workspace.root()).unwrap_or(&file).to_owned();
            let kind = kind_of(target);
            let binary = TestBinary {
                package: PackageId::new(package.id.repr.as_str()),
                id: RustBinaryId::from_parts(&package.name, &kind, &target.name),
                name: target.name.clone(),
                kind,
            };
            binaries.insert((package.name.to_string(), file), binary);
        }
    }
    binaries
}

fn kind_of(target: &Target) -> RustTestBinaryKind {
    if target.is_test() {
        RustTestBinaryKind::TEST
    } else if target.is_bin() {
        RustTestBinaryKind::BIN
    } else if target.is_bench() {
        RustTestBinaryKind::BENCH
    } else if target.is_example() {
        RustTestBinaryKind::EXAMPLE
    } else if target.is_proc_macro() {
        RustTestBinaryKind::PROC_MACRO
    } else {
        RustTestBinaryKind::LIB
    }
}
