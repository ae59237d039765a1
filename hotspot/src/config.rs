//! The VM's offsets, constants and addresses. All are looked up by name, once.

use crate::flags::{Collector, Flags};
use crate::{Address, Question, Vm};
use sargasso_ir::nodes::MemoryType;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// What the VM says of itself at start-up.
#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct VmConfiguration {
    /// The offsets of fields, the values of static fields, the constants and the addresses of functions, by C++ name.
    /// The number of the blackhole intrinsic is `vmIntrinsics::<blackhole>`.
    pub values: HashMap<String, i64>,
    /// The system properties.
    pub properties: Vec<(String, String)>,
}

/// One sentence on why Sargasso cannot serve this JVM.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);

impl VmConfiguration {
    /// A system property's value.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Checks that this is the JDK whose interface Sargasso knows.
    ///
    /// # Errors
    /// If it is another.
    pub fn check_version(&self) -> Result<(), Unsupported> {
        match self.property("java.vm.specification.version") {
            Some("25") => Ok(()),
            Some(version) => Err(Unsupported(format!("Sargasso needs JDK 25, but this is JDK {version}."))),
            None => Err(Unsupported("Sargasso needs JDK 25, but this is an older JDK.".to_owned())),
        }
    }

    /// The value with this C++ name.
    ///
    /// # Errors
    /// If the VM does not export it.
    pub fn value(&self, name: &str) -> Result<i64, Unsupported> {
        self.values.get(name).copied().ok_or_else(|| {
            Unsupported(format!("Sargasso needs `{name}`, which this build of the JDK does not export."))
        })
    }
}

