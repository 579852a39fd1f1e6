//! Turns a crate's items into the operations that can be called.

use std::rc::Rc;

use syn::{FnArg, Pat, ReturnType, Safety, Type};

use super::fill::{Fill, STD, referent, text};
use super::items::{Container, FunctionItem, ImplHead, Items, TypeItem, Variant, access};
use super::names::joined;
use super::traits::{self, TraitUse};
use super::{Access, Fields, Form, Function, Operation, Parameter, Path, Place, Space, Viewpoint};
use crate::weave::InjectedItem;

const MOST_PARAMETERS: usize = 12;
/// The most types on which a trait's default methods are called.
const IMPLEMENTORS: usize = 2;

/// The crate's functions, and the operations that come from its functions and types.
pub fn of(items: &Items) -> (Vec<Function>, Vec<Operation>) {
    let mut operations: Vec<Operation> = items.types.iter().flat_map(|item| items.of_type(item)).collect();
    let mut functions = Vec::new();
    for (index, item) in items.functions.iter().enumerate() {
        let mut obstacle = obstacle(item);
        if obstacle.is_none() {
            let own = items.of_function(item, index);
            if own.is_empty() {
                obstacle = Some("no type is known to have it");
            }
            operations.extend(own);
        }
        functions.push(function(item, obstacle));
    }
    // These two methods of `Error` are deprecated in the standard library.
    operations.retain(|it| it.std_trait.is_none() || it.name != "description" && it.name != "cause");
    for operation in &mut operations {
        operation.is_deprecated =
            operation.owner.iter().chain([&operation.name]).any(|name| items.deprecated.contains(name));
    }
    (functions, operations)
}

/// The `impl` that lets a value of this type be an argument of a call.
pub fn maker(item: &TypeItem) -> InjectedItem {
    let (parameters, arguments, clause) = item.generics.split_for_impl();
    let parameters = text(&parameters);
    let arguments = text(&arguments);
    let bounds = text(&clause.map(|clause| &clause.predicates));
    let name = &item.path[item.path.len() - 1];
    item.place.inject(&format!(
        "impl{parameters} crate::__fitcheck_caller::Make for {name}{arguments} where Self: 'static, {bounds} {{}}"
    ))
}

/// Why a function cannot be called with generated arguments, if it cannot.
fn obstacle(item: &FunctionItem) -> Option<&'static str> {
    let signature = &item.signature;
    let obstacles = [
        (matches!(signature.safety, Safety::Unsafe(_)), "it is unsafe"),
        (signature.inputs.len() > MOST_PARAMETERS, "it has too many parameters"),
        (matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_))), "it never returns"),
        (signature.ident == "drop" && signature.receiver().is_some(), "it is a destructor"),
    ];
    obstacles.into_iter().find_map(|(applies, words)| applies.then_some(words))
}

fn function(item: &FunctionItem, obstacle: Option<&'static str>) -> Function {
    let signature = &item.signature;
    let is_generic = |generics: &syn::Generics| generics.params.len() > generics.lifetimes().count();
    let (surroundings, is_in_generic) = match &item.container {
        Container::None => (None, false),
        Container::Trait(_) => (None, true),
        Container::Impl(head) => {
            let types = head.associated_types.iter().map(|(name, ty)| (name.clone(), text(ty))).collect();
            let header = format!("impl{} {}", text(&head.generics), text(&head.self_type));
            (Some((header, types)), is_generic(&head.generics) || !matches!(head.self_type, Type::Path(_)))
        }
    };
    let is_plain = !is_in_generic
        && !is_generic(&signature.generics)
        && !text(signature).split(' ').any(|word| ["impl", "async", "unsafe"].contains(&word));
    Function {
        name: signature.ident.to_string(),
        place: item.place.clone(),
        span: item.span,
        surroundings,
        is_plain,
        obstacle,
    }
}

