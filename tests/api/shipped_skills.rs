//! The scripts of the skills that come with Bulkhead.

use bulkhead_tests::Site;
use bulkhead_tests::samples::{assert_holds, made_by_python};
use serde_json::{Value, json};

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

#[tokio::test]
async fn a_table_gives_the_same_figures_however_it_was_saved() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "clean.csv", CLEAN).await;
    for (name, codec) in [("windows.csv", "cp1252"), ("wide.txt", "utf-16")] {
        let bytes =
            made_by_python(&format!("out.write({}.encode('{codec}'))", json!(UNTIDY))).await;
        site.admin.upload(&chat, name, bytes).await;
    }
    run(&site, &chat, "spreadsheets/build", "book.xlsx windows.csv").await;
    for name in ["clean.csv", "windows.csv", "wide.txt", "/workspace/book.xlsx"] {
        let args = format!("{name} --by date --per month --split région --values montant");
        let table = run(&site, &chat, "data-analysis/summarise", &args).await;
        assert_holds(&table, &["From 4 rows:\nDate,Côte,Nord\n2024-01,1234.5,10\n2024-02,0.25,\n"]);
    }
    let described = run(&site, &chat, "data-analysis/describe", "windows.csv").await;
    assert_holds(
        &described,
        &[
            "Row 4 holds units",
            "Row 10 is a total",
            "date; 2024-01-15 to 2024-02-04",
            "sum 1244.75",
        ],
    );
}

#[tokio::test]
async fn a_value_with_two_readings_is_never_guessed() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    site.admin
        .upload(&chat, "t.csv", "Code;Day;Sum\n007;01/02/2024;1.234\n008;02/02/2024;5\n")
        .await;
    for (args, cause) in
        [("t.csv", "'01/02/2024' in row 2"), ("t.csv --dates day-first", "'1.234' in row 2")]
    {
        site.refuses(&chat, "run_skill_script", script("data-analysis/describe", args), cause)
            .await;
    }
    let described =
        run(&site, &chat, "data-analysis/describe", "t.csv --dates day-first --decimal ,").await;
    assert_holds(&described, &["007,2024-02-01,1234\n"]);
}

#[tokio::test]
async fn a_chart_is_drawn_whatever_configuration_the_workspace_holds() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "t.csv", CLEAN.replace("Nord", "北京 $x^$")).await;
    site.admin.upload(&chat, "matplotlibrc", "text.usetex: True\nsavefig.format: nonsense").await;
    site.admin.upload(&chat, "pandas.py", "raise SystemExit('planted')").await;
    for args in
        ["--by Région", "--by Date --per week", "--by Date --kind scatter", "--kind histogram"]
    {
        let args = format!("t.csv {args} --values Montant --chart charts/c.png");
        let output = run(&site, &chat, "data-analysis/summarise", &args).await;
        assert!(!output.contains("[stderr]"), "{output}");
        let chart = format!("/chats/{chat}/files/charts/c.png");
        assert!(site.admin.get(&chart).await.bytes.starts_with(b"\x89PNG"));
        site.admin.delete(&chart).await.ok();
    }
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
