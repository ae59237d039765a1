use sargasso_ir::Node;

#[derive(Node, Clone)]
#[node(stamp, fold, lower)]
struct Floating;

#[derive(Node, Clone)]
#[node(fixed, simplify, memory)]
struct Fixed;

fn main() {}
