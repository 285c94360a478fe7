//! `ast.literal_eval`.

const NESTING: usize = 64;

#[derive(Debug)]
pub enum Literal {
    None,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    /// Or a tuple.
    List(Vec<Literal>),
    /// No key is a list or a mapping.
    Mapping(Vec<(Literal, Literal)>),
}

impl Literal {
    /// `None` when the text is not one literal.
    pub fn read(text: &str) -> Option<Self> {
        let mut reader = Reader(text);
        let first = reader.value(0)?;
        let value = if reader.eat(",") {
            Self::List([first].into_iter().chain(reader.items("", 0)?).collect())
        } else {
            first
        };
        reader.is_done().then_some(value)
    }
}

/// Text with Python's backslash escapes replaced.
pub fn unescaped(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let coded = |skip: usize, digits: usize, radix| {
            let code = u32::from_str_radix(after.get(skip..skip + digits)?, radix).ok()?;
            Some((char::from_u32(code)?, skip + digits))
        };
        let escape = after.chars().next().and_then(|letter| match letter {
            'x' => coded(1, 2, 16),
            'u' => coded(1, 4, 16),
            'U' => coded(1, 8, 16),
            _ => {
                Some(("\\'\"\x07\x08\x0c\n\r\t\x0b".chars().nth("\\'\"abfnrtv".find(letter)?)?, 1))
            }
        });
        let (character, length) = escape.unwrap_or(('\\', 0));
        plain.push_str(before);
        plain.push(character);
        rest = &after[length..];
    }
    plain + rest
}

struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn is_done(&self) -> bool {
        self.0.trim_start().chars().next().is_none_or(|next| next == '#')
    }

    fn value(&mut self, depth: usize) -> Option<Literal> {
        self.0 = self.0.trim_start();
        match self.0.chars().next().filter(|_| depth < NESTING)? {
            '\'' | '"' => {
                // Quoted texts side by side are one.
                let mut joined = String::new();
                while let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) {
                    joined += &self.text(quote)?;
                }
                Some(Literal::Text(joined))
            }
            _ if self.eat("[") => self.items("]", depth).map(Literal::List),
            _ if self.eat("(") => {
                let first = self.value(depth + 1)?;
                if self.eat(")") {
                    return Some(first);
                }
                self.eat(",").then_some(())?;
                Some(Literal::List([first].into_iter().chain(self.items(")", depth)?).collect()))
            }
            _ if self.eat("{") => {
                let mut entries = Vec::new();
                while !self.eat("}") {
                    let key = self.value(depth + 1)?;
                    let is_scalar = !matches!(key, Literal::List(_) | Literal::Mapping(_));
                    (is_scalar && self.eat(":")).then_some(())?;
                    entries.push((key, self.value(depth + 1)?));
                    (self.eat(",") || self.0.trim_start().starts_with('}')).then_some(())?;
                }
                Some(Literal::Mapping(entries))
            }
            _ => {
                let end = self.0.find(|c: char| c.is_whitespace() || ",:]})#".contains(c));
                let (word, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
                self.0 = rest;
                scalar(word)
            }
        }
    }

    /// Up to `closing`, or to the end when that is empty.
    fn items(&mut self, closing: &str, depth: usize) -> Option<Vec<Literal>> {
        let closed =
            |this: &mut Self| if closing.is_empty() { this.is_done() } else { this.eat(closing) };
        let mut items = Vec::new();
        while !closed(self) {
            items.push(self.value(depth + 1)?);
            if !self.eat(",") {
                return closed(self).then_some(items);
            }
        }
        Some(items)
    }

    /// From after the opening quote.
    fn text(&mut self, quote: &str) -> Option<String> {
        let (body, mut escaped) = (self.0, false);
        let end = body.find(|character| {
            let closes = quote.starts_with(character) && !escaped;
            escaped = character == '\\' && !escaped;
            closes
        })?;
        self.0 = &body[end + 1..];
        Some(unescaped(&body[..end]))
    }
}

fn scalar(word: &str) -> Option<Literal> {
    match word {
        "True" => return Some(Literal::Boolean(true)),
        "False" => return Some(Literal::Boolean(false)),
        "None" => return Some(Literal::None),
        _ => {}
    }
    let (sign, digits) = word
        .strip_prefix('-')
        .map_or((1, word.strip_prefix('+').unwrap_or(word)), |rest| (-1, rest));
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        || digits.ends_with('_')
        || digits.contains("__")
    {
        return None;
    }
    let digits = digits.replace('_', "").to_lowercase();
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
    match prefixed {
        Some((digits, radix)) => {
            Some(Literal::Integer(sign * i64::from_str_radix(digits, radix).ok()?))
        }
        None if digits.contains(['.', 'e']) => {
            Some(Literal::Float(sign as f64 * digits.parse::<f64>().ok()?))
        }
        // Python has no `010`, so an account's id keeps its zeros.
        None => digits
            .parse::<i64>()
            .ok()
            .filter(|number| *number == 0 || !digits.starts_with('0'))
            .map(|number| Literal::Integer(sign * number)),
    }
}
