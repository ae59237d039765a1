//! The encoding of BGV 7.0, which both IGV and Seafoam read: big-endian numbers, and a pool of shared objects.

use hashbrown::HashMap;
use std::io;

pub const BEGIN_GROUP: u8 = 0;
pub const BEGIN_GRAPH: u8 = 1;
pub const CLOSE_GROUP: u8 = 2;

const POOL_NEW: u8 = 0;
const POOL_NULL: u8 = 5;

const PROPERTY_POOL: u8 = 0;
const PROPERTY_INT: u8 = 1;
const PROPERTY_DOUBLE: u8 = 3;
const PROPERTY_TRUE: u8 = 5;
const PROPERTY_FALSE: u8 = 6;
const PROPERTY_ARRAY: u8 = 7;

/// What an input is to its node, as IGV names those. Its filters go by them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum InputType {
    Value,
    Condition,
    State,
    Guard,
    Association,
}

const INPUT_TYPES: [&str; 5] = ["Value", "Condition", "State", "Guard", "Association"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Port {
    pub name: &'static str,
    pub is_list: bool,
    /// A successor has none.
    pub input_type: Option<InputType>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NodeClass {
    pub name: String,
    pub inputs: Vec<Port>,
    pub successors: Vec<Port>,
}

/// An object that is written out once, and named by its number from then on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Pooled {
    Text(String),
    InputType(InputType),
    InputTypes,
    Class(String),
    /// By its whole name. Its signature is left empty.
    Method(String),
    NodeClass(NodeClass),
    /// By its whole name.
    Field(String),
    Signature,
    Position {
        method: String,
        offset: u32,
        source: Option<(String, u32)>,
        caller: Option<Box<Pooled>>,
    },
}

impl Pooled {
    fn tag(&self) -> u8 {
        match self {
            Self::Text(_) => 1,
            Self::InputType(_) => 2,
            Self::InputTypes | Self::Class(_) => 3,
            Self::Method(_) => 4,
            Self::NodeClass(_) => 6,
            Self::Field(_) => 7,
            Self::Signature => 8,
            Self::Position { .. } => 9,
        }
    }
}

pub enum Property {
    Pooled(Pooled),
    Int(i32),
    Double(f64),
    Flag(bool),
    Ints(Vec<i32>),
}

impl Property {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Pooled(Pooled::Text(text.into()))
    }
}

pub type Properties = Vec<(&'static str, Property)>;

pub struct Stream {
    pub bytes: Vec<u8>,
    pool: HashMap<Pooled, u16>,
}

impl Stream {
    pub fn new() -> Self {
        Self { bytes: b"BIGV\x07\x00".to_vec(), pool: HashMap::new() }
    }

    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    fn short(&mut self, number: u16) {
        self.bytes.extend(number.to_be_bytes());
    }

    pub fn int(&mut self, number: i32) {
        self.bytes.extend(number.to_be_bytes());
    }

    /// A count, and so many numbers.
    pub fn ints(&mut self, numbers: &[i32]) {
        self.int(numbers.len() as i32);
        numbers.iter().for_each(|&number| self.int(number));
    }

    /// The targets of a port that is a list.
    pub fn list(&mut self, numbers: &[i32]) -> io::Result<()> {
        let too_long = |_| io::Error::other(format!("BGV cannot hold a node with more than {} edges", i16::MAX));
        self.short(i16::try_from(numbers.len()).map_err(too_long)? as u16);
        numbers.iter().for_each(|&number| self.int(number));
        Ok(())
    }

    pub fn string(&mut self, text: &str) {
        self.int(text.len() as i32);
        self.bytes.extend(text.as_bytes());
    }

    pub fn text(&mut self, text: &str) {
        self.pooled(&Pooled::Text(text.to_owned()));
    }

    pub fn properties(&mut self, properties: &Properties) {
        self.short(properties.len() as u16);
        for (name, value) in properties {
            self.text(name);
            match value {
                Property::Pooled(object) => {
                    self.byte(PROPERTY_POOL);
                    self.pooled(object);
                }
                Property::Int(number) => self.bytes.extend([PROPERTY_INT].iter().chain(&number.to_be_bytes())),
                Property::Double(number) => self.bytes.extend([PROPERTY_DOUBLE].iter().chain(&number.to_be_bytes())),
                Property::Flag(flag) => self.byte(if *flag { PROPERTY_TRUE } else { PROPERTY_FALSE }),
                Property::Ints(numbers) => {
                    self.bytes.extend([PROPERTY_ARRAY, PROPERTY_INT]);
                    self.ints(numbers);
                }
            }
        }
    }

    pub fn pooled(&mut self, object: &Pooled) {
        if let Some(&number) = self.pool.get(object) {
            self.byte(object.tag());
            return self.short(number);
        }
        // Numbers can be given anew, and readers take them as signed.
        if self.pool.len() == i16::MAX as usize {
            self.pool.clear();
        }
        let number = self.pool.len() as u16;
        self.pool.insert(object.clone(), number);
        self.byte(POOL_NEW);
        self.short(number);
        self.byte(object.tag());
        self.contents(object);
    }

    fn contents(&mut self, object: &Pooled) {
        match object {
            Pooled::Text(text) => self.string(text),
            Pooled::InputType(input_type) => {
                self.pooled(&Pooled::InputTypes);
                self.int(*input_type as i32);
            }
            Pooled::InputTypes => {
                self.string("org.graalvm.compiler.nodeinfo.InputType");
                self.byte(1);
                self.int(INPUT_TYPES.len() as i32);
                INPUT_TYPES.iter().for_each(|name| self.text(name));
            }
            Pooled::Class(name) => {
                self.string(name);
                self.byte(0);
            }
            Pooled::Method(name) => {
                self.member(name);
                self.pooled(&Pooled::Signature);
                // No modifiers, and no bytecode.
                [0, -1].into_iter().for_each(|number| self.int(number));
            }
            Pooled::Field(name) => {
                self.member(name);
                self.text("");
                self.int(0);
            }
            Pooled::Signature => {
                self.short(0);
                self.text("V");
            }
            Pooled::NodeClass(class) => self.node_class(class),
            Pooled::Position { method, offset, source, caller } => {
                self.pooled(&Pooled::Method(method.clone()));
                self.int(*offset as i32);
                if let Some((file, line)) = source {
                    self.text(file);
                    self.string(if file.ends_with(".java") { "Java" } else { "Text" });
                    [*line as i32, -1, -1].into_iter().for_each(|number| self.int(number));
                }
                self.byte(POOL_NULL);
                match caller {
                    Some(caller) => self.pooled(caller),
                    None => self.byte(POOL_NULL),
                }
            }
        }
    }

    /// The class and the name in `Class.name`. Readers need a class, so any other name gets one.
    fn member(&mut self, name: &str) {
        let split = name.rsplit_once('.').filter(|(class, _)| !class.trim_matches('.').is_empty());
        let (class, name) = split.unwrap_or(("_", name));
        self.pooled(&Pooled::Class(class.to_owned()));
        self.text(name);
    }

    fn node_class(&mut self, NodeClass { name, inputs, successors }: &NodeClass) {
        self.pooled(&Pooled::Class(name.clone()));
        // The label is a property, so that nothing in it is taken for a part of this template.
        self.string("{p#label}");
        for ports in [inputs, successors] {
            self.short(ports.len() as u16);
            for port in ports {
                self.byte(port.is_list.into());
                self.text(port.name);
                port.input_type.into_iter().for_each(|input_type| self.pooled(&Pooled::InputType(input_type)));
            }
        }
    }
}
