//! Tables of measurements, and the ratios between their columns.

use crate::options::Options;

/// Which way a measurement is good.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Better {
    Higher,
    Lower,
}

/// One of our columns against the best of some others. Above 1, ours is better.
pub struct Ratio {
    pub ours: &'static str,
    /// The heading for the other side.
    pub versus: &'static str,
    /// Column names, or their parts before the slash.
    pub best_of: &'static [&'static str],
}

/// The measurements of one case on one scene, by contestant.
pub type Cells = Vec<(&'static str, f64)>;

struct Row {
    scene: String,
    case: String,
    cells: Cells,
}

/// A table that grows row by row.
pub struct Table {
    title: String,
    better: Better,
    rows: Vec<Row>,
}

impl Table {
    /// An empty table; the title gives the unit.
    pub fn new(title: &str, better: Better) -> Self {
        Self { title: title.into(), better, rows: Vec::new() }
    }

    /// Adds a row.
    pub fn push(&mut self, scene: &str, case: &str, cells: Cells) {
        self.rows.push(Row { scene: scene.into(), case: case.into(), cells });
    }

    /// Prints the measurements, then the ratios with geometric means: for each case, and over all but `aside`.
    pub fn print(&self, ratios: &[Ratio], aside: &[&str]) {
        let columns = distinct(self.rows.iter().flat_map(|row| &row.cells).map(|cell| cell.0));
        if columns.is_empty() {
            return;
        }
        let headings = columns.iter().map(|name| name.split_once('/').unwrap_or((name, "")));
        let measured = self.rows.iter().map(|row| {
            let cells =
                columns.iter().map(|name| row.cells.iter().find(|cell| cell.0 == *name).map(|cell| cell.1));
            line(&row.scene, &row.case, cells)
        });
        print_aligned(&self.title, headings.collect(), measured.collect());

        let is_known = |ratio: &&Ratio| self.rows.iter().any(|row| self.ratio(row, ratio).is_some());
        let ratios: Vec<&Ratio> = ratios.iter().filter(is_known).collect();
        let summary = |label: &str, case: &str, combine: fn(Vec<f64>) -> Option<f64>, rows: Vec<&Row>| {
            let values = |ratio| rows.iter().filter_map(|row| self.ratio(row, ratio)).collect();
            line(label, case, ratios.iter().map(|ratio| combine(values(ratio))))
        };
        let mut lines: Vec<_> =
            self.rows.iter().map(|row| summary(&row.scene, &row.case, least, vec![row])).collect();
        let cases = distinct(self.rows.iter().map(|row| row.case.as_str()));
        if 1 < cases.len() && cases.len() < self.rows.len() {
            let of_case = |case| self.rows.iter().filter(|row| row.case == case).collect();
            lines.extend(cases.iter().map(|&case| summary("MEAN", case, geometric_mean, of_case(case))));
        }
        let counted: Vec<&Row> = self.rows.iter().filter(|row| !aside.contains(&row.case.as_str())).collect();
        if counted.len() > 1 {
            let scope = if counted.len() == self.rows.len() { "all" } else { "standard" };
            lines.push(summary("MEAN", scope, geometric_mean, counted.clone()));
            lines.push(summary("LEAST", scope, least, counted));
        }
        if !ratios.is_empty() {
            let headings = ratios.iter().map(|ratio| (ratio.ours, ratio.versus)).collect();
            print_aligned("Ratios: above 1, the upper name wins", headings, lines);
        }
    }

    fn ratio(&self, row: &Row, ratio: &Ratio) -> Option<f64> {
        let best = |names: &[&str]| {
            let cells =
                row.cells.iter().filter(|cell| names.iter().any(|name| Options::selects(name, cell.0)));
            let merit = |value: f64| if self.better == Better::Higher { value } else { value.recip() };
            cells.map(|cell| merit(cell.1)).reduce(f64::max)
        };
        Some(best(&[ratio.ours])? / best(ratio.best_of)?)
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|&name| seen.insert(name)).collect()
}

fn geometric_mean(values: Vec<f64>) -> Option<f64> {
    let logarithms: f64 = values.iter().map(|value| value.ln()).sum();
    (!values.is_empty()).then(|| (logarithms / values.len() as f64).exp())
}

fn least(values: Vec<f64>) -> Option<f64> {
    values.into_iter().reduce(f64::min)
}

fn line(scene: &str, case: &str, values: impl Iterator<Item = Option<f64>>) -> Vec<String> {
    let three_digits =
        |value: f64| format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 5.0) as usize);
    [scene.into(), case.into()]
        .into_iter()
        .chain(values.map(|value| value.map_or("-".into(), three_digits)))
        .collect()
}

fn print_aligned(title: &str, headings: Vec<(&str, &str)>, lines: Vec<Vec<String>>) {
    let (upper, lower): (Vec<&str>, Vec<&str>) = [("", ""); 2].into_iter().chain(headings).unzip();
    let body = lines.iter().map(|line| line.iter().map(String::as_str).collect());
    let lines: Vec<Vec<&str>> = [upper, lower].into_iter().chain(body).collect();
    println!("\n{title}");
    for line in &lines {
        let padded = line.iter().enumerate().map(|(column, cell)| {
            let width = lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
            if column < 2 { format!("{cell:width$}") } else { format!("{cell:>width$}") }
        });
        println!("{}", padded.collect::<Vec<_>>().join("  ").trim_end());
    }
}
