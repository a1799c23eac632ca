"""Starting the explorer and a browser, for the page's tests and benchmarks."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
QUIET = ["--disable-background-networking", "--disable-component-update"]

# Counts the draw calls of the latest frame.
COUNT_DRAWS = """
for (const name of ["clear", "drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"]) {
  const original = WebGL2RenderingContext.prototype[name];
  WebGL2RenderingContext.prototype[name] = function (...values) {
    window.drawCalls = name === "clear" ? 0 : window.drawCalls + 1;
    return original.apply(this, values);
  };
}"""


@contextmanager
def explorer(*arguments, **options):
    """The running program, with its `address`."""
    command = [sys.executable, "-m", "gramwalk", "explore", "--no-browser", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.address = process.stdout.readline().strip()
            yield process
        finally:
            process.kill()


def launch(playwright, flags=WEBGL):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*flags, *QUIET])


def drop_file(page, path):
    """Prepare a drop of this file on the page. The script `dropFile()` then performs it."""
    page.evaluate("document.body.append(Object.assign(document.createElement('input'), {type: 'file', id: 'carried'}))")
    page.set_input_files("#carried", path)
    page.evaluate("""() => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(carried.files[0]);
      carried.remove();
      window.dropFile = () => document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }""")
