//! Custom resources, which hold Lambda executions while they run.
//!
//! CloudFormation invokes a function asynchronously, so that call queues when Lambda is full. The
//! CDK's provider framework then invokes the user's handler synchronously, and that call is
//! throttled. It counts the executions of the jobs themselves, and knows nothing of any graph.

use serde_json::Value;
use settle_template::text;

use super::work::{Progress, Work};
use crate::cloudformation::stack::Resource;
use crate::cloudformation::{CloudFormation, policy};
use crate::cloudwatch::Throttle;
use crate::time::{Moment, Seconds};

const COLD_START: Seconds = Seconds::new(1);
const RETRY: Seconds = Seconds::new(2);
/// How long the framework polls GetFunction.
const WAITER: Seconds = Seconds::new(300);
const FAILED: &str = "Received response status [FAILED] from custom resource. Message returned:";
const TIMED_OUT: &str = r#"TimeoutError: {"state":"TIMEOUT","reason":"Waiter has timed out"} at checkExceptions (/var/runtime/node_modules/@aws-sdk/util-waiter/dist-cjs/waiter.js:26:30) at waitUntilFunctionActiveV2 (/var/runtime/node_modules/@aws-sdk/client-lambda/dist-cjs/waiters/waitForFunctionActiveV2.js:52:46) at async defaultInvokeFunction (/var/task/outbound.js:1:875)"#;
const THROTTLED: &str = "TooManyRequestsException: Rate Exceeded.";

#[derive(Clone)]
pub struct Invocation {
    /// The function behind the `ServiceToken`.
    function: String,
    /// The user's function, if that one is the framework's.
    handler: Option<String>,
    may_poll: bool,
    handler_pending: bool,
    takes: Seconds,
    failure: Option<String>,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    Queued,
    /// The framework invokes the handler then, for the first time or the last.
    Invoking {
        at: Moment,
        last: bool,
    },
    Polling(Moment),
    Running(Moment),
}

impl Invocation {
    pub fn wake(&self) -> Option<Moment> {
        match self.stage {
            Stage::Queued => None,
            Stage::Invoking { at, .. } | Stage::Polling(at) | Stage::Running(at) => Some(at),
        }
    }

    fn held(&self) -> impl Iterator<Item = &String> {
        let function = Some(&self.function).filter(|_| !matches!(self.stage, Stage::Queued));
        function
            .into_iter()
            .chain(self.handler.as_ref().filter(|_| matches!(self.stage, Stage::Running(_))))
    }
}

