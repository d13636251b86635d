"""Time, on a throttled phone, until a page's maths is shown."""

import contextlib
import gzip
import http.server
import mimetypes
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

from deno import find_deno_bin
from playwright.sync_api import sync_playwright
from sites import Site

# Chrome DevTools' "Slow 4G".
NETWORK = {
    "offline": False,
    "latency": 562.5,
    "downloadThroughput": 180e3,
    "uploadThroughput": 84e3,
}
# Maths is shown when it is typeset, styled, and the fonts that it uses have arrived.
SHOWN = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const has = (status) =>
        [...document.fonts].some((f) => /MJX/.test(f.family) && f.status == status);
    const isWhole = () => document.querySelector("footer") && document.querySelector("mjx-math");
    while (!isWhole() || !has("loaded") || has("loading")) await frame();
    await frame();
    return performance.now() / 1000;
}"""


def add_mathjax_3(site: Site) -> None:
    """The set-up in Material's documentation, but served by the site, which spares a connection."""
    script = 'console.log(import.meta.resolve("npm:mathjax@3.2.2/es5/tex-mml-chtml.js"))'
    script = f'import {{}} from "npm:mathjax@3.2.2/package.json" with {{type: "json"}}; {script}'
    found = subprocess.check_output(
        [find_deno_bin(), "eval", "-q", "--no-config", script], text=True
    )
    source, target = Path(found.strip().removeprefix("file://")), site.root / "docs" / "mathjax"
    shutil.copytree(source.parent / "output/chtml/fonts", target / "output/chtml/fonts")
    shutil.copy(source, target)
    with (site.root / "mkdocs.yml").open("a") as config:
        config.write("extra_javascript: [mathjax/tex-mml-chtml.js]\n")


@contextlib.contextmanager
def _serving(root: Path) -> Iterator[str]:
    class Compressed(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = root / self.path.lstrip("/")
            if not path.is_file():
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", mimetypes.guess_type(path)[0] or "")
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(gzip.compress(path.read_bytes(), 6))

        def log_message(self, *_: object) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Compressed) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def until_maths_is_shown(site: Site) -> float:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    # Routing requests would bypass the throttle, so other hosts are made not to resolve.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with _serving(site.root / "site") as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        devtools = page.context.new_cdp_session(page)
        devtools.send("Network.enable")
        devtools.send("Network.emulateNetworkConditions", NETWORK)
        devtools.send("Emulation.setCPUThrottlingRate", {"rate": 4})
        page.goto(f"{url}{site.edited.stem}/index.html", wait_until="commit")
        return float(page.evaluate(SHOWN))
