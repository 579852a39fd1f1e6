//! Has a constant computed at run time, so that the `const fn`s which it calls can hold switches.
//!
//! `const TABLE: [u8; 4] = squares();` becomes a function `TABLE`, which computes the value at its first call and keeps
//! it. Uses of the constant become calls, as described in [`super::constants`].
//!
//! If a mutant makes the value panic, the real edit would not compile. So each test program can also evaluate its
//! computed constants by themselves, before `main`.

use super::Blame;
use super::compile_time::Mention;
use super::constants::ConstantWeaver;
use super::edits::{Edit, Layer};
use super::glue::Probe;
use crate::mutate::{Constant, ConstantItem, ScopeIndex, ScopeKind};
use crate::syntax::Span;

impl ConstantWeaver<'_> {
    /// The edits that turn the file's computed constants into functions.
    pub fn computed(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for &scope in self.scopes {
            if let ScopeKind::Constant(constant @ Constant { item: Some(item), .. }) = &self.catalog[scope].kind
                && self.decision.computed.contains(&self.code.text()[constant.ident])
            {
                edits.extend(self.as_function(scope, constant, item));
                edits.extend(constant.borrows.iter().flat_map(|&borrow| self.lasting_borrow(borrow)));
            }
        }
        edits
    }

    /// Turns `const A: T = value;` into `fn A() -> T { let compute = || -> T { value }; … }`. The type and the value stay
    /// where they are.
    fn as_function(&self, scope: ScopeIndex, constant: &Constant, item: &ConstantItem) -> [Edit; 6] {
        let code = self.code;
        let probe = Probe::OUTSIDE_MACROS;
        let name = &code.text()[constant.ident];
        let ident = code.index_at(constant.ident.start);
        let whole = self.catalog[scope].span;

        let is_place = self.is_place(Mention::of(name, constant.owner.as_deref()));
        let ty = self.with_static_lifetimes(constant.ty);
        let result = if is_place { format!("&'static[{ty};1]") } else { ty };
        let call = match item.self_type {
            Some(self_type) => format!("<{}>::{name}()", code.one_line(self_type, [])),
            None => format!("{name}()"),
        };
        let evaluation = probe.evaluation(item.self_type.is_none(), &[call]);
        [
            Edit::label(whole, Blame::Constant(name.to_owned())),
            Edit::replace(code.span(ident - 1), "fn"),
            Edit::replace(constant.ident, format!("{name}()->{result}{{{evaluation}let __compute=||")),
            Edit::replace(code.span(ident + 1), "->"),
            Edit::replace(code.span(code.index_at(constant.ty.end)), "{"),
            Edit::replace(
                Span::new(whole.end - 1, whole.end),
                format!("}};{}}}", probe.kept_value("__compute", is_place)),
            ),
        ]
    }

    /// Turns `&value` into a call that keeps the value for ever, as the compiler does in a constant.
    fn lasting_borrow(&self, borrow: Span) -> [Edit; 2] {
        let ampersand = self.code.span(self.code.index_at(borrow.start));
        [Edit::wrap(borrow, Layer::Borrow, Probe::OUTSIDE_MACROS.start_of_keep(), ")"), Edit::replace(ampersand, "")]
    }
}
