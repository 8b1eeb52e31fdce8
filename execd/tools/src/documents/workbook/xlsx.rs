//! xlsx files, which calamine streams, so that the start of a large one is read at once.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::{CellFormat, Limits, Sheet, UNCALCULATED};
use crate::documents::mend;
use crate::documents::package::Package;
use crate::documents::problem::Result;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// With `exact`, only the sheet of that name has rows, and its numbers are not rounded for display.
pub fn sheets(mut package: Package, mut limits: Limits, exact: Option<&str>) -> Result<Vec<Sheet>> {
    let mut extras = mend::workbook(&mut package);
    let bytes = package.finish()?;
    let mut book = Workbook::new(Cursor::new(&bytes))?;
    let mut sheets = Vec::new();
    for listed in book.sheets_metadata().to_vec() {
        let mut sheet = Sheet {
            notes: extras.notes.remove(&listed.name).unwrap_or_default(),
            hidden: listed.visible != SheetVisible::Visible,
            name: listed.name,
            ..Sheet::default()
        };
        let is_first = !sheet.hidden && sheets.iter().all(|earlier: &Sheet| earlier.hidden);
        let is_wanted =
            exact.is_none_or(|name| name == sheet.name || (name.is_empty() && is_first));
        if is_wanted && listed.typ == SheetType::WorkSheet {
            let unsure = read_values(
                &mut book,
                &mut sheet,
                &mut limits,
                extras.awaits_calculation,
                exact.is_some(),
            )?;
            read_formulas(&mut book, &mut sheet, &mut limits, &unsure)?;
        }
        sheets.push(sheet);
    }
    Ok(sheets)
}

/// Returns the places of the cells that may be formulas without a result.
fn read_values(
    book: &mut Workbook,
    sheet: &mut Sheet,
    limits: &mut Limits,
    awaits_calculation: bool,
    is_exact: bool,
) -> Result<Vec<(u32, u32)>> {
    let (counts_from_1904, mut unsure) = (book.has_1904_epoch(), Vec::new());
    let mut cells = book.worksheet_cells_reader(&sheet.name)?;
    let formats = cells.styles().iter().map(|it| CellFormat::new(code_of(it), counts_from_1904));
    let formats: Vec<_> = formats.map(|it| if is_exact { it.exact() } else { it }).collect();
    let struck: Vec<_> = (cells.styles().iter())
        .map(|style| style.font.as_ref().is_some_and(|font| font.has_strikethrough()))
        .collect();
    let general = CellFormat::new("General", counts_from_1904);
    while let Some((cell, style)) = cells.next_cell_with_style_id()? {
        let (place, value) = (cell.get_position(), cell.get_value());
        if *value == DataRef::Empty || (awaits_calculation && *value == DataRef::Float(0.0)) {
            unsure.push(place);
        }
        let mut text = shown(value, formats.get(style).unwrap_or(&general));
        // Runs with looks of their own outrank the cell's.
        let is_plain = !text.is_empty() && !text.contains("~~");
        if !is_exact && struck.get(style) == Some(&true) && is_plain {
            text = format!("~~{text}~~");
        }
        if !sheet.set((place.0 as usize, place.1 as usize), text, limits) {
            break;
        }
    }
    unsure.sort_unstable();
    Ok(unsure)
}

fn read_formulas(
    book: &mut Workbook,
    sheet: &mut Sheet,
    limits: &mut Limits,
    places: &[(u32, u32)],
) -> Result<()> {
    let Some(last) = places.last() else { return Ok(()) };
    let (mut cells, mut found) = (book.worksheet_cells_reader(&sheet.name)?, false);
    while let Some(cell) = cells.next_formula()?.filter(|cell| cell.get_position() <= *last) {
        let (place, formula) = (cell.get_position(), cell.get_value());
        if !formula.is_empty() && places.binary_search(&place).is_ok() {
            found = true;
            sheet.set((place.0 as usize, place.1 as usize), format!("={formula}"), limits);
        }
    }
    sheet.notes.extend(found.then(|| UNCALCULATED.into()));
    Ok(())
}

fn code_of(style: &Style) -> &str {
    let Some(format) = &style.number_format else { return "General" };
    // These have a code only in East Asian editions of Excel, and calamine gives 47 wrongly.
    match (format.format_code.as_str(), format.format_id) {
        ("General", Some(27..=31 | 36 | 50..=54 | 57 | 58)) => "yyyy-mm-dd",
        ("General", Some(32..=35 | 55 | 56)) => "hh:mm:ss",
        ("mmss.0", _) => "mm:ss.0",
        (code, _) => code,
    }
}

fn shown(value: &DataRef, format: &CellFormat) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => format.show(*number as f64),
        DataRef::Float(number) => format.show(*number),
        DataRef::DateTime(moment) => format.show(moment.as_f64()),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
    }
}
