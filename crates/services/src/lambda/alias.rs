//! The `lambda_alias` module.

use settle_engine::context::READ_ACCOUNT;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::lambda;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.lambda_alias",
    former_names: &[],
    summary: "Creates, moves or deletes an alias of a Lambda function.",
    notes: &["Weights that send part of an alias's traffic to another version are not managed. The task warns of them."],
    options: Options::OPTIONS,
    returns: &[
        ("alias_arn", "With `state: present`: the alias's ARN."),
        ("name", "Its name."),
        ("function_version", "The version that it stands for, as text."),
        ("description", "Its description."),
        ("revision_id", "What Lambda changes with each update of it."),
    ],
    permissions: &[
        Permission::needed(&lambda::GET_ALIAS, "always"),
        Permission::needed(&lambda::CREATE_ALIAS, "creating"),
        Permission::needed(&lambda::UPDATE_ALIAS, "changing"),
        Permission::needed(&lambda::DELETE_ALIAS, "`state: absent`"),
        READ_ACCOUNT,
    ],
    example: "\
- amazon.aws.lambda_alias:
    function_name: thumbnails
    name: live
    function_version: 1
    description: What customers get

- amazon.aws.lambda_alias:
    function_name: thumbnails
    name: preview
    description: The newest code
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The function's name or ARN.
        function_name: String,
        /// The alias's name.
        name: String => aliases(&["alias_name"]),
        /// Whether the alias should exist. Its policy is deleted with it.
        state: State => default("present").choices(&["present", "absent"]),
        /// The number of the version that it stands for. 0 means `$LATEST`.
        function_version: u64 => default("0").aliases(&["version"]),
        /// What the alias is for.
        description: Option<String>,
    }
}

/// An alias's name and a statement's id have the same letters.
pub(super) fn check_word(option: &str, word: &str, longest: usize) -> Result<()> {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    refuse_if(
        !(1..=longest).contains(&word.len()) || !word.chars().all(is_legal),
        &format!("`{option}` takes 1 to {longest} letters, digits, - and _, not {word:?}"),
    )
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    refuse_if(options.function_name.is_empty(), "`function_name` is empty")?;
    check_word("name", &options.name, 128)?;
    let is_number = options.name.bytes().all(|it| it.is_ascii_digit());
    refuse_if(is_number, "An alias's `name` cannot be a number, which would name a version")?;
    drive(context, &options).await
}

impl Options {
    fn identity(&self) -> Value {
        json!({"FunctionName": self.function_name, "Name": self.name})
    }
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let function = self.function_name.rsplit("function:").next().unwrap_or_default();
        let name = format!("{function}:{}", self.name);
        Description {
            id: "AliasArn",
            arn: Some(("lambda", format!("function:{name}"))),
            ..Description::new("alias", &name, Thing::FunctionAlias, self.identity())
        }
        .living(self.state, &lambda::CREATE_ALIAS, &lambda::DELETE_ALIAS)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        Ok(reader.find(&lambda::GET_ALIAS, self.identity()).await?.map(Held::new))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let version = match self.function_version {
            0 => "$LATEST".to_owned(),
            number => number.to_string(),
        };
        let weights = held.member("RoutingConfig")["AdditionalVersionWeights"].as_object();
        let warnings = weights.into_iter().flatten().map(|(other, share)| {
            format!("The alias sends a share of {share} of its traffic to version {other}.")
        });
        let description = held.member("Description").as_str().or(held.exists().then_some(""));
        Ok(vec![
            held.field("function_version", "FunctionVersion", Some(version))
                .set_by(&lambda::UPDATE_ALIAS)
                .warning(warnings),
            Field::new("description", description, self.description.as_deref())
                .sent_in("Description")
                .set_by(&lambda::UPDATE_ALIAS),
        ])
    }

    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        // It goes with its function, so a later task must be able to believe that it is gone.
        context.doubts().unmade(Thing::FunctionAlias, &held.id);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, _: &Held, mut after: Held) {
        if self.state == State::Present {
            after.members.shift_remove("FunctionName");
            context.report_all(snake_keys(after.members, &[]));
        }
    }
}
