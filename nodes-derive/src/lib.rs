//! The derive macros behind Sargasso's node kinds. Use them through `sargasso_ir`, which documents their attributes.

mod data;
mod node;
mod parse;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Turns a struct with `#[input]` and `#[successor]` fields into a node kind.
#[proc_macro_derive(Node, attributes(node, input, successor))]
pub fn derive_node(item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as DeriveInput);
    parse::kind(&item).map_or_else(syn::Error::into_compile_error, |kind| node::expand(&kind)).into()
}

/// Lets an enum without fields, or a struct of up to 64 bits of data, be a data field of a node kind.
#[proc_macro_derive(Data, attributes(quiet))]
pub fn derive_data(item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as DeriveInput);
    data::expand(&item).unwrap_or_else(syn::Error::into_compile_error).into()
}
