//! What CloudFormation would refuse outright: limits, parameters, bootstrap and status.

use settle_engine::prelude::*;
use settle_services::cloudformation::status::Phase;
use settle_services::cloudformation::stuck;
use settle_template::assembly::Remark;
use settle_template::graph::{Id, Level};
use settle_template::limits;
use settle_wire::api::ssm;

use super::access::attempt;
use super::report::{Check, Report, Severity};
use super::site::Site;
use super::survey::{Purpose, Scene};

pub(super) async fn check(scene: &Scene<'_, '_>, report: &mut Report) -> Result<()> {
    let graph = scene.graph;
    for (id, node) in scene.nodes().filter(|(_, node)| scene.sites[node.stack].may_change()) {
        match &node.level {
            Some(level) => template(scene, id, level, report),
            None if node.is_nested_stack() => {
                report.skip(
                    &format!("the nested stack {}", graph.path(id)),
                    "its template is not at hand",
                );
            }
            None => {}
        }
    }
    for (id, site) in scene.sites.iter().enumerate().filter(|(_, site)| site.selected) {
        site.stack.remarks.iter().for_each(|it| remark(scene, id, it, report));
        if site.stack.template.is_empty {
            empty(scene, id, site, report);
        }
    }
    let mut bootstrapped = Vec::new();
    for (id, site) in scene.changing() {
        parameters(scene, id, site, report);
        status(scene, id, site, report).await?;
        let need = (&site.place, &site.stack.bootstrap);
        if !bootstrapped.contains(&need) {
            bootstrapped.push(need);
            bootstrap(scene, id, site, report).await?;
        }
    }
    Ok(())
}

/// It counts even if the template is as deployed: the app says that it is wrong.
fn remark(scene: &Scene, id: Id, Remark { is_error, path, message }: &Remark, report: &mut Report) {
    let (severity, finding) = match is_error {
        true => (
            Severity::Failure,
            Finding::failed(format!("The app reported an error: {message}"))
                .next_step("Fix it, and run `cdk synth` again."),
        ),
        false => (Severity::Warning, Finding::failed(format!("The app warns: {message}"))),
    };
    let finding = finding.evidence((!path.is_empty()).then(|| format!("from {path}")));
    report.add(severity, Check::Synthesis, (scene.graph, id), finding);
}

fn template(scene: &Scene, id: Id, level: &Level, report: &mut Report) {
    let (graph, template) = (scene.graph, &level.template);
    let site = scene.sites.get(id);
    let bytes = site.map_or(template.text.len(), |site| site.text().len());
    for (count, limit, what) in [
        (bytes, limits::TEMPLATE_BYTES, "bytes"),
        (template.resources.len(), limits::RESOURCES, "resources"),
        (template.parameters.len(), limits::PARAMETERS, "parameters"),
        (template.outputs.len(), limits::OUTPUTS, "outputs"),
        (template.mappings.len(), limits::MAPPINGS, "mappings"),
    ] {
        if count > limit {
            let finding = Finding::failed(format!(
                "The template has {count} {what}, and CloudFormation takes {limit}"
            ))
            .next_step("Move part of it into another stack or a nested stack.");
            report.add(Severity::Failure, Check::Limits, (graph, id), finding);
        }
    }
    if template.transformed {
        report.skip(
            &format!("what macros add to {}", graph.path(id)),
            "they run inside CloudFormation",
        );
    }
    if !level.unset_parameters.is_empty() {
        let names = level.unset_parameters.join(", ");
        let finding = Finding::failed(format!(
            "This nested stack is not given its required parameters: {names}"
        ))
        .next_step("Add them to its Parameters property.");
        report.add(Severity::Failure, Check::Parameters, (graph, id), finding);
    }
    // Whoever only checks may have other means of getting a template to S3.
    let severity =
        if scene.purpose == Purpose::Check { Severity::Warning } else { Severity::Failure };
    match site {
        None if level.asset.is_none() => {
            let finding = Finding::failed("This nested stack's TemplateURL is a local path, which CloudFormation cannot read")
                .next_step("Upload it with `aws cloudformation package`, and deploy the template that this writes.");
            report.add(severity, Check::Assets, (graph, id), finding);
        }
        Some(site)
            if bytes > limits::INLINE_BYTES
                && site.stack.template_asset().is_none()
                && scene.target.bucket.is_none() =>
        {
            let finding = Finding::failed(format!(
                "The template has {bytes} bytes, and a call takes {}",
                limits::INLINE_BYTES
            ))
            .next_step("Name an S3 bucket for it with --bucket.");
            report.add(severity, Check::Limits, (graph, id), finding);
        }
        _ => {}
    }
}

/// `cdk deploy` passes over a stack without resources, or deletes it if it exists.
fn empty(scene: &Scene, id: Id, site: &Site, report: &mut Report) {
    let (severity, finding) = match &site.deployed {
        Some(stack) if stack.status.phase != Phase::Review => (
            Severity::Failure,
            Finding::failed(format!(
                "The template has no resources, but the stack {} exists, and settle does not delete it",
                stack.stack_name
            ))
            .next_step(format!(
                "Name the other stacks with --exclusively, or delete it: {}",
                scene.access.context.cdk_command(&["cdk", "destroy", &site.stack.id])
            )),
        ),
        _ => (
            Severity::Warning,
            Finding::failed("The template has no resources, so the stack is not deployed"),
        ),
    };
    report.add(severity, Check::StackStatus, (scene.graph, id), finding);
}

