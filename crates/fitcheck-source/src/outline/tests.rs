//! What each kind of edit changes.

use super::*;

/// The names of the parts whose digests differ between two texts. A body is named only if both texts have it.
fn changed(before: &str, after: &str) -> Vec<String> {
    let [old, new] = [before, after].map(|text| Outline::of(&Sources::of_text(text)));
    let mut names = Vec::new();
    names.extend((old.files[0].product.digest != new.files[0].product.digest).then(|| "outline".to_owned()));
    names.extend((old.files[0].tests.digest != new.files[0].tests.digest).then(|| "test outline".to_owned()));
    for body in &old.bodies {
        let has_changed = new.bodies.iter().any(|other| other.key == body.key && other.digest != body.digest);
        names.extend(has_changed.then(|| body.name.clone()));
    }
    names
}

/// What changes when the `§` in a text goes from 1 to 2.
fn changed_by_digit(text: &str) -> Vec<String> {
    changed(&text.replace('§', "1"), &text.replace('§', "2"))
}

#[test]
fn an_edit_in_a_body_changes_only_that_body() {
    for text in [
        "fn f() -> u8 { § } fn g() {}",
        "mod m { impl A { pub(crate) const unsafe fn f(a: impl B) -> C<{ 1 }> { § } } }",
        "trait T { fn g(); fn f() { fn inner() { §; } } }",
        "#[inline] #[cfg_attr(unix, cold, tracing::instrument)] extern \"C\" fn f() { #![allow(x)] §; }",
        "#[async_trait] impl T for A { async fn f() { §; } }",
        "fn f() { struct L; impl Drop for L { fn drop(&mut self) { §; } } }",
        "#[cfg(test)] mod tests { #[test] #[should_panic(expected = \"§\")] fn f() {} }",
        "#[cfg(unix)] fn f() {} #[cfg(windows)] fn f() { §; }",
        "const A: B = B { c: 1 }; fn f() { let used = §; }",
    ] {
        assert_eq!(changed_by_digit(text), ["f"], "{text}");
    }
}

#[test]
fn a_body_that_can_act_at_a_distance_is_in_the_outline() {
    for text in [
        "fn f() -> impl Default { [0u8; §] }",
        "fn f() { impl Drop for A { fn drop(&mut self) { §; } } }",
        "fn f() { #[unsafe(no_mangle)] fn g() { §; } }",
        "fn f() { inventory::submit!(§); }",
        "macro_rules! a { ($n:expr) => { impl T for A { const N: u8 = $n; } } } macro_rules! b { ($n:expr) => { a!($n) } } fn f() { b!(§); }",
        "#[generate_table] fn f() { §; }",
        "#[cfg_attr(unix, generate_table)] impl A { fn f() { §; } }",
        "async fn f() { let a = [0; §]; g().await; } #[test] fn t() { size_of_val(&f()); }",
        "async fn f() { let a = A§; g().await; } #[test] fn t() { fn check(_: impl Send) {} }",
        "m! { fn f() { §; } }",
        "const A: u8 = §;",
        "/// Help §\n#[derive(Clone, Parser)] struct A;",
        "#[derive(Parser)] struct A {\n/// Help §\na: u8 }",
    ] {
        assert_eq!(changed_by_digit(text), ["outline"], "{text}");
    }
    assert_eq!(changed_by_digit("fn f(a: [u8; §]) {}"), ["outline", "f"]);
    assert_eq!(changed_by_digit("#[cfg(test)] mod tests { const A: u8 = §; }"), ["test outline"]);
}

#[test]
fn comments_positions_and_new_tests_change_nothing() {
    let before = "#[derive(Debug)] struct A { a: u8 }\nfn f() { g(1); }\n#[cfg(test)] mod tests { #[test] fn a() {} }";
    let after = "//! Docs\n\n/// Docs\n#[derive(Debug)] struct A {\n/// Docs\na: u8 }\n/// Docs\nfn f() {\n// Note\ng(1);\n}\n\
                 #[cfg(test)] mod tests { #[test] fn f() { super::f() } #[test] fn a() {} }";
    assert_eq!(changed(before, after), [""; 0]);
    assert_eq!(changed("fn f() { a && b }", "fn f() { a & &b }"), ["f"]);
}

#[test]
fn a_new_test_that_hides_an_import_changes_the_outline() {
    let module =
        |more: &str| format!("#[cfg(test)] mod tests {{ use super::*; #[test] fn a() {{ setup(); }} {more} }}");
    assert_eq!(changed(&module(""), &module("#[test] fn setup() {}")), ["test outline"]);
}

#[test]
fn code_that_asks_for_line_numbers_is_found_through_macros() {
    let text = "macro_rules! here { () => { line!() } } fn a() { here!(); } fn b() { Location::caller(); }
                fn c(line: u8) { line != 1; } #[cfg(test)] const L: u32 = here!();";
    let outline = Outline::of(&Sources::of_text(text));
    assert_eq!(outline.bodies.iter().map(|body| body.sees_positions).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!((outline.files[0].product.sees_positions, outline.files[0].tests.sees_positions), (false, true));
}

#[test]
fn included_files_belong_to_the_code_that_includes_them() {
    let text = "#![doc = include_str!(\"../README.md\")] const A: &str = include_str!(\"a\"); fn f() { include_bytes!(\"b\"); }";
    let outline = Outline::of(&Sources::of_text(text));
    let FileOutline { included_docs, included_data, includes_unknown_file, .. } = &outline.files[0];
    assert_eq!(
        [included_docs, included_data, &outline.bodies[0].included_data],
        [&["README.md"], &["src/a"], &["src/b"]]
    );
    assert!(!includes_unknown_file);
    assert!(Outline::of(&Sources::of_text("fn f() { include_str!(concat!(\"a\")); }")).files[0].includes_unknown_file);
}

/// Whatever the tokens, the scan ends, and no change to a token escapes all the digests.
#[test]
fn every_token_is_in_some_digest() {
    let pieces = [
        "fn f()",
        "{ § }",
        "impl A",
        "mod m",
        ";",
        "§",
        "#[test]",
        "pub",
        "const",
        "m!",
        "(§)",
        "{ fn g() { § } }",
        ",",
        ">",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let text = (0..random.usize(..8)).map(|_| random.choice(pieces).unwrap()).collect::<Vec<_>>().join(" ");
        for (at, _) in text.match_indices('§') {
            let with =
                |digit: &str| format!("{}{digit}{}", &text[..at], &text[at + '§'.len_utf8()..]).replace('§', "0");
            let [old, new] = ["1", "2"].map(|digit| Outline::of(&Sources::of_text(&with(digit))));
            let digests = |outline: &Outline| outline.bodies.iter().map(|body| body.digest).collect::<Vec<_>>();
            assert!(!changed(&with("1"), &with("2")).is_empty() || digests(&old) != digests(&new), "{}", with("1"));
        }
    }
}
