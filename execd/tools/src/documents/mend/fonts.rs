//! Fonts that show other signs than their text holds: an m in Symbol is a μ.

/// The places, and then their signs.
const SYMBOL: (&str, &str) = (
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-£³±´¸¹»°®¬¥·Öå¢",
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ−≤≥±×÷≠≈°→←∞•√∑′",
);
const WINGDINGS: (&str, &str) = ("¨oqûüýþàè", "☐☐☐✗✓☒☑→→");

pub fn sign(font: &str, code: u32) -> Option<char> {
    // Word also stores a place as a private code point.
    let place = char::from(u8::try_from(code.checked_sub(0xf000).unwrap_or(code)).ok()?);
    let (places, signs) = match font {
        "Symbol" => SYMBOL,
        "Wingdings" => WINGDINGS,
        _ => return None,
    };
    let listed = places.chars().zip(signs.chars()).find(|(at, _)| *at == place);
    listed.map(|(_, sign)| sign).or((font == "Symbol" && place.is_ascii()).then_some(place))
}

pub fn in_symbol(text: &str) -> String {
    text.chars().map(|c| sign("Symbol", c.into()).unwrap_or(c)).collect()
}