fn segments(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

/// The text `a0, a1, …` for these parameters. A closure is written around its argument.
fn arguments(parameters: &[Parameter]) -> String {
    let argument = |(index, parameter): (usize, &Parameter)| match &parameter.closure_head {
        Some(head) if parameter.is_function_pointer => {
            let ty = parameter.ty.as_deref().unwrap_or("_");
            format!("{{ crate::__fitcheck_caller::keep(a{index}); {head}crate::__fitcheck_caller::kept::<{ty}>() }}")
        }
        Some(head) => format!("{}{STD}::clone::Clone::clone(&a{index})", head.replacen('|', "move |", 1)),
        None => format!("a{index}"),
    };
    parameters.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ")
}

impl Operation {
    pub(super) fn new(name: &str, place: &Place, call: String, form: Form, access: Access) -> Self {
        Self {
            name: name.to_owned(),
            owner: None,
            from_trait: None,
            std_trait: None,
            place: place.clone(),
            function: None,
            parameters: Vec::new(),
            turbofish: String::new(),
            call,
            form,
            access,
            docs: String::new(),
            is_deprecated: false,
            is_async: false,
            getter_result: None,
        }
    }

    fn of_trait_use(trait_use: TraitUse, self_type: &str, base: &Self) -> Self {
        let parameter = |name: &&str| Parameter::new(name, Some(format!("&{self_type}")));
        let parameters = ["self", "other"][..trait_use.parameters].iter().map(parameter).collect();
        Self {
            name: trait_use.method.to_owned(),
            parameters,
            call: trait_use.call,
            form: trait_use.form,
            ..base.clone()
        }
    }
}

impl Items {
    /// The crate's methods that implement another crate's trait, each with the name of the type that has the method.
    /// Code can call those without naming them.
    pub fn implicit_methods(&self) -> impl Iterator<Item = (String, Option<String>)> {
        self.functions.iter().filter_map(|function| match &function.container {
            Container::Impl(head) if head.of_trait.is_some() && self.own_trait(head).is_none() => {
                Some((function.signature.ident.to_string(), self.own_type(head).and_then(|mut path| path.pop())))
            }
            _ => None,
        })
    }

    /// The type of an `impl`, if this crate defines it.
    fn own_type(&self, head: &ImplHead) -> Option<Path> {
        let Type::Path(ty) = referent(&head.self_type) else { return None };
        self.names.resolve(&head.place.module, &segments(&ty.path), Space::Types)
    }

    /// The trait of an `impl`, if this crate defines it.
    fn own_trait(&self, head: &ImplHead) -> Option<Path> {
        self.names.resolve(&head.place.module, &segments(head.of_trait.as_ref()?), Space::Types)
    }

    /// A type that implements the crate's trait `name`, as `module` would write that type. One without parameters is best.
    fn implementor(&self, name: &str, module: &[String]) -> Option<String> {
        let implements = |head: &&Rc<ImplHead>| {
            self.own_trait(head).is_some_and(|path| path.last().is_some_and(|last| last == name))
        };
        let mut heads: Vec<&Rc<ImplHead>> = self.impls.iter().filter(implements).collect();
        heads.sort_by_key(|head| head.generics.type_params().count());
        heads.into_iter().find_map(|head| {
            let filled = Fill::of(&[&head.generics], &|_| None).apply(&text(&head.self_type));
            let Some(path) = self.own_type(head) else { return Some(filled) };
            let arguments = filled.find('<').map_or("", |start| &filled[start..]);
            Some(self.names.path_to(&path, Space::Types, Viewpoint::Module(module))? + arguments)
        })
    }

    /// Gives a generic type the arguments that the crate's tests give it, if it has bounds that a guess may not meet.
    fn as_in_tests<'f>(&self, fill: Fill<'f>, generic_type: &Type, name: Option<&String>) -> Fill<'f> {
        match name.and_then(|name| self.arguments_in_tests.get(name)) {
            Some(arguments) => fill.with_arguments(generic_type, arguments),
            None => fill,
        }
    }

    /// From where a type or a trait can be named. One from another crate can be named from anywhere.
    fn access_of(&self, item: Option<&Path>) -> Access {
        item.and_then(|item| self.names.access(item, Space::Types)).unwrap_or(Access::Public)
    }

    /// The operations that call a function. `index` is its index in [`super::Api::functions`].
    fn of_function(&self, item: &FunctionItem, index: usize) -> Vec<Operation> {
        let mut operations = match &item.container {
            Container::None => {
                let name = item.signature.ident.to_string();
                let module = &item.place.module;
                let path = joined(module, &name);
                let access = self.names.access(&path, Space::Values).unwrap_or(Access::Module);
                let implementor = |name: &str| self.implementor(name, module);
                let fill = Fill::of(&[&item.signature.generics], &implementor);
                let (parameters, turbofish) = (parameters(item, &fill), fill.turbofish(&item.signature));
                let call = format!("self::{name}{turbofish}({})", arguments(&parameters));
                vec![Operation {
                    parameters,
                    turbofish,
                    ..Operation::new(&name, &item.place, call, Form::Function(path), access)
                }]
            }
            Container::Impl(head) => self.of_method(item, head, &item.place),
            Container::Trait(path) => {
                let heads = self.impls.iter().filter(|head| self.own_trait(head).as_ref() == Some(path));
                let place =
                    |head: &ImplHead| Place { cfgs: head.place.cfgs.clone() + &item.place.cfgs, ..head.place.clone() };
                heads.take(IMPLEMENTORS).flat_map(|head| self.of_method(item, head, &place(head))).collect()
            }
        };
        for operation in &mut operations {
            operation.function = Some(index);
            operation.turbofish = operation.turbofish.replace(STD, "$std");
            operation.docs.clone_from(&item.docs);
            operation.getter_result = getter_result(&item.signature);
            if item.signature.asyncness.is_some() {
                operation.is_async = true;
                operation.call = format!("crate::__fitcheck_caller::ready({})", operation.call);
            }
        }
        operations
    }

    /// The operations that call a method on the type of the `impl` with this head.
    fn of_method(&self, item: &FunctionItem, head: &ImplHead, place: &Place) -> Vec<Operation> {
        let name = item.signature.ident.to_string();
        let owner = self.own_type(head);
        let via = self.own_trait(head);
        let implementor = |name: &str| self.implementor(name, &place.module);
        let fill = Fill::of(&[&head.generics, &item.signature.generics], &implementor);
        let fill = self.as_in_tests(fill, &head.self_type, owner.as_ref().and_then(|path| path.last()));
        let self_type = fill.apply(&text(&head.self_type));
        let fill = fill.with_self(&self_type);
        let from_trait = head.of_trait.as_ref().and_then(|path| segments(path).pop());
        let as_trait =
            head.of_trait.as_ref().map(|path| format!(" as {}", fill.apply(&text(path)))).unwrap_or_default();
        let mut parameters = parameters(item, &fill);
        let turbofish = fill.turbofish(&item.signature);
        let call = format!("<{self_type}{as_trait}>::{name}{turbofish}({})", arguments(&parameters));
        let mut access = item.access.min(self.access_of(owner.as_ref())).min(self.access_of(via.as_ref()));
        let foreign = from_trait.as_deref().filter(|_| via.is_none());
        let standard = foreign.and_then(|foreign| traits::form(foreign, &name));
        let format_options: &[&str] = if item.reads_format_options { &traits::FORMAT_OPTIONS } else { &[] };
        let trait_uses = match (foreign, &standard) {
            (Some(foreign), None) => traits::uses(foreign, &self_type, format_options),
            _ => Vec::new(),
        };
        let mut std_trait = None;
        if foreign.is_some() && standard.is_none() && trait_uses.is_empty() {
            std_trait = head.of_trait.as_ref().and_then(|path| self.names.path_in_std(&place.module, &segments(path)));
            // For a trait of any other crate, only the module of the `impl` is known to have it in scope.
            if std_trait.is_none() {
                access = Access::Module;
            }
        }
        // Several `impl`s of one trait may differ only in a parameter's type, so a literal must show its type.
        if let Some(Form::Template(_)) = standard {
            for parameter in &mut parameters {
                parameter.ty.get_or_insert("_".to_owned());
            }
        }
        let form = match (standard, item.signature.receiver(), &owner) {
            (Some(form), ..) => form,
            (_, Some(_), _) => Form::Method { via },
            (_, None, Some(owner)) => Form::Associated { owner: owner.clone(), via },
            _ => return Vec::new(),
        };
        let owner = owner.and_then(|mut path| path.pop());
        let base = Operation {
            owner,
            from_trait,
            std_trait,
            parameters,
            turbofish,
            ..Operation::new(&name, place, call, form, access)
        };
        if trait_uses.is_empty() {
            vec![base]
        } else {
            trait_uses.into_iter().map(|trait_use| Operation::of_trait_use(trait_use, &self_type, &base)).collect()
        }
    }

    /// The operations that a struct or an enum has without any function: its derived traits, its constructors, and the
    /// reading of its fields.
    fn of_type(&self, item: &TypeItem) -> Vec<Operation> {
        let name = &item.path[item.path.len() - 1];
        let implementor = |name: &str| self.implementor(name, &item.place.module);
        let written = format!("{name}{}", text(&item.generics.split_for_impl().1.as_turbofish()));
        let mut fill = Fill::of(&[&item.generics], &implementor);
        if let Ok(generic_type) = syn::parse_str(&written) {
            fill = self.as_in_tests(fill, &generic_type, Some(name));
        }
        let self_type = fill.apply(&written);
        let access = self.access_of(Some(&item.path));
        let base = Operation {
            owner: Some(name.clone()),
            ..Operation::new(name, &item.place, String::new(), Form::Field, access)
        };
        let mut operations = Vec::new();
        for derived in &item.derives {
            let base = Operation { from_trait: Some(derived.clone()), ..base.clone() };
            let trait_uses =
                traits::uses(derived, &self_type, &[]).into_iter().filter(|trait_use| trait_use.method != "fmt");
            operations.extend(trait_uses.map(|trait_use| Operation::of_trait_use(trait_use, &self_type, &base)));
        }
        // A private struct without methods is plain data, and may be built from any fields. A struct with methods may
        // have invariants that only those methods keep.
        let is_plain_data = access < Access::Public
            && !self
                .impls
                .iter()
                .any(|head| head.of_trait.is_none() && self.own_type(head).as_ref() == Some(&item.path));
        for variant in &item.variants {
            let field_access =
                |field: &syn::Field| if variant.name.is_some() { access } else { self::access(&field.vis).min(access) };
            let least = variant.fields.iter().map(field_access).min().unwrap_or(access);
            let can_be_built =
                !variant.is_open && (least == access || is_plain_data) && variant.fields.len() <= MOST_PARAMETERS;
            if can_be_built {
                operations.push(Operation { access: least, ..constructor(item, variant, &self_type, &base) });
            }
            let fields = variant.fields.iter().zip(members(variant)).filter(|_| variant.name.is_none());
            for (_, name) in fields.filter(|(field, _)| field_access(field) == access && !text(field).contains("cfg")) {
                let parameters = vec![Parameter::new("self", Some(self_type.replace("'_", "'static")))];
                if !can_be_built && access == Access::Public {
                    operations.push(assignment(&name, &self_type, &base));
                }
                operations.push(Operation { call: format!("a0.{name}"), name, parameters, ..base.clone() });
            }
        }
        operations
    }
}

