import pytest
from playwright.sync_api import expect

from tests.browser.dashboard import choose, plots, press, serve, settle, shows, visit
from tests.tables import people


@pytest.mark.parametrize("name", ["sweep", "attacks", "synthetic", "release", "wiretap", "learn"])
def test_each_page_opens_on_an_example_in_every_view(visitor, address, name):
    page = visitor(800, color_scheme="dark")
    visit(page, f"{address}/{name}")
    shows(page, "about ten minutes" if name == "learn" else "Precomputed example")
    if name != "learn":
        expect(plots(page).first).to_be_visible()
    drawn = plots(page).count()
    for tab in page.get_by_role("tab").all()[1:]:
        tab.click()
        settle(page)
        drawn += plots(page).count()
        expect(page.locator(".lab-notice.error")).to_have_count(0)
    assert drawn
    main = page.get_by_test_id("stMain")
    assert main.evaluate("node => node.scrollWidth <= node.clientWidth")


@pytest.mark.parametrize(("name", "charts"), [("", 4), ("sweep", 5)])
def test_compare_and_sweep_offer_the_original_experiment(page, address, name, charts):
    visit(page, f"{address}/{name}")
    for example, words in [("original", "The original N"), ("original-sweep", "The original sw")]:
        press(page, "Open")
        choose(page, "Example or saved study", words)
        expect(page).to_have_url(f"{address}/{name}?study={example}")
        expect(plots(page)).to_have_count(charts)
        expect(page.get_by_text("partial")).to_have_count(0)
        expect(page.get_by_text("The controls no longer match")).to_have_count(0)


def test_learn_answers_its_sliders_and_links_to_the_experiment(page, address):
    visit(page, f"{address}/learn")
    page.get_by_role("slider", name="N, distinct people").press("ArrowRight")
    shows(page, "floor(20 / 5) = 4 times")
    press(page, "Next step")
    shows(page, "56,104 people")
    press(page, "Try it", "link")
    expect(page.locator("h1")).to_have_text("Compare")
    shows(page, "The controls no longer match")


def test_studies_side_by_side(page, address):
    visit(page, f"{address}/studies?view=Side+by+side")
    choose(page, "Studies", "Real data, trees")
    choose(page, "Studies", "The original N")
    expect(plots(page)).to_have_count(4)
    expect(page.locator(".lab-table")).to_contain_text("Generators")


def test_the_paper_button_offline_says_what_to_do(page, address):
    visit(page, f"{address}/data?view=US+census")
    press(page, "Set up the original study")
    shows(page, "csv_pal.zip and save it as")
    press(page, "Use the shipped Massachusetts table", "link")
    expect(page.locator("h1")).to_have_text("Compare")


def test_an_audit_from_the_data_page(page, address, tmp_path):
    visit(page, f"{address}/data?view=Audit")
    for place in range(3):
        people(200, place).to_csv(path := tmp_path / f"part{place}.csv", index=False)
        page.locator("input[type=file]").nth(place).set_input_files(path)
        settle(page)
    choose(page, "Label", "hired")
    choose(page, "Sensitive attribute", "group")
    press(page, "Run the audit")
    expect(page.locator(".lab-badge")).to_have_text("Saved", timeout=240_000)
    shows(page, "bootstrap intervals")
    expect(page.get_by_text("The controls no longer match")).to_have_count(0)


def test_an_unknown_study_in_the_address(page, address):
    visit(page, f"{address}/?study=../nothing")
    shows(page, "An example is shown instead")


def test_the_classrooms_limits(visitor, store, tmp_path):
    from leaklab import load

    private = store.add(load("first-look").amend(name="The owner's study"))
    ada, bob = visitor(), visitor()
    with serve(store.home.kept, "--classroom") as address:
        visit(ada, f"{address}/data")
        shows(ada, "only the shipped tables")
        expect(ada.locator("input[type=file]")).to_have_count(0)
        visit(ada, f"{address}/?study={private}&data=acs-al-2018")
        shows(ada, "An example is shown instead")
        shows(ada, "only the shipped tables")
        visit(ada, f"{address}/?generators=ctgan&epochs=300")
        shows(ada, "the classroom allows")
        visit(ada, f"{address}/?n=20000&generators=cart&generators=independent")
        press(ada, "Run")
        visit(bob, f"{address}/studies?view=Cache+and+cluster")
        expect(bob.get_by_role("progressbar")).to_be_visible()
        for word in ("Cancel", "Delete", "Rename", "Clear the cache"):
            expect(bob.get_by_role("button", name=word)).to_have_count(0)
        expect(bob.get_by_text("The owner's study")).to_have_count(0)
        ada.reload()
        press(ada, "Cancel")
        shows(ada, "This run was cancelled")
