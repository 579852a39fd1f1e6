//! A small lexer that picks the literals out of Rust source. A full parser would add to every user's build time.

/// A longer string is assumed to be a message, not data, and is ignored.
const LONGEST_TEXT: usize = 64;
/// A longer array of bytes is assumed to be a table, and not a magic number.
const LONGEST_ARRAY: usize = 16;
/// A literal counts as compared if it is the first argument of a function whose name ends in one of these.
const SEARCHES: [&str; 9] =
    ["contains", "starts_with", "ends_with", "strip_prefix", "strip_suffix", "find", "split", "split_once", "case"];

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Integer(i128),
    Float(f64),
    Char(char),
    Text(Vec<u8>),
    /// The bytes of an array, or those of a number in one of the two orders.
    Bytes(Vec<u8>),
}

/// Where a literal stands in the code. This suggests how likely the code's behaviour is to depend on the literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// The literal is in a comparison, a pattern or a constant.
    Compared,
    /// The literal is anywhere else.
    Plain,
    /// The literal is one of several between commas, as in a table of data.
    Listed,
}

pub fn literals(source: &[u8]) -> Vec<(Literal, Context)> {
    let mut found = Vec::new();
    let mut at = 0;
    let length = source.len();
    while at < length {
        let start = at;
        let mut literal = None;
        match source[at] {
            b'/' if source[at..].starts_with(b"//") => at = after(source, at, b"\n"),
            b'/' if source[at..].starts_with(b"/*") => at = after(source, at + 2, b"*/"),
            b'0'..=b'9' => (literal, at) = product(source, at),
            b'"' | b'\'' | b'b' | b'r' => {
                (literal, at) = quoted(source, at).unwrap_or_else(|| (None, word_end(source, at + 1)))
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => at = word_end(source, at),
            b'[' => {
                if let Some((bytes, end)) = byte_array(source, at) {
                    let before = without_borrow(source[..start].trim_ascii_end());
                    found.push((Literal::Bytes(bytes), context(before, source[end..].trim_ascii_start())));
                }
                at += 1;
            }
            _ => at += 1,
        }
        if let Some(literal) = literal {
            let (before, rest) = (source[..start].trim_ascii_end(), source[at..].trim_ascii_start());
            let is_subtracted =
                matches!(source[..start], [.., b')' | b']' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z', b'-']);
            let is_negated = source[..start].ends_with(b"-") && !is_subtracted;
            let before = if is_negated { source[..start - 1].trim_ascii_end() } else { before };
            let literal = match literal {
                Literal::Integer(number) if is_negated => Literal::Integer(-number),
                Literal::Float(number) if is_negated => Literal::Float(-number),
                other => other,
            };
            let context =
                context(if matches!(literal, Literal::Text(_)) { without_borrow(before) } else { before }, rest);
            let spellings =
                if let Literal::Integer(number) = literal { as_bytes(number, &source[start..at]) } else { None };
            found.push((literal, context));
            // A magic number is nearly always written in hex.
            let context = if source[start..].starts_with(b"0x") { context } else { Context::Listed };
            found.extend(spellings.into_iter().flatten().map(|bytes| (Literal::Bytes(bytes), context)));
        }
    }
    found
}

fn without_borrow(before: &[u8]) -> &[u8] {
    if let [rest @ .., b'&' | b'*'] = before { rest.trim_ascii_end() } else { before }
}

/// Returns the bytes of a number in both orders, unless one byte holds it. Leading zeros in hex count.
fn as_bytes(number: i128, written: &[u8]) -> Option<[Vec<u8>; 2]> {
    let number = u64::try_from(number).ok()?;
    let digits = written.strip_prefix(b"0x").unwrap_or_default().iter().filter(|&&digit| digit != b'_');
    let bits =
        (64 - number.leading_zeros() as usize).max(4 * digits.take_while(|digit| digit.is_ascii_hexdigit()).count());
    let width = Some(bits.div_ceil(8).next_power_of_two()).filter(|width| (2..=8).contains(width))?;
    Some([number.to_be_bytes()[8 - width..].into(), number.to_le_bytes()[..width].into()])
}

/// Reads an array of a few bytes, such as `[0x7f, b'E']`. Returns them, and the position after the array.
fn byte_array(source: &[u8], open: usize) -> Option<(Vec<u8>, usize)> {
    let after_spaces = |at: usize| source.len() - source[at..].trim_ascii_start().len();
    let (mut bytes, mut at) = (Vec::new(), after_spaces(open + 1));
    while *source.get(at)? != b']' && bytes.len() < LONGEST_ARRAY {
        let (Some(Literal::Integer(byte)), end) = (match source[at..] {
            [b'0'..=b'9', ..] => number(source, at),
            [b'b', b'\'', ..] => quoted(source, at)?,
            _ => return None,
        }) else {
            return None;
        };
        bytes.push(u8::try_from(byte).ok()?);
        at = after_spaces(end);
        at = after_spaces(at + usize::from(source.get(at) == Some(&b',')));
    }
    (bytes.len() > 1 && source[at] == b']').then_some((bytes, at + 1))
}

/// Classifies a literal by the source before and after it.
fn context(before: &[u8], rest: &[u8]) -> Context {
    let is_sought =
        || before.strip_suffix(b"(").is_some_and(|call| SEARCHES.iter().any(|name| call.ends_with(name.as_bytes())));
    let is_constant = || {
        let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        line.windows(6).any(|word| word == b"const " || word == b"static")
    };
    match (before, rest) {
        ([.., b'=', b'>'], _) => Context::Plain,
        ([.., b'=' | b'!' | b'<' | b'>' | b'.', b'='] | [.., b'<' | b'>' | b'|' | b'%'] | [.., b'.', b'.'], _) => {
            Context::Compared
        }
        (_, [b'=' | b'<' | b'>' | b'|', ..] | [b'!', b'=', ..] | [b'.', b'.', ..] | [b')', b' ', b'=', b'>', ..]) => {
            Context::Compared
        }
        ([.., b'='], _) if is_constant() => Context::Compared,
        _ if is_sought() => Context::Compared,
        ([.., b',' | b'[' | b'('], [b',', ..]) | ([.., b','], [b']' | b')', ..]) => Context::Listed,
        _ => Context::Plain,
    }
}

/// Returns the position just after the next occurrence of `end`, or the end of the source.
fn after(source: &[u8], mut at: usize, end: &[u8]) -> usize {
    let (first, length) = (end[0], source.len());
    while at < length && (source[at] != first || !source[at..].starts_with(end)) {
        at += 1;
    }
    length.min(at + end.len())
}

fn word_end(source: &[u8], mut at: usize) -> usize {
    let length = source.len();
    while at < length && matches!(source[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') {
        at += 1;
    }
    at
}

/// Reads a number, and applies any `*` or `<<` by further numbers, because limits are often written as `4 * 1024`.
/// Returns the result and the position after it.
fn product(source: &[u8], at: usize) -> (Option<Literal>, usize) {
    let (mut literal, mut end) = number(source, at);
    while let Some(Literal::Integer(left)) = literal {
        let (is_shift, rest) = match source[end..].trim_ascii_start() {
            [b'*', rest @ ..] => (false, rest.trim_ascii_start()),
            [b'<', b'<', rest @ ..] => (true, rest.trim_ascii_start()),
            _ => break,
        };
        let (Some(Literal::Integer(right)), right_end) = number(source, source.len() - rest.len()) else { break };
        let factor =
            if is_shift { u32::try_from(right).ok().and_then(|bits| 2i128.checked_pow(bits)) } else { Some(right) };
        literal = factor.and_then(|factor| left.checked_mul(factor)).map(Literal::Integer);
        end = right_end;
    }
    (literal, end)
}

/// Reads an integer or a float. Returns it, if it is valid, and the position after it.
fn number(source: &[u8], at: usize) -> (Option<Literal>, usize) {
    let mut end = word_end(source, at);
    let radix = match source[at..end] {
        [b'0', b'x', ..] => 16,
        [b'0', b'o', ..] => 8,
        [b'0', b'b', ..] => 2,
        _ => 10,
    };
    while radix == 10
        && matches!(source[end - 1..], [_, b'.', b'0'..=b'9', ..] | [b'e' | b'E', b'-' | b'+', b'0'..=b'9', ..])
    {
        end = word_end(source, end + 1);
    }
    let text = String::from_utf8_lossy(&source[at..end]).replace('_', "");
    let digits = text.split(|c| c == 'i' || c == 'u' || c == 'f' && radix != 16).next().unwrap_or_default();
    let integer =
        i128::from_str_radix(if radix == 10 { digits } else { &digits[2..] }, radix).ok().map(Literal::Integer);
    (integer.or_else(|| digits.parse().ok().map(Literal::Float)), end)
}

/// Reads a string, char or byte literal. Returns it, if it is worth keeping, and the position after it.
///
/// The outer result is `None` if a name or a lifetime starts here instead.
fn quoted(source: &[u8], start: usize) -> Option<(Option<Literal>, usize)> {
    let is_byte = source[start] == b'b';
    let at = start + is_byte as usize;
    let text = |bytes: Vec<u8>| (1..=LONGEST_TEXT).contains(&bytes.len()).then_some(Literal::Text(bytes));
    match &source[at..] {
        [b'r', rest @ ..] if matches!(rest, [b'"' | b'#', ..]) => {
            let hashes = rest.iter().take_while(|&&byte| byte == b'#').count();
            let (open, close) = (at + hashes + 2, [b"\"", &rest[..hashes]].concat());
            let end = after(source, open, &close);
            if rest.get(hashes) != Some(&b'"') {
                return None;
            }
            Some((source.get(open..end - close.len()).and_then(|contents| text(contents.into())), end))
        }
        [b'"', ..] => {
            let (bytes, end) = unescape(source, at + 1, b'"', usize::MAX)?;
            Some((text(bytes), end))
        }
        [b'\'', ..] => {
            let (bytes, end) = unescape(source, at + 1, b'\'', 4)?;
            match (is_byte, &bytes[..]) {
                (true, &[byte]) => Some((Some(Literal::Integer(byte.into())), end)),
                _ => Some((Some(Literal::Char(std::str::from_utf8(&bytes).ok()?.parse().ok()?)), end)),
            }
        }
        _ => None,
    }
}

/// Reads up to the closing `quote`, resolving escapes. Returns the bytes and the position after the quote, or
/// `None` if there are over `most` bytes.
fn unescape(source: &[u8], mut at: usize, quote: u8, most: usize) -> Option<(Vec<u8>, usize)> {
    let hex = |digits: &[u8]| u32::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok();
    let mut bytes = Vec::new();
    while bytes.len() <= most {
        let (byte, length) = match source[at..] {
            [] | [b'\\'] => return None,
            [b'\\', b'x', high, low, ..] => (hex(&[high, low])? as u8, 4),
            [b'\\', b'u', b'{', ..] => {
                let end = after(source, at, b"}");
                bytes.extend(char::from_u32(hex(source.get(at + 3..end - 1)?)?)?.to_string().bytes());
                at = end;
                continue;
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'0', ..] => (0, 2),
            [b'\\', other, ..] => (other, 2),
            [other, ..] if other == quote => return Some((bytes, at + 1)),
            [other, ..] => (other, 1),
        };
        bytes.push(byte);
        at += length;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::Literal::*;
    use super::*;
    use crate::{Runner, generate};

    fn found(source: &str) -> Vec<Literal> {
        literals(source.as_bytes())
            .into_iter()
            .map(|(literal, _)| literal)
            .filter(|it| !matches!(it, Bytes(_)))
            .collect()
    }

    #[test]
    fn arrays_and_wide_numbers_are_also_read_as_bytes() {
        let found = literals(b"a == 0x0000_CAFEu32; b == &[0x7f, b'E',]; c == 258; d == 0xff; [1, 256]; [7]");
        let bytes =
            found.into_iter().filter_map(|(it, context)| if let Bytes(it) = it { Some((it, context)) } else { None });
        let (compared, others): (Vec<_>, Vec<_>) = bytes.partition(|(_, context)| *context == Context::Compared);
        let plain = |all: Vec<(Vec<u8>, Context)>| all.into_iter().map(|(bytes, _)| bytes).collect::<Vec<_>>();
        assert_eq!(plain(compared), [&[0, 0, 0xCA, 0xFE][..], &[0xFE, 0xCA, 0, 0], b"\x7fE"]);
        assert_eq!(plain(others), [[1, 2], [2, 1], [1, 0], [0, 1]]);
    }

    #[test]
    fn numbers_are_read_in_every_form() {
        let integers = [424_242, 255, 8, 5, -40, 1, 9, 4096, 1 << 20, 97].map(Integer);
        assert_eq!(found("424_242u32 0xff_u8 0o10 0b101 (-40) 1..9 x86 4 * 1024; 1 << 20; b'a'"), integers);
        assert_eq!(found("2.5f32 1e-3 -0.5 1E+2 0.9"), [2.5, 0.001, -0.5, 100.0, 0.9].map(Float));
        assert_eq!(found("1.0 1e+0 1e+9 1.:"), [Float(1.0), Float(1.0), Float(1e9), Integer(1)]);
        assert_eq!(found("7i8 0x1e-3 2 * x 1 << 200"), [7, 30, 3, 2].map(Integer));
    }

    #[test]
    fn a_minus_after_an_operand_subtracts_and_digits_in_a_name_are_no_number() {
        for byte in (b'!'..=b'~').filter(|byte| !b"\"'".contains(byte)) {
            let is_in_name = byte.is_ascii_alphanumeric() || byte == b'_';
            let sign = if is_in_name || b")]".contains(&byte) { 1 } else { -1 };
            assert_eq!(found(&format!("x{}-7", byte as char)).last(), Some(&Integer(sign * 7)), "{}", byte as char);
            assert_eq!(found(&format!("x{}7", byte as char)).is_empty(), is_in_name, "{}", byte as char);
            assert_eq!(found(&format!(" {}7", byte as char)).is_empty(), is_in_name && !byte.is_ascii_digit());
        }
    }

    #[test]
    fn text_is_unescaped_and_comments_and_lifetimes_are_passed_over() {
        let source = r##"f::<'a, 'b>('é', '\'', "a\n\u{e9}", b"\xff", r#"x"y"#, r#type) // 77 "c"
            /* 78 */"##;
        assert_eq!(found(source), [Char('é'), Char('\''), Text("a\né".into()), Text(vec![255]), Text("x\"y".into())]);
        let longest = "a".repeat(LONGEST_TEXT);
        let source = format!(r#""\r\t\0" "" "{longest}" "{longest}a" r"\n" '😀' /*/ 7 */"#);
        assert_eq!(found(&source), [Text("\r\t\0".into()), Text(longest.into()), Text("\\n".into()), Char('😀')]);
    }

    #[test]
    fn comparisons_patterns_and_constants_rank_first() {
        let source = "if a >= -7 || s.contains(\"x\") { (3, 4) } match a { 5 => 6 }\nconst A: u8 = 8;\nlet b = 9;";
        let contexts: Vec<Context> = literals(source.as_bytes()).into_iter().map(|(_, context)| context).collect();
        use Context::*;
        assert_eq!(contexts, [Compared, Compared, Listed, Listed, Compared, Plain, Compared, Plain]);
    }

    #[test]
    fn each_context_is_told_by_what_stands_on_either_side() {
        let searches = "contains starts_with ends_with strip_prefix strip_suffix find split split_once ignore_case";
        let compared = "== 7;!= 7;<= 7;>= 7;..=7;< 7;> 7;| 7;% 7;..7;7 =;7 <;7 >;7 |;7 !=;7..;(7) =>;static A = 7";
        let calls = searches.split(' ').map(|name| format!("x.{name}(7)")).collect::<Vec<_>>().join(";");
        let others = [
            ("=> 7 |;f(7);= 7;const A\n= 7;const A: [7;[7];7 !;7,", Context::Plain),
            (",7,;[7,;(7,;,7];,7)", Context::Listed),
        ];
        for (sources, expected) in
            [(compared, Context::Compared), (&calls, Context::Compared)].into_iter().chain(others)
        {
            for source in sources.split(';') {
                assert_eq!(literals(source.as_bytes()), [(Integer(7), expected)], "{source}");
            }
        }
    }

    #[test]
    fn a_negative_number_has_the_context_of_its_sign() {
        assert_eq!(literals(b"a ==-7"), [(Integer(-7), Context::Compared)]);
    }

    #[test]
    fn no_text_makes_it_panic_or_invent_literals() {
        let bytes = generate::vec(generate::choice(b"\"'\\/*#rbux{}019.e-<_ \n\xff".to_vec()), ..40);
        Runner::new().seed(1).cases(20_000).run(bytes, |source| literals(&source).len() <= source.len()).unwrap();
    }
}
