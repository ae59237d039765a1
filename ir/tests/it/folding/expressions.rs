//! Builds random expressions, and beside each node computes what the unfolded operation gives for some arguments.

use crate::support::evaluator::{Exit, Run};
use crate::support::meaning::{Meaning, Value};
use crate::support::random::{self, pick};
use crate::support::{TRAP, checkpoint};
use fastrand::Rng;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, FloatStamp, NodeId, Role, Stamp, ValueClass};
use std::collections::HashMap;

/// The number of argument lists.
const SAMPLES: usize = 6;

/// A parameter, with its value in each argument list and a stamp that has them all.
#[derive(Clone, Copy)]
pub struct Input {
    pub values: [Value; SAMPLES],
    pub stamp: Stamp,
}

impl Input {
    pub fn int(rng: &mut Rng, bits: u8) -> Self {
        let values = random::related_ints(rng, bits);
        let stamp = random::stamp_around(rng, bits, &values).into();
        Self { values: values.map(|value| Value::of_width(bits, value)), stamp }
    }

    pub fn float(rng: &mut Rng, bits: u8) -> Self {
        let values = [(); SAMPLES].map(|()| random::float(rng));
        let stamp = Stamp::Float(FloatStamp { bits, maybe_nan: values.iter().any(|value| value.is_nan()) });
        Self { values: values.map(|value| if bits == 32 { (value as f32).into() } else { value.into() }), stamp }
    }
}

/// One list of arguments on its way through the expressions.
struct Sample {
    arguments: Vec<Value>,
    values: HashMap<NodeId, Value>,
    observed: Vec<Value>,
    has_trapped: bool,
}

pub struct Expressions<'a, 'g, 'w> {
    b: &'a mut Builder<'g, 'w>,
    rng: &'a mut Rng,
    samples: Vec<Sample>,
    terms: Vec<NodeId>,
}

/// Adds a node of a kind with the given fields, which may themselves add nodes.
macro_rules! emit {
    ($this:ident, $node:expr) => {{
        let node = $node;
        $this.emit(node)
    }};
}

impl<'a, 'g, 'w> Expressions<'a, 'g, 'w> {
    /// Starts from the nodes that stand for the inputs.
    pub fn new(b: &'a mut Builder<'g, 'w>, rng: &'a mut Rng, inputs: &[Input], nodes: &[NodeId]) -> Self {
        checkpoint(b, &[]);
        let sample = |index| {
            let arguments: Vec<_> = inputs.iter().map(|input| input.values[index]).collect();
            let values = nodes.iter().copied().zip(arguments.clone()).collect();
            Sample { arguments, values, observed: vec![], has_trapped: false }
        };
        Self { b, rng, samples: (0..SAMPLES).map(sample).collect(), terms: nodes.to_vec() }
    }

    /// Ends the function after some expressions, and returns what it must do for each list of arguments.
    pub fn finish(mut self, expression: fn(&mut Self) -> NodeId) -> Vec<(Vec<Value>, Run)> {
        for _ in 0..self.rng.u8(1..16) {
            let value = expression(&mut self);
            self.observe(value);
        }
        self.b.append(Return { value: None });
        let case = |Sample { arguments, observed, has_trapped, .. }| {
            (arguments, Run { observed, exit: if has_trapped { Exit::Deoptimize(vec![]) } else { Exit::Return(None) } })
        };
        self.samples.into_iter().map(case).collect()
    }

    fn running(&mut self) -> impl Iterator<Item = &mut Sample> {
        self.samples.iter_mut().filter(|sample| !sample.has_trapped)
    }

    fn emit<K: Meaning>(&mut self, node: K) -> NodeId {
        let id = self.b.add(node.clone());
        self.record(&node, id)
    }

    fn append<K: Meaning>(&mut self, node: K) -> NodeId {
        let id = self.b.append(node.clone());
        self.record(&node, id)
    }

