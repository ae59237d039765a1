//! What the front end needs of a class file.

use super::Outcome;
use super::error::{printable, shown};
use crate::{BasicType, Body, ExceptionRange, Field, Hints, Lines, Method, Modifiers, Signature};
use noak::MStr;
use noak::error::{Context, DecodeError, DecodeErrorKind};
use noak::reader::attributes::{Code, RuntimeVisibleAnnotations, SourceFile};
use noak::reader::cpool::{self, ConstantPool, Index, Item};
use sargasso_ir::TypeId;
use sargasso_ir::nodes::Literal;
use std::cell::Cell;
use std::rc::Rc;

pub const OBJECT: &str = "java/lang/Object";
const MAGIC: [u8; 4] = [0xca, 0xfe, 0xba, 0xbe];
/// A Java release's class files have its number plus this as their version.
const VERSION_OFFSET: u16 = 44;
const LATEST_RELEASE: u16 = 25;
const MAX_PARAMETER_SLOTS: usize = 255;
/// Where a `Code` attribute has the length of its instructions, which follow.
const CODE_LENGTH_AT: usize = 4;
/// The most bytes of text that are copied out of a constant pool. Each use copies, so a small file could take
/// gigabytes.
const MAX_TEXT: usize = 64 << 20;

/// An entry of the constant pool, with the entries that it refers to looked up.
#[derive(Clone)]
pub enum Constant {
    Other,
    /// What only a JVM can make for `ldc`: a method handle, a method type or a dynamic constant.
    Computed,
    Number(Literal),
    Text(Box<str>),
    Class(Box<str>),
    /// A field or a method. A dynamic call has no class.
    Member {
        class: Option<Box<str>>,
        name: Box<str>,
        descriptor: Box<str>,
    },
}

pub struct ClassFile {
    pub name: Box<str>,
    pub modifiers: Modifiers,
    pub superclass: Option<Box<str>>,
    pub interfaces: Vec<Box<str>>,
    pub constants: Vec<Constant>,
    /// Their holder and their offsets are yet to be filled in.
    pub fields: Vec<Field>,
    pub methods: Vec<(Method, MethodCode)>,
}

/// What an abstract or native method lacks.
pub struct MethodCode {
    pub body: Option<Body>,
    pub lines: Option<Rc<Lines>>,
}

/// Whether it is the internal name of a class or an interface.
pub fn is_class_name(name: &str) -> bool {
    name.split('/').all(|part| !part.is_empty() && !part.contains(['.', ';', '[', '\0']))
}

impl ClassFile {
    /// Reads a class file, or says what is wrong with it. Only the JDK's annotations count.
    pub fn parse(bytes: &[u8], is_jdk: bool) -> Result<Self, String> {
        check_header(bytes)?;
        let file = noak::reader::Class::new(bytes).map_err(|error| match error.kind() {
            DecodeErrorKind::UnexpectedEoi => format!("it is cut short: it ends in its {}", part_of(&error)),
            _ => explain(&error),
        })?;
        let reader = Reader { pool: file.pool(), is_jdk, copied: Cell::new(0) };
        let class = reader.class(&file).map_err(|error| error.downcast_ref().map_or(error.to_string(), explain))?;
        class.check_declaration().map(|()| class)
    }

    fn check_declaration(&self) -> Result<(), String> {
        let mut names = [&self.name].into_iter().chain(&self.superclass).chain(&self.interfaces);
        if let Some(name) = names.find(|name| !is_class_name(name)) {
            return Err(format!("it is damaged: \"{}\" is not the name of a class", printable(name)));
        }
        let (modifiers, superclass) = (self.modifiers, self.superclass.as_deref());
        let fault = match () {
            () if &*self.name == "module-info" => return Err("it describes a module, and holds no class".into()),
            () if superclass.is_none() && &*self.name != OBJECT => "has no superclass",
            () if modifiers.is_interface() && superclass != Some(OBJECT) => "is an interface that extends a class",
            () if modifiers.is_final() && (modifiers.is_interface() || modifiers.is_abstract()) => {
                "is both abstract and final"
            }
            () => return Ok(()),
        };
        Err(format!("it is damaged: {} {fault}", shown(&self.name)))
    }
}

/// The version comes before all else, as a newer file may have constants of new kinds. Preview features change no
/// bytecode, so the minor version does not matter.
fn check_header(bytes: &[u8]) -> Result<(), String> {
    if bytes.is_empty() {
        return Err("it is empty".into());
    }
    if bytes.iter().zip(MAGIC).any(|(&byte, expected)| byte != expected) {
        return Err("it is not a class file".into());
    }
    let &[.., high, low] = bytes.first_chunk::<8>().ok_or("it is cut short: it ends in its header")?;
    let version = u16::from_be_bytes([high, low]);
    match version.saturating_sub(VERSION_OFFSET) {
        0 => Err(format!("it is damaged: no Java release has the class file version {version}")),
        1..=LATEST_RELEASE => Ok(()),
        release => Err(format!(
            "it was compiled for Java {release} (class file version {version}), and Java {LATEST_RELEASE} is the newest \
             that is supported"
        )),
    }
}

