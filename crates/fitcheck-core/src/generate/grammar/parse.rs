//! Reads the text of a grammar.

use std::iter::Peekable;
use std::str::Chars;

use super::{Part, Rule};

enum Token {
    Name(String),
    /// A text or a class.
    Terminal(Part),
    Sign(char),
}

pub fn rules(text: &str) -> Result<Vec<Rule>, String> {
    let (mut names, mut bodies) = (Vec::<String>::new(), Vec::<Vec<Token>>::new());
    let mut tokens = tokens(text)?.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            Token::Name(name) if tokens.next_if(|next| matches!(next, Token::Sign('='))).is_some() => {
                if names.contains(&name) {
                    return Err(format!("there are two rules named `{name}`; join them with `|`"));
                }
                names.push(name);
                bodies.push(Vec::new());
            }
            token => bodies.last_mut().ok_or("a grammar starts with `name =`")?.push(token),
        }
    }
    if names.is_empty() {
        return Err("there is no rule".to_owned());
    }
    let rule = |(index, body): (usize, Vec<Token>)| {
        let mut parser = Parser { tokens: body.into_iter().peekable(), names: &names, index };
        let body =
            parser.either().and_then(|body| parser.tokens.next().map_or(Ok(body), |_| Err("a `)` has no `(`".into())));
        let name = names[index].clone();
        Ok(Rule { body: body.map_err(|error| format!("in the rule `{name}`, {error}"))?, name })
    };
    bodies.into_iter().enumerate().map(rule).collect()
}

fn tokens(text: &str) -> Result<Vec<Token>, String> {
    let is_in_name = |letter: &char| letter.is_alphanumeric() || matches!(letter, '_' | '-');
    let (mut rest, mut tokens) = (text.trim_start_matches('\u{feff}').chars().peekable(), Vec::new());
    while let Some(first) = rest.next() {
        match first {
            '#' => while rest.next_if(|&letter| letter != '\n').is_some() {},
            '=' | '|' | '(' | ')' | '?' | '*' | '+' => tokens.push(Token::Sign(first)),
            '"' | '\'' => {
                let letters = up_to(first, &mut rest)?.into_iter().map(|(letter, _)| letter);
                tokens.push(Token::Terminal(Part::Text(letters.collect())));
            }
            '[' => tokens.push(Token::Terminal(class(&up_to(']', &mut rest)?)?)),
            _ if is_in_name(&first) => {
                let others = std::iter::from_fn(|| rest.next_if(is_in_name));
                tokens.push(Token::Name(std::iter::once(first).chain(others).collect()));
            }
            _ if first.is_whitespace() => {}
            _ => return Err(format!("`{first}` means nothing here; put it in quotes")),
        }
    }
    Ok(tokens)
}

/// Reads up to and with the closing char. Returns each char before it, and whether that char was escaped.
fn up_to(closing: char, rest: &mut Peekable<Chars>) -> Result<Vec<(char, bool)>, String> {
    let mut letters = Vec::new();
    loop {
        letters.push(match rest.next().ok_or_else(|| format!("a closing `{closing}` is missing"))? {
            '\\' => match rest.next() {
                Some('n') => ('\n', true),
                Some('r') => ('\r', true),
                Some('t') => ('\t', true),
                Some('0') => ('\0', true),
                Some(sign) if sign.is_ascii_punctuation() => (sign, true),
                _ => return Err("a backslash must stand before a sign, or before `n`, `r`, `t` or `0`".to_owned()),
            },
            letter if letter == closing => return Ok(letters),
            letter => (letter, false),
        });
    }
}

fn class(mut letters: &[(char, bool)]) -> Result<Part, String> {
    if matches!(letters, [] | [('^', false), ..]) {
        return Err("a class must list its chars, and cannot start with `^`".to_owned());
    }
    let mut ranges = Vec::new();
    loop {
        let (range, length) = match *letters {
            [] => return Ok(Part::Class(ranges)),
            [(min, _), ('-', false), (max, _), ..] if min > max => {
                return Err(format!("the range `{min}-{max}` is empty"));
            }
            [(min, _), ('-', false), (max, _), ..] => ((min, max), 3),
            [(only, _), ..] => ((only, only), 1),
        };
        ranges.push(range);
        letters = &letters[length..];
    }
}

/// Reads the right side of the rule that has this index.
struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<Token>>,
    names: &'a [String],
    index: usize,
}

impl Parser<'_> {
    fn takes(&mut self, sign: char) -> bool {
        self.tokens.next_if(|token| matches!(token, Token::Sign(next) if *next == sign)).is_some()
    }

    fn either(&mut self) -> Result<Part, String> {
        let mut options = vec![self.row()?];
        while self.takes('|') {
            options.push(self.row()?);
        }
        Ok(if options.len() == 1 { options.remove(0) } else { Part::Either { options, shallow: 0 } })
    }

    fn row(&mut self) -> Result<Part, String> {
        let mut parts = Vec::new();
        while let Some(token) = self.tokens.next_if(|token| !matches!(token, Token::Sign('|' | ')'))) {
            let mut repeated = |lengths| parts.pop().map(|part| Part::Repeated(Box::new(part), lengths));
            let part = match token {
                Token::Terminal(part) => Some(part),
                Token::Name(name) => {
                    let index =
                        self.names.iter().position(|known| *known == name).ok_or(format!("`{name}` is no rule"))?;
                    Some(Part::Rule { index, recurses: index <= self.index })
                }
                Token::Sign('(') => Some(Some(self.either()?).filter(|_| self.takes(')')).ok_or("a `(` has no `)`")?),
                Token::Sign('?') => repeated((..=1).into()),
                Token::Sign('*') => repeated((..).into()),
                Token::Sign('+') => repeated((1..).into()),
                Token::Sign(_) => None,
            };
            parts.push(part.ok_or("a sign stands where a name, a text or a class should")?);
        }
        Ok(Part::Row(parts))
    }
}
