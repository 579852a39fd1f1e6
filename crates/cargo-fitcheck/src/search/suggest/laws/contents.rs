//! What a function keeps of a list or a text, and the order in which it leaves it.

use super::Offer;
use crate::search::suggest::functions::{Function, Sort};
use crate::search::suggest::law::{Law, Rank};

pub fn laws(offer: &Offer) -> Vec<Law> {
    let sequences = offer.pure().filter(|f| f.output.is_sequence());
    sequences.flat_map(|f| [order(f), kept(f)].concat()).collect()
}

fn order(f: &Function) -> Vec<Law> {
    let law = |rank, name, claim, test: &str| {
        let body = format!("{}\nassert!(result.{test}, \"{{:?}}\", result);", f.bind("result", &[]));
        Law {
            partner: Some(format!("{}_keeps_the_same_elements", f.name)),
            ..Law::of(rank, f, name, claim).checks(body)
        }
    };
    let laws = [
        law(Rank::Defining, "is_ordered", "gives an ordered list", "is_sorted()"),
        law(Rank::Telling, "is_descending", "gives a descending list", "is_sorted_by(|a, b| a >= b)"),
        law(
            Rank::Guess,
            "has_no_repeats",
            "never repeats an element at once",
            "windows(2).all(|pair| pair[0] != pair[1])",
        ),
    ];
    laws.into_iter().filter(|_| f.output.sort == Sort::List).collect()
}

fn kept(f: &Function) -> Vec<Law> {
    let (input, value, result) = (f.first(), &f.inputs[0].value, f.bind("result", &[]));
    let preserves = |measure: &str| match f.is_repeatable() {
        true => {
            format!("laws::preserves({input}, {}, |{input}| {});", f.closure(&[input]), measure.replace('#', input))
        }
        false => format!("{result}\nassert_eq!({}, {});", measure.replace('#', "result"), measure.replace('#', input)),
    };
    let mut laws = Vec::new();
    if value.is_sequence() {
        let (before, after) = (value.length_of(input), f.output.length_of("result"));
        let compared = |sign| format!("{result}\nassert!({after} {sign} {before});");
        let same = if f.output == *value {
            preserves(&value.length_of("it").replacen("it", "#", 1))
        } else {
            format!("{result}\nassert_eq!({after}, {before});")
        };
        laws.push(
            Law::of(Rank::Guess, f, "keeps_the_length", "keeps the length")
                .checks(same)
                .unless(f, "keeps_the_same_elements"),
        );
        for (name, claim, sign) in [
            ("never_grows", "gives nothing longer than its input", "<="),
            ("never_shrinks", "gives nothing shorter than its input", ">="),
        ] {
            laws.push(Law::of(Rank::Guess, f, name, claim).checks(compared(sign)).unless(f, "keeps_the_length"));
        }
    }
    if f.output == *value && value.sort == Sort::List {
        let law = Law::of(Rank::Defining, f, "keeps_the_same_elements", "keeps the same elements");
        let law = law.checks(preserves("{ let mut all = #.to_vec(); all.sort(); all }"));
        laws.push(Law { partner: Some(format!("{}_is_ordered", f.name)), ..law });
        let body = format!("{result}\nassert!(result.iter().all(|item| {input}.contains(item)));");
        laws.push(
            Law::of(Rank::Guess, f, "adds_nothing", "adds no element")
                .checks(body)
                .unless(f, "keeps_the_same_elements"),
        );
        let body = format!("{result}\nassert!({input}.iter().all(|item| result.contains(item)));");
        laws.push(
            Law::of(Rank::Guess, f, "loses_nothing", "loses no element")
                .checks(body)
                .unless(f, "keeps_the_same_elements"),
        );
    } else if f.output == *value {
        let letters = "#.to_lowercase().matches(char::is_alphanumeric).collect::<String>()";
        laws.push(
            Law::of(Rank::Guess, f, "keeps_the_letters", "keeps the letters and digits, but for their case")
                .checks(preserves(letters)),
        );
    }
    laws
}
