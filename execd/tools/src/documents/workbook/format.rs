//! A number as its format displays it.

use ssfmt::ast::{DatePart, FormatPart};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

const SECONDS_A_DAY: f64 = 86_400.0;

pub struct CellFormat {
    /// `None` for General, and for a code that cannot be understood.
    code: Option<NumberFormat>,
    options: FormatOptions,
}

impl CellFormat {
    pub fn new(code: &str, counts_from_1904: bool) -> Self {
        let is_general = code.eq_ignore_ascii_case("general") || code == "@";
        let parsed = NumberFormat::parse(code).ok().filter(|_| !is_general);
        let code = parsed.and_then(|code| match unambiguous(&code) {
            Some(date) => NumberFormat::parse(date).ok(),
            None => Some(code),
        });
        let date_system =
            if counts_from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        Self { code, options: FormatOptions { date_system, ..FormatOptions::default() } }
    }

    /// For analysis: all of a number's digits and all of a date, but a code with its leading zeros.
    pub fn exact(self) -> Self {
        let parts =
            self.code.iter().flat_map(|code| code.sections().first()).flat_map(|it| &it.parts);
        let is_day = |part: &FormatPart| {
            use DatePart::*;
            matches!(part, FormatPart::DatePart(Day | Day2 | Year2 | Year4 | MonthAbbr | MonthFull))
        };
        let code = if parts.clone().any(is_day) {
            NumberFormat::parse("yyyy-mm-dd hh:mm:ss").ok()
        } else if self.is_date() {
            NumberFormat::parse("[h]:mm:ss").ok()
        } else {
            self.show(1.0).starts_with("00").then_some(self.code).flatten()
        };
        Self { code, options: self.options }
    }

    fn is_date(&self) -> bool {
        self.code.as_ref().is_some_and(NumberFormat::is_date_format)
    }

    fn has(&self, is_it: fn(&FormatPart) -> bool) -> bool {
        self.code.iter().flat_map(NumberFormat::sections).flat_map(|it| &it.parts).any(is_it)
    }

    /// ssfmt rounds a time without carrying it into the day, and cuts off a whole number that a
    /// format gives in thousands.
    fn rounding_well(&self, value: f64) -> f64 {
        let is_finer =
            |part: &FormatPart| matches!(part, FormatPart::DatePart(DatePart::SubSecond(_)));
        if self.is_date() && !self.has(is_finer) {
            (value * SECONDS_A_DAY).round() / SECONDS_A_DAY
        } else if value.abs() < 1e14 && self.has(|part| *part == FormatPart::ThousandsSeparator) {
            value * (1.0 + f64::EPSILON)
        } else {
            value
        }
    }

    pub fn show(&self, value: f64) -> String {
        if value < 0.0 && self.has(|part| matches!(part, FormatPart::Elapsed(_))) {
            return format!("-{}", self.show(-value));
        }
        let rounded = self.rounding_well(value);
        let shown =
            self.code.as_ref().and_then(|code| code.try_format(rounded, &self.options).ok());
        match shown.map(|text| text.trim().to_owned()) {
            // A date before 1900 has no display.
            Some(text) if !(text.is_empty() && self.is_date()) => text,
            // Spreadsheets keep 15 digits; those after them are noise.
            _ => format!("{value:.14e}").parse().unwrap_or(value).to_string(),
        }
    }
}

/// 01/02/24 is a different day in each country, so a date that is all digits starts with its year.
fn unambiguous(code: &NumberFormat) -> Option<&'static str> {
    use DatePart::*;
    let parts = &code.sections().first()?.parts;
    let has = |any: [DatePart; 2]| any.iter().any(|it| parts.contains(&FormatPart::DatePart(*it)));
    (has([Day, Day2]) && has([Month, Month2])).then(|| {
        match (has([Hour, Hour2]), has([Second, Second2])) {
            (false, _) => "yyyy-mm-dd",
            (true, false) => "yyyy-mm-dd hh:mm",
            (true, true) => "yyyy-mm-dd hh:mm:ss",
        }
    })
}
