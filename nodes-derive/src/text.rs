//! Generates `Text` implementations, which show a value in graph text and parse it back.

use crate::parse::reject_marks;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Ident, Result, Type};

const QUIET_IS_FOR_VARIANTS: &str = "only a variant of an enum can be quiet";

/// The two forms that data can have.
pub enum Form<'a> {
    /// The variants, and the one that text leaves out.
    Enum(Vec<&'a Ident>, Option<&'a Ident>),
    Struct(Vec<&'a Ident>, Vec<&'a Type>),
}

impl<'a> Form<'a> {
    pub fn of(item: &'a DeriveInput) -> Result<Self> {
        let wrong = |message| Err(Error::new_spanned(&item.ident, message));
        if !item.generics.params.is_empty() {
            return Err(Error::new_spanned(&item.generics, "derived node data cannot be generic"));
        }
        reject_marks(&item.attrs, &["quiet"], QUIET_IS_FOR_VARIANTS)?;
        match &item.data {
            Data::Enum(body) if body.variants.is_empty() => wrong("node data needs a variant"),
            Data::Struct(body) if body.fields.is_empty() => wrong("node data needs a field"),
            Data::Enum(body) => Self::of_enum(body),
            Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) => {
                fields
                    .named
                    .iter()
                    .try_for_each(|field| reject_marks(&field.attrs, &["quiet"], QUIET_IS_FOR_VARIANTS))?;
                let (names, types) =
                    fields.named.iter().filter_map(|field| Some((field.ident.as_ref()?, &field.ty))).unzip();
                Ok(Self::Struct(names, types))
            }
            _ => wrong("node data is an enum without fields or a struct with named fields"),
        }
    }

    fn of_enum(body: &'a DataEnum) -> Result<Self> {
        if let Some(variant) = body.variants.iter().find(|variant| !variant.fields.is_empty()) {
            return Err(Error::new_spanned(&variant.fields, "a variant of node data has no fields"));
        }
        let is_quiet = |variant: &&syn::Variant| variant.attrs.iter().any(|mark| mark.path().is_ident("quiet"));
        let mut quiet = body.variants.iter().filter(is_quiet).map(|variant| &variant.ident);
        match (quiet.next(), quiet.next()) {
            (_, Some(second)) => Err(Error::new_spanned(second, "only one variant can be quiet")),
            (quiet, None) => Ok(Self::Enum(body.variants.iter().map(|variant| &variant.ident).collect(), quiet)),
        }
    }
}

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let (name, text) = (&item.ident, quote!(::std::string::String));
    let (show, parse, implied) = match Form::of(item)? {
        Form::Enum(variants, quiet) => {
            let labels: Vec<_> = variants.iter().copied().map(label).collect();
            let expected = format!("expected one of: {}", labels.join(", "));
            (
                quote!(#text::from(match self { #(Self::#variants => #labels,)* })),
                quote!(match text { #(#labels => Self::#variants,)* _ => return ::std::result::Result::Err(#expected.into()) }),
                quiet.map(
                    |quiet| quote!(fn implied(_: &__ir::Stamp) -> ::std::option::Option<Self> { Self::#quiet.into() }),
                ),
            )
        }
        Form::Struct(names, types) => {
            let labels: Vec<_> = names.iter().copied().map(label).collect();
            let show = quote! {
                let mut fields = __ir::text::Fields::new(__ir::Stamp::Void);
                #(fields.show::<#types>(#labels, &self.#names, g);)*
                ::std::format!("{{{}}}", fields.texts().join(", "))
            };
            let parse = quote! {{
                let mut fields = __ir::text::Fields::of_struct(text)?;
                let value = Self { #(#names: fields.parse::<#types>(#labels, g)?,)* };
                fields.finish()?;
                value
            }};
            (show, parse, None)
        }
    };
    Ok(quote! {
        #[allow(unused_variables)]
        impl __ir::Text for #name {
            fn show(&self, g: &__ir::Graph<'_>) -> #text { #show }

            fn parse(text: &str, g: &__ir::Graph<'_>) -> ::std::result::Result<Self, #text> {
                ::std::result::Result::Ok(#parse)
            }

            #implied
        }
    })
}

/// A name as graph text shows it.
pub fn label(name: &Ident) -> String {
    name.unraw().to_string()
}
