//! What the front end needs of a class file.

use crate::{BasicType, Body, ExceptionRange, Field, Hints, Lines, Method, Modifiers, Signature};
use noak::MStr;
use noak::error::DecodeError;
use noak::reader::attributes::{AttributeContent, Code, RuntimeVisibleAnnotations, SourceFile};
use noak::reader::cpool::{self, ConstantPool, Index, Item};
use sargasso_ir::TypeId;
use sargasso_ir::nodes::Literal;
use std::error::Error;
use std::rc::Rc;

/// The class file version of JDK 25.
const LATEST_VERSION: u16 = 69;
/// Where a `Code` attribute has the length of its instructions, which follow.
const CODE_LENGTH_AT: usize = 4;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// An entry of the constant pool, with the entries that it refers to looked up.
#[derive(Clone)]
pub enum Constant {
    Other,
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

fn text(text: &MStr) -> Box<str> {
    text.chars_lossy().collect()
}

impl ClassFile {
    pub fn parse(bytes: &[u8]) -> Outcome<Self> {
        let file = noak::reader::Class::new(bytes)?;
        if file.version().major > LATEST_VERSION {
            return Err(format!("its version {} is newer than JDK 25's {LATEST_VERSION}", file.version().major).into());
        }
        let pool = file.pool();
        let class_name = |index: Index<cpool::Class<'_>>| {
            Ok::<_, DecodeError>(text(pool.retrieve(Index::<cpool::Class<'_>>::new(index.as_u16())?)?.name))
        };
        let mut constants = Vec::new();
        for (index, item) in pool.iter_indices() {
            constants.resize(index.as_u16().into(), Constant::Other);
            constants.push(constant(pool, item)?);
        }
        let source = file.attributes().find_attribute::<SourceFile<'_>>(pool)?;
        let source =
            source.map(|source| pool.retrieve(source.source_file())).transpose()?.map(|name| text(name).into());
        let method = |declared: Result<_, DecodeError>| method(pool, &declared?, source.as_ref());
        Ok(Self {
            name: class_name(file.this_class())?,
            modifiers: Modifiers(file.access_flags().bits()),
            superclass: file.super_class().map(class_name).transpose()?,
            interfaces: file.interfaces().into_iter().map(|index| class_name(index?)).collect::<Result<_, _>>()?,
            fields: file.fields().into_iter().map(|declared| field(pool, &declared?)).collect::<Outcome<_>>()?,
            methods: file.methods().into_iter().map(method).collect::<Outcome<_>>()?,
            constants,
        })
    }
}

fn constant<'a>(pool: &ConstantPool<'a>, item: &Item<'a>) -> Outcome<Constant> {
    let (class, name_and_type) = match item {
        Item::Integer(number) => return Ok(Constant::Number(Literal::I32(number.value))),
        Item::Long(number) => return Ok(Constant::Number(Literal::I64(number.value))),
        Item::Float(number) => return Ok(Constant::Number(Literal::F32(number.value.to_bits()))),
        Item::Double(number) => return Ok(Constant::Number(Literal::F64(number.value.to_bits()))),
        Item::String(string) => return Ok(Constant::Text(pool.retrieve(string.string)?.chars().map(unit).collect())),
        Item::Class(class) => return Ok(Constant::Class(text(pool.retrieve(class.name)?))),
        Item::FieldRef(field) => (Some(field.class), field.name_and_type),
        Item::MethodRef(method) => (Some(method.class), method.name_and_type),
        Item::InterfaceMethodRef(method) => (Some(method.class), method.name_and_type),
        Item::InvokeDynamic(call) => (None, call.name_and_type),
        _ => return Ok(Constant::Other),
    };
    let (class, member) = (class.map(|class| pool.retrieve(class)).transpose()?, pool.retrieve(name_and_type)?);
    Ok(Constant::Member {
        class: class.map(|class| text(class.name)),
        name: text(member.name),
        descriptor: text(member.descriptor),
    })
}

/// A character of a string as Rust would spell it, so that two strings are the same just when their spellings are.
fn unit(character: Result<char, u32>) -> String {
    character.map_or_else(|surrogate| format!("\\u{{{surrogate:x}}}"), |character| character.escape_debug().to_string())
}

fn field<'a>(pool: &ConstantPool<'a>, declared: &noak::reader::Field<'a>) -> Outcome<Field> {
    let (name, descriptor) = (text(pool.retrieve(declared.name())?), text(pool.retrieve(declared.descriptor())?));
    if BasicType::of(&descriptor).is_none_or(|basic| basic == BasicType::Void) {
        return Err(format!("the field {name:?} has the descriptor {descriptor:?}").into());
    }
    Ok(Field {
        holder: TypeId(0),
        name,
        descriptor,
        modifiers: Modifiers(declared.access_flags().bits()),
        offset: 0,
        is_stable: false,
    })
}

fn method<'a>(
    pool: &ConstantPool<'a>,
    declared: &noak::reader::Method<'a>,
    source: Option<&Rc<str>>,
) -> Outcome<(Method, MethodCode)> {
    let (name, descriptor) = (text(pool.retrieve(declared.name())?), text(pool.retrieve(declared.descriptor())?));
    if Signature::parse(&descriptor).is_none() {
        return Err(format!("the method {name:?} has the descriptor {descriptor:?}").into());
    }
    let code: Option<Code<'_>> = declared.attributes().find_attribute(pool)?;
    let body = code.as_ref().map(|code| body(pool, declared, code)).transpose()?;
    let method = Method {
        holder: TypeId(0),
        name,
        descriptor,
        modifiers: Modifiers(declared.access_flags().bits()),
        code_size: body.as_ref().map_or(0, |body| body.code.len() as u32),
        max_locals: code.as_ref().map_or(0, Code::max_locals),
        max_stack: code.as_ref().map_or(0, Code::max_stack),
        hints: hints(pool, declared)?,
    };
    let lines = code.zip(source).map(|(code, file)| lines(pool, &code, file.clone())).transpose()?;
    Ok((method, MethodCode { body, lines }))
}

fn lines<'a>(pool: &ConstantPool<'a>, code: &Code<'a>, file: Rc<str>) -> Outcome<Rc<Lines>> {
    let mut starts = Vec::new();
    for attribute in code.attributes() {
        let attribute = attribute?;
        if pool.retrieve(attribute.name())? == "LineNumberTable"
            && let AttributeContent::LineNumberTable(table) = attribute.read_content(pool)?
        {
            for line in table.lines() {
                starts.push(line.map(|line| (line.start().as_u32() as u16, line.line_number()))?);
            }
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
    Ok(Body { code: instructions.ok_or("a method's code is too long")?.to_vec(), handlers: handlers.collect() })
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
