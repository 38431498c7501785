"""chats_transformers.py CHATS TOKENIZER_FOLDER SIZE

Two `map`s on every core: the template with its mask of the assistant's tokens, and then packing.
"""

import os
import sys
from pathlib import Path

import datasets
from transformers import PreTrainedTokenizerFast

tokenizer, size = PreTrainedTokenizerFast.from_pretrained(sys.argv[2]), int(sys.argv[3])
cores = len(os.sched_getaffinity(0))


def encode(batch):
    encoded = tokenizer.apply_chat_template(
        batch["messages"], return_assistant_tokens_mask=True, truncation=True, max_length=size
    )
    labels = [
        [id if learnt else -100 for id, learnt in zip(ids, mask, strict=True)]
        for ids, mask in zip(encoded["input_ids"], encoded["assistant_masks"], strict=True)
    ]
    return {"ids": encoded["input_ids"], "labels": labels}


def pack(batch):
    """The longest chat first, each into the first row that has room."""
    rows = []
    for ids, labels in sorted(zip(*batch.values(), strict=True), key=lambda pair: -len(pair[0])):
        row = next((row for row in rows if len(row[0]) + len(ids) <= size), None)
        if row is None:
            rows.append(row := ([], [], []))
        for values, more in zip(row, (ids, labels, range(len(ids))), strict=True):
            values.extend(more)
    return {
        name: [row[at] + [filler] * (size - len(row[at])) for row in rows]
        for at, (name, filler) in enumerate({"ids": 0, "labels": -100, "positions": 0}.items())
    }


Path("packed").mkdir()
chats = datasets.Dataset.from_json(sys.argv[1], cache_dir="cache")
chats.map(encode, batched=True, remove_columns="messages", num_proc=cores).map(
    pack, batched=True, num_proc=cores, cache_file_name="packed/ids.arrow"
)
