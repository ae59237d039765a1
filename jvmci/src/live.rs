//! Puts the compiler's questions to the running VM.

use crate::jni::heap::{self, Handle, NULL, NULL_CONSTANT};
use crate::natives::{Native, Natives};
use crate::upcalls::{CLASS, METHOD, OBJECT, PRIMITIVE};
use sargasso_hotspot::{Address, Answer, Installation, Question, STRESS_COUNTERS, Vm};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

/// Where a `Symbol` has its length and its bytes. The VM exports neither, so start-up tests them on a known symbol.
const SYMBOL_LENGTH: u64 = 4;
const SYMBOL_BYTES: u64 = 6;

static COUNTERS: [AtomicU32; STRESS_COUNTERS] = [const { AtomicU32::new(0) }; _];

/// Reads an aligned integer, which other threads may be writing.
///
/// # Safety
/// The address is readable.
pub unsafe fn read(address: Address, size: u8) -> u64 {
    let pointer: *mut u8 = std::ptr::with_exposed_provenance_mut(address as usize);
    // SAFETY: the caller vouches for the address.
    unsafe {
        match size {
            1 => AtomicU8::from_ptr(pointer).load(Ordering::Acquire).into(),
            2 => AtomicU16::from_ptr(pointer.cast()).load(Ordering::Acquire).into(),
            4 => AtomicU32::from_ptr(pointer.cast()).load(Ordering::Acquire).into(),
            _ => AtomicU64::from_ptr(pointer.cast()).load(Ordering::Acquire),
        }
    }
}

/// # Safety
/// The bytes are readable, and do not change while the result is used.
pub unsafe fn memory<'a>(address: Address, length: usize) -> &'a [u8] {
    // SAFETY: the caller vouches for the bytes.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address as usize), length) }
}

/// Copies memory that other threads may be counting in. No word is torn, if the start is aligned.
///
/// # Safety
/// The bytes are readable.
unsafe fn snapshot(address: Address, length: u32) -> Vec<u8> {
    let step = 1 << (address | u64::from(length) | 8).trailing_zeros();
    let mut bytes = Vec::with_capacity(length as usize + 8);
    for offset in (0..length.into()).step_by(step) {
        // SAFETY: the caller vouches for the bytes.
        bytes.extend_from_slice(&unsafe { read(address + offset, step as u8) }.to_le_bytes());
        bytes.truncate(offset as usize + step);
    }
    bytes
}

/// The `Method` behind a wrapper.
pub fn method_address(wrapper: Handle) -> Address {
    // SAFETY: only HotSpot sets the field, to a handle whose first word is the address. This thread still holds it.
    unsafe { read(heap::get(wrapper, "methodHandle"), 8) }
}

/// The VM that has loaded this library.
pub struct LiveVm {
    natives: &'static Natives,
}

impl Vm for LiveVm {
    #[inline]
    fn ask(&self, question: &Question) -> Answer {
        // SAFETY: as `new` requires, addresses are from the VM's own answers, and what they point to is still held.
        unsafe {
            match *question {
                Question::Read { address, size } => Answer::Word(read(address, size)),
                Question::ReadBytes { address, length } => Answer::Bytes(snapshot(address, length)),
                Question::Symbol(symbol) => {
                    Answer::Text(heap::decode(memory(symbol + SYMBOL_BYTES, read(symbol + SYMBOL_LENGTH, 2) as usize)))
                }
                Question::Write { address, value } => {
                    AtomicU32::from_ptr(std::ptr::with_exposed_provenance_mut(address as usize))
                        .store(value, Ordering::Relaxed);
                    Answer::Nothing
                }
                Question::StressCounters => Answer::Word(COUNTERS.as_ptr().expose_provenance() as Address),
                _ => heap::in_frame(|| self.call_natives(question)).unwrap_or(Answer::Nothing),
            }
        }
    }
}

/// What a returned object stands for.
fn unwrap(result: Handle) -> Answer {
    match heap::class(result) {
        CLASS => Answer::Word(heap::get(result, "klassPointer")),
        METHOD => Answer::Word(method_address(result)),
        OBJECT => Answer::Object(heap::get(result, "objectHandle")),
        PRIMITIVE => Answer::Primitive((heap::get(result, "typeChar") as u8).into(), heap::get(result, "primitive")),
        "Boolean" | "Long" => Answer::Word(heap::get(result, "value")),
        _ if result == NULL_CONSTANT => Answer::Null,
        _ => Answer::Nothing,
    }
}

