//! Reads the arguments of a call from C++.

use smallvec::SmallVec;

/// The System V `va_list`. HotSpot's JNI wrappers turn each variadic call into the form that takes one.
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

/// The six registers for integers.
const INTEGER_REGISTER_BYTES: u32 = 48;

/// A letter for each parameter of a method's signature, with `L` for any reference.
pub fn parameter_letters(signature: &str) -> impl Iterator<Item = char> {
    let mut rest = signature.chars().skip(1).take_while(|&c| c != ')');
    std::iter::from_fn(move || {
        let first = rest.next()?;
        let element = if first == '[' { rest.find(|&c| c != '[')? } else { first };
        if element == 'L' {
            rest.find(|&c| c == ';');
        }
        Some(if first == '[' { 'L' } else { first })
    })
}

/// The same for its result.
pub fn result_letter(signature: &str) -> Option<char> {
    signature.split_once(')')?.1.chars().next().map(|first| if first == '[' { 'L' } else { first })
}

/// The value of a type whose upper bytes are garbage.
pub fn narrow(letter: char, bits: u64) -> u64 {
    match letter {
        'Z' | 'B' => bits as i8 as u64,
        'S' => bits as i16 as u64,
        'C' => bits as u16 as u64,
        'I' | 'F' => bits as i32 as u64,
        _ => bits,
    }
}

impl VaList {
    /// The arguments of a method that takes no floating-point value, as none that HotSpot calls does.
    ///
    /// # Safety
    /// The list holds arguments for this signature.
    pub unsafe fn read(&mut self, signature: &str) -> SmallVec<[u64; 8]> {
        // SAFETY: there is a word for each parameter, in the saved registers and then on the stack.
        let mut next = || unsafe {
            if self.integer_offset < INTEGER_REGISTER_BYTES {
                self.integer_offset += 8;
                return self.registers.add(self.integer_offset as usize - 8).cast::<u64>().read();
            }
            self.stack = self.stack.add(1);
            self.stack.sub(1).read()
        };
        parameter_letters(signature).map(|letter| narrow(letter, next())).collect()
    }
}
