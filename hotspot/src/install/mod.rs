//! Writes code's metadata as the stream that HotSpot's installer reads, and hands both over.
//!
//! The stream is little-endian and unaligned. `docs/hotspot.md` gives its grammar.

mod positions;
mod states;

use crate::config::{Codes, Config};
use crate::runtime::HotSpot;
use crate::shapes::{MethodShapes, VM_CALL};
use crate::{Address, Answer, Installation, Question, Task, Vm};
use sargasso_backend::{Code, Site, SiteKind};
use sargasso_ir::{Bailout, Position};
use sargasso_java::{Assumption, Metadata};

/// The size of the header of the stream's one chunk: a pointer to the next, and a length.
const CHUNK_HEADER: usize = 12;

/// Why code was not installed.
pub enum Rejection {
    /// The classes have changed, or the code cache is full. Trying again may help.
    ForNow,
    ForGood(Bailout),
    /// The installer has found it wrong, which is the compiler's fault.
    Malformed(String),
}

struct Stream<'a> {
    bytes: Vec<u8>,
    codes: &'a Codes,
    code: &'a Code,
    /// Whether some count was too large for its field.
    has_overflowed: bool,
}

impl<'a> Stream<'a> {
    fn new(codes: &'a Codes, code: &'a Code, flags: u8, name: Option<&str>) -> Self {
        let mut bytes = Vec::with_capacity(128 + 96 * code.sites.len());
        bytes.resize(CHUNK_HEADER, 0);
        let mut stream = Self { bytes, codes, code, has_overflowed: false };
        stream.u8(flags).u32(name.map_or(u32::MAX, |name| name.len() as u32));
        stream.bytes.extend(name.into_iter().flat_map(|name| name.bytes().chain([0])));
        stream
    }

    #[inline]
    fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes.push(value);
        self
    }

    #[inline]
    fn u16(&mut self, value: usize) -> &mut Self {
        self.has_overflowed |= value > u16::MAX.into();
        self.bytes.extend_from_slice(&(value as u16).to_le_bytes());
        self
    }

    #[inline]
    fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes.extend_from_slice(&value.to_le_bytes());
        self
    }

    #[inline]
    fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes.extend_from_slice(&value.to_le_bytes());
        self
    }

    fn sizes(&mut self, positions: usize) -> &mut Self {
        let code = self.code;
        self.u32((code.sites.len() + positions) as u32).u32(code.bytes.len() as u32).u32(code.frame_size)
    }

    /// Writes a site that needs no state and no metadata, if it is one.
    fn plain_site(&mut self, kind: SiteKind) {
        let codes = self.codes;
        match kind {
            SiteKind::Mark(VM_CALL) => self.vm_call(),
            SiteKind::Mark(mark) => _ = self.u8(codes.site_mark).u8(mark as u8),
            SiteKind::Call { target, .. } => _ = self.u8(codes.site_leaf).u64(target),
            SiteKind::Handler(handler) => _ = self.u8(codes.site_handler).u32(handler),
            SiteKind::Frame(_) => unreachable!("the VM asks for no steps of a frame"),
            _ => unreachable!("a stub has no {kind:?}"),
        }
    }

    /// A stub's call of the VM: no references, no frames, and where the caller's registers are.
    fn vm_call(&mut self) {
        let (codes, saved) = (self.codes, &self.code.saved_registers);
        self.u8(codes.site_foreign).u64(0).u8(codes.has_map | codes.has_saved_registers).u16(8).u16(0).u16(saved.len());
        saved.iter().for_each(|&(register, offset)| _ = self.u16(register.0.into()).u16(offset as usize / 8));
        self.u16(0);
    }

    fn send(mut self, vm: &dyn Vm, installation: Installation) -> Result<Address, Rejection> {
        if self.has_overflowed {
            return Err(Rejection::ForGood(Bailout::new("the code is too large for the installer")));
        }
        let length = (self.bytes.len() - CHUNK_HEADER) as u32;
        self.bytes[8..CHUNK_HEADER].copy_from_slice(&length.to_le_bytes());
        let installation = Installation { stream: self.bytes, code: self.code.bytes.clone(), ..installation };
        match vm.ask(&Question::Install(Box::new(installation))) {
            Answer::Words(words) if words[0] == u64::from(self.codes.installed) => Ok(words[1]),
            Answer::Words(words) if words[0] < self.codes.first_permanent_failure.into() => Err(Rejection::ForNow),
            Answer::Text(message) => Err(Rejection::Malformed(message)),
            _ => Err(Rejection::ForGood(Bailout::new("the code is too large"))),
        }
    }
}

pub fn stub(config: &Config, vm: &dyn Vm, name: &str, code: &Code) -> Result<Address, Bailout> {
    let mut stream = Stream::new(&config.codes, code, 0, Some(name));
    stream.sizes(0).u32(0).u8(8).u16(0).u16(0).u16(0);
    code.sites.iter().for_each(|site| stream.u32(site.offset).plain_site(site.kind));
    stream.send(vm, Installation::default()).map_err(|rejection| match rejection {
        Rejection::ForNow => Bailout::new("the code cache has no room for the stubs"),
        Rejection::ForGood(reason) => reason,
        Rejection::Malformed(message) => Bailout::new(format!("the installer rejects a stub: {message}")),
    })
}

