//! Tests that go from text to woven text. The tests of `cargo-fitcheck` check with a compiler how that text behaves.

use super::*;
use crate::mutate::{self, Mutant, Operator};
use crate::sources::{Root, Sources};

/// Code with a mutant in every kind of place. The file is a link to a fixture of `cargo-fitcheck`, which compiles it.
const PLACES: &str = include_str!("../../tests/places.rs.txt");

#[test]
fn woven_text_parses_and_keeps_every_line_where_it_was() {
    for text in [PLACES.to_owned(), PLACES.replace('\n', "\r\n")] {
        let sources = Sources::of_text(&text);
        let catalog = mutate::find(&sources).unwrap();
        let woven = Plan::new(&sources, &catalog, |_| true).weave();
        let woven = &woven.files[&FileId(0)].text;
        syn::parse_file(woven).unwrap();
        for (before, after) in text.lines().zip(woven.lines()).filter(|(line, _)| line.trim_start().starts_with("//")) {
            assert_eq!(before, after);
        }
    }
}

fn needs_own_build(text: &str) -> bool {
    let sources = Sources::of_text(text);
    let catalog = mutate::find(&sources).unwrap();
    let (mutant, _) = catalog.each_mutant().find(|(_, mutant)| mutant.operator == Operator::Integer).unwrap();
    matches!(Plan::new(&sources, &catalog, |_| true).route(mutant), Route::OwnBuild(_))
}

#[test]
fn only_what_the_compiler_evaluates_needs_its_own_build() {
    assert!(!needs_own_build("const A: u8 = 3; const B: u8 = A; fn f() -> T { B }"));
    assert!(!needs_own_build("const fn g() -> T { 3 } fn f() -> T { g() }"));
    assert!(needs_own_build("const A: usize = 3; struct S([u8; A]);"));
    assert!(needs_own_build("const fn g() -> T { 3 } enum E { A = g() }"));
}

/// The woven text, and then a line for each mutant that is not simply switched.
///
/// The calls of the probe are shortened: `«1»` is the choice at site 1, `‹1›` records reaching site 1, `§1` is the
/// marker of region 1, and `¶` counts a step.
fn listing(plan: &Plan) -> Vec<String> {
    let woven = plan.weave();
    let mut text = woven
        .files
        .values()
        .map(|file| file.text.as_str())
        .chain(woven.doctest_files.values().map(String::as_str))
        .collect::<String>();
    for probe in [glue::Probe::OUTSIDE_MACROS, glue::Probe::INSIDE_MACROS] {
        for site in (0..woven.sites.count()).map(Site) {
            text = text
                .replace(&probe.choice(site), &format!("«{}»", site.0))
                .replace(&probe.mark(site), &format!("‹{}›", site.0));
            text = text.replace(&probe.watch(site), &format!("«watch {}»", site.0));
        }
        for (region, _) in plan.catalog.each_region() {
            text = text.replace(&probe.marker(region.0), &format!("§{}", region.0));
        }
    }
    let step = regex::Regex::new(r"\$?crate::__fitcheck::step\(\d+\);").unwrap();
    let text = step.replace_all(&text, "¶").replace(&sites::CONTROL_CHOICE.to_string(), "CONTROL");
    let route = |(index, mutant): (MutantIndex, &Mutant)| match (plan.route(index), woven.triggers.get(&index)) {
        (_, Some(Trigger { site, choice, reach, watch, .. })) => (site != reach || watch.is_some())
            .then(|| format!("{}: choice {choice} at {site:?}, reach {reach:?}, watch {watch:?}", mutant.description)),
        (Route::OwnBuild(reason), None) => Some(format!("{}: own build, because {reason}", mutant.description)),
        (route, None) => Some(format!("{}: {route:?}", mutant.description)),
    };
    let text = text.replace(&glue::extern_crate(Root { proc_macro: false }), "\n");
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("// ")).map(str::to_owned);
    lines
        .chain(plan.catalog.each_mutant().filter_map(route))
        .chain(woven.defers_constants.then(|| "defers constants".to_owned()))
        .collect()
}

