//! Turns S-expressions into code for a stack machine.

use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Arithmetic {
    Add,
    Multiply,
    /// It gives 1 or nil.
    Less,
}

#[derive(Clone, Copy)]
pub enum Op {
    Integer(i64),
    Nil,
    Get(usize),
    /// It leaves the value on the stack.
    Set(usize),
    Pop,
    Arithmetic(Arithmetic),
    Cons,
    /// A pair's head or tail.
    Part(usize),
    Jump(usize),
    JumpIfNil(usize),
    Call(usize),
    Return,
}

#[derive(Default)]
pub struct Procedure {
    pub name: String,
    pub parameters: usize,
    /// The parameters come first.
    pub locals: Vec<String>,
    /// Each operation, with the number of operands that are on the stack before it.
    pub code: Vec<(Op, usize)>,
}

enum Tree<'s> {
    Word(&'s str),
    List(Vec<Tree<'s>>),
}

/// Reads up to a closing bracket, or the end.
fn read<'s>(tokens: &mut dyn Iterator<Item = &'s str>) -> Vec<Tree<'s>> {
    let mut trees = Vec::new();
    while let Some(token) = tokens.next().filter(|&token| token != ")") {
        trees.push(if token == "(" { Tree::List(read(tokens)) } else { Tree::Word(token) });
    }
    trees
}

pub fn parse(source: &str) -> Result<Vec<Procedure>, String> {
    let spaced = source.replace('(', " ( ").replace(')', " ) ");
    let trees = read(&mut spaced.split_whitespace());
    let definitions =
        trees.iter().map(definition).collect::<Option<Vec<_>>>().ok_or("expected (def name (parameters) body)")?;
    let known = definitions.iter().enumerate().map(|(index, (name, names, _))| ((*name, names.len()), index)).collect();
    let translate = |(name, locals, body): &(&str, Vec<String>, &[Tree])| {
        let procedure =
            Procedure { name: name.to_string(), parameters: locals.len(), locals: locals.clone(), code: vec![] };
        let mut writer = Writer { procedure, known: &known };
        writer.sequence(body, 0)?;
        writer.emit(Op::Return, 1);
        Ok(writer.procedure)
    };
    definitions.iter().map(translate).collect()
}

fn definition<'t>(tree: &'t Tree) -> Option<(&'t str, Vec<String>, &'t [Tree<'t>])> {
    let Tree::List(parts) = tree else { return None };
    let [Tree::Word("def"), Tree::Word(name), Tree::List(parameters), body @ ..] = &parts[..] else { return None };
    let word = |tree: &Tree| if let Tree::Word(word) = tree { Some(word.to_string()) } else { None };
    Some((name, parameters.iter().map(word).collect::<Option<_>>()?, body))
}

struct Writer<'a> {
    procedure: Procedure,
    /// The procedures, by their names and numbers of parameters.
    known: &'a HashMap<(&'a str, usize), usize>,
}

impl Writer<'_> {
    fn emit(&mut self, op: Op, depth: usize) -> usize {
        self.procedure.code.push((op, depth));
        self.procedure.code.len() - 1
    }

    /// Makes the jump at `from` lead to the next operation.
    fn land(&mut self, from: usize, jump: fn(usize) -> Op) {
        self.procedure.code[from].0 = jump(self.procedure.code.len());
    }

    fn local(&mut self, name: &str) -> usize {
        let locals = &mut self.procedure.locals;
        locals.iter().position(|local| local == name).unwrap_or_else(|| {
            locals.push(name.to_owned());
            locals.len() - 1
        })
    }

    fn sequence(&mut self, trees: &[Tree], depth: usize) -> Result<(), String> {
        let (last, others) = trees.split_last().ok_or("a body is empty")?;
        others.iter().try_for_each(|tree| self.expression(tree, depth).map(|()| _ = self.emit(Op::Pop, depth + 1)))?;
        self.expression(last, depth)
    }

    /// Leaves one more value on the stack.
    fn expression(&mut self, tree: &Tree, depth: usize) -> Result<(), String> {
        let op = match tree {
            Tree::Word("nil") => Op::Nil,
            Tree::Word(word) => word.parse().map_or_else(|_| Op::Get(self.local(word)), Op::Integer),
            Tree::List(parts) => return self.form(parts, depth),
        };
        self.emit(op, depth);
        Ok(())
    }

    fn form(&mut self, parts: &[Tree], depth: usize) -> Result<(), String> {
        match parts {
            [Tree::Word("set"), Tree::Word(name), value] => {
                let local = self.expression(value, depth).map(|()| self.local(name))?;
                self.emit(Op::Set(local), depth + 1);
            }
            [Tree::Word("if"), condition, then, otherwise] => {
                let test = self.expression(condition, depth).map(|()| self.emit(Op::Pop, depth + 1))?;
                let skip = self.expression(then, depth).map(|()| self.emit(Op::Pop, depth + 1))?;
                self.land(test, Op::JumpIfNil);
                self.expression(otherwise, depth)?;
                self.land(skip, Op::Jump);
            }
            [Tree::Word("while"), condition, body @ ..] => {
                let top = self.procedure.code.len();
                let test = self.expression(condition, depth).map(|()| self.emit(Op::Pop, depth + 1))?;
                self.sequence(body, depth)?;
                self.emit(Op::Pop, depth + 1);
                self.emit(Op::Jump(top), depth);
                self.land(test, Op::JumpIfNil);
                self.emit(Op::Nil, depth);
            }
            [Tree::Word(name), arguments @ ..] => {
                arguments.iter().zip(depth..).try_for_each(|(argument, depth)| self.expression(argument, depth))?;
                let op = self.operation(name, arguments.len())?;
                self.emit(op, depth + arguments.len());
            }
            _ => return Err("a list must begin with a name".to_owned()),
        }
        Ok(())
    }

    fn operation(&self, name: &str, count: usize) -> Result<Op, String> {
        Ok(match (name, count) {
            ("+", 2) => Op::Arithmetic(Arithmetic::Add),
            ("*", 2) => Op::Arithmetic(Arithmetic::Multiply),
            ("<", 2) => Op::Arithmetic(Arithmetic::Less),
            ("cons", 2) => Op::Cons,
            ("head", 1) => Op::Part(0),
            ("tail", 1) => Op::Part(1),
            call => Op::Call(*self.known.get(&call).ok_or_else(|| format!("no `{name}` takes {count} arguments"))?),
        })
    }
}
