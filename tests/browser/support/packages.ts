import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const MAKE_WHEEL = `
import io, sys, zipfile
name, data = sys.argv[1], io.BytesIO()
with zipfile.ZipFile(data, "w") as wheel:
    wheel.writestr(f"{name}.py", "")
    wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1.0\\n")
    wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
    wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")
sys.stdout.buffer.write(data.getvalue())`;

/** An index that has an empty module of every name. */
export async function startIndex() {
  const server = createServer((request, response) => {
    const [, kind, name = ""] = request.url?.split("/") ?? [];
    if (kind === "files") return response.end(execFileSync("python3", ["-c", MAKE_WHEEL, name]));
    response.setHeader("content-type", "text/html");
    response.end(`<!DOCTYPE html><a href="/files/${name}/${name}-1.0-py3-none-any.whl">wheel</a>`);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
