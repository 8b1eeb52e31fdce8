//! Raised and lowered text, which must not join the text beside it: 10⁶ is not 106.

const PLAIN: &str = "0123456789+-−=()";
const ORDINALS: &[&str] = &["st", "nd", "rd", "th"];

#[derive(Clone, Copy, PartialEq)]
pub enum Script {
    Raised,
    Lowered,
}

impl Script {
    pub fn write(self, text: &str) -> String {
        let (forms, mark) = match self {
            Self::Raised => ("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", '^'),
            Self::Lowered => ("₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", '_'),
        };
        let form = |c| PLAIN.chars().zip(forms.chars()).find(|(plain, _)| *plain == c);
        let stands_apart = text.starts_with('[') || !text.contains(char::is_alphanumeric);
        match text.chars().map(|c| Some(form(c)?.1)).collect() {
            Some(forms) => forms,
            None if stands_apart || ORDINALS.contains(&text) => text.to_owned(),
            None => format!("{mark}({text})"),
        }
    }
}
