import pytest
from playwright.sync_api import expect

from ragcaliper import check_alignment, corrected_score, draw_queue, load_queue

MARKUP = "<img src=x onerror=alert(1)>"


def press(page, *keys):
    """The last key leads to another page."""
    for key in keys[:-1]:
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press(keys[-1])


@pytest.fixture
def queue():
    answer = f"😀 It is red.\r\n{MARKUP} 它是蓝色的。"
    rows = [{"question": f"{MARKUP}{at}", "answer": answer, "contexts": [MARKUP]} for at in range(3)]
    return draw_queue(rows, name="周检", per_item=2, review={"spot_checks": 0})


def test_two_reviewers_label_at_once_and_an_arbiter_settles(queue, serve, page):
    server = serve(review={"reviewers": {"ada": "arbiter"}})
    browser = page.context.browser
    ann, bob, ada = (
        browser.new_page(extra_http_headers=server.token(name, "label")) for name in ("ann", "bob", "ada")
    )
    for each in (ann, bob):
        each.goto(server.url + "/review")
        each.get_by_role("button", name="Label").click()
        expect(each.locator("#question")).to_contain_text(MARKUP)
    assert ann.locator("img").count() == 0

    ann.keyboard.press("c")
    ann.keyboard.type("ann's secret 1")
    press(ann, "Escape", "y", "n", "y", "ArrowRight", "Space", "Enter")
    bob.reload()
    assert "secret" not in bob.content()
    assert bob.locator(":checked, #answer mark, #dispute").count() == 0
    press(bob, "1", "Enter")
    for _ in range(2):  # both save the same item in the same moment
        for each in (ann, bob):
            each.keyboard.press("1")
        with ann.expect_navigation(), bob.expect_navigation():
            for each in (ann, bob):
                each.keyboard.press("Enter")
    expect(ann.locator("#done")).to_be_visible()
    assert [
        bob.goto(server.url + path).status for path in ("/review/周检", "/judge", "/review/周检/label?rule=1")
    ] == [403, 403, 400]

    ada.goto(server.url + "/review")
    ada.get_by_role("button", name="Settle").click()
    expect(ada.locator("#dispute")).to_contain_text("😀 It is red. · ann's secret 1")
    ada.locator("#answer span").evaluate("({firstChild: t}) => getSelection().setBaseAndExtent(t, 9, t, 12)")
    ada.locator("#answer").dispatch_event("mouseup")
    press(ada, "2", "Enter")

    done = load_queue("周检")
    first = done.standings[0]
    assert [sorted(label.rater for label in each.given()) for each in done.standings] == [["ann", "bob"]] * 3
    assert (first.latest["ann"].steps, first.latest["ann"].spans) == ([True, False, True], [(0, 12)])
    assert (first.outcome.rater, first.outcome.verdict, first.outcome.spans) == (
        "ada",
        "unfaithful",
        [(8, 11)],
    )
    assert done.counts["settled"] == 3
    assert all(label.seconds > 0 for each in done.standings for label in each.given())


def test_a_gold_case_by_keyboard_survives_a_lost_connection(serve, page):
    draw_queue([{"question": "Refunds?", "contexts": ["A week.", "Pens."]}], name="q", rubric="author")
    page.goto(serve().url + "/review")
    page.get_by_label("Your name").fill("Lin")
    page.get_by_role("button", name="Label").click()
    page.wait_for_load_state()
    for keys in ("r", "One week", "Escape", "g", "30"):
        page.keyboard.press(keys) if keys == "Escape" else page.keyboard.type(keys)
    page.context.set_offline(True)
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    page.context.set_offline(False)
    press(page, "Enter")
    press(page, "b")
    expect(page.locator("[name=reference]")).to_have_value("One week")
    outcome = load_queue("q").standings[0].outcome
    assert (outcome.rater, outcome.verdict, outcome.grades) == ("lin", "written", [3, 0])


def test_a_token_labels_under_its_own_name_only(queue, serve):
    server = serve()
    ann, reader, address = (
        server.token("ann", "label"),
        server.token("rex", "read"),
        "/v1/review/周检/labels?as=bob",
    )
    body = {"item": 1, "verdict": "faithful"}
    codes = [
        server.post(address, headers=who, json=body | change).status_code
        for who, change in ((ann, {}), (reader, {}), (ann, {"action": "rule"}), (ann, {"item": 0}))
    ]
    assert codes == [204, 403, 400, 400]
    assert [label.rater for label in load_queue("周检").labels] == ["ann"]


def test_health_shows_each_check_in_both_languages_and_reaches_prometheus(run, work, serve):
    work(draw_queue(run, name="q", size=20, per_item=2), MARKUP, lambda view: "unfaithful")
    check_alignment(run)
    corrected_score(run)
    server = serve()
    english = server.get("/judge").text
    assert all(
        words in english for words in ("agrees with people on only", "More labels needed", "never run")
    )
    assert "评审与人工的一致率只有" in server.get("/judge", headers={"accept-language": "zh"}).text
    assert "&lt;img" in server.get("/review/q").text
    assert 'check="alignment"' in server.get("/metrics").text
