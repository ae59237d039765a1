//! Guesses a receiver that is loaded from a new object to be what was stored there.
//!
//! Shared code, such as a stream's, has profiles that mix all its users. The objects that this function has just put
//! together say more, long before it can be proved that nothing has changed them.

use sargasso_ir::nodes::{LoadField, NewArray, NewObject, StoreField};
use sargasso_ir::runtime::{Call, Hunch, ReceiverCase, Targets};
use sargasso_ir::{Graph, NodeId};
use smallvec::smallvec;

/// Through how many loads a value is followed.
const MAX_LOADS: u32 = 8;

/// Whether the value seems to be an object that this function allocates.
pub fn is_fresh(g: &Graph, value: NodeId) -> bool {
    let value = likely_value(g, value, MAX_LOADS);
    g.is::<NewObject>(value) || g.is::<NewArray>(value)
}

fn likely_value(g: &Graph, value: NodeId, loads: u32) -> NodeId {
    let value = g.unwrap_pis(value);
    let stored = || {
        let (load, loads) = (g.get::<LoadField>(value)?, loads.checked_sub(1)?);
        let object = Some(likely_value(g, load.object, loads / 2)).filter(|&object| g.is::<NewObject>(object))?;
        let stores = g.users(object).filter_map(|user| g.get::<StoreField>(user));
        let mut values =
            stores.filter(|store| store.object == object && store.field == load.field).map(|store| store.value);
        let only = values.next().filter(|_| values.next().is_none())?;
        Some(likely_value(g, only, loads))
    };
    stored().unwrap_or(value)
}

/// The target for the likely receiver, behind a guard of its type.
pub fn guess_target(g: &mut Graph, call: &Call) -> Option<Targets> {
    let receiver = call.arguments.first().copied().filter(|&receiver| g.is::<LoadField>(g.unwrap_pis(receiver)))?;
    let mut guessed = call.clone();
    guessed.arguments[0] = likely_value(g, receiver, MAX_LOADS);
    let of = Some(g.reference_stamp(guessed.arguments[0])).filter(|stamp| stamp.is_non_null())?.exact_type()?;
    let Targets::One { callee, callable: true } = g.functions().targets(g, &guessed) else { return None };
    let trap = g.functions().speculate(g, call.state?, Hunch::UnchangedField, None)?;
    Some(Targets::ByReceiver {
        cases: smallvec![ReceiverCase { of, exact: true, callee, share: 1.0 }],
        otherwise: Some(trap),
    })
}
