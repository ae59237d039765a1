//! What a statement may refer to.

/// The usual length of the driver's arrays.
pub const ROW: u32 = 40;
/// One more than the usual limit of the parameter `n`.
pub const SHORT_LOOP: u32 = 13;

/// What may be done with a variable, besides reading it.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Assign,
    /// It is final, so a lambda may capture it.
    Capture,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// A Java type, or `row` for one of the driver's arrays.
    pub of: String,
    pub access: Access,
}

/// A loop around the statement. Only the loop itself changes its counter.
#[derive(Clone)]
pub struct Loop {
    pub label: String,
    pub counter: String,
    /// An `int` that follows the counter from 0 to below `steps`.
    pub step: String,
    pub steps: u32,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub loops: Vec<Loop>,
    /// The method's result type.
    pub result: String,
    /// How many blocks are open.
    pub nesting: u32,
    /// How often the statement may run in one call of its method.
    pub repeats: u32,
}

impl Scope {
    /// A method's scope, with the parameters that all methods have.
    pub fn of_method(result: &str) -> Self {
        let mut scope = Self { result: result.into(), repeats: 1, ..Self::default() };
        scope.declare("n", "int", Access::Capture);
        scope.declare("xs", "row", Access::Capture);
        scope
    }

    /// The scope of a lambda in this one. It sees no other lambda, so that no chain of them can grow.
    pub fn of_lambda(&self) -> Self {
        let captured = self.variables.iter().filter(|it| it.access == Access::Capture && it.of != "Op");
        Self { variables: captured.cloned().collect(), repeats: u32::MAX, ..Self::default() }
    }

    pub fn declare(&mut self, name: &str, of: &str, access: Access) {
        self.variables.push(Variable { name: name.into(), of: of.into(), access });
    }

    /// The names of the variables that pass a test, oldest first.
    pub fn names(&self, test: impl Fn(&Variable) -> bool) -> Vec<String> {
        self.variables.iter().filter(|it| test(it)).map(|it| it.name.clone()).collect()
    }

    /// What a hole that names something in scope may be filled with, or `None` for any other hole.
    pub fn candidates(&self, hole: &str) -> Option<Vec<String>> {
        let steps = |most| self.loops.iter().filter(|it| it.steps <= most).map(|it| it.step.clone()).collect();
        Some(match hole.split_once(' ').unwrap_or((hole, "")) {
            ("var", of) => self.names(|it| it.of == of),
            ("set", of) => self.names(|it| it.of == of && it.access == Access::Assign),
            ("label", _) => self.loops.iter().map(|it| it.label.clone()).collect(),
            ("counter", _) => self.loops.iter().map(|it| it.counter.clone()).collect(),
            ("step", _) => steps(ROW),
            ("short", "step") => steps(SHORT_LOOP),
            _ => return None,
        })
    }
}
