//! What Truffle, the runtime of GraalJS and its kin, links against in any JVMCI library.
//!
//! It does not start unless these native methods link. It then finds that the library has no isolate, so it calls none
//! of them and interprets its languages.

macro_rules! never_called {
    ($($method:ident)*) => {$(
        #[unsafe(export_name = concat!(
            "Java_com_oracle_truffle_runtime_hotspot_libgraal_LibGraalScope_",
            stringify!($method)
        ))]
        #[allow(non_snake_case)]
        extern "C" fn $method() -> i64 {
            0
        }
    )*};
}

never_called!(attachThreadTo detachThreadFrom getIsolateThreadIn getIsolateId);
