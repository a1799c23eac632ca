"""The page in Chromium. Tests move the walker by steps, and work out every figure again from the textbook."""

import os
import re

import pytest
from conftest import SMOOTHERS, S
from driving import COUNT_DRAWS, drop_file, explorer, launch
from playwright.sync_api import expect
from tab import Tab
from test_explorer_server import lines_of
from textbook import Textbook

import gramwalk
from gramwalk.explorer.corpus import BUILT_IN

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server():
    with explorer() as process:
        yield process


@pytest.fixture
def visit(browser, server):
    """Opens tabs. None of them may raise an error, or ask anything of another server."""
    pages, problems = [], []

    def opened(
        query="?paused=1&seed=1", address=server.address, browser=browser, wait=True, size=(1280, 800), **options
    ):
        page = browser.new_page(viewport={"width": size[0], "height": size[1]}, **options)
        pages.append(page)
        page.add_init_script(COUNT_DRAWS)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address + query)
        if wait:
            Tab(page).settle()
        return Tab(page)

    yield opened
    for page in pages:
        page.close()
    assert not problems


def test_it_opens_on_a_moving_bigram_model(visit):
    tab = visit("")
    expect(tab["#generated .drawn"].nth(1)).to_be_visible()
    assert tab["output"].all_text_contents() == ["2: bigram", "0.10", "1.00", "1.5 tok/s"]
    assert tab["#smoothing"].input_value() == "add-k"
    assert tab["#legend li:visible"].all_text_contents()[:3] == ["current word", "start / end", "vocabulary word"]
    assert tab.page.get_by_role("slider", name="Sampling temperature").count() == 1
    assert tab["#how math"].count() == 2


def test_both_perplexities_on_each_corpus(visit):
    tab = visit()
    for key, (_, test) in reversed(BUILT_IN.items()):
        tab.set("#corpus", key)
        textbook = Textbook(lines_of(key), 2, "add-k")
        assert (tab.words(), tab["#live"].text_content(), tab["#tokens"].text_content()) == (["<s>"], "–", "–")
        assert set(tab["#labels button"].all_text_contents()) == textbook.words | {"<s>"}
        assert f"{sum(len(gram) == 2 for gram in textbook.raw)} arcs" in tab["#canvas"].get_attribute("aria-label")
        tab.step(30)
        assert "</s> <s>" in " ".join(tab.words())
        assert tab["#labels .current"].text_content() == tab.words()[-1]
        tab.assert_figures_are(textbook, [test])


def test_k_order_and_smoothing_each_restart_the_walk_on_a_new_model(visit):
    tab, settings = visit(), {"order": 2, "smoothing": "add-k", "k": 0.1}
    changes = [("k", 0, 1), ("k", -3, 0.001), ("order", 1, 1), ("order", 5, 5), ("order", 3, 3)]
    for name, position, value in [*changes, *(("smoothing", name, name) for name in SMOOTHERS)]:
        tab.set(f"#{name}", position)
        settings[name] = value
        assert (tab.words(), tab["#live"].text_content()) == (["<s>"], "–")
        tab.step(12)
        tab.assert_figures_are(Textbook(lines_of("harbour"), **settings), [BUILT_IN["harbour"][1]])
    tab.set("#k", 1)
    assert (tab["#smoothing"].input_value(), tab["#k-value"].text_content()) == ("add-k", "10")


def test_temperature_reshapes_sampling_and_not_perplexity(visit):
    tab, textbook = visit(), Textbook(lines_of("harbour"), 2, "add-k")
    tab.step(5)
    tab.set("#temperature", 2.5)
    tab.step(20)
    tab.assert_figures_are(textbook, [BUILT_IN["harbour"][1]])
    assert tab.figure("tokens") == 25
    p = {word: float(textbook.probability(word, tab.words())) for word in textbook.words}
    q = {word: p[word] ** (1 / 2.5) * (word != "<unk>") for word in p}
    assert tab.bars("model") == pytest.approx({word: p[word] for word in tab.bars("model")}, abs=6e-4)
    assert tab.bars("tempered") == pytest.approx({w: q[w] / sum(q.values()) for w in tab.bars("model")}, abs=6e-4)
    tab.set("#temperature", 0)
    likeliest = next(word for word in tab.bars("model") if word != "<unk>")
    tab.step(1)
    assert tab["#generated .drawn"].last.text_content() == likeliest


