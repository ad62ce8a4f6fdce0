//! The `bloomline` command. It parses, calls the library and prints.

mod backend;
mod commands;
mod filter_file;
mod input;
mod output;
mod values;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    // glibc keeps twice as much as the largest block freed so far: see mallopt(3). Without this it
    // gives each batch's memory back to the kernel, and faults it in again.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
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
