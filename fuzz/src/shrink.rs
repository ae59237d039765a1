//! Makes a failing program as small as single steps can.

use crate::operators::Binary;
use crate::program::{Callee, Node, Op, Program};

impl Node {
    pub fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// Whether every jump still has its loop, and every loop without fuel its small bound.
    fn is_sound(&self, in_loop: bool) -> bool {
        let is_small = |node: &Self| matches!(node.op, Op::Constant(..8));
        let is_fine = match (&self.op, &self.children[..]) {
            (Op::Break | Op::Continue, _) => in_loop,
            (Op::For(_, false), [_, end, _]) => {
                is_small(end) || matches!(end.op, Op::Binary(Binary::And)) && is_small(&end.children[1])
            }
            _ => true,
        };
        is_fine
            && self.children.iter().all(|child| child.is_sound(in_loop || matches!(self.op, Op::For(..) | Op::While)))
    }

    /// The node at a place in preorder.
    fn at(&mut self, mut place: usize) -> &mut Self {
        if place == 0 {
            return self;
        }
        place -= 1;
        let contains = |child: &&mut Self| place.checked_sub(child.size()).map(|rest| place = rest).is_none();
        self.children.iter_mut().find(contains).expect("the place is in the tree").at(place)
    }

    /// Smaller nodes that can take its place.
    fn substitutes(&self) -> Vec<Self> {
        let nothing = Self { op: self.ty.map_or(Op::Sequence, |_| Op::Constant(0)), ty: self.ty, children: Vec::new() };
        let children = self.children.iter().filter(|child| child.ty == self.ty).cloned();
        let mut all: Vec<_> = (!self.children.is_empty()).then_some(nothing).into_iter().chain(children).collect();
        if matches!(self.op, Op::Sequence | Op::Call(Callee::Host)) {
            for index in 0..self.children.len() {
                all.push_mut(self.clone()).children.remove(index);
            }
        }
        all
    }
}

/// Replaces nodes by smaller ones for as long as the program still `fails`.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    let size = |program: &Program| program.0.iter().map(|function| function.body.size()).sum::<usize>();
    loop {
        let before = size(&program);
        for function in 0..program.0.len() {
            let mut place = 0;
            while place < program.0[function].body.size() {
                let with = |node| {
                    let mut smaller = program.clone();
                    *smaller.0[function].body.at(place) = node;
                    smaller
                };
                let substitutes = program.clone().0[function].body.at(place).substitutes();
                match substitutes
                    .into_iter()
                    .map(with)
                    .find(|smaller| smaller.0[function].body.is_sound(false) && fails(smaller))
                {
                    Some(smaller) => program = smaller,
                    None => place += 1,
                }
            }
        }
        if size(&program) == before {
            return program;
        }
    }
}
