//! The `bloomline` command. It parses, calls the library and prints.

mod backend;
mod commands;
mod filter_file;
mod input;
mod output;
mod values;

use std::process::ExitCode;

use clap::Parser;

/// The system's allocator gives each batch's memory back to the kernel, and faults it in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match commands::Cli::parse().run() {
        Ok(code) => code,
        // Whoever reads the output has all that they want, as with `| head`.
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
