//! The native methods that HotSpot offers to a compiler.

use crate::jni::arguments::{parameter_letters, result_letter};
use crate::jni::{self, ENV, Env, heap};
use sargasso_hotspot::Unsupported;

const MAX_PARAMETERS: usize = 8;

/// All that are used take and return only integers and references, so one System V signature fits them all.
type Function = unsafe extern "C" fn(&Env, heap::Handle, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;

/// A native method with `N` parameters.
#[derive(Clone, Copy)]
pub struct Native<const N: usize>(Function);

impl<const N: usize> Native<N> {
    /// The method with this name, if its parameters and its result have these letters.
    pub fn find(name: &str, parameters: &str, result: char) -> Result<Self, Unsupported> {
        let address = checked_address(name, jni::registered(name), parameters, result)?;
        // SAFETY: HotSpot has registered the address as that of a native method.
        Ok(Self(unsafe { std::mem::transmute::<*const (), Function>(std::ptr::with_exposed_provenance(address)) }))
    }

    /// Returns the result, of which only as many bits count as its type has, or the message of an exception.
    ///
    /// # Safety
    /// HotSpot trusts the addresses and indices among the arguments. The thread is one that HotSpot has called from.
    pub unsafe fn call(self, arguments: [u64; N]) -> Result<u64, String> {
        let [a, b, c, d, e, f, g, h]: [u64; MAX_PARAMETERS] =
            std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        // SAFETY: the caller vouches for the arguments. None of the methods reads its receiver.
        let result = unsafe { self.0(&ENV, heap::NULL, a, b, c, d, e, f, g, h) };
        heap::take_exception().map_or(Ok(result), Err)
    }
}

/// Even updates of a JDK change signatures, and a call by the wrong one would crash.
fn checked_address(
    name: &str,
    registered: Option<(&str, usize)>,
    parameters: &str,
    result: char,
) -> Result<usize, Unsupported> {
    let fits =
        |signature| parameter_letters(signature).eq(parameters.chars()) && result_letter(signature) == Some(result);
    registered.filter(|&(signature, _)| fits(signature)).map(|(_, address)| address).ok_or_else(|| {
        Unsupported(format!("Sargasso needs JVMCI's `{name}` as JDK 25 has it, which this build of the JDK lacks."))
    })
}

macro_rules! natives {
    ($($field:ident = $name:literal $letters:literal -> $result:literal,)*) => {
        /// The methods of `CompilerToVM`. Most take a class, a method or a pool as a wrapper, which may be null, and an
        /// address.
        pub struct Natives {
            $(pub $field: Native<{ $letters.len() }>,)*
        }

        impl Natives {
            pub fn find() -> Result<Self, Unsupported> {
                Ok(Self { $($field: Native::find($name, $letters, $result)?,)* })
            }
        }
    };
}

natives! {
    configuration = "readConfiguration" "" -> 'L',
    flag = "getFlagValue" "L" -> 'L',
    wants_positions = "shouldDebugNonSafepoints" "" -> 'Z',
    array_base = "arrayBaseOffset" "C" -> 'I',
    find_class = "lookupType" "LLJIZ" -> 'L',
    array_of = "getArrayType" "CLJ" -> 'L',
    class_in = "getResolvedJavaType0" "LJZ" -> 'L',
    implementor = "getImplementor" "LJ" -> 'L',
    is_assignable = "isAssignableFrom" "LJLJ" -> 'Z',
    has_finalizable_subclass = "hasFinalizableSubclass" "LJ" -> 'Z',
    declared_fields = "getDeclaredFieldsInfo" "LJ" -> 'L',
    mirror = "getJavaMirror" "LJ" -> 'L',
    bytecode = "getBytecode" "LJ" -> 'L',
    handlers = "getExceptionTableStart" "LJ" -> 'J',
    handler_count = "getExceptionTableLength" "LJ" -> 'I',
    line_numbers = "getLineNumberTable" "LJ" -> 'L',
    must_inline = "shouldInlineMethod" "LJ" -> 'Z',
    must_not_inline = "hasNeverInlineDirective" "LJ" -> 'Z',
    is_compilable = "isCompilable" "LJ" -> 'Z',
    select_method = "resolveMethod" "LJLJLJ" -> 'L',
    unique_method = "findUniqueConcreteMethod" "LJLJ" -> 'L',
    pool_class = "lookupKlassInPool" "LJI" -> 'L',
    pool_constant = "lookupConstantInPool" "LJIZ" -> 'L',
    pool_class_index = "lookupKlassRefIndexInPool" "LJII" -> 'I',
    pool_name_and_type = "lookupNameAndTypeRefIndexInPool" "LJII" -> 'I',
    pool_field = "resolveFieldInPool" "LJILJBL" -> 'L',
    pool_method = "lookupMethodInPool" "LJIBLJ" -> 'L',
    pool_appendix = "lookupAppendixInPool" "LJII" -> 'L',
    allow_java = "updateCompilerThreadCanCallJava" "Z" -> 'Z',
    is_mature = "isMature" "J" -> 'Z',
    profile_record_size = "methodDataProfileDataSize" "JI" -> 'I',
    failure_list = "getFailedSpeculationsAddress" "LJ" -> 'J',
    failed_speculations = "getFailedSpeculations" "JL" -> 'L',
    mirrored_class = "asJavaType" "L" -> 'L',
    same_object = "equals" "LJLJ" -> 'Z',
    array_length = "getArrayLength" "L" -> 'I',
    read_field = "readFieldValue" "LLJJC" -> 'L',
    method_in = "getResolvedJavaMethod" "LJ" -> 'L',
    install = "installCode0" "JJZLLLJL" -> 'I',
    clear_handle = "clearOopHandle" "J" -> 'V',
    release_handles = "releaseClearedOopHandles" "" -> 'V',
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_that_is_missing_or_has_another_signature_is_refused_in_one_sentence() {
        let check = |signature: Option<&str>| checked_address("lookUp", signature.map(|it| (it, 64)), "LJL", 'L');
        assert_eq!(check(Some("(Ljava/lang/String;J[[I)[Ljava/lang/Object;")), Ok(64));
        let sentence = "Sargasso needs JVMCI's `lookUp` as JDK 25 has it, which this build of the JDK lacks.";
        let changed = ["(LA;J[IZ)LB;", "(LA;J)LB;", "(LA;I[I)LB;", "(LA;JI)LB;", "(LA;J[I)J", "(LA;J[I)V", "(LA;J[I"];
        for signature in changed.map(Some).into_iter().chain([None]) {
            assert_eq!(check(signature), Err(Unsupported(sentence.to_owned())), "{signature:?}");
        }
    }
}
