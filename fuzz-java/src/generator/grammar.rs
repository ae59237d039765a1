//! The Java that tests are made of, as weighted templates.
//!
//! In a template, `$T` is the type at hand and `$E` what that array or box holds. Backticks enclose a hole, which is a
//! type, for an expression of exactly that type, or one of the words of `Generator::fill`. `$1` repeats the first hole.
//!
//! Every rule ends and is deterministic: two references that may both be large boxes are never compared, no box is
//! locked, and every jump is conditional, so that javac finds nothing unreachable.

/// Templates with their weights.
pub type Rules = &'static [(u32, &'static str)];

pub const PRIMITIVES: &[&str] = &["boolean", "byte", "char", "short", "int", "long", "float", "double"];
pub const BOXES: &[(&str, &str)] =
    &[("Integer", "int"), ("Long", "long"), ("Short", "short"), ("Character", "char"), ("Double", "double")];
pub const CLASSES: &[&str] = &[
    "Node", "Node", "Node", "Kinds", "Kinds", "Signal", "Point", "Pair", "Shape", "Op", "Object", "Node[]", "Object[]",
];

/// What an array or a box holds. Any other type stands for itself.
pub fn element(of: &str) -> &str {
    let unboxed = BOXES.iter().find(|(name, _)| *name == of).map(|&(_, primitive)| primitive);
    of.strip_suffix("[]").or(unboxed).unwrap_or(of)
}

/// The rules for an expression that needs no variable. Expanding only these comes to an end.
pub fn leaves(of: &str) -> Rules {
    match of {
        "boolean" => &[(3, "mode"), (2, "(`int` < `int`)"), (2, "((`int` & 1) == 0)"), (1, "(n > `small`)")],
        "int" => &[(4, "`small`"), (3, "`edge`"), (1, "count")],
        "long" => &[(2, "((long) `int`)"), (1, "(`edge` * 4294967297L)"), (1, "Long.MIN_VALUE"), (1, "Long.MAX_VALUE")],
        "float" | "double" => &[(4, "(`int` / ($T) 4)"), (1, "(-($T) 0)"), (1, "(($T) 0.1)")],
        "byte" | "char" | "short" => &[(1, "(($T) `int`)")],
        "Node" => &[
            (6, "new Node(`int`)"),
            (2, "new Node(`long`, null)"),
            (1, "((Node) `Kinds`)"),
            (1, "SHARED"),
            (1, "head"),
        ],
        "Kinds" => &[
            (1, "new Kinds(`int`)"),
            (1, "new Kinds(`byte`, `char`, `short`)"),
            (1, "new Kinds(`long`, `float`, `double`)"),
        ],
        "Signal" => &[(1, "new Signal(`int`)")],
        "Point" => &[(1, "new Point(`int`, `double`)")],
        "Pair" => &[(1, "new Pair(`Point`, `Node`, `Object`)")],
        "Shape" => &[
            (3, "((Shape) new Square(`int`))"),
            (2, "((Shape) new Circle(`int`))"),
            (2, "((Shape) new Spiral(`int`))"),
            (1, "((Shape) new Cube(`int`))"),
            (1, "((Shape) new Leak(`int`))"),
        ],
        "Op" => &[(5, "((Op) `lambda`)"), (1, "((Op) `Shape`::area)"), (1, "((Op) Integer::bitCount)")],
        "Object" => &[(3, "((Object) `Node`)"), (2, "((Object) `Integer`)"), (1, "((Object) null)")],
        _ if of.ends_with("[]") => &[
            (3, "(new $E[] {`$E`, `$E`})"),
            (2, "(new $E[] {`$E`, `$E`, `$E`, `$E`})"),
            (1, "(new $E[] {`$E`, `$E`, `$E`})"),
        ],
        _ => &[(1, "$T.valueOf(`$E`)")],
    }
}

