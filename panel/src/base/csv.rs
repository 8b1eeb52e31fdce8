//! CSV in which no cell can act as a formula.

/// Without the byte order mark, Excel does not read a file as UTF-8.
pub fn header(names: &str) -> String {
    format!("\u{feff}{names}\r\n")
}

pub fn row(cells: impl IntoIterator<Item = String>) -> String {
    cells.into_iter().map(|text| cell(&text)).collect::<Vec<_>>().join(",") + "\r\n"
}

/// An apostrophe goes before a formula's first sign wherever a cell might begin. Where the list
/// separator is a semicolon, spreadsheets ignore our quotes, and also split there and at line ends.
fn cell(text: &str) -> String {
    let (mut quoted, mut may_begin) = (String::from('"'), true);
    for character in text.chars() {
        if may_begin && "=+-@＝＋－＠".contains(character) {
            quoted.push('\'');
        }
        if character == '"' {
            quoted.push('"');
        }
        quoted.push(character);
        let skipped = character.is_whitespace() || character.is_control() || character == '"';
        may_begin = ";\t\r\n".contains(character) || (may_begin && skipped);
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn a_formula_is_disarmed_wherever_a_cell_might_begin_and_other_text_is_kept() {
        assert_eq!(cell("=1+1"), r#""'=1+1""#);
        assert_eq!(cell(" \t@SUM(A1)"), "\" \t'@SUM(A1)\"");
        assert_eq!(cell("a;\"=1\n-2"), "\"a;\"\"'=1\n'-2\"");
        assert_eq!(cell("ls -l, \"a@b\" 你好"), r#""ls -l, ""a@b"" 你好""#);
    }
}
