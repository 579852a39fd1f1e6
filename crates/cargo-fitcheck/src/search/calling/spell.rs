//! Writes terms as a person would write them in Rust.

use std::collections::BTreeSet;

use fitcheck_source::api::{Access, Fields, Form, Path, Space, Viewpoint};

use super::{Entry, Head, Menu, Pick, Shape, Term, TypeId};

/// What the prelude gives a crate that has `std`.
const PRELUDE: [(&str, &str); 5] = [
    ("String", "string::String"),
    ("Box", "boxed::Box"),
    ("Vec", "vec::Vec"),
    ("vec!", "vec!"),
    ("format!", "format!"),
];

pub struct Speller<'a> {
    menu: &'a Menu<'a>,
    viewpoint: Viewpoint<'a>,
    /// `std`, as this module must write it.
    std: &'static str,
    has_prelude: bool,
    /// What must stand before the expressions that were written.
    imports: BTreeSet<String>,
    needs_std: bool,
    /// An import there cannot name a crate that a block declares.
    is_edition_2015: bool,
    pub statements: Vec<String>,
    variables: Vec<String>,
}

impl<'a> Speller<'a> {
    pub fn new(menu: &'a Menu, viewpoint: Viewpoint<'a>, is_edition_2015: bool) -> Self {
        let (has_prelude, is_root) = match viewpoint {
            Viewpoint::Module(module) => (menu.api.has_std, module.is_empty()),
            Viewpoint::Outside(_) => (true, true),
        };
        let std = if is_edition_2015 && has_prelude && !is_root { "::std" } else { "std" };
        let (imports, statements, variables) = Default::default();
        Self { menu, viewpoint, std, has_prelude, needs_std: false, is_edition_2015, imports, statements, variables }
    }

    pub fn imports(&self) -> Vec<String> {
        let (standard, own): (Vec<&str>, Vec<&str>) =
            self.imports.iter().map(String::as_str).partition(|it| it.starts_with("std::"));
        let standard = match standard[..] {
            [] | [_] => standard.concat(),
            _ => format!("std::{{{}}}", standard.join(", ").replace("std::", "")),
        };
        let imports = [standard.as_str()]
            .into_iter()
            .chain(own)
            .filter(|path| !path.is_empty())
            .map(|path| format!("use {path};"));
        self.needs_std.then(|| "extern crate std;".to_owned()).into_iter().chain(imports).collect()
    }

    /// Puts `parts` in place of `{0}`, `{1}`…, in one pass, so that nothing in them is taken for a mark.
    pub fn fill(&mut self, template: &str, parts: &[String]) -> String {
        let (mut text, mut rest) = (String::new(), template);
        while let Some(at) = rest.find(['$', '{']) {
            text += &rest[..at];
            rest = &rest[at..];
            let part = rest[1..]
                .split_once('}')
                .and_then(|(index, after)| Some((parts.get(index.parse::<usize>().ok()?)?, after)));
            if let Some(after) = rest.strip_prefix('$') {
                let (name, path) = PRELUDE.into_iter().find(|(name, _)| after.starts_with(name)).unwrap_or(("std", ""));
                self.needs_std |= !self.has_prelude;
                text += &match name {
                    "std" => self.std.to_owned(),
                    _ if self.has_prelude => name.to_owned(),
                    _ if self.is_edition_2015 => format!("std::{path}"),
                    _ => {
                        self.imports.insert(format!("std::{}", path.trim_end_matches('!')));
                        name.to_owned()
                    }
                };
                rest = &after[name.len()..];
            } else {
                let (part, after) = part.map_or(("{", &rest[1..]), |(part, after)| (part.as_str(), after));
                (text, rest) = (text + part, after);
            }
        }
        text + rest
    }