/// Declares a struct whose fields are looked up by name. Each name follows a prefix, which may be empty.
macro_rules! looked_up {
    ($(#[$doc:meta])* $name:ident: $type:ty { $($prefix:literal { $($field:ident = $key:literal),* $(,)? })* }) => {
        $(#[$doc])*
        pub struct $name {
            $($(pub $field: $type,)*)*
        }

        impl $name {
            fn look_up(vm: &VmConfiguration) -> Result<Self, Unsupported> {
                Ok(Self { $($($field: vm.value(concat!($prefix, $key))? as $type,)*)* })
            }
        }
    };
}

looked_up!(
    /// The fields of a `JavaThread`. The parts of an embedded structure are relative to that.
    ThreadLayout: i32 {
        "JavaThread::" {
            anchor = "_anchor", exception = "_exception_oop", exception_pc = "_exception_pc",
            pending_deoptimization = "_pending_deoptimization", failed_speculation = "_pending_failed_speculation",
            saved_exception_pc = "_saved_exception_pc", result = "_vm_result_oop", carrier = "_threadObj",
            current = "_vthread", scoped_values = "_scopedValueCache", lock_stack = "_lock_stack",
            owner_id = "_monitor_owner_id", unlocked_monitor = "_unlocked_inflated_monitor",
            reserved_activation = "_stack_overflow_state._reserved_stack_activation",
        }
        "JavaFrameAnchor::" { last_sp = "_last_Java_sp", last_fp = "_last_Java_fp", last_pc = "_last_Java_pc" }
        "Thread::" { tlab = "_tlab", poll_data = "_poll_data" }
        "ThreadLocalAllocBuffer::" { tlab_top = "_top", tlab_end = "_end" }
        "SafepointMechanism::ThreadData::" { polling_word = "_polling_word", polling_page = "_polling_page" }
        "LockStack::" { lock_stack_top = "_top", lock_stack_end = "_end_offset" }
        "G1ThreadLocalData::" {
            marking = "satb_mark_queue_active_offset", mark_index = "satb_mark_queue_index_offset",
            mark_buffer = "satb_mark_queue_buffer_offset", card_index = "dirty_card_queue_index_offset",
            card_buffer = "dirty_card_queue_buffer_offset",
        }
        "" {
            pending_exception = "ThreadShadow::_pending_exception",
            disarmed = "CompilerToVM::Data::thread_disarmed_guard_value_offset",
        }
    }
);

looked_up!(
    /// The fields of a `Klass`, and what their bits mean.
    KlassLayout: i32 {
        "Klass::" {
            name = "_name", superclass = "_super", subclass = "_subklass", sibling = "_next_sibling",
            access_flags = "_access_flags", flags = "_misc_flags._flags", loader_data = "_class_loader_data",
            layout = "_layout_helper", mirror = "_java_mirror", prototype = "_prototype_header",
            check_offset = "_super_check_offset", secondary_cache = "_secondary_super_cache",
            secondaries = "_secondary_supers", secondary_bitmap = "_secondary_supers_bitmap", hash_slot = "_hash_slot",
            slow_path_bit = "_lh_instance_slow_path_bit", header_size_shift = "_lh_header_size_shift",
            header_size_mask = "_lh_header_size_mask", element_shift_mask = "_lh_log2_element_size_mask",
        }
        "InstanceKlass::" {
            init_state = "_init_state", init_thread = "_init_thread", pool = "_constants", linked = "linked",
            field_list = "_fieldinfo_stream", initializing = "being_initialized", initialized = "fully_initialized",
        }
        "KlassFlags::_misc_" {
            is_hidden = "is_hidden_class", has_finalizer = "has_finalizer", is_cloneable = "is_cloneable_fast",
        }
        "Array<Klass*>::" { list_length = "_length", list_items = "_data[0]" }
        "java_lang_Class::" { in_mirror = "_klass_offset", array_in_mirror = "_array_klass_offset" }
        "" {
            element = "ObjArrayKlass::_element_klass", size = "CompilerToVM::Data::Klass_vtable_start_offset",
            speculated = "CompiledICData::_speculated_klass",
        }
    }
);

looked_up!(
    /// The fields of a `Method`, its `ConstMethod` and its constant pool.
    MethodLayout: i32 {
        "Method::" {
            constant_part = "_constMethod", access_flags = "_access_flags", data = "_method_data",
            vtable_index = "_vtable_index", intrinsic = "_intrinsic_id",
        }
        "ConstMethod::" {
            pool = "_constants", flags = "_flags._flags", code_size = "_code_size", name = "_name_index",
            signature = "_signature_index", max_locals = "_max_locals", max_stack = "_max_stack",
        }
        "ConstMethodFlags::_misc_" {
            has_handlers = "has_exception_table", reserves_stack = "reserved_stack_access", is_scoped = "is_scoped",
            changes_thread = "changes_current_thread",
        }
        "ConstantPool::" { pool_holder = "_pool_holder", pool_tags = "_tags", source_file = "_source_file_name_index" }
        "JVM_CONSTANT_" { unresolved_class = "UnresolvedClass" }
        "" {
            pool_slots = "CompilerToVM::Data::sizeof_ConstantPool", tag_items = "Array<u1>::_data",
            stable_bit = "FieldInfo::FieldFlags::_ff_stable", blackhole = "vmIntrinsics::<blackhole>",
            reports_exceptions = "JVMCICompileState::_jvmti_can_post_on_exceptions",
            pops_frames = "JVMCICompileState::_jvmti_can_pop_frame",
            reads_locals = "JVMCICompileState::_jvmti_can_access_local_variables",
        }
    }
);

looked_up!(
    /// The layout of a `MethodData` and its records.
    ProfileLayout: usize {
        "MethodData::" {
            size = "_size", records_size = "_data_size", records = "_data[0]", compiled_size = "_jvmci_ir_size",
            trap_counts = "_compiler_counters._trap_hist._array[0]",
        }
        "DataLayout::" {
            tag = "_header._struct._tag", flags = "_header._struct._flags", bci = "_header._struct._bci",
            cells = "_cells[0]", bit_tag = "bit_data_tag", counter_tag = "counter_data_tag", jump_tag = "jump_data_tag",
            branch_tag = "branch_data_tag", switch_tag = "multi_branch_data_tag", cast_tag = "receiver_type_data_tag",
            call_tag = "virtual_call_data_tag", typed_call_tag = "virtual_call_type_data_tag",
            typed_counter_tag = "call_type_data_tag", trap_tag = "speculative_trap_data_tag",
        }
        "BitData::" { null_seen = "null_seen_flag", exception_seen = "exception_seen_flag" }
        "ReceiverTypeData::" {
            receiver = "receiver0_offset", receiver_count = "count0_offset", row = "receiver_type_row_cell_count",
        }
        "" {
            not_taken = "BranchData::not_taken_off_set", first_case = "ArrayData::array_start_off_set",
            case = "MultiBranchData::per_case_cell_count", osr_traps = "Deoptimization::Reason_TRAP_HISTORY_LENGTH",
        }
    }
);

looked_up!(
    /// An object's header, its monitor, and the card table's values.
    ObjectLayout: i32 {
        "markWord::" {
            hash_shift = "hash_shift", hash_mask = "hash_mask", class_shift = "klass_shift",
            lock_mask = "lock_mask_in_place", unlocked = "unlocked_value", inflated = "monitor_value",
        }
        "ObjectMonitor::" { owner = "_owner", recursions = "_recursions", waiting = "_entry_list", successor = "_succ" }
        "CompilerToVM::Data::" {
            class = "oopDesc_klass_offset_in_bytes", array_length = "arrayOopDesc_length_offset_in_bytes",
            card_shift = "cardtable_shift", narrow_shift = "Universe_narrow_oop_shift",
            narrow_class_shift = "Universe_narrow_klass_shift", page_size = "vm_page_size",
        }
        "" {
            dirty_card = "CardTable::dirty_card", young_card = "G1CardTable::g1_young_gen",
            region_shift = "G1HeapRegion::LogOfHRGrainBytes", lightweight_locking = "LockingMode::LM_LIGHTWEIGHT",
        }
    }
);

looked_up!(
    /// The VM's functions, blobs and tables.
    Addresses: Address {
        "CompilerToVM::Data::" {
            uncommon_trap = "SharedRuntime_deopt_blob_uncommon_trap", unpack = "SharedRuntime_deopt_blob_unpack",
            cache_miss = "SharedRuntime_ic_miss_stub", wrong_method = "SharedRuntime_handle_wrong_method_stub",
            return_poll = "SharedRuntime_polling_page_return_handler", entry_barrier = "nmethod_entry_barrier",
            delayed_overflow = "SharedRuntime_throw_delayed_StackOverflowError_entry",
            empty_cache = "Universe_non_oop_bits", card_table = "cardtable_start_address",
            narrow_base = "Universe_narrow_oop_base", narrow_class_base = "Universe_narrow_klass_base",
            constructor_name = "symbol_init", reports_allocations = "_should_notify_object_alloc",
        }
        "JVMCIRuntime::" {
            new_instance = "new_instance_or_null", new_array = "new_array_or_null",
            new_multi_array = "new_multi_array_or_null", monitor_enter = "monitorenter", monitor_exit = "monitorexit",
            identity_hash = "identity_hash_code", find_handler = "exception_handler_for_pc",
            throw = "throw_and_post_jvmti_exception", throw_with_class = "throw_klass_external_name_exception",
            throw_class_cast = "throw_class_cast_exception", mark_overflow = "write_barrier_pre",
            card_overflow = "write_barrier_post",
        }
        "SharedRuntime::" {
            find_caller_handler = "exception_handler_for_return_address", end_migration = "OSR_migration_end",
            register_finalizer = "register_finalizer", enable_reserved_zone = "enable_stack_reserved_zone",
            float_remainder = "frem", double_remainder = "drem",
        }
        "os::" { nanoseconds = "javaTimeNanos", milliseconds = "javaTimeMillis" }
    }
);

looked_up!(
    /// ZGC's slow paths. Those that peek do not keep the object alive.
    ZgcRoutines: Address {
        "ZBarrierSetRuntime::" {
            load = "load_barrier_on_oop_field_preloaded", load_weak = "load_barrier_on_weak_oop_field_preloaded",
            peek_weak = "no_keepalive_load_barrier_on_weak_oop_field_preloaded",
            peek_phantom = "no_keepalive_load_barrier_on_phantom_oop_field_preloaded",
            before_store = "store_barrier_on_oop_field_without_healing",
            before_exchange = "store_barrier_on_oop_field_with_healing",
        }
    }
);

looked_up!(
    /// The numbers of the installer's stream, and of deoptimization.
    Codes: u8 {
        "CodeInstaller::" {
            verified_entry = "VERIFIED_ENTRY", unverified_entry = "UNVERIFIED_ENTRY", osr_entry = "OSR_ENTRY",
            exception_entry = "EXCEPTION_HANDLER_ENTRY", deopt_entry = "DEOPT_HANDLER_ENTRY",
            handle_deopt_entry = "DEOPT_MH_HANDLER_ENTRY", frame_complete = "FRAME_COMPLETE",
            entry_barrier = "ENTRY_BARRIER_PATCH", invoke_interface = "INVOKEINTERFACE",
            invoke_virtual = "INVOKEVIRTUAL", invoke_static = "INVOKESTATIC", invoke_special = "INVOKESPECIAL",
            poll = "POLL_FAR", return_poll = "POLL_RETURN_FAR",
            before_color_shift = "Z_BARRIER_RELOCATION_FORMAT_LOAD_GOOD_BEFORE_SHL",
            after_unmarked_mask = "Z_BARRIER_RELOCATION_FORMAT_MARK_BAD_AFTER_TEST",
            after_store_mask = "Z_BARRIER_RELOCATION_FORMAT_STORE_BAD_AFTER_TEST",
            after_good_color = "Z_BARRIER_RELOCATION_FORMAT_STORE_GOOD_AFTER_OR",
            site_call = "SITE_CALL", site_foreign = "SITE_FOREIGN_CALL", site_leaf = "SITE_FOREIGN_CALL_NO_DEBUG_INFO",
            site_safepoint = "SITE_SAFEPOINT", site_null_fault = "SITE_IMPLICIT_EXCEPTION", site_mark = "SITE_MARK",
            site_patch = "SITE_DATA_PATCH", site_handler = "SITE_EXCEPTION_HANDLER", patch_object = "PATCH_JOBJECT",
            site_position = "SITE_INFOPOINT",
            patch_class = "PATCH_KLASS", dead = "ILLEGAL", register = "REGISTER_PRIMITIVE",
            register_reference = "REGISTER_OOP", register_narrow = "REGISTER_NARROW_OOP", slot = "STACK_SLOT_PRIMITIVE",
            slot_reference = "STACK_SLOT_OOP", slot_narrow = "STACK_SLOT_NARROW_OOP", null = "NULL_CONSTANT",
            constant = "PRIMITIVE8", object = "JOBJECT", leaf_type = "LEAF_TYPE", concrete_subtype = "CONCRETE_SUBTYPE",
            concrete_method = "CONCRETE_METHOD", no_finalizer = "NO_FINALIZABLE_SUBCLASS",
            call_site_target = "CALLSITE_TARGET_VALUE", is_method = "HCC_IS_NMETHOD",
            has_assumptions = "HCC_HAS_ASSUMPTIONS", has_methods = "HCC_HAS_METHODS",
            has_rescue_slot = "HCC_HAS_DEOPT_RESCUE_SLOT", has_map = "DI_HAS_REFERENCE_MAP",
            has_saved_registers = "DI_HAS_CALLEE_SAVE_INFO", has_frames = "DI_HAS_FRAMES",
            has_locals = "DIF_HAS_LOCALS", has_stack = "DIF_HAS_STACK", has_locks = "DIF_HAS_LOCKS",
            during_call = "DIF_DURING_CALL", rethrows = "DIF_RETHROW_EXCEPTION", virtual_object = "VIRTUAL_OBJECT_ID2",
        }
        "Deoptimization::" {
            null_check = "Reason_null_check", range_check = "Reason_range_check", class_check = "Reason_class_check",
            array_check = "Reason_array_check", division = "Reason_div0_check", unreached = "Reason_unreached0",
            type_profile = "Reason_type_checked_inlining", unresolved = "Reason_unresolved",
            no_handler = "Reason_not_compiled_exception_handler", constraint = "Reason_constraint",
            keep_code = "Action_none", reinterpret = "Action_reinterpret", reason_shift = "_reason_shift",
        }
        "JVMCI::" { installed = "ok", first_permanent_failure = "first_permanent_bailout" }
        "" { speculation_length_bits = "JVMCINMethodData::SPECULATION_LENGTH_BITS" }
    }
);

/// All that stays the same from one compilation to the next.
pub struct Config {
    pub thread: ThreadLayout,
    pub klass: KlassLayout,
    pub method: MethodLayout,
    pub profile: ProfileLayout,
    pub object: ObjectLayout,
    pub addresses: Addresses,
    pub codes: Codes,
    pub flags: Flags,
    /// Present if that is the collector.
    pub zgc: Option<ZgcRoutines>,
    /// The offset of an array's first element, by the logarithm of an element's size.
    pub array_bases: [i32; 4],
    /// The VM's hand-written routines that exist on this processor, by their C++ names without the class.
    routines: HashMap<String, Address>,
}

impl Config {
    pub fn new(raw: &VmConfiguration, vm: &dyn Vm) -> Result<Self, Unsupported> {
        raw.check_version()?;
        let (object, addresses) = (ObjectLayout::look_up(raw)?, Addresses::look_up(raw)?);
        let flags = Flags::read(raw, vm, &object, &addresses)?;
        if &*vm.symbol(addresses.constructor_name) != "<init>" {
            return Err(Unsupported("Sargasso cannot read the names of classes in this build of the JDK.".to_owned()));
        }
        let klass = KlassLayout::look_up(raw)?;
        // The status of a class's fields is not exported. It is the last word, at most two after their list.
        if !matches!(klass.size - klass.field_list, 16 | 24) {
            return Err(Unsupported("Sargasso cannot read the fields of classes in this build of the JDK.".to_owned()));
        }
        let is_routine = |name: &str| {
            name.strip_prefix("StubRoutines::_").or(name.strip_prefix("CompilerToVM::Data::")).map(str::to_owned)
        };
        Ok(Self {
            thread: ThreadLayout::look_up(raw)?,
            klass,
            method: MethodLayout::look_up(raw)?,
            profile: ProfileLayout::look_up(raw)?,
            codes: Codes::look_up(raw)?,
            zgc: (flags.collector == Collector::Z).then(|| ZgcRoutines::look_up(raw)).transpose()?,
            array_bases: ['B', 'S', 'I', 'J']
                .map(|letter| vm.ask(&Question::ArrayBase(letter)).word().unwrap_or(0) as i32),
            routines: raw
                .values
                .iter()
                .filter(|(_, value)| **value != 0)
                .filter_map(|(name, &value)| Some((is_routine(name)?, value as Address)))
                .collect(),
            object,
            addresses,
            flags,
        })
    }

    pub fn routine(&self, name: &str) -> Option<Address> {
        self.routines.get(name).copied()
    }

    /// The offset of an array's first element, and the logarithm of an element's size.
    pub fn array_layout(&self, element: MemoryType) -> (i32, u8) {
        let stored = if element == MemoryType::Reference { self.flags.references.memory_type() } else { element };
        (self.array_bases[stored.size().ilog2() as usize], stored.size().ilog2() as u8)
    }
}
