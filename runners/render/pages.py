"""Renders web pages, drawings and large images with Chromium."""

from __future__ import annotations

import base64
import html
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from browser import Browser, NoAnswer, Redirected, address_of, browser_for
from result import LARGEST_PNG, Broken, Picture, Result

# A longer picture would be scaled down by a model's provider until its text could not be read.
SCREENS_IN_A_PICTURE = 2
MOST_REDIRECTS = 5
MOST_PICTURES = 5
IMAGE_SIDE = 1600


@dataclass
class Screen:
    name: str
    width: int
    height: int
    is_phone: bool


SCREENS = [Screen("desktop", 1280, 800, is_phone=False), Screen("phone", 390, 844, is_phone=True)]

# Some pages draw a part only once it has been scrolled to, and some fade it in.
SCROLL_THROUGH = """(async () => {
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  for (let screen = 0; screen < 12 && screen * innerHeight < document.documentElement.scrollHeight; screen++) {
    scrollTo({ top: screen * innerHeight, behavior: "instant" });
    await pause(120);
  }
  scrollTo({ top: 0, behavior: "instant" });
  await pause(1000);
})()"""

# How many pixels the tallest part that scrolls by itself keeps out of sight.
HIDDEN_HEIGHT = """[...document.querySelectorAll("body, body *")]
  .filter((part) => part !== document.scrollingElement && /auto|scroll/.test(getComputedStyle(part).overflowY))
  .reduce((most, part) => Math.max(most, part.scrollHeight - part.clientHeight), 0)"""

# Each gives the size and the text of what the frame holds, or nothing if that cannot be drawn.
READ_IMAGE = """document.images[0].decode().then(
  () => ({ width: document.images[0].width, height: document.images[0].height, text: "" }), () => null)"""
READ_DRAWING = """(async () => {
  await new Promise((resolve) => setTimeout(resolve, 500));
  const frame = document.querySelector("object");
  const drawing = frame.contentDocument;
  if (drawing?.documentElement?.namespaceURI !== "http://www.w3.org/2000/svg") return null;
  if (drawing.querySelector("parsererror")) return null;
  const lines = (label) => [...label.childNodes].map((line) => line.textContent.trim()).join(" ");
  const text = [...drawing.querySelectorAll("title, desc, text, foreignObject")].map(lines).join("\\n");
  return { width: frame.offsetWidth, height: frame.offsetHeight, text };
})()"""


def show_on(browser: Browser, screen: Screen) -> None:
    size = {"width": screen.width, "height": screen.height}
    browser.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=screen.is_phone, **size)


def show_what_scrolls_within(browser: Browser, screen: Screen) -> list[str]:
    """An application's page often fills the screen exactly, and scrolls one part. A taller screen shows all of that.

    Returns a note if some of it is still hidden.
    """
    hidden = browser.evaluate(HIDDEN_HEIGHT)
    if hidden < screen.height / 4:
        return []
    tallest = MOST_PICTURES * SCREENS_IN_A_PICTURE * screen.height
    show_on(browser, replace(screen, height=min(screen.height + hidden, tallest)))
    still_hidden = browser.evaluate(HIDDEN_HEIGHT)
    if still_hidden >= hidden:
        show_on(browser, screen)
    if still_hidden > 1:
        return [f"On a {screen.name} a part of the page scrolls by itself, and only its top is shown."]
    return []


def capture(browser: Browser, path: Path, **clip: float) -> str:
    for image_format in ["png", "jpeg"]:
        shot = browser.call("Page.captureScreenshot", format=image_format, captureBeyondViewport=True, clip=clip)
        if path.write_bytes(base64.b64decode(shot["data"])) <= LARGEST_PNG:
            break
    return path.name


def add_pictures(browser: Browser, screen: Screen, out: Path, result: Result) -> None:
    content = browser.call("Page.getLayoutMetrics")["cssContentSize"]
    width = min(content["width"], 10 * screen.width)
    if width > screen.width + 1:
        result.notes.append(
            f"On a {screen.name} that is {screen.width} pixels wide, the page is {content['width']:.0f} wide. "
            "Its pictures are scaled down to fit."
        )
    scale = screen.width / width
    step = SCREENS_IN_A_PICTURE * screen.height / scale
    needed = max(1, math.ceil(content["height"] / step))
    for index in range(min(needed, MOST_PICTURES)):
        top = index * step
        height = max(min(step, content["height"] - top), 2 / scale)
        path = capture(browser, out / f"{screen.name}-{index}", x=0, y=top, width=width, height=height, scale=scale)
        result.pictures.append(Picture(path, screen.name if needed == 1 else f"{screen.name} {index + 1}"))
    if needed > MOST_PICTURES:
        result.notes.append(f"On a {screen.name} the page goes on below its {MOST_PICTURES} pictures.")


def wait_for_page(browser: Browser, screen: Screen, result: Result) -> None:
    """Lets the page settle and scrolls through it, and starts again on any page that it goes on to."""
    for _ in range(MOST_REDIRECTS):
        with suppress(Redirected):
            browser.evaluate("new Promise((resolve) => setTimeout(resolve, 500))")
            notes = show_what_scrolls_within(browser, screen)
            browser.evaluate(SCROLL_THROUGH)
            result.notes += notes
            return
    raise NoAnswer


def render_page(file: Path, root: Path, out: Path) -> Result:
    result = Result()
    with browser_for(file, root, out / "profile") as browser:
        for screen in SCREENS:
            show_on(browser, screen)
            try:
                browser.open(address_of(file, root))
                wait_for_page(browser, screen, result)
            except NoAnswer:
                raise Broken("never finishes loading in a browser") from None
            result.text = result.text or str(browser.evaluate("document.body?.innerText ?? ''"))
            add_pictures(browser, screen, out, result)
        if browser.absent:
            result.notes.append(f"It asks for files that are not there: {', '.join(sorted(browser.absent))}.")
        if browser.from_network:
            result.notes.append(
                f"It loads parts from {', '.join(sorted(browser.from_network))}. It was rendered with no network, "
                "so the pictures lack those, and may look worse than the page does."
            )
    return result


def render_image(file: Path, root: Path, out: Path) -> Result:
    is_drawing = file.suffix.lower() == ".svg"
    address = html.escape(address_of(file, root))
    # As an image, a drawing would run no script and load no other file.
    element = f'<object data="{address}"></object>' if is_drawing else f'<img src="{address}">'
    frame = root / ".frame.html"
    frame.write_text(f'<body style="margin: 0">{element}')
    with browser_for(file, root, out / "profile") as browser:
        show_on(browser, SCREENS[0])
        browser.open(address_of(frame, root))
        shown = browser.evaluate(READ_DRAWING if is_drawing else READ_IMAGE)
        if not shown or not shown["width"] or not shown["height"]:
            raise Broken("cannot be drawn by a browser")
        width, height = shown["width"], shown["height"]
        scale = IMAGE_SIDE / max(width, height)
        picture = capture(browser, out / "image", x=0, y=0, width=width, height=height, scale=scale)
    return Result([Picture(picture, "picture")], shown["text"])
