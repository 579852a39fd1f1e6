//! Bytes as hexadecimal text, and back.

pub fn encode(bytes: &[u8]) -> String {
    bytes.iter().flat_map(|byte| [byte / 16, byte % 16]).map(digit).collect()
}

/// `None` unless the text is pairs of lower-case digits.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    let pairs = text.as_bytes().chunks(2);
    pairs.map(|pair| Some(value(pair[0])? * 16 + value(*pair.get(1)?)?)).collect()
}

fn digit(value: u8) -> char {
    char::from(if value < 10 { b'0' + value } else { b'a' + value - 10 })
}

fn value(digit: u8) -> Option<u8> {
    match digit {
        b'0'..=b'9' => Some(digit - b'0'),
        b'a'..=b'f' => Some(digit - b'a' + 10),
        _ => None,
    }
}
