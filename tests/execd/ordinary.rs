//! Everyday programs, which a sandbox that is too tight would break.

use bulkhead_proto::wire::Ending;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_tests::Daemon;

use super::{Site, assert_says};

async fn output(script: &str) -> String {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.seconds = 600;
    chat.output(script).await
}

#[tokio::test]
async fn python_pools_threads_and_a_local_server_work() {
    let script = r#"cat > main.py <<'END'
import asyncio, concurrent.futures, http.server, multiprocessing, threading, urllib.request
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
        print(pool.map(abs, [-1, -2]), manager.list([3])[0])
    with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        print(pool.submit(abs, -4).result())
    print(asyncio.run(asyncio.to_thread(abs, -5)))
    server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(urllib.request.urlopen(f"http://localhost:{server.server_port}/main.py").status)
END
python3 main.py"#;
    assert_eq!(output(script).await, "[1, 2] 3\n4\n5\n200\n");
}

#[tokio::test]
async fn node_workers_children_and_a_local_server_work() {
    let script = r#"node -e '
const { Worker } = require("worker_threads"), fs = require("fs");
fs.writeFileSync("a", "copied"); fs.copyFileSync("a", "b");
console.log(String(require("child_process").execSync("cat b")));
new Worker("require(`worker_threads`).parentPort.postMessage(42)", { eval: true }).on("message", (n) => {
  const server = require("http").createServer((_, reply) => reply.end(String(n))).listen(0, "localhost", async () => {
    console.log(await (await fetch(`http://localhost:${server.address().port}`)).text());
    process.exit(0);
  });
});'"#;
    assert_eq!(output(script).await, "copied\n42\n");
}

#[tokio::test]
async fn git_gcc_sqlite_and_the_usual_utilities_work() {
    let script = r#"whoami
        git init -q repo; cd repo
        printf '#include <stdio.h>\nint main() { puts("built"); }\n' > main.c
        git add .; git commit -qm first; cd ..; git clone -q repo copy; git -C copy log --format=%s
        cc copy/main.c -o program; ./program
        sqlite3 data.db 'pragma journal_mode = wal; create table t(a); insert into t values (7); select a from t'
        cp -a repo /tmp/moved; mv /tmp/moved .; mv moved/main.c copy/other.c; tar czf all.tgz moved; tar xzf all.tgz -C /tmp
        diff <(echo a | awk '{ print }') <(echo a); timeout 9 python3 -c 'import pty; pty.openpty()'"#;
    assert_eq!(output(script).await, "sandbox\nfirst\nbuilt\nwal\n7\n");
}

#[tokio::test]
async fn a_virtual_environment_can_be_made_in_tmp() {
    let script =
        "python3 -m venv /tmp/v; /tmp/v/bin/python -c 'import pip, sys; print(sys.prefix)'";
    assert_eq!(output(script).await, "/tmp/v\n");
}

#[tokio::test]
async fn matplotlib_draws_cjk_labels_without_a_warning() {
    let script = r#"/usr/bin/python3 2>&1 -c '
import matplotlib.pyplot as plot
plot.bar(["销售额", "売上", "매출"], [1, -2, 3]); plot.savefig("chart.png"); plot.savefig("chart.pdf")'
        head -c 4 chart.png | tail -c 3"#;
    assert_eq!(output(script).await, "PNG");
}

#[tokio::test]
async fn libreoffice_makes_a_pdf_with_fonts() {
    let script = "echo 'Report 中文报告' > report.txt; soffice --convert-to pdf report.txt >&2
        pdftotext report.pdf - | head -n 1; pdffonts report.pdf | grep -c CJK";
    assert_eq!(output(script).await, "Report 中文报告\n1\n");
}

#[tokio::test]
async fn a_command_reaches_bash_unchanged() {
    let text = "$$ ${n} $(date) %s 'single' \"double\" `tick` \\n\r\n\t--help 你好🦀\n";
    assert_eq!(output(&format!("cat <<'END'\n{text}END")).await, text);
}

#[tokio::test]
async fn neither_a_background_process_nor_stdin_holds_a_command_up() {
    let script = "sleep 999 & setsid nohup sleep 999 > /dev/null & cat; read line || echo no input";
    assert_eq!(output(script).await, "no input\n");
}

#[tokio::test]
async fn a_gigabyte_of_binary_output_passes_through_in_flat_memory() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.seconds = 600;
    let script = r"printf '\xff\xfe'; head -c 1G /dev/zero; printf '\xc3'";
    let mut replies = chat.start(script).await.into_replies();
    let (mut bytes, mut first, mut last) = (0, None, None);
    while let Some(reply) = replies.message().await.unwrap() {
        if let Some(Part::Stdout(data)) = reply.part {
            (bytes, first, last) =
                (bytes + data.len(), first.or(Some(data[0])), data.last().copied());
        }
    }
    assert_eq!((bytes, first, last), ((1 << 30) + 3, Some(0xff), Some(0xc3)));

    let pid = site.instance.pid(Daemon::Execd).await;
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak.parse::<u64>().unwrap() < 64 * 1024, "execd peaked at {peak} KiB");
}

#[tokio::test]
async fn a_refusal_comes_with_the_rule_and_a_way_forward() {
    let site = Site::with("[sandbox]\nlinks = false").await;
    for (script, words) in [
        ("ln -s a b; true", "cannot be made in /workspace"),
        ("python3 -m venv --without-pip v", "python3 -m venv /tmp/v"),
        ("python3 -c 'import socket; socket.gethostbyname(\"nothing.invalid\")'", "has no network"),
        ("touch /etc/new", "Only /workspace, /tmp, the home folder"),
    ] {
        let ran = site.chat().run(script).await;
        assert_eq!(ran.ending(), Ending::Exited);
        assert_says(&ran.notes(), words);
    }
    assert_eq!(site.chat().run("echo Network is unreachable").await.notes(), "");
}
