//! Shorthand for building code on raw words.

use crate::Address as VmAddress;
use crate::stubs::Stub;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Location, NodeId, Stamp};

/// The VM's own memory, which the program cannot name. Writing it is no effect of the program's.
pub const fn raw(memory_type: MemoryType) -> Access {
    Access::plain(memory_type, Location::None)
}

pub trait Machine {
    fn load(&mut self, base: NodeId, offset: i32, memory_type: MemoryType) -> NodeId;
    fn store(&mut self, base: NodeId, offset: i32, memory_type: MemoryType, value: NodeId);
    fn store_constant(&mut self, base: NodeId, offset: i32, memory_type: MemoryType, value: i64);
    /// Loads a whole reference from outside the heap.
    fn load_reference(&mut self, base: NodeId, offset: i32, stamp: Stamp) -> NodeId;
    fn thread(&mut self) -> NodeId;
    fn load_from_thread(&mut self, offset: i32, memory_type: MemoryType) -> NodeId;
    fn store_to_thread(&mut self, offset: i32, memory_type: MemoryType, value: NodeId);
    /// An address as a number.
    fn pointer(&mut self, address: Address) -> NodeId;
    /// `x != constant`.
    fn differs(&mut self, x: NodeId, constant: i64) -> NodeId;
    /// `x != y`.
    fn unequal(&mut self, x: NodeId, y: NodeId) -> NodeId;
    /// `x & mask != 0`.
    fn has_bits(&mut self, x: NodeId, mask: i64) -> NodeId;
    fn compare_exchange(&mut self, base: NodeId, offset: i32, expected: NodeId, value: NodeId) -> NodeId;
    fn call_native(&mut self, target: VmAddress, arguments: &[NodeId], result: Stamp, kills: Location) -> NodeId;
    fn call_stub(&mut self, stub: Stub, arguments: &[NodeId], result: Stamp) -> NodeId;
    fn call_stub_if(&mut self, condition: NodeId, stub: Stub, arguments: &[NodeId]);
    /// Calls a stub that enters the VM. Repeating the call from the last state must do no harm.
    fn call_vm(&mut self, stub: Stub, arguments: &[NodeId], result: Stamp) -> NodeId;
}

impl Machine for Builder<'_, '_> {
    fn load(&mut self, base: NodeId, offset: i32, memory_type: MemoryType) -> NodeId {
        self.read(Address::at(base, offset), raw(memory_type))
    }

    fn store(&mut self, base: NodeId, offset: i32, memory_type: MemoryType, value: NodeId) {
        self.write(Address::at(base, offset), value, raw(memory_type));
    }

    fn store_constant(&mut self, base: NodeId, offset: i32, memory_type: MemoryType, value: i64) {
        let value = self.int(if memory_type.size() == 8 { 64 } else { 32 }, value);
        self.store(base, offset, memory_type, value);
    }

    fn load_reference(&mut self, base: NodeId, offset: i32, stamp: Stamp) -> NodeId {
        let address = self.add(Address::at(base, offset));
        self.append(Read { address, state: None, access: raw(MemoryType::Reference), stamp })
    }

    fn thread(&mut self) -> NodeId {
        self.add(ThreadPointer)
    }

    fn load_from_thread(&mut self, offset: i32, memory_type: MemoryType) -> NodeId {
        let thread = self.thread();
        self.load(thread, offset, memory_type)
    }

    fn store_to_thread(&mut self, offset: i32, memory_type: MemoryType, value: NodeId) {
        let thread = self.thread();
        self.store(thread, offset, memory_type, value);
    }

    fn pointer(&mut self, address: Address) -> NodeId {
        let address = self.add(address);
        self.append(AddressBits { address })
    }

    fn differs(&mut self, x: NodeId, constant: i64) -> NodeId {
        let y = self.int_like(x, constant);
        self.unequal(x, y)
    }

    fn unequal(&mut self, x: NodeId, y: NodeId) -> NodeId {
        let equal = self.add(Equals { x, y });
        self.not(equal)
    }

    fn has_bits(&mut self, x: NodeId, mask: i64) -> NodeId {
        let bits = self.and_constant(x, mask);
        self.differs(bits, 0)
    }

    fn compare_exchange(&mut self, base: NodeId, offset: i32, expected: NodeId, value: NodeId) -> NodeId {
        let (address, access) =
            (self.add(Address::at(base, offset)), Access { order: Order::Volatile, ..raw(MemoryType::I64) });
        self.append(Atomic { address, value, expected: Some(expected), operation: AtomicOp::CompareExchange, access })
    }

    fn call_native(&mut self, target: VmAddress, arguments: &[NodeId], result: Stamp, kills: Location) -> NodeId {
        let (target, arguments) = (self.i64(target as i64), self.list(arguments));
        self.append(NativeCall { target, arguments, result, kills })
    }

    fn call_stub(&mut self, stub: Stub, arguments: &[NodeId], result: Stamp) -> NodeId {
        let arguments = self.list(arguments);
        self.append(StubCall { condition: None, arguments, stub: stub as u32, result })
    }

    fn call_stub_if(&mut self, condition: NodeId, stub: Stub, arguments: &[NodeId]) {
        let arguments = self.list(arguments);
        self.append(StubCall { condition: Some(condition), arguments, stub: stub as u32, result: Stamp::Void });
    }

    fn call_vm(&mut self, stub: Stub, arguments: &[NodeId], result: Stamp) -> NodeId {
        let arguments = self.list(arguments);
        self.append(SafepointCall { state: None, arguments, stub: stub as u32, result, kills: Location::None })
    }
}