pub fn method(
    host: &HotSpot,
    vm: &dyn Vm,
    task: &Task,
    code: &Code,
    shapes: MethodShapes<'_>,
) -> Result<(), Rejection> {
    let (codes, summary, classes) = (&host.config().codes, host.java.summary(), host.embedded.borrow());
    let flags = codes.is_method | codes.has_assumptions | codes.has_methods | codes.has_rescue_slot;
    let mut writer = MethodWriter { stream: Stream::new(codes, code, flags, None), host, objects: Vec::new() };
    let is_scoped = summary.methods.iter().any(|inlined| host.metadata.method(inlined.function).hints.is_scoped);
    writer
        .stream
        .u64(task.method)
        .u32(task.entry.unwrap_or(u32::MAX))
        .u64(task.state)
        .u8(summary.uses_unsafe.into())
        .u8(is_scoped.into())
        .u32(task.id);
    writer.dependencies();

    let linked_calls = code.sites.iter().filter(|site| matches!(site.kind, SiteKind::Invoke { .. })).count();
    let positions = writer.positions();
    let stream = writer
        .stream
        .sizes(positions.len())
        .u32(shapes.rescue_slot)
        .u8(0)
        .u32(8 * classes.len() as u32)
        .u8(8)
        .u16(linked_calls)
        .u16(linked_calls);
    // The data section is there only to make the code keep its classes loaded.
    stream.u16(classes.len());
    for (&class, offset) in classes.iter().zip((0..).step_by(8)) {
        stream.u32(offset).u8(codes.patch_class).u64(host.metadata.klass(class).address);
    }
    writer.sites(&positions);
    let (data, failure_list) = (vec![0; 8 * classes.len()], host.metadata.failure_list);
    let installation = Installation {
        is_method: true,
        data,
        failure_list,
        speculations: shapes.speculations,
        ..Installation::default()
    };
    writer.stream.send(vm, installation).map(drop)
}

struct MethodWriter<'a> {
    stream: Stream<'a>,
    host: &'a HotSpot,
    /// The numbers of the current site's virtual objects.
    objects: Vec<u32>,
}

impl MethodWriter<'_> {
    /// The assumptions, and the methods whose redefinition invalidates the code.
    fn dependencies(&mut self) {
        let (metadata, summary, stream) = (&self.host.metadata, self.host.java.summary(), &mut self.stream);
        let (codes, class) = (stream.codes, |class| metadata.klass(class).address);
        stream.u16(summary.assumptions.len());
        for &assumption in &summary.assumptions {
            match assumption {
                Assumption::Leaf(leaf) => stream.u8(codes.leaf_type).u64(class(leaf)),
                Assumption::ConcreteSubtype(context, subtype) => {
                    stream.u8(codes.concrete_subtype).u64(class(context)).u64(class(subtype))
                }
                Assumption::UniqueMethod(context, method) => {
                    stream.u8(codes.concrete_method).u64(class(context)).u64(metadata.vm_method(method).address)
                }
                Assumption::NoFinalizer(context) => stream.u8(codes.no_finalizer).u64(class(context)),
                Assumption::CallSiteTarget(site, target) => stream
                    .u8(codes.call_site_target)
                    .u8(codes.object)
                    .u64(metadata.handle(site))
                    .u8(codes.object)
                    .u64(metadata.handle(target)),
            };
        }
        let mut methods: Vec<_> = summary.methods.iter().map(|inlined| inlined.function).collect();
        methods.sort_unstable();
        methods.dedup();
        stream.u16(methods.len());
        methods.into_iter().for_each(|method| _ = stream.u64(metadata.vm_method(method).address));
    }

    /// The installer takes sites and positions as one list, by offset.
    fn sites(&mut self, positions: &[(u32, Position)]) {
        let mut positions = positions.iter().copied().peekable();
        for site in &self.stream.code.sites {
            while let Some(earlier) = positions.next_if(|&(offset, _)| offset <= site.offset) {
                self.position(earlier);
            }
            self.site(site);
        }
        positions.for_each(|rest| self.position(rest));
    }

    fn site(&mut self, &Site { offset, kind }: &Site) {
        let (codes, metadata) = (self.stream.codes, &self.host.metadata);
        let stream = self.stream.u32(offset);
        let debug = match kind {
            SiteKind::Invoke { function, debug } => {
                stream.u8(codes.site_call).u64(metadata.vm_method(function).address).u8(1);
                debug
            }
            SiteKind::Call { target, debug: Some(debug) } => {
                stream.u8(codes.site_foreign).u64(target);
                debug
            }
            SiteKind::Poll(debug) | SiteKind::NullFault(debug) => {
                stream.u8(if matches!(kind, SiteKind::Poll(_)) { codes.site_safepoint } else { codes.site_null_fault });
                debug
            }
            SiteKind::Object(object) => {
                stream.u8(codes.site_patch).u8(codes.patch_object).u64(metadata.handle(object));
                return;
            }
            _ => return stream.plain_site(kind),
        };
        self.debug_info(debug);
    }
}
