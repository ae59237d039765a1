//! Lowers type tests, and the reads of an object's header.

use super::{Nodes, each};
use sargasso_ir::nodes::*;
use sargasso_ir::{Bailout, Builder, Graph, NodeId, Probability, ReferenceStamp};

/// Builds each test in front of the branches and guards that use it, as it may take control flow.
pub fn lower_type_tests(type_tests: Nodes<TypeTest>, store_tests: Nodes<StoreTest>, mut g: Graph) {
    each(&mut g, &type_tests, |g, host, id, TypeTest { of, exact, accepts_null, .. }| {
        lower_at_users(g, id, 0, accepts_null, &|b, object| host.has_type(b, object, of, exact));
    });
    each(&mut g, &store_tests, |g, host, id, _| {
        lower_at_users(g, id, 1, true, &|b, object| {
            let array = b.inputs(id)[0];
            host.can_store(b, array, object)
        });
    });
}

/// Builds the condition for an object that is not null.
type ObjectTest<'a> = &'a dyn Fn(&mut Builder, NodeId) -> NodeId;

/// `operand` is the index of the test's input that may be null.
fn lower_at_users(g: &mut Graph, test: NodeId, operand: usize, accepts_null: bool, passes: ObjectTest) {
    let mut users: Vec<_> = g.users(test).collect();
    users.sort_unstable();
    for user in users {
        if !g.is_alive(user) || !g.role(user).is_control() && g.use_count(user) == 0 {
            continue;
        }
        let value = g.inputs(test)[operand];
        if let Some(guard) = g.get::<Guard>(user) {
            g.expand(user, |b| guard_test(b, value, accepts_null, guard, passes));
        } else if g.is::<If>(user) {
            let condition = g.build_before(user, |b| branch_test(b, value, accepts_null, passes));
            g.set_input(user, 0, condition);
        } else {
            g.fail(Bailout::new(format!("a {:?} cannot use a {:?}", g.kind(user), g.kind(test))));
        }
    }
}

fn test_non_null(b: &mut Builder, value: NodeId, passes: ObjectTest) -> NodeId {
    let object = b.assume(value, ReferenceStamp::NON_NULL);
    passes(b, object)
}

fn guard_test(b: &mut Builder, value: NodeId, accepts_null: bool, guard: Guard, passes: ObjectTest) -> Option<NodeId> {
    let is_null = b.add(IsNull { value });
    let is_object = b.not(is_null);
    let check_object = |b: &mut Builder| {
        let condition = test_non_null(b, value, passes);
        let condition = if guard.negated { b.not(condition) } else { condition };
        b.guard(condition, guard.trap);
    };
    if accepts_null == guard.negated {
        b.guard(is_object, guard.trap);
        check_object(b);
    } else {
        b.if_then(is_object, Probability::UNLIKELY.opposite(), check_object);
    }
    None
}

/// The outcome as a flag. Canonicalization then leads each path that knows it straight to its side of the branch.
fn branch_test(b: &mut Builder, value: NodeId, accepts_null: bool, passes: ObjectTest) -> NodeId {
    let is_null = b.add(IsNull { value });
    let of_object = |b: &mut Builder| {
        let condition = test_non_null(b, value, passes);
        b.as_boolean(condition)
    };
    let flag = b.if_else(is_null, Probability::UNLIKELY, |b| b.i32(accepts_null.into()), of_object);
    let fails = b.equals_constant(flag, 0);
    b.not(fails)
}

/// Lowers the values that an object's header gives, and tidies up after all the lowerings.
pub fn lower_headers(
    lengths: Nodes<ArrayLength>,
    types: (Nodes<TypeObject>, Nodes<TypeOf>, Nodes<TypeConstant>),
    mut g: Graph,
) {
    each(&mut g, &lengths, |g, host, id, ArrayLength { array }| {
        let address = g.add(Address::at(array, host.array_length_offset()));
        let length = g.add(FloatingRead { address, memory_type: MemoryType::I32, stamp: ArrayLength::STAMP });
        g.replace(id, length);
    });
    each(&mut g, &types.0, |g, host, id, TypeObject { type_word }| {
        let stamp = *g.stamp(id);
        let object = host.type_object(g, type_word, stamp);
        g.replace(id, object);
    });
    each(&mut g, &types.1, |g, host, id, TypeOf { object }| {
        let word = host.type_of(g, object);
        g.replace(id, word);
    });
    each(&mut g, &types.2, |g, host, id, TypeConstant { of }| {
        let word = host.type_word(g, of);
        g.replace(id, word);
    });
    g.canonicalize();
}
