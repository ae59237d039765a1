//! Parses arithmetic, conversions and three-way comparisons.

use super::checks::Failure;
use super::{Outcome, Parser};
use crate::bytecode::{Instruction, Operands, Operator, Relation};
use crate::{BasicType, Operation, RuntimeOperation};
use sargasso_ir::NodeId;
use sargasso_ir::nodes::*;

impl Parser<'_, '_, '_> {
    pub(super) fn arithmetic(&mut self, basic: BasicType, operator: Operator) -> Outcome {
        let is_shift = matches!(operator, Operator::Shl | Operator::Sar | Operator::Shr);
        let y = self.pop(if is_shift { BasicType::Int } else { basic })?;
        let x = self.pop(basic)?;
        let value = match operator {
            _ if matches!(basic, BasicType::Float | BasicType::Double) => self.float_arithmetic(operator, x, y),
            Operator::Add => self.b.add(Add { x, y }),
            Operator::Sub => self.b.add(Sub { x, y }),
            Operator::Mul => self.b.add(Mul { x, y }),
            Operator::And => self.b.add(And { x, y }),
            Operator::Or => self.b.add(Or { x, y }),
            Operator::Xor => self.b.add(Xor { x, y }),
            Operator::Shl => self.b.add(Shl { value: x, count: y }),
            Operator::Sar => self.b.add(Sar { value: x, count: y }),
            Operator::Shr => self.b.add(Shr { value: x, count: y }),
            Operator::Div | Operator::Rem => {
                let is_zero = self.b.equals_constant(y, 0);
                let is_divisor = self.b.not(is_zero);
                self.check(is_divisor, Failure::DivisionByZero)?;
                self.b.append(Divide { x, y, signed: true, remainder: operator == Operator::Rem })
            }
        };
        self.push(value)
    }

    fn float_arithmetic(&mut self, operator: Operator, x: NodeId, y: NodeId) -> NodeId {
        let operation = match operator {
            Operator::Add => FloatOp::Add,
            Operator::Sub => FloatOp::Sub,
            Operator::Mul => FloatOp::Mul,
            Operator::Div => FloatOp::Div,
            _ => {
                let (arguments, result) = (self.b.list(&[x, y]), self.b.stamp(x).unrestricted());
                return self.b.append(RuntimeOperation {
                    state: None,
                    arguments,
                    operation: Operation::FloatRemainder,
                    result,
                });
            }
        };
        self.b.add(FloatBinary { x, y, operation })
    }

    pub(super) fn negate(&mut self, basic: BasicType) -> Outcome {
        let value = self.pop(basic)?;
        let negated = match basic {
            BasicType::Int | BasicType::Long => self.b.negate(value),
            _ => self.b.add(FloatUnary { value, function: FloatFunction::Negate }),
        };
        self.push(negated)
    }

    pub(super) fn convert(&mut self, from: BasicType, to: BasicType) -> Outcome {
        let value = self.pop(from)?;
        let converted = match (from, to, to.class()) {
            (BasicType::Int, BasicType::Long, _) => self.b.widen(value, true),
            (BasicType::Long, BasicType::Int, _) => self.b.add(Truncate { value }),
            (_, _, Some(class)) if Some(class) != from.class() => self.b.add(Convert { value, to: class }),
            _ => self.narrow(value, to),
        };
        self.push(converted)
    }

    /// What is left of a value in a field or a result of this type.
    pub(super) fn narrow(&mut self, value: NodeId, to: BasicType) -> NodeId {
        if to == BasicType::Boolean {
            self.b.and_constant(value, 1)
        } else {
            to.memory_type().stored_value(self.b, value)
        }
    }

    /// A branch on the result, as compilers write it, becomes one comparison.
    pub(super) fn compare(&mut self, basic: BasicType, for_nan: i8) -> Outcome {
        let (y, x) = (self.pop(basic)?, self.pop(basic)?);
        let relate = |this: &mut Self, relation| match basic {
            BasicType::Long => this.relate_ints(relation, x, y),
            _ => this.relate_floats(relation, x, y, for_nan),
        };
        if let Some(&(bci, Instruction::Branch(Operands::IntWithZero, relation, _))) = self.next_instruction() {
            let condition = relate(self, relation);
            return self.branch_on(condition, bci);
        }
        let (less, greater) = (relate(self, Relation::Less), relate(self, Relation::Greater));
        let (if_true, if_false) = (self.b.i32(-1), self.b.as_boolean(greater));
        let value = self.b.add(Select { condition: less, if_true, if_false });
        self.push(value)
    }

    pub(super) fn relate_ints(&mut self, relation: Relation, x: NodeId, y: NodeId) -> NodeId {
        let condition = match relation {
            Relation::Equal | Relation::NotEqual => self.b.add(Equals { x, y }),
            Relation::Less | Relation::GreaterOrEqual => self.b.add(Less { x, y }),
            Relation::Greater | Relation::LessOrEqual => self.b.add(Less { x: y, y: x }),
        };
        if matches!(relation, Relation::Equal | Relation::Less | Relation::Greater) {
            condition
        } else {
            self.b.not(condition)
        }
    }

    /// The relation of a three-way comparison's result to zero. Where NaN satisfies it, it is the negation of the
    /// opposite comparison.
    fn relate_floats(&mut self, relation: Relation, x: NodeId, y: NodeId, for_nan: i8) -> NodeId {
        let (x, y, nan_holds) = match relation {
            Relation::Equal | Relation::NotEqual => {
                let equal = self.b.add(FloatEquals { x, y });
                return if relation == Relation::Equal { equal } else { self.b.not(equal) };
            }
            Relation::Less | Relation::LessOrEqual => (x, y, for_nan < 0),
            Relation::Greater | Relation::GreaterOrEqual => (y, x, for_nan > 0),
        };
        let (x, y) = if nan_holds { (y, x) } else { (x, y) };
        let strict = matches!(relation, Relation::Less | Relation::Greater) != nan_holds;
        let condition = if strict { self.b.add(FloatLess { x, y }) } else { self.b.add(FloatAtMost { x, y }) };
        if nan_holds { self.b.not(condition) } else { condition }
    }
}
