"""Each page of a network in the home: its size, and how soon Chromium has drawn it.

python benchmarks/pages.py NETWORK
"""

import shutil
import sys
from statistics import median

from playwright.sync_api import sync_playwright

from air_pipeline.store.home import Home

REPEATS = 5
# Once the page has loaded its scripts have run, so the next frame is one that can be used.
DRAWN_MS = "new Promise(r => requestAnimationFrame(() => setTimeout(() => r(performance.now()))))"


def main(network: str) -> None:
    files = sorted((Home.locate().reports / network).glob("*.html"))
    if not files:
        sys.exit(f"{network} has no pages. Run `air-pipeline run {network}` first.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for file in files:
            times_ms = []
            for _ in range(REPEATS):
                with browser.new_page(offline=True) as page:
                    page.goto(file.as_uri())
                    times_ms.append(page.evaluate(DRAWN_MS))
            size_mb = file.stat().st_size / 1e6
            print(f"{file.name:20} {size_mb:5.2f} MB {median(times_ms) / 1000:5.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
