//! The `acm_certificate_info` module.

use futures_util::future::try_join;
use settle_engine::lookup::{side_by_side, text, with_tags};
use settle_engine::prelude::*;
use settle_engine::tags::Listed;
use settle_wire::api::acm::*;

const ARN: &str = "CertificateArn";
/// Unless it is asked for more, ACM lists only certificates with RSA keys of up to 2048 bits.
#[rustfmt::skip]
const KEY_TYPES: &[&str] = &["RSA_1024", "RSA_2048", "RSA_3072", "RSA_4096", "EC_prime256v1", "EC_secp384r1", "EC_secp521r1"];
const NEVER_ISSUED: &[&str] = &["PENDING_VALIDATION", "VALIDATION_TIMED_OUT", "FAILED"];

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.acm_certificate_info",
    former_names: &["aws_acm_info", "aws_acm_facts"],
    summary: "Describes ACM's certificates, with their tags and their text.",
    notes: &["A certificate must pass every option that is given. If `certificate_arn` is given and nothing does, the task fails."],
    options: Options::OPTIONS,
    returns: &[("certificates", "The certificates, as DescribeCertificate gives them, with snake-case keys and `tags` as a mapping. One that has been issued has `certificate` and `certificate_chain`, in PEM.")],
    permissions: &[
        Permission::needed(&LIST_CERTIFICATES, "without `certificate_arn`"),
        Permission::needed(&DESCRIBE_CERTIFICATE, "always"),
        Permission::needed(&LIST_TAGS_FOR_CERTIFICATE, "always"),
        Permission::optional(&GET_CERTIFICATE, "`certificate` and `certificate_chain`"),
    ],
    example: "\
- community.aws.acm_certificate_info:
    domain_name: '*.example.com'
    statuses: [ISSUED]
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only this certificate.
        certificate_arn: Option<String> => aliases(&["arn"]),
        /// Only those whose main name is this very text. A `*` is no pattern.
        domain_name: Option<String> => aliases(&["name"]),
        /// Only those in one of these states.
        statuses: Option<Vec<String>> => choices(&["PENDING_VALIDATION", "ISSUED", "INACTIVE", "EXPIRED", "VALIDATION_TIMED_OUT", "REVOKED", "FAILED"]),
        /// Only those that have all of these tags.
        tags: Option<Tags>,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    options.statuses.take_if(|it| it.is_empty());
    let one = filled(options.certificate_arn.as_ref());
    let arns = match one {
        Some(arn) => vec![arn.clone()],
        None => {
            let input = json!({"CertificateStatuses": options.statuses, "Includes": {"keyTypes": KEY_TYPES}});
            let all: Vec<Item> = context.read_all(&LIST_CERTIFICATES, given(input).into()).await?;
            all.iter().filter(|it| options.names(it)).map(|it| text(it, ARN).into()).collect()
        }
    };
    let found = side_by_side(arns.iter().map(|arn| options.read(context, arn)).collect()).await?;
    let found = Vec::from_iter(found.into_iter().flatten().map(with_tags));
    if let Some(arn) = one.filter(|_| found.is_empty()) {
        return Err(Finding::failed(format!(
            "There is no certificate {arn} that passes the options"
        ))
        .next_step("Check the ARN and the region."));
    }
    context.report("certificates", found);
    Ok(())
}

impl Options {
    fn names(&self, certificate: &Item) -> bool {
        let domain = text(certificate, "DomainName");
        filled(self.domain_name.as_ref()).is_none_or(|it| it.eq_ignore_ascii_case(domain))
    }

    /// `None` if it does not pass the options, or does not exist.
    async fn read(&self, reader: &Reader<'_>, arn: &str) -> Result<Option<Item>> {
        let input = || json!({ARN: arn});
        let (described, tags) = try_join(
            reader.find::<Item>(&DESCRIBE_CERTIFICATE, input()),
            reader.find::<Listed>(&LIST_TAGS_FOR_CERTIFICATE, input()),
        )
        .await?;
        let Some((mut reply, Listed { tags })) = described.zip(tags) else { return Ok(None) };
        let mut certificate = members(reply.shift_remove("Certificate").unwrap_or_default());
        let status = text(&certificate, "Status").to_owned();
        if !self.names(&certificate)
            || self.statuses.as_ref().is_some_and(|it| !it.contains(&status))
            || self.tags.as_ref().is_some_and(|it| !tags.changes_to(it, false).set.0.is_empty())
        {
            return Ok(None);
        }
        if !NEVER_ISSUED.contains(&&*status) {
            let read = reader.part::<Item>("read certificates' text", &GET_CERTIFICATE, input());
            let Some(text) = read.await? else { return Ok(None) };
            certificate.extend(text.unwrap_or_default());
        }
        certificate.insert("Tags".into(), (&tags).into());
        Ok(Some(certificate))
    }
}
