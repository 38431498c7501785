"""A tiny tokenizer made on the spot, two real ones, and the library's own answers."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support.requirements import need_module, require

WORDS = ["the", "cat", "dog", "sat", "ran", "on", "a", "mat", "user", "assistant", ":"]
UNKNOWN, START, END = 0, 1, 2
REAL = ["openai-community/gpt2", "google-bert/bert-base-uncased"]


def tiny_tokenizer(path="tokenizer.json", words=WORDS, **settings):
    """An id for each word, from 3. A text is put between START and END."""
    need_module("tokenizers")
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    ids = {word: id for id, word in enumerate(["[UNK]", "[CLS]", "[SEP]", *words])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    single = [{"ids": [START]}, {"seq": "A"}, {"ids": [END]}]
    pair = [*single, {"seq": "B"}, {"ids": [END]}]
    tokenizer.post_processor = processors.TemplateProcessing(single, pair)
    for name, value in settings.items():
        setattr(tokenizer, name, value)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(path))
    return Path(path)


def encoded(texts, path="tokenizer.json", **options):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path)).compile()
    return [tokenizer.encode(text, **options).ids for text in texts]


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
