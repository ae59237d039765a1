//! The intrinsics that need HotSpot's layouts or its hand-written routines.

mod arrays;
mod objects;
mod routines;

use crate::config::Config;
use crate::lowering::machine::Machine;
use crate::runtime::HotSpot;
use sargasso_ir::nodes::MemoryType;
use sargasso_ir::{Location, NodeId, Stamp};
use sargasso_java::Method;
use sargasso_java::intrinsics::{Intrinsic, Site};

/// The intrinsic of a method of one of the boot loader's classes.
pub fn find(config: &Config, class: &str, method: &Method) -> Option<Intrinsic> {
    let (name, at) = (&*method.name, &config.thread);
    let clock = |target| Intrinsic::value(move |site| site.b.call_native(target, &[], Stamp::I64, Location::None));
    let of_thread = |offset, class| Intrinsic::value(move |site| thread_handle(site, offset, class));
    Some(match (class, name) {
        ("java/lang/Thread", "currentThread") => of_thread(at.current, Some("java/lang/Thread")),
        ("java/lang/Thread", "currentCarrierThread") => of_thread(at.carrier, Some("java/lang/Thread")),
        ("java/lang/Thread", "scopedValueCache") => of_thread(at.scoped_values, None),
        ("java/lang/System", "nanoTime") => clock(config.addresses.nanoseconds),
        ("java/lang/System", "currentTimeMillis") => clock(config.addresses.milliseconds),
        _ => {
            return objects::find(config, class, name)
                .or_else(|| arrays::find(class, method))
                .or_else(|| routines::find(config, class, method));
        }
    })
}

fn config<'w>(site: &Site<'_, '_, 'w>) -> &'w Config {
    HotSpot::of(site.b).config()
}

/// The object behind one of the thread's handles. It is read anew each time, as a virtual thread may have moved.
fn thread_handle(site: &mut Site, offset: i32, class: Option<&str>) -> NodeId {
    let stamp = class.and_then(|class| site.java.instances_named(class)).map_or(Stamp::REFERENCE, Stamp::from);
    let handle = site.b.load_from_thread(offset, MemoryType::I64);
    crate::lowering::barriers::read_handle(config(site), site.b, handle, stamp)
}
