//! Makes a random test by filling the holes of the grammar's templates.

mod grammar;
mod loops;
mod methods;
mod scope;

use fastrand::Rng;
use grammar::{BOXES, CLASSES, PRIMITIVES, Rules, STATEMENTS};
use methods::Helper;
use scope::{Access, SHORT_LOOP, Scope};
use std::collections::HashMap;

pub use methods::test_class;

const MAX_NESTING: u32 = 4;
/// Bounds the product of the trip counts of nested loops, and with `MAX_CALL_COST` the time of a call.
const MAX_REPEATS: u32 = 200;
const MAX_CALL_COST: u32 = 1500;

const EDGES: &[i32] = &[-1, -2, 31, 32, 64, 127, 128, -128, -129, 255, 32767, 65535, 1 << 30, i32::MAX, i32::MIN, 1000];
const DIVISORS: &[i32] = &[1, -1, 2, -2, 3, -3, 4, 5, 6, 7, -7, 8, 10, 16, 100, 641, 1 << 16, i32::MAX, i32::MIN];

/// The state of one test in the making.
struct Generator {
    rng: Rng,
    /// The few types that this test prefers, so that its values meet.
    palette: Vec<String>,
    /// A factor for each rule's weight. Tests that differ in what they lack reach more than tests that have everything.
    emphasis: HashMap<&'static str, u32>,
    scope: Scope,
    helpers: Vec<Helper>,
    /// How many more statements the method may have.
    statements: u32,
    /// How many more levels the expression may have.
    depth: u32,
    /// The expansions that one call of the method may execute, as a measure of its time.
    cost: u32,
    names: u32,
    last_picked: String,
    loads_late: bool,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut generator = Self {
            rng: Rng::with_seed(seed),
            palette: vec!["int".into(), "Node".into()],
            emphasis: HashMap::new(),
            scope: Scope::default(),
            helpers: Vec::new(),
            statements: 0,
            depth: 0,
            cost: 0,
            names: 0,
            last_picked: String::new(),
            loads_late: false,
        };
        generator.loads_late = generator.one_in(4);
        for _ in 0..generator.rng.u32(1..5) {
            let of = generator.random_type();
            generator.palette.push(of);
        }
        generator
    }

    fn one_in(&mut self, cases: u32) -> bool {
        self.rng.u32(..cases) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.u32(..items.len() as u32) as usize].clone()
    }

    /// Favours the last items, which are the newest variables and the innermost loops. Seldom repeats itself, as
    /// `x = x` tests little.
    fn pick_recent(&mut self, items: &[String]) -> String {
        let first = self.rng.u32(..items.len() as u32) as usize;
        let picked = self.pick(&items[first..]);
        self.last_picked = if picked == self.last_picked { self.pick(items) } else { picked };
        self.last_picked.clone()
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn random_type(&mut self) -> String {
        match self.rng.u32(..10) {
            0 => self.pick(PRIMITIVES).into(),
            1 | 2 => self.pick(BOXES).0.into(),
            3 | 4 => format!("{}[]", self.pick(PRIMITIVES)),
            _ => self.pick(CLASSES).into(),
        }
    }

    fn preferred_type(&mut self) -> String {
        self.pick(&self.palette.clone())
    }

    /// Expands one of the rules whose holes can be filled here.
    fn choose(&mut self, rules: &[Rules], of: &str) -> String {
        let mut weighted = Vec::new();
        for &family in rules {
            for &(weight, template) in family {
                if instantiate(template, of).split('`').skip(1).step_by(2).all(|hole| self.can_fill(hole)) {
                    weighted.push((weight * self.emphasis(template) * self.family_emphasis(family), template));
                }
            }
        }
        let mut mark = self.rng.u32(..weighted.iter().map(|(weight, _)| weight).sum::<u32>());
        let chosen = weighted.iter().find(|(weight, _)| mark.checked_sub(*weight).map(|rest| mark = rest).is_none());
        self.expand(&instantiate(chosen.expect("the mark is below the sum").1, of))
    }

    fn emphasis(&mut self, key: &'static str) -> u32 {
        let rng = &mut self.rng;
        *self.emphasis.entry(key).or_insert_with(|| [1, 8, 8, 20][rng.u32(..4) as usize])
    }

    /// A family goes by the emphasis of its first rule.
    fn family_emphasis(&mut self, family: Rules) -> u32 {
        self.emphasis(family[0].1)
    }

    fn expand(&mut self, template: &str) -> String {
        self.cost = self.cost.saturating_add(self.scope.repeats.min(MAX_REPEATS));
        let (mut text, mut filled) = (String::new(), Vec::<String>::new());
        for (index, part) in template.split('`').enumerate() {
            if index % 2 == 0 {
                text +=
                    &(1..).zip(&filled).fold(part.into(), |part: String, (n, it)| part.replace(&format!("${n}"), it));
            } else {
                let filling = self.fill(part);
                text += &filling;
                filled.push(filling);
            }
        }
        text
    }

    fn can_fill(&self, hole: &str) -> bool {
        let may_nest = self.scope.nesting < MAX_NESTING && self.statements > 0;
        match hole.split_once(' ').unwrap_or((hole, "")) {
            ("block", _) => may_nest,
            ("loop", _) => may_nest && self.scope.repeats * SHORT_LOOP <= MAX_REPEATS,
            ("invariant", _) => !self.scope.loops.is_empty(),
            ("call", of) => !self.callable(of).is_empty(),
            ("late", _) => self.loads_late,
            _ => self.scope.candidates(hole).is_none_or(|names| !names.is_empty()),
        }
    }

    fn fill(&mut self, hole: &str) -> String {
        if let Some(names) = self.scope.candidates(hole) {
            return self.pick_recent(&names);
        }
        if let Some(rules) = grammar::choices(hole) {
            return self.choose(&[rules], "");
        }
        match hole.split_once(' ').unwrap_or((hole, "")) {
            ("small", _) => self.rng.u32(..10).to_string(),
            ("kind", _) => self.rng.u32(1..5).to_string(),
            ("edge", _) => format!("({})", self.pick(EDGES)),
            ("divisor", _) => format!("({})", self.pick(DIVISORS)),
            ("name", _) => self.fresh("t"),
            ("any", _) => self.any_expression(),
            ("reference", _) => self.reference(),
            ("place", of) => self.choose(&grammar::places(of), of),
            ("call", of) => self.call(of),
            ("lambda", _) => self.lambda(),
            ("invariant", _) => self.invariant(),
            ("declaration", _) => self.declaration(),
            ("store", _) => self.store(),
            ("block", _) => self.block(),
            ("loop", _) => self.any_loop(),
            ("return", _) => self.return_statement(),
            ("late", _) => "h += hook.value() + opaqueLoad(rare) + hook.value();".into(),
            _ => self.expression(hole),
        }
    }

    fn expression(&mut self, of: &str) -> String {
        let is_leaf = self.depth == 0 || self.one_in(3);
        let variables = self.scope.names(|it| it.of == of);
        if is_leaf && !variables.is_empty() && !self.one_in(4) {
            return self.pick_recent(&variables);
        }
        let rules = if is_leaf { vec![grammar::leaves(of)] } else { grammar::compounds(of) };
        let outer = self.depth;
        self.depth = outer.saturating_sub(1);
        let text = self.choose(&rules, of);
        self.depth = outer;
        text
    }

    fn any_expression(&mut self) -> String {
        let of = self.preferred_type();
        // Digests know no other boxes.
        self.expression(if ["boolean", "byte", "float"].contains(&of.as_str()) { "int" } else { &of })
    }

    /// A variable that holds an object. Every method has one.
    fn reference(&mut self) -> String {
        self.pick_recent(&self.scope.names(|it| it.of != "row" && !PRIMITIVES.contains(&it.of.as_str())))
    }

    fn within(&mut self, scope: Scope, generate: impl FnOnce(&mut Self) -> String) -> String {
        let outer = std::mem::replace(&mut self.scope, scope);
        let text = generate(self);
        self.scope = outer;
        text
    }

    fn lambda(&mut self) -> String {
        let (mut scope, parameter) = (self.scope.of_lambda(), self.fresh("a"));
        scope.declare(&parameter, "int", Access::Capture);
        self.within(scope, |this| format!("{parameter} -> {parameter} + {}", this.expression("int")))
    }

    /// A condition on final variables and memory, which a loop may or may not change.
    fn invariant(&mut self) -> String {
        self.within(self.scope.of_lambda(), |this| this.expression("boolean"))
    }

    fn declaration(&mut self) -> String {
        let (of, name) = (self.preferred_type(), self.fresh("v"));
        // An expression would often be an older variable, and new objects are what is to be tested.
        let value = if self.one_in(3) { self.expression(&of) } else { self.choose(&[grammar::leaves(&of)], &of) };
        let (modifier, access) = if self.one_in(4) { ("final ", Access::Capture) } else { ("", Access::Assign) };
        self.scope.declare(&name, &of, access);
        format!("{modifier}{of} {name} = {value};")
    }

    fn store(&mut self) -> String {
        let preferred = self.preferred_type();
        let of = PRIMITIVES.iter().copied().find(|&it| it == grammar::element(&preferred));
        let of = of.unwrap_or_else(|| if preferred == "Kinds" { self.pick(PRIMITIVES) } else { "int" });
        self.expand(&format!("`place {of}` = `{of}`;"))
    }

    fn statement(&mut self) -> String {
        self.statements = self.statements.saturating_sub(1);
        self.depth = self.pick(&[1, 1, 2, 2, 3]);
        let of = self.preferred_type();
        self.choose(STATEMENTS, &of) + "\n"
    }

    fn block(&mut self) -> String {
        format!("{{\n{}}}", self.body(self.scope.clone()))
    }

    /// A few statements in a scope of their own.
    fn body(&mut self, scope: Scope) -> String {
        self.within(Scope { nesting: scope.nesting + 1, ..scope }, |this| {
            let (known, count) = (this.scope.variables.len(), this.rng.u32(1..4).min(this.statements.max(1)));
            (0..count).map(|_| this.statement()).collect::<String>() + &this.observe(known)
        })
    }

    /// Adds to the checksum most variables from the given one on. The others die early.
    fn observe(&mut self, first: usize) -> String {
        let variables = self.scope.variables[first..].to_vec();
        let observed = variables.iter().filter(|it| it.of != "row" && !self.one_in(6));
        observed.map(|it| format!("h = h * 31 + peek({});\n", it.name)).collect()
    }
}

fn instantiate(template: &str, of: &str) -> String {
    template.replace("$T", of).replace("$E", grammar::element(of))
}
