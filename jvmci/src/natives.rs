//! The native methods that HotSpot offers to a compiler.

use crate::jni::arguments::parameter_letters;
use crate::jni::{self, ENV, Env, heap};
use sargasso_hotspot::Unsupported;

const MAX_PARAMETERS: usize = 8;

/// All that are used take and return only integers and references, so one System V signature fits them all.
type Function = unsafe extern "C" fn(&Env, heap::Handle, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;

/// A native method with `N` parameters.
#[derive(Clone, Copy)]
pub struct Native<const N: usize>(Function);

impl<const N: usize> Native<N> {
    /// The method with this name, if its parameters have these letters. Even updates of a JDK change signatures.
    pub fn find(name: &str, letters: &str) -> Result<Self, Unsupported> {
        let (_, address) = jni::registered(name)
            .filter(|(signature, _)| parameter_letters(signature).eq(letters.chars()))
            .ok_or_else(|| {
                Unsupported(format!(
                    "Sargasso needs JVMCI's `{name}` as JDK 25 has it, which this build of the JDK lacks."
                ))
            })?;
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

macro_rules! natives {
    ($($field:ident = $name:literal $letters:literal,)*) => {
        /// The methods of `CompilerToVM`. Most take a class, a method or a pool as a wrapper, which may be null, and an
        /// address.
        pub struct Natives {
            $(pub $field: Native<{ $letters.len() }>,)*
        }

        impl Natives {
            pub fn find() -> Result<Self, Unsupported> {
                Ok(Self { $($field: Native::find($name, $letters)?,)* })
            }
        }
    };
}

natives! {
    configuration = "readConfiguration" "",
    flag = "getFlagValue" "L",
    array_base = "arrayBaseOffset" "C",
    find_class = "lookupType" "LLJIZ",
    array_of = "getArrayType" "CLJ",
    class_in = "getResolvedJavaType0" "LJZ",
    implementor = "getImplementor" "LJ",
    is_assignable = "isAssignableFrom" "LJLJ",
    has_finalizable_subclass = "hasFinalizableSubclass" "LJ",
    declared_fields = "getDeclaredFieldsInfo" "LJ",
    mirror = "getJavaMirror" "LJ",
    bytecode = "getBytecode" "LJ",
    handlers = "getExceptionTableStart" "LJ",
    handler_count = "getExceptionTableLength" "LJ",
    line_numbers = "getLineNumberTable" "LJ",
    must_inline = "shouldInlineMethod" "LJ",
    must_not_inline = "hasNeverInlineDirective" "LJ",
    is_compilable = "isCompilable" "LJ",
    select_method = "resolveMethod" "LJLJLJ",
    unique_method = "findUniqueConcreteMethod" "LJLJ",
    pool_class = "lookupKlassInPool" "LJI",
    pool_constant = "lookupConstantInPool" "LJIZ",
    pool_class_index = "lookupKlassRefIndexInPool" "LJII",
    pool_name_and_type = "lookupNameAndTypeRefIndexInPool" "LJII",
    pool_field = "resolveFieldInPool" "LJILJBL",
    pool_method = "lookupMethodInPool" "LJIBLJ",
    pool_appendix = "lookupAppendixInPool" "LJII",
    allow_java = "updateCompilerThreadCanCallJava" "Z",
    is_mature = "isMature" "J",
    profile_record_size = "methodDataProfileDataSize" "JI",
    failure_list = "getFailedSpeculationsAddress" "LJ",
    failed_speculations = "getFailedSpeculations" "JL",
    mirrored_class = "asJavaType" "L",
    same_object = "equals" "LJLJ",
    array_length = "getArrayLength" "L",
    read_field = "readFieldValue" "LLJJC",
    method_in = "getResolvedJavaMethod" "LJ",
    install = "installCode0" "JJZLLLJL",
    clear_handle = "clearOopHandle" "J",
    release_handles = "releaseClearedOopHandles" "",
}