fn wrap_object(handle: Address) -> Handle {
    heap::instance(OBJECT, &[("objectHandle", handle)])
}

impl LiveVm {
    /// # Safety
    /// It is used only on this thread, which HotSpot has called from, and only until the thread's handles are released.
    /// Questions hold only addresses from the VM's configuration and its answers.
    pub unsafe fn new(natives: &'static Natives) -> Self {
        Self { natives }
    }

    fn call<const N: usize>(&self, native: Native<N>, arguments: [u64; N]) -> Option<u64> {
        // SAFETY: the arguments are from a question, for which `new` vouches.
        unsafe { native.call(arguments) }.ok()
    }

    fn test<const N: usize>(&self, native: Native<N>, arguments: [u64; N]) -> Option<u64> {
        Some(self.call(native, arguments)? & 1)
    }

    fn int<const N: usize>(&self, native: Native<N>, arguments: [u64; N]) -> Option<u64> {
        Some(self.call(native, arguments)? as i32 as u64)
    }

    fn call_natives(&self, question: &Question) -> Option<Answer> {
        let n = self.natives;
        let word = |word: Option<u64>| word.map(Answer::Word);
        let result = match *question {
            Question::Flag(ref name) => self.call(n.flag, [heap::string(name)]),
            Question::FindClass { ref descriptor, accessor } => {
                self.call(n.find_class, [heap::string(descriptor), NULL, accessor, 0, 0])
            }
            Question::ArrayOf { letter, class } => self.call(n.array_of, [letter.into(), NULL, class]),
            Question::LinkedClass { class, offset } => {
                self.call(n.class_in, [heap::instance(CLASS, &[("klassPointer", class)]), offset as u64, 0])
            }
            Question::ProfiledClass { data, offset } => self.call(
                n.class_in,
                [heap::instance("HotSpotMethodData", &[("methodDataPointer", data)]), offset.into(), 0],
            ),
            Question::ClassOf { object, class_offset } => {
                self.call(n.class_in, [wrap_object(object), class_offset as u64, 0])
            }
            Question::Implementor(class) => self.call(n.implementor, [NULL, class]),
            Question::Mirror(class) => self.call(n.mirror, [NULL, class]),
            Question::SelectMethod { receiver, method, caller } => {
                self.call(n.select_method, [NULL, receiver, NULL, method, NULL, caller])
            }
            Question::UniqueMethod { class, method } => self.call(n.unique_method, [NULL, class, NULL, method]),
            Question::PoolClass { pool, index } => self.call(n.pool_class, [NULL, pool, index.into()]),
            Question::PoolConstant { pool, index, resolve } => {
                self.call(n.pool_constant, [NULL, pool, index.into(), resolve.into()])
            }
            Question::PoolMethod { pool, operand, opcode, caller } => {
                self.call(n.pool_method, [NULL, pool, operand.into(), opcode.into(), NULL, caller])
            }
            Question::PoolAppendix { pool, operand, opcode } => {
                self.call(n.pool_appendix, [NULL, pool, operand.into(), opcode.into()])
            }
            Question::MirroredClass(object) => self.call(n.mirrored_class, [wrap_object(object)]),
            Question::ReadField { object, offset, letter } => {
                self.call(n.read_field, [wrap_object(object), NULL, 0, offset as u64, letter.into()])
            }
            Question::MethodIn { object, offset } => self.call(n.method_in, [wrap_object(object), offset as u64]),

            Question::WantsPositions => return word(self.test(n.wants_positions, [])),
            Question::ArrayBase(letter) => return word(self.int(n.array_base, [letter.into()])),
            Question::IsSubtype { sub, of } => return word(self.test(n.is_assignable, [NULL, of, NULL, sub])),
            Question::HasFinalizableSubclass(class) => {
                return word(self.test(n.has_finalizable_subclass, [NULL, class]));
            }
            Question::PoolClassIndex { pool, operand, opcode } => {
                return word(self.int(n.pool_class_index, [NULL, pool, operand.into(), opcode.into()]));
            }
            Question::PoolNameAndType { pool, operand, opcode } => {
                return word(self.int(n.pool_name_and_type, [NULL, pool, operand.into(), opcode.into()]));
            }
            Question::IsMature(data) => return word(self.test(n.is_mature, [data])),
            Question::ProfileRecordSize { data, position } => {
                return word(self.int(n.profile_record_size, [data, position.into()]));
            }
            Question::FailureList(method) => return word(self.call(n.failure_list, [NULL, method])),
            Question::SameObject(x, y) => {
                return word(self.test(n.same_object, [wrap_object(x), x, wrap_object(y), y]));
            }
            Question::ArrayLength(array) => return word(self.int(n.array_length, [wrap_object(array)])),
            _ => return self.gather(question),
        };
        result.map(unwrap)
    }

