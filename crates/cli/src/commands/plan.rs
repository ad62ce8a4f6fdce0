use std::fmt::Write;

use anyhow::Result;
use bloomline::{Growth, Layout, sizing};
use indicatif::{DecimalBytes, HumanCount};
use serde_json::json;

use crate::{output, values};

/// Show how large a filter would be in each layout, without making one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bloomline plan -n 1B -p 0.1%")]
pub(crate) struct Plan {
    /// The distinct keys, such as 250k, 10M or 1e9
    #[arg(short = 'n', long, value_parser = values::count, allow_negative_numbers = true)]
    capacity: u64,

    /// The highest share of strangers to take for members, such as 0.01, 1% or 1e-6
    #[arg(short = 'p', long, default_value = "1%", value_parser = values::rate, allow_negative_numbers = true)]
    rate: f64,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Plan {
    pub(super) fn run(self) -> Result<()> {
        let bits_per_key = |bytes: u64| bytes as f64 * 8.0 / self.capacity as f64;
        let mut layouts = Vec::new();
        let mut table =
            format!("{} keys at {}\n\n", HumanCount(self.capacity), values::show_rate(self.rate));
        writeln!(
            table,
            "{:10}{:>11}{:>12}{:>14}{:>12}",
            "layout", "size", "bits a key", "with --fixed", "bits a key"
        )?;
        for &layout in Layout::ALL {
            let size = |growth| sizing::bytes(layout, growth, self.capacity, self.rate);
            let (bytes, fixed) = (size(Growth::Grows)?, size(Growth::Fixed)?);
            layouts.push(json!({
                "layout": layout.name(),
                "bytes": bytes,
                "bits_per_key": bits_per_key(bytes),
                "fixed_bytes": fixed,
                "fixed_bits_per_key": bits_per_key(fixed),
            }));
            let [size, fixed_size] = [bytes, fixed].map(|bytes| DecimalBytes(bytes).to_string());
            writeln!(
                table,
                "{layout:10}{size:>11}{:>12.2}{fixed_size:>14}{:>12.2}",
                bits_per_key(bytes),
                bits_per_key(fixed)
            )?;
        }
        if self.json {
            return output::write_json(
                &json!({ "capacity": self.capacity, "rate": self.rate, "layouts": layouts }),
            );
        }
        output::write(table.as_bytes())
    }
}