    /// Notes that `id` stands for `node`, which it may have folded from.
    fn record<K: Meaning>(&mut self, node: &K, id: NodeId) -> NodeId {
        for sample in self.running() {
            let value = node.meaning(&|input| sample.values[&input]);
            let earlier = sample.values.insert(id, value);
            assert!(earlier.is_none_or(|earlier| earlier == value), "{} is {value:?}, not {earlier:?}", K::SHAPE.name);
        }
        self.terms.push(id);
        id
    }

    fn observe(&mut self, mut value: NodeId) {
        if *self.b.stamp(value) == Stamp::Condition {
            value = self.boolean(value);
        }
        self.b.append(Blackhole { value });
        self.running().for_each(|sample| sample.observed.push(sample.values[&value]));
    }

    fn guard_against(&mut self, condition: NodeId) -> Option<NodeId> {
        self.running().for_each(|sample| sample.has_trapped = sample.values[&condition].holds());
        let avoided = self.b.not(condition);
        self.b.guard(avoided, TRAP)
    }

    /// A term of this class. Most rules need an operation on a recent result.
    fn term(&mut self, class: ValueClass) -> NodeId {
        let fitting = self.terms.iter().rev().copied().filter(|&id| self.b.stamp(id).class() == Some(class));
        let varying: Vec<_> = fitting.clone().filter(|&id| self.b.role(id) != Role::Constant).collect();
        let choices = if varying.is_empty() || self.rng.u8(..8) == 0 { fitting.collect() } else { varying };
        let reach = pick(self.rng, &[1, 1, 3, choices.len()]).min(choices.len());
        pick(self.rng, &choices[..reach])
    }

    fn constant(&mut self, bits: u8, value: i64) -> NodeId {
        self.emit(IntConstant { value: random::wrap(value, bits), bits })
    }

    fn int(&mut self, bits: u8) -> NodeId {
        self.term(if bits == 32 { ValueClass::I32 } else { ValueClass::I64 })
    }

    fn int_or_constant(&mut self, bits: u8) -> NodeId {
        let value = random::int(self.rng, bits);
        if self.rng.bool() { self.constant(bits, value) } else { self.int(bits) }
    }

    fn operands(&mut self, bits: u8) -> (NodeId, NodeId) {
        let (x, y) = (self.int(bits), self.int_or_constant(bits));
        if self.rng.u8(..4) == 0 { (y, x) } else { (x, y) }
    }

    fn width(&mut self) -> u8 {
        pick(self.rng, &[32, 64])
    }

    fn boolean(&mut self, condition: NodeId) -> NodeId {
        emit!(self, Select { condition, if_true: self.constant(32, 1), if_false: self.constant(32, 0) })
    }

    pub fn integer(&mut self) -> NodeId {
        let bits = self.width();
        match self.rng.u8(..16) {
            0..=4 => self.binary(bits),
            5 | 6 => self.shift(bits),
            7 => self.rotation(bits),
            8 | 9 => self.resize(bits),
            10 => self.division(bits),
            11 => self.condition(bits),
            12 => self.select(bits),
            13 => self.exact(bits),
            14 => self.address(bits),
            _ => self.rare(bits),
        }
    }

    /// Often the same operation twice, or one that undoes the other.
    fn binary(&mut self, bits: u8) -> NodeId {
        let (mut operation, (mut x, mut y)) = (self.rng.u8(..6), self.operands(bits));
        loop {
            let result = match operation {
                0 => self.emit(Add { x, y }),
                1 => self.emit(Sub { x, y }),
                2 => self.emit(Mul { x, y }),
                3 => self.emit(Xor { x, y }),
                4 => self.emit(And { x, y }),
                _ => self.emit(Or { x, y }),
            };
            let choices = [x, y, self.int_or_constant(bits), self.int_or_constant(bits)];
            (x, y) = match (pick(self.rng, &choices), self.rng.u8(..6)) {
                (other, 0) => (other, result),
                (other, 1 | 2) => (result, other),
                _ => return result,
            };
            operation ^= u8::from(self.rng.bool());
        }
    }

