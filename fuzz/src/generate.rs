//! Makes a random program. Each has a few types of its own and repeats its expressions, so that values meet and fold.

use crate::heap::{ARRAYS, FIELDS, OBJECTS};
use crate::operators::{Binary, Checked, Unary, normal};
use crate::program::*;
use crate::world::NATIVE_PARAMETERS;
use fastrand::Rng;
use sargasso::Type;

const CHECKED: [Checked; 3] = [Checked::Add, Checked::Sub, Checked::Mul];

pub fn generate(rng: &mut Rng) -> Program {
    let mut types: Vec<_> = (0..rng.usize(1..5)).map(|_| pick(rng, &TYPES)).collect();
    types.push(pick(rng, &TYPES[..4]));
    let has_objects = rng.u8(..5) < 2;
    let declare = |rng: &mut Rng| {
        let count = if rng.u8(..4) == 0 { rng.usize(12..40) } else { rng.usize(1..8) };
        let variables = (0..count).map(|_| pick(rng, &types)).collect();
        let (parameters, body) = (rng.usize(count / 2..=count).min(20), Node::statement(Op::Sequence, []));
        Function { variables, parameters, result: pick(rng, &types), body, has_objects, is_inlinable: rng.u8(..3) > 0 }
    };
    let mut functions: Vec<_> = (0..pick(rng, &[1, 1, 2, 3])).map(|_| declare(rng)).collect();
    for index in 0..functions.len() {
        let budget = pick(rng, &[4, 10, 20, 40]) / (1 + index as i32);
        let (functions_so_far, seen) = (&functions[..], Vec::new());
        functions[index].body =
            Generator { rng, types: &types, functions: functions_so_far, index, budget, seen }.body();
    }
    Program(functions)
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// A value, which is often near an edge.
pub fn value(rng: &mut Rng, ty: Type) -> u64 {
    let any_bit = rng.u32(..64);
    let integer = match rng.u8(..8) {
        0..4 => rng.i64(-3..10),
        4..7 => (1_i64 << pick(rng, &[7, 8, 15, 16, 31, 32, 63, any_bit])).wrapping_add(rng.i64(-2..2)),
        _ => rng.i64(..) >> any_bit,
    };
    let integer = if rng.u8(..8) == 0 { integer.wrapping_neg() } else { integer };
    let float = match rng.u8(..8) {
        0 => pick(rng, &[-0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324, 2_f64.powi(64)]),
        1..4 => integer as f64 / 4.0,
        _ => integer as f64,
    };
    normal(
        ty,
        match ty {
            Type::F32 => (float as f32).to_bits().into(),
            Type::F64 => float.to_bits(),
            _ => integer.cast_unsigned(),
        },
    )
}

/// What may be built at some place.
#[derive(Clone, Copy, Default)]
struct Context {
    depth: u32,
    in_loop: bool,
    /// There is a checkpoint, which no effect may end.
    speculates: bool,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    types: &'a [Type],
    functions: &'a [Function],
    index: usize,
    /// The number of statements that are left.
    budget: i32,
    /// The expressions so far that can stand anywhere.
    seen: Vec<Node>,
}

fn stands_anywhere(node: &Node) -> bool {
    use Op::*;
    matches!(node.op, Constant(_) | Get(_) | Unary(_) | Binary(_) | Select | Choose | Load(_))
        && node.children.iter().all(stands_anywhere)
}

impl<'a> Generator<'a> {
    fn variables(&self) -> &'a [Type] {
        &self.functions[self.index].variables
    }

    /// It ends by showing most of its variables, which keeps them alive.
    fn body(&mut self) -> Node {
        let mut all = Vec::new();
        while self.budget > 0 {
            all.push(self.statement(Context::default()));
        }
        let shown = self.variables().iter().enumerate().filter(|_| self.rng.u8(..4) > 0);
        let arguments: Vec<_> = shown.map(|(index, &ty)| Node::expression(Op::Get(index), ty, [])).collect();
        let result = Node::expression(Op::Call(Callee::Host), self.functions[self.index].result, arguments);
        all.push(Node::statement(Op::Return, [result]));
        Node::statement(Op::Sequence, all)
    }

    fn any_type(&mut self, accepts: impl Fn(Type) -> bool) -> Type {
        let own: Vec<_> = self.types.iter().copied().filter(|&ty| accepts(ty)).collect();
        let all: Vec<_> = TYPES.into_iter().filter(|&ty| accepts(ty)).collect();
        let is_foreign = own.is_empty() || self.rng.u8(..8) == 0;
        pick(self.rng, if is_foreign { &all } else { &own })
    }

    fn variable(&mut self, accepts: impl Fn(Type) -> bool) -> Option<usize> {
        let fitting: Vec<_> = (0..self.variables().len()).filter(|&index| accepts(self.variables()[index])).collect();
        self.rng.choice(fitting)
    }

    fn constant(&mut self, ty: Type) -> Node {
        Node::expression(Op::Constant(value(self.rng, ty)), ty, [])
    }

    fn leaf(&mut self, ty: Type) -> Node {
        match self.variable(|own| own == ty).filter(|_| self.rng.u8(..4) > 0) {
            Some(variable) => Node::expression(Op::Get(variable), ty, []),
            None => self.constant(ty),
        }
    }

    fn expression(&mut self, ty: Type, context: Context) -> Node {
        let depth = self.rng.u32(1..4);
        self.operand(ty, depth, context)
    }

    fn operand(&mut self, ty: Type, depth: u32, context: Context) -> Node {
        if depth == 0 {
            return self.leaf(ty);
        }
        let recent = self.seen.iter().rev().filter(|node| node.ty == Some(ty)).nth(self.rng.usize(..4));
        if let Some(node) = recent.filter(|_| self.rng.u8(..5) == 0) {
            return node.clone();
        }
        let (op, operands) = self.operation(ty, context);
        let child = |(index, ty)| match () {
            () if index == 1 && matches!(op, Op::Binary(_)) && self.rng.u8(..3) == 0 => self.constant(ty),
            () if matches!(op, Op::Object(_)) && self.rng.u8(..6) > 0 => self.constant(ty),
            () if operands.len() > 3 => self.leaf(ty),
            () => self.operand(ty, depth - 1, context),
        };
        let mut children: Vec<_> = operands.iter().copied().enumerate().map(child).collect();
        // A division by zero ends the run, so most divisors are odd.
        if matches!(op, Op::Binary(Binary::Div | Binary::Rem)) && ty.is_integer() && !children[1].children.is_empty() {
            let one = Node::expression(Op::Constant(1), ty, []);
            children[1] = Node::expression(Op::Binary(Binary::Or), ty, [children[1].clone(), one]);
        }
        let node = Node::expression(op, ty, children);
        self.seen.extend(stands_anywhere(&node).then(|| node.clone()).filter(|node| node.size() < 16));
        node
    }

    /// An operation that gives `ty`, and the types of its operands.
    fn operation(&mut self, ty: Type, context: Context) -> (Op, Vec<Type>) {
        let integer = self.any_type(Type::is_integer);
        if self.has_objects() && self.rng.u8(..4) == 0 {
            return self.object_expression(ty);
        }
        match self.rng.u8(..32) {
            0 => (Op::Select, vec![Type::Bool, ty, ty]),
            1 => (Op::Choose, vec![Type::Bool, ty, ty]),
            2..4 if context.speculates && ty.is_integer() => (Op::Checked(pick(self.rng, &CHECKED)), vec![ty, ty]),
            2 if !context.speculates => self.call(ty),
            3 if !context.speculates && ty.is_integer() => {
                let cell = self.cell(8);
                let (op, operands) = [(Op::Swap(cell), 1), (Op::AtomicAdd(cell), 1), (Op::CompareExchange(cell), 2)]
                    [self.rng.usize(..3)]
                .clone();
                (op, [integer, ty, ty][..=operands].to_vec())
            }
            _ if ty == Type::Bool => self.condition(),
            4..8 => (Op::Load(self.cell(1)), vec![integer]),
            8..12 => (Op::Unary(Unary::Cast), vec![self.any_type(|from| from != Type::Bool || ty.is_integer())]),
            12 if ty.size() >= 4 => {
                let from = self.any_type(|from| from.size() == ty.size() && from.is_float() != ty.is_float());
                (Op::Unary(Unary::Bitcast), vec![from])
            }
            _ if ty.is_float() => self.float_operation(ty),
            _ => self.integer_operation(ty, integer),
        }
    }

    fn has_objects(&self) -> bool {
        self.functions[self.index].has_objects
    }

    /// Two variables that both hold objects, or both arrays.
    fn object_pair(&mut self) -> [usize; 2] {
        let range = if self.rng.u8(..4) == 0 { OBJECTS..OBJECTS + ARRAYS } else { 0..OBJECTS };
        [(); 2].map(|()| self.rng.usize(range.clone()))
    }

    fn object_expression(&mut self, ty: Type) -> (Op, Vec<Type>) {
        let [first, second] = self.object_pair();
        match FIELDS.iter().position(|field| field.0 == ty) {
            _ if ty == Type::Bool => (Op::Object(ObjectOp::AreSame(first, second)), vec![]),
            Some(0) if first >= OBJECTS => (Op::Object(ObjectOp::Get(first, 0)), vec![Type::I32]),
            Some(field) => (Op::Object(ObjectOp::Get(first % OBJECTS, field)), vec![]),
            None => (Op::Unary(Unary::Cast), vec![pick(self.rng, &FIELDS).0]),
        }
    }

    fn object_statement(&mut self, context: Context) -> Node {
        let ([first, second], field) = (self.object_pair(), self.rng.usize(..FIELDS.len()));
        let (op, children) = match self.rng.u8(..16) {
            0..3 => (ObjectOp::New(first), vec![]),
            3..5 => (ObjectOp::Copy(first, second), vec![]),
            5 => (ObjectOp::Follow(first % OBJECTS, second % OBJECTS), vec![]),
            6..8 => (ObjectOp::Link(first % OBJECTS, second % OBJECTS), vec![]),
            8 if context.depth > 0 || self.budget < 2 => (ObjectOp::Escape(first), vec![]),
            9..11 if self.budget > 0 && context.depth < 5 => (ObjectOp::Lock(first), vec![self.sequence(context)]),
            _ if first >= OBJECTS => {
                let index = if self.rng.u8(..6) == 0 { self.leaf(Type::I32) } else { self.constant(Type::I32) };
                (ObjectOp::Set(first, 0), vec![index, self.expression(FIELDS[0].0, context)])
            }
            _ => (ObjectOp::Set(first, field), vec![self.expression(FIELDS[field].0, context)]),
        };
        Node::statement(Op::Object(op), children)
    }

    fn condition(&mut self) -> (Op, Vec<Type>) {
        use Binary::*;
        match self.rng.u8(..12) {
            0 => (Op::Unary(Unary::Not), vec![Type::Bool]),
            1 => (Op::Binary(pick(self.rng, &[And, Or, Xor])), vec![Type::Bool; 2]),
            2 => (Op::Binary(Overflows(pick(self.rng, &CHECKED))), vec![self.any_type(Type::is_integer); 2]),
            _ => (Op::Binary(pick(self.rng, &[Eq, Ne, Lt, Le, Gt, Ge])), vec![self.any_type(|_| true); 2]),
        }
    }

    fn float_operation(&mut self, ty: Type) -> (Op, Vec<Type>) {
        use {Binary::*, Unary::*};
        match self.rng.u8(..3) {
            0 => (Op::Unary(pick(self.rng, &[Neg, Abs, Sqrt, Floor, Ceil, Trunc, Round])), vec![ty]),
            _ => (Op::Binary(pick(self.rng, &[Add, Add, Sub, Mul, Mul, Div, Min, Max, Copysign])), vec![ty, ty]),
        }
    }

    fn integer_operation(&mut self, ty: Type, other: Type) -> (Op, Vec<Type>) {
        use {Binary::*, Unary::*};
        match self.rng.u8(..12) {
            0 => (Op::Unary(pick(self.rng, &[Neg, Abs, Not, SwapBytes])), vec![ty]),
            1 if ty == Type::U32 => (Op::Unary(pick(self.rng, &[CountOnes, LeadingZeros, TrailingZeros])), vec![other]),
            2..4 => (Op::Binary(pick(self.rng, &[Shl, Shl, Shr, Shr, RotateLeft, RotateRight])), vec![ty, other]),
            4..6 => (Op::Binary(pick(self.rng, &[Div, Rem, Min, Max, MulHigh])), vec![ty, ty]),
            _ => (Op::Binary(pick(self.rng, &[Add, Add, Sub, Mul, And, Or, Xor])), vec![ty, ty]),
        }
    }

    fn call(&mut self, ty: Type) -> (Op, Vec<Type>) {
        match (self.index + 1..self.functions.len()).find(|&index| self.functions[index].result == ty) {
            Some(index) if self.rng.u8(..4) > 0 => {
                let Function { variables, parameters, .. } = &self.functions[index];
                (
                    Op::Call(pick(self.rng, &[Callee::Direct(index), Callee::Indirect(index)])),
                    variables[..*parameters].to_vec(),
                )
            }
            _ if ty == Type::I16 => (Op::Call(Callee::Native), NATIVE_PARAMETERS.to_vec()),
            _ if ty != Type::Bool && self.rng.u8(..4) == 0 => (Op::Unary(Unary::Cast), vec![Type::I16]),
            _ => (Op::Call(Callee::Host), (0..self.rng.usize(..4)).map(|_| self.any_type(|_| true)).collect()),
        }
    }

    fn cell(&mut self, alignment: usize) -> Cell {
        let offset = pick(self.rng, &[0, 0, 0, 8, 8, 16, 32, 1, 2, 4, 7]) / alignment * alignment;
        Cell { region: pick(self.rng, &[0, 0, 0, 1, 1, 2, REGIONS]), offset, is_named: self.rng.u8(..4) > 0 }
    }

    fn state(&mut self) -> State {
        State { live: self.rng.u64(..) | self.rng.u64(..), offset: self.rng.u32(..1000) }
    }

    fn statements(&mut self, context: Context) -> Vec<Node> {
        let context = Context { depth: context.depth + 1, ..context };
        (0..self.rng.usize(1..4)).map(|_| self.statement(context)).collect()
    }

    fn sequence(&mut self, context: Context) -> Node {
        Node::statement(Op::Sequence, self.statements(context))
    }

    fn statement(&mut self, context: Context) -> Node {
        self.budget -= 1;
        if self.has_objects() && !context.speculates && self.rng.u8(..5) < 2 {
            return self.object_statement(context);
        }
        match self.rng.u8(..20) {
            0..3 if context.speculates => self.guard(context),
            0..3 => {
                let (index, ty) = (self.any_type(Type::is_integer), self.any_type(|ty| ty != Type::Bool));
                let index = if self.rng.bool() { self.leaf(index) } else { self.expression(index, context) };
                Node::statement(Op::Store(self.cell(1)), [index, self.expression(ty, context)])
            }
            3 if context.depth > 0 => self.jump(context),
            4..12 if self.budget > 0 && context.depth < 5 => self.compound(context),
            _ => {
                let variable = self.rng.usize(..self.variables().len());
                Node::statement(Op::Set(variable), [self.expression(self.variables()[variable], context)])
            }
        }
    }

    /// Most guards hold, so that what follows them runs.
    fn guard(&mut self, context: Context) -> Node {
        let mut condition = self.expression(Type::Bool, context);
        if self.rng.u8(..3) > 0 {
            let ty = self.any_type(Type::is_integer);
            let differs = Node::expression(Op::Binary(Binary::Ne), Type::Bool, [self.leaf(ty), self.constant(ty)]);
            condition = Node::expression(Op::Binary(Binary::Or), Type::Bool, [condition, differs]);
        }
        Node::statement(Op::Guard, [condition])
    }

    fn jump(&mut self, context: Context) -> Node {
        let jump = match self.rng.u8(..6) {
            0..4 if context.in_loop => Node::statement(if self.rng.bool() { Op::Break } else { Op::Continue }, []),
            4 => Node::statement(Op::Throw, []),
            _ => Node::statement(Op::Return, [self.expression(self.functions[self.index].result, context)]),
        };
        if self.rng.u8(..4) == 0 {
            return jump;
        }
        Node::statement(Op::If(0.1), [self.expression(Type::Bool, context), jump, Node::statement(Op::Sequence, [])])
    }

    fn compound(&mut self, context: Context) -> Node {
        let in_loop = Context { in_loop: true, ..context };
        match self.rng.u8(..if context.speculates { 6 } else { 17 }) {
            0..5 => {
                let (share, condition) =
                    (pick(self.rng, &[0.5, 0.5, 0.001, 0.9]), self.expression(Type::Bool, context));
                let otherwise = if self.rng.bool() { self.statements(context) } else { Vec::new() };
                Node::statement(
                    Op::If(share),
                    [condition, self.sequence(context), Node::statement(Op::Sequence, otherwise)],
                )
            }
            5 => self.switch(context),
            6..9 if let Some(counter) = self.variable(Type::is_integer) => self.counted_loop(counter, in_loop),
            6..10 => Node::statement(Op::While, [self.expression(Type::Bool, context), self.sequence(in_loop)]),
            10 => self.blocks(context),
            // A function that deoptimizes is not inlined.
            11..14 if self.index == 0 || self.functions[self.index].variables.len().is_multiple_of(3) => {
                Node::statement(Op::Checkpoint(self.state()), self.statements(Context { speculates: true, ..context }))
            }
            11..14 => Node::statement(Op::Sequence, self.statements(context)),
            14 => Node::statement(Op::Inlined(self.state()), self.statements(context)),
            15 => Node::statement(Op::TryCatch, [self.sequence(context), self.sequence(context)]),
            _ => {
                let ty = self.any_type(|ty| ty != Type::Bool);
                let cleanup = Node::statement(Op::Store(self.cell(1)), [self.constant(Type::I32), self.leaf(ty)]);
                Node::statement(Op::Cleanup, [self.sequence(context), cleanup])
            }
        }
    }

    fn counted_loop(&mut self, counter: usize, context: Context) -> Node {
        let (ty, takes_fuel) = (self.variables()[counter], context.depth > 2 || self.rng.bool());
        let constant = |word| Node::expression(Op::Constant(word), ty, []);
        let (start, end) = match self.rng.u8(..3) {
            _ if takes_fuel => (self.leaf(ty), self.expression(ty, context)),
            0 => (constant(self.rng.u64(..3)), constant(self.rng.u64(..7))),
            _ => (
                constant(0),
                Node::expression(Op::Binary(Binary::And), ty, [self.expression(ty, context), constant(7)]),
            ),
        };
        Node::statement(Op::For(counter, takes_fuel), [start, end, self.sequence(context)])
    }

    fn switch(&mut self, context: Context) -> Node {
        let (ty, is_dense) = (self.any_type(Type::is_integer), self.rng.bool());
        let key = |_| if is_dense { self.rng.i64(0..10) } else { value(self.rng, ty).cast_signed() };
        let keys = Vec::from_iter((0..8).map(key).collect::<std::collections::BTreeSet<_>>());
        let keys = keys[self.rng.usize(..keys.len())..].to_vec();
        let mut children = vec![self.expression(ty, context)];
        children.extend((0..=keys.len()).map(|_| self.statement(Context { depth: context.depth + 1, ..context })));
        Node::statement(Op::Switch(keys), children)
    }

    fn blocks(&mut self, context: Context) -> Node {
        let count = self.rng.usize(2..6);
        let targets = (0..count).map(|_| [(); 2].map(|()| self.rng.usize(..=count))).collect();
        let bodies = (0..count).flat_map(|_| [self.sequence(context), self.expression(Type::Bool, context)]);
        Node::statement(Op::Blocks(targets), bodies.collect::<Vec<_>>())
    }
}