/// Weaves a case after the steps that its comments name. Lists each fallback, and then the result.
///
/// The comment `// error CODE: MESSAGE @ TEXT` reports an error at the last occurrence of that text in the woven
/// source. The other steps are the comments that are matched below.
fn woven_after_repairs(text: &str) -> Vec<String> {
    let sources = Sources::of_text(text);
    let catalog = mutate::find(&sources).unwrap();
    let mut plan = Plan::new(&sources, &catalog, |_| true);
    let mut outcomes = Vec::new();
    for line in text.lines() {
        let changed = match (line, line.strip_prefix("// error ")) {
            ("// watch", _) => !std::mem::replace(&mut plan.watches_values, true),
            ("// hosted", _) => {
                plan = plan.with_injected_items(|_| true, Vec::new());
                true
            }
            ("// unweave the suspects" | "// unweave", _) => {
                let pieces = if line.ends_with("suspects") { plan.suspects(|_| false) } else { plan.pieces() };
                plan = plan.without(&pieces);
                !pieces.is_empty()
            }
            ("// a doctest fails", _) => plan.repair_doctests(),
            ("// no overflow checks", _) => plan.leave_constants_to_compiler(
                "the build has no overflow checks, so only the compiler would see an overflow",
            ),
            ("// how", _) => {
                outcomes.extend(catalog.each_mutant().filter_map(|(mutant, _)| plan.how_switched(mutant)));
                true
            }
            (_, Some(errors)) => {
                let woven = plan.weave();
                let error = |error: &str| {
                    let (code, rest) = error.split_once(": ").unwrap();
                    let (message, needle) = rest.split_once(" @ ").unwrap();
                    let start = woven.files[&FileId(0)].text.rfind(needle).unwrap();
                    let spans = vec![ErrorSpan {
                        file: FileId(0),
                        span: Span::new(start, start + needle.len()),
                        is_primary: true,
                    }];
                    CompileError { code: code.to_owned(), message: message.to_owned(), spans }
                };
                plan.repair(&woven, &errors.split(" and ").map(error).collect::<Vec<_>>())
            }
            _ => continue,
        };
        outcomes.extend(plan.take_fallbacks());
        if !changed {
            outcomes.push(format!("no change after `{line}`"));
        }
    }
    [outcomes, listing(&plan)].concat()
}

#[test]
fn each_kind_of_switch_and_of_constant() {
    crate::cases::check("woven.txt", woven_after_repairs);
}

#[test]
fn each_error_is_traced_to_its_cause() {
    crate::cases::check("repairs.txt", woven_after_repairs);
}

#[test]
fn a_further_build_holds_only_the_kept_mutants_and_the_injected_items_that_compile() {
    let text = "fn f() -> T { (7, 9, Instant::now()) } // end";
    let sources = Sources::of_text(text);
    let catalog = mutate::find(&sources).unwrap();
    let item = |at: usize, text: &str| InjectedItem { file: FileId(0), span: Span::empty(at), text: text.to_owned() };
    let items = vec![item(0, "struct First;"), item(text.len(), "struct Last;")];
    let mut plan = Plan::new(&sources, &catalog, |_| true).with_injected_items(|mutant| mutant.0 == 1, items);
    let body = "fn f() -> T {§0¶‹17›‹22› (7, (match «20»{0=>(9),_=>(10)}), Instant::now()) } // end";
    assert_eq!(listing(&plan), [&format!("struct First;{body}"), "struct Last;", "`7` replaced by `8`: Unused"]);

    let spans = vec![ErrorSpan { file: FileId(0), span: Span::new(7, 12), is_primary: true }];
    assert!(plan.repair(&plan.weave(), &[CompileError { message: "no".to_owned(), spans, ..CompileError::default() }]));
    assert_eq!((listing(&plan)[0].as_str(), &plan.rejected_items), (body, &[(0, "no".to_owned())].into()));
}

#[test]
fn the_probe_is_reached_from_macros_and_from_other_crates() {
    let woven = |sources: &Sources| {
        let catalog = mutate::find(sources).unwrap();
        let mut plan = Plan::new(sources, &catalog, |_| true);
        plan.watches_values = true;
        plan.weave().files.remove(&FileId(0)).unwrap().text.replace("__fitcheck", "P")
    };
    let mut sources = Sources::of_text("macro_rules! m { () => { || { a + b } } }");
    let switch = "(if unsafe{$crate::P::ARMED[1]}{$crate::P::visit(1)}else{0})";
    let watch = "{__value=>{if unsafe{$crate::P::ARMED[2]}{$crate::P::watch(2,&__value)}__value}}";
    let text = woven(&sources);
    assert!(
        text.contains("|| {$crate::P::step(6826);") && text.ends_with("\n#[doc(hidden)] pub extern crate P;\n"),
        "{text}"
    );
    assert!(text.contains(&format!("(match match {switch}{{0=>(a + b),_=>(a - b)}}{watch})")), "{text}");

    // A proc macro can export nothing else.
    sources.files[0].root.as_mut().unwrap().proc_macro = true;
    assert!(woven(&sources).ends_with("\n#[doc(hidden)] extern crate P;\n"));
}

