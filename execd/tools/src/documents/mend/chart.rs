//! A chart as its titles and a table of its data.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::Node;

use crate::documents::package::{Link, Package, attribute, child, named, target, words};
use crate::documents::prose::escaped;
use crate::documents::workbook::CellFormat;

/// By index, since a chart leaves out the points that have no value.
type Points = BTreeMap<usize, String>;

struct Series {
    name: String,
    labels: Points,
    values: Points,
}

/// HTML for the chart that a drawing shows, if it shows one.
pub fn within(drawing: Node, package: &mut Package, links: &[Link]) -> Option<String> {
    package.read(target(named(drawing, "chart").next()?, links)?, |_, chart| html(chart))
}

fn html(chart: Node) -> String {
    let series: Vec<_> = named(chart, "ser").flat_map(series).collect();
    let mut html = caption(chart);
    for alike in series.chunk_by(|one, next| one.labels == next.labels) {
        let names = alike.iter().map(|it| if it.name.is_empty() { "Value" } else { &it.name });
        let mut rows = vec![[""].into_iter().chain(names).map(str::to_owned).collect()];
        for index in alike.iter().flat_map(|it| it.values.keys()).collect::<BTreeSet<_>>() {
            let columns = [&alike[0].labels].into_iter().chain(alike.iter().map(|it| &it.values));
            rows.push(
                columns.map(|points| points.get(index).cloned().unwrap_or_default()).collect(),
            );
        }
        html += &table(&rows);
    }
    if series.is_empty() { html + "<p>(Its data could not be read.)</p>" } else { html }
}

/// Its own title, then those of its axes.
pub fn titles(chart: Node) -> String {
    let title = |title| words(named(title, "v").next().unwrap_or(title));
    let titles = named(chart, "title").map(title).filter(|title| !title.is_empty());
    titles.collect::<Vec<_>>().join("; ")
}

pub fn caption(chart: Node) -> String {
    format!("<p>Chart: {}</p>", escaped(&titles(chart)))
}

pub fn table(rows: &[Vec<String>]) -> String {
    let cells =
        |row: &Vec<String>| row.iter().map(|it| format!("<td>{}</td>", escaped(it))).collect();
    let rows = rows.iter().map(cells).map(|cells: String| format!("<tr>{cells}</tr>"));
    format!("<table role=\"table\">{}</table>", rows.collect::<String>())
}

fn series(node: Node) -> Vec<Series> {
    let part = |name| child(node, &[name]);
    let name = part("tx").and_then(|it| named(it, "v").next()).map(words).unwrap_or_default();
    let labels = part("cat").or(part("xVal")).map(points).unwrap_or_default();
    let columns = [(part("val").or(part("yVal")), ""), (part("bubbleSize"), " (size)")];
    let column = |(values, suffix): (Option<Node>, &str)| {
        Some(Series {
            name: format!("{name}{suffix}"),
            labels: labels.clone(),
            values: points(values?),
        })
    };
    columns.into_iter().filter_map(column).collect()
}

fn points(data: Node) -> Points {
    let format = named(data, "formatCode").next().map(|code| CellFormat::new(&words(code), false));
    let mut points = Points::new();
    for point in named(data, "pt") {
        let (Some(Ok(index)), text) = (attribute(point, "idx").map(str::parse), words(point))
        else {
            continue;
        };
        let shown =
            format.as_ref().zip(text.parse().ok()).map_or(text, |(it, value)| it.show(value));
        // Labels in several levels have a point in each.
        points
            .entry(index)
            .and_modify(|inner| *inner = format!("{shown} / {inner}"))
            .or_insert(shown);
    }
    points
}
