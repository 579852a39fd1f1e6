//! Items to operations.

use syn::{FnArg, Pat, ReturnType, Safety, Type};

use super::fill::{Fill, referent, text};
use super::items::{FunctionItem, ImplHead, Items, Owner, TypeItem, Variant, access};
use super::names::joined;
use super::traits::{self, Usage};
use super::{Access, Fields, Form, Function, Operation, Parameter, Path, Place, Space, Viewpoint};
use crate::weave::InjectedItem;

const MOST_PARAMETERS: usize = 12;
/// A trait's default methods are called on this many of its types.
const IMPLEMENTORS: usize = 2;

pub fn of(items: &Items) -> (Vec<Function>, Vec<Operation>) {
    let mut operations: Vec<Operation> = items.types.iter().flat_map(|item| items.of_type(item)).collect();
    let mut functions = Vec::new();
    for (index, item) in items.functions.iter().enumerate() {
        let own = obstacle(item).map_or_else(|| Ok(items.of_function(item, index)), Err);
        let own = own.and_then(|own| if own.is_empty() { Err("no type is known to have it") } else { Ok(own) });
        functions.push(function(item, own.as_ref().err().copied()));
        operations.extend(own.unwrap_or_default());
    }
    for operation in &mut operations {
        operation.is_deprecated =
            operation.owner.iter().chain([&operation.name]).any(|name| items.deprecated.contains(name));
    }
    (functions, operations)
}

pub fn maker(item: &TypeItem) -> InjectedItem {
    let (parameters, arguments, clause) = item.generics.split_for_impl();
    let [parameters, arguments, bounds] = [text(&parameters), text(&arguments), text(&clause.map(|it| &it.predicates))];
    let name = &item.path[item.path.len() - 1];
    item.place.inject(&format!(
        "impl{parameters} crate::__fitcheck_caller::Make for {name}{arguments} where Self: 'static, {bounds} {{}}"
    ))
}

fn obstacle(item: &FunctionItem) -> Option<&'static str> {
    let signature = &item.signature;
    let takes_closure = text(signature).split(' ').any(|word| ["Fn", "FnMut", "FnOnce"].contains(&word));
    let obstacles = [
        (matches!(signature.safety, Safety::Unsafe(_)), "it is unsafe"),
        (signature.asyncness.is_some(), "it is async"),
        (takes_closure && !text(&signature.output).contains("Fn"), "it takes a closure"),
        (signature.inputs.len() > MOST_PARAMETERS, "it has too many parameters"),
        (matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_))), "it never returns"),
        (signature.ident == "drop" && signature.receiver().is_some(), "it is a destructor"),
    ];
    obstacles.into_iter().find_map(|(applies, words)| applies.then_some(words))
}

fn function(item: &FunctionItem, obstacle: Option<&'static str>) -> Function {
    let signature = &item.signature;
    let is_generic = |generics: &syn::Generics| generics.params.len() > generics.lifetimes().count();
    let (surroundings, is_in_generic) = match &item.owner {
        Owner::None => (None, false),
        Owner::Trait(_) => (None, true),
        Owner::Impl(head) => {
            let types = head.associated_types.iter().map(|(name, ty)| (name.clone(), text(ty))).collect();
            let header = format!("impl{} {}", text(&head.generics), text(&head.self_type));
            (Some((header, types)), is_generic(&head.generics) || !matches!(head.self_type, Type::Path(_)))
        }
    };
    let is_plain = !is_in_generic
        && !is_generic(&signature.generics)
        && !text(signature).split(' ').any(|word| ["impl", "async", "unsafe"].contains(&word));
    let (name, place) = (signature.ident.to_string(), item.place.clone());
    Function { name, place, span: item.span, surroundings, is_plain, obstacle }
}

