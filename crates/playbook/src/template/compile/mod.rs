//! From minijinja's tree to ours, refusing whatever could not match Ansible.

mod call;
mod literal;
mod macros;
mod names;
mod size;
mod spaces;

use std::sync::LazyLock;

use minijinja::machinery::{self, ast};
use minijinja::syntax::SyntaxConfig;

use super::function::Kind;
use super::syntax::{Expression, For, Operator, Statement, Target};
use super::{ANY_VARIABLE, Names, Template, methods};
use crate::limits;
use crate::refusal::{Place, Refusal};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    File,
    Condition,
    Expression,
}

static SYNTAX: LazyLock<SyntaxConfig> =
    LazyLock::new(|| SyntaxConfig::builder().trim_blocks(true).build().unwrap_or_default());

const NOTHING: Expression = Expression::Constant(Value::Null);

pub fn compile(source: &str, place: &Place, form: Form) -> Result<Template, Vec<Refusal>> {
    compile_with(source, place, form, &SYNTAX)
}

pub fn compile_with(
    source: &str,
    place: &Place,
    form: Form,
    syntax: &SyntaxConfig,
) -> Result<Template, Vec<Refusal>> {
    let is_bare = matches!(form, Form::Condition | Form::Expression);
    let source = if source.contains('\r') {
        source.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        source.to_owned()
    };
    let written = source;
    let source = spaces::plain(&written, is_bare, syntax);
    let mut compiler = Compiler {
        source: &source,
        place: place.clone(),
        first_line: (form == Form::File).then_some(place.line),
        names: Names::default(),
        refusals: Vec::new(),
        assigned: Vec::new(),
        macros: macros::Macros::default(),
        block: None,
        depth: 0,
        keeps_backslashes: form == Form::Expression,
        embeds: form == Form::Condition,
    };
    if source.starts_with("#jinja2:") {
        return Err(vec![place.unsupported("a '#jinja2:' header is not supported")]);
    }
    if let Some(message) = size::excess(&source, is_bare, syntax) {
        return Err(vec![place.invalid(message)]);
    }
    let parsed = match form {
        Form::Text | Form::File => {
            machinery::parse(&source, "", syntax.clone()).map(|root| compiler.statements(&[root]))
        }
        _ => machinery::parse_expr(&source)
            .map(|root| vec![Statement::Emit(compiler.expression(&root))]),
    };
    let body = parsed.map_err(|error| {
        let hint = if is_bare && source.contains("{{") {
            "; write an expression without '{{ }}'"
        } else {
            ""
        };
        let line =
            place.line + error.line().filter(|_| form == Form::File).map_or(0, |line| line - 1);
        let place = place.at(line);
        // The parser is built without the statements that settle does not run.
        let refuse = if error.to_string().contains("unknown statement") {
            Place::unsupported
        } else {
            Place::invalid
        };
        vec![refuse(
            &place,
            format!(
                "broken template: {}{hint}",
                error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
            ),
        )]
    })?;
    if compiler.refusals.is_empty() {
        let names = compiler.names;
        Ok(Template { source: written.clone(), place: place.clone(), names, body })
    } else {
        Err(compiler.refusals)
    }
}

struct Compiler<'a> {
    source: &'a str,
    place: Place,
    /// In a file, the line that the source starts on.
    first_line: Option<usize>,
    names: Names,
    refusals: Vec<Refusal>,
    /// The names that the template itself has set so far.
    assigned: Vec<String>,
    macros: macros::Macros,
    /// The body of the `filter` or `set` block whose filter is being compiled.
    block: Option<Vec<Statement>>,
    depth: usize,
    keeps_backslashes: bool,
    /// Whether quoted text may itself hold a template.
    embeds: bool,
}

