"""Text: tokenising and packing a corpus, and shuffled epochs of texts and of token ids."""

import json
import sys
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
CHAT_SIZE = 2048
TRANSFORMERS_PYTHON = Path(sys.prefix, "transformers/bin/python")
_CHAT_TEMPLATE = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content + '<|im_end|>' }}{% endgeneration %}"
    "{% else %}{{ m.content + '<|im_end|>' }}{% endif %}{{ '\\n' }}{% endfor %}"
)
_LETTERS = "etaoinshrdlcumwfgypbvkjxqz"
_GPT2_PIECES = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_WORDS, _WORDS_IN_VOCABULARY = 200_000, 12_000


def _words() -> list[str]:
    """Made up, and the commonest first."""
    random = np.random.default_rng(0)
    letters = np.array([*_LETTERS])[random.geometric(0.12, (_WORDS, 10)) % len(_LETTERS)]
    lengths = random.integers(2, 10, _WORDS)
    return ["".join(word[:length]) for word, length in zip(letters.tolist(), lengths, strict=True)]


def _byte_pairs(words: list[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """Tokens and merges as in GPT-2, with a token for each common word. Rare ones take several."""
    one_for_each_byte = [*range(33, 127), *range(161, 173), *range(174, 324)]
    merges = {}
    for word in (f"Ġ{word}" for word in words[:_WORDS_IN_VOCABULARY]):
        merges |= {word[: end + 1]: (word[:end], word[end]) for end in range(1, len(word))}
    return ["<|endoftext|>", *map(chr, one_for_each_byte), *merges], list(merges.values())


def _tokenizer(path: Path, words: list[str]) -> Path:
    vocabulary, merges = _byte_pairs(words)
    ids = {token: id for id, token in enumerate(vocabulary)}
    tokenizer = Tokenizer(models.BPE(ids, merges, byte_level=True))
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
    Speed("Hugging Face"),
    Speed("Hugging Face, tuned with numpy", times=1.5),
    Memory(400),
)
def tokenise_and_pack(bench: Bench) -> None:
    corpus, tokenizer = text_corpus(bench, bench.scaled(500 * MB), 500)
    steps = [{"tokenise": tokenizer.name}, {"pack": {"size": SIZE, "separator": SEPARATOR}}]
    peer = script("pack_hugging_face", corpus, tokenizer, SIZE, SEPARATOR)
    peers = {"Hugging Face": peer, "Hugging Face, tuned with numpy": [*peer, "--numpy"]}
    bench.race({OURS: to_h5(_recipe(corpus, steps)), **peers}, rounds=2)
    for side in peers:
        # A peer drops a remainder in every batch, so only its first batch's rows can be ours.
        theirs = arrow_table(bench.output(side, "packed"))["ids"]
        first = np.stack(theirs[: min(100, len(theirs) // 8)].to_numpy()).astype(np.uint16)
        with h5py.File(bench.output(OURS)) as file:
            same_rows(file["x"][: len(first)], first, "the first packed rows")
            require(0.99 * len(file["x"]) <= len(theirs) <= len(file["x"]), "the number of rows")


def _chat_tokenizer(folder: Path, words: list[str]) -> Path:
    """In the format that both generations of the library read."""
    vocabulary, merges = _byte_pairs(words)
    special = ["<|im_start|>", "<|im_end|>"]
    ids = {token: id for id, token in enumerate([*vocabulary, *special])}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    content = {
        "version": "1.0",
        "model": {"type": "BPE", "vocab": ids, "merges": merges},
        "added_tokens": [{"id": ids[t], "content": t, "special": True, **flags} for t in special],
        "pre_tokenizer": bytewise,
        "decoder": bytewise,
    }
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(content))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": _CHAT_TEMPLATE}))
    return folder


@job("Template, mask and pack 100,000 chats", Speed("transformers", times=2))
def chats(bench: Bench) -> None:
    words, path = _words(), bench.folder / "chats.jsonl"
    texts, folder = _texts(words, 40), _chat_tokenizer(bench.folder / "model", words)
    with path.open("w") as file:
        for number in range(bench.scaled(100_000)):
            roles = ["user", "assistant"] * (1 + number % 3)
            messages = [{"role": role, "content": next(texts)} for role in roles]
            file.write(json.dumps({"messages": messages}) + "\n")
    tokenise = {"file": "model/tokenizer.json", "template": "model", "truncate": CHAT_SIZE}
    steps = [{"tokenise": tokenise}, {"pack": {"size": CHAT_SIZE, "whole": True}}]
    sources = {
        "ids": {"select": "messages", "steps": steps},
        "labels": {"follows": "ids", "select": {"tokens": "assistant"}},
        "positions": {"follows": "ids", "select": {"origin": "token"}},
    }
    recipe = data.recipe(path.with_suffix(".yaml"), {"from": path.name, "sources": sources})
    peer = script("chats_transformers", path, folder, CHAT_SIZE, python=TRANSFORMERS_PYTHON)
    bench.race({OURS: to_h5(recipe), "transformers": peer}, rounds=1)
    theirs = arrow_table(bench.output("transformers", "packed"))
    with h5py.File(bench.output(OURS)) as file:
        require((file["ids"][:] == 0).mean() < 0.02, "under 2% of padding")
        for name, filler in ("ids", 0), ("labels", -100):
            # The two sides arrange the chats differently, so their tokens are counted.
            sides = file[name][:], np.concatenate(theirs[name].to_numpy())
            same_rows(*(np.bincount(each[each != filler]) for each in sides), f"the {name}")


@job(
    "Keep a benchmark of 10,000 items out of 500 MB of text",
    Speed("dataprep, without `against`", within=1.5),
)
def against(bench: Bench) -> None:
    corpus, tokenizer = text_corpus(bench, bench.scaled(500 * MB), 500)
    with corpus.open() as file:
        pages = (json.loads(line)["text"].split() for line in file)
        planted = next(words[20:50] for words in pages if len(words) > 60)
    others = np.random.default_rng(2).choice(_words(), (bench.scaled(10_000), 50)).tolist()
    exam = bench.folder / "exam.txt"
    exam.write_text("".join(" ".join(words) + "\n" for words in [planted, *others]))
    steps = [{"tokenise": tokenizer.name}, {"pack": {"size": SIZE, "separator": SEPARATOR}}]
    plain = _recipe(corpus, steps).rename(bench.folder / "plain.yaml")
    checked = _recipe(corpus, steps, dedupe={"by": "x", "against": exam.name})
    bench.race({OURS: to_h5(checked), "dataprep, without `against`": to_h5(plain)}, rounds=1)
    with h5py.File(bench.output(OURS)) as ours:
        kept = len(ours["x"])
    with h5py.File(bench.output("dataprep, without `against`")) as every:
        require(0.9 * len(every["x"]) < kept < len(every["x"]), "the rows that are left")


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
