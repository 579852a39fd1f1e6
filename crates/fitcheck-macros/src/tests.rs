//! Checks the macros' expansions against `tests/cases.txt`. In that file, each item is followed by a line with its
//! expansion, in which paths are shortened.
//!
//! `UPDATE_EXPECT=1 cargo test` rewrites the expansions. Review them in the diff.

use proc_macro2::TokenStream;

use crate::{derive, property};

const RESULT: &str = "    => ";

fn expand(source: &str) -> syn::Result<TokenStream> {
    match source.strip_prefix("#[property(").and_then(|rest| rest.split_once(")] ")) {
        Some((settings, function)) => property::expand(settings.parse()?, function.parse()?),
        None => derive::expand(syn::parse_str(source)?),
    }
}

fn compact(tokens: TokenStream) -> String {
    let noise = ["::fitcheck::__private::", "::fitcheck::", "::core::", "::std::", "#[automatically_derived]"];
    noise.iter().fold(tokens.to_string().replace(' ', ""), |text, path| text.replace(path, ""))
}

#[test]
fn items_expand_as_recorded() {
    let file = expect_test::expect_file!["../tests/cases.txt"];
    let case = |source: &str| {
        let result = expand(source).map_or_else(|error| format!("error: {error}"), compact);
        format!("{source}\n{RESULT}{result}\n")
    };
    file.assert_eq(&file.data().lines().filter(|line| !line.starts_with(RESULT)).map(case).collect::<String>());
}
