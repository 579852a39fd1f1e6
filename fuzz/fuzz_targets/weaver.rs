//! Checks that any source which parses is woven without a panic, into source that parses and has as many lines.
//!
//! Run this target with `cargo fuzz run --no-cfg-fuzzing`. Under `cfg(fuzzing)`, proc-macro2 keeps no positions.

#![no_main]

use fitcheck_source::sources::Sources;
use fitcheck_source::{mutate, syntax, weave};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let check = || {
        let code = syntax::Code::new(text.to_owned()).ok()?;
        // The plan looks for doctests only if the source has a constant.
        syntax::doctests::in_rust(&code);
        let sources = Sources::of_text(text);
        let catalog = mutate::find(&sources).ok().filter(|catalog| catalog.unreadable.is_empty())?;
        let woven = weave::Plan::new(&sources, &catalog, |_| true).weave();
        let woven = &woven.files.values().next()?.text;
        // The two extra line breaks surround the declaration of the probe, at the end.
        assert_eq!(woven.matches('\n').count(), text.matches('\n').count() + 2, "{woven}");
        assert!(syn::parse_file(text).is_err() || syn::parse_file(woven).is_ok(), "{woven}");
        Some(())
    };
    syntax::with_deep_stack(check).unwrap();
});
