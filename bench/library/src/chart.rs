//! The README's chart: lookups of strings, with each filter's fastest call.

use std::fmt::Write;

use crate::Times;
use crate::contenders::NAMES;

const ROW: usize = 20;
const LABELS: usize = 110;
const LONGEST_BAR: f64 = 420.0;

/// An SVG with a group of bars for each capacity. Each group has its own scale.
pub(crate) fn draw(groups: &[(u64, Times)]) -> Result<String, std::fmt::Error> {
    let height = ROW * (groups.len() * (NAMES.len() + 2) + 1);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='620' height='{height}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    for (group, (capacity, times)) in groups.iter().enumerate() {
        let top = ROW * (group * (NAMES.len() + 2) + 1);
        let keys = if *capacity < 1_000_000 {
            format!("{}k", capacity / 1000)
        } else {
            format!("{}M", capacity / 1_000_000)
        };
        writeln!(
            svg,
            "<text x='10' y='{top}' font-weight='bold'>{keys} keys at 1%: ns to look up an address</text>"
        )?;
        let slowest = times.iter().copied().fold(0.0, f64::max);
        for (at, (name, time)) in NAMES.iter().zip(times).enumerate() {
            let (y, width) = (top + ROW * (at + 1), time / slowest * LONGEST_BAR);
            let (bar_y, end) = (y - 12, LABELS as f64 + width + 6.0);
            let colour = if at == 0 { "#d1495b" } else { "#9aa5b1" };
            writeln!(
                svg,
                "<text x='10' y='{y}'>{name}</text><text x='{end:.0}' y='{y}'>{time:.1}</text>"
            )?;
            writeln!(
                svg,
                "<rect x='{LABELS}' y='{bar_y}' width='{width:.0}' height='15' fill='{colour}'/>"
            )?;
        }
    }
    Ok(svg + "</svg>\n")
}
