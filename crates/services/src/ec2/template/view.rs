//! Launch templates and their versions, as EC2 describes them.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

/// The most that a call gives.
pub(super) const PAGE_SIZE: u32 = 200;

/// How a task names a template.
#[derive(Clone)]
pub(crate) enum Named {
    Id(String),
    Name(String),
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Summary {
    pub launch_template_id: String,
    pub launch_template_name: String,
    pub latest_version_number: u64,
    pub default_version_number: u64,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Version {
    pub version_number: u64,
    pub version_description: String,
    pub default_version: bool,
    pub launch_template_data: Item,
}

impl Named {
    /// The id counts, if there are both.
    pub fn of(id: Option<&String>, name: Option<&String>) -> Option<Self> {
        filled(id).cloned().map(Self::Id).or_else(|| filled(name).cloned().map(Self::Name))
    }

    pub fn text(&self) -> &str {
        let (Self::Id(text) | Self::Name(text)) = self;
        text
    }

    fn member(&self) -> &'static str {
        match self {
            Self::Id(_) => "LaunchTemplateId",
            Self::Name(_) => "LaunchTemplateName",
        }
    }

    fn listing(&self) -> Value {
        json!({format!("{}s", self.member()): [self.text()]})
    }

    pub(super) async fn find(&self, reader: &Reader<'_>) -> Result<Option<Item>> {
        let listed = reader.find_all(&ec2::DESCRIBE_LAUNCH_TEMPLATES, self.listing()).await?;
        Ok(listed.into_iter().flatten().next())
    }

    pub(super) async fn versions(&self, reader: &Reader<'_>) -> Result<Vec<Value>> {
        let input = json!({self.member(): self.text(), "MaxResults": PAGE_SIZE});
        let listed = reader.find_all(&ec2::DESCRIBE_LAUNCH_TEMPLATE_VERSIONS, input).await?;
        let mut versions: Vec<Value> = listed.unwrap_or_default();
        versions.sort_by_key(|it| it["VersionNumber"].as_u64());
        Ok(versions)
    }

    /// For a task that launches from it. In check mode, it is as earlier tasks would leave it.
    pub async fn read(&self, reader: &Reader<'_>) -> Result<Summary> {
        let foreseen = reader.foreseen(Thing::LaunchTemplate, self.text()).map(u64::from);
        if foreseen == Some(0) {
            let name = self.text().to_owned();
            return Ok(Summary {
                launch_template_id: name.clone(),
                launch_template_name: name,
                latest_version_number: 1,
                default_version_number: 1,
            });
        }
        let read = async || -> Result<Summary> {
            let listed = reader.read_all(&ec2::DESCRIBE_LAUNCH_TEMPLATES, self.listing()).await?;
            let missing = || crate::subject::missing("launch template", self.text());
            listed.into_iter().next().ok_or_else(missing)
        };
        let mut summary = read().await?;
        let written: Option<u64> = reader.doubts().recall(&record(&summary.launch_template_id));
        let is_current = |it: &Summary| Some(it.latest_version_number) >= written;
        if !is_current(&summary) {
            let later = reader.look_for(async || Ok(Some(read().await?).filter(is_current)));
            summary = later.await?.unwrap_or(summary);
        }
        summary.latest_version_number = summary.latest_version_number.max(foreseen.unwrap_or(0));
        Ok(summary)
    }
}

/// The name under which a task leaves a template's latest version for later ones.
pub(super) fn record(id: &str) -> String {
    format!("latest version of {id}")
}
