//! Finds a managed policy by name. IAM takes only an ARN, which has the path in it, and its list of
//! all policies takes many slow calls. So the likely ARNs are tried first.

use std::collections::BTreeSet;

use settle_engine::context::Caller;
use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::iam;
use tokio::sync::OnceCell;

use crate::iam::naming::resource;
use crate::iam::view;

/// Nearly all of AWS's own that can be attached are at one of these.
const USUAL_PATHS: [&str; 3] = ["/", "/service-role/", "/job-function/"];
const LARGEST_PAGE: u32 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    arn: String,
}

/// Several names share its reads.
pub(in crate::iam) struct Search<'s, 'a> {
    reader: &'s Reader<'a>,
    caller: OnceCell<Caller>,
    own: OnceCell<Vec<Listed>>,
    of_aws: OnceCell<Vec<Listed>>,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(reader: &'s Reader<'a>) -> Self {
        Self { reader, caller: OnceCell::new(), own: OnceCell::new(), of_aws: OnceCell::new() }
    }

    /// The ARN of a policy at that path in `account`, or else in the caller's.
    pub async fn arn(
        &self,
        account: Option<&str>,
        path: Option<&str>,
        name: &str,
    ) -> Result<String> {
        let caller = self.caller.get_or_try_init(|| Caller::read(self.reader)).await?;
        let partition = Arn::read(&caller.arn).map_or("aws", |arn| arn.partition);
        let account = account.unwrap_or(&caller.account);
        Ok(format!("arn:{partition}:iam::{account}:{}", resource("policy", path, name)))
    }

    /// The account's own policy of that name, at any path.
    pub async fn among_own(&self, name: &str) -> Result<Option<String>> {
        Ok(self.among(&self.own, "Local", name).await?.pop_first())
    }

    /// The ARN of the one policy, the account's or AWS's, that a name or an ARN stands for.
    pub async fn any(&self, name: &str) -> Result<String> {
        let reader = self.reader;
        if reader.foreseen(Thing::ManagedPolicy, name).is_some() {
            return Ok(name.to_owned());
        }
        if Arn::read(name).is_some() {
            let read = reader.read::<IgnoredAny>(&iam::GET_POLICY, json!({"PolicyArn": name}));
            reader.optional("make sure that each policy exists", read).await?;
            return Ok(name.to_owned());
        }
        let likely = reader.optional("find policies without listing them", self.likely(name));
        let mut found = match likely.await? {
            Some(found) => found,
            None => self.among(&self.of_aws, "AWS", name).await?,
        };
        if found.is_empty() || reader.has_missed_a_read() {
            found.extend(self.among_own(name).await?);
        }
        if found.is_empty() {
            found = self.among(&self.of_aws, "AWS", name).await?;
        }
        match Vec::from_iter(found).as_slice() {
            [arn] => Ok(arn.clone()),
            [] => Err(Finding::refused(format!("There is no managed policy {name}"))),
            several => Err(Finding::refused(format!("Several managed policies are named {name}"))
                .evidence(several.iter().cloned())
                .next_step("Give the ARN of the one that you mean.")),
        }
    }

    async fn likely(&self, name: &str) -> Result<BTreeSet<String>> {
        let mut arns = BTreeSet::from([self.arn(None, None, name).await?]);
        arns.extend(self.reader.doubts().made_as(Thing::ManagedPolicy, name));
        for path in USUAL_PATHS {
            arns.insert(self.arn(Some("aws"), Some(path), name).await?);
        }
        let find = |arn| view::find(self.reader, &iam::GET_POLICY, json!({"PolicyArn": arn}));
        let found = side_by_side(arns.iter().map(find).collect()).await?.into_iter().flatten();
        Ok(found.filter_map(|it| Some(it.get("Arn")?.as_str()?.to_owned())).collect())
    }

    async fn among(
        &self,
        list: &OnceCell<Vec<Listed>>,
        scope: &str,
        name: &str,
    ) -> Result<BTreeSet<String>> {
        let input = json!({"Scope": scope, "MaxItems": LARGEST_PAGE});
        let all = list.get_or_try_init(|| self.reader.read_all(&iam::LIST_POLICIES, input)).await?;
        let named = all.iter().filter(|it| name_in(&it.arn).eq_ignore_ascii_case(name));
        Ok(named.map(|it| it.arn.clone()).collect())
    }
}
