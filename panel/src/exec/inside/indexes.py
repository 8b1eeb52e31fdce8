"""Prints, as JSON, where the host's package managers get their packages.

It runs without a network, in the only sandbox that is shown their settings.
"""

import base64
import configparser
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

from installer import pip_wheel

Found = dict[str, object]
Index = dict[str, str | None]
PATIENCE_SECONDS = 30


def printed(*argv: str) -> str:
    return subprocess.check_output(argv, text=True, timeout=PATIENCE_SECONDS).strip()


def basic(pair: bytes) -> str:
    return f"Basic {base64.b64encode(pair).decode()}"


def index(address: str, authorization: str | None = None, scope: str | None = None) -> Index:
    parts = urlsplit(address)
    if parts.username:
        authorization = basic(unquote(f"{parts.username}:{parts.password or ''}").encode())
    return {"url": address, "authorization": authorization, "scope": scope}


def pip() -> Found:
    sys.path.insert(0, str(pip_wheel()))
    from pip._internal.models.index import PyPI

    file = configparser.RawConfigParser()
    file.read("/etc/pip.conf", encoding="utf-8-sig")
    sections = (file[name] for name in ("global", "install") if name in file)
    options = {key.replace("_", "-"): value for each in sections for key, value in each.items()}
    # Further indexes come first, so that the public one never hears of a private name.
    addresses = [*options.get("extra-index-url", "").split()]
    addresses.append(options.get("index-url", PyPI.simple_url))
    return {
        "public": [PyPI.simple_url],
        "indexes": [index(address) for address in addresses],
        "python_files": f"https://{PyPI.file_storage_domain}",
    }


def npm_authorization(settings: dict[str, str], address: str) -> str | None:
    """npm keys it by the address without its scheme, or by any folder above that."""
    place = address.partition(":")[2].rstrip("/")
    while len(place) > len("//"):
        own = {
            key.rpartition(":")[2]: value
            for key, value in settings.items()
            if key.rpartition(":")[0].rstrip("/") == place
        }
        if "_authToken" in own:
            return f"Bearer {own['_authToken']}"
        if "_auth" in own:
            return f"Basic {own['_auth']}"
        if "username" in own and "_password" in own:
            return basic(f"{own['username']}:".encode() + base64.b64decode(own["_password"]))
        place = place.rpartition("/")[0]
    return None


def yarn_registries() -> list[str]:
    """Yarn has its own name for npm's registry. Corepack, which comes with Node.js, knows it."""
    corepack = shutil.which("corepack")
    sources = Path(corepack).resolve().parent.rglob("corepack.*js") if corepack else []
    texts = (source.read_text(errors="replace") for source in sources)
    return [found for text in texts for found in re.findall(r"(https://[\w.-]+)/yarn/-/", text)]


def npm() -> Found:
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(printed, "npm", "config", "get", "globalconfig")
        public = printed("npm", "config", "get", "registry", "--globalconfig=/dev/null")
    settings = {}
    for file in filter(Path.is_file, [Path("/etc/npmrc"), Path(asking.result())]):
        lines = (line.strip().partition("=") for line in file.read_text("utf-8-sig").splitlines())
        settings.update({key.strip(): value.strip(" \t\"'") for key, _, value in lines})
    scopes = {
        key.removesuffix(":registry"): value
        for key, value in settings.items()
        if key.startswith("@") and key.endswith(":registry")
    }
    registries = [(None, settings.get("registry", public)), *scopes.items()]
    return {
        "public": [public, *yarn_registries()],
        "indexes": [index(at, npm_authorization(settings, at), scope) for scope, at in registries],
    }


def cargo() -> Found:
    """Cargo prints its default nowhere, so it is given a proxy that notes where it wants to go."""
    project = Path("/tmp/asking")
    (project / "src").mkdir(parents=True)
    (project / "src/lib.rs").touch()
    (project / "Cargo.toml").write_text(
        '[package]\nname="a"\nversion="1.0.0"\n[dependencies]\nb="1"'
    )
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        variables = {
            "CARGO_HOME": str(project / "home"),
            "CARGO_HTTP_PROXY": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "RUSTUP_AUTO_INSTALL": "0",
        }
        proxy.settimeout(0.05)
        with subprocess.Popen(["cargo", "fetch"], cwd=project, env=os.environ | variables) as run:
            while run.poll() is None:
                with contextlib.suppress(TimeoutError):
                    host = proxy.accept()[0].recv(1024).split()[1].decode()
                    run.kill()
                    return {"public": [f"https://{host}"], "indexes": [index(f"https://{host}")]}
    return {}


def go() -> Found:
    proxies, _, checksums = printed("go", "env", "GOPROXY", "GOSUMDB").partition("\n")
    addresses = [address for address in re.split("[,|]", proxies) if "://" in address][:1]
    return {
        "public": addresses,
        "indexes": [index(address) for address in addresses],
        "go_checksums": re.split("[+ ]", checksums)[0],
    }


def main() -> None:
    with ThreadPoolExecutor() as pool:
        asked = {ask.__name__: pool.submit(ask) for ask in (pip, npm, cargo, go)}
    # One that the host lacks has no source.
    found = [{"ecosystem": name, **it.result()} for name, it in asked.items() if not it.exception()]
    found += [
        {"ecosystem": name, "timed_out": True}
        for name, it in asked.items()
        if isinstance(it.exception(), subprocess.TimeoutExpired)
    ]
    json.dump(found, sys.stdout)


main()
