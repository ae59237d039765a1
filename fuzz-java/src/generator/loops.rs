//! Loops of every shape. All are short, however near to overflow they count.

use super::scope::{Access, Loop, ROW, SHORT_LOOP, Scope};
use super::{Generator, MAX_REPEATS};

/// The values that a counter runs through. The step past the limit overflows only in `RangeKind::Wraps`.
struct Range {
    low: String,
    high: String,
    /// Bounds the number of values.
    steps: u32,
    stride: i64,
    kind: RangeKind,
}

#[derive(Clone, Copy, PartialEq)]
enum RangeKind {
    /// Starts near 0 and may be empty. Its bounds may change as the loop runs.
    Small,
    /// Up to an array's length.
    Row,
    /// Far from 0, with fixed bounds in order.
    Far,
    /// The counter may overflow, so the loop needs another way out.
    Wraps,
}

/// A loop's counter and direction.
struct Count {
    name: String,
    of: &'static str,
    is_up: bool,
}

impl Generator {
    pub(super) fn any_loop(&mut self) -> String {
        match self.rng.u32(..14) {
            0 => self.element_loop(),
            1 => self.list_loop(),
            _ => self.counted_loop(),
        }
    }

    fn allows(&self, steps: u32) -> bool {
        self.scope.repeats * steps <= MAX_REPEATS
    }

    /// The label of a new loop, and the scope of its body.
    fn enter(&mut self, counter: &str, step: String, steps: u32) -> (String, Scope) {
        let (label, mut scope) = (self.fresh("loop"), self.scope.clone());
        scope.loops.push(Loop { label: label.clone(), counter: counter.into(), step, steps });
        scope.repeats *= steps.max(1);
        (label, scope)
    }

    fn element_loop(&mut self) -> String {
        let name = self.fresh("e");
        let (array, steps) =
            if self.allows(ROW) { (self.fill("var row"), ROW) } else { (self.fill("int[]"), SHORT_LOOP) };
        let (label, scope) = self.enter(&name, format!("({name} & 7)"), steps);
        format!("{label}: for (int {name} : {array}) {{\n{}}}", self.body(scope))
    }

    /// Follows `next` for a few steps, as lists may be cyclic.
    fn list_loop(&mut self) -> String {
        let (cursor, node, count, first) = (self.fresh("c"), self.fresh("v"), self.fresh("i"), self.fill("Node"));
        let (label, mut scope) = self.enter(&count, count.clone(), 5);
        scope.declare(&node, "Node", Access::Capture);
        let header =
            format!("for (Node {cursor} = {first}; {cursor} != null && ++{count} < 5; {cursor} = {cursor}.next)");
        format!("int {count} = 0;\n{label}: {header} {{\nfinal Node {node} = {cursor};\n{}}}", self.body(scope))
    }

    fn counted_loop(&mut self) -> String {
        let count =
            Count { name: self.fresh("i"), of: self.pick(&["int", "int", "int", "long"]), is_up: !self.one_in(3) };
        let range = self.range(&count);
        let Count { name, of, is_up } = &count;
        let (start, test) = self.bounds(&count, &range);
        let (label, scope) = self.enter(name, step_of(&count, &range), range.steps);
        let (mut prelude, mut body) = (format!("{of} {name} = {start};\n"), self.body(scope));
        if range.kind == RangeKind::Wraps {
            let fuel = self.fresh("fuel");
            prelude += &format!("int {fuel} = {SHORT_LOOP};\n");
            body = format!("if (--{fuel} < 0) break;\n{body}");
        }
        let advance = format!("{name} {}= {}{}", if *is_up { '+' } else { '-' }, range.stride, suffix(of));
        // A counter that steps before its first test could miss the limit of `!=`.
        let may_step_first = !test.contains("!=");
        let statement = match self.rng.u32(..8) {
            0 | 1 if may_step_first => {
                format!("do {{\n{body}}} while ({});", test.replace('@', &format!("({advance})")))
            }
            2 if may_step_first => format!("while ({}) {{\n{body}}}", test.replace('@', &format!("({advance})"))),
            _ => format!("for (; {}; {advance}) {{\n{body}}}", test.replace('@', name)),
        };
        let last_value = if self.one_in(3) { format!("\nh = h * 31 + {name};") } else { String::new() };
        format!("{prelude}{label}: {statement}{last_value}")
    }

