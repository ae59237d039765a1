use sargasso_ir::{Data, Node};

#[derive(Node, Clone)]
struct LargeNode {
    low: u64,
    high: u64,
    carry: bool,
}

#[derive(Data, Clone)]
struct LargeData {
    word: u64,
    carry: bool,
}

#[derive(Node, Clone)]
struct LargeOption {
    word: Option<u64>,
}

fn main() {}
