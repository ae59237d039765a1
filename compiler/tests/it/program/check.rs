//! Compares compiled code with its program.

use super::evaluate::Outcome;
use super::{Program, REGION_SIZE, canonical};
use crate::machine::Executable;
use crate::managed::serve;
use sargasso_backend::Code;
use sargasso_ir::ValueClass;

/// The heap and the frozen region. Atomic accesses must not straddle cache lines.
#[repr(align(8))]
struct Memory([u8; 2 * REGION_SIZE]);

/// Runs the code on each list of arguments and what `fill` puts in memory, and describes the first wrong outcome.
#[allow(unsafe_code)]
pub fn check(
    program: &Program,
    code: &Code,
    inputs: impl IntoIterator<Item = Vec<u64>>,
    mut fill: impl FnMut(&[u64], &mut [u8]),
) -> Result<(), String> {
    let executable = Executable::new(&code.bytes);
    inputs.into_iter().try_for_each(|arguments| {
        let Memory(memory) = &mut Memory([0; _]);
        fill(&arguments, memory);
        let expected = program.evaluate(&arguments, memory);
        let pointer = (ValueClass::I64, (memory.as_mut_ptr() as i64 - i64::from(program.bias)) as u64);
        let typed =
            Vec::from_iter([pointer].into_iter().chain(program.variables.iter().copied().zip(arguments.clone())));
        // SAFETY: the code is the program's, whose evaluation has just kept to its memory.
        let call = || unsafe { executable.call(&typed, program.result) };
        let (result, sightings) = serve(code, executable.address(), call);
        let actual = Outcome { result: canonical(program.result, result), sightings, memory: memory.to_vec() };
        difference(&actual, &expected).map_or(Ok(()), |difference| Err(format!("for {arguments:x?}, {difference}")))
    })
}

fn difference(actual: &Outcome, expected: &Outcome) -> Option<String> {
    first_difference("sighting", &actual.sightings, &expected.sightings)
        .or_else(|| first_difference("byte", &actual.memory, &expected.memory))
        .or_else(|| first_difference("result", &[actual.result], &[expected.result]))
}

fn first_difference<T: PartialEq + std::fmt::Debug>(what: &str, actual: &[T], expected: &[T]) -> Option<String> {
    let index = (0..actual.len().max(expected.len())).find(|&index| actual.get(index) != expected.get(index))?;
    Some(format!("{what} {index} is {:x?} rather than {:x?}", actual.get(index), expected.get(index)))
}
