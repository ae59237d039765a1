//! The `valueOf` of the classes that box integers. A box is one node, whichever way it will take, so escape analysis
//! can remove it.

use super::Intrinsic;
use crate::{Initialization, Java, Method};
use sargasso_ir::nodes::{Literal, NewBox};
use sargasso_ir::runtime::{BoxCache, Objects};
use sargasso_ir::{FieldId, TypeId};

/// The classes, each with the least value that it shares.
const BOXES: [(&str, i32); 4] = [("Integer", -128), ("Long", -128), ("Short", -128), ("Character", 0)];

pub fn find(java: &Java, method: &Method) -> Option<Intrinsic> {
    (&*method.name == "valueOf" && !method.descriptor.starts_with("(L")).then_some(())?;
    let (of, field) = (method.holder, field_named(java, method.holder, "value")?);
    let (class, _) = cache_class(java, of)?;
    (java.metadata.class(class).initialization == Initialization::Done).then_some(())?;
    Some(Intrinsic::value(move |site| {
        site.checkpoint();
        site.b.append(NewBox { value: site.arguments[0], state: None, of, field })
    }))
}

fn field_named(java: &Java, class: TypeId, name: &str) -> Option<FieldId> {
    java.metadata.declared_fields(class).iter().copied().find(|&field| &*java.metadata.field(field).name == name)
}

fn cache_class(java: &Java, of: TypeId) -> Option<(TypeId, i32)> {
    let class = java.metadata.class(of);
    let &(name, min) =
        BOXES.iter().find(|(name, _)| class.is_boot && class.name.strip_prefix("java/lang/") == Some(name))?;
    Some((java.metadata.find_class(&format!("java/lang/{name}${name}Cache"), None)?, min))
}

/// The shared boxes of a class. `Integer`'s go as high as a property says.
pub fn cache(java: &Java, of: TypeId) -> Option<BoxCache> {
    let (class, min) = cache_class(java, of)?;
    let read = |name| java.constant_field(java.metadata.mirror(class), field_named(java, class, name)?);
    let Literal::Object(array) = read("cache")? else { return None };
    Some(BoxCache { array, min, max: if let Some(Literal::I32(high)) = read("high") { high } else { 127 } })
}
