//! Python's binary operators.

use super::syntax::Operator;
use crate::limits;
use crate::value::{Fault, Result, Value, fail};

pub fn apply(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    Ok(match operator {
        Operator::Equal => left.equals(right)?.into(),
        Operator::NotEqual => (!left.equals(right)?).into(),
        Operator::Less => left.order(right)?.is_lt().into(),
        Operator::LessOrEqual => left.order(right)?.is_le().into(),
        Operator::Greater => left.order(right)?.is_gt().into(),
        Operator::GreaterOrEqual => left.order(right)?.is_ge().into(),
        Operator::In => right.contains(left)?.into(),
        Operator::NotIn => (!right.contains(left)?).into(),
        Operator::Concatenate => joined(&left.to_text()?, &right.to_text()?)?,
        _ => return arithmetic(operator, left.defined()?, right.defined()?),
    })
}

/// How `set_stats` accumulates: dictionaries are merged, and anything else is added.
pub fn add(left: &Value, right: &Value) -> Result<Value> {
    match (left, right) {
        (Value::Map(left), Value::Map(right)) => {
            Ok(super::filters::merge(left, right, true, "replace").into())
        }
        _ => apply(Operator::Add, left, right),
    }
}

pub fn text_fits(bytes: usize) -> Result<()> {
    if bytes > limits::TEXT_BYTES {
        fail(format!("text may be at most {} MiB", limits::TEXT_BYTES >> 20))
    } else {
        Ok(())
    }
}

pub fn list_fits(length: usize) -> Result<()> {
    if length > limits::ITEMS {
        fail(format!("a list may have at most {} items", limits::ITEMS))
    } else {
        Ok(())
    }
}

pub fn overflow() -> Fault {
    Fault::new("an integer beyond 64 bits is not supported")
}

fn joined(left: &str, right: &str) -> Result<Value> {
    text_fits(left.len() + right.len())?;
    Ok([left, right].concat().into())
}

fn arithmetic(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    use Value::{Integer, List, Text, Tuple};
    match (operator, left, right) {
        (Operator::Add, Text(a), Text(b)) => joined(a, b),
        (Operator::Add, List(a), List(b)) => {
            list_fits(a.len() + b.len()).map(|()| a.iter().chain(b.iter()).cloned().collect())
        }
        (Operator::Add, Tuple(a), Tuple(b)) => {
            list_fits(a.len() + b.len()).map(|()| Value::tuple(a.iter().chain(b.iter()).cloned()))
        }
        (Operator::Multiply, Text(text), Integer(times))
        | (Operator::Multiply, Integer(times), Text(text)) => {
            let times = usize::try_from(*times).unwrap_or(0);
            text_fits(text.len().saturating_mul(times)).map(|()| text.repeat(times).into())
        }
        (Operator::Multiply, List(items), Integer(times))
        | (Operator::Multiply, Integer(times), List(items)) => {
            let length = items.len().saturating_mul(usize::try_from(*times).unwrap_or(0));
            list_fits(length).map(|()| items.iter().cycle().take(length).cloned().collect())
        }
        (Operator::Subtract, Value::Moment(a), Value::Moment(b)) => {
            Ok(Value::Span(a.duration_since(*b)))
        }
        (Operator::Remainder, Text(text), values) => super::format::percent(text, values),
        _ => match (left.as_number(), right.as_number(), left.as_integer().zip(right.as_integer()))
        {
            (Some(_), Some(0.0), _)
                if matches!(
                    operator,
                    Operator::Divide | Operator::FloorDivide | Operator::Remainder
                ) =>
            {
                fail("division by zero")
            }
            (_, _, Some((a, b)))
                if operator != Operator::Divide && (operator != Operator::Power || b >= 0) =>
            {
                integers(operator, a, b).map(Value::from).ok_or_else(overflow)
            }
            (Some(a), Some(b), _) => floats(operator, a, b).map(Value::from),
            _ => fail(format!(
                "cannot do arithmetic on {} and {}",
                left.type_name(),
                right.type_name()
            )),
        },
    }
}

/// Division rounds down, and a remainder has the sign of the divisor.
fn integers(operator: Operator, a: i64, b: i64) -> Option<i64> {
    let remainder = || {
        a.checked_rem(b)
            .map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
    };
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::FloorDivide => a.checked_sub(remainder()?)?.checked_div(b),
        Operator::Remainder => remainder(),
        _ => a.checked_pow(b.try_into().ok()?),
    }
}

fn floats(operator: Operator, a: f64, b: f64) -> Result<f64> {
    let remainder = || match a % b {
        0.0 => 0.0_f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    };
    Ok(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        // A quotient of zero has the sign of the true quotient.
        Operator::FloorDivide => ((a - remainder()) / b).round().copysign(a / b),
        Operator::Remainder => remainder(),
        _ if !a.powf(b).is_finite() => return fail("this power is not a real number in range"),
        _ => a.powf(b),
    })
}
