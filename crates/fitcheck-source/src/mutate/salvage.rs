//! Finds the plain Rust in a macro's tokens, when they do not parse as a whole.
//!
//! The tokens are cut wherever a statement could end. Each part that parses is kept. The other parts are searched for
//! braces and for `=>`, because plain Rust usually follows those.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use syn::Expr;

use super::macros::{self, Contents, Position};
use crate::syntax::Span;

/// One part of a macro's tokens.
pub enum Chunk {
    /// Statements, items or methods that parse.
    Plain(Contents, Span),
    /// Tokens that are not Rust, and the brackets that follow them. The head may be empty.
    Braced {
        head: Vec<TokenTree>,
        body: Group,
    },
    /// `head => body`, as in `select!`.
    Arm {
        head: Vec<TokenTree>,
        body: Vec<TokenTree>,
    },
    Unparsed(Span),
}

/// Cuts a macro's tokens into the parts that can be visited.
pub fn chunks(tokens: TokenStream, position: Position) -> Vec<Chunk> {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    if let Some(whole) = plain(&trees, position) {
        return vec![whole];
    }
    let mut found = Vec::new();
    for statement in trees.chunk_by(|tree, next| !may_end_statement(tree, next)) {
        // A macro's variable may stand for whole statements, so parsing is also tried after any leading variables.
        // Their `$` is masked as `_`.
        let variables = statement
            .iter()
            .take_while(|tree| matches!(tree, TokenTree::Ident(name) if name.to_string().starts_with('_')));
        let mut starts = 0..=variables.count();
        match starts.find_map(|start| plain(&statement[start..], position)) {
            Some(plain) => found.push(plain),
            None => search(statement, &mut found),
        }
    }
    found
}

pub fn span_of(trees: &[TokenTree]) -> Option<Span> {
    Some(Span::from(trees.first()?.span()).to(trees.last()?.span().into()))
}

pub fn expression(trees: &[TokenTree]) -> Option<Expr> {
    syn::parse2(trees.iter().cloned().collect()).ok()
}

/// Whether the tree is this identifier, or this one character of punctuation.
pub fn is_word(tree: &TokenTree, word: &str) -> bool {
    match tree {
        TokenTree::Ident(ident) => ident == word,
        TokenTree::Punct(punct) => word.chars().eq([punct.as_char()]),
        _ => false,
    }
}

/// The group, if the tree is one in braces.
pub fn braces(tree: &TokenTree) -> Option<&Group> {
    match tree {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

/// The span of the name in a head such as `pub fn name(a, b)`.
pub fn function_name(head: &[TokenTree]) -> Option<Span> {
    let named = head.windows(2).rfind(|pair| is_word(&pair[0], "fn") && matches!(pair[1], TokenTree::Ident(_)));
    named.map(|pair| pair[1].span().into())
}

/// Parses a head such as `impl A for B`, as an `impl` block without members.
pub fn implementation(head: &[TokenTree]) -> Option<syn::ItemImpl> {
    let empty = TokenTree::Group(Group::new(Delimiter::Brace, TokenStream::new()));
    syn::parse2(head.iter().cloned().chain([empty]).collect()).ok()
}

/// The future and the condition in the head of an arm of `select!`, which reads `pattern = future, if condition`.
pub fn select_head(head: &[TokenTree]) -> (Option<Expr>, Option<Expr>) {
    let guard = head.windows(2).position(|pair| is_word(&pair[0], ",") && is_word(&pair[1], "if"));
    let (binding, condition) = guard.map_or((head, None), |at| (&head[..at], expression(&head[at + 2..])));
    let mut equals_signs = (0..binding.len()).filter(|&at| is_word(&binding[at], "="));
    (equals_signs.find_map(|at| expression(&binding[at + 1..])), condition)
}

fn plain(trees: &[TokenTree], position: Position) -> Option<Chunk> {
    match macros::code(trees.iter().cloned().collect(), position) {
        Contents::Unparsed => None,
        contents => Some(Chunk::Plain(contents, span_of(trees).unwrap_or_default())),
    }
}

/// Whether a statement may end between these two trees.
fn may_end_statement(tree: &TokenTree, next: &TokenTree) -> bool {
    let continues = match next {
        TokenTree::Punct(punct) => !matches!(punct.as_char(), '#' | '\''),
        other => ["else", "in", "as"].iter().any(|word| is_word(other, word)),
    };
    is_word(tree, ";") || braces(tree).is_some() && !continues
}

/// Looks for arms and braces in tokens that do not parse.
fn search(mut trees: &[TokenTree], found: &mut Vec<Chunk>) {
    while !trees.is_empty() {
        let arrow = trees.windows(2).position(|pair| {
            matches!(&pair[0], TokenTree::Punct(punct) if punct.as_char() == '=' && punct.spacing() == Spacing::Joint)
                && is_word(&pair[1], ">")
        });
        if let Some(at) = arrow {
            let rest = &trees[at + 2..];
            let end = arm_length(rest);
            found.push(Chunk::Arm { head: trees[..at].to_vec(), body: rest[..end].to_vec() });
            trees = &rest[end + usize::from(rest.get(end).is_some_and(|tree| is_word(tree, ",")))..];
        } else if let Some((at, TokenTree::Group(body))) = trees.iter().enumerate().find(|(_, tree)| holds_braces(tree))
        {
            found.push(Chunk::Braced { head: trees[..at].to_vec(), body: body.clone() });
            trees = &trees[at + 1..];
        } else {
            if let Some(span) = span_of(trees) {
                found.push(Chunk::Unparsed(span));
            }
            return;
        }
    }
}

/// The number of trees in the body of an arm, which starts at the first of `trees`.
///
/// An arm ends at a comma, but a closure or a type may hold commas too. So the first comma wins before which the trees
/// parse.
fn arm_length(trees: &[TokenTree]) -> usize {
    const COMMAS_TRIED: usize = 8;
    let commas = (0..trees.len()).filter(|&at| is_word(&trees[at], ",") || is_word(&trees[at], ";"));
    let ends: Vec<usize> = commas.chain([trees.len()]).take(COMMAS_TRIED).collect();
    match ends.iter().find(|&&end| expression(&trees[..end]).is_some()) {
        Some(&end) => end,
        None if trees.first().and_then(braces).is_some() => 1,
        None => ends[0],
    }
}

fn holds_braces(tree: &TokenTree) -> bool {
    braces(tree).is_some()
        || matches!(tree, TokenTree::Group(group) if group.stream().into_iter().any(|inner| holds_braces(&inner)))
}
