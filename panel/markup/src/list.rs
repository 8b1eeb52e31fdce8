//! Lists, with the numbers that a reader sees.

use dom_query::NodeRef;

use crate::flow::{Writer, indented};

const NUMERALS: &[(i32, &str)] = &[
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

impl Writer {
    pub fn list(&mut self, list: &NodeRef) -> String {
        let number = |node: &NodeRef, name| node.attr(name)?.trim().parse::<i32>().ok();
        let count = list.children_it(false).filter(|child| child.has_name("li")).count();
        let (first, step) = if list.has_attr("reversed") { (count as i32, -1) } else { (1, 1) };
        let (mut next, mut items) = (number(list, "start").unwrap_or(first), Vec::new());
        for child in list.children_it(false) {
            let mut marker = "  ".to_owned();
            if child.has_name("li") {
                let own = number(&child, "value").unwrap_or(next);
                next = own.saturating_add(step);
                marker = match list.has_name("ol") {
                    true => format!("{}. ", label(own, &list.attr_or("type", "1"))),
                    false => "- ".into(),
                };
            }
            items.push(indented(
                &self.whole(&child).join("\n"),
                &marker,
                &" ".repeat(marker.len()),
            ));
        }
        items.retain(|item| !item.is_empty());
        items.join("\n")
    }
}

fn label(number: i32, kind: &str) -> String {
    let (mut rest, mut label) = (number, String::new());
    match kind {
        "a" | "A" if number > 0 => {
            while rest > 0 {
                label.insert(0, char::from(b'a' + ((rest - 1) % 26) as u8));
                rest = (rest - 1) / 26;
            }
        }
        "i" | "I" if (1..4000).contains(&number) => {
            for (value, numeral) in NUMERALS {
                label += &numeral.repeat((rest / value) as usize);
                rest %= value;
            }
        }
        _ => return number.to_string(),
    }
    if matches!(kind, "A" | "I") { label.to_uppercase() } else { label }
}
