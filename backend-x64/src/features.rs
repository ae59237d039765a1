//! The optional parts of the instruction set.

/// The extensions that code may use, beyond x86-64-v2.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Features {
    /// Three-operand floating-point instructions.
    pub avx: bool,
    /// Fused multiply-add. It needs AVX.
    pub fma: bool,
    /// `lzcnt`.
    pub lzcnt: bool,
    /// `tzcnt`.
    pub bmi1: bool,
    /// Shifts by any register.
    pub bmi2: bool,
}

impl Features {
    /// Those of the processor that this runs on, or nothing if it is no x86-64 or lacks what all code needs.
    pub fn detect() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("sse4.1") && is_x86_feature_detected!("popcnt") {
            return Some(Self {
                avx: is_x86_feature_detected!("avx"),
                fma: is_x86_feature_detected!("avx") && is_x86_feature_detected!("fma"),
                lzcnt: is_x86_feature_detected!("lzcnt"),
                bmi1: is_x86_feature_detected!("bmi1"),
                bmi2: is_x86_feature_detected!("bmi2"),
            });
        }
        None
    }
}
