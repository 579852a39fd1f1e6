//! What a getter shows after a mutator, or after a constructor.

use fitcheck_source::api::Form;

use super::Offer;
use crate::search::suggest::functions::{Failure, Function, Sort};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let is_method = |f: &&Function| f.inputs.first().is_some_and(|it| it.value.sort == Sort::Own);
    let getters = || offer.functions.iter().filter(is_method).filter(|g| !g.returns_nothing);
    let mut laws = Vec::new();
    for mutator in offer.functions.iter().filter(is_method).filter(|f| f.changes_first) {
        let own = getters().filter(|g| g.inputs[0].value == mutator.inputs[0].value && g.entry != mutator.entry);
        laws.extend(own.flat_map(|getter| after(mutator, getter)));
    }
    let is_constructor = |f: &&Function| f.output.sort == Sort::Own && !matches!(f.operation.form, Form::Build { .. });
    for f in offer.pure().filter(is_constructor) {
        for g in
            getters().filter(|g| g.inputs.len() == 1 && g.inputs[0].value == f.output && g.is_total() && g.is_pure())
        {
            for input in f.inputs.iter().filter(|input| input.value == g.output) {
                let (name, claim) = (&input.name, format!("keeps its `{}` for {}", input.name, g.title()));
                let body = format!("{}\nassert_eq!({}, {name});", f.bind("made", &[]), g.on(&["made"]));
                laws.push(
                    Law::of(Rank::Guess, f, &format!("keeps_{name}_for_{}", g.verb()), &claim).with(g).checks(body),
                );
            }
        }
    }
    laws
}

fn after(mutator: &Function, getter: &Function) -> Vec<Law> {
    let (this, given) = (mutator.first(), &mutator.inputs[1..]);
    let read = match (&getter.inputs[1..], given) {
        ([], _) => getter.call(&[this], 0),
        ([key], [first, ..]) if key.value == first.value => getter.call(&[this, &first.name], 0),
        _ => return Vec::new(),
    };
    let change = match mutator.failure {
        Failure::Result => format!("let Ok(_) = {} else {{ return }};", mutator.call(&[], 0)),
        _ if mutator.returns_nothing => format!("{};", mutator.call(&[], 0)),
        _ => format!("let _ = {};", mutator.call(&[], 0)),
    };
    let wrapped = |value: &str| if getter.is_total() { value.to_owned() } else { format!("Some({value})") };
    let read = if getter.failure == Failure::Result { format!("{read}.ok()") } else { read };
    let same = given.iter().filter(|it| it.value == getter.output);
    let mut expected: Vec<(Rank, String, String)> =
        same.map(|it| (Rank::Telling, it.name.clone(), wrapped(&it.name))).collect();
    let guess = |name: &str, value: String| (Rank::Guess, name.to_owned(), value);
    match getter.output.sort {
        _ if !getter.is_total() => expected.push(guess("none", "None".to_owned())),
        Sort::Bool => expected.extend(["true", "false"].map(|it| guess(it, it.to_owned()))),
        Sort::Integer | Sort::Float if getter.is_pure() => {
            let (zero, one) = (getter.output.number(0), getter.output.number(1));
            expected.extend([guess("zero", zero), guess("one_more", format!("before + {one}"))]);
            expected.extend(given.iter().filter(|it| it.value.sort == getter.output.sort).flat_map(|it| {
                let amount = if it.value == getter.output {
                    it.name.clone()
                } else {
                    format!("{}::from({})", getter.output.name, it.name)
                };
                [("more", '+'), ("less", '-')]
                    .map(|(word, sign)| guess(&format!("{word}_by_{}", it.name), format!("before {sign} {amount}")))
            }));
            expected.push(guess(
                "one_less",
                if getter.output.sort == Sort::Float { "before - 1.0" } else { "before.saturating_sub(1)" }.to_owned(),
            ));
        }
        _ => {}
    }
    expected.extend(getter.is_pure().then(|| guess("unchanged", "before".to_owned())));
    let law = |(rank, name, value): (Rank, String, String)| {
        let before = if value.starts_with("before") { format!("let before = {read};\n") } else { String::new() };
        let check = match value.as_str() {
            "true" => format!("assert!({read});"),
            "false" => format!("assert!(!{read});"),
            _ => format!("assert_eq!({read}, {value});"),
        };
        let claim = format!(
            "leaves {} {}",
            getter.title(),
            if value == "before" { "as it was".to_owned() } else { format!("at `{value}`") }
        );
        let law = Law::of(rank, mutator, &format!("leaves_{}_{name}", getter.verb()), &claim).with(getter);
        Law { changes_first: true, ..law.checks(format!("{before}{change}\n{check}")) }
    };
    expected.into_iter().map(law).collect()
}
