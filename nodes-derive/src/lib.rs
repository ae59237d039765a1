//! The derive macros behind Sargasso's node kinds. Use them through `sargasso_ir`, which documents their attributes.

mod data;
mod node;
mod parse;
mod text;

use proc_macro::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, Result, parse_macro_input};

fn expand_node(item: &DeriveInput) -> Result<proc_macro2::TokenStream> {
    parse::kind(item).map(|kind| node::expand(&kind))
}

/// Declares a derive twice: for users of `sargasso_ir`, and for those who know only the `sargasso` facade.
macro_rules! derive {
    ($(#[$doc:meta])* $name:ident / $function:ident, $facade_name:ident / $facade_function:ident, $attributes:tt, $expand:path) => {
        derive!($(#[$doc])* $name, $function, $attributes, $expand, ::sargasso_ir);
        derive!($(#[$doc])* $facade_name, $facade_function, $attributes, $expand, ::sargasso::ir);
    };
    ($(#[$doc:meta])* $name:ident, $function:ident, $attributes:tt, $expand:path, $($ir:tt)*) => {
        $(#[$doc])*
        #[proc_macro_derive($name, attributes $attributes)]
        pub fn $function(item: TokenStream) -> TokenStream {
            // The underscores keep the alias from hiding a name in the types of the fields.
            let in_scope = |items| quote!(const _: () = { use $($ir)* as __ir; #items };);
            $expand(&parse_macro_input!(item as DeriveInput)).map_or_else(Error::into_compile_error, in_scope).into()
        }
    };
}

derive!(
    /// Turns a struct with `#[input]` and `#[successor]` fields into a node kind.
    Node / node, FacadeNode / facade_node, (node, input, successor), expand_node
);
derive!(
    /// Lets an enum without fields, or a struct of up to 64 bits of data, be a data field of a node kind.
    Data / data, FacadeData / facade_data, (quiet), data::expand
);
derive!(
    /// Gives an enum without fields, or a struct with named fields, a form in graph text.
    Text / text, FacadeText / facade_text, (quiet), text::expand
);
