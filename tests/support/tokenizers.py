"""A tiny tokenizer made on the spot, two real ones, and the library's own answers."""

import json
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from itertools import groupby
from pathlib import Path

from tests.support.requirements import need_module, require

WORDS = ["the", "cat", "dog", "sat", "ran", "on", "a", "mat", "user", "assistant", ":"]
UNKNOWN, START, END = 0, 1, 2
REAL = ["openai-community/gpt2", "google-bert/bert-base-uncased"]


def tiny_tokenizer(path="tokenizer.json", words=WORDS, **settings):
    """An id for each word, from 3. A text is put between START and END.

    It is in the format that both generations of the library read.
    """
    need_module("tokenizers")
    ids = {word: id for id, word in enumerate(["[UNK]", "[CLS]", "[SEP]", *words])}
    start, end = ({"SpecialToken": {"id": word, "type_id": 0}} for word in ("[CLS]", "[SEP]"))
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    special = {word: {"id": word, "ids": [ids[word]], "tokens": [word]} for word in [*ids][1:3]}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    content = {
        "version": "1.0",
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": "[UNK]"},
        "added_tokens": [{"id": ids[w], "content": w, "special": True, **flags} for w in special],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, first, end],
            "pair": [start, first, end, second, end],
            "special_tokens": special,
        },
    }
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content | settings))
    return Path(path)


def truncation(length, strategy="LongestFirst", direction="Right"):
    return {"max_length": length, "strategy": strategy, "direction": direction, "stride": 0}


def padding(strategy="BatchLongest", multiple=None, direction="Right"):
    token = {"pad_id": 300, "pad_type_id": 0, "pad_token": "[PAD]"}
    return {"strategy": strategy, "pad_to_multiple_of": multiple, "direction": direction, **token}


def encoded(texts, path="tokenizer.json", **options):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        tokenizer = tokenizer.compile()
    return [tokenizer.encode_batch([text], **options)[0].ids for text in texts]


def sentences(count):
    """All different, and of 1 to 12 words."""
    return [
        " ".join(WORDS[int(digit, 8)] for digit in f"{n:o}" * (1 + n % 4)) for n in range(count)
    ]


def real_tokenizer(repository, path="tokenizer.json"):
    """Fetched by Hugging Face's own client, once for all tests."""
    need_module("tokenizers")
    shutil.copy(require(_downloaded(repository), f"the tokenizer of {repository}"), path)


@cache
def _downloaded(repository):
    """In a new process, since the client keeps the address of a stand-in that a test gave it."""
    folder = Path(tempfile.gettempdir()) / "dataprep-test-tokenizers"
    call = f"hf_hub_download({repository!r}, 'tokenizer.json', cache_dir={str(folder)!r})"
    program = f"from huggingface_hub import hf_hub_download; print({call})"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    return None if result.returncode else result.stdout.strip()


CHATML = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
MERGES = ["Ġ c", "a t", "Ġc at", "Ċ Ċ", "Ġ s", "Ġs at", "t h", "th e"]


def chat_tokenizer(template=CHATML, folder=".", **config):
    """Byte-level, as most language models' are: ASCII, a few merges, and two special tokens."""
    need_module("tokenizers")
    special = ["<|pad|>", "<|start|>", "<|end|>"]
    words = [*special, "Ġ", "Ċ", *map(chr, range(33, 127)), *(m.replace(" ", "") for m in MERGES)]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    content = {
        "version": "1.0",
        "model": {"type": "BPE", "vocab": {w: id for id, w in enumerate(words)}, "merges": MERGES},
        "added_tokens": [
            {"id": id, "content": word, "special": True, **flags} for id, word in enumerate(special)
        ],
        "pre_tokenizer": bytewise,
        "decoder": bytewise,
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "tokenizer.json").write_text(json.dumps(content))
    config = {"chat_template": template, "eos_token": "<|end|>", **config}
    Path(folder, "tokenizer_config.json").write_text(json.dumps(config))


def decoded(ids, path="tokenizer.json"):
    """The text of each run of ids between those that are -100."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        tokenizer = tokenizer.compile()
    runs = ([*map(int, run)] for kept, run in groupby(ids, lambda id: id != -100) if kept)
    return [tokenizer.decode(run, skip_special_tokens=False) for run in runs]


def write_rows(rows, path="t.jsonl"):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def chat(*texts):
    """The user and the assistant take turns."""
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
