"""What a reader gets from a page in Chromium."""

_NOTE_AT_PRINT = """() => addEventListener("beforeprint", () => {
    const parts = [...document.querySelectorAll("[id]")];
    window.onPaper = Object.fromEntries(parts.map((x) => [x.id, x.innerText]));
})"""
_PASTE = """() => {
    const area = document.body.appendChild(document.createElement("textarea"));
    area.id = "pasted";
    area.focus();
}"""


def printed(page):
    """The visible text of each element that has an id, while the page is printed."""
    page.evaluate(_NOTE_AT_PRINT)
    page.emulate_media(media="print")
    page.pdf()
    page.emulate_media(media="screen")
    return page.evaluate("onPaper")


def copied(page, selector):
    """The plain text that selecting an element and copying it puts on the clipboard."""
    page.eval_on_selector(selector, "(part) => getSelection().selectAllChildren(part)")
    page.keyboard.press("Control+c")
    page.evaluate(_PASTE)
    page.keyboard.press("Control+v")
    return page.eval_on_selector("#pasted", "(area) => (area.remove(), area.value)")


def is_in_view(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] >= -1 and box["y"] + box["height"] <= page.viewport_size["height"] + 1
