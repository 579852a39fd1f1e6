use fitcheck::{Arbitrary, generate};

#[derive(Arbitrary)]
struct WrongGenerator(#[from(generate::string(..))] u8);

fn main() {}