/// The rules for an expression with parts.
pub fn compounds(of: &str) -> Vec<Rules> {
    let own: &[Rules] = match of {
        "boolean" => &[BOOLEAN, IDENTITY, READ],
        "int" => &[INT, INTEGRAL, READ],
        "long" => &[LONG, INTEGRAL, READ],
        "float" | "double" => &[FLOATING, READ],
        "byte" | "char" | "short" => &[NARROW, READ],
        "Node" => &[NODE],
        "Point" => &[&[(4, "`Point`.plus(`Point`)"), (2, "`Pair`.point()")]],
        "Shape" => &[&[(4, "`Shape`.grow(`int`)"), (1, "shape(`int` & 3, `int`)")]],
        "Object" => &[OBJECT],
        "Object[]" => &[ARRAY, &[(2, "(new Object[2 + (`small` & 3)])"), (1, "(`rare` ? (Object[]) `Node[]` : `$T`)")]],
        "Node[]" => &[ARRAY],
        _ if of.ends_with("[]") => &[ARRAY, &[(5, "(new $E[2 + `small`])"), (1, "(new $E[2 + (`int` & 3)])")]],
        _ if element(of) != of => &[BOX],
        _ => &[],
    };
    [own, &[ANY_TYPE, leaves(of)]].concat()
}

const ANY_TYPE: Rules =
    &[(8, "`var $T`"), (4, "(`boolean` ? `$T` : `$T`)"), (1, "(`rare` ? `$T` : `$T`)"), (10, "`call $T`")];

const READ: Rules = &[(16, "`place $T`"), (1, "(`place $T` = `$T`)"), (1, "(`set $T` = `$T`)")];

const BOOLEAN: Rules = &[
    (10, "(`int` `comparison` `int`)"),
    (3, "(`long` `comparison` `long`)"),
    (2, "(`double` `comparison` `double`)"),
    (6, "((`int` & 3) `comparison` 1)"),
    (8, "(`counter` `comparison` `small`)"),
    (3, "(`counter` `comparison` n)"),
    (3, "(`boolean` && `boolean`)"),
    (3, "(`boolean` || `boolean`)"),
    (1, "(!`boolean`)"),
    (2, "(`var row` != null)"),
    (1, "`Point`.equals(`Point`)"),
    (1, "`Integer`.equals(`Object`)"),
];

const IDENTITY: Rules = &[
    (5, "(`Node` == `Node`)"),
    (3, "(`var Node` != `var Node`)"),
    (2, "(`Object` == `Node`)"),
    (2, "(`Node`.next == null)"),
    (1, "(`var Shape` == `Shape`)"),
    (1, "(`var Point` == `Point`)"),
    (1, "(`var int[]` == `int[]`)"),
    (1, "(`Object` instanceof Number)"),
    (1, "(`Node` instanceof Kinds)"),
    (1, "(`Shape` instanceof Square)"),
    (1, "(`Node`.getClass() == Node.class)"),
    (2, "(`var Integer` == Integer.valueOf($1.byteValue()))"),
    (2, "(`var Long` == Long.valueOf($1.byteValue()))"),
    (2, "(`var Short` == Short.valueOf($1.byteValue()))"),
    (2, "(`var Character` == Character.valueOf((char) ($1 & 127)))"),
    (1, "(Integer.valueOf(`int` & 3) == `Integer`)"),
    (2, "(`rare` && Thread.holdsLock(`var Node`))"),
];

const INTEGRAL: Rules = &[
    (8, "(`$T` + `$T`)"),
    (4, "(`$T` - `$T`)"),
    (3, "(`$T` * `$T`)"),
    (3, "(`$T` ^ `$T`)"),
    (1, "(`$T` & `$T`)"),
    (1, "(`$T` | `$T`)"),
    (1, "(`$T` << `int`)"),
    (1, "(`$T` >> `int`)"),
    (1, "(`$T` >>> `int`)"),
    (3, "(`$T` / `divisor`)"),
    (3, "(`$T` % `divisor`)"),
    (1, "(`$T` / (rare - `kind`))"),
    (1, "(`$T` % (`$T` | 1))"),
    (1, "Math.min(`$T`, `$T`)"),
    (1, "Math.max(`$T`, `$T`)"),
    (1, "Math.abs(`$T`)"),
    (1, "Math.floorMod(`$T`, ($T) `divisor`)"),
    (1, "(($T) `double`)"),
    (1, "(`set $T`++)"),
    (1, "(`place $T`--)"),
    (6, "(($T) `counter` * `divisor` + `$T`)"),
];

