//! Translates the operators that only compute.

use crate::Trap;
use crate::control::Translator;
use sargasso::Type::*;
use sargasso::{Callable, Type, Value};
use wasmparser::Operator;

/// Matches the operators in rows: their names with the type of each one's operands, and the builder's method.
macro_rules! by_method {
    ($this:ident, $operator:ident, $($arguments:tt $method:ident: $($name:ident $ty:ident),+;)*) => {
        match $operator {
            $($(Operator::$name => by_method!(@call $this, $method, $arguments, $ty),)+)*
            _ => $this.irregular($operator),
        }
    };
    (@call $this:ident, $method:ident, [$($value:ident),+], $ty:ident) => {{
        let [$($value),+] = $this.pop_all([$ty; _]);
        Some($this.b.$method($($value),+))
    }};
}

impl<F: Callable> Translator<'_, '_, '_, F> {
    pub fn numeric(&mut self, operator: &Operator<'_>) {
        let result = by_method! { self, operator,
            [x, y] add: I32Add I32, I64Add I64, F32Add F32, F64Add F64;
            [x, y] sub: I32Sub I32, I64Sub I64, F32Sub F32, F64Sub F64;
            [x, y] mul: I32Mul I32, I64Mul I64, F32Mul F32, F64Mul F64;
            [x, y] div: F32Div F32, F64Div F64;
            [x, y] and: I32And I32, I64And I64;
            [x, y] or: I32Or I32, I64Or I64;
            [x, y] xor: I32Xor I32, I64Xor I64;
            [x, y] shl: I32Shl I32, I64Shl I64;
            [x, y] shr: I32ShrS I32, I64ShrS I64, I32ShrU U32, I64ShrU U64;
            [x, y] rotate_left: I32Rotl I32, I64Rotl I64;
            [x, y] rotate_right: I32Rotr I32, I64Rotr I64;
            [x, y] min: F32Min F32, F64Min F64;
            [x, y] max: F32Max F32, F64Max F64;
            [x, y] copysign: F32Copysign F32, F64Copysign F64;
            [x, y] eq: I32Eq I32, I64Eq I64, F32Eq F32, F64Eq F64;
            [x, y] ne: I32Ne I32, I64Ne I64, F32Ne F32, F64Ne F64;
            [x, y] lt: I32LtS I32, I64LtS I64, I32LtU U32, I64LtU U64, F32Lt F32, F64Lt F64;
            [x, y] le: I32LeS I32, I64LeS I64, I32LeU U32, I64LeU U64, F32Le F32, F64Le F64;
            [x, y] gt: I32GtS I32, I64GtS I64, I32GtU U32, I64GtU U64, F32Gt F32, F64Gt F64;
            [x, y] ge: I32GeS I32, I64GeS I64, I32GeU U32, I64GeU U64, F32Ge F32, F64Ge F64;
            [x] not: I32Eqz Bool, I64Eqz Bool, RefIsNull Bool;
            [x] leading_zeros: I32Clz I32;
            [x] trailing_zeros: I32Ctz I32;
            [x] count_ones: I32Popcnt I32;
            [x] abs: F32Abs F32, F64Abs F64;
            [x] neg: F32Neg F32, F64Neg F64;
            [x] sqrt: F32Sqrt F32, F64Sqrt F64;
            [x] ceil: F32Ceil F32, F64Ceil F64;
            [x] floor: F32Floor F32, F64Floor F64;
            [x] trunc: F32Trunc F32, F64Trunc F64;
            [x] round_ties_even: F32Nearest F32, F64Nearest F64;
        };
        self.stack.extend(result);
    }

    fn irregular(&mut self, operator: &Operator<'_>) -> Option<Value> {
        use Operator::*;
        let b = self.b;
        Some(match *operator {
            I32Const { value } => b.value(value),
            I64Const { value } => b.value(value),
            F32Const { value } => b.value(f32::from(value)),
            F64Const { value } => b.value(f64::from(value)),
            RefNull { .. } => b.value(0_i64),
            Select | TypedSelect { .. } => {
                let ty = Type::of_class(self.stack[self.stack.len() - 2].ty().class())?;
                let [x, y, condition] = self.pop_all([ty, ty, Bool]);
                b.select(condition, x, y)
            }
            I64Clz => b.cast(b.leading_zeros(self.pop(I64)), I64),
            I64Ctz => b.cast(b.trailing_zeros(self.pop(I64)), I64),
            I64Popcnt => b.cast(b.count_ones(self.pop(I64)), I64),
            I32DivS | I32RemS => self.divide(I32, *operator == I32RemS),
            I32DivU | I32RemU => self.divide(U32, *operator == I32RemU),
            I64DivS | I64RemS => self.divide(I64, *operator == I64RemS),
            I64DivU | I64RemU => self.divide(U64, *operator == I64RemU),
            I32ReinterpretF32 => b.bitcast(self.pop(F32), I32),
            I64ReinterpretF64 => b.bitcast(self.pop(F64), I64),
            F32ReinterpretI32 => b.bitcast(self.pop(I32), F32),
            F64ReinterpretI64 => b.bitcast(self.pop(I64), F64),
            I32TruncF32S | I32TruncF64S => self.truncate(I32),
            I32TruncF32U | I32TruncF64U => self.truncate(U32),
            I64TruncF32S | I64TruncF64S => self.truncate(I64),
            I64TruncF32U | I64TruncF64U => self.truncate(U64),
            _ => match cast_of(operator) {
                Some((from, to)) => b.cast(self.pop(from), to),
                None => return self.entity(operator),
            },
        })
    }

    fn divide(&mut self, ty: Type, is_remainder: bool) -> Value {
        let (b, [x, y]) = (self.b, self.pop_all([ty; 2]));
        self.require(b.ne(y, 0), Trap::DivisionByZero);
        if ty.is_signed() && !is_remainder {
            self.require(b.or(b.ne(y, -1), b.ne(x, -1_i64 << (8 * ty.size() - 1))), Trap::Overflow);
        }
        if is_remainder { b.rem(x, y) } else { b.div(x, y) }
    }

    fn truncate(&mut self, to: Type) -> Value {
        let (b, float) = (self.b, self.stack.pop().expect("the code is valid"));
        let end = 2_f64.powi(8 * to.size() as i32 - i32::from(to.is_signed()));
        self.require(b.eq(float, float), Trap::NotANumber);
        self.require(b.ge(b.trunc(float), if to.is_signed() { -end } else { 0.0 }), Trap::Overflow);
        self.require(b.lt(float, end), Trap::Overflow);
        b.cast(float, to)
    }
}

