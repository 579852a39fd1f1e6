//! Any source that parses is woven without a panic, into source that parses and has the same lines.

#![no_main]

use fitcheck_source::sources::Sources;
use fitcheck_source::{mutate, syntax, weave};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let check = || {
        syntax::Code::new(text.to_owned()).ok()?;
        let sources = Sources::of_text(text);
        let catalog = mutate::find(&sources).ok().filter(|catalog| catalog.unreadable.is_empty())?;
        let woven = weave::Plan::new(&sources, &catalog, |_| true).weave();
        let woven = &woven.files.values().next()?.text;
        // The probe is declared on a line of its own, at the end.
        assert_eq!(woven.matches('\n').count(), text.matches('\n').count() + 2, "{woven}");
        assert!(syn::parse_file(text).is_err() || syn::parse_file(woven).is_ok(), "{woven}");
        Some(())
    };
    syntax::with_deep_stack(check).unwrap();
});
