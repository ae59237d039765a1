//! Generates the `Node` and `Component` implementations of a kind.

use crate::parse::{Arity, Edge, Kind};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

pub fn expand(kind: &Kind) -> TokenStream {
    let name = &kind.name;
    let (shape, storage, behaviour) = (shape(kind), storage(kind), behaviour(kind));
    let bits = kind.data.iter().map(|(_, data)| quote_spanned!(data.span()=> <#data as ir::Data>::BITS));
    let total = quote!(0 #(+ #bits)*);
    let fits = quote_spanned! {name.span()=>
        assert!(#total <= 128, "a node's data exceeds 128 bits; put the large part in an `Arc`")
    };
    quote! {
        const _: () = {
            use ::sargasso_ir as ir;
            use ir::bevy_ecs::component;
            #fits;

            impl component::Component for #name {
                const STORAGE_TYPE: component::StorageType = component::StorageType::SparseSet;
                type Mutability = component::Immutable;

                fn register_required_components(
                    _: component::ComponentId,
                    _: &mut component::RequiredComponentsRegistrator,
                ) {
                    ir::derived::register::<Self>();
                }
            }

            #[allow(unused_variables)]
            impl ir::Node for #name {
                const SHAPE: ir::Shape = #shape;

                #[inline(always)]
                fn kind() -> ir::Kind {
                    static INFO: ir::derived::KindInfo = ir::derived::KindInfo::of::<#name>();
                    INFO.kind()
                }

                #storage
                #behaviour
            }
        };
    }
}

fn shape(kind: &Kind) -> TokenStream {
    let describe = |edge: &Edge| {
        let (name, edge_type) = (edge.name.to_string(), &edge.edge_type);
        let arity = match edge.arity {
            Arity::Single => quote!(Single),
            Arity::Optional => quote!(Optional),
            Arity::List => quote!(List),
        };
        quote!(ir::EdgeShape { name: #name, arity: ir::Arity::#arity, edge_type: ir::EdgeType::#edge_type })
    };
    let (name, role) = (kind.name.to_string(), &kind.role);
    let (inputs, successors) = (kind.inputs.iter().map(describe), kind.successors.iter().map(describe));
    let [deoptimizes, distinct, uniform, simplifies, lowers] =
        ["deoptimizes", "distinct", "uniform", "simplify", "lower"].map(|option| kind.option(option).is_some());
    quote! {
        ir::Shape {
            name: #name,
            role: ir::Role::#role,
            inputs: &[#(#inputs),*],
            successors: &[#(#successors),*],
            deoptimizes: #deoptimizes,
            distinct: #distinct,
            uniform: #uniform,
            simplifies: #simplifies,
            lowers: #lowers,
        }
    }
}

/// The conversions between the struct and a row of the node table.
fn storage(kind: &Kind) -> TokenStream {
    let inputs: Vec<_> = kind.inputs.iter().map(|edge| &edge.name).collect();
    let successors: Vec<_> = kind.successors.iter().map(|edge| &edge.name).collect();
    let data: Vec<_> = kind.data.iter().map(|(name, _)| name).collect();
    let labels = data.iter().map(|name| name.to_string());
    quote! {
        #[inline(always)]
        fn read(row: &mut ir::derived::RowReader<'_>) -> Self {
            Self { #(#inputs: row.input(),)* #(#successors: row.successor(),)* #(#data: row.data(),)* }
        }

        #[inline(always)]
        fn write(&self, row: &mut ir::derived::RowWriter<'_>) {
            #(row.input(self.#inputs);)*
            #(row.successor(self.#successors);)*
            #(row.data(&self.#data);)*
        }

        #[inline(always)]
        fn follow_replacements(&mut self, g: &ir::Graph<'_>) {
            #(ir::derived::Edge::follow_replacements(&mut self.#inputs, g);)*
        }

        fn show_data(&self, g: &ir::Graph<'_>, fields: &mut ::std::vec::Vec<(&'static str, ::std::string::String)>) {
            #(fields.extend(ir::derived::shown(#labels, &self.#data, g));)*
        }
    }
}

/// Forwards to the traits that the kind opted into. A missing implementation is reported at its option.
fn behaviour(kind: &Kind) -> TokenStream {
    let name = &kind.name;
    let forward = |option: &syn::Ident| {
        let implementor = syn::Ident::new(&name.to_string(), option.span());
        match option.to_string().as_str() {
            "stamp" => quote_spanned! {option.span()=>
                #[inline]
                fn infer_stamp(&self, g: &ir::Graph<'_>) -> ir::Stamp { <#implementor as ir::InferStamp>::stamp(self, g) }
            },
            "fold" => quote_spanned! {option.span()=>
                #[inline]
                fn try_fold(&self, g: &mut ir::Graph<'_>) -> ::std::option::Option<ir::NodeId> {
                    <#implementor as ir::Fold>::fold(self, g)
                }
            },
            "simplify" => quote_spanned! {option.span()=>
                fn try_simplify(&self, id: ir::NodeId, g: &mut ir::Graph<'_>) {
                    <#implementor as ir::Simplify>::simplify(self, id, g)
                }
            },
            "memory" => quote_spanned! {option.span()=>
                #[inline]
                fn memory_effects(&self) -> ir::Effects { <#implementor as ir::Memory>::effects(self) }
            },
            "lower" => quote_spanned! {option.span()=>
                fn try_lower(&self, b: &mut ir::Builder<'_, '_>) -> ::std::option::Option<ir::NodeId> {
                    <#implementor as ir::Lower>::lower(self, b)
                }
            },
            _ => TokenStream::new(),
        }
    };
    kind.options.iter().map(forward).collect()
}
