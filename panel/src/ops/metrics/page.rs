//! Prometheus's text format, version 0.0.4.

use std::fmt::Display;

#[derive(Default)]
pub struct Page {
    pub text: String,
    family: &'static str,
}

impl Page {
    /// Begins a metric. Its samples follow.
    pub fn family(&mut self, name: &'static str, kind: &str, help: &str) -> &mut Self {
        self.text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        self.family = name;
        self
    }

    pub fn gauge(&mut self, name: &'static str, help: &str, value: impl Display) {
        self.family(name, "gauge", help).sample(&[], value);
    }

    pub fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        self.part("", labels, value);
    }

    /// A sample of a histogram, whose name has a suffix.
    pub fn part(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let quoted = |(name, text): &(&str, &str)| {
            let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            format!("{name}=\"{text}\"")
        };
        let labels = match labels {
            [] => String::new(),
            _ => format!("{{{}}}", labels.iter().map(quoted).collect::<Vec<_>>().join(",")),
        };
        self.text += &format!("{}{suffix}{labels} {value}\n", self.family);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_cannot_end_its_line() {
        let mut page = Page::default();
        page.family("calls", "counter", "Calls.").sample(&[("model", "a\"} 9\n\\")], 1);
        assert_eq!(page.text.lines().last(), Some(r#"calls{model="a\"} 9\n\\"} 1"#));
    }
}
