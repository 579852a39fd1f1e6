//! Limits on the size and the nesting of source files. They keep the recursive parser within its stack.

use super::{Code, Kind, Lines};

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_BRACKET_DEPTH: usize = 256;
/// The most operators, keywords and calls along one path through the syntax tree.
const MAX_EXPRESSION_DEPTH: usize = 4096;
/// The size of the parser's stack. Only the pages that are used cost memory.
const STACK_BYTES: usize = 512 << 20;

/// Runs `work` on a stack that is deep enough for any file within the limits.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// An upper bound on the depth of the syntax tree at a token. It is the sum of three parts.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// The depth at the innermost open bracket.
    enclosing: usize,
    /// The operators, keywords and calls since the last comma.
    chain: usize,
    /// The lists of generic arguments or of closure parameters that may be open. A comma does not end them.
    open: usize,
}

impl Depth {
    fn total(self) -> usize {
        self.enclosing + self.chain + self.open
    }

    /// Starts a new statement, item or arm inside the same brackets.
    fn restart(&mut self) {
        self.chain = 0;
        self.open = 0;
    }
}

/// Fails, with the line and the cause, if the code is nested too deeply to be parsed safely.
pub(super) fn check_nesting(code: &Code) -> Result<(), String> {
    let mut outer: Vec<Depth> = Vec::new();
    let mut depth = Depth::default();
    for (at, token) in code.tokens().iter().enumerate() {
        let (before, after) = (code.word_before(at, 1), code.word(at + 1));
        match (token.kind, code.word(at)) {
            (Kind::Open(_), _) => {
                depth.chain += usize::from(!matches!(before, "#" | "!"));
                outer.push(depth);
                depth = Depth { enclosing: depth.total(), ..Depth::default() };
            }
            (Kind::Close, bracket) => {
                depth = outer.pop().unwrap_or_default();
                let next_item = after == "#" || matches!(code.kind(at + 1), Some(Kind::Ident | Kind::DocComment));
                if bracket == "}" && next_item && !matches!(after, "else" | "as") {
                    depth.restart();
                }
            }
            (Kind::Punct, ";") => depth.restart(),
            (Kind::Punct, ">") if before == "=" => depth.restart(),
            (Kind::Punct, ",") => depth.chain = 0,
            (Kind::Punct, "<") if code.kind(at.wrapping_sub(1)) == Some(Kind::Ident) && after != "<" => depth.open += 1,
            (Kind::Punct, "|") if matches!(before, "|" | "move") && after != "|" => depth.open += 1,
            (Kind::Punct, ">") if before != "-" && depth.open > 0 => depth.open -= 1,
            (Kind::Punct, "#") => {}
            (Kind::Punct, _) => depth.chain += 1,
            (
                Kind::Ident,
                "as" | "if" | "match" | "while" | "for" | "return" | "break" | "yield" | "box" | "become",
            ) => {
                depth.chain += 1;
            }
            _ => {}
        }
        let excess = if outer.len() > MAX_BRACKET_DEPTH {
            format!("brackets are nested more than {MAX_BRACKET_DEPTH} deep")
        } else if depth.total() > MAX_EXPRESSION_DEPTH {
            format!("an expression is more than {MAX_EXPRESSION_DEPTH} operators deep")
        } else {
            continue;
        };
        return Err(format!("line {}: {excess}", Lines::new(code.text()).line(token.span.start)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_source_is_refused_with_the_cause() {
        let refusal = |text: String| Code::new(text).unwrap_err();
        assert!(refusal("(".repeat(300) + &")".repeat(300)).contains("nested more than 256"));
        for link in ["-", "a + ", "a.b()", "return ", "Vec<a, ", "|a, b| ", "if a {} else ", "&", "a = "] {
            assert!(refusal(link.repeat(4_200)).contains("operators deep"), "{link}");
        }
    }

    #[test]
    fn long_flat_source_is_accepted() {
        for item in ["fn a() -> b {} ", "a + 1, ", "let a = b < c; ", "#[a] struct B {} ", "a | b => {} ", "/// a\n"] {
            assert!(Code::new(item.repeat(4_200)).is_ok(), "{item}");
        }
    }
}
