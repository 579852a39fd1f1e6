//! Follows the tutorial: adds each of its tests, and finds each output that it quotes.

use std::fs;
use std::path::Path;

use crate::project::Project;

#[test]
fn the_tutorial_is_true() {
    let read = |path: &str| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap();
    let files = ["Cargo.toml", "src/lib.rs", "tests/shop.rs"];
    let mut shop =
        files.iter().fold(Project::named("shop"), |shop, file| shop.with(file, read(&format!("examples/shop/{file}"))));
    for block in read("docs/tutorial.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("rust", test) => {
                let tests = shop.read("tests/shop.rs") + test;
                shop = shop.with("tests/shop.rs", tests);
            }
            (_, quoted) => {
                let output = shop.fitcheck("").expect(0, "").stdout;
                let printed = shop.mutants().iter().fold(output, |text, mutant| text.replace(mutant.field("id"), "ID"));
                assert!(printed.contains(quoted), "`{quoted}` is not in:\n{printed}");
            }
        }
    }
}
