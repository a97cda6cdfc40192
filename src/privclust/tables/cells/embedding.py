"""Texts to vectors, by a sentence model in the ONNX format."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import polars as pl

from privclust.engines.cores import usable_cores
from privclust.errors import SchemaError, needs_extra
from privclust.support.arrays import Floats, Ints
from privclust.support.progress import Progress
from privclust.tables.cells.vectors import as_directions

with needs_extra("text", "Embedding text"):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer, Truncation

_FILES = "tokenizer.json", "onnx/model.onnx"
_MOST_TOKENS = 256
_MOST_CHARACTERS = 20 * _MOST_TOKENS


class Embedder:
    """Each text is run alone, so that no padding and no neighbour can change its vector."""

    def __init__(self, name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._known: dict[bytes, Ints] = {}
        try:
            is_folder = Path(name).is_dir()
            words, model = (
                Path(name, f) if is_folder else hf_hub_download(name, f) for f in _FILES
            )
            self._tokenizer = Tokenizer.from_file(words).compile()
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.width = len(self._embed("a"))
        except Exception as error:  # the three libraries share no narrower class
            raise SchemaError(
                f"Cannot load the model {name!r} ({type(error).__name__}). `embed` names a folder "
                f"or a model on Hugging Face that has {' and '.join(_FILES)}, such as "
                "Xenova/all-MiniLM-L6-v2."
            ) from None

    def __call__(self, texts: pl.Series, progress: Progress | None) -> Ints:
        """Zeros for a null. The result waits for later passes in a private file with no name."""
        cut = texts.str.head(_MOST_CHARACTERS).to_list()
        if not cut:
            return np.empty((0, self.width), np.int16)
        if (key := hashlib.sha256(ascii(cut).encode()).digest()) not in self._known:
            with TemporaryFile() as file, ThreadPoolExecutor(usable_cores()) as pool:
                for done, vector in enumerate(pool.map(self._direction, cut), start=1):
                    file.write(vector.tobytes())
                    if progress:
                        progress("Embedding", done, len(cut))
                file.flush()
                self._known[key] = np.memmap(file, np.int16, "r", shape=(len(cut), self.width))
        return np.asarray(self._known[key])

    def _direction(self, text: str | None) -> Ints:
        return as_directions((self._embed(text) if text else np.zeros(self.width))[None])

    def _embed(self, text: str) -> Floats:
        """The mean of its tokens' vectors."""
        encoded = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        ids = np.array([encoded.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        tokens, *_ = self._session.run(None, {name: given[name] for name in self._inputs})
        return np.asarray(tokens[0].mean(axis=0))


embedder = cache(Embedder)
