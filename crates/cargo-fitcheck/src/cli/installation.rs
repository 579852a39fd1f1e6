//! Finds out where this program was installed from, so that the user can get the matching library from the same place.

use std::path::Path;

use percent_encoding::percent_decode_str;

/// The TOML value for `fitcheck` in `[dev-dependencies]`, such as `"0.1.0"` or `{ path = "…" }`.
pub fn library_dependency() -> String {
    let installed = installed_source().and_then(|source| dependency_for_source(&source));
    let built_from = Path::new(env!("CARGO_MANIFEST_DIR"));
    installed.or_else(|| dependency_in_clone(built_from)).unwrap_or_else(|| {
        log::debug!(
            "Neither cargo's list of installed programs nor the folder of the build says where the library is."
        );
        r#"{ path = "CLONE/crates/fitcheck" } # CLONE is a clone of fitcheck's repository"#.to_owned()
    })
}

/// The source from which `cargo install` took this program, such as `git+https://…#commit`.
///
/// Cargo lists each installed program in `.crates.toml`, beside the folder `bin`, as `NAME VERSION (SOURCE)`.
fn installed_source() -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let list: toml::Table =
        std::fs::read_to_string(program.parent()?.with_file_name(".crates.toml")).ok()?.parse().ok()?;
    let start = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
    let mut entries = list.get("v1")?.as_table()?.keys();
    entries.find_map(|entry| entry.strip_prefix(start)?.strip_suffix(')')).map(str::to_owned)
}

/// The dependency on the library from a source of `cargo install`: a registry, a git repository or a folder.
fn dependency_for_source(source: &str) -> Option<String> {
    let (kind, address) = source.split_once('+')?;
    match kind {
        "registry" | "sparse" => Some(quoted(env!("CARGO_PKG_VERSION"))),
        "git" => {
            let (repository, commit) = address.split_once('#')?;
            Some(format!("{{ git = {}, rev = {} }}", quoted(repository.split('?').next()?), quoted(commit)))
        }
        _ => {
            let folder = percent_decode_str(address.strip_prefix("file://")?).decode_utf8().ok()?;
            dependency_in_clone(Path::new(&*folder))
        }
    }
}

/// The dependency on the library in a clone of fitcheck's repository, if that clone still exists.
///
/// `package` is the folder of `cargo-fitcheck` in the clone. The library's folder stands beside it.
fn dependency_in_clone(package: &Path) -> Option<String> {
    let library = package.with_file_name("fitcheck");
    if !library.join("Cargo.toml").exists() {
        return None;
    }
    Some(format!("{{ path = {} }}", quoted(library.to_str()?)))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_comes_from_where_the_command_did() {
        let git = dependency_for_source("git+https://example.com/fitcheck?tag=v1#abc123");
        assert_eq!(git.unwrap(), r#"{ git = "https://example.com/fitcheck", rev = "abc123" }"#);
        assert_eq!(dependency_for_source("registry+https://example.com/index").unwrap(), r#""0.1.0""#);
        assert_eq!(dependency_for_source("path+file:///gone/crates/cargo-fitcheck"), None);
    }
}