fn parameters(scene: &Scene, id: Id, site: &Site, report: &mut Report) {
    let (missing, place) = (&site.parameters.missing, (scene.graph, id));
    if !missing.is_empty() {
        let flags: Vec<String> =
            missing.iter().map(|name| format!("--parameter {name}=VALUE")).collect();
        let finding =
            Finding::failed(format!("Required parameters have no value: {}", missing.join(", ")))
                .next_step(format!("Give them: {}", flags.join(" ")));
        match site.context {
            Ok(_) => report.add(Severity::Failure, Check::Parameters, place, finding),
            Err(_) => {
                let note = "if the stack exists already, they keep their previous values".into();
                report.add(Severity::Warning, Check::Parameters, place, finding.evidence([note]));
            }
        }
    }
    for name in &site.parameters.disallowed {
        let allowed = match &site.stack.template.parameters[name] {
            declared if declared.no_echo => "its AllowedValues, which NoEcho hides".to_owned(),
            declared => declared.allowed_values.join(", "),
        };
        let finding = Finding::failed(format!(
            "The value of the parameter {name} is not one that the template allows"
        ))
        .evidence([format!("it allows: {allowed}")])
        .next_step(format!("Give one of them: --parameter {name}=VALUE"));
        // CloudFormation may echo a value in another form than it holds, so it has the last word.
        if site.parameters.is_kept(name) {
            let note = "it keeps its value, and this goes by how CloudFormation shows that".into();
            report.add(Severity::Warning, Check::Parameters, place, finding.evidence([note]));
        } else {
            report.add(Severity::Failure, Check::Parameters, place, finding);
        }
    }
}

async fn status(scene: &Scene<'_, '_>, id: Id, site: &Site<'_>, report: &mut Report) -> Result<()> {
    let (context, stack) = match (&site.context, &site.deployed) {
        (Ok(context), Some(stack)) if stack.status.phase != Phase::Review => (context, stack),
        (Ok(_), _) => return Ok(()),
        (Err(finding), _) => {
            report.skip(&format!("the status of {}", site.stack.id), &finding.cause);
            return Ok(());
        }
    };
    let place = (scene.graph, id);
    if stack.status.is_busy() {
        let finding =
            Finding::failed(format!("Stack {} is busy: {}", stack.stack_name, stack.status))
                .next_step("`settle deploy` waits for that to end.");
        report.add(Severity::Warning, Check::StackStatus, place, finding);
    }
    let is_shell = stuck::is_empty_shell(&stack.status);
    let obstacle = match scene.purpose {
        // A deployment offers to delete it.
        Purpose::Deploy { .. } if is_shell => None,
        Purpose::Deploy { disable_rollback, .. } => {
            stuck::obstacle(context, stack, disable_rollback)
        }
        Purpose::Check => stuck::obstacle(context, stack, false),
    };
    if let Some(obstacle) = obstacle {
        let mut finding =
            site.request.scrubbed(stuck::with_history(context, stack, obstacle).await?, stack);
        if is_shell {
            finding =
                finding.next_step("`settle deploy --recreate` deletes it and creates it again.");
        }
        report.add(Severity::Failure, Check::StackStatus, place, finding);
    }
    Ok(())
}

async fn bootstrap(
    scene: &Scene<'_, '_>,
    id: Id,
    site: &Site<'_>,
    report: &mut Report,
) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        parameter: Stored,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Stored {
        value: String,
    }
    let Some(needed) = &site.stack.bootstrap else { return Ok(()) };
    let (place, name) = (&site.place, site.place.fill(&needed.parameter));
    let read = async {
        let context = site.context.as_ref().map_err(Clone::clone)?;
        context.find::<Reply>(&ssm::GET_PARAMETER, json!({"Name": name})).await
    };
    let (cause, evidence) = match attempt(read.await)?
        .map(|found| found.map(|it| it.parameter.value))
    {
        Err(finding) => {
            report.skip("the bootstrap version", &finding.cause);
            return Ok(());
        }
        Ok(Some(version)) if version.trim().parse().is_ok_and(|it: u32| it >= needed.version) => {
            return Ok(());
        }
        Ok(Some(version)) => (
            format!(
                "The stack needs bootstrap version {}, and {place} has {version}",
                needed.version
            ),
            format!("read from the SSM parameter {name}"),
        ),
        Ok(None) => {
            (format!("{place} is not bootstrapped"), format!("there is no SSM parameter {name}"))
        }
    };
    let qualifier =
        name.strip_prefix("/cdk-bootstrap/").and_then(|rest| rest.strip_suffix("/version"));
    let flag = qualifier.filter(|it| *it != "hnb659fds").map(|it| ["--qualifier", it]);
    let environment = place.to_string();
    let words = ["cdk", "bootstrap", &environment].into_iter().chain(flag.into_iter().flatten());
    let step = scene.access.context.cdk_command(&Vec::from_iter(words));
    report.add(
        Severity::Failure,
        Check::Bootstrap,
        (scene.graph, id),
        Finding::failed(cause).evidence([evidence]).next_step(step),
    );
    Ok(())
}