    fn count(&mut self) -> NodeId {
        let (mask, distance) = (pick(self.rng, &[15, 31, 63, 95]), self.rng.i64(-2..67));
        match self.rng.u8(..6) {
            0 => self.int(32),
            1 => emit!(self, And { x: self.int(32), y: self.constant(32, mask) }),
            _ => self.constant(32, distance),
        }
    }

    fn shift(&mut self, bits: u8) -> NodeId {
        let (operation, first) = (self.rng.u8(..4), self.int_or_constant(bits));
        (0..self.rng.u8(1..3)).fold(first, |value, _| match (operation, self.count()) {
            (0, count) => self.emit(Shl { value, count }),
            (1, count) => self.emit(Shr { value, count }),
            (2, count) => self.emit(Sar { value, count }),
            (_, count) => self.emit(RotateLeft { value, count }),
        })
    }

    /// The idiom of a rotation, or a near miss.
    fn rotation(&mut self, bits: u8) -> NodeId {
        let (values, distance) = ([self.int(bits), self.int(bits)], self.rng.i64(0..=bits.into()));
        let rest = i64::from(bits) - distance + pick(self.rng, &[0, 0, 0, 1, -1]);
        let x = emit!(self, Shl { value: values[0], count: self.constant(32, distance) });
        let y = emit!(self, Shr { value: values[1], count: self.constant(32, rest) });
        self.emit(Or { x, y })
    }

    fn resize(&mut self, bits: u8) -> NodeId {
        let first = self.int(bits);
        (0..self.rng.u8(1..4)).fold(first, |value, _| {
            if self.b.int_stamp(value).bits() == 64 && self.rng.bool() {
                return self.emit(Truncate { value });
            }
            let (from, to) = pick(self.rng, &[(8, 32), (16, 32), (8, 64), (16, 64), (32, 64), (32, 64)]);
            emit!(self, Extend { value, from, to, signed: self.rng.bool() })
        })
    }

    fn division(&mut self, bits: u8) -> NodeId {
        let (x, y) = self.operands(bits);
        let is_zero = emit!(self, Equals { x: y, y: self.constant(bits, 0) });
        self.guard_against(is_zero);
        let (signed, remainder) = (self.rng.bool(), self.rng.bool());
        self.append(Divide { x, y, signed, remainder })
    }

    /// Operands of the shapes that comparisons look into.
    fn compared(&mut self, bits: u8) -> (NodeId, NodeId) {
        let (x, y) = self.operands(bits);
        match (self.rng.u8(..8), self.int_or_constant(bits)) {
            (0, addend) => (self.emit(Add { x, y: addend }), self.emit(Add { x: y, y: addend })),
            (1, _) => (self.emit(Sub { x, y }), self.constant(bits, 0)),
            (2, _) => (self.emit(Xor { x, y }), self.constant(bits, 0)),
            (3, other) => (self.select(bits), other),
            (4, other) => (other, self.select(bits)),
            (5, _) => (self.widened(x), self.widened(y)),
            _ => (x, y),
        }
    }

    fn widened(&mut self, value: NodeId) -> NodeId {
        emit!(self, Extend { value, from: 32, to: 64, signed: self.rng.u8(..3) > 0 })
    }

    fn condition(&mut self, bits: u8) -> NodeId {
        let condition = match (self.rng.u8(..3), self.compared(bits)) {
            (0, (x, y)) => self.emit(Equals { x, y }),
            (1, (x, y)) => self.emit(Less { x, y }),
            (_, (x, y)) => self.emit(Below { x, y }),
        };
        (0..self.rng.u8(..3)).fold(condition, |condition, _| self.emit(Not { condition }))
    }

    fn select(&mut self, bits: u8) -> NodeId {
        let compared = self.width();
        if self.rng.u8(..4) > 0 {
            let (if_true, if_false) = (self.int_or_constant(bits), self.int_or_constant(bits));
            return emit!(self, Select { condition: self.condition(compared), if_true, if_false });
        }
        // The idiom of a boolean, or a near miss.
        let [mask, y, if_true, if_false] =
            [1, 0, 0, 1].map(|usual| pick(self.rng, &[usual, usual, usual, 1 - usual, 2]));
        let x = emit!(self, And { x: self.int(compared), y: self.constant(compared, mask) });
        let condition = emit!(self, Equals { x, y: self.constant(compared, y) });
        emit!(
            self,
            Select { condition, if_true: self.constant(bits, if_true), if_false: self.constant(bits, if_false) }
        )
    }

