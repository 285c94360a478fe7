//! Assets that settle cannot publish, and that are not published already.

use futures_util::future::try_join_all;
use settle_engine::prelude::*;
use settle_template::assembly::{FileAsset, ImageAsset, Packaging};
use settle_template::graph::Id;
use settle_wire::api::ecr;

use super::object::Object;
use super::report::{Check, Severity};
use super::scene::{LINES_SHOWN, Scene};
use super::site::Site;

pub(super) async fn check(scene: &Scene<'_, '_>) -> Result<()> {
    for (id, site) in scene.changing() {
        files(scene, id, site).await?;
        for image in &site.stack.images {
            let is_published = is_in_ecr(scene, site, image).await;
            if scene.or_skip("which images are published", is_published)? == Some(false) {
                let repository =
                    site.place.moved_to(image.region.as_deref()).fill(&image.repository);
                let cause =
                    format!("The image {} is not in ECR, and settle builds no images", image.name);
                let finding = Finding::failed(cause)
                    .evidence([format!("{repository} has no tag {}", image.tag)])
                    .next_step(publishing(scene, &image.manifest, &image.id));
                scene.add(Severity::Failure, Check::Assets, id, finding);
            }
        }
    }
    Ok(())
}

async fn files(scene: &Scene<'_, '_>, id: Id, site: &Site<'_>) -> Result<()> {
    let absent = site.stack.files.iter().filter(|asset| match asset.packaging {
        Packaging::File => !asset.source.is_file(),
        Packaging::Zip => !asset.source.is_dir(),
        Packaging::Command => true,
    });
    let look = async |asset| {
        scene.or_skip("which assets are published", is_in_s3(scene, site, asset).await)
    };
    let published = try_join_all(absent.clone().map(look)).await?;
    let mut missing = Vec::new();
    for (asset, published) in absent.zip(&published).filter(|(_, it)| **it != Some(true)) {
        if asset.packaging != Packaging::Command {
            missing.push(asset.source.display().to_string());
            continue;
        }
        let cause = format!("The asset {} is made by a command, and may not be in S3", asset.name);
        let finding =
            Finding::failed(cause).next_step(publishing(scene, &asset.manifest, &asset.id));
        scene.add(Severity::failure_if(published.is_some()), Check::Assets, id, finding);
    }
    if !missing.is_empty() {
        let is_sure = published.contains(&Some(false));
        let elsewhere = if is_sure { " or in S3" } else { "" };
        let finding =
            Finding::failed(format!("Assets are not in the assembly's folder{elsewhere}"))
                .evidence(few(missing, LINES_SHOWN))
                .next_step("Run `cdk synth` again, and copy its whole folder.");
        scene.add(Severity::failure_if(is_sure), Check::Assets, id, finding);
    }
    Ok(())
}

fn publishing(scene: &Scene<'_, '_>, manifest: &std::path::Path, id: &str) -> String {
    let words = ["npx", "cdk-assets", "--path", &manifest.to_string_lossy(), "publish", id];
    format!("Publish it: {}", scene.access.context.cdk_command(&words))
}

async fn is_in_s3(scene: &Scene<'_, '_>, site: &Site<'_>, asset: &FileAsset) -> Result<bool> {
    Object::of(scene.access, &site.place, asset).await?.holds(asset, None).await
}

async fn is_in_ecr(scene: &Scene<'_, '_>, site: &Site<'_>, image: &ImageAsset) -> Result<bool> {
    let place = site.place.moved_to(image.region.as_deref());
    let context = scene.access.reach(&place, image.role.as_ref()).await?;
    let input = json!({"repositoryName": place.fill(&image.repository), "imageIds": [{"imageTag": image.tag}]});
    let found = context.find_all::<IgnoredAny>(&ecr::DESCRIBE_IMAGES, input).await?;
    Ok(found.is_some_and(|images| !images.is_empty()))
}