    /// `None` if something in it cannot be named from here. Where `is_open`, the text must show its type.
    pub fn term(&mut self, term: &Term, ty: TypeId, is_open: bool) -> Option<String> {
        let menu = self.menu;
        let name = menu.types[ty].name.as_str();
        let (template, parts) = match (&term.head, &menu.types[ty].shape) {
            (_, &Shape::Pointer(to, template)) if term.ty != ty => {
                (template, vec![operand(self.term(term, to, is_open)?)])
            }
            (&Head::Call(entry, pick), _) => return self.call(&menu[entry], pick, term),
            (&Head::Integer(number), &Shape::Integer { template, .. }) => {
                let is_real = ["8", "16", "32", "64", "128", "size"].contains(&&name[1..]);
                (template, vec![grouped(number) + if is_open && is_real && name != "i32" { name } else { "" }])
            }
            (&Head::Float(number), _) => return Some(float(number, name, is_open)),
            (Head::Char(letter), _) => return Some(format!("{letter:?}")),
            (Head::Text(text), &Shape::Text(template)) => return Some(self.text(text, template, name, is_open)),
            (Head::List, &Shape::List { element, template, .. }) => return self.list(term, element, template, is_open),
            (&Head::Variant(index), Shape::Variants(variants)) => {
                let (template, fields) = &variants[index];
                if *template == "None" && is_open {
                    return Some(format!("None::<{}>", self.type_name(menu.types[ty].arguments[0])?));
                }
                let is_open = is_open && !menu.types[ty].arguments.is_empty();
                let parts = term.parts.iter().zip(fields).map(|(part, &ty)| self.term(part, ty, is_open));
                (*template, parts.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        let text = self.fill(template, &parts);
        Some(match text.strip_suffix(", 0)").filter(|_| ["Duration", "SystemTime"].contains(&name)) {
            Some(epoch) if name == "SystemTime" && epoch.ends_with("(0") => epoch.split(' ').take(1).collect(),
            Some(whole_seconds) => whole_seconds.replace("::new(", "::from_secs(") + ")",
            None => text,
        })
    }

    fn text(&mut self, text: &str, template: &str, name: &str, is_open: bool) -> String {
        let template = match name {
            "String" if text.is_empty() => "$String::new()",
            "Cow" if is_open => "$std::borrow::Cow::from({0})",
            _ => template,
        };
        self.fill(template, &[format!("{text:?}")])
    }

    fn list(&mut self, list: &Term, element: TypeId, template: &str, is_open: bool) -> Option<String> {
        let items = list.parts.iter().enumerate().map(|(at, item)| self.term(item, element, is_open && at == 0));
        let items = items.collect::<Option<Vec<_>>>()?;
        if items.is_empty() && is_open {
            let (element, is_vec) = (self.type_name(element)?, template.starts_with("$vec!"));
            let empty = self.fill(
                if is_vec || template.starts_with('&') { "$Vec::<{0}>::new()" } else { "[] as [{0}; 0]" },
                &[element],
            );
            let template = if template == "&{0}" { "{0}.as_slice()" } else { template.trim_start_matches("$vec!") };
            return Some(self.fill(template, &[empty]));
        }
        let byte = |item: &Term| if let Head::Integer(byte @ 32..127) = item.head { Some(byte as u8) } else { None };
        let bytes = list.parts.iter().map(byte).collect::<Option<Vec<u8>>>().filter(|bytes| bytes.len() > 1);
        let is_bytes = self.menu.types[element].name == "u8";
        let string = bytes.filter(|_| is_bytes).map(|bytes| format!("b\"{}\"", bytes.escape_ascii()));
        let array = format!("[{}]", items.join(", "));
        Some(match (template, string) {
            // Only a slice is a reader.
            ("&{0}", string) if is_bytes && is_open => string.unwrap_or(array) + ".as_slice()",
            ("&{0}", Some(string)) => string,
            ("$vec!{0}", Some(string)) => string + ".to_vec()",
            _ => self.fill(template, &[array]),
        })
    }

    fn call(&mut self, entry: &Entry, pick: Pick, term: &Term) -> Option<String> {
        let (menu, operation) = (self.menu, entry.operation);
        let mut arguments = Vec::new();
        for (index, ((part, kind), parameter)) in
            term.parts.iter().zip(&entry.parameters).zip(&operation.parameters).enumerate()
        {
            let is_open = parameter.ty.is_some() || parameter.name == "self";
            let is_changed = menu.types[kind.ty].name == "&mut";
            let is_bulky = parameter.name == "self"
                && part.call().is_some_and(|(it, _)| {
                    matches!(menu[it].operation.form, Form::Build { fields: Fields::Named, .. })
                });
            arguments.push(if pick == Pick::Argument(index) || is_bulky {
                let value = self.term(part, part.ty, is_open)?;
                let variable = self.bind(&parameter.name, part.ty, value.trim_start_matches("&mut "), is_changed);
                let sign = if is_changed {
                    "&mut "
                } else if menu.types[kind.ty].name == "&" {
                    "&"
                } else {
                    ""
                };
                format!("{sign}{variable}")
            } else {
                self.term(part, kind.ty, is_open)?
            });
        }
        let call = self.application(entry, &arguments)?;
        let has_debug = entry.result().has_debug;
        let suffix = match (pick, menu.types[entry.result().ty].name.as_str()) {
            (Pick::Whole, _) => return Some(call),
            (Pick::Argument(index), _) => {
                let is_due = !menu.types.is_unit(entry.result().ty);
                self.statements.push(format!("{}{call};", if is_due { "let _ = " } else { "" }));
                return Some(arguments[index].trim_start_matches("&mut ").to_owned());
            }
            (Pick::First, "Result") if !has_debug => ".ok().unwrap()",
            (Pick::First, "Result" | "Option") => ".unwrap()",
            (Pick::First, _) => ".collect::<$Vec<_>>()",
            (Pick::Second, _) if has_debug => ".unwrap_err()",
            (Pick::Second, _) => ".err().unwrap()",
        };
        Some(receiver(&call) + &self.fill(suffix, &[]))
    }

    /// A call of an operation on arguments that are written already.
    pub fn application(&mut self, entry: &Entry, arguments: &[String]) -> Option<String> {
        let operation = entry.operation;
        let (name, all) = (&operation.name, arguments.join(", "));
        let is_visible = match self.viewpoint {
            Viewpoint::Module(module) => {
                operation.access > Access::Module || module.starts_with(&operation.place.module)
            }
            Viewpoint::Outside(_) => operation.access == Access::Public,
        };
        if let Form::Associated { via: Some(via), .. } | Form::Method { via: Some(via) } = &operation.form {
            let path = self.path(via, Space::Types)?;
            // Many tests share a file there, and two traits may have one name.
            let alias = if matches!(self.viewpoint, Viewpoint::Outside(_)) { " as _" } else { "" };
            self.imports.extend(path.contains("::").then(|| path + alias));
        }
        let this = || receiver(arguments[0].trim_start_matches("&mut ").trim_start_matches('&'));
        Some(match &operation.form {
            _ if !is_visible => return None,
            Form::Function(path) => format!("{}({all})", self.path(path, Space::Values)?),
            Form::Associated { owner, .. } => format!("{}::{name}({all})", self.owner(entry, owner)?),
            Form::Method { .. } => format!("{}.{name}({})", this(), arguments[1..].join(", ")),
            Form::Field => format!("{}.{name}", this()),
            Form::Build { owner, variant, fields } => {
                let path = variant.iter().fold(self.owner(entry, owner)?, |path, variant| format!("{path}::{variant}"));
                let named = operation.parameters.iter().zip(arguments);
                let named =
                    named.map(
                        |(field, value)| {
                            if field.name == *value { value.clone() } else { format!("{}: {value}", field.name) }
                        },
                    );
                match fields {
                    Fields::Unit => path,
                    Fields::Tuple => format!("{path}({all})"),
                    Fields::Named => format!("{path} {{ {} }}", named.collect::<Vec<_>>().join(", ")),
                }
            }
            Form::Template(template) => self.template(entry, template, arguments)?,
        })
    }

    fn template(&mut self, entry: &Entry, template: &str, arguments: &[String]) -> Option<String> {
        let template =
            if self.has_prelude { template } else { &template.replace("{r0}.to_string()", "$format!(\"{}\", {r0})") };
        let is_fallible = self.menu.types[entry.result().ty].name == "Result" && entry.operation.name != "from";
        let result = entry.kind(if is_fallible { Pick::First } else { Pick::Whole })?.ty;
        let ty = if template.contains("{T}") { self.type_name(result)? } else { String::new() };
        let ty = match ty.split_once('<') {
            _ if !template.starts_with("{T}") => ty,
            Some((path, rest)) if ty.starts_with(char::is_alphabetic) => format!("{path}::<{rest}"),
            _ if ty.starts_with(['&', '[', '(']) => format!("<{ty}>"),
            _ => ty,
        };
        let is_operator = template.starts_with(['-', '!']) || template.starts_with("{0} ");
        let plain = arguments.iter().map(|it| if is_operator { operand(it.clone()) } else { it.clone() });
        let receivers = arguments.iter().map(|it| receiver(it.trim_start_matches("&mut ").trim_start_matches('&')));
        let parts: Vec<String> = plain.chain(receivers).chain([ty]).collect();
        let count = arguments.len();
        let marks = [("{r0}", count), ("{r1}", count + 1), ("{T}", 2 * count)];
        Some(self.fill(
            &marks.iter().fold(template.to_owned(), |text, (mark, at)| text.replace(mark, &format!("{{{at}}}"))),
            &parts,
        ))
    }

    /// Gives a value a variable, unless it is one.
    fn bind(&mut self, parameter: &str, ty: TypeId, value: &str, is_changed: bool) -> String {
        if self.variables.iter().any(|variable| variable == value) {
            return value.to_owned();
        }
        let name = self.variable(parameter, ty);
        self.statements.push(format!("let {}{name} = {value};", if is_changed { "mut " } else { "" }));
        name
    }

    /// A new name for a parameter's value.
    pub fn variable(&mut self, parameter: &str, ty: TypeId) -> String {
        let is_nameless = parameter == "self" || parameter.starts_with(|c: char| c.is_ascii_digit());
        let wish = if is_nameless {
            snake_case(&self.menu.types[ty].name)
        } else {
            parameter.trim_start_matches('_').to_owned()
        };
        let wish = if syn::parse_str::<syn::Ident>(&wish).is_ok() && wish != "gen" { wish } else { "value".to_owned() };
        let module = if let Viewpoint::Module(module) = self.viewpoint { module } else { &[] };
        let is_function =
            |name: &String| self.menu.api.names.resolve(module, std::slice::from_ref(name), Space::Values).is_some();
        let is_free = |name: &String| !self.variables.contains(name) && !is_function(name);
        let name = fitcheck_source::syntax::free_name(&wish, "", is_free);
        self.variables.push(name.clone());
        name
    }

    fn path(&mut self, item: &Path, space: Space) -> Option<String> {
        self.menu.api.names.path_to(item, space, self.viewpoint)
    }

    /// With its generic arguments, if the entry's types show any.
    fn owner(&mut self, entry: &Entry, owner: &Path) -> Option<String> {
        let types = &self.menu.types;
        let mut seen =
            entry.picks.iter().map(|(_, kind)| kind).chain(&entry.parameters).map(|kind| types.pointee(kind.ty));
        match seen.find(|&ty| matches!(&types[ty].shape, Shape::Own(path) if path == owner)) {
            Some(ty) => Some(self.type_name(ty)?.replacen('<', "::<", 1)),
            None => self.path(owner, Space::Types),
        }
    }

    pub fn type_name(&mut self, id: TypeId) -> Option<String> {
        let ty = &self.menu.types[id];
        let arguments = ty.arguments.iter().map(|&it| self.type_name(it)).collect::<Option<Vec<_>>>()?.join(", ");
        let module = match (ty.name.as_str(), &ty.shape) {
            (_, Shape::Own(path)) => return Some(generic(self.path(path, Space::Types)?, &arguments)),
            ("&", _) => return Some(format!("&{arguments}")),
            ("&mut", _) => return Some(format!("&mut {arguments}")),
            ("()", _) => return Some(format!("({arguments}{})", if ty.arguments.len() == 1 { "," } else { "" })),
            (array, _) if array.starts_with('[') => {
                return Some(format!("[{arguments}{}", array[1..].replace(';', "; ")));
            }
            ("Option" | "Result", _) => "",
            (name, _) if !name.starts_with(char::is_uppercase) => "",
            ("String" | "Vec" | "Box", _) => "$",
            ("Duration" | "SystemTime", _) => "$std::time::",
            ("Range" | "RangeInclusive", _) => "$std::ops::",
            ("Path" | "PathBuf", _) => "$std::path::",
            ("Cow", _) => "$std::borrow::",
            ("Rc", _) => "$std::rc::",
            ("Arc" | "Mutex", _) => "$std::sync::",
            ("Cell" | "RefCell", _) => "$std::cell::",
            ("Ipv4Addr", _) => "$std::net::",
            ("RandomState", _) => "$std::hash::",
            ("NonZero", _) => "$std::num::",
            ("Ordering", _) => "$std::cmp::",
            ("IntoIter", _) => "$std::vec::",
            (_, Shape::List { .. }) => "$std::collections::",
            _ => return None,
        };
        Some(generic(self.fill(&format!("{module}{}", ty.name), &[]), &arguments))
    }
}

fn generic(path: String, arguments: &str) -> String {
    if arguments.is_empty() { path } else { format!("{path}<{arguments}>") }
}

/// Whether an operator stands between two operands, outside any brackets.
fn is_compound(text: &str) -> bool {
    use syn::Expr;
    matches!(syn::parse_str(text), Ok(Expr::Binary(_) | Expr::Range(_) | Expr::Cast(_) | Expr::Block(_)))
}

fn operand(text: String) -> String {
    if is_compound(&text) { format!("({text})") } else { text }
}

pub fn receiver(text: &str) -> String {
    if text.starts_with(['-', '!', '&']) { format!("({text})") } else { operand(text.to_owned()) }
}

fn grouped(number: i128) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> =
        digits.as_bytes().rchunks(if digits.len() > 5 { 3 } else { 5 }).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join("_"))
}

fn float(number: f64, ty: &str, is_open: bool) -> String {
    let text = if ty == "f32" { format!("{:?}", number as f32) } else { format!("{number:?}") };
    match text.as_str() {
        "NaN" => format!("{ty}::NAN"),
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        _ if is_open && ty == "f32" => text + ty,
        _ => text,
    }
}

pub fn snake_case(name: &str) -> String {
    let pairs = name.chars().zip([' '].into_iter().chain(name.chars()));
    let marked = pairs.flat_map(|(c, before)| {
        (c.is_uppercase() && (before.is_lowercase() || before.is_numeric())).then_some('_').into_iter().chain([c])
    });
    marked.collect::<String>().to_lowercase()
}
