//! Tables, with every value under its own heading.

use dom_query::NodeRef;

use crate::flow::{State, Writer};

pub const MAX_COVERED: usize = 200_000;
const MAX_NESTED_BYTES: usize = 1000;
const MAX_REPEATED_BYTES: usize = 60;

/// A cell that reaches down into later rows.
#[derive(Clone, Default)]
struct Above {
    rows: usize,
    text: String,
}

impl Writer {
    pub fn table(&mut self, table: &NodeRef) -> Vec<String> {
        let groups = table.children_it(false).map(|group| named(&group, &["tr"]));
        let groups: Vec<_> = groups.collect();
        let cells: Vec<_> = groups.iter().flatten().map(|row| named(row, &["td", "th"])).collect();
        if is_layout(table, &cells) {
            return self.blocks(table);
        }
        let mut blocks: Vec<_> =
            named(table, &["caption"]).iter().flat_map(|it| self.blocks(it)).collect();
        let is_nested = std::mem::replace(&mut self.in_cell, true);
        let mut grid = Vec::new();
        for (group, rows) in table.children_it(false).zip(&groups) {
            let (mut above, of_group) = (Vec::new(), State::of(&group, "tbody"));
            let state = |row| of_group.or_else(|| State::of(row, "tr"));
            grid.extend(rows.iter().map(|row| self.row(row, state(row), &mut above)));
        }
        self.in_cell = is_nested;
        grid.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        blocks.push(if is_nested { flattened(&grid) } else { piped(grid) });
        blocks
    }

    fn row(&mut self, row: &NodeRef, state: Option<State>, above: &mut Vec<Above>) -> Vec<String> {
        let (mut texts, mut cells) = (Vec::new(), named(row, &["td", "th"]).into_iter());
        while self.covered <= MAX_COVERED {
            if let Some(merged) = above.get_mut(texts.len()).filter(|it| it.rows > 0) {
                (merged.rows, self.covered) = (merged.rows - 1, self.covered + 1);
                texts.push(merged.text.clone());
            } else if let Some(cell) = cells.next() {
                let mut blocks = self.whole(&cell);
                if let Some(state) = state {
                    state.mark(&mut blocks);
                }
                self.place(&cell, one_line(&blocks), &mut texts, above);
            } else if texts.len() < above.len() {
                self.covered += 1;
                texts.push(String::new());
            } else {
                break;
            }
        }
        while above.pop_if(|merged| merged.rows == 0).is_some() {}
        texts
    }

    fn place(
        &mut self,
        cell: &NodeRef,
        text: String,
        row: &mut Vec<String>,
        above: &mut Vec<Above>,
    ) {
        let span = |name| cell.attr(name).and_then(|it| it.trim().parse::<usize>().ok());
        let columns = span("colspan").unwrap_or(1).clamp(1, 1000);
        // A span of 0 rows reaches to the end of the group.
        let rows = span("rowspan").unwrap_or(1).wrapping_sub(1);
        let (start, beside) = (row.len(), repeated(&text, "left"));
        if rows > 0 {
            above.resize(above.len().max(start + columns), Above::default());
            above[start..start + columns].fill(Above { rows, text: repeated(&text, "above") });
        }
        row.push(text);
        row.resize(start + columns, beside);
        self.covered += columns - 1;
    }
}

/// A label holds for each place that it covers. A number that was repeated would be added twice.
fn repeated(text: &str, side: &str) -> String {
    // Q1 and Week 12 are labels, and USD 500 is a number.
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_number = |word: &str| word.starts_with(char::is_numeric);
    let is_label = words.next().is_none_or(|first| {
        !(is_number(first) || first.chars().count() <= 3 && words.next().is_some_and(is_number))
    });
    if is_label && text.len() <= MAX_REPEATED_BYTES {
        text.to_owned()
    } else {
        format!("(merged with {side})")
    }
}

/// Old pages and most mail use tables to place things, with the real tables inside those.
fn is_layout(table: &NodeRef, rows: &[Vec<NodeRef>]) -> bool {
    match &*table.attr_or("role", "") {
        "presentation" | "none" => true,
        "table" | "grid" => false,
        _ if rows.iter().flatten().any(|cell| cell.has_name("th")) => false,
        _ => {
            rows.iter().all(|cells| cells.len() < 2)
                || (table.descendants_it().any(|it| it.has_name("table") || it.has_name("pre"))
                    && table.text().len() > MAX_NESTED_BYTES)
        }
    }
}

fn named<'a>(parent: &NodeRef<'a>, names: &[&str]) -> Vec<NodeRef<'a>> {
    parent.children_it(false).filter(|child| names.iter().any(|it| child.has_name(it))).collect()
}

fn one_line(blocks: &[String]) -> String {
    let lines = blocks.iter().flat_map(|block| block.lines()).map(str::trim);
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("<br>")
}

fn flattened(grid: &[Vec<String>]) -> String {
    grid.iter().map(|row| row.join(" / ")).collect::<Vec<_>>().join("\n")
}

/// Only the first row is filled up to the table's width, which Markdown takes from it.
fn piped(mut grid: Vec<Vec<String>>) -> String {
    let Some(width) = grid.iter().map(Vec::len).max() else { return String::new() };
    grid[0].resize(width, String::new());
    grid.insert(1, vec!["-".into(); width]);
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().map(|cell| cell.replace('|', "\\|")).collect();
        format!("| {} |", cells.join(" | "))
    };
    grid.iter().map(line).collect::<Vec<_>>().join("\n")
}
