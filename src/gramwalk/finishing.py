"""The last step of training: laying out a model in memory, or straight in its file."""

from pathlib import Path

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import warn
from gramwalk.files import is_plain_file, publish, uncache
from gramwalk.formats import native
from gramwalk.formats.contents import Contents
from gramwalk.formats.opening import is_arpa_name
from gramwalk.model import Model, load
from gramwalk.storage import FileArray, new_file
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.training.trainer import Estimate, Works, lay_out_trie
from gramwalk.trie.building import Site, cells_for
from gramwalk.trie.layout import assemble
from gramwalk.workspace import Workspace

LARGEST_COPIED = 1 << 26  # bytes: a larger model is quicker to lay out in its file than to copy there


def model_of(tokenizer: Tokenizer, estimate: Estimate, works: Works, out: Path | None = None) -> Model:
    """Also saves it, given `out`."""
    if orders := estimate.training["fallback_orders"]:
        warn(
            f"The counts give no valid {estimate.training['smoothing']} discounts at order "
            f"{', '.join(map(str, orders))}, as is usual for a small text or vocabulary, "
            "so fallback discounts are used there."
        )
    ngrams, slots = estimate.ngrams, estimate.slots
    is_direct = out is not None and is_plain_file(out) and not is_arpa_name(out)
    if works.store.has_room(size := 4 * cells_for(slots)) and not (is_direct and size > LARGEST_COPIED):
        site = Site(np.empty(cells_for(slots), np.uint32), slots)
        trie = assemble(np.asarray(site.cells), lay_out_trie(estimate, site, works), slots, site.block_bits)
        model = Model(Contents(tokenizer, estimate.vocabulary, trie, ngrams, estimate.training))
    elif out and is_direct:
        with Workspace(out.resolve().parent) as workspace:
            return _in_file(tokenizer, estimate, works, workspace.folder, out)
    else:
        model = _in_file(tokenizer, estimate, works, works.store.folder(), None)
    if out:
        model.save(out, threads=None if works.crew.is_remote else works.crew.size)
    return model


def _in_file(tokenizer: Tokenizer, estimate: Estimate, works: Works, folder: Path, out: Path | None) -> Model:
    """Without `out`, the file loses its name, and lasts as long as the model."""
    ngrams, slots = estimate.ngrams, estimate.slots
    plan = Site(np.empty(0), slots)

    def front(bases: Array) -> bytes:
        outline = native.Outline(slots, plan.block_bits, bases, cells_for(slots), is_quantised=False)
        return native.front(tokenizer, estimate.vocabulary, outline, ngrams, estimate.training)

    position = len(front(np.zeros(sum(plan.blocks), np.int64)))
    file = new_file(folder, position + 4 * cells_for(slots))
    bases = lay_out_trie(estimate, Site(FileArray(file, np.dtype(np.uint32), cells_for(slots), position), slots), works)
    with file.opened("r+b") as opened:
        native.complete(opened, front(bases))
        uncache(opened.fileno())  # it was written in small pages; read anew, it gets huge ones, which score faster
    if out:
        publish(file.path, out)
    return load(out or file.path)
