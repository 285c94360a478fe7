//! The evidence about a provider that the rules weigh.

/// What is `None` could not be read.
#[derive(Clone, Default)]
pub(in crate::cloudformation::operation) struct Facts {
    /// The most custom resources that were in progress together.
    pub at_once: usize,
    pub blueprint: Option<Blueprint>,
    pub quota: Option<u32>,
    pub handler: Option<String>,
    /// Set only if the handler was seen in another state than Active.
    pub handler_state: Option<String>,
    /// Of the handler, while the resource ran.
    pub throttles: Option<u64>,
    /// From the logs of both functions.
    pub errors: Vec<String>,
}

/// What the templates of this very operation show.
#[derive(Clone, Default)]
pub(in crate::cloudformation::operation) struct Blueprint {
    pub peak: Option<u32>,
    /// The handler's reserved concurrency.
    pub reserved: Option<u32>,
    /// The framework's role, if it lacks lambda:GetFunction.
    pub blind_role: Option<String>,
    pub network: Option<Network>,
}

/// Where the framework's function runs.
#[derive(Clone)]
pub(in crate::cloudformation::operation) enum Network {
    Open,
    Vpc,
    /// In these subnets, which have no way to Lambda.
    CutOff(Vec<String>),
}