#[test]
fn each_mutant_starts_on_the_route_that_its_place_allows() {
    let mut sources = Sources::of_text("const fn g() -> T { 2 } fn h() -> T { (3, 4) } fn i() -> impl T { a.rev() }");
    sources.included_docs.push("```\nconst A: T = g();\n```".to_owned());
    let catalog = mutate::find(&sources).unwrap();
    let plan = Plan::new(&sources, &catalog, |mutant| mutant.0 != 1);
    let routes: Vec<&Route> = catalog.each_mutant().map(|(mutant, _)| plan.route(mutant)).collect();
    assert!(
        matches!(routes[..], [Route::OwnBuild(_), Route::Unused, Route::Switched(_), Route::OwnBuild(_)]),
        "{routes:?}"
    );
}

#[test]
fn an_error_with_several_places_blames_the_most_specific() {
    let sources = Sources::of_text("fn f() -> T { (a + b, c * d, zz) }");
    let catalog = mutate::find(&sources).unwrap();
    let widened = |needles: [&str; 2]| {
        let mut plan = Plan::new(&sources, &catalog, |_| true);
        let woven = plan.weave();
        let at = |needle| Span::empty(woven.files[&FileId(0)].text.find(needle).unwrap() + 1);
        let spans = needles.map(|needle| ErrorSpan { file: FileId(0), span: at(needle), is_primary: true }).into();
        plan.repair(&woven, &[CompileError { spans, ..CompileError::default() }]);
        [0, 1].map(|mutant| *plan.route(MutantIndex(mutant)) == Route::Switched(mutate::Switch::Function))
    };
    assert_eq!(
        [widened(["zz", "c * d"]), widened(["a + b", "c / d"]), widened(["a + b", "c * d"])],
        [[false, true], [false, true], [true, false]]
    );
}

#[test]
fn an_edit_leaves_the_woven_text_of_other_functions_as_it_was() {
    let others = "const N: u8 = 4;\nfn b(x: u8) -> u8 { if x > N { x + 1 } else { 2 } }\n#[test] fn t() { b(1); }\n";
    let mut memory = WeavingMemory::default();
    let mut endings = Vec::new();
    for first in
        ["fn a() {}", "fn a(x: u8) -> bool { while x > 1 { g(x - 1); } true } fn c() { g(); }", "fn a() { g(); }"]
    {
        let sources = Sources::of_text(&format!("{first}\n{others}"));
        let catalog = mutate::find(&sources).unwrap();
        let plan = Plan::remembering(&sources, &catalog, |_| true, &memory);
        memory = plan.memory(&memory);
        endings.push(plan.weave().files[&FileId(0)].text.split_once('\n').unwrap().1.to_owned());
    }
    assert_eq!([&endings[1], &endings[2]], [&endings[0]; 2]);
}

#[test]
fn a_rejection_is_remembered_until_its_function_or_the_outline_changes() {
    let is_invalid = |text: &str, memory: &WeavingMemory| {
        let sources = Sources::of_text(text);
        let catalog = mutate::find(&sources).unwrap();
        let (mutant, _) = catalog.each_mutant().find(|(_, mutant)| mutant.operator == Operator::Arithmetic).unwrap();
        matches!(Plan::remembering(&sources, &catalog, |_| true, memory).route(mutant), Route::Invalid(_))
    };
    let text = "fn a(x: T) -> T { g(); x + x } fn b() { g(); }";
    for (message, survives_other_body) in [("cannot subtract", true), ("future cannot be sent", false)] {
        let sources = Sources::of_text(text);
        let catalog = mutate::find(&sources).unwrap();
        let mut plan = Plan::new(&sources, &catalog, |_| true);
        let woven = plan.weave();
        let at = woven.files[&FileId(0)].text.find("x - x").unwrap();
        let spans = vec![ErrorSpan { file: FileId(0), span: Span::new(at, at + 5), is_primary: true }];
        assert!(plan.repair(&woven, &[CompileError { code: "E0369".into(), message: message.into(), spans }]));
        // A run that does not want the mutant keeps what is known about it.
        let memory = Plan::new(&sources, &catalog, |_| false).memory(&plan.memory(&WeavingMemory::default()));
        assert!(is_invalid(&format!("\n{text}"), &memory));
        assert_eq!(is_invalid(&text.replace("{ g(); }", "{}"), &memory), survives_other_body);
        assert!(
            !is_invalid(&text.replace("g(); x", "h(); x"), &memory)
                && !is_invalid(&format!("{text} struct T;"), &memory)
        );
    }
}
