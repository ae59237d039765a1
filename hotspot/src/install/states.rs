//! Writes what the VM sees where code stops: the references, the virtual objects and the frames.

use super::MethodWriter;
use sargasso_backend::{DebugId, Frame, StateValue, VirtualLayout};
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::Resume;
use sargasso_java::{BasicType, Element, Metadata};
use smallvec::SmallVec;

const NO_REGISTER: u16 = u16::MAX;

// HotSpot's `BasicType`.
const T_FLOAT: u8 = 6;
const T_DOUBLE: u8 = 7;
const T_INT: u8 = 10;
const T_LONG: u8 = 11;
const T_OBJECT: u8 = 12;
const T_ILLEGAL: u8 = 99;

impl MethodWriter<'_> {
    pub(super) fn debug_info(&mut self, debug: DebugId) {
        let (codes, code) = (self.stream.codes, self.stream.code);
        let references = code.references(debug);
        self.stream.u8(codes.has_map | codes.has_frames).u16(8).u16(references.len());
        for &reference in references {
            let (class, register, offset) = match reference {
                StateValue::Register(register, class) => (class, register.0.into(), 0),
                StateValue::Stack(offset, class) => (class, NO_REGISTER, offset),
                other => unreachable!("a reference map lists {other:?}"),
            };
            self.stream.u8(0).u16(class.size() as usize).u16(register.into()).u16(offset as usize);
        }
        self.virtual_objects(debug);
        let frames: SmallVec<[_; 8]> = code.frames(debug).collect();
        self.stream.u16(frames.len());
        frames.into_iter().rev().for_each(|(frame, values)| self.frame(frame, values));
    }

    /// All are declared before any is filled, as they can hold each other.
    fn virtual_objects(&mut self, debug: DebugId) {
        let objects: SmallVec<[_; 4]> = self.stream.code.virtual_objects(debug).collect();
        self.objects.clear();
        self.objects.extend(objects.iter().map(|(layout, _)| layout.object.number));
        self.stream.u16(objects.len());
        for (VirtualLayout { object, .. }, _) in &objects {
            self.stream.u64(self.host.metadata.klass(object.of).address).u8(object.is_box.into());
        }
        for (layout, values) in objects {
            let contents = self.contents(layout, values);
            self.values(&contents);
        }
    }

    /// A value for each field or element.
    fn contents(
        &self,
        VirtualLayout { object, fields }: &VirtualLayout,
        values: &[StateValue],
    ) -> SmallVec<[StateValue; 8]> {
        let metadata = &self.host.metadata;
        let or_zero = |value: Option<&StateValue>, basic: Option<BasicType>| {
            value.copied().unwrap_or(StateValue::Bits(0, basic.and_then(BasicType::class).unwrap_or(ValueClass::I32)))
        };
        if let Some(element) = metadata.class(object.of).element {
            let basic = if let Element::Primitive(basic) = element { basic } else { BasicType::Reference };
            return (0..object.length.unwrap_or(0).into())
                .map(|index| or_zero(values.get(index), Some(basic)))
                .collect();
        }
        let value_of = |&field| {
            let written = fields.iter().position(|&known| known == field).map(|index| &values[index]);
            or_zero(written, BasicType::of(&metadata.field(field).descriptor))
        };
        metadata.instance_fields(object.of).iter().map(value_of).collect()
    }

    fn values(&mut self, values: &[StateValue]) {
        self.stream.u16(values.len());
        for &value in values {
            self.stream.u8(basic_type(value));
            self.value(value);
        }
    }

    fn frame(&mut self, frame: &Frame, values: &[StateValue]) {
        let codes = self.stream.codes;
        let (locals, rest) = values.split_at(frame.locals as usize);
        let (stack, locks) = rest.split_at(frame.stack as usize);
        let resume = match frame.resume {
            Resume::Execute => 0,
            Resume::AfterCall => codes.during_call,
            Resume::Throw => codes.rethrows,
        };
        let parts = [(locals, codes.has_locals), (stack, codes.has_stack), (locks, codes.has_locks)];
        let flags = parts.iter().filter(|(part, _)| !part.is_empty()).fold(resume, |flags, (_, flag)| flags | flag);
        self.stream.u64(self.host.metadata.vm_method(frame.function).address).u32(frame.offset).u8(flags);
        [locals, stack].into_iter().filter(|part| !part.is_empty()).for_each(|part| self.values(part));
        if !locks.is_empty() {
            self.stream.u16(locks.len() / 2);
        }
        for lock in locks.chunks_exact(2) {
            self.stream.u8(matches!(lock, [StateValue::Virtual(_), _] | [_, StateValue::ElidedLock(_)]).into());
            lock.iter().for_each(|&value| self.value(value));
        }
    }

    #[inline]
    fn value(&mut self, value: StateValue) {
        let (codes, stream) = (self.stream.codes, &mut self.stream);
        let tag = |class, [primitive, reference, narrow]: [u8; 3]| match class {
            ValueClass::Reference => reference,
            ValueClass::Narrow => narrow,
            _ => primitive,
        };
        match value {
            StateValue::Dead => stream.u8(codes.dead),
            StateValue::Register(register, class) => stream
                .u8(tag(class, [codes.register, codes.register_reference, codes.register_narrow]))
                .u16(register.0.into()),
            StateValue::Stack(offset, class) => {
                stream.u8(tag(class, [codes.slot, codes.slot_reference, codes.slot_narrow])).u16(offset as usize).u8(0)
            }
            StateValue::FrameAddress(offset) | StateValue::ElidedLock(offset) => {
                stream.u8(codes.slot).u16(offset as usize).u8(0)
            }
            StateValue::Virtual(number) => {
                let index = self.objects.iter().position(|&known| known == number);
                stream.u8(codes.virtual_object).u16(index.expect("a state describes each of its objects"))
            }
            StateValue::Bits(_, class) if class.is_reference() => stream.u8(codes.null),
            StateValue::Bits(bits, _) => stream.u8(codes.constant).u64(bits),
            StateValue::Object(object) => stream.u8(codes.object).u64(self.host.metadata.handle(object)),
        };
    }
}

fn basic_type(value: StateValue) -> u8 {
    match value {
        StateValue::Dead => T_ILLEGAL,
        StateValue::Object(_) | StateValue::Virtual(_) => T_OBJECT,
        StateValue::FrameAddress(_) | StateValue::ElidedLock(_) => T_LONG,
        StateValue::Register(_, class) | StateValue::Stack(_, class) | StateValue::Bits(_, class) => match class {
            ValueClass::I32 => T_INT,
            ValueClass::F32 => T_FLOAT,
            ValueClass::F64 => T_DOUBLE,
            ValueClass::Reference | ValueClass::Narrow => T_OBJECT,
            _ => T_LONG,
        },
    }
}
