//! Generates `Data` implementations, which pack a value into the bits of a node's payload.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, Result};

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let name = &item.ident;
    let body = match &item.data {
        Data::Enum(variants) => enumeration(variants)?,
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) => structure(fields),
        _ => return Err(Error::new_spanned(name, "node data is an enum without fields or a struct with named fields")),
    };
    let fits = quote_spanned!(name.span()=> assert!(<#name as ir::Data>::BITS <= 64, "this data exceeds 64 bits"));
    Ok(quote! {
        const _: () = {
            use ::sargasso_ir as ir;
            #fits;

            #[allow(unused_variables)]
            impl ir::Data for #name {
                #body
            }
        };
    })
}

fn enumeration(body: &DataEnum) -> Result<TokenStream> {
    if let Some(variant) = body.variants.iter().find(|variant| !variant.fields.is_empty()) {
        return Err(Error::new_spanned(&variant.fields, "a variant of node data has no fields"));
    }
    let variants: Vec<_> = body.variants.iter().map(|variant| &variant.ident).collect();
    let labels = variants.iter().map(|variant| variant.to_string());
    let numbers = 0..variants.len() as u64;
    let bits = variants.len().next_power_of_two().trailing_zeros().max(1);
    let quiet = body.variants.iter().map(|variant| variant.attrs.iter().any(|mark| mark.path().is_ident("quiet")));
    Ok(quote! {
        const BITS: u32 = #bits;

        #[inline]
        fn pack(&self, heap: &mut ir::DataHeap) -> u64 {
            match self { #(Self::#variants => #numbers,)* }
        }

        #[inline]
        fn unpack(bits: u64, heap: &ir::DataHeap) -> Self {
            [#(Self::#variants),*][bits as usize]
        }

        fn show(&self, g: &ir::Graph<'_>) -> ::std::string::String {
            match self { #(Self::#variants => #labels,)* }.to_owned()
        }

        fn is_quiet(&self) -> bool {
            match self { #(Self::#variants => #quiet,)* }
        }
    })
}

fn structure(fields: &FieldsNamed) -> TokenStream {
    let names: Vec<_> = fields.named.iter().map(|field| &field.ident).collect();
    let labels = names.iter().map(|name| name.as_ref().map(ToString::to_string));
    let types = fields.named.iter().map(|field| &field.ty);
    quote! {
        const BITS: u32 = 0 #(+ <#types as ir::Data>::BITS)*;

        #[inline]
        fn pack(&self, heap: &mut ir::DataHeap) -> u64 {
            let mut packer = ir::derived::Packer::default();
            #(packer.push(&self.#names, heap);)*
            packer.bits() as u64
        }

        #[inline]
        fn unpack(bits: u64, heap: &ir::DataHeap) -> Self {
            let mut bits = u128::from(bits);
            Self { #(#names: ir::derived::take(&mut bits, heap),)* }
        }

        fn show(&self, g: &ir::Graph<'_>) -> ::std::string::String {
            ir::derived::show_struct([#(ir::derived::shown(#labels, &self.#names, g)),*])
        }
    }
}
