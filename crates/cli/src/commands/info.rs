use std::path::PathBuf;

use anyhow::Result;

use crate::backend::Kind;
use crate::output;

/// Show a filter's settings, and how full it is
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bloomline info spam.bloom --json")]
pub(crate) struct Info {
    /// The filter's file, or with --redis its name
    filter: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    kind: Kind,
}

impl Info {
    pub(super) fn run(self) -> Result<()> {
        let fields = self.kind.keyless().backend(&self.filter)?.describe()?.into_iter();
        if self.json {
            return output::write_json(&fields.map(|field| (field.name, field.value)).collect());
        }
        let lines =
            fields.map(|field| format!("{:16}{}\n", field.name.replace('_', " "), field.shown));
        output::write(lines.collect::<String>().as_bytes())
    }
}