fn part_of(error: &DecodeError) -> &'static str {
    match error.context() {
        Context::ConstantPool => "constant pool",
        Context::Fields => "fields",
        Context::Methods | Context::Code => "methods",
        Context::Attributes | Context::AttributeContent => "attributes",
        _ => "declaration",
    }
}

fn explain(error: &DecodeError) -> String {
    let fault = match error.kind() {
        DecodeErrorKind::UnexpectedEoi => "an attribute is shorter than its contents",
        DecodeErrorKind::InvalidMutf8 => "a name or a string is not valid text",
        DecodeErrorKind::InvalidIndex => "it refers to a constant that does not exist",
        DecodeErrorKind::TagMismatch => "it refers to a constant of the wrong kind",
        DecodeErrorKind::InvalidTag | DecodeErrorKind::TagReserved => "a constant is of an unknown kind",
        DecodeErrorKind::InvalidLength => "a table has an impossible length",
        _ => return format!("it is damaged in its {}", part_of(error)),
    };
    format!("it is damaged: {fault}")
}

struct Reader<'p, 'a> {
    pool: &'p ConstantPool<'a>,
    is_jdk: bool,
    /// The bytes of text that have been copied out of the pool.
    copied: Cell<usize>,
}

impl<'a> Reader<'_, 'a> {
    fn class(&self, file: &noak::reader::Class<'a>) -> Outcome<ClassFile> {
        let mut constants = Vec::new();
        for (index, item) in self.pool.iter_indices() {
            constants.resize(index.as_u16().into(), Constant::Other);
            constants.push(self.constant(item)?);
        }
        let source = file.attributes().find_attribute::<SourceFile<'_>>(self.pool)?;
        let source = source.map(|source| self.text(source.source_file())).transpose()?.map(Rc::from);
        let method = |declared: Result<_, DecodeError>| self.method(&declared?, source.as_ref());
        Ok(ClassFile {
            name: self.class_name(file.this_class())?,
            modifiers: Modifiers(file.access_flags().bits()),
            superclass: file.super_class().map(|index| self.class_name(index)).transpose()?,
            interfaces: file.interfaces().into_iter().map(|index| self.class_name(index?)).collect::<Outcome<_>>()?,
            fields: file.fields().into_iter().map(|declared| self.field(&declared?)).collect::<Outcome<_>>()?,
            methods: file.methods().into_iter().map(method).collect::<Outcome<_>>()?,
            constants,
        })
    }

    /// A text of the pool that is about to be copied.
    fn counted(&self, index: Index<cpool::Utf8<'a>>) -> Outcome<&'a MStr> {
        let text = self.pool.retrieve(index)?;
        self.copied.set(self.copied.get() + text.len());
        if self.copied.get() > MAX_TEXT {
            return Err(format!("its names and strings add up to more than {} MiB", MAX_TEXT >> 20).into());
        }
        Ok(text)
    }

    fn text(&self, index: Index<cpool::Utf8<'a>>) -> Outcome<Box<str>> {
        Ok(self.counted(index)?.chars_lossy().collect())
    }

    fn class_name(&self, index: Index<cpool::Class<'a>>) -> Outcome<Box<str>> {
        self.text(self.pool.get(index)?.name)
    }

    fn constant(&self, item: &Item<'a>) -> Outcome<Constant> {
        Ok(match item {
            Item::Integer(number) => Constant::Number(Literal::I32(number.value)),
            Item::Long(number) => Constant::Number(Literal::I64(number.value)),
            Item::Float(number) => Constant::Number(Literal::F32(number.value.to_bits())),
            Item::Double(number) => Constant::Number(Literal::F64(number.value.to_bits())),
            Item::String(string) => Constant::Text(spelling(self.counted(string.string)?)),
            Item::Class(class) => Constant::Class(self.text(class.name)?),
            Item::FieldRef(field) => self.member(Some(field.class), field.name_and_type)?,
            Item::MethodRef(method) => self.member(Some(method.class), method.name_and_type)?,
            Item::InterfaceMethodRef(method) => self.member(Some(method.class), method.name_and_type)?,
            Item::InvokeDynamic(call) => self.member(None, call.name_and_type)?,
            Item::MethodHandle(_) | Item::MethodType(_) | Item::Dynamic(_) => Constant::Computed,
            _ => Constant::Other,
        })
    }

    fn member(
        &self,
        class: Option<Index<cpool::Class<'a>>>,
        member: Index<cpool::NameAndType<'a>>,
    ) -> Outcome<Constant> {
        let (class, member) = (class.map(|class| self.class_name(class)).transpose()?, self.pool.get(member)?);
        Ok(Constant::Member { class, name: self.text(member.name)?, descriptor: self.text(member.descriptor)? })
    }

    fn field(&self, declared: &noak::reader::Field<'a>) -> Outcome<Field> {
        let (name, descriptor) = (self.text(declared.name())?, self.text(declared.descriptor())?);
        if BasicType::of_field(&descriptor).is_none() {
            return Err(bad_descriptor("field", &name, &descriptor).into());
        }
        let modifiers = Modifiers(declared.access_flags().bits());
        Ok(Field { holder: TypeId(0), name, descriptor, modifiers, offset: 0, is_stable: false })
    }

    fn method(&self, declared: &noak::reader::Method<'a>, source: Option<&Rc<str>>) -> Outcome<(Method, MethodCode)> {
        let (name, descriptor) = (self.text(declared.name())?, self.text(declared.descriptor())?);
        if Signature::parse(&descriptor).is_none_or(|signature| signature.parameter_slots() > MAX_PARAMETER_SLOTS) {
            return Err(bad_descriptor("method", &name, &descriptor).into());
        }
        let code: Option<Code<'_>> = declared.attributes().find_attribute(self.pool)?;
        let body = code.as_ref().map(|code| body(self.pool, declared, code)).transpose()?;
        let method = Method {
            holder: TypeId(0),
            name,
            descriptor,
            modifiers: Modifiers(declared.access_flags().bits()),
            code_size: body.as_ref().map_or(0, |body| body.code.len() as u32),
            max_locals: code.as_ref().map_or(0, Code::max_locals),
            max_stack: code.as_ref().map_or(0, Code::max_stack),
            // Reading annotations recurses as deep as they nest, so only a trusted file's can be read.
            hints: if self.is_jdk { hints(self.pool, declared)? } else { Hints::default() },
        };
        let lines = code.zip(source).map(|(code, file)| lines(self.pool, &code, file.clone())).transpose()?;
        Ok((method, MethodCode { body, lines }))
    }
}

