//! Reads and validates a module, and has its functions compiled.

use crate::cells::HEADER;
use crate::control::translate;
use anyhow::{Context, Result, bail};
use sargasso::aot::{ObjectFile, Target};
use sargasso::{Callable, Function, FunctionBuilder, Jit, Signature, Type};
use std::sync::{LazyLock, Mutex};
use wasmparser::*;

/// What has a cell, in the order of the cells. Those that code uses most come first, as near ones are shorter to reach.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Space {
    Memory,
    Global,
    Table,
    Data,
    Element,
    Function,
}

/// What an import asks for, or what a module defines.
#[derive(Clone, PartialEq, Debug)]
pub enum Entity {
    /// With its type's number, which is the same in all modules.
    Function(u32),
    Table(TableType),
    Memory(MemoryType),
    Global(GlobalType),
    Segment,
}

#[derive(Default)]
pub struct Contents<'a> {
    pub types: Vec<(FuncType, u32)>,
    /// For each function, the index of its type.
    pub functions: Vec<u32>,
    pub entities: [Vec<Entity>; 6],
    /// How many of each space's entities are imports.
    pub imported: [u32; 6],
    pub imports: Vec<(&'a str, &'a str, Space, u32)>,
    pub exports: Vec<(&'a str, Space, u32)>,
    pub globals: Vec<ConstExpr<'a>>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
    pub start: Option<u32>,
}

type Body<'a> = (FuncToValidate<ValidatorResources>, FunctionBody<'a>);

pub fn type_of(ty: ValType) -> Type {
    match ty {
        ValType::I32 => Type::I32,
        ValType::F32 => Type::F32,
        ValType::F64 => Type::F64,
        _ => Type::I64,
    }
}

/// The instance comes first. Results after the first are stored through a last parameter.
pub fn signature_of(ty: &FuncType) -> Signature {
    let (own, results) = (ty.params().iter().copied().map(type_of), (ty.results().len() > 1).then_some(Type::Pointer));
    Signature::new([Type::Pointer].into_iter().chain(own).chain(results), ty.results().first().copied().map(type_of))
}

fn numbered(ty: FuncType) -> (FuncType, u32) {
    static TYPES: LazyLock<Mutex<indexmap::IndexSet<FuncType>>> = LazyLock::new(Mutex::default);
    let number = TYPES.lock().expect("nothing panics with it").insert_full(ty.clone()).0;
    (ty, number as u32)
}

