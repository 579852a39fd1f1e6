//! The format of a child's answers. An answer starts with a marker, which sets it apart from whatever else the
//! child prints.

use std::io::{self, Write};

use crate::run::token;

const MARK: &str = "\u{1}fitcheck ";

/// Prints an answer. Each field is written as the numbers of its bytes, so a field can hold any text.
pub fn answer(fields: &[&str]) {
    let fields: Vec<String> =
        fields.iter().map(|field| token::encode(&field.bytes().map(i128::from).collect::<Vec<_>>())).collect();
    let _ = io::stdout().write_all(format!("{MARK}{}\n", fields.join(" ")).as_bytes());
}

/// Splits a line of the child's output into what the case printed, and the fields of the answer if the line has
/// one.
pub fn split(line: &str) -> (&str, Option<Vec<String>>) {
    let Some((printed, answer)) = line.split_once(MARK) else { return (line, None) };
    let bytes = |field| token::decode(field).unwrap_or_default().into_iter().map(|byte| byte as u8).collect::<Vec<_>>();
    let fields = answer.split_whitespace().map(|field| String::from_utf8_lossy(&bytes(field)).into_owned());
    (printed, Some(fields.collect()))
}