    /// The questions whose answers have several parts.
    fn gather(&self, question: &Question) -> Option<Answer> {
        let n = self.natives;
        Some(match *question {
            Question::Bytecode(method) => Answer::Bytes(heap::take_bytes(self.call(n.bytecode, [NULL, method])?)),
            Question::ExceptionTable(method) => {
                Answer::Words(vec![self.call(n.handlers, [NULL, method])?, self.int(n.handler_count, [NULL, method])?])
            }
            Question::LineNumbers(method) => {
                Answer::Words(heap::elements(self.call(n.line_numbers, [NULL, method]).filter(|&table| table != NULL)?))
            }
            Question::InliningDirectives(method) => {
                let [must, must_not, is_compilable] =
                    [n.must_inline, n.must_not_inline, n.is_compilable].map(|native| self.test(native, [NULL, method]));
                Answer::Words(vec![must?, must_not? | is_compilable? ^ 1])
            }
            Question::DeclaredFields(class) => {
                let describe = |field| {
                    let parts = ["nameIndex", "signatureIndex", "offset", "classfileFlags", "internalFlags"];
                    parts.map(|name| heap::get(field, name))
                };
                Answer::Words(
                    heap::elements(self.call(n.declared_fields, [NULL, class])?)
                        .into_iter()
                        .flat_map(describe)
                        .collect(),
                )
            }
            Question::FailedSpeculations(list) => Answer::List(
                heap::elements(self.call(n.failed_speculations, [list, NULL])?)
                    .into_iter()
                    .map(heap::take_bytes)
                    .collect(),
            ),
            Question::PoolField { pool, operand, opcode, method, may_link } => {
                let details = heap::array(vec![0; 16], 4);
                let resolve =
                    || self.call(n.pool_field, [NULL, pool, operand.into(), NULL, method, opcode.into(), details]);
                let holder =
                    if may_link { self.allowing_java(resolve) } else { resolve() }.filter(|&holder| holder != NULL)?;
                let [modifiers, offset, _, flags] = heap::elements(details)[..] else { return None };
                Answer::Words(vec![heap::get(holder, "klassPointer"), modifiers, offset, flags])
            }
            Question::Install(ref installation) => self.install(installation),
            _ => return None,
        })
    }

    fn allowing_java(&self, body: impl FnOnce() -> Option<u64>) -> Option<u64> {
        let was_forbidden = self.test(self.natives.allow_java, [1])? != 0;
        let result = body();
        if was_forbidden {
            self.call(self.natives.allow_java, [0]);
        }
        result
    }

    fn install(&self, installation: &Installation) -> Answer {
        let Installation { is_method, ref stream, ref code, ref data, failure_list, ref speculations } = *installation;
        let [code, data, speculations] = [code, data, speculations].map(|bytes| heap::array(bytes.clone(), 1));
        let (compiled, installed) = if is_method {
            ("HotSpotCompiledNmethod", "HotSpotNmethod")
        } else {
            ("HotSpotCompiledCode", "HotSpotRuntimeStub")
        };
        let compiled = heap::instance(compiled, &[("targetCode", code), ("dataSection", data)]);
        let installed = heap::instance(installed, &[("isDefault", 1)]);
        let arguments =
            [stream.as_ptr().expose_provenance() as u64, 0, 0, compiled, NULL, installed, failure_list, speculations];
        // SAFETY: the stream is from a question, for which `new` vouches.
        match unsafe { self.natives.install.call(arguments) } {
            Ok(result) => Answer::Words(vec![u64::from(result as u32), heap::get(installed, "entryPoint")]),
            Err(message) => Answer::Text(message),
        }
    }
}
