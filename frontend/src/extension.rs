//! Nodes of any kind, such as your own.

use crate::builder::{Core, Outcome};
use crate::{FunctionBuilder, Operand, Operands, Type, Value};
use sargasso_ir::{Node, NodeId, NodeList, Role, Stamp, Values};

/// # Your own nodes
impl FunctionBuilder<'_, '_> {
    /// Adds a node that has a value: `b.node(Clamp { value: b.input(x), limit: 9 })`. The value is an `I32`, an `I64`,
    /// a float, a `Reference` or a `Bool`, as the node's stamp says.
    #[track_caller]
    pub fn node<K: Node>(&self, node: K) -> Value {
        self.run(K::SHAPE.name, |core| {
            let id = core.add_foreign(node)?;
            match *core.b.stamp(id) {
                Stamp::Condition => Ok(core.define(id, Type::Bool)),
                stamp => {
                    Ok(core.define(id, stamp.class().and_then(Type::of_class).ok_or("it has no value; use `effect`")?))
                }
            }
        })
    }

    /// Adds a fixed node for its effect.
    #[track_caller]
    pub fn effect<K: Node>(&self, node: K) {
        const { assert!(matches!(K::SHAPE.role, Role::Fixed), "an effect is a `#[node(fixed)]` kind") };
        self.run(K::SHAPE.name, |core| core.add_foreign(node));
    }

    /// An operand as an input of a node. A `Bool` is the 32-bit integer 0 or 1.
    #[track_caller]
    pub fn input(&self, operand: impl Into<Operand>) -> NodeId {
        self.run("input", |core| core.operand(operand.into(), None).map(|value| core.in_register(value)))
    }

    /// A `Bool` as an `#[input(condition)]` of a node.
    #[track_caller]
    pub fn condition_input(&self, operand: impl Into<Operand>) -> NodeId {
        self.run("condition_input", |core| core.condition(operand.into()))
    }

    /// Operands as a list input of a node.
    #[track_caller]
    pub fn inputs(&self, operands: impl Operands) -> NodeList {
        self.run("inputs", |core| {
            let input = |operand| core.operand(operand, None).map(|value| core.in_register(value));
            let items: Values = operands.into_operands().into_iter().map(input).collect::<Outcome<_>>()?;
            Ok(core.b.list(&items))
        })
    }
}

impl Core<'_, '_> {
    fn add_foreign<K: Node>(&mut self, node: K) -> Outcome<NodeId> {
        const {
            let is_plain = matches!(K::SHAPE.role, Role::Floating | Role::Constant | Role::Fixed);
            assert!(is_plain && K::SHAPE.successors.is_empty(), "the builder makes the control flow itself");
        }
        self.b.check(&node)?;
        if K::SHAPE.deoptimizes {
            self.check_state()?;
        }
        self.built.has_foreign_nodes = true;
        Ok(self.b.put(node))
    }
}
