"""Makes docs/images/top.png: `gpumeter top` in tmux, on eight simulated H100s that Slurm jobs hold.

Run it by `make screenshots`. It takes two minutes, to fill the graphs.
"""

import contextlib
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.agent import Machine  # noqa: E402
from support.sim import Sim  # noqa: E402
from support.slurm_fixture import Cluster, make_node  # noqa: E402
from support.terminal import Terminal  # noqa: E402

Color = tuple[int, ...]
FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono{}.ttf"
FONT_SIZE, WIDTH, HEIGHT, MARGIN = 20, 12, 24, 16
INK, PAPER = (220, 223, 228), (22, 24, 29)
BASIC = [PAPER, (224, 108, 117), (152, 195, 121), (229, 192, 123), (97, 175, 239), (198, 120, 221), (86, 182, 194), INK]

# User, account, and the scenario's process on each GPU.
JOBS = {
    4711: ("vision", "research", [(0, 0), (1, 0), (2, 0)]),
    4718: ("chat", "serving", [(3, 0), (3, 1)]),
    4720: ("speech", "research", [(4, 0)]),
    4726: ("fluids", "physics", [(5, 0)]),
    4731: ("notebook", "teaching", [(6, 0)]),
}


@dataclass(frozen=True)
class Pen:
    ink: Color = INK
    paper: Color = PAPER
    bold: bool = False
    inverse: bool = False


def xterm_color(number: int) -> Color:
    if number < 16:
        return BASIC[number % 8]
    if number >= 232:
        return (8 + 10 * (number - 232),) * 3
    return tuple(level and 55 + 40 * level for level in ((number - 16) // step % 6 for step in (36, 6, 1)))


def color_of(code: int, codes: Iterator[int], default: Color) -> Color:
    if code % 10 == 8:
        next(codes)
        return xterm_color(next(codes))
    return default if code % 10 == 9 else BASIC[code % 10]


def apply(pen: Pen, codes: Iterator[int]) -> Pen:
    for code in codes:
        if code == 0:
            pen = Pen()
        elif code in (1, 7):
            pen = replace(pen, bold=True) if code == 1 else replace(pen, inverse=True)
        elif 30 <= code < 40:
            pen = replace(pen, ink=color_of(code, codes, INK))
        elif 40 <= code < 50:
            pen = replace(pen, paper=color_of(code, codes, PAPER))
    return pen


def render(capture: str, columns: int) -> Image.Image:
    """Draws what `tmux capture-pane -e` printed. Blocks fill their cells, as in a terminal."""
    lines = capture.splitlines()
    image = Image.new("RGB", (columns * WIDTH + 2 * MARGIN, len(lines) * HEIGHT + 2 * MARGIN), PAPER)
    draw, pen = ImageDraw.Draw(image), Pen()
    fonts = [ImageFont.truetype(FONT.format(weight), FONT_SIZE) for weight in ("", "-Bold")]
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * HEIGHT
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                pen = apply(pen, (int(code or 0) for code in codes.split(";")))
                continue
            ink, paper = (pen.paper, pen.ink) if pen.inverse else (pen.ink, pen.paper)
            right, bottom = x + WIDTH - 1, y + HEIGHT - 1
            draw.rectangle((x, y, right, bottom), paper)
            if eighths := "▁▂▃▄▅▆▇█".find(character) + 1:
                draw.rectangle((x, y + HEIGHT - eighths * HEIGHT // 8, right, bottom), ink)
            else:
                draw.text((x, y), character, ink, fonts[pen.bold and character not in "─━│"])
            x += WIDTH
    return image


def start_jobs(machine: Machine) -> None:
    node = vars(machine)["slurm"]  # make_node puts it there
    machine.sim.set({f"gpu{gpu}.minor": gpu for gpu in range(8)})
    for number, (user, account, processes) in JOBS.items():
        gpus = sorted({gpu for gpu, _ in processes})
        gres = f"gpu:{len(gpus)}(IDX:{gpus[0]}-{gpus[-1]})"
        job = node.start(number, gres, user=user, account=account, uid=60000 + number)
        machine.sim.set({f"gpu{gpu}.process.{index}.pid": node.run(job) for gpu, index in processes})


def main() -> None:
    size = (140, 36)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        machine = Machine(folder, ROOT / "build", Sim(Path(folder, "sim"), "demo", ROOT / "build"))
        make_node(lambda *_: machine, Cluster(Path(folder, "cluster")), "gpu-node-07")
        cleanup.callback(machine.close)
        start_jobs(machine)
        agent = machine.serve(interval="1s")
        top = Terminal(machine, "--agent", agent.url, size=size)
        cleanup.callback(top.close)
        time.sleep(122)
        top.press("Down", "Down", "Down")
        top.wait("GPU 3 ", "chat/4718")
        image = render(top.screen(colors=True), size[0])
    (ROOT / "docs/images").mkdir(exist_ok=True)
    image.quantize(128, Image.Quantize.FASTOCTREE).save(ROOT / "docs/images/top.png", optimize=True)


if __name__ == "__main__":
    main()
