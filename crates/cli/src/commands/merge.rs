use std::path::PathBuf;

use anyhow::Result;

use crate::backend::{Kind, KnownRate};

/// Join filters that were built apart
///
/// They must have one layer, no window, and the same settings and allow-list. Build each with the
/// -n of the whole union.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  bloomline build a.bloom a.txt -n 20M
  bloomline build b.bloom b.txt -n 20M
  bloomline merge all.bloom a.bloom b.bloom")]
pub(crate) struct Merge {
    /// The file to make
    out: PathBuf,

    /// The filters to join
    #[arg(value_name = "FILTER", required = true)]
    filters: Vec<PathBuf>,

    /// Keep only the keys that are in all of them
    #[arg(long)]
    intersect: bool,

    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    kind: Kind,

    #[command(flatten)]
    rate: KnownRate,
}

impl Merge {
    pub(super) fn run(self) -> Result<()> {
        let Self { out, filters, intersect, force, kind, rate } = self;
        // A union into one of its own inputs loses nothing.
        let is_out = |path| same_file::is_same_file(path, &out).unwrap_or(false);
        let force = force || (!intersect && out.is_file() && filters.iter().any(is_out));
        kind.with(rate).keyless().backend(&out)?.merge(&filters, intersect, force)
    }
}