fn bad_descriptor(member: &str, name: &str, descriptor: &str) -> String {
    printable(&format!("it is damaged: the {member} {name} has the impossible type \"{descriptor}\""))
}

/// A string as Rust would spell it, so that two strings are the same just when their spellings are.
fn spelling(text: &MStr) -> Box<str> {
    let mut spelling = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            Ok(character) => spelling.extend(character.escape_debug()),
            Err(surrogate) => spelling += &format!("\\u{{{surrogate:x}}}"),
        }
    }
    spelling.into()
}

/// The reader's own `LineNumberTable` takes an offset for four bytes, so the entries are decoded here.
fn lines<'a>(pool: &ConstantPool<'a>, code: &Code<'a>, file: Rc<str>) -> Outcome<Rc<Lines>> {
    let mut starts = Vec::new();
    for attribute in code.attributes() {
        let attribute = attribute?;
        if pool.retrieve(attribute.name())? == "LineNumberTable" {
            let (entries, _) = attribute.content().get(size_of::<u16>()..).unwrap_or_default().as_chunks();
            starts.extend(entries.iter().map(|&[a, b, c, d]| (u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]))));
        }
    }
    Ok(Rc::new(Lines { file, starts }))
}

/// The reader has checked the attribute, but gives its instructions only decoded.
fn body<'a>(pool: &ConstantPool<'a>, declared: &noak::reader::Method<'a>, code: &Code<'a>) -> Outcome<Body> {
    let mut attributes = declared.attributes().into_iter().flatten();
    let raw = attributes.find(|attribute| pool.retrieve(attribute.name()).is_ok_and(|name| name == "Code"));
    let instructions = raw.and_then(|raw| {
        let (length, rest) = raw.content().get(CODE_LENGTH_AT..)?.split_first_chunk()?;
        rest.get(..u32::from_be_bytes(*length) as usize).filter(|code| code.len() <= u16::MAX.into())
    });
    let handlers = code.exception_handlers().map(|range| {
        let [start, end, handler] = [range.start(), range.end(), range.handler()].map(|offset| offset.as_u32() as u16);
        ExceptionRange { start, end, handler, catch_type: range.catch_type().map_or(0, Index::as_u16) }
    });
    Ok(Body {
        code: instructions.ok_or("it is damaged: a method has more than 65535 bytes of code")?.to_vec(),
        handlers: handlers.collect(),
    })
}

fn hints<'a>(pool: &ConstantPool<'a>, declared: &noak::reader::Method<'a>) -> Outcome<Hints> {
    let (mut hints, annotations) =
        (Hints::default(), declared.attributes().find_attribute::<RuntimeVisibleAnnotations<'_>>(pool)?);
    for annotation in annotations.iter().flat_map(|all| all.annotations()) {
        let name = pool.retrieve(annotation?.type_())?;
        hints.force_inline |= name == "Ljdk/internal/vm/annotation/ForceInline;";
        hints.dont_inline |= name == "Ljdk/internal/vm/annotation/DontInline;";
    }
    Ok(hints)
}
