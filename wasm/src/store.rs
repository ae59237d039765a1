//! Makes instances of modules, and calls their functions.
#![allow(unsafe_code)]

use crate::cells::{self, Cell, PAGE};
use crate::module::{Contents, Entity, Module, Space, type_of};
use crate::{TRAPS, Trap};
use anyhow::{Context, Result, anyhow, bail, ensure};
use sargasso::{CallError, Function, Scalar};
use std::collections::HashMap;
use std::rc::Rc;
use wasmparser::{ConstExpr, DataKind, ElementItems, ElementKind, FuncType, Operator};

/// How much of the stack a call may use. The thread needs 1 MiB more, for the frame that finds the limit.
const STACK_SIZE: u64 = 512 << 10;
const MAX_TABLE_SIZE: u64 = 10_000_000;

/// Something that an instance exports.
#[derive(Clone)]
pub struct Extern {
    cells: Rc<[Cell]>,
    index: usize,
    entity: Entity,
    function: Option<(Function, FuncType)>,
}

/// An instance's exports by name.
pub type Instance = HashMap<String, Extern>;

/// Keeps instances and their code alive, as tables refer to them by address. Use an [`Extern`] with its own store only.
#[derive(Default)]
pub struct Store(Vec<(Rc<[Cell]>, Vec<Function>)>);

impl Extern {
    fn cell(&self) -> &Cell {
        &self.cells[self.index]
    }

    /// The bits of a global.
    pub fn value(&self) -> u64 {
        self.cell().words[0].get()
    }

    fn fits(&self, wanted: &Entity) -> bool {
        let is_within = |size: u64, maximum: Option<u64>, least: u64, most: Option<u64>| {
            self.cell().words[1].get() / size >= least && most.is_none_or(|most| maximum.is_some_and(|own| own <= most))
        };
        match (&self.entity, wanted) {
            (Entity::Table(own), Entity::Table(ty)) => {
                own.element_type == ty.element_type && is_within(8, own.maximum, ty.initial, ty.maximum)
            }
            (Entity::Memory(own), Entity::Memory(ty)) => is_within(PAGE, own.maximum, ty.initial, ty.maximum),
            (own, wanted) => own == wanted,
        }
    }
}

impl Store {
    /// Makes an instance, with the imports that `resolve` finds by their module's and their own name.
    ///
    /// # Errors
    /// If an import is missing or does not fit, or a segment or the start function traps.
    pub fn instantiate(
        &mut self,
        module: &Module<'_>,
        resolve: impl Fn(&str, &str) -> Option<Extern>,
    ) -> Result<Instance> {
        let contents = &module.contents;
        let cells: Rc<[Cell]> =
            (0..contents.cell(Space::Function, contents.functions.len() as u32)).map(|_| Cell::default()).collect();
        self.0.push((cells.clone(), module.functions.clone()));
        cells[1].set(
            [cells::copy as *const (), cells::fill as *const (), cells::grow as *const ()]
                .map(|code| code.addr() as u64),
        );
        let mut new = NewInstance { contents, functions: &module.functions, cells, imports: HashMap::new() };
        for &(from, name, space, index) in &contents.imports {
            let found = resolve(from, name).with_context(|| format!("unknown import {from}.{name}"))?;
            ensure!(found.fits(contents.entity(space, index)), "incompatible import type of {from}.{name}");
            new.cells[contents.cell(space, index)].words[0].set(found.cell().address());
            new.imports.insert(contents.cell(space, index), found);
        }
        new.define_entities()?;
        new.apply_segments()?;
        contents.start.map(|start| self.call(&new.get(Space::Function, start), &[])).transpose()?;
        Ok(contents.exports.iter().map(|&(name, space, index)| (name.to_owned(), new.get(space, index))).collect())
    }

    /// Calls a function. Values are their bits.
    ///
    /// # Errors
    /// Why it has trapped, or that the arguments do not fit.
    pub fn call(&self, callee: &Extern, arguments: &[u64]) -> Result<Vec<u64>> {
        let (function, ty) = callee.function.as_ref().context("it is no function")?;
        ensure!(self.0.iter().any(|(cells, _)| Rc::ptr_eq(cells, &callee.cells)), "it belongs to another store");
        let mut results = vec![0_u64; ty.results().len()];
        let limit = (&raw const results).addr() as u64 - STACK_SIZE;
        self.0.iter().for_each(|(cells, _)| cells[0].words[0].set(limit));
        let own = arguments.iter().zip(ty.params()).map(|(&bits, &ty)| type_of(ty).scalar(bits));
        let room = (results.len() > 1).then(|| Scalar::I64(results.as_mut_ptr().expose_provenance() as i64));
        let all: Vec<_> = [Scalar::I64(callee.cells[0].address() as i64)].into_iter().chain(own).chain(room).collect();
        // SAFETY: the code is valid WebAssembly that checks its accesses, and the store keeps all that it can reach.
        match unsafe { function.call_dynamic(None, &all) } {
            Ok(first) => first.into_iter().for_each(|first| results[0] = first.to_bits()),
            Err(CallError::Trap(number)) => bail!(TRAPS[number as usize]),
            Err(error) => bail!(error),
        }
        Ok(results)
    }
}

