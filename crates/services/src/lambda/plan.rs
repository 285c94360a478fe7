//! The steps from a function as it is to the one that is wanted.

use settle_engine::converge::Plan;
use settle_engine::finding::{Finding, Result};

use super::present::{Step, Wanted};
use super::settings::Settings;
use super::view::{Configuration, Function};

impl Wanted {
    pub(super) fn plan_creation(&self, digest: Option<&str>) -> Result<Plan<Step>> {
        let code = self.code.as_ref().ok_or_else(|| {
            let name = &self.name;
            Finding::refused(format!(
                "Function {name} does not exist, and cannot be created without code"
            ))
            .next_step("Give `zip_file`, `s3_bucket` and `s3_key`, or `image_uri`.")
        })?;
        let mut diff = self.settings.for_creation().diff_from(&Settings::default());
        diff.extend(code.diff_from(None, digest));
        diff.add("architecture", None::<&str>, self.architecture.as_deref());
        Ok(Plan::single(Step::Create, diff))
    }

    /// The settings go before the code, so that the version that is published has both.
    pub(super) fn plan_update(
        &self,
        function: &Function,
        digest: Option<&str>,
    ) -> Result<Plan<Step>> {
        let shown = &function.configuration;
        self.check_package_type(shown)?;
        let built_for = shown.architecture();
        if self.code.is_none() && self.architecture.as_deref().is_some_and(|it| it != built_for) {
            return Err(Finding::refused(
                "Another `architecture` needs the code too: `zip_file`, `s3_bucket` or `image_uri`",
            ));
        }
        let (settings, current) = (self.settings.taken_by(shown), Settings::of(shown));
        let mut plan = Plan {
            steps: Vec::new(),
            diff: settings.diff_from(&current),
            warnings: self.warnings(shown),
        };
        let mut lacking = settings.lacking_in(&current);
        // Variables that cannot be read may be anything.
        if let Some(variables) =
            self.settings.0.get("Environment").filter(|_| shown.environment.error.is_some())
        {
            lacking.0.insert("Environment".into(), variables.clone());
        }
        if !lacking.is_empty() {
            plan.steps.push(Step::Configure(lacking));
        }
        if let Some(code) = &self.code {
            let mut diff = code.diff_from(Some(function), digest);
            if let Some(architecture) = self.architecture.as_deref() {
                diff.add("architecture", built_for, architecture);
            }
            plan.steps.extend((!diff.is_empty()).then_some(Step::Deploy));
            plan.diff.extend(diff);
        }
        // After a failure, what Lambda shows need not be what runs, and only a write clears it.
        if plan.steps.is_empty() && shown.fault().is_some() {
            plan.steps.push(Step::Configure(self.settings.clone()));
            plan.steps.extend(self.code.as_ref().map(|_| Step::Deploy));
            plan.diff.add("status", "failed", "written again");
        }
        Ok(plan)
    }

    fn check_package_type(&self, shown: &Configuration) -> Result<()> {
        let wanted = self.code.as_ref().map_or("Zip", |code| code.package_type());
        match shown.package_type.as_deref().filter(|current| *current != wanted) {
            Some(current) => Err(Finding::refused(format!(
                "Function {} has the package type {current}, and Lambda cannot change that to {wanted}",
                self.name
            ))
            .next_step("Delete the function first, or give the new one another name.")),
            None => Ok(()),
        }
    }

    fn warnings(&self, shown: &Configuration) -> Vec<String> {
        let manages = |member| self.settings.0.contains_key(member);
        let mut warnings = Vec::new();
        if !manages("VpcConfig") && !shown.vpc_config.subnet_ids.is_empty() {
            warnings.push(format!(
                "Function {} stays in its VPC, since `vpc_subnet_ids` is left out. `vpc_subnet_ids: []` takes it out.",
                self.name
            ));
        }
        if manages("KMSKeyArn") && !self.settings.taken_by(shown).0.contains_key("KMSKeyArn") {
            warnings.push(format!(
                "`kms_key_arn` is not applied: Lambda keeps no key while function {} has no variables.",
                self.name
            ));
        }
        for option in self.blanks.diff_from(&Settings::of(shown)).fields() {
            warnings.push(format!(
                "Function {} keeps its `{option}`, since an empty value removes nothing.",
                self.name
            ));
        }
        if let Some(error) = shown.environment.error.as_ref().filter(|_| manages("Environment")) {
            let code = &error.error_code;
            warnings.push(format!(
                "The function's variables cannot be read ({code}), so they are taken as changed."
            ));
        }
        warnings
    }
}
