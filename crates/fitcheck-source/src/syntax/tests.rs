//! Tests of source that a plain parser would refuse, and of the limits on nesting.

use cargo_metadata::Edition;

use super::*;

fn code(text: &str) -> Code {
    Code::new(text.to_owned()).unwrap()
}

#[test]
fn old_syntax_parses_in_its_own_editions_alone() {
    let parses = |text: &str| {
        [Edition::E2015, Edition::E2018, Edition::E2021].map(|edition| parse(&code(text), edition).is_ok())
    };
    for text in ["fn async() {}", "fn f(await: u8) {}", "fn f() { let try = try!(g()); }"] {
        assert_eq!(parses(text), [true, false, false], "{text}");
    }
    for text in ["fn f() { quote!(#a#b#c r#\"d#\"# r#fn) }", "fn f() { quote!(&'a#b) }"] {
        assert_eq!(parses(text), [true, true, false], "{text}");
    }
    for ty in [
        "Box<Fn(A)>",
        "Map<Box<Fn() -> A<B>>, C>",
        "Map<Fn() -> A<B>, C>",
        "Box<FnMut(A) -> B + Send>",
        "&'a FnOnce(A) -> Map<B, Box<C + D>>",
        "&Fn() -> (A, B)",
        "(&mut Fn() -> A, u8)",
        "[&(Fn() -> A); 2]",
        "[&Fn() -> A; 2]",
        "Fn() -> A",
    ] {
        assert_eq!(parses(&format!("type T = {ty}; fn f() {{}}")), [true, true, false], "{ty}");
    }
    assert_eq!(
        parses("fn f() -> &Fn() -> A { a } static F: &Fn() -> A = a; fn g(a: &Fn() -> A) {}"),
        [true, true, false]
    );
    assert_eq!(parse(&code("\nfn f( ->) {}"), Edition::E2015).err().unwrap().split(':').next(), Some("line 2"));
}

#[test]
fn a_span_may_hold_a_repetition_or_lie_inside_it_but_not_cut_it() {
    for end in ["*", ",*", "+", "+*", "?", "&&*"] {
        let text = format!("m! {{ a $(b c){end} d }}");
        let parsed = parse(&code(&text), Edition::E2024).unwrap();
        let cuts = |from: &str, to: &str| {
            parsed.cuts_repetition(Span::new(text.find(from).unwrap(), text.rfind(to).unwrap() + 1))
        };
        assert_eq!([cuts("a", "d"), cuts("b", "c"), cuts("a", "a"), cuts("d", "d")], [false; 4], "{end}");
        assert_eq!([cuts("a", "b"), cuts("c", "d"), cuts("$", ")"), cuts("(", "d")], [true; 4], "{end}");
        let last = text.find(" d").unwrap();
        assert!(parsed.cuts_repetition(Span::new(last - 1, last + 2)), "{end}");
    }
}

#[test]
fn the_limits_are_exact() {
    let brackets = |depth: usize| Code::new("(".repeat(depth) + &")".repeat(depth));
    assert!(brackets(256).is_ok() && brackets(257).is_err());
    for link in ["- ", "return ", "() ", "{} else ", "{} as ", "- > "] {
        let links = if link == "- > " || link == "{} as " { 48 } else { 96 };
        let is_accepted = |links: usize| Code::new("-".repeat(4000) + &link.repeat(links)).is_ok();
        assert!(is_accepted(links - 1) && !is_accepted(links + 1), "{link}");
    }
    assert_eq!(
        Code::new(format!("\n{}(\n{})", "-".repeat(3000), "-".repeat(1096))).unwrap_err(),
        "line 3: an expression is more than 4096 operators deep"
    );
}

#[test]
fn the_deepest_source_that_is_accepted_fits_the_stack() {
    let text = format!("const A: u8 = {}1;", "-".repeat(4000));
    assert!(with_deep_stack(|| parse(&code(&text), Edition::E2024).is_ok()).unwrap());
}

#[test]
fn attributes_end_where_their_item_starts() {
    let code = code("#![cfg(a)] //! b\n/// c\n#[cfg(d)] #[path = \"e.rs\"] #[doc = \"path\"] mod f;");
    let inner = Attributes::inner(&code, 0);
    let outer = Attributes::outer(&code, inner.end);
    let cfgs =
        [&inner, &outer].map(|attributes| attributes.cfgs.iter().map(|&cfg| &code.text()[cfg]).collect::<String>());
    assert_eq!(
        (code.word(inner.end), code.word(outer.end), cfgs),
        ("/// c", "mod", ["#![cfg(a)]", "#[cfg(d)]"].map(String::from))
    );
    assert!(outer.fixed_path && outer.paths == ["e.rs"] && !outer.skip && !outer.is_test);
}

#[test]
fn spans_that_only_touch_do_not_overlap() {
    let [a, b, both] = [Span::new(1, 3), Span::new(3, 5), Span::new(1, 5)];
    assert!(
        !a.overlaps(b)
            && !b.overlaps(a)
            && a.overlaps(both)
            && both.contains(a)
            && both.contains(b)
            && !a.contains(both)
    );
}

#[test]
fn depth_adds_up_across_brackets_and_starts_anew_with_each_item() {
    let is_accepted =
        |before: &str, signs: usize, after: &str| Code::new(format!("{before}{}{after}", "-".repeat(signs))).is_ok();
    for (before, after, room) in [
        ("", "", 4096),
        ("a<b;", "", 4096),
        ("a<b =>", "", 4096),
        ("a<b {} c", "", 4096),
        ("-,", "", 4096),
        ("a<b>", "", 4096),
        ("a<b {} #[c]", "", 4096),
        ("a<b {} /// c\n", "", 4096),
        ("a << b,", "", 4096),
        ("a | b,", "", 4096),
        ("move |,", "", 4095),
        ("a<b, (", ")", 4094),
        ("((", "))", 4094),
        ("a<b ->", "", 4093),
        ("|| |,", "", 4095),
    ] {
        assert_eq!([room, room + 1].map(|signs| is_accepted(before, signs, after)), [true, false], "{before}");
    }
}

#[test]
fn text_that_is_not_rust_is_refused_with_its_line() {
    assert_eq!(Code::new("\n)".to_owned()).unwrap_err(), "line 2: unbalanced brackets or a malformed token");
}

#[test]
fn a_taken_name_gets_the_first_free_number() {
    let name = |taken: &[&str]| free_name("a", "_", |name| !taken.contains(&name.as_str()));
    assert_eq!([name(&[]), name(&["a"]), name(&["a", "a_2"])], ["a", "a_2", "a_3"]);
}

#[test]
fn tokens_are_found_by_their_neighbours() {
    let code = code("#! [a] macro_rules! m { c\"x\ny\" } b::c: d");
    assert_eq!([7, 8].map(|at| code.opens_macro(at)), [false, true]);
    assert_eq!([14, 16].map(|at| code.qualifier(at)), [Some("b"), None]);
    assert_eq!((code.next_of(11, &[";"]), code.one_line(code.span(9), []).as_str()), (16, "c\"x\\ny\""));
    assert_eq!((words("a, b_1").collect::<Vec<_>>(), Lines::new("a\nb").line(2)), (vec!["a", "b_1"], 2));
}