const INT: Rules = &[
    (3, "((int) `long`)"),
    (1, "((int) `byte`)"),
    (1, "((int) `char`)"),
    (1, "((int) `short`)"),
    (2, "(`boolean` ? 1 : 0)"),
    (3, "((int) `Integer`)"),
    (2, "`Node`.id"),
    (2, "`Node`.weight()"),
    (2, "`Node`.bump()"),
    (1, "`Node`.bumpWith(`Node`)"),
    (1, "`Node`.divide(rare - `kind`)"),
    (2, "`Point`.x()"),
    (4, "`Shape`.area(`int`)"),
    (1, "(`Shape` instanceof Sided `name` ? $2.area($2.side) : 0)"),
    (4, "`var Op`.apply(`int`)"),
    (1, "`Op`.apply(`int`)"),
    (1, "`var row`.length"),
    (1, "sum(`int`, `int`, `int`)"),
    (1, "opaqueInt(`int`)"),
    (1, "Math.addExact(`int`, `small`)"),
    (1, "(`Object` instanceof Integer `name` ? $2 + 1 : `int`)"),
    (1, "(`Pair` instanceof Pair(Point(int `name`, double `name`), Kinds `name`, var `name`) ? $2 + $4.id : 0)"),
];

const LONG: Rules = &[(8, "((long) `int`)"), (3, "((long) `Long`)"), (8, "peek(`any`)"), (1, "(`int` & 0xffffffffL)")];

const FLOATING: Rules = &[
    (4, "(`$T` + `$T`)"),
    (2, "(`$T` * `$T`)"),
    (1, "(`$T` - `$T`)"),
    (1, "(`$T` / `$T`)"),
    (1, "Math.max(`$T`, `$T`)"),
    (2, "(($T) `long`)"),
    (1, "(($T) `float`)"),
    (2, "(($T) `Point`.y())"),
    (2, "(($T) `Double`.doubleValue())"),
];

const NARROW: Rules = &[
    (12, "(($T) `int`)"),
    (2, "(($T) `long`)"),
    (2, "(($T) `Short`.shortValue())"),
    (2, "(($T) `Character`.charValue())"),
];

const NODE: Rules = &[
    (6, "new Node(`int`, `Node`)"),
    (3, "new Node(`long`, `Object`)"),
    (5, "`Node`.nextOrSelf()"),
    (2, "`Node`.link(`Node`)"),
    (2, "`Node`.ring(`int`)"),
    (1, "`Node`.copy()"),
    (2, "`Pair`.node()"),
    (3, "`var Node[]`[`slot`]"),
    (2, "nodes[`index`]"),
    (2, "((Node) `Kinds`)"),
    (1, "((Node) `Signal`)"),
    (1, "(`Object` instanceof Node `name` ? $2 : `Node`)"),
    (1, "(`rare` ? (Node) `Object` : `Node`)"),
    (1, "(`rare` ? `Node`.next : `Node`)"),
    (1, "(`rare` ? opaque(`var Node`) : $2)"),
];

const OBJECT: Rules =
    &[(12, "((Object) `any`)"), (4, "`Node`.item"), (2, "`Pair`.item()"), (4, "`var Object[]`[`slot`]"), (1, "sink")];

const ARRAY: Rules = &[(2, "`$T`.clone()"), (1, "java.util.Arrays.copyOf(`$T`, 2)")];

const BOX: Rules = &[
    (10, "$T.valueOf(`$E`)"),
    (6, "$T.valueOf(($E) (`$T` + `small`))"),
    (3, "$T.valueOf(($E) (`int` & 255))"),
    (1, "(`rare` ? null : `$T`)"),
    (1, "(`Object` instanceof $T `name` ? $2 : `$T`)"),
];

/// The rules for a field or an element of a primitive type.
pub fn places(of: &str) -> Vec<Rules> {
    const ALL: Rules = &[
        (6, "`var Kinds`.$TField"),
        (8, "`var $T[]`[`slot`]"),
        (1, "`var $T[]`[(`int` & 63) % $1.length]"),
        (2, "$TTable[`index`]"),
    ];
    let own: Rules = match of {
        "int" => &[
            (8, "`Node`.value"),
            (8, "`var row`[`index`]"),
            (2, "`var Signal`.flag"),
            (1, "count"),
            (1, "grid[`cell`][`cell`]"),
        ],
        "long" => &[(6, "`Node`.wide"), (2, "`var Signal`.stamp"), (1, "total")],
        _ => &[(1, "`Kinds`.$TField")],
    };
    vec![ALL, own]
}

