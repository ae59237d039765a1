//! Generates the `Node` and `Component` implementations of a kind.

use crate::data::bits_of;
use crate::parse::{Arity, Edge, Kind};
use crate::text::label;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

pub fn expand(kind: &Kind) -> TokenStream {
    let name = &kind.name;
    let (shape, storage, behaviour) = (shape(kind), storage(kind), behaviour(kind));
    let size_checks = size_checks(kind);
    quote! {
        use __ir::bevy_ecs::component as __component;
        #size_checks

        static __INFO: __ir::derived::KindInfo = __ir::derived::KindInfo::of::<#name>();
        __ir::derived::submit!(__INFO.kind());

        impl __component::Component for #name {
            const STORAGE_TYPE: __component::StorageType = __component::StorageType::SparseSet;
            type Mutability = __component::Immutable;

            fn register_required_components(
                _: __component::ComponentId,
                _: &mut __component::RequiredComponentsRegistrator,
            ) {
                __ir::derived::register::<Self>();
            }
        }

        #[allow(unused_variables, unused_mut)]
        impl __ir::Node for #name {
            const SHAPE: __ir::Shape = #shape;

            #[inline(always)]
            fn kind() -> __ir::Kind {
                __INFO.kind()
            }

            #storage
            #behaviour
        }
    }
}

fn size_checks(kind: &Kind) -> TokenStream {
    let fields = kind.data.iter().map(|(_, data)| {
        let bits = bits_of(data);
        quote_spanned!(data.span()=> assert!(matches!(#bits, 1..=64), "a data field takes from 1 to 64 bits");)
    });
    let bits = kind.data.iter().map(|(_, data)| bits_of(data));
    let total = quote!(0 #(+ #bits)*);
    quote_spanned! {kind.name.span()=>
        #(#fields)*
        assert!(#total <= 128, "a node's data exceeds 128 bits; put the large part in an `Arc`");
    }
}

fn shape(kind: &Kind) -> TokenStream {
    let describe = |edge: &Edge| {
        let (name, edge_type) = (label(&edge.name), &edge.edge_type);
        let arity = match edge.arity {
            Arity::Single => quote!(Single),
            Arity::Optional => quote!(Optional),
            Arity::List => quote!(List),
        };
        quote!(__ir::EdgeShape { name: #name, arity: __ir::Arity::#arity, edge_type: __ir::EdgeType::#edge_type })
    };
    let (name, role) = (label(&kind.name), &kind.role);
    let (inputs, successors) = (kind.inputs.iter().map(describe), kind.successors.iter().map(describe));
    let [deoptimizes, distinct, uniform, simplifies, lowers, virtualizes, evaluates] =
        ["deoptimizes", "distinct", "uniform", "simplify", "lower", "virtualize", "evaluate"]
            .map(|option| kind.option(option).is_some());
    quote! {
        __ir::Shape {
            name: #name,
            role: __ir::Role::#role,
            inputs: &[#(#inputs),*],
            successors: &[#(#successors),*],
            deoptimizes: #deoptimizes,
            distinct: #distinct,
            uniform: #uniform,
            simplifies: #simplifies,
            lowers: #lowers,
            virtualizes: #virtualizes,
            evaluates: #evaluates,
        }
    }
}

/// The conversions between the struct and a row of the node table.
fn storage(kind: &Kind) -> TokenStream {
    let inputs: Vec<_> = kind.inputs.iter().map(|edge| &edge.name).collect();
    let successors: Vec<_> = kind.successors.iter().map(|edge| &edge.name).collect();
    let (data, types): (Vec<_>, Vec<_>) = kind.data.iter().map(|(name, data)| (name, data)).unzip();
    let labels: Vec<_> = data.iter().copied().map(label).collect();
    quote! {
        #[inline(always)]
        fn read(row: &mut __ir::derived::RowReader<'_>) -> Self {
            Self { #(#inputs: row.input(),)* #(#successors: row.successor(),)* #(#data: row.data::<#types>(),)* }
        }

        #[inline(always)]
        fn write(&self, row: &mut __ir::derived::RowWriter<'_>) {
            #(row.input(self.#inputs);)*
            #(row.successor(self.#successors);)*
            #(row.data::<#types>(&self.#data);)*
        }

        #[inline(always)]
        fn follow_replacements(&mut self, g: &__ir::Graph<'_>) {
            #(__ir::derived::Edge::follow_replacements(&mut self.#inputs, g);)*
        }

        fn show_data(&self, g: &__ir::Graph<'_>, fields: &mut __ir::text::Fields<'_>) {
            #(fields.show::<#types>(#labels, &self.#data, g);)*
        }

        fn parse_data(
            g: &mut __ir::Graph<'_>,
            fields: &mut __ir::text::Fields<'_>,
        ) -> ::std::result::Result<u128, ::std::string::String> {
            let mut packer = __ir::derived::Packer::default();
            #(packer.push::<#types>(&fields.parse::<#types>(#labels, g)?, g.heap_mut());)*
            ::std::result::Result::Ok(packer.bits())
        }
    }
}

/// Forwards to the traits that the kind opted into. A missing implementation is reported at its option.
fn behaviour(kind: &Kind) -> TokenStream {
    let forward = |option: &syn::Ident| match option.to_string().as_str() {
        "stamp" => quote_spanned! {option.span()=>
            #[inline]
            fn infer_stamp(&self, g: &__ir::Graph<'_>) -> __ir::Stamp { <Self as __ir::InferStamp>::stamp(self, g) }
        },
        "fold" => quote_spanned! {option.span()=>
            #[inline]
            fn try_fold(&self, g: &mut __ir::Graph<'_>) -> ::std::option::Option<__ir::NodeId> {
                <Self as __ir::Fold>::fold(self, g)
            }
        },
        "simplify" => quote_spanned! {option.span()=>
            fn try_simplify(&self, id: __ir::NodeId, g: &mut __ir::Graph<'_>) {
                <Self as __ir::Simplify>::simplify(self, id, g)
            }
        },
        "memory" => quote_spanned! {option.span()=>
            #[inline]
            fn memory_effects(&self) -> __ir::Effects { <Self as __ir::Memory>::effects(self) }
        },
        "lower" => quote_spanned! {option.span()=>
            fn try_lower(&self, b: &mut __ir::Builder<'_, '_>) -> ::std::option::Option<__ir::NodeId> {
                <Self as __ir::Lower>::lower(self, b)
            }
        },
        "virtualize" => quote_spanned! {option.span()=>
            fn try_virtualize(
                &self,
                g: &mut __ir::Graph<'_>,
                heap: &mut dyn __ir::VirtualHeap,
            ) -> ::std::option::Option<__ir::Virtualized> {
                <Self as __ir::Virtualize>::virtualize(self, g, heap)
            }
        },
        "validate" => quote_spanned! {option.span()=>
            fn try_validate(&self, g: &__ir::Graph<'_>) -> ::std::result::Result<(), ::std::string::String> {
                <Self as __ir::Validate>::validate(self, g)
            }
        },
        "evaluate" => quote_spanned! {option.span()=>
            fn try_evaluate(&self, run: &mut __ir::interpreter::Run<'_>) -> __ir::interpreter::Evaluated {
                <Self as __ir::Evaluate>::evaluate(self, run)
            }
        },
        _ => TokenStream::new(),
    };
    kind.options.iter().map(forward).collect()
}
