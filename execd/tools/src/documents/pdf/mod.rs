//! The text of a PDF's pages. poppler finds the words and their places, and loses none of them.

mod boxes;
mod columns;
mod rows;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::process::Stdio;

use boxes::Sheet;

use super::Page;
use super::problem::{Problem, Result};
use super::programs::{POPPLER, command, printed};

/// A page with fewer characters than this, such as a number, counts as scanned.
const MIN_CHARS: usize = 40;
/// So does one with fewer than this, such as a stamp, if images cover half of it.
const MAX_STAMP_CHARS: usize = 400;
/// Images that cover less of a page are taken for logos.
const MIN_PICTURED: f64 = 0.04;
const LIGATURES: [&str; 5] = ["ff", "fi", "fl", "ffi", "ffl"];
const POINTS_AN_INCH: f64 = 72.0;

pub fn pages(file: &Path, max_bytes: usize) -> Result<Vec<Page>> {
    let complaints = tempfile::NamedTempFile::new()?;
    let mut poppler = command("pdftotext", POPPLER)?;
    poppler.args(["-bbox-layout", "-enc", "UTF-8"]).arg(file).arg("-");
    let mut poppler = poppler.stdout(Stdio::piped()).stderr(complaints.reopen()?).spawn()?;
    let mut others = Others { file, laid_out: None, inspected: None, image_areas: None };
    let (mut pages, mut bytes) = (Vec::new(), 0);
    for sheet in poppler.stdout.take().into_iter().flat_map(|it| boxes::read(BufReader::new(it))) {
        let page = page(sheet, pages.len(), &mut others)?;
        bytes += page.text.len() + 1;
        pages.push(page);
        if bytes > max_bytes {
            poppler.kill()?;
            break;
        }
    }
    if !poppler.wait()?.success() && bytes <= max_bytes {
        return Err(Problem::damaged(String::from_utf8_lossy(&fs::read(complaints)?)));
    }
    Ok(pages)
}

fn page(sheet: Sheet, index: usize, others: &mut Others) -> Result<Page> {
    let share = |test: fn(char) -> bool| sheet.chars().filter(|c| test(*c)).count();
    let chars = share(|_| true);
    // A font without a table of its characters gives these, and only OCR can read the page.
    let is_garbled =
        2 * share(|c| matches!(c, ..'\u{20}' | '\u{e000}'..='\u{f8ff}' | '\u{fffd}')) > chars;
    let has_right_to_left =
        share(|c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}')) > 0;
    let pictured = others.image_area(index)? / sheet.area;
    let scanned = chars < MIN_CHARS || is_garbled || (chars < MAX_STAMP_CHARS && pictured > 0.5);
    let text = if is_garbled {
        String::new()
    } else if has_right_to_left {
        others.right_to_left(index)?
    } else if sheet.is_sideways() {
        others.laid_out(index)?
    } else {
        columns::text(sheet.lines)
    };
    let mut text = text.replace(|c: char| c.is_control() && c != '\n', "");
    if !scanned && pictured > MIN_PICTURED {
        text += "\n\n(image)";
    }
    let spelt_out = |text: String, (ligature, letters)| text.replace(ligature, letters);
    Ok(Page { text: ('ﬀ'..).zip(LIGATURES).fold(text, spelt_out), scanned })
}

/// Further readings of the whole file, each made when a page first needs it.
struct Others<'a> {
    file: &'a Path,
    laid_out: Option<Vec<String>>,
    inspected: Option<Vec<String>>,
    image_areas: Option<HashMap<usize, f64>>,
}

impl Others<'_> {
    fn laid_out(&mut self, index: usize) -> Result<String> {
        if self.laid_out.is_none() {
            let mut poppler = command("pdftotext", POPPLER)?;
            let text = printed(
                poppler.args(["-layout", "-enc", "UTF-8"]).arg(self.file).arg("-").output()?,
            )?;
            self.laid_out =
                Some(text.split('\u{c}').map(|page| page.trim_matches('\n').into()).collect());
        }
        Ok(self.laid_out.iter().flatten().nth(index).cloned().unwrap_or_default())
    }

    /// poppler swaps the letters of Arabic ligatures. pdf-inspector does not, but it may drop or
    /// reverse a page, so it counts only where the two agree on most words.
    fn right_to_left(&mut self, index: usize) -> Result<String> {
        let laid_out = self.laid_out(index)?;
        let pages = self.inspected.get_or_insert_with(|| {
            let read = pdf_inspector::extract_pages_markdown(self.file, None);
            read.into_iter().flat_map(|it| it.pages).map(|page| page.markdown).collect()
        });
        let inspected = pages.get(index).map_or("", |text| text.trim());
        let (known, found) = (words(&laid_out), words(inspected));
        let agree = 4 * known.intersection(&found).count() >= 3 * known.len();
        Ok(if agree { inspected.to_owned() } else { laid_out })
    }

    /// In square points.
    fn image_area(&mut self, index: usize) -> Result<f64> {
        if self.image_areas.is_none() {
            let listing =
                printed(command("pdfimages", POPPLER)?.arg("-list").arg(self.file).output()?)?;
            let areas = self.image_areas.insert(HashMap::new());
            for (number, area) in listing.lines().filter_map(image) {
                *areas.entry(number).or_default() += area;
            }
        }
        Ok(self
            .image_areas
            .as_ref()
            .and_then(|areas| areas.get(&(index + 1)).copied())
            .unwrap_or(0.0))
    }
}

fn words(text: &str) -> HashSet<&str> {
    text.split(|c: char| !c.is_alphanumeric()).collect()
}

/// The page and area that a line of `pdfimages -list` gives.
fn image(line: &str) -> Option<(usize, f64)> {
    let [page, _, "image" | "stencil", width, height, .., x_density, y_density, _, _] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let points = |pixels: &str, density: &str| {
        Some(pixels.parse::<f64>().ok()? / density.parse::<f64>().ok()? * POINTS_AN_INCH)
    };
    Some((page.parse().ok()?, points(width, x_density)? * points(height, y_density)?))
}