/// The rules for the words that stand for a plain choice.
pub fn choices(word: &str) -> Option<Rules> {
    Some(match word {
        "comparison" => &[(2, "<"), (1, "<="), (1, ">"), (1, ">="), (1, "=="), (1, "!=")],
        "operator" => &[(3, "+"), (1, "-"), (2, "^"), (1, "*")],
        // False at first, or nearly always.
        "rare" => &[
            (8, "(rare == `kind`)"),
            (2, "(rare >= `kind`)"),
            (8, "(rare == `kind` && `counter` >= (`small` & 3))"),
            (3, "(`counter` + 1 == rare)"),
            (2, "((`var int` & 31) == `small`)"),
        ],
        // Nearly always within the shortest array.
        "slot" => &[(10, "0"), (10, "1"), (2, "`int` & 1"), (1, "rare"), (3, "(int) `counter` & 1")],
        "cell" => &[(1, "`small`"), (1, "n"), (6, "`short step`")],
        // Within a row, unless the arguments are odd.
        "index" => &[
            (2, "`small`"),
            (1, "n"),
            (1, "`int` & 31"),
            (16, "`step`"),
            (2, "ROW - 1 - `step`"),
            (2, "`step` + rare"),
            (2, "`step` - rare"),
            (6, "`short step` + `small`"),
            (3, "`short step` + n"),
            (4, "2 * `short step` + `small`"),
            (2, "3 * `short step` + rare"),
            (2, "(`short step` << 1) + 1"),
            (2, "30 - 2 * `short step` - rare"),
            (2, "`short step` + `short step`"),
            (1, "`short step` * (rare + 1)"),
            (1, "`short step` + rare * `edge`"),
            (1, "(int) (`short step` * 2L + rare * 4294967296L)"),
        ],
        "exception" => &[
            (5, "RuntimeException"),
            (2, "IndexOutOfBoundsException"),
            (1, "NullPointerException | ArithmeticException"),
            (1, "Thrown"),
        ],
        "escape" => &[
            (5, "sink = `reference`;"),
            (2, "SINKS[`int` & 1] = `reference`;"),
            (2, "head = `var Node`;"),
            (2, "SHARED.item = `reference`;"),
            (3, "h += opaqueDigest(`reference`);"),
            (2, "h += opaqueChange(`var Node`);"),
            (1, "h += peek(Thread.holdsLock(`var Node`));"),
            (1, "`var Node`.notify();"),
        ],
        _ => return None,
    })
}

/// Families of statements. A test favours some and lacks others.
pub const STATEMENTS: &[Rules] = &[VALUES, STORES, ESCAPES, BRANCHES, LOOPS, LOCKS, EXCEPTIONS];

const VALUES: Rules = &[
    (12, "`declaration`"),
    (12, "`set $T` = `$T`;"),
    (6, "h = h * 31 + `long`;"),
    (5, "h = h * 31 + peek(`var $T`);"),
    (3, "h = h * 3 + peek(`boolean`);"),
    (3, "`set int` `operator`= `int`;"),
    (2, "`set Integer` += `int`;"),
    (2, "`set Long` += `int`;"),
    (1, "`set Double` += `double`;"),
    (1, "`set Short`++;"),
    (1, "`set Character`++;"),
    (3, "{ $T `name` = `set $T`; $2 = `set $T`; $3 = $1; }"),
    (2, "`set Node` = new Node(`int`, $1);"),
    (2, "`set Node` = new Node($1.value + `int`);"),
    (2, "`set Point` = $1.plus(`Point`);"),
    (6, "h += peek(`call`);"),
];

