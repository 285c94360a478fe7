//! `settle sandbox`.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use serde_json::json;
use settle_sandbox::{Sandbox, serve};
use settle_wire::clock::Clock;
use tokio::net::TcpListener;

use crate::aws::{SANDBOX_PORT, world};
use crate::exit::{Exit, Refusal};
use crate::interrupt::interrupt;
use crate::render::{Console, Line, Tone, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// A YAML file that says what exists and what misbehaves
    world: Option<PathBuf>,
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = SANDBOX_PORT)]
    port: u16,
    /// Print the address as JSON, in place of shell commands
    #[arg(long)]
    json: bool,
}

pub async fn run(arguments: Arguments) -> Result<Exit, Refusal> {
    let world = world(arguments.world)?;
    let unusable =
        |error| Refusal::because(format!("cannot listen on port {}: {error}", arguments.port));
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, arguments.port)).await.map_err(unusable)?;
    let url = format!("http://{}", listener.local_addr().map_err(unusable)?);
    let (stopped, mut console) = (interrupt(), Console::new());
    if arguments.json {
        console.json(&json!({"endpoint_url": url, "region": world.region()}).to_string());
    } else {
        console.print(&[Line::aside(
            Tone::Plain,
            "Serving a simulated AWS until Ctrl-C. In another shell:",
        )]);
        console.text(&format!(
            "unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN\n\
             export AWS_ENDPOINT_URL={url} AWS_REGION={region} AWS_DEFAULT_REGION={region}\n\
             export AWS_ACCESS_KEY_ID=sandbox AWS_SECRET_ACCESS_KEY=sandbox AWS_EC2_METADATA_DISABLED=true",
            region = world.region(),
        ));
    }
    // Nobody can learn where it listens.
    if output::is_lost() {
        return Ok(Exit::Failed);
    }
    let speed = world.speed();
    tokio::select! {
        () = serve(Sandbox::with_speed(world, Clock::System, speed), listener) => {}
        () = stopped => {}
    }
    Ok(Exit::Settled)
}