def test_play_speed_pause_and_reset(visit):
    tab = visit()
    tab.step(10)
    opening = tab.words()
    tab.set("#speed", 3)
    tab.click("#play")
    expect(tab["#tokens"]).to_have_text(re.compile(r"\d,\d{3}"))
    tab.click("#play")
    assert (tab["#play"].text_content(), len(tab.words())) == ("Play", 400)
    assert tab["#live"].text_content() in tab["#time-chart"].get_attribute("aria-label")
    tab.click("#reset")
    tab.step(10)
    assert tab.words() == opening


def test_a_link_replays_the_walk_in_a_tab_of_its_own(visit):
    first = visit()
    settings = {"corpus": "space", "order": 3, "k": -2, "temperature": 1.5, "seed": 77, "prompt": "Our crew"}
    for name, value in (settings | {"held-out-text": "the moon & mars"}).items():
        first.set(f"#{name}", value)
    first.page.wait_for_url(re.compile("held_out"))
    first.step(10)
    second = visit("?" + first.page.url.partition("?")[2])
    second.step(20)
    first.step(10)
    assert first.words()[:3] == ["<s>", "our", "crew"]
    assert (first.words(), first["dd"].all_text_contents()) == (second.words(), second["dd"].all_text_contents())
    second.click("#new-seed")
    assert second.words() == ["<s>", "our", "crew"]
    first.assert_figures_are(Textbook(lines_of("space"), 3, "add-k", 0.01), ["the moon & mars"])


def test_a_link_that_makes_no_sense(visit):
    tab = visit("?paused=1&order=99&k=-1&temperature=x&smoothing=%3Cb%3E&corpus=gone")
    assert tab["output"].all_text_contents()[:3] == ["2: bigram", "0.10", "1.00"]
    expect(tab["#notice"]).to_contain_text("does not hold this text")
    tab.set("#corpus", "kitchen")
    expect(tab["#notice"]).to_be_hidden()


def test_clicking_a_word_makes_the_walker_take_it(visit):
    tab = visit()
    tab.click("#options .option >> nth=0")
    tab.click("#labels >> text=dawn")
    assert (tab.words(), tab["#live"].text_content()) == (["<s>", "the", "dawn"], "–")
    assert "never seen" in tab["#story"].text_content()
    assert tab["#generated .token"].evaluate_all("all => all.map(t => t.dataset.order)") == [None, "2", "2"]
    assert tab["#generated .novel"].all_text_contents() == ["dawn"]
    assert tab["#generated .token"].evaluate_all("all => all.map(t => t.dataset.surprise)") == [None, "0", "4"]
    tab.step(6)
    tab.assert_figures_are(Textbook(lines_of("harbour"), 2, "add-k"), [BUILT_IN["harbour"][1]])


def test_the_canvas_shows_the_walker_and_marks_an_unseen_hop(visit):
    def pixels(tab, colour):
        """How many of the canvas's pixels are of a colour."""
        tab["#labels"].evaluate("labels => labels.hidden = true")
        count = """async ([bytes, colour]) => {
          const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
          const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
          context.drawImage(image, 0, 0);
          const { data } = context.getImageData(0, 0, image.width, image.height);
          return data.filter((_, at) => at % 4 === 0 && colour.every((v, i) => Math.abs(data[at + i] - v) < 12)).length;
        }"""
        return tab.page.evaluate(count, [list(tab["#canvas"].screenshot()), colour])

    yellow, pink = [255, 196, 64], [255, 122, 194]
    seen, unseen = (visit(f"?prompt=the+{word}", reduced_motion="reduce") for word in ("sailor", "dawn"))
    assert pixels(visit("?prompt=old", reduced_motion="reduce"), yellow) < 2500  # a glow, not a solid disc
    assert (pixels(seen, yellow) > 100, pixels(seen, pink), pixels(unseen, pink) > 100) == (True, 0, True)


def test_a_back_off_and_its_context_are_visible(visit):
    tab = visit("?paused=1&order=4&smoothing=kneser-ney&corpus=kitchen&prompt=the+hungry+baker+bakes")
    assert tab["#story s"].all_text_contents() == ["the", "hungry"]
    assert "backed off to order 2" in tab["#story"].text_content()
    assert tab["#generated .token >> nth=-1"].get_attribute("data-order") == "2"
    assert set(tab["#labels .context"].all_text_contents()) == {"hungry", "baker"}
    tab.set("#smoothing", "add-k")
    assert (tab["#story s"].count(), tab["#legend-backoff"].is_hidden()) == (0, True)


