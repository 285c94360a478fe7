//! A compiled template, with every filter, test and function already found.

use std::collections::HashSet;
use std::rc::Rc;

use super::Template;
use super::function::Function;
use crate::refusal::Place;
use crate::value::Value;

#[derive(Debug)]
pub enum Statement {
    Text(Value),
    Emit(Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    For(Box<For>),
    Set(Target, Expression),
    /// Statements whose variables end with them.
    Scoped(Vec<Statement>),
    /// A file's name, and whether it may be missing.
    Include(Expression, bool),
    Macro(Rc<Macro>),
    Import(Box<Import>),
    /// In a file, the line of the statements that follow.
    Line(Place),
}

#[derive(Debug)]
pub struct For {
    pub target: Target,
    pub items: Expression,
    pub filter: Option<Expression>,
    pub body: Vec<Statement>,
    pub otherwise: Vec<Statement>,
    /// Jinja makes `loop` only for a body that names it, so an included file may not see it.
    pub names_loop: bool,
}

#[derive(Debug)]
pub struct Macro {
    pub name: Rc<str>,
    /// Each with its default.
    pub parameters: Vec<(Rc<str>, Option<Expression>)>,
    /// The other variables that it names.
    pub reads: HashSet<Rc<str>>,
    /// It includes a file, which may read any variable.
    pub includes: bool,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Import {
    pub file: Expression,
    /// All of the file's macros are called by this, a dot and their name.
    pub prefix: Option<Rc<str>>,
    /// These are called by the second name.
    pub names: Vec<(Rc<str>, Rc<str>)>,
    pub with_context: bool,
}

#[derive(Debug)]
pub enum Target {
    Name(Rc<str>),
    Unpack(Vec<Target>),
    /// An attribute of a namespace.
    Attribute(Rc<str>, Value),
}

#[derive(Debug)]
pub enum Expression {
    Constant(Value),
    /// Quoted text that itself holds `{{ }}`, in a condition or a lookup.
    Embedded(Box<Template>),
    Variable(Rc<str>),
    List(Vec<Expression>),
    Tuple(Vec<Expression>),
    Map(Vec<(Expression, Expression)>),
    Member(Box<[Expression; 2]>),
    /// The subject, then start, stop and step.
    Slice(Box<[Expression; 4]>),
    Not(Box<Expression>),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    Binary(Operator, Box<[Expression; 2]>),
    /// The test, then the value for each answer.
    Choice(Box<[Expression; 3]>),
    Call(&'static Function, Box<Expression>, Vec<Argument>),
    Macro(Rc<str>, Vec<Argument>),
    /// What statements emit, as the subject of a filter.
    Block(Vec<Statement>),
    /// A method that changes a list or dictionary which the template made.
    Change(Change, Rc<str>, Vec<Expression>),
}

#[derive(Debug)]
pub enum Argument {
    Positional(Expression),
    Named(Value, Expression),
    Spread(Expression),
    SpreadNamed(Expression),
}

#[derive(Debug, Clone, Copy)]
pub enum Change {
    Append,
    Extend,
    Insert,
    Remove,
    Pop,
    Update,
    SetDefault,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concatenate,
}

impl Expression {
    /// How a message names it, when it is a variable or a path into one.
    pub fn path(&self) -> Option<String> {
        match self {
            Self::Variable(name) => Some(name.to_string()),
            Self::Member(parts) => match &**parts {
                [subject, Self::Constant(Value::Text(name))] => {
                    Some(format!("{}.{name}", subject.path()?))
                }
                [subject, Self::Constant(index)] => {
                    Some(format!("{}[{}]", subject.path()?, index.quoted()))
                }
                [subject, index] => Some(format!("{}[{}]", subject.path()?, index.path()?)),
            },
            _ => None,
        }
    }
}
