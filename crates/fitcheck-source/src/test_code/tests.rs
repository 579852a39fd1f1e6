use super::*;
use crate::syntax::{Splice, apply};

const TEST: &str = "/// Docs.
#[test]
fn pops() -> Result<(), E> {
    let unused = name(\"a\");
    let mut stack = Stack::of([1; 2]); // Two.
    stack.push(3);
    assert!(parse(\"b\").is_err());
    assert_eq!(Some(4), stack.pop());
    assert!(stack.is_full());
    Ok(())
}";

fn with_test<T>(text: &str, check: impl FnOnce(&TestFunction) -> T) -> T {
    let code = Code::new(text.to_owned()).unwrap();
    check(&TestFunction::read(&code, code.whole()).unwrap())
}

#[test]
fn points_are_variables_dropped_results_and_assertions_and_literals_are_only_inputs() {
    with_test(TEST, |test| {
        let values: Vec<String> = test.points.iter().map(|point| test.value_at(point, &[])).collect();
        let expected =
            "unused, stack, stack.push(3), stack, parse(\"b\"), stack.pop(), stack, stack.is_full(), unused, stack";
        assert_eq!(values.join(", "), expected);
        assert_eq!(test.literals.iter().map(|&span| test.text(span)).collect::<Vec<_>>(), ["\"a\"", "1", "3", "\"b\""]);
    });
}

#[test]
fn an_observing_copy_is_rust_and_its_parts_can_be_found() {
    with_test(TEST, |test| {
        let views = (0..test.points.len()).map(|point| vec![(point, OBSERVED_VALUE.to_owned())]).collect();
        let literals = test.literals.iter().copied().enumerate().collect();
        let copy = test.observing_copy(&Observing { views, literals });
        assert!(syn::parse_str::<syn::ItemFn>(&copy).is_ok() && !copy.contains("assert"), "{copy}");
        let labels = labels_in(&labelled(Label::Test(7), &copy));
        assert_eq!(labels.len(), test.points.len() + test.literals.len() + 1);
        assert_eq!([labels[0].0, labels[labels.len() - 1].0], [Label::Literal(0), Label::Test(7)]);
    });
}

#[test]
fn an_assertion_gets_a_line_of_its_own_with_the_files_line_endings() {
    let text = TEST.replace('\n', "\r\n");
    let edit = with_test(&text, |test| test.edit_at(&test.points[1], "new!();"));
    assert!(apply(&text, Span::new(0, text.len()), [&edit]).contains("// Two.\r\n    new!();\r\n    stack.push"));
}

#[test]
fn a_varied_copy_keeps_only_the_statements_that_matter() {
    let copy = with_test(TEST, |test| {
        let literals = [Splice::replace(test.literals[2], "9")];
        test.varied_copy("again", &literals, (&test.points[7], "new!();"), |_| Some("updated!();".to_owned()))
    });
    let body = "let mut stack = Stack::of([1; 2]);\n    stack.push(9);\n    updated!();\n    new!();\n    Ok(())";
    assert_eq!(copy.unwrap(), format!("#[test]\nfn again() -> Result<(), E> {{\n    {body}\n}}"));
}

#[test]
fn only_modules_under_cfg_test_hold_tests() {
    let code =
        Code::new("#![a] mod b {} fn c() {} #[cfg(test)] mod d; #[cfg(all(test, e))] pub mod f { g }".into()).unwrap();
    let found = test_modules(&code).into_iter().map(|it| (it.name, it.inside.map(|span| &code.text()[span])));
    assert_eq!(found.collect::<Vec<_>>(), [("d", None), ("f", Some(" g "))]);
}
