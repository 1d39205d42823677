"""Make the README's picture from the real app: `python -m docs.screenshot`."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from studio.demo import prepare_demo
from tests.support.app import running


async def main():
    with tempfile.TemporaryDirectory() as name:
        os.environ["STUDIO_HOME"] = name
        folder = Path(name, "contracts")
        async with running(folder, prepare_demo(folder), size=(164, 40), demo=True) as app:
            await app.press("R")
            await app.go_to_rule("relationship retailer_id")
            picture = app.app.export_screenshot()
    # The picture loads no fonts from elsewhere.
    picture = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
    picture = picture.replace("Fira Code, monospace", "'Fira Code', 'DejaVu Sans Mono', Menlo, Consolas, monospace")
    picture = picture.replace("<text ", '<text xml:space="preserve" ')
    Path(__file__).with_name("screenshot.svg").write_text(picture, encoding="utf-8")


asyncio.run(main())
