//! Assets that settle cannot publish, and that are not published already.

use futures_util::future::try_join_all;
use settle_engine::prelude::*;
use settle_template::assembly::{FileAsset, ImageAsset, Packaging};
use settle_wire::api::ecr;

use super::access::attempt;
use super::object::Object;
use super::report::{Check, Report, Severity, shortened};
use super::site::Site;
use super::survey::Scene;

pub(super) async fn check(scene: &Scene<'_, '_>, report: &mut Report) -> Result<()> {
    for (id, site) in scene.changing() {
        let place = (scene.graph, id);
        let is_at_hand = |asset: &FileAsset| match asset.packaging {
            Packaging::File => asset.source.is_file(),
            Packaging::Zip => asset.source.is_dir(),
            Packaging::Command => false,
        };
        let absent: Vec<&FileAsset> =
            site.stack.files.iter().filter(|it| !is_at_hand(it)).collect();
        let published = try_join_all(
            absent.iter().map(|it| async { attempt(is_in_s3(scene, site, it).await) }),
        )
        .await?;
        let mut missing = Vec::new();
        for (asset, published) in absent.into_iter().zip(&published) {
            match (published, asset.packaging) {
                (Ok(true), _) => {}
                (_, Packaging::Command) => {
                    let finding = Finding::failed(format!(
                        "The asset {} is made by a command, and may not be in S3",
                        asset.name
                    ));
                    let severity =
                        if published.is_ok() { Severity::Failure } else { Severity::Warning };
                    report.add(
                        severity,
                        Check::Assets,
                        place,
                        finding.next_step(publishing(scene, &asset.manifest, &asset.id)),
                    );
                }
                _ => missing.push(asset.source.display().to_string()),
            }
        }
        if !missing.is_empty() {
            let (severity, elsewhere) = match published.iter().any(|it| matches!(it, Ok(false))) {
                true => (Severity::Failure, " or in S3"),
                false => (Severity::Warning, ""),
            };
            let finding =
                Finding::failed(format!("Assets are not in the assembly's folder{elsewhere}"))
                    .evidence(shortened(missing))
                    .next_step("Run `cdk synth` again, and copy its whole folder.");
            report.add(severity, Check::Assets, place, finding);
        }
        if let Some(Err(finding)) = published.iter().find(|it| it.is_err()) {
            report.skip("which assets are published", &finding.cause);
        }
        for image in &site.stack.images {
            match attempt(is_in_ecr(scene, site, image).await)? {
                Ok(true) => {}
                Ok(false) => {
                    let repository =
                        site.place.moved_to(image.region.as_deref()).fill(&image.repository);
                    let finding = Finding::failed(format!(
                        "The image {} is not in ECR, and settle builds no images",
                        image.name
                    ))
                    .evidence([format!("{repository} has no tag {}", image.tag)])
                    .next_step(publishing(scene, &image.manifest, &image.id));
                    report.add(Severity::Failure, Check::Assets, place, finding);
                }
                Err(finding) => report.skip("which images are published", &finding.cause),
            }
        }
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
