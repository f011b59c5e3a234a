//! How numbers are shown to people.

use serde_json::Value;

use crate::output::printable;

/// What a value counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Text,
    /// A whole number, with its digits grouped.
    Count,
    /// Three significant digits or more.
    Number,
    /// With all the digits that it takes to read it back.
    Exact,
    Seconds,
    Bytes,
    /// A fraction, as a percentage.
    Share,
}

impl Unit {
    pub fn show(self, value: &Value) -> String {
        match value {
            Value::String(text) => printable(text),
            Value::Array(values) => values.iter().map(|value| self.show(value)).collect::<Vec<_>>().join(" "),
            _ => value.as_f64().map_or("-".to_owned(), |number| self.format(number)),
        }
    }

    pub fn format(self, number: f64) -> String {
        match self {
            Self::Text | Self::Number => significant(number),
            Self::Exact => number.to_string(),
            Self::Count => grouped(number),
            Self::Seconds => scaled(number * 1e9, 1000.0, ["ns", "us", "ms", "s"]),
            Self::Bytes if number < 1024.0 => format!("{number:.0} B"),
            Self::Bytes => scaled(number, 1024.0, ["B", "KiB", "MiB", "GiB"]),
            Self::Share => format!("{:.1}%", 100.0 * number),
        }
    }
}

fn significant(number: f64) -> String {
    match number.abs() {
        0.0 => "0".to_owned(),
        ..1e-3 | 1e15.. => format!("{number:.2e}"),
        size @ ..99.95 => format!("{number:.*}", (2.0 - size.log10().floor()) as usize),
        _ => grouped(number),
    }
}

fn grouped(number: f64) -> String {
    let mut text = format!("{number:.0}");
    for at in (1 + usize::from(number < 0.0)..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

fn scaled(mut number: f64, step: f64, names: [&str; 4]) -> String {
    let mut name = names[0];
    for larger in &names[1..] {
        if number >= step {
            (number, name) = (number / step, larger);
        }
    }
    format!("{} {name}", significant(number))
}
