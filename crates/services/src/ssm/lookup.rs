//! The `ssm_parameter` lookup.

use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::ssm;

use crate::plugins::leniency::{CHOICES, Leniency, tolerated};

#[rustfmt::skip]
pub(crate) static PLUGIN: Module = Module {
    name: "amazon.aws.ssm_parameter",
    former_names: &["aws_ssm"],
    summary: "Looks up parameters.",
    notes: &[],
    options: Options::OPTIONS,
    returns: &[("values", "One for each term."), ("secrets", "Those of the type SecureString.")],
    permissions: &[
        Permission::needed(&ssm::GET_PARAMETER, "a lookup by name"),
        Permission::needed(&ssm::GET_PARAMETERS_BY_PATH, "`bypath`"),
        Permission::implied("kms:Decrypt", "a SecureString under a key of your own"),
    ],
    example: "",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Names, or with `bypath` paths.
        terms: Vec<String>,
        /// Whether a SecureString is decrypted.
        decrypt: bool => default("true"),
        /// Gives a mapping of the parameters under each path.
        bypath: bool => default("false"),
        /// Takes in the paths below it too.
        recursive: bool => default("false"),
        /// Keys the mapping by the last part of each name.
        shortnames: bool => default("false"),
        /// Keys it by what follows the path.
        droppath: bool => default("false"),
        /// What to do about a name or path with no parameter.
        on_missing: Leniency => default("error").choices(CHOICES),
        /// What to do about one that may not be read.
        on_denied: Leniency => default("error").choices(CHOICES),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Parameter {
    name: String,
    r#type: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    parameter: Parameter,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    refuse_if(options.shortnames && options.droppath, "Give `shortnames` or `droppath`, not both")?;
    let reads = options.terms.iter().map(|term| options.read(context, term));
    let found = side_by_side(reads.collect()).await?;
    let values = options.terms.iter().zip(&found).map(|(term, found)| options.value(term, found));
    context.report("values", values.collect::<Result<Value>>()?);
    let secrets = found.iter().flatten().filter(|it| it.r#type == "SecureString");
    context.report("secrets", secrets.map(|it| it.value.as_str()).collect::<Value>());
    Ok(())
}

impl Options {
    async fn read(&self, reader: &Reader<'_>, term: &str) -> Result<Vec<Parameter>> {
        let (read, subject) = if self.bypath {
            let input =
                json!({"Path": term, "Recursive": self.recursive, "WithDecryption": self.decrypt});
            let read = reader.read_all(&ssm::GET_PARAMETERS_BY_PATH, input).await;
            (
                read.map(|all| Some(all).filter(|all| !all.is_empty())),
                format!("parameter under {term}"),
            )
        } else {
            let input = json!({"Name": term, "WithDecryption": self.decrypt});
            let read = reader.find::<Reply>(&ssm::GET_PARAMETER, input).await;
            (read.map(|reply| reply.map(|it| vec![it.parameter])), format!("parameter {term}"))
        };
        Ok(tolerated(reader, read, &subject, [self.on_missing, self.on_denied])?
            .unwrap_or_default())
    }

    fn value(&self, term: &str, found: &[Parameter]) -> Result<Value> {
        if !self.bypath {
            return Ok(found.first().map(|it| it.value.as_str()).into());
        }
        let mut values = Map::new();
        for Parameter { name, value, .. } in found {
            let key = match name.rsplit_once('/') {
                Some((_, last)) if self.shortnames => last,
                _ if self.droppath => name.strip_prefix(term).unwrap_or(name),
                _ => name,
            };
            if values.insert(key.to_owned(), value.as_str().into()).is_some() {
                let cause = format!("Two parameters under {term} have the short name {key}");
                return Err(
                    Finding::refused(cause).next_step("Use `droppath` in place of `shortnames`.")
                );
            }
        }
        Ok(values.into())
    }
}