impl Compiler<'_> {
    fn refuse(&mut self, what: impl AsRef<str>) -> Expression {
        self.refusals.push(self.place.unsupported(format!("{} is not supported", what.as_ref())));
        NOTHING
    }

    fn nested<T>(&mut self, fallback: T, compile: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= limits::EXPRESSION_DEPTH {
            self.refuse(format!("a template nested more than {} deep", limits::EXPRESSION_DEPTH));
            return fallback;
        }
        self.depth += 1;
        let compiled = compile(self);
        self.depth -= 1;
        compiled
    }

    fn statements(&mut self, statements: &[ast::Stmt<'_>]) -> Vec<Statement> {
        match statements {
            [ast::Stmt::Template(root)] => {
                self.macros.declare(&root.children);
                self.statements(&root.children)
            }
            _ => self.nested(Vec::new(), |this| {
                statements
                    .iter()
                    .flat_map(|one| [this.line(one), this.statement(one)])
                    .flatten()
                    .collect()
            }),
        }
    }

    fn line(&mut self, statement: &ast::Stmt<'_>) -> Option<Statement> {
        let span = match statement {
            ast::Stmt::EmitExpr(one) => one.span(),
            ast::Stmt::IfCond(one) => one.span(),
            ast::Stmt::ForLoop(one) => one.span(),
            ast::Stmt::Set(one) => one.span(),
            ast::Stmt::Include(one) => one.span(),
            ast::Stmt::Import(one) => one.span(),
            ast::Stmt::FromImport(one) => one.span(),
            ast::Stmt::Macro(one) => one.span(),
            ast::Stmt::CallBlock(one) => one.span(),
            ast::Stmt::SetBlock(one) => one.span(),
            ast::Stmt::FilterBlock(one) => one.span(),
            _ => return None,
        };
        self.place.line = self.first_line? + usize::from(span.start_line).saturating_sub(1);
        Some(Statement::Line(self.place.clone()))
    }

    fn statement(&mut self, statement: &ast::Stmt<'_>) -> Option<Statement> {
        self.keeps_backslashes =
            matches!(statement, ast::Stmt::EmitExpr(_)) && self.first_line.is_none();
        Some(match statement {
            ast::Stmt::EmitRaw(text) if text.raw.is_empty() => return None,
            ast::Stmt::EmitRaw(text) => Statement::Text(text.raw.into()),
            ast::Stmt::EmitExpr(emit) => Statement::Emit(self.expression(&emit.expr)),
            ast::Stmt::IfCond(choice) => Statement::If(
                self.expression(&choice.expr),
                self.statements(&choice.true_body),
                self.statements(&choice.false_body),
            ),
            ast::Stmt::ForLoop(each) if !each.recursive => {
                let known = self.macros.reads.len();
                Statement::For(Box::new(self.scope(|this| For {
                    items: this.expression(&each.iter),
                    target: this.target(&each.target),
                    filter: each.filter_expr.as_ref().map(|filter| this.expression(filter)),
                    body: this.statements(&each.body),
                    otherwise: this.statements(&each.else_body),
                    names_loop: this.macros.reads.iter().skip(known).any(|name| &**name == "loop"),
                })))
            }
            ast::Stmt::Set(set) => {
                let value = self.expression(&set.expr);
                let target = self.target(&set.target);
                if let Target::Name(name) = &target {
                    self.assigned.push(name.to_string());
                }
                Statement::Set(target, value)
            }
            ast::Stmt::SetBlock(set) => {
                let value = self.filtered(&set.body, set.filter.as_ref());
                Statement::Set(self.target(&set.target), value)
            }
            ast::Stmt::FilterBlock(block) => {
                Statement::Emit(self.filtered(&block.body, Some(&block.filter)))
            }
            ast::Stmt::WithBlock(with) => self.scope(|this| {
                let (targets, values) = (with.assignments.iter())
                    .map(|(target, value)| (this.target(target), this.expression(value)))
                    .unzip();
                let mut body =
                    vec![Statement::Set(Target::Unpack(targets), Expression::Tuple(values))];
                body.extend(this.statements(&with.body));
                Statement::Scoped(body)
            }),
            ast::Stmt::Macro(definition) => self.definition(definition),
            ast::Stmt::Include(include) if self.first_line.is_some() => {
                if self.last_words(include.span()) == ["context", "without"] {
                    self.refuse("an include without context");
                }
                let name = self.expression(&include.name);
                self.note_file(Some(&name));
                self.macros.reads.push(ANY_VARIABLE.into());
                Statement::Include(name, include.ignore_missing)
            }
            ast::Stmt::Import(import) if self.first_line.is_some() => self.import_all(import),
            ast::Stmt::FromImport(import) if self.first_line.is_some() => self.import_some(import),
            _ => {
                self.refuse(
                    "a template statement other than if, for, set, with, raw, filter, macro, and a file's include and import",
                );
                return None;
            }
        })
    }

    /// A block's body, passed through its filter.
    fn filtered(&mut self, body: &[ast::Stmt<'_>], filter: Option<&ast::Expr<'_>>) -> Expression {
        let body = self.scope(|this| this.statements(body));
        let Some(filter) = filter else { return Expression::Block(body) };
        (self.block, self.keeps_backslashes) = (Some(body), false);
        self.expression(filter)
    }

    fn target(&mut self, target: &ast::Expr<'_>) -> Target {
        match target {
            ast::Expr::Var(variable) => {
                self.check_assignment(variable.id);
                return Target::Name(variable.id.into());
            }
            ast::Expr::List(list) => {
                return Target::Unpack(list.items.iter().map(|item| self.target(item)).collect());
            }
            ast::Expr::Tuple(list) => {
                return Target::Unpack(list.items.iter().map(|item| self.target(item)).collect());
            }
            ast::Expr::GetAttr(member) => {
                if let ast::Expr::Var(variable) = &member.expr {
                    self.macros.reads.push(variable.id.into());
                    return Target::Attribute(variable.id.into(), member.name.into());
                }
            }
            _ => {}
        }
        self.refuse("this assignment");
        Target::Unpack(Vec::new())
    }

    fn expression(&mut self, expression: &ast::Expr<'_>) -> Expression {
        self.nested(NOTHING, |this| this.operation(expression))
    }

    fn several(&mut self, expressions: &[ast::Expr<'_>]) -> Vec<Expression> {
        expressions.iter().map(|one| self.expression(one)).collect()
    }

    fn pair(&mut self, left: &ast::Expr<'_>, right: &ast::Expr<'_>) -> Box<[Expression; 2]> {
        Box::new([self.expression(left), self.expression(right)])
    }

    fn optional(&mut self, expression: Option<&ast::Expr<'_>>) -> Expression {
        expression.map_or(NOTHING, |expression| self.expression(expression))
    }

    fn operation(&mut self, expression: &ast::Expr<'_>) -> Expression {
        if let Some(variable) = self.named_variable(expression) {
            return variable;
        }
        match expression {
            ast::Expr::Const(constant) => self.constant(constant),
            ast::Expr::Var(variable) if variable.id == "omit" => Expression::Constant(Value::Omit),
            ast::Expr::Var(variable) => self.variable(variable.id),
            ast::Expr::List(list) => Expression::List(self.several(&list.items)),
            ast::Expr::Tuple(tuple) => Expression::Tuple(self.several(&tuple.items)),
            ast::Expr::Map(map) => Expression::Map(
                self.several(&map.keys).into_iter().zip(self.several(&map.values)).collect(),
            ),
            ast::Expr::GetAttr(member) => self.attribute(member),
            ast::Expr::GetItem(member) => {
                Expression::Member(self.pair(&member.expr, &member.subscript_expr))
            }
            ast::Expr::Slice(slice) => Expression::Slice(Box::new(
                [Some(&slice.expr), slice.start.as_ref(), slice.stop.as_ref(), slice.step.as_ref()]
                    .map(|part| self.optional(part)),
            )),
            ast::Expr::UnaryOp(unary) => match (&unary.op, self.expression(&unary.expr)) {
                (ast::UnaryOpKind::Not, operand) => Expression::Not(Box::new(operand)),
                (ast::UnaryOpKind::Neg, operand) => {
                    Expression::Call(&methods::NEGATE, Box::new(operand), Vec::new())
                }
            },
            ast::Expr::BinOp(binary)
                if matches!(binary.op, ast::BinOpKind::Add)
                    && (call::is_markup(&binary.left) || call::is_markup(&binary.right)) =>
            {
                self.refuse("'+' in place of '~' on text that is marked as safe")
            }
            ast::Expr::BinOp(binary) => {
                binary_operation(binary.op, self.pair(&binary.left, &binary.right))
            }
            ast::Expr::Compare(chain) => self.comparisons(chain),
            ast::Expr::IfExpr(choice) => Expression::Choice(Box::new([
                self.expression(&choice.test_expr),
                self.expression(&choice.true_expr),
                choice.false_expr.as_ref().map_or(Expression::Constant("".into()), |otherwise| {
                    self.expression(otherwise)
                }),
            ])),
            ast::Expr::Filter(filter) => {
                self.call(Kind::Filter, filter.name, filter.expr.as_ref(), &filter.args)
            }
            ast::Expr::Test(test) => self.call(Kind::Test, test.name, Some(&test.expr), &test.args),
            ast::Expr::Call(call) => self.macro_call(call).unwrap_or_else(|| match &call.expr {
                ast::Expr::Var(function) => self.call(Kind::Global, function.id, None, &call.args),
                ast::Expr::GetAttr(method) => self.method(method, &call.args),
                _ => self.refuse("calling a computed value"),
            }),
        }
    }

    /// `a < b < c` is `a < b and b < c`.
    fn comparisons(&mut self, chain: &ast::Compare<'_>) -> Expression {
        let mut left = &chain.expr;
        let mut all = Expression::Constant(true.into());
        for link in &chain.ops {
            let operator = match link.op {
                ast::CompareOpKind::Eq => Operator::Equal,
                ast::CompareOpKind::Ne => Operator::NotEqual,
                ast::CompareOpKind::Lt => Operator::Less,
                ast::CompareOpKind::Lte => Operator::LessOrEqual,
                ast::CompareOpKind::Gt => Operator::Greater,
                ast::CompareOpKind::Gte => Operator::GreaterOrEqual,
                ast::CompareOpKind::In => Operator::In,
                ast::CompareOpKind::NotIn => Operator::NotIn,
            };
            if matches!(link.expr, ast::Expr::Compare(_)) {
                return self.refuse("a chain of comparisons inside another");
            }
            all = Expression::And(Box::new([
                all,
                Expression::Binary(operator, self.pair(left, &link.expr)),
            ]));
            left = &link.expr;
        }
        all
    }

    fn attribute(&mut self, member: &ast::GetAttr<'_>) -> Expression {
        // Jinja finds a dictionary's method before its key, so these never mean the key.
        if matches!(
            member.name,
            "items" | "keys" | "values" | "get" | "update" | "pop" | "copy" | "clear"
        ) {
            let message = format!(
                "'.{0}' names a method; write '.{0}()' to call it, or ['{0}'] for the key",
                member.name
            );
            self.refusals.push(self.place.invalid(message));
        }
        self.names.read.push(member.name.into());
        let subject = self.expression(&member.expr);
        if let (Expression::Variable(name), false) =
            (&subject, matches!(member.name, "name" | "action"))
            && &**name == "ansible_failed_task"
        {
            return self.refuse(format!("'ansible_failed_task.{}'", member.name));
        }
        Expression::Member(Box::new([subject, Expression::Constant(member.name.into())]))
    }
}

fn binary_operation(kind: ast::BinOpKind, operands: Box<[Expression; 2]>) -> Expression {
    let operator = match kind {
        ast::BinOpKind::ScAnd => return Expression::And(operands),
        ast::BinOpKind::ScOr => return Expression::Or(operands),
        ast::BinOpKind::Eq => Operator::Equal,
        ast::BinOpKind::Ne => Operator::NotEqual,
        ast::BinOpKind::Lt => Operator::Less,
        ast::BinOpKind::Lte => Operator::LessOrEqual,
        ast::BinOpKind::Gt => Operator::Greater,
        ast::BinOpKind::Gte => Operator::GreaterOrEqual,
        ast::BinOpKind::In => Operator::In,
        ast::BinOpKind::Add => Operator::Add,
        ast::BinOpKind::Sub => Operator::Subtract,
        ast::BinOpKind::Mul => Operator::Multiply,
        ast::BinOpKind::Div => Operator::Divide,
        ast::BinOpKind::FloorDiv => Operator::FloorDivide,
        ast::BinOpKind::Rem => Operator::Remainder,
        ast::BinOpKind::Pow => Operator::Power,
        ast::BinOpKind::Concat => Operator::Concatenate,
    };
    Expression::Binary(operator, operands)
}
