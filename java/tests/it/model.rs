//! A class file that can be edited. It reads only sound files, and writes whatever it holds.

pub const UTF8: u8 = 1;
pub const CLASS: u8 = 7;
pub const STATIC: u16 = 0x8;
pub const TABLESWITCH: u8 = 0xaa;
pub const LOOKUPSWITCH: u8 = 0xab;
pub const WIDE: u8 = 0xc4;

/// A constant's tag and contents. The pool's first entry is empty, as is that after a `long` or a `double`.
pub type Constant = Vec<u8>;

#[derive(Clone, Default)]
pub struct Class {
    pub pool: Vec<Constant>,
    pub flags: u16,
    pub this: u16,
    pub superclass: u16,
    pub interfaces: Vec<u16>,
    pub fields: Vec<Member>,
    pub methods: Vec<Member>,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Default)]
pub struct Member {
    pub flags: u16,
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Vec<Attribute>,
}

pub type Attribute = (u16, Vec<u8>);

/// A `Code` attribute. Jumps and handlers hold indices of instructions, so that they survive edits.
#[derive(Clone, Default)]
pub struct Code {
    pub max_stack: u16,
    pub max_locals: u16,
    pub instructions: Vec<Instruction>,
    pub handlers: Vec<Handler>,
}

/// The start, the end and the handler of a range, and the class that it catches.
pub type Handler = ([usize; 3], u16);

#[derive(Clone)]
pub struct Instruction {
    pub opcode: u8,
    /// All but its targets. A `tableswitch` has its bounds here, and a `lookupswitch` its keys.
    pub operands: Vec<u8>,
    /// A switch's default comes first.
    pub targets: Vec<usize>,
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn bytes(&mut self, count: usize) -> Vec<u8> {
        self.0.split_off(..count).unwrap().to_vec()
    }

    fn u16(&mut self) -> u16 {
        u16::from_be_bytes(self.bytes(2).try_into().unwrap())
    }

    fn i32(&mut self) -> i32 {
        i32::from_be_bytes(self.bytes(4).try_into().unwrap())
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.u16()).map(|_| item(self)).collect()
    }

    fn block(&mut self) -> Vec<u8> {
        let length = self.i32();
        self.bytes(length as usize)
    }

    fn attributes(&mut self) -> Vec<Attribute> {
        self.list(|input| (input.u16(), input.block()))
    }

    fn member(&mut self) -> Member {
        Member { flags: self.u16(), name: self.u16(), descriptor: self.u16(), attributes: self.attributes() }
    }

    fn pool(&mut self) -> Vec<Constant> {
        let (count, mut pool) = (self.u16(), vec![Vec::new()]);
        while pool.len() < count.into() {
            let length = match self.0[0] {
                UTF8 => 2 + usize::from(Input(&self.0[1..]).u16()),
                5 | 6 => 8,
                CLASS | 8 | 16 | 19 | 20 => 2,
                15 => 3,
                _ => 4,
            };
            let is_wide = matches!(self.0[0], 5 | 6);
            pool.push(self.bytes(1 + length));
            pool.extend(is_wide.then(Vec::new));
        }
        pool
    }

    /// The instruction at `offset`, with offsets as its targets.
    fn instruction(&mut self, offset: usize) -> Instruction {
        let opcode = self.bytes(1)[0];
        let (mut operands, mut jumps) = (Vec::new(), Vec::new());
        match opcode {
            TABLESWITCH | LOOKUPSWITCH => {
                self.bytes(3 - offset % 4);
                jumps.push(self.i32());
                if opcode == TABLESWITCH {
                    operands = self.bytes(8);
                    jumps.extend((Input(&operands).i32()..=Input(&operands[4..]).i32()).map(|_| self.i32()));
                } else {
                    for _ in 0..self.i32() {
                        operands.extend(self.bytes(4));
                        jumps.push(self.i32());
                    }
                }
            }
            WIDE => operands = self.bytes(if self.0[0] == 0x84 { 5 } else { 3 }),
            _ if jump_size(opcode) == 2 => jumps.push((self.u16() as i16).into()),
            _ if jump_size(opcode) == 4 => jumps.push(self.i32()),
            _ => operands = self.bytes(operand_size(opcode)),
        }
        let targets = jumps.into_iter().map(|jump| offset.wrapping_add_signed(jump as isize)).collect();
        Instruction { opcode, operands, targets }
    }
}

