//! Sameness for laws and models: `==`, except that NaN is the same as NaN.

use std::fmt::Debug;
use std::str::Chars;

/// Equal, or else each unequal to itself and both printed the same.
#[expect(clippy::eq_op, reason = "that is how a NaN shows, however deep it lies")]
pub fn alike<T: PartialEq + Debug>(a: &T, b: &T) -> bool {
    a == b || a != a && b != b && printed(a) == printed(b)
}

fn printed(value: &dyn Debug) -> String {
    let text = format!("{value:?}");
    let (mut rest, mut all) = (text.chars(), String::new());
    while !rest.as_str().is_empty() {
        all += &group(&mut rest, false);
    }
    all
}

/// Reads to the end of a bracket. Entries in braces are sorted, since equal hash maps print in different orders.
fn group(rest: &mut Chars, is_in_braces: bool) -> String {
    let (mut entries, mut entry, mut end) = (Vec::new(), String::new(), String::new());
    while let Some(letter) = rest.next() {
        match letter {
            '}' | ']' | ')' => {
                end.push(letter);
                break;
            }
            '{' | '[' | '(' => entry += &format!("{letter}{}", group(rest, letter == '{')),
            '"' | '\'' => copy_quoted(letter, rest, &mut entry),
            ',' => entries.push(std::mem::take(&mut entry).trim().to_owned()),
            _ => entry.push(letter),
        }
    }
    entries.push(entry.trim().to_owned());
    if is_in_braces {
        entries.sort();
    }
    entries.join(",") + &end
}

fn copy_quoted(quote: char, rest: &mut Chars, entry: &mut String) {
    entry.push(quote);
    while let Some(letter) = rest.next() {
        entry.push(letter);
        if letter == '\\' {
            entry.extend(rest.next());
        } else if letter == quote {
            break;
        }
    }
}
