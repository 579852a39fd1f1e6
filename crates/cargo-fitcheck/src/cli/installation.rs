//! Where this program came from, and so where the user can get the library that goes with it.

use std::path::Path;

use percent_encoding::percent_decode_str;

/// The value for `fitcheck` in `[dev-dependencies]`.
pub fn library_dependency() -> String {
    let built_from = Path::new(env!("CARGO_MANIFEST_DIR"));
    let installed = installed_source().and_then(|source| of_source(&source));
    installed.or_else(|| beside(built_from)).unwrap_or_else(|| {
        r#"{ path = "CLONE/crates/fitcheck" } # CLONE is a clone of fitcheck's repository"#.to_owned()
    })
}

/// `cargo install` notes each program's source, as in `cargo-fitcheck 0.1.0 (git+https://…#commit)`.
fn installed_source() -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let list: toml::Table =
        std::fs::read_to_string(program.parent()?.with_file_name(".crates.toml")).ok()?.parse().ok()?;
    let start = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
    let mut entries = list.get("v1")?.as_table()?.keys();
    entries.find_map(|entry| entry.strip_prefix(start)?.strip_suffix(')')).map(str::to_owned)
}

fn of_source(source: &str) -> Option<String> {
    let (kind, address) = source.split_once('+')?;
    match kind {
        "registry" | "sparse" => Some(quoted(env!("CARGO_PKG_VERSION"))),
        "git" => {
            let (repository, commit) = address.split_once('#')?;
            Some(format!("{{ git = {}, rev = {} }}", quoted(repository.split('?').next()?), quoted(commit)))
        }
        _ => beside(Path::new(&*percent_decode_str(address.strip_prefix("file://")?).decode_utf8().ok()?)),
    }
}

/// The library in the clone that has this package's folder, if that is still there.
fn beside(package: &Path) -> Option<String> {
    let library = package.with_file_name("fitcheck");
    let path = library.to_str().filter(|_| library.join("Cargo.toml").exists())?;
    Some(format!("{{ path = {} }}", quoted(path)))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_comes_from_where_the_command_did() {
        let git = of_source("git+https://example.com/fitcheck?tag=v1#abc123");
        assert_eq!(git.unwrap(), r#"{ git = "https://example.com/fitcheck", rev = "abc123" }"#);
        assert_eq!(of_source("registry+https://example.com/index").unwrap(), r#""0.1.0""#);
        assert_eq!(of_source("path+file:///gone/crates/cargo-fitcheck"), None);
    }
}
