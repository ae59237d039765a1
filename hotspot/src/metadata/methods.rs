//! Reads methods and their bytecode.

use super::VmMetadata;
use super::profile::Profile;
use crate::{Address, Question};
use sargasso_ir::FunctionId;
use sargasso_java::{Body, ExceptionRange, Hints, Initialization, Lines, Metadata, Method, Modifiers};
use std::cell::OnceCell;
use std::rc::Rc;

/// A method with what only HotSpot knows of it.
pub struct VmMethod {
    pub address: Address,
    pub method: Rc<Method>,
    pub pool: Address,
    /// Its place in its class's virtual table, or for an interface's method in that interface's.
    pub vtable_index: Option<i32>,
    /// Its `MethodData`, or 0.
    pub data: Address,
    pub compiled_size: u32,
    has_handlers: bool,
    pub(super) profile: OnceCell<Option<Profile>>,
}

impl VmMetadata {
    #[inline]
    pub fn vm_method(&self, method: FunctionId) -> Rc<VmMethod> {
        self.caches.methods.get(method.0)
    }

    pub(super) fn method_from(&self, question: &Question) -> Option<FunctionId> {
        self.vm.ask(question).word().map(|address| self.method_at(address))
    }

    pub(super) fn method_at(&self, address: Address) -> FunctionId {
        FunctionId(self.caches.methods.intern(address, || self.read_method(address)))
    }

    fn read_method(&self, address: Address) -> VmMethod {
        let (vm, at) = (&self.vm, &self.config.method);
        let constant_part = vm.read(address, at.constant_part, 8);
        let read_u16 = |offset| vm.read(constant_part, offset, 2) as u16;
        let (pool, flags, data) = (
            vm.read(constant_part, at.pool, 8),
            vm.read(constant_part, at.flags, 4) as i32,
            vm.read(address, at.data, 8),
        );
        let directives = vm.ask(&Question::InliningDirectives(address)).words();
        let hints = Hints {
            force_inline: directives.first() == Some(&1),
            // The caller may keep the current thread in a register.
            dont_inline: directives.get(1) != Some(&0) || flags & at.changes_thread != 0,
            reserves_stack: flags & at.reserves_stack != 0,
            is_scoped: flags & at.is_scoped != 0,
            // The VM applies `CompileCommand=blackhole` to a method as it hands that over.
            is_blackhole: vm.read(address, at.intrinsic, 2) == at.blackhole as u64,
        };
        let method = Method {
            holder: self.class_with_address(vm.read(pool, at.pool_holder, 8)),
            name: self.pool_symbol(pool, read_u16(at.name)),
            descriptor: self.pool_symbol(pool, read_u16(at.signature)),
            modifiers: Modifiers(vm.read(address, at.access_flags, 2) as u16),
            code_size: read_u16(at.code_size).into(),
            max_locals: read_u16(at.max_locals),
            max_stack: read_u16(at.max_stack),
            hints,
        };
        VmMethod {
            address,
            method: Rc::new(method),
            pool,
            vtable_index: Some(vm.read(address, at.vtable_index, 4) as i32).filter(|&index| index >= 0),
            data,
            compiled_size: if data == 0 {
                0
            } else {
                vm.read(data, self.config.profile.compiled_size as i32, 4) as u32
            },
            has_handlers: flags & at.has_handlers != 0,
            profile: OnceCell::new(),
        }
    }

    pub(super) fn read_body(&self, method: FunctionId) -> Option<Body> {
        let method = self.vm_method(method);
        if method.method.code_size == 0 || self.class(method.method.holder).initialization < Initialization::Linked {
            return None;
        }
        let code = self.vm.ask(&Question::Bytecode(method.address)).bytes()?;
        if !method.has_handlers {
            return Some(Body { code, handlers: Vec::new() });
        }
        let [address, count] = self.vm.ask(&Question::ExceptionTable(method.address)).words()[..] else { return None };
        // An entry is four numbers, in the class file's order and the machine's.
        let table = self.vm.ask(&Question::ReadBytes { address, length: 8 * count as u32 }).bytes()?;
        let range = |entry: &[u8]| {
            let [start, end, handler, catch_type] =
                std::array::from_fn(|index| u16::from_le_bytes([entry[2 * index], entry[2 * index + 1]]));
            ExceptionRange { start, end, handler, catch_type }
        };
        Some(Body { code, handlers: table.chunks_exact(8).map(range).collect() })
    }

    pub(super) fn read_lines(&self, method: FunctionId) -> Option<Rc<Lines>> {
        let method = self.vm_method(method);
        let file =
            Some(self.vm.read(method.pool, self.config.method.source_file, 2) as u16).filter(|&index| index != 0)?;
        let entries = self.vm.ask(&Question::LineNumbers(method.address)).words();
        let starts = entries.chunks_exact(2).map(|entry| (entry[0] as u16, entry[1] as u16)).collect();
        Some(Rc::new(Lines { file: self.pool_symbol(method.pool, file).into(), starts }))
    }

    /// Leaves the size of the method's code where later compilations of its callers find it.
    pub fn note_compiled_size(&self, method: FunctionId, size: u32) {
        let data = self.vm_method(method).data;
        if data != 0 {
            self.vm.ask(&Question::Write { address: data + self.config.profile.compiled_size as u64, value: size });
        }
    }
}