/// The names of a variant's fields, or their numbers. This cannot use `Fields::members`, which reads spans that are no
/// longer valid.
fn members(variant: &Variant) -> impl Iterator<Item = String> {
    variant
        .fields
        .iter()
        .enumerate()
        .map(|(at, field)| field.ident.as_ref().map_or(at.to_string(), ToString::to_string))
}

/// The operation that assigns to a public field.
fn assignment(field: &str, self_type: &str, base: &Operation) -> Operation {
    let receiver = Parameter::new("self", Some(format!("&'static mut {}", self_type.replace("'_", "'static"))));
    Operation {
        name: format!("set_{field}"),
        parameters: vec![receiver, Parameter::new(field, None)],
        call: format!("a0.{field} = a1"),
        form: Form::Template(format!("{{r0}}.{field} = {{1}}")),
        ..base.clone()
    }
}

fn constructor(item: &TypeItem, variant: &Variant, self_type: &str, base: &Operation) -> Operation {
    let parameters: Vec<_> = members(variant).map(|name| Parameter::new(&name, None)).collect();
    let values: Vec<_> =
        parameters.iter().enumerate().map(|(index, field)| format!("{}: a{index}", field.name)).collect();
    // A variant takes no lifetime arguments.
    let self_type = self_type.replace("'_ ,", "").replace("'_", "");
    let path = variant.name.as_ref().map_or(self_type.clone(), |name| format!("{self_type}::{name}"));
    let fields = match variant.fields {
        syn::Fields::Named(_) => Fields::Named,
        syn::Fields::Unnamed(_) => Fields::Tuple,
        syn::Fields::Unit => Fields::Unit,
    };
    Operation {
        place: Place { cfgs: item.place.cfgs.clone() + &variant.cfgs, ..item.place.clone() },
        parameters,
        call: format!("{path} {{ {} }}", values.join(", ")),
        form: Form::Build { owner: item.path.clone(), variant: variant.name.clone(), fields },
        ..base.clone()
    }
}