fn cast_of(operator: &Operator<'_>) -> Option<(Type, Type)> {
    use Operator::*;
    Some(match operator {
        I32WrapI64 => (I64, I32),
        I64ExtendI32S | I64Extend32S => (I32, I64),
        I64ExtendI32U => (U32, I64),
        I32Extend8S => (I8, I32),
        I32Extend16S => (I16, I32),
        I64Extend8S => (I8, I64),
        I64Extend16S => (I16, I64),
        F32DemoteF64 => (F64, F32),
        F64PromoteF32 => (F32, F64),
        F32ConvertI32S => (I32, F32),
        F32ConvertI32U => (U32, F32),
        F32ConvertI64S => (I64, F32),
        F32ConvertI64U => (U64, F32),
        F64ConvertI32S => (I32, F64),
        F64ConvertI32U => (U32, F64),
        F64ConvertI64S => (I64, F64),
        F64ConvertI64U => (U64, F64),
        I32TruncSatF32S => (F32, I32),
        I32TruncSatF32U => (F32, U32),
        I32TruncSatF64S => (F64, I32),
        I32TruncSatF64U => (F64, U32),
        I64TruncSatF32S => (F32, I64),
        I64TruncSatF32U => (F32, U64),
        I64TruncSatF64S => (F64, I64),
        I64TruncSatF64U => (F64, U64),
        _ => return None,
    })
}