struct NewInstance<'a> {
    contents: &'a Contents<'a>,
    functions: &'a [Function],
    cells: Rc<[Cell]>,
    /// By the number of the cell that points to each.
    imports: HashMap<usize, Extern>,
}

impl NewInstance<'_> {
    fn get(&self, space: Space, index: u32) -> Extern {
        let (contents, number) = (self.contents, self.contents.cell(space, index));
        self.imports.get(&number).cloned().unwrap_or_else(|| {
            let own = || self.functions[(index - contents.imported[space as usize]) as usize].clone();
            let function = (space == Space::Function).then(|| (own(), contents.function_type(index).clone()));
            Extern { cells: self.cells.clone(), index: number, entity: contents.entity(space, index).clone(), function }
        })
    }

    fn evaluate(&self, expression: &ConstExpr<'_>) -> Result<u64> {
        Ok(match expression.get_operators_reader().read()? {
            Operator::I32Const { value } => value.cast_unsigned().into(),
            Operator::I64Const { value } => value.cast_unsigned(),
            Operator::F32Const { value } => value.bits().into(),
            Operator::F64Const { value } => value.bits(),
            Operator::GlobalGet { global_index } => self.get(Space::Global, global_index).value(),
            Operator::RefFunc { function_index } => self.get(Space::Function, function_index).cell().address(),
            _ => 0,
        })
    }

    fn define_entities(&self) -> Result<()> {
        for space in [Space::Function, Space::Table, Space::Memory, Space::Global] {
            let first = self.contents.imported[space as usize];
            for (own, entity) in self.contents.entities[space as usize][first as usize..].iter().enumerate() {
                let cell = &self.cells[self.contents.cell(space, first) + own];
                let allocate = |size: u64, initial: u64, maximum: u64| {
                    cell.words[2].set(size * maximum);
                    (initial <= maximum).then(|| cell.change_bytes(|bytes| *bytes = vec![0; (size * initial) as usize]))
                };
                match *entity {
                    Entity::Function(ty) => {
                        cell.set([self.functions[own].pointer().addr() as u64, self.cells[0].address(), ty.into()])
                    }
                    Entity::Table(ty) => allocate(8, ty.initial, ty.maximum.unwrap_or(u64::MAX).min(MAX_TABLE_SIZE))
                        .context("a table is too large")?,
                    Entity::Memory(ty) => {
                        allocate(PAGE, ty.initial, ty.maximum.unwrap_or(PAGE)).context("a memory is too large")?
                    }
                    _ => cell.words[0].set(self.evaluate(&self.contents.globals[own])?),
                }
            }
        }
        Ok(())
    }

    fn apply_segments(&self) -> Result<()> {
        for (index, segment) in (0..).zip(&self.contents.elements) {
            let words: Vec<u64> = match segment.items.clone() {
                ElementItems::Functions(all) => all
                    .into_iter()
                    .map(|index| Ok(self.get(Space::Function, index?).cell().address()))
                    .collect::<Result<_>>(),
                ElementItems::Expressions(_, all) => {
                    all.into_iter().map(|expression| self.evaluate(&expression?)).collect()
                }
            }?;
            let bytes = words.into_iter().flat_map(u64::to_le_bytes).collect();
            match &segment.kind {
                ElementKind::Active { table_index, offset_expr } => {
                    self.initialize((Space::Table, table_index.unwrap_or(0)), offset_expr, bytes)?
                }
                ElementKind::Passive => self.get(Space::Element, index).cell().change_bytes(|own| *own = bytes),
                ElementKind::Declared => {}
            }
        }
        (0..).zip(&self.contents.data).try_for_each(|(index, segment)| match &segment.kind {
            DataKind::Active { memory_index, offset_expr } => {
                self.initialize((Space::Memory, *memory_index), offset_expr, segment.data.into())
            }
            DataKind::Passive => {
                self.get(Space::Data, index).cell().change_bytes(|own| *own = segment.data.into());
                Ok(())
            }
        })
    }

    fn initialize(&self, (space, index): (Space, u32), offset: &ConstExpr<'_>, bytes: Vec<u8>) -> Result<()> {
        let (size, trap) = if space == Space::Table { (8, Trap::Table) } else { (1, Trap::Memory) };
        let (from, count) = (Cell::default(), bytes.len() as u32 / size);
        from.change_bytes(|own| *own = bytes);
        let fits = cells::copy(self.get(space, index).cell(), &from, self.evaluate(offset)? as u32, 0, count, size);
        fits.then_some(()).ok_or_else(|| anyhow!(TRAPS[trap as usize]))
    }
}
