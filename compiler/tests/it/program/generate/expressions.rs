//! Random expressions, conditions and places.

use super::*;

impl Generator {
    pub(super) fn expression(&mut self, class: ValueClass, depth: u32) -> Expression {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(class) };
        match self.rng.u8(..40) {
            0..4 => {
                Expression::Select(self.condition(depth).into(), [(); 2].map(|()| self.expression(class, depth)).into())
            }
            4 if matches!(class, I32 | I64) => {
                let one = self.rng.u64(..2);
                Expression::Select(
                    self.condition(depth).into(),
                    [one, 1 - one].map(|it| Expression::Constant(class, it)).into(),
                )
            }
            5..9 => self.load(class, depth),
            9 if !class.is_float() => self.atomic(class, depth),
            10 if self.has_calls => {
                let callee = self.pick(&[Callee::Few, Callee::Few, Callee::Many]);
                Expression::Call(callee, class, self.expressions(callee.parameters(), depth.min(1)))
            }
            11..35 if !class.is_reference() => self.application(class, depth),
            _ => self.leaf(class),
        }
    }

    fn expressions(&mut self, classes: &[ValueClass], depth: u32) -> Vec<Expression> {
        classes.iter().map(|&class| self.expression(class, depth)).collect()
    }

    fn leaf(&mut self, class: ValueClass) -> Expression {
        match self.rng.u8(..10) {
            0 | 1 => {
                Expression::Constant(class, if class.is_reference() { 0 } else { random_value(&mut self.rng, class) })
            }
            2 => self.load(class, 0),
            _ => Expression::Variable(self.variable(class)),
        }
    }

    /// Half the time it has two operands of the result's class, as those keep the most information and fuse the most.
    fn application(&mut self, result: ValueClass, depth: u32) -> Expression {
        let is_binary = self.rng.bool();
        loop {
            let (operator, class, gives) = self.operators[self.rng.usize(..self.operators.len())];
            if gives == result && (!is_binary || operator.signature(class).0.len() == 2) {
                return Expression::Apply(operator, class, self.expressions(&operator.signature(class).0, depth));
            }
        }
    }

    fn load(&mut self, class: ValueClass, depth: u32) -> Expression {
        let order =
            if self.one_in(8) { self.pick(&[Order::Opaque, Order::Acquire, Order::Volatile]) } else { Order::Plain };
        Expression::Load(self.place(1, depth), self.memory_type(class), order)
    }

    fn atomic(&mut self, class: ValueClass, depth: u32) -> Expression {
        let operations = [AtomicOp::Exchange, AtomicOp::CompareExchange, AtomicOp::Add];
        let operation = self.pick(&operations[..3 - usize::from(class.is_reference())]);
        let (place, mut operands) = (self.writable(8, depth), self.expressions(&[class], depth));
        if operation == AtomicOp::CompareExchange {
            let held = Expression::Load(place.clone(), whole(class), Order::Plain);
            operands.push(if self.rng.bool() { held } else { self.expression(class, depth) });
        }
        Expression::Atomic(operation, place, whole(class), operands)
    }

    pub(super) fn memory_type(&mut self, class: ValueClass) -> MemoryType {
        match class {
            I32 if self.rng.bool() => self.pick(&[MemoryType::I8, MemoryType::U8, MemoryType::I16, MemoryType::U16]),
            Reference if self.one_in(3) => MemoryType::Reference32,
            _ => whole(class),
        }
    }

    /// A value with no bits outside `mask`.
    pub(super) fn bounded(&mut self, class: ValueClass, mask: u64, depth: u32) -> Expression {
        Expression::Apply(Operator::And, class, vec![self.expression(class, depth), Expression::Constant(class, mask)])
    }

    /// A value from `least` to `least + mask`.
    pub(super) fn offset_by(&mut self, class: ValueClass, mask: u64, least: u64) -> Expression {
        Expression::Apply(Operator::Add, class, vec![self.bounded(class, mask, 0), Expression::Constant(class, least)])
    }

    /// An index of at most 30, in one of the shapes that an address can absorb.
    fn index(&mut self, depth: u32) -> Expression {
        let class = self.pick(&[I32, I64]);
        match self.rng.u8(..5) {
            0 => self.offset_by(class, 15, 9),
            1 => Expression::Apply(
                Operator::Shl,
                class,
                vec![self.bounded(class, 15, depth), Expression::Constant(I32, 1)],
            ),
            2 => {
                let widening = Operator::Extend { from: 32, to: I64, signed: self.rng.bool() };
                Expression::Apply(widening, I32, vec![self.bounded(I32, 15, depth)])
            }
            _ => self.bounded(class, 15, depth),
        }
    }

    /// A place at a multiple of `alignment`, which is 1 or 8. Places are near each other, so that they often overlap.
    pub(super) fn place(&mut self, alignment: i32, depth: u32) -> Place {
        let region = self.pick(&[Region::Heap, Region::Heap, Region::Frozen, Region::Frame]);
        let index = self.rng.bool().then(|| self.index(depth).into());
        let shift = if index.is_some() { self.rng.u8(alignment.ilog2() as u8..=3) } else { 0 };
        Place { region, index, shift, displacement: self.pick(&[0, 0, 8, 12, 17, 127, 128, 256]) & -alignment }
    }

    pub(super) fn writable(&mut self, alignment: i32, depth: u32) -> Place {
        Place { region: self.pick(&[Region::Heap, Region::Heap, Region::Frame]), ..self.place(alignment, depth) }
    }

    pub(super) fn condition(&mut self, depth: u32) -> Condition {
        let class = self.pick(&[I32, I32, I32, I64, I64, F32, F64, Reference, Narrow]);
        let (comparison, operands) = if matches!(class, I32 | I64) && self.one_in(4) {
            let masked =
                Expression::Apply(Operator::And, class, self.expressions(&[class; 2], depth.saturating_sub(1)));
            (Comparison::Equals, [masked, Expression::Constant(class, 0)])
        } else {
            (self.pick(&Comparison::all(class)), [self.expression(class, depth), self.expression(class, depth / 2)])
        };
        Condition { comparison, class, operands, negated: self.rng.bool() }
    }

    pub(super) fn likely_condition(&mut self) -> Condition {
        let condition = self.condition(1);
        Condition { negated: condition.negated || condition.comparison == Comparison::Equals, ..condition }
    }
}
