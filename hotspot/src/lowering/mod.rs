//! HotSpot's object layout, as graphs. Fast paths are inline; the rest is in shared stubs.

pub mod allocation;
pub mod barriers;
pub mod colors;
pub mod locks;
pub mod machine;
mod operations;
pub mod types;

pub use operations::{enter_from_interpreter, lower_runtime_operations};

use crate::runtime::HotSpot;
use sargasso_ir::nodes::{Access, Atomic, MemoryType, NewArray, NewObject};
use sargasso_ir::runtime::Lowering;
use sargasso_ir::{Builder, Graph, NodeId, ReferenceStamp, Stamp, TypeId};

impl Lowering for HotSpot {
    fn array_layout(&self, element: MemoryType) -> (i32, u8) {
        self.config().array_layout(element)
    }

    fn array_length_offset(&self) -> i32 {
        self.config().object.array_length
    }

    fn null_fault_limit(&self) -> i32 {
        if self.metadata.may_fault_on_null() { self.config().object.page_size } else { 0 }
    }

    fn read_reference(
        &self,
        b: &mut Builder<'_, '_>,
        address: NodeId,
        access: Access,
        stamp: ReferenceStamp,
    ) -> NodeId {
        barriers::read(self.config(), b, address, access, stamp)
    }

    fn write_reference(&self, b: &mut Builder<'_, '_>, address: NodeId, value: NodeId, access: Access) {
        barriers::write(self.config(), b, address, value, access);
    }

    fn exchange_reference(&self, b: &mut Builder<'_, '_>, atomic: Atomic) -> NodeId {
        barriers::exchange(self.config(), b, atomic)
    }

    fn new_object(&self, b: &mut Builder<'_, '_>, allocation: NewObject) -> NodeId {
        let class = allocation::Class::known(self, b, allocation.of);
        allocation::new_object(self.config(), b, class, ReferenceStamp::exactly(allocation.of))
    }

    fn new_array(&self, b: &mut Builder<'_, '_>, allocation: NewArray) -> NodeId {
        let class = allocation::Class::known(self, b, allocation.of);
        allocation::new_array(self.config(), b, class, allocation.length, ReferenceStamp::exactly(allocation.of))
    }

    fn monitor_enter(&self, b: &mut Builder<'_, '_>, object: NodeId, record: NodeId) {
        locks::enter(self.config(), b, object, record);
    }

    fn monitor_exit(&self, b: &mut Builder<'_, '_>, object: NodeId, record: NodeId) {
        locks::exit(self.config(), b, object, record);
    }

    fn type_of(&self, g: &mut Graph<'_>, object: NodeId) -> NodeId {
        types::class_of(self.config(), g, object)
    }

    fn type_word(&self, g: &mut Graph<'_>, of: TypeId) -> NodeId {
        g.i64(self.embed(of) as i64)
    }

    fn type_object(&self, g: &mut Graph<'_>, type_word: NodeId, stamp: Stamp) -> NodeId {
        types::mirror_of(self.config(), g, type_word, stamp)
    }

    fn has_type(&self, b: &mut Builder<'_, '_>, object: NodeId, of: TypeId, exact: bool) -> NodeId {
        types::has_type(self, b, object, of, exact)
    }

    fn can_store(&self, b: &mut Builder<'_, '_>, array: NodeId, object: NodeId) -> NodeId {
        types::can_store(self.config(), b, array, object)
    }
}
