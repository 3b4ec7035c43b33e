"""The pages in headless Chromium, opened as files, on a desktop and on a phone."""

import pytest

PAGES = [
    *("paper", "awkward", "curves", "capacity", "intervals", "500", "past the limit", "soft"),
    *("conflict", "classifier", "three classes", "knapsack", "table dialogue"),
]
STATE = """() => ({
    title: document.title,
    active: document.querySelectorAll('script, [onerror], a, link, iframe, object, form').length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    clipped: [...document.querySelectorAll('main > * .table, main > .table')]
        .filter(box => !box.closest('details') && box.scrollWidth > box.clientWidth).length,
    broken: [...document.images].filter(image => !image.naturalWidth || !image.alt).length,
    answerEnd: document.querySelector('.answer').getBoundingClientRect().bottom,
    lastHeading: [...document.querySelectorAll('h2')].at(-1).innerText,
})"""


@pytest.fixture
def tab(browser):
    # Without the page's own policy, so that it cannot hide a name that was not escaped.
    context = browser.new_context(offline=True, bypass_csp=True)
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_inert_self_contained_and_fits_the_window(tab, page, name):
    requests, address = [], page(name).as_uri()
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_viewport_size({"width": 1100, "height": 700})
    tab.goto(address)
    state = tab.evaluate(STATE)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert state["title"] != "ran"
    assert not any(state[fault] for fault in ("active", "overflow", "clipped", "broken")), state
    assert state["answerEnd"] < 700
    assert state["lastHeading"] == "Technical details"

    tab.set_viewport_size({"width": 375, "height": 700})
    for summary in tab.locator("summary").all():
        summary.click()
    assert tab.evaluate(STATE)["overflow"] == 0


def test_every_name_is_shown_as_it_was_typed(tab, page, made):
    tab.goto(page("awkward").as_uri())
    assert set(made("awkward").problem.actions) <= set(tab.locator("td").all_inner_texts())
