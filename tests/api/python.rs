//! `run_python` and its kernel.

use bulkhead_tests::{Site, assert_has, eventually};
use serde_json::{Value, json};

async fn python(site: &Site, chat: &str, code: &str) -> Value {
    site.call(chat, "run_python", json!({ "code": code })).await
}

#[tokio::test]
async fn variables_outlast_errors_time_limits_and_other_commands() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    let code = "import os, subprocess\nx = [1]\nprint('a')\nsubprocess.run(['echo', 'b'])\nopen('made', 'w').write('中')";
    let first = python(&site, &chat, code).await;
    assert_has(&first["output"], "a\nb\n1\n[");
    assert_eq!(
        (&first["changes"]["files"][0]["path"], &first["process"]),
        (&json!("made"), &Value::Null)
    );

    let failed = python(&site, &chat, "x.append(2)\n1 / 0").await;
    assert_eq!(failed["ok"], false);
    assert_has(
        &failed["output"],
        "Traceback (most recent call last):\n  File \"<cell 2>\", line 2, in <module>\n    1 / 0",
    );
    assert_has(&python(&site, &chat, "def (").await["output"], "SyntaxError");
    assert_has(&python(&site, &chat, "input()").await["output"], "EOFError");
    assert_eq!(python(&site, &chat, "raise SystemExit").await["ok"], true);
    let endless = json!({ "code": "x.append(3)\nwhile True: pass", "timeout_seconds": 1 });
    assert_eq!(site.call(&chat, "run_python", endless).await["command"]["ending"], "time_limit");
    let hog = json!({ "command": "python -c 'b\"x\" * (600 << 20)'" });
    let hog = site.call(&chat, "run_command", hog).await;
    assert_eq!(hog["command"]["ending"], "memory_limit");
    assert_has(&hog["output"], "share that limit");

    let code = "import asyncio, multiprocessing\ndef double(n): return 2 * n\nawait asyncio.sleep(0)\n\
        with multiprocessing.Pool(2) as pool: doubled = pool.map(double, x)\ndoubled";
    assert_eq!(python(&site, &chat, code).await["output"], "[2, 4, 6]\n");
    assert_eq!(python(&site, &chat, "x;").await["output"], "[no output]");
}

#[tokio::test]
async fn a_kernel_that_dies_or_is_stuck_is_replaced_and_the_model_is_told() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    python(&site, &chat, "x = 1").await;
    let died = python(&site, &chat, "big = b'x' * (600 << 20)").await;
    assert_eq!(died["ok"], false);
    assert_has(&died["output"], "kernel died");
    assert_has(&died["output"], "memory limit of 512 MiB");
    assert_has(&python(&site, &chat, "x").await["output"], "a new Python kernel");

    let stuck =
        "import signal, time\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(999)";
    site.call(&chat, "run_python", json!({ "code": stuck, "timeout_seconds": 1 })).await;
    let state = format!("/chats/{chat}/computer");
    let is_gone =
        async || (site.admin.get(&state).await.ok()["processes"] == json!([])).then_some(());
    eventually("the end of code that ignores its time limit", is_gone).await;
    assert_has(
        &python(&site, &chat, "6 * 7").await["output"],
        "without the earlier variables.]\n42\n",
    );
}

#[tokio::test]
async fn figures_and_tables_are_shown_within_bounds() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    let code = "import matplotlib; matplotlib.use('Agg')\nimport matplotlib.pyplot as plt\n\
        plt.plot([1, 2]); plt.show(); plt.close()\nplt.bar(['a'], [3])";
    let drawn = python(&site, &chat, code).await;
    assert_eq!(drawn["output"], "[The user sees the 2 figures.]");
    for id in drawn["images"].as_array().unwrap() {
        let image = site.admin.get(&format!("/chats/{chat}/images/{}", id.as_str().unwrap())).await;
        assert_eq!(image.header("content-type"), "image/png");
    }

    let code = "import pandas as pd\nframe = pd.DataFrame({'k': ['<b>', 'b'] * 50, 'v': range(100)})\n\
        display(frame)\nframe.groupby('k').v.mean()";
    let shown = python(&site, &chat, code).await;
    assert_eq!(
        (shown["tables"][0]["rows"].as_array().unwrap().len(), &shown["tables"][0]["total_rows"]),
        (50, &json!(100))
    );
    let means = json!({ "columns": ["k", "v"], "rows": [["<b>", "49"], ["b", "50"]], "total_rows": 2, "total_columns": 2 });
    assert_eq!((&shown["tables"][1], &shown["images"]), (&means, &json!([])));
    assert_has(&shown["output"], "[100 rows x 2 columns]");

    // The code can make the kernel report anything.
    let code = "import shown\nshown.figures[:] = ['PHN2Zy8+', '?']\n\
        shown.tables[:] = [dict(columns=['c' * 9999] * 99, rows=[[]] * 999, total_rows=0, total_columns=0)]";
    let forged = python(&site, &chat, code).await;
    assert_eq!(forged["images"], json!([]));
    assert!((3000..3500).contains(&forged["tables"].to_string().len()), "{forged}");
}
