//! Builds LIR without a graph or a target.

use sargasso_backend::*;
use sargasso_ir::nodes::Resume;
use sargasso_ir::{FunctionId, ValueClass};
use std::ops::Range;

/// Outside every register file.
pub const PINNED: Register = Register(31);
pub const OUTGOING_SIZE: u32 = 32;
pub const SLOTS_SIZE: u32 = 16;

/// The lowest registers of each sort.
pub fn register_file(integers: u8, floats: u8) -> RegisterFile {
    let numbers = (0..integers).chain(Register::FIRST_FLOAT..Register::FIRST_FLOAT + floats);
    RegisterFile { allocatable: RegisterSet::of(&Vec::from_iter(numbers.map(Register))), parking: Register(63) }
}

pub fn operand(value: Value, access: Access, constraint: Constraint) -> Operand {
    Operand { value, access, constraint }
}

#[derive(Default)]
struct DraftBlock {
    instructions: Vec<(Vec<Operand>, Instruction)>,
    parameters: Vec<Value>,
    successors: Vec<usize>,
    frequency: f32,
    is_cold: bool,
}

/// Blocks are laid out in the order in which they are entered, but the cold ones last.
pub struct Draft {
    pub lir: Lir,
    blocks: Vec<DraftBlock>,
    entered: Vec<usize>,
    /// The blocks of each loop, from its header on. Inner loops come first.
    loops: Vec<Vec<usize>>,
}

fn append<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Range<u32> {
    let start = list.len() as u32;
    list.extend(items);
    start..list.len() as u32
}

impl Default for Draft {
    fn default() -> Self {
        let mut draft = Self { lir: Lir::default(), blocks: Vec::new(), entered: Vec::new(), loops: Vec::new() };
        draft.lir.clear();
        (draft.lir.outgoing_size, draft.lir.slots_size) = (OUTGOING_SIZE, SLOTS_SIZE);
        let entry = draft.block(&[]);
        draft.enter(entry, 1.0, false);
        draft
    }
}

impl Draft {
    pub fn value(&mut self, class: ValueClass) -> Value {
        self.lir.add_value(class, Origin::Computed)
    }

    pub fn block(&mut self, parameters: &[Value]) -> usize {
        self.blocks.push(DraftBlock { parameters: parameters.into(), ..DraftBlock::default() });
        self.blocks.len() - 1
    }

    /// Builds on in `block`.
    pub fn enter(&mut self, block: usize, frequency: f32, is_cold: bool) {
        (self.blocks[block].frequency, self.blocks[block].is_cold) = (frequency, is_cold);
        self.entered.push(block);
    }

    fn current(&mut self) -> &mut DraftBlock {
        &mut self.blocks[self.entered[self.entered.len() - 1]]
    }

    pub fn push(&mut self, operands: &[Operand], instruction: Instruction) {
        self.current().instructions.push((operands.into(), instruction));
    }

    /// Makes the last instruction lead to these blocks.
    pub fn lead_to(&mut self, successors: &[usize]) {
        self.current().successors = successors.into();
    }

    pub fn jump(&mut self, target: usize, arguments: &[Value]) {
        let operands = Vec::from_iter(arguments.iter().map(|&value| operand(value, Access::Use, Constraint::Edge)));
        self.push(&operands, Instruction::default());
        self.lead_to(&[target]);
    }

    /// Makes a loop of the blocks that were entered from `header` on.
    pub fn close_loop(&mut self, header: usize) {
        self.loops.push(self.entered.iter().copied().skip_while(|&block| block != header).collect());
    }

    pub fn frame(&mut self, outer: Option<u32>, values: &[Value]) -> u32 {
        let (locals, values) = (values.len() as u32, append(&mut self.lir.frame_values, values.iter().copied()));
        let (function, resume) = (FunctionId(0), Resume::Execute);
        self.lir.frames.push(Frame { object: None, outer, values, function, offset: 0, resume, locals, stack: 0 });
        self.lir.frames.len() as u32 - 1
    }

    pub fn finish(self) -> Lir {
        let Self { mut lir, blocks, entered: mut layout, loops } = self;
        layout.sort_by_key(|&block| blocks[block].is_cold);
        let place = |block: &usize| layout.iter().position(|other| other == block).expect("it was entered") as u32;
        for id in &layout {
            let DraftBlock { instructions, parameters, successors, frequency, is_cold } = &blocks[*id];
            let instructions = instructions.iter().map(|(operands, instruction)| Instruction {
                operands: append(&mut lir.operands, operands.iter().copied()),
                ..instruction.clone()
            });
            let predecessors = layout.iter().filter(|&&from| blocks[from].successors.contains(id));
            let mut runs = loops.iter().map(|members| {
                let header = place(&members[0]);
                header..header + layout[header as usize..].iter().take_while(|it| members.contains(it)).count() as u32
            });
            lir.blocks.push(Block {
                instructions: append(&mut lir.instructions, instructions),
                parameters: append(&mut lir.parameters, parameters.iter().copied()),
                predecessors: append(&mut lir.edges, predecessors.map(place)),
                successors: append(&mut lir.edges, successors.iter().map(place)),
                frequency: *frequency,
                loop_blocks: runs.find(|run| run.contains(&place(id))),
                is_cold: *is_cold,
            });
        }
        lir
    }
}

/// Some LIR and its allocation.
pub struct Case {
    pub lir: Lir,
    pub allocation: Allocation,
}

impl Case {
    /// Allocates, and checks that the result is right before anything is done to it.
    pub fn new(lir: Lir, registers: &RegisterFile) -> Self {
        let allocation = Allocator::default().allocate(&lir, registers).clone();
        assert_eq!(check(&lir, &allocation), Ok(()));
        Self { lir, allocation }
    }
}
