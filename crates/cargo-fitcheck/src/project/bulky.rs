//! Finds the *bulky* paths of a workspace: the large files and folders that git ignores, such as `node_modules`.
//!
//! Copying or digesting those would take longer than the rest of a run, and most tests never look at them.

use std::path::{Path, PathBuf};

use super::{Ignored, Workspace, walk};

/// A folder is bulky if it holds more entries than this, at any depth.
const MOST_ENTRIES: usize = 500;
/// A file or a folder is bulky if it holds more bytes than this.
const MOST_BYTES: u64 = 16 << 20;

/// None of the paths lies inside another.
pub fn find(workspace: &Workspace) -> Vec<PathBuf> {
    let mut ignored = Ignored::around(workspace.root());
    let outputs = [workspace.target_dir(), workspace.build_dir(), &workspace.root().join("target")].map(PathBuf::from);
    let holds_code =
        |folder: &Path| workspace.targets().any(|target| target.src_path.as_std_path().starts_with(folder));
    let mut bulky = Vec::new();
    let mut folders = vec![workspace.root().as_std_path().to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_file() && metadata.len() > MOST_BYTES && ignored.contains(&path) {
                bulky.push(path);
            } else if metadata.is_dir() && !outputs.contains(&path) && super::ToolFolder::at(&path).is_none() {
                let is_bulky = ignored.has_rule_for(&path, true) && !holds_code(&path) && is_large_and_no_source(&path);
                if is_bulky { bulky.push(path) } else { folders.push(path) }
            }
        }
    }
    bulky.sort();
    bulky
}

/// Looks only as far as it takes to see that the folder is large. Rust source must be copied, so that it can be woven.
fn is_large_and_no_source(folder: &Path) -> bool {
    let mut bytes = 0;
    for (count, entry) in walk(folder, &[]).enumerate() {
        if entry.path.extension() == Some("rs".as_ref()) {
            return false;
        }
        bytes += entry.metadata.len();
        if count >= MOST_ENTRIES || bytes > MOST_BYTES {
            return true;
        }
    }
    false
}
