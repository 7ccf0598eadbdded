"""Opens the reports in a folder in headless Chromium. Arguments: the folder, and planted markup."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def opened(browser: Browser, report: Path, *, scripts: bool = True) -> Iterator[Page]:
    """Fails on a console error, a request, or markup that became an element."""
    page = browser.new_page(java_script_enabled=scripts, offline=True)
    problems: list[str] = []
    requests: list[str] = []
    page.on("console", lambda line: problems.append(line.text) if line.type == "error" else None)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    expect(page.locator("img")).to_have_count(0)
    assert problems == [], problems
    assert requests == [report.as_uri()], requests
    page.close()


def open_a_closed_election(page: Page) -> Locator:
    name = page.locator("details.election:not([open])").first.get_attribute("id")
    page.locator(f"#{name} > summary").click()
    return page.locator(f"#{name}")


def step_through(election: Locator) -> None:
    forward = election.get_by_role("button", name="Step")
    forward.click()
    forward.click()
    expect(election.locator("output")).to_contain_text("step 2 of")
    expect(election.locator(".steps tr.now")).to_have_count(1)
    election.get_by_role("button", name="Back").click()
    expect(election.locator("output")).to_contain_text("step 1 of")


def main(folder: Path, markup: str) -> None:
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        with opened(browser, folder / "run/report.html") as page:
            expect(page.locator("h1")).to_contain_text("<img src=x>")
            expect(page.locator("header")).to_contain_text(markup)
            step_through(page.locator("details.election[open]").first)
            step_through(open_a_closed_election(page))
        with opened(browser, folder / "run/report.html", scripts=False) as page:
            expect(page.locator("details.election[open] .steps").first).to_be_visible()
            expect(open_a_closed_election(page).locator(".steps")).to_be_visible()
        with opened(browser, folder / "long/report.html") as page:
            shown = page.locator(".outages tr[id]:visible")
            expect(shown).to_have_count(50)
            page.locator('a[href="#fault-52"]').dispatch_event("click")
            expect(page.locator("#fault-52")).to_be_in_viewport()
            page.get_by_label("Show all 52").check()
            expect(shown).to_have_count(52)
        with opened(browser, folder / "logs/report.html") as page:
            expect(page.locator("main")).to_contain_text(markup)
        with opened(browser, folder / "comparison/report.html") as page:
            expect(page.locator("#grid")).to_contain_text(markup)
            expect(page.locator("#distributions svg").first).to_be_visible()
        with opened(browser, folder / "nightly/report.html") as page:
            expect(page.locator("#findings")).to_contain_text("no-committed-truncation")
            expect(page.locator("#coverage")).to_contain_text("power-loss")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
