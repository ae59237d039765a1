//! The VM's flags: those that change what code must look like, and those that Sargasso refuses.

use crate::config::{Addresses, ObjectLayout};
use crate::{Question, Unsupported, Vm, VmConfiguration};
use sargasso_backend_x64::Features;
use sargasso_ir::nodes::{Compression, MemoryType};

/// What the collector needs when a reference is stored.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Collector {
    /// Nothing: Epsilon.
    None,
    /// A card mark: Serial and Parallel.
    Cards,
    /// A log of overwritten references while it marks, and a log of cards.
    G1,
    /// Colours in its references, which loads test too.
    Z,
}

/// How the heap holds references.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum References {
    Whole,
    /// In four bytes, as they are.
    Unscaled,
    Compressed(Compression),
}

impl References {
    pub fn memory_type(self) -> MemoryType {
        match self {
            Self::Whole => MemoryType::Reference,
            Self::Unscaled => MemoryType::Reference32,
            Self::Compressed(_) => MemoryType::Narrow,
        }
    }
}

/// The flags that change what code must look like.
pub struct Flags {
    pub collector: Collector,
    pub references: References,
    pub compact_headers: bool,
    pub object_alignment: i64,
    pub prefetch_distance: Option<i32>,
    /// Whether stores to an object that was just allocated need no card mark.
    pub skips_initial_marks: bool,
    /// Whether locks have the fast paths of lightweight locking.
    pub locks_inline: bool,
    /// Whether a monitor is found through a table rather than through its object's header.
    pub monitor_table: bool,
    pub hashes_secondaries: bool,
    pub keeps_frame_pointer: bool,
    pub faults_on_null: bool,
    pub shadow_pages: i32,
    pub reserves_stack: bool,
    pub receiver_rows: usize,
    pub features: Features,
    pub inlines: bool,
}

/// A flag that this build lacks counts as zero.
struct Reader<'a>(&'a dyn Vm);

impl Reader<'_> {
    fn number(&self, name: &'static str) -> i64 {
        self.0.ask(&Question::Flag(name.into())).word().unwrap_or(0) as i64
    }

    fn is_on(&self, name: &'static str) -> bool {
        self.number(name) != 0
    }

    fn check_support(&self) -> Result<(), Unsupported> {
        let refusals = [
            (self.is_on("UseShenandoahGC"), "-XX:+UseShenandoahGC; choose G1, ZGC, Parallel or Serial"),
            (!self.is_on("UseCompressedClassPointers"), "-XX:-UseCompressedClassPointers"),
            (self.number("UseSSE") < 4, "-XX:UseSSE below 4, nor a processor without SSE4.1"),
            (!self.is_on("UsePopCountInstruction"), "-XX:-UsePopCountInstruction, nor a processor without POPCNT"),
        ];
        let refused = refusals.into_iter().find(|&(applies, _)| applies);
        refused.map_or(Ok(()), |(_, what)| Err(Unsupported(format!("Sargasso does not support {what}."))))
    }

    fn collector(&self) -> Result<Collector, Unsupported> {
        match () {
            () if self.is_on("UseG1GC") => Ok(Collector::G1),
            () if self.is_on("UseSerialGC") || self.is_on("UseParallelGC") => Ok(Collector::Cards),
            () if self.is_on("UseZGC") => Ok(Collector::Z),
            () if self.is_on("UseEpsilonGC") => Ok(Collector::None),
            () => Err(Unsupported(
                "Sargasso does not know this collector; choose G1, ZGC, Parallel or Serial.".to_owned(),
            )),
        }
    }

    fn references(&self, object: &ObjectLayout, addresses: &Addresses) -> References {
        match (addresses.narrow_base != 0, object.narrow_shift as u8) {
            _ if !self.is_on("UseCompressedOops") => References::Whole,
            (false, 0) => References::Unscaled,
            (based, shift) => References::Compressed(Compression { shift, based }),
        }
    }

    fn features(&self, raw: &VmConfiguration) -> Result<Features, Unsupported> {
        let has_bmi2 = raw.value("VM_Version::_features")? >> raw.value("VM_Version::CPU_BMI2")? & 1 != 0;
        let avx = self.number("UseAVX") > 0;
        Ok(Features {
            avx,
            fma: avx && self.is_on("UseFMA"),
            lzcnt: self.is_on("UseCountLeadingZerosInstruction"),
            bmi1: self.is_on("UseCountTrailingZerosInstruction"),
            bmi2: avx && has_bmi2 && self.is_on("UseBMI2Instructions"),
        })
    }
}

impl Flags {
    pub fn read(
        raw: &VmConfiguration,
        vm: &dyn Vm,
        object: &ObjectLayout,
        addresses: &Addresses,
    ) -> Result<Self, Unsupported> {
        let flags = Reader(vm);
        flags.check_support()?;
        let is_lightweight = flags.number("LockingMode") == i64::from(object.lightweight_locking);
        Ok(Self {
            collector: flags.collector()?,
            references: flags.references(object, addresses),
            compact_headers: flags.is_on("UseCompactObjectHeaders"),
            object_alignment: flags.number("ObjectAlignmentInBytes"),
            prefetch_distance: flags
                .is_on("AllocatePrefetchStyle")
                .then(|| flags.number("AllocatePrefetchDistance") as i32),
            skips_initial_marks: flags.is_on("ReduceInitialCardMarks"),
            locks_inline: is_lightweight && !flags.is_on("DiagnoseSyncOnValueBasedClasses"),
            monitor_table: flags.is_on("UseObjectMonitorTable"),
            hashes_secondaries: flags.is_on("UseSecondarySupersTable"),
            keeps_frame_pointer: flags.is_on("PreserveFramePointer"),
            faults_on_null: flags.is_on("ImplicitNullChecks"),
            shadow_pages: flags.number("StackShadowPages") as i32,
            reserves_stack: flags.is_on("StackReservedPages"),
            receiver_rows: flags.number("TypeProfileWidth") as usize,
            features: flags.features(raw)?,
            inlines: flags.is_on("Inline"),
        })
    }
}
