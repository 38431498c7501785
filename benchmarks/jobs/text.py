"""Text: tokenising and packing a corpus, and shuffled epochs of texts and of token ids."""

import json
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from benchmarks import data
from benchmarks.agreement import arrow_table, require, same_rows
from benchmarks.harness import MB, Bench, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

SIZE, SEPARATOR = 1024, 0
_LETTERS = "etaoinshrdlcumwfgypbvkjxqz"
_GPT2_PIECES = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_WORDS, _WORDS_IN_VOCABULARY = 200_000, 12_000


def _words() -> list[str]:
    """Made up, and the commonest first."""
    random = np.random.default_rng(0)
    letters = np.array([*_LETTERS])[random.geometric(0.12, (_WORDS, 10)) % len(_LETTERS)]
    lengths = random.integers(2, 10, _WORDS)
    return ["".join(word[:length]) for word, length in zip(letters.tolist(), lengths, strict=True)]


def _tokenizer(path: Path, words: list[str]) -> Path:
    """Byte-pair encoding as in GPT-2, with a token for each common word. Rare ones take several."""
    one_for_each_byte = [*range(33, 127), *range(161, 173), *range(174, 324)]
    vocabulary = ["<|endoftext|>", *map(chr, one_for_each_byte)]
    merges = {}
    for word in (f"Ġ{word}" for word in words[:_WORDS_IN_VOCABULARY]):
        merges |= {word[: end + 1]: (word[:end], word[end]) for end in range(1, len(word))}
    ids = {token: id for id, token in enumerate([*vocabulary, *merges])}
    tokenizer = Tokenizer(models.BPE(ids, list(merges.values()), byte_level=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_GPT2_PIECES), "isolated")
    tokenizer.save(str(path))
    return path


def _texts(words: list[str], mean_words: int) -> Iterator[str]:
    """Endless cuts from 20 MB of words, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(1)
    ranks = (len(words) ** random.random(3_000_000)).astype(int) - 1
    pool = " ".join(np.array(words, object)[ranks])
    while True:
        lengths = 6 * random.geometric(1 / mean_words, 1000)
        for start, length in zip(random.integers(0, len(pool), 1000), lengths, strict=True):
            yield pool[start : start + length]


def text_corpus(bench: Bench, size: int, mean_words: int) -> tuple[Path, Path]:
    words, path = _words(), bench.folder / "corpus.jsonl"
    texts = _texts(words, mean_words)
    with path.open("w") as file:
        while size > 0:
            size -= file.write(json.dumps({"text": next(texts)}) + "\n")
    return path, _tokenizer(bench.folder / "tokenizer.json", words)


def _recipe(corpus: Path, steps: list[object], **more: object) -> Path:
    content = {"from": corpus.name, "sources": {"x": {"select": "text", "steps": steps}}, **more}
    return data.recipe(corpus.with_suffix(".yaml"), content)


@job(
    "Tokenise and pack 500 MB of text",
    Speed("Hugging Face", times=1.5),
    Speed("Hugging Face, tuned with numpy"),
    Memory(400),
)
def tokenise_and_pack(bench: Bench) -> None:
    corpus, tokenizer = text_corpus(bench, bench.scaled(500 * MB), 500)
    steps = [{"tokenise": tokenizer.name}, {"pack": {"size": SIZE, "separator": SEPARATOR}}]
    peer = script("pack_hugging_face", corpus, tokenizer, SIZE, SEPARATOR)
    peers = {"Hugging Face": peer, "Hugging Face, tuned with numpy": [*peer, "--numpy"]}
    bench.race({OURS: to_h5(_recipe(corpus, steps)), **peers}, rounds=1)
    for side in peers:
        # A peer drops a remainder in every batch, so only its first batch's rows can be ours.
        theirs = arrow_table(bench.output(side, "packed"))["ids"]
        first = np.stack(theirs[: min(100, len(theirs) // 8)].to_numpy()).astype(np.uint16)
        with h5py.File(bench.output(OURS)) as file:
            same_rows(file["x"][: len(first)], first, "the first packed rows")
            require(0.99 * len(file["x"]) <= len(theirs) <= len(file["x"]), "the number of rows")


def _race_epochs(bench: Bench, tokenised: bool) -> None:
    corpus, tokenizer = text_corpus(bench, bench.scaled(80 * MB), 60)
    bench.run("build", to_h5(_recipe(corpus, [{"tokenise": tokenizer.name}] * tokenised)))
    file = bench.output("build")
    bench.run("Arrow", script("ragged_to_hugging_face", file))
    sides = {
        OURS: script("ragged_epoch", "dataprep", file),
        "Hugging Face": script("ragged_epoch", "datasets", bench.output("Arrow", "saved")),
    }
    bench.race(sides, rounds=2)
    require(len({bench.printed(side) for side in sides}) == 1, "the rows of an epoch")


@job("Shuffled epoch of text", Speed("Hugging Face", times=1, work=True))
def epoch_text(bench: Bench) -> None:
    _race_epochs(bench, tokenised=False)


@job("Shuffled epoch of token ids", Speed("Hugging Face", times=2, work=True))
def epoch_tokens(bench: Bench) -> None:
    _race_epochs(bench, tokenised=True)
