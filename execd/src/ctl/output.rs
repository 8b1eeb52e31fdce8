//! Printing. Commands and file names are a model's text, so none reaches a terminal as it is.

use std::io::{self, Write};

use bulkhead_proto::wire::Limits;
use serde_json::{Value, json};

/// Whether a terminal would act on it, or use it to reorder or hide text.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    escape(text, "", |c| c.escape_default().collect())
}

/// Like `printable`, but keeps the layout of a text file.
pub fn printable_lines(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), "\n\t", |c| c.escape_default().collect())
}

fn escape(text: &str, kept: &str, spell: fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) && !kept.contains(c) { escaped += &spell(c) } else { escaped.push(c) }
    }
    escaped
}

pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text))
}

/// One line.
pub fn json(value: &Value) -> io::Result<()> {
    let text = escape(&value.to_string(), "", |c| format!("\\u{:04x}", u32::from(c)));
    writeln!(io::stdout(), "{text}")
}

/// A heading that starts with ">" aligns its column to the right. Only the last column may hold
/// text that is not ASCII, since nothing has to line up after it.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let top = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<_> = std::iter::once(top).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(|it| if it + 1 < N { width(it) } else { 0 });
    for row in &rows {
        let pad =
            |((cell, width), heading): ((&String, usize), &str)| match heading.starts_with('>') {
                true => format!("{cell:>width$}"),
                false => format!("{cell:<width$}"),
            };
        line(&row.iter().zip(widths).zip(headings).map(pad).collect::<Vec<_>>().join("  "))?;
    }
    Ok(())
}

pub fn size(bytes: u64) -> String {
    match bytes.checked_ilog2().unwrap_or(0) / 10 {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64)
        }
    }
}

pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..120_000 => format!("{:.1} s", ms as f64 / 1000.0),
        _ => format!("{} min", ms / 60_000),
    }
}

/// In the machine's time zone.
pub fn time(ms: i64) -> String {
    match jiff::Timestamp::from_millisecond(ms) {
        Ok(time) if ms != 0 => {
            time.to_zoned(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
        }
        _ => "-".into(),
    }
}

pub fn limits_json(limits: Option<Limits>) -> Value {
    let Limits { seconds, memory_mib, processes, cpu_percent } = limits.unwrap_or_default();
    json!({ "seconds": seconds, "memory_mib": memory_mib, "processes": processes, "cpu_percent": cpu_percent })
}
