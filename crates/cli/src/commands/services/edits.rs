//! The flags that change a copy of a service's revision.

use settle_services::commands::{Edits, Source, Variable};

use crate::exit::Refusal;

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// Give a container this image. It can be repeated
    #[arg(long, value_name = "CONTAINER=IMAGE")]
    image: Vec<String>,
    /// Give the main container's image this tag
    #[arg(long)]
    tag: Option<String>,
    /// Set a variable, in the main container unless one is named. Without a value, it takes that of
    /// settle's own variable of that name
    #[arg(long, value_name = "[CONTAINER:]NAME[=VALUE]")]
    env: Vec<String>,
    /// Set a variable from a secret or a parameter
    #[arg(long, value_name = "[CONTAINER:]NAME=ARN")]
    secret: Vec<String>,
    /// Remove a variable or a secret
    #[arg(long, value_name = "[CONTAINER:]NAME")]
    unset_env: Vec<String>,
}

/// No message repeats a word, which may hold a secret.
fn variable(
    flag: &str,
    word: &str,
    source: impl FnOnce(&str, Option<&str>) -> Option<Source>,
) -> Result<Variable, Refusal> {
    let (place, value) = word.split_once('=').map_or((word, None), |(place, it)| (place, Some(it)));
    let (container, name) =
        place.split_once(':').map_or((None, place), |(it, name)| (Some(it), name));
    let source =
        source(name, value).filter(|_| !name.is_empty()).ok_or_else(|| Refusal::because(flag))?;
    Ok(Variable { container: container.map(str::to_owned), name: name.to_owned(), source })
}

impl Flags {
    pub fn edits(&self) -> Result<Edits, Refusal> {
        let image = |word: &String| match word.split_once('=') {
            Some((container, image)) => Ok((container.to_owned(), image.to_owned())),
            None => Err(Refusal::because(format!("--image takes CONTAINER=IMAGE, not {word:?}"))),
        };
        let values = self.env.iter().map(|word| {
            variable(
                "--env takes NAME=VALUE, or the NAME of a variable that is set",
                word,
                |name, value| {
                    value.map(str::to_owned).or_else(|| std::env::var(name).ok()).map(Source::Value)
                },
            )
        });
        let secrets = self.secret.iter().map(|word| {
            variable("--secret takes NAME=ARN", word, |_, from| {
                from.filter(|it| !it.is_empty()).map(|it| Source::Secret(it.into()))
            })
        });
        let unset = self.unset_env.iter().map(|word| {
            variable("--unset-env takes a NAME", word, |_, value| {
                value.is_none().then_some(Source::Unset)
            })
        });
        Ok(Edits {
            images: self.image.iter().map(image).collect::<Result<_, _>>()?,
            tag: self.tag.clone(),
            variables: unset.chain(values).chain(secrets).collect::<Result<_, _>>()?,
        })
    }
}
