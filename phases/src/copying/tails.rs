//! Gives some of a merge's paths their own copy of the code after it.

use super::Region;
use super::region::Pass;
use sargasso_ir::nodes::{End, Merge, Phi};
use sargasso_ir::{Builder, Graph, Label, NodeId};

/// Leads `ends`, which are not all of the head's, into a copy of the region.
pub fn duplicate_tail(g: &mut Graph, region: &Region, ends: &[NodeId]) -> Pass {
    g.set_current_position(g.position(region.head));
    let (mut b, mut chosen) = (Builder::without_path(g), Label::default());
    for &end in ends {
        let (index, last) = (b.merge_of(end).1, b.predecessor(end));
        let values = region.values_from(&b, index);
        b.remove_end(region.head, index);
        b.set_next(last, NodeId::NONE);
        b.delete(end);
        b.resume_after(last);
        b.jump(&mut chosen, &values);
    }
    let values = b.bind(chosen).expect("some ends were chosen");
    region.copy(&mut b, &values, None)
}

/// If a merge does nothing but enter another, leads its paths straight there.
pub fn flatten_merge(g: &mut Graph, merge: NodeId) -> Option<()> {
    let end = g.get::<Merge>(merge).map(|_| g.next(merge)).filter(|&end| g.is::<End>(end))?;
    let (target, index) = g.merge_of(end);
    let is_passed_on = |phi| {
        let takes_it_here = |user| g.inputs(user).iter().skip(1).enumerate().all(|(at, &id)| id != phi || at == index);
        g.is::<Phi>(phi)
            && g.users(phi).all(|user| g.is::<Phi>(user) && g.inputs(user)[0] == target && takes_it_here(user))
    };
    (g.is::<Merge>(target) && g.users(merge).all(is_passed_on)).then_some(())?;
    let (own_phis, phis) = (g.phis(merge), g.phis(target));
    for from in 0..g.inputs(merge).len() {
        g.push_input(target, g.inputs(merge)[from]);
        for &phi in &phis {
            let value = g.inputs(phi)[1 + index];
            g.push_input(phi, if own_phis.contains(&value) { g.inputs(value)[1 + from] } else { value });
        }
    }
    g.remove_end(target, index);
    own_phis.into_iter().chain([merge, end]).for_each(|id| g.delete(id));
    Some(())
}
