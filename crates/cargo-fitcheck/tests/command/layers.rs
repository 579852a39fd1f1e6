//! The folders of the command import only in the order that `docs/architecture.md` gives.

use std::path::Path;

const LAYERS: [&str; 7] = ["project", "build", "measure", "search", "engine", "report", "cli"];

#[test]
fn no_folder_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (position, layer) in LAYERS.iter().enumerate() {
        let files = walkdir::WalkDir::new(source.join(layer)).into_iter().map(|entry| entry.unwrap().into_path());
        for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
            let text = std::fs::read_to_string(&file).unwrap();
            for later in &LAYERS[position + 1..] {
                assert!(!text.contains(&format!("crate::{later}::")), "{} uses {later}", file.display());
            }
        }
    }
}
