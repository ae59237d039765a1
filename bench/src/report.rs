//! The clock, statistics and tables.

use comfy_table::{CellAlignment, Table, presets};
use rustix::time::{ClockId, clock_gettime};

/// The CPU time of this process so far.
pub fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted: Vec<_> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<_> = values.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// The geometric mean of independent ratios, with its 95% confidence interval if there are several.
pub fn ratio_with_interval(ratios: &[f64]) -> String {
    let (mean, count) = (geometric_mean(ratios.iter().copied()), ratios.len() as f64);
    if ratios.len() < 2 {
        return format!("{mean:.2}");
    }
    let variance = ratios.iter().map(|ratio| (ratio / mean).ln().powi(2)).sum::<f64>() / (count - 1.0);
    let factor = (distrs::StudentsT::ppf(0.975, count - 1.0) * (variance / count).sqrt()).exp();
    format!("{mean:.2} [{:.2}, {:.2}]", mean / factor, mean * factor)
}

/// Prints a Markdown table whose first column is a name and whose others are figures.
pub fn print_table(title: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    println!("\n{title}\n\n{table}");
}