fn parameters(item: &FunctionItem, fill: &Fill) -> Vec<Parameter> {
    let parameter = |input: &FnArg| {
        let FnArg::Typed(typed) = input else { return Parameter::new("self", None) };
        let name = if let Pat::Ident(binding) = &*typed.pat { binding.ident.to_string() } else { "value".to_owned() };
        let Some(closure) = fill.closure(&typed.ty) else { return Parameter::new(&name, fill.parameter(&typed.ty)) };
        let borrow = match &*typed.ty {
            Type::Reference(reference) if reference.mutability.is_some() => "&mut ",
            Type::Reference(_) => "&",
            _ => "",
        };
        let closure_head = Some(format!("{borrow}|{}| ", vec!["_"; closure.parameter_count].join(", ")));
        Parameter {
            name,
            ty: Some(fill.concrete(&closure.result)),
            closure_head,
            is_function_pointer: matches!(*typed.ty, Type::FnPtr(_)),
        }
    };
    item.signature.inputs.iter().map(parameter).collect()
}

/// See [`Operation::getter_result`].
fn getter_result(signature: &syn::Signature) -> Option<String> {
    let ReturnType::Type(_, result) = &signature.output else { return None };
    let receiver = text(signature.receiver()?);
    let takes_only_self = signature.inputs.len() == 1 && receiver.starts_with('&') && !receiver.contains("mut");
    (takes_only_self && signature.asyncness.is_none() && signature.generics.type_params().count() == 0)
        .then(|| text(result))
}
