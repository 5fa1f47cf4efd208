//! `skillgauge-toolbox`: translates between MCP and the library. `src/process/translator.rs` describes both sides.
//!
//! It is a program of its own so that the SDK's code is in no other.

mod client;
mod link;
mod server;

use std::process::ExitCode;

use link::Link;
use skillgauge::internal::process::translator::Side;

fn main() -> ExitCode {
    let side = std::env::args().nth(1).and_then(|word| word.parse::<Side>().ok());
    let (Some(side), Ok(runtime)) = (side, tokio::runtime::Builder::new_current_thread().enable_all().build()) else {
        eprintln!("skillgauge-toolbox is a part of skillgauge and is not run by hand; see `skillgauge --help`");
        return ExitCode::from(2);
    };
    let served = runtime.block_on(async {
        let link = Link::on_standard_error()?;
        match side {
            Side::Client => client::ask_server(link).await,
            Side::Server => server::answer_client(link).await,
        }
    });
    // A thread may still be waiting for standard input.
    runtime.shutdown_background();
    if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
