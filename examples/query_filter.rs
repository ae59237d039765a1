//! Compiles a query's filter from its expression tree, and runs it over columns.
//!
//! `cargo run --release --example query_filter`
#![allow(unsafe_code)]

use sargasso::{Function, FunctionBuilder, Jit, Place, Type, Value};
use std::error::Error;
use std::time::Instant;

enum Column {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
}

impl Column {
    fn ty(&self) -> Type {
        if matches!(self, Self::Integers(_)) { Type::I64 } else { Type::F64 }
    }

    /// Its first row, and the number of rows.
    fn rows(&self) -> (*const u8, usize) {
        match self {
            Self::Integers(rows) => (rows.as_ptr().cast(), rows.len()),
            Self::Floats(rows) => (rows.as_ptr().cast(), rows.len()),
        }
    }
}

#[derive(Clone, Copy)]
enum Operator {
    Multiply,
    Less,
    Equal,
    And,
    Or,
}

enum Expression {
    Column(usize),
    Integer(i64),
    Float(f64),
    Binary(Operator, Box<[Expression; 2]>),
}

impl Expression {
    fn with(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, Box::new([self, other]))
    }

    /// The builder checks the types, so `1 AND 2.5` is an error of the compilation.
    fn build(&self, b: &FunctionBuilder, column: &dyn Fn(usize) -> Value) -> Value {
        let (operator, [x, y]) = match self {
            Self::Column(index) => return column(*index),
            Self::Integer(value) => return b.value(*value),
            Self::Float(value) => return b.value(*value),
            Self::Binary(operator, operands) => (operator, operands.each_ref().map(|operand| operand.build(b, column))),
        };
        let has_float = x.ty() == Type::F64 || y.ty() == Type::F64;
        let [x, y] = [x, y].map(|operand| if has_float { b.cast(operand, Type::F64) } else { operand });
        match operator {
            Operator::Multiply => b.mul(x, y),
            Operator::Less => b.lt(x, y),
            Operator::Equal => b.eq(x, y),
            Operator::And => b.and(x, y),
            Operator::Or => b.or(x, y),
        }
    }
}

/// Takes the columns, the number of rows and room for as many indices. Returns how many rows pass.
type Scan = fn(*const *const u8, usize, *mut usize) -> usize;

/// A filter for tables with certain columns.
struct Filter {
    types: Vec<Type>,
    scan: Function<Scan>,
}

impl Filter {
    fn compile(jit: &Jit, condition: &Expression, types: Vec<Type>) -> Result<Self, sargasso::Error> {
        let scan = jit.compile("filter", |b| {
            let ([columns, rows, selected], count) = (b.parameters(), b.variable(0_usize));
            let starts =
                Vec::from_iter((0..types.len()).map(|index| b.load(Type::Pointer, Place::at(columns).index(index, 8))));
            b.for_range(0, rows, |row| {
                let passes = condition.build(b, &|index| b.load(types[index], Place::at(starts[index]).index(row, 8)));
                // Every row is written, and only one that passes is kept. So there is no branch to mispredict.
                b.store(Place::at(selected).index(count, 8), row);
                b.set(count, b.add(count, b.cast(passes, Type::U64)));
            });
            b.ret(count);
        })?;
        Ok(Self { types, scan })
    }

    /// The indices of the rows that pass.
    fn run(&self, table: &[Column]) -> Result<Vec<usize>, Box<dyn Error>> {
        if !table.iter().map(Column::ty).eq(self.types.iter().copied()) {
            return Err("the table has other columns than the filter".into());
        }
        let (starts, lengths): (Vec<_>, Vec<_>) = table.iter().map(Column::rows).unzip();
        let mut selected = vec![0; lengths.into_iter().min().unwrap_or(0)];
        // SAFETY: the columns have the filter's types, and they and `selected` have this many rows.
        let count = unsafe { self.scan.call(starts.as_ptr(), selected.len(), selected.as_mut_ptr()) }?;
        selected.truncate(count);
        Ok(selected)
    }
}

/// Filters a million rows.
///
/// # Errors
/// If compiling or calling fails.
pub fn main() -> Result<(), Box<dyn Error>> {
    let (quantities, prices): (Vec<_>, Vec<_>) =
        (0..1_000_000).map(|row| (row % 50, (row * 7919 % 1000) as f64 / 8.0)).unzip();
    let passes =
        |&row: &usize| 5000.0 < quantities[row] as f64 * prices[row] && quantities[row] < 45 || quantities[row] == 0;
    let expected: Vec<_> = (0..prices.len()).filter(passes).collect();
    let table = [Column::Integers(quantities), Column::Floats(prices)];

    // 5000 < quantity * price AND quantity < 45 OR quantity = 0
    let (quantity, price) = (|| Expression::Column(0), Expression::Column(1));
    let condition = Expression::Float(5000.0)
        .with(Operator::Less, quantity().with(Operator::Multiply, price))
        .with(Operator::And, quantity().with(Operator::Less, Expression::Integer(45)))
        .with(Operator::Or, quantity().with(Operator::Equal, Expression::Integer(0)));

    let start = Instant::now();
    let filter = Filter::compile(&Jit::new()?, &condition, table.iter().map(Column::ty).collect())?;
    let compiled = start.elapsed();
    let selected = filter.run(&table)?;
    println!(
        "{} rows pass. Compiling took {compiled:?}, and running {:?}.",
        selected.len(),
        start.elapsed() - compiled
    );
    assert_eq!(selected, expected);
    Ok(())
}
