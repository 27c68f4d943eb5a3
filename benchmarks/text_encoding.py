"""SigLIP2's class text: loading, the cost of a wording and fidelity, beside PyTorch in fp32.

Each side runs in a process of its own. ONEDNN_MAX_CPU_ISA=AVX2 stands in for a processor
without VNNI.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from lowshot.datasets.names import readable
from lowshot.datasets.public.classes import class_sizes
from lowshot.encoders.probes import cosines
from lowshot.encoders.text import open_text_encoder
from lowshot.encoders.weights import resolve
from timing import print_table, timed


def encode(side: str, out: Path) -> None:
    names = [readable(name) for dataset in ("hmdb51", "ucf101") for name in class_sizes(dataset)]
    templates = ("{}", "a video of a person {}.", "someone far from the camera is {}, in the dark")
    texts = [templates[number % 3].format(name) for number, name in enumerate(names)]
    start, pinned = time.process_time(), resolve("siglip2", "text")
    if side == "baseline":
        from lowshot.encoders.text_model import TextEncoder

        encoder = TextEncoder(pinned)
    else:
        encoder = open_text_encoder(pinned)
    loaded = time.process_time()
    vectors = np.concatenate([encoded.vectors for encoded in encoder.encode(texts)])
    each = (time.process_time() - loaded) / len(texts)
    np.savez(out, vectors=vectors, loading=loaded - start, each=each)


def main() -> None:
    open_text_encoder(resolve("siglip2", "text"))  # The one-time conversion is not counted.
    rows, exact = [], None
    with tempfile.TemporaryDirectory() as folder:
        for side in ("baseline", "lowshot"):
            run = timed(sys.executable, __file__, side, out := Path(folder, f"{side}.npz"))
            found = dict(np.load(out))
            exact = found["vectors"] if exact is None else exact
            costs = [f"{found['loading']:.1f} CPU-s", f"{found['each']:.3f} CPU-s"]
            lowest = cosines(found["vectors"], exact).min()
            rows.append([side, *costs, f"{run.peak_gb:.1f} GB", f"{lowest:.4f}"])
    print_table(["SigLIP2's text", "Loading", "A wording", "Peak memory", "Lowest cosine"], rows)


if __name__ == "__main__":
    encode(sys.argv[1], Path(sys.argv[2])) if sys.argv[1:] else main()