def test_pointing_shows_arithmetic_and_an_arc_its_sentences(visit):
    tab, counts = visit(), Textbook(lines_of("harbour"), 2).raw
    tab["#labels >> text=/^the$/"].hover()
    expect(tab["#tooltip"]).to_contain_text(f"({counts['<s>', 'the']} + 0.1) / ({counts['</s>',]} + 0.1 × 35)")
    tab["#k"].fill("1")
    expect(tab["#tooltip"]).to_contain_text("+ 10 × 35")
    tab.set("#k", -1)
    box = tab["#canvas"].bounding_box()
    for offset in range(0, 100, 5):
        tab.page.mouse.move(x := box["x"] + box["width"] / 2 + offset, y := box["y"] + box["height"] / 2)
        if tab["#canvas"].evaluate("canvas => canvas.style.cursor") == "pointer":
            break
    expect(tab["#tooltip"]).to_be_visible()
    second, first = re.match(r"p\((\S+) \| (\S+)\)", tab["#tooltip b >> nth=0"].text_content()).groups()
    assert f"({counts[first, second]} + 0.1)" in tab["#tooltip"].text_content()
    tab.page.mouse.click(x, y)
    expect(tab["#examples mark >> nth=0"]).to_have_text(f"{first} {second}")
    assert {text.strip() for text in tab["#examples li"].all_text_contents()} <= {
        f"<s> {s} </s>" for s in lines_of("harbour")
    }


def test_editing_the_held_out_text_and_taking_the_best_k(visit):
    tab = visit()
    usual = tab.figure("held-out")
    tab.step(4)
    tab.set("#held-out-text", "The zebra sails\nhome")
    tab.assert_figures_are(Textbook(lines_of("harbour"), 2, "add-k"), ["the zebra sails", "home"])
    assert tab["#held-out-tokens .unknown"].all_text_contents() == ["zebra"]
    tab.set("#held-out-text", "The cold sea.")
    assert "Punctuation counts as part of its word" in tab["#held-out-note"].text_content()
    tab.set("#held-out-text", "")
    assert tab["#held-out"].text_content() == "–"
    tab.click("#restore")
    assert tab.figure("held-out") == usual
    tab.click("text=Use the best k, 0.3")
    assert tab.figure("held-out") < usual


def test_pasted_text_stays_text(visit):
    tab, word = visit(), "<img/src=x/onerror=document.title='hacked'>"
    lines = [f"{word} {line}" for line in S * 4]
    tab.click("#add-text")
    tab.set("#tokenizer", "words")
    tab.set("#pasted", "\n".join(lines))
    tab["#use-pasted"].click()
    expect(tab["#corpus option:checked"]).to_contain_text("Pasted text")
    tab.settle()
    tab.step(9)
    tab.assert_figures_are(Textbook(lines[:9] + lines[10:], 2, "add-k"), [lines[9]])
    tab.click("#reset")
    tab["#options .option >> nth=0"].hover()
    expect(tab["#tooltip"]).to_contain_text(word)
    tab["#options .quote >> nth=0"].click()
    expect(tab["#examples mark >> nth=0"]).to_contain_text(word)
    assert (tab["img"].count(), tab.page.title()) == (1, "gramwalk explorer")


def test_a_bad_file_gets_a_message_and_another_try(visit, write):
    tab, path = visit(), write("Un café. Deux cafés.".encode("latin-1"), "old.txt")
    drop_file(tab.page, path)
    tab.page.evaluate("dropFile()")
    expect(tab["#upload-status"]).to_contain_text("old.txt is not utf-8 text")
    tab.set("#encoding", "latin-1")
    tab["#file"].set_input_files(path)
    expect(tab["#labels"]).to_contain_text("café")


def test_a_dropped_novel(visit, texts):
    tab, path = visit(), texts / "david-copperfield.txt"
    tab.page.wait_for_function("() => window.drawCalls")
    draw_calls = tab.page.evaluate("drawCalls")
    drop_file(tab.page, path)
    tab.page.evaluate("dropFile()")
    expect(tab["#hidden-words"]).to_be_visible()
    tab.step(40)

    sentences = list(gramwalk.tokenize(path, tokenizer="prose"))
    model = gramwalk.train([s for number, s in enumerate(sentences, 1) if number % 10], order=3)
    assert tab.figure("held-out") == pytest.approx(model.evaluate(sentences[9::10]).perplexity, abs=0.006)
    hidden = int(tab["#hidden-words"].text_content().split()[0].replace(",", ""))
    assert hidden + tab["#labels button:visible"].count() == len(model.vocabulary)
    tab.set("#search", "micawb")
    tab.click("#options .option >> nth=0")
    assert tab["#labels .current"].text_content() == tab.words()[-1] == "Micawber"
    tab.assert_labels_are_readable()
    assert tab.page.evaluate("drawCalls") == draw_calls


