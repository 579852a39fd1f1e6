//! Which members of a workspace the flags choose, by cargo's own rules.

use std::collections::HashSet;

use anyhow::Result;
use cargo_metadata::{Metadata, Package};
use fitcheck_source::error::{UsageError, bail_usage};

use super::CargoOptions;

/// The names of the members to mutate.
pub fn selected_members(metadata: &Metadata, options: &CargoOptions) -> Result<HashSet<String>> {
    if options.workspace {
        let mut selected = names(&metadata.workspace_packages());
        // As in cargo, an exclusion that matches nothing is no error.
        for spec in &options.exclude {
            selected = &selected - &members_matching(metadata, spec)?;
        }
        Ok(selected)
    } else if options.package.is_empty() {
        Ok(names(&metadata.workspace_default_packages()))
    } else {
        members_named(metadata, &options.package)
    }
}

/// The names of the members whose tests run. By default these are the `selected` members.
pub fn tested_members(
    metadata: &Metadata,
    options: &CargoOptions,
    selected: &HashSet<String>,
) -> Result<HashSet<String>> {
    if options.test_workspace {
        Ok(names(&metadata.workspace_packages()))
    } else if options.test_package.is_empty() {
        Ok(selected.clone())
    } else {
        members_named(metadata, &options.test_package)
    }
}

/// The members that match any of the `specs`. A spec that matches no member is an error.
fn members_named(metadata: &Metadata, specs: &[String]) -> Result<HashSet<String>> {
    let mut all = HashSet::new();
    for spec in specs {
        let matched = members_matching(metadata, spec)?;
        if matched.is_empty() {
            bail_usage!("no package in this workspace matches `{spec}`");
        }
        all.extend(matched);
    }
    Ok(all)
}

/// The members that match one package spec.
///
/// A spec is a name or a glob, such as `app-*`, or a package id, such as `path+file:///app#0.1.0`. A version, as in
/// `app@1.0`, is ignored, because a workspace has only one member of each name.
fn members_matching(metadata: &Metadata, spec: &str) -> Result<HashSet<String>> {
    let mut members = metadata.workspace_packages();
    if spec.contains("://") {
        members.retain(|member| url_of(&member.id.repr) == url_of(spec));
    } else {
        let name = spec.split(['@', ':']).next().unwrap_or(spec);
        let glob = globset::Glob::new(name).map_err(|error| UsageError(error.to_string()))?.compile_matcher();
        members.retain(|member| glob.is_match(member.name.as_str()));
    }
    Ok(names(&members))
}

/// The part of a package id that names its folder: `path+file:///app#0.1.0` gives `file:///app`.
fn url_of(id: &str) -> &str {
    id.trim_start_matches("path+").split('#').next().unwrap_or(id).trim_end_matches('/')
}

fn names(packages: &[&Package]) -> HashSet<String> {
    packages.iter().map(|package| package.name.to_string()).collect()
}
