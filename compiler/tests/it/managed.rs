//! A host with traps, safepoints, calls, exceptions and a collector that moves every object at every chance.
//!
//! All its shapes call one routine, which hands the registers to [`stop`]. That knows nothing but the code's metadata.

use crate::callees::scramble;
use crate::machine::{GARBAGE, mask};
use crate::program::canonical;
use sargasso_backend::{Assemble, Conventions, FrameLayout, Host, Machine};
use sargasso_backend::{Code, DebugId, Register, RegisterSet, SiteKind, StateValue};
use sargasso_backend_x64::X64;
use sargasso_backend_x64::assembler::{Alu, Assembler, Label, Mem, Size};
use sargasso_backend_x64::registers::*;
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{Bailout, FunctionId, ValueClass};
use std::cell::RefCell;

/// The classes of the arguments of every stub. The first is an address.
pub const STUB_PARAMETERS: [ValueClass; 4] = [ValueClass::I64, ValueClass::I32, ValueClass::F64, ValueClass::I64];
/// The one function that can throw.
pub const THROWING: FunctionId = FunctionId(1);
const TRAP: u64 = u64::MAX;

/// What the host saw at one stop: a state's offset or a stub's number, and the values.
pub type Sighting = (u32, Vec<u64>);

/// Where the collector moves an object. Null stays null, and different objects stay apart.
pub fn moved(class: ValueClass, bits: u64) -> u64 {
    match class {
        ValueClass::Reference => bits.rotate_left(1),
        ValueClass::Narrow => (bits as u32).rotate_left(1).into(),
        _ => bits,
    }
}

/// What a function of the host returns or throws.
pub fn invoked(argument: u64, can_throw: bool) -> Result<u64, u64> {
    let hash = scramble(7, argument);
    if can_throw && hash.is_multiple_of(3) { Err(hash | 1) } else { Ok(hash) }
}

pub struct Managed {
    conventions: Conventions,
    /// The routine's label and the frame, once the function has begun.
    function: Option<(Label, FrameLayout)>,
}

impl Managed {
    pub fn reserving(reserved: RegisterSet) -> Self {
        let heap_base = reserved.contains(R12).then_some(R12);
        Self {
            conventions: Conventions { reserved, heap_base, frame_words: 1, ..Conventions::of_c::<X64>() },
            function: None,
        }
    }

    /// Calls the routine. Its site is at the return address.
    fn call(&self, a: &mut Assembler, site: SiteKind) -> Label {
        let (returns, (routine, _)) = (a.label(), self.function.expect("the function has begun"));
        // The assembler cannot call a label, so the return address is pushed by hand.
        a.push(RAX);
        a.push(RAX);
        a.lea(Size::Qword, RAX, Mem::Label(returns));
        a.store(Size::Qword, Mem::at(RSP, 8), RAX);
        a.pop(RAX);
        a.jump(routine);
        a.bind(returns);
        a.site(site);
        returns
    }
}

impl Default for Managed {
    fn default() -> Self {
        Self::reserving(RegisterSet::EMPTY)
    }
}

impl Host<X64> for Managed {
    fn conventions(&self) -> Conventions {
        self.conventions
    }

    fn enter(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        self.function = Some((a.label(), *frame));
        a.push_frame(frame);
        // The word is the host's, so nothing may mind.
        a.store_immediate(Size::Qword, Mem::at(RSP, frame.host_words as i32), -1);
        Ok(())
    }

    fn invoke(
        &mut self,
        a: &mut Assembler,
        function: FunctionId,
        _: Dispatch,
        debug: DebugId,
    ) -> Result<Label, Bailout> {
        Ok(self.call(a, SiteKind::Invoke { function, debug }))
    }

    fn call_stub(&mut self, a: &mut Assembler, stub: u32, debug: Option<DebugId>) -> Result<(), Bailout> {
        self.call(a, SiteKind::Call { target: stub.into(), debug });
        Ok(())
    }

    fn trap(&mut self, a: &mut Assembler, _: Trap, debug: DebugId) -> Result<(), Bailout> {
        self.call(a, SiteKind::Call { target: TRAP, debug: Some(debug) });
        a.mov_immediate(RAX, 0);
        a.zero_vector(xmm(0));
        let (_, frame) = self.function.expect("the function has begun");
        self.leave(a, &frame);
        Ok(())
    }

    fn poll(&mut self, a: &mut Assembler, temp: Register, debug: DebugId) -> Result<(), Bailout> {
        a.mov_immediate(temp, GARBAGE);
        self.call(a, SiteKind::Poll(debug));
        Ok(())
    }

    fn catch(&mut self, _: &mut Assembler) -> Result<(), Bailout> {
        Ok(())
    }

    fn unwind(&mut self, a: &mut Assembler, _: &FrameLayout) -> Result<(), Bailout> {
        a.undefined();
        Ok(())
    }