impl CloudFormation {
    fn resources_of<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = &'a Resource> {
        let all = self.stacks.iter().flat_map(|stack| stack.resources.values());
        all.map(AsRef::as_ref).filter(|resource| kinds.contains(&resource.kind.as_str()))
    }

    fn functions(&self) -> impl Iterator<Item = &Resource> {
        self.resources_of(&["AWS::Lambda::Function"])
    }

    fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        let jobs =
            self.stacks.iter().filter_map(|stack| stack.run.as_ref()).flat_map(|run| &run.jobs);
        jobs.filter_map(|job| {
            if let Work::Custom(invocation) = &job.work { Some(invocation) } else { None }
        })
    }

    pub(super) fn invocation(
        &self,
        resource: &Resource,
        takes: Option<Seconds>,
        failure: Option<String>,
        handler_pending: bool,
    ) -> Invocation {
        let function = text(&resource.properties["ServiceToken"]).unwrap_or_default();
        let framework = self.functions().find(|it| {
            it.arn() == Some(&function) && it.properties["Handler"] == "framework.onEvent"
        });
        let handler = framework.and_then(|it| {
            text(&it.properties["Environment"]["Variables"]["USER_ON_EVENT_FUNCTION_ARN"])
        });
        let timing = &self.behaviour.timing;
        Invocation {
            may_poll: framework.is_some_and(|it| self.may_get_function(&it.properties["Role"])),
            takes: takes.unwrap_or(if handler.is_some() {
                timing.provider
            } else {
                timing.custom_resource
            }),
            function,
            handler,
            handler_pending,
            failure,
            stage: Stage::Queued,
        }
    }

    /// A role from outside any stack is taken to be allowed.
    fn may_get_function(&self, arn: &Value) -> bool {
        let Some(role) =
            self.resources_of(&["AWS::IAM::Role"]).find(|role| role.arn() == arn.as_str())
        else {
            return true;
        };
        let managed = policy::each(&role.properties["ManagedPolicyArns"]);
        let broad = [
            "/AdministratorAccess",
            "/ReadOnlyAccess",
            "/AWSLambda_FullAccess",
            "/AWSLambda_ReadOnlyAccess",
        ];
        let attached =
            self.resources_of(&["AWS::IAM::Policy", "AWS::IAM::ManagedPolicy"]).filter(|it| {
                policy::each(&it.properties["Roles"]).iter().any(|name| *name == role.id)
                    || managed.iter().any(|arn| *arn == it.id)
            });
        let mut holders = policy::each(&role.properties["Policies"])
            .iter()
            .chain(attached.map(|it| &it.properties));
        managed
            .iter()
            .filter_map(Value::as_str)
            .any(|arn| broad.iter().any(|name| arn.ends_with(name)))
            || holders
                .any(|holder| policy::allows(&holder["PolicyDocument"], "lambda:GetFunction", None))
    }

    /// A function with reserved concurrency has that to itself, and the others share the rest.
    fn has_room(&self, function: &str, quota: usize) -> bool {
        let reservations: Vec<(&str, usize)> = (self.functions())
            .filter_map(|it| {
                Some((
                    it.arn()?,
                    text(&it.properties["ReservedConcurrentExecutions"])?.parse().ok()?,
                ))
            })
            .collect();
        let reserved = |function: &str| {
            reservations.iter().find(|(arn, _)| *arn == function).map(|(_, count)| *count)
        };
        let held = self.invocations().flat_map(Invocation::held);
        match reserved(function) {
            Some(limit) => held.filter(|other| *other == function).count() < limit,
            None => {
                let shared =
                    quota.saturating_sub(reservations.iter().map(|(_, count)| count).sum());
                held.filter(|other| reserved(other).is_none()).count() < shared
            }
        }
    }

    pub(super) fn executions_wanted(&self) -> usize {
        self.invocations().map(|invocation| 1 + usize::from(invocation.handler.is_some())).sum()
    }

    pub(super) fn invoke(
        &mut self,
        invocation: &Invocation,
        quota: usize,
        now: Moment,
    ) -> Progress {
        let fail = |message: &str| Progress::Ended(Some(format!("{FAILED} {message}")));
        let stage = match (invocation.stage, &invocation.handler) {
            (Stage::Queued, _) if !self.has_room(&invocation.function, quota) => {
                return Progress::Unchanged;
            }
            (Stage::Queued, Some(_)) => Stage::Invoking { at: now + COLD_START, last: false },
            (Stage::Invoking { .. }, _) if invocation.handler_pending => {
                Stage::Polling(now + WAITER)
            }
            (Stage::Invoking { last, .. }, Some(handler)) if !self.has_room(handler, quota) => {
                self.throttles.push(Throttle { function: handler.clone(), at: now, count: 1 });
                match last {
                    true => return fail(THROTTLED),
                    false if invocation.may_poll => Stage::Invoking { at: now + RETRY, last: true },
                    false => Stage::Polling(now + WAITER),
                }
            }
            (Stage::Queued | Stage::Invoking { .. }, _) => Stage::Running(now + invocation.takes),
            // Only releases that have the permission also say what the waiter saw.
            (Stage::Polling(_), _) if invocation.may_poll => {
                return fail(
                    &TIMED_OUT
                        .replace(r#""reason""#, r#""observedResponses":{"200: OK":9},"reason""#),
                );
            }
            (Stage::Polling(_), _) => return fail(TIMED_OUT),
            (Stage::Running(_), _) => {
                return invocation.failure.as_deref().map_or(Progress::Ended(None), fail);
            }
        };
        Progress::Next(Work::Custom(Invocation { stage, ..invocation.clone() }))
    }
}
