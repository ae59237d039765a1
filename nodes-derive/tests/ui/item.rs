use sargasso_ir::Node;

#[derive(Node, Clone)]
enum Enumeration {
    Variant,
}

#[derive(Node, Clone)]
struct Tuple(u32);

#[derive(Node, Clone)]
struct Generic<T> {
    data: T,
}

#[derive(Node, Clone)]
#[input]
struct EdgeMarkOnTheKind;

#[derive(Node, Clone)]
struct OptionOnAField {
    #[node(fold)]
    data: u32,
}

fn main() {}
