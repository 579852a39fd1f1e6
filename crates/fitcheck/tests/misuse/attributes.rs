use fitcheck::{Arbitrary, property};

#[property(case = 10)]
fn unknown_setting(_: u8) {}

#[property(cases = 0)]
fn no_cases(_: u8) {}

#[property(cases = 5, exhaustive = 3)]
fn both_ways(_: u8) {}

#[property(100)]
fn nameless_setting(_: u8) {}

#[property]
fn no_arguments() {}

#[property]
fn generic<T>(_: T) {}

#[property]
#[example(1)]
fn short_example(_: u8, _: u8) {}

#[property]
struct NotAFunction;

#[derive(Arbitrary)]
enum Empty {}

#[derive(Arbitrary)]
enum BadWeight {
    #[weight("heavy")]
    Only,
}

#[derive(Arbitrary)]
struct WeightOnField(#[weight(2)] u8);

fn main() {}
