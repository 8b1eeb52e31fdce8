//! The words in a scan, as tesseract reads them.

use std::path::Path;

use super::problem::Result;
use super::programs::{POPPLER, command, printed};

const PACKAGE: &str = "tesseract-ocr";
/// About 250 dots an inch for A4, and a bound on the cost of a page of any size.
const PAGE_PIXELS: &str = "3000";

/// Empty unless the page shows clearly more than the text that the PDF holds for it.
pub fn page(pdf: &Path, number: usize) -> Result<String> {
    let (folder, number) = (tempfile::tempdir()?, number.to_string());
    let mut render = command("pdftoppm", POPPLER)?;
    render.args(["-gray", "-singlefile", "-scale-to", PAGE_PIXELS, "-f", &number]);
    printed(render.arg(pdf).arg(folder.path().join("page")).output()?)?;
    let words = words(&folder.path().join("page.pgm"))?;
    let mut held = command("pdftotext", POPPLER)?;
    let held = printed(held.args(["-f", &number, "-l", &number]).arg(pdf).arg("-").output()?)?;
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
    Ok(if 4 * letters(&words) > 5 * letters(&held) { words } else { String::new() })
}

pub fn picture(file: &Path, kind: &str) -> Result<String> {
    if kind != "heic" {
        return words(file);
    }
    let photo = tempfile::Builder::new().suffix(".jpg").tempfile()?;
    printed(command("heif-convert", "libheif-examples")?.arg(file).arg(photo.path()).output()?)?;
    words(photo.path())
}

fn words(image: &Path) -> Result<String> {
    let installed = printed(command("tesseract", PACKAGE)?.arg("--list-langs").output()?)?;
    let mut languages: Vec<_> = installed.lines().skip(1).filter(|name| *name != "osd").collect();
    languages.sort_by_key(|name| *name != "eng");
    let mut read = command("tesseract", PACKAGE)?;
    // Mode 1 turns the page upright. Spaces are kept so that a table's cells stay apart.
    read.arg(image).args(["-", "-l", &languages.join("+"), "--psm", "1"]);
    read.args(["-c", "min_orientation_margin=2", "-c", "preserve_interword_spaces=1"]);
    let text = printed(read.output()?)?;
    Ok(text.replace('\u{c}', "\n").trim().to_owned())
}