fn segments(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn arguments(count: usize) -> String {
    (0..count).map(|index| format!("a{index}")).collect::<Vec<_>>().join(", ")
}

impl Operation {
    fn new(name: &str, place: &Place, call: String, form: Form, access: Access) -> Self {
        let (owner, from_trait, function, parameters, documents_panic, is_deprecated) = Default::default();
        let (name, place) = (name.to_owned(), place.clone());
        Self {
            name,
            owner,
            from_trait,
            place,
            function,
            parameters,
            call,
            form,
            access,
            documents_panic,
            is_deprecated,
        }
    }

    fn of_usage(usage: Usage, self_type: &str, base: &Self) -> Self {
        let parameter = |name: &&str| Parameter { name: (*name).to_owned(), ty: Some(format!("&{self_type}")) };
        let parameters = ["self", "other"][..usage.parameters].iter().map(parameter).collect();
        Self { name: usage.method.to_owned(), parameters, call: usage.call, form: usage.form, ..base.clone() }
    }
}

impl Items {
    /// The methods of other crates' traits, each with the crate's type that has it.
    pub fn implicit_methods(&self) -> impl Iterator<Item = (String, Option<String>)> {
        self.functions.iter().filter_map(|function| match &function.owner {
            Owner::Impl(head) if head.of_trait.is_some() && self.own_trait(head).is_none() => {
                Some((function.signature.ident.to_string(), self.own_type(head).and_then(|mut path| path.pop())))
            }
            _ => None,
        })
    }

    fn own_type(&self, head: &ImplHead) -> Option<Path> {
        let Type::Path(ty) = referent(&head.self_type) else { return None };
        self.names.resolve(&head.place.module, &segments(&ty.path), Space::Types)
    }

    fn own_trait(&self, head: &ImplHead) -> Option<Path> {
        self.names.resolve(&head.place.module, &segments(head.of_trait.as_ref()?), Space::Types)
    }

    /// A type without parameters that has the crate's trait of this name, as `module` would write it.
    fn implementor(&self, name: &str, module: &[String]) -> Option<String> {
        let is_it = |head: &ImplHead| {
            head.generics.type_params().count() == 0
                && self.own_trait(head).is_some_and(|it| it.last().is_some_and(|last| last == name))
        };
        self.impls.iter().filter(|head| is_it(head)).find_map(|head| match self.own_type(head) {
            Some(path) => self.names.path_to(&path, Space::Types, Viewpoint::Module(module)),
            None => Some(text(&head.self_type)),
        })
    }

    fn access_of(&self, item: Option<&Path>) -> Access {
        item.and_then(|item| self.names.access(item, Space::Types)).unwrap_or(Access::Public)
    }

    fn of_function(&self, item: &FunctionItem, index: usize) -> Vec<Operation> {
        let mut operations = match &item.owner {
            Owner::None => {
                let name = item.signature.ident.to_string();
                let (path, module) = (joined(&item.place.module, &name), &item.place.module);
                let access = self.names.access(&path, Space::Values).unwrap_or(Access::Module);
                let implementor = |name: &str| self.implementor(name, module);
                let parameters = parameters(item, &Fill::of(&[&item.signature.generics], &implementor));
                let call = format!("self::{name}({})", arguments(parameters.len()));
                vec![Operation { parameters, ..Operation::new(&name, &item.place, call, Form::Function(path), access) }]
            }
            Owner::Impl(head) => self.of_method(item, head, &item.place),
            Owner::Trait(path) => {
                let heads = self.impls.iter().filter(|head| self.own_trait(head).as_ref() == Some(path));
                let place =
                    |head: &ImplHead| Place { cfgs: head.place.cfgs.clone() + &item.place.cfgs, ..head.place.clone() };
                heads.take(IMPLEMENTORS).flat_map(|head| self.of_method(item, head, &place(head))).collect()
            }
        };
        operations.iter_mut().for_each(|it| (it.function, it.documents_panic) = (Some(index), item.documents_panic));
        operations
    }

    fn of_method(&self, item: &FunctionItem, head: &ImplHead, place: &Place) -> Vec<Operation> {
        let (name, owner, via) = (item.signature.ident.to_string(), self.own_type(head), self.own_trait(head));
        let implementor = |name: &str| self.implementor(name, &place.module);
        let fill = Fill::of(&[&head.generics, &item.signature.generics], &implementor);
        let self_type = fill.apply(&text(&head.self_type));
        let fill = fill.with_self(&self_type);
        let from_trait = head.of_trait.as_ref().and_then(|path| segments(path).pop());
        let as_trait =
            head.of_trait.as_ref().map(|path| format!(" as {}", fill.apply(&text(path)))).unwrap_or_default();
        let mut parameters = parameters(item, &fill);
        let call = format!("<{self_type}{as_trait}>::{name}({})", arguments(parameters.len()));
        let mut access = item.access.min(self.access_of(owner.as_ref())).min(self.access_of(via.as_ref()));
        let foreign = from_trait.as_deref().filter(|_| via.is_none());
        let standard = foreign.and_then(|foreign| traits::form(foreign, &name));
        let usages =
            foreign.filter(|_| standard.is_none()).map(|it| traits::usages(it, &self_type, item.reads_format_options));
        let usages = usages.unwrap_or_default();
        if foreign.is_some() && standard.is_none() && usages.is_empty() {
            // Only its own module is known to have the trait in scope.
            access = Access::Module;
        }
        // Several `impl`s of one trait may differ in a parameter's type alone.
        if let Some(Form::Template(_)) = standard {
            parameters.iter_mut().for_each(|parameter| _ = parameter.ty.get_or_insert("_".to_owned()));
        }
        let form = match (standard, item.signature.receiver(), &owner) {
            (Some(form), ..) => form,
            (_, Some(_), _) => Form::Method { via },
            (_, None, Some(owner)) => Form::Associated { owner: owner.clone(), via },
            _ => return Vec::new(),
        };
        let owner = owner.and_then(|mut path| path.pop());
        let base = Operation { owner, from_trait, parameters, ..Operation::new(&name, place, call, form, access) };
        if usages.is_empty() {
            vec![base]
        } else {
            usages.into_iter().map(|it| Operation::of_usage(it, &self_type, &base)).collect()
        }
    }

    fn of_type(&self, item: &TypeItem) -> Vec<Operation> {
        let name = &item.path[item.path.len() - 1];
        let implementor = |name: &str| self.implementor(name, &item.place.module);
        let self_type = Fill::of(&[&item.generics], &implementor)
            .apply(&format!("{name}{}", text(&item.generics.split_for_impl().1.as_turbofish())));
        let access = self.access_of(Some(&item.path));
        let base = Operation {
            owner: Some(name.clone()),
            ..Operation::new(name, &item.place, String::new(), Form::Field, access)
        };
        let mut operations = Vec::new();
        for derived in &item.derives {
            let base = Operation { from_trait: Some(derived.clone()), ..base.clone() };
            let usages = traits::usages(derived, &self_type, false).into_iter().filter(|usage| usage.method != "fmt");
            operations.extend(usages.map(|usage| Operation::of_usage(usage, &self_type, &base)));
        }
        // Without methods, a private struct is plain data. With them, it may have rules that only they keep.
        let is_plain_data = access < Access::Public
            && !self.impls.iter().any(|it| it.of_trait.is_none() && self.own_type(it).as_ref() == Some(&item.path));
        for variant in &item.variants {
            let field_access =
                |field: &syn::Field| if variant.name.is_some() { access } else { self::access(&field.vis).min(access) };
            let least = variant.fields.iter().map(field_access).min().unwrap_or(access);
            if !variant.is_open && (least == access || is_plain_data) && variant.fields.len() <= MOST_PARAMETERS {
                operations.push(Operation { access: least, ..constructor(item, variant, &self_type, &base) });
            }
            let fields = variant.fields.iter().zip(members(variant)).filter(|_| variant.name.is_none());
            for (field, name) in
                fields.filter(|(field, _)| field_access(field) == access && !text(field).contains("cfg"))
            {
                let parameters = vec![Parameter { name: "self".to_owned(), ty: Some(self_type.clone()) }];
                let access = field_access(field);
                operations.push(Operation { call: format!("a0.{name}"), name, parameters, access, ..base.clone() });
            }
        }
        operations
    }
}

/// Not `Fields::members`, which looks at spans. They are void once the next file has been parsed.
fn members(variant: &Variant) -> impl Iterator<Item = String> {
    variant
        .fields
        .iter()
        .enumerate()
        .map(|(at, field)| field.ident.as_ref().map_or(at.to_string(), ToString::to_string))
}

fn constructor(item: &TypeItem, variant: &Variant, self_type: &str, base: &Operation) -> Operation {
    let parameters: Vec<_> = members(variant).map(|name| Parameter { name, ty: None }).collect();
    let values: Vec<_> = parameters.iter().enumerate().map(|(index, it)| format!("{}: a{index}", it.name)).collect();
    let path = variant.name.iter().fold(self_type.to_owned(), |path, name| format!("{path}::{name}"));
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
    let parameter = |input: &FnArg| match input {
        FnArg::Receiver(_) => Parameter { name: "self".to_owned(), ty: None },
        FnArg::Typed(typed) => {
            let name =
                if let Pat::Ident(binding) = &*typed.pat { binding.ident.to_string() } else { "value".to_owned() };
            Parameter { name, ty: fill.parameter(&typed.ty) }
        }
    };
    item.signature.inputs.iter().map(parameter).collect()
}