def test_a_saved_model_has_its_model_controls_fixed(visit, tmp_path):
    gramwalk.train(S, order=7, smoothing="witten-bell", out=tmp_path / "saved.gram")
    with explorer(tmp_path / "saved.gram") as process:
        tab = visit(address=process.address)
        assert all(tab[control].is_disabled() for control in ("#order", "#smoothing", "#k"))
        assert (tab["#order-value"].text_content(), tab["#held-out"].text_content()) == ("7: 7-gram", "–")
        expect(tab["#model-note"]).to_contain_text("a saved model has no counts")
        tab.step(15)
        tab.set("#held-out-text", "a dog sat")
        tab.assert_figures_are(Textbook(S, 7, "witten-bell"), ["a dog sat"])
        tab["#options .option >> nth=0"].hover()
        expect(tab["#tooltip"]).to_contain_text("the listed")
        tab.set("#corpus", "harbour")
        assert tab["#k"].is_enabled()


def test_an_arpa_file_in_a_script_that_runs_from_right_to_left(visit, tmp_path):
    gramwalk.train(["هذا بيت", "هذا كتاب"], out=tmp_path / "model.arpa")
    tab = visit()
    drop_file(tab.page, tmp_path / "model.arpa")
    tab.page.evaluate("dropFile()")
    expect(tab["#model-note"]).to_contain_text("a saved model has no counts")
    tab.step(8)
    assert (tab.figure("vocabulary"), tab["#generated"].get_attribute("dir")) == (5, "rtl")


def test_a_stopped_server(visit, write):
    with explorer(write("One cat sat. Two cats sat. A dog ran.", "book.txt")) as process:
        tab = visit(address=process.address)
        assert tab["#held-out-tokens"].text_content().split() == ["<s>", "A", "dog", "ran", ".", "</s>"]
    tab["#play"].click()
    expect(tab["#notice"]).to_contain_text("The server has stopped")
    expect(tab["#play"]).to_have_text("Play")


def test_the_very_first_run_shows_the_page_and_says_that_it_compiles(visit, tmp_path):
    with explorer(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) as process:
        expect(visit(address=process.address, wait=False)["#ring-message"]).to_contain_text("Compiling")


def test_without_webgl(visit, playwright):
    with launch(playwright, ["--disable-3d-apis"]) as browser:
        tab = visit(browser=browser)
        expect(tab["#ring-message"]).to_contain_text("needs WebGL")
        tab.click("#options .option >> nth=1")
        tab.step(12)
        tab.assert_figures_are(Textbook(lines_of("harbour"), 2, "add-k"), [BUILT_IN["harbour"][1]])


@pytest.mark.parametrize("size", [(1280, 800), (800, 1000), (360, 740)])
def test_no_label_collides_and_nothing_overflows(visit, size):
    tab = visit(size=size)
    for key in BUILT_IN:
        tab.set("#corpus", key)
        tab.assert_labels_are_readable()
    assert tab.page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_by_keyboard_and_pointer_with_reduced_motion(visit):
    tab = visit("", reduced_motion="reduce")
    keyboard, label = tab.page.keyboard, tab["#labels >> text=dawn"]
    assert tab["#play"].text_content() == "Play"
    label.focus()
    keyboard.press("Tab")
    expect(tab["#tooltip"]).to_contain_text("p(drifts | <s>)")
    keyboard.press("Enter")
    expect(tab["#labels .current"]).to_have_text("drifts")
    tab["#k"].press("ArrowRight")
    tab["#k"].press("ArrowRight")
    expect(tab["#k-value"]).to_have_text("0.11")

    def drag():
        tab["#canvas"].drag_to(tab["#canvas"], source_position={"x": 30, "y": 30}, target_position={"x": 90, "y": 30})

    canvas = tab["#canvas"]
    for move in (
        lambda: canvas.press("ArrowLeft"),
        lambda: canvas.press("-"),
        drag,
        lambda: tab.page.mouse.wheel(0, 200),
    ):
        before = label.get_attribute("style")
        move()
        expect(label).not_to_have_attribute("style", before)
    canvas.press(" ")
    expect(tab["#play"]).to_have_text("Pause")
