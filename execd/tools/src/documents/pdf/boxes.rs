//! What `pdftotext -bbox-layout` prints: pages, lines and words, one tag to a line.

use std::io::BufRead;

/// In points, from the top left.
#[derive(Clone, Copy, Default)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

pub struct Word {
    pub area: Area,
    pub text: String,
}

pub struct Line {
    pub area: Area,
    pub words: Vec<Word>,
}

#[derive(Default)]
pub struct Sheet {
    pub area: f64,
    pub lines: Vec<Line>,
}

impl Area {
    pub fn width(self) -> f64 {
        self.right - self.left
    }

    pub fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub fn middle(self) -> f64 {
        self.top.midpoint(self.bottom)
    }

    /// How much of their heights two areas share.
    pub fn overlap(self, other: Self) -> f64 {
        self.bottom.min(other.bottom) - self.top.max(other.top)
    }
}

impl Line {
    pub fn chars(&self) -> impl Iterator<Item = char> {
        self.words.iter().flat_map(|word| word.text.chars())
    }

    pub fn is_sideways(&self) -> bool {
        self.chars().nth(3).is_some() && self.area.height() > 1.5 * self.area.width()
    }
}

impl Sheet {
    pub fn chars(&self) -> impl Iterator<Item = char> {
        self.lines.iter().flat_map(Line::chars)
    }

    pub fn is_sideways(&self) -> bool {
        let sideways = self.lines.iter().filter(|line| line.is_sideways()).flat_map(Line::chars);
        3 * sideways.count() > self.chars().count()
    }

    fn add(&mut self, tag: &str) -> Option<()> {
        let (name, rest) = tag.split_once(' ')?;
        let (attributes, rest) = rest.split_once('>')?;
        let mut numbers = attributes.split('"').filter_map(|it| it.parse::<f64>().ok());
        let [left, top, right, bottom] = [(); 4].map(|()| numbers.next().unwrap_or_default());
        let area = Area { left, top, right, bottom };
        match name {
            // Its two numbers are its width and its height.
            "<page" => self.area = left * top,
            "<line" => self.lines.push(Line { area, words: Vec::new() }),
            "<word" => {
                let text = unescaped(rest.trim_end_matches("</word>"));
                self.lines.last_mut()?.words.push(Word { area, text });
            }
            _ => {}
        }
        Some(())
    }
}

/// Not read as XML, which forbids the control characters that poppler lets through.
pub fn read(printed: impl BufRead) -> impl Iterator<Item = Sheet> {
    let mut lines = printed.split(b'\n').map_while(Result::ok);
    std::iter::from_fn(move || {
        let mut sheet = Sheet::default();
        loop {
            match String::from_utf8_lossy(lines.next()?.trim_ascii()).as_ref() {
                "</page>" => return Some(sheet),
                tag => sheet.add(tag),
            };
        }
    })
}

fn unescaped(text: &str) -> String {
    if !text.contains('&') {
        return text.to_owned();
    }
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.iter().fold(text.to_owned(), |text, (entity, sign)| text.replace(entity, sign))
}
