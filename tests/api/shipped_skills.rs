//! The scripts of the skills that come with Bulkhead.

use bulkhead_tests::samples::{assert_holds, made_by_python};
use bulkhead_tests::{Index, Site};
use serde_json::{Value, json};

use super::packages::set_python;

const CLEAN: &str = "Région,Date,Montant\nCôte,2024-01-15,1234.5\nNord,2024-01-20,10\nCôte,2024-02-03,0.25\nCôte,2024-02-04,0\n";
const UNTIDY: &str = "Ventes du trimestre, détaillées;;\r\n\r\nRégion;Date;Montant\r\n;;euros\r\nCôte;15/01/2024;1.234,50 €\r\n\
    Nord ;20/01/2024;10,00 €\r\n;;\r\nCôte;03/02/2024;0,25 €\r\nCÔTE;04/02/2024;0,00 €\r\nTotal;;1.244,75 €\r\n";

fn script(path: &str, args: &str) -> Value {
    let (skill, name) = path.split_once('/').unwrap();
    json!({ "skill": skill, "script": format!("scripts/{name}.py"), "args": args.split(' ').collect::<Vec<_>>() })
}

async fn run(site: &Site, chat: &str, path: &str, args: &str) -> String {
    site.output(chat, "run_skill_script", script(path, args)).await
}

/// What a model's Python prints once it has imported the skill's loader.
async fn analyse(site: &Site, chat: &str, code: &str) -> String {
    let start =
        "import sys\nsys.path.insert(0, '/skills/data-analysis/scripts')\nfrom tables import *";
    let command = format!("python3 - <<'END'\n{start}\n{code}\nEND");
    site.output(chat, "run_command", json!({ "command": command })).await
}

/// One site for all of it, since installing DuckDB takes most of the time.
#[tokio::test]
async fn tables_give_the_right_figures_once_the_skills_package_is_installed() {
    let (site, index) = (Site::with_commands().await, Index::start().await);
    index.add_published("duckdb", "2.0.1");
    site.admin.change_settings(json!({ "packages": index.settings() })).await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "clean.csv", CLEAN).await;
    let describe = script("data-analysis/describe", "clean.csv");
    site.refuses(&chat, "run_skill_script", describe, "pip install").await;
    assert_eq!(set_python(&site, "duckdb").await["change"]["error"], Value::Null);

    however_they_were_saved(&site, &chat).await;
    with_totals_zones_and_blanks(&site, &chat).await;
    or_stop_at_a_value_with_two_readings(&site, &chat).await;
    as_the_instructions_show(&site, &chat).await;
}

async fn however_they_were_saved(site: &Site, chat: &str) {
    for (name, codec) in [("windows.csv", "cp1252"), ("wide.txt", "utf-16")] {
        let bytes =
            made_by_python(&format!("out.write({}.encode('{codec}'))", json!(UNTIDY))).await;
        site.admin.upload(chat, name, bytes).await;
    }
    run(site, chat, "spreadsheets/build", "book.xlsx clean.csv --format Montant 0").await;
    let code = "for name in 'clean.csv', 'windows.csv', 'wide.txt', 'book.xlsx':
    load(name)
    show(sql('SELECT month(Date) AS m, upper(Région) AS r, sum(Montant) FROM data GROUP BY m, Région ORDER BY 1, 2'))";
    let printed = analyse(site, chat, code).await;
    assert_eq!(printed.matches("1,CÔTE,1234.5\n1,NORD,10\n2,CÔTE,0.25\n").count(), 4, "{printed}");
    let described = run(site, chat, "data-analysis/describe", "windows.csv").await;
    assert_holds(
        &described,
        &["['euros'] is not data", "from 2024-01-15, to 2024-02-04", "sum 1244.75"],
    );
}

