//! Workbooks as rows of text, each cell as it is displayed.

mod format;
mod older;
mod xlsx;

pub use format::CellFormat;

use super::package::Package;
use super::problem::{Problem, Result};
use super::programs;

/// The conversion looks for this sentence, and has LibreOffice work the formulas out.
const UNCALCULATED: &str = "Some formulas have no saved result. \
    convert_file to another xlsx file works them out.";
const PLAIN_CELLS: &str = "Without LibreOffice, comments and pictures are not read, and raised or \
    struck text reads as any other.";
const XLS_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

/// Rows and columns are counted for each sheet, and bytes for all together.
#[derive(Clone, Copy)]
pub struct Limits {
    pub rows: usize,
    pub columns: usize,
    pub bytes: usize,
}

impl Limits {
    pub const NONE: Self = Self { rows: usize::MAX, columns: usize::MAX, bytes: usize::MAX };
}

/// From cell A1, so that a value's place is its address.
#[derive(Default, serde::Serialize)]
pub struct Sheet {
    name: String,
    hidden: bool,
    rows: Vec<Vec<String>>,
    /// It has more than the limits allow.
    cut: bool,
    notes: Vec<String>,
}

impl Sheet {
    /// Returns whether any later cell could still fit.
    fn set(&mut self, (row, column): (usize, usize), text: String, limits: &mut Limits) -> bool {
        if text.is_empty() {
            return true;
        }
        if row >= limits.rows || column >= limits.columns || limits.bytes == 0 {
            self.cut = true;
            return row < limits.rows && limits.bytes > 0;
        }
        self.rows.resize(self.rows.len().max(row + 1), Vec::new());
        let cells = &mut self.rows[row];
        let separators = (column + 1).saturating_sub(cells.len());
        limits.bytes = limits.bytes.saturating_sub(text.len() + separators);
        cells.resize(cells.len() + separators, String::new());
        cells[column] = text;
        true
    }

    fn csv(&self) -> String {
        let field = |text: &String| match text.contains([',', '"', '\n', '\r']) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.clone(),
        };
        self.rows
            .iter()
            .map(|row| row.iter().map(field).collect::<Vec<_>>().join(",") + "\n")
            .collect()
    }
}

fn load(bytes: &[u8], limits: Limits) -> Result<Vec<Sheet>> {
    match xlsx_package(bytes) {
        Some(package) => xlsx::sheets(package, limits, None),
        None if bytes.starts_with(XLS_MAGIC) => match programs::modernised(bytes, "xls") {
            Err(Problem::Missing { .. }) => older::sheets(bytes, limits).map(|mut sheets| {
                sheets.iter_mut().take(1).for_each(|it| it.notes.push(PLAIN_CELLS.into()));
                sheets
            }),
            converted => xlsx::sheets(
                xlsx_package(&converted?).ok_or_else(Problem::locked_or_damaged)?,
                limits,
                None,
            ),
        },
        None => older::sheets(bytes, limits),
    }
}

fn xlsx_package(bytes: &[u8]) -> Option<Package<'_>> {
    let mut package = Package::open(bytes)?;
    package.main_part("").ends_with(".xml").then_some(package)
}

/// Refuses a sheet of which a total would be wrong.
pub fn values(bytes: &[u8], name: &str) -> Result<String> {
    let package = xlsx_package(bytes).ok_or_else(|| {
        Problem::BadFile(
            "It is not xlsx, or has a password. Use convert_file to make it xlsx.".into(),
        )
    })?;
    let sheets = xlsx::sheets(package, Limits::NONE, Some(name))?;
    let names: Vec<_> = sheets.iter().filter(|it| !it.hidden).map(|it| it.name.as_str()).collect();
    let wanted = if name.is_empty() { names.first().copied() } else { Some(name) };
    let sheet =
        sheets.iter().find(|sheet| Some(sheet.name.as_str()) == wanted).ok_or_else(|| {
            Problem::BadFile(format!("There is no sheet {name:?}. The sheets are {names:?}."))
        })?;
    if sheet.notes.iter().any(|note| note == UNCALCULATED) {
        return Err(Problem::BadFile(UNCALCULATED.into()));
    }
    if name.is_empty() && names.len() > 1 {
        eprintln!(
            "This is the sheet {:?} of {names:?}. The option sheet picks another.",
            sheet.name
        );
    }
    Ok(sheet.csv())
}

pub fn text(bytes: &[u8], max_bytes: usize) -> Result<String> {
    let sheets = load(bytes, Limits { bytes: max_bytes + 1, ..Limits::NONE })?;
    let mut text = String::new();
    if sheets.len() > 1 {
        let names: Vec<_> = sheets.iter().map(|sheet| &sheet.name).collect();
        text += &format!("Sheets: {}\n\n", serde_json::to_string(&names)?);
    }
    for sheet in sheets {
        let hidden = if sheet.hidden { " (hidden)" } else { "" };
        text += &format!("## Sheet: {}{hidden}\n{}\n", sheet.name, sheet.csv());
        text.extend(sheet.notes.iter().map(|note| format!("[{note}]\n\n")));
    }
    Ok(text)
}

pub fn preview(bytes: &[u8], limits: Limits) -> Result<Vec<Sheet>> {
    Ok(load(bytes, limits)?.into_iter().filter(|sheet| !sheet.hidden).collect())
}

/// Notes what the result lacks.
pub fn first_sheet(bytes: &[u8]) -> Result<String> {
    let sheets = load(bytes, Limits::NONE)?;
    let mut visible = sheets.iter().filter(|sheet| !sheet.hidden);
    let first = visible.next().ok_or_else(|| Problem::damaged("it has no visible sheet"))?;
    if visible.next().is_some() {
        eprintln!("A CSV file holds one sheet, so only {:?} was converted.", first.name);
    }
    for note in &first.notes {
        eprintln!("{}{note}", if note == UNCALCULATED { "" } else { "Left out: " });
    }
    Ok(first.csv())
}
