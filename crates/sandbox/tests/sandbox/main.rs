//! The sandbox as a client sees it, in virtual time.
#![cfg(test)]

mod client;
mod definitions;
mod ec2;
mod failures;
mod faults;
mod protocol;
mod rollouts;
mod served;
mod stacks;
mod tasks;
mod worlds;