const STORES: Rules = &[
    (10, "`store`"),
    (5, "`place int` `operator`= `int`;"),
    (1, "`place long` `operator`= `long`;"),
    (1, "`place byte` += `int`;"),
    (4, "`var Node`.value = `int`;"),
    (3, "`var Node`.next = `Node`;"),
    (3, "`var Node`.item = `Object`;"),
    (2, "`var Kinds`.next = `Node`;"),
    (2, "`var Signal`.peer = `Node`;"),
    (3, "`var Node[]`[`slot`] = `Node`;"),
    (3, "`var Object[]`[`slot`] = `Object`;"),
    (1, "System.arraycopy(`var int[]`, 0, `int[]`, `slot`, 1);"),
    (1, "mode = `boolean`;"),
];

const ESCAPES: Rules = &[
    (14, "if (`rare`) `escape`"),
    (2, "if (`boolean`) `escape`"),
    (1, "`escape`"),
    (3, "if (`rare`) sink = `var Node`;\n$2.value += `int`;"),
    (2, "require(`rare`, `reference`, `any`);"),
    (1, "opaqueCollect(rare);"),
    (8, "`late load`"),
];

const BRANCHES: Rules = &[
    (6, "if (`boolean`) `block` else `block`"),
    (3, "if (`boolean`) `block`"),
    (4, "if (`rare`) `block`"),
    (5, "if (`boolean`) `set $T` = `$T`;\nelse $2 = `$T`;"),
    (3, "if (`boolean`) `set $T` = `$T`;"),
    (2, "`set $T` = switch (`int` & 3) {\ncase 0 -> `$T`;\ncase 1 -> `$T`;\ndefault -> `$T`;\n};"),
    (2, "switch (`int` % 4) {\ncase 0: `block`\ncase -1, 1: `block`\nbreak;\ndefault: `block`\n}"),
    (1, "switch (rare * 100 + (n & 1)) {\ncase 0 -> `block`\ncase 200, 301 -> `block`\ndefault -> {}\n}"),
    (3, "if (`boolean`) break `label`;"),
    (3, "if (`boolean`) continue `label`;"),
    (3, "if (`rare`) break `label`;"),
    (2, "if (`rare`) `return`"),
];

const LOOPS: Rules = &[
    (22, "`loop`"),
    (4, "try {\n`loop`\n} catch (RuntimeException `name`) {\nh += code($2);\n}"),
    (10, "h = h * 31 + `var row`[`step`];"),
    (10, "`var row`[`index`] = `var row`[`index`] + (int) `counter`;"),
    (4, "h += `var Node`.value * `counter`;"),
    (3, "`var Node`.value += `step`;"),
    (3, "h += `var row`[`small`] ^ `counter`;"),
    (3, "h = h * 31 + `counter`;"),
    (2, "`set int` += `divisor`;\nh ^= `counter` + $1;"),
    (4, "if (`invariant`) `block` else `block`"),
    (2, "if (`invariant`) h += `var row`[`index`];"),
    (1, "h += java.util.Objects.checkIndex(`step`, `var row`.length);"),
];

const LOCKS: Rules = &[
    (5, "synchronized (self(`Node`)) `block`"),
    (2, "synchronized (self(`var Node`)) `block`\nsynchronized (self($1)) `block`"),
    (2, "synchronized (`var Node`) {\n$1.value++;\n}\nsynchronized ($1) {\nh += `int`;\n}"),
    (2, "synchronized (self(`var Node`)) {\n`block`\nif (`rare`) h += peek(Thread.holdsLock($1));\n}"),
    (1, "synchronized (self(`var Node`)) {\nsynchronized (self(`Node`)) `block`\nif (`rare`) $1.notifyAll();\n}"),
    (2, "h += `var Node`.bump();\nif (`rare`) h += peek(Thread.holdsLock($1));\nh += $1.bump();"),
    (1, "synchronized (new Object()) `block`"),
    (1, "synchronized (SHARED) {\n`store`\n}\nsynchronized (SHARED) {\n`store`\n}"),
];

const EXCEPTIONS: Rules = &[
    (4, "try `block` catch (`exception` `name`) {\nh += code($3);\n`block`\n}"),
    (2, "try `block` finally `block`"),
    (
        2,
        "try {\n`block`\nif (`boolean`) throw new Thrown(`any`);\n`block`\n} \
         catch (Thrown `name`) {\nh += peek($5.detail);\n}",
    ),
    (2, "if (`rare`) throw new Thrown(`reference`);"),
];