    fn exact(&mut self, bits: u8) -> NodeId {
        let ((x, y), operation) = (self.operands(bits), pick(self.rng, &[ExactOp::Add, ExactOp::Sub, ExactOp::Mul]));
        let overflows = self.emit(Overflows { x, y, operation });
        let guard = self.rng.bool().then(|| self.guard_against(overflows)).flatten();
        guard.map_or(overflows, |guard| self.emit(Exact { guard, x, y, operation }))
    }

    fn address(&mut self, bits: u8) -> NodeId {
        let (base, first) = (self.int(64), self.int_or_constant(bits));
        let index = (0..self.rng.u8(..4)).fold(first, |value, _| {
            let bits = self.b.int_stamp(value).bits();
            match (self.rng.u8(..3), random::int(self.rng, bits)) {
                (0, addend) => emit!(self, Add { x: value, y: self.constant(bits, addend) }),
                (1, distance) => emit!(self, Shl { value, count: self.constant(32, distance & 3) }),
                _ => self.widened(value),
            }
        });
        let (shift, displacement) = (self.rng.u8(..4), random::int(self.rng, 32) as i32);
        let address = self.emit(Address { base, index: Some(index), shift, displacement });
        self.append(AddressBits { address })
    }

    fn rare(&mut self, bits: u8) -> NodeId {
        let operation =
            pick(self.rng, &[BitsOp::Count, BitsOp::LeadingZeros, BitsOp::TrailingZeros, BitsOp::SwapBytes]);
        if self.rng.u8(..4) > 0 {
            return emit!(self, Bits { value: self.int_or_constant(bits), operation });
        }
        emit!(self, MulHigh { x: self.int_or_constant(64), y: self.int_or_constant(64), signed: self.rng.bool() })
    }

    fn float_or_constant(&mut self, class: ValueClass) -> NodeId {
        match (self.rng.bool(), class, random::float(self.rng)) {
            (true, ..) => self.term(class),
            (_, ValueClass::F32, value) => {
                self.emit(FloatConstant { encoding: (value as f32).to_bits().into(), bits: 32 })
            }
            (.., value) => self.emit(FloatConstant { encoding: value.to_bits(), bits: 64 }),
        }
    }

    pub fn floating(&mut self) -> NodeId {
        use {FloatFunction::*, ValueClass::*};
        let ((class, other), bits) = (pick(self.rng, &[(F32, F64), (F64, F32)]), self.width());
        let [x, y, z] = [(); 3].map(|()| self.float_or_constant(class));
        let operation = pick(self.rng, &[FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div]);
        let function = pick(self.rng, &[Negate, Abs, Sqrt, Floor, Ceil, Nearest, FloatFunction::Truncate]);
        match self.rng.u8(..13) {
            0 | 1 => self.emit(FloatBinary { x, y, operation }),
            2 | 3 => self.emit(FloatUnary { value: x, function }),
            4 => self.emit(FusedMultiplyAdd { x, y, z }),
            5 => emit!(self, Convert { value: x, to: pick(self.rng, &[I32, I64, other]) }),
            6 => emit!(self, Convert { value: self.int_or_constant(bits), to: class }),
            7 => self.emit(Reinterpret { value: x }),
            8 => emit!(self, Reinterpret { value: self.int_or_constant(bits) }),
            9 => self.emit(FloatEquals { x, y }),
            10 => self.emit(FloatLess { x, y }),
            11 => self.emit(FloatAtMost { x, y }),
            _ => emit!(self, Select { condition: self.emit(FloatLess { x, y }), if_true: y, if_false: z }),
        }
    }
}