pub fn jump_size(opcode: u8) -> usize {
    match opcode {
        0x99..=0xa8 | 0xc6 | 0xc7 => 2,
        TABLESWITCH | LOOKUPSWITCH | 0xc8 | 0xc9 => 4,
        _ => 0,
    }
}

pub fn operand_size(opcode: u8) -> usize {
    match opcode {
        0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 | 0xbc => 1,
        0x11 | 0x13 | 0x14 | 0x84 | 0xb2..=0xb8 | 0xbb | 0xbd | 0xc0 | 0xc1 => 2,
        WIDE | 0xc5 => 3,
        0xb9 | 0xba => 4,
        TABLESWITCH => 8,
        _ => 0,
    }
}

pub fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

fn list<T>(items: &[T], item: impl Fn(&T) -> Vec<u8>) -> Vec<u8> {
    words(&[items.len() as u16]).into_iter().chain(items.iter().flat_map(item)).collect()
}

fn block(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn attributes(attributes: &[Attribute]) -> Vec<u8> {
    list(attributes, |(name, content)| [words(&[*name]), block(content)].concat())
}

pub fn utf8(text: impl AsRef<[u8]>) -> Constant {
    [vec![UTF8], list(text.as_ref(), |&byte| vec![byte])].concat()
}

impl Class {
    pub fn read(bytes: &[u8]) -> Self {
        let mut input = Input(&bytes[8..]);
        Self {
            pool: input.pool(),
            flags: input.u16(),
            this: input.u16(),
            superclass: input.u16(),
            interfaces: input.list(Input::u16),
            fields: input.list(Input::member),
            methods: input.list(Input::member),
            attributes: input.attributes(),
        }
    }

    /// A class with no members.
    pub fn named(name: &str) -> Self {
        let mut class = Self { pool: vec![Vec::new()], ..Self::default() };
        (class.this, class.superclass) = (class.add_class(name), class.add_class("java/lang/Object"));
        class
    }

    pub fn bytes(&self) -> Vec<u8> {
        let member = |member: &Member| {
            [words(&[member.flags, member.name, member.descriptor]), attributes(&member.attributes)].concat()
        };
        [
            words(&[0xcafe, 0xbabe, 0, 69]),
            list(&self.pool, Vec::clone),
            words(&[self.flags, self.this, self.superclass]),
            list(&self.interfaces, |&interface| words(&[interface])),
            list(&self.fields, member),
            list(&self.methods, member),
            attributes(&self.attributes),
        ]
        .concat()
    }

    pub fn add(&mut self, constant: Constant) -> u16 {
        self.pool.push(constant);
        self.pool.len() as u16 - 1
    }

    /// Adds a constant that consists of the indices of others.
    pub fn add_links(&mut self, tag: u8, indices: &[u16]) -> u16 {
        self.add([vec![tag], words(indices)].concat())
    }

    pub fn add_class(&mut self, name: &str) -> u16 {
        let name = self.add(utf8(name));
        self.add_links(CLASS, &[name])
    }

    /// Adds a reference to a method, or to a field if the descriptor is one's.
    pub fn add_reference(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let texts = [self.add(utf8(name)), self.add(utf8(descriptor))];
        let links = [self.add_class(class), self.add_links(12, &texts)];
        self.add_links(if descriptor.starts_with('(') { 10 } else { 9 }, &links)
    }

    pub fn add_static_method(&mut self, name: &str, descriptor: &str, code: Vec<u8>) {
        let [name, descriptor, attribute] = [name, descriptor, "Code"].map(|text| self.add(utf8(text)));
        self.methods.push(Member { flags: STATIC, name, descriptor, attributes: vec![(attribute, code)] });
    }

    /// The index that a constant has as its `position`th.
    pub fn link(&self, constant: u16, position: usize) -> u16 {
        Input(&self.pool[usize::from(constant)][1 + 2 * position..]).u16()
    }

    /// Where among its attributes a method has its code.
    pub fn code_position(&self, method: usize) -> Option<usize> {
        let code = utf8("Code");
        self.methods[method].attributes.iter().position(|(name, _)| self.pool[usize::from(*name)] == code)
    }

    pub fn code(&self, method: usize) -> Option<Code> {
        Some(Code::read(&self.methods[method].attributes[self.code_position(method)?].1))
    }
}

/// A `Code` attribute with these very bytes and exception table.
pub fn raw_code(max_stack: u16, max_locals: u16, code: &[u8], handlers: &[[u16; 4]]) -> Vec<u8> {
    [words(&[max_stack, max_locals]), block(code), list(handlers, |handler| words(handler)), attributes(&[])].concat()
}

impl Code {
    fn read(attribute: &[u8]) -> Self {
        let mut input = Input(attribute);
        let (max_stack, max_locals, bytes) = (input.u16(), input.u16(), input.block());
        let (mut rest, mut offsets, mut instructions) = (Input(&bytes), Vec::new(), Vec::new());
        while !rest.0.is_empty() {
            let offset = bytes.len() - rest.0.len();
            offsets.push(offset);
            instructions.push(rest.instruction(offset));
        }
        let handlers = input.list(|input| ([(); 3].map(|()| input.u16().into()), input.u16()));
        let mut code = Self { max_stack, max_locals, instructions, handlers };
        code.places().for_each(|place| *place = offsets.partition_point(|offset| offset < place));
        code
    }

    /// Each index of an instruction that it holds.
    pub fn places(&mut self) -> impl Iterator<Item = &mut usize> {
        let targets = self.instructions.iter_mut().flat_map(|instruction| &mut instruction.targets);
        targets.chain(self.handlers.iter_mut().flat_map(|handler| &mut handler.0))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut offsets = vec![0];
        for (index, instruction) in self.instructions.iter().enumerate() {
            offsets.push(offsets[index] + instruction.bytes(offsets[index], |_| 0).len());
        }
        let offset_of = |index: usize| offsets[index.min(self.instructions.len())];
        let placed = self.instructions.iter().zip(&offsets);
        let code: Vec<_> = placed.flat_map(|(instruction, &offset)| instruction.bytes(offset, offset_of)).collect();
        let entry = |&(places, catch_type): &Handler| {
            let [start, end, handler] = places.map(|place| offset_of(place) as u16);
            [start, end, handler, catch_type]
        };
        raw_code(self.max_stack, self.max_locals, &code, &self.handlers.iter().map(entry).collect::<Vec<_>>())
    }
}

impl Instruction {
    pub fn new(opcode: u8, operands: &[u8]) -> Self {
        Self { opcode, operands: operands.into(), targets: Vec::new() }
    }

    pub fn jump(opcode: u8, target: usize) -> Self {
        Self { opcode, operands: Vec::new(), targets: vec![target] }
    }

    /// The index of the constant that it names, unless it is an `ldc`.
    pub fn constant(&self) -> Option<u16> {
        matches!(self.opcode, 0x13 | 0x14 | 0xb2..=0xbb | 0xbd | 0xc0 | 0xc1 | 0xc5)
            .then(|| Input(&self.operands).u16())
    }

    fn bytes(&self, offset: usize, offset_of: impl Fn(usize) -> usize) -> Vec<u8> {
        let jump = |&target: &usize| {
            (offset_of(target) as i32 - offset as i32).to_be_bytes()[4 - jump_size(self.opcode)..].to_vec()
        };
        let (mut bytes, mut jumps) = (vec![self.opcode], self.targets.iter().map(jump));
        if matches!(self.opcode, TABLESWITCH | LOOKUPSWITCH) {
            bytes.resize(4 - offset % 4, 0);
            bytes.extend(jumps.next().unwrap());
        }
        if self.opcode == LOOKUPSWITCH {
            bytes.extend((jumps.len() as u32).to_be_bytes());
            bytes.extend(self.operands.chunks(4).zip(jumps).flat_map(|(key, jump)| [key, &jump].concat()));
        } else {
            bytes.extend(self.operands.iter().copied().chain(jumps.flatten()));
        }
        bytes
    }
}
