//! Stands in for the Java code of JVMCI, which HotSpot calls.

use crate::jni::Member;
use crate::jni::heap::{self, Handle, ILLEGAL_CONSTANT, NULL, NULL_CONSTANT, RUNTIME};
use crate::natives::Native;
use crate::startup::{self, Started};
use crate::{handles, live};
use sargasso_hotspot::{Outcome, Task, Vm};
use std::rc::Rc;

pub const CLASS: &str = "HotSpotResolvedObjectTypeImpl";
pub const METHOD: &str = "HotSpotResolvedJavaMethodImpl";
pub const OBJECT: &str = "IndirectHotSpotObjectConstantImpl";
pub const PRIMITIVE: &str = "PrimitiveConstant";

/// More than there are basic types.
const PRIMITIVE_TYPES: usize = 20;
/// An exception from the VM has its text in a buffer if it comes in this format.
const PLAIN_TEXT: u64 = 3;

/// The superclasses that HotSpot tests for.
pub fn superclass(class: &str) -> Option<&'static str> {
    match class {
        "HotSpotNmethod" | "HotSpotRuntimeStub" => Some("HotSpotInstalledCode"),
        "HotSpotInstalledCode" => Some("InstalledCode"),
        "HotSpotCompiledNmethod" => Some("HotSpotCompiledCode"),
        OBJECT => Some("HotSpotObjectConstantImpl"),
        _ => None,
    }
}

/// Makes an object with those of a constructor's arguments that are read later.
pub fn construct(class: &'static str, arguments: &[u64]) -> Handle {
    let fields: &[(_, usize)] = match class {
        "VMField" => &[("name", 0), ("offset", 2), ("address", 3), ("value", 4)],
        "VMIntrinsicMethod" => &[("name", 1), ("id", 3)],
        "HotSpotResolvedObjectTypeImpl$FieldInfo" => {
            &[("nameIndex", 0), ("signatureIndex", 1), ("offset", 2), ("classfileFlags", 3), ("internalFlags", 4)]
        }
        OBJECT => {
            handles::hold_object(arguments[0]);
            &[("objectHandle", 0)]
        }
        _ => &[],
    };
    let object = heap::instance(class, &[]);
    fields.iter().for_each(|&(name, index)| heap::set(object, name, arguments[index]));
    object
}

pub fn static_field(field: &Member) -> Handle {
    match field.name {
        "NULL_POINTER" => NULL_CONSTANT,
        "primitives" => {
            heap::array(heap::instance("HotSpotResolvedPrimitiveType", &[]).to_le_bytes().repeat(PRIMITIVE_TYPES), 8)
        }
        _ => ILLEGAL_CONSTANT,
    }
}

pub fn call(method: &Member, arguments: &[u64]) -> u64 {
    match method.name {
        "fromMetaspace" => wrap(method.class, arguments[0]),
        "forPrimitive" => heap::instance(PRIMITIVE, &[("typeChar", arguments[0]), ("primitive", arguments[1])]),
        "compileMethod" => compile(arguments),
        // HotSpot records the runtime only when it is asked for through this native method.
        "getRuntime" => {
            let initialize =
                Native::find("initializeRuntime", "", 'L').unwrap_or_else(|reason| startup::refuse(reason));
            // SAFETY: it takes no arguments.
            unsafe { initialize.call([]) }.unwrap_or(NULL)
        }
        "runtime" => {
            startup::start();
            RUNTIME
        }
        "getCompiler" => RUNTIME,
        // Start-up has refused the collectors that are not.
        "isGCSupported" => true.into(),
        "decodeAndThrowThrowable" => {
            heap::throw(thrown(arguments[0], arguments[1]));
            NULL
        }
        // The rest are notices, such as `shutdown`, and `isIntrinsicSupported`, which is for tests of the JDK.
        _ => 0,
    }
}

fn wrap(class: &'static str, address: u64) -> Handle {
    let field = match class {
        CLASS => "klassPointer",
        METHOD => "methodHandle",
        "HotSpotConstantPool" => "constantPoolHandle",
        _ => return heap::instance(class, &[]),
    };
    match startup::started() {
        // SAFETY: HotSpot holds the class during this call.
        Some(started) if class == CLASS => unsafe { handles::hold_class(started.natives, address) },
        _ if class == CLASS => {}
        _ => handles::hold_metadata(address),
    }
    heap::instance(class, &[(field, address)])
}

fn thrown(format: u64, buffer: u64) -> String {
    if format != PLAIN_TEXT {
        return "an exception in the VM".to_owned();
    }
    // SAFETY: in this format the buffer holds a length and that many bytes.
    heap::decode(unsafe { live::memory(buffer + 4, live::read(buffer, 4) as usize) })
}

fn compile(arguments: &[u64]) -> Handle {
    let (Some(Started { jit, natives }), &[method, entry, state, id]) = (startup::started(), arguments) else {
        return NULL;
    };
    let task =
        Task { method: live::method_address(method), entry: u32::try_from(entry as i32).ok(), state, id: id as u32 };
    // SAFETY: HotSpot has called on this thread, and the VM is dropped before the handles are released.
    let outcome = jit.compile(&(Rc::new(unsafe { live::LiveVm::new(natives) }) as Rc<dyn Vm>), task);
    handles::release(natives);
    let fields: &[_] = match outcome {
        Outcome::Installed(code) => &[("inlinedBytecodes", code.inlined_bytecodes.into())],
        Outcome::Fatal => startup::exit_for_failure(),
        Outcome::Postponed => &[("failureMessage", heap::string("the code could not be installed yet")), ("retry", 1)],
        Outcome::Refused(reason) => &[("failureMessage", heap::string(&reason))],
    };
    heap::instance("HotSpotCompilationRequestResult", fields)
}
