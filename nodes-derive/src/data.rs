//! Generates `Data` implementations, which pack a value into the bits of a node's payload.

use crate::parse::reject_marks;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, Ident, Result, Type};

const QUIET_IS_FOR_VARIANTS: &str = "only a variant of an enum can be quiet";

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let name = &item.ident;
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(&item.generics, "derived node data cannot be generic"));
    }
    reject_marks(&item.attrs, &["quiet"], QUIET_IS_FOR_VARIANTS)?;
    let body = match &item.data {
        Data::Enum(body) if body.variants.is_empty() => {
            return Err(Error::new_spanned(name, "node data needs a variant"));
        }
        Data::Struct(body) if body.fields.is_empty() => {
            return Err(Error::new_spanned(name, "node data needs a field"));
        }
        Data::Enum(body) => enumeration(body)?,
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) => structure(fields)?,
        _ => return Err(Error::new_spanned(name, "node data is an enum without fields or a struct with named fields")),
    };
    let fits = quote_spanned!(name.span()=> assert!(<#name as __ir::Data>::BITS <= 64, "this data exceeds 64 bits"));
    Ok(quote! {
        const _: () = {
            // The underscores keep an alias from hiding a name in the types of the fields.
            use ::sargasso_ir as __ir;
            #fits;

            #[allow(unused_variables)]
            impl __ir::Data for #name {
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
    let labels = variants.iter().copied().map(label);
    let numbers: Vec<_> = (0..variants.len() as u64).collect();
    let bits = variants.len().next_power_of_two().trailing_zeros().max(1);
    let quiet = body.variants.iter().map(|variant| variant.attrs.iter().any(|mark| mark.path().is_ident("quiet")));
    Ok(quote! {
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

        fn show(&self, g: &__ir::Graph<'_>) -> ::std::string::String {
            match self { #(Self::#variants => #labels,)* }.to_owned()
        }

        fn is_quiet(&self) -> bool {
            match self { #(Self::#variants => #quiet,)* }
        }
    })
}

fn structure(fields: &FieldsNamed) -> Result<TokenStream> {
    fields.named.iter().try_for_each(|field| reject_marks(&field.attrs, &["quiet"], QUIET_IS_FOR_VARIANTS))?;
    let (names, types): (Vec<_>, Vec<_>) =
        fields.named.iter().filter_map(|field| Some((field.ident.as_ref()?, &field.ty))).unzip();
    let (labels, bits) = (names.iter().copied().map(label), types.iter().copied().map(bits_of));
    Ok(quote! {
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

        fn show(&self, g: &__ir::Graph<'_>) -> ::std::string::String {
            __ir::derived::show_struct([#(__ir::derived::shown::<#types>(#labels, &self.#names, g)),*])
        }
    })
}

/// The packed width of a field. Naming the field's type wherever it must be `Data` makes the error point at it.
pub fn bits_of(data: &Type) -> TokenStream {
    quote_spanned!(data.span()=> <#data as __ir::Data>::BITS)
}

/// A name as graph text shows it.
pub fn label(name: &Ident) -> String {
    name.unraw().to_string()
}
