//! A managed policy's versions, and the way from them to the document that a task wants.

use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::iam;

use crate::iam::policy::{Document, meaning_of};
use crate::iam::view::{self, part};

pub(super) const VERSIONS: &str = "Versions";
const MOST: usize = 5;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Version {
    pub version_id: String,
    #[serde(default)]
    pub is_default_version: bool,
    /// Null if it was not read.
    #[serde(default)]
    meaning: Value,
}

pub(super) struct Wanted {
    pub document: Option<Document>,
    pub make_default: bool,
    pub only_version: bool,
}

/// The oldest first.
fn versions(held: &Held) -> Vec<Version> {
    let mut all = Vec::<Version>::deserialize(held.member(VERSIONS)).unwrap_or_default();
    all.sort_by_key(|it| (it.version_id.len(), it.version_id.clone()));
    all
}

fn removal(version: &Version) -> Field {
    part("versions", &version.version_id, true, false)
        .calling(&iam::DELETE_POLICY_VERSION, json!({"VersionId": version.version_id}))
}

/// The default version goes only with the policy.
pub(super) fn removals(held: &Held) -> Vec<Field> {
    versions(held).iter().filter(|it| !it.is_default_version).map(removal).collect()
}

impl Wanted {
    /// Those of a policy that the task has just created.
    pub fn first(&self) -> Value {
        let meaning = self.document.as_ref().map(|it| it.meaning.clone()).unwrap_or_default();
        json!([Version { version_id: "v1".into(), is_default_version: true, meaning }])
    }

    /// Reads the default version's document, and the others' only if that is not the wanted one.
    /// Says whether IAM showed them all.
    pub async fn read(&self, reader: &Reader<'_>, arn: &str, all: &mut [Version]) -> Result<bool> {
        let Some(document) = &self.document else { return Ok(true) };
        let read = async |version: &mut Version| {
            let input = json!({"PolicyArn": arn, "VersionId": version.version_id});
            let shown = view::find(reader, &iam::GET_POLICY_VERSION, input).await?;
            version.meaning = meaning_of(&Value::from(shown)["Document"]);
            Ok(!version.meaning.is_null())
        };
        for is_default in [true, false] {
            let these = all.iter_mut().filter(|it| it.is_default_version == is_default);
            if side_by_side(these.map(&read).collect()).await?.contains(&false) {
                return Ok(false);
            }
            if all.iter().any(|it| it.meaning == document.meaning) {
                break;
            }
        }
        Ok(true)
    }

    pub fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        refuse_if(!held.exists() && self.document.is_none(), "A new policy needs `policy`")?;
        let Some(Document { text, meaning }) = &self.document else {
            return Ok(if self.only_version { removals(held) } else { Vec::new() });
        };
        let all = versions(held);
        let default = all.iter().find(|it| it.is_default_version);
        let is_wanted = |it: &&Version| it.meaning == *meaning;
        let own = default.filter(is_wanted).or(all.iter().rfind(is_wanted));
        let shown = own.filter(|_| !self.make_default).or(default).map(|it| it.meaning.clone());
        let policy = Field::new("policy", shown, Some(meaning.clone()))
            .sent_as(json!({"PolicyDocument": text}));
        let policy = match own {
            Some(Version { version_id, .. }) => {
                policy.calling(&iam::SET_DEFAULT_POLICY_VERSION, json!({"VersionId": version_id}))
            }
            None => policy.calling(
                &iam::CREATE_POLICY_VERSION,
                json!({"PolicyDocument": text, "SetAsDefault": self.make_default}),
            ),
        };
        let is_full = own.is_none() && all.len() >= MOST;
        let for_room = all.iter().find(|it| is_full && !it.is_default_version);
        let kept = [own, for_room, default.filter(|_| !self.make_default)];
        let is_spare =
            |it: &&Version| kept.iter().flatten().all(|kept| kept.version_id != it.version_id);
        let spare = all.iter().filter(|_| self.only_version).filter(is_spare);
        Ok(for_room.map(removal).into_iter().chain([policy]).chain(spare.map(removal)).collect())
    }
}