    /// The counter's first value, and the condition for going on, with `@` for the counter.
    fn bounds(&mut self, count: &Count, range: &Range) -> (String, String) {
        let Range { low, high, .. } = range;
        let meets_limit = range.stride == 1 && matches!(range.kind, RangeKind::Row | RangeKind::Far);
        let (start, limit) = match (count.is_up, range.kind) {
            (true, _) => (low.clone(), high),
            (false, RangeKind::Row) => (format!("{high} - 1"), low),
            (false, _) => (high.clone(), low),
        };
        // With an empty row, a downward loop starts beyond its limit.
        if meets_limit && (count.is_up || range.kind == RangeKind::Far) && self.one_in(4) {
            return (start, format!("@ != {limit}"));
        }
        let is_inclusive = if range.kind == RangeKind::Row { !count.is_up } else { self.one_in(2) };
        let [plain, mirrored, negated] = match (count.is_up, is_inclusive) {
            (true, false) => ["<", ">", ">="],
            (true, true) => ["<=", ">=", ">"],
            (false, false) => [">", "<", "<="],
            (false, true) => [">=", "<=", "<"],
        };
        let test = match self.rng.u32(..6) {
            0 => format!("{limit} {mirrored} @"),
            1 => format!("!(@ {negated} {limit})"),
            _ => format!("@ {plain} {limit}"),
        };
        (start, test)
    }

    fn range(&mut self, count: &Count) -> Range {
        let stride = self.pick(&[1, 1, 1, 1, 1, 2, 2, 3, 4, 7]);
        let (low, high, steps, kind) = match self.rng.u32(..16) {
            0..=2 if self.allows(ROW) => ("0".into(), self.expand("`var row`.length"), ROW, RangeKind::Row),
            3 if self.allows(ROW) => ("0".into(), self.rng.u32(14..ROW).to_string(), ROW, RangeKind::Small),
            4..=6 => {
                let high = self.rng.u32(..9);
                (self.rng.u32(..2).to_string(), high.to_string(), high + 1, RangeKind::Small)
            }
            7 | 8 => return self.extreme_range(count, stride),
            9 => return self.vast_range(count),
            _ => {
                let low = self.pick(&["0", "0", "0", "1", "2", "(n >> 1)", "(-rare)", "(`var int` & 3)"]);
                let high =
                    self.pick(&["n", "n", "n", "(n - 3)", "(n + rare)", "(`int` & 7)", "(`var Node`.value & 7)"]);
                (self.expand(low), self.expand(high), SHORT_LOOP, RangeKind::Small)
            }
        };
        Range { low, high, steps, stride, kind }
    }

    /// A few values at the end of the type's range that the counter heads for.
    fn extreme_range(&mut self, count: &Count, stride: i64) -> Range {
        let (kind, margin) = match self.rng.u32(..4) {
            0 => (RangeKind::Wraps, self.pick(&["0", "1", "(n & 3)", "(8 - 2 * rare)", "(8 - 2 * rare)"]).into()),
            1 => (RangeKind::Far, format!("({stride} + (n & 1))")),
            _ => (RangeKind::Far, (stride + self.rng.i64(0..2)).to_string()),
        };
        let class = if count.of == "long" { "Long" } else { "Integer" };
        let (extreme, inward) = if count.is_up { ("MAX_VALUE", '-') } else { ("MIN_VALUE", '+') };
        let length = self.pick(&["n", "n", "3", "8"]);
        let limit = format!("({class}.{extreme} {inward} {margin})");
        let start = format!("({limit} {inward} {length})");
        let (low, high) = if count.is_up { (start, limit) } else { (limit, start) };
        Range { low, high, steps: SHORT_LOOP, stride, kind }
    }

    /// Most of the type's range in a few great strides, so that the distance between the bounds overflows.
    fn vast_range(&mut self, count: &Count) -> Range {
        let max = if count.of == "long" { i64::MAX } else { i32::MAX.into() };
        let stride = max / self.rng.i64(2..6) + self.rng.i64(0..2);
        let bound = format!("({}{} - {})", max - stride, suffix(count.of), self.pick(&["0", "n"]));
        Range { low: format!("(-{bound})"), high: bound, steps: SHORT_LOOP, stride, kind: RangeKind::Far }
    }
}

/// An index that follows the counter.
fn step_of(count: &Count, range: &Range) -> String {
    let name = &count.name;
    match range.kind {
        RangeKind::Small | RangeKind::Row if count.of == "int" => name.clone(),
        RangeKind::Small | RangeKind::Row => format!("((int) {name})"),
        _ if range.stride > ROW.into() => format!("((int) {name} & 7)"),
        _ => format!("((int) ({name} - {}))", range.low),
    }
}

fn suffix(of: &str) -> &'static str {
    if of == "long" { "L" } else { "" }
}
