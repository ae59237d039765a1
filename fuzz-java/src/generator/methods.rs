//! A test's class: the test method, and helpers whose profiles are its alone.

use super::scope::{Access, Scope};
use super::{Generator, MAX_CALL_COST};

/// The parameters of `Fuzz.Case.test` after those that all methods have.
const TEST_PARAMETERS: &[(&str, &str, Access)] = &[
    ("ys", "row", Access::Capture),
    ("x", "int", Access::Capture),
    ("y", "int", Access::Assign),
    ("w", "long", Access::Assign),
    ("d", "double", Access::Assign),
    ("p", "Node", Access::Capture),
    ("q", "Node", Access::Assign),
    ("shape", "Shape", Access::Assign),
];

/// A recursive helper halves `n`, so it runs this often at most.
const MAX_RECURSION: u32 = 6;

/// Invalidates the callers of `hook.value()` while they wait for `opaqueLoad`. The cast hides `Late` from the verifier.
const LATE_LOAD: &str = "static class Early { int value() { return 1; } }
static class Late extends Early { int value() { return 2; } }
static Early hook = new Early();
static int opaqueLoad(int rare) { if (rare == `kind`) { Object late = new Late(); hook = (Early) late; } return 0; }
";

/// A method that later ones may call.
#[derive(Clone)]
pub struct Helper {
    name: String,
    parameters: Vec<String>,
    result: String,
    cost: u32,
}

/// The source of a class that implements `Fuzz.Case`, without indentation.
pub fn test_class(name: &str, seed: u64) -> String {
    let mut generator = Generator::new(seed);
    let late_load = if generator.loads_late { generator.expand(LATE_LOAD) } else { String::new() };
    let helpers: String = (0..generator.rng.u32(..4)).map(|_| generator.helper()).collect();
    format!("static final class {name} implements Case {{\n{late_load}{helpers}{}}}\n", generator.test_method())
}

impl Generator {
    fn test_method(&mut self) -> String {
        self.begin_method("long", 4..16);
        TEST_PARAMETERS.iter().for_each(|&(name, of, access)| self.scope.declare(name, of, access));
        let (parameters, first_local) = (self.parameter_list(), self.scope.variables.len());
        let locals: String = (0..self.rng.u32(2..6)).map(|_| self.declaration() + "\n").collect();
        let body = if self.one_in(2) {
            let tried = self.within(self.scope.clone(), Self::remaining_statements);
            format!("try {{\n{tried}}} catch (RuntimeException e) {{\nh += code(e);\n}}\n")
        } else {
            self.remaining_statements()
        };
        let observed = self.observe(first_local);
        format!("public long test({parameters}) {{\nlong h = 0;\n{locals}{body}{observed}return h + y + w;\n}}\n")
    }

    fn helper(&mut self) -> String {
        let (result, prefix) = (self.preferred_type(), if self.one_in(6) { "opaque" } else { "helper" });
        let name = self.fresh(prefix);
        let mut helper = Helper { name, parameters: vec!["Node".into(), self.preferred_type()], result, cost: 0 };
        self.begin_method(&helper.result, 0..4);
        for of in &helper.parameters {
            let name = self.fresh("a");
            self.scope.declare(&name, of, Access::Assign);
        }
        let modifier = if self.one_in(8) { "static synchronized" } else { "static" };
        let header = format!("{modifier} {} {}({})", helper.result, helper.name, self.parameter_list());
        let is_recursive = self.one_in(5);
        let recursion = if is_recursive { self.recursion(&helper) } else { String::new() };
        let body = self.remaining_statements() + &self.return_statement();
        helper.cost = self.cost.saturating_mul(if is_recursive { MAX_RECURSION } else { 1 });
        self.helpers.push(helper);
        format!("{header} {{\nlong h = 0;\n{recursion}{body}\n}}\n")
    }

    fn begin_method(&mut self, result: &str, statements: std::ops::Range<u32>) {
        self.scope = Scope::of_method(result);
        (self.statements, self.depth, self.cost) = (self.rng.u32(statements), 1, 0);
    }

    fn parameter_list(&self) -> String {
        let declared = self.scope.variables.iter().map(|it| format!(", {} {}", it.of.replace("row", "int[]"), it.name));
        format!("int rare{}", declared.collect::<String>())
    }

    fn remaining_statements(&mut self) -> String {
        std::iter::from_fn(|| (self.statements > 0).then(|| self.statement())).collect()
    }

    fn recursion(&mut self, helper: &Helper) -> String {
        let (call, base) = (self.invocation(helper, "n >> 1"), self.expression(&helper.result));
        let name = self.fresh("v");
        self.scope.declare(&name, &helper.result, Access::Assign);
        format!("{} {name} = n > 0 ? {call} : {base};\n", helper.result)
    }

    /// A result that cannot hold the checksum leaves it in a global.
    pub(super) fn return_statement(&mut self) -> String {
        match self.scope.result.clone().as_str() {
            "long" => self.expand("return h + `long`;"),
            "int" => self.expand("return Long.hashCode(h) + `int`;"),
            result => format!("{{ count += Long.hashCode(h); return {}; }}", self.expression(result)),
        }
    }

    /// The helpers that are cheap enough to call here, and have this result type unless it is empty.
    pub(super) fn callable(&self, of: &str) -> Vec<Helper> {
        let is_cheap = |helper: &Helper| helper.cost.max(1).saturating_mul(self.scope.repeats) <= MAX_CALL_COST;
        self.helpers.iter().filter(|it| (of.is_empty() || it.result == of) && is_cheap(it)).cloned().collect()
    }

    pub(super) fn call(&mut self, of: &str) -> String {
        let helper = self.pick(&self.callable(of));
        self.cost = self.cost.saturating_add(helper.cost * self.scope.repeats);
        let n = self.pick(&["n", "n", "3"]);
        self.invocation(&helper, n)
    }

    fn invocation(&mut self, helper: &Helper, n: &str) -> String {
        let arguments: String = helper.parameters.iter().map(|of| format!(", `{of}`")).collect();
        self.expand(&format!("{}(rare, {n}, `var row`{arguments})", helper.name))
    }
}
