//! Tests that go from text to operations.

use super::*;

/// A line for each operation, for each function that cannot be an operation, and for each plain function.
fn listing(text: &str) -> Vec<String> {
    let api = Api::of(&Sources::of_text(text), 0);
    let operation = |operation: &Operation| {
        let parameter =
            |Parameter { name, ty, .. }: &Parameter| ty.as_ref().map_or(name.clone(), |ty| format!("{name}: {ty}"));
        let parameters: Vec<String> = operation.parameters.iter().map(parameter).collect();
        let name: Vec<&str> =
            operation.owner.iter().chain(&operation.from_trait).chain([&operation.name]).map(String::as_str).collect();
        let flags = [
            (operation.docs.contains("panic"), "; documents a panic"),
            (operation.is_deprecated, "; deprecated"),
            (operation.function.is_none(), "; no body"),
        ];
        let flags: String = flags.into_iter().filter_map(|(is_set, words)| is_set.then_some(words)).collect();
        format!(
            "{:?} {}{}({}) = {}; {:?}{flags}",
            operation.access,
            operation.place.cfgs,
            name.join("/"),
            parameters.join(", "),
            operation.call,
            operation.form
        )
    };
    let function = |function: &Function| match function.obstacle {
        Some(obstacle) => Some(format!("{}: {obstacle}", function.name)),
        None => function.is_plain.then(|| format!("{} is plain, in {:?}", function.name, function.surroundings)),
    };
    let main = api.main.iter().map(|&(_, span)| format!("starts at `{}`", &text[span]));
    let lines = api.operations.iter().map(operation).chain(api.functions.iter().filter_map(function)).chain(main);
    lines
        .chain((!api.has_std).then(|| "no std".to_owned()))
        .map(|line| line.replace(" :: ", "::").replace("crate::__fitcheck_caller::", ""))
        .collect()
}

#[test]
fn functions_types_and_traits_become_operations() {
    crate::cases::check("operations.txt", listing);
}

#[test]
fn an_edit_belongs_to_the_function_in_which_it_ends() {
    let text = "fn a() { x } struct S; fn b() { y }";
    let api = Api::of(&Sources::of_text(text), 0);
    let at = |word: char| api.function_at(FileId(0), Span::empty(text.find(word).unwrap()));
    assert_eq!([at('x'), at('S'), at('y'), api.function_at(FileId(1), Span::empty(9))], [Some(0), None, Some(1), None]);
}

#[test]
fn each_type_can_be_made_at_the_end_of_its_module() {
    let text = "mod m { #[cfg(unix)] struct S<T: Ord>(T) where T: Copy; }";
    let [maker] = &Api::of(&Sources::of_text(text), 0).makers[..] else { panic!() };
    assert_eq!(maker.span, Span::empty(text.len() - 1));
    assert_eq!(
        maker.text,
        "#[cfg(unix)] impl< T : Ord > crate::__fitcheck_caller::Make for S< T > where Self: 'static, T : Copy {}"
    );
}

#[test]
fn the_graph_knows_every_kind_of_item() {
    let graph = |text: &str| Api::of(&Sources::of_text(text), 0).graph;
    let all = graph(
        "const A: T = z; static mut B: T = A; type C = B; enum D { V(C) } struct E(D); use E as F;
         const fn g(x: &'static str, y: *const Q) { F; 1 as u8 as char; } fn h() {}",
    );
    let distances = all.leading_to(["z"]);
    assert_eq!(
        ["A", "B", "C", "D", "E", "F", "g", "h"].map(|name| distances.get(name).copied().unwrap_or(0)),
        [1, 2, 3, 4, 5, 6, 7, 0]
    );
    assert_eq!(
        ["F", "g", "u8", "char", "str", "Q", "fn", "z"].map(|name| all.is_item(name)),
        [true, true, false, false, false, false, false, false]
    );
    assert!(all.has_statics() && !graph("const A: &'static str = z;").has_statics());
}

#[test]
fn each_option_of_a_formatter_makes_more_ways_to_show_a_value() {
    let count = |call: &str| {
        let text = format!("enum S {{}} impl Display for S {{ fn fmt(&self, f: F) {{ f.{call}() }} }}");
        Api::of(&Sources::of_text(&text), 0).operations.len()
    };
    assert_eq!(["precision", "alternate", "pad", "align", "fill", "write_str"].map(count), [7, 7, 7, 7, 7, 1]);
}

#[test]
fn in_a_binary_what_is_pub_is_public() {
    let mut sources = Sources::of_text("mod m { pub fn a() {} pub(crate) fn b() {} }");
    sources.crates[0].is_binary = true;
    let api = Api::of(&sources, 0);
    assert!(api.operations.iter().map(|operation| operation.access).eq([Access::Public, Access::Crate]));
    let path = ["m", "a"].map(String::from).into();
    assert_eq!(api.names.path_to(&path, Space::Values, Viewpoint::Outside("it")).unwrap(), "it::m::a");
}

#[test]
fn imports_in_a_circle_mean_nothing() {
    let names = Api::of(&Sources::of_text("mod a { pub use crate::b::X; } mod b { pub use crate::a::X; }"), 0).names;
    assert_eq!(names.resolve(&["a".to_owned()], &["X".to_owned()], Space::Types), None);
}

#[test]
fn tests_show_generic_arguments_and_constructors_that_take_constants() {
    let text = "pub trait Store {} pub struct Stack<S: Store>(S); impl<S: Store> Stack<S> { pub fn of(a: &Plan) -> Self { a } }
        #[test] fn t() { Stack::<[u8; 2]>::of(&PLAN); Stack::<[u8; 2]>::of(&local); }";
    let operations = Api::of(&Sources::of_text(text), 0).operations;
    let calls: Vec<String> = operations.iter().map(|operation| operation.call.replace(' ', "")).collect();
    assert_eq!(calls, ["<Stack<[u8;2]>>::of(a0)", "crate::Stack::<[u8;2]>::of(&crate::PLAN)"]);
}

#[test]
fn a_type_is_unordered_if_it_holds_a_hash_map_at_any_depth() {
    let text = "type Map = FxHashMap<u8, u8>; struct A(Map); enum B { C { a: Vec<A> } } struct D(BTreeMap<u8, u8>);";
    assert_eq!(Api::of(&Sources::of_text(text), 0).unordered_types, ["Map", "A", "B"].map(String::from).into());
}
