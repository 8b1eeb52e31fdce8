//! Reads documents. The result goes to stdout, and stderr holds notes or one sentence on a failure.

mod mail;
mod mend;
mod notebook;
mod ocr;
mod package;
mod pdf;
mod problem;
mod programs;
mod prose;
mod workbook;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use problem::{Problem, Result};
use prose::Prose;
use workbook::Limits;

/// How deep mail that is attached to mail is read.
const MAX_NESTING: usize = 3;
/// All of a conversion is one job, with one time limit.
const MAX_CONVERTED_SCANS: usize = 30;

#[derive(serde::Serialize)]
struct Page {
    text: String,
    /// It may hold words that only OCR can read.
    scanned: bool,
}

#[derive(clap::Args)]
pub struct Read {
    file: PathBuf,
    /// Its usual extension, such as docx
    #[arg(long)]
    kind: String,
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// A JSON list of its pages, which stops a little past the limit. Only a PDF has several
    Text { max_bytes: usize },
    /// A JSON list of the words that tesseract finds on these pages of a PDF, or in a picture
    Ocr { pages: Vec<usize> },
    /// A JSON list of a workbook's visible sheets
    Sheets { rows: usize, columns: usize },
    /// A workbook's first visible sheet
    Csv,
    /// One sheet of an xlsx file as CSV, with its numbers unrounded; "" is the first visible one
    Values { sheet: String },
    /// A page for pandoc, whose images are written to the working folder
    Html,
}

impl Read {
    pub fn main(self) -> ExitCode {
        match self.run().and_then(|result| Ok(io::stdout().write_all(&result)?)) {
            Ok(()) => ExitCode::SUCCESS,
            Err(problem) => {
                eprintln!("{problem}");
                ExitCode::from(problem.status())
            }
        }
    }

    fn run(&self) -> Result<Vec<u8>> {
        let (file, kind) = (self.file.as_path(), self.kind.as_str());
        Ok(match &self.job {
            Job::Text { max_bytes } => {
                let mut pages = pages(file, kind, *max_bytes, 0)?;
                let mut left = max_bytes + char::MAX.len_utf8();
                for Page { text, .. } in &mut pages {
                    text.truncate(text.floor_char_boundary(left));
                    left -= text.len();
                }
                serde_json::to_vec(&pages)?
            }
            Job::Ocr { pages } if kind == "pdf" => {
                let texts = pages.iter().map(|number| ocr::page(file, *number));
                serde_json::to_vec(&texts.collect::<Result<Vec<_>>>()?)?
            }
            Job::Ocr { .. } => serde_json::to_vec(&[ocr::picture(file, kind)?])?,
            &Job::Sheets { rows, columns } => {
                let limits = Limits { rows, columns, ..Limits::NONE };
                serde_json::to_vec(&workbook::preview(&fs::read(file)?, limits)?)?
            }
            Job::Csv => workbook::first_sheet(&fs::read(file)?)?.into(),
            Job::Values { sheet } => workbook::values(&fs::read(file)?, sheet)?.into(),
            Job::Html if kind == "pdf" => pdf_as_html(file)?.into(),
            Job::Html => Prose::read(file, kind)?.export()?.into(),
        })
    }
}

fn pages(file: &Path, kind: &str, max_bytes: usize, nesting: usize) -> Result<Vec<Page>> {
    let text = match kind {
        "pdf" => return pdf::pages(file, max_bytes),
        "xlsx" | "xlsb" | "xls" | "ods" => workbook::text(&fs::read(file)?, max_bytes)?,
        "ipynb" => notebook::text(&fs::read(file)?),
        _ => {
            let prose = Prose::read(file, kind)?;
            let mut text = prose.markdown()?;
            for attachment in &prose.attachments {
                let read = attached(attachment, max_bytes.saturating_sub(text.len()), nesting);
                let contents = read.unwrap_or_else(|problem| format!("[Not read. {problem}]"));
                text += &format!("\n\n## Attachment: {}\n\n{contents}", attachment.name);
            }
            text
        }
    };
    Ok(vec![Page { text, scanned: false }])
}

fn attached(attachment: &mail::Attachment, max_bytes: usize, nesting: usize) -> Result<String> {
    let kind = attachment.kind.as_str();
    if kind == "txt" {
        return Ok(String::from_utf8_lossy(&attachment.bytes).into_owned());
    }
    if nesting == MAX_NESTING || max_bytes == 0 {
        return Err(Problem::BadFile("The mail is too long, or nested too deep.".into()));
    }
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, &attachment.bytes)?;
    let pages = pages(file.path(), kind, max_bytes, nesting + 1)?.into_iter();
    let note =
        |page: &Page| if page.scanned { "[A scanned page, which was not read.]\n" } else { "" };
    Ok(pages.map(|page| format!("{}{}\n", note(&page), page.text)).collect())
}

fn pdf_as_html(file: &Path) -> Result<String> {
    let mut pages = pdf::pages(file, usize::MAX)?;
    let scans: Vec<_> = (1..).zip(&mut pages).filter(|(_, page)| page.scanned).collect();
    if scans.len() > MAX_CONVERTED_SCANS {
        return Err(Problem::BadFile(format!(
            "It has more than {MAX_CONVERTED_SCANS} scanned pages. Read it with workspace_read, or \
             split it."
        )));
    }
    for (number, page) in scans {
        match ocr::page(file, number) {
            Ok(words) => page.text += &format!("\n\n{words}"),
            Err(problem) => eprintln!("Page {number} is a scan, and was left out. {problem}"),
        }
    }
    if pages.iter().all(|page| page.text.trim().is_empty()) {
        return Err(Problem::BadFile("It is a scan, in which no text was found.".into()));
    }
    eprintln!("Only the text of a PDF is kept, not its layout or images.");
    Ok(pages.iter().map(|page| prose::plain_html(&page.text)).collect())
}
