use std::path::PathBuf;

use anyhow::Result;
use bloomline::Growth;
use indicatif::{DecimalBytes, HumanCount};
use serde_json::{Value, json};

use crate::filter_file::{named, view};
use crate::output;
use crate::values::show_rate;

/// Show a filter's settings, and how full it is
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bloomline info spam.bloom --json")]
pub(crate) struct Info {
    /// The filter's file
    filter: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// One line of the report: its JSON name and value, and the value for people.
struct Field(&'static str, Value, String);

impl Info {
    pub(super) fn run(self) -> Result<()> {
        let view = view(&self.filter)?;
        let filter = named(&self.filter, view.whole())?;
        let stats = filter.stats();
        let text = |name, text: &str| Field(name, json!(text), text.into());
        let count = |name, count: u64| Field(name, json!(count), HumanCount(count).to_string());
        let rate = |name, rate: f64| Field(name, json!(rate), show_rate(rate));
        let flag =
            |name, flag: bool| Field(name, json!(flag), if flag { "yes" } else { "no" }.into());
        let window = filter
            .window()
            .map_or("none".into(), |window| humantime::format_duration(window).to_string());
        let fields = [
            text("layout", filter.layout().name()),
            text("keys", filter.hasher().rule().name()),
            count("capacity", filter.capacity()),
            count("estimated_keys", stats.estimated_keys),
            rate("rate", stats.rate),
            rate("estimated_rate", stats.estimated_rate),
            rate("fill", stats.fill),
            Field(
                "bytes",
                json!(stats.bytes),
                format!("{} ({})", HumanCount(stats.bytes), DecimalBytes(stats.bytes)),
            ),
            count("layers", stats.layers as u64),
            flag("fixed", filter.growth() == Growth::Fixed),
            Field("seed", json!(filter.hasher().seed()), filter.hasher().seed().to_string()),
            Field("window", json!(filter.window().map(|window| window.as_secs_f64())), window),
            count("removed", stats.removed as u64),
            count("allowed", stats.allowed as u64),
            flag("needs_rebuild", stats.needs_rebuild),
        ];
        if self.json {
            return output::write_json(
                &fields.into_iter().map(|Field(name, value, _)| (name, value)).collect(),
            );
        }
        let lines =
            fields.map(|Field(name, _, shown)| format!("{:16}{shown}\n", name.replace('_', " ")));
        output::write(lines.concat().as_bytes())
    }
}
