use sargasso_ir::Data;

#[derive(Data, Clone)]
struct Tuple(u32);

#[derive(Data, Clone)]
enum VariantWithFields {
    Plain,
    Numbered(u32),
}

#[derive(Data, Clone)]
enum NoVariants {}

#[derive(Data, Clone)]
struct NoFields {}

#[derive(Data, Clone)]
struct Generic<T> {
    data: T,
}

#[derive(Data, Clone)]
struct QuietField {
    #[quiet]
    count: u32,
}

fn main() {}