async fn with_totals_zones_and_blanks(site: &Site, chat: &str) {
    let table = "Port,Paid,Due,Zip,Fee\nDover,2024-03-01T00:30+01:00,1/15/24,02134,100\n\
        Calais,2024-02-01T09:00Z,2/1/24,10001,50\nOstend,,,,\nTotal,,,,150\nSource: the office\n";
    site.admin.upload(chat, "fees.csv", table).await;
    let code = "load('fees.csv')
show(sql('SELECT Port, month(Paid), Due, Zip, sum(Fee) FROM data GROUP BY ALL ORDER BY 1'))";
    let rows = "Calais,2,2024-02-01,10001,50\nDover,3,2024-01-15,02134,100\nOstend,,,,\n";
    let printed = analyse(site, chat, code).await;
    assert!(printed.ends_with(rows), "{printed}");
    assert_holds(&printed, &["['Total', '150'] is not data", "without their time zones"]);
    let printed = analyse(site, chat, "show(sql('SELECT 356938035643809::DOUBLE'))").await;
    assert!(printed.ends_with("\n356938035643809\n"), "{printed}");
}

async fn or_stop_at_a_value_with_two_readings(site: &Site, chat: &str) {
    let table = "Code;Day;Sum\n007;01/02/2024;1.234\nSubtotal;;1.234\n008;02/02/2024;5\n";
    site.admin.upload(chat, "t.csv", table).await;
    site.admin.upload(chat, "late.csv", format!("Fee\n{}12 65\n", "1\n".repeat(20_000))).await;
    let unsaved = "import openpyxl\nb = openpyxl.Workbook()\nb.active.append(['Fee'])\nb.active.append(['=1+1'])\nb.save(out)";
    site.admin.upload(chat, "f.xlsx", made_by_python(unsaved).await).await;
    site.admin
        .upload(chat, "inner.csv", "Port,Item,Fee\nDover,a,1\nDover,Subtotal,1\nCalais,a,7\n")
        .await;
    site.admin.upload(chat, "bare.csv", "Port,Fee\nDover,100\nCalais,50\n,150\n").await;
    site.admin.upload(chat, "short.csv", "Day\n24-01-15\n24-02-20\n").await;
    for (args, cause) in [
        ("inner.csv", "may be totals"),
        ("bare.csv", "adds up those above"),
        ("short.csv", "year-first or day-first"),
        ("t.csv", "may be totals"),
        ("t.csv --totals drop", "'01/02/2024' in 'Day'"),
        ("t.csv --totals drop --dates day-first", "'1.234' in 'Sum'"),
        ("late.csv", "12 65 in 'Fee'"),
        ("f.xlsx", "no saved result"),
    ] {
        site.refuses(chat, "run_skill_script", script("data-analysis/describe", args), cause).await;
    }
    let args = "t.csv --totals drop --dates day-first --decimal ,";
    assert_holds(
        &run(site, chat, "data-analysis/describe", args).await,
        &["007,2024-02-01,1234\n008"],
    );
}

async fn as_the_instructions_show(site: &Site, chat: &str) {
    site.admin
        .upload(chat, "sales.csv", "Date,Amount\n2024-02-03,1\n2024-01-15,7\n2024-01-16,\n")
        .await;
    let skill = site.output(chat, "load_skill", json!({ "skill": "data-analysis" })).await;
    let example =
        skill.split("```").nth(1).unwrap().replace("python\n", "\n").replace("\n   ", "\n");
    assert_holds(&analyse(site, chat, &example).await, &["2024-01,7,1\n2024-02,1,0\n"]);
    let chart = site.admin.get(&format!("/chats/{chat}/files/trend.png")).await;
    assert!(chart.bytes.starts_with(b"\x89PNG"));
}

#[tokio::test]
async fn a_workbook_is_built_and_edited_with_live_formulas() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "costs.csv", "Item,Code,Amount\n=1+1,007,30\nRent,012,90\n").await;
    run(&site, &chat, "spreadsheets/build", "b.xlsx Costs=costs.csv --totals Amount").await;
    let edit = "b.xlsx b.xlsx --set D1 Share --set D2:D3 =C2/$C$4 --format D2:D3 0% --set E2 =C2/0";
    assert_holds(&run(&site, &chat, "spreadsheets/edit", edit).await, &["Costs!E2: #DIV/0!"]);
    let text = site.output(&chat, "workspace_read", json!({ "path": "b.xlsx" })).await;
    assert_holds(
        &text,
        &["Item,Code,Amount,Share\n=1+1,007,30,25%,#DIV/0!\nRent,012,90,75%\nTotal,,120\n"],
    );
}
