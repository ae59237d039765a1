use sargasso_ir::{Data, Node};

#[derive(Node, Clone)]
struct Named {
    count: u32,
    name: String,
}

#[derive(Data, Clone)]
struct Sized {
    size: usize,
}

fn main() {}