    fn finish(&mut self, a: &mut Assembler) {
        let registers = || (0..16).flat_map(|number| [Register(number), xmm(number)]).filter(|&it| it != RSP);
        let saved = |register: Register| Mem::at(RSP, 8 * i32::from(register.0));
        let size = std::mem::offset_of!(Stopped, return_address) as i32;
        a.bind(self.function.expect("the function has begun").0);
        a.alu_immediate(Alu::Sub, Size::Qword, RSP, size);
        registers().for_each(|register| a.store_value(ValueClass::I64, saved(register), register));
        a.mov(Size::Qword, RDI, RSP);
        a.mov_absolute(RAX, stop as *const () as u64);
        a.call_indirect(RAX);
        registers().for_each(|register| a.load_value(ValueClass::I64, register, saved(register)));
        a.alu_immediate(Alu::Add, Size::Qword, RSP, size);
        a.ret();
    }
}

/// What the routine leaves on the stack, just below the function's frame.
#[repr(C)]
struct Stopped {
    /// By number. An odd count aligns the stack.
    registers: [u64; 49],
    return_address: u64,
}

struct Running {
    code: Code,
    address: u64,
    sightings: Vec<Sighting>,
}

thread_local! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

/// Serves the code at `address` while `call` runs it. Returns that result, and what the host saw.
pub fn serve(code: &Code, address: u64, call: impl FnOnce() -> u64) -> (u64, Vec<Sighting>) {
    RUNNING.set(Some(Running { code: code.clone(), address, sightings: Vec::new() }));
    (call(), RUNNING.take().expect("it was just set").sightings)
}

#[allow(unsafe_code)]
unsafe extern "sysv64" fn stop(stopped: *mut Stopped) {
    RUNNING.with_borrow_mut(|running| {
        let running = running.as_mut().expect("the code is being served");
        let words = running.code.frame_size as usize / 8 - 1;
        // SAFETY: only the routine calls this, and the function's frame lies right above what it has saved.
        let (stopped, frame) = unsafe { (&mut *stopped, std::slice::from_raw_parts_mut(stopped.add(1).cast(), words)) };
        running.handle(&mut Thread { stopped, frame });
    });
}

struct Thread<'a> {
    stopped: &'a mut Stopped,
    frame: &'a mut [u64],
}

impl Thread<'_> {
    fn register(&mut self, register: Register) -> &mut u64 {
        &mut self.stopped.registers[usize::from(register.0)]
    }

    fn cell(&mut self, value: StateValue) -> (ValueClass, &mut u64) {
        match value {
            StateValue::Register(register, class) => (class, self.register(register)),
            StateValue::Stack(offset, class) => (class, &mut self.frame[offset as usize / 8]),
            _ => panic!("{value:?} has no place"),
        }
    }

    fn read(&mut self, value: StateValue) -> u64 {
        if let StateValue::Bits(bits, class) = value {
            return canonical(class, bits);
        }
        let (class, &mut bits) = self.cell(value);
        canonical(class, bits & mask(class))
    }

    fn collect(&mut self, references: &[StateValue]) {
        for &reference in references {
            let (class, cell) = self.cell(reference);
            *cell = moved(class, *cell);
        }
    }
}

impl Running {
    fn handle(&mut self, thread: &mut Thread<'_>) {
        let offset = (thread.stopped.return_address - self.address) as u32;
        let here: Vec<_> = self.code.sites.iter().filter(|site| site.offset == offset).map(|site| site.kind).collect();
        match here[..] {
            [SiteKind::Poll(debug) | SiteKind::Call { target: TRAP, debug: Some(debug) }] => self.look(thread, debug),
            [SiteKind::Call { target, debug }] => self.run_stub(thread, target as u32, debug),
            [SiteKind::Invoke { function, debug, .. }, SiteKind::Handler(handler)] => {
                self.run_function(thread, debug, (function == THROWING).then_some(handler));
            }
            _ => panic!("the code stopped at {here:?}"),
        }
    }

    /// Moves the objects, and then reads the state.
    fn look(&mut self, thread: &mut Thread<'_>, debug: DebugId) {
        thread.collect(self.code.references(debug));
        for (frame, values) in self.code.frames(debug) {
            self.sightings.push((frame.offset, values.iter().map(|&value| thread.read(value)).collect()));
        }
    }

    fn run_stub(&mut self, thread: &mut Thread<'_>, stub: u32, debug: Option<DebugId>) {
        let places = STUB_PARAMETERS.into_iter().zip(0..).map(|(class, word)| StateValue::Stack(8 * word, class));
        let arguments: Vec<_> = places.map(|place| thread.read(place)).collect();
        thread.frame[..arguments.len()].fill(arguments.iter().copied().fold(1, scramble));
        self.sightings.push((stub, arguments));
        debug.inspect(|&debug| self.look(thread, debug));
    }

    fn run_function(&mut self, thread: &mut Thread<'_>, debug: DebugId, handler: Option<u32>) {
        let outcome = invoked(*thread.register(RDI), handler.is_some());
        for register in (0..48).map(Register).filter(|&register| !X64::C_CONVENTION.preserved.contains(register)) {
            *thread.register(register) = GARBAGE;
        }
        self.look(thread, debug);
        let (Ok(bits) | Err(bits)) = outcome;
        (*thread.register(RAX), *thread.register(xmm(0))) = (bits, bits);
        if let Some(handler) = handler.filter(|_| outcome.is_err()) {
            thread.stopped.return_address = self.address + u64::from(handler);
        }
    }
}