impl<'a> Contents<'a> {
    fn read(bytes: &'a [u8]) -> Result<(Self, Vec<Body<'a>>)> {
        let features = WasmFeatures::WASM2.difference(WasmFeatures::SIMD);
        let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(features));
        let (mut contents, mut bodies) = (Self::default(), Vec::new());
        parser.set_features(features);
        for payload in parser.parse_all(bytes) {
            let payload = payload?;
            match validator.payload(&payload)? {
                ValidPayload::Func(validator, body) => bodies.push((validator, body)),
                _ => contents.read_section(payload)?,
            }
        }
        Ok((contents, bodies))
    }

    fn read_section(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(all) => {
                self.types = all.into_iter_err_on_gc_types().map(|ty| ty.map(numbered)).collect::<Result<_, _>>()?
            }
            Payload::ImportSection(all) => all.into_imports().try_for_each(|import| self.import(import?))?,
            Payload::FunctionSection(all) => self.add_all(all, TypeRef::Func)?,
            Payload::TableSection(all) => self.add_all(all, |table| TypeRef::Table(table.ty))?,
            Payload::MemorySection(all) => self.add_all(all, TypeRef::Memory)?,
            Payload::GlobalSection(all) => {
                self.globals = all
                    .clone()
                    .into_iter()
                    .map(|global| global.map(|global| global.init_expr))
                    .collect::<Result<_, _>>()?;
                self.add_all(all, |global| TypeRef::Global(global.ty))?;
            }
            Payload::ExportSection(all) => {
                all.into_iter().try_for_each(|export| export.map(|export| self.export(export)))?
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(all) => self.elements = all.into_iter().collect::<Result<_, _>>()?,
            Payload::DataSection(all) => self.data = all.into_iter().collect::<Result<_, _>>()?,
            _ => return Ok(()),
        }
        self.entities[Space::Element as usize].resize(self.elements.len(), Entity::Segment);
        self.entities[Space::Data as usize].resize(self.data.len(), Entity::Segment);
        Ok(())
    }

    fn add_all<T: FromReader<'a>>(&mut self, all: SectionLimited<'a, T>, ty: impl Fn(T) -> TypeRef) -> Result<()> {
        all.into_iter().try_for_each(|item| self.add(ty(item?)).map(drop))
    }

    fn add(&mut self, ty: TypeRef) -> Result<Space> {
        let (space, entity) = match ty {
            TypeRef::Func(index) => {
                (Space::Function, Entity::Function(self.types[*self.functions.push_mut(index) as usize].1))
            }
            TypeRef::Table(ty) => (Space::Table, Entity::Table(ty)),
            TypeRef::Memory(ty) => (Space::Memory, Entity::Memory(ty)),
            TypeRef::Global(ty) => (Space::Global, Entity::Global(ty)),
            other => bail!("{other:?} is not in WebAssembly 2.0"),
        };
        self.entities[space as usize].push(entity);
        Ok(space)
    }

    fn import(&mut self, Import { module, name, ty }: Import<'a>) -> Result<()> {
        let space = self.add(ty)?;
        self.imports.push((module, name, space, self.imported[space as usize]));
        self.imported[space as usize] += 1;
        Ok(())
    }

    fn export(&mut self, Export { name, kind, index }: Export<'a>) {
        let space = match kind {
            ExternalKind::Table => Space::Table,
            ExternalKind::Memory => Space::Memory,
            ExternalKind::Global => Space::Global,
            _ => Space::Function,
        };
        self.exports.push((name, space, index));
    }

    pub fn entity(&self, space: Space, index: u32) -> &Entity {
        &self.entities[space as usize][index as usize]
    }

    pub fn is_imported(&self, space: Space, index: u32) -> bool {
        index < self.imported[space as usize]
    }

    /// The number of an entity's cell.
    pub fn cell(&self, space: Space, index: u32) -> usize {
        HEADER + self.entities[..space as usize].iter().map(Vec::len).sum::<usize>() + index as usize
    }

    pub fn function_type(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize] as usize].0
    }

    /// The name and the signature of each function that it defines.
    fn definitions(&self) -> impl Iterator<Item = (String, Signature)> {
        let own = self.imported[Space::Function as usize]..self.functions.len() as u32;
        own.map(|index| (format!("function{index}"), signature_of(self.function_type(index))))
    }

    /// Has `define` compile each body, which is validated as it is translated.
    fn define_all<F: Callable>(
        &self,
        bodies: Vec<Body<'_>>,
        functions: &[F],
        mut define: impl FnMut(&F, &mut dyn FnMut(&FunctionBuilder)) -> Result<()>,
    ) -> Result<()> {
        let mut allocations = Some(FuncValidatorAllocations::default());
        for ((validator, body), function) in bodies.into_iter().zip(functions) {
            let (mut validator, mut outcome) =
                (validator.into_validator(allocations.take().unwrap_or_default()), Ok(()));
            let defined = define(function, &mut |b| outcome = translate(b, self, functions, &mut validator, &body));
            outcome.and(defined).with_context(|| format!("in function {}", validator.index()))?;
            allocations = Some(validator.into_allocations());
        }
        Ok(())
    }
}

/// A compiled module.
pub struct Module<'a> {
    pub(crate) contents: Contents<'a>,
    pub(crate) functions: Vec<Function>,
}

impl<'a> Module<'a> {
    /// Validates and compiles a module.
    ///
    /// # Errors
    /// If it is malformed or invalid.
    pub fn new(jit: &Jit, bytes: &'a [u8]) -> Result<Self> {
        let (contents, bodies) = Contents::read(bytes)?;
        let functions: Vec<_> =
            contents.definitions().map(|(name, signature)| jit.declare_dynamic(&name, signature)).collect();
        contents.define_all(bodies, &functions, |function, build| Ok(function.define(build).map(drop)?))?;
        Ok(Self { contents, functions })
    }

    /// The functions that it defines.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }
}

/// The module's functions as an ELF object, to look at their code for any target.
///
/// # Errors
/// As [`Module::new`].
pub fn compile_object(target: Target, bytes: &[u8]) -> Result<Vec<u8>> {
    let ((contents, bodies), mut object) = (Contents::read(bytes)?, ObjectFile::new(target));
    let functions = contents
        .definitions()
        .map(|(name, signature)| object.declare(&name, signature))
        .collect::<Result<Vec<_>, _>>()?;
    contents.define_all(bodies, &functions, |function, build| Ok(object.define(function, build)?))?;
    Ok(object.finish())
}
