use std::io;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::Cli;
use crate::output;

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bloomline man > /usr/local/share/man/man1/bloomline.1")]
pub(crate) struct ManPage;

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

impl ManPage {
    /// One page, with a section for each command.
    pub(super) fn run(self) -> Result<()> {
        let mut cli = Cli::command().disable_help_subcommand(true);
        cli.build();
        let (mut page, top) = (Vec::new(), Man::new(cli.clone()));
        top.render_title(&mut page)?;
        top.render_name_section(&mut page)?;
        describe(&cli, "DESCRIPTION", &[Man::render_description_section], &mut page)?;
        for command in cli.get_subcommands() {
            let sections = [Man::render_description_section, Man::render_options_section];
            describe(command, &command.get_name().to_uppercase(), &sections, &mut page)?;
        }
        output::write(&page)
    }
}

/// Adds the usage, the sections and the examples under one heading, in place of their own.
fn describe(
    command: &Command,
    title: &str,
    sections: &[Section],
    page: &mut Vec<u8>,
) -> Result<()> {
    let (man, mut body) = (Man::new(command.clone()), Vec::new());
    sections.iter().try_for_each(|render| render(&man, &mut body))?;
    body.extend(b".nf\n");
    man.render_extra_section(&mut body)?;
    let usage = command.clone().render_usage().to_string().replace('-', "\\-");
    page.extend(format!(".SH {title}\n.B {}\n", usage.trim_start_matches("Usage: ")).bytes());
    for line in body.split_inclusive(|&byte| byte == b'\n') {
        page.extend(if line.starts_with(b".SH") { b".PP\n" } else { line });
    }
    page.extend(b".fi\n");
    Ok(())
}
