//! `random` and `shuffle`. With a seed they draw what Python would, so that a value stays the same
//! from one runner to the other.

use rand_mt::Mt;
use sha2::{Digest, Sha512};

use crate::template::function::{Call, Function, worldly};
use crate::value::{Fault, Result, Value, fail};

pub const FILTERS: &[Function] = &[
    worldly("random", "start? step? seed?", |call| {
        let Value::Integer(end) = call.subject else { return choose(&call.subject.items()?, call) };
        let (start, step) = (
            call.integer("start", 0)?,
            Some(call.integer("step", 1)?).filter(|step| *step != 0).unwrap_or(1),
        );
        let count = (i128::from(end) - i128::from(start) + i128::from(step - step.signum()))
            / i128::from(step);
        let drawn = below(u64::try_from(count).unwrap_or(0), &mut generator(call)?)?;
        Ok(((i128::from(start) + i128::from(step) * i128::from(drawn)) as i64).into())
    }),
    worldly("shuffle", "seed?", |call| {
        let (mut items, mut generator) = (call.subject.items()?.to_vec(), generator(call)?);
        for last in (1..items.len()).rev() {
            items.swap(last, below(last as u64 + 1, &mut generator)? as usize);
        }
        Ok(items.into())
    }),
];

pub const RANDOM_CHOICE: Function = worldly("random_choice", "*", |call| {
    Ok(if call.rest.is_empty() { Vec::new() } else { vec![choose(&call.rest, call)?] }.into())
});

/// `count` of the items, each drawn anew. Without a seed, each comes straight from the system, so
/// that one says nothing of the next.
pub fn drawn<T: Copy>(items: &[T], count: usize, seed: Option<&Value>) -> Result<Vec<T>> {
    let mut generator = seed.map(|seed| seeded(Some(seed))).transpose()?;
    let size = items.len() as u64;
    let draw = |_| {
        let position = match &mut generator {
            Some(generator) => Some(below(size, generator)?),
            None => getrandom::u64().map_err(|it| Fault::new(it.to_string()))?.checked_rem(size),
        };
        position
            .map_or_else(|| fail("there is nothing to choose from"), |at| Ok(items[at as usize]))
    };
    (0..count).map(draw).collect()
}

fn choose(items: &[Value], call: &Call<'_, '_>) -> Result<Value> {
    Ok(items[below(items.len() as u64, &mut generator(call)?)? as usize].clone())
}

fn generator(call: &Call<'_, '_>) -> Result<Mt> {
    seeded(call.optional("seed"))
}

/// Python reads a seed as one large number, and keys the generator with its 32-bit words.
fn seeded(seed: Option<&Value>) -> Result<Mt> {
    let bytes = match seed {
        Some(Value::Text(text)) => [text.as_bytes(), &Sha512::digest(text.as_bytes())].concat(),
        Some(number) => number.integer()?.unsigned_abs().to_be_bytes().to_vec(),
        None => {
            let mut bytes = vec![0; 64];
            getrandom::fill(&mut bytes).map_err(|error| Fault::new(error.to_string()))?;
            bytes
        }
    };
    let mut words: Vec<_> = bytes
        .rchunks(4)
        .map(|word| word.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)))
        .collect();
    words.truncate(words.iter().rposition(|word| *word != 0).map_or(1, |last| last + 1));
    Ok(Mt::new_with_key(words))
}

fn below(count: u64, generator: &mut Mt) -> Result<u64> {
    let Some(bits) = count.checked_ilog2().map(|highest| highest + 1) else {
        return fail("there is nothing to choose from");
    };
    loop {
        let drawn = match bits {
            ..=32 => u64::from(generator.next_u32() >> (32 - bits)),
            _ => {
                u64::from(generator.next_u32())
                    | u64::from(generator.next_u32() >> (64 - bits)) << 32
            }
        };
        if drawn < count {
            return Ok(drawn);
        }
    }
}
