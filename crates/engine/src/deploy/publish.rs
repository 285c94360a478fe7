//! Gets a stack's files and templates to S3.

use std::collections::HashMap;
use std::fs::File;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{StreamExt, TryStreamExt, stream};
use settle_template::assembly::{FileAsset, Packaging};
use settle_template::limits;
use tokio::sync::OnceCell;

use super::archive;
use crate::check::access::{Access, Place};
use crate::check::site::Site;
use crate::cloudformation::request::Source;
use crate::context::Context;
use crate::finding::{Finding, Result};
use crate::s3::{self, Content, Destination};

const UPLOADS_AT_ONCE: usize = 4;

/// An asset's place in S3, and the credentials that reach it.
pub(crate) struct Object<'a> {
    context: Context<'a>,
    place: Place,
    bucket: String,
    key: String,
}

impl<'a> Object<'a> {
    pub async fn of(access: &Access<'a>, place: &Place, asset: &FileAsset) -> Result<Self> {
        let place = place.moved_to(asset.region.as_deref());
        let context = access.reach(&place, asset.role.as_ref()).await?;
        Ok(Self { context, bucket: place.fill(&asset.bucket), key: place.fill(&asset.key), place })
    }

    pub async fn is_present(&self) -> Result<bool> {
        s3::is_present(&self.context, &self.destination()).await
    }

    fn destination(&self) -> Destination<'_> {
        // A bucket that is named after the account must be its own. Others may be shared.
        let owner = self.place.account.as_deref().filter(|account| self.bucket.contains(account));
        Destination { bucket: &self.bucket, key: &self.key, owner }
    }

    fn url(&self) -> String {
        let host = self.place.fill("s3.${AWS::Region}.${AWS::URLSuffix}");
        format!("https://{host}/{}/{}", self.bucket, self.key)
    }
}

/// Stacks often share assets, so each object is seen to once.
pub(super) struct Publisher<'s, 'a> {
    access: &'s Access<'a>,
    bucket: Option<&'s str>,
    done: Mutex<HashMap<String, Arc<OnceCell<()>>>>,
}

impl<'s, 'a> Publisher<'s, 'a> {
    pub fn new(access: &'s Access<'a>, bucket: Option<&'s str>) -> Self {
        Self { access, bucket, done: Mutex::default() }
    }

    /// Gives what CloudFormation is to read the template from.
    pub async fn publish(&self, site: &Site<'_>) -> Result<Source> {
        let own = site.stack.template_asset();
        let files = site
            .stack
            .files
            .iter()
            .filter(|asset| own.is_none_or(|own| own.source != asset.source));
        let paced = site.paced.nested.iter().map(|(asset, text)| (asset, Some(text.as_str())));
        let uploads = stream::iter(files.map(|asset| (asset, None)).chain(paced)).map(Ok);
        let upload = async |(asset, text)| self.upload(site, asset, text).await.map(drop);
        uploads.try_for_each_concurrent(UPLOADS_AT_ONCE, upload).await?;

        let text = site.text();
        let large = self.bucket.filter(|_| text.len() > limits::INLINE_BYTES);
        let Some(asset) =
            own.cloned().or(large.map(|bucket| FileAsset::at(bucket, "settle/.template")))
        else {
            return Ok(Source::Body(text.to_owned()));
        };
        // The key comes from the text, so a template that was edited since synthesis is not missed.
        Ok(Source::Url(self.upload(site, &asset.for_content(text), Some(text)).await?))
    }

    async fn upload(
        &self,
        site: &Site<'_>,
        asset: &FileAsset,
        text: Option<&str>,
    ) -> Result<String> {
        let object = Object::of(self.access, &site.place, asset).await?;
        let done = self
            .done
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(object.url())
            .or_default()
            .clone();
        let (context, to) = (&object.context, object.destination());
        let upload = async || match text {
            Some(text) => {
                s3::upload(context, &to, Content::Bytes(text.to_owned().into())).await.map(drop)
            }
            // Zipping can take long, so S3 is asked first.
            None if object.is_present().await? => Ok(()),
            None => {
                context.progress(&format!("{}: publishing {}", site.stack.name, asset.name));
                let file = context.unless_interrupted(package(asset)).await??;
                s3::put(context, &to, Content::File(file)).await
            }
        };
        let what = format!("publishing {} to s3://{}/{}", asset.name, to.bucket, to.key);
        done.get_or_try_init(upload).await.map_err(|finding| finding.evidence([what]))?;
        Ok(object.url())
    }
}

async fn package(asset: &FileAsset) -> Result<File> {
    let source = asset.source.clone();
    let file = match asset.packaging {
        Packaging::Zip => {
            let zipped = tokio::task::spawn_blocking(move || archive::zip(&source)).await;
            zipped.unwrap_or_else(|error| Err(error.into()))
        }
        Packaging::File | Packaging::Command => File::open(source),
    };
    file.map_err(|error| {
        Finding::refused(format!("The asset {} cannot be read: {error}", asset.source.display()))
    })
}
