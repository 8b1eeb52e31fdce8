//! xls, xlsb and ods files. anydoc knows how their cells are displayed, and calamine where they lie.

use std::collections::HashMap;
use std::io::Cursor;

use anydoc::Format;
use anydoc::model::{Block, CellSlot, Table, inlines_to_plain_text};
use bulkhead_markup::Script;
use calamine::{Reader, SheetVisible};

use super::{Limits, Sheet};
use crate::documents::mend::{self, INSERT, LETTERS, LEVEL, LOWERED, RAISED, SYMBOLS};
use crate::documents::problem::{Problem, Result};

const HIDDEN_CELLS: &str =
    "Hidden cells are left out, so the others may have moved. convert_file to xlsx keeps them.";

pub fn sheets(bytes: &[u8], mut limits: Limits) -> Result<Vec<Sheet>> {
    let format = Format::from_bytes(bytes).filter(|it| *it == Format::Ods).unwrap_or(Format::Excel);
    let (mended, extras) = mend::document(bytes, format)?;
    let document = anydoc::to_document(&mended, format).map_err(Problem::of_document)?;
    // It names the sheets only if there are several.
    let (mut tables, mut name) = (HashMap::new(), None);
    for block in document.blocks {
        match block {
            Block::Heading { content, .. } => name = Some(inlines_to_plain_text(&content)),
            Block::Table(table) => drop(tables.insert(name.take(), table)),
            _ => {}
        }
    }
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let mut sheets = Vec::new();
    for listed in book.sheets_metadata().to_vec() {
        let hidden = listed.visible != SheetVisible::Visible;
        let table = tables.remove(&Some(listed.name.clone()));
        let table =
            table.or_else(|| if hidden { None } else { tables.remove(&None) }).unwrap_or_default();
        let range = book.worksheet_range(&listed.name).unwrap_or_default();
        let mut sheet = Sheet { name: listed.name, hidden, ..Sheet::default() };
        let start = range.start().filter(|_| format != Format::Ods).unwrap_or_default();
        fill(&mut sheet, &table, (start.0 as usize, start.1 as usize), &mut limits);
        let width = table.grid.iter().map(Vec::len).max().unwrap_or(0);
        let is_outside = |(row, column, value): (usize, usize, &calamine::Data)| {
            (row >= table.grid.len() || column >= width) && !value.to_string().trim().is_empty()
        };
        sheet.notes.extend(range.used_cells().any(is_outside).then(|| HIDDEN_CELLS.into()));
        sheets.push(sheet);
    }
    if let Some(last) = sheets.last_mut() {
        last.notes.extend(extras.asides);
        last.notes.extend(extras.inserts.iter().map(|_| "The workbook has a chart.".into()));
    }
    Ok(sheets)
}

fn fill(sheet: &mut Sheet, table: &Table, (top, left): (usize, usize), limits: &mut Limits) {
    for (row, slots) in (top..).zip(&table.grid) {
        for (column, slot) in (left..).zip(slots) {
            if let CellSlot::Origin(cell) = slot {
                let lines: Vec<_> = cell.blocks.iter().filter_map(line).collect();
                sheet.set((row, column), lines.join("\n"), limits);
            }
        }
    }
}

fn line(block: &Block) -> Option<String> {
    let Block::Paragraph(content) = block else { return None };
    let text = Some(inlines_to_plain_text(content).replace([SYMBOLS, LETTERS], ""))
        .filter(|text| !text.contains(INSERT))?;
    let written = |piece: &str| match (piece.split_once(RAISED), piece.split_once(LOWERED)) {
        (Some((level, raised)), _) => format!("{level}{}", Script::Raised.write(raised)),
        (_, Some((level, lowered))) => format!("{level}{}", Script::Lowered.write(lowered)),
        _ => piece.to_owned(),
    };
    Some(text.split(LEVEL).map(written).collect())
}
