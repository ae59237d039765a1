//! Generates `Data` implementations, which pack a value into the bits of a node's payload.

use crate::text::{self, Form};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Ident, Result, Type};

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let (name, text) = (&item.ident, text::expand(item)?);
    let body = match Form::of(item)? {
        Form::Enum(variants, _) => enumeration(&variants),
        Form::Struct(names, types) => structure(&names, &types),
    };
    let fits = quote_spanned!(name.span()=> assert!(<#name as __ir::Data>::BITS <= 64, "this data exceeds 64 bits"));
    Ok(quote! {
        #fits;
        #text

        #[allow(unused_variables)]
        impl __ir::Data for #name {
            #body
        }
    })
}

fn enumeration(variants: &[&Ident]) -> TokenStream {
    let numbers: Vec<_> = (0..variants.len() as u64).collect();
    let bits = variants.len().next_power_of_two().trailing_zeros().max(1);
    quote! {
        const BITS: u32 = #bits;

        #[inline]
        fn pack(&self, heap: &mut __ir::DataHeap) -> u64 {
            match self { #(Self::#variants => #numbers,)* }
        }

        #[inline]
        fn unpack(bits: u64, heap: &__ir::DataHeap) -> Self {
            match bits {
                #(#numbers => Self::#variants,)*
                _ => ::std::unreachable!("data is unpacked as the type that packed it"),
            }
        }
    }
}

fn structure(names: &[&Ident], types: &[&Type]) -> TokenStream {
    let bits = types.iter().copied().map(bits_of);
    quote! {
        const BITS: u32 = 0 #(+ #bits)*;

        #[inline]
        fn pack(&self, heap: &mut __ir::DataHeap) -> u64 {
            let mut packer = __ir::derived::Packer::default();
            #(packer.push::<#types>(&self.#names, heap);)*
            packer.bits() as u64
        }

        #[inline]
        fn unpack(bits: u64, heap: &__ir::DataHeap) -> Self {
            let mut bits = u128::from(bits);
            Self { #(#names: __ir::derived::take::<#types>(&mut bits, heap),)* }
        }
    }
}

/// The packed width of a field. Naming the field's type wherever it must be `Data` makes the error point at it.
pub fn bits_of(data: &Type) -> TokenStream {
    quote_spanned!(data.span()=> <#data as __ir::Data>::BITS)
}
